"""This module lists what a reader must know before trusting a teaching study's numbers."""

from collections.abc import Iterator
from statistics import median

from analysis.stats.formatting import listing
from core.words import counted
from experiments.paradigms.teaching.arms import AIDS
from experiments.paradigms.teaching.settings import Settings

from . import results, tables
from .findings import Findings

HIDDEN_S = 60


def general(found: Findings) -> Iterator[str]:
    yield from _pooling(found)
    effects = dict(results.effects(found.arms))
    for aid in AIDS:
        is_crossed = any(name.startswith(aid.capitalize()) for name in effects)
        if len({getattr(arm, aid) for arm in found.arms}) > 1 and not is_crossed:
            yield (
                f"No two conditions differ in {aid} alone, so a difference between them cannot be "
                f"put down to {aid} or to the teacher."
            )
    groups = found.outcomes[found.main].groups
    if single := [str(arm) for arm, group in groups.items() if group.has_one_set]:
        yield (
            f"Within {listing(single)}, everyone had the same teaching set. Those intervals and "
            "tests speak of that set, and not of its teacher."
        )
    if unscored := sum(person.measures[found.main.measure] is None for person in found.people):
        cause = " or their version has none" if len(found.versions) > 1 else ""
        cause = cause if found.versions else " or missing"
        yield (
            f"There is no score for {counted(unscored, 'finisher')}, because all their test trials "
            f"are flagged{cause}."
        )
    if hidden := sum((each.measures.get("hidden_time_s") or 0) > HIDDEN_S for each in found.people):
        yield (
            f"The teaching time of {counted(hidden, 'person', 'people')} includes over a minute "
            "with the tab hidden."
        )


def on_scores(found: Findings) -> Iterator[str]:
    if tables.TRIALS in found.scores and found.has_test:
        cause = "Teaching stopped at a criterion, so people" if found.versions else "People"
        yield (
            f"{cause} had unequal amounts of teaching. Read each accuracy beside the trials that "
            "it took."
        )
    if tables.TRIALS in found.scores and not found.has_test:
        yield (
            "The error rate is over all the trials that a person could have had. Those that the "
            "criterion saved them count as right."
            if found.versions
            else "People had unequal numbers of trials, and each one's error rate is over their "
            "own. If they stopped at a criterion, the number of errors is the fairer measure."
        )
    if tables.TAUGHT in found.scores:
        yield (
            "People can get a taught image right by remembering it, and teachers differ in which "
            "images they teach."
        )
    if tables.GAIN in found.scores:
        yield (
            "The gain is each person's accuracy on new images less their pre-test. The two tests "
            "have different images, so it includes any difference in how hard those are."
        )


def on_yoking(found: Findings) -> Iterator[str]:
    paired = {pair.donor.id: pair for each in found.yoked for pair in each.pairs}.values()
    lags_s = [each.started_s - pair.donor.started_s for pair in paired for each in pair.controls]
    lag = f", here by a median of {_duration(median(lags_s))}" if any(lags_s) else ""
    yield (
        f"A yoked person can start only once a donor has finished, so yoked people come later on "
        f"average{lag}. Any change in who takes part over time is mixed into the difference."
    )
    if tables.TRIALS in found.scores:
        yield (
            "A yoked person stops where their donor met the criterion. So the difference includes "
            "the worth of stopping at the right time, besides that of the choice of examples."
        )
    if reused := sum(len(pair.controls) > 1 for pair in paired):
        yield (
            f"A donor who was used more than once makes one pair, with the mean of their yoked "
            f"people. That goes for {counted(reused, 'donor')}."
        )
    if any(each.donor_unusable for each in found.yoked):
        yield (
            "Someone whose donor was erased or excluded, or no longer counts, is left out here. "
            "They still count in the other tables."
        )
    if any(each.donor_in_other_version for each in found.yoked):
        yield (
            "Someone whose donor had another version of the design is left out here, until you "
            "pool the versions."
        )


def _pooling(found: Findings) -> Iterator[str]:
    differing = [
        f"“{info.title or name.replace('_', ' ').capitalize()}”"
        for name, info in Settings.model_fields.items()
        if any(getattr(each, name) != getattr(found.versions[0], name) for each in found.versions)
    ]
    if differing:
        yield (
            f"The pooled versions differ in {listing(differing)}. If conditions had unequal shares "
            "of the versions, that is mixed into their differences."
        )


def _duration(seconds: float) -> str:
    if seconds >= 7200:
        return counted(round(seconds / 3600), "hour")
    return counted(round(seconds / 60), "minute") if seconds >= 60 else "under a minute"
