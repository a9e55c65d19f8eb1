"""Moving a finished site into the user's folder: all of it or none, and over no file but our own."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lib.errors import BadInput
from lib.files import replacing_together

FRONT_PAGE = "index.html"
PDF = "cuebook.pdf"
# A line for each file that we wrote, with its checksum, so that we know it from one written or edited since.
MANIFEST = ".cuebook-files"


def check_ours(out: Path, names: Iterable[str]) -> dict[str, str]:
    """Refuse to write these files over someone else's. Returns the checksums of what we wrote before."""
    ours = _written_before(out)
    for name in names:
        if os.path.lexists(path := out / name) and not (path.is_file() and ours.get(name) == _checksum(path)):
            raise BadInput(
                f"the book would overwrite {path}, which it did not write or which has changed since: "
                "choose another --out"
            )
    return ours


def publish(site: Path, out: Path) -> None:
    new = _checksums(site, site.rglob("*"))
    ours = check_ours(out, new)
    changed = [name for name in new if ours.get(name) != new[name] or not (out / name).exists()]
    lines = (f"{checksum}  {name}\n" for name, checksum in sorted((ours | new).items()))
    new_folders = {out / up for name in changed for up in Path(name).parents if not (out / up).exists()}
    try:
        with replacing_together(out / MANIFEST, *(out / name for name in changed)) as drafts:
            drafts[out / MANIFEST].write_text("".join(lines), encoding="utf-8")
            for name in changed:
                shutil.copyfile(site / name, drafts[out / name])
    except BaseException:
        for folder in sorted(new_folders, reverse=True):
            with suppress(OSError):
                folder.rmdir()
        raise


def _written_before(out: Path) -> dict[str, str]:
    if (out / MANIFEST).is_file():
        lines = (out / MANIFEST).read_text(encoding="utf-8", errors="replace").splitlines()
        return {name: checksum for checksum, _, name in (line.partition("  ") for line in lines)}
    # Version 0.2 kept no list. Its sites have our notebook scripts, and a front page that leads to the book.
    if any(out.glob("_sources/chapters/*.ipynb.js")) and _holds(out / FRONT_PAGE, b"url=book/index.html"):
        folders = ("_downloads", "_images", "_sources", "_static", "book", "chapters")
        names = [".buildinfo", FRONT_PAGE, "genindex.html", "objects.inv", "search.html", "searchindex.js"]
        names += [PDF] * _holds(out / PDF, b"/Producer (Skia/PDF")
        inside = [path for folder in folders for path in (out / folder).rglob("*")]
        return _checksums(out, [*inside, *(out / name for name in names)])
    return {}


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and content in path.read_bytes()


def _checksums(folder: Path, paths: Iterable[Path]) -> dict[str, str]:
    return {path.relative_to(folder).as_posix(): _checksum(path) for path in paths if path.is_file()}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
