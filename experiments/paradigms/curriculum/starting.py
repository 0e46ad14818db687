"""The design that a new curriculum study starts from."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from experiments.paradigms.common.material import Material
from experiments.paradigms.interface import StartingDesign

from . import curricula, photographs
from .settings import Settings
from .texts import PHOTOGRAPH_WORDING, Texts

PAPER_CLASS_COUNT = 5


def start(material: Material, chosen: Mapping[str, Any] = {}) -> StartingDesign:
    """Starts from the paper's design on five classes, cut down to what the images allow."""
    if material.parts:
        raise ValueError(
            "The curriculum experiment tests new objects, and a Shepard, Hovland and Jenkins set "
            "has only the eight that are taught. Use the teaching experiment."
        )
    given, everything = Settings(**chosen), material.classes()
    sizes = given.task_sizes if "task_sizes" in chosen else []
    classes = [name for name in everything if not {"+", ">"} & set(name)]
    classes = classes[: sum(sizes) or PAPER_CLASS_COUNT]
    if given.curricula:
        order = curricula.parse(given.curricula[0])
        classes, sizes = sorted(curricula.classes(given.curricula[0])), list(map(len, order))
    if "classes" in chosen or len(classes) < 2:
        classes = given.classes
    classes = material.classes(classes)
    return start_with(material, classes, sizes or [2] + [1] * (len(classes) - 2), chosen)


def start_with(
    material: Material, classes: list[str], task_sizes: list[int], chosen: Mapping[str, Any] = {}
) -> StartingDesign:
    everything, notes = material.classes(), {}
    fitted: dict[str, Any] = {
        "classes": [] if classes == everything else classes,
        "task_sizes": task_sizes,
    }
    settings = Settings(**{**fitted, **chosen})
    if len(classes) > len(settings.names) and not material.is_imported:
        fitted["names"] = []
        notes["names"] = "The classes go by their real names until you give enough others."
    if classes != everything:
        notes["classes"] = f"The study uses {len(classes)} of the {len(everything)} classes."
    if material.is_imported:
        fewest = min(sum(i.class_name == name for i in material.examples) for name in classes)
        taught = Counter(i.class_name for i in material.examples if i.split == "train")
        own = [taught[name] for name in classes if name in taught]
        # Under the lab's own split, a longer slideshow takes nothing from the tests.
        most = own if len(own) == len(classes) else [*own, max(fewest // 3, 1)]
        fitted |= {"names": [], "slideshow_images": min(settings.slideshow_images, *most)}
    images = photographs.with_roles(Settings(**{**fitted, **chosen}), material)
    views = min(sum((i.class_name, i.role) == (name, "test") for i in images) for name in classes)
    instances = min(
        len({i.instance for i in images if (i.class_name, i.role) == (name, "training")})
        for name in classes
    )
    tests = max(len(curricula.choices_by_test(task_sizes)), 1)
    trials = min(settings.test_trials_per_class, max(views // tests, 1))
    if trials < settings.test_trials_per_class:
        notes["test_trials_per_class"] = f"The images allow only {trials} test trials per class."
    fitted["test_trials_per_class"] = trials
    if not material.is_imported:
        fitted["training_instances"] = min(settings.training_instances, max(instances, 1))
    texts = Texts(**PHOTOGRAPH_WORDING) if material.is_imported else Texts()
    note = " ".join(text for name, text in notes.items() if name not in chosen)
    return StartingDesign(Settings(**{**fitted, **chosen}), texts, note)
