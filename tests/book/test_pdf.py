"""Printing itself needs a browser, and is tested in tests/site."""

import pytest

from lib.book.pdf import PrintFailed, print_page
from lib.cli import main


@pytest.mark.parametrize(("named", "advice"), [("", "apt install chromium"), ("nowhere", "is not a program")])
def test_without_chromium_nothing_is_built_and_one_line_says_why(
    tmp_path, monkeypatch, capsys, named, advice
):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUEBOOK_CHROMIUM", named)
    with pytest.raises(SystemExit, match="2"):
        main(["build", "--pdf", "--out", str(tmp_path / "site")])
    (line,) = capsys.readouterr().err.splitlines()
    assert advice in line
    assert not list(tmp_path.iterdir())


def test_a_browser_that_writes_nothing_is_a_failure(tmp_path):
    with pytest.raises(PrintFailed, match="wrote no PDF"):
        print_page("true", tmp_path / "page.html")
