"""Calls every verb of the released client. `test_released_client.py` runs it with that client first on the path."""

import inspect
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import sweptbox_client
from sweptbox.definitions.bodies import Body
from sweptbox.definitions.queries import Ray
from sweptbox.errors import InvalidLevel, InvalidSnapshot, LimitExceeded
from sweptbox_client import Client, Conflict, InvalidInput, NotFound, RemoteWorld, TooLarge, Unauthorized
from sweptbox_client.environments import RemoteEnvironments

ROOM = "##########\n#        #\n#        #\n#        #\n# P  o  G#\n##########\n"
RIGHT = {"player": {"move": [1, 0]}}


class Recorder:
    """Stands for an object, and notes which of its verbs are used."""

    def __init__(self, target):
        self._target = target
        self._used = set()

    def __getattr__(self, name):
        self._used.add(name)
        return getattr(self._target, name)

    def unused(self, kind):
        return {name for name, _ in inspect.getmembers(kind) if not name.startswith("_")} - self._used


def load_levels(world):
    assert world.load_level(b"XX", legend={"X": "solid"}, tile_size=(8, 4)).bounds == (0, 0, 16, 4)
    assert world.load_level({"solids": [{"rect": [0, 0, 8, 4]}]}).edge_count == 4
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "room.txt").write_text(ROOM)
        assert world.load_level(Path(folder, "room.txt"), tile_size=32).bounds == (0, 0, 320, 192)
    assert world.load_level(ROOM).format == "ascii"
    assert len(world.level().edges) == 8


def step_and_ask(world):
    reached, idle = world.rollout([[{"ticks": 50, "inputs": RIGHT}], []], until=["coin"], select=["player"])
    assert (reached.stopped, reached.tick, idle.tick) == ("until", 7, 0)
    state = world.step(60, inputs=RIGHT, expect_tick=0)
    assert state.bodies["player"].position == (136, 61)
    assert world.step(60, inputs=RIGHT, expect_tick=0) == state
    assert world.watch(after=1, select=["player"]).events == state.events[1:]
    assert world.watch().cursor == len(state.events)
    assert world.step(elapsed=0.11, select=[], until=["hazard"]).tick == world.tick == 66
    assert (world.state([]).bodies, list(world.state(["player"]).bodies)) == ({}, ["player"])
    assert world.state().hash == world.hash()
    (hit,), (nearest,) = world.query(Ray(start=(40, 40), end=(40, 120)), {"type": "nearest", "position": (40, 70)})
    assert (hit.point, nearest.distance) == ((40, 80), 10)
    assert world.cast_rays([[40, 40], [40, 40]], [[40, 120], [41, 41]], mask="level").fraction.tolist() == [0.5, np.inf]
    assert world.reset().tick == 0


def edit_bodies(world):
    assert world.add(Body(id="a", radius=2), {"id": "123", "size": (2, 2)}) == ["a", "123"]
    assert list(world.state(["123"]).bodies) == ["123"]
    made = world.add_many({"radius": 1}, [[50, 20], [60, 20]], [[1, 2], [3, 4]])
    assert world.ids[-2:] == made
    assert (world.positions[-1].tolist(), world.velocities[-1].tolist()) == ([60, 20], [3, 4])
    assert world.update("player", controller={"boosts": 2}) == world.body("player")
    world.remove("a")
    assert list(world.bodies()) == world.ids
    assert "a" not in world.ids


def copy(world):
    saved = world.snapshot()
    before = world.hash()
    named = world.clone(world.id + "-copy")
    world.step(3)
    assert world.restore(saved).tick == 0
    assert world.hash() == named.hash() == world.clone().hash() == before
    assert world.image().startswith(b"\x89PNG")


def get_refused(world):
    for error, named, call in [
        (InvalidInput, "elapsed", lambda: world.step(elapsed=-1)),
        (LimitExceeded, "max_ticks", lambda: world.step(10**8)),
        (InvalidLevel, "binary", lambda: world.load_level(b"\xff\0")),
        (InvalidSnapshot, "snapshot", lambda: world.restore(b"none")),
        (TooLarge, "max_upload_bytes", lambda: world.restore(bytes(110_000))),
        (Conflict, "expect_tick", lambda: world.step(expect_tick=5)),
        (NotFound, "nobody", lambda: world.body("nobody")),
    ]:
        with pytest.raises(error, match=named):
            call()


def use_world(world):
    world = Recorder(world)
    for part in load_levels, step_and_ask, edit_bodies, copy, get_refused:
        part(world)
    with world.connect() as connected:
        assert connected.hash() == world.hash()
    world.delete()
    with pytest.raises(NotFound):
        world.state()
    assert not world.unused(RemoteWorld)


def use_environments(batch):
    batch = Recorder(batch)
    first = batch.reset(seeds=[1, None], levels=[0, 1], mask=[True, True])
    saved = batch.snapshot()
    moved = batch.step([2, 5])
    assert first.levels.tolist() == [0, 1]
    assert not np.array_equal(first.observations, moved.observations)
    assert np.array_equal(batch.look().observations, moved.observations)
    batch.restore(saved)
    assert np.array_equal(batch.step([2, 5]).observations, moved.observations)
    assert batch.picture(1).format == "PNG"
    assert "#" in batch.text(1)
    batch.close()
    assert batch.unused(RemoteEnvironments) == {"create"}  # `Client.create_environments` calls it.


def main(url, token, folder):
    assert Path(sweptbox_client.__file__).is_relative_to(folder)
    client = Recorder(Client(url, token=token))
    world = client.create_world("plain", level=client.levels()["room"], bodies=[{"radius": 1}], gravity=(0, 2400))
    assert [summary.id for summary in client.worlds()] == ["plain"]
    use_world(world)
    with client.world("socketed").connect() as connected:
        use_world(connected)
    use_environments(client.create_environments("pair", num_envs=2, levels={"count": 2}))
    client.close()
    assert not client.unused(Client)
    with Client(url, token="wrong") as stranger, pytest.raises(Unauthorized):
        stranger.worlds()


if __name__ == "__main__":
    main(*sys.argv[1:])
