"""This does a block's arithmetic on a processor, in loops that Numba compiles and caches.

One call takes a block through a whole pass, so its weights stay in the processor's cache and no
time goes to Python. The products work on tiles of 3 outputs by 4 examples, whose 12 sums stay in
registers. Numba renews its cache only when this file changes, so the compiled code must use no
function, class or constant from another of our modules.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor

from analysis.continual.orders import Indices
from analysis.continual.scenarios import Flags

from .blocks import BETA_1, BETA_2, EPSILON, Block, Feed

TEST_EXAMPLES_AT_ONCE = 64
ZERO, ONE = np.float32(0), np.float32(1)
NO_ROWS, NO_MASK = np.empty((0, 0), np.float32), np.empty((0, 0, 0), np.uint8)
# Below this exponent, eˣ is too small for single precision. ln 2 is split so as to lose no digits.
MIN_EXPONENT, LN_2 = np.float32(-87), (np.float32(0.6875), np.float32(math.log(2) - 0.6875))
EXP_SERIES = tuple(np.float32(1 / math.factorial(power)) for power in range(7, -1, -1))


class Heads(NamedTuple):
    """This is a `Block` in numpy, with a row for each output of each node. None is empty here."""

    state: Any
    steps: Any
    centres: Any
    previous: Any
    was_taught: Any
    recorded: Any
    has_relu: bool


class Streams(NamedTuple):
    """This is a `Feed` of one part, in the same way."""

    inputs: Any
    bias_column: int
    batch_size: int
    examples: Any
    labels: Any
    picks: Any
    kept: Any
    previous_kept: Any


class Settings(NamedTuple):
    """These are Adam's settings, and the learner's `Terms`."""

    learning_rate: float
    beta_1: float
    beta_2: float
    epsilon: float
    new_weight: float
    replay_weight: float
    covers_only_batch: float
    record_weight: float
    distillation_weight: float
    temperature: float
    fisher_weight: float


class Scratch(NamedTuple):
    """The compiled code works in these arrays."""

    # This has a batch's rows in the inputs. With dropout those are the two arrays below, which
    # are (examples, width), for the head and for the previous head.
    chosen: Any
    batch: Any
    previous_batch: Any
    # These are (rows of weights, examples). The errors are the loss's gradient for the outputs.
    outputs: Any
    errors: Any
    previous_outputs: Any
    # These hold two softmaxes of one head, and a softmax's maxima and totals.
    shares: Any
    spare: Any
    # This is for one tile of rows.
    gradients: Any
    # This marks the outputs that the cross-entropy of each stream covers.
    is_covered: Any


def fit(block: Block, feed: Feed) -> None:
    """Take a step of Adam on each batch."""
    _run(block, feed, NO_ROWS)


def squared_gradients(block: Block, feed: Feed) -> Tensor:
    """Sum the squares of the batches' gradients."""
    total = torch.zeros_like(block.state[0])
    _run(block, feed, _rows(total))
    return total


def count_answers(
    weights: Tensor, inputs: Tensor, bounds: Indices, is_seen: Flags, has_relu: bool
) -> Tensor:
    """Count each node's answers to its classes' examples, as (nodes, classes, outputs)."""
    counts, rows = np.zeros((*is_seen.shape, weights.shape[1]), np.int64), _rows(weights)
    outputs = _scratch(len(rows), TEST_EXAMPLES_AT_ONCE)
    _count_answers(rows, inputs.numpy(), bounds, is_seen, has_relu, outputs, counts)
    return torch.from_numpy(counts)


