"""A chapter's source and its notebook: which of them was edited, and saving a run without losing an edit.

A notebook that we write holds the digest of its cells. The file whose cells no longer have it was edited.
"""

import itertools
import shlex
from dataclasses import dataclass
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode

from lib.book.notebooks import digest, digest_when_written, read_executed, read_notebook
from lib.errors import BadInput
from lib.files import replacing

FORMAT = "py:percent"


@dataclass(frozen=True)
class Draft:
    """A chapter as last edited. `text` is its source, or what its source becomes with the notebook's edit."""

    source: Path
    text: str
    # The digest of the notebook's cells as they were found, if it could be read.
    found: str | None
    from_notebook: bool = False
    remark: str = ""

    @classmethod
    def read(cls, source: Path) -> Draft:
        text, path = source.read_text(encoding="utf-8"), source.with_suffix(".ipynb")
        notebook, cells = readable(path), jupytext.reads(text, FORMAT)
        if notebook is None:
            return cls(source, text, None)
        found, written = digest(notebook), digest_when_written(notebook)
        if found in (written, digest(cells)):
            return cls(source, text, found)
        if written is None:
            remark = (
                f"{path.name} has other cells than {source.name}, and does not say which was edited. "
                f"The source is run; to run the notebook's cells, first `{_conversion(path, source)}`"
            )
            return cls(source, text, found, remark=remark)
        if written != digest(cells):
            raise BadInput(
                f"both {source} and {path.name} were edited: see how they differ with "
                f"`jupytext --diff {shlex.join(map(str, (source, path)))}`, "
                f"put what you want to keep into {source.name}, and delete {path.name}"
            )
        # The source keeps its own header, or its lack of one.
        notebook.metadata = cells.metadata
        remark = f"running {path.name}, which has an edit that {source.name} lacks"
        return cls(source, jupytext.writes(notebook, FORMAT), found, True, remark)

    def cells(self) -> NotebookNode:
        return jupytext.reads(self.text, FORMAT)

    def update(self, executed: NotebookNode) -> list[str]:
        """Make this draft and its run the chapter's two files. Returns what the user should be told."""
        path = self.source.with_suffix(".ipynb")
        now = Draft.read(self.source)
        # A source that was edited meanwhile is simply ahead of its notebook, as after any edit.
        if now.found != self.found or (self.from_notebook and now != self):
            raise BadInput(f"{path} was edited while it ran, and is left as it is: run it again")
        news = _keep_unknown_cells(path, executed)
        if self.from_notebook:
            with replacing(self.source) as draft:
                draft.write_text(self.text, encoding="utf-8")
            news.append(f"the notebook's edit is now in {self.source}")
        write_notebook(executed, path)
        self.source.touch()  # JupyterLab refuses a paired notebook that is newer than its source
        return news


def check_in_step(source: Path) -> None:
    """Refuse a chapter whose notebook is missing, not executed, or has other cells than its source."""
    path, advice = source.with_suffix(".ipynb"), f"run `cuebook run {source.stem} --update`"
    if not source.exists():
        raise BadInput(f"{source} is missing: make it with `{_conversion(path, source)}`")
    draft = Draft.read(source)
    try:
        if not path.exists():
            raise BadInput(f"{path} is missing")
        if draft.from_notebook:
            advice += ", which carries the notebook's edit into the source"
        elif draft.remark:
            advice += f". {draft.remark}"
        if draft.from_notebook or digest(read_executed(path)) != digest(draft.cells()):
            raise BadInput(f"{path} is out of step with {source.name}")
    except BadInput as error:
        raise BadInput(f"{error}: {advice}") from error


def check_unedited(path: Path) -> None:
    """Refuse to replace the notebook of an earlier run if it was edited since."""
    notebook = readable(path)
    if notebook and digest_when_written(notebook) not in (None, digest(notebook)):
        raise BadInput(
            f"{path} was edited, and this run would replace it: rename it, or choose another --out"
        )


def save_run(executed: NotebookNode, path: Path) -> list[str]:
    """Write a run into a folder of runs. Returns what the user should be told."""
    check_unedited(path)
    news = _keep_unknown_cells(path, executed)
    write_notebook(executed, path)
    return news


def _keep_unknown_cells(path: Path, executed: NotebookNode) -> list[str]:
    """Copy a file that is about to be replaced, unless we wrote its cells or the new notebook has them."""
    old = readable(path)
    if not path.exists() or (old and digest(old) in (digest_when_written(old), digest(executed))):
        return []
    copies = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
    copy = next(each for each in copies if not each.exists())
    with replacing(copy) as draft:
        draft.write_bytes(path.read_bytes())
    return [f"the old notebook may hold an edit that the new one lacks, so it is kept as {copy}"]


def readable(path: Path) -> NotebookNode | None:
    try:
        return read_notebook(path)
    except BadInput, FileNotFoundError:
        return None


def write_notebook(notebook: NotebookNode, path: Path) -> None:
    with replacing(path) as draft:
        nbformat.write(notebook, draft)


def _conversion(notebook: Path, source: Path) -> str:
    options = ["--to", FORMAT, "--opt", "notebook_metadata_filter=-all"]
    return shlex.join(["jupytext", *options, "--output", str(source), str(notebook)])
