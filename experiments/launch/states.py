"""Opens, pauses and closes a study."""

from experiments.errors import ActionRefusedError
from experiments.models import Study
from experiments.payments import scheduling
from experiments.privacy import audit

from . import checklist


def set_state(study: Study, state: str, username: str) -> None:
    if state == Study.State.OPEN and (errors := checklist.errors(study)):
        raise ActionRefusedError(" ".join(errors))
    study.state = state
    study.save(update_fields=["state"])
    scheduling.schedule_listings(study)
    detail = f"{state.capitalize()}, with {study.current_design()} of the design."
    audit.record(study, username, audit.Action.SET_STATE, detail)
