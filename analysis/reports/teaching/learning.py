"""This module estimates learning curves, which are accuracy over the teaching trials."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from analysis.stats import contrasts
from analysis.stats.contrasts import Estimate
from analysis.stats.effectiveness import Floats
from experiments.paradigms.teaching.arms import Arm

from .people import Lesson, Person, by_arm, group

MIN_POINTS, MAX_POINTS = 4, 25
ROUND_WIDTHS = (1, 2, 5, 10, 20, 25, 50, 100)
# A point that averages fewer answers of each person than this is mostly noise.
ENOUGH_ANSWERS = 4


class Point(NamedTuple):
    # Teaching trials count from 1.
    first_trial: int
    last_trial: int
    percent_right: Estimate
    people: int
    # The others had stopped at a criterion before the point's first trial.
    answering: int


def bin_width(trial_count: int, block_trials: int | None = None) -> int:
    """Choose the design's blocks if they make a readable curve, or else a round number."""
    if block_trials and trial_count > (MIN_POINTS - 1) * block_trials:
        return block_trials * -(-trial_count // (block_trials * MAX_POINTS))
    least = min(ENOUGH_ANSWERS, trial_count // 10)
    return next(w for w in ROUND_WIDTHS if w >= least and trial_count <= w * MAX_POINTS)


def curves(
    people: Sequence[Person], arms: Sequence[Arm], block_trials: int | None = None
) -> dict[Arm, list[Point]]:
    """Every point of a curve has all its condition's people, so that none can tilt it by leaving.

    Someone who stopped at a criterion stays at the accuracy of their last trials. If pooled
    versions differ in length, a curve has only the trials that all its people were to answer.
    """
    # A preview can skip the teaching.
    people = [person for person in people if person.lesson.correct]
    trial_count = max((len(person.lesson.correct) for person in people), default=0)
    width, found = bin_width(trial_count, block_trials), {}
    for arm, members in by_arm(people, arms).items():
        percents = np.array([_percents(each.lesson, trial_count) for each in members])
        taken = np.array([len(each.lesson.correct) for each in members])
        shared = np.flatnonzero(~np.isnan(percents).any(axis=0))
        points = []
        for number in np.unique(shared // width):
            trials = shared[shared // width == number]
            means = group(members, percents[:, trials].mean(axis=1).tolist())
            assert means
            span = int(trials[0]) + 1, int(trials[-1]) + 1
            answering = int((taken > trials[0]).sum())
            points.append(Point(*span, contrasts.estimate({means: 1}), len(members), answering))
        if points:
            found[arm] = points
    return found


def _percents(lesson: Lesson, trial_count: int) -> Floats:
    percents, taken = np.full(trial_count, np.nan), len(lesson.correct)
    percents[:taken] = 100 * np.array(lesson.correct, float)
    if lesson.spared_trials and lesson.criterion_trials and (answers := lesson.answers):
        last = answers[-lesson.criterion_trials :]
        percents[taken : taken + lesson.spared_trials] = 100 * np.mean(last)
    return percents
