from collections import defaultdict
from collections.abc import Sequence
from statistics import NormalDist, fmean

from experiments.paradigms.common.plans import Answer, Plan, RecordedEvent

from .planning import first_test_index

MEASURES = {
    "teaching_accuracy": "The share right of their teaching trials.",
    "hit_rate": "The share of unflagged test images of the target that they called the target.",
    "false_alarm_rate": "The share of the other unflagged test images that they called the target.",
    "d_prime": "z(hits) − z(false alarms), after adding 0.5 to each count and 1 to each total.",
    "criterion": "−(z(hits) + z(false alarms)) / 2, corrected alike. Above 0 is a lean to no.",
    "teaching_time_s": "Seconds from the first example to the start of the test, less waits for "
    "the network, pauses, and any time with the page closed. Empty until the test has begun.",
    "review_time_s": "The part of teaching_time_s with a reviewed example enlarged.",
    "hidden_time_s": "The part of teaching_time_s with the tab hidden.",
    "reviews": "How many times they enlarged an example in the history pool.",
}


def measure(
    plan: Plan, answers: Sequence[Answer], events: Sequence[RecordedEvent]
) -> dict[str, float | None]:
    taught = [each.correct for each in answers if plan.trials[each.trial_index].kind == "teach"]
    tests = [each for each in answers if plan.trials[each.trial_index].kind == "test"]
    measures: dict[str, float | None] = dict.fromkeys(MEASURES)
    measures["teaching_accuracy"] = fmean(taught) if taught else None
    # A follow-up has no teaching.
    if has_teaching := first_test_index(plan) > 0:
        measures["reviews"] = sum(event.kind == "review" for event in events)

    if tests and has_teaching:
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
