from collections.abc import Sequence
from statistics import fmean

from experiments.paradigms.common.plans import Answer, Plan, TaskResult


def score(plan: Plan, answers: Sequence[Answer]) -> list[TaskResult]:
    """Returns one result for each task whose test trials were all answered."""
    answer_to = {answer.trial_index: answer for answer in answers}
    tests = {index: trial for index, trial in enumerate(plan.trials) if trial.kind == "test"}
    first_classes = {trial.true_class for trial in tests.values() if trial.taught_in_task == 1}
    results = []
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


def _mean_over_classes(outcomes: list[list[bool]]) -> float | None:
    """Returns None if a class has no usable trial, since a mean without it would mislead."""
    return fmean(map(fmean, outcomes)) if all(outcomes) else None
