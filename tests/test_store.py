import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from lib import store
from lib.errors import BadInput
from lib.store import Contents, Entry, read_file

ENTRY = Entry("study/name.safetensors", {"steps": 3, "sizes": (1, 2)}, [0.5])


def making(value):
    return lambda: Contents(notes={"table": f"value\n{value}\n"})


def value_of(contents):
    return int(contents.notes["table"].split()[1])


@pytest.fixture(params=["safetensors", "json", "csv"])
def entry(request):
    return replace(ENTRY, file=f"study/name.{request.param}")


def everything_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_arrays_notes_and_provenance_come_back(tmp_path):
    arrays = {"turned": np.arange(6.0).reshape(2, 3).T, "one": np.array(2, np.int8), "none": np.zeros((0, 3))}
    notes = {"text": "café", "list": [1, None], "numbered": {"10": 1, "9": 2}}
    ENTRY.keep(tmp_path, lambda: Contents(arrays, notes))
    found = ENTRY.read(tmp_path)
    np.testing.assert_equal(found.arrays, arrays)
    assert found.notes == notes
    assert found.provenance.keys() == {"steps", "sizes", "fingerprint", "versions", "cpu_seconds"}


def test_a_result_is_made_once_and_again_when_anything_changes(tmp_path, entry):
    assert value_of(entry.keep(tmp_path, making(1))) == value_of(entry.keep(tmp_path, making(2))) == 1
    assert value_of(replace(entry, fingerprint=[0.50001]).read(tmp_path)) == 1
    for fingerprint in ([0.51], [0.5, 0.5], [np.nan]):
        assert replace(entry, fingerprint=fingerprint).read(tmp_path) is None
    assert replace(entry, inputs=entry.inputs | {"new": 1}).read(tmp_path) is None
    assert value_of(replace(entry, inputs={"steps": 4}).keep(tmp_path, making(3))) == 3


@pytest.mark.parametrize(
    "damage", [lambda old: old[:-3], lambda old: old.replace(b"value", b"valve")], ids=["cut", "changed"]
)
def test_a_damaged_result_is_refused_and_made_again(tmp_path, entry, damage):
    entry.keep(tmp_path, making(1))
    path = tmp_path / entry.file
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(BadInput, match=path.name):
        read_file(path)
    assert value_of(entry.keep(tmp_path, making(2))) == 2


@pytest.mark.parametrize(
    "damage",
    [
        lambda old: old[:-1] + b"\x7f",
        lambda old: old.replace(b'"I32"', b'"F32"'),
        lambda old: old.replace(b"[2,3]", b"[3,2]"),
    ],
    ids=["value", "type", "shape"],
)
def test_the_checksum_covers_the_arrays(tmp_path, damage):
    ENTRY.write(tmp_path, Contents({"value": np.ones((2, 3), np.int32)}))
    path = tmp_path / ENTRY.file
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(BadInput, match="damaged"):
        read_file(path)


def test_a_write_that_fails_leaves_the_old_result(tmp_path, entry, monkeypatch):
    entry.write(tmp_path, making(1)())
    before = everything_in(tmp_path)

    def fill(path, *_, **__):
        with path.open("w") as file:
            file.write("half")
        if path.suffix != ".csv":  # a table's second file is the one that fails
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", fill)
    monkeypatch.setattr(Path, "write_bytes", fill)
    with pytest.raises(OSError, match="No space"):
        entry.write(tmp_path, making(2)())
    assert everything_in(tmp_path) == before


def test_a_later_format_is_named(tmp_path):
    save_file({}, tmp_path / "later.safetensors", {"format_version": "3", "checksum": '""'})
    (tmp_path / "later.json").write_text(json.dumps({"format_version": 3}))
    for path in tmp_path.iterdir():
        with pytest.raises(BadInput, match="format version 3 is not known"):
            read_file(path)


def test_the_record_comes_before_the_cache_and_is_never_written(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(store, "RECORD", tmp_path / "record")
    ENTRY.write(store.RECORD, making(1)())
    before = everything_in(store.RECORD)
    assert value_of(ENTRY.get(making(2))) == 1 and not cache.exists()
    outdated = replace(ENTRY, fingerprint=[0.6])
    assert value_of(outdated.get(making(3))) == value_of(outdated.get(making(4))) == 3
    assert everything_in(store.RECORD) == before
