"""The curves give expected test error by size of teaching set, on the same learners for all."""

import itertools
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed
from numpy.random import Generator

from experiments.teachers import hypotheses, pools, selection
from experiments.teachers.hypotheses import Hypotheses
from experiments.teachers.learners import Learner, Model, expected_error
from experiments.teachers.parameters import SpaceKind
from experiments.teachers.pools import Examples, Floats, Problem

from .exemplars import Classroom
from .options import Options

CASES = ("known", "unseen")
MIN_PARALLEL_S = 6
# Processes are limited because each holds its own hypotheses for the whole pool.
MAX_PROCESSES = 8
# This gives the entropy of the explanation map of each example in a problem's pool.
Entropies = Callable[[Problem], Floats | None]


def simulate_learner(
    examples: Examples, options: Options, number: int, entropies: Entropies = lambda problem: None
) -> Floats:
    """Return one learner's errors, in the order of `keys`.

    Each learner has its own split of the examples, so that error bars allow for the split too.
    """

    def stream(*purpose: str) -> Generator:
        # Streams are named, so that leaving out a teacher or a space changes no other number.
        return np.random.default_rng([options.seed, number, zlib.crc32(" ".join(purpose).encode())])

    problem = pools.build_problem(examples, options.target_class or None, stream("split"))
    if not len(problem.test):
        raise ValueError("Nothing can be held out for testing: each class has only one group.")
    sizes, map_entropies = range(1, options.max_size + 1), entropies(problem)
    active: Model = "printed" if options.active_model == "printed" else "active"

    def choose_sets(given: Hypotheses) -> list[list[int]]:
        lesson = selection.Lesson(given, options, map_entropies)
        return [
            chosen
            for teacher in options.set_teachers
            for chosen in selection.teach(teacher, lesson, sizes, stream(given.kind, teacher))
        ]

    errors: list[float] = []
    unseen_sets = {}
    for kind in options.hypothesis_spaces if options.set_teachers else ():
        unseen_sets[kind] = choose_sets(hypotheses.draw(problem, kind, stream(kind, "unseen")))
        if options.hypothesis_models:
            own = hypotheses.draw(problem, kind, stream(kind, "known"))
            sets = choose_sets(own) + unseen_sets[kind]
            for model in options.hypothesis_models:
                learner = Learner(own, options, active if model == "active" else "passive")
                errors.extend(expected_error(learner.log_weights_after(sets), own.test_errors))
    if "exemplar" in options.learner_models:
        errors += _exemplar_errors(Classroom(examples, problem, stream), options, unseen_sets)
    return np.array(errors)


def _exemplar_errors(
    classroom: Classroom, options: Options, sets: Mapping[SpaceKind, list[list[int]]]
) -> list[float]:
    """A teacher that uses no hypotheses has the same errors under every kind of space."""
    sizes = range(1, options.max_size + 1)
    others = [name for name in options.teachers if name not in options.set_teachers]
    shared = [e for name in others for e in classroom.errors_after(classroom.teach(name, sizes))]
    return [
        error
        for kind in options.hypothesis_spaces
        for error in classroom.errors_after(sets.get(kind, [])) + shared
    ]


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


def keys(options: Options) -> pd.DataFrame:
    """Say what each of a learner's errors is."""
    spaces, sizes = options.hypothesis_spaces, range(1, options.max_size + 1)
    rows = list(
        itertools.product(spaces, options.hypothesis_models, CASES, options.set_teachers, sizes)
    )
    if "exemplar" in options.learner_models:
        teachers = sorted(options.teachers, key=lambda name: name not in options.set_teachers)
        rows += itertools.product(spaces, ["exemplar"], ["unseen"], teachers, sizes)
    columns = ["hypothesis_space", "learner_model", "hypotheses", "teacher", "size"]
    table = pd.DataFrame(rows, columns=columns)
    return table[["teacher", "learner_model", "hypothesis_space", "hypotheses", "size"]]


def table(learners: Sequence[Floats], options: Options) -> pd.DataFrame:
    """Average the errors over learners. With only one learner there is no standard error."""
    errors = pd.DataFrame(np.reshape(learners, (len(learners), -1)))
    # A stored simulation may lack the exemplar learner, whose rows come last.
    curves = keys(options).head(errors.shape[1])
    return curves.assign(
        expected_error=errors.mean(), standard_error=errors.sem(), learners=len(learners)
    )
