"""Kinds of experiment. This package takes plain data and a random generator, and no Django."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.random import Generator

from .plans import Answer, Image, Plan, PlannedTrial, TaskResult
from .settings import CommonSettings
from .texts import CommonTexts

PARADIGMS = {"curriculum": "experiments.paradigms.curriculum:paradigm"}


class SimulatedPerson(Protocol):
    def study(self, class_name: str, duration_ms: float) -> None: ...

    def answer(self, trial: PlannedTrial) -> tuple[str, float]:
        """The label they choose, and their response time in milliseconds."""


@dataclass(frozen=True)
class Paradigm:
    Settings: type[CommonSettings]
    Texts: type[CommonTexts]
    # From settings and images. Raises ValueError, for the researcher, if they cannot make a study.
    conditions: Callable[[Any, Sequence[Image]], list[str]]
    # From settings, texts, condition and images.
    draw_plan: Callable[[Any, Any, str, Sequence[Image], Generator], Plan]
    # From a condition: the values that any text may quote, `minutes` among them.
    facts: Callable[[Any, str], dict[str, object]]
    score: Callable[[Plan, Sequence[Answer]], list[TaskResult]]
    simulate_person: Callable[[Generator], SimulatedPerson]


def load(name: str) -> Paradigm:
    paradigm: Paradigm = pkgutil.resolve_name(PARADIGMS[name])
    return paradigm
