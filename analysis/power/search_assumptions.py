"""These are the assumptions that only a plan of a search needs, and the bound on its work."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from core.words import counted
from experiments.paradigms.curriculum import curricula
from experiments.paradigms.curriculum.search import rule
from experiments.paradigms.curriculum.settings import (
    MAX_CLASSES,
    MAX_CURRICULA,
    MAX_STAGED_PARTICIPANTS,
    Settings,
)

from .options import Options, Outline, Search

USUAL_SEARCH = Search(
    participants=Settings().participants,
    confirmation_participants=None,
    has_named_control=False,
    has_rankings=False,
    scores_every_test=False,
)
# The confirmation's usual third must have two people in each arm.
MIN_PARTICIPANTS = 12
# Unless it is told how many, a plan runs as many simulations as fit its usual time, within these.
FEWEST_SIMULATIONS, MOST_SIMULATIONS = 30, 300
USUAL_TIME_S, MAX_TIME_S = 20, 600


@dataclass(frozen=True)
class SearchAssumptions:
    design: Search
    curricula: list[str]
    # Each total number of people maps to those of them who are in the confirmation.
    confirmation_sizes: dict[int, int]
    simulations: int
    sentences: list[str]

    @property
    def participants(self) -> list[int]:
        return list(self.confirmation_sizes)


def resolve(
    options: Options,
    outline: Outline | None,
    task_sizes: list[int],
    participants: Sequence[int],
    effect_count: int,
) -> SearchAssumptions:
    """Raise ValueError if no staged study could be like this, or its plan would take too long."""
    design = (outline and outline.search) or USUAL_SEARCH
    listed = outline.curricula if outline and not options.task_sizes else None
    orders = listed or _every_curriculum(task_sizes)
    if (candidates := len(orders) - design.has_named_control) < 2:
        raise ValueError(f"A search needs two or more curricula to choose from, not {candidates}.")
    confirming = options.confirmation_participants or design.confirmation_participants
    sizes = {n: _confirmation_size(n, confirming) for n in participants or [design.participants]}

    once_s = effect_count * sum(_simulation_time_s(orders, people) for people in sizes)
    in_usual_time = min(max(int(USUAL_TIME_S / once_s), FEWEST_SIMULATIONS), MOST_SIMULATIONS)
    simulations = options.simulations or in_usual_time
    if (time_s := simulations * once_s) > MAX_TIME_S:
        raise ValueError(
            f"That plan would take about {time_s / 60:,.0f} minutes, and the limit is "
            f"{MAX_TIME_S // 60}. Ask for fewer sizes or fewer simulations."
        )
    sentences = list(_describe(options, design, len(orders)))
    return SearchAssumptions(design, orders, sizes, simulations, sentences)


def _every_curriculum(task_sizes: list[int]) -> list[str]:
    if sum(task_sizes) > MAX_CLASSES:
        raise ValueError(f"A study can teach at most {MAX_CLASSES} classes.")
    if (total := curricula.count(task_sizes)) > MAX_CURRICULA:
        raise ValueError(
            f"Those task sizes make {total:,} curricula, and a search takes {MAX_CURRICULA:,}."
        )
    classes = [f"{number:03}" for number in range(sum(task_sizes))]
    return list(map(curricula.write, curricula.every(classes, task_sizes)))


def _confirmation_size(people: int, confirming: int | None) -> int:
    searching = rule.MIN_PER_STAGE * rule.SEARCH_STAGES
    fewest = searching + confirming if confirming else MIN_PARTICIPANTS
    if not fewest <= people <= MAX_STAGED_PARTICIPANTS:
        given = f" with {confirming:,} in its confirmation" if confirming else ""
        raise ValueError(
            f"A search{given} needs at least {fewest:,} participants, and takes at most "
            f"{MAX_STAGED_PARTICIPANTS:,}. The plan has {people:,}."
        )
    return rule.stage_sizes(people, confirming)[-1]


def _simulation_time_s(orders: Sequence[str], people: int) -> float:
    """Estimate one staged and one balanced search, by a formula that was fitted on one core.

    A clock would give the same seed different results on different computers.
    """
    terms = len(curricula.classes(orders[0])) * (max(each.count(">") for each in orders) + 1)
    time_ms = 15 + len(orders) / 60 + people * (0.002 + len(orders) / 170_000) + terms**2 / 120
    return time_ms / 1000


def _describe(options: Options, design: Search, curriculum_count: int) -> Iterator[str]:
    yield (
        f"There are {counted(curriculum_count, 'curriculum', 'curricula')}, and their classes and "
        f"positions are taken to explain {1 - options.residual_share:.0%} of their variance."
    )
    if design.has_named_control:
        yield (
            "The design's control is taken to be a curriculum like any other. If it is better "
            "than the average one, the gain and the power will be lower."
        )
    else:
        yield "The control is a random curriculum for each person."
    if design.has_rankings:
        yield (
            "The design's machine rankings are taken to be one ranking, which correlates with the "
            f"truth at {options.machine_agreement:g}. Both designs use it."
        )
    if design.scores_every_test:
        yield (
            "The design scores the mean of all the tests, so the standard deviations above are "
            "taken to be of that score. A pilot's and the guesses are of the last test alone."
        )
