"""This module says in plain words what a teaching study found. A report opens with it."""

from collections.abc import Iterator

from analysis.stats.contrasts import Estimate
from analysis.stats.formatting import listing, number, p_phrase, span
from analysis.stats.permutations import SIGNIFICANCE
from core.words import counted

from . import results, tables
from .findings import Findings
from .tables import Column

MAX_NAMED = 4
# A score this many points from chance or from 100% is at floor or at ceiling.
MARGIN = 2
OPENINGS = {
    tables.NEW: "In the test on new images, accuracy was",
    tables.TAUGHT: "In the test on images that had been taught, accuracy was",
    tables.ERROR_RATE: "This design has no test. During teaching, the error rate was",
}


def paragraphs(found: Findings) -> list[list[str]]:
    """Each paragraph is a list of sentences. The first gives the verdict on the main outcome."""
    if not found.outcomes[found.main].groups:
        return [["Nobody has a score yet."]]
    main = [*_floor_or_ceiling(found), *_verdict(found), *_main_levels(found)]
    others = [*_effects(found), *_yoked(found), *_criterion(found)]
    return list(filter(None, [main, others]))


def _floor_or_ceiling(found: Findings) -> Iterator[str]:
    means = {arm: each.mean for arm, each in found.outcomes[found.main].groups.items()}
    rights = {arm: mean if found.has_test else 100 - mean for arm, mean in means.items()}
    limits = {"floor": (found.chance_percent, "guessing"), "ceiling": (100, "100%")}
    for name, (limit, words) in limits.items():
        near = [str(arm) for arm, e in rights.items() if limit and abs(e - limit) <= MARGIN + 1e-9]
        where = f"at {name}, within {MARGIN} points of {words}"
        if len(near) >= 0.9 * len(rights):
            hides = ", which would hide any difference between conditions" * (len(rights) > 1)
            yield f"Accuracy is {where}{hides}."
        elif near:
            yield f"Accuracy in {listing(near, MAX_NAMED)} is {where}."


def _verdict(found: Findings) -> Iterator[str]:
    pairs, measure = found.pairs[found.main], "accuracy" if found.has_test else "error rate"
    by_size = sorted(pairs, key=lambda name: -abs(pairs[name].value))
    tested = [name for name in by_size if pairs[name].p_value is not None]
    if clear := [name for name in tested if _is_clear(pairs[name].p_corrected)]:
        yield f"There is a clear difference in {measure}: {_gap(found, clear[0])}."
        if more := len(clear[1:]):
            verb = "differs" if more == 1 else "differ"
            yield f"Of the other pairs of conditions, {more} clearly {verb}."
    elif tested:
        aside = ", leaving aside the yoked pairs" if found.yoked and found.has_test else ""
        subject = "The two conditions do not" if len(found.arms) == 2 else "No two conditions"
        yield f"{subject} clearly differ in {measure}{aside}."
        widest = "at the widest" if len(pairs) > 1 else "in these data"
        yield f"That does not show that they are equal: {widest}, {_gap(found, tested[0])}."
    elif pairs:
        yield "Too few people or teaching sets differ yet for a test of the conditions."


def _main_levels(found: Findings) -> Iterator[str]:
    levels = _levels(found, found.main, "%")
    if not found.has_test and found.attainments:
        errors = _levels(found, tables.ERRORS, "")
        yield f"This design has no test. The mean number of errors was {errors}."
        yield f"Over all the trials that they could have had, the error rate was {levels}."
    elif found.has_test and found.chance_percent:
        yield f"{OPENINGS[found.main]} {levels}, where guessing gives {found.chance_percent:.0f}%."
    else:
        yield f"{OPENINGS[found.main]} {levels}."
    if not found.has_test and len(found.arms) > 1 and found.distortions:
        distorted = [str(arm) for arm in found.arms if arm not in found.undistorted]
        yield (
            f"The errors of {listing(distorted)} depend on what was shown, so only a test could "
            "say whether those people learned more or less than others."
        )


def _effects(found: Findings) -> Iterator[str]:
    effects = found.effects[found.main]
    if clear := [name for name, each in effects.items() if _is_clear(each.p_corrected)]:
        named = [f"“{name}” ({number(effects[name].value, 1)} points)" for name in clear]
        yield f"Of the separate effects, {listing(named, MAX_NAMED)} stood out from chance."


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
        pairs = counted(len(each.scores(found.main.measure)), "pair")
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
    began = counted(sum(each.people for each in attained.values()), "person", "people")
    yield f"Of {began} who began the teaching with a criterion, {reached:,} reached it."
    if reached and len(attained) <= MAX_NAMED and not found.has_test:
        medians = [
            tables.median(each)[0] + f" in {arm}" * (len(found.arms) > 1)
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
    if (
        (clear or not found.has_test)
        and len(attained) > 1
        and not attained.keys() <= set(found.undistorted)
    ):
        yield "The criterion may be harder in some conditions, so sooner need not be better."


def _levels(found: Findings, column: Column, unit: str) -> str:
    groups = found.outcomes[column].groups
    ranked = sorted(groups, key=lambda arm: -groups[arm].mean)
    values = {arm: f"{number(groups[arm].mean, 1)}{unit}" for arm in ranked}
    if len(groups) == len(found.arms) and len(set(values.values())) == 1:
        return values[ranked[0]] + " in every condition" * (len(groups) > 1)
    levels = [f"{value} in {arm}" for arm, value in values.items()]
    return listing(levels) if len(levels) <= MAX_NAMED else f"between {levels[-1]} and {levels[0]}"


def _gap(found: Findings, name: str) -> str:
    difference = found.pairs[found.main][name]
    pair = next(each for each in results.pairs(found.arms) if results.pair_name(*each) == name)
    lower, higher = pair[:: 1 if difference.value >= 0 else -1]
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
