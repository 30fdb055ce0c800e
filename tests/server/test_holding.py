"""What a host holds is counted, survives a step that fails, and can be taken back."""

import asyncio
import gc
import random
import sys
import tracemalloc

import pytest

from servers import ROOM, refused, serving
from sweptbox import LimitExceeded
from sweptbox.definitions.steps import Rollout, Step
from sweptbox_client import Client
from sweptbox_client.errors import StorageFailed
from sweptbox_client.wire.codec import MESSAGEPACK, decode, encode
from sweptbox_server.hosting.host import Host
from sweptbox_server.messages.worlds import NewWorld, ReplyParameters, WatchParameters
from sweptbox_server.options import ServerOptions
from sweptbox_server.routes import worlds
from sweptbox_server.storage.database import Database

pytestmark = pytest.mark.slow

FIXED = {"radius": 1, "movability": "immovable"}
# Each trigger notices every body, so the first tick has 40,000 events.
BURST = [{"radius": 9, "trigger": True, "mask": "ball"}] * 200 + [{"radius": 1, "layer": "ball", "mask": []}] * 200
BODIES = {
    "paths": lambda n: FIXED | {"path": {"points": [[n + 0.5, k + 0.5] for k in range(100)], "speed": 1}},
    "data": lambda n: FIXED | {"data": [n] * 200},
    "ignored ids": lambda n: FIXED | {"ignore": [f"{n:030}-{k:030}" for k in range(30)]},
    "masks": lambda n: FIXED | {"radius": n + 1, "mask": [f"{k % 60:060}" for k in range(200)]},
    "controllers": lambda n: {"radius": 1, "mask": [], "controller": {"speed": n, "patrol": {"move": [1, 0]}}},
    "zones": lambda n: {"radius": 1, "trigger": True, "mask": [], "zone": {"controller": {"speed": n}}},
    "shapes": lambda n: FIXED | {"id": f"{n:064}", "radius": None, "size": [n + 1, 2], "offset": [n, 1]},
    "alike": lambda n: FIXED,
}


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield runner.run


def start(run, **options):
    """A host in this process, and a function that calls its handlers on the world "a"."""
    host = Host(ServerOptions(**options))
    run(host.start())

    def call(handler, model=None, **fields):
        arguments = {"fields": model.model_validate(decode(encode(fields, MESSAGEPACK), MESSAGEPACK))} if model else {}
        return decode(
            run(host.run(handler, arguments | ({} if model is NewWorld else {"id": "a"}), 9999, MESSAGEPACK)),
            MESSAGEPACK,
        )

    return host, call


@pytest.fixture
def hosted(run):
    """Gives `call`, and a function for the bytes that the budget counts and those that Python holds."""
    host, call = start(run)
    call(worlds.create_world, NewWorld, id="a", bodies=[make(1) for make in BODIES.values()])
    call(worlds.step, Step)
    call(worlds.delete)
    tracemalloc.start()
    # Python rebuilds its 4 MB table of names now and then. Once that has been traced, a rebuild adds nothing.
    for number in range(200_000):
        sys.intern(str(number))
    before = tracemalloc.get_traced_memory()[0]

    def measure():
        run(asyncio.sleep(0.01))  # An idle thread has then let go of its last work.
        gc.collect()
        return host.budget.used, tracemalloc.get_traced_memory()[0] - before

    yield call, measure
    tracemalloc.stop()
    run(host.stop())


@pytest.mark.parametrize("kind", BODIES)
def test_bodies_are_counted_while_the_world_or_its_reset_point_holds_them(hosted, kind):
    call, measure = hosted
    call(worlds.create_world, NewWorld, id="a", bodies=list(map(BODIES[kind], range(400))))
    for change in [
        lambda: call(worlds.step, Step, expect_tick=0),
        lambda: call(worlds.step, Step, remove=list(call(worlds.watch, WatchParameters)["bodies"])),
        lambda: call(worlds.checkpoint, ReplyParameters),
    ]:
        change()
        counted, held = measure()
        assert 0.9 * held < counted < 1.5 * held


