"""The one store: files that are written whole, carry a checksum, and know whether they are still current.

The record, the cache, checkpoints and sweep cells all use `Entry`. The suffix chooses the container:
safetensors for arrays, JSON for notes alone, and a CSV with a JSON file beside it for a table.
"""

import hashlib
import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from lib.errors import BadInput
from lib.files import cache_folder, check_writable, replacing_together
from lib.locks import locked

__all__ = ["Contents", "Entry"]

FORMAT_VERSION = 2
RECORD = Path(__file__).parent / "record"
# Compiled updates, autograd and different processors agree on a miniature run to about 1e-6.
TOLERANCE = 2e-4

Arrays = dict[str, np.ndarray]
Fingerprint = Sequence[float] | Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Contents:
    """What one file holds.

    Attributes:
        arrays: NumPy arrays by name.
        notes: Anything else, as JSON data. The text of a CSV is the note `table`.
        provenance: What made it. `Entry.write` fills this in.
    """

    arrays: Arrays = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    """One stored result. It is current while its inputs are equal and its fingerprint agrees.

    Attributes:
        file: Its path below the record, the cache or any other root.
        inputs: Every setting and checksum that it is made from, as JSON data.
        fingerprint: Numbers from a miniature run of the code that makes it. They change with what the code
            computes, and not with its names or comments.
    """

    file: str
    inputs: dict[str, Any]
    fingerprint: Fingerprint

    @property
    def marks(self) -> list[float]:
        """The fingerprint as one list, for an entry that builds on this one."""
        return _flat(self.fingerprint).tolist()

    @property
    def provenance(self) -> dict[str, Any]:
        """What is stored beside the result, to say what made it."""
        return json.loads(json.dumps(self.inputs | {"fingerprint": self.fingerprint}))

    def made(self, provenance: Mapping[str, Any]) -> bool:
        """Whether something with this `provenance` is what would be made now."""
        wanted = self.provenance
        return agrees(provenance.get("fingerprint"), wanted.pop("fingerprint")) and all(
            provenance.get(name) == value for name, value in wanted.items()
        )

    def read(self, root: Path) -> Contents | None:
        """The result under `root`, unless it is missing, damaged or outdated."""
        try:
            contents = read_file(root / self.file)
        except BadInput:
            return None
        return contents if self.made(contents.provenance) else None

    def write(self, root: Path, contents: Contents) -> Contents:
        """Store `contents` under `root`, and return them with their provenance."""
        stamped = replace(
            contents, provenance={"versions": versions()} | contents.provenance | self.provenance
        )
        write_file(root / self.file, stamped)
        return stamped

    def keep(self, root: Path, make: Callable[[], Contents]) -> Contents:
        """The result under `root`, which `make` fills if need be, while other processes that want it wait."""
        path = root / self.file
        check_writable(path)
        with locked(
            path.with_suffix(".lock"), busy=f"{path.stem}: waiting for the process that is making it"
        ):
            if (contents := self.read(root)) is not None:
                return contents
            began, contents = time.process_time(), make()
            cost = {"cpu_seconds": round(time.process_time() - began, 1)}
            return self.write(root, replace(contents, provenance=cost | contents.provenance))

    def get(self, make: Callable[[], Contents]) -> Contents:
        """From the record, or else through the user's cache, which `make` fills if need be."""
        return self.read(RECORD) or self.keep(cache_folder() / "studies" / short_key(self.inputs), make)


def find_network(name: str) -> Path:
    """The file `name`, or else the record's network of that name."""
    if Path(name).is_file():
        return Path(name)
    for folder in (RECORD, RECORD / "convolutional"):
        if Path(name).name == name and (path := folder / f"{name}.safetensors").is_file():
            return path
    raise BadInput(f"{name}: no such file, nor a network of the record, whose names are like low-32-seed0")


def agrees(stored: Any, current: Fingerprint) -> bool:
    try:
        first, second = _flat(stored), _flat(current)
    except TypeError, ValueError:
        return False
    return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=TOLERANCE, equal_nan=True)


def _flat(fingerprint: Fingerprint) -> np.ndarray:
    parts = fingerprint.values() if isinstance(fingerprint, Mapping) else [fingerprint]
    return np.concatenate([np.asarray(part, float) for part in parts])


def short_key(data: Any) -> str:
    """A file name for JSON data."""
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:24]


