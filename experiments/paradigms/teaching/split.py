"""Splits a study's images into those that can be taught and those held out for the test."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from experiments.paradigms.common.material import Image, Material, sample_evenly, shuffled
from experiments.teachers.splitting import hold_out

from . import lab_tables
from .arms import LIST
from .settings import Settings


@dataclass(frozen=True)
class Split:
    images: list[Image]
    # A row is an image's index in `Material.examples`.
    rows: list[int]
    teachable: list[Image]
    test: list[Image]
    pretest: list[Image]

    @property
    def held_out(self) -> list[Image]:
        teachable = set(self.teachable)
        return [image for image in self.images if image not in teachable]


def split_generator(settings: Settings) -> Generator:
    """Every use of this generator makes the same split."""
    return np.random.default_rng([settings.seed, 0])


def split_images(settings: Settings, material: Material) -> Split:
    """Raises ValueError if too few images are held out for the test."""
    classes, examples = material.classes(settings.classes), material.examples
    rows = [row for row, image in enumerate(examples) if image.class_name in classes]
    images, rng = [examples[row] for row in rows], split_generator(settings)
    # The lab cannot know which images a draw will hold out, so the draw leaves its lists alone.
    listed = listed_names(settings, material)
    images = [
        image._replace(split="train")
        if material.parts or (image.name in listed and not image.split)
        else image
        for image in images
    ]
    is_test = hold_out(
        [image.class_name for image in images],
        [image.instance for image in images],
        settings.test_share,
        rng,
        [image.split for image in images],
    )
    test, pretest, order = [], [], shuffled(sorted(set(classes)), rng)
    counts = test_counts(settings.test_trials, settings.target_class, order)
    pretest_counts = test_counts(settings.pretest_trials, settings.target_class, order)
    for name, needed in (counts + pretest_counts).items():
        members = [place for place, image in enumerate(images) if image.class_name == name]
        held = [images[place] for place in members if is_test[place]]
        if len(held) < needed:
            is_fixed = examples[rows[members[0]]].split
            remedy = "Add test images" if is_fixed else "Add images, hold out a larger share"
            remedy += ", leave more out of your list" if listed and not is_fixed else ""
            tests = "test and pre-test need" if settings.pretest_trials else "test needs"
            raise ValueError(
                f"Too few images: the {tests} {needed} of {name}, and only {len(held)} of its "
                f"{len(members)} are held out. {remedy}, or have fewer test trials."
            )
        drawn = list(sample_evenly(held, rng))
        test += drawn[: counts[name]]
        pretest += drawn[counts[name] : needed]
    teachable = [image for image, is_held in zip(images, is_test, strict=True) if not is_held]
    return Split(images, rows, teachable, test, pretest)


def listed_names(settings: Settings, material: Material) -> set[str]:
    """Names the images in the lab's lists, if a condition uses those."""
    if not (settings.teaching_list and any(arm.teacher == LIST for arm in settings.arms)):
        return set()
    lists = lab_tables.read_lists(settings.teaching_list, material.examples)
    return {row.image_name for rows in lists for row in rows}


def test_counts(trials: int, target: str, classes: list[str]) -> Counter[str]:
    """A target class gets half of the trials, or always answering no would score well."""
    counts = Counter({target: trials // 2} if target else {})
    others = [name for name in classes if name != target]
    counts.update(others[i % len(others)] for i in range(trials - counts.total()))
    return counts
