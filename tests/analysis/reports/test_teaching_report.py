"""`report_teaching`, from a table, from an export and from a study."""

import io

import numpy as np
import pandas as pd
import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from PIL import Image

from analysis.models import Report
from analysis.reports import stored
from analysis.reports.teaching import machines, trial_tables
from analysis.reports.teaching.report import report_teaching
from benchmarks.learner_recovery import World
from tests.support.admin import finish_jobs
from tests.support.api import Visitor
from tests.support.material import PUBLIC_SETS, needs_public_sets
from tests.support.studies import export, redesign, teaching_study

PEOPLE = PUBLIC_SETS.parent / "people"
# These are in the order explain, random, random-explained and strict.
PUBLISHED_PERCENTS = {
    "butterflies": [68.33, 65.20, 67.31, 65.00],
    "retina": [72.38, 51.05, 62.58, 64.62],
    "chinese-characters": [46.35, 47.05, 58.90, 51.91],
}


@pytest.fixture
def _no_figures(monkeypatch):
    """Figures take longer to draw than a small report takes to compute."""
    monkeypatch.setattr("analysis.reports.document.draw_figures", lambda *arguments: {})


def command(folder, *arguments):
    call_command("report_teaching", *arguments, "--output", folder, stdout=(said := io.StringIO()))
    return said.getvalue(), pd.read_csv(folder / "conditions.csv")


@needs_public_sets
@pytest.mark.usefixtures("_no_figures")
@pytest.mark.parametrize("name", PUBLISHED_PERCENTS)
def test_the_public_people_get_their_published_accuracies(name):
    report = report_teaching(PEOPLE / f"{name}.csv")
    assert list(100 * report.conditions.accuracy) == pytest.approx(
        PUBLISHED_PERCENTS[name], abs=0.006
    )
    assert report.items.people.sum() == 20 * report.conditions.people.sum()
    assert report.models.empty
    assert report.answer.startswith("There is a clear" if name == "retina" else "No two conditions")


@needs_public_sets
@pytest.mark.usefixtures("_no_figures")
def test_no_model_beats_the_baseline_on_the_chinese_characters():
    features = PUBLIC_SETS / "chinese-characters/features.csv"
    report = report_teaching(PEOPLE / "chinese-characters.csv", features)
    models = report.models.set_index("model")
    assert list(models.log_loss[:2]) == pytest.approx([1.099, 1.002], abs=0.004)
    assert (models.low.drop("baseline") > 0).all()
    assert "No model of the learner predicts the answers better" in report.answer
    assert "leaves out 4 people" in report.files["report.html"].decode()
    assert report.answer_agreement.ceiling[0] == pytest.approx(0.55, abs=0.03)


def test_the_command_writes_the_whole_folder(tmp_path):
    world = World(np.random.default_rng(0), per_class=30)
    (trials := world.trials("exemplar", 30, 12, 12)).to_csv(tmp_path / "trials.csv", index=False)
    world.feature_table().to_csv(tmp_path / "features.csv", index=False)
    (tmp_path / "images").mkdir()
    for name in world.features.files:
        Image.new("L", (4, 4)).save(tmp_path / "images" / name)
    options = ["--features", tmp_path / "features.csv", "--images", tmp_path / "images"]
    said, conditions = command(out := tmp_path / "out", tmp_path / "trials.csv", *options)

    tests = trials.query("kind == 'test'").assign(right=lambda t: t.true_class == t.response)
    assert list(conditions) == ["condition", "people", "accuracy", "low", "high"]
    assert list(conditions.accuracy) == pytest.approx(list(tests.groupby("condition").right.mean()))
    expected = tests.groupby("file").right.agg(people="size", accuracy="mean").reset_index()
    pd.testing.assert_frame_equal(pd.read_csv(out / "items.csv"), expected)
    models = pd.read_csv(out / "models.csv")
    assert list(models) == ["model", "log_loss", "difference", "low", "high"]
    assert list(models.model) == ["chance", "baseline", "exemplar", "hypotheses"]
    assert list(models.difference) == pytest.approx(list(models.log_loss - models.log_loss[1]))
    assert "predicted better by the exemplar model" in said
    page = (out / "report.html").read_text()
    assert page.count("data:image/svg") == len(list(out.glob("*.pdf"))) == 5
    assert "data:image/webp" in page
    assert str(tmp_path) not in page


@pytest.mark.usefixtures("_no_figures")
def test_files_that_do_not_match_are_named(tmp_path):
    world = World(np.random.default_rng(0))
    trials, features = world.trials("baseline", 2, 3, 3), world.feature_table()
    with pytest.raises(ValueError, match="None of the trials' files"):
        report_teaching(trials, features.assign(file="other" + features.file))
    with pytest.raises(ValueError, match="has none of the trials' files"):
        report_teaching(trials, images=tmp_path)
    with pytest.raises(ValueError, match="There is no option 'sed'"):
        report_teaching(trials, sed=1)
    with pytest.raises(CommandError, match="either a table of trials or --study"):
        command(tmp_path)
    trials.to_csv(tmp_path / "items.csv")
    with pytest.raises(CommandError, match="would overwrite its input"):
        command(tmp_path, tmp_path / "items.csv")
    lacking = report_teaching(trials, features[features.file != trials.file[0]])
    assert f"1 cannot be found in the given features, such as {trials.file[0]}" in str(lacking)
    page = report_teaching(trials.query("kind == 'test'"), features).files["report.html"].decode()
    assert "trained on all the images outside the test" in page


