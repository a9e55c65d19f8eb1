"""TP − FP of a feedback scheme for every pair of a bias scale α and a gain scale β.

Running the network once a cell would repeat nearly all of the work. Three exact shortcuts avoid that.

1. The stream's logits are A(α) + β · B(α), where A and B are sums over the hidden units.
2. Each term of those sums is linear in α on one side of a kink and zero on the other. So a unit is visited
   once a trial, to file it under its kink, and running sums give every α.
3. For a given probe, many units of the probe network are off, or on, whatever the stream says.

Strong feedback also leaves most categories with a negligible probability, and those are skipped.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from lib.fast.simd import (
    LANES,
    WIDE,
    aligned_zeros,
    compiled,
    load,
    load_wide,
    nonzero_bits,
    splat,
    splat_wide,
    store,
    where_positive,
    whole_lanes,
)
from lib.feedback.asking import Presentation
from lib.feedback.network import NO, YES, Network
from lib.feedback.tuning import Scheme

_BLOCK = 3 * WIDE  # cells that pass through the probe network together; more would not fit AVX2's registers
_NEGLIGIBLE = 1e-6  # of the largest probability: less than the error of our exponential


def performance_grid(shown: Presentation, scheme: Scheme, scales: np.ndarray) -> np.ndarray:
    """TP − FP in points (α, β), for `scales` that rise evenly from 0."""
    network, trials, steps = shown.network, shown.trials, len(scales)
    drive, scenes, present = shown.drive.contiguous().numpy(), trials.scenes, trials.present
    row = whole_lanes(steps)
    cells = -(-steps * row // _BLOCK) * _BLOCK

    def count_yes(probe: int) -> np.ndarray:
        asked, yes = trials.probes == probe, np.zeros((2, cells), np.int32)  # absent, present
        layer, decision = _layer(network, scheme, probe, scales), _decision(network, probe)
        _count_yes(drive, scenes[asked], present[asked], layer, decision, yes)
        return yes

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        yes = np.sum(list(pool.map(count_yes, range(network.categories))), axis=0)
    by_gain = 100 * yes[1] / present.sum() - 100 * yes[0] / (~present).sum()
    return by_gain[: steps * row].reshape(steps, row)[:, :steps].T


class _Layer(NamedTuple):
    """The hidden layer under one cue. Units are ordered so that those which clipping silences come last."""

    units: np.ndarray  # (H,): each one's column in the drive
    slopes: np.ndarray  # (H,): what one step of α adds to its drive
    weights: np.ndarray  # (H, lanes): its C + 1 output weights, then those times f
    alive: np.ndarray  # (steps,): how many units each β leaves unclipped
    gains: np.ndarray  # (steps,): β
    intercepts: np.ndarray  # (C + 1,): the biases of the stream's output


class _Decision(NamedTuple):
    """The probe network for one probe: it says Yes when votes · relu(weights @ probabilities) > 0."""

    weights: np.ndarray  # (an even number of units, C + 1)
    votes: np.ndarray


def _layer(network: Network, scheme: Scheme, cue: int, scales: np.ndarray) -> _Layer:
    units = np.argsort(-scheme.pattern[cue].numpy(), kind="stable")
    pattern = scheme.pattern[cue].numpy()[units]
    output = network.stream.output.weight.detach().numpy().T[units]
    weights = aligned_zeros(network.hidden, whole_lanes(2 * output.shape[1]))
    weights[:, : 2 * output.shape[1]] = np.hstack([output, output * pattern[:, None]])
    alive = ((1 + scales[:, None] * pattern > 0) | (not scheme.clipped)).sum(axis=1)
    slopes = (scales[1] * scheme.unit * pattern).astype(np.float32)
    intercepts = network.stream.output.bias.detach().numpy()
    return _Layer(units, slopes, weights, alive, scales.astype(np.float32), intercepts)


@torch.no_grad()
def _decision(network: Network, probe: int) -> _Decision:
    # Probabilities sum to 1, so a constant can be added to each of a unit's weights in place of its bias.
    # With no constants left, the answer is the same for probabilities that have not been normalised.
    hidden, output, inputs = network.probe.hidden, network.probe.output, network.categories + 1
    weights = hidden.weight[:, :inputs] + (hidden.weight[:, inputs + probe] + hidden.bias)[:, None]
    votes = output.weight[YES] - output.weight[NO]
    on = weights.amin(dim=1) >= 0
    bends = ~on & (weights.amax(dim=1) > 0)
    # The units that are always on add up to one linear term z, which is relu(z) − relu(−z).
    linear = votes[on] @ weights[on] + output.bias[YES] - output.bias[NO]
    idle = int(bends.sum()) % 2
    return _Decision(
        torch.vstack([weights[bends], linear, -linear, torch.zeros(idle, inputs)]).numpy(),
        torch.cat([votes[bends], torch.tensor([1.0, -1.0]), torch.zeros(idle)]).numpy(),
    )


@compiled
def _count_yes(
    drive: np.ndarray,
    scenes: np.ndarray,
    present: np.ndarray,
    layer: _Layer,
    decision: _Decision,
    yes: np.ndarray,
) -> None:
    """Add each trial's answers to `yes` (absent or present, cells). A cell is β's number · row + α's."""
    steps, outputs, width = len(layer.gains), len(layer.intercepts), layer.weights.shape[1]
    row, cells = -(-steps // LANES) * LANES, yes.shape[1]
    kinks = np.empty((2, steps, 2, width), np.float32)
    running, sums = np.empty((steps, width), np.float32), np.zeros((2 * outputs, row), np.float32)
    logits, evidence = np.zeros((outputs, cells), np.float32), np.empty(cells, np.float32)
    for trial in range(len(scenes)):
        kinks[:] = 0
        filed = 0
        # From the largest β down, so that a unit joins the sums once clipping no longer silences it.
        for gain in range(steps - 1, -1, -1):
            if gain == steps - 1 or layer.alive[gain] > filed:
                _file_units(drive[scenes[trial]], layer, filed, layer.alive[gain], kinks)
                _sum_units(kinks, running, sums)
                filed = layer.alive[gain]
            scale = splat(layer.gains[gain])
            for k in range(outputs):
                intercept = splat(layer.intercepts[k])
                for at in range(0, row, LANES):
                    plain, gained = load(sums, k * row + at), load(sums, (outputs + k) * row + at)
                    store(logits, k * cells + gain * row + at, intercept + plain + scale * gained)
        logits[:, steps * row :] = 0
        _exponentiate(logits, evidence)
        _weigh(logits, decision, evidence)
        tally = yes[int(present[trial])]
        for cell in range(cells):
            tally[cell] += evidence[cell] > 0


@compiled
def _file_units(drive: np.ndarray, layer: _Layer, start: int, stop: int, kinks: np.ndarray) -> None:
    """Add each unit's line to `kinks` (on up to, or on from; that step of α; level or slope; lanes)."""
    last, width = kinks.shape[1] - 1, kinks.shape[3]
    units, slopes, weights = layer.units, layer.slopes, layer.weights
    for unit in range(start, stop):
        level, slope = drive[units[unit]], slopes[unit]
        ends_on = level + last * slope > 0
        if level > 0:
            place = last if ends_on else min(int(-level / slope), last)
        elif ends_on:
            place = last + 1 + min(int(-level / slope) + 1, last)
        else:
            continue
        for lane in range(0, width, LANES):
            at, weight = 2 * place * width + lane, load(weights, unit * width + lane)
            store(kinks, at, load(kinks, at) + splat(level) * weight)
            store(kinks, at + width, load(kinks, at + width) + splat(slope) * weight)


@compiled
def _sum_units(kinks: np.ndarray, running: np.ndarray, sums: np.ndarray) -> None:
    """Fill `sums` (A's C + 1 rows and then B's, α) from the units filed so far. `running` is scratch."""
    steps, width = running.shape
    for lane in range(0, width, LANES):
        level = slope = splat(0)
        for step in range(steps - 1, -1, -1):
            at = 2 * step * width + lane
            level, slope = level + load(kinks, at), slope + load(kinks, at + width)
            store(running, step * width + lane, level + splat(step) * slope)
        level = slope = splat(0)
        for step in range(steps):
            at = 2 * (steps + step) * width + lane
            level, slope = level + load(kinks, at), slope + load(kinks, at + width)
            store(
                running, step * width + lane, load(running, step * width + lane) + level + splat(step) * slope
            )
    for k in range(len(sums)):
        for step in range(steps):
            sums[k, step] = running[step, k]


@compiled
def _exponentiate(logits: np.ndarray, largest: np.ndarray) -> None:
    """Replace `logits` (C + 1, cells) by exp(logit − its cell's largest), to within 1e-5."""
    for cell in range(len(largest)):
        largest[cell] = logits[0, cell]
    for k in range(1, len(logits)):
        for cell in range(len(largest)):
            largest[cell] = max(largest[cell], logits[k, cell])
    one, half, sixth, last = np.float32(1), np.float32(1 / 2), np.float32(1 / 6), np.float32(1 / 24)
    for k in range(len(logits)):
        for cell in range(len(largest)):
            # numba does not vectorise exp, but it does this: Taylor's series for a 32nd, squared five times.
            x = max(logits[k, cell] - largest[cell], np.float32(-25)) * np.float32(1 / 32)
            power = one + x * (one + x * (half + x * (sixth + x * last)))
            for _ in range(5):
                power *= power
            logits[k, cell] = power


@compiled
def _weigh(masses: np.ndarray, decision: _Decision, evidence: np.ndarray) -> None:
    """Fill `evidence` (cells,) with a number that is positive for Yes. `masses` is (C + 1, cells)."""
    outputs, cells = masses.shape
    weights, votes = decision
    heavy = np.empty(outputs, np.int64)
    for cell in range(0, cells, _BLOCK):
        count = 0
        for k in range(outputs):
            heavy[count], some = k, 0
            for at in range(k * cells + cell, k * cells + cell + _BLOCK, LANES):
                some |= nonzero_bits(where_positive(load(masses, at) + splat(-_NEGLIGIBLE), splat(1)))
            count += some != 0
        e0 = e1 = e2 = splat_wide(0)
        for unit in range(0, len(votes), 2):
            a0 = a1 = a2 = b0 = b1 = b2 = splat_wide(0)
            for place in range(count):
                k = heavy[place]
                at, a, b = k * cells + cell, splat_wide(weights[unit, k]), splat_wide(weights[unit + 1, k])
                mass = load_wide(masses, at)
                a0, b0 = a0 + a * mass, b0 + b * mass
                mass = load_wide(masses, at + WIDE)
                a1, b1 = a1 + a * mass, b1 + b * mass
                mass = load_wide(masses, at + 2 * WIDE)
                a2, b2 = a2 + a * mass, b2 + b * mass
            a, b = splat_wide(votes[unit]), splat_wide(votes[unit + 1])
            e0 = e0 + a * where_positive(a0, a0) + b * where_positive(b0, b0)
            e1 = e1 + a * where_positive(a1, a1) + b * where_positive(b1, b1)
            e2 = e2 + a * where_positive(a2, a2) + b * where_positive(b2, b2)
        for part, lanes in enumerate((e0, e1, e2)):
            store(evidence, cell + part * WIDE, lanes)
