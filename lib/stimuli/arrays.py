"""Labelled pictures that come as arrays: an NPZ, or MNIST-format files."""

import gzip
import math
import re
import struct
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lib.errors import BadInput
from lib.stimuli import parts
from lib.stimuli.parts import TEST, TRAIN

MAX_ARRAY_BYTES = 2_000_000_000
# The word in an array's name that says what it holds. Of two such arrays the earlier here is taken.
_KINDS = {
    "images": ("images", "image", "imgs", "x", "data"),
    "labels": ("labels", "label", "targets", "target", "y"),
}
_MNIST_FILE = re.compile(r"(.*)(train|t10k|test)[-_.](images|labels)[-_.]idx[13][-_.]ubyte(?:\.gz)?", re.I)


@dataclass(frozen=True)
class Arrays:
    """The images and labels of each split that is there, and perhaps the name of each label."""

    splits: dict[int, tuple[np.ndarray, np.ndarray]]
    names: np.ndarray | None = None


def read_npz(path: Path) -> Arrays:
    """`images` and `labels`, or such a pair for each part: `x_train` and `y_train`, `val_images`…"""
    try:
        with zipfile.ZipFile(path) as archive:
            held = [name.removesuffix(".npy") for name in archive.namelist()]
            splits = {
                split: (_read_member(archive, pair["images"]), _read_member(archive, pair["labels"]))
                for split, pair in _pair_up(held).items()
            }
            return Arrays(splits, _read_member(archive, "categories") if "categories" in held else None)
    except BadInput:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, KeyError, RuntimeError) as error:
        raise BadInput(f"neither a folder nor a whole NPZ file ({error})") from error


def _pair_up(held: Sequence[str]) -> dict[int, dict[str, str]]:
    """For each split, the names of its images and of its labels."""
    found: dict[str, dict[str, str]] = {}
    for kind, spellings in _KINDS.items():
        for spelling in spellings:
            for name in held:
                if spelling in (said := parts.words(name)):
                    part = "_".join([word for word in said if word != spelling] + re.findall(r"\d+", name))
                    found.setdefault(part, {}).setdefault(kind, name)
    pairs = {part: pair for part, pair in found.items() if len(pair) == len(_KINDS)}
    if not pairs:
        raise BadInput(
            f"it needs the arrays images and labels, or x_train and y_train, but holds {', '.join(held[:6])}"
        )
    if plain := pairs.pop("", None):  # any other pair is then a part only if it says so
        pairs = {part: pair for part, pair in pairs.items() if parts.role_of(part) is not None}
        if TRAIN not in map(parts.role_of, pairs):
            pairs["train"] = plain
    for part, pair in found.items():
        if parts.role_of(part) not in (None, parts.UNLABELLED, *map(parts.role_of, pairs)):
            ((kind, name),) = pair.items()
            raise BadInput(
                f"{name} has no {'labels' if kind == 'images' else 'images'}: add them, or leave it out"
            )
    return {split: pairs[part] for split, part in parts.assign_roles(list(pairs)).items()}


def _read_member(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Its header is checked first, so that nothing is allocated for an array past the limit."""
    with archive.open(f"{name}.npy") as file:
        npy = np.lib.format
        read_header = npy.read_array_header_1_0 if npy.read_magic(file)[0] == 1 else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        if dtype.hasobject:
            raise BadInput(f"{name} holds pickled Python objects: save it as an array of numbers or of str")
        if math.prod(shape) * dtype.itemsize > MAX_ARRAY_BYTES:
            raise BadInput(f"{name} is larger than the limit of {MAX_ARRAY_BYTES // 10**9} GB")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def is_mnist_file(path: Path) -> bool:
    """By its name: images, labels, or EMNIST's mapping from labels to characters."""
    return bool(_MNIST_FILE.fullmatch(path.name) or re.fullmatch(r"emnist.*mapping\.txt", path.name, re.I))


def mnist_files(files: Sequence[Path]) -> list[Path]:
    """Those that `read_mnist` may read. A mapping alone is no set."""
    found = [file for file in files if is_mnist_file(file)]
    return found if any(_MNIST_FILE.fullmatch(file.name) for file in found) else []


def read_mnist(files: Sequence[Path], chosen: Path | None = None) -> Arrays:
    """The set that `files` hold, or of several sets the one to which the file `chosen` belongs."""
    wanted = chosen and re.sub(
        r"(train|t10k|test)[-_.](images|labels).*|mapping\.txt", "", chosen.name.lower()
    )
    found: dict[tuple[int, str], Path] = {}
    for file in files:
        for prefix, split, kind in _MNIST_FILE.findall(file.name.lower()):
            if wanted in (None, prefix):
                first = found.setdefault((TRAIN if split == "train" else TEST, kind), file)
                if first.name != file.name.removesuffix(".gz") and first != file:
                    raise BadInput(
                        f"it holds more than one image set: "
                        f"name a file of one, such as {first} or {file.name}"
                    )
    splits = {}
    for split in sorted({TRAIN, *(split for split, _ in found)}):
        for kind, axes in (("images", 3), ("labels", 1)):
            if (split, kind) not in found:
                raise BadInput(f"{'t10k' if split == TEST else 'train'}-{kind}-idx{axes}-ubyte is missing")
        images = _read_idx(found[split, "images"], 3)
        if found[split, "images"].name.lower().startswith("emnist"):  # stored column by column
            images = images.swapaxes(1, 2)
        splits[split] = images, _read_idx(found[split, "labels"], 1)
    prefix = _MNIST_FILE.findall(found[TRAIN, "labels"].name.lower())[0][0]
    for file in files:
        if file.name.lower() == f"{prefix}mapping.txt":
            return Arrays({split: (x, _characters(file, y)) for split, (x, y) in splits.items()})
    return Arrays(splits)


def _read_idx(path: Path, axes: int) -> np.ndarray:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            magic, *shape = struct.unpack(f">{axes + 1}I", file.read(4 * (axes + 1)))
            if magic != 0x800 + axes:
                raise BadInput(f"{path.name} is not an MNIST-format file of bytes")
            if math.prod(shape) > MAX_ARRAY_BYTES:
                raise BadInput(f"{path.name} is larger than the limit of {MAX_ARRAY_BYTES // 10**9} GB")
            content = file.read(math.prod(shape) + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error, struct.error) as error:
        raise BadInput(f"{path.name} is damaged: {error}") from error
    if len(content) != math.prod(shape):
        raise BadInput(
            f"{path.name} is damaged: its length is not that of the {shape[0]:,} items in its header"
        )
    return np.frombuffer(content, np.uint8).reshape(shape)


def _characters(mapping: Path, labels: np.ndarray) -> np.ndarray:
    """Each line has a label and the code of its character. A letter of either case has a second code."""
    try:
        lines = [
            line.split() for line in mapping.read_text(encoding="utf-8-sig").splitlines() if line.strip()
        ]
        character = {int(label): chr(int(code)) for label, code, *_ in lines}
        return np.array([character[label] for label in labels.tolist()])
    except ValueError, KeyError, OverflowError:
        raise BadInput(
            f"{mapping.name} must give every label a line with the code of its character, such as 10 65: "
            "mend or remove it"
        ) from None
