"""Checks whether a simple cue gives a set's classes away, since people may learn it instead."""

import dataclasses
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from core import code_versions
from core.storage import images

from .models import StimulusSet
from .readers import cues
from .readers.class_names import format_list


@dataclass(frozen=True)
class Result:
    image_count: int
    class_count: int
    # There are no scores unless two classes each have two instances.
    scores: dict[str, cues.Score]
    # These cues follow the classes of a set that is made to order, but too faintly for a warning.
    faint_cues: list[str]

    @property
    def chance(self) -> float:
        return 1 / self.class_count

    @property
    def warnings(self) -> list[str]:
        return [
            f"{cue.capitalize()} alone gives away {format_list(score.revealed_classes)}: "
            f"{score.accuracy:.0%} right over all classes, where chance is {self.chance:.0%}."
            for cue, score in self.scores.items()
            if score.revealed_classes
        ]

    @property
    def summary(self) -> str:
        if self.warnings:
            advice = "Unless that is what you mean to teach, people may learn it instead."
            return " ".join([*self.warnings, advice])
        if not self.scores:
            return "Give-aways cannot be checked without two classes of two or more instances."
        if self.faint_cues:
            return (
                f"The parts' shapes leave a trace in {format_list(self.faint_cues)}, but the "
                "classes differ too little for that to count as a give-away."
            )
        is_small = (
            max(score.shuffled_accuracy for score in self.scores.values()) >= (1 + self.chance) / 2
        )
        doubt = ", but with so few instances one could be missed" if is_small else ""
        return f"None of these cues was found to give a class away{doubt}."

    def __str__(self) -> str:
        if not self.scores:
            return self.summary
        scores = ", ".join(f"{cue} {score.accuracy:.0%}" for cue, score in self.scores.items())
        return (
            f"Cross-validated accuracy from one cue alone: {scores} (chance {self.chance:.0%}). "
            f"{self.summary}"
        )


def check(stimulus_set: StimulusSet) -> Result:
    """Return a finished set's result, computing it on first use. Raises DamagedFileError."""
    version, stored = code_versions.version_of(__name__), stimulus_set.cue_check
    if not stored or stored["code_version"] != version:
        stored = {"code_version": version, **dataclasses.asdict(_compute(stimulus_set))}
        stimulus_set.cue_check = stored
        StimulusSet.objects.filter(pk=stimulus_set.pk).update(cue_check=stored)
    # PostgreSQL does not keep the order of keys.
    scores = {cue: cues.Score(**stored["scores"][cue]) for cue in cues.CUES if stored["scores"]}
    return Result(stored["image_count"], stored["class_count"], scores, stored["faint_cues"])


def _compute(stimulus_set: StimulusSet) -> Result:
    examples, is_matched = stimulus_set.examples(), stimulus_set.is_made_to_order
    if is_matched:
        # With the same views of every instance, the classes' means can be compared directly.
        step_deg = 360 // cues.MAX_IMAGES_PER_INSTANCE
        examples = [each for each in examples if not (each.azimuth_deg or 0) % step_deg]
    rows = cues.sample_rows([e.class_name for e in examples], [e.instance for e in examples])
    chosen = [examples[row] for row in rows]
    classes, instances = [e.class_name for e in chosen], [e.instance for e in chosen]
    measured = [cues.measure(Image.open(io.BytesIO(images.read(e.sha256)))) for e in chosen]
    scores, faint_cues = {}, []
    for cue in cues.CUES if measured else ():
        values = np.array([each[cue] for each in measured])
        scores[cue] = cues.score(values, classes, instances)
        # Such images vary so little that the neighbours find the faintest trace of a part's shape.
        if (
            is_matched
            and scores[cue].revealed_classes
            and not cues.differs_clearly(values, classes)
        ):
            scores[cue] = dataclasses.replace(scores[cue], revealed_classes=[])
            faint_cues.append(cue)
    return Result(len(chosen), len(set(classes)), scores, faint_cues)
