"""Chooses the frame that a set's images share, so that it does not give their class away."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from . import class_names, cues
from .pictures import Header, Size

Fit = Literal["auto", "pad", "crop"]

MIN_ASPECT, MAX_ASPECT = 3 / 4, 16 / 9
MIN_SIDE_PX, LONGEST_SIDE_PX = 128, 640
# Shapes that differ by less than this look the same.
ASPECT_STEP = 0.02


class Frame(NamedTuple):
    size: Size
    is_cropped: bool
    notes: list[str]


def choose(
    headers: Sequence[Header], classes: Sequence[str], instances: Sequence[str], fit: Fit
) -> Frame:
    """Images are kept whole, unless their padding would tell their class."""
    aspects = np.log([each.size[0] / each.size[1] for each in headers])
    # An object that is cut out has no edge, and so no padding to be seen.
    rows = [row for row, each in enumerate(headers) if not each.is_cut_out]
    revealed = _revealed(aspects[rows], [classes[r] for r in rows], [instances[r] for r in rows])
    is_cropped = fit == "crop" or (fit == "auto" and bool(revealed))
    typical = np.median(aspects)
    if is_cropped:
        # Halfway between the classes' shapes, no class is enlarged more than the others.
        labels = np.array(classes)
        medians = [np.median(aspects[labels == name]) for name in set(classes)]
        typical = (min(medians) + max(medians)) / 2
    aspect = np.clip(np.exp(typical), MIN_ASPECT, MAX_ASPECT)
    shape = np.array([min(aspect, 1), 1 / max(aspect, 1)])
    sizes = np.array([each.size for each in headers])
    longest_sides = (sizes / shape).min(axis=1) if is_cropped else sizes.max(axis=1)
    width, height = shape * np.clip(np.median(longest_sides), MIN_SIDE_PX, LONGEST_SIDE_PX)
    return Frame((round(width), round(height)), is_cropped, _notes(revealed, is_cropped))


def _revealed(aspects: cues.Floats, classes: Sequence[str], instances: Sequence[str]) -> list[str]:
    """Return the classes that the images' shapes alone give away."""
    names, labels = np.unique(classes, return_inverse=True)
    if len(names) < 2 or np.ptp(aspects) < ASPECT_STEP:
        return []
    revealed = set()
    # A class that is wider or narrower than all others counts however few its images are. The
    # score below needs enough images to rule out luck.
    order = np.argsort(aspects, kind="stable")
    for ordered in (order, order[::-1]):
        own = labels[ordered] == labels[ordered[0]]
        count = own.sum()
        gap = abs(aspects[ordered[count]] - aspects[ordered[count - 1]])
        if own[:count].all() and gap > ASPECT_STEP and (count > 1 or len(names) == 2):
            revealed.add(str(names[labels[ordered[0]]]))
    if rows := cues.sample_rows(classes, instances):
        sampled = [classes[row] for row in rows], [instances[row] for row in rows]
        revealed |= set(cues.score(aspects[rows, None] / ASPECT_STEP, *sampled).revealed_classes)
    return sorted(revealed)


def _notes(revealed: list[str], is_cropped: bool) -> list[str]:
    if not revealed:
        return []
    cause = f"The images' shape tells the class ({class_names.format_list(revealed)})"
    if not is_cropped:
        return [f"{cause}, so the padding gives it away. Import with --fit crop to prevent that."]
    return [
        f"{cause}, and padding would give it away. So all are cropped about their centre to fill "
        "the frame. Check that nothing important is cut off; --fit pad keeps them whole."
    ]
