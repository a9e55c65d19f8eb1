import json
import shutil

import pytest

from tests.book.conftest import TINY

FAILS = '# %% tags=["parameters"]\ndivisor = 1\n\n# %%\n1 / divisor\n'


@pytest.fixture(scope="module")
def book(make_book, executed_once):
    """Two chapters. The second ships a copy of the first one's notebook."""
    book = make_book(tiny=TINY, fails=FAILS)
    for name in book.chapters():
        shutil.copy(executed_once.notebook("tiny"), book.chapter_folder / f"{name}.ipynb")
    return book


def refused(cuebook, book, folder):
    """The line with which both commands refuse the folder."""
    (result,) = {
        cuebook(book, "claims", "--from", folder),
        cuebook(book, "build", "--from", folder, "--out", folder / "html"),
    }
    status, out, err = result
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert not (folder / "html").exists()
    return err


def test_a_folder_with_no_chapter_is_refused(cuebook, book, tmp_path):
    (tmp_path / "mine.ipynb").write_text("{}")
    assert "holds no chapter" in refused(cuebook, book, tmp_path)


def test_a_failed_run_is_refused_until_its_chapters_finish(cuebook, book, tmp_path):
    assert cuebook(book, "run", "--out", tmp_path)[0] == 0
    assert cuebook(book, "run", "--jobs", 1, "-p", "divisor", 0, "--out", tmp_path)[0] == 1
    assert len(list(tmp_path.glob("*.ipynb"))) == 2
    assert cuebook(book, "run", "tiny", "--out", tmp_path)[0] == 0
    assert f"`cuebook run fails --out {tmp_path}`" in refused(cuebook, book, tmp_path)
    assert cuebook(book, "run", "fails", "--out", tmp_path)[0] == 0
    status, out, err = cuebook(book, "claims", "--from", tmp_path)
    assert (status, err) == (0, "")
    assert "shipped" not in out


def test_the_shipped_chapters_beside_a_partial_run_are_named(cuebook, book, tmp_path):
    shutil.copy(book.notebook("tiny"), tmp_path)
    status, out, err = cuebook(book, "claims", "--from", tmp_path)
    assert status == 0
    assert err.endswith("shipped results: fails.\n")
    assert "fails is the shipped chapter" in out
    assert "tiny is the shipped chapter" not in out
    findings = json.loads(cuebook(book, "claims", "--from", tmp_path, "--json")[1])
    assert {(each["chapter"], each["shipped"]) for each in findings} == {("tiny", False), ("fails", True)}


def test_neither_a_run_nor_its_site_becomes_a_category_of_its_images(
    cuebook, make_book, tmp_path, monkeypatch
):
    book = make_book(reads='# %% tags=["parameters"]\ndata: str | None = None\n')
    monkeypatch.setattr("lib.cli.book.render", lambda run, out, *_: out)
    (tmp_path / "images/cat").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "images")
    assert cuebook(book, "run", "-p", "data", ".", "--out", "../run")[0] == 0
    for command in (["run", "-p", "data", "."], ["build", "--from", "../run"]):
        status, _, err = cuebook(book, *command)
        assert status == 2 and "would become part of the images" in err
    assert [path.name for path in (tmp_path / "images").iterdir()] == ["cat"]
    monkeypatch.chdir(tmp_path)
    assert cuebook(book, "build", "--from", "run")[0] == 0
