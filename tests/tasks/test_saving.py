import base64
import copy
import hashlib
import json
import pickle
import zlib
from contextlib import nullcontext
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

from scenes import pushes_of, write_pushes
from sweptbox.definitions.environments import DEFAULT_REWARDS
from sweptbox.errors import InvalidSnapshot
from sweptbox.kernels.data.events import CRUSH, ENTER, HIT, SLOT_BITS
from sweptbox.kernels.data.state import LONG_AGO
from sweptbox.storage import migrations
from sweptbox.storage.columns import count_rows, pack_rows, unpack_rows
from sweptbox.storage.envelope import HEADER
from sweptbox.tasks.environments import Environments
from tasks.task_tools import BUSY, FEW, RIGHT, TASKS, flat, hold, make, play, random_actions

FIXTURE = Path(__file__).with_name("environments-1.snapshot")


@pytest.mark.parametrize("levels", [[BUSY], FEW], ids=["own", "generated"])
@pytest.mark.parametrize("task", TASKS)
def test_a_snapshot_of_any_step_goes_on_alike(task, levels):
    batch = make(levels, task=task, num_envs=4, ticks_per_step=4, max_episode_steps=15, rewards={"time": 1})
    actions = random_actions(task, 40, 4)
    snapshots = []
    expected = []
    for row in actions:
        snapshots.append(batch.snapshot())
        expected += play(batch, [row])
    for step, snapshot in enumerate(snapshots):
        assert play(Environments.from_snapshot(snapshot), actions[step:]) == expected[step:]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda batch: pickle.loads(pickle.dumps(batch))])
def test_a_copy_is_whole_and_independent(duplicate):
    batch = make([BUSY], num_envs=3, ticks_per_step=4)
    actions = random_actions("Platformer-v0", 40, 3)
    play(batch, actions)
    twin = duplicate(batch)
    assert play(batch, actions) == play(twin, actions)


def test_format_1_opens_whole():
    """It was saved ten steps into a walk along "P o    o  G", just past the first coin."""
    batch = Environments.from_snapshot(FIXTURE.read_bytes())
    assert batch.world().body("player").position == pytest.approx((8 + 10 * 280 / 60, 125))
    total = hold(batch, RIGHT)[1]
    assert (total["coin"], total["goal"], batch.world().tick) == (1, 1, 31)


def test_damage_is_refused():
    good = make().snapshot()
    for bad in (b"", good[:-1], good[:60] + b"?" + good[61:], good[:8] + b"\6" + good[9:], make().world().snapshot()):
        with pytest.raises(InvalidSnapshot):
            Environments.from_snapshot(bad)


def rewritten(snapshot, change):
    """The snapshot with a change to its JSON, and the right checksum."""
    saved = json.loads(zlib.decompress(snapshot[HEADER.size :]))
    change(saved)
    payload = zlib.compress(json.dumps(saved).encode())
    return snapshot[:12] + hashlib.sha256(payload).digest() + payload


@pytest.mark.parametrize(
    ("path", "dtype", "value"),
    [
        *[(f"episodes.{name}", "<i8", -2) for name in ("level", "chosen", "steps")],
        *[(f"episodes.{name}", "<i8", 1000) for name in ("level", "chosen")],
        *[(f"worlds.{name}", "<i8", value) for name in ("starts", "sources") for value in (-1, 1)],
        ("worlds.clocks", ("<i8", 2), (0, -2)),
        ("worlds.clocks", ("<i8", 2), (0, 1000)),
        ("worlds.clocks", ("<i8", 2), (-1, 1)),
        ("worlds.links", "<i8", 500),
        ("worlds.columns.centre", ("<f8", 2), np.nan),
        ("worlds.columns.carrier", "<i4", 500),
        ("worlds.columns.alive", "u1", 0),
        ("worlds.columns.moves", "u1", 0),
    ],
)
def test_impossible_values_are_refused_though_the_checksum_is_right(path, dtype, value):
    def spoil(saved):
        *parents, name = path.split(".")
        holder = reduce(dict.get, parents, saved)
        data = base64.urlsafe_b64decode(holder[name])
        array = unpack_rows(data, dtype, name, count_rows(data)).copy()
        assert len(array)
        array[...] = value
        holder[name] = base64.urlsafe_b64encode(pack_rows(array)).decode()

    batch = make([BUSY])
    batch.step([0])
    Environments.from_snapshot(rewritten(batch.snapshot(), lambda saved: None))
    with pytest.raises(InvalidSnapshot):
        Environments.from_snapshot(rewritten(batch.snapshot(), spoil))


@pytest.mark.parametrize(("field", "value"), [("level", 1000), ("level", -2), ("chosen", 1000), ("link_count", 1000)])
def test_impossible_values_in_an_older_format_are_refused(field, value):
    def spoil(saved):
        episodes = np.frombuffer(base64.urlsafe_b64decode(saved["episodes"]), migrations.COMPILED_EPISODE).copy()
        episodes[field] = value
        saved["episodes"] = base64.urlsafe_b64encode(episodes.tobytes()).decode()

    with pytest.raises(InvalidSnapshot):
        Environments.from_snapshot(rewritten(FIXTURE.read_bytes(), spoil))


def test_later_defaults_change_no_snapshot(monkeypatch):
    snapshots = [FIXTURE.read_bytes(), make([flat("P G")]).snapshot()]
    monkeypatch.setitem(DEFAULT_REWARDS, "goal", 99)
    assert make().options.rewards["goal"] == 99
    assert [Environments.from_snapshot(snapshot).options.rewards["goal"] for snapshot in snapshots] == [1, 1]


