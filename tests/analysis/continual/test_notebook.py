import copy

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from analysis.continual import feature_files
from analysis.continual.notebook import simulate_curricula
from tests.support.vectors import arrays, overlapping

pytestmark = pytest.mark.filterwarnings("ignore:With one seed", "ignore:The seeds of")
DATA = overlapping((60, 40, 50), test_count=100)
ARRAYS = arrays(DATA)
QUICK = {"seeds": 1, "learning_rate": 0.02, "batch_size": 16}


def test_a_labs_own_network_learns_repeatably_from_images_and_is_left_as_it_was():
    images = {k: v.reshape(-1, 1, 3, 4) if k[0] == "X" else v for k, v in ARRAYS.items()}
    torch.manual_seed(0)
    layers = nn.Conv2d(1, 8, 2), nn.BatchNorm2d(8), nn.Flatten(), nn.Dropout(0.2), nn.Linear(48, 3)
    model = nn.Sequential(*layers)
    before, generator = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    table = simulate_curricula(images, model=model, learner=["vanilla", "joint"], **QUICK)
    assert (set(table["head"]), len(table)) == ({"own"}, 2 * 6 * 3)
    vanilla, joint = table.query("task == 3").groupby("source", sort=False).accuracy_seen.mean()
    assert joint > max(0.75, vanilla)
    assert model.training
    assert all(map(torch.equal, before.values(), model.state_dict().values()))
    assert torch.equal(generator, torch.get_rng_state())
    alone = simulate_curricula(images, model=model, curriculum="b>c>a", **QUICK)
    shared = table.query("curriculum == 'b>c>a'")[:3]
    assert alone.equals(shared.reset_index(drop=True))


@pytest.mark.parametrize(
    ("features", "options", "cause"),
    [
        (ARRAYS, {"model": nn.Linear(12, 10)}, r"give 3 outputs.*not \(2, 10\)"),
        (ARRAYS, {"model": nn.Linear(5, 3)}, r"failed on a batch of shape \(2, 12\)"),
        (ARRAYS, {"model": nn.Linear(12, 3).requires_grad_(False)}, "no weights that can learn"),
        (ARRAYS, {"model": "resnet18"}, "torch.nn.Module, not str"),
        (ARRAYS, {"model": nn.Linear(12, 3), "head": "mlp"}, "not both"),
        (ARRAYS, {"model": nn.Linear(12, 3), "epochs": 1000, "max_hours": 0.001}, "too long"),
        (ARRAYS, {"train": "all"}, "needs a data set or a stimulus set"),
        (ARRAYS, {"scenario": "task"}, "two or more classes in every task"),
        (ARRAYS, {"learner": "vanilla:hidden=8"}, "only with head=mlp"),
        (ARRAYS, {"learner": "nearest-mean:epochs=2"}, "no setting 'epochs'"),
        (ARRAYS, {"lerner": "ewc"}, "no option 'lerner'"),
        (ARRAYS | {"answer": ARRAYS["y"]}, {}, "has no answer_test"),
        (ARRAYS | {"y": np.r_[[None], ARRAYS["y"][1:]]}, {}, "label that is missing"),
        (ARRAYS["X"], {}, "a path, a data frame or a dictionary"),
        ("nowhere.npz", {}, "Cannot read nowhere.npz"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_bad_input_is_refused_by_cause(features, options, cause):
    with pytest.raises(ValueError, match=cause):
        simulate_curricula(features, **options)


def test_a_table_holds_out_a_fifth_of_each_class_in_whole_groups_whatever_its_row_order():
    numbers = np.arange(60)
    columns = {"file": numbers, "label": numbers // 30, "group": numbers // 3, "x": numbers // 3}
    table = pd.DataFrame(columns)
    read, shuffled = map(feature_files.load, (table, table.sample(frac=1, random_state=0)))
    for name in "01":
        assert (len(read.train[name]), len(read.test[name]), read.batch_size) == (24, 6, 4)
        assert not {*read.train[name].flat} & {*read.test[name].flat}
        assert (read.test[name] == shuffled.test[name]).all()


def test_orders_are_said_to_tie_under_task_with_a_linear_head_only(recwarn):
    options = {"classes": ["a+b", "c+d"], "scenario": "task", **QUICK}
    table = simulate_curricula(arrays(overlapping()), learner=["lwf", "lwf:head=mlp"], **options)
    [said] = [str(each.message) for each in recwarn if "tie" in str(each.message)]
    assert "for lwf:learning_rate=0.02:batch_size=16:scenario=task," in said
    assert (set(table.scenario), set(table.chance)) == ({"task"}, {0.5})
