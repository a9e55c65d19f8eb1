"""Where the book's files are, and which chapters it has."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from lib.errors import BadInput

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the book inside the package; a clone has it beside the package.
SHIPPED = PACKAGE / "shipped"
ROOT = SHIPPED if SHIPPED.is_dir() else PACKAGE.parent
CONFIG = "_config.yml"
TOC = "book/_toc.yml"
BIBLIOGRAPHY = "book/references.bib"
CHAPTERS = "chapters"


@dataclass(frozen=True)
class Book:
    root: Path = ROOT

    @property
    def chapter_folder(self) -> Path:
        return self.root / CHAPTERS

    def pages(self) -> list[str]:
        """Every page's path without its suffix, in the order of the table of contents."""
        return list(_pages(yaml.safe_load((self.root / TOC).read_text(encoding="utf-8"))))

    def chapters(self) -> list[str]:
        """The chapters' names, in the book's order."""
        return [page.stem for page in map(Path, self.pages()) if page.parent.name == CHAPTERS]

    def select(self, wanted: Iterable[str]) -> list[str]:
        """The chapters that a user named, by name or by file, in the book's order. None named means all."""
        known = self.chapters()
        names = {Path(name).stem for name in wanted}
        if unknown := names.difference(known):
            raise BadInput(
                f"unknown chapter {', '.join(sorted(unknown))}; the chapters are {', '.join(known)}"
            )
        return [name for name in known if name in names or not names]

    def source(self, chapter: str) -> Path:
        return self.chapter_folder / f"{chapter}.py"

    def notebook(self, chapter: str, executed: Path | None = None) -> Path:
        """The chapter's notebook in the folder `executed` if it is there, or else the shipped one."""
        for folder in (executed, self.chapter_folder):
            if folder and (path := folder / f"{chapter}.ipynb").exists():
                return path
        raise BadInput(f"chapter {chapter} has no notebook: run `cuebook run {chapter} --update`")


def _pages(toc: Any) -> Iterator[str]:
    if isinstance(toc, dict):
        yield from (toc[key] for key in ("root", "file") if key in toc)
        toc = list(toc.values())
    if isinstance(toc, list):
        for part in toc:
            yield from _pages(part)
