from datetime import UTC, datetime, timedelta

import pytest

from experiments.monitoring import charts, summaries
from tests.support.api import Visitor
from tests.support.studies import let_time_pass

FIRST = datetime(2026, 3, 29, 0, 59, 59, tzinfo=UTC)


@pytest.fixture
def people(study):
    """One has finished, one has left during the instructions, and one is under way."""
    visitors = [Visitor(study).enrol() for _ in range(3)]
    visitors[0].complete()
    let_time_pass(study.live.filter(number=2), hours=1)
    return study.live


@pytest.mark.parametrize(
    ("later", "width", "first", "last_index"),
    [
        (timedelta(seconds=1), "1 minute", "29 Mar, 00:59", 1),
        (timedelta(minutes=59), "2 minutes", "29 Mar, 00:58", 30),
        (timedelta(days=2), "1 hour", "29 Mar, 00:00", 48),
        (timedelta(days=50), "1 day", "29 Mar 2026", 50),
    ],
)
def test_each_arrival_is_in_the_column_of_its_time(study, people, later, width, first, last_index):
    people.update(started_at=FIRST)
    people.filter(number=3).update(started_at=FIRST + later)
    chart = charts.arrivals(study)
    assert (chart.ends[0], chart.most) == (first, 2)
    assert f"Each column is {width}," in chart.note
    assert {n: bar.text for n, bar in enumerate(chart.bars) if bar.total} == {
        0: "1 finished, 1 did not finish",
        last_index: "1 under way",
    }


def test_someone_who_is_under_way_has_not_stopped(study, people):
    [bar] = charts.stops(summaries.by_phase(study), people.count()).bars
    assert (bar.counts["left"], bar.text) == (1, "1 (33%)")
