"""An explorer: controls that pick a picture, a sentence and some bars from results computed beforehand.

Whatever varies is a pandas Series whose index levels are named after the controls on which it depends.
"""

import base64
import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from lib.results import show_result
from lib.stimuli.export import as_greys

__all__ = ["Bar", "Control", "Panel", "show_explorer"]

SCRIPT, STYLE = (Path(__file__).with_suffix(suffix) for suffix in (".js", ".css"))
# Pictures keep 64 greys, which the eye cannot tell from 256 and which pack far better.
GREY_STEP = 4
HTML = """\
<style>{style}</style>
<div class="explorer" id="{name}"><noscript>This explorer needs JavaScript.</noscript></div>
<script>{{
{script}
startExplorer(document.getElementById("{name}"), {data});
}}</script>"""


@dataclass(frozen=True)
class Control:
    """A choice among `options`, under a `label` and first at `start`. Numbers get a slider, words a menu.

    `name` is that of an index level.
    """

    name: str
    label: str
    options: Sequence[Any]
    start: Any


@dataclass(frozen=True)
class Bar:
    """A bar of length `value` between its `label` and its `text`, with a `mark` to compare it with.

    With no `colour` it has the text's.
    """

    label: str
    colour: str | None
    value: pd.Series
    text: pd.Series
    mark: pd.Series | None = None


@dataclass(frozen=True)
class Panel:
    """`bars` under a `title`, on one scale from 0 to `top`."""

    title: str
    top: float
    bars: Sequence[Bar]


def show_explorer(
    name: str,
    controls: Sequence[Control],
    pictures: pd.Series,
    sentences: pd.Series,
    panels: Sequence[Panel],
    *,
    alt: str,
    tolerance: float,
) -> None:
    """Show an explorer that needs no server.

    Args:
        name: Its id on the page.
        controls: What the reader chooses.
        pictures: Square arrays of one size, from 0 to 1.
        sentences: What is said beside the picture.
        panels: The bars.
        alt: Describes the picture to a reader who cannot see it.
        tolerance: Within which nbval compares the mean length of each bar, in percent of its scale.
    """

    def grid(series: pd.Series) -> dict[str, Any]:
        """The values, nested in the order of the options of each control on which they depend."""
        options = {control.name: control.options for control in controls}
        levels = [options[level] for level in series.index.names]
        every = pd.MultiIndex.from_product(levels) if len(levels) > 1 else levels[0]
        values = series.loc[every].astype(object).to_numpy().reshape([len(level) for level in levels])
        return {"by": list(series.index.names), "values": values.tolist()}

    def lengths(series: pd.Series, top: float) -> pd.Series:
        return (100 * series / top).fillna(0).clip(0, 100).round(1)

    def bar_data(bar: Bar, top: float) -> dict[str, Any]:
        return {
            "label": bar.label,
            "colour": bar.colour,
            "length": grid(lengths(bar.value, top)),
            "text": grid(bar.text),
            "mark": None if bar.mark is None else grid(lengths(bar.mark, top)),
        }

    data = {
        "controls": [asdict(control) for control in controls],
        "strip": {"source": _strip(pictures), "frames": len(pictures), "alt": alt},
        "frame": grid(pd.Series(range(len(pictures)), pictures.index)),
        "sentence": grid(sentences),
        "panels": [
            {"title": panel.title, "bars": [bar_data(bar, panel.top) for bar in panel.bars]}
            for panel in panels
        ],
    }
    # With every < escaped, no text can end the script.
    text = json.dumps(data, separators=(",", ":"), ensure_ascii=False, allow_nan=False).replace(
        "<", "\\u003c"
    )
    style, script = (path.read_text(encoding="utf-8") for path in (STYLE, SCRIPT))
    html = HTML.format(name=name, style=style, script=script, data=text)
    means = [[float(lengths(bar.value, panel.top).mean()) for bar in panel.bars] for panel in panels]
    show_result({"text/html": html, "text/plain": alt}, "table", name, value=means, tolerance=tolerance)


def _strip(pictures: pd.Series) -> str:
    """The pictures side by side in one PNG, where what neighbours share is stored only once."""
    greys = as_greys(np.hstack(list(pictures))) // GREY_STEP * GREY_STEP
    packed = io.BytesIO()
    Image.fromarray(greys).save(packed, format="png", optimize=True)
    return f"data:image/png;base64,{base64.b64encode(packed.getvalue()).decode()}"
