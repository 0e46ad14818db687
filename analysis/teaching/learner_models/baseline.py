"""The baseline ignores the images: it is a learning curve, with errors spread evenly."""

import numpy as np

from .sequences import Grid, Sequences

# Half of what will be learnt is known after this many examples.
HALF_LEARNT = np.geomspace(0.25, 2048, 14)
STEEPNESS = np.array([0.5, 1, 2, 4])


def predict(sequences: Sequences) -> Grid:
    powers = np.arange(sequences.examples_before.max() + 1.0) ** STEEPNESS[:, None]
    known = (powers / (powers + HALF_LEARNT[:, None, None] ** STEEPNESS[:, None])).astype("f4")
    is_right = (sequences.response == sequences.true_class)[sequences.is_scored]
    chance = np.float32(1 / sequences.class_count)
    probabilities = known[:, :, sequences.examples_before[sequences.is_scored]]
    probabilities *= is_right - chance
    probabilities += chance
    return Grid({"examples_to_half": HALF_LEARNT, "steepness": STEEPNESS}, probabilities)
