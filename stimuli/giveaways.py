"""Whether a set's classes can be told apart by a simple cue, which people may learn instead."""

import dataclasses
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from core import code_versions
from core.storage import images

from .models import StimulusSet
from .readers import cues

MAX_NAMED_CLASSES = 10


@dataclass(frozen=True)
class Check:
    image_count: int
    class_count: int
    # It is empty if fewer than two classes have two instances.
    scores: dict[str, cues.Score]

    @property
    def chance(self) -> float:
        return 1 / self.class_count

    @property
    def warnings(self) -> list[str]:
        return [
            f"{cue.capitalize()} alone gives away {_listed(score.told_classes)}: "
            f"{score.accuracy:.0%} right over all classes, where chance is {self.chance:.0%}."
            for cue, score in self.scores.items()
            if score.told_classes
        ]

    @property
    def verdict(self) -> str:
        if self.warnings:
            advice = "Unless that is what you mean to teach, people may learn it instead."
            return " ".join([*self.warnings, advice])
        if not self.scores:
            return "Give-aways cannot be checked without two classes of two or more instances."
        is_small = max(score.luck for score in self.scores.values()) >= (1 + self.chance) / 2
        doubt = ", but with so few instances one could be missed" if is_small else ""
        return f"None of these cues was found to give a class away{doubt}."

    def __str__(self) -> str:
        if not self.scores:
            return self.verdict
        scores = ", ".join(f"{cue} {score.accuracy:.0%}" for cue, score in self.scores.items())
        return (
            f"Cross-validated accuracy from one cue alone: {scores} (chance {self.chance:.0%}). "
            f"{self.verdict}"
        )


def check(stimulus_set: StimulusSet) -> Check:
    """It is computed when first asked for, so a set from any source or version gets one.

    The set must be ready. Raises DamagedFile.
    """
    version, stored = code_versions.version_of(__name__), stimulus_set.cue_check
    if not stored or stored["code_version"] != version:
        stored = {"code_version": version, **dataclasses.asdict(_compute(stimulus_set))}
        stimulus_set.cue_check = stored
        StimulusSet.objects.filter(pk=stimulus_set.pk).update(cue_check=stored)
    # PostgreSQL does not keep the order of keys.
    scores = {cue: cues.Score(**stored["scores"][cue]) for cue in cues.CUES if stored["scores"]}
    return Check(stored["image_count"], stored["class_count"], scores)


def _compute(stimulus_set: StimulusSet) -> Check:
    examples = stimulus_set.examples()
    rows = cues.sample([e.class_name for e in examples], [e.instance for e in examples])
    chosen = [examples[row] for row in rows]
    classes, instances = [e.class_name for e in chosen], [e.instance for e in chosen]
    measured = [cues.measure(Image.open(io.BytesIO(images.read(e.sha256)))) for e in chosen]
    scores = {
        cue: cues.score(np.array([each[cue] for each in measured]), classes, instances)
        for cue in cues.CUES
        if measured
    }
    return Check(len(chosen), len(set(classes)), scores)


def _listed(classes: list[str]) -> str:
    more = f" and {len(classes) - MAX_NAMED_CLASSES} more" if classes[MAX_NAMED_CLASSES:] else ""
    return ", ".join(classes[:MAX_NAMED_CLASSES]) + more
