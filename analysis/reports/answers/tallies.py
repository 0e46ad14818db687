"""This module counts answers by person, so that any sample of people costs one matrix product."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from analysis.stats.effectiveness import Floats

COLUMNS = ["participant", "image", "true_class", "response"]
Codes = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Answers:
    """Each array has an entry for each answer. People, images and classes are numbered from 0."""

    person: Codes
    image: Codes
    true_class: Codes
    response: Codes
    # The shape is (answers, classes).
    probabilities: Floats
    # An image counts once for each class that it had, since a study may vary that between people.
    images: pd.DataFrame
    classes: list[str]

    @property
    def people_count(self) -> int:
        return int(self.person.max()) + 1

    @property
    def is_right(self) -> Floats:
        return np.asarray(self.response == self.true_class, float)

    @property
    def machine_choices(self) -> Floats:
        """The machine gives its likeliest class, and shares an answer among classes that tie."""
        is_top = self.probabilities >= self.probabilities.max(axis=1, keepdims=True) - 1e-9
        return np.asarray(is_top / is_top.sum(axis=1, keepdims=True))

    def at_true_class(self, values: Floats) -> Floats:
        return np.asarray(values[np.arange(len(values)), self.true_class])

    def by_image(self, values: Floats | float) -> sparse.csr_array:
        """Add up a value of each answer, as (people, images)."""
        return self.by_cell(values, self.image, len(self.images))

    def by_cell(self, values: Floats | float, cells: Codes, cell_count: int) -> sparse.csr_array:
        data = np.broadcast_to(values, len(cells)).astype(float)
        return sparse.csr_array((data, (self.person, cells)), (self.people_count, cell_count))


def match(answers: pd.DataFrame, probabilities: pd.DataFrame) -> Answers | None:
    """Keep the answers for which the machine has probabilities. Return None if there are none."""
    keys = [name or "image" for name in probabilities.index.names]
    wanted = (
        pd.MultiIndex.from_frame(answers[keys]) if len(keys) > 1 else pd.Index(answers[keys[0]])
    )
    classes = pd.Index(probabilities.columns)
    rows = probabilities.index.get_indexer(wanted)
    true_class, response = (classes.get_indexer(pd.Index(answers[name])) for name in COLUMNS[2:])
    values = probabilities.to_numpy(float)
    is_kept = (rows >= 0) & (true_class >= 0) & (response >= 0)
    is_kept[is_kept] = np.isfinite(values).all(axis=1)[rows[is_kept]]
    if not is_kept.any():
        return None
    kept = answers[is_kept]
    # Sorted numbers keep the order of the rows from changing the random draws.
    images = kept.groupby(["image", "true_class"], observed=True)
    return Answers(
        np.asarray(pd.factorize(kept.participant, sort=True)[0]),
        np.asarray(images.ngroup()),
        true_class[is_kept],
        response[is_kept],
        values[rows[is_kept]],
        images.participant.nunique().reset_index(name="people"),
        list(classes),
    )


def ratio(above: Floats, below: Floats) -> Floats:
    """Divide, and give NaN where there is nothing to divide by."""
    return np.divide(above, below, out=np.full(np.shape(above), np.nan), where=below > 1e-12)
