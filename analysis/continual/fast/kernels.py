"""This does a block's arithmetic on a processor, in loops that Numba compiles and caches.

One call takes a block through a whole pass, so its weights stay in the processor's cache and no
time goes to Python. The products work on tiles of 3 outputs by 4 examples, whose 12 sums stay in
registers. Numba renews its cache only when this file changes, so all compiled code belongs here.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor

from analysis.continual.learners import Terms
from analysis.continual.orders import Indices
from analysis.continual.scenarios import Flags

from .blocks import BETA_1, BETA_2, EPSILON, Block, Feed

TEST_EXAMPLES_AT_ONCE = 64
ZERO, ONE = np.float32(0), np.float32(1)
NO_ROWS, NO_MASK = np.empty((0, 0), np.float32), np.empty((0, 0, 0), np.uint8)
# Below this exponent, eˣ is too small for single precision. ln 2 is split so as to lose no digits.
MIN_EXPONENT, LN_2 = np.float32(-87), (np.float32(0.6875), np.float32(math.log(2) - 0.6875))
EXP_SERIES = tuple(np.float32(1 / math.factorial(power)) for power in range(7, -1, -1))


class Scratch(NamedTuple):
    """The compiled code allocates nothing, and works in these arrays."""

    # These are (examples, width), with the dropout of the head and of the previous head.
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
    state, batch_size = block.state.flatten(1, 2).numpy(), min(feed.batch_size, total)
    # The scratch arrays are padded to whole tiles.
    rows, columns = -(-state.shape[1] // 3) * 3, -(-stream_count * batch_size // 4) * 4
    output_count = block.state.shape[2]
    scratch = Scratch(
        *(_scratch(columns, width) for _ in range(2)),
        *(_scratch(rows, columns) for _ in range(3)),
        shares=_scratch(2, output_count, columns),
        spare=_scratch(2, columns),
        gradients=_scratch(3, width),
        is_covered=np.ones((2, output_count), bool),
    )
    _run_batches(
        state,
        block.steps,
        _rows(block.centres),
        _rows(block.previous),
        np.ascontiguousarray(block.was_taught),
        _rows(block.recorded),
        # Numba compiles again for each new set of types.
        Terms(*map(float, block.terms)),
        float(block.learning_rate),
        block.has_relu,
        feed.inputs.numpy(),
        feed.bias_column,
        batch_size,
        feed.examples[0],
        feed.labels[0],
        np.empty(0, np.int64) if feed.picks is None else feed.picks[0],
        NO_MASK if feed.kept is None else feed.kept,
        NO_MASK if feed.previous_kept is None else feed.previous_kept,
        squares,
        scratch,
    )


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
def _multiply(weights: Any, inputs: Any, count: int, outputs: Any) -> None:
    """Put the product of each row of weights and each of the first inputs in `outputs`."""
    last_row, last = len(weights) - 1, count - 1
    for e0 in range(0, count, 4):
        # A tile that would go past the end repeats the last row or input.
        e1, e2, e3 = min(e0 + 1, last), min(e0 + 2, last), min(e0 + 3, last)
        for a in range(0, len(weights), 3):
            b, c = min(a + 1, last_row), min(a + 2, last_row)
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = ZERO
            wa, wb, wc = weights[a], weights[b], weights[c]
            x0, x1, x2, x3 = inputs[e0], inputs[e1], inputs[e2], inputs[e3]
            for k in range(len(wa)):
                a0, b0, c0 = a0 + wa[k] * x0[k], b0 + wb[k] * x0[k], c0 + wc[k] * x0[k]
                a1, b1, c1 = a1 + wa[k] * x1[k], b1 + wb[k] * x1[k], c1 + wc[k] * x1[k]
                a2, b2, c2 = a2 + wa[k] * x2[k], b2 + wb[k] * x2[k], c2 + wc[k] * x2[k]
                a3, b3, c3 = a3 + wa[k] * x3[k], b3 + wb[k] * x3[k], c3 + wc[k] * x3[k]
            outputs[a, e0], outputs[a, e1], outputs[a, e2], outputs[a, e3] = a0, a1, a2, a3
            outputs[b, e0], outputs[b, e1], outputs[b, e2], outputs[b, e3] = b0, b1, b2, b3
            outputs[c, e0], outputs[c, e1], outputs[c, e2], outputs[c, e3] = c0, c1, c2, c3


@_compiled()
def _add_gradients(errors: Any, row: int, inputs: Any, count: int, gradients: Any) -> None:
    """Add the gradients of three rows of weights. Errors past `count` must be zero."""
    ga, gb, gc = gradients[0], gradients[1], gradients[2]
    ea, eb, ec = errors[row], errors[row + 1], errors[row + 2]
    for e in range(0, count, 4):
        x0, x1, x2, x3 = inputs[e], inputs[e + 1], inputs[e + 2], inputs[e + 3]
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
def _gather(inputs: Any, examples: Any, kept: Any, start: int, count: int, batch: Any) -> None:
    """Copy a batch's examples from each stream, one stream after another, with any dropout."""
    for stream in range(len(examples)):
        for e in range(count):
            source, target = inputs[examples[stream, start + e]], batch[stream * count + e]
            for k in range(len(source)):
                target[k] = source[k]
            if len(kept):
                for k in range(kept.shape[2]):
                    target[k] *= np.float32(2 * kept[stream, start + e, k])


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
def _adam(state: Any, row: int, gradient: Any, step_size: Any, variance_scale: Any) -> None:
    weights, momentum, variance = state[0, row], state[1, row], state[2, row]
    if len(state) > 3:
        stiffness, anchor = state[3, row], state[4, row]
        for k in range(len(weights)):
            gradient[k] += stiffness[k] * (weights[k] - anchor[k])
    for k in range(len(weights)):
        g = gradient[k]
        m = momentum[k] + np.float32(1 - BETA_1) * (g - momentum[k])
        v = np.float32(BETA_2) * variance[k] + np.float32(1 - BETA_2) * g * g
        weights[k] -= step_size * m / (math.sqrt(v) * variance_scale + np.float32(EPSILON))
        momentum[k], variance[k] = m, v


