"""Lists a design's curricula, and checks that its images are enough for them."""

from collections import Counter

from core.words import counted
from experiments.paradigms.common.material import Image, Material

from . import curricula, photographs, search
from .settings import MAX_CLASSES, MAX_CURRICULA, Settings


def list_conditions(settings: Settings, material: Material) -> list[str]:
    for name in material.classes(settings.classes):
        if "+" in name or ">" in name:
            raise ValueError(f"The class {name} cannot be in a curriculum: its name has + or >.")
    orders = orders_of(settings, material)
    _check_image_counts(settings, orders, material)
    conditions = list(map(curricula.write, orders))
    if settings.allocation == "staged":
        search.check(settings, conditions)
    return conditions


def orders_of(settings: Settings, material: Material) -> list[curricula.Curriculum]:
    classes = material.classes(settings.classes)
    return (
        _listed_orders(settings, classes) if settings.curricula else _every_order(settings, classes)
    )


def held_out(settings: Settings, material: Material) -> list[Image]:
    return [each for each in photographs.with_roles(settings, material) if each.role == "test"]


def most_tests(orders: list[curricula.Curriculum]) -> Counter[str]:
    """Counts the tests that each class is in, in the curriculum where it comes earliest."""
    tests: Counter[str] = Counter()
    for order in orders:
        total = len(curricula.choices_by_test([len(task) for task in order]))
        for position, task in enumerate(order):
            tests |= Counter(dict.fromkeys(task, min(len(order) - position, total)))
    return tests


def _every_order(settings: Settings, classes: list[str]) -> list[curricula.Curriculum]:
    if (total := sum(settings.task_sizes)) != len(classes):
        raise ValueError(f"The task sizes add up to {total}, but there are {len(classes)} classes.")
    if (total := curricula.count(settings.task_sizes)) > MAX_CURRICULA:
        raise ValueError(f"That makes {total} curricula; list at most {MAX_CURRICULA} of them.")
    return list(curricula.every(classes, settings.task_sizes))


def _listed_orders(settings: Settings, classes: list[str]) -> list[curricula.Curriculum]:
    orders: dict[str, curricula.Curriculum] = {}
    for text in settings.curricula:
        order = curricula.parse(text)
        if sorted(name for task in order for name in task) != sorted(classes):
            raise ValueError(f"The curriculum {text} must name each of {', '.join(classes)} once.")
        if curricula.write(order) in orders:
            raise ValueError(f"The curriculum {text} is listed twice.")
        orders[curricula.write(order)] = order
    return list(orders.values())


def _check_image_counts(
    settings: Settings, orders: list[curricula.Curriculum], material: Material
) -> None:
    tests_of_class = most_tests(orders)
    if not tests_of_class:
        raise ValueError("A study needs two or more classes, or no test would offer a choice.")
    if len(tests_of_class) > MAX_CLASSES:
        raise ValueError(f"A study can teach at most {MAX_CLASSES} classes.")
    if 0 < len(settings.names) < len(tests_of_class):
        raise ValueError(
            f"There are {len(tests_of_class)} classes but {counted(len(settings.names), 'name')}."
        )

    images, is_slideshow = photographs.with_roles(settings, material), material.is_imported
    views = Counter(image.class_name for image in images if image.role == "test")
    instances = {image.instance: image.class_name for image in images if image.role == "training"}
    for name, tests in tests_of_class.items():
        if views[name] < (needed := tests * settings.test_trials_per_class):
            raise ValueError(
                f"No view is shown twice, so {name} needs {counted(needed, 'test view')}; "
                f"it has {views[name]}{' beside its slideshow' if is_slideshow else ''}."
            )
        count = list(instances.values()).count(name)
        if count < settings.training_instances and not is_slideshow:
            raise ValueError(f"{name} has only {counted(count, 'training instance')}.")
    solids = sum(image.role == "solid" for image in images)
    catch_trials = max(tests_of_class.values()) * settings.catch_trials_per_task
    needed = settings.practice_trials + catch_trials
    if solids < needed:
        raise ValueError(f"Practice and catch trials need {needed} views of solids, not {solids}.")
