"""Draws the order of examples for a teacher that does not look at the answers."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from experiments.paradigms.common.material import Image, Material, shuffled
from experiments.teachers import schedules

from . import lab_tables
from .arms import LIST
from .catalogue import Catalogue, by_answer
from .settings import Settings


class Examples(NamedTuple):
    images: list[Image]
    # Sets count from 1. The number is None if the examples were drawn for one person alone.
    set_number: int | None = None
    # Only a lab's list can bring blocks of its own.
    blocks: list[int | None] = []


def draw(
    teacher: str,
    settings: Settings,
    catalogue: Catalogue,
    classes: Mapping[int, str],
    turn: int,
    rng: Generator,
) -> Examples:
    """`turn` counts those who had the condition before. Any other teacher is taken for `random`."""
    count = settings.teaching_trials
    if teacher == LIST:
        lists = lab_tables.read_lists(settings.teaching_list, catalogue.material.examples)
        rows = lists[turn % len(lists)]
        images = catalogue.named(row.image_name for row in rows)
        blocks = [row.block for row in rows] if rows[0].block else []
        return Examples(images, turn % len(lists) + 1, blocks)
    if sets := catalogue.prepared.sets.get(teacher):
        names = itertools.islice(itertools.cycle(sets[turn % len(sets)]), count)
        return Examples(catalogue.named(names), turn % len(sets) + 1)
    if schedules.is_schedule(teacher):
        return _schedule(teacher, settings, catalogue, classes, turn, rng)
    pool = allowed_images(settings, catalogue, classes, rng)
    return Examples([pool[i] for i in schedules.shuffled_rounds(range(len(pool)), count, rng)])


def allowed_images(
    settings: Settings, catalogue: Catalogue, classes: Mapping[int, str], rng: Generator
) -> list[Image]:
    if settings.images_per_class is None:
        return catalogue.pool
    groups = by_answer(catalogue.pool, settings.target_class, classes).values()
    return [image for own in groups for image in shuffled(own, rng)[: settings.images_per_class]]


def assign_roles(material: Material, rng: Generator) -> dict[int, str]:
    """Gives each image its class for one person, by swapping the parts and their two values."""
    if not material.parts:
        return {}
    parts = {image: np.array(material.parts[image.instance]) for image in material.examples}
    class_of = {tuple(values): image.class_name for image, values in parts.items()}
    count = len(next(iter(class_of)))
    order, flips = rng.permutation(count), rng.integers(2, size=count)
    return {image.id: class_of[tuple(values[order] ^ flips)] for image, values in parts.items()}


def _schedule(
    name: str,
    settings: Settings,
    catalogue: Catalogue,
    classes: Mapping[int, str],
    turn: int,
    rng: Generator,
) -> Examples:
    # The set's own generator gives the same images to people of one turn in every schedule.
    set_number = turn % settings.teaching_sets + 1
    set_rng = np.random.default_rng([settings.seed, set_number, 2])
    allowed = allowed_images(settings, catalogue, classes, set_rng)
    groups = by_answer(allowed, settings.target_class, classes).values()
    members = [[catalogue.place_of[image.id] for image in own] for own in groups]
    examples = schedules.draw_examples(members, settings.teaching_trials, set_rng)
    difficulties = np.array(catalogue.prepared.difficulties)
    places = schedules.arrange(name, examples, turn, rng, difficulties)
    return Examples([catalogue.pool[place] for place in places], set_number)
