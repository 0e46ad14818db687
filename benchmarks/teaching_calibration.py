"""Measure how often the teaching results' intervals hold the truth, and their tests reject.

Every study is simulated from a truth that is known. A line that begins with "control" is the
simpler analysis that the page avoids.
"""

import argparse
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy import stats

from analysis.reports.teaching import learning, results, yoking
from analysis.reports.teaching.people import Lesson, Person, Sample
from analysis.stats import survival
from analysis.stats.contrasts import Estimate
from analysis.stats.effectiveness import Floats
from experiments.paradigms.teaching.arms import Arm

Outcomes = Iterator[tuple[str, float | np.bool_]]
PEOPLE, SETS = 30, 10
MEDIAN_TRIALS, MAX_TRIALS = 60, 120


def yoked_study(rng: Generator) -> Outcomes:
    """No condition is better. Sequences differ as much as people, and half are used twice."""
    people: list[Person] = []
    arms = [Arm("tracking", on, yoked=yoked) for on in (False, True) for yoked in (False, True)]
    for first, (adaptive, yoked) in zip((0, 100), (arms[:2], arms[2:]), strict=True):
        qualities = rng.normal(70, 10, 20)
        # The first two donors were erased.
        for donor in range(2, 20):
            measures = {"accuracy": rng.normal(qualities[donor], 10)}
            people.append(Person(adaptive, None, measures, id=first + donor))
        for donor in np.arange(PEOPLE) % 20:
            measures = {"accuracy": rng.normal(qualities[donor], 10)}
            people.append(Person(yoked, None, measures, donor_id=first + int(donor)))
    [compared] = yoking.comparisons(Sample(people), arms[:2])
    outcome = results.outcome(people, arms, "accuracy")
    yield (
        "rejects: adaptive − yoked",
        _rejects(yoking.differences([compared], "accuracy")["tracking"]),
    )
    yield "covers: a yoked condition's mean", _covers(outcome.mean(arms[1]), 70)
    yield "rejects: review, over adaptive and yoked", _rejects(outcome.effects["Review: on − off"])
    scores = np.array([each.measures["accuracy"] for each in people], float)
    off, on = np.split(scores, 2)
    yield "control rejects: review, people as independent", stats.ttest_ind(off, on).pvalue < 0.05


def criterion_study(rng: Generator, set_sd: float) -> Outcomes:
    """Two conditions are alike. Some people run out of trials, and about a fifth give up."""

    def condition() -> survival.Times:
        sets = np.arange(PEOPLE) % SETS
        spread = rng.normal(0, set_sd, SETS)[sets] + rng.normal(0, 0.45, PEOPLE)
        needed = np.ceil(MEDIAN_TRIALS * np.exp(spread))
        patience = np.ceil(rng.exponential(5 * MEDIAN_TRIALS, PEOPLE)).clip(max=MAX_TRIALS)
        shared = sets.tolist() if set_sd else [None] * PEOPLE
        return survival.Times(np.minimum(needed, patience), needed <= patience, shared)

    one, other = condition(), condition()
    curve, kind = survival.kaplan_meier(one), "shared sets" if set_sd else "own sets"
    at = np.searchsorted(curve.trials, MEDIAN_TRIALS, side="right") - 1
    low, high = (np.inf if each is None else each for each in curve.median[1:])
    yield f"covers: survival at the median, {kind}", curve.low[at] <= 0.5 <= curve.high[at]
    yield f"covers: the median, {kind}", low <= MEDIAN_TRIALS <= high
    yield f"rejects: log-rank, {kind}", (survival.log_rank(one, other) or 1) < 0.05
    if set_sd:
        plain = stats.logrank(one.censored(), other.censored()).pvalue
        yield "control rejects: log-rank, people as independent", plain < 0.05


def learning_study(rng: Generator) -> Outcomes:
    """Accuracy rises from 50% towards 98%, at a rate that differs between people and sets."""
    arm, trials, sets = Arm("interleaved"), np.arange(100), np.arange(PEOPLE) % SETS

    def chances(spread: Floats) -> Floats:
        return np.asarray(0.98 - 0.48 * np.exp(-trials / (30 * np.exp(spread[:, None]))))

    spreads = stats.norm.ppf((np.arange(400) + 0.5) / 400) * np.hypot(0.4, 0.6)
    truth = 100 * chances(spreads).reshape(400, 10, 10).mean(axis=(0, 2))
    spread = rng.normal(0, 0.4, SETS)[sets] + rng.normal(0, 0.6, PEOPLE)
    answers = rng.random((PEOPLE, len(trials))) < chances(spread)

    def curve(lessons: list[Lesson]) -> list[learning.Point]:
        people = [Person(arm, s, {}, lesson=each) for s, each in zip(sets, lessons, strict=True)]
        return learning.curves(people, [arm], 10)[arm]

    whole = curve([Lesson(each.tolist()) for each in answers])
    yield "covers: a learning curve at 77%", _covers(whole[2].percent_right, truth[2])
    yield "covers: a learning curve at 93%", _covers(whole[9].percent_right, truth[9])

    # The same people now stop at a criterion, and the curve is judged at trials 51 to 60.
    for right, of in ((18, 20), (8, 10)):
        is_met = sliding_window_view(answers, of, axis=1).sum(axis=2) >= right
        taken = np.where(is_met.any(axis=1), is_met.argmax(axis=1) + of, len(trials))
        held = curve(
            [
                Lesson(own[:count].tolist(), spared_trials=len(trials) - count, criterion_trials=of)
                for own, count in zip(answers, taken, strict=True)
            ]
        )
        if (is_left := taken >= 60).any():
            rule, left = f"{right} of {of}", answers[is_left, 50:60].mean()
            yield f"bias: people held, {rule}", (held[5].percent_right.value - truth[5]) / 100
            yield f"control bias: only those left, {rule}", left - truth[5] / 100


WORLDS: dict[str, Callable[[Generator], Outcomes]] = {
    "yoked": yoked_study,
    "criterion": lambda rng: criterion_study(rng, 0),
    "criterion with sets": lambda rng: criterion_study(rng, 0.35),
    "learning": learning_study,
}


def percents(world: str, study_count: int, seed: int = 0) -> "pd.Series[float]":
    rng = np.random.default_rng(seed)
    studies = pd.DataFrame(dict(WORLDS[world](rng)) for _ in range(study_count))
    return 100 * studies.astype(float).mean()


def _covers(estimate: Estimate | None, truth: float) -> bool:
    """A missing interval counts as a miss."""
    if estimate is None or estimate.low is None or estimate.high is None:
        return False
    return estimate.low <= truth <= estimate.high


def _rejects(estimate: Estimate) -> bool:
    return estimate.p_value is not None and estimate.p_value < 0.05


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    count = parser.parse_args().studies
    print(pd.concat(percents(world, count) for world in WORLDS).round(1).to_string())
