"""This section says who dropped out or was excluded, and what that changes."""

from collections.abc import Iterator

from analysis.reports.curriculum import profiles, tables
from analysis.reports.curriculum.findings import Findings
from analysis.reports.page import Section, Table
from analysis.stats.effectiveness import MEASURES
from analysis.stats.formatting import number, p_phrase, p_value
from analysis.stats.rankings import MIN_CURRICULA

from .wording import or_unknown


def attrition(findings: Findings) -> Iterator[Section]:
    if not (people := findings.source_set.by_kind("people")):
        return
    header = ["Began", "Usable", "No score", "Dropped out", "Under way", "Excluded"]
    totals, shown = [], []
    for source in people:
        rows = list(tables.attrition(findings, source))
        sums = [f"{sum(column):,}" for column in list(zip(*rows, strict=True))[1:]]
        totals.append([source.name, *sums, p_value(findings.profiles[source].p_attrition)])
        title = f"{source.name}, by curriculum"
        shown.append(Table(title, ["Curriculum", *header], rows, "attrition", is_secondary=True))
    paragraphs = [
        "Only usable finishers count. Those who were screened out, timed out, withdrew or were "
        "erased are among the dropouts, and so are those whose submission was returned, timed out "
        "or rejected. p tests whether some curricula lose more people than others. A results table "
        "lacks anyone who left before the end of the first test."
    ]
    if findings.confirmations:
        paragraphs.append("In a staged study, that test compares curricula within each stage.")
    shown.insert(0, Table("In all", ["Source", *header, "p"], totals, "attrition"))
    if findings.with_excluded:
        without, counted = _main_results(findings), _main_results(findings.with_excluded)
        rows = [[*key, without.get(key, "–"), counted.get(key, "–")] for key in counted | without]
        header = ["Source", "Result", "Without the excluded", "With them"]
        title = "With and without the excluded (corrected p)"
        shown.append(Table(title, header, rows, "agreement-with-excluded", 2))
    else:
        paragraphs.append("No finisher with a score was excluded, so exclusions change no result.")
    yield Section("Dropout and exclusions", paragraphs, tables=shown)


def _main_results(findings: Findings) -> dict[tuple[str, str], str]:
    results = {}
    for source in findings.source_set.by_kind("people"):
        profile, name = findings.profiles[source], source.name
        if (result := findings.confirmations.get(source)) and (test := result.comparison):
            cell = f"{number(100 * test.difference, 1)} ({p_phrase(test.p_value)})"
            results[name, "Winner − control, in points"] = cell
        counted = "Participants in the search" if source.search else "Participants"
        results[name, counted] = f"{profiles.count_tested(source)[0]:,}"
        if source.runs and not source.search:
            results[name, "Mean α"] = number(source.runs.values[:, 0].mean(), 3)
        results[name, "Effect of order on α"] = p_phrase(profile.p_corrected)
        for measure in ("alpha", "f"):
            label = MEASURES[measure]
            if len(source.covered(measure)) >= MIN_CURRICULA:
                results[name, f"Reliability by {label}"] = or_unknown(
                    profile.reliability_of(measure)
                )
        for each in findings.verdicts_of(source, "learner", "designer"):
            rho = each.pair.rho
            cell = f"{number(rho.value)} ({p_phrase(rho.p_corrected)}): {each.said}"
            results[name, f"ρ by α with {each.pair.b.name}"] = cell
    for contrast in (each for each in findings.contrasts if each.measure == "alpha"):
        key = contrast.people.name, f"α, {contrast.name}"
        estimate = contrast.estimate
        results[key] = f"{number(estimate.value, 3)} ({p_phrase(estimate.p_corrected)})"
    return results
