"""One participant's trials and events, in order and in words."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from experiments.models import Event, Participation, Trial
from experiments.paradigms.common.events import EventKind
from experiments.paradigms.common.plans import Plan

NOTABLE = ("error", "tab_hidden", "second_answer")


@dataclass
class Line:
    at: datetime
    what: str
    detail: str
    duration_ms: float | None
    is_notable: bool
    since_first: timedelta = timedelta()


def build_timeline(person: Participation) -> list[Line]:
    """Orders records by the participant's clock, since some may have waited in an outbox."""
    trials = person.trials.all().with_interruptions().select_related("stimulus")
    records: list[tuple[datetime, Trial | Event]] = [(each.answered_at, each) for each in trials]
    records += [(each.occurred_at, each) for each in person.events.order_by("pk")]
    lines: list[Line] = []
    paradigm, plan = person.study.paradigm, person.refresh_plan()
    for at, record in sorted(records, key=lambda pair: pair[0]):
        kind = paradigm.event_kind(record.kind) or EventKind()
        line = _trial(record, plan) if isinstance(record, Trial) else _event(record, kind, plan)
        is_same = lines and (lines[-1].what, lines[-1].detail) == (line.what, line.detail)
        if is_same and kind.is_timer:
            lines[-1].duration_ms = (lines[-1].duration_ms or 0) + (line.duration_ms or 0)
        else:
            line.since_first = timedelta(
                seconds=round((at - (lines or [line])[0].at).total_seconds())
            )
            lines.append(line)
    return lines


def _trial(trial: Trial, plan: Plan) -> Line:
    verdict = "right" if trial.correct else f"wrong (it was {trial.true_class})"
    if len(plan.trials[trial.index].choices) == 1:
        verdict = "which was shown with it"
    flags = f" Flagged: {', '.join(trial.flags).replace('_', ' ')}." if trial.flags else ""
    detail = f"Trial {trial.index}, {trial.stimulus}: {trial.response}, {verdict}.{flags}"
    return Line(trial.answered_at, f"Answer ({trial.kind})", detail, trial.rt_ms, bool(flags))


def _event(event: Event, kind: EventKind, plan: Plan) -> Line:
    exposure, question = plan.exposures.get(event.step), plan.questions.get(event.step)
    parts = [
        exposure.class_name if exposure else question.prompt if question else event.step,
        "" if event.trial_index is None else f"Trial {event.trial_index}",
        event.response,
        {True: "(right)", False: "(wrong)", None: ""}[event.correct],
    ]
    what = kind.title or event.kind.replace("_", " ").capitalize()
    detail = " ".join(filter(None, parts))
    return Line(event.occurred_at, what, detail, event.duration_ms, event.kind in NOTABLE)
