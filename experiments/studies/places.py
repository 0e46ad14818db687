"""Counts a study's places. An abandoned place frees itself when its reservation expires."""

import math
from collections import Counter
from typing import Any

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from experiments.models import Design, Participation, Stage, Study
from experiments.models.usable import ELIGIBLE, EXCLUDED, USABLE

from . import invitations, stages

Status = Participation.Status
# This differs from USABLE only in that previews, too, are balanced and yoked among themselves.
FINISHED = ELIGIBLE & Q(status=Status.FINISHED)


def reserved() -> Q:
    return ELIGIBLE & Q(status=Status.IN_PROGRESS, reserved_until__gt=timezone.now())


def least_filled(study: Study, design: Design, mode: str) -> list[str]:
    """Lists the conditions that the next person may get, or none if a live study has no place."""
    taken = _taken_where_there_is_room(study, design, mode)
    offered = _allow_for_donors(study, design, list(taken), mode)
    fewest = min((taken.get(name, 0) for name in offered), default=0)
    return [name for name in offered if taken.get(name, 0) == fewest]


def open_arms(stage: Stage) -> list[str]:
    """Lists the arms that the next person may get, or none while a live stage's places are held."""
    arms = stage.decision.open_arms(_count_arms(stage, FINISHED | reserved()))
    if arms or stage.mode == Participation.Mode.LIVE:
        return arms
    # A simulated participant is never turned away, not even for one who has given up.
    return stage.decision.open_arms(_count_arms(stage, FINISHED), is_unlimited=True)


def free_in_stage(stage: Stage) -> int:
    """Counts the newcomers that the stage could take now."""
    return max(stage.size - _count_arms(stage, FINISHED | reserved()).total(), 0)


def free_now(study: Study) -> int:
    """Counts the live newcomers that the study could take before anyone else finishes."""
    design, mode = study.current_design(), Participation.Mode.LIVE
    if design.stage_sizes:
        return free_in_stage(stages.decided(design)[-1])
    free = 0
    for name, taken in _taken_where_there_is_room(study, design, mode).items():
        room = study.places_per_condition - taken
        if study.paradigm.donor_condition(name):
            room = min(room, [*donor_uses(study, design, name, mode).values()].count(0))
        free += room
    # A yoked condition to which no new donor can come still takes people, as a last resort.
    return free or len(least_filled(study, design, mode))


def _count_arms(stage: Stage, who: Q) -> Counter[str]:
    people = Participation.objects.filter(who, stage=stage.pk or 0)
    return Counter(dict(people.values_list("arm").annotate(Count("pk"))))


def waiting_for_donors(study: Study) -> list[str]:
    """Lists the yoked conditions that have room, if nobody can begin until they have a donor."""
    design, mode = study.current_design(), Participation.Mode.LIVE
    if not any(map(study.paradigm.donor_condition, design.conditions)):
        return []
    with_room = list(_taken_where_there_is_room(study, design, mode))
    if not all(map(study.paradigm.donor_condition, with_room)):
        return []
    return [] if _allow_for_donors(study, design, with_room, mode) else with_room


def donor_uses(study: Study, design: Design, condition: str, mode: str) -> dict[int, int]:
    """Maps a yoked condition's donors, earliest first, to how many place holders have each."""
    if (partner := study.paradigm.donor_condition(condition)) is None:
        return {}
    donors = _peers(study, design, partner, mode).filter(FINISHED).order_by("finished_at", "pk")
    uses = Counter(_placed(study, mode).filter(condition=condition).values_list("donor", flat=True))
    return {pk: uses[pk] for pk in donors.values_list("pk", flat=True)}


def next_donor(study: Study, design: Design, condition: str, mode: str) -> Participation | None:
    uses = donor_uses(study, design, condition, mode)
    return study.participations.get(pk=min(uses, key=uses.__getitem__)) if uses else None


def _taken_where_there_is_room(study: Study, design: Design, mode: str) -> dict[str, int]:
    taken = Counter(dict(_placed(study, mode).values_list("condition").annotate(Count("pk"))))
    most = study.places_per_condition if mode == Participation.Mode.LIVE else math.inf
    return {name: taken[name] for name in design.conditions if taken[name] < most}


