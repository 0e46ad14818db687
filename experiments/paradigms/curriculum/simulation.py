"""A simulated participant who learns from exposure and forgets as new classes arrive.

Only its spread of abilities is fitted to people. It exists to exercise a study and its analysis, so
it has an effect of order for a report to find: classes early in the alphabet are forgotten fastest.
"""

import math
from collections.abc import Iterator
from statistics import fmean

import numpy as np
from numpy.random import Generator

from experiments.paradigms.common.abilities import Ability
from experiments.paradigms.common.plans import Plan, PlannedTrial
from experiments.paradigms.interface import SimulatedRecord

LAPSE_RATE = 0.02
# The first class fades this many times as fast as the middle one, and the last as slowly.
FRAGILITY_RATIO = 10


def take_part(plan: Plan, rng: Generator) -> Iterator[SimulatedRecord]:
    person = Learner(sorted({each.class_name for each in plan.exposures.values()}), rng)
    for task in range(plan.trials[-1].task + 1):
        for step, exposure in plan.exposures.items():
            if exposure.task == task:
                person.study(exposure.class_name, exposure.requested_ms)
                yield {"kind": "exposure", "step": step, "duration_ms": exposure.requested_ms}
        for step, question in plan.questions.items():
            if question.task == task:
                yield {"kind": question.kind, "step": step, "response": question.answer}
        for index, trial in enumerate(plan.trials):
            if trial.task == task:
                response, rt_ms = person.answer(trial)
                yield {"kind": "showing", "trial_index": index}
                yield {"kind": "trial", "trial_index": index, "response": response, "rt_ms": rt_ms}


class Learner:
    def __init__(self, classes: list[str], rng: Generator) -> None:
        self._rng = rng
        self._ability = Ability(rng)
        self._learning_time_ms = rng.lognormal(math.log(14_000), 0.35)
        fragilities = FRAGILITY_RATIO ** np.linspace(1, -1, len(classes))
        self._retention = dict(zip(classes, rng.beta(51, 9) ** fragilities, strict=True))
        self._median_rt_ms = rng.lognormal(math.log(900), 0.2)
        # A class's strength is the chance of recognising it, before ability is allowed for.
        self._strength: dict[str, float] = {}

    def study(self, class_name: str, duration_ms: float) -> None:
        self._strength = {name: s * self._retention[name] for name, s in self._strength.items()}
        self._strength[class_name] = 1 - math.exp(-duration_ms / self._learning_time_ms)

    def answer(self, trial: PlannedTrial) -> tuple[str, float]:
        chance = 1.0
        if trial.kind == "test":
            typical = fmean(self._strength.values())
            chance = self._ability.chance_of_knowing(self._strength[trial.true_class], typical)
        recognises = self._rng.random() < chance * (1 - LAPSE_RATE)
        guess = list(trial.choices)[self._rng.integers(len(trial.choices))]
        rt_ms = self._median_rt_ms * self._rng.lognormal(0 if recognises else 0.4, 0.3)
        return trial.true_label if recognises else guess, round(rt_ms, 1)
