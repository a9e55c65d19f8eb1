"""Scenes and noise images one at a time, straight from their description, with SciPy."""

import numpy as np
from scipy.ndimage import gaussian_filter, zoom


def scene(images, objects, offsets, blur):
    canvas = np.zeros((40, 40))
    for quadrant, (index, (top, left)) in enumerate(zip(objects, offsets, strict=True)):
        if index >= 0:
            frame = np.zeros((28, 28))
            frame[top : top + 24, left : left + 24] = zoom(images[index] / 255, 24 / 28, mode="mirror")
            row, column = 20 * (quadrant // 2), 20 * (quadrant % 2)
            canvas[row : row + 20, column : column + 20] = zoom(frame, 20 / 28, mode="mirror")
    return gaussian_filter(canvas, blur)


def random_scene(source, rng):
    """A scene from the paper's range, and which categories it holds."""
    objects = np.full(4, -1)
    quadrants = rng.permutation(4)[: rng.integers(1, 5)]
    objects[quadrants] = rng.integers(0, len(source), len(quadrants))
    present = np.isin(np.arange(len(source.categories)), source.labels[objects[quadrants]])
    return scene(source.images, objects, rng.integers(0, 4, (4, 2)), rng.uniform(0, 4)), present


def noise(field, size, corner, blur, hole, hole_corner):
    canvas = np.zeros((40, 40))
    if size:
        canvas[corner[0] : corner[0] + size, corner[1] : corner[1] + size] = zoom(
            field, size / 40, mode="mirror"
        )
    canvas[hole_corner[0] : hole_corner[0] + hole, hole_corner[1] : hole_corner[1] + hole] = 0
    return gaussian_filter(canvas, blur)
