"""The exemplar model answers by an image's similarity to the examples, which fade with age."""

from typing import Any

import numpy as np

from experiments.teachers.adaptive import exemplar_model
from experiments.teachers.pools import Floats, Indices

from .sequences import Grid, Sequences

SENSITIVITIES = exemplar_model.SENSITIVITY * np.exp2(np.arange(-5, 5) * 2 / 3)
RETENTIONS = np.array([0.65, 0.85, 0.94, exemplar_model.RETENTION, 0.994, 1])
# A run of trials shares one set of ages. Over a longer one, the fastest fading would underflow.
TRIALS_PER_RUN = 32


def predict(sequences: Sequences) -> Grid:
    found = np.empty((len(SENSITIVITIES), len(RETENTIONS), sequences.is_scored.sum()), np.float32)
    done = 0
    for trials in sequences.by_person():
        examples = trials[sequences.is_example[trials]]
        asked = trials[sequences.is_scored[trials]]
        for start in range(0, len(asked), TRIALS_PER_RUN):
            run = asked[start : start + TRIALS_PER_RUN]
            found[:, :, done : done + len(run)] = _predict_run(sequences, examples, run)
            done += len(run)
    return Grid({"sensitivity": SENSITIVITIES, "retention": RETENTIONS}, found)


def _predict_run(sequences: Sequences, examples: Indices, run: Indices) -> Floats:
    """Return the answers' probabilities as (sensitivities, retentions, trials)."""
    space, seen = sequences.space, sequences.examples_before[run]
    examples, places = examples[: seen[-1]], np.arange(seen[-1])
    apart = exemplar_model.distances(*(space.points[sequences.image[e]] for e in (run, examples)))
    # Single precision makes the exponentials several times faster.
    scales = (SENSITIVITIES / exemplar_model.SENSITIVITY).astype(np.float32)
    scaled: Any = apart.astype(np.float32) * scales[:, None, None]
    is_seen = np.asarray(places < seen[:, None], float)
    similarities = exemplar_model.similarity(scaled, space.median_distance) * is_seen
    # Only the ratios of evidence matter, so ages may be counted from the end of the run.
    strengths = RETENTIONS ** places[::-1, None]
    labels = np.eye(sequences.class_count)[sequences.true_class[examples]]
    evidence = np.tensordot(similarities, strengths[:, :, None] * labels[:, None], 1)
    probabilities = exemplar_model.probabilities(evidence.swapaxes(1, 2))
    return np.asarray(probabilities[:, :, np.arange(len(run)), sequences.response[run]])
