"""The curves give expected test error by size of teaching set, on the same learners for all."""

import itertools
import time
import zlib
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed
from numpy.random import Generator

from experiments.teachers import hypotheses, pools, selection
from experiments.teachers.learners import Learner, Model, expected_error
from experiments.teachers.pools import Examples, Floats, Problem

from .options import Options

LEARNER_MODELS = ("passive", "active")
CASES = ("known", "unseen")
MIN_PARALLEL_S = 6
# Processes are limited because each holds its own hypotheses for the whole pool.
MAX_PROCESSES = 8
# This gives the entropy of the explanation map of each example in a problem's pool.
Entropies = Callable[[Problem], Floats | None]


def simulate_learner(
    examples: Examples, options: Options, number: int, entropies: Entropies = lambda problem: None
) -> Floats:
    """Return one learner's errors, shaped (spaces, learner models, cases, teachers, sizes).

    Each learner has its own split of the examples, so that error bars allow for the split too.
    """

    def stream(*purpose: str) -> Generator:
        # Streams are named, so that leaving out a teacher or a space changes no other number.
        return np.random.default_rng([options.seed, number, zlib.crc32(" ".join(purpose).encode())])

    problem = pools.build_problem(examples, options.target_class or None, stream("split"))
    if not len(problem.test):
        raise ValueError("Nothing can be held out for testing: each class has only one group.")
    sizes, map_entropies = range(1, options.max_size + 1), entropies(problem)
    models: list[Model] = ["passive", "printed" if options.active_model == "printed" else "active"]
    errors = []
    for kind in options.hypothesis_spaces:
        own, other = (hypotheses.draw(problem, kind, stream(kind, case)) for case in CASES)
        lessons = [selection.Lesson(each, options, map_entropies) for each in (own, other)]
        sets = [
            chosen
            for lesson, teacher in itertools.product(lessons, options.teachers)
            for chosen in selection.teach(teacher, lesson, sizes, stream(kind, teacher))
        ]
        errors += [
            expected_error(Learner(own, options, model).log_weights_after(sets), own.test_errors)
            for model in models
        ]
    return np.reshape(errors, (-1, len(models), len(CASES), len(options.teachers), len(sizes)))


def simulate_learners(examples: Examples, options: Options) -> Iterator[Floats]:
    """Yield each learner's errors. The first runs alone, to find any fault in the input."""
    started = time.monotonic()
    yield simulate_learner(examples, options, 0)
    is_long = (time.monotonic() - started) * options.learners > MIN_PARALLEL_S
    workers = min(cpu_count(), MAX_PROCESSES) if is_long else 1
    yield from Parallel(workers, return_as="generator")(
        delayed(simulate_learner)(examples, options, number)
        for number in range(1, options.learners)
    )


def table(learners: Sequence[Floats], options: Options) -> pd.DataFrame:
    """Average the errors over learners. With only one learner there is no standard error."""
    levels = {
        "hypothesis_space": options.hypothesis_spaces,
        "learner_model": LEARNER_MODELS,
        "hypotheses": CASES,
        "teacher": options.teachers,
        "size": range(1, options.max_size + 1),
    }
    errors = pd.DataFrame(np.reshape(learners, (len(learners), -1)))
    curves = pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))
    curves = curves[["teacher", "learner_model", "hypothesis_space", "hypotheses", "size"]]
    return curves.assign(
        expected_error=errors.mean(), standard_error=errors.sem(), learners=len(learners)
    )
