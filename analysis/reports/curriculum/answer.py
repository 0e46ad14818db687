"""A report opens with its answer, in about three sentences for each group of people."""

import re

from analysis.stats.formatting import listing

from . import best_order, effect_sentences, verdict_sentences
from .findings import Findings
from .levels import MARGIN
from .sources import Source

MAX_SENTENCES = 3
# Each of these is explained under the answer, if the answer or its cautions use it.
TERMS = {
    "ρ": "ρ is the correlation between two rankings of the orders, from −1 to 1.",
    "α": "α is final accuracy.",
    r"\bF\b": "F weighs final accuracy against forgetting.",
    ">": "In an order, > comes between tasks and + joins the classes of one task.",
    " at floor": "At floor means on nine orders in ten or more.",
    " at ceiling": "At ceiling means on nine orders in ten or more.",
    " point": "Points are percentage points.",
}


def title(findings: Findings) -> str:
    if not findings.source_set.by_kind("people"):
        return "Does order matter to machines, and do they agree on it?"
    if findings.confirmations or not findings.source_set.by_kind("learner", "designer"):
        return "Which order is best?"
    return "Do people and machines agree on which order is best?"


def paragraphs(findings: Findings) -> list[list[str]]:
    limits = _limits(findings)
    if not findings.people:
        return [[*limits, *_of_machines(findings)][:MAX_SENTENCES]]
    first, *others = (_of_people(findings, each) for each in findings.people)
    return [[*limits, *first], *others]


def key(opening: list[list[str]], cautions: list[str]) -> str:
    text = " ".join(map(" ".join, [*opening, cautions]))
    return " ".join(explanation for term, explanation in TERMS.items() if re.search(term, text))


def lead_figures(findings: Findings) -> list[str]:
    """Name the figures that could stand beside the answer, the fittest first."""
    if not findings.people:
        return ["final-accuracy"]
    if findings.people[0].search:
        return ["confirmation", "orders"]
    return ["closest", "contrasts", "orders"]


def _limits(findings: Findings) -> list[str]:
    """Say which sources are at floor or at ceiling, since their rankings then mean little."""
    sources, clauses = findings.source_set.sources, []
    for end in ("floor", "ceiling"):
        named = {
            level: listing([each.name for each in sources if each.level == level])
            for level in (f"at {end}", f"near {end}")
        }
        if said := ", and ".join(f"{level} for {names}" for level, names in named.items() if names):
            own = (each.chance for each in sources if each.level in named)
            chances = " or ".join(sorted({f"{each.alpha:.0%}" for each in own if each}))
            limit = f"above chance ({chances})" if end == "floor" else "below 100%"
            clauses.append(f"{said}: on most orders it is at most {100 * MARGIN:g} points {limit}")
    return [f"Final accuracy is {'; and it is '.join(clauses)}."] * bool(clauses)


def _of_people(findings: Findings, people: Source) -> list[str]:
    who = findings.name_of(people)
    if people.search:
        return best_order.of_search(findings, people, who)
    if not len(people.covered()):
        return [f"These data cannot tell which order is best, since no run of {who} is usable."]
    if not findings.source_set.by_kind("learner", "designer"):
        effect = effect_sentences.of_people(findings, people, who)
        return [effect, *best_order.of_model(findings, people, who)]
    sentences = verdict_sentences.of_people(findings, people, who)
    if len(sentences) < MAX_SENTENCES - bool(_limits(findings)):
        sentences.append(effect_sentences.in_brief(findings, people))
    return sentences


def _of_machines(findings: Findings) -> list[str]:
    sentences = effect_sentences.of_learners(findings)
    designers = findings.source_set.by_kind("designer")
    for designer in sorted(designers, key=lambda each: each.is_secondary)[:1]:
        sentences.append(verdict_sentences.of_designer(findings, designer))
    sentences = list(filter(None, [*sentences, verdict_sentences.between_learners(findings)]))
    return sentences or [
        "These data cannot tell which order is best: they have no participants, and no two "
        "machines that rank enough of the same orders."
    ]
