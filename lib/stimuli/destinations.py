"""Where a command may write: never on what it reads, nor where its next run would read the output."""

import os
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path

from lib.errors import BadInput
from lib.files import cache_folder, check_writable
from lib.stimuli.arrays import is_mnist_file, mnist_files
from lib.stimuli.pictures import is_picture, is_read, list_folder, list_pictures

# What an output is, beside a file with a given suffix.
ANY_FILE, FOLDER = "", "/"


def check_outputs(
    outputs: Mapping[str, tuple[Path | None, str]],
    files: Mapping[str, Path | None] | None = None,
    data: str | Path | None = None,
    shapes: str | Path | None = None,
) -> None:
    """Refuse, before any work, outputs that are misnamed, would harm an input or could not be written.

    `outputs` gives each option's path with its suffix, `ANY_FILE` or `FOLDER`. The inputs are `files`, by
    their options, and what `load_images` and `load_shapes` read of `data` and `shapes`.
    """
    given = {option: (path, kind) for option, (path, kind) in outputs.items() if path}
    inputs = [(name, path.expanduser()) for name, path in (files or {}).items() if path]
    for option, (path, kind) in given.items():
        if kind not in (ANY_FILE, FOLDER) and path.suffix.lower() != kind:
            raise BadInput(f"{option} must end in {kind}, not {path}")
    if shapes:
        folder = Path(shapes).expanduser()
        inputs += [("--shapes", picture) for picture in list_pictures(folder)]
        for option, (path, kind) in given.items():
            if kind != FOLDER and is_picture(path) and _places(path).get(_identity(folder)) == (path.name,):
                raise BadInput(f"{option} {path} would count as one of the shapes in {folder}")
    if source := data or os.environ.get("CUEBOOK_DATA"):
        read = _check_images(given, Path(source).expanduser())
        inputs += [("--data" if data else "CUEBOOK_DATA", path) for path in read]
    taken = {_identity(path): f"{name} {path}" for name, path in inputs}
    for option, (path, _) in reversed(given.items()):
        others = {_identity(other): f"{name} {other}" for name, (other, _) in given.items() if name != option}
        for place, steps in _places(path).items():
            if victim := taken.get(place) or others.get(place):
                raise BadInput(f"{option} would {'be inside' if steps else 'overwrite'} {victim}")
    for path, kind in given.values():  # last, because this makes their folders
        if kind != FOLDER:
            check_writable(path)


def _check_images(outputs: Mapping[str, tuple[Path, str]], source: Path) -> list[Path]:
    """Refuse what would join the images in `source`. Return the other paths that reading them opens."""
    folder = source.parent if source.is_file() and is_mnist_file(source) else source
    if not folder.is_dir():
        return [source]
    # Beside MNIST-format files no subfolder is read. Otherwise each is, but no loose file.
    mnist = mnist_files(list_folder(folder)[1])
    for option, (path, kind) in {**outputs, "CUEBOOK_CACHE": (cache_folder(), FOLDER)}.items():
        if (steps := _places(path).get(_identity(folder))) is None or not all(map(is_read, steps)):
            continue
        loose = len(steps) == 1 and kind != FOLDER
        if is_mnist_file(path) if loose else not mnist:
            raise BadInput(f"{option} {path} would become part of the images in {folder}: put it elsewhere")
    seen = {folder.resolve(), *folder.resolve().parents}
    return mnist or [link for each in list_folder(folder)[0] for link in _links(each, seen)]


def _links(path: Path, seen: set[Path]) -> Iterator[Path]:
    """The links at or below a folder, through which the images reach outside it."""
    if path.is_dir() and path.resolve() in seen:
        return
    if path.is_symlink():
        yield path
    if path.is_dir():
        seen.add(path.resolve())
        with os.scandir(path) as entries:
            further = [each for each in entries if each.is_symlink() or each.is_dir()]
        for entry in further:
            if is_read(entry.name):
                yield from _links(Path(entry), seen)


def _places(path: Path) -> dict[Hashable, tuple[str, ...]]:
    """`path` and each folder above it, by `_identity`, with the names that lead from there down to it.

    A link counts both where it lies and where it leads.
    """
    lies = Path(os.path.normpath(Path(os.path.realpath(path.parent), path.name)))
    ends = Path(os.path.realpath(path)), lies
    return {_identity(above): end.relative_to(above).parts for end in ends for above in (end, *end.parents)}


def _identity(path: Path) -> Hashable:
    """The same for every spelling of a file or folder."""
    if not path.exists():
        return os.path.realpath(path)
    found = path.stat()
    return found.st_dev, found.st_ino
