"""This module writes the estimates as the page's tables, and says which columns a design has."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from statistics import fmean

from analysis.reports.page import Table
from analysis.stats import formatting
from analysis.stats.contrasts import Estimate
from experiments.paradigms.teaching.arms import Arm
from experiments.paradigms.teaching.settings import Settings

from .criterion import Attainment
from .people import Person
from .results import Outcome
from .yoking import Comparison

NO_DATA = "no data"
# More measures than this would be too wide for the page, and go into further tables.
MEANS_PER_TABLE, DIFFERENCES_PER_TABLE = 4, 3


@dataclass(frozen=True)
class Column:
    measure: str
    title: str
    decimals: int = 1
    limits: tuple[float, float] = (-inf, inf)

    def write(self, estimate: Estimate | None, *, is_difference: bool = False) -> str:
        if estimate is None:
            return NO_DATA
        least, most = (-inf, inf) if is_difference else self.limits
        interval = "no interval"
        if estimate.low is not None and estimate.high is not None:
            low, high = max(estimate.low, least), min(estimate.high, most)
            interval = formatting.span(low, high, self.decimals)
        return f"{formatting.number(estimate.value, self.decimals)} ({interval})"


PERCENT, POSITIVE = (0, 100), (0, inf)
NEW = Column("accuracy", "New images (%)", limits=PERCENT)
TAUGHT = Column("old_test_accuracy", "Taught images (%)", limits=PERCENT)
PRETEST = Column("pretest_accuracy", "Pre-test (%)", limits=PERCENT)
GAIN = Column("gain", "Gain (points)", limits=(-100, 100))
D_PRIME, BIAS = Column("d_prime", "d′", 2), Column("criterion", "Bias (c)", 2)
TRIALS = Column("teaching_trials_taken", "Teaching trials taken", limits=POSITIVE)
ERRORS = Column("errors", "Errors", limits=POSITIVE)
ERROR_RATE = Column("error_percent", "Error rate (%)", limits=PERCENT)
TIME = Column("teaching_time_s", "Teaching time (s)", limits=POSITIVE)
REVIEWING = [
    Column("review_time_s", "Of which reviewing (s)", limits=POSITIVE),
    Column("reviews", "Reviews", limits=POSITIVE),
]
TESTS = (NEW, TAUGHT)


def score_columns(versions: Sequence[Settings]) -> list[Column]:
    """List the scores that any of the versions has. The first is the study's main outcome."""
    columns = {
        NEW: any(each.test_trials for each in versions),
        TAUGHT: any(each.old_test_trials for each in versions),
    }
    if not any(columns.values()):
        columns = {ERROR_RATE: True, ERRORS: True}
    has_target = any(each.test_trials and each.target_class for each in versions)
    columns |= {
        PRETEST: any(each.pretest_trials for each in versions),
        GAIN: any(each.pretest_trials and each.test_trials for each in versions),
        D_PRIME: has_target,
        BIAS: has_target,
        TRIALS: any(each.criterion_trials for each in versions),
    }
    return [column for column, is_given in columns.items() if is_given]


def measured_columns(people: Sequence[Person]) -> list[Column]:
    """List the scores that anyone in a table of trials has, with the main outcome first."""

    def values(column: Column) -> set[float | None]:
        return {each.measures.get(column.measure) for each in people} - {None}

    columns = [each for each in TESTS if values(each)] or [ERROR_RATE, ERRORS]
    columns += [each for each in (PRETEST, GAIN) if values(each)]
    return columns + [TRIALS] * (len(values(TRIALS)) > 1)


def means(outcomes: Mapping[Column, Outcome], counts: Mapping[Arm, int]) -> list[Table]:
    rows = [
        [
            *(str(arm), f"{count:,}"),
            *(
                "" if column in REVIEWING and not arm.review else column.write(outcome.mean(arm))
                for column, outcome in outcomes.items()
            ),
        ]
        for arm, count in counts.items()
    ]
    header = ["Condition", "People", *(column.title for column in outcomes)]
    return _split(Table("Means, with 95% intervals", header, rows, "scores"), 2, MEANS_PER_TABLE)


def differences(estimates: Mapping[Column, Mapping[str, Estimate]]) -> list[Table]:
    names = dict.fromkeys(name for each in estimates.values() for name in each)
    rows = [[name, *_tested(estimates, name)] for name in names]
    header = ["Difference", *_tested_header(estimates)]
    whole = Table("Differences, with 95% intervals", header, rows, "differences")
    return _split(whole, 1, 2 * DIFFERENCES_PER_TABLE) if rows else []


def yoked(
    compared: Sequence[Comparison], estimates: Mapping[Column, Mapping[str, Estimate]]
) -> list[Table]:
    main, rows = next(iter(estimates)), []
    for each in compared:
        scores = each.scores(main.measure)
        sides = [formatting.number(fmean(side), 1) for side in zip(*scores, strict=True)]
        counts = len(scores), each.donor_unusable + each.donor_in_other_version
        rows.append(
            [
                each.name,
                *map(str, counts),
                *(sides or [NO_DATA] * 2),
                *_tested(estimates, each.name),
            ]
        )
    header = ["Adaptive teacher", "Pairs", "Left out", "Adaptive (%)", "Yoked (%)"]
    header += _tested_header(estimates, "Difference: ")
    title = "Adaptive less yoked, within pairs, with 95% intervals"
    return _split(Table(title, header, rows, "differences"), 5, 2, 2 * DIFFERENCES_PER_TABLE)


def to_criterion(attained: Mapping[Arm, Attainment], tests: Mapping[Column, Outcome]) -> Table:
    rows = [
        [
            str(arm),
            *(f"{n:,}" for n in (each.people, each.reached, each.ran_out, each.stopped)),
            "{} ({})".format(*median(each)),
            *(column.write(outcome.mean(arm)) for column, outcome in tests.items()),
        ]
        for arm, each in attained.items()
    ]
    header = ["Condition", "Began", "Reached it", "Ran out of trials", "Gave up, or under way"]
    header += ["Median trials", *(column.title for column in tests)]
    return Table("Who reached the criterion, with 95% intervals", header, rows)


def median(attainment: Attainment) -> tuple[str, str]:
    """Write the median and its interval."""
    beyond = f"over {attainment.curve.trials[-1]:,.0f}"
    value, low, high = (beyond if t is None else f"{t:,.0f}" for t in attainment.curve.median)
    # Like a mean, a median has no interval where nobody differs.
    has_interval = attainment.reached and len(attainment.curve.trials) > 1 and low != beyond
    return value, f"{low} to {high}" if has_interval else "no interval"


def _split(table: Table, opening: int, width: int, later_width: int = 0) -> list[Table]:
    """The first table has the opening columns and `width` more. The others repeat the names."""
    step, end = later_width or width, opening + width
    parts = [slice(1, end), *(slice(at, at + step) for at in range(end, len(table.header), step))]
    return [
        replace(
            table,
            title="Further measures" if number else table.title,
            header=[table.header[0], *table.header[part]],
            rows=[[row[0], *row[part]] for row in table.rows],
        )
        for number, part in enumerate(parts)
    ]


def _tested_header(columns: Iterable[Column], prefix: str = "") -> list[str]:
    return [each for column in columns for each in (prefix + column.title, "Corrected p")]


def _tested(estimates: Mapping[Column, Mapping[str, Estimate]], name: str) -> Iterator[str]:
    for column, own in estimates.items():
        yield column.write(found := own.get(name), is_difference=True)
        yield formatting.p_value(found.p_corrected) if found else ""
