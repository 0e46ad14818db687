import io
import itertools

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from django.core.management import CommandError, call_command
from safetensors.torch import save_file

from analysis.continual import orders, sources
from analysis.continual.designers.options import ABLATIONS
from analysis.continual.engine import Engine
from analysis.continual.notebook import simulate_curricula
from analysis.models import CachedArray, CurriculumSimulation
from analysis.sweeps import probabilities, runs
from jobs.models import Job
from stimuli import features
from stimuli.backbones.network import Network
from tests.support.vectors import arrays, npz, overlapping, write_mnist

pytestmark = pytest.mark.django_db(transaction=True)
DATA = overlapping()
SQUARE = ",a,b,c\na,0,0.2,0.9\nb,0.2,0,0.5\nc,0.9,0.5,0\n"


@pytest.fixture
def run(tmp_path):
    def run(command, *arguments, **contents):
        for flag, content in contents.items():
            (tmp_path / flag).write_bytes(content)
            arguments += (f"--{flag}", tmp_path / flag)
        printed, output = io.StringIO(), tmp_path / "new/table.csv"
        call_command(
            f"{command}_curricula", *arguments, "--output", output, stdout=printed, stderr=printed
        )
        run.printed = printed.getvalue()
        return pd.read_csv(output, dtype={"curriculum": str})

    return run


def test_the_table_has_every_source_seed_curriculum_and_task(run, monkeypatch):
    monkeypatch.setattr(orders, "MIN_CHUNK_CURRICULA", 5)
    learners = ["vanilla", "ewc:strength=5", "ewc:strength=50"]
    table = run("simulate", "--learner", *learners, "--seeds", 2, "--seed", 7, features=npz())
    columns = "source,run,curriculum,task,accuracy_seen,accuracy_first,head,scenario,chance"
    assert ",".join(table) == columns
    assert set(zip(table["head"], table.scenario, strict=True)) == {("running", "class")}
    assert table.chance.tolist() == pytest.approx((1 / table.task).tolist())
    assert "with the running head" in run.printed
    curricula = map(">".join, itertools.permutations("abcd"))
    expected = itertools.product(learners, [7, 8], curricula, [1, 2, 3, 4])
    assert list(table.iloc[:, :4].itertuples(index=False, name=None)) == list(expected)
    assert Job.objects.filter(kind="simulate_chunk").count() == 3 * 2 * 4
    rows = table.query("source == 'ewc:strength=50' and run == 8 and curriculum == 'c>a>d>b'")
    reference = Engine(DATA, sources.parse(learners[2]), 8, uses_autograd=True)
    [alone] = reference.sweep(orders.Orders.from_curricula([[(2,), (0,), (3,), (1,)]]))
    assert rows.iloc[:, 4:6].to_numpy() == pytest.approx(alone, abs=0.002)


@pytest.mark.filterwarnings("ignore:With one seed", "ignore:All .* tie")
@pytest.mark.parametrize("kind", ["npz", "questions", "table"])
def test_the_notebook_gives_the_commands_table(run, tmp_path, kind):
    given = arrays(overlapping((30, 20, 25), test_count=20))
    if kind == "questions":
        given |= {f"answer{end}": given[f"X{end}"][:, 0] > 0 for end in ("", "_test")}
    np.savez(path := tmp_path / "in.npz", **given)
    if kind == "table":
        given = pd.DataFrame(given["X"]).assign(file=range(75), label=given["y"])
        given.to_csv(path := tmp_path / "in.csv", index=False)
    table = run("simulate", "--features", path, "--learner", "all", "--seeds", 1, "--sample", 2)
    found = simulate_curricula(given, learner="all", seeds=1, sample=2)
    pd.testing.assert_frame_equal(found, table.fillna({"head": ""}))
    assert set(found["head"]) == {"mlp" if kind == "questions" else "running", ""}
    assert ("Final accuracy by kind" in run.printed) == (kind == "questions")
    assert "joint: α is " in run.printed