def test_restore_goes_back_in_place():
    batch = Environments.from_snapshot(FIXTURE.read_bytes())
    saved = batch.snapshot()
    actions = np.full((5, len(batch)), 2)
    expected = play(batch, actions)
    batch.restore(saved)
    assert play(batch, actions) == expected


@pytest.mark.parametrize(("kind", "opens"), [(CRUSH, True), (HIT, True), (ENTER, False)])
def test_only_a_crush_or_a_hit_may_be_linked_to_the_level(kind, opens):
    batch = make([BUSY])
    worlds = batch.batch.simulation.worlds
    worlds.reserve("links", 1)
    worlds["links"][0, 0] = kind << 2 * SLOT_BITS
    worlds.records["link_count"] = 1
    with nullcontext() if opens else pytest.raises(InvalidSnapshot, match="links"):
        Environments.from_snapshot(batch.snapshot()).step([0])


GAME = BUSY | {
    "bodies": [
        {"id": "guard", "radius": 4, "position": [120, 60], "controller": {"speed": 30, "patrol": {"move": [1, 0]}}},
        {"size": [60, 80], "position": [40, 40], "trigger": True, "zone": {"gravity_scale": 0.3, "damping": 0.2}},
        {"size": [30, 2], "position": [90, 79], "movability": "immovable", "surface_velocity": [-40, 0]},
        {"radius": 3, "position": [60, 60], "ignore": ["player"], "mask": ["level", "player"], "layer": []},
    ],
    "player": {"controller": {"wall_jump": [100, 300]}},
}


def played_game(threads=1):
    batch = make([GAME, BUSY], threads, num_envs=6, ticks_per_step=4, max_episode_steps=25)
    play(batch, random_actions("Platformer-v0", 40, 6))
    return batch


def test_environments_see_zones_belts_and_patrols_as_a_world_does():
    batch = make([GAME], num_envs=2, ticks_per_step=4)
    world = batch.world(0)
    for _ in range(10):
        batch.step([RIGHT, 0])
    world.step(40, inputs={"player": {"move": (1, 0)}})
    assert batch.world(0).hash() == world.hash() != batch.world(1).hash()


def game_as_it_was_saved():
    """The third player began its episode in water, which then acted only from the second tick on."""
    batch = played_game(threads=2)
    worlds = batch.batch.simulation.worlds
    player = (2, batch.world(2).simulation.scene.slots["player"])
    worlds["colliders"]["centre"][player] = (30.512273511964388, -34.1018786835156)
    worlds["motions"]["velocity"][player] = (97.35326020510388, -160.3773893906992)
    worlds["controls"]["kicked"][player] = True
    worlds["controls"]["since_jump"][player] = LONG_AGO
    worlds.records["cache"]["stale"] = True
    batch.look()  # measures the way that is left
    return batch


@pytest.mark.parametrize("version", [2, 3])
def test_later_formats_open_whole(version):
    saved = FIXTURE.with_name(f"environments-{version}.snapshot").read_bytes()
    actions = random_actions("Platformer-v0", 40, 6, 1)
    assert HEADER.unpack_from(saved)[1] == version
    assert play(Environments.from_snapshot(saved), actions) == play(game_as_it_was_saved(), actions)


LEVEL_PUSHES = [(2, 0, 0.5), (0, 1, 0.25)]
LATER_PUSHES = [(1, 2, 3.0), (2, 0, 1.0), (0, 1, 2.0)]


def windy_game():
    """Environments with all that format 4 adds: players that drift, and pushes in a level and in a running world."""
    wind = {"size": [400, 400], "trigger": True, "zone": {"acceleration": [100, 0], "damping": [0.2, 1]}}
    level = make([flat("P    o          G", bodies=[wind])]).world(0)
    write_pushes(level, LEVEL_PUSHES)
    batch = make([level], num_envs=3, ticks_per_step=4, max_episode_steps=25)
    assert pushes_of(batch.world(2)) == LEVEL_PUSHES
    play(batch, random_actions("Platformer-v0", 4, 3))
    worlds = batch.batch.simulation.worlds
    worlds.reserve("pushes", 3)
    worlds["pushes"][1, :3] = LATER_PUSHES
    worlds.records["push_count"] = (0, 3, 0)
    return batch


def test_format_4_opens_whole():
    """The fixture is `windy_game().snapshot()`."""
    saved = FIXTURE.with_name("environments-4.snapshot").read_bytes()
    actions = random_actions("Platformer-v0", 40, 3, 1)
    assert HEADER.unpack_from(saved)[1] == 4
    for snapshot in saved, windy_game().snapshot():
        batch = Environments.from_snapshot(snapshot)
        assert [pushes_of(batch.world(row)) for row in range(3)] == [[], LATER_PUSHES, []]
        assert play(batch, actions) == play(windy_game(), actions)
        batch.reset(range(3))
        assert pushes_of(batch.world(1)) == LEVEL_PUSHES


@pytest.mark.parametrize("counts", [(0, 2, 0), (0, 4, 0), (-1, 3, 1), (0, 3), (2**62, 2**62, 3)])
def test_counts_that_do_not_fit_the_pushes_are_refused(counts):
    packed = base64.urlsafe_b64encode(pack_rows(np.array(counts, "<i8"))).decode()
    snapshot = rewritten(windy_game().snapshot(), lambda saved: saved["worlds"].update(push_counts=packed))
    with pytest.raises(InvalidSnapshot, match="pushes"):
        Environments.from_snapshot(snapshot)
