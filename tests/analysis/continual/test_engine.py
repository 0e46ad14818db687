"""The fast engine is held to each learner's own loss, as the autograd engine runs it."""

import functools
import itertools
import subprocess
import sys

import numpy as np
import pytest
import torch

from analysis.continual import LEARNERS, ORDER_FREE_LEARNERS, sources
from analysis.continual.data import Data
from analysis.continual.draws import Draws
from analysis.continual.engine import Engine
from analysis.continual.fast import products
from analysis.continual.orders import Grouping, one_class_per_task
from tests.support.processes import ROOT
from tests.support.vectors import overlapping

TOLERANCE = 0.002
DATA = overlapping()
SETTINGS = {"learning_rate": 0.02, "batch_size": 16}
# These settings are strong enough to set each learner well apart from vanilla.
STRONG_LEARNERS = {
    "ewc": "ewc:strength=60",
    "lwf": "lwf:strength=100:temperature=2",
    "replay": "replay:buffer=0.1",
    "er-ace": "er-ace:buffer=0.1",
    "der++": "der++:buffer=0.1:alpha=3:beta=2",
}
FAST_LEARNERS = [e for e in LEARNERS if sources.parse(e).suits_fast_engine(has_answers=False)]
SINGLES = one_class_per_task(4).take(range(24))
UNEVEN = Grouping(one_class_per_task(4).units, (2, 1, 1)).take(range(12))
DEVICES = [
    "cpu",
    pytest.param(
        "cuda",
        marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA GPU."),
    ),
]


def source_of(learner, **settings):
    return sources.parse(STRONG_LEARNERS.get(learner, learner), SETTINGS | settings)


def sweep(source, orders=SINGLES, seed=1, device="cpu", **options):
    return Engine(DATA, source, seed, device, **options).sweep(orders)


@functools.cache
def vanilla_sweep(head, epochs, orders, device):
    return sweep(source_of("vanilla", head=head, epochs=epochs), orders, device=device)


def use_products(monkeypatch):
    """The processor then runs the code that a GPU does."""
    monkeypatch.setattr("analysis.continual.fast.trainer.arithmetic_for", lambda device: products)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("head", sources.LINEAR_HEADS)
@pytest.mark.parametrize("learner", FAST_LEARNERS)
def test_every_learner_and_head_agrees_with_its_own_loss(learner, head, device, monkeypatch):
    # The autograd engine is slow, so it takes only a few curricula, which begin differently.
    for orders, epochs, step in ((SINGLES, 1, 7), (UNEVEN, 2, 5)):
        source, few = source_of(learner, head=head, epochs=epochs), range(0, orders.count, step)
        found = sweep(source, orders, device=device)
        expected = sweep(source, orders.take(few), device=device, uses_autograd=True)
        assert found[::step] == pytest.approx(expected, abs=TOLERANCE)
        if learner != "vanilla":
            vanilla = vanilla_sweep(head, epochs, orders, device)
            assert np.abs(found - vanilla)[::step].max() > 20 * TOLERANCE
    use_products(monkeypatch)
    assert sweep(source, UNEVEN) == pytest.approx(found, abs=TOLERANCE)


@pytest.mark.parametrize("learner", FAST_LEARNERS)
def test_the_engines_agree_where_tasks_share_their_outputs(learner):
    data, source = overlapping((50, 70, 30, 45, 64, 33)), source_of(learner, scenario="domain")
    orders = Grouping(one_class_per_task(6).units, (2, 2, 2)).take(range(90))
    expected = Engine(data, source, uses_autograd=True).sweep(orders.take(range(7, 90, 40)))
    assert Engine(data, source).sweep(orders)[7::40] == pytest.approx(expected, abs=TOLERANCE)


@pytest.mark.parametrize("count", [140, 3, 1500])
@pytest.mark.parametrize("learner", LEARNERS)
def test_by_default_no_task_depends_on_a_later_class_or_its_size(learner, count):
    data = overlapping((270, 140, 180, 345))
    replaced = np.random.default_rng(0).normal(3, 2, (count, data.width)).astype(np.float32)
    other = Data(data.classes, [data.train[0], replaced, *data.train[2:]], data.test)
    before, after = (
        Engine(each, sources.parse(learner), device="cpu").sweep(SINGLES) for each in (data, other)
    )
    is_earlier = np.cumsum(SINGLES.rows == 1, axis=1) == 0
    assert (before[is_earlier] == after[is_earlier]).all()
    assert (before[~is_earlier] != after[~is_earlier]).any()


