"""Picture files as people have them → grey arrays."""

import os
import re
import sys
import unicodedata
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageChops, ImageFile, ImageOps

from lib.errors import BadInput

MAX_PIXELS = 80_000_000
# Not all of Pillow's formats: it hands PostScript to another program, and claims suffixes such as .h5.
FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM", "AVIF", "JPEG2000", "ICO", "PCX", "TGA")
_LITTER = {"thumbs.db", "desktop.ini", "icon\r", "__macosx", "__pycache__", "@eadir", "$recycle.bin"}
_ACCENT, _NUMBER = re.compile("[\u0300-\u036f]"), re.compile("([0-9]+)")
_WHITES = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16))
_DEEP_COLOUR = re.compile("RGB[AX]?;16[LBN]")
_PLAIN_EDGE = 32  # grey levels by which paper or a backdrop may vary


def clean_name(name: str) -> str:
    """The same text whichever system saved it: macOS keeps an accent apart from its letter."""
    return unicodedata.normalize("NFC", name)


def reading_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that ignores case and accents, and puts 2 before 10."""
    parts: list[Any] = _NUMBER.split(_ACCENT.sub("", unicodedata.normalize("NFD", name)).casefold())
    parts[1::2] = map(int, parts[1::2])
    return parts, clean_name(name)


def is_read(name: str) -> bool:
    """Whether a file or folder of this name is neither hidden nor system litter."""
    return name[0] != "." and name.lower() not in _LITTER


def list_folder(folder: str | Path) -> tuple[list[Path], list[Path]]:
    """The subfolders and the files of `folder`, in reading order, without hidden files and system litter."""
    try:
        with os.scandir(folder) as found:
            entries = [each for each in found if is_read(each.name)]
    except OSError as error:
        raise BadInput(f"cannot read the folder {folder}: {error.strerror}") from error
    entries.sort(key=lambda each: reading_order(each.name))
    folder = Path(folder)
    subfolders = [folder / each.name for each in entries if each.is_dir()]
    return subfolders, [folder / each.name for each in entries if not each.is_dir()]


@cache
def _suffixes() -> dict[str, str]:
    return {suffix: kind for suffix, kind in Image.registered_extensions().items() if kind in FORMATS}


@cache
def _formats() -> list[str]:
    return [kind for kind in FORMATS if kind in _suffixes().values()]


def is_picture(path: Path) -> bool:
    """By its suffix, in either case."""
    return path.suffix.lower() in _suffixes()


def list_pictures(folder: str | Path) -> list[Path]:
    """The pictures directly in `folder`, in reading order, without system litter."""
    return [path for path in list_folder(folder)[1] if is_picture(path)]


def read_grey(path: str | Path, invert: bool = False, white: int | None = None) -> np.ndarray:
    """(height, width) uint8, upright. What is transparent becomes 0, with and without `invert`.

    `white` is the `deep_white` of the set that the picture belongs to; by default, of the picture alone.
    """
    return np.asarray(_open_grey(path, invert, lambda: white or deep_white([path])))


def read_each(paths: Sequence[str | Path], side: int, invert: bool = False) -> Iterator[np.ndarray]:
    """(side, side) uint8 for each file of a set: `read_grey`, then `fit_square`."""
    white = cache(lambda: deep_white(paths))  # a set of 8-bit pictures never asks, and so is read once
    return (fit_square(_open_grey(path, invert, white, 4 * side), side) for path in paths)


def deep_white(paths: Iterable[str | Path]) -> int:
    """White in the 16-bit files of a set: that of the fewest bits that hold its brightest pixel.

    Cameras and scanners store 10, 12 or 14 bits in such files, and seldom say so.
    """
    brightest = 0
    for path in paths:
        with suppress(BadInput), _opened(path) as image:  # a bad file is reported when its turn comes
            if image.mode[0] == "I":
                values = np.asarray(image)
                opaque = values != image.info.get("transparency")
                brightest = max(brightest, int(values.max(where=opaque, initial=0)))
            elif _is_deep_colour(image):
                brightest = max(brightest, 256 * int(np.asarray(image)[..., :3].max()) + 255)
        if brightest > _WHITES[-2]:
            return _WHITES[-1]
    return _WHITES[bisect_left(_WHITES, brightest)]


@contextmanager
def _opened(path: str | Path) -> Iterator[ImageFile.ImageFile]:
    try:
        # Given a name, Pillow maps an uncompressed TIFF into memory, and scrambles one that is rotated.
        with warnings.catch_warnings(action="ignore"), Path(path).open("rb") as file:
            image = Image.open(file, formats=_formats())
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise BadInput(f"{path}: larger than the limit of {MAX_PIXELS:,} pixels") from None
    except Image.UnidentifiedImageError:
        raise BadInput(f"{path}: not a picture that can be read; mend or remove it") from None
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    except Exception as error:  # each of Pillow's decoders fails in its own way
        raise BadInput(f"{path}: the picture cannot be read ({error}); mend or remove it") from error


def _open_grey(path: str | Path, invert: bool, white: Callable[[], int], at_least: int = 0) -> Image.Image:
    """With `at_least`, a large JPEG is decoded at a fraction of its size, but no smaller than that."""
    with _opened(path) as image:
        if at_least:
            image.draft("L", (at_least, at_least))
        if _is_deep_colour(image) and white() < _WHITES[-1]:
            colours = np.array(_upright(image))
            colours[..., :3] = to_bytes(256.0 * colours[..., :3] + _low_bytes(path)[..., :3], white())
            return to_grey(Image.fromarray(colours), invert)
        return to_grey(_upright(image), invert, white() if image.mode[0] == "I" else _WHITES[-1])


def _upright(image: Image.Image) -> Image.Image:
    image.load()  # a PNG may have its metadata last
    if image.info or image.format != "PNG":
        ImageOps.exif_transpose(image, in_place=True)
    return image


def _is_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Whether it has 16 bits a colour, of which Pillow will keep the upper 8. Ask before it is loaded."""
    return image.mode in ("RGB", "RGBA") and bool(image.tile and _DEEP_COLOUR.search(str(image.tile[0][3])))


