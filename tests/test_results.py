import json
import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from myst_nb.core.variables import format_plain_text

from lib.book.compare import result_differences
from lib.claims import Above, Claim, judge_seeds
from lib.errors import BadInput
from lib.outputs import entry
from lib.results import report, report_claims, report_table, show_figure
from lib.statistics import Estimate


@pytest.fixture
def outputs_of(monkeypatch):
    def call(function, *arguments, **options):
        outputs = []
        monkeypatch.setattr(
            "lib.results.display",
            lambda data, metadata, raw: outputs.append({"data": data, "metadata": metadata}),
        )
        function(*arguments, **options)
        return json.loads(json.dumps(outputs, allow_nan=False))

    return call


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (np.float32(-1.26), "−1.3"),
        (-0.01, "0.0"),
        (np.int64(3072), "3072"),
        (200_000, "200,000"),
        (math.nan, "–"),
        (math.inf, "inf"),
        ("low-8", "low-8"),
        (Estimate(1, -2, 4), "1.0 [−2.0, 4.0]"),
        (Estimate(1, math.nan, math.nan), "1.0"),
    ],
)
def test_a_value_is_shown_and_glued(outputs_of, value, text):
    shown, glued = outputs_of(report, "x", value)
    assert shown["data"] == {"text/plain": f"x = {text}"}
    assert [format_plain_text(stored, "") for stored in glued["data"].values()] == [text]


TABLE = pd.DataFrame({"network": ["<low>", "high"], "score": [1.0, math.nan]})


def test_whole_numbers_label_rows_unless_they_only_count_them(outputs_of):
    (sizes,), (counted,) = (outputs_of(report_table, "t", TABLE.set_axis(rows)) for rows in ([8, 32], [0, 1]))
    assert "<th>32</th>" in sizes["data"]["text/html"]
    assert "<th>1</th>" not in counted["data"]["text/html"]


def test_a_table_is_escaped(outputs_of):
    (table,) = outputs_of(report_table, "t", TABLE)
    assert "&lt;low&gt;" in table["data"]["text/html"]


@pytest.mark.parametrize(
    ("fresh", "same"),
    [
        (TABLE.assign(score=[1.4, math.nan]), True),
        (TABLE.assign(score=[1.6, math.nan]), False),
        (TABLE.assign(score=[1.0, 0.0]), False),
        (TABLE.assign(network=["low", "high"]), False),
        (TABLE.rename(columns={"score": "loss"}), False),
        (TABLE.head(1), False),
    ],
)
def test_a_tables_numbers_may_drift_and_nothing_else(outputs_of, fresh, same):
    before, after = (outputs_of(report_table, "t", frame, tolerance=0.5) for frame in (TABLE, fresh))
    assert (result_differences(before, after) == []) == same


def test_a_result_that_is_no_longer_reported_is_a_difference(outputs_of):
    assert result_differences(outputs_of(report, "x", 1), []) == [
        "the cell reported ['x'], and now reports []"
    ]


def test_a_figure_is_shown_above_its_caption_and_closed(outputs_of):
    figure = plt.figure()
    picture, caption = outputs_of(show_figure, "f", figure, caption="Caption.", alt="Blank", table=TABLE)
    assert picture["metadata"]["image/png"]["alt"] == "Blank"
    assert caption["data"]["text/markdown"] == "Caption."
    assert not plt.fignum_exists(figure.number)
    assert entry(picture)["csv"] == "network,score\n<low>,1\nhigh,\n"


def test_claims_name_one_figure_or_one_each(outputs_of):
    findings = [judge_seeds(Claim(id, "So.", "p. 1", Above(0)), [1, 2]) for id in "xy"]

    def figures(figure):
        return entry(outputs_of(report_claims, findings, tolerance=0, figure=figure)[0])["figures"]

    assert figures("f") == {"x": "f", "y": "f"}
    assert figures({"x": "f", "y": "g"}) == {"x": "f", "y": "g"}
    with pytest.raises(BadInput, match="no figure for the claims y"):
        figures({"x": "f", "why": "g"})
