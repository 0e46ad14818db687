"""The monitor's tables. For speed they read participants' summaries, and never their trials."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import Count, F, Min, Q, Sum
from django.db.models.fields.json import KT
from django.utils import timezone

from experiments.models import Event, Participation, Study
from experiments.models.usable import USABLE

from . import charts

Status = Participation.Status
LATEST_COUNT = 20
BIN_COUNT = 10


@dataclass(frozen=True)
class Histogram:
    count: int
    quartiles: list[float]
    chart: charts.Chart


def by_phase(study: Study) -> list[Any]:
    """Counts those who have not finished, by the last phase that they sent anything from."""
    is_open, is_held = Q(status=Status.IN_PROGRESS), Q(reserved_until__gt=timezone.now())
    rows = study.live.exclude(status=Status.FINISHED).filter(had_finished=False).values("phase")
    return list(
        rows.annotate(
            number=Min("phase_number"),
            under_way=Count("pk", filter=is_open & is_held),
            left=Count("pk", filter=is_open & ~is_held | Q(status=Status.TIMED_OUT)),
            screened_out=Count("pk", filter=Q(status=Status.SCREENED_OUT)),
            withdrew=Count("pk", filter=Q(status__in=[Status.WITHDRAWN, Status.ERASED])),
            incomplete=Count("pk", filter=Q(status=Status.INCOMPLETE)),
        ).order_by("number", "phase")
    )


def by_browser(study: Study) -> list[Any]:
    timed = study.live.filter(timed_trials__gt=0)
    return list(
        timed.values(browser=KT("device__browser"), os=KT("device__os"))
        .annotate(people=Count("pk"), timed=Sum("timed_trials"), mistimed=Sum("mistimed_trials"))
        .annotate(percent=100.0 * F("mistimed") / F("timed"))
        .order_by("-people", "browser", "os")[:LATEST_COUNT]
    )


def histograms(study: Study) -> tuple[Histogram | None, Histogram | None]:
    """Returns histograms of usable finishers' minutes, and of their accuracy in percent."""
    finishers = study.live.filter(USABLE)
    rows: Any = list(finishers.values_list("started_at", "finished_at", "test_accuracy"))
    minutes = [(end - start).total_seconds() / 60 for start, end, _ in rows]
    percents = [100 * accuracy for *_, accuracy in rows if accuracy is not None]
    # Bins are whole minutes wide, and the last takes in the few who had a long break.
    width = int(np.quantile(minutes, 0.95) // (BIN_COUNT - 1)) + 1 if minutes else 1
    return _histogram(minutes, width, " min"), _histogram(percents, 100 // BIN_COUNT, "%")


def latest(study: Study, kind: str) -> tuple[int, list[Event]]:
    """Counts the events of one kind, such as comments or errors, and returns the newest."""
    events = Event.objects.filter(participation__in=study.live.values("pk"), kind=kind)
    ids = list(events.values_list("pk", flat=True))
    newest = Event.objects.filter(pk__in=sorted(ids)[-LATEST_COUNT:])
    return len(ids), list(newest.select_related("participation").order_by("-pk"))


def _histogram(values: Sequence[float], width: int, unit: str) -> Histogram | None:
    if not values:
        return None
    counts = Counter(min(int(round(value, 6) // width), BIN_COUNT - 1) for value in values)
    ends = [*range(0, BIN_COUNT * width, width), max(BIN_COUNT * width, *values)]
    bins = [(ends[n], ends[n + 1], counts[n]) for n in range(BIN_COUNT)]
    quartiles = np.quantile(values, [0.25, 0.5, 0.75]).tolist()
    return Histogram(len(values), quartiles, charts.histogram(bins, unit))
