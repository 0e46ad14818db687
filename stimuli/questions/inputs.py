"""Joins a scene's features with a question's words, into the vector that a learner gets."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .asking import Question
from .scenes import PLACES, is_test

Vectors = NDArray[np.float32]

# The grid has one row, and a cell for each place.
GRID = 1, PLACES
COMPONENTS = 32
# At 1, the few words of a question would be lost among the scene's features for a whole pass.
WORD_VALUE = 10


def reduce_cells(features: Vectors) -> Vectors:
    """Keep each cell's first principal components, with a variance of 1. A row is a scene.

    They are fitted on the training scenes, without the questions, and all cells share them.
    """
    cells = features.reshape(len(features), PLACES, -1).astype(float)
    is_training = ~is_test(np.arange(len(features)))
    cells -= cells[is_training].mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(np.concatenate(cells[is_training]), rowvar=False))
    variances, axes = variances[::-1][:COMPONENTS], axes[:, ::-1][:, :COMPONENTS]
    # An axis's sign is arbitrary, so it is fixed here, or it could differ between computers.
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    reduced = cells @ axes / np.sqrt(np.maximum(variances, 1e-6 * variances[0]))
    return np.asarray(reduced.reshape(len(features), -1), np.float32)


def vocabulary(questions: Sequence[Question]) -> list[str]:
    return sorted({word for text in {each.question for each in questions} for word in _words(text)})


def join(scene_vectors: Vectors, questions: Sequence[Question], words: Sequence[str]) -> Vectors:
    """Give each question its scene's vector, and then a column for each of the words.

    A hidden layer's weights on those columns are the words' embeddings, which it learns and sums.
    """
    texts, indices = np.unique([each.question for each in questions], return_inverse=True)
    bags = np.array([np.isin(words, _words(text)) for text in texts], np.float32)
    scenes = scene_vectors[[each.scene for each in questions]]
    return np.hstack([scenes, WORD_VALUE * bags[indices]])


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
