"""Applies the model and the rule to a study's settings."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from experiments.paradigms.common.plans import Answer, Plan
from experiments.paradigms.common.stages import Decision, Observation
from experiments.paradigms.interface import Staging

from .. import curricula, rankings, scoring
from ..settings import SEARCH_SETTINGS, Settings
from . import model, protocol, rule


class CurriculumStaging(Staging[Settings]):
    inputs = SEARCH_SETTINGS

    def stage_sizes(self, settings: Settings) -> list[int]:
        if settings.allocation != "staged":
            return []
        return rule.stage_sizes(settings.participants, settings.confirmation_participants)

    def score(self, settings: Settings, plan: Plan, answers: Sequence[Answer]) -> float | None:
        accuracy_in = {each.task: each.accuracy_seen for each in scoring.score(plan, answers)}
        tasks = sorted({trial.task for trial in plan.trials if trial.kind == "test"})
        wanted = tasks[-1:] if settings.search_score == "alpha" else tasks
        known = [each for task in wanted if (each := accuracy_in.get(task)) is not None]
        return fmean(known) if len(known) == len(wanted) else None

    def decide(
        self,
        settings: Settings,
        conditions: Sequence[str],
        earlier: Sequence[Decision],
        observations: Sequence[Observation],
    ) -> Decision:
        control = control_of(settings)
        candidates = [each for each in conditions if each != control]
        were_in = earlier[-1].still_in if earlier else candidates
        fit = model.fit(conditions, observations, rankings.read(settings.machine_rankings))
        ranked = rule.best_first(fit, were_in, settings.search_seed)
        still_in = ranked[: rule.held_counts(len(candidates))[len(earlier)]]
        size = self.stage_sizes(settings)[len(earlier)]
        if len(earlier) < rule.SEARCH_STAGES:
            places = rule.search_places(conditions, still_in, size)
        else:
            places = rule.confirmation_places(size)
        record = _record(fit, ranked) if observations else {}
        return Decision(still_in=still_in, places=places, control=control, fit=record)

    def describe_rule(self, settings: Settings, conditions: Sequence[str]) -> list[str]:
        return protocol.describe(
            len(conditions),
            self.stage_sizes(settings),
            score=settings.search_score,
            control=control_of(settings),
            sources=list(rankings.read(settings.machine_rankings)),
            seed=settings.search_seed,
        )


def control_of(settings: Settings) -> str:
    """Returns the named control, spelt as a condition. It is empty for a random one."""
    return curricula.write(curricula.parse(settings.control))


def check(settings: Settings, conditions: Sequence[str]) -> None:
    """Raises ValueError if these settings cannot make a staged study of these curricula."""
    control = control_of(settings)
    if control and control not in conditions:
        raise ValueError(
            f"The control {settings.control} is not one of the study's curricula, which are "
            f"written like {conditions[0]}."
        )
    if len(conditions) - bool(control) < 2:
        raise ValueError(
            "A staged study needs two or more curricula to choose from"
            f"{', besides the control' if control else ''}."
        )
    *search, confirmation = rule.stage_sizes(
        settings.participants, settings.confirmation_participants
    )
    if min(search) < rule.MIN_PER_STAGE:
        raise ValueError(
            f"The search needs {rule.MIN_PER_STAGE} people in each of its {len(search)} stages. "
            f"With {confirmation} in the confirmation, the study needs at least "
            f"{confirmation + rule.MIN_PER_STAGE * len(search)} participants in all, not "
            f"{settings.participants}."
        )
    rankings.check(settings.machine_rankings, conditions)


def _record(fit: model.Fit, ranked: Sequence[str]) -> dict[str, Any]:
    row_of = {name: row for row, name in enumerate(fit.curricula)}
    effects, errors = fit.effects.round(9).tolist(), fit.standard_errors.round(9).tolist()
    return {
        "mean_score": fit.mean_score,
        "position_sd": fit.position_sd,
        "residual_sd": fit.residual_sd,
        "noise_sd": fit.noise_sd,
        "trust": {source: trust._asdict() for source, trust in fit.trust.items()},
        "effects": {name: effects[row_of[name]] for name in ranked},
        "standard_errors": {name: errors[row_of[name]] for name in ranked},
    }
