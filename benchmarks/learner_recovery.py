"""Simulate learners of each kind, and count how often the model of that kind wins.

The learners are not the fitted models run forwards. An exemplar learner has attention and a head
start of her own, one who weighs hypotheses has her own rules, and the third kind follows a curve of
another shape. Everyone guesses at a rate of their own.
"""

import argparse
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import softmax

from analysis.reports.teaching import machines, trial_tables
from analysis.reports.teaching.sources import Features
from analysis.stats.permutations import is_significant
from analysis.teaching.learner_models import scoring
from experiments.teachers import hypotheses, pools
from experiments.teachers.adaptive.exemplar_learner import ExemplarLearner
from experiments.teachers.adaptive.interface import FeatureSpace
from experiments.teachers.learners import Learner
from experiments.teachers.parameters import Parameters
from experiments.teachers.pools import Indices


class World:
    """The classes overlap, so that some images are hard. An image is a row of the features."""

    def __init__(
        self, rng: Generator, class_count: int = 3, per_class: int = 60, width: int = 5
    ) -> None:
        self.labels = np.repeat(np.arange(class_count), per_class)
        self.classes = [f"class-{each:02}" for each in range(class_count)]
        vectors = rng.normal(size=(len(self.labels), width))
        vectors += 2.5 * np.eye(class_count, width)[self.labels]
        files = [f"{row:04}.png" for row in range(len(vectors))]
        self.features = Features("features", files, [self.classes[e] for e in self.labels], vectors)
        self.problem = pools.build_problem(pools.Examples(vectors, self.features.labels), None, rng)
        self.space, self.rng = FeatureSpace(vectors), rng

    def trials(self, kind: str, people: int, taught: int = 20, tested: int = 20) -> pd.DataFrame:
        pool, test, rng, tables = self.problem.pool, self.problem.test, self.rng, []
        for person in range(people):
            images = np.r_[
                rng.choice(pool.rows, taught, False), rng.choice(test.rows, tested, False)
            ]
            answers = np.fromiter(KINDS[kind](self, images, taught), int)
            guesses = rng.integers(len(self.classes), size=len(images))
            answers = np.where(rng.random(len(images)) < rng.beta(1, 2), guesses, answers)
            columns = {
                "participant": f"simulated-{person}",
                "condition": "ab"[person % 2],
                "trial_index": range(len(images)),
                "kind": ["teach"] * taught + ["test"] * tested,
                "file": np.take(self.features.files, images),
                "true_class": np.take(self.classes, self.labels[images]),
                "response": np.take(self.classes, answers),
            }
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)

    def feature_table(self) -> pd.DataFrame:
        names = pd.DataFrame({"file": self.features.files, "label": self.features.labels})
        return names.join(pd.DataFrame(self.features.vectors).add_prefix("f"))


def follows_a_curve(world: World, images: Indices, taught: int) -> Iterator[int]:
    knows = world.rng.random(len(images)) > np.exp(-np.arange(len(images)).clip(max=taught) / 8)
    guesses = world.rng.integers(len(world.classes), size=len(images))
    yield from np.where(knows, world.labels[images], guesses)


def keeps_exemplars(world: World, images: Indices, taught: int) -> Iterator[int]:
    rows = world.problem.pool.rows
    members = [rows[world.labels[rows] == each].tolist() for each in range(len(world.classes))]
    learner = ExemplarLearner(world.space, members, world.rng)
    for number, image in enumerate(images):
        yield world.rng.choice(len(members), p=learner.probabilities([image])[0])
        if number < taught:
            learner.learn(image, world.labels[image])


def weighs_hypotheses(world: World, images: Indices, taught: int) -> Iterator[int]:
    pool, test = world.problem.pool, world.problem.test
    drawn = hypotheses.draw(world.problem, "random", world.rng)
    places = np.searchsorted(pool.rows, images[:taught])
    points = [*pool.points[places], *test.points[np.searchsorted(test.rows, images[taught:])]]
    log_a = Learner(drawn, Parameters()).log_a(places)
    for number, point in enumerate(points):
        weights = softmax(log_a[:, :, :number].sum(axis=2), axis=1)
        chosen = (weights.cumsum(axis=1) < world.rng.random((len(weights), 1))).sum(axis=1)
        yield int(np.argmax(drawn.rules[np.arange(len(chosen)), chosen] @ point))


KINDS: dict[str, Callable[[World, Indices, int], Iterator[int]]] = {
    scoring.BASELINE: follows_a_curve,
    scoring.EXEMPLAR: keeps_exemplars,
    scoring.HYPOTHESES: weighs_hypotheses,
}


def scores_of(kind: str, people: int, seed: int) -> scoring.Scores:
    world = World(np.random.default_rng(seed))
    table = trial_tables.read(kind, world.trials(kind, people).to_csv(index=False).encode())
    sequences = machines.Classroom(table.trials.assign(flagged=False), world.features).sequences()
    assert sequences
    scores = scoring.score(sequences, seed)
    assert scores
    return scores


def outcome(scores: scoring.Scores) -> dict[str, object]:
    differences = [scores.by_model[name].difference for name in KINDS]
    return {
        "winner": min(scores.by_model, key=lambda name: scores.by_model[name].log_loss),
        "beats the baseline": any(
            e.value < 0 and is_significant(e.p_corrected) for e in differences
        ),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=20)
    parser.add_argument("--people", type=int, default=120)
    given = parser.parse_args()
    outcomes = pd.DataFrame(
        {"learners": kind, **outcome(scores_of(kind, given.people, seed))}
        for kind in KINDS
        for seed in range(given.studies)
    )
    print(outcomes.value_counts().sort_index().to_string())
