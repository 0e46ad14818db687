"""The trials and events that the page sends. A row is written once and never updated."""

from operator import attrgetter

from django.db import models
from django.db.models import Exists, OuterRef, Q

from stimuli.models import Stimulus

from .participations import Participation

# A trial with any of these is flagged, and is left out of scores.
TRIAL_FLAGS = ("interrupted", "mistimed", "tab_hidden")
_flag_values = attrgetter(*TRIAL_FLAGS)


def is_flagged(trial: object) -> bool:
    """Takes a trial in any form that has the attributes in TRIAL_FLAGS."""
    return any(_flag_values(trial))


class TrialQuerySet(models.QuerySet["Trial"]):
    def with_interruptions(self) -> "TrialQuerySet":
        """Adds `interrupted`, which says whether a trial was started twice before its answer.

        It is worked out on reading, since another browser can report its start at any time.
        """
        starts = Event.objects.filter(
            Q(received_at__lte=OuterRef("received_at"))
            | Q(occurred_at__lte=OuterRef("answered_at")),
            participation=OuterRef("participation"),
            trial_index=OuterRef("index"),
            kind="showing",
        )
        return self.annotate(interrupted=Exists(starts[1:]))


class Trial(models.Model):
    participation = models.ForeignKey(Participation, models.CASCADE, related_name="trials")
    index = models.PositiveIntegerField()
    record_id = models.CharField(max_length=64)

    task = models.PositiveSmallIntegerField()
    kind = models.CharField(max_length=10)
    stimulus = models.ForeignKey(Stimulus, models.PROTECT)
    true_class = models.CharField(max_length=100)
    response = models.CharField(max_length=100)
    correct = models.BooleanField()
    rt_ms = models.FloatField("RT (ms)")
    input_method = models.CharField(max_length=10)

    # The timing fields are empty for an image that stays until it is answered.
    requested_ms = models.FloatField("requested (ms)", null=True)
    measured_ms = models.FloatField("measured (ms)", null=True)
    frames = models.PositiveIntegerField(null=True)
    refresh_hz = models.FloatField("refresh (Hz)", null=True)
    clock = models.CharField(max_length=20, blank=True)
    fixation_ms = models.FloatField(null=True)
    blank_ms = models.FloatField(null=True)
    longest_frame_ms = models.FloatField(null=True)
    mask_ms = models.FloatField(null=True)
    # The height is empty unless the screen was calibrated.
    height_deg = models.FloatField("height (degrees)", null=True)
    mistimed = models.BooleanField()
    tab_hidden = models.BooleanField()

    answered_at = models.DateTimeField()
    received_at = models.DateTimeField()

    objects = TrialQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participation", "index"], name="one_row_per_trial")
        ]

    def __str__(self) -> str:
        return f"{self.participation}, trial {self.index}"

    @property
    def flags(self) -> list[str]:
        """Says why the trial is left out of scores. The query must use `with_interruptions`."""
        return [name for name in TRIAL_FLAGS if getattr(self, name)]


class Event(models.Model):
    participation = models.ForeignKey(Participation, models.CASCADE, related_name="events")
    record_id = models.CharField(max_length=64)
    kind = models.CharField(max_length=20)
    step = models.CharField(max_length=50, blank=True)
    trial_index = models.PositiveIntegerField(null=True)
    before_trial_index = models.PositiveIntegerField(null=True)
    beside_trial_index = models.PositiveIntegerField(null=True)
    duration_ms = models.FloatField(null=True)
    response = models.TextField(blank=True)
    correct = models.BooleanField(null=True)
    occurred_at = models.DateTimeField()
    received_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participation", "record_id"], name="one_row_per_event")
        ]
        indexes = [
            models.Index(fields=["participation", "trial_index"], name="events_of_a_trial"),
            models.Index(
                fields=["participation", "kind"],
                condition=Q(kind="comment") | Q(kind="error"),
                name="events_to_read",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.participation}, {self.kind}"