def _run(block: Block, feed: Feed, squares: Any) -> None:
    (_, stream_count, total), width = feed.examples.shape, feed.inputs.shape[1]
    heads = Heads(
        block.state.flatten(1, 2).numpy(),
        block.steps,
        _rows(block.centres),
        _rows(block.previous),
        np.ascontiguousarray(block.was_taught),
        _rows(block.recorded),
        block.has_relu,
    )
    streams = Streams(
        feed.inputs.numpy(),
        feed.bias_column,
        min(feed.batch_size, total),
        feed.examples[0],
        feed.labels[0],
        np.empty(0, np.int64) if feed.picks is None else feed.picks[0],
        NO_MASK if feed.kept is None else feed.kept,
        NO_MASK if feed.previous_kept is None else feed.previous_kept,
    )
    # Numba compiles again for each new set of types, so every setting is a float.
    terms = {name: float(value) for name, value in block.terms._asdict().items()}
    settings = Settings(float(block.learning_rate), BETA_1, BETA_2, EPSILON, **terms)
    # The scratch arrays are padded to whole tiles.
    rows, output_count = -(-heads.state.shape[1] // 3) * 3, block.state.shape[2]
    columns = -(-stream_count * streams.batch_size // 4) * 4
    scratch = Scratch(
        chosen=np.zeros(columns, np.int64),
        batch=_scratch(columns, width),
        previous_batch=_scratch(columns, width),
        outputs=_scratch(rows, columns),
        errors=_scratch(rows, columns),
        previous_outputs=_scratch(rows, columns),
        shares=_scratch(2, output_count, columns),
        spare=_scratch(2, columns),
        gradients=_scratch(3, width),
        is_covered=np.ones((2, output_count), bool),
    )
    _run_batches(heads, streams, settings, scratch, squares)


def _rows(array: Tensor | None) -> Any:
    return NO_ROWS if array is None else array.flatten(0, -2).numpy()


def _scratch(*shape: int) -> Any:
    # Unlike numpy's, torch's memory is aligned to the processor's cache lines.
    return torch.zeros(shape).numpy()


def _compiled(
    *, reorders_sums: bool = False, is_entry: bool = False, is_inlined: bool = False
) -> Callable[[Any], Any]:
    """Compile a function. NaN and infinity keep their meaning, so an overflow still shows."""
    fastmath = {"contract", "reassoc", "nsz"} if reorders_sums else {"contract"}
    options: dict[str, Any] = {"fastmath": fastmath, "error_model": "numpy", "nogil": True}
    options |= {"no_cfunc_wrapper": True, "no_cpython_wrapper": not is_entry}

    options["forceinline"] = is_inlined

    def compile_(function: Any) -> Any:
        try:
            return numba.njit(function, cache=is_entry, **options)
        except RuntimeError:
            # No folder can be written, so each process compiles for itself.
            return numba.njit(function, **options)

    return compile_


@_compiled(reorders_sums=True)
def _multiply(weights: Any, inputs: Any, chosen: Any, outputs: Any) -> None:
    """Put the product of each row of weights and each of the chosen inputs in `outputs`."""
    last_row, last = len(weights) - 1, len(chosen) - 1
    for e0 in range(0, len(chosen), 4):
        # A tile that would go past the end repeats the last row or input.
        e1, e2, e3 = min(e0 + 1, last), min(e0 + 2, last), min(e0 + 3, last)
        x0, x1, x2, x3 = (
            inputs[chosen[e0]],
            inputs[chosen[e1]],
            inputs[chosen[e2]],
            inputs[chosen[e3]],
        )
        for a in range(0, len(weights), 3):
            b, c = min(a + 1, last_row), min(a + 2, last_row)
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = ZERO
            wa, wb, wc = weights[a], weights[b], weights[c]
            for k in range(len(wa)):
                a0, b0, c0 = a0 + wa[k] * x0[k], b0 + wb[k] * x0[k], c0 + wc[k] * x0[k]
                a1, b1, c1 = a1 + wa[k] * x1[k], b1 + wb[k] * x1[k], c1 + wc[k] * x1[k]
                a2, b2, c2 = a2 + wa[k] * x2[k], b2 + wb[k] * x2[k], c2 + wc[k] * x2[k]
                a3, b3, c3 = a3 + wa[k] * x3[k], b3 + wb[k] * x3[k], c3 + wc[k] * x3[k]
            outputs[a, e0], outputs[a, e1], outputs[a, e2], outputs[a, e3] = a0, a1, a2, a3
            outputs[b, e0], outputs[b, e1], outputs[b, e2], outputs[b, e3] = b0, b1, b2, b3
            outputs[c, e0], outputs[c, e1], outputs[c, e2], outputs[c, e3] = c0, c1, c2, c3


@_compiled()
def _add_gradients(errors: Any, row: int, inputs: Any, chosen: Any, gradients: Any) -> None:
    """Add the gradients of three rows of weights. Errors past the chosen inputs must be zero."""
    ga, gb, gc = gradients[0], gradients[1], gradients[2]
    ea, eb, ec = errors[row], errors[row + 1], errors[row + 2]
    last = len(chosen) - 1
    for e in range(0, len(chosen), 4):
        x0, x1 = inputs[chosen[e]], inputs[chosen[min(e + 1, last)]]
        x2, x3 = inputs[chosen[min(e + 2, last)]], inputs[chosen[min(e + 3, last)]]
        a0, a1, a2, a3 = ea[e], ea[e + 1], ea[e + 2], ea[e + 3]
        b0, b1, b2, b3 = eb[e], eb[e + 1], eb[e + 2], eb[e + 3]
        c0, c1, c2, c3 = ec[e], ec[e + 1], ec[e + 2], ec[e + 3]
        for k in range(len(ga)):
            p, q, r, s = x0[k], x1[k], x2[k], x3[k]
            ga[k] = ga[k] + a0 * p + a1 * q + a2 * r + a3 * s
            gb[k] = gb[k] + b0 * p + b1 * q + b2 * r + b3 * s
            gc[k] = gc[k] + c0 * p + c1 * q + c2 * r + c3 * s


@_compiled(reorders_sums=True)
def _dot(these: Any, those: Any) -> Any:
    total = ZERO
    for k in range(len(these)):
        total += these[k] * those[k]
    return total


@_compiled()
def _choose(streams: Streams, kept: Any, start: int, count: int, chosen: Any, batch: Any) -> Any:
    """List a batch's rows, one stream after another, and return the array that holds them."""
    for stream in range(len(streams.examples)):
        for e in range(count):
            place, example = stream * count + e, streams.examples[stream, start + e]
            chosen[place] = place if len(kept) else example
            if len(kept):
                source, target = streams.inputs[example], batch[place]
                for k in range(kept.shape[2]):
                    target[k] = source[k] * np.float32(2 * kept[stream, start + e, k])
                target[streams.bias_column] = ONE
    return batch if len(kept) else streams.inputs


@_compiled(is_inlined=True)
def _exp(x: Any) -> Any:
    """Return eˣ for x ≤ 0, to single precision. Unlike `math.exp`, it runs on whole vectors."""
    halvings = np.floor(max(x, MIN_EXPONENT) * np.float32(-1 / math.log(2)) + np.float32(0.5))
    rest, series = x + halvings * LN_2[0] + halvings * LN_2[1], ZERO
    for index in range(len(EXP_SERIES)):
        series = series * rest + EXP_SERIES[index]
    # These are the bits of a float that is the power of two.
    power = np.int32((127 - np.int32(halvings)) << 23).view(np.float32)
    return ZERO if x < MIN_EXPONENT else series * power


@_compiled()
def _softmax(outputs: Any, is_covered: Any, scale: Any, span: Any, shares: Any, spare: Any) -> None:
    """Put in `shares` the softmax of some examples' scaled outputs, among those covered."""
    tops, totals = spare[0], spare[1]
    for e in span:
        tops[e], totals[e] = -math.inf, ZERO
    for o in range(len(outputs)):
        if is_covered[o]:
            for e in span:
                tops[e] = max(tops[e], outputs[o, e])
    for o in range(len(outputs)):
        for e in span:
            share = _exp((outputs[o, e] - tops[e]) * scale) if is_covered[o] else ZERO
            shares[o, e] = share
            totals[e] += share
    for o in range(len(outputs)):
        for e in span:
            shares[o, e] /= totals[e]


@_compiled()
def _span(start: int, stop: int) -> range:
    # A signed index might count from the end, and allowing for that keeps a loop from vectors.
    return range(np.uint64(start), np.uint64(stop))


@_compiled()
def _adam(
    state: Any, row: int, gradient: Any, settings: Settings, step_size: Any, variance_scale: Any
) -> None:
    weights, momentum, variance = state[0, row], state[1, row], state[2, row]
    if len(state) > 3:
        stiffness, anchor = state[3, row], state[4, row]
        for k in range(len(weights)):
            gradient[k] += stiffness[k] * (weights[k] - anchor[k])
    rate_1, rate_2 = np.float32(1 - settings.beta_1), np.float32(1 - settings.beta_2)
    beta_2, epsilon = np.float32(settings.beta_2), np.float32(settings.epsilon)
    for k in range(len(weights)):
        g = gradient[k]
        m = momentum[k] + rate_1 * (g - momentum[k])
        v = beta_2 * variance[k] + rate_2 * g * g
        weights[k] -= step_size * m / (math.sqrt(v) * variance_scale + epsilon)
        momentum[k], variance[k] = m, v


@_compiled()
def _forward(heads: Heads, streams: Streams, scratch: Scratch, start: int, count: int) -> Any:
    """Compute a batch's outputs and those of the previous heads, and return the heads' inputs."""
    weights, outputs, size = heads.state[0], scratch.outputs, count * len(streams.examples)
    chosen, output_count = scratch.chosen, heads.was_taught.shape[1]
    floor = ZERO if heads.has_relu else np.float32(-math.inf)
    inputs = _choose(streams, streams.kept, start, count, chosen, scratch.batch)
    _multiply(weights, inputs, chosen[:size], outputs)
    for row in range(len(weights)):
        shift = (
            _dot(weights[row], heads.centres[row // output_count]) if len(heads.centres) else ZERO
        )
        for e in range(size):
            outputs[row, e] = max(outputs[row, e] - shift, floor)
    if len(heads.previous):
        own = _choose(streams, streams.previous_kept, start, count, chosen, scratch.previous_batch)
        before = scratch.previous_outputs
        _multiply(heads.previous, own, chosen[:count], before)
        for row in range(len(weights)):
            for e in range(count):
                before[row, e] = max(before[row, e], floor)
    return inputs


@_compiled()
def _find_errors(
    heads: Heads, streams: Streams, settings: Settings, scratch: Scratch, start: int, count: int
) -> None:
    """Differentiate each term of a batch's loss with respect to the outputs, a node at a time."""
    output_count, labels, size = (
        heads.was_taught.shape[1],
        streams.labels,
        count * len(streams.labels),
    )
    is_covered, shares, spare = scratch.is_covered, scratch.shares, scratch.spare
    for o in range(output_count):
        is_covered[0, o] = not settings.covers_only_batch
    for e in range(count):
        is_covered[0, labels[0, start + e]] = True

    for node in range(len(heads.steps)):
        rows = slice(node * output_count, (node + 1) * output_count)
        outputs, errors = scratch.outputs[rows], scratch.errors[rows]
        for stream in range(len(labels)):
            span = _span(stream * count, (stream + 1) * count)
            _softmax(outputs, is_covered[stream], ONE, span, errors, spare)
            for e in range(count):
                errors[labels[stream, start + e], stream * count + e] -= ONE
            weight = np.float32((settings.replay_weight if stream else settings.new_weight) / count)
            for o in range(output_count):
                for place in span:
                    errors[o, place] *= weight
        if len(heads.recorded) and len(streams.picks):
            weight = np.float32(2 * settings.record_weight / (count * output_count))
            recorded, picks = heads.recorded[rows], streams.picks[start:]
            for o in range(output_count):
                for e in range(count):
                    errors[o, count + e] += weight * (outputs[o, count + e] - recorded[o, picks[e]])
        if len(heads.previous):
            scale, span = np.float32(1 / settings.temperature), _span(np.int64(0), count)
            was_taught = heads.was_taught[node]
            _softmax(outputs, was_taught, scale, span, shares[0], spare)
            _softmax(scratch.previous_outputs[rows], was_taught, scale, span, shares[1], spare)
            weight = np.float32(settings.distillation_weight * scale / count)
            for o in range(output_count):
                for e in range(count):
                    errors[o, e] += weight * (shares[0, o, e] - shares[1, o, e])
        for o in range(output_count):
            for e in range(size if heads.has_relu else 0):
                errors[o, e] *= np.float32(outputs[o, e] > 0)
            for e in range(size, errors.shape[1]):
                errors[o, e] = ZERO


@_compiled(is_entry=True)
def _run_batches(
    heads: Heads, streams: Streams, settings: Settings, scratch: Scratch, squares: Any
) -> None:
    """Step on each batch or, if `squares` has rows, add the squared gradients to those instead."""
    (stream_count, total), row_count = streams.examples.shape, heads.state.shape[1]
    step, step_size, variance_scale = 0, ZERO, ZERO
    for number in range(-(-total // streams.batch_size)):
        start = number * streams.batch_size
        count = min(streams.batch_size, total - start)
        inputs = _forward(heads, streams, scratch, start, count)
        chosen = scratch.chosen[: count * stream_count]
        _find_errors(heads, streams, settings, scratch, start, count)
        # A tile's gradient is used up while it is still in the fastest cache.
        for tile in range(0, row_count, 3):
            scratch.gradients.fill(0)
            _add_gradients(scratch.errors, tile, inputs, chosen, scratch.gradients)
            for row in range(tile, min(tile + 3, row_count)):
                gradient, node = scratch.gradients[row - tile], row // heads.was_taught.shape[1]
                if len(heads.centres):
                    centre, bias_gradient = heads.centres[node], gradient[streams.bias_column]
                    for k in range(len(centre)):
                        gradient[k] -= bias_gradient * centre[k]
                if len(squares):
                    for k in range(len(gradient)):
                        squares[row, k] += gradient[k] * gradient[k]
                    continue
                if step != heads.steps[node] + number + 1:
                    step = heads.steps[node] + number + 1
                    correction = 1 - settings.beta_1 ** float(step)
                    step_size = np.float32(settings.learning_rate / correction)
                    variance_scale = np.float32((1 - settings.beta_2 ** float(step)) ** -0.5)
                _adam(heads.state, row, gradient, settings, step_size, variance_scale)


@_compiled(is_entry=True)
def _count_answers(
    weights: Any, inputs: Any, bounds: Any, is_seen: Any, has_relu: bool, outputs: Any, counts: Any
) -> None:
    node_count, class_count, output_count = counts.shape
    for number in range(class_count):
        # Only the span of nodes that have seen the class is tested on it.
        low, high = node_count, 0
        for node in range(node_count):
            if is_seen[node, number]:
                low, high = min(low, node), node + 1
        own = weights[low * output_count : high * output_count]
        for start in range(bounds[number], bounds[number + 1], outputs.shape[1]):
            count = min(outputs.shape[1], bounds[number + 1] - start)
            _multiply(own, inputs[start:], np.arange(count), outputs)
            for node in range(low, high):
                first = (node - low) * output_count
                for e in range(count if is_seen[node, number] else 0):
                    # The first of equal outputs wins, as with argmax.
                    answer, top = 0, ZERO if has_relu else np.float32(-math.inf)
                    for o in range(output_count):
                        if outputs[first + o, e] > top:
                            answer, top = o, outputs[first + o, e]
                    counts[node, number, answer] += 1
