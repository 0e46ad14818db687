"""Kinds of experiment. This package takes plain data and a random generator, and no Django."""

import math
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from numpy.random import Generator

from .common.material import FeatureStore, Gallery, Image, Material
from .common.plans import Answer, Plan, RecordedEvent, TaskResult
from .common.settings import CommonSettings
from .common.texts import CommonTexts

PARADIGMS = {
    "curriculum": "experiments.paradigms.curriculum:paradigm",
    "teaching": "experiments.paradigms.teaching:paradigm",
}

# Allowances for the estimate of a study's length. They are guesses, not measurements.
CALIBRATION_S, SURVEY_S_PER_QUESTION = 90, 10

Record = dict[str, Any]
# The values that any text may quote, `minutes` among them.
Facts = dict[str, int | str]
# A simulated person's records of a plan's own part, in the order in which a page would make them.
Behaviour = Callable[[Plan, Generator], Iterator[Record]]


class Start(NamedTuple):
    settings: CommonSettings
    texts: CommonTexts
    # For the researcher, if the design had to differ from the paper's.
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Preparer:
    """Work on the stimuli's features that a design needs before launch. It runs as a job."""

    title: str
    # From settings: the name of the features, or nothing for the set's own choice.
    features: Callable[[Any], str]
    # Only a change to one of these settings needs the work done again.
    inputs: frozenset[str]
    # From settings, to `Material.prepared`. Raises ValueError, for the researcher.
    run: Callable[[Any, Material, FeatureStore], dict[str, Any]]
    galleries: Callable[[Any, Material], list[Gallery]]
    # The hashes of the images that it made. Raises ValueError if it does not fit the material.
    images: Callable[[Material], list[str]]


@dataclass(frozen=True, kw_only=True)
class Retest:
    """A follow-up: a test alone, on images that the person did not see in the first part."""

    # Those of the paradigm's own settings that it uses.
    settings: frozenset[str]
    # The texts that differ from the first part's.
    wording: Mapping[str, str]
    # From the first part's settings: its own, with as many trials as the images allow.
    start: Callable[[Any, Material], CommonSettings]
    # From its settings and the first part's. Raises ValueError if too few images are left.
    check: Callable[[Any, Any, Material], None]
    # From its settings and texts, and the first part's settings and plan.
    draw_plan: Callable[[Any, Any, Any, Plan, Material, Generator], Plan]
    facts: Callable[[Any, str], Facts]


def _refuse_follow_up(*_: object) -> NoReturn:
    raise ValueError("This kind of study cannot have a follow-up.")


NO_RETEST = Retest(
    settings=frozenset(),
    wording={},
    start=_refuse_follow_up,
    check=_refuse_follow_up,
    draw_plan=_refuse_follow_up,
    facts=_refuse_follow_up,
)


@dataclass(frozen=True, kw_only=True)
class Paradigm:
    # What a researcher chooses between.
    title: str
    Settings: type[CommonSettings]
    Texts: type[CommonTexts]
    # The design that a new study on this material starts from.
    start: Callable[[Material], Start]
    # From settings. Raises ValueError, for the researcher, if they cannot make a study.
    conditions: Callable[[Any, Material], list[str]]
    # From settings, texts, the condition, and how many people have had that condition before.
    draw_plan: Callable[[Any, Any, str, int, Material, Generator], Plan]
    # From settings and a condition.
    facts: Callable[[Any, str], Facts]
    # From settings. There is a workbench if there is a preparer.
    simulate: Callable[[Any, Material, Any], Behaviour]
    # From settings: the images that are never taught, from which tests are drawn.
    held_out: Callable[[Any, Material], list[Image]]
    retest: Retest = NO_RETEST
    score: Callable[[Plan, Sequence[Answer]], list[TaskResult]] = lambda plan, answers: []
    preparer: Preparer | None = None
    # The export's further columns, with their meanings: `Plan.factors`, and what `measure` gives.
    factors: Mapping[str, str] = field(default_factory=dict)
    measures: Mapping[str, str] = field(default_factory=dict)
    measure: Callable[
        [Plan, Sequence[Answer], Sequence[RecordedEvent]], dict[str, float | None]
    ] = lambda plan, answers, events: {}
    # The name of the admin's URL for a study's results.
    results_page: str = ""

    def all_facts(
        self, settings: CommonSettings, condition: str, survey_length: int, is_retest: bool
    ) -> Facts:
        """Its `minutes` allow for what any paradigm may have added to it."""
        facts = (self.retest.facts if is_retest else self.facts)(settings, condition)
        added_s = survey_length * SURVEY_S_PER_QUESTION
        added_s += CALIBRATION_S if settings.image_height_deg else 0
        return facts | {"minutes": int(facts["minutes"]) + math.ceil(added_s / 60)}


def load(name: str) -> Paradigm:
    paradigm: Paradigm = pkgutil.resolve_name(PARADIGMS[name])
    return paradigm
