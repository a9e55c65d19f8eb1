import errno
import resource
import shutil
import subprocess
import sys

import pytest

from lib.book.publish import MANIFEST, PDF, publish
from lib.book.render import render
from lib.book.runs import Run
from lib.errors import BadInput

CHROMIUMS_PDF = b"%PDF-1.4\n/Producer (Skia/PDF m140)"


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def built(executed_once, tmp_path_factory):
    return render(Run.read(executed_once), tmp_path_factory.mktemp("built")).parent


@pytest.fixture
def out(built, tmp_path):
    """An earlier site of ours."""
    return shutil.copytree(built, tmp_path / "out")


@pytest.fixture
def site(tmp_path):
    """The next site, ready to publish."""
    (tmp_path / "site/book").mkdir(parents=True)
    for name in (".buildinfo", "index.html", "book/index.html", PDF):
        (tmp_path / "site" / name).write_text("new")
    return tmp_path / "site"


@pytest.mark.parametrize("names", [[".buildinfo", "index.html"], ["book/index.html"], [PDF]])
def test_someone_elses_files_are_not_overwritten(site, tmp_path, names):
    (tmp_path / "theirs/book").mkdir(parents=True)
    for name in names:
        (tmp_path / "theirs" / name).write_text("mine")
    before = files(tmp_path / "theirs")
    with pytest.raises(BadInput, match="would overwrite"):
        publish(site, tmp_path / "theirs")
    assert files(tmp_path / "theirs") == before


@pytest.mark.parametrize("has_manifest", [True, False])
@pytest.mark.parametrize("name", ["index.html", PDF])
def test_nor_are_those_put_into_our_site(site, out, name, has_manifest):
    if not has_manifest:
        (out / MANIFEST).unlink()
    (out / name).write_text("mine")
    before = files(out)
    with pytest.raises(BadInput, match="would overwrite"):
        publish(site, out)
    assert files(out) == before


@pytest.mark.parametrize("by_version_0_2", [False, True])
def test_our_own_site_is_replaced_again_and_again(site, out, by_version_0_2):
    if by_version_0_2:
        (out / MANIFEST).unlink()
        (out / PDF).write_bytes(CHROMIUMS_PDF)
    (out / "book/notes.txt").write_text("mine")
    pdf = (site / PDF).rename(site.parent / PDF)
    publish(site, out)
    pdf.rename(site / PDF)
    (site / "book/index.html").write_text("newer")
    publish(site, out)
    texts = [(out / name).read_text() for name in ("index.html", "book/index.html", PDF, "book/notes.txt")]
    assert texts == ["new", "newer", "new", "mine"]


def test_a_full_output_disk_leaves_the_earlier_site(cuebook, tiny, out, monkeypatch):
    (tiny.root / "book/index.md").write_text((tiny.root / "book/index.md").read_text() + "\nMore.\n")
    before, copy, copied = files(out), shutil.copyfile, []

    def copy_one_file(source, target, **options):
        if str(target).startswith(str(out)):
            copied.append(target)
            if len(copied) > 1:
                target.touch()
                raise OSError(errno.ENOSPC, "No space left on device", str(source), None, str(target))
        return copy(source, target, **options)

    monkeypatch.setattr(shutil, "copyfile", copy_one_file)
    line = f"cuebook: cannot write the book to {out}: No space left on device\n"
    assert cuebook(tiny, "build", "--out", out) == (2, "", line)
    assert files(out) == before
    assert cuebook(tiny, "build", "--out", out / "new")[0] == 2
    assert not list((out / "new").iterdir())


# The first stops our own copying, and the second Sphinx's.
@pytest.mark.parametrize("largest_file", [1000, 200_000])
def test_a_full_temporary_disk_is_one_line_and_leaves_the_earlier_site(tiny, out, largest_file):
    program = (
        "import functools, pathlib, sys, lib.cli.book as book, lib.cli\n"
        "book.Book = functools.partial(book.Book, pathlib.Path(sys.argv[1]))\n"
        "lib.cli.main(['build', '--out', sys.argv[2]])"
    )
    before = files(out)
    done = subprocess.run(
        [sys.executable, "-B", "-c", program, tiny.root, out],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert "temporary folder" in done.stderr
    assert files(out) == before