def test_the_running_head_starts_as_the_linear_one_and_copes_with_features_far_from_zero():
    far = Data(DATA.classes, *([each + 100 for each in side] for side in (DATA.train, DATA.test)))
    source = source_of("lwf")
    found, linear = (
        Engine(far, each, 1, "cpu").sweep(UNEVEN)
        for each in (source, source_of("lwf", head="linear"))
    )
    assert (found[:, 0] == linear[:, 0]).all()
    expected = Engine(far, source, 1, "cpu", uses_autograd=True).sweep(UNEVEN.take(range(1)))
    assert found[:1] == pytest.approx(expected, abs=TOLERANCE)


def test_an_online_buffer_is_the_usual_one_for_equal_classes_and_never_regains_an_example():
    equal = Draws(overlapping([100] * 4), 0)
    for earlier in ([(2,)], [(0, 1), (3,)], [(3,), (1,), (0,)]):
        online, usual = (equal.buffer(earlier, 0.06, is_online=each) for each in (True, False))
        assert (len(online), list(online)) == (24, list(usual))

    unequal = Draws(overlapping((20, 900, 60, 300)), 0)
    for order in SINGLES.to_list():
        buffers = [set(unequal.buffer(order[:end], 0.1, is_online=True)) for end in (1, 2, 3)]
        for task, (before, after) in zip(order[1:], itertools.pairwise(buffers), strict=False):
            assert after - before
            assert after - before <= set(unequal.order(task))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_curriculum_scores_the_same_in_any_company_and_any_memory(learner, device):
    source = source_of(learner, head="paper")
    whole, some = sweep(source, device=device), np.array([17, 2, 23, 3, 9])
    assert sweep(source, SINGLES.take(some), device=device) == pytest.approx(
        whole[some], abs=TOLERANCE
    )
    assert sweep(source, device=device, memory_bytes=1) == pytest.approx(whole, abs=TOLERANCE)


@pytest.mark.parametrize("learner", ["replay", "der++"])
def test_replay_scores_the_same_when_its_blocks_are_stacked_as_on_a_gpu(learner, monkeypatch):
    source, reports = source_of(learner, epochs=2), []
    unstacked = sweep(source)
    use_products(monkeypatch)
    stacked = Engine(DATA, source, 1, "cpu").sweep(SINGLES, lambda *each: reports.append(each))
    assert stacked == pytest.approx(unstacked, abs=TOLERANCE)
    # Stacking leaves one block for each task at each depth, in place of 32 blocks in all.
    assert len(reports) == 4 * 4


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("learner", ["der++", "ewc:head=mlp:hidden=8", *ORDER_FREE_LEARNERS])
def test_the_ends_and_the_probabilities_are_those_of_a_whole_sweep(learner, device):
    engine = Engine(DATA, source_of(learner), device=device)
    orders = SINGLES.take(np.array([17, 2, 3, 17]))
    whole, ends = engine.sweep(orders), engine.sweep(orders, ends_only=True)
    assert ends[:, ::3] == pytest.approx(whole[:, ::3])
    assert np.isnan(ends[:, 1:3]).all()
    probabilities = engine.probabilities(orders)
    assert probabilities.sum(axis=2) == pytest.approx(1, abs=1e-5)
    is_right = probabilities.argmax(axis=2) == np.repeat(range(4), 400)
    assert is_right.mean(axis=1) == pytest.approx(whole[:, -1, 0], abs=TOLERANCE)


def test_a_seed_repeats_exactly_on_any_number_of_cores_and_another_differs():
    source, threads = source_of("replay"), torch.get_num_threads()
    try:
        torch.set_num_threads(2)
        found = sweep(source)
        assert torch.get_num_threads() == 2
        torch.set_num_threads(1)
        assert (sweep(source) == found).all()
    finally:
        torch.set_num_threads(threads)
    assert (sweep(source, seed=2) != found).any()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("head", ["running", "paper"])
