"""A plan's phases. A preview can start at one, and the monitor says in which people stop."""

from collections.abc import Mapping
from typing import NamedTuple

from .plans import Plan, TrialKind


class Phase(NamedTuple):
    name: str
    trial_indices: list[int]
    # Steps name the phase's questions and exposures.
    steps: list[str]


def list_phases(plan: Plan, trial_kinds: Mapping[str, TrialKind]) -> list[Phase]:
    """Phases go in order of task, and within a task in the order of `trial_kinds`."""
    has_tasks = any(trial.task > 1 for trial in plan.trials)
    order = ["Calibration", "Opening survey", "Instructions", "Training"]
    order += [*(kind.phase for kind in trial_kinds.values()), "Closing questions"]
    phases: dict[tuple[float, int], Phase] = {}

    def phase(name: str, task: float = 0) -> Phase:
        title = f"{name} {task}" if has_tasks and 0 < task < float("inf") else name
        return phases.setdefault((task, order.index(name)), Phase(title, [], []))

    instructions = phase("Instructions")
    for step, question in plan.questions.items():
        if question.kind == "calibration":
            phase("Calibration").steps.append(step)
        elif question.kind == "comprehension":
            instructions.steps.append(step)
        elif question.task:
            phase("Training", question.task).steps.append(step)
        elif question.kind == "rating" or question.is_closing:
            phase("Closing questions", float("inf")).steps.append(step)
        else:
            phase("Opening survey").steps.append(step)
    for step, exposure in plan.exposures.items():
        phase("Training", exposure.task).steps.append(step)
    for index, trial in enumerate(plan.trials):
        phase(trial_kinds[trial.kind].phase, trial.task).trial_indices.append(index)
    for kind in plan.undecided:
        phase(trial_kinds[kind].phase, plan.trials[-1].task)
    return [phases[key] for key in sorted(phases)]
