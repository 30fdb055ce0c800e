"""The rows of benchmarks/peers.py, whose peers must end their scenes valid too."""

import importlib
from pathlib import Path

import pytest

from sweptbox_server.bench.command import SCENES
from sweptbox_server.bench.scenes import HeapScene
from sweptbox_server.bench.timing import InvalidScene

BODIES = ["crates", "balls", "box-heap", "ball-heap", "rest", "lifts", "patrols"]


@pytest.fixture
def peers(monkeypatch):
    for package in ("matplotlib", "pyb2d3", "pymunk", "rapier3d"):
        pytest.importorskip(package)
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("peers")


def test_the_rows_begin_with_the_scenes_of_bench(peers):
    assert list(peers.ROWS)[: len(BODIES)] == BODIES
    assert all(peers.ROWS[name].ours is SCENES[name] for name in BODIES)


@pytest.mark.parametrize("name", BODIES)
def test_a_peer_ends_its_scene_valid(peers, name):
    assert peers.ROWS[name].theirs().rate() > 0


def test_box2d_needs_its_substeps_for_a_heap(peers):
    rivals = peers.rivals
    hasty = rivals.HEAP._replace(substeps=rivals.HEAP.substeps - 1)
    with pytest.raises(InvalidScene, match="overlap"):
        rivals.Box2dRain(HeapScene(), hasty).rate()
