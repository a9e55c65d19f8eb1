"""Small matrix products and the softmax. At these sizes a call to BLAS costs more than the arithmetic."""

from typing import NamedTuple

import numpy as np
import torch

from lib.fast.simd import LANES, aligned_zeros, compiled, load, row_width, splat, store, total

__all__ = ["padded"]

ROWS = 4  # the products work on this many rows at a time


class Limits(NamedTuple):
    """Where an example stops teaching."""

    negligible: float = 1e-8  # a smaller output error moves a weight by less than float32 can show
    clip: float = 0.0  # a right answer with a smaller probability has no gradient
    lateral: float = np.inf  # the largest norm of the gradient of recurrent weights


def padded(matrix: torch.Tensor, rows: int = 0, width: int = 0) -> np.ndarray:
    """`matrix` with zeros added: up to `rows` and a multiple of four, and to `width` or else whole lanes."""
    copy = aligned_zeros(-(-max(rows, len(matrix)) // ROWS) * ROWS, width or row_width(matrix.shape[1]))
    copy[: len(matrix), : matrix.shape[1]] = matrix.detach().numpy()
    return copy


def write_back(matrix: torch.Tensor, copy: np.ndarray) -> None:
    matrix.detach().numpy()[:] = copy[: matrix.shape[0], : matrix.shape[1]]


@compiled
def add_product(left: np.ndarray, right: np.ndarray, out: np.ndarray, rows: int, depth: int) -> None:
    """out[:rows] += left[:rows, :depth] @ right[:depth]. `right` and `out` have the same whole lanes."""
    width = out.shape[1]
    for row in range(0, rows, ROWS):
        for column in range(0, width, 2 * LANES):
            # An odd last lane is computed twice over, and stored twice with the same value.
            second = min(LANES, width - LANES - column)
            a, b, c, d = (
                row * width + column,
                (row + 1) * width + column,
                (row + 2) * width + column,
                (row + 3) * width + column,
            )
            a0, b0, c0, d0 = load(out, a), load(out, b), load(out, c), load(out, d)
            a1, b1 = load(out, a + second), load(out, b + second)
            c1, d1 = load(out, c + second), load(out, d + second)
            for k in range(depth):
                r0, r1 = load(right, k * width + column), load(right, k * width + column + second)
                x = splat(left[row, k])
                a0, a1 = a0 + x * r0, a1 + x * r1
                x = splat(left[row + 1, k])
                b0, b1 = b0 + x * r0, b1 + x * r1
                x = splat(left[row + 2, k])
                c0, c1 = c0 + x * r0, c1 + x * r1
                x = splat(left[row + 3, k])
                d0, d1 = d0 + x * r0, d1 + x * r1
            for at, first_lanes, second_lanes in ((a, a0, a1), (b, b0, b1), (c, c0, c1), (d, d0, d1)):
                store(out, at, first_lanes)
                store(out, at + second, second_lanes)


@compiled
def row_products(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """out = left @ right.T for the four rows of `left`. `right` has an even number of rows."""
    width = left.shape[1]
    for column in range(0, len(right), 2):
        a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(0)
        for k in range(0, width, LANES):
            r0, r1 = load(right, column * width + k), load(right, (column + 1) * width + k)
            x = load(left, k)
            a0, a1 = a0 + x * r0, a1 + x * r1
            x = load(left, width + k)
            b0, b1 = b0 + x * r0, b1 + x * r1
            x = load(left, 2 * width + k)
            c0, c1 = c0 + x * r0, c1 + x * r1
            x = load(left, 3 * width + k)
            d0, d1 = d0 + x * r0, d1 + x * r1
        out[0, column], out[0, column + 1] = total(a0), total(a1)
        out[1, column], out[1, column + 1] = total(b0), total(b1)
        out[2, column], out[2, column + 1] = total(c0), total(c1)
        out[3, column], out[3, column + 1] = total(d0), total(d1)


@compiled
def softmax_row(values: np.ndarray, row: int, bias: np.ndarray) -> float:
    """Turn values[row] + bias into probabilities in place, and return the log of their normaliser."""
    largest = np.float32(-np.inf)
    for k in range(len(bias)):
        values[row, k] += bias[k]
        largest = max(largest, values[row, k])
    mass = np.float32(0)
    for k in range(len(bias)):
        gap = values[row, k] - largest
        values[row, k] = 0 if gap < -35 else np.exp(gap)  # keeps later products clear of denormals
        mass += values[row, k]
    for k in range(len(bias)):
        values[row, k] *= np.float32(1) / mass
    return largest + np.log(mass)
