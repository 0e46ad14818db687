"""The rows that one participant adds to each table. `columns` says what they mean."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean
from typing import Any

from experiments.paradigms import survey

from .runs import Run

Row = dict[str, Any]


def participants(run: Run) -> Iterator[Row]:
    person, flags = run.participation, run.participation.flags.all()
    identity, claim, ticket = (getattr(person, k, None) for k in ("identity", "claim", "ticket"))
    yield {
        **_whose(run),
        **_fate(run),
        "exclusion_reason": person.exclusion_reason,
        "surplus": run.is_surplus,
        "erased": person.erased_at is not None,
        "flags": " ".join(flag.rule for flag in flags),
        "flag_reasons": " ".join(flag.reason for flag in flags),
        "flags_kept": person.is_kept if flags else None,
        "consent_sha256": person.consent_id,
        "recruitment": person.recruitment and person.recruitment.name,
        "recruiter": person.recruitment.recruiter if person.recruitment else "link",
        "recruiter_sandbox": bool(identity and identity.is_sandbox),
        "recruiter_status": claim and claim.standing,
        "station": ticket and ticket.station and ticket.station.name,
        "seed": person.seed,
        "started_at": person.started_at,
        "finished_at": person.finished_at,
        "duration_s": person.finished_at
        and (person.finished_at - person.started_at).total_seconds(),
        **person.plan.factors,
        # A count of nothing would be no measurement.
        **({} if person.erased_at else _measured(run) | _joined(run)),
    }


def _measured(run: Run) -> Row:
    person, tests = run.participation, run.trials_of("test")
    used = [trial.correct for trial in tests if not trial.flags]
    catches = [trial.correct for trial in run.trials_of("catch") if not trial.flags]
    flash_reports, calibrations = run.events_of("flash_report"), run.events_of("calibration")
    moments = sorted([t.answered_at for t in run.trials] + [e.occurred_at for e in run.events])
    return {
        "longest_break_s": max(
            ((b - a).total_seconds() for a, b in pairwise(moments)), default=None
        ),
        "page_loads": len(run.events_of("page_opened")),
        "trials_planned": len(person.plan.trials),
        "trials_answered": len(run.trials),
        "trials_used": len(used),
        "trials_left_out": len(tests) - len(used),
        "test_accuracy": fmean(used) if used else None,
        "catch_trials": len(catches),
        "catch_correct": sum(catches),
        "flashes_asked": len(flash_reports),
        "flashes_correct": sum(bool(event.correct) for event in flash_reports),
        "comprehension_errors": sum(not event.correct for event in run.events_of("comprehension")),
        "total_exposure_ms": sum(run.exposure_ms.values()),
        "rating": next((int(event.response) for event in run.events_of("rating")), None),
        "comment": "\n".join(event.response for event in run.events_of("comment")),
        **person.device,
        **run.measures,
        **json.loads(calibrations[-1].response or "{}" if calibrations else "{}"),
        # Reversed, so that the first answer stands if two windows gave one.
        **{survey.column_of(e.step): e.response for e in reversed(run.events_of("survey"))},
    }


def _joined(run: Run) -> Row:
    if run.participation.first_part:
        return {"delay_hours": _delay_hours(run)}
    row: Row = {}
    if run.participation.study.second_part:
        row["last_test_accuracy"] = _last_accuracy(run)
    if later := run.follow_up:
        row |= {f"follow_up_{name}": value for name, value in _fate(later).items()}
        row |= {"follow_up_accuracy": _last_accuracy(later), "delay_hours": _delay_hours(later)}
    return row


def retention(run: Run) -> Iterator[Row]:
    for part, each in (("first", run), ("follow_up", run.follow_up)):
        if each is None:
            continue
        whose = {**_whose(each), **_fate(each), "part": part, "delay_hours": _delay_hours(each)}
        for trial in each.last_test:
            yield {
                **whose,
                "trial_index": trial.index,
                "stimulus": trial.stimulus.name,
                "instance": trial.stimulus.instance,
                "true_class": trial.true_class,
                "taught_in_task": each.participation.plan.trials[trial.index].taught_in_task,
                "response": trial.response,
                "correct": trial.correct,
                "rt_ms": trial.rt_ms,
                "flagged": bool(trial.flags),
            }


def trials(run: Run) -> Iterator[Row]:
    whose = _whose(run)
    for trial in run.trials:
        planned, flags = run.participation.plan.trials[trial.index], trial.flags
        position = list(planned.choices.values()).index(trial.response)
        yield {
            **whose,
            **run.participation.plan.factors,
            "trial_index": trial.index,
            "task": trial.task,
            "kind": trial.kind,
            "stimulus": trial.stimulus.name,
            "true_class": trial.true_class,
            "response": trial.response,
            "correct": trial.correct,
            "rt_ms": trial.rt_ms,
            "flagged": bool(flags),
            **{flag: flag in flags for flag in ("interrupted", "mistimed", "tab_hidden")},
            "stimulus_class": trial.stimulus.class_name,
            "instance": trial.stimulus.instance,
            "azimuth_deg": trial.stimulus.azimuth_deg,
            "elevation_deg": trial.stimulus.elevation_deg,
            "taught_in_task": planned.taught_in_task,
            "exposure_ms": planned.taught_in_task and run.exposure_ms.get(trial.true_class),
            "true_label": planned.true_label,
            "response_label": list(planned.choices)[position],
            "choice_count": len(planned.choices),
            "button_position": position + 1,
            "input_method": trial.input_method,
            "requested_ms": trial.requested_ms,
            "measured_ms": trial.measured_ms,
            "frames": trial.frames,
            "refresh_hz": trial.refresh_hz,
            "clock": trial.clock,
            "longest_frame_ms": trial.longest_frame_ms,
            "fixation_ms": trial.fixation_ms,
            "mask_ms": trial.mask_ms,
            "height_deg": trial.height_deg,
            "blank_ms": trial.blank_ms,
            "occurred_at": trial.answered_at,
            "received_at": trial.received_at,
        }


def events(run: Run) -> Iterator[Row]:
    whose, plan = _whose(run), run.participation.plan
    stimuli = {trial.index: trial.stimulus.name for trial in run.trials}
    # A review is timed in stretches, so that a closed tab loses little. It is exported whole.
    review_ms: dict[str, float] = defaultdict(float)
    for event in run.events_of("review_time"):
        review_ms[event.step] += event.duration_ms or 0
    for event in run.events:
        if event.kind == "review_time":
            continue
        exposure, question = plan.exposures.get(event.step), plan.questions.get(event.step)
        trial = None if event.trial_index is None else plan.trials[event.trial_index]
        about = exposure or question or trial
        reviewed = trial if event.kind == "review" else None
        true_label = exposure.label if exposure else question and question.answer
        yield {
            **whose,
            "event": event.kind,
            "step": event.step,
            "task": about and about.task,
            "trial_index": event.trial_index,
            "stimulus": None if event.trial_index is None else stimuli.get(event.trial_index),
            "true_class": reviewed.true_class if reviewed else exposure and exposure.class_name,
            "true_label": reviewed.true_label if reviewed else true_label,
            "before_trial_index": event.before_trial_index,
            "beside_trial_index": event.beside_trial_index,
            "duration_ms": review_ms.get(event.step) if reviewed else event.duration_ms,
            "value": event.response,
            "correct": event.correct,
            "occurred_at": event.occurred_at,
            "received_at": event.received_at,
        }


def results(run: Run) -> Iterator[Row]:
    person = run.participation
    for result in run.results:
        yield {
            "source": person.source_name,
            "run": str(person),
            "curriculum": person.condition,
            **result._asdict(),
            "design_version": person.design.version,
            **_fate(run),
        }


def _fate(run: Run) -> Row:
    person = run.participation
    return {"status": person.current_status, "excluded": bool(person.exclusion_reason)}


def _last_accuracy(run: Run) -> float | None:
    used = [trial.correct for trial in run.last_test if not trial.flags]
    return fmean(used) if used and run.participation.has_finished else None


def _delay_hours(run: Run) -> float:
    first = run.participation.first_part
    if not (first and first.finished_at):
        return 0
    return (run.participation.started_at - first.finished_at).total_seconds() / 3600


def _whose(run: Run) -> Row:
    person = run.participation
    return {
        "participant": str(person),
        "mode": person.mode,
        "design_version": person.design.version,
        "condition": person.condition,
    }
