"""Estimates how long a design takes, and gives the other numbers that its texts may quote."""

from itertools import accumulate

from core.words import counted
from experiments.paradigms.common.outlines import Step, timed_trial, whole_minutes
from experiments.paradigms.interface import Placeholders

from . import curricula
from .settings import Settings

# These are guesses, not measurements.
READING_S = 60
ANSWERING_S_PER_TRIAL = 2.5
BETWEEN_TASKS_S = 10


def placeholders(settings: Settings, condition: str) -> Placeholders:
    tasks = curricula.parse(condition)
    return {
        "class_count": sum(map(len, tasks)),
        "task_count": len(tasks),
        "training_s": f"{settings.training_s:g}",
        "minutes": whole_minutes(outline(settings, condition)),
    }


def outline(settings: Settings, condition: str) -> list[Step]:
    sizes = [len(task) for task in curricula.parse(condition)]
    times_ms = settings.fixation_ms, settings.image_ms, settings.mask_ms, settings.blank_ms
    screens, trial_s = timed_trial(*times_ms), sum(times_ms) / 1000 + ANSWERING_S_PER_TRIAL
    steps = [Step("Instructions", "", READING_S + len(sizes) * BETWEEN_TASKS_S)]
    if count := settings.practice_trials:
        steps.append(Step("Practice", f"{counted(count, 'trial')} with feedback", count * trial_s))
    for task, (new, seen) in enumerate(zip(sizes, accumulate(sizes), strict=True), start=1):
        number = f" {task}" if len(sizes) > 1 else ""
        if settings.training_s:
            detail = counted(new, "new class", "new classes")
            steps.append(Step(f"Training{number}", detail, new * settings.training_s, "training"))
        # One class would leave no choice.
        if seen > 1:
            count = seen * settings.test_trials_per_class + settings.catch_trials_per_task
            detail = f"{count:,} trials on {seen} classes"
            steps.append(Step(f"Test{number}", detail, count * trial_s, "test", screens))
    return steps
