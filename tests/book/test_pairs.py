import re
import shlex
import subprocess
import sys

import jupytext
import nbformat
import pytest

from lib.book.layout import Book
from lib.book.notebooks import digest, read_executed
from lib.book.pairs import Draft, check_in_step
from lib.book.runner import run_chapters
from lib.errors import BadInput

# While it runs, this chapter edits the file that EDIT names.
SOURCE = """\
# %% [markdown]
# # First words

# %% tags=["hide-input"]
import os
from pathlib import Path

if name := os.environ.get("EDIT"):
    Path(name).write_text(Path(name).read_text().replace("# First" + " words", "# Late words"))
print(1 + 1)
"""


@pytest.fixture(scope="module")
def written(make_book):
    book = make_book(pair=SOURCE)
    run_chapters(book, ["pair"], {}, book.chapter_folder)
    return book.notebook("pair").read_bytes()


@pytest.fixture
def book(make_book, written):
    book = make_book(pair=SOURCE)
    (book.chapter_folder / "pair.ipynb").write_bytes(written)
    return book


def edit(path, old="1 + 1", new="1 + 2"):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def drop_digest(path):
    notebook = nbformat.read(path, 4)
    del notebook.metadata["cuebook"]
    nbformat.write(notebook, path)


def files(book):
    return {path.name: path.read_bytes() for path in book.chapter_folder.iterdir()}


def advice(book):
    """The commands that nbval's check names."""
    with pytest.raises(BadInput) as refusal:
        check_in_step(book.source("pair"))
    return [shlex.split(command) for command in re.findall("`(.*?)`", str(refusal.value))]


def module(command):
    return subprocess.run([sys.executable, "-m", *command], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("suffix", [".py", ".ipynb"])
def test_nbvals_advice_brings_an_edit_on_either_side_into_both(cuebook, book, suffix):
    edit(book.source("pair").with_suffix(suffix))
    ((_, *command),) = advice(book)
    assert cuebook(book, *command)[0] == 0
    assert book.source("pair").read_text() == SOURCE.replace("1 + 1", "1 + 2")
    assert read_executed(book.notebook("pair")).cells[1].outputs[0].text == "3\n"
    assert set(files(book)) == {"pair.py", "pair.ipynb"}
    check_in_step(book.source("pair"))


def test_a_plain_run_takes_the_notebooks_edit_and_changes_neither_file(cuebook, book, tmp_path):
    edit(book.notebook("pair"))
    before = files(book)
    assert "running pair.ipynb" in cuebook(book, "run", "--out", tmp_path)[2]
    assert read_executed(tmp_path / "pair.ipynb").cells[1].outputs[0].text == "3\n"
    assert files(book) == before


def test_edits_on_both_sides_are_refused(cuebook, book, tmp_path):
    edit(book.notebook("pair"))
    edit(book.source("pair"), "# # First", "# # Other")
    before = files(book)
    for options in (["--update"], ["--out", tmp_path]):
        status, _, err = cuebook(book, "run", *options)
        assert (status, err.count("\n")) == (2, 1)
    assert files(book) == before
    (command,) = advice(book)
    assert {"+print(1 + 2)", "-# # Other words"} <= set(module(command).splitlines())


def test_the_same_edit_on_both_sides_is_in_step_as_is_a_notebook_without_a_digest(book):
    for path in (book.source("pair"), book.notebook("pair")):
        edit(path, "# First words", "# New words")
    check_in_step(book.source("pair"))
    drop_digest(book.notebook("pair"))
    check_in_step(book.source("pair"))


@pytest.mark.parametrize(
    ("before", "during", "status"),
    [
        (None, ".py", 0),
        (None, ".ipynb", 2),
        (".py", ".ipynb", 2),
        (".ipynb", ".py", 2),
        (".ipynb", ".ipynb", 2),
    ],
)
def test_an_edit_made_while_the_chapter_runs_stays(cuebook, book, monkeypatch, before, during, status):
    source = book.source("pair")
    if before:
        edit(source.with_suffix(before))
    monkeypatch.setenv("EDIT", str(source.with_suffix(during)))
    assert cuebook(book, "run", "--update")[0] == status
    assert "# First words" not in source.with_suffix(during).read_text()
    assert not before or "1 + 2" in source.with_suffix(before).read_text()
    if not before:
        assert Draft.read(source).cells().cells[0].source == "# Late words"


def test_a_differing_notebook_without_a_digest_is_kept(cuebook, book):
    path = book.notebook("pair")
    edit(path)
    drop_digest(path)
    edited = path.read_bytes()
    status, _, err = cuebook(book, "run", "--update")
    assert status == 0
    assert f"kept as {path}.1.bak" in err
    assert files(book)["pair.ipynb.1.bak"] == edited


def test_the_advice_for_a_notebook_without_a_digest_carries_its_edit_over(book):
    edit(book.notebook("pair"))
    drop_digest(book.notebook("pair"))
    module(advice(book)[-1])
    assert book.source("pair").read_text() == SOURCE.replace("1 + 1", "1 + 2")


def test_a_pasted_picture_which_no_source_can_hold_is_kept(cuebook, book):
    notebook = nbformat.read(book.notebook("pair"), 4)
    notebook.cells[0].attachments = {"mine.png": {"image/png": "bWluZQ=="}}
    nbformat.write(notebook, book.notebook("pair"))
    assert cuebook(book, "run", "--update")[0] == 0
    assert b"bWluZQ==" in files(book)["pair.ipynb.1.bak"]


@pytest.mark.parametrize("while_running", [False, True])
def test_an_edited_notebook_in_the_output_folder_is_not_replaced(
    cuebook, book, written, tmp_path, monkeypatch, while_running
):
    path = tmp_path / "pair.ipynb"
    path.write_bytes(written)
    if while_running:
        monkeypatch.setenv("EDIT", str(path))
    else:
        edit(path, '"# First words"', '"# Late words"')
    status, _, err = cuebook(book, "run", "--out", tmp_path)
    assert status == 2
    assert ("started" in err) == while_running
    assert nbformat.read(path, 4).cells[0].source == "# Late words"


@pytest.mark.parametrize("chapter", Book().chapters())
def test_carrying_an_edit_over_would_change_no_other_cell(chapter):
    notebook = read_executed(Book().notebook(chapter))
    assert digest(jupytext.reads(jupytext.writes(notebook, "py:percent"), "py:percent")) == digest(notebook)
