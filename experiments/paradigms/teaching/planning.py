"""Draws one participant's plan. frontend/src/teaching/timeline.ts describes what the page gets."""

from typing import Any, Literal

from numpy.random import Generator

from experiments.paradigms import markup
from experiments.paradigms.material import Image, Material, shuffled
from experiments.paradigms.plans import Plan, PlannedTrial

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

    def block(kind: Literal["teach", "test"], shown: list[Image]) -> dict[str, Any]:
        first_index = len(plan.trials)
        plan.trials += [
            PlannedTrial(
                task=1,
                kind=kind,
                image_id=image.id,
                true_class=true_class(image, target),
                choices=choices,
                gives_feedback=kind == "teach",
            )
            for image in shown
        ]
        is_explained = kind == "teach" and arm.explanations
        bundle = plan.add_bundle(
            shown,
            explanations=[prepared.explanations[image.name] for image in shown if is_explained],
            closes_at_test=kind == "teach",
        )
        return {"bundle": bundle, "first_index": first_index, "count": len(shown)}

    plan.page = {
        **settings.model_dump(include={"blank_ms", "image_height_px"}),
        "choices": list(choices),
        "review": arm.review,
        "explanations": arm.explanations,
        "teaching": block("teach", [images[name] for name in taught]),
        "test": block("test", [images[name] for name in shuffled(prepared.test, rng)]),
    }
    return plan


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
