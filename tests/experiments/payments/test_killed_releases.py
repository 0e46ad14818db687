"""The worker gets SIGKILL at each step from the close of a stage to the release of the next."""

import itertools

import pytest
from django.db import connection

from experiments.studies import stages
from jobs.models import Job
from tests.support.fakes.mturk import MTurk
from tests.support.fakes.prolific import Prolific
from tests.support.growing import begin_all, offer, staged_study
from tests.support.kills import MOMENTS, work_until_killed
from tests.support.paying import run_jobs

pytestmark = pytest.mark.slow


def close_stages(researcher, nod, monkeypatch):
    """Yield each stage's number as it closes, with the next decision left to the worker."""
    for study_number in itertools.count():
        Job.objects.update(state="done")
        researcher.study = staged_study(nod, stage_size=2, slug=f"staged-{study_number}")
        researcher.publish(places=8)
        for number in (1, 2, 3):
            crowd = begin_all(researcher)
            with monkeypatch.context() as patch:
                patch.setattr(stages, "advance", lambda *arguments: None)
                for person in crowd:
                    person.finish()
            yield number


def test_the_next_stage_is_decided_once_and_released_once(researcher_on, nod, monkeypatch):
    """This test is slow, so each database is tried with only one recruiter."""
    researcher = researcher_on(Prolific if connection.vendor == "postgresql" else MTurk)
    closing, kills = close_stages(researcher, nod, monkeypatch), 0
    for moment in MOMENTS:
        for step in itertools.count():
            number = next(closing)
            was_killed = work_until_killed(researcher, moment, step)
            run_jobs()
            decisions = researcher.study.audit.filter(action="decided_stage").count()
            assert (decisions, offer(researcher)) == (number, (2 * number + 2, 2)), (moment, step)
            if not was_killed:
                break
            kills += 1
    assert kills > 15
