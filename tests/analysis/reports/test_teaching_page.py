"""The results page of studies with schedules, adaptive teachers and a criterion."""

from urllib.request import urlopen

import pandas as pd
import pytest
from django.core.management import call_command
from django.urls import reverse

from analysis.reports.teaching import reading
from experiments.paradigms.teaching import scoring
from experiments.paradigms.teaching.settings import LATER_SETTINGS
from tests.support.api import Visitor
from tests.support.report_pages import headings, table_under
from tests.support.studies import export, redesign, teaching_study

CRITERION = {"teaching_trials": 6, "criterion_trials": 2, "criterion_percent": 100}


def results(client, study, **query):
    return client.get(reverse("admin:analysis_teaching_results", args=[study.pk]), query)


def take_part(study, outcomes, finishes=True):
    visitor = Visitor(study).enrol()
    for index, is_right in enumerate(outcomes):
        visitor.answer(index, is_right)
    if finishes:
        visitor.complete()
    return visitor


def test_every_score_agrees_with_the_export(admin_client, trees, tmp_path):
    settings = {"pretest_trials": 2, "study_trials": 1, "old_test_trials": 2, "test_trials": 2}
    study = teaching_study(
        trees, "tracking+review", "tracking+yoked+review", **CRITERION, **settings
    )
    call_command("simulate_participants", "trees", "--count", 6)
    study.participations.get(number=1).trials.filter(kind="old_test").update(tab_hidden=True)
    people = reading.read(study, [study.current_design()], "simulated").people
    tables = export(study, tmp_path / "out", ["simulated"])
    exported = tables["participants"].rename(columns={"test_accuracy": "accuracy"})
    for name in ["accuracy", *scoring.MEASURES]:
        scale = 100 if name in reading.ACCURACIES else 1
        ours = [
            float("nan") if (v := each.measures[name]) is None else v / scale for each in people
        ]
        assert ours == pytest.approx(list(exported[name]), abs=1e-3, nan_ok=True), name
    gains = 100 * (exported.accuracy - exported.pretest_accuracy)
    assert [each.measures["gain"] for each in people] == pytest.approx(list(gains))
    # Reviews are numbered by teaching trial, whatever came before the teaching.
    reviewed = tables["events"].query("event == 'review'").trial_index
    assert sorted(r.example for each in people for r in each.reviews) == sorted(reviewed - 1) != []

    page = results(admin_client, study, mode="simulated")
    assert headings(page) == [
        *["Test accuracy", "Adaptive against yoked", "Learning curves", "Trials to criterion"],
        *["Teaching time", "Review behaviour", "Who counts", "Methods"],
    ]
    first, further = (list(table_under(page, "Test accuracy", number)[0]) for number in (0, 1))
    assert first[2:] + further[1:] == [
        *["New images (%)", "Taught images (%)", "Pre-test (%)", "Gain (points)"],
        *["d′", "Bias (c)", "Teaching trials taken"],
    ]
    for words in ["come later on average", "lower by design", "Compare conditions on the test"]:
        assert words in page.text
    assert ">nan" not in page.text.lower()


def test_without_a_test_the_page_gives_errors_and_censors_those_who_gave_up(admin_client, trees):
    study = teaching_study(trees, "random", places=9, test_trials=0, **CRITERION)
    for outcomes in ([1, 1], [0, 0, 0, 1, 1], [1, 0] * 3):
        take_part(study, outcomes)
    take_part(study, [0, 0, 0], finishes=False).withdraw(erase=False)
    take_part(study, [0, 1, 1], finishes=False)
    take_part(study, [0, 0, 0], finishes=False).withdraw(erase=True)
    take_part(study, [1, 1])
    study.participations.filter(number=7).update(exclusion_reason="Took notes")

    page = results(admin_client, study)
    assert headings(page)[:3] == [
        "Errors during teaching",
        "Learning curves",
        "Trials to criterion",
    ]
    [row] = table_under(page, "Errors during teaching")
    assert [cell.split()[0] for cell in row.values()][2:] == ["33.3", "2.0", "4.3"]
    [row] = table_under(page, "Trials to criterion")
    assert [cell.split()[0] for cell in row.values()][1:] == ["5", "3", "1", "1", "5"]
    curve = pd.read_csv(urlopen(page.context["downloads"]["criterion.csv"]))
    assert list(curve.not_yet_reached) == pytest.approx([0.8, 0.6, 0.3, 0.3])
    assert "too hopeful" in page.text


def test_a_pair_whose_donor_is_gone_is_left_out_and_counted(admin_client, trees):
    study = teaching_study(trees, "leitner", "leitner+yoked", teaching_trials=2, test_trials=2)
    visitors = {each.participation.pk: each for each in (take_part(study, []) for _ in range(8))}
    yoked = study.participations.filter(condition="leitner+yoked")
    erased, excluded, *others = dict.fromkeys(yoked.values_list("donor", flat=True))
    lost = yoked.filter(donor__in=[erased, excluded]).count()
    visitors[erased].withdraw(erase=True)
    study.participations.filter(pk=excluded).update(exclusion_reason="Took notes")
    page = results(admin_client, study)
    [row] = table_under(page, "Adaptive against yoked")
    assert (row["Pairs"], row["Left out"]) == (str(len(others)), str(lost))
    assert table_under(page, "Test accuracy")[1]["People"] == "4"
    assert "donor was erased or excluded" in page.text


def test_an_old_version_pools_with_one_that_has_other_settings(admin_client, trees):
    study = teaching_study(trees, "random")
    take_part(study, [])
    old = {k: v for k, v in study.current_design().settings.items() if k not in LATER_SETTINGS}
    study.designs.update(settings=old)
    assert "Trials to criterion" not in headings(results(admin_client, study))
    call_command("simulate_participants", "trees", "--count", 1)
    redesign(study, old_test_trials=2, **CRITERION)
    call_command("simulate_participants", "trees", "--count", 2)
    page = results(admin_client, study, version="all", mode="simulated")
    assert page.context["people_count"] == 3
    assert table_under(page, "Trials to criterion")[0]["Began"] == "2"
    assert "The pooled versions differ in “Teaching trials”" in page.text
