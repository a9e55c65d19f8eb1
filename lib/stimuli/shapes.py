"""A user's own shapes for the decision sites: other letters, the letters of a font, or pictures."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont

from lib.errors import BadInput
from lib.files import replacing
from lib.stimuli.letters import (
    EM,
    FONT,
    GLYPH_SIDE,
    LETTER_SPAN,
    LETTERS,
    PAGE_SIDE,
    SUPERSAMPLING,
    Outline,
    Shapes,
    draw_glyphs,
    letter_outline,
    outline_of,
)
from lib.stimuli.pictures import background, clean_name, deep_white, list_pictures, read_grey

__all__ = ["load_shapes"]

MAX_SHAPES = 100
# Of a picture's strongest ink. What is fainter is the grain of paper, or of JPEG.
FAINT = 0.1
# Grey levels by which a shape must stand out.
VISIBLE = 16
# Two shapes are the same when their difference has less than this share of their mean energy.
SAME = 0.002

# Ink from 0 to 1, cut to its bounds, and the size of one of its pixels beside those of the other shapes.
Cutting = tuple[Image.Image, float]


def load_shapes(
    letters: str | None = None, font: str | Path | None = None, folder: str | Path | None = None
) -> Shapes:
    """`letters` (default: the paper's) in the book's font or in the file `font`; or the pictures in `folder`.

    The book's font keeps the paper's size. Other shapes are scaled together until they have the mean signal
    energy of the paper's letters, or until the largest only just fits the image at every angle.
    """
    if folder is not None:
        if font is not None or letters not in (None, LETTERS):
            raise BadInput("give either a folder of shapes, or letters and a font, not both")
        paths = list_pictures(Path(folder).expanduser())
        names = tuple(clean_name(path.stem) for path in paths)
        _check_names(names, f"pictures directly in {folder}")
        white = deep_white(paths)
        shapes = Shapes(names, _scaled([_cut_picture(path, white) for path in paths]))
    else:
        names = tuple(clean_name(LETTERS if letters is None else letters))
        _check_names(names, "letters")
        shapes = Shapes(names, _letter_outlines(names, FONT if font is None else Path(font).expanduser()))
    _check_different(shapes)
    return shapes


def write_preview(shapes: Shapes, path: Path) -> None:
    """A PNG of the upright shapes as the model gets them, ten to a row."""
    glyphs = draw_glyphs(shapes, [0])[:, 0]
    sheet = Image.new("L", (GLYPH_SIDE * min(len(glyphs), 10), GLYPH_SIDE * -(-len(glyphs) // 10)))
    for place, glyph in enumerate(glyphs):
        tile = Image.fromarray(np.rint(255 * glyph).astype(np.uint8))
        sheet.paste(tile, (place % 10 * GLYPH_SIDE, place // 10 * GLYPH_SIDE))
    with replacing(path) as draft:
        sheet.save(draft, "PNG")


def _check_names(names: Sequence[str], what: str) -> None:
    if not 2 <= len(names) <= MAX_SHAPES:
        raise BadInput(f"there must be 2 to {MAX_SHAPES} different {what}, not {len(names)}")
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise BadInput(f"the {what} must have different names, but {name!r} comes {times} times")


def _check_different(shapes: Shapes) -> None:
    upright = draw_glyphs(shapes, [0]).reshape(len(shapes), -1).astype(float)
    products = upright @ upright.T
    energies = (products.diagonal() + products.diagonal()[:, None]) / 2
    for first, second in np.argwhere(np.triu(2 * (energies - products) < SAME * energies, 1)):
        raise BadInput(
            f"{shapes.names[first]!r} and {shapes.names[second]!r} are the same shape: leave one out"
        )


def _letter_outlines(letters: Sequence[str], font: Path) -> tuple[Outline, ...]:
    if not font.is_file():
        raise BadInput(f"{font}: no such font file")
    try:
        face = FT2Font(str(font))
        # Pillow would draw a box in the place of a missing letter.
        if missing := [letter for letter in letters if not face.get_char_index(ord(letter))]:
            name = "the book's font" if font == FONT else font
            raise BadInput(f"{name} has no glyph for {', '.join(map(repr, missing))}: choose another font")
        if font == FONT:
            return tuple(map(letter_outline, letters))
        pen = ImageFont.FreeTypeFont(font, EM * SUPERSAMPLING, layout_engine=ImageFont.Layout.BASIC)
        return _scaled([_cut_letter(letter, pen, font) for letter in letters])
    except (OSError, RuntimeError) as error:
        raise BadInput(f"{font}: damaged, or not a TrueType or OpenType font ({error})") from error


def _cut_letter(letter: str, pen: ImageFont.FreeTypeFont, font: Path) -> Cutting:
    left, top, right, bottom = pen.getbbox(letter)
    if max(right - left, bottom - top) > 10 * PAGE_SIDE:
        raise BadInput(f"{font}: the letter {letter!r} is more than ten times the size of its font")
    page = Image.new("L", (int(right - left) + 1, int(bottom - top) + 1))
    ImageDraw.Draw(page).text((-left, -top), letter, fill=255, font=pen)
    if page.getbbox() is None:
        raise BadInput(f"{font}: the letter {letter!r} has no ink")
    return _cut(page, 1)


def _cut_picture(path: Path, white: int) -> Cutting:
    """The shape is what differs from the picture's edge: in opacity if that is transparent, else in grey."""
    grey = read_grey(path, white=white)
    opacity = grey + read_grey(path, invert=True, white=white)
    if background(opacity) == 0:
        grey = opacity
    ink = np.abs(np.arange(256) - background(grey)).astype(np.uint8)[grey]
    if (peak := int(ink.max())) < VISIBLE:
        raise BadInput(f"{path}: the picture is blank")
    if np.mean(np.concatenate([ink[0], ink[-1], ink[:, 0], ink[:, -1]]) > peak / 2) > 0.1:
        raise BadInput(f"{path}: cannot tell the shape from its background: leave a plain margin around it")
    ink[ink < FAINT * peak] = 0
    return _cut(Image.fromarray(ink), 1 / max(ink.shape))


def _cut(page: Image.Image, pixel: float) -> Cutting:
    cut = page.crop(page.getbbox())
    length = max(cut.size)
    cut.thumbnail((PAGE_SIDE, PAGE_SIDE), Image.Resampling.BILINEAR)
    ink = np.asarray(cut, np.float32)
    return Image.fromarray(ink / ink.max(initial=1)), pixel * length / max(cut.size)


def _scaled(cuttings: Sequence[Cutting]) -> tuple[Outline, ...]:
    """One factor for all, so that they keep their relative sizes."""
    reach = max(_reach(outline_of(ink)) * pixel for ink, pixel in cuttings)
    fitting = LETTER_SPAN / 2 * SUPERSAMPLING / reach
    largest = _resized(cuttings, fitting)
    share = _energy([letter_outline(letter) for letter in LETTERS]) / _energy(largest)
    return largest if share >= 1 else _resized(cuttings, fitting * share**0.5)


def _resized(cuttings: Sequence[Cutting], factor: float) -> tuple[Outline, ...]:
    outlines = []
    for ink, pixel in cuttings:
        width, height = (max(1, round(length * pixel * factor)) for length in ink.size)
        page = Image.new("F", (PAGE_SIDE, PAGE_SIDE))
        page.paste(ink.resize((width, height), Image.Resampling.BILINEAR), (4, 4))
        outlines.append(outline_of(page))
    return tuple(outlines)


def _reach(outline: Outline) -> float:
    """From the centroid to the farthest corner of an inked pixel."""
    rows, columns = np.nonzero(np.asarray(outline.page))
    x, y = outline.centroid
    return float(np.hypot(abs(columns + 0.5 - x) + 0.5, abs(rows + 0.5 - y) + 0.5).max())


def _energy(outlines: Sequence[Outline]) -> float:
    inks = (np.asarray(outline.page.reduce(SUPERSAMPLING)) for outline in outlines)
    return float(np.mean([np.square(ink).sum() for ink in inks]))
