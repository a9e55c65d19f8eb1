import numpy as np
import pandas as pd
import pytest

from lib.tables import by_seed, stacked, tidy


def test_each_element_keeps_the_labels_of_its_place():
    values = 10 * np.arange(2)[:, None] + np.arange(3)
    table = tidy({"value": values}, tens="ab", units=[2, 1, 0])
    assert table.to_numpy().tolist()[2:4] == [["a", 0, 2], ["b", 2, 10]]
    with pytest.raises(ValueError, match="shape"):
        tidy({"value": values.T}, tens="ab", units=[2, 1, 0])


def test_seeds_are_counted_within_their_group():
    table = by_seed(pd.DataFrame({"x": [1, 2, 3], "y": [4, 5, 6]}, [32, 8, 32]), "hidden", "cue", "score")
    assert list(table) == ["hidden", "seed", "cue", "score"]
    assert table.to_numpy().tolist()[1:4] == [[8, 0, "x", 2], [32, 1, "x", 3], [32, 0, "y", 4]]
    assert stacked("part", {"b": table, "a": table[:1]})["part"].tolist() == ["b"] * 6 + ["a"]
