"""Builds the rows that one participant adds to each table. `columns` explains them."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from operator import sub
from statistics import fmean
from typing import Any

from experiments.paradigms.common import survey

from .runs import Run

Row = dict[str, Any]
Cells = Sequence[Any]


def participants(run: Run) -> Iterator[Row]:
    person, flags = run.participation, run.participation.flags.all()
    identity, claim, ticket = (getattr(person, k, None) for k in ("identity", "claim", "ticket"))
    yield {
        **_identifiers(run),
        **_status(run),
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
        "recruiter_status": claim and claim.submission_status,
        "station": ticket and ticket.station and ticket.station.name,
        "seed": person.seed,
        "started_at": person.started_at,
        "finished_at": person.finished_at,
        "duration_s": person.finished_at
        and (person.finished_at - person.started_at).total_seconds(),
        **person.plan.factors,
        **run.stage,
        "stage_score": person.stage_score,
        # An erased participant's measures stay empty, since zeros would look like data.
        **({} if person.erased_at else _measures(run) | _follow_up_columns(run)),
    }


def _measures(run: Run) -> Row:
    person, tests = run.participation, run.scored_trials
    used = [trial.correct for trial in tests if not trial.is_flagged]
    catches = [trial.correct for trial in run.trials_of("catch") if not trial.is_flagged]
    flash_reports, calibrations = run.events_of("flash_report"), run.events_of("calibration")
    times = [t.occurred_at for t in run.trials] + [e.occurred_at for e in run.events]
    moments = list(map(datetime.fromisoformat, sorted(times)))
    longest_break = max(map(sub, moments[1:], moments), default=None)
    return {
        "longest_break_s": None if longest_break is None else longest_break.total_seconds(),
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
        # The order is reversed so that the first answer wins if two windows each gave one.
        **{survey.column_of(e.step): e.response for e in reversed(run.events_of("survey"))},
    }


def _follow_up_columns(run: Run) -> Row:
    if run.participation.first_part:
        return {"delay_hours": _delay_hours(run)}
    row: Row = {}
    if run.participation.study.second_part:
        row["last_test_accuracy"] = _last_accuracy(run)
    if later := run.follow_up:
        row |= {f"follow_up_{name}": value for name, value in _status(later).items()}
        row |= {"follow_up_accuracy": _last_accuracy(later), "delay_hours": _delay_hours(later)}
    return row


def retention(run: Run) -> Iterator[Row]:
    for part, each in (("first", run), ("follow_up", run.follow_up)):
        if each is None:
            continue
        identifiers = {
            **_identifiers(each),
            **_status(each),
            "part": part,
            "delay_hours": _delay_hours(each),
        }
        for trial in each.last_test:
            yield {
                **identifiers,
                "trial_index": trial.trial_index,
                "stimulus": run.stimuli[trial.stimulus_id].name,
                "instance": run.stimuli[trial.stimulus_id].instance,
                "true_class": trial.true_class,
                "taught_in_task": each.participation.plan.trials[trial.trial_index].taught_in_task,
                "response": trial.response,
                "correct": trial.correct,
                "rt_ms": trial.rt_ms,
                "flagged": trial.is_flagged,
            }


def trials(run: Run) -> Iterator[Cells]:
    """Yield tuples in the order of `columns.COLUMNS`, since dicts are too slow for long tables."""
    plan, exposure_ms = run.participation.plan, run.exposure_ms
    name, *identifiers = _identifiers(run).values()
    paradigm = run.participation.study.paradigm
    factors = [plan.factors.get(factor) for factor in paradigm.factors]
    described = paradigm.describe_trials(plan)
    for t in run.trials:
        planned, stimulus = plan.trials[t.trial_index], run.stimuli[t.stimulus_id]
        labels, classes = list(planned.choices), list(planned.choices.values())
        position, taught_in_task = classes.index(t.response), planned.taught_in_task
        # A trial with one button asks nothing, and must not count as a right answer.
        answer = (t.response, t.correct) if len(labels) > 1 else (None, None)
        yield (
            *(name, t.trial_index, t.task, t.kind, stimulus.name, t.true_class, *answer),
            *(t.rt_ms, t.is_flagged, t.interrupted, t.mistimed, t.tab_hidden),
            *(*identifiers, stimulus.class_name, stimulus.instance, stimulus.azimuth_deg),
            *(stimulus.elevation_deg, taught_in_task),
            taught_in_task and exposure_ms.get(t.true_class),
            *(labels[classes.index(t.true_class)], labels[position], len(labels), position + 1),
            *(t.input_method, t.requested_ms, t.measured_ms, t.frames, t.refresh_hz, t.clock),
            *(t.longest_frame_ms, t.fixation_ms, t.mask_ms, t.blank_ms, t.height_deg),
            *(
                t.occurred_at,
                t.received_at,
                *factors,
                *described[t.trial_index],
                *run.stage.values(),
                not run.unusable_reason,
            ),
        )


def events(run: Run) -> Iterator[Cells]:
    (name, *identifiers), plan = _identifiers(run).values(), run.participation.plan
    stimuli: dict[int | None, str] = {
        trial.trial_index: run.stimuli[trial.stimulus_id].name for trial in run.trials
    }
    # A review is timed in stretches, so that a closed tab loses little. It is exported whole.
    review_ms: dict[str, float] = defaultdict(float)
    for event in run.events_of("review_time"):
        review_ms[event.step] += event.duration_ms or 0
    for _, kind, step, index, before, beside, duration_ms, value, correct, *times in run.events:
        if kind == "review_time":
            continue
        task = true_class = true_label = None
        if exposure := plan.exposures.get(step):
            task, true_class, true_label = exposure.task, exposure.class_name, exposure.label
        elif question := plan.questions.get(step):
            task, true_label = question.task, question.answer
        elif index is not None:
            task = plan.trials[index].task
        if kind == "review" and index is not None:
            true_class, true_label = plan.trials[index].true_class, plan.trials[index].true_label
            duration_ms = review_ms.get(step)
        yield (
            *(name, kind, step, task, index, stimuli.get(index), true_class, true_label),
            *(duration_ms, value, correct, before, beside, *times, *identifiers),
        )


def results(run: Run) -> Iterator[Row]:
    person, rule = run.participation, {}
    if sizes := person.design.stage_sizes:
        score = person.design.settings["search_score"]
        rule = {"confirmation_size": sizes[-1], "search_score": score}
    for result in run.results:
        yield {
            "source": person.source_name,
            "run": str(person),
            "curriculum": person.condition,
            **result._asdict(),
            "design_version": person.design.version,
            **_status(run),
            **run.stage,
            **rule,
        }


def _status(run: Run) -> Row:
    person = run.participation
    return {
        "status": person.current_status,
        "usable": not run.unusable_reason,
        "unusable_reason": run.unusable_reason,
        "excluded": bool(person.exclusion_reason),
    }


def _last_accuracy(run: Run) -> float | None:
    used = [trial.correct for trial in run.last_test if not trial.is_flagged]
    return fmean(used) if used and run.participation.has_finished else None


def _delay_hours(run: Run) -> float:
    first = run.participation.first_part
    if not (first and first.finished_at):
        return 0
    return (run.participation.started_at - first.finished_at).total_seconds() / 3600


def _identifiers(run: Run) -> Row:
    person = run.participation
    return {
        "participant": str(person),
        "mode": person.mode,
        "design_version": person.design.version,
        "condition": person.condition,
    }
