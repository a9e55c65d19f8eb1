"""The notebooks that `build` and `claims` report: those of a run, and shipped ones for the rest."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode

from lib.book.layout import Book
from lib.book.notebooks import read_executed
from lib.errors import BadInput


def unfinished_mark(folder: Path, chapter: str) -> Path:
    """This file exists from the start of a run until the chapter's notebook is written."""
    return folder / f"{chapter}.unfinished"


@dataclass(frozen=True)
class Run:
    book: Book
    folder: Path | None
    notebooks: dict[str, NotebookNode]
    shipped: list[str]

    @classmethod
    def read(cls, book: Book, folder: Path | None = None) -> Run:
        """Refuses a folder in which old or shipped results would pass for those of a run that failed."""
        chapters = book.chapters()
        shipped = [each for each in chapters if not (folder and (folder / f"{each}.ipynb").exists())]
        if folder and (unfinished := [each for each in chapters if unfinished_mark(folder, each).exists()]):
            again = shlex.join(["cuebook", "run", *unfinished, "--out", str(folder)])
            raise BadInput(
                f"the run in {folder} failed, was interrupted or is still going: "
                f"finish it with `{again}` and any -p that it had"
            )
        if folder and shipped == chapters:
            raise BadInput(f"{folder} holds no chapter: --from takes the --out of `cuebook run`")
        return cls(
            book, folder, {each: read_executed(book.notebook(each, folder)) for each in chapters}, shipped
        )

    @property
    def filled_in(self) -> list[str]:
        """The chapters that the folder lacks. Without a folder nothing is lacking."""
        return self.shipped if self.folder else []
