"""One rule says who counts, and one which trials are flagged."""

import glob
import io
import re

import pandas as pd
import pytest

from analysis.power import pilots
from analysis.reports.building import ReportRequest
from analysis.reports.teaching import reading
from experiments.models import Claim, Participation, Study
from experiments.monitoring import dashboard, summaries
from experiments.studies import invitations, places
from tests.support.api import Visitor, mturk, refusal, stamp, trials_in
from tests.support.paying import complete, run_jobs, visitor_at
from tests.support.processes import ROOT
from tests.support.reports import Compared
from tests.support.studies import THREE_CONDITIONS, add_follow_up, export, redesign, teaching_study

SANDBOX = {"turkSubmitTo": "https://workersandbox.mturk.com"}


def usable_in(attrition):
    return pd.read_csv(io.BytesIO(attrition)).usable.sum()


def test_a_finisher_whose_submission_is_given_up_counts_nowhere(prolific, tmp_path):
    study = prolific.study
    redesign(study, **THREE_CONDITIONS)
    prolific.publish(places=12)
    submissions = [prolific.take_part(wrong=number) for number in range(10)]
    for each, status in zip(submissions, ["RETURNED", "TIMED-OUT", "REJECTED"], strict=False):
        prolific.fake.submissions[each]["status"] = status
    run_jobs()
    study.live.filter(number__in=[1, 4]).update(exclusion_reason="Took notes")
    visitor_at(study, prolific.fake.accept()[1]).enrol()

    tables = export(study, tmp_path)
    people = tables["participants"].fillna({"unusable_reason": ""})
    assert list(people.unusable_reason) == [
        *("submission_returned", "submission_timed_out", "submission_rejected", "excluded"),
        *[""] * 6,
        "unfinished",
    ]
    recipe = re.search(
        r"```python\n(.*?)```", (ROOT / "docs/studies/data.md").read_text(), re.DOTALL
    )[1]
    exec(recipe.replace("results", glob.escape(str(tmp_path))), by_manual := {})
    from_file = Compared(tables["results"])
    counts = {
        "export": people.usable.sum(),
        "manual": by_manual["tests"].participant.nunique(),
        "places": places.totals(places.by_condition(study))["finished"],
        "home": dashboard.summarise([study])[0].filled,
        "monitor": summaries.histograms(study)[0].count,
        "invitations": invitations.finishers(add_follow_up(study)).count(),
        "report": usable_in(ReportRequest(studies=[study]).build().files["attrition.csv"]),
        "report from a table": from_file["attrition"].usable.sum(),
        "plan": pilots.from_study(study, is_simulated=False).participants,
    }
    assert counts == dict.fromkeys(counts, 6)
    # The one who returned it stays out even where the excluded are counted.
    assert len(from_file.found.source_set.sources[0].runs_with_excluded) == 7


@pytest.mark.sqlite_only
def test_teaching_results_leave_out_a_finisher_who_returned_the_study(trees):
    study = teaching_study(trees, "random")
    for _ in range(3):
        Visitor(study).enrol().complete()
    Claim.objects.filter(participation__number=1).update(submission_status="returned")
    study.live.filter(number=1).update(left_recruiter=True)
    sample = reading.read(study, [study.current_design()], "live").sample
    assert (len(sample.people), sample.unfinished) == (2, [])
    assert [each["unfinished"] for each in sample.tallies.values()] == [1]


def test_a_sandbox_worker_is_a_preview_and_is_owed_nothing(sona, tmp_path):
    study = sona.study
    complete(Visitor(study, **mturk(**SANDBOX)).enrol())
    assert export(study, tmp_path)["participants"].empty
    [row] = export(study, tmp_path, ["preview"])["participants"].itertuples()
    assert (row.mode, row.usable, row.unusable_reason) == ("preview", 0, "preview")
    assert (places.wanted_count(study), sona.sections()) == (study.places_per_condition, {})

    trying = Visitor(study, **mturk("A2", **SANDBOX)).enrol()
    trying.link["parameters"] = mturk("A2", "3REAL")["parameters"]
    assert refusal(trying.arrive()) == (409, "already_took_part")
    Study.objects.update(state="closed")
    assert refusal(Visitor(study, **mturk("A3", **SANDBOX)).arrive()) == (409, "not_open")


def test_a_follow_up_stops_counting_when_its_first_part_does(study, tmp_path):
    later = add_follow_up(study, min_delay_hours=0)
    first = Visitor(study).enrol()
    first.complete()
    Visitor(later, **first.link).enrol().complete()
    assert list(export(study, tmp_path / "first")["participants"].follow_up_usable) == [1]
    study.live.update(exclusion_reason="Took notes")
    people = export(later, tmp_path / "later")["participants"]
    assert list(people.unusable_reason) == ["first_part_unusable"]


def test_the_export_the_monitor_and_a_report_leave_out_the_same_trials(study, tmp_path):
    redesign(study, test_trials_per_class=4)
    visitor = Visitor(study).enrol()
    records, plan = visitor.script(), visitor.participation.plan
    tests = [e for e in trials_in(records) if plan.trials[e["trial_index"]].kind == "test"]
    for number, each in enumerate(tests):
        trial = plan.trials[each["trial_index"]]
        wrong = next(label for label in trial.choices if label != trial.true_label)
        each["response"] = wrong if number < 3 else trial.true_label
    tests[0]["presentation"]["measured_ms"] = 400
    tests[1]["presentation"]["tab_hidden"] = True
    visitor.send_all([stamp({"kind": "showing", "trial_index": tests[2]["trial_index"]}), *records])
    visitor.finish()

    [row] = export(study, tmp_path)["participants"].itertuples()
    assert (row.trials_left_out, row.test_accuracy) == (3, 1)
    assert Participation.objects.get().test_accuracy == 1
    confusions = pd.read_csv(
        io.BytesIO(ReportRequest(studies=[study]).build().files["confusions.csv"])
    )
    assert (
        confusions.query("true_class == response")["count"].sum() == confusions["count"].sum() == 5
    )
