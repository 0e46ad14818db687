"""The follow-up: a test on held-out images that the first part did not use, or on taught ones."""

import contextlib

import numpy as np
from numpy.random import Generator

from core.words import counted
from experiments.paradigms.common.material import Image, Material, sample_evenly, shuffled
from experiments.paradigms.common.outlines import Step
from experiments.paradigms.common.plans import Plan
from experiments.paradigms.interface import Placeholders, Retest

from . import instructions, planning
from .catalogue import catalogue_of
from .details import TEACHING_KINDS, Details
from .duration import outline, placeholders
from .settings import Settings
from .split import split_images, test_counts
from .texts import Texts
from .trials import TrialMaker

SETTINGS = frozenset(
    {
        *("test_trials", "old_test_trials", "test_image_ms", "fixation_ms", "mask_ms"),
        *("blank_ms", "image_height_px", "flag_mistimed_percent"),
    }
)
# A first part without a test gets a follow-up of this many trials.
DEFAULT_TRIALS = 20
TEST_ALONE = {"teaching_trials": 0, "pretest_trials": 0}
WORDING = {
    "instructions": instructions.for_follow_up(has_old_images=False),
    "comprehension_questions": "",
}


class TeachingRetest(Retest[Settings, Texts]):
    setting_names = SETTINGS
    wording = WORDING

    def start(self, first: Settings, material: Material) -> Settings:
        if not split_images(first, material).held_out:
            count = first.old_test_trials or DEFAULT_TRIALS
            return first.model_copy(update={"old_test_trials": count})
        for count in range(
            max(first.test_trials or DEFAULT_TRIALS, 2), 1, -2 if first.target_class else -1
        ):
            with contextlib.suppress(ValueError):
                self.check(
                    settings := first.model_copy(update={"test_trials": count}), first, material
                )
                break
        return settings

    def check(self, settings: Settings, first: Settings, material: Material) -> None:
        if not (settings.test_trials or settings.old_test_trials):
            raise ValueError("The follow-up needs test trials, on new or on taught images.")
        split = split_images(first, material)
        _choose(settings, first, {image.id for image in split.test + split.pretest}, material)

    def placeholders(self, settings: Settings, condition: str) -> Placeholders:
        return placeholders(settings.model_copy(update=TEST_ALONE), condition)

    def outline(self, settings: Settings, condition: str) -> list[Step]:
        return outline(settings.model_copy(update=TEST_ALONE), condition)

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
        images, earlier = catalogue_of(material).by_id, Details(**first_plan.details)
        taught = [images[e.image_id] for e in first_plan.trials if e.kind in TEACHING_KINDS]
        # Only a run of study trials alone ends on a trial that lacks some of the buttons.
        choices = max(first_plan.trials[-1].choices, earlier.choices, key=len)
        details = planning.start_details(settings, choices, earlier.classes)
        # The first part's design may have changed since this person took it.
        maker = TrialMaker(
            settings.model_copy(update={"target_class": first.target_class}), details
        )
        plan = Plan(factors=first_plan.factors, details=details.model_dump(mode="json"))
        plan.extend(maker.test(_choose(settings, first, seen, material), taught, rng))
        plan.page = planning.describe_page(plan, settings, choices)
        return plan


def _choose(settings: Settings, first: Settings, seen: set[int], material: Material) -> list[Image]:
    """Chooses the same images for everyone, as the first test does."""
    rng = np.random.default_rng([first.seed, 0, 1])
    unseen = [image for image in split_images(first, material).held_out if image.id not in seen]
    classes = shuffled(sorted(material.classes(first.classes)), rng)
    if not first.target_class and 0 < settings.test_trials < len(classes):
        raise ValueError(f"The follow-up needs a test trial for each of {len(classes)} classes.")
    counts = test_counts(settings.test_trials, first.target_class, classes)
    chosen = []
    for name, needed in counts.items():
        left = [image for image in unseen if image.class_name == name]
        if len(left) < needed:
            raise ValueError(
                f"The follow-up needs {counted(needed, 'unseen test image')} of {name}, and the "
                f"first part leaves {len(left)}. Give either part fewer test trials, or hold out a "
                "larger share."
            )
        chosen += list(sample_evenly(left, rng))[:needed]
    return chosen
