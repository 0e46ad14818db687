from typing import Literal

from pydantic import BaseModel

from experiments.paradigms.common.material import Material


class Prepared(BaseModel):
    """Holds what the teachers chose for a design, with images given by name."""

    test: list[str]
    pool: list[str]
    dropped_count: int
    # The target rule's accuracy on held-out images says how well the features tell the classes.
    rule_accuracy: float
    # Each teacher has a list of sets. Sets of the same number come from the same hypotheses.
    sets: dict[str, list[list[str]]]
    # Each image that may be shown with an explanation maps to that explanation's hash.
    explanations: dict[str, str]
    explanation_source: Literal["supplied", "activation map"]


def image_hashes(material: Material) -> list[str]:
    prepared = Prepared(**material.prepared)
    taught = (name for sets in prepared.sets.values() for each in sets for name in each)
    names = {*prepared.test, *prepared.pool, *taught}
    if unknown := names - {image.name for image in material.examples}:
        raise ValueError(f"The teaching sets name {min(unknown)}, which is not among the images.")
    return list(prepared.explanations.values())
