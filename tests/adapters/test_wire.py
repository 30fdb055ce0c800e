"""Environments on a real server. All but the last tests speak the documented format, with none of our client's code."""

import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import msgpack
import pytest
from websockets.sync.client import connect

from servers import refused, serving, wait_for
from sweptbox_client import Client, Conflict, InvalidInput, NotFound, Unauthorized, Unreachable
from sweptbox_client.transports import SocketTransport
from tasks.task_tools import FEW, RIGHT, flat, make, play, random_actions

pytestmark = pytest.mark.slow

OPTIONS = {"num_envs": 3, "levels": FEW, "ticks_per_step": 8, "max_episode_steps": 9, "autoreset_mode": "same_step"}
CODES = {"float32": "f", "float64": "d", "int64": "q", "bool": "?"}
PATH = "/v1/envs/trio"


@pytest.fixture
def send(server):
    assert server.send("POST", "/v1/envs", {"id": "trio", **OPTIONS}).status == 201
    server.send("POST", f"{PATH}/reset", {"seeds": [0, 1, 2]})
    yield lambda method, path="", body=None: server.send(method, PATH + path, body)
    assert server.send("DELETE", PATH).status == 204


def test_the_socket_gives_the_local_numbers_as_raw_arrays(server, send):
    local = make(**OPTIONS)
    with connect(f"ws{server.url[4:]}{PATH}/socket", proxy=None) as socket:
        for ref, actions in enumerate(random_actions("Platformer-v0", 24, 3).tolist()):
            dtype, code = [("uint8", "B"), ("int32", "i"), ("int64", "q")][ref % 3]
            raw = {"dtype": dtype, "shape": [3], "data": struct.pack(f"<3{code}", *actions)}
            socket.send(msgpack.packb({"op": "step", "ref": ref, "actions": raw}))
            reply = msgpack.unpackb(socket.recv(60))
            assert (reply["ref"], reply["result"]["revision"]) == (ref, ref + 2)
            for name, expected in local.step(actions).present().items():
                array = reply["result"][name]
                numbers = [number for (number,) in struct.iter_unpack("<" + CODES[array["dtype"]], array["data"])]
                assert (array["shape"], numbers) == (list(expected.shape), expected.ravel().tolist())


def test_json_gives_the_local_numbers_as_lists(send):
    local = make(**OPTIONS)
    for actions in random_actions("Platformer-v0", 12, 3).tolist():
        expected = {name: array.tolist() for name, array in local.step(actions).present().items()}
        reply = send("POST", "/step", {"actions": actions}).json
        assert reply == expected | {"revision": reply["revision"]}


def test_a_retried_change_runs_once(send):
    for revision, (path, fields) in enumerate([("/step", {"actions": [2, 2, 2]}), ("/reset", {})], 1):
        first = send("POST", path, fields | {"expect_revision": revision})
        after = send("GET", "/snapshot").content
        assert send("POST", path, fields | {"expect_revision": revision}).json == first.json
        assert send("POST", "/step", {"actions": [1, 1, 1], "expect_revision": revision}).status == 409
        assert send("GET", "/snapshot").content == after


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/step", {"actions": [0, 0, 12]}),
        ("/step", {"actions": [0, 0]}),
        ("/step", {"actions": [0, 0, True]}),
        ("/step", {"actions": [0, 0, 10**30]}),
        ("/step", {"actions": {"dtype": "int32", "shape": [3], "data": "AAAA"}}),
        ("/step", {"actions": {"dtype": "object", "shape": [3], "data": "AAAA"}}),
        ("/step", {}),
        ("/reset", {"seeds": [1, 2, 3], "levels": [0, 0, 5]}),
        ("/reset", {"mask": [True]}),
    ],
)
def test_a_refused_request_moves_nothing(send, path, body):
    before = send("GET", "/snapshot").content, send("GET").json
    reply = send("POST", path, body)
    assert reply.status == 422
    assert list(body or ["actions"])[-1] in reply.json["detail"]
    assert (send("GET", "/snapshot").content, send("GET").json) == before


