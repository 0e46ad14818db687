"""This module sets people's answers beside a machine's, by image and by kind of error."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import sparse

from analysis.stats import contrasts
from analysis.stats.effectiveness import Floats

from . import likeness, tallies
from .likeness import Likeness
from .tallies import Answers, ratio

DIFFICULTY, CONSISTENCY, CONFUSIONS = "difficulty", "error consistency", "confusions"
# An image's share right says too little if fewer people than this answered it.
MIN_PEOPLE_PER_IMAGE = 4
# With fewer wrong answers than this, the machine has no pattern of errors to compare.
MIN_ERRORS = 10
MAX_CONFUSED_CLASSES = 100


@dataclass(frozen=True, eq=False)
class Comparison:
    people_count: int
    answer_count: int
    # These answers are to images or classes for which the machine has no probabilities.
    unmatched_count: int
    people_accuracy: float
    machine_accuracy: float
    measures: dict[str, Likeness]
    # The columns are image, true_class, people, accuracy, machine_probability, machine_accuracy.
    images: pd.DataFrame
    # These are shares of each true class's answers, with a row for each true class.
    people_confusions: pd.DataFrame
    machine_confusions: pd.DataFrame


def compare(answers: pd.DataFrame, probabilities: pd.DataFrame, seed: int = 0) -> Comparison | None:
    """Return None if the machine has probabilities for none of the answers.

    `answers` has the columns participant, image, true_class and response. `probabilities` has a
    column for each class, and a row for each image. Where people are to be compared with different
    machines, its index has several levels, each named for a column of `answers`.
    """
    if not (matched := tallies.match(answers, probabilities)):
        return None
    rng = np.random.default_rng(seed)
    weights = likeness.draw_weights(matched.people_count, rng)
    choices = matched.machine_choices
    per_answer = {
        "accuracy": matched.is_right,
        "machine_probability": matched.at_true_class(matched.probabilities),
        "machine_accuracy": matched.at_true_class(choices),
    }
    sums = {name: matched.by_image(values) for name, values in per_answer.items()}
    totals = matched.by_image(1)
    images = matched.images.assign(
        **{name: each.sum(axis=0) / totals.sum(axis=0) for name, each in sums.items()}
    )
    known = np.flatnonzero(images.people >= MIN_PEOPLE_PER_IMAGE)
    rates = (each[:, known] for each in (sums["accuracy"], sums["machine_probability"], totals))
    people, machine, asked = rates
    measures = {
        DIFFICULTY: likeness.of_rates(people, machine, asked, weights, rng),
        CONSISTENCY: likeness.error_consistency(matched, weights, rng),
        CONFUSIONS: _compare_errors(matched, choices, weights, rng),
    }
    return Comparison(
        matched.people_count,
        len(matched.person),
        len(answers) - len(matched.person),
        float(per_answer["accuracy"].mean()),
        float(per_answer["machine_accuracy"].mean()),
        _corrected(measures),
        images,
        _confusions(matched, np.eye(len(matched.classes))[matched.response]),
        _confusions(matched, choices),
    )


def standing_out(images: pd.DataFrame, count: int) -> dict[str, pd.DataFrame]:
    """Pick the images that are hard for both, for people alone, and for the machine alone.

    Images are compared by rank, since a machine that is better throughout would otherwise differ
    most on whatever is hardest for people.
    """
    known = images[images.people >= MIN_PEOPLE_PER_IMAGE]
    # Without this pull towards the mean, the images that fewest people saw would fill the lists.
    pulled = known.accuracy * known.people + MIN_PEOPLE_PER_IMAGE * known.accuracy.mean()
    theirs, its = (
        (each.round(9).rank() - 0.5) / max(len(known), 1)
        for each in (pulled / (known.people + MIN_PEOPLE_PER_IMAGE), known.machine_probability)
    )
    is_hard = (theirs < 0.5) & (known.accuracy < 1)
    scores = {
        "both": (theirs + its)[is_hard & (its < 0.5)],
        "people": (theirs - its)[is_hard & (its > 0.5)],
        "machine": (its - theirs)[(theirs > 0.5) & (its < 0.5)],
    }
    return {name: known.loc[each.nsmallest(count).index] for name, each in scores.items()}


def _compare_errors(answers: Answers, choices: Floats, weights: Floats, rng: Generator) -> Likeness:
    """The right answers are left out, since any two good observers agree on those."""
    size = len(answers.classes)
    is_asked = np.isin(np.arange(size), answers.true_class)
    true_class, response = np.nonzero(~np.eye(size, dtype=bool) & is_asked[:, None])
    if size > MAX_CONFUSED_CLASSES:
        return Likeness(None, None, len(true_class))
    errors = true_class * size + response
    people = answers.by_cell(1, answers.true_class * size + answers.response, size**2)
    rows, chosen = np.nonzero(choices)
    places = answers.person[rows], answers.true_class[rows] * size + chosen
    machine = sparse.csr_array((choices[rows, chosen], places), people.shape)[:, errors]
    totals = answers.by_cell(1, answers.true_class, size)[:, true_class]
    found = likeness.of_rates(people[:, errors], machine, totals, weights, rng)
    return found if machine.sum() >= MIN_ERRORS else replace(found, machine=None)


def _confusions(answers: Answers, choices: Floats) -> pd.DataFrame:
    counts = np.zeros((len(answers.classes),) * 2)
    np.add.at(counts, answers.true_class, choices)
    totals = np.broadcast_to(counts.sum(axis=1, keepdims=True), counts.shape)
    return pd.DataFrame(ratio(counts, totals), answers.classes, answers.classes)


def _corrected(measures: dict[str, Likeness]) -> dict[str, Likeness]:
    tested = contrasts.corrected({k: each.machine for k, each in measures.items() if each.machine})
    return {name: replace(each, machine=tested.get(name)) for name, each in measures.items()}
