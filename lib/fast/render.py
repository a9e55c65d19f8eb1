"""Resizing, placing and blurring, equal to `scipy.ndimage` up to float32 rounding.

A cubic-spline resize is linear and acts on rows and columns separately, so it is `A @ image @ B.T`
with two small matrices. So is the whole chain of resizing, shifting and resizing again.
"""

from functools import cache

import numpy as np

from lib.fast.simd import LANES, aligned_zeros, compiled, load, splat, store
from lib.stimuli.images import MAX_BLUR, OBJECT_SIDE, PIXELS, SIDE

__all__ = ["blur_in_place", "place_objects"]

QUADRANT_SIDE = 20
SHRUNK_SIDE = 24
OFFSETS = 4
_REACH = 40  # SciPy cuts the Gaussian off at four SDs
_WIDE = 24  # a quadrant's row, rounded up to whole lanes
_MIRRORED = np.pad(np.arange(SIDE), _REACH, mode="symmetric")


@cache
def resize_matrix(old: int, new: int) -> np.ndarray:
    """(new, old): a cubic-spline resize along one axis."""
    from scipy.ndimage import zoom

    return np.stack([zoom(unit, new / old, mode="mirror") for unit in np.eye(old)], axis=1)


@cache
def _placements() -> np.ndarray:
    """(offset, 28, 24): shrink, shift by the offset and resize to a quadrant; transposed and padded."""
    shrink, fit = resize_matrix(OBJECT_SIDE, SHRUNK_SIDE), resize_matrix(OBJECT_SIDE, QUADRANT_SIDE)
    matrices = aligned_zeros(OFFSETS, OBJECT_SIDE, _WIDE)
    for offset in range(OFFSETS):
        matrices[offset, :, :QUADRANT_SIDE] = (fit[:, offset : offset + SHRUNK_SIDE] @ shrink).T
    return matrices


def place_objects(images: np.ndarray, objects: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (N, 40, 40) with the `images` that `objects` (N, quadrant) number; −1 means none.

    `offsets` (N, quadrant, 2) are rows and columns. Quadrants run in reading order.
    """
    _place(images, objects, offsets, _placements(), aligned_zeros(2, OBJECT_SIDE, _WIDE), out)


def blur_in_place(images: np.ndarray, sds: np.ndarray) -> None:
    """Blur each of `images` (N, 40, 40) with a Gaussian of its SD in `sds`, reflecting at the edges."""
    if len(sds) and not 0 <= sds.min() <= sds.max() <= MAX_BLUR:
        raise ValueError(f"a blur SD must be between 0 and {MAX_BLUR:g}")
    _blur(images, sds, aligned_zeros(SIDE, SIDE + 2 * _REACH))


@compiled
def _product(left: np.ndarray, right: np.ndarray, out: np.ndarray, rows: int) -> None:
    """out[:rows] = left[:rows] @ right, where right is (28, 24). Four rows at a time stay in registers."""
    for row in range(0, rows, 4):
        a0 = a1 = a2 = b0 = b1 = b2 = c0 = c1 = c2 = d0 = d1 = d2 = splat(0)
        for k in range(OBJECT_SIDE):
            r0, r1, r2 = load(right, k * _WIDE), load(right, k * _WIDE + 8), load(right, k * _WIDE + 16)
            x = splat(left[row, k])
            a0, a1, a2 = a0 + x * r0, a1 + x * r1, a2 + x * r2
            x = splat(left[row + 1, k])
            b0, b1, b2 = b0 + x * r0, b1 + x * r1, b2 + x * r2
            x = splat(left[row + 2, k])
            c0, c1, c2 = c0 + x * r0, c1 + x * r1, c2 + x * r2
            x = splat(left[row + 3, k])
            d0, d1, d2 = d0 + x * r0, d1 + x * r1, d2 + x * r2
        for at, lanes in enumerate((a0, a1, a2, b0, b1, b2, c0, c1, c2, d0, d1, d2)):
            store(out, row * _WIDE + at * LANES, lanes)


@compiled
def _place(
    images: np.ndarray,
    objects: np.ndarray,
    offsets: np.ndarray,
    placements: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    picture = np.empty((OBJECT_SIDE, OBJECT_SIDE), np.float32)
    narrowed, placed = scratch[0], scratch[1]
    for scene in range(len(objects)):
        for at in range(0, PIXELS, LANES):
            store(out, scene * PIXELS + at, splat(0))
        for quadrant in range(4):
            if objects[scene, quadrant] < 0:
                continue
            source = images[objects[scene, quadrant]].reshape(-1)
            flat = picture.reshape(-1)
            for pixel in range(len(flat)):
                flat[pixel] = source[pixel] * np.float32(1 / 255)
            _product(picture, placements[offsets[scene, quadrant, 1]], narrowed, OBJECT_SIDE)
            _product(placements[offsets[scene, quadrant, 0]].T, narrowed, placed, QUADRANT_SIDE)
            corner = scene * PIXELS + (quadrant // 2 * SIDE + quadrant % 2) * QUADRANT_SIDE
            for row in range(QUADRANT_SIDE):
                for column in (0, LANES, QUADRANT_SIDE - LANES):
                    store(out, corner + row * SIDE + column, load(placed, row * _WIDE + column))


@compiled
def _filter_row(
    source: np.ndarray,
    start: int,
    positions: np.ndarray,
    centre: int,
    taps: np.ndarray,
    radius: int,
    target: np.ndarray,
    at: int,
) -> None:
    """One row of 40 as a weighted sum of the rows that begin at `start + positions[centre ± k]`."""
    a = b = c = d = e = splat(0)
    for k in range(radius + 1):
        tap, low, high = splat(taps[k]), start + positions[centre - k], start + positions[centre + k]
        a += tap * (load(source, low) + load(source, high))
        b += tap * (load(source, low + 8) + load(source, high + 8))
        c += tap * (load(source, low + 16) + load(source, high + 16))
        d += tap * (load(source, low + 24) + load(source, high + 24))
        e += tap * (load(source, low + 32) + load(source, high + 32))
    for part, lanes in enumerate((a, b, c, d, e)):
        store(target, at + part * LANES, lanes)


@compiled
def _blur(images: np.ndarray, sds: np.ndarray, padded: np.ndarray) -> None:
    taps = np.empty(_REACH + 1, np.float32)
    width = padded.shape[1]
    rows, columns = _MIRRORED * SIDE, np.arange(width)
    for image in range(len(sds)):
        radius = int(4 * sds[image] + 0.5)
        if radius == 0:
            continue
        taps[0] = mass = 0.5  # taps act in mirrored pairs, and the centre is paired with itself
        for k in range(1, radius + 1):
            taps[k] = np.exp(-0.5 * (k / sds[image]) ** 2)
            mass += taps[k]
        for k in range(radius + 1):
            taps[k] /= 2 * mass

        start = image * PIXELS
        for row in range(SIDE):
            _filter_row(images, start, rows, _REACH + row, taps, radius, padded, row * width + _REACH)
        for k in range(radius):
            for row in range(SIDE):
                padded[row, _REACH - 1 - k] = padded[row, _REACH + k]
                padded[row, _REACH + SIDE + k] = padded[row, _REACH + SIDE - 1 - k]
        for row in range(SIDE):
            _filter_row(padded, row * width, columns, _REACH, taps, radius, images, start + row * SIDE)
