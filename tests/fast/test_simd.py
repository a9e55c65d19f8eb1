import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from numba import njit

from lib import imports
from lib.fast import simd
from lib.fast.simd import aligned_zeros, load, nonzero_bits, row_width, splat, store, total, where_positive


def test_lanes_compute_what_numpy_does():
    @njit
    def run(a, b, out):
        store(out, 1, where_positive(load(a, 2), load(a, 2) * load(b, 0) + splat(3)))
        return total(load(b, 1)), nonzero_bits(load(out, 1))

    a, b = np.random.default_rng(0).normal(size=(2, 10)).astype(np.float32)
    out = np.full(10, 7, np.float32)
    summed, bits = run(a, b, out)
    assert out == pytest.approx([7, *np.where(a[2:] > 0, a[2:] * b[:8] + 3, 0), 7])
    assert summed == pytest.approx(b[1:9].sum(), abs=1e-5)
    assert bits == np.packbits(a[2:] > 0, bitorder="little")[0]


def test_lanes_refuse_an_array_that_they_would_misread():
    with pytest.raises(TypeError, match="float32"):
        njit(lambda a: total(load(a, 0)))(np.zeros(8))


def test_buffers_are_aligned_and_wide_enough():
    assert all(aligned_zeros(size, 3).ctypes.data % 64 == 0 for size in range(1, 20))
    assert [row_width(columns) for columns in (1, 8, 11, 3072)] == [8, 8, 16, 3088]


def test_a_constant_edited_in_another_file_reaches_the_machine_code(tmp_path):
    package = tmp_path / "lib"
    (package / "fast").mkdir(parents=True)
    for module, folder in ((simd, package / "fast"), (imports, package)):
        (folder / "__init__.py").touch()
        shutil.copy(module.__file__, folder)
    (package / "loop.py").write_text(
        "from lib.constant import VALUE\nfrom lib.fast.simd import compiled\n\n"
        "@compiled\ndef get():\n    return VALUE\n"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "code")}
    for value in (1, 2):
        (package / "constant.py").write_text(f"VALUE = {value}\n")
        command = [sys.executable, "-B", "-c", "from lib import loop; print(loop.get())"]
        assert int(subprocess.check_output(command, cwd=tmp_path, env=env)) == value
    assert list((tmp_path / "code").rglob("*.nbc"))
