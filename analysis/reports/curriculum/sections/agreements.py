"""These sections say whether sources agree, and whether designers find the best curricula."""

from collections import defaultdict
from collections.abc import Iterator

from analysis.reports.curriculum import tables
from analysis.reports.curriculum.agreement import Agreement, Statistic
from analysis.reports.curriculum.findings import Findings
from analysis.reports.curriculum.recall import TESTED_KS
from analysis.reports.page import Section, Table
from analysis.stats.effectiveness import MEASURES
from analysis.stats.formatting import listing, number, p_phrase, p_value, share, span
from analysis.stats.rankings import MIN_CURRICULA

from .wording import first_stage_only, or_unknown


def agreement(findings: Findings) -> Iterator[Section]:
    if findings.confirmations and not findings.agreements:
        return
    header = ["Source", "With", "Curricula", "ρ (95% interval)", "Corrected p (plain p)", "Ceiling"]
    header += ["H (95% interval)", "H by chance", "Corrected p (plain p)"]
    shown = []
    notes: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for is_secondary, suffix in ((False, ""), (True, ": the other pairs with designers")):
        for measure in ("alpha", "f"):
            rows = [
                _agreement_row(each)
                for each in findings.agreements
                if each.is_meaningful
                and (each.measure, each.is_secondary) == (measure, is_secondary)
            ]
            title = f"By {MEASURES[measure]}{suffix}"
            shown.append(Table(title, header, rows, "agreement", 2, is_secondary))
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
            "ρ compares whole rankings. H is the share of places at which two sources' best "
            "curricula have different classes, so lower means more alike.",
            "An interval shows how a value would vary with other participants and seeds, on these "
            "classes. p asks more: whether the sources agree better than they do when one has its "
            "class names swapped. Curricula share classes, so unrelated sources often correlate, "
            "and an interval can exclude 0 while p is large. Go by p. With "
            f"{len(findings.draws.relabellings):,} relabellings, it cannot be under "
            f"{1 / len(findings.draws.relabellings):.3f}.",
        ]
    figures = {
        "agreement": "Agreement of pairs of sources, with 95% bootstrap intervals. One in twenty "
        "relabellings of the classes passes the tick, before any correction.",
        "discrepancy": "Discrepancy by kind of pair. A mark is one pair of sources, and a bar "
        "their mean. Random is the mean over many random rankings.",
    }
    yield Section("Do the sources agree?", paragraphs + first_stage_only(findings), figures, shown)


def recall(findings: Findings) -> Iterator[Section]:
    shown = []
    for each in findings.recalls:
        if each.curricula < MIN_CURRICULA:
            continue
        ks = [k for k in TESTED_KS if k in each.chance]
        rows = [["Chance", *(share(each.chance[k]) for k in ks)]]
        for designer, points in each.points.items():
            cells = {
                k: f"{number(p.recall)} ({p_phrase(p.p_corrected)})" for k, p in points.items()
            }
            rows.append([designer.name, *(cells.get(k, "ranks too few") for k in ks)])
        title = (
            f"Against {listing([reference.name for reference in each.references], 10)}, by "
            f"{MEASURES[each.measure]}, over {each.curricula:,} curricula"
        )
        file = "recall" if each.references[0].kind == "learner" else "recall-people"
        shown.append(Table(title, ["Designer", *(f"Recall@{k}" for k in ks)], rows, file))
    if shown:
        yield Section(
            "Do the designers find the best curricula?",
            [
                "Recall@K is the share of a designer's top K that is in the union of the learners' "
                "top Ks, or in people's top K. Chance is exact: the size of that union over the "
                "number of curricula. p is corrected over all the tests in its table.",
                *first_stage_only(findings),
            ],
            {
                "recall": "Recall@K of each designer, and chance.",
                "ablations": "Recall@K of the designer and its ablations. The dashed line is "
                "chance.",
            },
            shown,
        )


def _agreement_row(each: Agreement) -> list[str]:
    h = each.statistics["discrepancy"]
    return [
        *(each.a.name, each.b.name, f"{each.shared:,}", _with_interval(each.rho), _tests(each.rho)),
        *(or_unknown(each.ceiling), _with_interval(h), or_unknown(h.chance()), _tests(h)),
    ]


def _with_interval(statistic: Statistic) -> str:
    interval = f" ({span(*statistic.interval)})" if statistic.interval else ""
    return number(statistic.value) + interval


def _tests(statistic: Statistic) -> str:
    if statistic.p_value is None:
        return p_value(None)
    return f"{p_value(statistic.p_corrected)} ({p_value(statistic.p_value)})"
