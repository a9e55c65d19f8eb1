import os
import subprocess
import sys

import jupytext
import pytest

from lib.book.runner import run_chapters
from tests.book.conftest import DRAWN


def validate(book, *options, drift=0):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "lib.book.nbval_plugin",
        "--nbval",
        "--nbval-current-env",
    ]
    env = os.environ | {"DRIFT": str(drift)}
    return subprocess.run(
        [*command, *options, "chapters"], cwd=book.root, env=env, capture_output=True, text=True
    )


def test_drift_within_tolerance_passes(tiny):
    run = validate(tiny, drift=0.9)
    assert run.returncode == 0, run.stdout
    assert "4 passed" in run.stdout


def test_a_changed_result_fails(tiny):
    run = validate(tiny, drift=1.5)
    assert run.returncode == 1
    assert "score was 41.5, and is now 43.0" in run.stdout


def test_a_changed_verdict_fails_although_its_estimate_is_within_tolerance(tiny):
    run = validate(tiny, drift=-0.75)
    assert "a.close.verdict was 'supported', and is now 'contradicted'" in run.stdout
    assert "1 failed, 3 passed" in run.stdout


def test_changed_printed_text_fails(tiny):
    path = tiny.notebook("tiny")
    path.write_text(path.read_text().replace('"plain\\n"', '"fancy\\n"'))
    assert "1 failed, 3 passed" in validate(tiny).stdout


def test_a_users_settings_and_long_temporary_folder_change_nothing(make_book, monkeypatch, meddle):
    book = make_book(drawn=DRAWN)
    monkeypatch.chdir(book.chapter_folder)
    run_chapters(book, ["drawn"], {}, book.chapter_folder)
    meddle(book.chapter_folder)
    run = validate(book)
    assert "2 passed" in run.stdout, run.stdout


def never_executed(source):
    jupytext.write(jupytext.read(source), source.with_suffix(".ipynb"))


def edited(source):
    source.write_text(source.read_text().replace("41.5", "50"))


def without_notebook(source):
    source.with_suffix(".ipynb").unlink()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(never_executed, "was not executed"), (edited, "is out of step"), (without_notebook, "is missing")],
)
def test_a_notebook_that_is_not_the_run_of_its_source_fails(tiny, spoil, message):
    spoil(tiny.source("tiny"))
    run = validate(tiny, "-k", "not Cell")
    assert run.returncode == 1
    assert f"tiny.ipynb {message}" in run.stdout
