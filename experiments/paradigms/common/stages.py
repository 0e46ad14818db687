"""In a staged study people come in stages, and each stage is decided from the scores so far."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from numpy.random import Generator
from pydantic import BaseModel

# These are the two arms of the last stage, which confirms what the others found.
WINNER, CONTROL = "winner", "control"


class Observation(NamedTuple):
    """An observation is one usable finisher's score, from 0 to 1. Stages count from 1."""

    stage: int
    condition: str
    score: float


class Decision(BaseModel):
    """Says whom a stage takes. In the search an arm is a condition, and has its name."""

    # The conditions that have not been dropped come best first. In the last stage there is one.
    still_in: list[str]
    # Each arm maps to the usable finishers that it needs.
    places: dict[str, int]
    # The control is drawn afresh for each person, unless it is named here.
    control: str = ""
    # This records what the model made of the data, for whoever checks the decision.
    fit: dict[str, Any] = {}

    @property
    def is_confirmation(self) -> bool:
        return self.places.keys() == {WINNER, CONTROL}

    def open_arms(self, taken: Mapping[str, int], *, is_unlimited: bool = False) -> list[str]:
        """Lists the least-filled arms that have room, or none if the stage's places are taken."""
        counts = {arm: taken.get(arm, 0) for arm in self.places}
        with_room = {arm: count for arm, count in counts.items() if count < self.places[arm]}
        # A late finisher can overfill one arm, and then stands in for the last of another.
        if sum(counts.values()) >= sum(self.places.values()):
            with_room = counts if is_unlimited else {}
        fewest = min(with_room.values(), default=0)
        return [arm for arm, count in with_room.items() if count == fewest]

    def draw_condition(self, arm: str, conditions: Sequence[str], rng: Generator) -> str:
        if not self.is_confirmation:
            return arm
        if arm == WINNER:
            return self.still_in[0]
        return self.control or conditions[rng.integers(len(conditions))]
