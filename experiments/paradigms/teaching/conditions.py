"""Lists a design's conditions, and checks that its images are enough for them."""

import math

from experiments.paradigms.common.material import Material
from experiments.paradigms.interface import Placeholders

from .settings import MAX_CLASSES, Settings
from .split import split_images

# These go into the estimate of a study's length. The paper's people took 12 s per example.
READING_S = 90
TEACHING_S_PER_TRIAL = 12
TESTING_S_PER_TRIAL = 4


def list_conditions(settings: Settings, material: Material) -> list[str]:
    classes = set(material.classes(settings.classes))
    material.classes([*settings.renamed, *filter(None, [settings.target_class])])
    if settings.target_class and settings.target_class not in classes:
        raise ValueError(f"The target {settings.target_class} must be among the classes.")
    if len(classes) < 2:
        raise ValueError("Teaching needs two or more classes.")
    if not settings.target_class:
        if len(classes) > min(MAX_CLASSES, settings.test_trials):
            raise ValueError(
                f"To teach {len(classes)} classes at once there must be at most {MAX_CLASSES}, and "
                "a test trial for each."
            )
        if len({settings.name_of(name).casefold() for name in classes}) < len(classes):
            raise ValueError("Two classes would have the same name on their buttons.")

    teachable = split_images(settings, material).teachable
    if len(teachable) < settings.teaching_trials:
        raise ValueError(
            f"Too few images: {settings.teaching_trials} teaching trials need as many, and only "
            f"{len(teachable)} are not held out for the test."
        )
    explained = [arm for arm in settings.arms if arm.explanations]
    lacking = [image for image in teachable if not image.explanation_sha256]
    if explained and lacking and not material.has_maps:
        raise ValueError(
            f"The condition {explained[0]} shows explanations, but {len(lacking)} images have none "
            f"(such as {lacking[0].name}) and the features have no maps to draw them from. Import "
            "explanations, or use the features of a convolutional backbone."
        )
    return list(map(str, settings.arms))


def placeholders(settings: Settings, condition: str) -> Placeholders:
    teaching_s = settings.teaching_trials * TEACHING_S_PER_TRIAL
    return {
        "teaching_trials": settings.teaching_trials,
        "test_trials": settings.test_trials,
        "minutes": math.ceil(
            (READING_S + teaching_s + settings.test_trials * TESTING_S_PER_TRIAL) / 60
        ),
    }
