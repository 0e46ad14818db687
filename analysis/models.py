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
    is_finished = models.BooleanField(default=False)
    created_at = models.DateTimeField("created", auto_now_add=True)

    def __str__(self) -> str:
        taught = self.options["target_class"] or "all classes"
        return f"Teaching {taught} from {self.features.stimulus_set}"
