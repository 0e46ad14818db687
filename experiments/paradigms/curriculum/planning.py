"""Draws one participant's plan. Its `page` is read in frontend/src/paradigms/curriculum/."""

import itertools
from typing import Any

from numpy.random import Generator

from experiments.paradigms.common.material import Image, Material, sample_evenly, shuffled
from experiments.paradigms.common.plans import Exposure, Plan, PlannedTrial, Question

from . import curricula, photographs
from .settings import Settings
from .texts import FLASH_SHAPES, SOLIDS, Texts


def draw_plan(
    settings: Settings, texts: Texts, condition: str, turn: int, material: Material, rng: Generator
) -> Plan:
    plan = Planner(settings, texts, curricula.parse(condition), material, rng).draw()
    plan.factors = {"curriculum_group": settings.group_of.get(condition)}
    return plan


class Planner:
    def __init__(
        self,
        settings: Settings,
        texts: Texts,
        curriculum: curricula.Curriculum,
        material: Material,
        rng: Generator,
    ) -> None:
        images, self.is_slideshow = photographs.with_roles(settings, material), material.is_imported
        self.settings, self.texts, self.images, self.rng = settings, texts, images, rng
        self.plan = Plan()
        self.tasks = [shuffled(task, rng) for task in curriculum]
        introduced = [name for task in self.tasks for name in task]
        spaced = [name.replace("_", " ") for name in introduced]
        real_names = spaced if len(set(spaced)) == len(spaced) else introduced
        self.labels = dict(zip(introduced, settings.names or real_names, strict=False))
        self.button_order = shuffled(introduced, rng)
        self.taught_in_task: dict[str, int] = {}
        self.unseen_views = {
            name: sample_evenly(
                [i for i in images if i.class_name == name and i.role == "test"], rng
            )
            for name in introduced
        }
        self.unseen_solids = sample_evenly(
            [image for image in images if image.role == "solid"], rng
        )
        self.solid_choices = dict(shuffled(texts.labels(SOLIDS).items(), rng))

    def draw(self) -> Plan:
        practice = itertools.islice(self.unseen_solids, self.settings.practice_trials)
        shown = {"fixation_ms", "image_ms", "mask_ms", "blank_ms", "image_height_px"}
        self.plan.page = {
            **self.settings.model_dump(include={*shown, "turn_s", "flash_ms"}),
            "is_slideshow": self.is_slideshow,
            "practice": self.block(0, list(practice)),
            "tasks": [self.task(number, new) for number, new in enumerate(self.tasks, start=1)],
        }
        return self.plan

    def task(self, number: int, new_classes: list[str]) -> dict[str, Any]:
        self.taught_in_task |= dict.fromkeys(new_classes, number)
        training = [self.training(number, name) for name in new_classes]
        # With one class learnt, a test would offer no choice. Its catch trial goes with it.
        has_test = len(self.taught_in_task) > 1
        shown = self.test_images() if has_test else []
        return {
            "number": number,
            "training": training,
            "flash": self.flash(number, training) if self.settings.flash_ms else None,
            "test": self.block(number, shuffled(shown, self.rng)) if has_test else None,
        }

    def test_images(self) -> list[Image]:
        shown = list(itertools.islice(self.unseen_solids, self.settings.catch_trials_per_task))
        for name in self.taught_in_task:
            shown += itertools.islice(self.unseen_views[name], self.settings.test_trials_per_class)
        return shown

    def training(self, task: int, class_name: str) -> dict[str, Any]:
        frames = [i for i in self.images if i.class_name == class_name and i.role == "training"]
        instances = sorted({frame.instance for frame in frames})[: self.settings.training_instances]
        turntables = [[frame for frame in frames if frame.instance == name] for name in instances]
        if self.is_slideshow:
            turntables = [frames]
        step = f"training-{len(self.plan.exposures) + 1}"
        label, duration_ms = self.labels[class_name], self.settings.training_s * 1000
        self.plan.exposures[step] = Exposure(
            task=task, class_name=class_name, label=label, requested_ms=duration_ms
        )
        return {
            "step": step,
            "label": label,
            "duration_ms": duration_ms,
            "bundle": self.plan.add_bundle(list(itertools.chain(*turntables)), is_shared=True),
            "frame_counts": [len(turntable) for turntable in turntables],
        }

    def flash(self, task: int, training: list[dict[str, Any]]) -> dict[str, Any]:
        options = self.texts.labels(FLASH_SHAPES)
        answer, during = shuffled(options, self.rng)[0], shuffled(training, self.rng)[0]
        step = f"flash-{task}"
        self.plan.questions[step] = Question(
            kind="flash_report", options=list(options), answer=answer, task=task
        )
        room_ms = max(during["duration_ms"] - self.settings.flash_ms, 0)
        return {
            "step": step,
            "during": during["step"],
            "at_ms": round(self.rng.uniform(0.2, 0.8) * room_ms),
            "shape": options[answer],
            "options": list(options),
        }

    def block(self, task: int, shown: list[Image]) -> dict[str, Any]:
        learnt = {self.labels[n]: n for n in self.button_order if n in self.taught_in_task}
        trials = []
        for image in shown:
            is_solid = image.role == "solid"
            trial = PlannedTrial(
                task=task,
                kind="practice" if task == 0 else "catch" if is_solid else "test",
                image_id=image.id,
                true_class=image.class_name,
                choices=self.solid_choices if is_solid else learnt,
                requested_ms=self.settings.image_ms,
                taught_in_task=None if is_solid else self.taught_in_task[image.class_name],
                gives_feedback=task == 0,
            )
            trials.append(
                {"index": len(self.plan.trials), "choices": list(trial.choices), "solid": is_solid}
            )
            self.plan.trials.append(trial)
        return {"bundle": self.plan.add_bundle(shown), "trials": trials}
