"""Measure how often the comparison with a machine, answer by answer, says something untrue.

Simulated people differ in ability, and each answers 20 of the images. An interval should hold the
mean of its estimates over studies of the same size. The unrelated machine is drawn afresh for each
study, since a claim that it agrees with people must be rare for any such machine.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import softmax

from analysis.reports.answers import comparison, verdicts
from analysis.stats.effectiveness import Floats

CLASSES, IMAGES, ANSWERS = 5, 100, 20
TRUE = np.arange(IMAGES) % CLASSES


def draw_evidence(rng: Generator) -> Floats:
    """Classes have their own confusions, and images their own difficulties."""
    evidence = rng.normal(0, 0.7, (CLASSES, CLASSES))[TRUE]
    evidence[np.arange(IMAGES), TRUE] = rng.normal(1.5, 1, IMAGES)
    return evidence


def draw_answers(evidence: Floats, people: int, rng: Generator) -> pd.DataFrame:
    images = rng.random((people, IMAGES)).argsort()[:, :ANSWERS]
    felt = evidence[images] * rng.uniform(0.2, 1.8, (people, 1, 1))
    columns = {
        "participant": np.repeat(np.arange(people), ANSWERS),
        "image": images.ravel(),
        "true_class": TRUE[images].ravel(),
        "response": (felt + rng.gumbel(size=felt.shape)).argmax(axis=2).ravel(),
    }
    return pd.DataFrame(columns)


def outcomes(studies: int, people: int, rng: Generator) -> Iterator[dict[str, object]]:
    evidence, other = draw_evidence(rng), draw_evidence(rng)
    related = pd.DataFrame(softmax((evidence + other) / 2, axis=1))
    for seed in range(studies):
        answers = draw_answers(evidence, people, rng)
        unrelated = pd.DataFrame(softmax(draw_evidence(rng), axis=1))
        alike, unlike = (comparison.compare(answers, each, seed) for each in (related, unrelated))
        assert alike
        assert unlike
        for name, found in alike.measures.items():
            agrees = verdicts.verdict(unlike.measures[name]) in (verdicts.AGREE, verdicts.WEAKLY)
            for side, estimate in {"machine": found.machine, "ceiling": found.ceiling}.items():
                assert estimate
                yield {"measure": name, "side": side, "agrees": agrees, **vars(estimate)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=300)
    parser.add_argument("--people", type=int, default=60)
    given = parser.parse_args()
    table = pd.DataFrame(outcomes(given.studies, given.people, np.random.default_rng(0)))
    truth = table.groupby(["measure", "side"]).value.transform("mean")
    table["covers"] = truth.between(table.low, table.high)
    print((100 * table.groupby(["measure", "side"]).covers.mean()).round(1).to_string())
    print((100 * table.groupby("measure").agrees.mean()).round(1).to_string())
