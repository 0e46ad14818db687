"""The body of a report's page, as text and tables for its template."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from analysis.stats.effectiveness import MEASURES, TIE_DECIMALS
from analysis.stats.rankings import LEAST_CURRICULA
from analysis.stats.wording import count, listing, number, p_is, p_value, span
from experiments.paradigms.curriculum import curricula

from . import tables
from .agreement import Agreement, Statistic
from .findings import Findings
from .recall import TESTED_KS
from .sources import Source

SHOWN_AT_EACH_END = 3
# Longer tables are folded, and the longest are left to their files.
MAX_OPEN_ROWS, MAX_ROWS = 25, 200
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Pictured:
    """A cell that shows a curriculum, with any thumbnails of its classes."""

    tasks: curricula.Curriculum


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    file: str
    # How many of the first columns hold names.
    name_columns: int = 1
    is_minor: bool = False

    @property
    def is_folded(self) -> bool:
        return self.is_minor or len(self.rows) > MAX_OPEN_ROWS

    @property
    def is_too_long(self) -> bool:
        return len(self.rows) > MAX_ROWS


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: Sequence[str]
    # Each one's caption, by name. One that was not drawn is skipped.
    figures: dict[str, str] = field(default_factory=dict)
    tables: Sequence[Table] = ()


def body(found: Findings) -> list[Section]:
    makers = [_effectiveness, _effect, _contrasts, _agreement, _recall, _ends, _attrition]
    return [section for make in makers for section in make(found)]


def _known(value: float | None, decimals: int = 2) -> str:
    return UNKNOWN if value is None else number(value, decimals)


def _effect(found: Findings) -> Iterator[Section]:
    effects, reliabilities = [], []
    for source, profile in found.profiles.items():
        row = [source.name, f"{len(source.runs or ()):,}", f"{len(source.covered()):,}"]
        sds = [UNKNOWN] * 2
        if spread := profile.spread:
            low, high = (100 * each for each in spread.between_sd_interval)
            between = f"{number(100 * spread.between_sd, 1)} ({span(low, high, 1)})"
            sds = [between, number(100 * spread.within_sd, 1)]
        effects.append([*row, *sds, p_value(profile.p_value), p_value(profile.p_corrected)])
        if len(source.covered()) >= LEAST_CURRICULA:
            row = [source.name]
            for measure in MEASURES:
                each = profile.reliability[measure]
                is_few = each and each.curricula < LEAST_CURRICULA
                row.append(UNKNOWN if not each or is_few else number(each.value))
            row.append(span(*profile.between_seeds) if profile.between_seeds else "–")
            shares = profile.first_task.values()
            reliabilities.append(
                [*row, *(f"{s[0]:.0%} ({s[1]:.0%})" if s else "–" for s in shares)]
            )
    if not effects:
        return
    header = ["Source", "Runs", "Curricula", "SD between curricula (95% interval)", "SD within"]
    second = ["Source", "Reliability by F", "By α", "ρ between two seeds, by F"]
    second += ["Variance in F from the first task (chance)", "In α"]
    yield Section(
        "Does order matter, and would the rankings repeat?",
        [
            "The test is on final accuracy (α), and shuffles participants, or each seed's runs, "
            "among curricula. It is not made on F, which differs between curricula even for an "
            "observer who is blind to order. Standard deviations are in percentage points, and "
            "that between curricula is of their true means.",
            "Reliability is how well a ranking would agree with a repeat of the same size, from 0 "
            "to 1. Two sources cannot be expected to agree beyond the square root of the product "
            "of theirs, which is the ceiling. A designer has no noise, and counts as 1. Learners "
            "that share seeds share their noise, and so can pass it.",
        ],
        tables=[
            Table("Effect of order on α", [*header, "p", "Corrected p"], effects, "effects"),
            Table("Reliability", second, reliabilities, "reliability"),
        ],
    )


def _contrasts(found: Findings) -> Iterator[Section]:
    if not found.contrasts:
        return
    header = ["Source", "Contrast", "People", "Difference (corrected 95% interval)", "Hedges' g"]
    shown = []
    for measure in ("alpha", "f"):
        rows = []
        for each in (each for each in found.contrasts if each.measure == measure):
            low, high = each.estimate.low, each.estimate.high
            interval = "no interval" if low is None or high is None else span(low, high, 3)
            rows.append(
                [
                    *(each.people.name, each.name, " and ".join(map(str, each.counts))),
                    f"{number(each.estimate.value, 3)} ({interval})",
                    *(_known(each.hedges_g), p_value(each.estimate.p_corrected)),
                ]
            )
        title = f"Contrasts in {MEASURES[measure]}"
        shown.append(Table(title, [*header, "Corrected p"], rows, "contrasts", 2))
    yield Section(
        "Contrasts between groups of participants",
        [
            "Welch's t tests. A machine's best and worst are among the curricula that people had. "
            "Intervals and p are corrected by Bonferroni's method, apart for machines' choices, "
            "for named groups and for pairs of curricula. They speak of these curricula only."
        ],
        {"contrasts": "Differences between groups of participants, with corrected 95% intervals."},
        shown,
    )


def _with_interval(statistic: Statistic) -> str:
    interval = f" ({span(*statistic.interval)})" if statistic.interval else ""
    return number(statistic.value) + interval


def _tests(statistic: Statistic) -> str:
    if statistic.p_value is None:
        return p_value(None)
    return f"{p_value(statistic.p_corrected)} ({p_value(statistic.p_value)})"


def _agreement_row(each: Agreement) -> list[str]:
    h = each.statistics["discrepancy"]
    return [
        *(each.a.name, each.b.name, f"{each.shared:,}", _with_interval(each.rho), _tests(each.rho)),
        *(_known(each.ceiling), _with_interval(h), _known(h.chance()), _tests(h)),
    ]


def _agreement(found: Findings) -> Iterator[Section]:
    header = ["Source", "With", "Curricula", "ρ (95% interval)", "Corrected p (plain p)", "Ceiling"]
    header += ["H (95% interval)", "H by chance", "Corrected p (plain p)"]
    shown = []
    notes: dict[tuple[str, str, str], list[str]] = {}
    for is_minor, whose in ((False, ""), (True, ": the other pairs with designers")):
        for measure in ("alpha", "f"):
            rows = [
                _agreement_row(each)
                for each in found.agreements
                if each.is_meaningful and (each.measure, each.is_minor) == (measure, is_minor)
            ]
            title = f"By {MEASURES[measure]}{whose}"
            shown.append(Table(title, header, rows, "agreement", 2, is_minor))
    for each in found.agreements:
        if each.note:
            notes.setdefault((each.a.name, each.b.name, each.note), []).append(
                MEASURES[each.measure]
            )
    gaps = [[a, b, " and ".join(labels), note] for (a, b, note), labels in notes.items()]
    shown.append(
        Table("What could not be had", ["Source", "With", "By", "Why"], gaps, "agreement", 4)
    )
    random = []
    for (source, measure), statistics in found.random.items():
        summaries = map(tables.summary, statistics.values())
        cells = [f"{number(mean)} ({span(low, high)})" for mean, low, high in summaries]
        random.append([source.name, MEASURES[measure], *cells])
    header = ["Source", "By", "ρ (middle 95%)", "H (middle 95%)"]
    shown.append(Table("Against random rankings", header, random, "against-random", 2, True))

    paragraphs = [f"No two sources rank {LEAST_CURRICULA} or more of the same curricula."]
    if any(each.is_meaningful for each in found.agreements):
        paragraphs = [
            "ρ compares whole rankings. H is the share of places at which two sources' best "
            "curricula have different classes, so lower means more alike.",
            "An interval shows how a value would vary with other participants and seeds, on these "
            "classes. p asks more: whether the sources agree better than they do when one has its "
            "class names swapped. Curricula share classes, so unrelated sources often correlate, "
            "and an interval can exclude 0 while p is large. Go by p. With "
            f"{len(found.draws.relabellings):,} relabellings, it cannot be under "
            f"{1 / len(found.draws.relabellings):.3f}.",
        ]
    figures = {
        "agreement": "Agreement of pairs of sources, with 95% bootstrap intervals. One in twenty "
        "relabellings of the classes passes the tick, before any correction.",
        "discrepancy": "Discrepancy by kind of pair. A mark is one pair of sources, and a bar "
        "their mean. Random is the mean over many random rankings.",
    }
    yield Section("Do the sources agree?", paragraphs, figures, shown)


def _recall(found: Findings) -> Iterator[Section]:
    shown = []
    for each in found.recalls:
        if each.curricula < LEAST_CURRICULA:
            continue
        ks = [k for k in TESTED_KS if k in each.chance]
        rows = [["Chance", *(number(each.chance[k]) for k in ks)]]
        for designer, points in each.points.items():
            cells = {k: f"{number(p.recall)} ({p_is(p.p_corrected)})" for k, p in points.items()}
            rows.append([designer.name, *(cells.get(k, "ranks too few") for k in ks)])
        title = (
            f"Against {listing([judge.name for judge in each.judges], 10)}, by "
            f"{MEASURES[each.measure]}, over {each.curricula:,} curricula"
        )
        file = "recall" if each.judges[0].kind == "learner" else "recall-people"
        shown.append(Table(title, ["Designer", *(f"Recall@{k}" for k in ks)], rows, file))
    if shown:
        yield Section(
            "Do the designers find the best curricula?",
            [
                "Recall@K is the share of a designer's top K that is in the union of the learners' "
                "top Ks, or in people's top K. Chance is exact: the size of that union over the "
                "number of curricula. p is corrected over all the tests in its table."
            ],
            {
                "recall": "Recall@K of each designer, and chance.",
                "ablations": "Recall@K of the designer and its ablations. The dashed line is "
                "chance.",
            },
            shown,
        )


def _effectiveness(found: Findings) -> Iterator[Section]:
    sources = [each for each in found.profiles if len(each.covered())]
    if not sources:
        return
    rows = []
    for place, text in enumerate(found.gathered.catalogue.texts[: MAX_ROWS + 1]):
        rows.append([text, *(" / ".join(_scores(each, place)) or "no run" for each in sources)])
    header = ["Curriculum", *(each.name for each in sources)]
    paragraphs = [
        "α is the accuracy on all classes after the last task. β is the accuracy on the first "
        "task's classes after the first task, less that after the last. Both are averaged over a "
        "curriculum's runs, and F = 2α / (αβ + 1)."
    ]
    if lacking := [each.name for each in sources if each.confusions is None]:
        paragraphs.append(
            f"There is no confusion matrix for {listing(lacking)}, since a results table holds no "
            "single answers. A study or a stored simulation has them."
        )
    figures = {
        "effectiveness": "α, β and F. Each dot is a curriculum, darker for a higher F.",
        "curves": "Learning (above) and forgetting (below). Marks are means over curricula, and "
        "upright lines run from the lowest curriculum to the highest. The number of choices grows "
        "with each task, so chance falls.",
        "f-by-tasks": "F as if each task were the last: the mean over curricula, and their range.",
        "confusions": "Answers in the test after the last task, over all curricula.",
    }
    table = Table("α / β / F of every curriculum", header, rows, "effectiveness")
    yield Section("Learning and forgetting", paragraphs, figures, [table])


def _scores(source: Source, place: int) -> list[str]:
    """Nothing if it lacks the curriculum."""
    values = [source.scores[key][place] for key in ("alpha", "beta", "f") if key in source.scores]
    if np.isnan(values[0]):
        return []
    if source.runs is None:
        return [f"{values[0]:.4g}".replace("-", "−")]
    return ["no F" if np.isnan(value) else number(value, 3) for value in values]


def _ends(found: Findings) -> Iterator[Section]:
    shown = []
    for source in found.gathered.sources:
        by = {"f": "score"} if source.runs is None else MEASURES
        header = [
            "",
            "Curriculum",
            *(["Score"] if source.runs is None else ["α", "β", "F", "Runs"]),
        ]
        for measure in filter(source.ranks, by):
            title, rows = (
                f"{source.name}, by {by[measure]}",
                list(_end_rows(found, source, measure)),
            )
            is_minor = source.is_minor or (source.kind, measure) == ("learner", "alpha")
            shown.append(Table(title, [*header, "Tied with"], rows, "", 2, is_minor))
    if shown:
        yield Section(
            "The best and worst curricula",
            [
                "The highest of many noisy scores flatters, and the lowest does the opposite. "
                "Where reliability is low, a repeat would find others. Tied curricula are in "
                "alphabetical order."
            ],
            tables=shown,
        )


def _end_rows(found: Findings, source: Source, measure: str) -> Iterator[list[Any]]:
    scores, covered = source.scores[measure].round(TIE_DECIMALS), source.covered(measure)
    amount = min(SHOWN_AT_EACH_END, len(covered) // 2)
    for end, sign in (("Best", -1), ("Worst", 1)):
        for rank, place in enumerate(
            covered[np.argsort(sign * scores[covered], kind="stable")][:amount]
        ):
            ties = int((scores == scores[place]).sum()) - 1
            yield [
                "" if rank else end,
                Pictured(curricula.parse(found.gathered.catalogue.texts[place])),
                *_scores(source, place),
                *([] if source.runs is None else [f"{source.runs.counts[place]:,}"]),
                count(ties, "other") if ties else "",
            ]


def _attrition(found: Findings) -> Iterator[Section]:
    if not (people := found.gathered.of_kind("people")):
        return
    header = ["Began", "Usable", "No score", "Dropped out", "Under way", "Excluded"]
    totals, shown = [], []
    for source in people:
        rows = list(tables.attrition(found, source))
        sums = [f"{sum(column):,}" for column in list(zip(*rows, strict=True))[1:]]
        totals.append([source.name, *sums, p_value(found.profiles[source].p_attrition)])
        shown.append(
            Table(f"{source.name}, by curriculum", ["Curriculum", *header], rows, "attrition")
        )
    paragraphs = [
        "Only finishers who are not excluded count. Those who were screened out or timed out are "
        "among the dropouts. p tests whether some curricula lose more people than others. A "
        "results table lacks anyone who left before the end of the first test."
    ]
    shown.insert(0, Table("In all", ["Source", *header, "p"], totals, "attrition"))
    if found.with_excluded:
        without, counted = _main_results(found), _main_results(found.with_excluded)
        rows = [[*key, without.get(key, "–"), counted.get(key, "–")] for key in counted | without]
        header = ["Source", "Result", "Without the excluded", "With them"]
        title = "With and without the excluded (corrected p)"
        shown.append(Table(title, header, rows, "agreement-with-excluded", 2))
    else:
        paragraphs.append("No finisher with a score was excluded, so exclusions change no result.")
    yield Section("Dropout and exclusions", paragraphs, tables=shown)


def _main_results(found: Findings) -> dict[tuple[str, str], str]:
    results = {}
    for source in found.gathered.of_kind("people"):
        profile, name = found.profiles[source], source.name
        results[name, "Participants"] = f"{len(source.runs or ()):,}"
        if source.runs:
            results[name, "Mean α"] = number(source.runs.values[:, 0].mean(), 3)
        results[name, "Effect of order on α"] = p_is(profile.p_corrected)
        for measure in ("alpha", "f"):
            label = MEASURES[measure]
            if len(source.covered(measure)) >= LEAST_CURRICULA:
                results[name, f"Reliability by {label}"] = _known(profile.reliability_of(measure))
            for each in found.between(source, measure, "learner", "designer"):
                if not each.is_minor:
                    cell = f"{number(each.rho.value)} ({p_is(each.rho.p_corrected)})"
                    results[name, f"ρ by {label} with {each.b.name}"] = cell
    for contrast in found.contrasts:
        key = contrast.people.name, f"{MEASURES[contrast.measure]}, {contrast.name}"
        results[key] = (
            f"{number(contrast.estimate.value, 3)} ({p_is(contrast.estimate.p_corrected)})"
        )
    return results
