"""Many picture files as 28 × 28 squares. Every command reads them, so the cache keeps them."""

import hashlib
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import PIL
from tqdm import tqdm

from lib.errors import BadInput
from lib.files import cache_folder, replacing
from lib.stimuli import pictures
from lib.stimuli.images import OBJECT_SIDE

_DAMAGED = OSError, ValueError, KeyError, RuntimeError, EOFError, zipfile.BadZipFile


def read_squares(paths: Sequence[Path], invert: bool) -> np.ndarray:
    """(N, 28, 28) uint8. They are converted anew if any file has changed, or the entry is damaged."""
    entry = cache_folder() / "pictures" / f"{_state(paths, invert)}.zip"
    with suppress(*_DAMAGED), zipfile.ZipFile(entry) as archive:  # which checks what it reads
        return np.frombuffer(archive.read("squares"), np.uint8).reshape(len(paths), OBJECT_SIDE, OBJECT_SIDE)
    squares = np.empty((len(paths), OBJECT_SIDE, OBJECT_SIDE), np.uint8)
    read = pictures.read_each(paths, OBJECT_SIDE, invert)
    with tqdm(read, "reading", len(paths), unit="picture", delay=3, leave=False, disable=None) as progress:
        for at, square in enumerate(progress):
            squares[at] = square
    with suppress(OSError), replacing(entry) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr("squares", squares.data.cast("B"))
    return squares


def _state(paths: Sequence[Path], invert: bool) -> str:
    """A hash of all that the squares depend on: the files, the conversion's code and Pillow."""
    state = hashlib.sha256(Path(pictures.__file__).read_bytes() + f"{PIL.__version__} {invert}".encode())
    for path in paths:
        try:
            file = path.stat()
        except OSError as error:
            raise BadInput(f"{path}: the picture cannot be read ({error.strerror})") from error
        state.update(
            ascii((str(path), file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns)).encode()
        )
    return state.hexdigest()[:24]
