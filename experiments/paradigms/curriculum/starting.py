"""The design that a new curriculum study starts from."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from numpy.random import default_rng

from core.words import counted
from experiments.paradigms.common.material import Material
from experiments.paradigms.interface import StartingDesign, Template

from . import curricula, photographs, rankings, shortlists
from .settings import MAX_CURRICULA, Settings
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
    is_staged, says_tasks = given.allocation == "staged", given.curricula or "task_sizes" in chosen
    if is_staged and rankings.read(given.machine_rankings) and not says_tasks:
        return _start_from_rankings(material, given, chosen)
    sizes = given.task_sizes if "task_sizes" in chosen else []
    classes = [name for name in everything if not {"+", ">"} & set(name)]
    classes = classes[: sum(sizes) or PAPER_CLASS_COUNT]
    if given.curricula:
        order = curricula.parse(given.curricula[0])
        classes, sizes = sorted(curricula.classes(given.curricula[0])), list(map(len, order))
    if "classes" in chosen or len(classes) < 2:
        classes = given.classes
    classes = material.classes(classes)
    if is_staged and len(classes) == 2:
        # Two classes in one task would leave a search only one curriculum.
        sizes = sizes or [1, 1]
    return start_with(material, classes, sizes or [2] + [1] * (len(classes) - 2), chosen)


def start_search(material: Material, chosen: Mapping[str, Any] = {}) -> StartingDesign:
    return start(material, {"allocation": "staged", **chosen})


def _start_from_rankings(
    material: Material, given: Settings, chosen: Mapping[str, Any]
) -> StartingDesign:
    """A ranking helps only with curricula that it names, so the study takes its tasks from it."""
    ranked, scores = shortlists.tabulate(rankings.read(given.machine_rankings).values())
    sizes = [len(task) for task in curricula.parse(ranked[0])]
    classes = material.classes(given.classes or sorted(curricula.classes(ranked[0])))
    note = f"The tasks have {', '.join(map(str, sizes))} classes, as in the machine rankings."
    if (possible := curricula.count(sizes)) > MAX_CURRICULA:
        columns = shortlists.choose(scores, MAX_CURRICULA, default_rng(given.search_seed))
        chosen = {**chosen, "curricula": [ranked[column] for column in columns]}
        note += f" {shortlists.describe(len(columns), len(ranked), possible)}"
    design = start_with(material, classes, sizes, chosen)
    return design._replace(note=f"{note} {design.note}".strip())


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
        notes["test_trials_per_class"] = (
            f"The images allow only {counted(trials, 'test trial')} per class."
        )
    fitted["test_trials_per_class"] = trials
    if not material.is_imported:
        fitted["training_instances"] = min(settings.training_instances, max(instances, 1))
    texts = Texts(**PHOTOGRAPH_WORDING) if material.is_imported else Texts()
    note = " ".join(text for name, text in notes.items() if name not in chosen)
    return StartingDesign(Settings(**{**fitted, **chosen}), texts, note)


TEMPLATES = {
    "find-the-best-order": Template(
        "Find the best order. People come in stages that drop the poorer orders, and fresh people "
        "then show how much better the winner is than a random order.",
        start_search,
        "experiments/pictures/narrowing.svg",
    )
}