def test_what_has_been_simulated_is_not_simulated_again(run):
    first = run("simulate", "--seeds", 1, features=npz())
    more = run("simulate", "--seeds", 2, "--classes", "d,c,b,a", features=npz())
    assert Job.objects.filter(kind="simulate_chunk").count() == 2
    assert more.query("run == 0").equals(first)
    changed = run("simulate", "--seeds", 1, features=npz(overlapping(seed=1)))
    assert not changed.equals(first)


def test_a_learner_that_forgets_everything_is_said_to_tie(run):
    shifted = {k: v + 50 if k[0] == "X" else v for k, v in arrays(DATA).items()}
    table = run(
        "simulate", "--head", "linear", "--epochs", 60, "--seeds", 1, features=npz(**shifted)
    )
    assert set(table.query("task == 4").accuracy_seen) == {0.25}
    assert "All 24 curricula tie for vanilla:epochs=60:head=linear" in run.printed


def test_numbers_and_formulas_as_class_names_stay_text(run):
    for names, expected in (([10.0, 2.0], {"10>2", "2>10"}), (["=1", "é"], {"'=1>é", "é>=1"})):
        data = overlapping((5, 5), test_count=5)
        content = npz(data, y=np.repeat(names, 5), y_test=np.repeat(names, 5))
        assert set(run("simulate", "--seeds", 1, features=content).curriculum) == expected


def with_nan():
    (vectors := arrays(DATA)["X"])[100, 3] = np.nan
    return npz(X=vectors)


