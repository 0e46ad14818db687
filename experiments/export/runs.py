"""Reads each participant's records once. Every table comes from that reading, so they agree."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet

from experiments import places
from experiments.models import Event, Participation, Study, Trial
from experiments.paradigms.plans import Answer, Happening, TaskResult

PARTICIPANTS_PER_READ = 50


@dataclass
class Run:
    participation: Participation
    trials: list[Trial]
    events: list[Event]
    is_surplus: bool
    follow_up: "Run | None" = None

    @cached_property
    def answers(self) -> list[Answer]:
        return [Answer(trial.index, trial.correct, bool(trial.flags)) for trial in self.trials]

    @cached_property
    def results(self) -> list[TaskResult]:
        study = self.participation.study
        # A follow-up's one test would pass for a curriculum's first.
        return (
            [] if study.follows_id else study.paradigm.score(self.participation.plan, self.answers)
        )

    @property
    def last_test(self) -> list[Trial]:
        task = self.participation.plan.trials[-1].task
        return [trial for trial in self.trials_of("test") if trial.task == task]

    @cached_property
    def measures(self) -> dict[str, float | None]:
        events = [Happening(event.kind, event.step, event.duration_ms) for event in self.events]
        return self.participation.study.paradigm.measure(
            self.participation.plan, self.answers, events
        )

    def trials_of(self, kind: str) -> list[Trial]:
        return [trial for trial in self.trials if trial.kind == kind]

    def events_of(self, kind: str) -> list[Event]:
        return [event for event in self.events if event.kind == kind]

    @cached_property
    def exposure_ms(self) -> dict[str, float]:
        """Training that was really seen, by class."""
        totals: dict[str, float] = defaultdict(float)
        for event in self.events_of("exposure"):
            totals[self.participation.plan.exposures[event.step].class_name] += (
                event.duration_ms or 0
            )
        return dict(totals)


def read(study: Study, modes: Sequence[str]) -> Iterator[Run]:
    surplus = places.surplus_ids(study)
    wanted = study.participations.filter(mode__in=modes).order_by("mode", "number")
    ids = list(wanted.values_list("pk", flat=True))
    for start in range(0, len(ids), PARTICIPANTS_PER_READ):
        runs = _load(wanted.filter(pk__in=ids[start : start + PARTICIPANTS_PER_READ]), surplus)
        if follow_up := study.second_part:
            for later in _load(follow_up.participations.filter(first_part__in=runs), ()).values():
                runs[later.participation.first_part_id or 0].follow_up = later
        yield from runs.values()


def _load(people: QuerySet[Participation], surplus: Container[int]) -> dict[int, Run]:
    people = people.select_related(
        "stored_plan", "recruitment", "identity", "claim", "ticket__station", "first_part"
    )
    # Statuses are read before trials, so anyone shown as finished has all of theirs.
    runs = {
        p.pk: Run(p, [], [], p.pk in surplus) for p in people.prefetch_related("design", "flags")
    }
    trials = Trial.objects.filter(participation__in=runs).with_interruptions()
    for trial in trials.select_related("stimulus").order_by("index"):
        runs[trial.participation_id].trials.append(trial)
    for event in Event.objects.filter(participation__in=runs).order_by("occurred_at", "pk"):
        runs[event.participation_id].events.append(event)
    # Or someone erased meanwhile would show as finished, with their trials gone.
    for person in people.filter(pk__in=runs, erased_at__isnull=False):
        runs[person.pk] = Run(person, [], [], is_surplus=False)
    return runs
