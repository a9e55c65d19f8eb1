"""Tidy tables, with one row an observation: what a figure draws, and what its reader downloads."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

__all__ = ["by_seed", "stacked", "tidy"]


def tidy(columns: Mapping[str, ArrayLike], **axes: Iterable[Any]) -> pd.DataFrame:
    """A row for each element of `columns`, arrays of one shape. `axes` labels their axes in order."""
    labels = [list(each) for each in axes.values()]
    for name, values in columns.items():
        if np.shape(values) != tuple(map(len, labels)):
            raise ValueError(f"{name} has shape {np.shape(values)}, which the labels of {list(axes)} do not")
    index = pd.MultiIndex.from_product(labels, names=list(axes))
    return pd.DataFrame({name: np.ravel(values) for name, values in columns.items()}, index).reset_index()


def stacked(name: str, tables: Mapping[Any, pd.DataFrame]) -> pd.DataFrame:
    """The `tables` one below another, with their keys in a first column `name`."""
    return pd.concat(tables, names=[name]).reset_index(name).reset_index(drop=True)


def by_seed(table: pd.DataFrame, rows: str, columns: str, values: str) -> pd.DataFrame:
    """A row for each cell of a `table` in which the rows that share a label are seeds 0, 1, 2...

    `rows`, `columns` and `values` name the new columns for its two kinds of label and for its cells.
    """
    seeds = table.groupby(level=0).cumcount().to_numpy()
    wide = table.rename_axis(index=rows, columns=None).assign(seed=seeds).reset_index()
    return wide.melt([rows, "seed"], var_name=columns, value_name=values)
