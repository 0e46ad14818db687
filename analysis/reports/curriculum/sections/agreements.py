"""These sections say whether sources agree, and whether designers find the best curricula."""

from collections import defaultdict
from collections.abc import Iterator

from analysis.reports.curriculum import tables, verdict_sentences
from analysis.reports.curriculum.agreement import Agreement, Statistic
from analysis.reports.curriculum.findings import Findings
from analysis.reports.curriculum.recall import TESTED_KS
from analysis.reports.curriculum.verdict_sentences import with_interval
from analysis.reports.page import Section, Table
from analysis.stats.effectiveness import MEASURES
from analysis.stats.formatting import listing, number, p_value, share, span
from analysis.stats.rankings import MIN_CURRICULA

from .wording import NO_TEST_BY_F, first_stage_only, least_p, marked_p, or_unknown

MAX_OPEN_PAIRS = 12


def agreement(findings: Findings) -> Iterator[Section]:
    if not findings.agreements:
        return
    verdicts = {(each.pair.a, each.pair.b): each.said for each in findings.verdicts}
    pairs = {
        measure: [e for e in findings.agreements if e.is_meaningful and e.measure == measure]
        for measure in MEASURES
    }
    # With people, the verdicts above have what matters most.
    is_folded = bool(findings.people) or len(pairs["alpha"]) > MAX_OPEN_PAIRS
    header = ["Source", "With", "Verdict", "Curricula", "ρ (95% interval)", "Ceiling"]
    header += ["Corrected p (plain p)", "H (95% interval)", "H by chance", "Corrected p (plain p)"]
    rows = [_by_alpha(each, verdicts[each.a, each.b]) for each in pairs["alpha"]]
    shown = [Table("By α", header, rows, "agreement", 3, is_folded)]
    header = ["Source", "With", "Curricula", "ρ (95% interval)", "Ceiling", "H (95% interval)"]
    shown.append(Table("By F", header, list(map(_by_f, pairs["f"])), "agreement", 2, True))
    notes: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for each in findings.agreements:
        if each.note:
            notes[each.a.name, each.b.name, each.note].append(MEASURES[each.measure])
    gaps = [[a, b, " and ".join(labels), note] for (a, b, note), labels in notes.items()]
    header = ["Source", "With", "By", "Why"]
    shown.append(Table("What could not be computed", header, gaps, "agreement", 4))
    random = []
    for (source, measure), statistics in findings.random.items():
        summaries = map(tables.summary, statistics.values())
        cells = [f"{number(mean)} ({span(low, high)})" for mean, low, high in summaries]
        random.append([source.name, MEASURES[measure], *cells])
    header = ["Source", "By", "ρ (middle 95%)", "H (middle 95%)"]
    shown.append(Table("Against random rankings", header, random, "against-random", 2, True))

    paragraphs = [f"No two sources rank {MIN_CURRICULA} or more of the same curricula."]
    if any(each.is_meaningful for each in findings.agreements):
        paragraphs = [
            *filter(None, [verdict_sentences.between_learners(findings)]),
            "ρ compares whole rankings. H is the share of places at which two sources' best "
            "curricula have different classes, so lower means more alike. An interval shows how a "
            "value would vary with other participants and seeds. p asks more: whether the sources "
            "agree better than they do when one has its class names swapped. Curricula share "
            "classes, so unrelated sources often correlate, and an interval can exclude 0 while p "
            "is large.",
            NO_TEST_BY_F,
            *least_p(test for each in pairs["alpha"] for test in each.statistics.values()),
        ]
    figures = {
        "agreement": "Agreement of pairs of sources, with 95% bootstrap intervals. One in twenty "
        "swaps of the class names passes the tick, before any correction.",
        "discrepancy": "Discrepancy by kind of pair. A mark is one pair of sources, and a bar "
        "their mean. Random is the mean over many random rankings.",
    }
    yield Section("Every pair of sources", paragraphs + first_stage_only(findings), figures, shown)


def recall(findings: Findings) -> Iterator[Section]:
    shown, tests = [], []
    for each in sorted(findings.recalls, key=lambda each: each.measure == "f"):
        if each.curricula < MIN_CURRICULA:
            continue
        is_tested = each.measure == "alpha"
        ks = [k for k in TESTED_KS if k in each.chance]
        rows = [["Chance", *(share(each.chance[k]) for k in ks)]]
        for designer, points in each.points.items():
            cells = {
                k: number(p.recall) + f" ({marked_p(p)})" * is_tested for k, p in points.items()
            }
            tests += [points[k] for k in ks if k in points and is_tested]
            rows.append([designer.name, *(cells.get(k, "ranks too few") for k in ks)])
        title = (
            f"Against {listing([reference.name for reference in each.references], 10)}, by "
            f"{MEASURES[each.measure]}, over {each.curricula:,} curricula"
        )
        file = "recall" if each.references[0].kind == "learner" else "recall-people"
        header = ["Designer", *(f"Recall@{k}{' (corrected p)' * is_tested}" for k in ks)]
        shown.append(Table(title, header, rows, file, is_secondary=not is_tested))
    if shown:
        yield Section(
            "Do the designers find the best curricula?",
            [
                "Recall@K is the share of a designer's top K that is in the union of the learners' "
                "top Ks, or in people's top K. Chance is exact: the size of that union over the "
                "number of curricula. p is corrected over all the tests in its table. As with ρ, "
                "there is no test by F.",
                *least_p(tests),
                *first_stage_only(findings),
            ],
            {
                "recall": "Recall@K of each designer, and chance.",
                "ablations": "Recall@K of the designer and its ablations. The dashed line is "
                "chance.",
            },
            shown,
        )


def _by_alpha(each: Agreement, verdict: str) -> list[str]:
    h = each.statistics["discrepancy"]
    return [
        *(each.a.name, each.b.name, verdict, f"{each.shared:,}", with_interval(each.rho)),
        *(or_unknown(each.ceiling), _tests(each.rho)),
        *(with_interval(h), or_unknown(h.chance()), _tests(h)),
    ]


def _by_f(each: Agreement) -> list[str]:
    return [
        *(each.a.name, each.b.name, f"{each.shared:,}", with_interval(each.rho)),
        *(or_unknown(each.ceiling), with_interval(each.statistics["discrepancy"])),
    ]


def _tests(statistic: Statistic) -> str:
    if statistic.p_value is None:
        return p_value(None)
    return f"{marked_p(statistic)} ({p_value(statistic.p_value)})"