def test_each_persons_machine_learns_from_their_examples_alone():
    world = World(np.random.default_rng(0))
    trials = world.trials("baseline", 2, 60, 20)
    swapped = trials.true_class.replace({"class-00": "class-01", "class-01": "class-00"})
    is_misled = (trials.participant == "simulated-1") & (trials.kind == "teach")
    content = trials.assign(true_class=trials.true_class.mask(is_misled, swapped)).to_csv().encode()
    own = trial_tables.read("t", content).trials
    chances = machines.Classroom(own, world.features).twin_probabilities(own.kind == "test")
    is_right = chances.idxmax(axis=1) == own.true_class[own.kind == "test"].to_numpy()
    taught, misled = is_right.groupby("participant").mean()
    assert misled < 0.6 < 0.8 <= taught


@pytest.mark.usefixtures("_no_figures")
def test_a_study_and_its_export_give_the_same_results(trees, tmp_path):
    settings = {"teaching_trials": 6, "study_trials": 1, "test_trials": 6, "teaching_sets": 3}
    study = teaching_study(trees, "strict", "leitner", "leitner+yoked", **settings)
    with pytest.raises(CommandError, match="no participants yet"):
        command(tmp_path, "--study", "trees")
    call_command("simulate_participants", "trees", "--count", 20, "--dropout", 0.15)
    finishers = study.participations.filter(status="finished", condition="strict")
    study.participations.filter(pk=finishers[0].pk).update(exclusion_reason="Took notes")
    finishers.last().trials.filter(index=7).update(tab_hidden=True)
    with pytest.raises(CommandError, match="--include simulated"):
        command(tmp_path, "--study", "trees")
    said, conditions = command(own := tmp_path / "a", "--study", "trees", "--include", "simulated")
    assert conditions.people.sum() == study.participations.filter(status="finished").count() - 1
    assert len(pd.read_csv(own / "models.csv")) == 4
    assert "Simulated data." in (own / "report.html").read_text()
    assert "These participants are simulated" in said

    export(study, tmp_path / "export", ["simulated"])
    [path] = (tmp_path / "export/data").glob("*table-trials*")
    trials = pd.read_csv(path)
    # Earlier exports had no column usable in this table.
    trials.drop(columns="usable").to_csv(path, index=False)
    for report in map(report_teaching, (trials, path)):
        expected = conditions.sort_values("condition", ignore_index=True)
        pd.testing.assert_frame_equal(report.conditions, expected, check_dtype=False)
        pd.testing.assert_frame_equal(report.items, pd.read_csv(own / "items.csv"))
        yoked = [
            e.query("family == 'yoked'").difference.iloc[0]
            for e in (report.differences, pd.read_csv(own / "differences.csv"))
        ]
        assert yoked[0] == pytest.approx(yoked[1])
        assert b"Simulated data." in report.files["report.html"]
    with pytest.raises(ValueError, match="does not say who finished"):
        report_teaching(trials.drop(columns="usable"))


@pytest.mark.usefixtures("_no_figures")
def test_simulated_people_and_other_versions_are_left_out_unless_asked_for(trees, tmp_path):
    study = teaching_study(trees, "random", teaching_trials=2, test_trials=2)
    Visitor(study).enrol().complete()
    redesign(study, teaching_trials=3)
    finish_jobs()
    for _ in range(2):
        Visitor(study).enrol().complete()
    call_command("simulate_participants", "trees", "--count", 4)
    export(study, tmp_path / "export", ["simulated"])
    [path] = (tmp_path / "export/data").glob("*table-trials*")
    for source in ([path], ["--study", "trees"]):
        for options, people, words in [
            ([], 2, "leaves out 1 usable finisher"),
            (["--pool"], 3, "pooled"),
            (["--design-version", 1], 1, "leaves out 2 usable finishers"),
            (["--include", "simulated"], 4, "leaves out 3 live participants"),
        ]:
            said, conditions = command(tmp_path / "out", *source, *options)
            assert (list(conditions.people), words in said) == ([people], True)


@pytest.mark.usefixtures("_no_figures")
def test_the_admin_stores_a_report_and_rebuilds_it_after_an_erasure(
    admin_client, trees, monkeypatch
):
    monkeypatch.setattr("analysis.admin.teaching.MAX_PEOPLE_AT_ONCE", 2)
    study = teaching_study(trees, "random", places=9, teaching_trials=2, test_trials=2)
    visitors = [Visitor(study).enrol() for _ in range(3)]
    for each in visitors:
        each.complete()
    address = reverse("admin:analysis_teaching_results", args=[study.pk])
    assert "too large to analyse" in admin_client.get(address).text
    for _ in range(2):
        sent = admin_client.post(address, {"report": ""})

    def people():
        finish_jobs()
        return pd.read_csv(io.BytesIO(stored.read(Report.objects.get(), "conditions.csv"))).people[
            0
        ]

    assert people() == 3
    verdict = Report.objects.get().results["answer"][0][0]
    assert "Open the report" in admin_client.get(sent.url).text
    Visitor(study).enrol().complete()
    for words in [verdict, "leaves out 1 later finisher,", "Update the report"]:
        assert words in admin_client.get(address).text
    visitors[0].withdraw(erase=True)
    assert people() == 2
