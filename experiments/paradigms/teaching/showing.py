"""Tells the page how to show each trial, and what comes before it."""

from collections import Counter

from experiments.paradigms.common.plans import Plan
from experiments.paradigms.common.showing import Rest, Timing, TrialToShow, image_places

from .details import TEST_KINDS, Details


def trials_to_show(plan: Plan, start: int, stop: int) -> list[TrialToShow]:
    details, pool = Details(**plan.details), set(plan.pool)
    decided = Counter([trial.kind for trial in plan.trials])
    most = decided + Counter(plan.undecided)
    test_text = "old_test" if most["old_test"] else "test"
    teaching_text = "criterion" if details.criterion else "teaching"
    teaching_start = decided["pretest"]
    test_start = teaching_start + decided["study"] + decided["teach"]

    shown = []
    for index, place in enumerate(image_places(plan, start, stop), start):
        trial, before = plan.trials[index], plan.trials[index - 1] if index else None
        # The page is not told which test images were taught.
        kind = "test" if trial.kind in TEST_KINDS else trial.kind
        if kind == "pretest":
            text, first, count = kind, 0, most[kind]
        elif kind == "test":
            text, first, count = test_text, test_start, most["test"] + most["old_test"]
        else:
            text, first, count = teaching_text, teaching_start, most["study"] + most["teach"]

        intro = []
        if kind == "teach" and not (before and before.kind == kind):
            intro = ["teaching_intro", *["criterion_intro"] * bool(details.criterion)]
        elif index == first:
            intro = ["study_intro" if kind == "study" else f"{text}_intro"]
        if index == first:
            intro += ["timed_intro"] * bool(trial.requested_ms)
            intro += ["explanation_intro"] * (place.explanation_offset is not None)
            intro += ["review_intro"] * (index in pool)
        rest = timing = None
        if before and before.block and trial.block and before.block != trial.block:
            rest = Rest(block=before.block, least_s=details.rest_s)
        if trial.requested_ms:
            timing = Timing(
                fixation_ms=details.fixation_ms,
                image_ms=trial.requested_ms,
                mask_ms=details.mask_ms,
            )
        shown.append(
            TrialToShow(
                index=index,
                kind=kind,
                number=index - first + 1,
                count=count,
                image=place,
                label=trial.true_label if kind == "study" else None,
                timing=timing,
                rest=rest,
                intro=intro,
                position_text=f"{text}_label",
                joins_pool=index in pool,
            )
        )
    return shown
