"""A question set's kinds of question are its classes, and each example has its own answer."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from analysis.continual.costs import DataSizes
from analysis.continual.data import Vectors
from analysis.continual.features import Material
from analysis.models import CurriculumRun
from core import code_versions, storage
from jobs.running import Attempt
from stimuli import features, question_sets
from stimuli.backbones import DEFAULT_BACKBONE, batches
from stimuli.models import QuestionSet
from stimuli.questions import asking, inputs, scenes
from stimuli.readers import class_names

from . import cache
from .class_features import Progress

# Estimates take a scene for a square of the same area, and the vocabulary for this many words.
SCENE_SIDE_PX = math.isqrt(scenes.WIDTH_PX * scenes.HEIGHT_PX)
USUAL_WORD_COUNT = 30


@dataclass
class Questions(Material):
    """This holds all that a run needs, so that the run outlives its question set."""

    name: str
    scene_count: int
    sheets: list[str]
    questions_sha256: str
    kinds: dict[str, dict[str, Any]]
    backbone_name: str
    weights_sha256: str

    @classmethod
    def of(cls, question_set: QuestionSet, backbone: str = "", weights_sha256: str = "") -> Self:
        return cls(
            question_set.name,
            question_set.recipe["scenes"],
            question_set.sheets,
            question_set.questions_sha256,
            question_set.kinds,
            backbone or DEFAULT_BACKBONE,
            weights_sha256,
        )

    def __post_init__(self) -> None:
        self.classes = list(asking.KINDS)

    @property
    def usual_settings(self) -> dict[str, object]:
        return {"head": "mlp"}

    def summary_lines(self) -> list[str]:
        counts = {c: f"{self.kinds[c]['train']} + {self.kinds[c]['test']}" for c in self.classes}
        return [f"Training + test questions in {self.name}: {class_names.format_counts(counts)}."]

    def sizes(self, classes: Sequence[str]) -> DataSizes:
        kinds = [self.kinds[each] for each in classes]
        return DataSizes(
            [each["train"] for each in kinds],
            [each["test"] for each in kinds],
            scenes.PLACES * inputs.COMPONENTS + USUAL_WORD_COUNT,
            # A wording allows only some of its kind's answers, and chance is a guess among those.
            chances=[each["chance"] for each in kinds],
            answer_count=len({answer for each in kinds for answer in each["answers"]}),
            image_px=SCENE_SIDE_PX,
            images_to_extract=self.scene_count,
        )

    def describe(self) -> str:
        return (
            f"frozen {self.backbone_name} features of the {self.scene_count:,} scenes of the "
            f"question set {self.name} (SHA-256 {self.questions_sha256[:12]}…)"
        )

    def save(self, run: CurriculumRun, classes: Sequence[str]) -> None:
        run.origin = {"questions": dataclasses.asdict(self)}

    def vectors(self, classes: Sequence[str], attempt: Attempt) -> list[str]:
        arrays = self.arrays(classes, self.scene_vectors(attempt.report))
        return list(map(storage.store_array, arrays))

    def arrays(self, classes: Sequence[str], scene_vectors: Vectors) -> list[Any]:
        """Return the kinds' training vectors, then their test vectors, then the answers of both."""
        questions = list(question_sets.read_questions(self.questions_sha256))
        words = inputs.vocabulary(questions)
        groups = [
            [each for each in questions if each.split == split and each.kind == kind]
            for split in ("train", "test")
            for kind in classes
        ]
        return [
            *(inputs.join(scene_vectors, group, words) for group in groups),
            *(np.array([each.answer for each in group]) for group in groups),
        ]

    def scene_vectors(self, on_progress: Progress) -> Vectors:
        """Return a row for each scene. They are extracted once for each backbone."""
        version = code_versions.version_of(__name__, features.__name__, question_sets.__name__)
        key = cache.make_key(version, self.sheets, self.backbone_name, self.weights_sha256)
        return storage.load_array(cache.get_or_compute(key, lambda: self._extract(on_progress)))

    def _extract(self, on_progress: Progress) -> Vectors:
        size_px = scenes.WIDTH_PX, scenes.HEIGHT_PX
        network = features.load_network(self.backbone_name, self.weights_sha256, size_px=size_px)
        cells = batches.extract_all(
            functools.partial(network.extract_earlier_features, grid=inputs.GRID),
            functools.partial(question_sets.open_scene, self.sheets),
            range(self.scene_count),
            lambda done: on_progress(done, self.scene_count),
            size_px=SCENE_SIDE_PX,
        )
        return inputs.reduce_cells(np.concatenate(cells))
