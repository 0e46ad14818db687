"""How well a set's classes can be told apart from one simple cue, without knowing what they are."""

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
# A set of four and four can never reach ALPHA, so a perfect score needs only this.
ALPHA_IF_PERFECT = 0.05
# A score must also cover this share of the way from chance to perfect.
MIN_GAIN, MIN_GAIN_OF_CLASS = 0.25, 0.5
BACKGROUND_TOLERANCE = 10


@dataclass(frozen=True)
class Score:
    # The mean over classes, so that guessing scores 1 / classes however unequal they are.
    accuracy: float
    # Shuffled labels do better than this once in twenty times.
    luck: float
    # It is empty unless the cue gives something away.
    told_classes: list[str]


def sample(classes: Sequence[str], instances: Sequence[str]) -> list[int]:
    """The rows to measure. A class of one instance cannot be cross-validated, and is left out."""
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
    """Each cue, in steps of about the least that a person could notice."""
    image = image.convert("RGB")
    left, top, right, bottom = _content_box(image)
    grey = image.convert("L")
    (red, _, blue), [brightness] = ImageStat.Stat(image).mean, ImageStat.Stat(grey).mean
    # The box is drawn in, so that the edge of the padding does not count as detail.
    inner = np.asarray(grey)[top:bottom, left:right][2:-2, 2:-2].astype(np.float32)
    fine, coarse = (_mean_square_change(inner, step_px) for step_px in (1, 4))
    return {
        "outline": [50 * (right - left) / image.width, 50 * (bottom - top) / image.height],
        "mean colour": [red - brightness, blue - brightness],
        "brightness": [brightness],
        # It is a ratio, so that contrast does not count.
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
    lucky = np.array([(a, g.max()) for a, g in (_cross_validate(s, neighbours) for s in shuffles)])

    def p_value(observed: float, column: int) -> float:
        return float(1 + (lucky[:, column] >= observed - 1e-9).sum()) / (1 + SHUFFLES)

    is_told = np.array([gain >= MIN_GAIN_OF_CLASS and p_value(gain, 1) <= ALPHA for gain in gains])
    chance, alpha = 1 / len(names), ALPHA_IF_PERFECT if accuracy == 1 else ALPHA
    if accuracy >= chance + MIN_GAIN * (1 - chance) and p_value(accuracy, 0) <= alpha:
        is_told |= gains >= min(MIN_GAIN, gains.max())
    return Score(accuracy, float(np.quantile(lucky[:, 0], 0.95)), names[is_told].tolist())


def _content_box(image: Image.Image) -> tuple[int, int, int, int]:
    """Around all that is not of the corner's colour, as padding is."""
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
    """The mean accuracy over classes, and each class's hit rate less its rate of false alarms."""
    sizes, votes = np.bincount(labels), labels[neighbours.T]
    weights = (votes[:, None] == votes).sum(axis=0) / sizes[votes]
    guesses = votes[weights.argmax(axis=0), np.arange(len(labels))]
    hits = np.bincount(labels, guesses == labels)
    false_alarms = np.bincount(guesses, minlength=len(sizes)) - hits
    return float((hits / sizes).mean()), hits / sizes - false_alarms / (len(labels) - sizes)
