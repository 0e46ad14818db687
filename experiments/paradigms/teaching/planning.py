"""Draws one participant's plan. Its `page` is read in frontend/src/paradigms/teaching/."""

from typing import Any

from numpy.random import Generator

from experiments.paradigms.common import markup
from experiments.paradigms.common.material import Material, shuffled
from experiments.paradigms.common.plans import Plan
from experiments.paradigms.common.showing import image_places
from experiments.paradigms.interface import Donor

from . import arms, sequences
from .arms import Arm
from .catalogue import catalogue_of
from .details import TEACHING_KINDS, TEST_KINDS, Details
from .sequences import Examples
from .settings import Settings
from .texts import Texts
from .trials import TrialMaker
from .tutor import TeachingTutor

FACTORS = {
    "teacher": "The algorithm or schedule that chose the teaching examples.",
    "review": "1 if earlier examples could be reviewed in the history pool.",
    "explanations": "1 if feedback came with an explanation image.",
    "teaching_set": "Which of the teacher's sets, or of the lab's lists, they had, from 1. Within "
    "a design version, sets of one number come from one seed, and schedules share their images. "
    "Empty for random and for adaptive teachers, which choose afresh for each person.",
    "target_class": "The class taught against the rest. Empty if all classes were taught.",
    "yoked": "1 if they were given the examples that the teacher chose for someone else.",
    "yoked_to": "That other participant.",
}


def draw_plan(
    settings: Settings, texts: Texts, condition: str, turn: int, material: Material, rng: Generator
) -> Plan:
    arm, catalogue = arms.parse(condition), catalogue_of(material)
    classes = sequences.assign_roles(material, rng)
    if arm.is_adaptive:
        allowed = sequences.allowed_images(settings, catalogue, classes, rng)
        examples = Examples(allowed if settings.images_per_class else [])
    else:
        examples = sequences.draw(arm.teacher, settings, catalogue, classes, turn, rng)
    return _plan(settings, texts, arm, examples, classes, material, rng)


def draw_yoked_plan(
    settings: Settings,
    texts: Texts,
    condition: str,
    donor: Donor,
    material: Material,
    rng: Generator,
) -> Plan:
    images, classes = catalogue_of(material).by_id, Details(**donor.plan.details).classes
    taught = [images[each.image_id] for each in donor.plan.trials if each.kind in TEACHING_KINDS]
    plan = _plan(settings, texts, arms.parse(condition), Examples(taught), classes, material, rng)
    plan.factors["yoked_to"] = donor.name
    return plan


def donor_condition(condition: str) -> str | None:
    arm = arms.parse(condition)
    return str(arm.without("yoked")) if arm.yoked else None


def start_details(settings: Settings, choices: dict[str, str], classes: dict[int, str]) -> Details:
    presentation = settings.model_dump(include={"fixation_ms", "mask_ms", "rest_s"})
    return Details(choices=choices, classes=classes, **presentation)


def describe_page(plan: Plan, settings: Settings, choices: dict[str, str]) -> dict[str, Any]:
    def part(kinds: tuple[str, ...]) -> dict[str, Any]:
        """Says where the teaching or the test begins, as far as that is decided."""
        indices = [index for index, trial in enumerate(plan.trials) if trial.kind in kinds]
        count = len(indices) + sum(plan.undecided.get(kind, 0) for kind in kinds)
        if not indices:
            return {"bundle": None, "first_index": None if count else 0, "count": count}
        [place] = image_places(plan, indices[0], indices[0] + 1)
        return {"bundle": place.bundle, "first_index": indices[0], "count": count}

    return {
        **settings.model_dump(include={"blank_ms", "image_height_px"}),
        "choices": list(choices),
        "review": bool(plan.pool),
        "explanations": any(bundle.explanations for bundle in plan.bundles.values()),
        "teaching": part(TEACHING_KINDS),
        "test": part(TEST_KINDS),
    }


def _plan(
    settings: Settings,
    texts: Texts,
    arm: Arm,
    examples: Examples,
    classes: dict[int, str],
    material: Material,
    rng: Generator,
) -> Plan:
    """For an adaptive teacher, the examples are those that it may choose from, if not all."""
    catalogue, ids = catalogue_of(material), [image.id for image in examples.images]
    details = start_details(settings, _choices(settings, texts, material, rng), classes)
    details.blocks = examples.blocks
    # A yoked person gets their donor's whole sequence, however well they do.
    details.criterion = None if arm.yoked else settings.criterion
    factors = {"teaching_set": examples.set_number, "target_class": settings.target_class or None}
    plan = Plan(factors={**arm._asdict(), **factors, "yoked_to": None})
    explanations = catalogue.prepared.explanations if arm.explanations else {}
    maker = TrialMaker(settings, details, arm.review, explanations)

    plan.extend(maker.pretest(catalogue.named(catalogue.prepared.pretest), rng))
    if is_tutored := arm.is_adaptive or details.criterion:
        details.seed = int(rng.integers(2**48))
        details.allowed, details.sequence = (ids, []) if arm.is_adaptive else ([], ids)
    plan.details = details.model_dump(mode="json")
    if is_tutored:
        plan.extend(TeachingTutor(settings, plan, material).begin(plan))
    else:
        plan.extend(maker.teaching(plan, examples.images, []))
        plan.extend(maker.test(catalogue.named(catalogue.prepared.test), examples.images, rng))
    plan.page = describe_page(plan, settings, details.choices)
    return plan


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
