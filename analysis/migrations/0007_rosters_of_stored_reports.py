"""Works out who was in each stored report, from the times of their runs and the audit log."""

from typing import Any

from django.db import migrations


def _fate(person: Any, built_at: Any, is_excluded: bool) -> list[Any]:
    is_erased = bool(person.erased_at and person.erased_at <= built_at)
    ended_at = person.finished_at or person.active_at
    status = "in_progress" if ended_at > built_at else person.status
    if status == "in_progress" and person.reserved_until <= built_at:
        status = "abandoned"
    reason = "excluded" if is_excluded else "" if status == "finished" else "unfinished"
    if person.left_recruiter:
        reason = f"submission_{person.claim.submission_status}"
    return [status, is_excluded, reason, is_erased]


def take_rosters(apps: Any, schema_editor: Any) -> None:
    people = apps.get_model("experiments", "Participation").objects
    decisions = apps.get_model("experiments", "AuditEntry").objects.filter(
        action__in=["excluded", "kept", "undid"]
    )
    for report in apps.get_model("analysis", "Report").objects.filter(results__isnull=False):
        is_done = report.job and report.job.state == "done"
        built_at = report.job.heartbeat_at if is_done else report.created_at
        studies, fates = report.inputs["studies"], {}
        is_excluded = {
            (entry.study_id, entry.detail.partition(",")[0]): entry.action == "excluded"
            for entry in decisions.filter(study__in=studies, at__lte=built_at).order_by("pk")
        }
        for person in people.filter(study__in=studies, started_at__lte=built_at):
            name = f"{'P' if person.mode == 'live' else person.mode + '-'}{person.number:04}"
            was_excluded = is_excluded.get((person.study_id, name), False)
            fates[str(person.pk)] = _fate(person, built_at, was_excluded)
        report.roster = {"taken_at": built_at.isoformat(), "fates": fates}
        report.save(update_fields=["roster"])


class Migration(migrations.Migration):
    dependencies = [
        ("analysis", "0006_report_rosters"),
        ("experiments", "0007_plain_names"),
    ]
    operations = [migrations.RunPython(take_rosters, migrations.RunPython.noop)]