@pytest.mark.parametrize("value", [b"\xff", msgpack.Timestamp(1)])
def test_a_level_with_a_value_that_json_lacks_is_refused(server, value):
    options = msgpack.packb({"levels": [{"source": "P G\n###", "player": {"layer": value}}]})
    reply = server.send("POST", "/v1/envs", options, {"Content-Type": "application/msgpack"})
    assert refused(reply, 422, "levels") == "invalid_level"


def test_snapshots_cross_between_a_server_and_a_process(send):
    local = make(**OPTIONS)
    local.step([2, 5, 8])
    assert send("PUT", "/snapshot", local.snapshot()[:-1]).status == 422
    assert send("PUT", "/snapshot", local.snapshot()).json["revision"] == 2
    assert send("GET", "/look").json["observations"] == local.look().observations.tolist()
    send("POST", "/step", {"actions": [2, 2, 2]})
    local.step([2, 2, 2])
    assert type(local).from_snapshot(send("GET", "/snapshot").content).world(2).hash() == local.world(2).hash()


def test_batches_are_listed_and_counted(server, send):
    (listed,) = [batch for batch in server.send("GET", "/v1/envs").json["envs"] if batch["id"] == "trio"]
    assert [listed[name] for name in ("num_envs", "observation_size", "action_count", "level_count")] == [3, 110, 12, 5]
    assert b"sweptbox_environment_steps_total" in server.send("GET", "/metrics").content
    assert server.send("POST", "/v1/envs", {"id": "trio", **OPTIONS}).status == 409
    assert server.send("POST", "/v1/envs/nobody/step", {"actions": [0]}).status == 404


def test_an_onlooker_sees_one_environments_world(server, client):
    with client.create_environments(levels=[flat("P G"), flat("P o o   G")], num_envs=2, ticks_per_step=15) as batch:
        batch.reset(levels=[0, 1])

        def get(path):
            return server.send("GET", f"/v1/envs/{batch.id}/{path}")

        before = get("watch?index=1").json
        batch.step([0, RIGHT])
        after = get(f"watch?index=1&after={before['cursor']}").json
        assert after["bodies"]["player"]["position"] == pytest.approx([78, 125])
        assert after["events"][0]["body"] == "coin_2"
        assert after["missed"] == after["cursor"] - 1 > 0
        assert after["level_revision"] == before["level_revision"] != get("watch").json["level_revision"]
        assert list(get("bodies?index=1").json["bodies"]) == ["player", "goal"]
        assert get("level?index=1").json["bounds"] == [0, 0, 144, 160]
        assert get("watch?index=2").status == 422


def test_the_examples_of_the_openapi_document_work(server):
    paths = server.send("GET", "/openapi.json").json["paths"]
    for path in ("/v1/envs", "/v1/envs/{id}/reset", "/v1/envs/{id}/step"):
        example = paths[path]["post"]["requestBody"]["content"]["application/json"]["example"]
        assert server.send("POST", path.format(id="demo"), example).status in (200, 201)
    assert server.send("DELETE", "/v1/envs/demo").status == 204


