"""Recordings on a server, playing a replay there, and the `replay` command."""

import subprocess

import numpy as np
import pytest
from PIL import Image

from matches import RIGHT, make_every_change, rewritten, room, short_match, with_other_physics
from servers import COMMAND, ROOM, environment, refused, serving
from sweptbox import Conflict, InvalidSnapshot, Replay, World
from sweptbox_client import Client, QuotaExceeded
from sweptbox_server.cli.command import main


def summary(state):
    return state.tick, dict(state.bodies), list(state.events), state.added, state.removed, state.skipped, state.results


@pytest.fixture
def world(client):
    made = client.create_world(level=ROOM)
    yield made
    made.delete()


@pytest.mark.parametrize("over_socket", [False, True])
def test_every_change_that_a_server_makes_is_recorded(world, over_socket):
    with world.connect() as connected:
        caller = connected if over_socket else world
        caller.record()
        states = make_every_change(caller)
        replay = Replay(caller.replay())
        assert list(map(summary, replay)) == list(map(summary, states))
        assert replay.world.hash() == caller.hash()
        caller.stop_recording()
        with pytest.raises(Conflict, match="not recording"):
            caller.replay()


def test_clones_and_snapshots_keep_a_recording(client, world):
    world.record()
    world.step(5)
    restored = client.create_world()
    restored.restore(world.snapshot())
    for copy in world.clone(), restored:
        copy.step(2)
        assert [state.tick for state in Replay(copy.replay())] == [5, 7]
        copy.delete()


@pytest.mark.slow
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_state_folder_keeps_a_recording(tmp_path, is_killed):
    with serving("--state-dir", tmp_path) as server, Client(server.url) as client:
        world = client.create_world("a", level=ROOM)
        world.record()
        states = make_every_change(world)
        world.add_many({"radius": 1}, [[20, 20], [30, 20]])
        states += [world.step(inputs=RIGHT) for _ in range(5)]
        if is_killed:
            server.process.kill()
    with serving("--state-dir", tmp_path) as server, Client(server.url) as client:
        world = client.world("a")
        states.append(world.step())
        assert list(map(summary, Replay(world.replay()))) == list(map(summary, states))


@pytest.mark.slow
def test_a_recording_counts_toward_the_budget_and_stopping_it_frees_that():
    with serving("--max-memory-bytes", "1MiB") as server, Client(server.url) as client:
        world = client.create_world(level=ROOM)
        world.record()
        world.step()
        before = client.worlds()[0].bytes
        with pytest.raises(QuotaExceeded, match="recording"):
            for number in range(9999):
                rays = [{"type": "point", "position": (number / 7, n / 13)} for n in range(300)]
                world.step(queries=rays)
        assert 2**20 - 8192 < client.worlds()[0].bytes < 2**20 + 65536
        assert len(Replay(world.replay())) == world.tick
        world.stop_recording()
        world.step()
        assert client.worlds()[0].bytes < 1.2 * before


def test_seeking_gives_the_world_after_any_step(world):
    local = room()
    hashes = [local.hash()]
    events = []
    for number in range(300):
        side = 1 if number % 80 < 50 else -1
        state = local.step(number % 3, inputs={"player": {"move": (side, 0)}}, hash=True)
        hashes.append(state.hash)
        events += state.events if number < 20 else ()
    local.remove("goal")
    hashes[-1] = local.hash()
    opened = world.open_replay(local.replay())
    assert (opened.step, opened.step_count, opened.same_physics, opened.difference) == (0, 300, True, None)
    assert events and world.seek(20).events == events == world.watch().events
    for step in 21, 21, 200, 64, 63, 0, 299, 300, 130, 999:
        assert world.seek(step).step == min(step, 300)
        assert world.hash() == hashes[min(step, 300)]
        world.step(3)  # which the next seek undoes


@pytest.mark.slow
def test_seeking_leaves_most_of_a_small_budget_and_a_refused_seek_takes_none_of_it():
    local = room()
    local.add_many({"radius": 1, "mask": []}, np.zeros((400, 2)))
    for _ in range(1100):
        local.step(select=())
    local.add_many({"radius": 1, "mask": []}, np.zeros((20_000, 2)))
    with serving("--max-memory-bytes", "8MB") as server, Client(server.url) as client:
        world = client.world("a")
        world.open_replay(local.replay())
        opened = client.worlds()[0].bytes
        with pytest.raises(QuotaExceeded):
            world.seek(1100)
        assert client.worlds()[0].bytes <= opened and world.tick == 0
        assert world.seek(1099).seconds_played == pytest.approx(1099 / 60)
        assert client.worlds()[0].bytes < 4_000_000


def test_seeking_stops_before_a_difference_and_tells_it(world):
    assert not world.open_replay(with_other_physics(rewritten(short_match(), b"0.25", b"0.5"))).same_physics
    for _ in range(2):
        state = world.seek(3)
        assert (state.step, state.tick) == (1, 10) and "differs at tick 13" in state.difference


def test_a_bad_replay_leaves_the_world_as_it_was(server, world):
    before = world.hash()
    with pytest.raises(InvalidSnapshot, match="not a Sweptbox replay"):
        world.open_replay(world.snapshot())
    refused(server.send("POST", f"/v1/worlds/{world.id}/seek", {"step": 1}), 409, "plays no replay")
    assert world.hash() == before


@pytest.mark.parametrize(
    ("make", "code", "said"),
    [
        (short_match, 0, "it runs as recorded, to tick 17"),
        (lambda: with_other_physics(short_match()), 0, "recorded by other physics"),
        (lambda: rewritten(short_match(), b"0.25", b"0.5"), 1, "differs at tick 13"),
        (lambda: short_match()[:-9], 2, "damaged or cut short"),
        (None, 2, "cannot be read"),
    ],
)
def test_the_command_says_how_a_replay_runs(tmp_path, capsys, make, code, said):
    path = tmp_path / "match"
    if make:
        path.write_bytes(make())
    assert main(["replay", str(path), "--gif", str(tmp_path / "match.gif")]) == code
    assert said in "".join(capsys.readouterr())
    assert (tmp_path / "match.gif").exists() == (code != 2)


@pytest.mark.parametrize(("dimensions", "level", "steps"), [(2, ROOM, 1), (3, ROOM, 1), (2, ROOM, 250), (2, None, 1)])
def test_the_gif_plays_at_the_true_speed_and_shows_the_motion(tmp_path, dimensions, level, steps):
    world = World(dimensions=dimensions, gravity=None, timestep="semi-fixed")
    if level:
        world.load_level(level)
    world.add({"radius": 4, "position": (30, 30, 0)[:dimensions], "velocity": (90, 0, 0)[:dimensions]})
    world.record()
    for _ in range(steps):
        world.step(elapsed=1 / steps)
    (tmp_path / "match").write_bytes(world.replay())
    command = [*COMMAND, "replay", "match", "--gif", "match.gif"]
    subprocess.run(command, cwd=tmp_path, env=environment(), check=True, timeout=300)
    with Image.open(tmp_path / "match.gif") as gif:
        milliseconds = 0
        for frame in range(gif.n_frames):
            gif.seek(frame)
            milliseconds += gif.info["duration"]
        assert gif.n_frames >= 30 and 1000 <= milliseconds <= 1100
