"""Counts a study's places. An abandoned place frees itself when its reservation expires."""

from collections import Counter
from typing import Any

from django.db.models import Count, Q
from django.utils import timezone

from experiments.models import Design, Participation, Study
from experiments.models.usable import ELIGIBLE, EXCLUDED, USABLE

from . import invitations

Status = Participation.Status


def reserved() -> Q:
    return ELIGIBLE & Q(status=Status.IN_PROGRESS, reserved_until__gt=timezone.now())


def least_filled(study: Study, conditions: list[str], mode: str) -> list[str]:
    """Lists the conditions that the next person may get, or none if a live study is full."""
    # This differs from USABLE only in that previews, too, are balanced among themselves.
    finished = ELIGIBLE & Q(status=Status.FINISHED)
    placed = study.participations.filter(finished | reserved(), mode=mode)
    taken = dict(placed.values_list("condition").annotate(Count("pk")))
    fewest = min(taken.get(condition, 0) for condition in conditions)
    if mode == Participation.Mode.LIVE and fewest >= study.places_per_condition:
        return []
    return [condition for condition in conditions if taken.get(condition, 0) == fewest]


def targets(study: Study) -> dict[str, int]:
    """Counts places by condition. A follow-up has one for each usable first-part finisher."""
    conditions = study.current_design().conditions
    if study.follows_id is None:
        return dict.fromkeys(conditions, study.places_per_condition)
    invited = invitations.finishers(study).values_list("condition").annotate(Count("pk"))
    return dict.fromkeys(conditions, 0) | dict(invited)


def wanted_count(study: Study) -> int:
    """Counts the usable finishers that the study still needs."""
    if study.follows_id:
        under_way = study.live.filter(reserved())
        return invitations.awaited(study).count() + under_way.count()
    finishers = study.live.filter(USABLE)
    counts = dict(finishers.values_list("condition").annotate(Count("pk")))
    conditions = study.current_design().conditions
    return sum(max(study.places_per_condition - counts.get(name, 0), 0) for name in conditions)


def turn(study: Study, design: Design, condition: str, mode: str) -> int:
    """Counts those who have begun this condition on the same prepared material."""
    peers = study.participations.filter(mode=mode, condition=condition)
    return peers.filter(design__preparation=design.preparation_id).count()


def surplus_ids(study: Study) -> set[int]:
    """Finds the usable finishers who came in after their condition had reached its target."""
    if study.follows_id:
        return set()
    finishers = study.live.filter(USABLE)
    so_far: Counter[str] = Counter()
    surplus = set()
    for pk, condition in finishers.order_by("finished_at", "pk").values_list("pk", "condition"):
        so_far[condition] += 1
        if so_far[condition] > study.places_per_condition:
            surplus.add(pk)
    return surplus


def by_condition(study: Study) -> dict[str, Counter[str]]:
    """Counts what became of the live participants who started each condition."""
    rows: Any = study.live.values("condition").annotate(
        started=Count("pk"),
        finished=Count("pk", filter=USABLE),
        under_way=Count("pk", filter=reserved()),
        excluded=Count("pk", filter=EXCLUDED),
    )
    table = {name: Counter(target=target) for name, target in targets(study).items()}
    for row in rows:
        counts = table.setdefault(row.pop("condition"), Counter())
        counts.update(row)
        counts["lost"] = row["started"] - row["finished"] - row["under_way"] - row["excluded"]
        counts["filled"] = min(row["finished"], counts["target"])
        counts["surplus"] = 0 if study.follows_id else row["finished"] - counts["filled"]
    return table


def totals(conditions: dict[str, Counter[str]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for counts in conditions.values():
        total.update(counts)
    return total
