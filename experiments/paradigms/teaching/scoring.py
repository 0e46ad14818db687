from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import NormalDist, fmean

from experiments.paradigms.common.plans import Answer, Plan, RecordedEvent

from .details import TEACHING_KINDS, Details, teaching_end

MEASURES = {
    "teaching_accuracy": "The share right of their teaching trials. Do not compare conditions on "
    "it: an adaptive teacher shows what people get wrong, and a blocked order gives answers away.",
    "teaching_trials_taken": "The teaching trials that they did, study trials included. With a "
    "criterion this is the time to reach it, which is censored where reached_criterion is 0.",
    "reached_criterion": "1 if they met the criterion. Empty if they had none, as when yoked.",
    "pretest_accuracy": "The share right of their unflagged pre-test trials.",
    "old_test_accuracy": "The share right of their unflagged test trials on taught images. "
    "test_accuracy is for new images alone.",
    "hit_rate": "The share of unflagged test images of the target that they called the target.",
    "false_alarm_rate": "The share of the other unflagged test images that they called the target.",
    "d_prime": "z(hits) − z(false alarms), after adding 0.5 to each count and 1 to each total.",
    "criterion": "−(z(hits) + z(false alarms)) / 2, corrected alike. Above 0 is a lean to no.",
    "teaching_time_s": "Seconds from the first example to the start of the test, less waits for "
    "the network, rests, pauses, and any time with the page closed. Empty until teaching is over.",
    "review_time_s": "The part of teaching_time_s with a reviewed example enlarged.",
    "hidden_time_s": "The part of teaching_time_s with the tab hidden.",
    "reviews": "How many times they enlarged an example in the history pool.",
}

TRIAL_COLUMNS = {
    "teaching_trial": "Its number among their teaching trials, from 1, study trials included.",
    "block": "The block of a teaching trial, from 1. Empty if the design has no blocks.",
    "times_taught": "How often this very image had been taught to them before this trial.",
    "class_examples": "How many examples of true_class they had been taught before this trial.",
    "class_lag": "For a teaching trial, how many trials ago true_class was last taught. 1 is the "
    "trial before, and empty is never.",
}


def describe_trials(plan: Plan) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    if not teaching_end(plan):
        # A follow-up does not know what its first part taught.
        return [(None,) * len(TRIAL_COLUMNS)] * len(plan.trials)
    images, classes, last_taught = Counter[int](), Counter[str](), dict[str, int]()
    for trial in plan.trials:
        counts, number, lag = (images[trial.image_id], classes[trial.true_class]), None, None
        if trial.kind in TEACHING_KINDS:
            images[trial.image_id] += 1
            classes[trial.true_class] += 1
            number = classes.total()
            lag = number - last_taught.get(trial.true_class, number) or None
            last_taught[trial.true_class] = number
        rows.append((number, trial.block, *counts, lag))
    return rows


def measure(
    plan: Plan, answers: Sequence[Answer], events: Sequence[RecordedEvent]
) -> dict[str, float | None]:
    by_kind: dict[str, list[Answer]] = defaultdict(list)
    for answer in answers:
        by_kind[plan.trials[answer.trial_index].kind].append(answer)
    taught, tests = [each.correct for each in by_kind["teach"]], by_kind["test"]
    measures: dict[str, float | None] = dict.fromkeys(MEASURES)
    measures["teaching_accuracy"] = fmean(taught) if taught else None
    for kind in ("pretest", "old_test"):
        used = [each.correct for each in by_kind[kind] if not each.flagged]
        measures[f"{kind}_accuracy"] = fmean(used) if used else None
    # A follow-up has no teaching.
    if end := teaching_end(plan):
        measures["reviews"] = sum(event.kind == "review" for event in events)
        measures["teaching_trials_taken"] = len(taught) + len(by_kind["study"])
    if criterion := Details(**plan.details).criterion:
        measures["reached_criterion"] = int(criterion.is_met(taught))

    # Teaching is over at the first answer of the test or, without a test, at its own last answer.
    if end and any(each.trial_index >= min(end, len(plan.trials) - 1) for each in answers):
        spent_ms: dict[str, float] = defaultdict(float)
        for event in events:
            if event.kind == "teaching_time":
                spent_ms[event.step] += event.duration_ms or 0
        measures["teaching_time_s"] = sum(spent_ms.values()) / 1000
        measures["review_time_s"] = spent_ms["reviewing"] / 1000
        measures["hidden_time_s"] = spent_ms["hidden"] / 1000

    said_target: dict[bool, list[bool]] = {True: [], False: []}
    for answer in tests:
        if not answer.flagged:
            is_target = plan.trials[answer.trial_index].true_class == plan.factors["target_class"]
            said_target[is_target].append(answer.correct == is_target)
    hits, false_alarms = said_target[True], said_target[False]
    if hits and false_alarms:
        measures["hit_rate"], measures["false_alarm_rate"] = fmean(hits), fmean(false_alarms)
        measures["d_prime"] = _z(hits) - _z(false_alarms)
        measures["criterion"] = -(_z(hits) + _z(false_alarms)) / 2 + 0.0
    return measures


def _z(outcomes: list[bool]) -> float:
    # This is the log-linear correction, without which a perfect score would be infinite.
    return NormalDist().inv_cdf((sum(outcomes) + 0.5) / (len(outcomes) + 1))
