from django.conf import settings
from django.db import models

from jobs.models import Job
from stimuli.models import FeatureSet


class TeachingSimulation(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True)
    features = models.ForeignKey(FeatureSet, models.PROTECT, related_name="+")
    options = models.JSONField()
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True)
    # Each learner's errors so far, as a stored array, so that a stopped job resumes.
    errors_sha256 = models.CharField(max_length=64, blank=True)
    # Of the code that computed those. See `core.code_versions`.
    code_version = models.BigIntegerField(null=True, editable=False)
    is_finished = models.BooleanField(default=False)
    created_at = models.DateTimeField("created", auto_now_add=True)

    def __str__(self) -> str:
        taught = self.options["target_class"] or "all classes"
        return f"Teaching {taught} from {self.features.stimulus_set}"


class CurriculumRun(models.Model):
    """What simulations and designer runs share. `analysis.sweeps` gives the JSON its shape."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True)
    title = models.CharField(max_length=200)
    # A stimulus set's, if the examples come from one.
    features = models.ForeignKey(FeatureSet, models.PROTECT, null=True, related_name="+")
    origin = models.JSONField()
    options = models.JSONField()
    selection = models.JSONField()
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    # An entry for each source, once all have finished.
    results = models.JSONField(null=True)
    created_at = models.DateTimeField("created", auto_now_add=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.title


class CurriculumSimulation(CurriculumRun):
    estimate = models.TextField()
    # The hashes of each class's vectors, once they have been extracted.
    vectors = models.JSONField(null=True)
    # Of the engine that its chunks are for. See `core.code_versions`.
    code_version = models.BigIntegerField(null=True, editable=False)


class DesignerRun(CurriculumRun):
    pass


class Report(models.Model):
    """A comparison of rankings, as its inputs stood when it was made."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True)
    title = models.CharField(max_length=200)
    inputs = models.JSONField()
    options = models.JSONField()
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    # Who was in it and what had become of them, so that it can be built again less one person.
    roster = models.JSONField(null=True)
    # Its files as a zip. The hash is set just before they are stored, and `results` just after.
    archive_sha256 = models.CharField(max_length=64, blank=True)
    results = models.JSONField(null=True)
    created_at = models.DateTimeField("created", auto_now_add=True)
    # Someone's answers were erased, so it was built again.
    renewed_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.title


class StudyPlan(models.Model):
    """What a number of participants would buy. `analysis.power` gives the JSON its shape."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True)
    title = models.CharField(max_length=200)
    options = models.JSONField()
    pilot = models.JSONField(null=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    results = models.JSONField(null=True)
    created_at = models.DateTimeField("created", auto_now_add=True)

    def __str__(self) -> str:
        return self.title


class CachedArray(models.Model):
    """Where a costly result is stored, under a hash of all that it was computed from."""

    key = models.CharField(max_length=64, primary_key=True)
    sha256 = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.key