def _allow_for_donors(study: Study, design: Design, with_room: list[str], mode: str) -> list[str]:
    """A yoked condition is open while it has an unused donor, and otherwise as a last resort.

    It waits for anyone who may yet become a donor, or a crowd would all get the first finisher's
    trials. If nobody may, it uses a donor again, or else hands its place to its partner.
    """
    offered, last_resort, paradigm = [], [], study.paradigm
    for name in with_room:
        partner = paradigm.donor_condition(name)
        if partner is None or 0 in (uses := donor_uses(study, design, name, mode)).values():
            offered.append(name)
        elif not _peers(study, design, partner, mode).filter(reserved()).exists():
            last_resort.append(name if uses else partner)
    return offered or last_resort


def _placed(study: Study, mode: str) -> QuerySet[Participation]:
    return study.participations.filter(FINISHED | reserved(), mode=mode)


def _peers(study: Study, design: Design, condition: str, mode: str) -> QuerySet[Participation]:
    """Selects those who have begun this condition on the same prepared material."""
    peers = study.participations.filter(mode=mode, condition=condition)
    return peers.filter(design__preparation=design.preparation_id)


def targets(study: Study) -> dict[str, int]:
    """Counts places by condition, or by stage. A follow-up has one for each first-part finisher."""
    conditions = (design := study.current_design()).conditions
    if design.stage_sizes:
        return {stages.title(n, design): size for n, size in enumerate(design.stage_sizes, start=1)}
    if study.follows_id is None:
        return dict.fromkeys(conditions, study.places_per_condition)
    invited = invitations.finishers(study).values_list("condition").annotate(Count("pk"))
    return dict.fromkeys(conditions, 0) | dict(invited)


def wanted_count(study: Study) -> int:
    """Counts the usable finishers that the study still needs."""
    if study.follows_id:
        under_way = study.live.filter(reserved())
        return invitations.awaited(study).count() + under_way.count()
    conditions = (design := study.current_design()).conditions
    if design.stage_sizes:
        total = totals(by_condition(study))
        return total["target"] - total["filled"]
    finishers = study.live.filter(USABLE)
    counts = dict(finishers.values_list("condition").annotate(Count("pk")))
    return sum(max(study.places_per_condition - counts.get(name, 0), 0) for name in conditions)


def turn(study: Study, design: Design, condition: str, mode: str) -> int:
    return _peers(study, design, condition, mode).count()


def surplus_ids(study: Study) -> set[int]:
    """Finds the usable finishers who came in after their condition or stage had its number."""
    if study.follows_id:
        return set()
    finishers, sizes = study.live.filter(USABLE), study.current_design().stage_sizes
    group = "stage__number" if sizes else "condition"
    so_far: Counter[Any] = Counter()
    surplus = set()
    for pk, key in finishers.order_by("finished_at", "pk").values_list("pk", group):
        so_far[key] += 1
        if so_far[key] > (sizes[key - 1] if sizes else study.places_per_condition):
            surplus.add(pk)
    return surplus


def by_condition(study: Study) -> dict[str, Counter[str]]:
    """Counts what became of the live participants who started each condition, or each stage."""
    design = study.current_design()
    group = "stage__number" if design.stage_sizes else "condition"
    rows: Any = study.live.values(group).annotate(
        started=Count("pk"),
        finished=Count("pk", filter=USABLE),
        under_way=Count("pk", filter=reserved()),
        excluded=Count("pk", filter=EXCLUDED),
    )
    table = {name: Counter(target=target) for name, target in targets(study).items()}
    for row in rows:
        key = row.pop(group)
        counts = table.setdefault(
            stages.title(key, design) if design.stage_sizes else key, Counter()
        )
        counts.update(row)
        counts["lost"] = row["started"] - row["finished"] - row["under_way"] - row["excluded"]
        counts["filled"] = min(row["finished"], counts["target"])
        counts["surplus"] = 0 if study.follows_id else row["finished"] - counts["filled"]
    if design.stage_sizes:
        # A stage that has closed stays filled, whoever is excluded from it later.
        for counts in [*table.values()][: max(study.stages.filter(mode="live").count() - 1, 0)]:
            counts["filled"] = counts["target"]
    return table


def totals(conditions: dict[str, Counter[str]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for counts in conditions.values():
        total.update(counts)
    return total
