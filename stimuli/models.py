from django.conf import settings
from django.db import models

from jobs.models import Job


class StimulusSet(models.Model):
    name = models.SlugField(unique=True, help_text="Letters, digits and hyphens.")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True)
    recipe = models.JSONField(default=dict)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True)
    # Of every image's name and content. It is set once, when the set is complete.
    sha256 = models.CharField("content hash", max_length=64, blank=True)
    created_at = models.DateTimeField("created", auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    @property
    def is_ready(self) -> bool:
        return bool(self.sha256)


class Stimulus(models.Model):
    """One image: a view of one instance of a class."""

    class Role(models.TextChoices):
        TRAINING = "training"
        TEST = "test"
        SOLID = "solid"
        SPARE = "spare"

    owner_path = "stimulus_set__owner"

    stimulus_set = models.ForeignKey(StimulusSet, models.CASCADE, related_name="stimuli")
    name = models.CharField(max_length=200)
    class_name = models.CharField(max_length=100)
    instance = models.CharField(max_length=200)
    role = models.CharField(max_length=10, choices=Role)
    azimuth_deg = models.SmallIntegerField(null=True)
    elevation_deg = models.SmallIntegerField(null=True)
    sha256 = models.CharField(max_length=64)

    class Meta:
        verbose_name_plural = "stimuli"
        constraints = [
            models.UniqueConstraint(fields=["stimulus_set", "name"], name="one_image_per_name")
        ]

    def __str__(self) -> str:
        return self.name
