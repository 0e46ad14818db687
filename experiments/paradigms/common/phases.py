"""A plan's parts, in order. A preview can start at one, and the monitor says where people stop."""

from typing import NamedTuple

from .plans import Plan

TRIAL_PHASES = {"teach": "Teaching", "test": "Test", "catch": "Test"}


class Phase(NamedTuple):
    name: str
    trials: list[int]
    # Of its questions and its stretches of training.
    steps: list[str]


def list_phases(plan: Plan) -> list[Phase]:
    has_tasks = any(trial.task > 1 for trial in plan.trials)
    placed: dict[tuple[float, int], Phase] = {}

    def phase(task: float, place: int, name: str) -> Phase:
        return placed.setdefault((task, place), Phase(name, [], []))

    def within(task: int, name: str) -> Phase:
        return phase(task, name == "Test", f"{name} {task}" if has_tasks else name)

    instructions = phase(0, 2, "Instructions")
    for step, question in plan.questions.items():
        if question.kind == "calibration":
            phase(0, 0, "Calibration").steps.append(step)
        elif question.kind == "comprehension":
            instructions.steps.append(step)
        elif question.task:
            within(question.task, "Training").steps.append(step)
        elif question.kind == "rating" or question.is_closing:
            phase(float("inf"), 0, "Closing questions").steps.append(step)
        else:
            phase(0, 1, "Opening survey").steps.append(step)
    for step, exposure in plan.exposures.items():
        within(exposure.task, "Training").steps.append(step)
    for index, trial in enumerate(plan.trials):
        name = TRIAL_PHASES.get(trial.kind)
        (within(trial.task, name) if name else phase(0, 3, "Practice")).trials.append(index)
    return [placed[key] for key in sorted(placed)]


def skipped(plan: Plan) -> list[Phase]:
    if not plan.first_phase:
        return []
    everything = list_phases(plan)
    return everything[: [each.name for each in everything].index(plan.first_phase)]


def skipped_trials(plan: Plan) -> list[int]:
    return [index for each in skipped(plan) for index in each.trials]
