"""Measures how well a set's classes can be told apart from one simple cue, such as brightness."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageStat

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

CUES = ("outline", "mean colour", "brightness", "sharpness")
MAX_IMAGES, MIN_IMAGES_PER_CLASS, MAX_IMAGES_PER_INSTANCE = 1000, 8, 6
NEIGHBOURS, SHUFFLES = 7, 499
# Four cues are each tested in two ways, so at most 3.2% of sets without a cue fail by luck.
ALPHA = 0.004
# Two classes of four images can never reach ALPHA, so a perfect score needs only this.
ALPHA_IF_PERFECT = 0.05
# A score must also cover this share of the way from chance to perfect.
MIN_GAIN, MIN_GAIN_OF_CLASS = 0.25, 0.5
BACKGROUND_TOLERANCE = 10
# In the units of `measure`, this is 2 grey levels, or 4% of the frame's width or height.
CLEAR_DIFFERENCE = 2


@dataclass(frozen=True)
class Score:
    # This is the mean over classes, so guessing scores 1 / classes however unequal they are.
    accuracy: float
    # This is the 95th percentile of the accuracies with shuffled labels.
    shuffled_accuracy: float
    revealed_classes: list[str]


def sample_rows(classes: Sequence[str], instances: Sequence[str]) -> list[int]:
    """Choose the rows to measure. A class of one instance cannot be cross-validated."""
    rows: dict[str, dict[str, list[int]]] = {}
    for row in np.random.default_rng(0).permutation(len(classes)).tolist():
        rows.setdefault(classes[row], {}).setdefault(instances[row], []).append(row)
    usable = [list(each.values()) for each in rows.values() if len(each) > 1]
    usable = usable[: MAX_IMAGES // MIN_IMAGES_PER_CLASS]
    chosen = []
    for views in usable if len(usable) > 1 else ():
        in_turn = [v[n] for n in range(MAX_IMAGES_PER_INSTANCE) for v in views if n < len(v)]
        chosen += in_turn[: MAX_IMAGES // len(usable)]
    return sorted(chosen)


def measure(image: Image.Image) -> dict[str, list[float]]:
    """Measure each cue, in units of about the smallest difference that a person could notice."""
    image = image.convert("RGB")
    left, top, right, bottom = _content_box(image)
    grey = image.convert("L")
    (red, _, blue), [brightness] = ImageStat.Stat(image).mean, ImageStat.Stat(grey).mean
    # The box is shrunk, so that the edge of the padding does not count as detail.
    inner = np.asarray(grey)[top:bottom, left:right][2:-2, 2:-2].astype(np.float32)
    fine, coarse = (_mean_square_change(inner, step_px) for step_px in (1, 4))
    return {
        "outline": [50 * (right - left) / image.width, 50 * (bottom - top) / image.height],
        "mean colour": [red - brightness, blue - brightness],
        "brightness": [brightness],
        # Sharpness is a ratio, so that contrast does not count.
        "sharpness": [5 * float(np.log((fine + 0.01) / (coarse + 0.16)))],
    }


def score(values: Floats, classes: Sequence[str], instances: Sequence[str]) -> Score:
    """Each image is classed by its nearest neighbours among the other instances.

    The labels are then shuffled between instances, to see what luck alone would score.
    """
    rng = np.random.default_rng(0)
    names, labels = np.unique(classes, return_inverse=True)
    if np.ptp(values, axis=0).max() < 1:
        # The images all look the same in this respect.
        return Score(1 / len(names), 1 / len(names), [])
    groups = np.unique(instances, return_inverse=True)[1]
    neighbours = _neighbours(values, labels, groups, rng)
    # An instance that spans classes has a label for each.
    unit_keys, units = np.unique(groups * len(names) + labels, return_inverse=True)
    shuffles = (rng.permutation(unit_keys % len(names))[units] for _ in range(SHUFFLES))
    accuracy, gains = _cross_validate(labels, neighbours)
    results = (_cross_validate(each, neighbours) for each in shuffles)
    shuffled = np.array([(mean, class_gains.max()) for mean, class_gains in results])

    def p_value(observed: float, column: int) -> float:
        return float(1 + (shuffled[:, column] >= observed - 1e-9).sum()) / (1 + SHUFFLES)

    is_revealed = np.array([g >= MIN_GAIN_OF_CLASS and p_value(g, 1) <= ALPHA for g in gains])
    chance, alpha = 1 / len(names), ALPHA_IF_PERFECT if accuracy == 1 else ALPHA
    if accuracy >= chance + MIN_GAIN * (1 - chance) and p_value(accuracy, 0) <= alpha:
        is_revealed |= gains >= min(MIN_GAIN, gains.max())
    return Score(accuracy, float(np.quantile(shuffled[:, 0], 0.95)), names[is_revealed].tolist())


def differs_clearly(values: Floats, classes: Sequence[str]) -> bool:
    """Say whether the means of any two classes are clearly apart."""
    means = [values[np.array(classes) == name].mean(axis=0) for name in set(classes)]
    return bool(np.ptp(means, axis=0).max() >= CLEAR_DIFFERENCE)


def _content_box(image: Image.Image) -> tuple[int, int, int, int]:
    """Find the box around everything that is not padding, which has the corner's colour."""
    differences = ImageChops.difference(image, Image.new("RGB", image.size, image.getpixel((0, 0))))
    is_content = [level > BACKGROUND_TOLERANCE for level in range(256)] * 3
    left, top, right, bottom = differences.point(is_content).getbbox() or (0, 0, 0, 0)
    # Padding is on both sides, whereas a plain sky is on one.
    if not 0 < left < right < image.width:
        left, right = 0, image.width
    if not 0 < top < bottom < image.height:
        top, bottom = 0, image.height
    return left, top, right, bottom


def _mean_square_change(grey: NDArray[np.float32], step_px: int) -> float:
    total = sum(np.square(each[step_px:] - each[:-step_px]).sum() for each in (grey, grey.T))
    return float(total) / max(grey.size, 1)


def _neighbours(values: Floats, labels: Indices, groups: Indices, rng: Generator) -> Indices:
    # The noise breaks ties, and hides differences that are too small to see.
    points = values + rng.normal(0, 0.3, values.shape)
    distances = np.square(points[:, None] - points).sum(axis=2)
    is_other = groups[:, None] != groups
    distances[~is_other] = np.inf
    # With more than this, the smallest class would be outvoted even where it stands apart.
    fewest = (is_other & (labels[:, None] == labels)).sum(axis=1).min()
    return np.argsort(distances, axis=1)[:, : np.clip(fewest, 1, NEIGHBOURS)]


def _cross_validate(labels: Indices, neighbours: Indices) -> tuple[float, Floats]:
    """Return the mean accuracy over classes, and each class's hit rate less false-alarm rate."""
    sizes, votes = np.bincount(labels), labels[neighbours.T]
    weights = (votes[:, None] == votes).sum(axis=0) / sizes[votes]
    guesses = votes[weights.argmax(axis=0), np.arange(len(labels))]
    hits = np.bincount(labels, guesses == labels)
    false_alarms = np.bincount(guesses, minlength=len(sizes)) - hits
    return float((hits / sizes).mean()), hits / sizes - false_alarms / (len(labels) - sizes)
