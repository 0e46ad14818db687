"""Works out the planner's defaults from real people's trials, and holds its power to theirs.

Each file is a table of teaching trials from an experiment with four conditions.
"""

import argparse
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import optimize, special, stats

from analysis.power import assumptions, curriculum, teaching
from analysis.power.options import Options
from analysis.stats import effects
from analysis.stats.contrasts import holm_along_rows
from analysis.stats.effectiveness import Floats

# These are the numbers of people in each condition.
SIZES = (15, 30, 60, 120)
RESAMPLES, CURRICULUM_RESAMPLES = 4000, 1000
# The highest of four standard normal values is this far above the mean of the other three.
BEST_OF_FOUR = 1.029 * 4 / 3


@dataclass(frozen=True)
class Experiment:
    name: str
    classes: int
    test_trials: int
    # Each condition has its people's test accuracies, in points.
    scores: list[Floats]


class Powers(NamedTuple):
    design: str
    planned: float
    resampled: float


def read(path: Path) -> Experiment:
    tests = pd.read_csv(path).query("kind == 'test'")
    right = (tests.response == tests.true_class).groupby([tests.condition, tests.participant])
    scores = [np.asarray(100 * each, float) for _, each in right.mean().groupby("condition")]
    return Experiment(path.stem, tests.true_class.nunique(), int(right.size().median()), scores)


def person_sd(experiments: Sequence[Experiment]) -> float:
    groups = [scores for each in experiments for scores in each.scores]
    variances = [each.var(ddof=1) for each in groups]
    return float(np.average(variances, weights=[len(each) - 1 for each in groups]) ** 0.5)


def best_lead(experiments: Sequence[Experiment]) -> float:
    """The observed lead has luck in it, so go by the variance of the conditions' true means."""
    variances = [
        np.var([scores.mean() for scores in each.scores], ddof=1)
        - np.mean([scores.var(ddof=1) / len(scores) for scores in each.scores])
        for each in experiments
    ]
    return float(BEST_OF_FOUR * max(np.mean(variances), 0) ** 0.5)


def ability_sd(experiments: Sequence[Experiment]) -> float:
    """Fit people who know an answer with normal log odds, and otherwise guess."""
    quantiles = stats.norm.ppf((np.arange(200) + 0.5) / 200)

    def misfit(mean: float, sd: float, given: Experiment, scores: Floats) -> float:
        knows = special.expit(mean + sd * quantiles)
        rights = np.round(scores[:, None] * given.test_trials / 100).astype(int)
        chances = stats.binom.pmf(rights, given.test_trials, knows + (1 - knows) / given.classes)
        return float(-np.log(chances.mean(axis=1)).sum())

    def least_misfit(sd: float) -> float:
        return sum(
            float(optimize.minimize_scalar(misfit, bounds=(-5, 5), args=(sd, each, scores)).fun)
            for each in experiments
            for scores in each.scores
        )

    return float(optimize.minimize_scalar(least_misfit, bounds=(0.1, 5)).x)


def teaching_powers(given: Experiment, sd: float | None, rng: Generator) -> Iterator[Powers]:
    """Yield the powers for each pair of conditions and size. The plan is told the difference."""
    pairs = list(itertools.combinations(range(len(given.scores)), 2))
    for size in SIZES:
        drawn = [rng.choice(each, (RESAMPLES, size)) for each in given.scores]
        tests = [stats.ttest_ind(drawn[a], drawn[b], axis=1, equal_var=False) for a, b in pairs]
        p_values = np.column_stack([each.pvalue for each in tests])
        leads = np.array([abs(given.scores[a].mean() - given.scores[b].mean()) for a, b in pairs])
        for conditions, corrected in ((2, p_values), (len(drawn), holm_along_rows(p_values))):
            people = {"conditions": conditions, "participants": [conditions * size]}
            options = Options.model_validate(
                {"paradigm": "teaching", "teaching_sets": 0, "person_sd": sd} | people
            )
            assumed = assumptions.resolve(options, None)
            planned = next(teaching.simulate(assumed, leads, RESAMPLES, rng)).power
            for powers in zip(planned, (corrected <= 0.05).mean(axis=0), strict=True):
                yield Powers(f"{conditions} conditions", *powers)


def curriculum_powers(given: Experiment, effect: float, sd: float | None, rng: Generator) -> Powers:
    """Nobody here met a curriculum, so effects of order are added to people's own noise."""
    assumed = assumptions.resolve(Options(person_sd=sd), None)
    catalogue = curriculum.make_catalogue(assumed.task_sizes)
    places = np.arange(assumed.participants[0]) % len(catalogue)
    departures = np.concatenate([each - each.mean() for each in given.scores])
    p_values = [
        effects.permutation_test(
            effect * truth[places] + rng.choice(departures, len(places)),
            *(places, 0 * places, 199, rng),
        )
        for truth in curriculum.class_effects(catalogue, CURRICULUM_RESAMPLES, rng)
    ]
    planned = next(curriculum.simulate(assumed, np.array([effect]), RESAMPLES, rng)).power[0]
    return Powers("60 curricula", planned, float(np.mean(np.array(p_values) <= 0.05)))


def power_gaps(given: Experiment, sd: float | None, rng: Generator) -> "pd.Series[float]":
    """Return the planned less the resampled power, in points, indexed by design."""
    rows = [*teaching_powers(given, sd, rng)]
    rows += [curriculum_powers(given, effect, sd, rng) for effect in (4, 8)]
    table = pd.DataFrame(rows).set_index("design")
    return 100 * (table.planned - table.resampled)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    experiments, rng = list(map(read, parser.parse_args().files)), np.random.default_rng(0)
    for name, some in {**{each.name: [each] for each in experiments}, "all": experiments}.items():
        print(
            f"{name}: people's SD {person_sd(some):.1f} points, true lead of the best "
            f"{best_lead(some):.1f} points, SD of log odds {ability_sd(some):.2f}"
        )
    for each in experiments:
        for label, sd in {"the default": None, "its own": person_sd([each])}.items():
            print(f"\n{each.name}, with {label} SD: planned less resampled power, in points")
            gaps = power_gaps(each, sd, rng)
            summary = gaps.groupby(level=0).agg(["size", "min", "mean", "max"])
            print(summary.assign(beyond_10=(gaps.abs() > 10).groupby(level=0).sum()).round(1))


if __name__ == "__main__":
    main()
