"""How many participants an effect needs, by simulation."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

__all__ = ["participants_needed"]

EXPERIMENTS, PEOPLE, MOST = 2000, 4000, 2000

Observer = Sequence[tuple[float, np.ndarray]]


def participants_needed(
    observers: Sequence[Observer], trials: int, rng: np.random.Generator, noise: float = 0.0
) -> float:
    """The fewest with whom a two-sided t test at 5% finds a positive effect in 80% of simulated experiments.

    It is infinite if 2,000 are not enough. Each simulated participant behaves as one of the observers.

    Args:
        observers: For each, its cells as pairs of a weight and the outcomes of many trials. The effect is
            the weighted sum of the cells' means.
        trials: How many a participant does in each cell.
        rng: Makes every draw.
        noise: The SD of further Gaussian noise in each trial's outcome.
    """

    def effects(cells: Observer) -> np.ndarray:
        shape = (PEOPLE, trials)
        means = (
            weight * (rng.choice(each, shape) + rng.normal(0, noise, shape)).mean(1) for weight, each in cells
        )
        return np.sum(list(means), axis=0)

    drawn = rng.choice(np.concatenate([effects(each) for each in observers]), (EXPERIMENTS, MOST))
    # The first n participants of an experiment are an experiment of n.
    n, means, squares = np.arange(2, MOST + 1), drawn.cumsum(axis=1)[:, 1:], (drawn**2).cumsum(axis=1)[:, 1:]
    means /= n
    errors = np.sqrt((squares / n - means**2).clip(0) / (n - 1))
    enough = (means > stdtrit(n - 1, 0.975) * errors).mean(axis=0) >= 0.8
    return float(n[enough.argmax()]) if enough.any() else np.inf
