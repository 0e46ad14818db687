"""Reads each participant's records once. Every table comes from that reading, so they agree."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.db.models import F, QuerySet

from experiments.models import Design, Participation, Study
from experiments.models.usable import UNUSABLE_REASON
from experiments.paradigms.common.plans import Answer, RecordedEvent, TaskResult
from experiments.studies import places
from stimuli.models import Stimulus

from . import records
from .records import EventRow, TrialRow

PARTICIPANTS_PER_READ = 20


@dataclass
class Run:
    participation: Participation
    trials: list[TrialRow]
    events: list[EventRow]
    # All runs share this lookup by id, which has at least the stimuli of these trials.
    stimuli: dict[int, Stimulus]
    is_surplus: bool
    # The reason is empty if the participant is usable.
    unusable_reason: str
    # This has the columns on stages, and is empty unless the study has had a staged design.
    stage: dict[str, Any]
    follow_up: "Run | None" = None

    @cached_property
    def answers(self) -> list[Answer]:
        return [Answer(t.trial_index, t.correct, t.is_flagged) for t in self.trials]

    @cached_property
    def results(self) -> list[TaskResult]:
        study = self.participation.study
        # A follow-up has no results, since its one test would be taken for a curriculum's first.
        if study.follows_id:
            return []
        return study.paradigm.score(self.participation.plan, self.answers)

    @property
    def last_test(self) -> list[TrialRow]:
        task = self.participation.plan.trials[-1].task
        return [trial for trial in self.scored_trials if trial.task == task]

    @cached_property
    def measures(self) -> dict[str, float | None]:
        paradigm = self.participation.study.paradigm
        if not paradigm.measures:
            return {}
        events = [RecordedEvent(event.kind, event.step, event.duration_ms) for event in self.events]
        return paradigm.measure(self.participation.plan, self.answers, events)

    @cached_property
    def scored_trials(self) -> list[TrialRow]:
        kinds = self.participation.study.paradigm.scored_kinds
        return [trial for trial in self.trials if trial.kind in kinds]

    def trials_of(self, kind: str) -> list[TrialRow]:
        return [trial for trial in self.trials if trial.kind == kind]

    def events_of(self, kind: str) -> list[EventRow]:
        return self._events_by_kind[kind]

    @cached_property
    def _events_by_kind(self) -> dict[str, list[EventRow]]:
        by_kind = defaultdict(list)
        for event in self.events:
            by_kind[event.kind].append(event)
        return by_kind

    @cached_property
    def exposure_ms(self) -> dict[str, float]:
        """Add up how long each class was really on screen in training."""
        totals: dict[str, float] = defaultdict(float)
        for event in self.events_of("exposure"):
            exposure = self.participation.plan.exposures[event.step]
            totals[exposure.class_name] += event.duration_ms or 0
        return dict(totals)


class Reader:
    def __init__(self, study: Study, modes: Sequence[str]) -> None:
        self.study, self.surplus = study, places.surplus_ids(study)
        self.modes = modes
        self.stimuli: dict[int, Stimulus] = {}
        self.designs: dict[int, Design] = {}
        self.is_staged = study.designs.exclude(rule_sha256="").exists()

    @property
    def people(self) -> QuerySet[Participation]:
        """This is not an attribute, since pickling a QuerySet for a process loads every row."""
        return self.study.participations.filter(mode__in=self.modes).order_by("mode", "number")

    def __iter__(self) -> Iterator[Run]:
        for ids in self.batches():
            yield from self.read(ids)

    def batches(self) -> list[list[int]]:
        ids, size = list(self.people.values_list("pk", flat=True)), PARTICIPANTS_PER_READ
        return [ids[start : start + size] for start in range(0, len(ids), size)]

    def read(self, ids: Sequence[int]) -> list[Run]:
        runs = self._load(self.people.filter(pk__in=ids))
        if follow_up := self.study.second_part:
            for later in self._load(follow_up.participations.filter(first_part__in=runs)).values():
                runs[later.participation.first_part_id or 0].follow_up = later
        return list(runs.values())

    def _load(self, people: QuerySet[Participation]) -> dict[int, Run]:
        people = people.select_related(
            "stored_plan", "recruitment", "identity", "claim", "ticket__station", "first_part"
        ).annotate(unusable_reason=UNUSABLE_REASON, stage_number=F("stage__number"))
        # Statuses are read before trials, so anyone shown as finished has all of theirs.
        runs = {p.pk: self._empty_run(p) for p in people.prefetch_related("flags")}
        if not runs:
            return runs
        for pk, trials in groupby(records.trials_of(runs), itemgetter(0)):
            runs[pk].trials += trials
        for pk, events in groupby(records.events_of(runs), itemgetter(0)):
            runs[pk].events += events
        for run in runs.values():
            # A plan is read after the records, so that it has every trial that they name.
            run.participation.refresh_plan()
        shown = {trial.stimulus_id for run in runs.values() for trial in run.trials}
        self.stimuli |= Stimulus.objects.in_bulk(shown - self.stimuli.keys())
        # Someone erased during this read must not appear as finished with their trials missing.
        for person in people.filter(pk__in=runs, erased_at__isnull=False):
            runs[person.pk] = self._empty_run(person)
        return runs

    def _empty_run(self, person: Any) -> Run:
        person.design = self.designs.get(person.design_id) or person.design
        self.designs[person.design_id] = person.design
        is_surplus = person.pk in self.surplus and not person.erased_at
        stage = {}
        if self.is_staged:
            is_confirming = person.stage_number == len(person.design.stage_sizes)
            stage = {"stage": person.stage_number, "confirmation_arm": person.arm * is_confirming}
        return Run(person, [], [], self.stimuli, is_surplus, person.unusable_reason, stage)
