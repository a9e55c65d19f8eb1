"""Letters in Gaussian luminance noise, as in Tjan (2000).

Images hold luminance minus its mean, in cd/m². Angles are in degrees, anticlockwise on the screen.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.special import ndtri

from lib.errors import BadInput
from lib.fast.letters import look_up, paste

__all__ = ["NOISE_SD", "Shapes", "draw_glyphs", "draw_noise", "signal_to_noise"]

LETTERS = "bcdeghnopw"
MEAN_LUMINANCE = 48.0
#: Of the luminance noise, in cd/m².
NOISE_SD = 10.0
# The paper gives no size, but its signal-to-noise ratios fix one.
EM = 99.5
GLYPH_SIDE = 112
SUPERSAMPLING = 4
PAGE_SIDE = GLYPH_SIDE * SUPERSAMPLING
# A square this wide holds a letter at any orientation.
LETTER_SPAN = 88
# STIX has the metrics of Times and ships with matplotlib, so every machine draws the same letters.
FONT = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "STIXGeneral.ttf"


@dataclass(frozen=True, eq=False)
class Outline:
    page: Image.Image  # the upright shape, supersampled: ink from 0 to 1
    centroid: tuple[float, float]  # (x, y) in Pillow's coordinates


@dataclass(frozen=True)
class Shapes:
    """`names` and `outlines` that take the place of the paper's letters. `load_shapes` makes them."""

    names: tuple[str, ...]
    outlines: tuple[Outline, ...]

    def __len__(self) -> int:
        return len(self.names)

    @property
    def are_the_papers(self) -> bool:
        """Whether these are the paper's letters, so that a result can speak of the paper."""
        return self.outlines == tuple(map(letter_outline, LETTERS))

    @property
    def checksum(self) -> str:
        """Identifies the shapes in a stored result."""
        return hashlib.sha256(repr(self.names).encode() + draw_glyphs(self, [0]).tobytes()).hexdigest()


def outline_of(page: Image.Image) -> Outline:
    ink = np.asarray(page)
    x, y = (float(ink.sum(axis=axis) @ (np.arange(page.size[axis]) + 0.5) / ink.sum()) for axis in (0, 1))
    return Outline(page, (x, y))


@cache
def letter_outline(letter: str) -> Outline:
    """A letter of the book's font, at the paper's size."""
    font = ImageFont.truetype(FONT, EM * SUPERSAMPLING, layout_engine=ImageFont.Layout.BASIC)
    page = Image.new("L", (PAGE_SIDE, PAGE_SIDE))
    ImageDraw.Draw(page).text((PAGE_SIDE / 2, PAGE_SIDE / 2), letter, fill=255, font=font, anchor="mm")
    if page.getbbox() is None:
        raise BadInput(f"the letter {letter!r} has no ink")
    return outline_of(Image.fromarray(np.asarray(page, dtype=np.float32) / 255))


def draw_glyphs(letters: str | Shapes, angles: Sequence[float]) -> np.ndarray:
    """Each of `letters` at each of `angles`: ink from 0 to 1, (letters, angles, 112, 112), centred."""
    outlines = letters.outlines if isinstance(letters, Shapes) else map(letter_outline, letters)
    return np.array([[_glyph(outline, float(angle)) for angle in angles] for outline in outlines])


@lru_cache(maxsize=1024)
def _glyph(outline: Outline, angle: float) -> np.ndarray:
    page, (x, y) = outline.page, outline.centroid
    shift = (page.width / 2 - x, page.height / 2 - y)
    # Pillow shifts by fractions of a pixel, though its annotation says whole ones.
    turned = page.rotate(angle, Image.Resampling.BILINEAR, center=(x, y), translate=shift)  # type: ignore[arg-type]
    return np.asarray(turned.reduce(SUPERSAMPLING))


def signal_to_noise(glyphs: np.ndarray, contrast: float) -> float:
    """The mean signal energy of `glyphs` over the noise's variance, at a Weber `contrast` (a fraction)."""
    energy = np.square(glyphs, dtype=np.float64).sum(axis=(-2, -1)).mean()
    return float((MEAN_LUMINANCE * contrast) ** 2 * energy / NOISE_SD**2)


@cache
def _noise_levels() -> np.ndarray:
    return (NOISE_SD * ndtri((np.arange(2**16) + 0.5) / 2**16)).astype(np.float32)


def draw_noise(count: int, canvas: int, rng: np.random.Generator) -> np.ndarray:
    """`count` squares of white Gaussian noise, `canvas` pixels wide, drawn with `rng`.

    Each pixel takes one of 65,536 equally likely quantiles. That is finer than any display, and several
    times faster than `rng.normal`, which would cost more than the rest of a trial.
    """
    noise = np.empty((count, canvas * canvas), dtype=np.float32)
    for image in noise:
        # A 64-bit draw gives four pixels.
        look_up(_noise_levels(), rng.bit_generator.random_raw(-(-image.size // 4)).view(np.uint16), image)
    return noise.reshape(count, canvas, canvas)


def add_glyphs(
    images: np.ndarray, glyphs: np.ndarray, which: np.ndarray, offsets: np.ndarray, contrast: float
) -> np.ndarray:
    """Add `glyphs[which[i]]` to `images[i]` in place, `offsets[i]` pixels (down, right) from its centre.

    images (count, canvas, canvas), glyphs (kinds, side, side), which (count,), offsets (count, 2).
    Ink beyond the edge is lost. Returns `images`.
    """
    if not (len(images) == len(which) == len(offsets)) or np.any((which < 0) | (which >= len(glyphs))):
        raise BadInput("each image needs one offset and the index of one of the glyphs")
    if images.ndim != 3 or images.shape[1] != images.shape[2] or offsets.shape[1:] != (2,):
        raise BadInput(f"images must be square and offsets pairs, not {images.shape} and {offsets.shape}")
    corners = offsets + (images.shape[1] - glyphs.shape[1]) // 2
    paste(images, glyphs, which, corners, np.float32(MEAN_LUMINANCE * contrast))
    return images
