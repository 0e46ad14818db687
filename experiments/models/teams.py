"""Who works on a study, and what they did that matters to its participants."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from core.access import Role

from .studies import Study


class Membership(models.Model):
    """Everyone on a team has a membership, except `Study.owner`, who needs none."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    role = models.PositiveSmallIntegerField(choices=Role)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["study", "user"], name="one_role_each")]

    def __str__(self) -> str:
        return f"{self.user}, {self.get_role_display().lower()} of {self.study}"


class AuditEntry(models.Model):
    """An entry holds no recruiter's id. Only an erasure changes it, by removing a typed reason."""

    class Action(models.TextChoices):
        EXPORTED = "exported"
        EXCLUDED = "excluded"
        KEPT = "kept"
        UNDID = "undid"
        ERASED = "erased"
        UNLINKED = "unlinked"
        PAID = "paid"
        MADE_PROTOCOL = "made_protocol", "Made a protocol"
        SET_STATE = "set_state", "Set the state"
        SET_ROLE = "set_role", "Changed the team"
        DECIDED_STAGE = "decided_stage", "Decided a stage"

    study = models.ForeignKey(Study, models.CASCADE, related_name="audit")
    # This is a name and not a foreign key, so that it outlives the account.
    username = models.CharField(max_length=150)
    action = models.CharField(max_length=20, choices=Action)
    detail = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.username}: {self.action}"