def test_a_burst_of_events_leaves_little_behind_and_that_is_counted(hosted):
    call, measure = hosted
    ids = list(call(worlds.create_world, NewWorld, id="a", gravity=[0, 0], bodies=BURST)["bodies"])
    before, _ = measure()
    call(worlds.rollout, Rollout, plans=[[{}]], select=[])
    assert max(measure()) < 2 * before
    assert len(call(worlds.step, Step, expect_tick=0)["events"]) == 40_000
    counted, held = measure()
    assert 0.9 * held < counted < 4 * before
    assert not call(worlds.step, Step)["events"] and measure()[0] <= counted
    assert len(call(worlds.step, Step, expect_tick=2, remove=ids[:200])["events"]) == 40_000
    counted, held = measure()
    assert 0.9 * held < counted < 3 * before


@pytest.mark.parametrize("failure", ["in memory", "stored", "not stored"])
def test_a_step_that_fails_leaves_revisions_events_and_the_last_reply(run, tmp_path, monkeypatch, failure):
    host, call = start(run, max_results=5, state_dir=None if failure == "in memory" else tmp_path)
    call(worlds.create_world, NewWorld, id="a", level={"source": ROOM})
    step = {"ticks": 12, "inputs": {"player": {"move": [1, 0]}}, "expect_tick": 0}
    reply = call(worlds.step, Step, **step)
    before = call(worlds.watch, WatchParameters)
    queries = [{"type": "overlap", "position": [0, 0], "radius": 999}] * 9

    def full_disk(*arguments):
        raise StorageFailed("the disk is full")

    with monkeypatch.context() as patch, pytest.raises(StorageFailed if failure == "not stored" else LimitExceeded):
        patch.setattr(Database, "write", full_disk)
        call(worlds.step, Step, ticks=30, erase=[[0, 0, 16, 16]], queries=[] if failure == "not stored" else queries)
    assert before["events"] and call(worlds.watch, WatchParameters) == before
    assert call(worlds.step, Step, **step) == reply
    run(host.stop())


def test_a_server_takes_back_what_it_holds_whatever_its_limits_on_uploads():
    chance = random.Random(1)
    with serving("--max-upload-bytes", "50kB", "--max-inflated-bytes", "50kB") as server, Client(server.url) as client:
        world = client.create_world("a", level="P\n" + ("o" * 100 + "\n") * 100)
        for _ in range(20):
            world.add(*({"radius": chance.random() + 1, "position": [chance.random(), -99]} for _ in range(500)))
        snapshot = world.snapshot()
        state = world.state()
        assert len(snapshot) > 100_000 and len(state.bodies) == 20_001
        with client.world("b").connect() as other:
            assert other.restore(snapshot).bodies == state.bodies
        assert server.send("PUT", "/v1/worlds/c/snapshot", snapshot).json["bodies"].keys() == state.bodies.keys()
        assert client.world("b").hash() == client.world("c").hash() == state.hash
        assert all(summary.bytes <= client.worlds()[0].bytes for summary in client.worlds())
        refused(server.send("PUT", "/v1/worlds/d/snapshot", bytes(len(snapshot))), 413, "max_upload_bytes")
        announced = {"Content-Length": str(10**15)}
        refused(server.send("PUT", "/v1/worlds/d/snapshot", headers=announced), 413, "max_snapshot_bytes")


def test_a_restore_of_environments_that_is_sent_again_counts_once(server):
    path = "/v1/envs/" + server.send("POST", "/v1/envs", {"levels": [ROOM]}).json["id"]
    snapshot = server.send("GET", path + "/snapshot").content
    assert [server.send("PUT", path + "/snapshot", snapshot).json["revision"] for _ in range(2)] == [1, 1]
    assert server.send("POST", path + "/step", {"actions": [1]}).json["revision"] == 2
    assert server.send("PUT", path + "/snapshot", snapshot).json["revision"] == 3
    server.send("DELETE", path)
