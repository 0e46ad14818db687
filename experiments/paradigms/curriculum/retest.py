"""The follow-up: one more test on every class, with the names and buttons that the person had."""

from collections import Counter
from typing import Any

from numpy.random import Generator

from core.words import counted
from experiments.paradigms.common.material import Material, sample_evenly, shuffled
from experiments.paradigms.common.outlines import Step
from experiments.paradigms.common.plans import Plan
from experiments.paradigms.interface import Placeholders, Retest

from . import curricula
from .conditions import held_out, most_tests, orders_of
from .duration import outline, placeholders
from .planning import Planner
from .settings import Settings
from .texts import Texts

SETTINGS = frozenset(
    {
        *("flag_catch_errors", "flag_mistimed_percent"),
        *("practice_trials", "test_trials_per_class", "catch_trials_per_task"),
        *("fixation_ms", "image_ms", "mask_ms", "blank_ms", "image_height_px"),
    }
)
WORDING = {
    "instructions": "# What you will do\n\nThis is a test of what you remember from the first "
    "part. Look at a cross. A picture then appears very briefly. Choose its name.\n\nIf you are "
    "not sure, make your best guess. Please do not use notes or pictures.",
    "comprehension_questions": "",
    "test_intro": "# Test\n\nThere are {trials} pictures to name. You will not be told whether "
    "you are right.",
    "round_label": "Test",
}


class CurriculumRetest(Retest[Settings, Texts]):
    setting_names = SETTINGS
    wording = WORDING

    def start(self, first: Settings, material: Material) -> Settings:
        count = min(first.test_trials_per_class, min(_count_unseen(first, material).values()))
        return first.model_copy(update={"test_trials_per_class": max(count, 1)})

    def check(self, settings: Settings, first: Settings, material: Material) -> None:
        for name, count in _count_unseen(first, material).items():
            if count < settings.test_trials_per_class:
                wanted = counted(settings.test_trials_per_class, "unseen test image")
                raise ValueError(
                    f"The follow-up needs {wanted} of {name}, and the first part leaves {count}. "
                    "Give either part fewer test trials."
                )
        solids = sum(image.role == "solid" for image in material.images)
        if solids < (needed := settings.practice_trials + settings.catch_trials_per_task):
            raise ValueError(
                f"Practice and catch trials need {needed} views of solids, not {solids}."
            )

    def placeholders(self, settings: Settings, condition: str) -> Placeholders:
        return placeholders(*_as_one_test(settings, condition))

    def outline(self, settings: Settings, condition: str) -> list[Step]:
        return outline(*_as_one_test(settings, condition))

    def draw_plan(
        self,
        settings: Settings,
        texts: Texts,
        first: Settings,
        first_plan: Plan,
        material: Material,
        rng: Generator,
    ) -> Plan:
        # The split of the images is the first part's, whatever this design was copied from.
        own = settings.model_dump(include=set(SETTINGS))
        planner = _Planner(first.model_copy(update=own), texts, first_plan, material, rng)
        planner.plan.factors = first_plan.factors
        return planner.draw()


class _Planner(Planner):
    def __init__(
        self, settings: Settings, texts: Texts, first: Plan, material: Material, rng: Generator
    ) -> None:
        tests = [trial for trial in first.trials if trial.kind == "test"]
        buttons, seen = tests[-1].choices, {trial.image_id for trial in first.trials}
        super().__init__(settings, texts, [list(buttons.values())], material, rng)
        self.labels = {name: label for label, name in buttons.items()}
        self.button_order = list(buttons.values())
        self.taught_in_task = {trial.true_class: trial.taught_in_task or 1 for trial in tests}
        unseen = [image for image in self.images if image.role == "test" and image.id not in seen]
        self.unseen_views = {
            name: sample_evenly([image for image in unseen if image.class_name == name], rng)
            for name in self.labels
        }

    def task(self, number: int, new_classes: list[str]) -> dict[str, Any]:
        test = self.block(number, shuffled(self.test_images(), self.rng))
        return {"number": number, "training": [], "flash": None, "test": test}


def _as_one_test(settings: Settings, condition: str) -> tuple[Settings, str]:
    return settings.model_copy(update={"training_s": 0}), "+".join(curricula.classes(condition))


def _count_unseen(first: Settings, material: Material) -> dict[str, int]:
    """Counts each class's unseen test images, for the person who saw most in the first part."""
    views = Counter(image.class_name for image in held_out(first, material))
    tests = most_tests(orders_of(first, material))
    return {name: views[name] - n * first.test_trials_per_class for name, n in tests.items()}
