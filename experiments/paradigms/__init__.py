"""Kinds of experiment. This package takes plain data and a random generator, and no Django."""

import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.random import Generator

from .material import Gallery, Material, Workbench
from .plans import Answer, Happening, Plan, TaskResult
from .settings import CommonSettings
from .texts import CommonTexts

PARADIGMS = {
    "curriculum": "experiments.paradigms.curriculum:paradigm",
    "teaching": "experiments.paradigms.teaching:paradigm",
}

Record = dict[str, Any]
# A simulated person's records of a plan's own part, in the order in which a page would make them.
Behaviour = Callable[[Plan, Generator], Iterator[Record]]


class Start(NamedTuple):
    settings: CommonSettings
    texts: CommonTexts
    # For the researcher, if the design had to differ from the paper's.
    note: str = ""


@dataclass(frozen=True)
class Preparer:
    """Work on the stimuli's features that a design needs before launch. It runs as a job."""

    title: str
    # From settings: the name of the features, or nothing for the set's own choice.
    features: Callable[[Any], str]
    # Only a change to one of these settings needs the work done again.
    inputs: frozenset[str]
    # From settings, to `Material.prepared`. Raises ValueError, for the researcher.
    run: Callable[[Any, Material, Workbench], dict[str, Any]]
    galleries: Callable[[Any, Material], list[Gallery]]


@dataclass(frozen=True)
class Paradigm:
    Settings: type[CommonSettings]
    Texts: type[CommonTexts]
    # The design that a new study on this material starts from.
    start: Callable[[Material], Start]
    # From settings. Raises ValueError, for the researcher, if they cannot make a study.
    conditions: Callable[[Any, Material], list[str]]
    # From settings, texts, the condition, and how many people have had that condition before.
    draw_plan: Callable[[Any, Any, str, int, Material, Generator], Plan]
    # From a condition: the values that any text may quote, `minutes` among them.
    facts: Callable[[Any, str], dict[str, object]]
    # From settings. There is a workbench if there is a preparer.
    simulate: Callable[[Any, Material, Any], Behaviour]
    score: Callable[[Plan, Sequence[Answer]], list[TaskResult]] = lambda plan, answers: []
    preparer: Preparer | None = None
    # The export's further columns, with their meanings: `Plan.factors`, and what `measure` gives.
    factors: Mapping[str, str] = field(default_factory=dict)
    measures: Mapping[str, str] = field(default_factory=dict)
    measure: Callable[[Plan, Sequence[Answer], Sequence[Happening]], dict[str, float | None]] = (
        lambda plan, answers, events: {}
    )
    # The name of the admin's URL for a study's results.
    results_page: str = ""


def load(name: str) -> Paradigm:
    paradigm: Paradigm = pkgutil.resolve_name(PARADIGMS[name])
    return paradigm
