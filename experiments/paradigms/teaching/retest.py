"""The follow-up: a test on held-out images that the first test did not use."""

import contextlib

import numpy as np
from numpy.random import Generator

from experiments.paradigms.common.material import Image, Material, sample_evenly, shuffled
from experiments.paradigms.common.plans import Plan
from experiments.paradigms.interface import Placeholders, Retest

from . import planning
from .conditions import placeholders
from .settings import Settings
from .split import split_images, test_counts
from .texts import Texts

SETTINGS = frozenset({"test_trials", "blank_ms", "image_height_px"})
WORDING = {
    "instructions": "# What you will do\n\nThis is a test of what you remember from the first "
    "part. You will see {test_trials} new pictures. Say what you think each one is.\n\nIf you are "
    "not sure, make your best guess. Please do not use notes, or look anything up.",
    "comprehension_questions": "",
}


class TeachingRetest(Retest[Settings, Texts]):
    setting_names = SETTINGS
    wording = WORDING

    def start(self, first: Settings, material: Material) -> Settings:
        for count in range(first.test_trials, 1, -2 if first.target_class else -1):
            with contextlib.suppress(ValueError):
                self.check(
                    settings := first.model_copy(update={"test_trials": count}), first, material
                )
                break
        return settings

    def check(self, settings: Settings, first: Settings, material: Material) -> None:
        seen = {image.id for image in split_images(first, material).test}
        _choose(settings, first, seen, material)

    def placeholders(self, settings: Settings, condition: str) -> Placeholders:
        return placeholders(settings.model_copy(update={"teaching_trials": 0}), condition)

    def draw_plan(
        self,
        settings: Settings,
        texts: Texts,
        first: Settings,
        first_plan: Plan,
        material: Material,
        rng: Generator,
    ) -> Plan:
        seen = {trial.image_id for trial in first_plan.trials}
        tested = shuffled(_choose(settings, first, seen, material), rng)
        choices = first_plan.trials[-1].choices
        return planning.fill(Plan(factors=first_plan.factors), settings, choices, [], [], tested)


def _choose(settings: Settings, first: Settings, seen: set[int], material: Material) -> list[Image]:
    """Chooses the same images for everyone, as the first test does."""
    rng = np.random.default_rng([first.seed, 0, 1])
    unseen = [image for image in split_images(first, material).held_out if image.id not in seen]
    classes = shuffled(sorted(material.classes(first.classes)), rng)
    if not first.target_class and settings.test_trials < len(classes):
        raise ValueError(f"The follow-up needs a test trial for each of {len(classes)} classes.")
    counts = test_counts(first.model_copy(update={"test_trials": settings.test_trials}), classes)
    chosen = []
    for name, needed in counts.items():
        left = [image for image in unseen if image.class_name == name]
        if len(left) < needed:
            raise ValueError(
                f"The follow-up needs {needed} unseen test images of {name}, and the first part "
                f"leaves {len(left)}. Give either fewer test trials, or hold out a larger share."
            )
        chosen += list(sample_evenly(left, rng))[:needed]
    return chosen
