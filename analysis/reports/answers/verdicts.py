"""This module says in words how alike people and a machine are."""

from collections.abc import Iterator

from analysis.stats.contrasts import Estimate
from analysis.stats.formatting import listing, number, p_phrase, span
from analysis.stats.permutations import is_significant
from core.words import counted

from . import likeness
from .comparison import (
    CONFUSIONS,
    CONSISTENCY,
    DIFFICULTY,
    MAX_CONFUSED_CLASSES,
    MIN_ERRORS,
    MIN_PEOPLE_PER_IMAGE,
    Comparison,
)
from .likeness import Likeness

AGREE, WEAKLY, DO_NOT, CANNOT_TELL = "agree", "agree weakly", "do not agree", "cannot tell"
TOPICS = {
    DIFFICULTY: "which images are hard",
    CONSISTENCY: "which answers they get wrong",
    CONFUSIONS: "which classes they confuse",
}
SYMBOLS = {DIFFICULTY: "r", CONSISTENCY: "κ", CONFUSIONS: "r"}


def verdict(found: Likeness) -> str:
    machine, ceiling = found.machine, found.ceiling
    if not machine or machine.low is None or machine.high is None:
        return CANNOT_TELL
    least = ceiling.low if ceiling and ceiling.low else 0
    is_far_below = least > 0 and machine.high < least / 2
    # The interval allows for other people, and the shuffle for a lucky draw of images.
    if machine.low > 0 and is_significant(machine.p_corrected):
        return WEAKLY if is_far_below else AGREE
    return DO_NOT if is_far_below else CANNOT_TELL


def summary(compared: Comparison, machine_name: str) -> str:
    """Give all the verdicts in one sentence, for the top of a report."""
    topics = {
        each: [
            _topic(name, found)
            for name, found in compared.measures.items()
            if verdict(found) == each
        ]
        for each in (AGREE, WEAKLY, DO_NOT, CANNOT_TELL)
    }
    unknown = " or ".join(f"on {each}" for each in topics.pop(CANNOT_TELL))
    said = [f"{each} on {listing(own)}" for each, own in topics.items() if own]
    if not said:
        return f"The data cannot tell whether people and {machine_name} make the same mistakes."
    rest = f" The data cannot tell whether they agree {unknown}." if unknown else ""
    return f"People and {machine_name} {', and '.join(said)}.{rest}"


def paragraphs(compared: Comparison, machine_name: str) -> list[str]:
    people = counted(compared.people_count, "person", "people")
    opening = (
        f"In {counted(compared.answer_count, 'answer')} by {people}, "
        f"{compared.people_accuracy:.0%} were right. On the same images {machine_name} got "
        f"{compared.machine_accuracy:.0%} right."
    )
    if unmatched := compared.unmatched_count:
        opening += f" That leaves out {counted(unmatched, 'answer')} for which it has none."
    if compared.people_count < likeness.MIN_PEOPLE:
        opening += f" Intervals and verdicts need {likeness.MIN_PEOPLE} people."
    return [opening, *(" ".join(_sentences(name, compared)) for name in compared.measures)]


def with_interval(estimate: Estimate | None, decimals: int = 2) -> str:
    if estimate is None:
        return "unknown"
    if estimate.low is None or estimate.high is None:
        return number(estimate.value, decimals)
    return f"{number(estimate.value, decimals)} ({span(estimate.low, estimate.high, decimals)})"


def decimals_of(name: str) -> int:
    """A κ between people is often only a few hundredths."""
    return 3 if name == CONSISTENCY else 2


def _share(found: Likeness) -> float | None:
    """Give an agreement as a share of its ceiling, if both are clearly above 0."""
    if verdict(found) in (AGREE, WEAKLY) and found.machine and found.ceiling:
        return found.machine.value / found.ceiling.value if (found.ceiling.low or 0) > 0 else None
    return None


def _topic(name: str, found: Likeness) -> str:
    share = _share(found)
    return TOPICS[name] + (f" ({share:.0%} of the ceiling)" if share and share < 1 else "")


def _sentences(name: str, compared: Comparison) -> Iterator[str]:
    found, decimals = compared.measures[name], decimals_of(name)
    if not found.machine:
        yield f"They cannot be compared on {TOPICS[name]}, because {_obstacle(name, compared)}."
        return
    said = verdict(found)
    opening = "The data cannot tell whether they agree" if said == CANNOT_TELL else f"They {said}"
    value = with_interval(found.machine, decimals)
    cells = f"{found.cells:,} {'kinds of error' if name == CONFUSIONS else 'images'}"
    yield f"{opening} on {TOPICS[name]}: over {cells}, {SYMBOLS[name]} is {value}."
    if said == CANNOT_TELL and (found.machine.low or 0) > 0:
        luck = p_phrase(found.machine.p_corrected)
        yield f"A machine that is unlike people could get that by luck ({luck})."
    if not (ceiling := found.ceiling):
        return
    among = "Between people it is" if name == CONSISTENCY else "The ceiling is"
    yield f"{among} {with_interval(ceiling, decimals)}."
    if ceiling.low is None:
        return
    if ceiling.low <= 0:
        yield "So people do not clearly agree with each other, and this ceiling says little."
    elif (share := _share(found)) and share < 1:
        yield f"The machine reaches {share:.0%} of that."
    elif share:
        yield "So the machine is at least as like people as they are like each other."
    if name == CONSISTENCY and abs(compared.machine_accuracy - compared.people_accuracy) > 0.2:
        yield "Their accuracies are far apart, which by itself keeps κ low."


def _obstacle(name: str, compared: Comparison) -> str:
    is_sparse = compared.measures[name].cells < likeness.MIN_CELLS
    if name == DIFFICULTY and is_sparse:
        return (
            f"fewer than {likeness.MIN_CELLS} images were each answered by "
            f"{MIN_PEOPLE_PER_IMAGE} people"
        )
    if name == CONFUSIONS and is_sparse:
        return "that needs three classes"
    if name == CONFUSIONS and len(compared.people_confusions) > MAX_CONFUSED_CLASSES:
        return f"there are over {MAX_CONFUSED_CLASSES} classes"
    errors = (1 - compared.machine_accuracy) * compared.answer_count
    if name != DIFFICULTY and errors < MIN_ERRORS:
        return f"the machine made {'too few' if errors > 1e-6 else 'no'} errors"
    return "people or the machine did equally well on everything"
