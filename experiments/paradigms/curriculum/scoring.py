from collections.abc import Sequence
from statistics import fmean

from experiments.paradigms.common.plans import Answer, Plan, TaskResult

# With one class no answer could be wrong, so the accuracy is 1 by definition, as for a machine.
UNTESTED_FIRST_TASK = TaskResult(1, 1.0, 1.0, trials_used=0, trials_left_out=0)


def score(plan: Plan, answers: Sequence[Answer]) -> list[TaskResult]:
    """Returns one result for each task whose test trials were all answered."""
    answer_to = {answer.trial_index: answer for answer in answers}
    tests = {index: trial for index, trial in enumerate(plan.trials) if trial.kind == "test"}
    first_classes = {trial.true_class for trial in tests.values() if trial.taught_in_task == 1}
    results = [UNTESTED_FIRST_TASK] if _has_passed_untested_task(plan, answers) else []
    for task in sorted({trial.task for trial in tests.values()}):
        indices = [index for index, trial in tests.items() if trial.task == task]
        if any(index not in answer_to for index in indices):
            continue
        outcomes: dict[str, list[bool]] = {tests[index].true_class: [] for index in indices}
        used = [index for index in indices if not answer_to[index].flagged]
        for index in used:
            outcomes[tests[index].true_class].append(answer_to[index].correct)
        seen = _mean_over_classes(list(outcomes.values()))
        first = _mean_over_classes([outcomes[name] for name in first_classes])
        results.append(TaskResult(task, seen, first, len(used), len(indices) - len(used)))
    return results


def _has_passed_untested_task(plan: Plan, answers: Sequence[Answer]) -> bool:
    """Only an answer in a later test shows that a first task without a test was completed."""
    # A preview may have started after that task, at a phase such as "Training 2".
    started_in = plan.first_phase.rpartition(" ")[-1]
    if (started_in.isdigit() and int(started_in) > 1) or any(t.task == 1 for t in plan.trials):
        return False
    return any(plan.trials[answer.trial_index].task > 1 for answer in answers)


def _mean_over_classes(outcomes: list[list[bool]]) -> float | None:
    """Returns None if a class has no usable trial, since a mean without it would mislead."""
    return fmean(map(fmean, outcomes)) if all(outcomes) else None
