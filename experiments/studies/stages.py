"""Takes a staged study from one stage to the next.

Whoever first notices that a stage has its finishers decides the next, under the study's lock. That
may be the last finisher, a newcomer or a recruitment's job, so nothing waits for a worker.
"""

import hashlib
import json
from typing import Any

from django.db import transaction

from experiments.models import Design, Participation, Stage, StageInput, Study
from experiments.models.records import TRIAL_FLAGS, is_flagged
from experiments.models.usable import USABLE
from experiments.paradigms.common.plans import Answer
from experiments.paradigms.common.settings import CommonSettings
from experiments.paradigms.common.stages import Observation
from experiments.privacy import audit
from stimuli.models import StimulusSet

LIVE = Participation.Mode.LIVE


def is_staged(design: Design, mode: str = LIVE) -> bool:
    """Previews take no part in the stages."""
    return bool(design.stage_sizes) and mode != Participation.Mode.PREVIEW


def title(number: int, design: Design) -> str:
    return "Confirmation" if number == len(design.stage_sizes) else f"Stage {number}"


def rule_fields(
    study: Study, stimulus_set: StimulusSet, settings: CommonSettings, conditions: list[str]
) -> dict[str, Any]:
    """Returns a design's fields on stages. Raises ValueError if they may no longer change."""
    staging = None if study.follows_id else study.paradigm.staging
    sizes, sha256 = staging.stage_sizes(settings) if staging else [], ""
    if staging and sizes:
        # A setting at its default is left out, so that adding one changes no stored rule.
        inputs = settings.model_dump(include={*staging.inputs}, exclude_defaults=True)
        rule = json.dumps([inputs, conditions, stimulus_set.sha256], sort_keys=True)
        sha256 = hashlib.sha256(rule.encode()).hexdigest()
    if study.pk and study.live.exclude(design__rule_sha256=sha256).exists():
        raise ValueError(
            "Participants have begun, so the study cannot change between balanced and staged, and "
            "a staged one must keep its rule, its conditions and its stimuli. Copy the study "
            "instead."
        )
    return {"stage_sizes": sizes, "rule_sha256": sha256}


def decided(design: Design, mode: str = LIVE) -> list[Stage]:
    """Lists the stages so far. Until someone enrols, the first is worked out and not stored."""
    stages = design.study.stages.filter(mode=mode, rule_sha256=design.rule_sha256)
    return list(stages.order_by("number")) or [_decide(design, mode, [], [])]


def advance(study: Study, mode: str = LIVE) -> Stage | None:
    """Returns the stage that newcomers join, after deciding it if the one before has closed."""
    design = study.current_design()
    if not is_staged(design, mode):
        return None
    stage = decided(design, mode)[-1]
    if not has_closed(stage, design):
        return stage
    with transaction.atomic():
        study.lock()
        earlier = decided(design, mode)
        if not has_closed(earlier[-1], design):
            return earlier[-1]
        scored = study.participations.filter(USABLE, stage__in=earlier, stage_score__isnull=False)
        columns = ("pk", "stage__number", "condition", "stage_score")
        rows = list(scored.order_by("number").values_list(*columns))
        stage = _decide(design, mode, earlier, [Observation._make(row[1:]) for row in rows])
        stage.save()
        StageInput.objects.bulk_create(
            StageInput(stage=stage, participation_id=row[0], score=row[-1] or 0) for row in rows
        )
        if mode == LIVE:
            kept = len(stage.decision.still_in)
            detail = f"Stage {stage.number}, on {len(rows)} scores. Conditions still in: {kept}."
            audit.record(study, audit.THE_RULE, audit.Action.DECIDED_STAGE, detail)
    return stage


def record_score(person: Participation) -> None:
    """A finisher's score is stored, so that a decision need not read everyone's trials."""
    staging = person.study.paradigm.staging
    assert staging
    trials: Any = person.trials.all().with_interruptions()
    rows = trials.values_list("index", "correct", *TRIAL_FLAGS, named=True)
    answers = [Answer(row.index, row.correct, is_flagged(row)) for row in rows]
    person.stage_score = staging.score(person.design.typed_settings(), person.plan, answers)
    person.save(update_fields=["stage_score"])


def has_closed(stage: Stage, design: Design) -> bool:
    """The last stage never closes, so someone who is excluded from it is replaced."""
    is_open_ended = stage.pk is None or stage.number == len(design.stage_sizes)
    return not is_open_ended and stage.participations.filter(USABLE).count() >= stage.size


def _decide(
    design: Design, mode: str, earlier: list[Stage], observations: list[Observation]
) -> Stage:
    staging = design.study.paradigm.staging
    assert staging
    decisions = [stage.decision for stage in earlier]
    decision = staging.decide(design.typed_settings(), design.conditions, decisions, observations)
    return Stage(
        study=design.study,
        mode=mode,
        rule_sha256=design.rule_sha256,
        number=len(earlier) + 1,
        json=decision.model_dump_json(),
        input_count=len(observations),
    )
