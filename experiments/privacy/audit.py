"""The log of who exported, excluded, erased or paid."""

from experiments.models import AuditEntry, Study

Action = AuditEntry.Action
# These stand in for a username. A real username cannot hold brackets.
COMMAND_LINE, PARTICIPANT, THE_RULE = "(command line)", "(the participant)", "(the study's rule)"
# This replaces any text about someone whose answers have been deleted.
ERASED_TEXT = "(erased)"


def record(study: Study, username: str, action: AuditEntry.Action, detail: str) -> None:
    study.audit.create(username=username, action=action, detail=detail)
