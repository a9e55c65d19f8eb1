"""A look at a set of pictures, as the networks will see them."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from lib.plots import figure_text
from lib.stimuli.images import Dataset
from lib.stimuli.scenes import make_scenes
from lib.style import PAGE_WIDTH

__all__ = ["preview"]


def preview(dataset: Dataset) -> Figure:
    """A strip of training pictures for each category of `dataset`, above some scenes made of them."""
    train, count = dataset.train, len(dataset.categories)
    columns = 1 if count <= 4 else 2 if count <= 30 else 4
    rows, each = -(-count // columns), 16 // columns
    # One panel, measured in pictures: a hundred panels would take seconds to lay out.
    width, pitch = columns * (each + 0.3) - 0.3, 1.55
    height = rows * pitch + 0.55 + width / 8
    figure = plt.figure(figsize=(PAGE_WIDTH, PAGE_WIDTH * height / width), layout="none")
    panel = figure.add_axes((0.01, 0.01, 0.98, 0.98))

    def strip(title: str, images: np.ndarray, left: float, top: float, side: float) -> None:
        apart = np.pad(images.clip(0, 1), ((0, 0), (0, 0), (0, 1)), constant_values=1)
        extent = (left, left + side * len(images), top + 0.5 + side, top + 0.5)
        panel.imshow(
            np.hstack(list(apart)), cmap="gray", vmin=0, vmax=1, extent=extent, interpolation="nearest"
        )
        panel.text(left, top + 0.38, title, fontsize=9)

    for label, name in enumerate(dataset.categories):
        row, column = divmod(label, columns)
        shown = train.images[np.flatnonzero(train.labels == label)[:each]] / 255
        strip(figure_text(name, 5 * each), shown, column * (each + 0.3), row * pitch, 1)
    scenes = make_scenes(train, 8, np.random.default_rng(0))
    strip("scenes, with clutter and blur", scenes.images, 0, rows * pitch, width / 8)
    panel.set(xlim=(0, width), ylim=(height, 0))
    panel.axis("off")
    return figure
