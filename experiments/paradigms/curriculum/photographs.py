"""The curriculum experiment on a lab's own images, which come with no roles and do not turn."""

from collections.abc import Sequence

import numpy as np

from experiments.paradigms.common.material import Image, Material, shuffled

from .settings import Settings


def with_roles(settings: Settings, material: Material) -> Sequence[Image]:
    """Picks the same training images for everyone. No image of their groups is ever tested.

    Under a lab's own split, slides come only from its training images, and tests from the others.
    """
    if not material.is_imported:
        return material.images
    classes = material.classes(settings.classes)
    groups: dict[str, list[Image]] = {}
    for image in material.examples:
        if image.class_name in classes:
            groups.setdefault(image.instance, []).append(image)
    wanted, roles = dict.fromkeys(classes, settings.slideshow_images), {}
    for group in shuffled(groups.values(), np.random.default_rng(settings.split_seed)):
        if sides := {image.split for image in group} - {""}:
            is_for_training = "train" in sides
        else:
            is_for_training = any(wanted[image.class_name] for image in group)
        for image in group:
            if not is_for_training:
                roles[image.id] = "test"
            elif wanted[image.class_name]:
                roles[image.id] = "training"
                wanted[image.class_name] -= 1
    return [image._replace(role=roles.get(image.id, image.role)) for image in material.images]
