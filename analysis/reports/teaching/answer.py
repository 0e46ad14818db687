"""This module says in plain words what a teaching study found. The page opens with it."""

from collections.abc import Iterator

from analysis.stats.contrasts import Estimate
from analysis.stats.formatting import count, listing, number, p_phrase, span
from analysis.stats.permutations import SIGNIFICANCE

from . import tables
from .findings import Findings
from .tables import Column

MAX_NAMED = 4
OPENINGS = {
    tables.NEW: "In the test on new images, accuracy was",
    tables.TAUGHT: "In the test on images that had been taught, accuracy was",
    tables.ERROR_RATE: "This design has no test. During teaching, the error rate was",
}


def paragraphs(found: Findings) -> list[str]:
    parts = _main(found), _yoked(found), _criterion(found), _other_tests(found)
    return list(filter(None, map(" ".join, parts)))


def _main(found: Findings) -> Iterator[str]:
    if not found.outcomes[found.main].groups:
        return
    if not found.has_test and tables.TRIALS in found.scores:
        errors, rates = _levels(found, tables.ERRORS, ""), _levels(found, found.main, "%")
        yield f"This design has no test. The mean number of errors was {errors}."
        yield f"Over all the trials that they could have had, the error rate was {rates}."
    else:
        yield f"{OPENINGS[found.main]} {_levels(found, found.main, '%')}."
    if found.has_test and found.chance_percent:
        yield f"Guessing would give {found.chance_percent:.0f}%."
    if not found.has_test and len(found.arms) > 1 and found.distortions:
        distorted = [str(arm) for arm in found.arms if arm not in found.undistorted]
        yield (
            f"The errors of {listing(distorted)} depend on what was shown, so only a test could "
            "say whether those people learned more or less than others."
        )
    pairs = found.pairs[found.main]
    by_size = sorted(pairs, key=lambda name: -abs(pairs[name].value))
    tested = [name for name in by_size if pairs[name].p_value is not None]
    if clear := [name for name in tested if _is_clear(pairs[name].p_corrected)]:
        for opening, name in zip(("There is a clear difference:", "Also,"), clear, strict=False):
            yield f"{opening} {_gap(name, pairs[name])}."
        if more := len(clear[2:]):
            yield f"The table of pairs has {count(more, 'more clear difference')}."
    elif tested:
        if len(pairs) == 1:
            verdict = "The difference is not clear:"
        else:
            aside = ", leaving aside the yoked pairs" if found.yoked and found.has_test else ""
            verdict = f"No two conditions clearly differ{aside}. At the widest,"
        yield f"{verdict} {_gap(tested[0], pairs[tested[0]])}."
        yield "That does not show that they are equal."
    elif pairs:
        yield "Too few people or teaching sets differ yet for a test of the conditions."
    effects = found.effects[found.main]
    if clear := [name for name, each in effects.items() if _is_clear(each.p_corrected)]:
        named = [f"“{name}” ({number(effects[name].value, 1)} points)" for name in clear]
        yield f"Of the separate effects, {listing(named, MAX_NAMED)} stood out from chance."
    if found.has_test and tables.TRIALS in found.scores:
        yield f"The mean length of the teaching was {_levels(found, tables.TRIALS, ' trials')}."


def _yoked(found: Findings) -> Iterator[str]:
    if not found.has_test:
        return
    said: set[str] = set()
    # A teacher's first comparison is the one that has all its pairs.
    for each in found.yoked:
        if each.teacher in said:
            continue
        said.add(each.teacher)
        lead = found.yoked_differences[found.main].get(each.name)
        if lead is None or lead.p_value is None:
            yield f"There are too few pairs yet to compare {each.teacher} with its yoked control."
            continue
        pairs = count(len(each.scores(found.main.measure)), "pair")
        side = "above" if lead.value >= 0 else "below"
        yield (
            f"In {pairs}, people taught by {each.teacher} scored {number(abs(lead.value), 1)} "
            f"points {side} those who were given the same sequence {_evidence(lead)}."
        )
        if _is_clear(lead.p_corrected):
            effect = "helped" if lead.value > 0 else "did harm"
            yield f"That suggests that adapting to the person {effect}."
        else:
            yield "So the data cannot tell whether adapting to the person helped."


def _criterion(found: Findings) -> Iterator[str]:
    if not (attained := found.attainments):
        return
    reached = sum(each.reached for each in attained.values())
    began = count(sum(each.people for each in attained.values()), "person", "people")
    yield f"Of {began} who began the teaching with a criterion, {reached:,} reached it."
    if reached and len(attained) <= MAX_NAMED:
        medians = [
            tables.median(each)["value"] + f" in {arm}" * (len(found.arms) > 1)
            for arm, each in attained.items()
        ]
        yield f"The median number of trials that it took was {listing(medians)}."
    clear = [
        f"{a} and {b} ({p_phrase(p)})"
        for (a, b), p in found.criterion_tests.items()
        if _is_clear(p) and {a, b} <= set(found.undistorted)
    ]
    if clear:
        yield f"It clearly differs between {listing(clear, MAX_NAMED)}."
    if len(attained) > 1 and not attained.keys() <= set(found.undistorted):
        yield "The criterion may be harder in some conditions, so sooner need not be better."


def _other_tests(found: Findings) -> Iterator[str]:
    measured = [column for column in found.scores[1:] if found.outcomes[column].groups]
    if tables.TAUGHT in measured:
        yield f"On images that had been taught, accuracy was {_levels(found, tables.TAUGHT, '%')}."
    if tables.GAIN in measured:
        yield f"The gain over the pre-test was {_levels(found, tables.GAIN, ' points')}."


def _levels(found: Findings, column: Column, unit: str) -> str:
    groups = found.outcomes[column].groups
    ranked = sorted(groups, key=lambda arm: -groups[arm].mean)
    values = {arm: f"{number(groups[arm].mean, 1)}{unit}" for arm in ranked}
    if len(groups) == len(found.arms) and len(set(values.values())) == 1:
        return values[ranked[0]] + " in every condition" * (len(groups) > 1)
    levels = [f"{value} in {arm}" for arm, value in values.items()]
    return listing(levels) if len(levels) <= MAX_NAMED else f"between {levels[-1]} and {levels[0]}"


def _gap(name: str, difference: Estimate) -> str:
    higher, lower = name.split(" − ")[:: 1 if difference.value >= 0 else -1]
    points = number(abs(difference.value), 1)
    return f"{higher} is {points} points above {lower} {_evidence(difference)}"


def _evidence(difference: Estimate) -> str:
    """Give the interval of the difference's size, to match a sentence that names its direction."""
    assert difference.low is not None
    assert difference.high is not None
    sign = 1 if difference.value >= 0 else -1
    low, high = sorted([sign * difference.low, sign * difference.high])
    return f"(95% interval {span(low, high, 1)}, corrected {p_phrase(difference.p_corrected)})"


def _is_clear(p_value: float | None) -> bool:
    return p_value is not None and p_value <= SIGNIFICANCE