def digest(arrays: Mapping[str, Any]) -> str:
    """A checksum of named arrays or CPU tensors, for an entry that is made from them."""
    return hashlib.sha256(save(_packed(arrays))).hexdigest()


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in ("cuebook", "numpy", "numba", "pillow", "scipy", "torch")}


def write_file(path: Path, contents: Contents) -> None:
    arrays, notes = _packed(contents.arrays), contents.notes | {"provenance": contents.provenance}
    notes |= {"format_version": FORMAT_VERSION}
    notes |= {"checksum": _checksum(arrays, json.loads(json.dumps(notes)))}
    beside = path.with_suffix(".json") if path.suffix == ".csv" else None
    with replacing_together(path, beside) as drafts:
        if beside:
            drafts[path].write_text(str(notes.pop("table")), encoding="utf-8")
        if beside or path.suffix == ".json":
            drafts[beside or path].write_text(json.dumps(notes) + "\n", encoding="utf-8")
        else:
            drafts[path].write_bytes(save(arrays, {name: json.dumps(note) for name, note in notes.items()}))


def read_file(path: Path, framework: str = "np") -> Contents:
    """A file of any release, current or not. With the framework "pt", its arrays are torch tensors."""
    if not path.is_file():
        raise BadInput(f"{path}: no such file")
    try:
        arrays, notes = _parse(path, framework)
        found = notes.get("format_version", 1)
        if found not in (1, FORMAT_VERSION):
            raise BadInput(f"format version {found} is not known to this release, which reads 1 and 2")
        # Damage to the version number must not switch the checksum off.
        if found == 1 and not {"checksum", "provenance"} <= notes.keys():
            return _from_version_1(path, arrays, notes)
        if notes.pop("checksum", None) != _checksum(_packed(arrays), notes):
            raise BadInput("it is damaged, or was edited: its checksum differs from that of its contents")
        del notes["format_version"]
        return Contents(arrays, provenance=dict(notes.pop("provenance")), notes=notes)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    except SafetensorError as error:
        raise BadInput(f"{path}: not a whole safetensors file ({error})") from error
    except (ValueError, TypeError, KeyError, FileNotFoundError) as error:
        raise BadInput(f"{path}: its metadata cannot be read ({error})") from error


def _parse(path: Path, framework: str) -> tuple[dict[str, Any], dict[str, Any]]:
    if path.suffix in (".json", ".csv") and framework == "np":
        notes = dict(json.loads(path.with_suffix(".json").read_bytes()))
        return {}, notes | ({"table": path.read_text(encoding="utf-8")} if path.suffix == ".csv" else {})
    with safe_open(path, framework) as file:
        arrays, texts = {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    if texts.get("format_version") == str(FORMAT_VERSION):
        return arrays, {name: json.loads(text) for name, text in texts.items()}
    # Version 1 has plain text beside its JSON, and so may a file from another program.
    return arrays, {
        name: json.loads(text) if name in _JSON_IN_VERSION_1 else text for name, text in texts.items()
    }


_JSON_IN_VERSION_1 = (
    "format_version",
    "settings",
    "provenance",
    "inputs",
    "fingerprint",
    "versions",
    "cpu_seconds",
)


def _from_version_1(path: Path, arrays: dict[str, Any], notes: dict[str, Any]) -> Contents:
    """Its provenance lay loose among the notes, and only some kinds of file had a checksum."""
    if "sha256" in notes and notes.pop("sha256") != digest(arrays):
        raise BadInput("it is damaged: its checksum differs from that of its tensors")
    loose = {name: notes.pop(name) for name in ("fingerprint", "versions", "cpu_seconds") if name in notes}
    # A checkpoint's inputs were in its name.
    named = notes.get("inputs", {"key": path.stem}) if "fingerprint" in loose else {}
    return Contents(arrays, notes, dict(notes.pop("provenance", {})) | loose | named)


def _packed(arrays: Mapping[str, Any]) -> Arrays:
    return {name: np.asarray(each, order="C") for name, each in arrays.items()}


def _checksum(arrays: Arrays, notes: Mapping[str, Any]) -> str:
    layout = {name: [each.dtype.str, each.shape] for name, each in arrays.items()}
    checksum = hashlib.sha256(json.dumps([notes, layout], sort_keys=True).encode())
    for name in sorted(arrays):
        checksum.update(arrays[name].data)
    return checksum.hexdigest()
