"""What the chapters' figures share: seeds with their interval, keys, heat maps, galleries and diagrams."""

from collections.abc import Callable, Mapping, Sequence
from string import ascii_lowercase
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch

from lib.statistics import mean_interval
from lib.style import COLOURS, GREY, INK, PAGE_WIDTH

__all__ = [
    "CAPACITY_COLOURS",
    "CAPACITY_NAMES",
    "CUE_COLOURS",
    "CUE_NAMES",
    "METHOD_COLOURS",
    "PART_COLOURS",
    "SIGNED",
    "arrow",
    "box",
    "diagram",
    "dots",
    "dots_table",
    "figure_text",
    "floor_for",
    "gallery",
    "heat_map",
    "key",
    "name_rows",
    "room_for_names",
    "zero_line",
]

#: What a key calls each cue condition.
CUE_NAMES = {"probe_only": "no cue", "uninformative": "uninformative cue", "informative": "informative cue"}
#: Of the cue conditions.
CUE_COLOURS = {name: COLOURS[name] for name in CUE_NAMES}
#: What a key calls each capacity.
CAPACITY_NAMES = {"low": "low capacity", "high": "high capacity"}
#: Of the capacities.
CAPACITY_COLOURS = {name: COLOURS[name] for name in CAPACITY_NAMES}
#: Of the parts of a template.
PART_COLOURS = {"bias": COLOURS["site1"], "gain": COLOURS["site2"], "both": COLOURS["informative"]}
#: Of the ways to make templates.
METHOD_COLOURS = {
    "no cue": COLOURS["probe_only"],
    "tuning": COLOURS["site3"],
    "gradient": COLOURS["high"],
    "trained": COLOURS["informative"],
}
#: The colour map of values about zero.
SIGNED = "RdBu_r"

_PUBLISHED: dict[str, Any] = {"marker": "D", "ms": 5, "color": INK, "fillstyle": "none", "ls": ""}
_NAMED_ROWS = 30  # the most names that fit beside a heat map
# What `dots` drew on each panel, and what `key` called it, for `dots_table`.
_DOTS: WeakKeyDictionary[Axes, list[pd.DataFrame]] = WeakKeyDictionary()
_KEYS: WeakKeyDictionary[Figure, Mapping[Any, str]] = WeakKeyDictionary()


def figure_text(name: str, longest: int = 14) -> str:
    """A user's `name` for matplotlib: not as mathematics, and cut in the middle to `longest` characters."""
    if len(name) > longest:
        name = f"{name[: longest // 2]}…{name[longest // 2 + 1 - longest :]}"
    return name.replace("$", r"\$")


def dots(
    panel: Axes,
    table: pd.DataFrame,
    x: str,
    y: str,
    hue: str | None = None,
    colours: Mapping[Any, str] | str = INK,
    *,
    spread: float = 0.7,
    joined: bool = False,
    published: str | None = None,
    label: Callable[[Any], str] = str,
) -> None:
    """Draw every row as a small dot, beside its group's mean and 95% t interval.

    Args:
        panel: Where to draw.
        table: One row an observation.
        x: The column whose values stand at 0, 1, 2... in order of appearance.
        y: The column of heights.
        hue: The column whose values stand side by side.
        colours: One colour, or one for each value of `hue` that is to be drawn.
        spread: The width within which they stand.
        joined: Draw a line through the means of each.
        published: A column with the paper's value for the row's group, or NaN. The table may lack it.
        label: Writes the ticks. Pass `figure_text` for a user's names.
    """
    levels = list(table[x].unique())
    series = {None: colours} if isinstance(colours, str) else colours
    for number, (name, colour) in enumerate(series.items()):
        rows = table if hue is None else table[table[hue] == name]
        shift = spread * (number - (len(series) - 1) / 2) / len(series)
        means = {}
        for level, group in rows.groupby(x, sort=False, observed=True):
            place, estimate = levels.index(level) + shift, mean_interval(group[y])
            panel.plot(np.full(len(group), place - 0.07), group[y], "o", c=colour, ms=2.6, alpha=0.65, mew=0)
            panel.plot([place, place], [estimate.low, estimate.high], c=colour, lw=1.2)
            panel.plot(place, estimate.value, "o", c=colour)
            theirs = group[published].astype(float).mean() if published in group else np.nan
            if published in group:
                panel.plot(place + 0.13, theirs, **_PUBLISHED)
            tick = str(level) if label is figure_text else label(level).replace("\n", " ")
            drawn = {"x": tick, "series": name, "seed": group.get("seed"), "value": group[y]}
            drawn |= {"mean": estimate.value, "low_95": estimate.low, "high_95": estimate.high}
            _DOTS.setdefault(panel, []).append(pd.DataFrame(drawn).assign(published=theirs))
            means[place] = estimate.value
        if joined:
            panel.plot(*zip(*sorted(means.items()), strict=True), c=colour, lw=1.1)
    panel.set_xticks(range(len(levels)), map(label, levels))
    panel.set_xlim(-0.55, len(levels) - 0.45)
    panel.grid(axis="y", color="#ececec")