def test_others_are_answered_during_a_long_step(server, client):
    balls = [{"radius": 4, "position": [20 + number % 30 * 7, number // 30 * 7]} for number in range(300)]
    slow = client.create_environments(levels=flat("P" + " " * 20 + "G", bodies=balls), num_envs=32, ticks_per_step=64)
    with slow, ThreadPoolExecutor() as pool:
        step = pool.submit(slow.step, [0] * 32)
        wait_for(lambda: step.done() or b"sweptbox_calls_running 1" in server.send("GET", "/metrics").content)
        listed = [batch for batch in server.send("GET", "/v1/envs").json["envs"] if batch["id"] == slow.id]
        assert listed[0]["revision"] == 0
        step.result()


@pytest.fixture(scope="module")
def strict():
    flags = "--max-memory-bytes", "40MB", "--max-results", 1000, "--max-ticks", 50_000, "--env-idle-seconds", 2
    with serving(*flags, "--max-cells", 50_000, SWEPTBOX_TOKEN="secret") as server:
        yield server


def guarded(server, method, path, body=None):
    return server.send(method, f"/v1/envs{path}", body, {"Authorization": "Bearer secret"})


@pytest.mark.parametrize(
    ("options", "status", "limit"),
    [
        ({"num_envs": 40_000}, 429, "max_memory_bytes"),
        ({"num_envs": 1000, "ticks_per_step": 64}, 422, "max_ticks"),
        ({"levels": {"count": 10_000}}, 422, "max_cells"),
    ],
)
def test_limits_refuse_a_batch_by_name(strict, options, status, limit):
    reply = guarded(strict, "POST", "", {"levels": FEW, **options})
    assert (reply.status, limit in reply.json["detail"]) == (status, True)


def test_a_large_reply_needs_messagepack(strict):
    with Client(strict.url, token="secret").create_environments(levels=FEW, num_envs=10) as batch:
        reply = guarded(strict, "POST", f"/{batch.id}/step", {"actions": [0] * 10})
        assert (reply.status, "max_results" in reply.json["detail"]) == (422, True)
        assert batch.step([0] * 10).observations.shape == (10, 110)


def test_a_step_that_fails_half_way_is_not_run_again(strict):
    swarm = [{"size": [4, 4], "position": [40, 130], "trigger": True, "movability": "movable"}] * 100
    levels = [flat("P  G"), flat("P  G", bodies=swarm)]
    with Client(strict.url, token="secret").create_environments(levels=levels, num_envs=2) as batch:
        batch.reset(levels=[0, 1])
        with pytest.raises(InvalidInput, match="overlaps"):
            batch.step([0, 0])
        with pytest.raises(Conflict):
            batch.step([0, 0])
        batch.reset(levels=[0, 0])
        assert batch.step([0, 0]).terms.any()


def test_a_batch_is_freed_once_only_onlookers_use_it(strict):
    with Client(strict.url, token="secret").create_environments(levels=FEW) as batch:
        for _ in range(12):
            batch.step([0])
            time.sleep(0.25)
        wait_for(lambda: guarded(strict, "GET", f"/{batch.id}/watch").status == 404, 60)
        assert b"sweptbox_memory_used_bytes 0.0" in strict.send("GET", "/metrics").content
        with pytest.raises(NotFound, match="idle"):
            batch.step([0])


def test_gymnasium_sends_the_token_and_needs_no_numba(strict):
    with pytest.raises(Unauthorized):
        Client(strict.url, token="wrong").create_environments(levels=FEW)
    code = f"""import sys, gymnasium
with gymnasium.make("sweptbox_gym:Push-v0", levels={FEW}, url="{strict.url}", token="secret") as env:
    env.reset(), env.step(1)
print("numba" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120) == "False\n"


@pytest.mark.parametrize("fault", [Unreachable, KeyboardInterrupt])
def test_the_client_never_runs_a_step_twice_when_its_reply_is_lost(client, fault, monkeypatch):
    local = make(**OPTIONS)
    actions = random_actions("Platformer-v0", 8, 3)
    with client.create_environments(**OPTIONS) as remote:
        remote.reset(range(3))
        really_send = SocketTransport.send

        def lose_reply(socket, request):
            really_send(socket, request)
            monkeypatch.setattr(SocketTransport, "send", really_send)
            raise fault

        monkeypatch.setattr(SocketTransport, "send", lose_reply)
        if fault is KeyboardInterrupt:
            with pytest.raises(KeyboardInterrupt):
                remote.step(actions[0])
        assert play(remote, actions) == play(local, actions)
