"""Learners' examples come from a public data set, a stimulus set, or a user's file.

Until it is saved, an example set does only what is quick and needs no torch.
"""

import dataclasses
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings

from analysis.continual import selection
from analysis.continual.costs import DataSizes
from analysis.continual.data import Answers, Data, Vectors
from analysis.continual.distance_files import DistanceTable
from analysis.continual.features import BATCH_SIZE, SMALL_BATCH_SIZE, Features, Material
from analysis.models import CurriculumRun
from core import storage
from experiments.teachers.splitting import TEST_SHARE, hold_out
from jobs.running import Attempt
from stimuli import features
from stimuli.backbones import DEFAULT_BACKBONE, datasets
from stimuli.backbones.costs import USUAL_SIZE_PX
from stimuli.models import FeatureSet, Stimulus
from stimuli.readers import class_names

from . import class_features
from .class_features import Backbone, Images
from .question_features import Questions

DATASET_IMAGE_PX, MIN_IMAGE_PX, MAX_IMAGE_PX = 64, 28, 512
# Estimates use ResNet-18's width for features that have not been extracted yet.
USUAL_WIDTH = 512


class ExampleSet(Material):
    # The backbone is None if there are no images.
    backbone: Backbone | None = None

    @abstractmethod
    def save(self, run: CurriculumRun, classes: Sequence[str]) -> None:
        """Set the run's fields from which `load` can make this example set again."""

    @abstractmethod
    def vectors(self, classes: Sequence[str], attempt: Attempt) -> list[str]:
        """Store each class's training vectors, then its test vectors, and return the hashes.

        If the examples have answers of their own, arrays of their texts follow in the same order.
        """

    def sample_vectors(self, classes: Sequence[str], attempt: Attempt, seed: int) -> list[Vectors]:
        """Return the sample of training vectors that represents each class."""
        return _sample_each(load_data(classes, self.vectors(classes, attempt)).train, seed)

    def images(self, classes: Sequence[str], side: int = 0) -> list[Images]:
        """Return each class's training images, or with the side 1 its test images."""
        raise ValueError(f"{self.name} has no images.")

    def sample_with_backbone(
        self, backbone: Backbone, classes: Sequence[str], attempt: Attempt, seed: int
    ) -> list[Vectors]:
        """Return the features that another backbone gives the examples of `sample_vectors`."""
        images = _sample_each(self.images(classes), seed)
        hashes = class_features.extract_features(backbone, images, attempt.report)
        return list(map(storage.load_array, hashes))


class PublicDataset(ExampleSet):
    default_class_count = selection.PAPER_TASKS
    backbone: Backbone

    def __init__(self, name: str, folder: str = "", backbone: Backbone | None = None) -> None:
        self.dataset, self.folder = datasets.find(name), folder or settings.DATASETS_FOLDER
        self.name, self.classes = self.dataset.name, list(self.dataset.classes)
        self.backbone = backbone or Backbone(DEFAULT_BACKBONE, image_px=DATASET_IMAGE_PX)
        if not MIN_IMAGE_PX <= (self.backbone.image_px or 0) <= MAX_IMAGE_PX:
            raise ValueError(f"The image size must be from {MIN_IMAGE_PX} to {MAX_IMAGE_PX} px.")

    def sizes(self, classes: Sequence[str]) -> DataSizes:
        train, test = self.dataset.train_per_class, self.dataset.test_per_class
        return DataSizes(
            [train] * len(classes),
            [test] * len(classes),
            USUAL_WIDTH,
            image_px=self.backbone.image_px or USUAL_SIZE_PX,
            images_to_extract=(train + test) * len(classes),
        )

    def save(self, run: CurriculumRun, classes: Sequence[str]) -> None:
        backbone = dataclasses.asdict(self.backbone)
        run.origin = {"dataset": self.name, "folder": self.folder, "backbone": backbone}

    def vectors(self, classes: Sequence[str], attempt: Attempt) -> list[str]:
        images = [*self.images(classes), *self.images(classes, side=1)]
        return class_features.extract_features(self.backbone, images, attempt.report)

    def sample_vectors(self, classes: Sequence[str], attempt: Attempt, seed: int) -> list[Vectors]:
        return self.sample_with_backbone(self.backbone, classes, attempt, seed)

    def images(self, classes: Sequence[str], side: int = 0) -> list[Images]:
        if empty := [name for name in classes if not len(self._sides[side][name])]:
            raise ValueError(f"The class {empty[0]!r} has no {('training', 'test')[side]} images.")
        return [self._sides[side][name] for name in classes]

    @cached_property
    def _sides(self) -> Sequence[Mapping[str, Images]]:
        features.require_torch()
        folder = Path(self.folder) if self.folder else None
        return datasets.load(self.dataset, folder, settings.HOME / "datasets")


