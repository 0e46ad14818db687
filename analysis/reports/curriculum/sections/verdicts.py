"""This section gives the verdict on each group of people with each machine."""

from collections.abc import Iterator
from itertools import compress

from analysis.reports.curriculum import verdict_sentences
from analysis.reports.curriculum.findings import Findings
from analysis.reports.curriculum.verdicts import AGREE, CANNOT_TELL, Verdict
from analysis.reports.page import Section, Table
from analysis.stats.formatting import number, span

from .wording import UNKNOWN, first_stage_only, least_p, marked_p

HEADER = ["Machine", "Verdict", "ρ (95% interval)", "Ceiling (95% interval)", "Corrected p"]
HEADER += ["ρ as a share of the ceiling", "People to decide (chance)"]
CAPTION = (
    "Above, each point is an order. Below is the correlation of people's ranking with each "
    "machine's, and the ceiling that noise sets on it, with 95% intervals."
)
RULES = (
    "They agree if ρ is higher than chance gives when the class names are swapped, with p "
    "corrected for picking the closest machine. They do not agree if ρ's interval ends below half "
    "of the ceiling's lower end. The ceiling is the ρ that noise would leave if the two truly "
    "ranked alike."
)


def with_machines(findings: Findings) -> Iterator[Section]:
    if not findings.source_set.by_kind("learner", "designer"):
        return
    paragraphs, shown, statistics = [], [], []
    for people in findings.people:
        if people.search:
            # A staged study opens with its confirmation, so its verdict has not been given yet.
            said = verdict_sentences.of_people(findings, people, findings.name_of(people))
            paragraphs.append(" ".join(said))
        found = findings.verdicts_of(people, "learner", "designer")
        rows = [_row(each) for each in sorted(found, key=lambda each: -each.pair.rho.value)]
        used = [any(column) for column in zip(*rows, strict=True)]
        header, *rows = (list(compress(row, used)) for row in [HEADER, *rows])
        shown.append(Table(f"{people.name}, by final accuracy", header, rows, "agreement", 2))
        statistics += [each.pair.rho for each in found]
    if statistics:
        paragraphs += [RULES, *least_p(statistics)]
    if paragraphs:
        paragraphs += first_stage_only(findings)
        yield Section("People against each machine", paragraphs, {"closest": CAPTION}, shown)


def _row(verdict: Verdict) -> list[str]:
    pair, share, need = verdict.pair, verdict.share_of_ceiling, verdict.need
    ceiling = UNKNOWN
    if pair.ceiling is not None and pair.ceiling_interval:
        ceiling = f"{number(pair.ceiling)} ({span(*pair.ceiling_interval)})"
    needed = "no number would" if verdict.evidence else UNKNOWN * (verdict.said == CANNOT_TELL)
    return [
        *(pair.b.name, verdict.said, verdict_sentences.with_interval(pair.rho), ceiling),
        marked_p(pair.rho),
        f"{share:.0%}" if share and verdict.said == AGREE else "",
        f"{need.people:,} ({need.chance:.0%})" if need else needed,
    ]
