"""Long work ends when it is cancelled, and a server stops whatever its clients do."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest
from websockets.sync.client import connect

from servers import crowd, refused, running, serving, wait_for
from sweptbox import World
from sweptbox.definitions.steps import Step
from sweptbox.simulation.steps import StepJob
from sweptbox_client import Client
from sweptbox_server.storage.database import Database

pytestmark = pytest.mark.slow

HEAP = crowd(1000) | {"iterations": 64, "gravity": [0, 2400]}
ENDLESS = {"ticks": 900_000, "select": []}  # It would take hours.


def heap_after(ticks):
    world = World(iterations=HEAP["iterations"])
    world.load_level(HEAP["level"])
    world.add(*HEAP["bodies"])
    world.step(ticks)
    return world


@contextmanager
def busy(server, id, *requests):
    """Makes a world, and gives the futures of its requests once they have all arrived."""
    server.send("POST", "/v1/worlds", HEAP | {"id": id})
    futures = []
    before = running(server)
    with ThreadPoolExecutor(len(requests)) as pool:
        for route, fields in requests:
            futures.append(pool.submit(server.send, "POST", f"/v1/worlds/{id}/{route}", fields))
            wait_for(lambda: running(server) == before + len(futures))
        yield futures


@pytest.mark.parametrize("clock", [{"ticks": 900_000}, {"elapsed": 9000.01}])
def test_exactly_the_ticks_of_a_cancelled_step_are_stored(tmp_path, clock):
    step = clock | {"select": [], "expect_tick": 0}
    with serving("--state-dir", tmp_path) as server, busy(server, "a", ("step", step)) as (future,):
        assert server.send("POST", "/v1/worlds/a/cancel").json == {"count": 1}
        reply = future.result().json
        server.process.kill()
    assert (reply["cancelled"], reply["stopped"], reply["alpha"]) == (True, None, 0)
    with serving("--state-dir", tmp_path) as server, Client(server.url) as client:
        assert client.world("a").hash() == heap_after(reply["tick"]).hash()
        assert server.send("POST", "/v1/worlds/a/step", step).json == reply
        assert not client.world("a").step().cancelled


def test_deleting_a_world_ends_its_running_and_waiting_work(server):
    plans = {"plans": [[{"ticks": 1000}], [{"ticks": 800_000}], []], "select": []}
    with busy(server, "doomed", ("step", ENDLESS), ("step", ENDLESS), ("step", {}), ("rollout", plans)) as futures:
        assert server.send("DELETE", "/v1/worlds/doomed").status == 204
        first, second, short, rollout = (future.result().json for future in futures)
    assert first["cancelled"] and second["cancelled"] and first["tick"] < second["tick"]
    assert short["cancelled"] is False and short["tick"] == second["tick"] + 1
    assert rollout["cancelled"] and [result["cancelled"] for result in rollout["results"]] == [True] * 3
    assert rollout["results"][1]["tick"] == short["tick"]
    refused(server.send("POST", "/v1/worlds/doomed/cancel"), 404)


def test_a_cancel_with_nothing_to_end_leaves_later_steps_alone(server, room):
    assert server.send("POST", room + "/cancel").json == {"count": 0}
    assert server.send("POST", room + "/step", {"ticks": 50_000}).json["tick"] == 50_000


def test_a_cancel_reaches_into_a_slice():
    world = heap_after(1)
    run = StepJob(world.simulation, world.limits, Step(**ENDLESS))
    with ThreadPoolExecutor(1) as pool:
        over = pool.submit(run.advance, ENDLESS["ticks"])
        wait_for(lambda: world.tick > 2)
        run.cancel()
        tick = world.tick
        assert over.result(120) and run.cancelled and world.tick <= tick + 1


def test_max_step_seconds_cancels_steps_and_rollouts():
    with serving("--max-step-seconds", 0.1) as server, Client(server.url) as client:
        world = client.create_world(**HEAP)
        state = world.step(**ENDLESS)
        assert state.cancelled and 0 < state.tick == world.tick
        assert world.rollout([[{"ticks": 900_000}]], select=[])[0].cancelled


def test_a_stop_cancels_steps_drops_idle_clients_and_compacts_journals(tmp_path):
    with serving("--state-dir", tmp_path) as server, busy(server, "a", ("step", ENDLESS)) as (future,):
        server.send("POST", "/v1/worlds", crowd(2000) | {"id": "b"})
        server.send("POST", "/v1/worlds/b/step", {"select": []})
        address = "127.0.0.1", urlsplit(server.url).port
        with (
            socket.create_connection(address) as upload,
            socket.create_connection(address) as download,
            connect(server.url.replace("http", "ws") + "/v1/worlds/b/socket", proxy=None, max_queue=1) as unread,
        ):
            upload.sendall(b"POST /v1/worlds/b/load-level HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n#")
            download.sendall(b"GET /v1/worlds/b HTTP/1.1\r\nHost: localhost\r\n\r\n" * 60)
            for _ in range(60):
                unread.send(json.dumps({"op": "state"}))
            wait_for(lambda: unread.recv(120))
            server.process.terminate()
            assert server.process.wait(60) == 0
            unread.close_timeout = 0
        assert future.result().json["cancelled"] and "abandoned" not in server.log
    with closing(Database(tmp_path)) as store:
        stored = {id: store.load(id) for id in store.ids()}
    assert {id: (World.from_snapshot(saved.snapshot).tick, changes) for id, (saved, changes) in stored.items()} == {
        "a": (future.result().json["tick"], []),
        "b": (1, []),
    }


def test_work_that_cannot_be_interrupted_is_abandoned_at_the_end_of_a_stop():
    pile = {"id": "a", "iterations": 64, "bodies": [{"radius": 9, "position": [n / 1e4, 0]} for n in range(50_000)]}
    with serving("--stop-seconds", 0.2) as server, ThreadPoolExecutor(1) as pool:
        server.send("POST", "/v1/worlds", pile)
        pool.submit(server.send, "POST", "/v1/worlds/a/step", {"select": []})
        wait_for(lambda: running(server))
        server.process.terminate()
        assert server.process.wait(60) == 0
        assert "abandoned" in server.log
