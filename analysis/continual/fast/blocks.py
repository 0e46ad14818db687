"""A block is many heads that learn the same task from the same batches, as one matrix.

Each `running` head has its own centre μ. Since W(x − μ) + b = Wx + (b − Wμ), the centre moves only
the bias, and the batches stay shared.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from analysis.continual.learners import Terms
from analysis.continual.orders import Indices

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8


class Block(NamedTuple):
    """An array that the learner has no use for is None."""

    # This has the shape (arrays, nodes, outputs, width). The arrays are the weights and Adam's two
    # moments. With a Fisher term two more follow, since its gradient is stiffness·(θ − anchor).
    state: Tensor
    # This has the number of Adam steps that each node has taken, in ascending order.
    steps: Indices
    # These have the shape (nodes, width), and stay fixed through the task and its test.
    centres: Tensor | None
    # These are the weights before the task, for uncentred features, and the outputs taught by then.
    previous: Tensor | None
    was_taught: NDArray[np.bool_]
    # These are the outputs that the buffer keeps, as (nodes, outputs, places in the buffer).
    recorded: Tensor | None
    terms: Terms
    learning_rate: float
    has_relu: bool


class Feed(NamedTuple):
    """A feed is one pass through a task. Each equal part of a block has its own buffer."""

    # The inputs are the whole training set, as (examples, width).
    inputs: Tensor
    bias_column: int
    batch_size: int
    # These have the shape (parts, streams, examples). The first stream is the task's, and any
    # second one is drawn from the buffer, at the places in `picks`.
    examples: Indices
    labels: Indices
    picks: Indices | None
    # These mark what dropout keeps, as (streams, examples, features).
    kept: NDArray[np.uint8] | None
    previous_kept: NDArray[np.uint8] | None
