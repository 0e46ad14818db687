"""The notebook's function, the command and the admin run the designers in the same way."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

import psychlab
from analysis.stats.effectiveness import f_score
from tests.support.admin import finish_jobs, submit
from tests.support.vectors import arrays, npz, overlapping

DATA = overlapping()
SQUARE = pd.DataFrame([[0, 0.2, 0.9], [0.2, 0, 0.5], [0.9, 0.5, 0]], list("abc"), list("abc"))


def command(folder, content, *arguments):
    (folder / "in.npz").write_bytes(content)
    paths = "--features", folder / "in.npz", "--output", folder / "out.csv"
    call_command("design_curricula", *paths, *arguments, stdout=io.StringIO(), stderr=io.StringIO())
    return pd.read_csv(folder / "out.csv")


def test_the_function_gives_the_command_s_table(transactional_db, tmp_path):
    names = ["designer", "search", "random"]
    expected = command(tmp_path, npz(), "--designer", *names, "--search-budget", 24, "--seed", 3)
    for features in (tmp_path / "in.npz", arrays(DATA)):
        with pytest.warns(UserWarning, match="trained 24 tasks of vanilla, with 3 seeds"):
            found = psychlab.design_curricula(features, designer=names, search_budget=24, seed=3)
        pd.testing.assert_frame_equal(found, expected)


def test_a_table_of_teaching_features_gives_prototypes():
    directions = {"a": (1, 0), "b": (1, 1), "c": (0, 1)}
    rows = [
        (f"{c}{n}.png", c, n * x, n * y) for c, (x, y) in directions.items() for n in range(1, 6)
    ]
    found = psychlab.design_curricula(pd.DataFrame(rows, columns=["file", "label", "x", "y"]))
    # From b, both others are 1 − cos 45° away, so the variance is 0.
    assert list(found.curriculum[:2]) == ["b>a>c", "b>c>a"]
    assert found.score[0] == pytest.approx(2 + 0.5**0.5)


def test_distances_may_be_a_data_frame():
    found = psychlab.design_curricula(distances=SQUARE).set_index("curriculum")
    assert (len(found), found.score["a>b>c"]) == (6, pytest.approx(1.9775))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"designer": "designer-trained"}, "needs images"),
        ({"designer": "best"}, "no designer 'best'"),
        ({"designer": "search", "search_budget": 3}, "budget of 4 or more"),
        ({"designer": "search", "learner": "joint"}, "for which order matters"),
        ({"designer": "search", "learner": "vanilla:train=all"}, "only heads"),
        ({"designer": "search", "scenario": "task"}, "two or more classes"),
        ({"designer": "search", "max_hours": 1e-9}, "Lower its budget"),
        ({"tasks": 3}, "do not make 3 equal tasks"),
    ],
)
def test_the_function_refuses_in_the_command_s_words(db, tmp_path, options, cause):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    with pytest.raises(CommandError, match=cause) as expected:
        command(tmp_path, npz(), *flags)
    with pytest.raises(ValueError, match=cause) as found:
        psychlab.design_curricula(tmp_path / "in.npz", **options)
    assert str(found.value) == str(expected.value)


def test_features_or_distances_are_needed_but_not_both():
    for given in ({}, {"features": arrays(DATA), "distances": SQUARE}):
        with pytest.raises(ValueError, match="features or distances"):
            psychlab.design_curricula(**given)


def test_the_search_scores_the_simulation_s_own_runs_on_their_training_examples():
    given = arrays(overlapping((60, 70, 80)))
    with pytest.warns(UserWarning, match="F on the training examples"):
        found = psychlab.design_curricula(given, designer="search", search_budget=200, seeds=2)
    as_test = given | {"X_test": given["X"], "y_test": given["y"]}
    with pytest.warns(UserWarning, match="seeds"):
        results = psychlab.simulate_curricula(as_test, seeds=2)
    means = results.groupby(["task", "curriculum"])[["accuracy_seen", "accuracy_first"]].mean()
    first, last = (means.loc[task].loc[found.curriculum] for task in (1, 3))
    expected = f_score(last.accuracy_seen, first.accuracy_first - last.accuracy_first)
    assert found.score.to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize(("counts", "head"), [((20, 60), "running"), ((60, 60), "mlp")])
def test_a_head_that_could_memorise_is_scored_on_held_out_examples(counts, head):
    with pytest.warns(UserWarning, match="held-out tenth"):
        psychlab.design_curricula(
            arrays(overlapping(counts)), designer="search", search_budget=2, head=head
        )


@pytest.mark.filterwarnings("ignore:The seeds of vanilla disagree")
def test_a_hundred_classes_go_from_the_admin_to_a_report(admin_client, transactional_db):
    rng, labels = np.random.default_rng(0), np.arange(100).repeat(4)
    vectors = rng.normal(size=(100, 8))[labels] + rng.normal(0, 0.1, (400, 8))
    given = {"X": vectors, "y": labels, "X_test": vectors, "y_test": labels}
    address, common = "/admin/analysis/designerrun", {"tasks": 10, "sample": 12}
    page = submit(
        admin_client,
        f"{address}/add/",
        features_file=SimpleUploadedFile("long.npz", npz(**given)),
        designers="designer\r\nsearch",
        search_budget=30,
        **common,
    )
    finish_jobs()
    table = admin_client.get(f"{address}/{page.context['object'].pk}/table/").getvalue()
    scores = pd.read_csv(io.BytesIO(table))
    results = psychlab.simulate_curricula(given, seeds=2, **common)
    assert set(scores.curriculum) == set(results.curriculum)
    assert {each.count("+") for each in scores.curriculum[0].split(">")} == {9}
    assert "designer" in set(psychlab.compare_rankings(results, scores).recall.designer)


@pytest.mark.slow
def test_the_paper_s_designer_needs_neither_django_nor_torch(tmp_path):
    (tmp_path / "in.npz").write_bytes(npz())
    script = (
        "import psychlab, sys; table = psychlab.design_curricula(sys.argv[1]); "
        "print(len(table), *{'django', 'torch'} & set(sys.modules))"
    )
    arguments = [sys.executable, "-c", script, tmp_path / "in.npz"]
    assert subprocess.run(arguments, capture_output=True, text=True, check=True).stdout == "24\n"
