"""What the speed and safety of the kernels rest on."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from sweptbox.runtime.jit import Entry, cache_folder, kernel
from sweptbox.runtime.records import Span


@kernel
def read(values, index):
    return values[index]


def test_compiled_kernels_count_no_references():
    def ends(values):
        return read(values[1:], 0) + read(values, 0)

    def compiled(decorate):
        function = decorate(ends)
        function.compile((numba.float64[:],))
        return function.inspect_llvm(function.signatures[0])

    assert "NRT_" in compiled(numba.njit)
    assert "NRT_" not in compiled(kernel)


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="needs NUMBA_BOUNDSCHECK=1")
def test_spans_are_bounds_checked():
    def past_the_end(values: Span[int]):
        return read(values, len(values))

    with pytest.raises(IndexError):
        Entry(past_the_end)[2](np.zeros(3, np.int64))


def test_the_cache_follows_the_sources_and_is_optional(tmp_path, monkeypatch):
    monkeypatch.setenv("SWEPTBOX_CACHE_DIR", str(tmp_path))
    before = cache_folder.__wrapped__(tmp_path)
    (tmp_path / "stage.py").write_text("changed = True")
    assert cache_folder.__wrapped__(tmp_path) not in (before, None)
    monkeypatch.setenv("SWEPTBOX_CACHE_DIR", str(tmp_path / "stage.py"))
    assert cache_folder.__wrapped__(tmp_path) is None


def test_the_definitions_import_without_numba():
    script = "import sys, sweptbox, sweptbox.definitions.levels; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], env=os.environ, check=False).returncode == 0