@_compiled(is_entry=True)
def _run_batches(
    state: Any,
    steps: Any,
    centres: Any,
    previous: Any,
    was_taught: Any,
    recorded: Any,
    terms: Terms,
    learning_rate: float,
    has_relu: bool,
    inputs: Any,
    bias_column: int,
    batch_size: int,
    examples: Any,
    labels: Any,
    picks: Any,
    kept: Any,
    previous_kept: Any,
    squares: Any,
    scratch: Scratch,
) -> None:
    """Step on each batch or, if `squares` has rows, add the squared gradients to those instead."""
    weights, output_count, total = state[0], was_taught.shape[1], examples.shape[1]
    batch, previous_batch, outputs, errors, before, shares, spare, gradients, is_covered = scratch
    floor = ZERO if has_relu else np.float32(-math.inf)
    for number in range(-(-total // batch_size)):
        start = number * batch_size
        count = min(batch_size, total - start)
        size = count * len(examples)
        _gather(inputs, examples, kept, start, count, batch)
        _multiply(weights, batch, size, outputs)
        if len(previous):
            if len(previous_kept):
                _gather(inputs, examples, previous_kept, start, count, previous_batch)
            _multiply(previous, previous_batch if len(previous_kept) else batch, count, before)
        for o in range(output_count):
            is_covered[0, o] = not terms.covers_only_batch
        for e in range(count):
            is_covered[0, labels[0, start + e]] = True

        for node in range(len(steps)):
            first, last = node * output_count, (node + 1) * output_count
            own, own_errors = outputs[first:last], errors[first:last]
            for o in range(output_count):
                shift = _dot(weights[first + o], centres[node]) if len(centres) else ZERO
                for e in range(size):
                    own[o, e] = max(own[o, e] - shift, floor)
                for e in range(size, errors.shape[1]):
                    own_errors[o, e] = ZERO
            for stream in range(len(examples)):
                span = _span(stream * count, (stream + 1) * count)
                _softmax(own, is_covered[stream], ONE, span, own_errors, spare)
                for e in range(count):
                    own_errors[labels[stream, start + e], stream * count + e] -= ONE
                weight = np.float32((terms.replay_weight if stream else terms.new_weight) / count)
                for o in range(output_count):
                    for place in span:
                        own_errors[o, place] *= weight
            if len(recorded) and len(picks):
                weight = np.float32(2 * terms.record_weight / (count * output_count))
                for o in range(output_count):
                    for e in range(count):
                        change = own[o, count + e] - recorded[first + o, picks[start + e]]
                        own_errors[o, count + e] += weight * change
            if len(previous):
                scale, own_before = np.float32(1 / terms.temperature), before[first:last]
                for o in range(output_count if has_relu else 0):
                    for e in range(count):
                        own_before[o, e] = max(own_before[o, e], ZERO)
                span = _span(np.int64(0), count)
                _softmax(own, was_taught[node], scale, span, shares[0], spare)
                _softmax(own_before, was_taught[node], scale, span, shares[1], spare)
                weight = np.float32(terms.distillation_weight * scale / count)
                for o in range(output_count):
                    for e in range(count):
                        own_errors[o, e] += weight * (shares[0, o, e] - shares[1, o, e])
            for o in range(output_count if has_relu else 0):
                for e in range(size):
                    own_errors[o, e] *= np.float32(own[o, e] > 0)

        step, step_size, variance_scale = 0, ZERO, ZERO
        for tile in range(0, len(weights), 3):
            gradients.fill(0)
            _add_gradients(errors, tile, batch, size, gradients)
            for row in range(tile, min(tile + 3, len(weights))):
                gradient, node = gradients[row - tile], row // output_count
                if len(centres):
                    centre, bias_gradient = centres[node], gradient[bias_column]
                    for k in range(len(centre)):
                        gradient[k] -= bias_gradient * centre[k]
                if len(squares):
                    for k in range(len(gradient)):
                        squares[row, k] += gradient[k] * gradient[k]
                    continue
                if step != steps[node] + number + 1:
                    step = steps[node] + number + 1
                    step_size = np.float32(learning_rate / (1 - BETA_1 ** float(step)))
                    variance_scale = np.float32((1 - BETA_2 ** float(step)) ** -0.5)
                _adam(state, row, gradient, step_size, variance_scale)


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
            _multiply(own, inputs[start : start + count], count, outputs)
            for node in range(low, high):
                first = (node - low) * output_count
                for e in range(count if is_seen[node, number] else 0):
                    # The first of equal outputs wins, as with argmax.
                    answer, top = 0, ZERO if has_relu else np.float32(-math.inf)
                    for o in range(output_count):
                        if outputs[first + o, e] > top:
                            answer, top = o, outputs[first + o, e]
                    counts[node, number, answer] += 1
