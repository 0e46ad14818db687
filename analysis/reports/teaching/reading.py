"""This module reads a teaching study's runs from the database, as the results need them."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from experiments.export import runs
from experiments.models import Design, Study
from experiments.paradigms.teaching import arms
from experiments.paradigms.teaching.settings import Settings

from .findings import Findings
from .people import Lesson, Person, Review, Sample

TEACHING_KINDS = ("study", "teach")


def read(study: Study, designs: Sequence[Design], mode: str) -> Findings:
    versions = {design.pk: Settings(**design.settings) for design in designs}
    sample = Sample()
    for run in runs.Reader(study, [mode]):
        participation = run.participation
        # Previews are never usable, but whoever asks for their results wants to see them.
        is_usable = run.unusable_reason in ("", "preview")
        if not (settings := versions.get(participation.design_id)):
            if is_usable:
                sample.ids_in_other_versions.add(participation.pk)
            continue
        tally = sample.tallies.setdefault(arms.parse(participation.condition), Counter())
        if is_usable:
            sample.people.append(_person(run, settings, has_finished=True))
            tests = [trial for trial in run.trials if trial.kind not in TEACHING_KINDS]
            tally.update(people=1, flagged=sum(trial.is_flagged for trial in tests))
        elif participation.exclusion_reason:
            tally["excluded"] += 1
        else:
            tally["unfinished"] += 1
            has_begun = any(trial.kind in TEACHING_KINDS for trial in run.trials)
            if has_begun and not participation.has_finished:
                sample.unfinished.append(_person(run, settings, has_finished=False))
    return Findings(sample, list(versions.values()))


def _person(run: runs.Run, settings: Settings, *, has_finished: bool) -> Person:
    participation, measures = run.participation, dict(run.measures)
    arm, plan = arms.parse(participation.condition), participation.plan
    taught = [trial for trial in run.trials if trial.kind in TEACHING_KINDS]
    left = settings.teaching_trials - len(taught)
    has_stopped = bool(
        settings.criterion_trials and (arm.yoked or measures.get("reached_criterion"))
    )
    lesson = Lesson(
        [trial.correct if trial.kind == "teach" else None for trial in taught],
        [trial.true_class for trial in taught],
        len(plan.trials[0].choices),
        left if has_stopped else 0,
        settings.criterion_trials,
        left > 0 and not (has_finished or has_stopped),
    )
    for name, kind in [
        ("accuracy", "test"),
        ("old_test_accuracy", "old_test"),
        ("pretest_accuracy", "pretest"),
    ]:
        used = [trial.correct for trial in run.trials_of(kind) if not trial.is_flagged]
        measures[name] = 100 * fmean(used) if used else None
    after, before = measures["accuracy"], measures["pretest_accuracy"]
    measures["gain"] = None if after is None or before is None else after - before

    # A lab's lists are all that its claim is about, and so are no sample of a teacher's sets.
    set_number = None if arm.teacher == arms.LIST else plan.factors["teaching_set"]
    first = settings.pretest_trials
    return Person(
        arm,
        (participation.design.preparation_id, set_number) if set_number else None,
        measures | lesson.measures,
        [
            Review((event.trial_index or 0) + 1 - first, (event.before_trial_index or 0) - first)
            for event in run.events_of("review")
        ],
        lesson,
        participation.pk,
        participation.donor_id,
        participation.started_at.timestamp(),
    )
