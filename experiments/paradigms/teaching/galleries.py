"""Shows the researcher each condition's examples, and the tests, before launch."""

import numpy as np

from experiments.paradigms.common.material import Gallery, GalleryImage, Image, Material, shuffled
from experiments.teachers import ADAPTIVE_TEACHERS, schedules

from . import lab_tables, sequences
from .arms import LIST, Arm
from .catalogue import Catalogue, by_answer, catalogue_of
from .conditions import answer_count
from .settings import Settings

MAX_IMAGES_IN_A_ROW = 50
# A schedule's sets are all drawn alike, so a few show what it does.
SCHEDULE_SETS_SHOWN = 2
POOL_IMAGES_SHOWN = 10


def galleries(settings: Settings, material: Material) -> list[Gallery]:
    catalogue = catalogue_of(material)
    prepared = catalogue.prepared

    def row(images: list[Image], *, is_explained: bool = False) -> list[GalleryImage]:
        return [
            GalleryImage(e, e.class_name, prepared.explanations[e.name] if is_explained else "")
            for e in images
        ]

    def gallery(arm: Arm) -> Gallery:
        sets, notes = _examples(arm, settings, catalogue)
        if any(len(images) > MAX_IMAGES_IN_A_ROW for images in sets.values()):
            notes.append(f"Only the first {MAX_IMAGES_IN_A_ROW} trials are shown here.")
        if material.parts:
            notes.append("Each person's classes differ, since the parts take their roles anew.")
        if arm.explanations:
            is_supplied = prepared.explanation_source == "supplied"
            source = "the lab's own" if is_supplied else "activation maps of the linear rule"
            notes.append(f"Explanations are {source}.")
        rows = {
            title: row(images[:MAX_IMAGES_IN_A_ROW], is_explained=arm.explanations)
            for title, images in sets.items()
        }
        return Gallery(str(arm), " ".join(notes), rows)

    note = "These are the same in every condition, and shuffled for each person."
    if prepared.rule_accuracy is not None:
        note += (
            f" A linear rule on the features is right about {prepared.rule_accuracy:.0%} of all "
            "the held-out images; the lower that is, the less the teachers' choices mean."
        )
    if prepared.dropped_count:
        note += (
            f" The rule gets {prepared.dropped_count} of the other images wrong, and no teacher "
            "chooses those."
        )
    tests = {"Pre-test images": prepared.pretest, "Test images": prepared.test}
    rows = {title: row(catalogue.named(names)) for title, names in tests.items() if names}
    return [*map(gallery, settings.arms), *[Gallery("Test", note, rows)] * bool(rows)]


def _examples(
    arm: Arm, settings: Settings, catalogue: Catalogue
) -> tuple[dict[str, list[Image]], list[str]]:
    """Returns a condition's rows of images by their titles, and the sentences that explain them."""
    rng, material = np.random.default_rng(0), catalogue.material
    pool = f"the {len(catalogue.pool)} in the pool"

    def draw(turn: int) -> list[Image]:
        return sequences.draw(arm.teacher, settings, catalogue, {}, turn, rng).images

    if arm.yoked:
        return {}, [f"Each person gets the examples of one finisher of {arm.without('yoked')}."]
    if arm.teacher in ADAPTIVE_TEACHERS:
        sample = shuffled(catalogue.pool, rng)[:POOL_IMAGES_SHOWN]
        return {"Some of the pool": sample}, [f"Each example is chosen on the spot, from {pool}."]
    if arm.teacher == "random":
        return {"One such draw": draw(0)}, [f"Each person gets a fresh draw from {pool}."]
    if schedules.is_schedule(arm.teacher):
        count = min(settings.teaching_sets, SCHEDULE_SETS_SHOWN)
        note = (
            f"Every schedule has the same images, in {settings.teaching_sets} "
            f"set{'s' * (settings.teaching_sets > 1)}. Each person gets an order of their own."
        )
        return {f"Set {n + 1}, for one person": draw(n) for n in range(count)}, [note]

    name, count = "set", settings.teaching_sets
    if arm.teacher == LIST:
        name, count = "list", len(lab_tables.read_lists(settings.teaching_list, material.examples))
    sets = [draw(turn) for turn in range(count)]
    notes = [f"People get these {name}s in turn." if count > 1 else f"Everyone gets this {name}."]
    # No teacher promises to show every answer, and people cannot learn one that they never see.
    answers = answer_count(settings, material)
    lacking = [
        str(number)
        for number, images in enumerate(sets, start=1)
        if len(by_answer(images, settings.target_class)) < answers
    ]
    if lacking:
        notes.append(f"Note that some answer has no example in {name} {', '.join(lacking)}.")
    return {f"{name.capitalize()} {n}": each for n, each in enumerate(sets, start=1)}, notes
