"""Measures how alike the families of Fribbles made to order are, and how far simple cues differ.

Run it as: .venv/bin/python -m benchmarks.fribble_categories
"""

import argparse
import io
import itertools

import numpy as np
from PIL import Image

from stimuli.blender import process, shots
from stimuli.fribbles import to_order
from stimuli.fribbles.catalogue import Recipe
from stimuli.readers import cues

RULES = ["one-appendage", "resemblance", "shepard-1"]
CASES = [
    *itertools.product(["families"], ["own-bodies", "paired-bodies", "one-body", "same-stems"]),
    *itertools.product(RULES, ["one-body", "same-stems"]),
]
# A pixel counts as changed when a channel differs by more than this many levels.
TOLERANCE = 20


def measure(recipe: Recipe) -> tuple[float, float, float]:
    """Return the differences between and within families, and the largest gap in a cue."""
    objects = [each for each in to_order.instances(recipe) if each.kind != "solid"]
    # These are the views that the check for give-aways uses.
    batches = [(each.parts, (each.views or [])[::4]) for each in objects]
    images = [Image.open(io.BytesIO(each)) for each in process.render(batches, 240, 180)]
    pixels = np.array(images, np.int16).reshape(len(objects), -1, 3)
    is_drawn = np.abs(pixels - shots.BACKGROUND_LEVEL).max(axis=2) > TOLERANCE
    classes = np.array([each.class_name for each in objects])
    shares: dict[bool, list[float]] = {True: [], False: []}
    for one, other in itertools.combinations(range(len(objects)), 2):
        is_changed = np.abs(pixels[one] - pixels[other]).max(axis=1) > TOLERANCE
        share = is_changed[is_drawn[one] | is_drawn[other]].mean()
        shares[classes[one] == classes[other]].append(share)
    values = np.array([np.concatenate(list(cues.measure(each).values())) for each in images])
    means = values.reshape(recipe.families, -1, values.shape[1]).mean(axis=1)
    return float(np.mean(shares[False])), float(np.mean(shares[True])), np.ptp(means, axis=0).max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=4)
    seeds = range(parser.parse_args().seeds)
    print("structure      likeness       between  within  largest gap in a cue")
    for structure, likeness in CASES:
        options = {"structure": structure, "likeness": likeness}
        recipes = (Recipe.model_validate(options | {"seed": seed}) for seed in seeds)
        between, within, gaps = np.transpose([measure(recipe) for recipe in recipes])
        print(
            f"{structure:15}{likeness:15}{between.mean():7.0%}{within.mean():8.0%}{gaps.max():6.1f}"
        )


if __name__ == "__main__":
    main()
