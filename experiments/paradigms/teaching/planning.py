"""Draws one participant's plan. Its `page` is read in frontend/src/paradigms/teaching/."""

from typing import Any, Literal

from numpy.random import Generator

from experiments.paradigms.common import markup
from experiments.paradigms.common.material import Image, Material, shuffled
from experiments.paradigms.common.plans import Plan, PlannedTrial

from . import arms
from .prepared import Prepared
from .settings import Settings
from .texts import Texts

FACTORS = {
    "teacher": "The algorithm that chose the teaching examples.",
    "review": "1 if earlier examples could be reviewed in the history pool.",
    "explanations": "1 if feedback came with an explanation image.",
    "teaching_set": "Which of the teacher's sets they had, from 1. Within a design version, sets "
    "of one number come from one seed. Empty for random, which draws afresh for each person.",
    "target_class": "The class taught against the rest. Empty if all classes were taught.",
}


def draw_plan(
    settings: Settings, texts: Texts, condition: str, turn: int, material: Material, rng: Generator
) -> Plan:
    arm, prepared = arms.parse(condition), Prepared(**material.prepared)
    images = {image.name: image for image in material.examples}
    if sets := prepared.sets.get(arm.teacher):
        set_number = turn % len(sets) + 1
        taught = sets[set_number - 1]
    else:
        set_number, taught = None, shuffled(prepared.pool, rng)[: settings.teaching_trials]
    choices, target = _choices(settings, texts, material, rng), settings.target_class

    plan = Plan(
        factors={**arm._asdict(), "teaching_set": set_number, "target_class": target or None},
        pool=list(range(len(taught))) if arm.review else [],
    )
    explanations = [prepared.explanations[name] for name in taught if arm.explanations]
    tested = [images[name] for name in shuffled(prepared.test, rng)]
    return fill(plan, settings, choices, [images[name] for name in taught], explanations, tested)


def fill(
    plan: Plan,
    settings: Settings,
    choices: dict[str, str],
    taught: list[Image],
    explanations: list[str],
    tested: list[Image],
) -> Plan:
    """Adds the trials and the page to a plan that has its factors and its pool."""
    target = str(plan.factors["target_class"] or "")

    def block(kind: Literal["teach", "test"], shown: list[Image]) -> dict[str, Any]:
        first_index, is_taught = len(plan.trials), kind == "teach"
        plan.trials += [
            PlannedTrial(
                task=1,
                kind=kind,
                image_id=image.id,
                true_class=true_class(image, target),
                choices=choices,
                gives_feedback=is_taught,
            )
            for image in shown
        ]
        bundle = plan.add_bundle(
            shown, explanations=explanations if is_taught else [], closes_at_test=is_taught
        )
        return {"bundle": bundle, "first_index": first_index, "count": len(shown)}

    plan.page = {
        **settings.model_dump(include={"blank_ms", "image_height_px"}),
        "choices": list(choices),
        "review": bool(plan.pool),
        "explanations": bool(explanations),
        "teaching": block("teach", taught),
        "test": block("test", tested),
    }
    return plan


def first_test_index(plan: Plan) -> int:
    return next(index for index, trial in enumerate(plan.trials) if trial.kind == "test")


def true_class(image: Image, target: str) -> str:
    return f"not {target}" if target and image.class_name != target else image.class_name


def _choices(
    settings: Settings, texts: Texts, material: Material, rng: Generator
) -> dict[str, str]:
    if target := settings.target_class:
        name = settings.name_of(target)
        other = markup.fill(texts.other_label, {"name": name})
        # Two buttons with one label would be one button.
        labels = {name: target, (other if other != name else f"Not {name}"): f"not {target}"}
    else:
        labels = {settings.name_of(name): name for name in material.classes(settings.classes)}
    return dict(shuffled(labels.items(), rng))
