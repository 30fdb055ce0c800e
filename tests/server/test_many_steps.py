"""Many worlds in one request: each step is whole by itself, takes its turn, and is stored with the others."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from websockets.sync.client import connect

from servers import ROOM, crowd, refused, running, serving, wait_for
from sweptbox import Conflict, InvalidInput, LimitExceeded, NotFound, World
from sweptbox.definitions.steps import Step
from sweptbox.simulation.steps import StepJob
from sweptbox_client import Client
from sweptbox_client.errors import StorageFailed
from sweptbox_client.wire.codec import JSON
from sweptbox_server.hosting.host import Host
from sweptbox_server.messages.steps import ManySteps
from sweptbox_server.messages.worlds import NewWorld
from sweptbox_server.options import ServerOptions
from sweptbox_server.routes import steps, worlds
from sweptbox_server.storage.database import Database

RIGHT = {"inputs": {"player": {"move": [1, 0]}}}
ENDLESS = {"ticks": 900_000, "select": []}


@pytest.fixture
def rooms(client):
    made = [client.create_world(level=ROOM) for _ in range(6)]
    yield made
    for room in made:
        room.delete()


def local_room():
    world = World()
    world.load_level(ROOM)
    return world


def test_each_world_steps_as_it_would_alone(client, rooms):
    frames = [
        {},
        RIGHT | {"ticks": 20, "hash": True},
        {"elapsed": 0.11, "select": {"changed": True}},
        {"add": [{"radius": 2, "position": (60, 30)}], "remove": ["coin", "gone"], "missing": "skip"},
        {"erase": [(16, 80, 32, 16)], "ticks": 9, "queries": [{"type": "nearest", "position": (9, 9)}]},
        {"add": [{"radius": 3, "position": (8, 8)}]},  # in the wall
    ]
    twins = [local_room() for _ in rooms]
    with client.connect() as connected:
        for caller in client, connected, client:
            results = caller.step({room.id: frame for room, frame in zip(rooms, frames, strict=True)})
            assert list(results) == [room.id for room in rooms]
            for room, twin, frame in zip(rooms, twins, frames, strict=True):
                state = results[room.id]
                wanted = twin.step(**frame)
                assert all(getattr(state, name) == getattr(wanted, name) for name in wanted.__slots__)
                assert room.hash() == twin.hash()


def test_a_refusal_leaves_its_world_as_it_was_and_the_others_stepping(client, rooms):
    *others, good = rooms
    faults = [
        ({"tiks": 1}, InvalidInput, "tiks: unknown field"),
        ({"remove": ["coin"], "inputs": {"nobody": {}}}, InvalidInput, "inputs: there is no body 'nobody'"),
        ({"ticks": 10**8}, LimitExceeded, "max_ticks"),
        ({"expect_tick": 7}, Conflict, "expect_tick is 7"),
        ({"add": [{"radius": 1}] * 40_000}, LimitExceeded, "add: 40,000 is over the limit max_edits"),
    ]
    for count in 4, 5:  # the last makes the request a bulky one
        frames = {room.id: fields for room, (fields, *_) in zip(others, faults[:count], strict=False)}
        results = client.step(frames | {"no such/world": {}, good.id: {}})
        for room, (_, kind, message) in zip(others, faults[:count], strict=False):
            assert type(results[room.id]) is kind and message in str(results[room.id])
            assert room.hash() == local_room().hash()
        assert type(results["no such/world"]) is NotFound and results[good.id].tick == count - 3


def test_a_value_that_cannot_be_sent_refuses_only_its_own_world(client, rooms):
    faults = [{"inputs": {5: {}}}, {"ticks": 10**30}, {"add": [{"radius": 1, "data": "\ud83d"}]}]
    with client.connect() as connected:
        for tick, (caller, fields) in enumerate(product((client, connected), faults), 1):
            bad, good = caller.step({rooms[0].id: fields, rooms[1].id: {}}).values()
            assert type(bad) is InvalidInput and str(bad).startswith(*fields) and good.tick == tick


def test_the_socket_takes_the_same_request(server, room):
    id = room.rpartition("/")[2]
    with connect(server.url.replace("http", "ws") + "/v1/socket", proxy=None) as socket:
        socket.send(json.dumps({"op": "step", "ref": 4, "worlds": {id: {"ticks": 2}, "other": 5}}))
        reply = json.loads(socket.recv())
        socket.send(json.dumps({"op": "hash"}))
        assert "give one of step, create_world" in json.loads(socket.recv())["error"]["detail"]
    assert reply["ref"] == 4 and reply["result"]["results"][id]["tick"] == 2
    assert reply["result"]["results"]["other"]["error"]["status"] == 422


def test_only_a_fault_of_the_whole_request_refuses_it(server):
    assert server.send("POST", "/v1/step", {"worlds": {}}).json == {"results": {}}
    refused(server.send("POST", "/v1/step", {"ticks": 1}), 422, "worlds", "ticks: unknown field")
    for count in 10_001, 40_000:
        refused(server.send("POST", "/v1/step", {"worlds": {f"w{n}": {} for n in range(count)}}), 422, "max_worlds")


def test_a_request_can_be_sent_again_whole_or_a_step_at_a_time(client, rooms):
    frames = {room.id: RIGHT | {"ticks": 20, "expect_tick": 0} for room in rooms}
    first = client.step(dict(list(frames.items())[:3]))
    again = client.step(frames)
    assert all(again[id] == state and state.events for id, state in first.items())
    assert rooms[5].step(**frames[rooms[5].id]) == again[rooms[5].id]
    assert [room.tick for room in rooms] == [20] * 6


def test_requests_that_cross_neither_deadlock_nor_lose_a_step(client, rooms):
    def work(number):
        order = rooms if number % 2 else rooms[::-1]
        return [client.step({room.id: {"ticks": 500} for room in order})[rooms[0].id].tick for _ in range(10)]

    with ThreadPoolExecutor(4) as pool:
        ticks = [tick for part in pool.map(work, range(4)) for tick in part]
    assert sorted(ticks) == list(range(500, 20_001, 500))
    assert {room.tick for room in rooms} == {20_000}


@pytest.mark.slow
@pytest.mark.parametrize("is_busy_already", [False, True])
def test_a_long_step_holds_no_other_world_and_is_cancelled_by_itself(server, client, rooms, is_busy_already):
    slow = client.world(server.send("POST", "/v1/worlds", crowd(1000)).json["id"])
    with ThreadPoolExecutor(2) as pool:
        if is_busy_already:
            pool.submit(slow.step, **ENDLESS)
            wait_for(lambda: running(server))
        asked = pool.submit(client.step, {slow.id: ENDLESS} | {room.id: {} for room in rooms})
        wait_for(lambda: all(room.tick == 1 for room in rooms))
        assert rooms[0].step().tick == 2 and not asked.done()
        assert slow.cancel() == 1 + is_busy_already
        results = asked.result()
    assert results[slow.id].cancelled and results[slow.id].tick == slow.tick < 900_000
    assert not any(results[room.id].cancelled for room in rooms)
    slow.delete()


@pytest.mark.slow
def test_the_steps_of_a_request_share_the_limits_on_its_time_and_its_reply():
    with serving("--max-step-seconds", 0.3, "--max-results", 4) as server, Client(server.url) as client:
        ids = [server.send("POST", "/v1/worlds", crowd(300)).json["id"] for _ in range(5)]
        assert all(state.cancelled for state in client.step(dict.fromkeys(ids, ENDLESS)).values())
        ids = [client.create_world(level=ROOM).id for _ in range(9)]
        results = client.step({id: {"queries": [{"type": "point", "position": (1, 1)}] * 2} for id in ids})
        has_run = [type(result) is not LimitExceeded for result in results.values()]
        assert has_run[:2] == [True] * 2 and has_run[4:] == [False] * 5  # each has a hit before the next begins
        assert [client.world(id).tick for id in ids] == has_run


def test_with_a_state_folder_they_are_one_write_which_fails_for_all_or_for_none(tmp_path, monkeypatch):
    writes = []
    write = Database.write

    def counted(database, rows):
        writes.append(sorted(rows))
        if len(writes) == 3:
            raise StorageFailed("the disk is full")
        write(database, rows)

    async def scenario():
        host = Host(ServerOptions(state_dir=tmp_path))
        await host.start()
        ids = [f"r{number:02}" for number in range(40)]
        for id in ids:
            fields = crowd(200) if id == "r07" else {"level": {"source": ROOM}}
            await host.run(worlds.create_world, {"fields": NewWorld(id=id, **fields)}, 0, JSON)
        monkeypatch.setattr(Database, "write", counted)
        outcomes = []
        for _ in range(4):
            request = ManySteps(worlds={id: {"select": []} for id in ids} | {"gone": {}})
            results = json.loads(await host.run(steps.step, {"fields": request}, 0, JSON))["results"]
            outcomes.append({results[id].get("tick") or results[id]["error"]["code"] for id in ids})
        assert outcomes == [{1}, {2}, {"storage_failed"}, {3}] and writes == [ids] * 4
        await host.stop()

    asyncio.run(scenario())


@pytest.mark.slow
def test_they_come_back_after_a_kill_and_can_still_be_retried(tmp_path):
    with serving("--state-dir", tmp_path) as server, Client(server.url) as client:
        ids = [client.create_world(level=ROOM).id for _ in range(20)]
        for tick in range(0, 30, 3):
            frames = {id: RIGHT | {"ticks": 3, "expect_tick": tick, "hash": True} for id in ids}
            last = client.step(frames)
        server.process.kill()
    with serving("--state-dir", tmp_path) as server, Client(server.url) as client:
        assert client.step(frames) == last
        assert all(client.world(id).hash() == last[id].hash for id in ids)


def test_an_edit_that_buries_a_body_leaves_the_event_loop(monkeypatch):
    on_loop = []
    advance = StepJob.advance

    def noted(job, budget):
        on_loop.append(threading.current_thread() is threading.main_thread())
        return advance(job, budget)

    async def scenario():
        host = Host(ServerOptions())
        await host.start()
        await host.run(worlds.create_world, {"fields": NewWorld(id="a", level={"source": ROOM})}, 0, JSON)
        monkeypatch.setattr(StepJob, "advance", noted)
        monkeypatch.setattr("sweptbox_server.hosting.hosted_world.QUICK_TICK_SECONDS", 999)
        for position in (60, 30), (70, 30), (8, 8):
            step = Step(add=[{"radius": 2, "position": position}])
            await host.run(worlds.step, {"id": "a", "fields": step}, 0, JSON)
        await host.stop()

    asyncio.run(scenario())
    assert on_loop == [False, True, False]  # the first step of a world is not yet known to be quick
