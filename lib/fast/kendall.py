"""Kendall's τ for many pairs of vectors at once."""

import numpy as np
from numpy.typing import ArrayLike

from lib.fast.simd import compiled

__all__ = ["kendall_tau"]


def kendall_tau(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """τ-b along the last axis; the other axes broadcast. It is NaN where a vector is constant or holds NaN.

    τ-b = (concordant − discordant pairs) / √(pairs untied in `first` · pairs untied in `second`).
    Each vector is sorted once, however many others it is compared with.
    """
    x, y = np.asarray(first), np.asarray(second)
    if x.shape[-1] != y.shape[-1]:
        raise ValueError(f"cannot correlate {x.shape[-1]} values with {y.shape[-1]}")
    x_rows, y_rows = np.broadcast_arrays(_row_numbers(x), _row_numbers(y))
    if x.shape[-1] < 2:
        return np.full(x_rows.shape, np.nan)
    x_order, x_ranks, x_untied = _rank(x)
    _, y_ranks, y_untied = _rank(y)
    surplus = _concordant_surplus(x_order, x_ranks, y_ranks, x_rows.flatten(), y_rows.flatten())
    return surplus.reshape(x_rows.shape) / np.sqrt(x_untied[x_rows] * y_untied[y_rows])


def _row_numbers(values: np.ndarray) -> np.ndarray:
    return np.arange(np.prod(values.shape[:-1], dtype=int)).reshape(values.shape[:-1])


def _rank(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each vector: its sorting order, how many values lie below each, and its untied pairs or NaN."""
    rows = values.reshape(-1, values.shape[-1])
    order = rows.argsort(axis=1)
    ordered = np.take_along_axis(rows, order, axis=1)
    below = np.zeros_like(order)
    below[:, 1:] = (ordered[:, 1:] != ordered[:, :-1]) * np.arange(1, rows.shape[1])
    np.maximum.accumulate(below, axis=1, out=below)
    ranks = np.empty_like(order)
    np.put_along_axis(ranks, order, below, axis=1)
    untied = below.sum(axis=1)
    return order, ranks, np.where((untied == 0) | np.isnan(ordered[:, -1]), np.nan, untied)


@compiled
def _concordant_surplus(
    x_order: np.ndarray, x_ranks: np.ndarray, y_ranks: np.ndarray, x_rows: np.ndarray, y_rows: np.ndarray
) -> np.ndarray:
    """Concordant minus discordant pairs. Walk up x, with a Fenwick tree that counts the y ranks passed."""
    length = x_order.shape[1]
    surplus = np.zeros(len(x_rows))
    tree, equal = np.empty(length + 1, np.int32), np.empty(length, np.int32)
    for pair in range(len(x_rows)):
        order, x, y = x_order[x_rows[pair]], x_ranks[x_rows[pair]], y_ranks[y_rows[pair]]
        tree[:], equal[:] = 0, 0
        passed = balance = 0
        for item in order:
            # Items that tie with this one in x stay out of the tree until the tie has ended.
            while passed < x[item]:
                node = y[order[passed]] + 1
                equal[node - 1] += 1
                while node <= length:
                    tree[node] += 1
                    node += node & -node
                passed += 1
            lower, node = 0, y[item]
            while node > 0:
                lower += tree[node]
                node &= node - 1
            balance += lower - (passed - lower - equal[y[item]])
        surplus[pair] = balance
    return surplus
