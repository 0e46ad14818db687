"""Brings stored rows under the present rules for who counts, who may erase, and who is paid."""

from typing import Any

from django.db import migrations
from django.db.models import Max, Q
from django.utils.crypto import salted_hmac

ERASED_TEXT = "(erased)"
IN_FLIGHT = ["confirmed", "sent", "held"]


def _rows(apps: Any, model: str) -> Any:
    return apps.get_model("experiments", model).objects


def leave_plain_links_to_the_default(apps: Any, schema_editor: Any) -> None:
    """On was the default, so it is no sign that anyone chose it."""
    _rows(apps, "Study").filter(has_plain_link=True).update(has_plain_link=None)
    demos = _rows(apps, "Recruitment").filter(study__slug__in=["nod", "nod-short", "alta"])
    untouched = demos.filter(name="mturk", settings={}, listing=None, participation=None)
    untouched.filter(study__owner__username="admin").update(is_example=True)


def make_sandbox_runs_previews(apps: Any, schema_editor: Any) -> None:
    people = _rows(apps, "Participation")
    from_sandbox = Q(identity__is_sandbox=True) | Q(first_part__identity__is_sandbox=True)
    for person in people.filter(from_sandbox, mode="live").order_by("pk"):
        previews = people.filter(study=person.study_id, mode="preview")
        number = previews.aggregate(last=Max("number", default=0))["last"] + 1
        old, new = f"P{person.number:04}", f"preview-{number:04}"
        people.filter(pk=person.pk).update(mode="preview", number=number)
        # The old number may now go to someone else.
        named = Q(detail__startswith=f"{old},") | Q(detail=f"The answers of {old}.")
        for entry in _rows(apps, "AuditEntry").filter(named, study=person.study_id):
            entry.detail = entry.detail.replace(old, new, 1)
            entry.save(update_fields=["detail"])


def free_rejected_places(apps: Any, schema_editor: Any) -> None:
    _rows(apps, "Participation").filter(claim__standing="rejected").update(left_recruiter=True)


def trust_invited_follow_ups(apps: Any, schema_editor: Any) -> None:
    """Those with no recruiter's id came by their own link, or in their own browser."""
    invited = _rows(apps, "Participation").filter(first_part__isnull=False, identity=None)
    invited.update(may_erase_first_part=True)


def hash_connect_ids_in_capitals(apps: Any, schema_editor: Any) -> None:
    """Where one person took part in two spellings, their claims then show as one person's."""
    known = _rows(apps, "RecruiterIdentity").exclude(person_id="")
    for each in known.filter(participation__recruitment__recruiter="connect"):
        text = f"connect {each.person_id.upper()}"
        digest = salted_hmac("experiments.arrivals.person", text, algorithm="sha256").hexdigest()
        _rows(apps, "Claim").filter(participation=each.participation_id).update(person_hash=digest)
        if not _rows(apps, "RecruiterIdentity").filter(study=each.study_id, person_hash=digest):
            known.filter(pk=each.pk).update(person_hash=digest)


def read_ended_listings_again(apps: Any, schema_editor: Any) -> None:
    """A Prolific study that nobody ended from here may only have been full."""
    for listing in _rows(apps, "Listing").filter(
        availability="ended", recruitment__recruiter="prolific"
    ):
        recruitment = listing.recruitment
        ours = Q(study=recruitment.study_id, recruitment_name=recruitment.name, event="set_ended")
        if not _rows(apps, "LedgerEntry").filter(ours).exists():
            listing.availability = "full"
            listing.save(update_fields=["availability"])
            jobs = apps.get_model("jobs", "Job").objects
            jobs.filter(pk=recruitment.job_id, state="done").update(state="queued")


def complete_erasures(apps: Any, schema_editor: Any) -> None:
    erased = _rows(apps, "Participation").filter(erased_at__isnull=False)
    erased.exclude(exclusion_reason="").update(exclusion_reason=ERASED_TEXT)
    for person in erased:
        name = f"{'P' if person.mode == 'live' else person.mode + '-'}{person.number:04}"
        entries = _rows(apps, "AuditEntry").filter(study=person.study_id, action="excluded")
        for entry in entries.filter(detail__startswith=f"{name},"):
            entry.detail = f"{entry.detail.partition(': ')[0]}: {ERASED_TEXT}"
            entry.save(update_fields=["detail"])
    payments = _rows(apps, "Payment").filter(claim__participation__in=erased)
    _rows(apps, "LedgerEntry").filter(payment__in=payments).exclude(note="").update(
        note=ERASED_TEXT
    )
    payments.exclude(purpose__in=["rejection", "return"], state__in=IN_FLIGHT).update(reason="")
    payments.exclude(state__in=["held", "failed"]).update(note="")
    # This job also deletes the files of deleted reports, and then compacts the database.
    for study_id in set(erased.values_list("study", flat=True)):
        apps.get_model("jobs", "Job").objects.create(
            kind="renew_reports",
            arguments={"study_id": study_id},
            key=f"complete-erasures-{study_id}",
            title="Delete what earlier erasures left behind",
        )


class Migration(migrations.Migration):
    dependencies = [("experiments", "0005_safe_defaults"), ("jobs", "0004_outages")]
    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (
            leave_plain_links_to_the_default,
            make_sandbox_runs_previews,
            free_rejected_places,
            trust_invited_follow_ups,
            hash_connect_ids_in_capitals,
            read_ended_listings_again,
            complete_erasures,
        )
    ]
