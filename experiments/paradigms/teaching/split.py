"""Splits a study's images into those that can be taught and those held out for the test."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from experiments.paradigms.common.material import Image, Material, sample_evenly, shuffled
from experiments.teachers.splitting import hold_out

from .settings import Settings


@dataclass(frozen=True)
class Split:
    images: list[Image]
    # A row is an image's index in `Material.examples`.
    rows: list[int]
    teachable: list[Image]
    test: list[Image]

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
    is_test = hold_out(
        [image.class_name for image in images],
        [image.instance for image in images],
        settings.test_share,
        rng,
        [image.split for image in images],
    )
    test = []
    for name, needed in test_counts(settings, shuffled(sorted(set(classes)), rng)).items():
        members = [place for place, image in enumerate(images) if image.class_name == name]
        held = [images[place] for place in members if is_test[place]]
        if len(held) < needed:
            is_fixed = images[members[0]].split
            remedy = "Add test images" if is_fixed else "Add images, hold out a larger share"
            raise ValueError(
                f"Too few images: the test needs {needed} of {name}, and only {len(held)} of its "
                f"{len(members)} are held out. {remedy}, or have fewer test trials."
            )
        test += list(sample_evenly(held, rng))[:needed]
    teachable = [image for image, is_held in zip(images, is_test, strict=True) if not is_held]
    return Split(images, rows, teachable, test)


def test_counts(settings: Settings, classes: list[str]) -> Counter[str]:
    """A target class gets half of the trials, or always answering no would score well."""
    counts = Counter(
        {settings.target_class: settings.test_trials // 2} if settings.target_class else {}
    )
    others = [name for name in classes if name != settings.target_class]
    counts.update(others[i % len(others)] for i in range(settings.test_trials - counts.total()))
    return counts
