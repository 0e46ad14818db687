from django.conf import settings
from django.db import models, transaction

from jobs import lifecycle
from jobs.models import Job
from stimuli.models import FeatureSet


class JobResult(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True)
    options = models.JSONField()
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField("created", auto_now_add=True)

    class Meta:
        abstract = True

    @transaction.atomic
    def start_job(self, kind: str, id_argument: str) -> None:
        """Save the row and queue its job, which gets the row's id as the named argument."""
        self.save()
        arguments, key = {id_argument: self.pk}, f"{kind}-{self.pk}"
        self.job = lifecycle.enqueue(kind, arguments, key=key, title=str(self), owner=self.owner)
        self.save(update_fields=["job"])


class TitledJobResult(JobResult):
    title = models.CharField(max_length=200)
    results = models.JSONField(null=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.title


class TeachingSimulation(JobResult):
    features = models.ForeignKey(FeatureSet, models.PROTECT, related_name="+")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True)
    # Each learner's errors so far, as a stored array, so that a stopped job resumes.
    errors_sha256 = models.CharField(max_length=64, blank=True)
    # Of the code that computed those. See `core.code_versions`.
    code_version = models.BigIntegerField(null=True, editable=False)
    is_finished = models.BooleanField(default=False)

    def __str__(self) -> str:
        taught = self.options["target_class"] or "all classes"
        return f"Teaching {taught} from {self.features.stimulus_set}"


class CurriculumRun(TitledJobResult):
    """What simulations and designer runs share. `analysis.sweeps` gives the JSON its shape."""

    # A stimulus set's, if the examples come from one.
    features = models.ForeignKey(FeatureSet, models.PROTECT, null=True, related_name="+")
    origin = models.JSONField()
    selection = models.JSONField()

    class Meta:
        abstract = True


class CurriculumSimulation(CurriculumRun):
    estimate = models.TextField()
    # The hashes of each class's vectors, once they have been extracted.
    vectors = models.JSONField(null=True)
    # Of the engine that its chunks are for. See `core.code_versions`.
    code_version = models.BigIntegerField(null=True, editable=False)


class DesignerRun(CurriculumRun):
    pass


class Report(TitledJobResult):
    """A comparison of rankings, as its inputs stood when it was made."""

    inputs = models.JSONField()
    # Who was in it and what had become of them, so that it can be built again less one person.
    roster = models.JSONField(null=True)
    # Its files as a zip. The hash is set just before they are stored, and `results` just after.
    archive_sha256 = models.CharField(max_length=64, blank=True)
    # Someone's answers were erased, so it was built again.
    renewed_at = models.DateTimeField(null=True)


class StudyPlan(TitledJobResult):
    """What a number of participants would buy. `analysis.power` gives the JSON its shape."""

    pilot = models.JSONField(null=True)


class CachedArray(models.Model):
    """Where a costly result is stored, under a hash of all that it was computed from."""

    key = models.CharField(max_length=64, primary_key=True)
    sha256 = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.key