class StimulusSetExamples(ExampleSet):
    """Rendered objects are tested on other instances.

    Imported images keep the lab's own split, or else a fifth of them are held out.
    """

    batch_size = SMALL_BATCH_SIZE

    def __init__(self, feature_set: FeatureSet) -> None:
        self.features, self.name = feature_set, feature_set.stimulus_set.name
        self.examples = feature_set.stimulus_set.examples()
        self.classes = sorted({each.class_name for each in self.examples})
        backbone_name = feature_set.backbone or DEFAULT_BACKBONE
        self.backbone = Backbone(backbone_name, feature_set.weights_sha256)

    def summary_lines(self) -> list[str]:
        counts = Counter(each.class_name for each in self.examples)
        return [f"Images in {self.name}: {class_names.format_counts(counts)}."]

    def sizes(self, classes: Sequence[str]) -> DataSizes:
        counts, width = list(map(len, self._rows(classes))), USUAL_WIDTH
        for index in np.flatnonzero(np.equal(counts, 0))[:1]:
            side, name = ("training", "test")[index // len(classes)], classes[index % len(classes)]
            raise ValueError(
                f"The class {name!r} has no {side} examples. It needs two or more images, in "
                "different groups."
            )
        if self.features.chunks:
            width = storage.load_array(self.features.chunks[0]["vectors"]).shape[1]
        return DataSizes(
            counts[: len(classes)],
            counts[len(classes) :],
            width,
            image_px=USUAL_SIZE_PX,
            images_to_extract=0 if self.features.is_ready else len(self.examples),
        )

    def save(self, run: CurriculumRun, classes: Sequence[str]) -> None:
        run.features = features.get_or_save(self.features)
        run.origin = {"stimuli_sha256": self.features.stimulus_set.sha256}

    def vectors(self, classes: Sequence[str], attempt: Attempt) -> list[str]:
        extracted = features.extract_features(attempt, self.features.pk)
        every = features.vectors(extracted).astype(np.float32)
        return [storage.store_array(every[rows]) for rows in self._rows(classes)]

    def images(self, classes: Sequence[str], side: int = 0) -> list[Images]:
        hashes = np.array([each.sha256 for each in self.examples])
        return [hashes[rows] for rows in self._rows(classes)[side * len(classes) :][: len(classes)]]

    def test_images(self, classes: Sequence[str]) -> list[Stimulus]:
        """Return the images in the order of the test vectors."""
        return [self.examples[row] for rows in self._rows(classes)[len(classes) :] for row in rows]

    def _rows(self, classes: Sequence[str]) -> list[Any]:
        labels = np.array([each.class_name for each in self.examples])
        is_test = np.array([each.role == Stimulus.Role.TEST for each in self.examples])
        if any(each.role == Stimulus.Role.EITHER for each in self.examples):
            groups = [each.instance for each in self.examples]
            splits, rng = [each.split for each in self.examples], np.random.default_rng(0)
            is_test = hold_out(labels.tolist(), groups, TEST_SHARE, rng, splits)
        return [
            np.flatnonzero((labels == c) & side) for side in (~is_test, is_test) for c in classes
        ]


class FeatureFile(Features, ExampleSet):
    def save(self, run: CurriculumRun, classes: Sequence[str]) -> None:
        vectors = self.vectors(classes)
        run.origin = {"file": self.name, "vectors": vectors, "batch_size": self.batch_size}

    def vectors(self, classes: Sequence[str], attempt: Attempt | None = None) -> list[str]:
        sides = self.train, self.test, *(self.answers or ())
        return [storage.store_array(side[c]) for side in sides for c in classes]


class QuestionExamples(Questions, ExampleSet):
    pass


class DistanceFile(DistanceTable, ExampleSet):
    def save(self, run: CurriculumRun, classes: Sequence[str]) -> None:
        run.origin = {"file": self.name, "distances": storage.store_array(self.between(classes))}

    def vectors(self, classes: Sequence[str], attempt: Attempt) -> list[str]:
        raise ValueError(f"{self.name} has only distances, and no features.")


def load(run: CurriculumRun) -> ExampleSet:
    saved, classes = run.origin, run.selection["classes"]
    if run.features:
        return StimulusSetExamples(run.features)
    if "dataset" in saved:
        return PublicDataset(saved["dataset"], saved["folder"], Backbone(**saved["backbone"]))
    if "questions" in saved:
        return QuestionExamples(**saved["questions"])
    if "distances" in saved:
        return DistanceFile(saved["file"], classes, storage.load_array(saved["distances"]))
    train, test, *texts = (
        dict(zip(classes, side, strict=True)) for side in _load_sides(classes, saved["vectors"])
    )
    answers = (texts[0], texts[1]) if texts else None
    return FeatureFile(saved["file"], train, test, answers, saved.get("batch_size", BATCH_SIZE))


def load_data(classes: Sequence[str], vectors: Sequence[str]) -> Data:
    train, test, *texts = _load_sides(classes, vectors)
    return Data(classes, train, test, Answers.from_texts(*texts) if texts else None)


def _load_sides(classes: Sequence[str], hashes: Sequence[str]) -> list[list[Any]]:
    arrays = list(map(storage.load_array, hashes))
    return [arrays[start : start + len(classes)] for start in range(0, len(arrays), len(classes))]


def _sample_each(classes: Sequence[Any], seed: int) -> list[Any]:
    # scipy is slow to import, and the admin loads this module at start-up.
    from analysis.continual.designers.distances import sample

    return [each[sample(len(each), seed)] for each in classes]
