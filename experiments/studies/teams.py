"""A study's team, and what its members reach through it."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Model, Q

from core.access import Role
from experiments.errors import ActionRefusedError
from experiments.models import Event, Membership, Participation, Study, Trial
from experiments.privacy import audit
from jobs.models import Job
from stimuli.models import StimulusSet

# These lookups lead from a model to the studies that share it. Other models are not shared.
ONE_STUDY: dict[type[Model], str] = {
    Study: "pk",
    Participation: "study",
    Trial: "participation__study",
    Event: "participation__study",
}
MANY_STUDIES: dict[type[Model], list[str]] = {
    StimulusSet: ["design__study"],
    Job: [
        "recruitments__study",
        "preparations__design__study",
        "stimulusset__design__study",
        "featureset__stimulus_set__design__study",
    ],
}


def shared_with(user: Any, model: type[Model], role: Role) -> Q:
    joined = Membership.objects.filter(user=user, role__gte=role).values("study")
    studies = Study.objects.filter(Q(owner=user) | Q(pk__in=joined) | Q(follows__in=joined))
    if model in ONE_STUDY:
        return Q(**{f"{ONE_STUDY[model]}__in": studies.values("pk")})
    shared = Q(pk__in=[])
    for path in MANY_STUDIES.get(model, ()):
        shared |= Q(pk__in=model._default_manager.filter(**{f"{path}__in": studies}).values("pk"))
    return shared


def members(study: Study) -> list[tuple[User, Role]]:
    joined = study.memberships.select_related("user").order_by("-role", "user__username")
    first = [(study.owner, Role.OWNER)] if study.owner else []
    return [*first, *((each.user, Role(each.role)) for each in joined)]


@transaction.atomic
def set_role(study: Study, user: User, role: Role | None, username: str) -> None:
    """A role of None takes the user off the team."""
    study.lock()
    if user == study.owner and role != Role.OWNER:
        next_owner = study.memberships.filter(role=Role.OWNER).first()
        if next_owner is None:
            raise ActionRefusedError(f"{user} is the only owner. Make someone else an owner first.")
        parts = Study.objects.filter(Q(pk=study.pk) | Q(follows=study))
        # The jobs change hands too, or the old owner could still stop the study's payments.
        Job.objects.filter(recruitments__study__in=parts).update(owner=next_owner.user)
        parts.update(owner=next_owner.user)
        study.owner = next_owner.user
        next_owner.delete()
    if role is None:
        study.memberships.filter(user=user).delete()
    elif user != study.owner:
        study.memberships.update_or_create(user=user, defaults={"role": role})
    detail = f"{user} is now {role.label.lower() if role else 'off the team'}."
    audit.record(study, username, audit.Action.SET_ROLE, detail)
