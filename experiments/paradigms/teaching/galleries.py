"""Shows the researcher each condition's teaching sets, and the test, before launch."""

import numpy as np

from experiments.paradigms.common.material import Gallery, GalleryImage, Material, shuffled

from .arms import Arm
from .prepared import Prepared
from .settings import Settings


def galleries(settings: Settings, material: Material) -> list[Gallery]:
    prepared = Prepared(**material.prepared)
    images = {image.name: image for image in material.examples}

    def row(names: list[str], *, is_explained: bool = False) -> list[GalleryImage]:
        return [
            GalleryImage(
                images[n], images[n].class_name, prepared.explanations[n] if is_explained else ""
            )
            for n in names
        ]

    def gallery(arm: Arm) -> Gallery:
        sets = {f"Set {n}": each for n, each in enumerate(prepared.sets.get(arm.teacher, []), 1)}
        notes = ["People get these sets in turn." if len(sets) > 1 else "Everyone gets this set."]
        if not sets:
            notes = [f"Each person gets a fresh draw from the {len(prepared.pool)} in the pool."]
            draw = shuffled(prepared.pool, np.random.default_rng(0))[: settings.teaching_trials]
            sets = {"One such draw": draw}
        else:
            notes += _missing_classes(settings, material, list(map(row, sets.values())))
        if arm.explanations:
            is_supplied = prepared.explanation_source == "supplied"
            source = "the lab's own" if is_supplied else "activation maps of the linear rule"
            notes.append(f"Explanations are {source}.")
        rows = {title: row(names, is_explained=arm.explanations) for title, names in sets.items()}
        return Gallery(str(arm), " ".join(notes), rows)

    note = (
        "These are the same in every condition, and shuffled for each person. A linear rule on the "
        f"features is right about {prepared.rule_accuracy:.0%} of all the held-out images; the "
        "lower that is, the less the teachers' choices mean. It gets "
        f"{prepared.dropped_count} of the other images wrong, and those are never taught."
    )
    return [
        *map(gallery, settings.arms),
        Gallery("Test", note, {"Test images": row(prepared.test)}),
    ]


def _missing_classes(
    settings: Settings, material: Material, sets: list[list[GalleryImage]]
) -> list[str]:
    """No teacher promises to show every answer, and people cannot learn one they never see."""
    target = settings.target_class
    answers = 2 if target else len(material.classes(settings.classes))
    lacking = [
        str(number)
        for number, shown in enumerate(sets, start=1)
        if len({(e.caption == target) if target else e.caption for e in shown}) < answers
    ]
    warning = f"Note that some answer has no example in set {', '.join(lacking)}."
    return [warning] if lacking else []
