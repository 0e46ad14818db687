"""Lists a design's conditions, and checks that its images are enough for them."""

import math

from experiments.paradigms.common.material import Material
from experiments.paradigms.interface import Placeholders, StartingDesign

from . import arms
from .settings import MAX_CLASSES, Settings
from .split import split_images
from .texts import Texts

# These go into the estimate of a study's length. The paper's people took 12 s per example.
READING_S = 90
TEACHING_S_PER_TRIAL = 12
TESTING_S_PER_TRIAL = 4


def start(material: Material) -> StartingDesign:
    """Starts from the paper's design with the first class as target, as the images allow."""
    settings, notes = Settings(target_class=material.classes()[0]), []
    if not (material.has_maps or all(image.explanation_sha256 for image in material.examples)):
        listed = [str(arm.without("explanations")) for arm in arms.PAPER]
        settings = settings.model_copy(update={"design": "listed", "conditions": listed})
        notes.append(
            "These images have no explanations, so unlike the paper's, EXPLAIN shows none."
        )
    # A small set still gets a draft, in which the researcher can weigh the choices.
    for share, test_trials in [(0.2, 20), (0.35, 20), (0.5, 20), (0.5, 10), (0.5, 4)]:
        trial = settings.model_copy(update={"test_share": share, "test_trials": test_trials})
        try:
            list_conditions(trial, material)
        except ValueError:
            continue
        if trial != settings:
            is_fixed = all(image.split for image in material.examples)
            source = "the set's own test images" if is_fixed else f"{share:.0%} of the images"
            notes.append(
                f"There are too few images for the paper's test, so this one has {test_trials} "
                f"trials, from {source}."
            )
        settings = trial
        break
    return StartingDesign(settings, Texts(), " ".join(notes))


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