def _low_bytes(path: str | Path) -> np.ndarray:
    """The 8 bits that Pillow drops, which it keeps when it is told the opposite byte order."""
    opposite = {"L": "B", "B": "L", "N": "B" if sys.byteorder == "little" else "L"}

    def swapped(layout: Any) -> Any:
        return (
            layout[:-1] + opposite[layout[-1]]
            if isinstance(layout, str)
            else (swapped(layout[0]), *layout[1:])
        )

    with _opened(path) as image:
        image.tile = [tile._replace(args=swapped(tile.args)) for tile in image.tile]
        return np.asarray(_upright(image))


def to_grey(image: Image.Image, invert: bool = False, white: int = _WHITES[-1]) -> Image.Image:
    """An 8-bit grey copy, inverted if asked, and then laid on black. `white` is that of 16-bit grey."""
    opacity = None
    if image.mode[0] in "IF":  # more than 8 bits, which Pillow's own conversion would clip
        values = np.asarray(image)
        if "transparency" in image.info:
            opaque = values != image.info["transparency"]
            opacity, values = Image.fromarray(to_bytes(opaque, 1)), values * opaque
        own = white_level(values)
        image = Image.fromarray(to_bytes(values, own if image.mode == "F" else max(own, white)))
    elif image.has_transparency_data or image.mode == "LAB":
        image = image.convert("RGBA")
        opacity = image.getchannel("A")
    grey = image.convert("L")
    if invert:
        grey = ImageChops.invert(grey)
    return grey if opacity is None else ImageChops.multiply(grey, opacity)


def white_level(values: np.ndarray) -> float:
    """What stands for white: 1 if nothing is larger, else 255 among bytes, else the largest value."""
    darkest, brightest = float(values.min()), float(values.max())
    if not np.isfinite([darkest, brightest]).all():
        raise BadInput("some pixels are NaN or infinite")
    if darkest < 0:
        raise BadInput(f"some pixels are negative (down to {darkest:g}), but black must be 0")
    return 1 if brightest <= 1 else 255 if values.dtype == np.uint8 else brightest


def to_bytes(values: np.ndarray, white: float) -> np.ndarray:
    """0 to `white` → 0 to 255."""
    return np.rint(values * np.float64(255 / white)).astype(np.uint8)


def fit_square(grey: Image.Image, side: int) -> np.ndarray:
    """(side, side): the whole picture in its own proportions, centred on its `background`."""
    width, height = (max(1, round(side * length / max(grey.size))) for length in grey.size)
    top, left = (side - height) // 2, (side - width) // 2
    square = np.full((side, side), 0 if width == height else background(grey), np.uint8)
    if max(grey.size) <= 4 * side:  # across first: checksums depend on the order, which Pillow would choose
        grey = grey.resize((width, grey.height), Image.Resampling.BICUBIC)
    resized = grey.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3)
    square[top : top + height, left : left + width] = np.frombuffer(resized.tobytes(), np.uint8).reshape(
        height, width
    )
    return square


def background(grey: Image.Image | np.ndarray) -> int:
    """The grey of the picture's edge if three quarters of that are plain; otherwise black, as in a scene."""
    pixels, width = grey.tobytes(), grey.width if isinstance(grey, Image.Image) else grey.shape[1]
    edge = sorted(pixels[:width] + pixels[-width:] + pixels[::width] + pixels[width - 1 :: width])
    median = edge[len(edge) // 2]
    plain = bisect_right(edge, median + _PLAIN_EDGE) - bisect_left(edge, median - _PLAIN_EDGE)
    return median if plain >= 0.75 * len(edge) else 0
