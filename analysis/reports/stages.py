"""This module reads a staged study's stored decisions, as they stood for a report's roster."""

from collections.abc import Iterator

from django.db.models import Max, Q, QuerySet

from analysis.stats.formatting import listing
from experiments.models import Design, Participation, Study
from experiments.models.usable import ELIGIBLE
from experiments.paradigms.curriculum.search import rule, staging
from experiments.paradigms.curriculum.settings import Settings

from .curriculum.inputs import SEARCH_SCORES
from .curriculum.searches import CONFIRMATION, Search, Stage
from .rosters import Roster


def read(
    study: Study, people: QuerySet[Participation], roster: Roster
) -> Iterator[tuple[str, Search]]:
    """Yield each source's name and search. Live and simulated people have separate stages."""
    for mode in (Participation.Mode.LIVE, Participation.Mode.SIMULATED):
        own = people.filter(mode=mode, stage__isnull=False)
        if not (last := own.order_by("pk").last()):
            continue
        reached = own.aggregate(number=Max("stage__number"))["number"]
        was_decided = Q(decided_at__lte=roster.taken_at) | Q(number__lte=reached)
        stored = study.stages.filter(was_decided, mode=mode, rule_sha256=last.design.rule_sha256)
        decided = list(stored.order_by("number"))
        erased = own.filter(
            ELIGIBLE,
            stage__number=CONFIRMATION,
            finished_at__lte=roster.taken_at,
            had_finished=True,
            erased_at__gt=roster.taken_at,
        )
        search = Search(
            [Stage(each.decision.still_in, each.size) for each in decided],
            decided[-1].decision.control,
            last.design.stage_sizes[-1],
            is_closed=mode == Participation.Mode.LIVE and study.state == Study.State.CLOSED,
            erased_since=erased.count(),
        )
        yield last.source_name, search


def describe(design: Design) -> str:
    """Say how a staged design assigns people, for the methods paragraph."""
    settings = Settings(**design.settings)
    control, (*sizes, confirmation) = staging.control_of(settings), design.stage_sizes
    held = rule.held_counts(len(design.conditions) - bool(control))[:-1]
    return (
        f"The design had a search in stages of {_listed(sizes)} usable finishers, which held "
        f"{_listed(held)} of the {len(design.conditions):,} curricula. Within a stage, each person "
        "was assigned at random to a least-filled one of the curricula that it tried. After each, "
        f"a model of the {SEARCH_SCORES[settings.search_score]} kept those with the highest "
        f"estimates, and after the last it chose the winner. A confirmation of {confirmation:,} "
        "more was randomised 1:1 between the winner and "
        f"{control or 'a curriculum drawn at random for each person'}."
    )


def _listed(numbers: list[int]) -> str:
    return listing([f"{each:,}" for each in numbers])
