"""Decides the trials that depend on someone's answers, as those answers are stored."""

import threading
from dataclasses import dataclass
from functools import partial

from cachetools import TTLCache
from django.conf import settings
from django.db import transaction

from experiments.models import Participation, PlanExtension, Trial
from experiments.paradigms.interface import Tutor
from experiments.studies import preparations

from .token_cache import CachedRun

# A tutor for a pool of 5,000 images takes about 0.2 MB.
MAX_TUTORS_KEPT = max(settings.MOST_AT_ONCE, 1000)
KEPT_FOR_S = 1800


@dataclass
class _KeptTutor:
    tutor: Tutor
    # The tutor has observed the answers before this trial.
    next_index: int = 0


# Each process keeps its tutors, so that a decision need not go over the whole run again.
kept: TTLCache[str, _KeptTutor] = TTLCache(MAX_TUTORS_KEPT, KEPT_FOR_S)
_lock = threading.Lock()


class GrowingPlan:
    """Holds a run's plan during one transaction, which must have the participation's lock."""

    def __init__(self, run: CachedRun) -> None:
        self.run, self.plan = run, run.latest_plan()
        # The caller must store these with the answers that decided them.
        self.extensions: list[PlanExtension] = []
        self._answers: list[tuple[int, str]] = []
        self._state: _KeptTutor | None = None

    def take_answer(self, trial: Trial) -> None:
        """Takes an answer that is about to be stored, and decides the trials that follow it."""
        if not self.plan.undecided:
            return
        self._answers.append((trial.index, trial.response))
        if trial.index < len(self.plan.trials) - 1:
            return
        state = self._state = self._state or self._borrow_tutor()
        for index, chosen_class in sorted(self._answers):
            state.tutor.observe(self.plan.trials[index], chosen_class)
        state.next_index, self._answers = len(self.plan.trials), []
        extension = state.tutor.decide(self.plan)
        self.extensions.append(
            PlanExtension(
                participation_id=self.run.participation_id,
                first_index=len(self.plan.trials),
                json=extension.model_dump_json(exclude_defaults=True),
            )
        )
        self.plan = self.plan.extended(extension)

    def _borrow_tutor(self) -> _KeptTutor:
        """The tutor goes back only on commit, so none is kept that saw an answer which was not."""
        with _lock:
            state = kept.pop(self.run.own_token, None)
        if state is None:
            design = Participation.objects.get(pk=self.run.participation_id).design
            material = preparations.material_of_design(design)
            state = _KeptTutor(
                self.run.paradigm.tutor(design.typed_settings(), self.plan, material)
            )
        # Other processes may have stored answers since this one last did.
        if state.next_index < len(self.plan.trials) - 1:
            stored = Trial.objects.filter(
                participation=self.run.participation_id, index__gte=state.next_index
            )
            self._answers += stored.values_list("index", "response")
        transaction.on_commit(partial(_keep, self.run.own_token, state))
        return state


def _keep(token: str, state: _KeptTutor) -> None:
    with _lock:
        kept[token] = state
