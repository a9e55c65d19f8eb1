"""Noise images, which teach the stream's out-of-sample unit what is not an object."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from threadpoolctl import ThreadpoolController

from lib.fast.render import blur_in_place, resize_matrix
from lib.fast.simd import aligned_zeros
from lib.stimuli.images import SIDE

__all__ = ["NoiseLayout", "draw_layout", "make_noise", "render_noise"]

MAX_NOISE_BLUR = 9.0


@dataclass(frozen=True)
class NoiseLayout:
    """What is done to each of N noise fields. An image is either blurred or has a hole, never both.

    Attributes:
        size: (N,): the side of the resized field.
        corner: (N, 2): where it is placed.
        blur: (N,): the SD in pixels.
        hole: (N,): the side of the black square.
        hole_corner: (N, 2): where that is placed.
    """

    size: np.ndarray
    corner: np.ndarray
    blur: np.ndarray
    hole: np.ndarray
    hole_corner: np.ndarray


def draw_layout(count: int, rng: np.random.Generator) -> NoiseLayout:
    """Draw with `rng` what is done to each of `count` noise fields.

    As in the authors' code, a field stops short of the last row and column unless it is nearly full size.
    """
    side = SIDE * rng.random(count)
    blurred = np.arange(count) % 2 == 0
    hole = np.where(blurred, 0, rng.integers(0, SIDE, count))
    return NoiseLayout(
        size=np.rint(side).astype(int),
        corner=((SIDE - np.ceil(side))[:, None] * rng.random((count, 2))).astype(int),
        blur=np.where(blurred, rng.uniform(0, MAX_NOISE_BLUR, count), 0),
        hole=hole,
        hole_corner=np.rint((SIDE - hole)[:, None] * rng.random((count, 2))).astype(int),
    )


# BLAS rounds these products differently on several threads, and training would amplify that.
@ThreadpoolController().wrap(limits=1, user_api="blas")
def render_noise(fields: np.ndarray, layout: NoiseLayout) -> np.ndarray:
    """(N, 40, 40): each of `fields` (N, 40, 40) resized, placed on black, and blurred or cut by `layout`."""
    images = aligned_zeros(*fields.shape)
    for size in np.unique(layout.size[layout.size > 0]).tolist():
        chosen = np.flatnonzero(layout.size == size)
        resize = resize_matrix(SIDE, size).astype(np.float32)
        patches = resize @ (fields[chosen].reshape(-1, SIDE) @ resize.T).reshape(-1, SIDE, size)
        _squares(images, size)[chosen, *layout.corner[chosen].T] = patches
    blur_in_place(images, layout.blur)
    for hole in np.unique(layout.hole[layout.hole > 0]).tolist():
        chosen = np.flatnonzero(layout.hole == hole)
        _squares(images, hole)[chosen, *layout.hole_corner[chosen].T] = 0
    return images


def make_noise(
    count: int,
    rng: np.random.Generator,
    layout: Callable[[int, np.random.Generator], NoiseLayout] = draw_layout,
) -> np.ndarray:
    """Draw `count` noise images with `rng`, (N, 40, 40) float32. `layout` draws what is done to each."""
    return render_noise(rng.random((count, SIDE, SIDE), np.float32), layout(count, rng))


def _squares(images: np.ndarray, side: int) -> np.ndarray:
    """A writable view (N, top, left, side, side) of every square in the images."""
    return np.lib.stride_tricks.sliding_window_view(images, (side, side), axis=(1, 2), writeable=True)
