"""What the speed and safety of the kernels rest on."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from sweptbox.kernels.collision.geometry import tolerance
from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import Entry, cache_folder, kernel
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.tables import Table
from sweptbox.simulation.memory import reserve_bodies
from sweptbox.simulation.warm_up import warm_up


@kernel
def read(values, index):
    return values[index]


def test_a_shipped_kernel_counts_no_references_and_allocates_nothing():
    """In a new process with no cache, since the code of a cached kernel cannot be read."""
    script = """
import sys
from sweptbox.kernels.queries import find_buried
from sweptbox.runtime import jit
jit.cache_folder = lambda sources: None
find_buried[2]
(code,) = find_buried.dispatcher.inspect_llvm().values()
assert "find_buried" in code and "NRT_" not in code
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_calling_an_inner_kernel_from_python_raises():
    warm_up(2)
    with pytest.raises(TypeError, match="tolerance is an inner kernel"):
        tolerance(1.0)


def test_the_state_is_an_array_for_each_field_and_axis():
    worlds = Table(World, 3, count=2)
    reserve_bodies(worlds, 8)
    centres = worlds["colliders"]["centre"]
    assert centres.shape == (2, 8, 3) and centres[1, :, 2].flags.c_contiguous

    def last_height(worlds: Span[World]):
        return worlds[1].colliders[4].centre[2]

    centres[1, 4] = 1, 2, 3
    assert Entry(last_height)[3](worlds.records) == 3


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="needs NUMBA_BOUNDSCHECK=1")
def test_spans_are_bounds_checked():
    def past_the_end(values: Span[int]):
        return read(values, len(values))

    with pytest.raises(IndexError):
        Entry(past_the_end)[2](np.zeros(3, np.int64))


def test_the_cache_follows_the_sources_and_is_optional(tmp_path, monkeypatch):
    monkeypatch.setenv("SWEPTBOX_CACHE_DIR", str(tmp_path))
    before = cache_folder.__wrapped__(tmp_path)
    (tmp_path / "stages").mkdir()
    (tmp_path / "stages" / "stage.py").write_text("changed = True")
    assert cache_folder.__wrapped__(tmp_path) not in (before, None)
    monkeypatch.setenv("SWEPTBOX_CACHE_DIR", str(tmp_path / "stages" / "stage.py"))
    assert cache_folder.__wrapped__(tmp_path) is None


def test_the_definitions_import_without_numba():
    script = "import sys, sweptbox, sweptbox.definitions.levels; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], env=os.environ, check=False).returncode == 0


def test_interleaved_worlds_keep_their_values_and_share_lines():
    worlds = Table(World, 2, count=3)
    reserve_bodies(worlds, 4)
    worlds["colliders"]["centre"][...] = values = np.arange(24.0).reshape(3, 4, 2)
    worlds.interleave()
    centres = worlds["colliders"]["centre"]
    assert np.array_equal(centres, values) and centres[:, 1, 0].flags.c_contiguous

    def height(worlds: Span[World]):
        return worlds[2].colliders[1].centre[1]

    assert Entry(height)[2](worlds.records) == values[2, 1, 1]
