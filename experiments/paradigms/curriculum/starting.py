"""The design that a new curriculum study starts from."""

from collections import Counter

from experiments.paradigms.common.material import Material
from experiments.paradigms.interface import StartingDesign

from . import photographs
from .settings import Settings
from .texts import PHOTOGRAPH_WORDING, Texts

PAPER_CLASS_COUNT = 5


def start(material: Material) -> StartingDesign:
    """Starts from the paper's design on five classes, cut down to what the images allow."""
    everything = material.classes()
    classes = [name for name in everything if not {"+", ">"} & set(name)][:PAPER_CLASS_COUNT]
    if len(classes) < 2:
        classes = everything
    return start_with(material, classes, [2] + [1] * (len(classes) - 2))


def start_with(material: Material, classes: list[str], task_sizes: list[int]) -> StartingDesign:
    everything, notes = material.classes(), []
    settings = Settings(classes=[] if classes == everything else classes, task_sizes=task_sizes)
    if len(classes) > len(settings.names) and not material.is_imported:
        settings = settings.model_copy(update={"names": []})
        notes.append("The classes go by their real names until you give enough others.")
    if classes != everything:
        notes.append(f"The study uses {len(classes)} of the {len(everything)} classes.")
    if material.is_imported:
        fewest = min(sum(i.class_name == name for i in material.examples) for name in classes)
        taught = Counter(i.class_name for i in material.examples if i.split == "train")
        own = [taught[name] for name in classes if name in taught]
        # Under the lab's own split, a longer slideshow takes nothing from the tests.
        most = own if len(own) == len(classes) else [*own, max(fewest // 3, 1)]
        slides = min(settings.slideshow_images, *most)
        settings = settings.model_copy(update={"names": [], "slideshow_images": slides})
    images = photographs.with_roles(settings, material)
    views = min(sum((i.class_name, i.role) == (name, "test") for i in images) for name in classes)
    instances = min(
        len({i.instance for i in images if (i.class_name, i.role) == (name, "training")})
        for name in classes
    )
    trials = min(settings.test_trials_per_class, max(views // len(task_sizes), 1))
    if trials < settings.test_trials_per_class:
        notes.append(f"The images allow only {trials} test trials per class.")
    changes = {"test_trials_per_class": trials}
    if not material.is_imported:
        changes["training_instances"] = min(settings.training_instances, instances)
    texts = Texts(**PHOTOGRAPH_WORDING) if material.is_imported else Texts()
    return StartingDesign(settings.model_copy(update=changes), texts, " ".join(notes))
