"""Works out the bars of the monitor's charts, which its templates draw as boxes."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import CharField, Count, Q
from django.db.models.functions import Cast, Left
from django.utils import timezone
from django.utils.timesince import timesince

from core.words import counted
from experiments.models import Participation, Study

Status = Participation.Status
MAX_COLUMNS = 60
# Each width of a column of arrivals is in minutes, and divides the next whole hour or day.
WIDTHS = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440)
ARRIVALS = {"finished": "Finished", "under-way": "Under way", "left": "Did not finish"}
STOPS = {
    "left": "Left",
    "screened-out": "Screened out",
    "withdrew": "Withdrew",
    "incomplete": "Lost data",
}
PLACES = {"finished": "Usable finishers", "under-way": "Under way"}


class Bar(NamedTuple):
    label: str
    # Each series maps to its count.
    counts: Mapping[str, int]
    text: str

    @property
    def total(self) -> int:
        return sum(self.counts.values())


class Chart(NamedTuple):
    bars: list[Bar]
    # A bar of this count is as long as the chart.
    most: int
    # Each series maps to its title.
    legend: Mapping[str, str]
    note: str = ""
    # These label the two ends of the axis along which columns stand.
    ends: Sequence[str] = ()


def arrivals(study: Study) -> Chart | None:
    """Counts those who began in each interval, from the first arrival to the last."""
    is_under_way = Q(status=Status.IN_PROGRESS, reserved_until__gt=timezone.now())
    # Both databases write a time in UTC from its year on. SQLite would run Trunc in Python.
    minutes: Any = study.live.values_list(Left(Cast("started_at", CharField()), 16)).annotate(
        Count("pk"),
        finished=Count("pk", filter=Q(status=Status.FINISHED) | Q(had_finished=True)),
        under_way=Count("pk", filter=is_under_way),
    )
    rows = {
        int(datetime.fromisoformat(f"{text}Z").timestamp()) // 60: counts
        for text, *counts in minutes
    }
    if not rows:
        return None
    width = _column_width(max(rows) - min(rows))
    columns: dict[int, Counter[str]] = defaultdict(Counter)
    for minute, (began, finished, under_way) in rows.items():
        counts = finished, under_way, began - finished - under_way
        columns[minute // width].update(dict(zip(ARRIVALS, counts, strict=True)))
    # A few arrivals would otherwise fill the chart as one wide block.
    numbers = range(min(columns), max(max(columns) + 1, min(columns) + MAX_COLUMNS // 3))
    times = [datetime.fromtimestamp(60 * width * n, UTC) for n in [*numbers, numbers.stop]]
    labels = [
        f"{at.day} {at:%b %Y}" if width >= 1440 else f"{at.day} {at:%b, %H:%M}" for at in times
    ]
    bars = [
        Bar(label, dict(columns[n]), _in_words(columns[n], ARRIVALS))
        for n, label in zip(numbers, labels, strict=False)
    ]
    last = datetime.fromtimestamp(60 * max(rows), UTC)
    is_recent = timezone.now() - last < timedelta(minutes=2)
    when = "just now" if is_recent else f"{timesince(last, depth=1)} ago"
    note = f"Each column is {_in_largest_unit(width)}, in UTC. The last person began {when}."
    return Chart(bars, max(bar.total for bar in bars), ARRIVALS, note, [labels[0], labels[-1]])


def stops(phases: Sequence[Mapping[str, Any]], began: int) -> Chart | None:
    """Takes the rows of `summaries.by_phase`, and leaves out those who are still under way."""
    bars = []
    for row in phases:
        counts = {series: row[series.replace("-", "_")] for series in STOPS}
        if total := sum(counts.values()):
            share = f"{total / began:.0%}" if 100 * total >= began else "<1%"
            bars.append(Bar(row["phase"] or "Not recorded", counts, f"{total:,} ({share})"))
    if not bars:
        return None
    legend = {key: title for key, title in STOPS.items() if any(b.counts[key] for b in bars)}
    stopped = sum(bar.total for bar in bars)
    note = f"Of {began:,} who began, {stopped:,} stopped. Each bar is the last phase they reached."
    return Chart(bars, max(bar.total for bar in bars), legend, note)


def balance(conditions: Sequence[tuple[str, Counter[str]]]) -> Chart:
    """Takes the items of `places.by_condition`."""
    bars = [
        Bar(
            name,
            {"finished": counts["finished"], "under-way": counts["under_way"]},
            f"{counts['finished']:,} of {counts['target']:,}",
        )
        for name, counts in conditions
    ]
    most = max(1, *(bar.total for bar in bars), *(counts["target"] for _, counts in conditions))
    return Chart(bars, most, PLACES)


def histogram(bins: Sequence[tuple[float, float, int]], unit: str) -> Chart:
    bars = [
        Bar(f"{low:.0f}–{high:.0f}{unit}", {"finished": count}, f"{count:,}")
        for low, high, count in bins
    ]
    # The last bin may be wider than the rest, so the axis ends with its whole range.
    return Chart(bars, max(bar.total for bar in bars), {}, "", [bars[0].label, bars[-1].label])


def _column_width(span_minutes: int) -> int:
    least = span_minutes // (MAX_COLUMNS - 1) + 1
    return next((width for width in WIDTHS if width >= least), -(-least // 1440) * 1440)


def _in_largest_unit(minutes: int) -> str:
    if days := timedelta(minutes=minutes).days:
        return counted(days, "day")
    return counted(minutes // 60, "hour") if minutes >= 60 else counted(minutes, "minute")


def _in_words(counts: Mapping[str, int], titles: Mapping[str, str]) -> str:
    return ", ".join(f"{n:,} {titles[key].lower()}" for key, n in counts.items() if n)
