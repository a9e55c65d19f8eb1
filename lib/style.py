"""One look for every figure: grey for context, and one colour for each condition throughout the book."""

from collections.abc import Iterable
from string import ascii_lowercase

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.rcsetup import cycler

__all__ = ["COLOURS", "GREY", "INK", "PAGE_WIDTH", "label_panels", "use_style"]

#: For context.
GREY = "#8c8c8c"
#: For text, and for what has no colour of its own.
INK = "#262626"

#: Okabe and Ito's colours, and Tol's purple, which readers with colour blindness can tell apart.
COLOURS = {
    "probe_only": GREY,
    "uninformative": "#56b4e9",
    "informative": "#d55e00",
    "low": "#aa3377",
    "high": "#009e73",
    "published": INK,
    "site1": "#0072b2",
    "site2": "#e69f00",
    "site3": "#cc79a7",
    "system": INK,
}

#: The width of the book's column in inches: a figure this wide is shown with its text at full size.
PAGE_WIDTH = 7.5


def use_style() -> None:
    """Give the figures that follow the book's look, whatever a matplotlibrc or an earlier style has set."""
    matplotlib.style.use("default")
    cycle = [COLOURS[name] for name in ("site1", "informative", "high", "site2", "low", "uninformative")]
    matplotlib.rcParams.update(
        {
            "figure.figsize": (PAGE_WIDTH, 3.0),
            "figure.dpi": 100,
            "figure.facecolor": "white",
            "figure.constrained_layout.use": True,
            "savefig.dpi": 150,
            "font.size": 9,
            "text.color": INK,
            "axes.titlesize": 9.5,
            "axes.labelcolor": INK,
            "axes.edgecolor": GREY,
            "axes.linewidth": 0.8,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.prop_cycle": cycler(color=cycle),
            "xtick.color": GREY,
            "ytick.color": GREY,
            "xtick.labelcolor": INK,
            "ytick.labelcolor": INK,
            "lines.linewidth": 1.6,
            "lines.markersize": 4.5,
            "legend.frameon": False,
            "image.cmap": "gray",
            "image.interpolation": "nearest",
        }
    )


def label_panels(axes: Iterable[Axes] | np.ndarray) -> None:
    """Put a, b, c... above the top left corner of each of `axes`, in reading order."""
    for letter, panel in zip(ascii_lowercase, np.ravel(np.array(list(axes), dtype=object)), strict=False):
        panel.annotate(
            letter,
            (0, 1),
            xycoords="axes fraction",
            xytext=(-6, 6),
            textcoords="offset points",
            ha="right",
            fontsize=11,
            fontweight="bold",
        )