def test_confusions_count_each_test_example_once_for_each_curriculum(head, device):
    engine = Engine(DATA, source_of("vanilla", head=head), device=device)
    alphas = engine.sweep(SINGLES)[:, -1, 0]
    assert set(engine.confusions.sum(axis=1)) == {24 * 400}
    assert np.trace(engine.confusions) / engine.confusions.sum() == pytest.approx(alphas.mean())


def test_a_shared_prefix_is_trained_once():
    reports = []
    Engine(DATA, source_of("vanilla"), device="cpu").sweep(
        SINGLES, lambda *each: reports.append(each)
    )
    assert reports[-1] == (4 + 12 + 24 + 24,) * 2


@pytest.mark.parametrize("learner", ["ewc", "lwf", "der++"])
def test_a_network_shares_its_prefixes_and_no_curriculum_disturbs_another(learner):
    source, reports = source_of(learner, head="mlp", hidden=8, batch_size=64), []
    engine = Engine(DATA, source, 1, "cpu")
    together = engine.sweep(SINGLES.take(range(6)), lambda *each: reports.append(each))
    assert len(reports) == 1 + 3 + 6 + 6
    assert (sweep(source, SINGLES.take(range(5, 6)), memory_bytes=1) == together[5]).all()


@pytest.mark.parametrize("uses_autograd", [False, True])
def test_an_overflow_is_an_error_and_no_score(uses_autograd):
    huge = type(DATA)(DATA.classes, [each * 1e8 for each in DATA.train], DATA.test)
    source = sources.parse("ewc:strength=1e9:lr=10:batch_size=8")
    with pytest.raises(ValueError, match="overflowed"):
        Engine(huge, source, uses_autograd=uses_autograd).sweep(SINGLES)


@pytest.mark.slow
def test_it_simulates_with_numpy_and_torch_alone():
    script = """if True:
        import sys
        absent = ["django", "pydantic", "timm", "sklearn", "PIL", "ot", "numba"]
        sys.modules.update(dict.fromkeys(absent))
        import numpy as np
        from analysis.continual import data, engine, orders, sources
        vectors = list(np.eye(3, dtype=np.float32)[:, None])
        run = engine.Engine(data.Data("abc", vectors, vectors), sources.parse("ewc"))
        print(run.sweep(orders.one_class_per_task(3).take(range(6))).shape)
    """
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT) == b"(6, 3, 2)\n"


def test_two_settings_of_a_learner_are_two_sources():
    texts = ["ewc", "EWC: lambda = 1e4", "ewc:strength=4", "ewc:epochs=2", "ewc:head=paper"]
    parsed = list(map(sources.parse, texts))
    assert [each.name for each in parsed] == ["ewc", "ewc", *texts[2:]]
    assert parsed[-1].learner.strength == 0.4
    assert sources.parse("ewc:head=centred").learner.strength == 400
    assert [sources.parse(each.full_name) for each in parsed] == parsed
    weights = map(sources.parse("lwf").learner.weight, range(5))
    assert list(weights) == pytest.approx([0, 0.5, 1.333, 2.25, 3.2], abs=0.001)


def test_a_line_names_several_learners_or_a_group_of_them():
    line = "der++:beta=1, er-ace train = all; paper nearest-mean"
    expected = [
        "der++:beta=1",
        "er-ace train=all",
        "vanilla",
        "ewc",
        "lwf",
        "replay",
        "nearest-mean",
    ]
    assert sources.split_learners(line) == expected
    assert sources.split_learners("ALL") == list(LEARNERS)
    given = {"head": "mlp", "train": "all", "scenario": "task", "epochs": 2}
    parsed = [sources.parse(each, given) for each in ("der++:hidden=8", "nearest-mean")]
    assert [each.name for each in parsed] == [
        "der++:epochs=2:hidden=8:head=mlp:train=all:scenario=task",
        "nearest-mean:scenario=task",
    ]
    assert [sources.parse(each.full_name) for each in parsed] == parsed
