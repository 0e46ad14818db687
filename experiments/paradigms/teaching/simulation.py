"""Simulated participants, who answer and review by a model of a learner.

No teacher has seen her hypotheses or her attention. Her ability is drawn from the spread of real
people's, while her times are only plausible.
"""

import math
from collections.abc import Iterator

from numpy.random import Generator

from experiments.paradigms.common.abilities import Ability
from experiments.paradigms.common.material import FeatureStore, Material
from experiments.paradigms.common.plans import Plan, PlannedTrial
from experiments.paradigms.interface import SimulatedRecord
from experiments.teachers import TEACHERS

from .conditions import MAX_SET_SIZE
from .details import TEACHING_KINDS, Details
from .settings import Settings
from .simulated_learners import ExemplarLearners, HypothesisLearners, SimulatedLearner

ANSWERING_MS, READING_FEEDBACK_MS, REVIEWING_MS = 4000, 4000, 1500


class Population:
    def __init__(self, settings: Settings, material: Material, store: FeatureStore) -> None:
        # Every condition of a study has the same kind of learner, or they could not be compared.
        weighs_hypotheses = (
            all(arm.teacher in TEACHERS for arm in settings.arms)
            and settings.teaching_trials <= MAX_SET_SIZE
            and not material.parts
        )
        kind = HypothesisLearners if weighs_hypotheses else ExemplarLearners
        self.learners = kind(settings, material, store)

    def take_part(self, plan: Plan, rng: Generator) -> Iterator[SimulatedRecord]:
        """The plan may grow while this goes through it."""
        learner, pace = self.learners.draw(plan, rng), rng.lognormal(0, 0.25)
        ability, rest_ms, block = Ability(rng), 1000 * Details(**plan.details).rest_s, None

        def duration_ms(typical_ms: float) -> float:
            return round(pace * rng.lognormal(math.log(typical_ms), 0.35), 1)

        for index, trial in enumerate(plan.trials):
            if block and trial.block not in (block, None):
                yield {"kind": "rest", "trial_index": index, "duration_ms": rest_ms}
            block, is_teaching = trial.block, trial.kind in TEACHING_KINDS
            spent_ms = duration_ms(ANSWERING_MS if is_teaching else ANSWERING_MS / 2)
            chosen = _answer(learner, ability, trial, rng)
            label = next(label for label, name in trial.choices.items() if name == chosen)
            yield {"kind": "showing", "trial_index": index}
            yield {"kind": "trial", "trial_index": index, "response": label, "rt_ms": spent_ms}
            if not is_teaching:
                continue
            learner.learn(index, chosen)
            if trial.gives_feedback:
                reading_ms = duration_ms(READING_FEEDBACK_MS)
                yield {"kind": "feedback", "trial_index": index, "duration_ms": reading_ms}
                spent_ms += reading_ms
            yield {"kind": "teaching_time", "step": "shown", "duration_ms": spent_ms}
            for number, reviewed in enumerate(learner.review() if plan.pool else (), start=1):
                step, looking_ms = f"review-{index}-{number}", duration_ms(REVIEWING_MS)
                place = {"trial_index": reviewed, "before_trial_index": index + 1}
                yield {"kind": "review", "step": step, **place}
                yield {"kind": "review_time", "step": step, "duration_ms": looking_ms}
                yield {"kind": "teaching_time", "step": "reviewing", "duration_ms": looking_ms}


def _answer(
    learner: SimulatedLearner, ability: Ability, trial: PlannedTrial, rng: Generator
) -> str:
    """Gives the model's answer, mixed with guesses or with right answers to suit her ability."""
    if trial.kind == "study":
        return trial.true_class
    classes = list(trial.choices.values())
    chance = 1 / len(classes)
    typical = max(learner.accuracy() - chance, 0) / (1 - chance)
    # She may know what the model does not, or guess where the model knows.
    if (draw := rng.random()) < ability.chance_of_knowing(0, typical):
        return trial.true_class
    if draw < ability.chance_of_knowing(1, typical):
        return learner.answer(trial)
    return classes[rng.integers(len(classes))]
