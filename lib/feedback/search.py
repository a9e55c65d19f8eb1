"""The search for the best scales of a feedback scheme."""

import numpy as np
import pandas as pd

from lib.errors import BadInput
from lib.fast.search import performance_grid
from lib.feedback.asking import Presentation
from lib.feedback.tuning import Scheme

__all__ = ["best_scales", "search"]

MAX_STEPS = 200


def search(shown: Presentation, scheme: Scheme, largest: float = 7.0, steps: int = 40) -> pd.DataFrame:
    """TP − FP of `scheme` on the trials `shown`, in points, for `steps` scales from 0 to `largest`.

    α runs down the rows, and β across the columns.
    """
    network = shown.network
    if not (2 <= steps <= MAX_STEPS and 0 < largest < np.inf):
        raise BadInput(
            f"a search needs 2 to {MAX_STEPS} steps up to a positive scale, not {steps} to {largest}"
        )
    finite = scheme.pattern.isfinite().all() and np.isfinite(scheme.unit)
    if scheme.pattern.shape != (network.categories, network.hidden) or not finite:
        raise BadInput(f"the scheme must hold {network.categories} × {network.hidden} finite numbers")
    if network.gain == "inside" and not scheme.clipped:
        raise BadInput("with the gain inside the rectifier, only a clipped scheme can be searched")

    scales = np.linspace(0, largest, steps)
    grid = performance_grid(shown, scheme, scales)
    return pd.DataFrame(grid, pd.Index(scales, name="bias"), pd.Index(scales, name="gain"))


def best_scales(grid: pd.DataFrame) -> tuple[float, float]:
    """The α and β of the best cell in a search's `grid`. Of equal cells, the smallest α, and then β."""
    row, column = np.unravel_index(grid.to_numpy().argmax(), grid.shape)
    return float(grid.index[row]), float(grid.columns[column])
