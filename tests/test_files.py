import itertools
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pandas.io.parsers.readers import STR_NA_VALUES

from lib.errors import BadInput
from lib.files import check_writable, replacing, replacing_together, written_as_csv


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError("disk full")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("move", range(5))
def test_an_interrupt_at_any_move_leaves_all_the_old_files(tmp_path, monkeypatch, move, after):
    old = {tmp_path / "a.csv": "old", tmp_path / "c.npz": "old"}
    for path, text in old.items():
        path.write_text(text)
    moves, replace = itertools.count(), Path.replace

    def interrupted(source, target):
        now = next(moves) == move
        if after or not now:
            replace(source, target)
        # What a kill would leave.
        assert len({path.read_text() for path in tmp_path.glob("[!.]*")}) <= 1
        if now:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt), replacing_together(*old, None, tmp_path / "b.txt") as drafts:
        for draft in drafts.values():
            draft.write_text("new")
    assert {path: path.read_text() for path in tmp_path.iterdir()} == old


def test_an_impossible_output_is_refused(tmp_path):
    (tmp_path / "file").touch()
    for path in (tmp_path, tmp_path / "file" / "below"):
        with pytest.raises(BadInput, match="cannot write"):
            check_writable(path)


def test_a_kill_in_the_middle_of_a_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("old")
    script = """
import pathlib, sys
from lib.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as draft, draft.open("w") as file:
    print("half", file=file, flush=True)
    print(draft, flush=True)
    input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, path], text=True, **pipes) as writer:
        assert Path(writer.stdout.readline().strip()).read_text() == "half\n"
        writer.kill()
    assert path.read_text() == "old"
    with replacing(path) as draft:
        draft.write_text("new")
    assert path.read_text() == "new"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's full device")
def test_a_full_disk_names_the_file_and_leaves_the_old_one(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("old")
    with pytest.raises(OSError, match=f"No space left on device: '{path}'"), replacing(path) as draft:
        draft.symlink_to("/dev/full")
        draft.write_text("new")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_text_stays_text_in_a_csv_and_the_table_keeps_its_names(tmp_path):
    ordinary = ["T-shirt", "café, thé", 'a "b"', "<b>", "$", "Nancy", "May", "C3", "1+3", "t"]
    code = ["=1+1", "+A1", "-A1", "@A1", " =1", "\t=1", "=1\n+1", "[1]", "'NA"]
    misread = [*code, *sorted(STR_NA_VALUES - {""})]
    names = ordinary + misread
    table = pd.DataFrame({"text": names, "category": pd.Categorical(names), "number": -1.5})
    (passed,) = written_as_csv([table], tmp_path / "table.csv")
    written = pd.read_csv(tmp_path / "table.csv")
    assert written.text.tolist() == written.category.tolist() == ordinary + [f"'{each}" for each in misread]
    assert passed.text.tolist() == names and set(written.number) == {-1.5}


VALUES = ["1.1", "1.10", "T", "F", "true", "False", "Inf", "1e3", "007", "+1", "0x1A", "2i", " 7", "1" * 20]


def test_names_that_look_like_values_stay_text_even_alone_in_a_column(tmp_path):
    names = [*VALUES, "1-2", "3/4", "2020-01-31", "MARCH1", "12:30", "5%", "1,5"]  # these in a spreadsheet
    list(written_as_csv([pd.DataFrame([[*names, 1.1]])], tmp_path / "table.csv"))
    assert pd.read_csv(tmp_path / "table.csv").iloc[0].tolist() == [*(f"'{name}" for name in names), 1.1]


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_r_reads_names_as_text_and_numbers_as_numbers(tmp_path):
    list(written_as_csv([pd.DataFrame([[*VALUES, 1.1]])], tmp_path / "table.csv"))
    said = subprocess.check_output(
        ["Rscript", "-e", 'cat(sapply(read.csv("table.csv"), class))'], cwd=tmp_path
    )
    assert said.split() == [b"character"] * len(VALUES) + [b"numeric"]


def test_whole_numbers_stay_plain_unless_other_categories_are_text(tmp_path):
    columns = {
        "digit": pd.Categorical(["7", "10"]),
        "mixed": pd.Categorical(["7", "7"], ["7", "A"]),
        "lesion": ["1", "1+3"],
    }
    list(written_as_csv([pd.DataFrame(columns)], tmp_path / "table.csv"))
    assert (tmp_path / "table.csv").read_text().splitlines()[1:] == ["7,'7,1", "10,'7,1+3"]


def test_truth_is_spelled_as_r_reads_it(tmp_path):
    mixed = pd.Series([True, 1, None], dtype=object)  # as in a sweep's table
    table = pd.DataFrame({"some": [True, False, True], "all": True, "mixed": mixed})
    (passed,) = written_as_csv([table], tmp_path / "table.csv")
    lines = (tmp_path / "table.csv").read_text().splitlines()
    assert lines[1:] == ["TRUE,TRUE,TRUE", "FALSE,TRUE,1", "TRUE,TRUE,"]
    assert passed["some"].dtype == bool
