"""These sections say whether order matters to each source, and between groups of people."""

from collections.abc import Iterator

from analysis.reports.curriculum import effect_sentences, profiles
from analysis.reports.curriculum.findings import Findings
from analysis.reports.page import Section, Table
from analysis.stats.effectiveness import MEASURES
from analysis.stats.formatting import number, p_value, span
from analysis.stats.rankings import MIN_CURRICULA

from .wording import UNKNOWN, first_stage_only, or_unknown


def effect(findings: Findings) -> Iterator[Section]:
    effects, reliabilities = [], []
    for source, profile in findings.profiles.items():
        row = [source.name, *(f"{each:,}" for each in profiles.count_tested(source))]
        sds = [UNKNOWN] * 2
        if components := profile.components:
            low, high = (100 * each for each in components.between_sd_interval)
            between = f"{number(100 * components.between_sd, 1)} ({span(low, high, 1)})"
            sds = [between, number(100 * components.within_sd, 1)]
        effects.append([*row, *sds, p_value(profile.p_value), p_value(profile.p_corrected)])
        if len(source.covered()) >= MIN_CURRICULA:
            row = [source.name]
            for measure in MEASURES:
                each = profile.reliability[measure]
                is_few = each and each.curricula < MIN_CURRICULA
                row.append(UNKNOWN if not each or is_few else number(each.value))
            row.append(span(*profile.between_seeds) if profile.between_seeds else "–")
            row += [f"{s[0]:.0%} ({s[1]:.0%})" if s else "–" for s in profile.first_task.values()]
            reliabilities.append(row)
    if not effects:
        return
    header = ["Source", "Runs", "Curricula", "SD between curricula (95% interval)", "SD within"]
    second = ["Source", "Reliability by F", "By α", "ρ between two seeds, by F"]
    second += ["Variance in F from the first task (chance)", "In α"]
    yield Section(
        "Does order matter, and would the rankings repeat?",
        [
            *(
                effect_sentences.of_people(findings, e, findings.name_of(e))
                for e in findings.people
            ),
            *effect_sentences.of_learners(findings),
            "The test is on final accuracy (α), and shuffles participants, or each seed's runs, "
            "among curricula. It is not made on F, which differs between curricula even for an "
            "observer who is blind to order. Standard deviations are in percentage points, and "
            "that between curricula is of their true means.",
            "Reliability is how well a ranking would agree with a repeat of the same size, from 0 "
            "to 1. Two sources cannot be expected to agree beyond the square root of the product "
            "of theirs, which is the ceiling. A designer has no noise, and counts as 1. Learners "
            "that share seeds share their noise, and so can pass it.",
            *[
                "In a staged study the test shuffles people within each stage of the search, and "
                "leaves out the confirmation. Its standard deviations and reliability are of "
                "stage 1 alone, and are unknown if no order had two people there."
            ]
            * bool(findings.confirmations),
        ],
        tables=[
            Table("Effect of order on α", [*header, "p", "Corrected p"], effects, "effects"),
            Table("Reliability", second, reliabilities, "reliability"),
        ],
    )


def contrasts(findings: Findings) -> Iterator[Section]:
    if not findings.contrasts:
        return
    by_alpha, by_f = [], []
    for each in findings.contrasts:
        estimate, row = each.estimate, [each.people.name, each.name]
        row.append(" and ".join(map(str, each.counts)))
        if each.measure == "f":
            by_f.append([*row, number(estimate.value, 3)])
            continue
        low, high = estimate.low, estimate.high
        interval = "no interval" if low is None or high is None else span(low, high, 3)
        row.append(f"{number(estimate.value, 3)} ({interval})")
        by_alpha.append([*row, or_unknown(each.hedges_g), p_value(estimate.p_corrected)])
    names = ["Source", "Contrast", "People"]
    header = [*names, "Difference (corrected 95% interval)", "Hedges' g", "Corrected p"]
    shown = [
        Table("Contrasts in α", header, by_alpha, "contrasts", 2),
        Table("Differences in F", [*names, "Difference"], by_f, "contrasts", 2, True),
    ]
    yield Section(
        "Contrasts between groups of participants",
        [
            "Welch's t tests. A machine's best and worst are among the curricula that people had. "
            "Intervals and p are corrected by Bonferroni's method, apart for machines' choices, "
            "for named groups and for pairs of curricula. They speak of these curricula only. "
            "There is no test of F, which differs between curricula even if order has no effect.",
            *first_stage_only(findings),
        ],
        {"contrasts": "Differences between groups of participants, with corrected 95% intervals."},
        shown,
    )
