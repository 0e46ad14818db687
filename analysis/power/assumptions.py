"""Each number in a plan is as stated, or else from the design or the pilot, or else a default."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, assert_never

from analysis.stats.formatting import number, span
from core.words import counted
from experiments import paradigms
from experiments.paradigms.common.abilities import BEST_LEAD_POINTS, PERSON_SD_POINTS
from experiments.paradigms.curriculum import curricula

from . import costs, search_assumptions
from .options import MAX_CURRICULA, Options, Outline, Pilot
from .search_assumptions import SearchAssumptions

GUESS, PUBLISHED = "a guess", "from the three teaching experiments of Mac Aodha et al., 2018"
# Those experiments had no curricula and no yoked controls, and only one set for each teacher.
DEFAULTS = {
    "curriculum": {"effect": (4, GUESS), "person_sd": (PERSON_SD_POINTS, PUBLISHED)},
    "teaching": {
        "effect": (BEST_LEAD_POINTS, PUBLISHED),
        "yoked_effect": (4, GUESS),
        "person_sd": (PERSON_SD_POINTS, PUBLISHED),
        "set_sd": (3, GUESS),
    },
}
MEANINGS = {
    "curriculum": "Curricula's true final accuracies have a standard deviation of",
    "teaching": "The best condition is above the others by",
    "yoked_effect": "An adaptive teacher is above its yoked control by",
    "person_sd": "People within a condition have a standard deviation of",
    "set_sd": "One teacher's sets have a standard deviation of",
}
PAPER_PEOPLE_PER_CONDITION = {"curriculum": 4, "teaching": 30}
PAPER_TASK_SIZES, PAPER_CONDITIONS = [2, 1, 1, 1], 4
USUAL_TEACHING_SETS = 10


@dataclass(frozen=True)
class Assumptions:
    options: Options
    paradigm: str
    participants: list[int]
    # This is the number of curricula, or of teaching conditions.
    conditions: int
    task_sizes: list[int]
    minutes: float
    # The plan reports on each of these effects, and the main one comes first.
    effects: list[float]
    person_sd: float
    set_sd: float
    sentences: list[str]
    # Nobody shares a set if this is 0.
    teaching_sets: int
    yoked_controls: int
    yoked_effects: list[float]
    pair_correlation: float
    # This is None unless the plan is of a search for the best curriculum.
    search: SearchAssumptions | None

    @property
    def total_sd(self) -> float:
        return math.hypot(self.person_sd, self.set_sd)

    @property
    def has_unpaired_comparison(self) -> bool:
        return bool(self.effects)

    def cost_cents(self, participants: int) -> int:
        return costs.cost_cents(self.options, self.minutes, participants)


@dataclass(frozen=True)
class _Sources:
    options: Options
    outline: Outline | None
    pilot: Pilot | None

    def choose(self, name: str, default: Any, how: str = GUESS) -> tuple[Any, str]:
        """Return a value and where it came from."""
        outline, pilot = self.outline, self.pilot
        # A pilot of the very design has measured the time that the design only estimates.
        if outline and pilot and name == "minutes" and outline.name == pilot.name:
            outline = None
        stated = getattr(self.options, "effect" if name == "yoked_effect" else name, None)
        for value, provenance in (
            (stated, "as stated"),
            (getattr(outline, name, None), "from the design"),
            (getattr(pilot, name, None), "from the pilot"),
        ):
            if value not in (None, []):
                return value, provenance
        return default, how


def resolve(options: Options, pilot: Pilot | None, outline: Outline | None = None) -> Assumptions:
    """Fill in every assumption, or raise ValueError if the study cannot be planned."""
    if outline and pilot and outline.paradigm != pilot.paradigm:
        raise ValueError(
            f"The design is of a {outline.paradigm} study, and the pilot of a {pilot.paradigm} one."
        )
    if outline and pilot and outline.score != pilot.score:
        raise ValueError(f"The design's score is {outline.score}, and the pilot's {pilot.score}.")
    paradigm, sources = (outline or pilot or options).paradigm, _Sources(options, outline, pilot)
    sizes, yoked = sources.choose("task_sizes", PAPER_TASK_SIZES)[0], 0
    is_search = options.allocation == "staged" or bool(outline and outline.search)
    if is_search and paradigm != "curriculum":
        raise ValueError("Only a curriculum study can be staged.")
    if options.confirmation_participants and not is_search:
        raise ValueError("Only a search has a confirmation. Set the allocation to staged.")
    if paradigm == "curriculum":
        conditions = curricula.count(sizes)
        if not is_search and not 2 <= conditions <= MAX_CURRICULA:
            raise ValueError(
                f"Those task sizes make {counted(conditions, 'curriculum', 'curricula')}, and a "
                f"plan takes 2 to {MAX_CURRICULA}."
            )
        condition = ">".join("+".join("x" * size) for size in sizes)
        fewest = min(options.few_curricula, conditions)
    elif paradigm == "teaching":
        fewest = conditions = sources.choose("conditions", PAPER_CONDITIONS)[0]
        condition, yoked = "random", sources.choose("yoked_controls", 0)[0]
        if 2 * yoked > conditions:
            raise ValueError(
                f"Each yoked control needs its adaptive teacher, so {conditions} conditions have "
                f"room for {conditions // 2}, and not {yoked}. Give the number of yoked controls."
            )
    else:
        assert_never(paradigm)
    # Adaptive teachers and their yoked controls have no sets.
    sets = sources.choose("teaching_sets", 0 if 2 * yoked == conditions else USUAL_TEACHING_SETS)[0]

    is_unneeded = {
        "effect": conditions == 2 and yoked,
        "yoked_effect": not yoked,
        "set_sd": not (sets or sources.choose("set_sd", 0)[0]),
    }
    needed = {name: each for name, each in DEFAULTS[paradigm].items() if not is_unneeded.get(name)}
    values, explained = _effects_and_noise(sources, paradigm, needed)
    sentences = [*_introduce(outline, pilot), *explained]
    correlation, provenance = sources.choose("pair_correlation", 0, "a cautious guess")
    if yoked:
        sentences.append(f"A yoked pair's scores correlate at {correlation:.2f} ({provenance}).")
    if paradigm == "teaching":
        provenance = sources.choose("conditions", None, "as in the paper")[1]
        sentences.append(f"There are {conditions} conditions ({provenance}).")
        shared = f"A teacher has {counted(sets, 'teaching set')}."
        sentences.append(shared if sets else "Everyone has examples of their own.")

    design = paradigms.load(paradigm)
    estimate = design.placeholders(design.Settings(), condition)["minutes"]
    minutes, provenance = sources.choose("minutes", estimate, "the estimate for the paper's design")
    sentences.append(
        f"A person takes {counted(minutes, 'minute')} ({provenance}), at "
        f"{number(options.hourly_pay)} an hour and a fee of {options.fee_percent:g}%. "
        f"Of those paid, {options.unusable_percent:g}% are unusable."
    )
    if (planned := outline or pilot) and planned.has_criterion:
        sentences.append(
            "With a criterion, people take unequal times. A design's estimate allows for all the "
            "trials, while half of a pilot's people took longer than its median. The power is not "
            "that of the test of trials to criterion."
        )
    bought = {each: costs.affordable(options, minutes, each) for each in sorted(options.budget)}
    sentences += [
        f"A budget of {number(budget)} buys {counted(people, 'usable finisher')}."
        for budget, people in bought.items()
    ]
    participants, search = sorted({*options.participants, *bought.values()}), None
    if is_search:
        search = search_assumptions.resolve(
            options, outline, sizes, participants, len(values["effect"])
        )
        participants, conditions = search.participants, len(search.curricula)
        sentences += search.sentences
    else:
        participants = participants or [PAPER_PEOPLE_PER_CONDITION[paradigm] * conditions]
        if participants[0] < 2 * fewest:
            raise ValueError(
                f"{fewest} conditions need {2 * fewest} participants or more, for any test, and "
                f"the plan has {participants[0]}."
            )
    return Assumptions(
        options,
        paradigm,
        participants,
        conditions,
        sizes,
        minutes,
        values.get("effect", []),
        values["person_sd"][0],
        values.get("set_sd", [0])[0],
        sentences,
        sets,
        yoked,
        values.get("yoked_effect", []),
        correlation,
        search,
    )


def _effects_and_noise(
    sources: _Sources, paradigm: str, defaults: Mapping[str, tuple[float, str]]
) -> tuple[dict[str, list[float]], list[str]]:
    """Return each value, then any ends of the pilot's interval, and the sentences that say so."""
    values, sentences, options, pilot = {}, [], sources.options, sources.pilot
    for name, default in defaults.items():
        value, provenance = sources.choose(name, *default)
        meaning = MEANINGS[paradigm if name == "effect" else name]
        sentences.append(f"{meaning} {number(value, 1)} points ({provenance}).")
        ends = getattr(pilot, f"{name}_interval", None) if options.effect is None else None
        values[name] = list(dict.fromkeys([value, *(ends or ())]))
        if ends:
            sentences.append(
                f"The pilot fits any effect from {span(ends[0], ends[1], 1)} points (95% "
                "interval), so both ends are shown. Plan for the least effect that would matter."
            )
            if (paradigm, name) == ("teaching", "effect"):
                sentences.append("The lead of whichever condition did best in a pilot flatters it.")
    return values, sentences


def _introduce(outline: Outline | None, pilot: Pilot | None) -> Iterator[str]:
    if outline:
        yield f"The design is {outline.name}."
    if pilot:
        people = counted(pilot.participants, "usable finisher")
        yield f"The pilot is {pilot.name}, with {people}{' in stage 1' * pilot.is_first_stage}."
    if (planned := outline or pilot) and planned.score:
        yield f"The score is {planned.score}."
    if planned and not planned.has_test:
        yield (
            "With no test, the results page compares only conditions that do not distort errors. "
            "That rules out adaptive teachers, yoked controls and blocked orders."
        )
