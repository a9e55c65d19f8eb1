import functools
import shutil
import tempfile

import pytest

from lib.book.layout import CONFIG, TOC, Book
from lib.book.runner import run_chapters
from lib.cli import main

# Its results can be moved from outside, as a change in `lib` would move them.
TINY = """\
# %% [markdown]
# # A tiny chapter
# After {cite:t}`thorat2018`, with $x^2$.

# %% tags=["parameters"]
seeds = 3
label = "plain"

# %% tags=["hide-input"]
import os
import sys

import matplotlib.pyplot as plt
import pandas as pd

from lib.claims import Above, Claim, judge_seeds
from lib.results import report, report_claims, show_figure

drift = float(os.environ.get("DRIFT", 0))
print("progress", os.getpid(), file=sys.stderr)
print(label)
report("score", 41.5 + drift, tolerance=1)

# %%
claims = [Claim("z.clear", "It is <large>.", "p. 1", Above(0)), Claim("a.close", "Just.", "p. 2", Above(9.5))]
report_claims([judge_seeds(claim, [10 + drift] * seeds) for claim in claims], tolerance=1)
table = pd.DataFrame({"Δ": [1.5 + drift]})
show_figure("line", plt.figure(), caption="A **blank** page.", alt='Nothing: "at all"', table=table)

# %% [markdown]
# The score is {glue:text}`score`, which is {glue:text}`z.clear.verdict`. See {numref}`line`.
"""
# It shows whatever a user's settings could change.
DRAWN = """\
# %%
from pathlib import Path

import matplotlib.pyplot as plt

from lib.results import show_figure
from lib.style import use_style

use_style()
figure, panel = plt.subplots()
panel.imshow([[0, 1], [2, 3]])
show_figure("image", figure, caption="Four greys.", alt="Four greys.")
print(Path.cwd().name, plt.get_backend(), plt.rcParams["image.origin"], plt.rcParams["axes.facecolor"])
"""
FRONT = """\
# Front

It scored {result}`tiny:score`. Of {claim-count}`all` claims, {claim-count}`paper supported` hold,
{claim-count}`tiny contradicted` fail and {claim-count}`ours` are ours.

```{result-figure} line
Once more.
```

```{scoreboard}
```

```{bibliography}
```
"""


@pytest.fixture(scope="session")
def make_book(tmp_path_factory):
    """A book with the project's configuration and the given chapters."""

    def make(**chapters):
        book = Book(tmp_path_factory.mktemp("book"))
        book.chapter_folder.mkdir()
        shutil.copy(Book().root / CONFIG, book.root)
        shutil.copytree(Book().root / "book", book.root / "book", ignore=shutil.ignore_patterns("*.md"))
        (book.root / "book/index.md").write_text(FRONT)
        files = "".join(f"  - file: chapters/{name}\n" for name in chapters)
        (book.root / TOC).write_text(f"format: jb-book\nroot: book/index\nchapters:\n{files}")
        for name, source in chapters.items():
            book.source(name).write_text(source)
        return book

    return make


@pytest.fixture(scope="session")
def executed_once(make_book):
    book = make_book(tiny=TINY)
    run_chapters(book, ["tiny"], {}, book.chapter_folder)
    return book


@pytest.fixture
def tiny(executed_once, tmp_path):
    """A copy of a book of one executed chapter, for a test to spoil."""
    return Book(shutil.copytree(executed_once.root, tmp_path / "tiny"))


@pytest.fixture
def cuebook(monkeypatch, capsys):
    """Runs the command on a book, and returns its status, stdout and stderr."""

    def run(book, *arguments):
        monkeypatch.setattr("lib.cli.book.Book", functools.partial(Book, book.root))
        capsys.readouterr()
        try:
            main(list(map(str, arguments)))
        except SystemExit as stopped:
            return stopped.code, *capsys.readouterr()
        return 0, *capsys.readouterr()

    return run


@pytest.fixture
def meddle(tmp_path, monkeypatch):
    """Sets up a user with a long TMPDIR, and settings for matplotlib and IPython wherever those look."""

    def set_up(working_folder):
        home = tmp_path / ("home" * 25)
        profile = home / ".ipython/profile_default"
        (profile / "startup").mkdir(parents=True)
        code = "import os, matplotlib.style; os.chdir('/'); matplotlib.style.use('dark_background')"
        (profile / "startup/mine.py").write_text(code)
        (profile / "ipython_kernel_config.py").write_text(f"c.IPKernelApp.exec_lines = [{code!r}]")
        for folder in (home, working_folder):
            (folder / "matplotlibrc").write_text("image.origin: lower\ntext.usetex: True\nbackend: pgf\n")
        settings = {
            "TMPDIR": home,
            "IPYTHONDIR": profile.parent,
            "PYTHONSTARTUP": profile / "startup/mine.py",
            "MATPLOTLIBRC": home,
            "MPLBACKEND": "module://not_installed",
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.setattr(tempfile, "tempdir", None)

    return set_up
