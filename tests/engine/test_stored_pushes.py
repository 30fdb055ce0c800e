"""A world's pushes go wherever its state goes, in their own order."""

import copy
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest

from engine.test_snapshots import rewrapped
from scenes import GROUND, ball, box, make, pushes_of, write_pushes
from sweptbox import Batch, InvalidSnapshot, World
from sweptbox.storage.envelope import BATCH, HEADER

EARLIER = [(2, 1, 0.5)]
PUSHES = [(3, 1, 0.25), (1, 2, 2.0), (4, 1, 1e-9), (1, 3, 0.125)]  # not sorted, and slot 4 is dead
FOLDER = Path(__file__).parent


def windy_world():
    """A world with all that format 3 adds to a snapshot: a walker that drifts, and pushes at both moments."""
    wind = box("wind", -500, -100, 1000, 100, trigger=True, zone={"acceleration": (400, 0), "damping": (0.2, 1)})
    balls = [ball(name, [-50 * place, -4], 4) for place, name in enumerate(["b", "c", "gone"], 1)]
    world = make(wind, box("a", -5, -20, 10, 20, controller={}), *balls, solids=[GROUND], g=2400)
    world.step(3)
    write_pushes(world, EARLIER)
    world.checkpoint()
    world.step(9, remove=["gone"])
    write_pushes(world, PUSHES)
    return world


def windy_batch():
    """Its first world has more pushes than its start state, its second has none, and its third is as it began."""
    batch = Batch([windy_world()] * 3)
    batch.step(2)
    batch.reset([False, False, True])
    worlds = batch.simulation.worlds
    worlds.reserve("pushes", 5)
    worlds["pushes"][0, :5] = [*PUSHES[::-1], *EARLIER]
    worlds.records["push_count"][:2] = (5, 0)
    return batch


def pickled(original):
    return pickle.loads(pickle.dumps(original))


def hashes(batch):
    return [batch.world(row).hash() for row in range(len(batch))]


@pytest.mark.parametrize("duplicate", [World.clone, pickled, lambda world: Batch([world]).world(0)])
def test_a_copy_of_a_world_keeps_its_pushes(duplicate):
    world = windy_world()
    twin = duplicate(world)
    assert (pushes_of(twin), twin.hash()) == (PUSHES, world.hash())
    twin.reset()
    assert pushes_of(twin) == EARLIER


def test_the_hash_covers_pushes_and_their_order():
    world = windy_world()
    seen = set()
    for pushes in [], PUSHES, PUSHES[::-1], PUSHES[:1], [(3, 1, 0.5)]:
        write_pushes(world, pushes)
        seen.add(world.hash())
    assert len(seen) == 5


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickled, lambda batch: batch.take([0, 1, 2])])
def test_a_copy_of_a_batch_keeps_its_pushes_and_a_reset_restores_them(duplicate):
    twin = duplicate(windy_batch())
    assert [pushes_of(twin.world(row)) for row in range(3)] == [PUSHES[::-1] + EARLIER, [], PUSHES]
    twin.reset()
    assert [pushes_of(twin.world(row)) for row in range(3)] == [PUSHES] * 3


def test_a_new_source_makes_room_for_its_pushes():
    batch = Batch([make(ball("a", [0, 0], 1))] * 2)
    batch.replace_source(0, windy_world())
    batch.reset(source=0)
    assert pushes_of(batch.world(1)) == PUSHES


@pytest.mark.parametrize(
    "push", [(-1, 1, 1), (1, -1, 1), (5, 1, 1), (1, 5, 1), (1, 1, 1), *[(1, 2, far) for far in (0, -1, np.inf, np.nan)]]
)
def test_impossible_pushes_are_refused(push):
    packed = struct.pack("<iid", *push)
    with pytest.raises(InvalidSnapshot, match="pushes"):
        World.from_snapshot(rewrapped(windy_world().snapshot(), lambda _, arrays: arrays.update(pushes=packed)))
    batch = windy_batch()
    batch.simulation.worlds["pushes"][0, 4] = push
    with pytest.raises(InvalidSnapshot, match="pushes"):
        pickled(batch)


def test_format_3_opens_whole():
    """The fixture is `windy_world().snapshot()`."""
    saved = (FOLDER / "format_3.snapshot").read_bytes()
    world = World.from_snapshot(saved)
    original = windy_world()
    assert HEADER.unpack_from(saved)[1] == 3 and pushes_of(world) == PUSHES
    for _ in range(2):
        assert world.hash() == original.hash() and world.step(9) == original.step(9)
        world.reset()
        original.reset()


def test_version_2_of_a_pickled_batch_opens_whole():
    """The fixture is `pickle.dumps(windy_batch())`."""
    saved = (FOLDER / "batch-2.pickle").read_bytes()
    batch = pickle.loads(saved)
    original = windy_batch()
    assert HEADER.unpack_from(saved, saved.index(BATCH.magic))[1] == 2
    for act in Batch.step, Batch.reset, Batch.step:
        assert hashes(batch) == hashes(original)
        act(batch)
        act(original)


def test_trimming_gives_back_the_room_of_a_burst_and_keeps_the_pushes():
    world = windy_world()
    write_pushes(world, EARLIER * 50_000)
    write_pushes(world, PUSHES)
    world.simulation.trim()
    assert world.simulation.worlds.length("pushes") < 100 and pushes_of(world) == PUSHES