def dots_table(figure: Figure) -> pd.DataFrame:
    """A row for each dot that `dots` drew in the finished `figure`, in the words of its axes and its key."""

    def axis_label(panel: Axes, axis: str) -> str:
        """A panel without one takes that of the nearest before it, or else after it."""
        at = figure.axes.index(panel)
        texts = (getattr(each, f"get_{axis}label")() for each in figure.axes[at::-1] + figure.axes[at:])
        return next(filter(None, texts), "").replace("\n", " ").replace("$", "")

    tables, names = [], _KEYS.get(figure, {})
    for letter, panel in zip(ascii_lowercase, figure.axes, strict=False):
        for rows in _DOTS.get(panel, ()):
            words = {"panel": letter * (len(figure.axes) > 1), "title": panel.get_title()}
            words |= {"measure": axis_label(panel, "y"), "x_axis": axis_label(panel, "x")}
            rows = rows.assign(series=[names.get(each, each) for each in rows["series"]])
            tables.append(pd.DataFrame(words | dict(rows.items())))
    table = pd.concat(tables, ignore_index=True)
    return table.loc[:, (table.notna() & (table != "")).any()]


def key(
    figure: Figure,
    colours: Mapping[Any, str],
    names: Mapping[Any, str] | None = None,
    *,
    published: bool | str = False,
) -> None:
    """Put a key to `colours` below the `figure`'s panels, with the mark of the `published` values if asked.

    A colour is called by its entry in `names`, or else by its own key. Text as `published` names that mark.
    """
    _KEYS[figure] = names or {}
    handles = [
        Line2D([], [], marker="o", color=colour, label=(names or {}).get(name, name))
        for name, colour in colours.items()
    ]
    if published:
        handles.append(
            Line2D([], [], label=published if isinstance(published, str) else "published", **_PUBLISHED)
        )
    figure.legend(handles=handles, loc="outside lower center", ncols=min(len(handles), 4))


def zero_line(panel: Axes) -> None:
    """Rule a grey line across the `panel` at 0."""
    panel.axhline(0, color=GREY, lw=0.8, zorder=1.6)


def floor_for(values: pd.Series | pd.DataFrame, usual: float) -> float:
    """Where an axis starts: at `usual`, unless that would hide one of `values`."""
    return min(usual, float(np.nanmin(values)) - 1)


def heat_map(panel: Axes, table: np.ndarray, title: str) -> None:
    """Draw `table` (rows, hidden units) on `panel` under a `title`. The largest 2% overrun the scale."""
    reach = np.quantile(np.abs(table), 0.98)
    image = panel.imshow(table, cmap=SIGNED, vmin=-reach, vmax=reach, aspect="auto")
    panel.set(title=title, xlabel="hidden units", xticks=[], yticks=[], frame_on=False)
    panel.figure.colorbar(image, ax=panel, extend="both", pad=0.02)


def name_rows(panel: Axes, names: Sequence[str]) -> None:
    """Give a heat map's `panel` the `names` of its rows; of very many, every second or later one."""
    rows = range(len(names))[:: -1 - (len(names) - 1) // _NAMED_ROWS][::-1]
    panel.set_yticks(rows, [figure_text(names[row]) for row in rows], fontsize=7.5)
    panel.tick_params(length=0)


def room_for_names(count: int) -> float:
    """Inches that a heat map of `count` rows needs beyond those of the paper's eleven cues."""
    return 0.12 * max(0, min(count, _NAMED_ROWS) - 11)


def gallery(
    images: np.ndarray | Sequence[np.ndarray],
    columns: int,
    titles: Sequence[str] = (),
    row_labels: Sequence[str] = (),
    width: float = PAGE_WIDTH,
    black: float = 0,
) -> Figure:
    """`images` in reading order, in so many `columns` and `width` inches, from `black` to white at 1.

    `titles` stand above the first of them, and `row_labels` beside the rows.
    """
    rows = -(-len(images) // columns)
    titled_rows = -(-len(titles) // columns)
    lines = max((title.count("\n") + 1 for title in titles), default=0)
    height = rows * (width - 0.25 * bool(row_labels)) / columns + titled_rows * (0.16 * lines + 0.05)
    figure, axes = plt.subplots(rows, columns, figsize=(width, height), squeeze=False)
    for panel in axes.flat:
        panel.set(xticks=[], yticks=[], frame_on=False)
    for panel, image in zip(axes.flat, images, strict=False):
        panel.imshow(image, vmin=black, vmax=1)
    for panel, title in zip(axes.flat, titles, strict=False):
        panel.set_title(title, fontsize=9, pad=4)
    for panel, label in zip(axes[:, 0], row_labels, strict=False):
        panel.set_ylabel(label)
    return figure


def diagram(height: float) -> tuple[Figure, Axes]:
    """An empty panel as wide as the page, measured 100 across and `height` up."""
    figure, panel = plt.subplots(figsize=(PAGE_WIDTH, PAGE_WIDTH * height / 100))
    panel.set(xlim=(0, 100), ylim=(0, height), aspect="equal")
    panel.axis("off")
    return figure, panel


def box(
    panel: Axes, x: float, y: float, text: str, colour: str, width: float = 14, height: float = 8
) -> None:
    """Write `text` on `panel`, in a box of this `colour`, `width` and `height` about (`x`, `y`)."""
    shape = FancyBboxPatch((x - width / 2, y - height / 2), width, height, "round,pad=0,rounding_size=1")
    shape.set(facecolor=(colour, 0.12), edgecolor=colour)
    panel.add_patch(shape)
    panel.text(x, y, text, ha="center", va="center")


def arrow(panel: Axes, start: tuple[float, float], end: tuple[float, float], colour: str = INK) -> None:
    """Draw an arrow of this `colour` on `panel`, from `start` to `end`."""
    style = {"arrowstyle": "-|>", "color": colour, "lw": 1.4, "shrinkA": 1, "shrinkB": 1}
    panel.annotate("", end, start, arrowprops=style)
