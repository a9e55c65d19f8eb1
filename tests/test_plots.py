import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

from lib.plots import CUE_COLOURS, CUE_NAMES, dots, dots_table, figure_text, key, name_rows

COLOURS = {"a": "red", "b": "blue"}
TABLE = pd.DataFrame(
    [(32, "b", 1, 7), (32, "b", 3, 7), (8, "b", 10, None), (8, "a", 5, None), (8, "unasked", 99, None)],
    columns=["size", "kind", "score", "paper"],
)


def drawn(panel, colour):
    return [line.get_xydata() for line in panel.lines if line.get_color() == colour]


def test_dots_show_every_seed_and_the_mean_with_its_t_interval():
    panel = Figure().subplots()
    dots(panel, TABLE, "size", "score", "kind", COLOURS, spread=0.8, joined=True)
    seeds, interval, mean, *_, line = drawn(panel, "blue")
    assert seeds[:, 1].tolist() == [1, 3]
    assert interval[:, 1] == pytest.approx([2 - 12.706, 2 + 12.706], abs=1e-3)
    assert mean.tolist() == [[0.2, 2]]
    assert line.tolist() == [[0.2, 2], [1.2, 10]]
    assert drawn(panel, "red")[2].tolist() == [[0.8, 5]]  # in its place, though it lacks the first size
    assert [tick.get_text() for tick in panel.get_xticklabels()] == ["32", "8"]
    assert panel.get_ylim()[1] < 99


@pytest.mark.parametrize(("table", "expected"), [(TABLE, [7]), (TABLE.drop(columns="paper"), [])])
def test_only_published_values_are_marked(table, expected):
    panel = Figure().subplots()
    dots(panel, table, "size", "score", "kind", COLOURS, published="paper")
    marks = [line.get_ydata()[0] for line in panel.lines if line.get_marker() == "D"]
    assert [mark for mark in marks if not np.isnan(mark)] == expected


def test_a_key_names_its_colours():
    figure = Figure(layout="constrained")
    key(figure, COLOURS, {"a": "first"}, published=True)
    assert [text.get_text() for text in figure.legends[0].texts] == ["first", "b", "published"]


def test_a_name_is_drawn_as_it_is_written():
    figure = Figure()
    for name in ("$a_{$", "$5 or $6"):
        ours, plain = figure.text(0, 0, figure_text(name)), figure.text(0, 0, name, parse_math=False)
        assert ours.get_window_extent().width == plain.get_window_extent().width
    assert figure_text("a long category 17", 9) == "a lo…y 17"


def test_a_users_names_can_label_the_dots():
    figure = Figure()
    table = pd.DataFrame({"category": ["$5 ^^ $6", "bag"], "score": 1.0})
    dots(figure.subplots(), table, "category", "score", label=figure_text)
    figure.draw_without_rendering()  # as mathematics, that name is a syntax error
    assert [tick.get_text() for tick in figure.axes[0].get_xticklabels()] == [r"\$5 ^^ \$6", "bag"]


def test_many_rows_are_named_sparsely_up_to_the_last():
    panel = Figure().subplots()
    name_rows(panel, [f"${row}" for row in range(101)])
    names = [tick.get_text() for tick in panel.get_yticklabels()]
    assert names == [rf"\${row}" for row in range(0, 101, 4)]


def test_the_kit_does_not_load_torch():
    check = "import sys, lib.plots; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_the_table_of_dots_has_all_that_is_drawn_in_the_figures_words():
    table = pd.DataFrame(
        {"size": 8, "cue": "probe_only", "seed": [0, 1, 2], "score": [1.0, 2, 6], "paper": 4}
    )
    axes = (figure := Figure(layout="constrained")).subplots(1, 2)
    dots(axes[1], table, "size", "score", "cue", CUE_COLOURS, published="paper", label="H\n{}".format)
    axes[0].set(ylabel="TP − FP (points)", xlabel="units")
    key(figure, CUE_COLOURS, CUE_NAMES)
    low, high = stats.ttest_1samp(table["score"], 0).confidence_interval()
    assert dots_table(figure).iloc[2].to_dict() == pytest.approx(
        {
            "panel": "b",
            "measure": "TP − FP (points)",
            "x_axis": "units",
            "x": "H 8",
            "series": "no cue",
            "seed": 2,
        }
        | {"value": 6, "mean": 3, "low_95": low, "high_95": high, "published": 4}
    )