@pytest.mark.parametrize(
    ("content", "arguments", "cause"),
    [
        (with_nan(), "", "training features of the class 'b' have a value that is NaN"),
        (npz(y_test=np.repeat(list("abcc"), 400)), "", "'d' has no test examples"),
        (npz(y_test=None), "", "has no y_test"),
        (npz(y=np.arange(3)), "", "one label for each of the 405 rows"),
        (npz(y=arrays(DATA)["y"].astype(object)), "", "Python objects"),
        (npz()[:500], "", "not a whole npz file"),
        (npz(), "--learner icarl", "no learner 'icarl'"),
        (npz(), "--learner ewc:buffer=2", "ewc has no setting 'buffer'"),
        (npz(), "--learning-rate nan", "finite"),
        (npz(), "--seeds 0", "seeds"),
        (npz(), "--backbone x", "only with --dataset or --stimuli or --questions"),
        (npz(overlapping([3] * 14)), "", "87,178,291,200 curricula.*estimated .*--sample 1000"),
        (npz(overlapping([3] * 9)), "--epochs 1000 --max-hours 0.1", "too long.*--sample"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_bad_input_is_refused_before_any_work(run, content, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        run("simulate", *arguments.split(), features=content)
    assert Job.objects.count() == CurriculumSimulation.objects.count() == 0


def test_a_sweep_that_is_too_large_can_be_sampled(run):
    table = run("simulate", "--sample", 9, "--seeds", 1, features=npz(overlapping([3] * 14)))
    assert (table.curriculum.nunique(), len(table)) == (9, 9 * 14)


def test_a_sample_with_many_tasks_keeps_them_in_a_file(run, monkeypatch):
    arguments = "--task-sizes", 3, 3, 4, "--sample", 9, "--seeds", 1
    table = run("simulate", *arguments, features=(content := npz(overlapping([3] * 10))))
    monkeypatch.setattr(runs, "MAX_TASKS_IN_ROW", 5)
    assert run("simulate", *arguments, features=content).equals(table)
    assert "tasks" not in CurriculumSimulation.objects.latest("pk").selection


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--image-px 512 --max-hours 0.2", r"includes \d+ (minutes|hours) to extract.*too long"),
        ("--train all", "too long.*--sample"),
        ("--train last-block --image-px 224", "35,000 images of 224 px in 4.9 GiB"),
    ],
)
def test_extraction_and_a_learning_backbone_count_towards_the_limits(run, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        run("simulate", "--dataset", "mnist", *arguments.split())
    assert not Job.objects.exists()


@pytest.mark.slow
def test_a_backbone_learns_from_a_safetensors_file_and_starts_as_the_frozen_one(run, tmp_path):
    torch.manual_seed(0)
    weights = timm.create_model("test_resnet", zero_init_last=False).state_dict()
    save_file(weights, path := tmp_path / "own.safetensors")
    dataset = (
        "--dataset",
        "mnist",
        "--folder",
        write_mnist(tmp_path / "mnist", 20),
        "--image-px",
        32,
    )
    backbone = "--backbone", "test_resnet", "--weights", path
    learners = [
        f"replay:buffer=1:train={part}:backbone_rate={rate}"
        for part in ("last-block", "all")
        for rate in ("1e-9", "1")
    ]
    choices = "--curriculum", "0+1>2+3", "--seeds", 1, "--epochs", 6, "--batch-size", 8
    table = run(
        "simulate", *dataset, *backbone, *choices, "--learner", "replay:buffer=1", *learners
    )
    frozen, *others = table.accuracy_seen.to_numpy().reshape(5, 2)
    for still, learning in (others[:2], others[2:]):
        assert still == pytest.approx(frozen, abs=0.013)
        assert learning[-1] > frozen[-1] + 0.1, (learning, frozen)


def test_a_simulation_of_a_set_gives_each_test_images_probabilities(run, nod):
    rng, examples = np.random.default_rng(0), nod.examples()
    classes = np.unique([each.class_name for each in examples], return_inverse=True)[1]
    features.store_table(nod, rng.normal(np.eye(5)[classes], 0.7))
    arguments = "--stimuli", "nod", "--preset", "nod", "--learning-rate", 0.02, "--seed", 4
    table = run("simulate", *arguments, "--seeds", 2, "--learner", "replay", "nearest-mean")
    simulation, chosen = (
        CurriculumSimulation.objects.get(),
        ["fb3+fc1>fa1>fb1>fa2", table.curriculum[0]],
    )
    found = probabilities.compute(simulation, chosen)
    tested = {each.name: each.class_name for each in examples if each.role == "test"}
    assert dict(zip(found.stimuli, found.true_classes, strict=True)) == tested
    alphas = table.query("task == 4").set_index(["source", "run", "curriculum"]).accuracy_seen
    assert set(found.by_source) == set(table.source)
    for name, by_seed in found.by_source.items():
        is_right = np.take(found.classes, by_seed.argmax(axis=3)) == found.true_classes
        expected = [[alphas[name, seed, each] for each in chosen] for seed in (4, 5)]
        assert is_right.mean(axis=2) == pytest.approx(np.array(expected))
    with pytest.raises(ValueError, match="must name each of"):
        probabilities.compute(simulation, ["fa1>fa2"])


@pytest.mark.slow
def test_a_data_set_goes_from_a_folder_of_images_to_results_and_is_extracted_once(
    run, tmp_path, monkeypatch
):
    dataset = "--dataset", "MNIST", "--folder", write_mnist(tmp_path / "mnist"), "--image-px", 32
    table = run("simulate", *dataset, "--seeds", 1, "--learner", "replay:buffer=1:epochs=9:lr=0.01")
    assert (table.curriculum.nunique(), table.curriculum[0]) == (120, "0>1>2>3>4")
    assert table.query("task == 5").accuracy_seen.mean() > 0.6
    monkeypatch.delattr(Network, "extract_features")
    assert run("design", *dataset, "--classes", "1", "2", "4").curriculum.nunique() == 6


@pytest.mark.slow
def test_every_ablation_ranks_differently(run, tmp_path):
    dataset = "--dataset", "mnist", "--folder", write_mnist(tmp_path / "mnist"), "--image-px", 32
    table = run("design", *dataset, "--designer", "ablations", "--backbone-epochs", 1)
    scores = table.pivot(index="curriculum", columns="source", values="score")
    assert (len(scores), set(scores)) == (120, {"designer", *ABLATIONS, "random"})
    assert scores.notna().all(axis=None)
    assert not scores.T.duplicated().any()


def test_on_nod_machines_train_on_what_people_study_and_are_tested_on_the_rest(run, nod):
    examples = nod.examples()
    # One feature tells the class in the training images, and the opposite in the test images.
    signs = [(each.class_name == "fa1") == (each.role == "training") for each in examples]
    features.store_table(nod, np.where(signs, 9.0, -9.0)[:, None])
    table = run("simulate", "--stimuli", "nod", "--preset", "nod", "--seeds", 1)
    assert (table.curriculum.nunique(), len(table)) == (60, 240)
    assert "fa1+fa2>fb1>fb3>fc1" in set(table.curriculum)
    table = run("simulate", "--stimuli", "nod", "--curriculum", "fa1+fb1>fc1", "--learning-rate", 1)
    assert set(table.query("task == 1").accuracy_seen) == {0}


def test_search_never_sees_the_test_set(run):
    arguments = "--designer", "search", "designer", "--search-budget", 40, "--epochs", 30
    table = run("design", *arguments, features=npz())
    assert set(zip(table.source, table["head"].fillna(""), strict=True)) == {
        ("search:vanilla:epochs=30", "running"),
        ("designer", ""),
    }
    assert table.query("source != 'designer'").score.nunique() > 3
    assert table.equals(run("design", *arguments, features=npz(X_test=-arrays(DATA)["X_test"])))


@pytest.mark.parametrize(
    "content",
    [
        SQUARE,
        "Distances\n\n" + SQUARE.replace(",", ";").replace(".", ",") + ";;;\n",
        "class,C,A,B\na,0.9,0,0.2\nb,0.5,0.2,0\nc,0,0.9,0.5\n",
        '"a" "b" "c"'.replace(" ", ",") + SQUARE[6:],
    ],
)
def test_distances_are_used_as_given(run, content):
    table = run("design", distances=content.encode())
    assert (",".join(table), len(table), set(table.source)) == (
        "source,curriculum,score",
        6,
        {"designer"},
    )
    # The score is (1 − Var{0.2, 0.9}) + (1 − 0) + (1 − 0.9).
    assert table.set_index("curriculum").score["a>b>c"] == pytest.approx(1.9775)
    assert table.score.is_monotonic_decreasing
    assert not CachedArray.objects.exists()


@pytest.mark.parametrize(
    ("content", "arguments", "cause"),
    [
        (SQUARE.replace("c,0.9,0.5,0\n", ""), "", "no row named 'c'"),
        (SQUARE.replace("a,0,", "typo,0,"), "", "no row named 'a'"),
        (SQUARE.replace("0.5,0\n", "0.5,1\n"), "", "similarities"),
        (SQUARE.replace("a,0,0.2", "a,0,-2"), "", "cannot be negative"),
        (SQUARE.replace("a,0,0.2", "a,0,NaN"), "", "NaN"),
        ("0,1\n1,0\n", "", "same names in its first row and first column"),
        (SQUARE.replace("a", "x>y"), "", "'x>y' cannot be in a curriculum"),
        (SQUARE, "--designer search", "needs features"),
    ],
)
def test_unusable_distances_are_refused_by_cause(run, content, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        run("design", *arguments.split(), distances=content.encode())


@pytest.mark.parametrize(
    ("count", "rows", "is_exact"), [(8, 40320, True), (12, 100, True), (30, 100, False)]
)
def test_many_classes_get_their_best_orders(run, count, rows, is_exact):
    places, names = np.random.default_rng(0).random(count), [f"c{n}" for n in range(count)]
    matrix = pd.DataFrame(abs(places - places[:, None]), names, names)
    assert run("design", distances=matrix.to_csv().encode()).curriculum.nunique() == rows
    assert ("too many curricula to be exact" not in run.printed) == is_exact
