"""The probe network's updates, and the pass through it that the cue's updates share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lib.fast.algebra import Limits, add_product, padded, write_back
from lib.fast.optimisers import Optimiser
from lib.fast.simd import LANES, aligned_zeros, compiled, load, prefetch, splat, store, total, where_positive
from lib.feedback.batches import Block
from lib.feedback.network import NO, PROBE_UNITS, YES, Network

# The dropout factors of eight units, for each byte of a mask.
_DROPOUT = 2 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little").astype(
    np.float32
)


class ProbeWeights(NamedTuple):
    """The probe network with one row an input. The first two are padded copies, the others its own memory."""

    evidence: np.ndarray
    question: np.ndarray
    bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray


def probe_weights(network: Network) -> ProbeWeights:
    hidden, output = network.probe.hidden, network.probe.output
    evidence, question = hidden.weight.T.split(network.categories + 1)
    own = (tensor.detach().numpy() for tensor in (hidden.bias, output.weight, output.bias))
    return ProbeWeights(padded(evidence), padded(question), *own)


def update_probe(network: Network, optimiser: Optimiser, limits: Limits, block: Block) -> np.ndarray:
    weights = probe_weights(network)
    scratch = aligned_zeros(int(np.diff(block.bounds).max()), PROBE_UNITS)
    examples = block.inputs, block.rows, block.probes, block.targets, block.keep

    def kernel(into: Sequence[np.ndarray], rate: float, bounds: np.ndarray) -> np.ndarray:
        return _update(weights, tuple(into), np.float32(rate), limits, bounds, *examples, scratch)

    losses = optimiser.descend(weights, kernel, block.bounds)
    evidence, question = network.probe.hidden.weight.detach().T.split(network.categories + 1)
    write_back(evidence, weights.evidence)
    write_back(question, weights.question)
    return losses


@compiled
def hidden_drives(
    weights: ProbeWeights,
    evidence: np.ndarray,
    outputs: int,
    probes: np.ndarray,
    start: int,
    size: int,
    out: np.ndarray,
) -> None:
    """The hidden layer before its ReLU, for `size` rows of stream probabilities."""
    for row in range(size):
        question = probes[start + row] * PROBE_UNITS
        for unit in range(0, PROBE_UNITS, LANES):
            store(
                out,
                row * PROBE_UNITS + unit,
                load(weights.bias, unit) + load(weights.question, question + unit),
            )
    add_product(evidence, weights.evidence, out, size, outputs)


@compiled
def yes_minus_no(output: np.ndarray, out: np.ndarray) -> None:
    """A softmax over two answers depends only on the difference between their weights."""
    for unit in range(PROBE_UNITS):
        out[unit] = output[YES, unit] - output[NO, unit]


@compiled
def answer_error(log_odds: float, answer: int, limits: Limits) -> tuple[float, float]:
    """The loss, and its derivative by the log odds of Yes."""
    sign = np.float32(1 if answer == NO else -1)
    wrong = sign * log_odds
    small = np.exp(-abs(wrong))
    error = (np.float32(1) if wrong > 0 else small) / (np.float32(1) + small)
    loss = np.maximum(wrong, np.float32(0)) + np.log(np.float32(1) + small)
    teaches = error >= limits.negligible and (wrong <= 0 or small >= limits.clip)
    return loss, sign * error * teaches


@compiled
def _update(
    weights: ProbeWeights,
    into: tuple[np.ndarray, ...],
    rate: float,
    limits: Limits,
    bounds: np.ndarray,
    pool: np.ndarray,
    rows: np.ndarray,
    probes: np.ndarray,
    answers: np.ndarray,
    keep: np.ndarray,
    hidden: np.ndarray,
) -> np.ndarray:
    losses = np.zeros(len(bounds) - 1, np.float32)
    width, outputs = pool.shape[1], len(weights.evidence)
    evidence = np.zeros((len(hidden), width), np.float32)
    contrast, errors = np.zeros(PROBE_UNITS, np.float32), np.zeros(len(hidden), np.float32)
    from_evidence, question, bias, output, output_bias = into

    for update in range(len(losses)):
        start, size = bounds[update], bounds[update + 1] - bounds[update]
        for row in range(size):
            prefetch(pool, rows[min(start + size + row, len(rows) - 1)] * width)
            for k in range(0, width, LANES):
                store(evidence, row * width + k, load(pool, rows[start + row] * width + k))
        hidden_drives(weights, evidence, outputs, probes, start, size, hidden)
        yes_minus_no(weights.output, contrast)

        for row in range(size):
            log_odds = splat(0)
            for byte in range(PROBE_UNITS // LANES):
                at = row * PROBE_UNITS + byte * LANES
                activity = where_positive(load(hidden, at), load(hidden, at))
                activity *= load(_DROPOUT, keep[start + row, byte] * LANES)
                store(hidden, at, activity)
                log_odds += activity * load(contrast, byte * LANES)
            errors[row] = total(log_odds) + weights.output_bias[YES] - weights.output_bias[NO]
        for row in range(size):
            loss, error = answer_error(errors[row], answers[start + row], limits)
            losses[update] += loss / size
            errors[row] = -rate / np.float32(size) * error
            output_bias[YES] += errors[row]
            output_bias[NO] -= errors[row]

        # Each activity makes way for the change in its unit's drive.
        for unit in range(0, PROBE_UNITS, LANES):
            slope = splat(2) * load(contrast, unit)
            output_change = bias_change = splat(0)
            for row in range(size):
                activity, step = load(hidden, row * PROBE_UNITS + unit), splat(errors[row])
                change = where_positive(activity, step * slope)
                store(hidden, row * PROBE_UNITS + unit, change)
                output_change, bias_change = output_change + step * activity, bias_change + change
                at = probes[start + row] * PROBE_UNITS + unit
                store(question, at, load(question, at) + change)
            store(bias, unit, load(bias, unit) + bias_change)
            yes, no = YES * PROBE_UNITS + unit, NO * PROBE_UNITS + unit
            store(output, yes, load(output, yes) + output_change)
            store(output, no, load(output, no) + splat(-1) * output_change)
        add_product(evidence.T, hidden, from_evidence, outputs, size)
    return losses
