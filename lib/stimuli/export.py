"""Scenes and arrays as files for other programs, written a chunk at a time."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import IO

import numpy as np
lazy import pandas as pd
lazy from PIL import Image

from lib.errors import BadInput
from lib.files import check_writable, csv_text, move_together, replacing, without_formulas
from lib.stimuli.images import ImageSet
from lib.stimuli.scenes import Scenes

__all__ = ["QUADRANTS"]

MAX_NPZ_SCENES = 5_000_000  # 32 GB
MAX_PNG_SCENES = 200_000
#: The names of the quadrants' columns in an exported table.
QUADRANTS = ("top_left", "top_right", "bottom_left", "bottom_right")

Columns = Mapping[str, np.ndarray]


def write_arrays(chunks: Iterable[Columns], rows: int, path: Path, **constants: np.ndarray) -> None:
    """An uncompressed NPZ of arrays with `rows` rows each, which `chunks` hold a part of in turn.

    A zip file takes one array at a time, so all but the first wait on disk: give the largest first.
    """
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive, ExitStack() as stack:
        files: dict[str, IO[bytes]] = {}
        for chunk in chunks:
            for name, part in chunk.items():
                if name not in files:
                    files[name] = stack.enter_context(
                        (draft.parent / f"{name}.waiting").open("w+b")
                        if files
                        else archive.open(f"{name}.npy", "w", force_zip64=True)
                    )
                    header = {
                        "descr": part.dtype.str,
                        "fortran_order": False,
                        "shape": (rows, *part.shape[1:]),
                    }
                    np.lib.format.write_array_header_1_0(files[name], header)
                files[name].write(np.ascontiguousarray(part).view(np.uint8).data.cast("B"))
        first, *waiting = files
        files[first].close()
        for name in waiting:
            files[name].seek(0)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                shutil.copyfileobj(files[name], file)
        for name, array in constants.items():
            with archive.open(f"{name}.npy", "w") as file:
                np.save(file, array)


def write_npz(chunks: Iterable[Scenes], count: int, source: ImageSet, path: Path) -> None:
    """Store `images` (N, 40, 40), `present` (N, C), `objects` (N,), `blur` (N,), `categories` (C,)."""
    _check_count(count, MAX_NPZ_SCENES)
    check_writable(path)
    columns = (
        {"images": each.images, "present": each.present, "objects": each.object_counts, "blur": each.blur}
        for each in chunks
    )
    write_arrays(columns, count, path, categories=np.array(source.categories))


def write_pngs(chunks: Iterable[tuple[Scenes, Columns]], count: int, source: ImageSet, folder: Path) -> None:
    """8-bit PNGs, clipped to 0–1, with two tables that have a row a picture.

    `scenes.csv` names the category in each quadrant, and `conditions.csv` adds each chunk's columns.
    """
    _check_count(count, MAX_PNG_SCENES)
    names, done = pd.CategoricalDtype(list(source.categories)), 0
    with whole_folder(folder) as draft:
        for scenes, trial in chunks:
            numbers = range(done, done + len(scenes))
            files = [f"scene-{number:0{len(str(count - 1))}d}.png" for number in numbers]
            for file, picture in zip(files, as_greys(scenes.images), strict=True):
                save_png(picture, draft / file)
            facts = {"objects": scenes.object_counts, "blur": scenes.blur}
            labels = np.where(scenes.objects >= 0, source.labels[scenes.objects], -1)
            contents = [pd.Categorical.from_codes(each, dtype=names) for each in labels.T]
            for name, columns in (
                ("scenes.csv", {**facts, **dict(zip(QUADRANTS, contents, strict=True))}),
                ("conditions.csv", {"scene": numbers, **facts, **trial}),
            ):
                # Not `image`, which Builder's first Image component would take for its own name.
                table = for_psychopy(pd.DataFrame({"image_file": files, **columns}), source.categories)
                table.to_csv(draft / name, mode="a", header=done == 0, index=False)
            done += len(scenes)


def as_greys(images: np.ndarray, black: float = 0) -> np.ndarray:
    """uint8, from the value `black` to white at 1."""
    return np.rint(255 * ((images - black) / (1 - black)).clip(0, 1)).astype(np.uint8)


def from_greys(greys: np.ndarray, black: float = 0) -> np.ndarray:
    return black + (1 - black) / 255 * greys.astype(np.float32)


def save_png(greys: np.ndarray, path: Path) -> None:
    Image.fromarray(greys).save(path, compress_level=1)


def as_cells(trials: pd.DataFrame, categories: Sequence[str]) -> pd.DataFrame:
    """`without_formulas`, with each category spelled alike whichever of them the trials hold."""
    names = pd.CategoricalDtype(list(categories))
    return without_formulas(trials.astype({each: names for each in ("probe", "target") if each in trials}))


def for_psychopy(trials: pd.DataFrame, categories: Sequence[str]) -> pd.DataFrame:
    """`as_cells`, but with `cue` and a new `probe_text` fit to be shown."""
    shown = {"cue": "cue", "probe_text": "probe"}
    spelled = {name: trials[each].map(cache(_on_screen)) for name, each in shown.items() if each in trials}
    return as_cells(trials, categories).assign(**spelled)


def _on_screen(text: str) -> str:
    """A cell that PsychoPy's `importConditions` turns into exactly this text.

    It makes a float of any cell that could be one, quoted or not, and a new line of `\\n`. An apostrophe
    would be shown to the participant. But it evaluates a cell in square brackets, which can spell any text.
    """
    if csv_text(text, whole_numbers=False) == text and "\\n" not in text:
        return text
    return "[" + repr(text).replace("\\\\", "\\x5c") + "][0]"


@contextmanager
def whole_folder(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill, whose files appear in `folder` only if the block finishes."""
    if folder.exists() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise BadInput(f"cannot write to {folder}: it exists and is not an empty folder")
    if not folder.exists():
        check_writable(folder)
        with replacing(folder) as draft:
            draft.mkdir()
            yield draft
        return
    # An existing folder may be a mount or the working directory, so it is filled and not replaced.
    check_writable(folder / "scenes.csv")
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as hidden:
        yield Path(hidden)
        files = sorted(Path(hidden).iterdir(), key=lambda each: each.suffix == ".csv")
        move_together({folder / file.name: file for file in files})


def _check_count(count: int, limit: int) -> None:
    if not 1 <= count <= limit:
        raise BadInput(f"count must be between 1 and {limit:,} for this kind of output, not {count}")
