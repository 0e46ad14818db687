"""This module keeps a run's examples on its device, as the rows that every head reads."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

from analysis.continual.data import Data, Vectors
from analysis.continual.scenarios import Flags

# Rows are padded with zeros to a whole number of vector registers.
ROW_MULTIPLE = 8
ALIGNMENT_BYTES = 64


class Examples:
    """Each example's features are followed by a 1, so that the bias is an ordinary weight."""

    def __init__(self, data: Data, is_centred: bool, device: torch.device, core_count: int) -> None:
        self.width = (data.width // ROW_MULTIPLE + 1) * ROW_MULTIPLE
        self.bias_column, self._device = data.width, device
        self.test_bounds = np.cumsum([0, *map(len, data.test)])
        # In a small sweep, copying the examples takes a good part of the time.
        with ThreadPoolExecutor(core_count) as pool:
            sums = np.array(list(pool.map(lambda each: each.sum(axis=0, dtype=float), data.train)))
            self._counts = self._tensor(np.array(list(map(len, data.train)), float)[:, None])
            self._sums = self._tensor(sums.reshape(len(sums), -1))
            centre = sums.sum(axis=0).ravel() / sum(map(len, data.train)) * is_centred
            self.train, self.test = (
                self._rows(side, centre.astype(np.float32), pool)
                for side in (data.train, data.test)
            )

    def means(self, members: Flags) -> Tensor:
        """Return the mean training features of each node's classes, as (nodes, width).

        The bias's column stays 0, and so does the mean of no classes.
        """
        shares = self._tensor(members).double()
        means = self.train.new_zeros(len(members), self.width)
        means[:, : self.bias_column] = shares.mm(self._sums) / shares.mm(self._counts).clamp(min=1)
        return means

    def _rows(self, arrays: Sequence[Vectors], centre: Vectors, pool: ThreadPoolExecutor) -> Tensor:
        # numpy asks for huge pages, so the first write is three times as fast as with torch.empty.
        count = sum(map(len, arrays)) * self.width
        spare = np.empty(count + ALIGNMENT_BYTES, np.float32)
        start = -spare.ctypes.data % ALIGNMENT_BYTES // spare.itemsize
        rows = spare[start : start + count].reshape(-1, self.width)

        def fill(part: Vectors, vectors: Vectors) -> None:
            np.subtract(vectors.reshape(len(part), -1), centre, out=part[:, : self.bias_column])
            part[:, self.bias_column :] = 0
            part[:, self.bias_column] = 1

        list(pool.map(fill, np.split(rows, np.cumsum(list(map(len, arrays)))[:-1]), arrays))
        return self._tensor(rows)

    def _tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(array).to(self._device)
