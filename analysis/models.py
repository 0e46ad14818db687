from django.conf import settings
from django.db import models, transaction

from jobs import lifecycle
from jobs.models import Job
from stimuli.models import FeatureSet


class JobResult(models.Model):
    """A job computes the row's results from its options."""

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
    # The learners' errors so far are a stored array, so that a stopped job can resume.
    errors_sha256 = models.CharField(max_length=64, blank=True)
    # This is the version of the code that computed those errors. See `core.code_versions`.
    code_version = models.BigIntegerField(null=True, editable=False)
    is_finished = models.BooleanField(default=False)

    def __str__(self) -> str:
        taught = self.options["target_class"] or "all classes"
        return f"Teaching {taught} from {self.features.stimulus_set}"


class CurriculumRun(TitledJobResult):
    """A simulation or designer run has these fields, whose JSON `analysis.sweeps` defines."""

    # `origin` says where the examples came from, and `features` is set if it is a stimulus set.
    features = models.ForeignKey(FeatureSet, models.PROTECT, null=True, related_name="+")
    origin = models.JSONField()
    selection = models.JSONField()

    class Meta:
        abstract = True


class CurriculumSimulation(CurriculumRun):
    estimate = models.TextField()
    # This holds the hashes of each class's vectors, once they have been extracted.
    vectors = models.JSONField(null=True)
    # This is the version of the engine that computes the chunks. See `core.code_versions`.
    code_version = models.BigIntegerField(null=True, editable=False)


class DesignerRun(CurriculumRun):
    pass


class Report(TitledJobResult):
    """A report compares rankings of curricula, from its inputs as they stood when it was made."""

    inputs = models.JSONField()
    # The roster lists who was in the report, so that it can be rebuilt after an erasure.
    roster = models.JSONField(null=True)
    # This hash is set just before the zip of files is stored, and `results` just after.
    archive_sha256 = models.CharField(max_length=64, blank=True)
    # This is set when the report is rebuilt because someone's answers were erased.
    renewed_at = models.DateTimeField(null=True)


class StudyPlan(TitledJobResult):
    """A plan estimates a study's power and cost. `analysis.power` defines its JSON."""

    pilot = models.JSONField(null=True)


class CachedArray(models.Model):
    """A row points to a costly stored array, under a hash of all that it was computed from."""

    key = models.CharField(max_length=64, primary_key=True)
    sha256 = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.key
