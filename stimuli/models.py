import hashlib
from collections import Counter

from django.conf import settings
from django.db import models

from core import code_versions
from jobs.models import Job

from .fribbles.catalogue import Instance, Recipe, View


class StimulusSet(models.Model):
    class Source(models.TextChoices):
        FRIBBLES = "fribbles"
        MESHES = "meshes"
        IMPORTED = "imported"

    name = models.SlugField(unique=True, help_text="Letters, digits and hyphens.")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True)
    source = models.CharField(max_length=10, choices=Source, default=Source.FRIBBLES)
    recipe = models.JSONField(default=dict)
    # Each of a lab's own meshes has a name, class_name, role and sha256.
    meshes = models.JSONField(default=list, blank=True)
    # Each line names something that the import left out or noticed.
    notes = models.TextField(blank=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True)
    # This is the version of the code that rendered the images. See `core.code_versions`.
    code_version = models.BigIntegerField(null=True, editable=False)
    # The hash covers every image's name and content. It is set once, when the set is complete.
    sha256 = models.CharField("content hash", max_length=64, blank=True)
    # This caches the result of `giveaways.check`.
    cue_check = models.JSONField(null=True, editable=False)
    created_at = models.DateTimeField("created", auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    @property
    def is_ready(self) -> bool:
        return bool(self.sha256)

    @property
    def is_made_to_order(self) -> bool:
        return self.source == self.Source.FRIBBLES and Recipe(**self.recipe).is_to_order

    def mark_complete(self) -> None:
        contents = self.stimuli.values_list("name", "sha256", "class_name", "explanation_sha256")
        listing = "".join(" ".join(row) + "\n" for row in sorted(contents))
        self.sha256 = hashlib.sha256(listing.encode()).hexdigest()
        self.save(update_fields=["sha256"])

    def examples(self) -> list["Stimulus"]:
        """Return the images that can be taught or tested, in the order of their features."""
        usable = self.stimuli.exclude(role__in=[Stimulus.Role.SOLID, Stimulus.Role.SPARE])
        # They are sorted here, since each database has its own idea of alphabetical order.
        return sorted(usable, key=lambda stimulus: stimulus.name)

    def class_counts(self) -> dict[str, int]:
        return dict(sorted(Counter(example.class_name for example in self.examples()).items()))

    def exchangeable_parts(self) -> dict[str, tuple[int, ...]]:
        """Map each instance of a Shepard set to its three parts' values, which are 0 or 1.

        The result is empty for any other set. The values are read from names such as `shj_121`,
        so a study file carries them.
        """
        if not str(self.recipe.get("structure")).startswith("shepard"):
            return {}
        names = sorted({example.instance for example in self.examples()})
        return {name: tuple(int(digit == "2") for digit in name[-3:]) for name in names}


class Stimulus(models.Model):
    """A stimulus is one image, which shows one instance of a class."""

    class Role(models.TextChoices):
        TRAINING = "training"
        TEST = "test"
        # Each study divides imported images between training and test.
        EITHER = "either"
        SOLID = "solid"
        SPARE = "spare"

    class Split(models.TextChoices):
        TRAIN = "train"
        TEST = "test"

    stimulus_set = models.ForeignKey(StimulusSet, models.CASCADE, related_name="stimuli")
    name = models.CharField(max_length=200)
    class_name = models.CharField(max_length=100)
    # An imported image's instance is its group, or else its own name.
    instance = models.CharField(max_length=200)
    role = models.CharField(max_length=10, choices=Role)
    # An imported image has this if the lab made its own split.
    split = models.CharField(max_length=5, choices=Split, blank=True, default="", db_default="")
    azimuth_deg = models.SmallIntegerField(null=True)
    elevation_deg = models.SmallIntegerField(null=True)
    sha256 = models.CharField(max_length=64)
    explanation_sha256 = models.CharField(max_length=64, blank=True)
    explanation_entropy = models.FloatField(null=True)

    class Meta:
        verbose_name_plural = "stimuli"
        constraints = [
            models.UniqueConstraint(fields=["stimulus_set", "name"], name="one_image_per_name")
        ]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def from_view(cls, instance: Instance, view: View, sha256: str) -> "Stimulus":
        return cls(
            name=instance.view_name(view),
            class_name=instance.class_name,
            instance=instance.name,
            role=view.role,
            azimuth_deg=view.viewpoint.azimuth_deg,
            elevation_deg=view.viewpoint.elevation_deg,
            sha256=sha256,
        )


class FeatureSet(models.Model):
    """A feature set has a vector for each example, from a backbone or from the lab's table."""

    TABLE = "table"

    stimulus_set = models.ForeignKey(StimulusSet, models.CASCADE, related_name="feature_sets")
    name = models.CharField(max_length=120)
    backbone = models.CharField(max_length=100, blank=True)
    weights_sha256 = models.CharField(max_length=64, blank=True)
    # This is the version of the code that ran the backbone. Study files do not record it, so
    # their features count as version 1.
    code_version = models.BigIntegerField(default=1)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True)
    # Each chunk of examples has the hashes of its stored `vectors` and of its `maps`, if any.
    chunks = models.JSONField(default=list)
    is_ready = models.BooleanField(default=False)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["stimulus_set", "name", "code_version"], name="one_per_backbone_and_version"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_outdated(self) -> bool:
        """Existing results keep their outdated features, but new work extracts them again."""
        return bool(self.backbone) and self.code_version != self.current_version()

    @staticmethod
    def current_version() -> int:
        return code_versions.version_of("stimuli.features")

    @property
    def may_have_maps(self) -> bool:
        """Whether a backbone gives maps is known only once it has run."""
        return bool(self.backbone) and all(chunk["maps"] for chunk in self.chunks)


class QuestionSet(models.Model):
    """A question set has rendered scenes of solids, and questions about them for machines."""

    name = models.SlugField(unique=True, help_text="Letters, digits and hyphens.")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True)
    recipe = models.JSONField(default=dict)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True)
    # Each sheet is the hash of a stored image that holds many scenes.
    sheets = models.JSONField(default=list, editable=False)
    # This is the version of the code that rendered the sheets. See `core.code_versions`.
    code_version = models.BigIntegerField(null=True, editable=False)
    # These three are set together, when the set is complete. The hashes are of stored tables.
    kinds = models.JSONField(default=dict, editable=False)
    solids_sha256 = models.CharField(max_length=64, blank=True, editable=False)
    questions_sha256 = models.CharField(max_length=64, blank=True, editable=False)
    created_at = models.DateTimeField("created", auto_now_add=True)

    class Meta:
        # The permissions for stimulus sets cover question sets too.
        default_permissions = ()

    def __str__(self) -> str:
        return self.name

    @property
    def is_ready(self) -> bool:
        return bool(self.questions_sha256)
