from typing import Literal

from pydantic import BaseModel

from experiments.paradigms.common.material import Material


class Prepared(BaseModel):
    """Holds what the teachers chose for a design, with images given by name."""

    test: list[str]
    pool: list[str]
    dropped_count: int
    # The target rule's accuracy on held-out images says how well the features tell the classes.
    # It is None if no rule was fitted, or nothing is held out.
    rule_accuracy: float | None
    # Each teacher has a list of sets. Sets of the same number come from the same hypotheses.
    sets: dict[str, list[list[str]]]
    # Each image that may be shown with an explanation maps to that explanation's hash.
    explanations: dict[str, str]
    explanation_source: Literal["supplied", "activation map"]
    pretest: list[str] = []
    # For easy-first, each image of the pool has a difficulty. Higher is harder.
    difficulties: list[float] = []


def image_hashes(material: Material) -> list[str]:
    prepared = Prepared(**material.prepared)
    taught = (name for sets in prepared.sets.values() for each in sets for name in each)
    names = {*prepared.test, *prepared.pretest, *prepared.pool, *taught}
    if unknown := names - {image.name for image in material.examples}:
        raise ValueError(f"The teaching sets name {min(unknown)}, which is not among the images.")
    if len(prepared.difficulties) not in (0, len(prepared.pool)):
        raise ValueError("The difficulties do not match the pool of images.")
    return list(prepared.explanations.values())
