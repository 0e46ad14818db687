"""Fills an empty site with three large studies, whose participants are copies of simulated ones.

They are marked as live, because most of the admin's pages leave out any others.
"""

import dataclasses
from pathlib import Path
from typing import Any

from django.contrib.auth.models import Permission, User
from django.core.management import call_command
from django.db import connection
from django.db.models import CharField, Count, F, OuterRef, Subquery
from django.db.models.functions import Cast, Mod
from django.test import Client
from django.test.utils import setup_test_environment, teardown_test_environment

from experiments import models
from jobs.models import Job
from psychlab.storage import tasks
from stimuli.models import StimulusSet
from tests.support.admin import finish_jobs, submit
from tests.support.api import Visitor, mturk
from tests.support.studies import add_follow_up, create_study

from .load import SHORT
from .scale import multiply

ORIGINALS, DROPOUTS = 20, 2
USERNAME = "owner"
# Each entry gives one in every 20 of a listing's claims a submission's status and a payment's
# state, so that every section of the Payments page is long. The others are owed.
UNUSUAL = [
    ("working", "due"),
    ("returned", "due"),
    ("submitted", "held"),
    ("submitted", "failed"),
    ("submitted", "confirmed"),
]


def logged_in_client() -> Client:
    """The user has every permission but is no superuser, so that the checks of access run."""
    client = Client(headers={"Host": "localhost"})
    user = User.objects.get(username=USERNAME)
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


def fill(teaching_study_file: Path, participants: int) -> None:
    owner = User.objects.create(username=USERNAME, is_staff=True)
    owner.user_permissions.set(Permission.objects.all())
    call_command("import_study", teaching_study_file, "--name", "empty", "--owner", USERNAME)
    stimuli = StimulusSet.objects.get()
    balanced = create_study(stimuli, slug="balanced", title="Balanced")
    options = ["--stimuli", stimuli.name, "--template", "adaptive-teaching"]
    call_command("create_study", "teaching", *options)
    staging = {"allocation": "staged", "participants": ORIGINALS - DROPOUTS}
    create_study(stimuli, SHORT | staging, slug="staged", title="Staged")
    pay = {"base_pay_cents": 300, "max_bonus_cents": 150, "bonus_from_percent": 0}
    fields = {"state": "open", "has_plain_link": True, "budget_cents": 10**8, **pay}
    models.Study.objects.update(owner=owner, places_per_condition=participants, **fields)
    setup_test_environment()
    for study in models.Study.objects.exclude(slug="empty"):
        _send_originals(study, is_listed=study == balanced)
    _make_one_of_each_result(balanced, stimuli)
    teardown_test_environment()
    add_follow_up(models.Study.objects.get(pk=balanced.pk))

    # The copies are sound, and checking their foreign keys would take most of the time.
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET session_replication_role = replica")
        multiply(3 * participants, 3 * ORIGINALS)
        _list_on_a_recruiter(balanced, participants)
        inputs = models.StageInput.objects.filter(stage=OuterRef("pk")).values("stage")
        count = Subquery(inputs.annotate(count=Count("pk")).values("count"))
        models.Stage.objects.filter(number__gt=1).update(input_count=count)
        tasks.start_measuring()
        finish_jobs()
        cursor.execute("VACUUM ANALYZE" if connection.vendor == "postgresql" else "ANALYZE")
    connection.close()


def _send_originals(study: models.Study, is_listed: bool) -> None:
    for number in range(ORIGINALS):
        visitor = Visitor(study, **mturk(f"A{number}", f"3A{number}") if is_listed else {}).enrol()
        if number >= DROPOUTS:
            visitor.complete()
            continue
        visitor.send_all(visitor.script()[:10])
        study.live.filter(status="in_progress").update(reserved_until=F("started_at"))
    rule = study.paradigm.quality_rules[0].name
    study.live.latest("pk").flags.get_or_create(rule=rule, defaults={"reason": "It is simulated."})


def _make_one_of_each_result(study: models.Study, stimuli: StimulusSet) -> None:
    client, chosen = logged_in_client(), {"stimulus_set": stimuli.pk, "sample": 3}
    forms: dict[str, Any] = {
        "curriculumsimulation": chosen | {"preset": "nod", "seeds": 1},
        "designerrun": chosen,
        "teachingsimulation": {
            **{"stimulus_set": stimuli.pk, "target_class": "fa1", "learners": 2, "max_size": 1},
            **{"teachers": "random", "learner_models": "passive", "hypothesis_spaces": "random"},
        },
        "studyplan": {"design": study.pk, "simulations": 100},
        "report": {"studies": study.pk},
    }
    for name, values in forms.items():
        response = submit(client, f"/admin/analysis/{name}/add/", **values)
        assert response.redirect_chain, response.context["form"].errors
    finish_jobs()
    assert not (failed := Job.objects.filter(state="failed").values_list("traceback")), failed


def _list_on_a_recruiter(study: models.Study, places: int) -> None:
    """No job is queued for the listing, so no recruiter is ever called."""
    study.refresh_from_db()
    listing = models.Listing.objects.create(
        recruitment=study.recruitments.get(),
        title=study.title,
        minutes=20,
        stored_terms=dataclasses.asdict(study.terms),
        availability="open",
        places=places,
    )
    claims = study.claims.alias(turn=Mod(F("pk") / 10**6, 20))
    claims.update(listing=listing, submission_id=Cast("pk", CharField()))
    claims.filter(participation__status="finished").update(submission_status="submitted")
    for turn, (status, state) in enumerate(UNUSUAL):
        claims.filter(turn=turn).update(submission_status=status)
        models.Payment.objects.filter(claim__in=claims.filter(turn=turn)).update(state=state)
