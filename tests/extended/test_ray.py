"""Gateways and actors on a real Ray. Every Ray here starts through `joined`, which keeps it to loopback."""

import json
import os
import re
import secrets
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgpack
import psutil
import pytest
from websockets.sync.client import connect

from servers import COMMAND, ROOM, crowd, environment, refused, serving, wait_for
from sweptbox import Replay
from sweptbox_client import Client
from sweptbox_gym import make_vec
from sweptbox_server.cluster.placement import actor_index, new_id_for_actor
from sweptbox_server.storage.database import Database, FolderInUse
from tasks.own_tasks import Race

pytestmark = pytest.mark.skipif(not os.environ.get("TEST_RAY"), reason="these start Ray; set TEST_RAY=1")
ROOT = Path(__file__).parents[2]
RUN = {"ticks": 20, "inputs": {"player": {"move": [1, 0], "jump": True}}}
LIMITS = "--max-memory-bytes", "64MiB", "--max-ticks", 500_000, "--max-upload-bytes", "1MiB"


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment(), timeout=300)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def family(server):
    return psutil.Process(server.process.pid).children(recursive=True)


@contextmanager
def local_ray(*flags):
    with serving("--ray", "local", *flags) as server:
        server.ray = server.wait_for_log(r"joined Ray at (\S+)")[1]
        yield server
        started = family(server)
    wait_for(lambda: not any(map(is_alive, started)), 10)


@pytest.fixture(scope="module", autouse=True)
def ray_token():
    """A local Ray would make up one that no second gateway knows."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        yield


@pytest.fixture(scope="module")
def gateway():
    with local_ray(*LIMITS) as server:
        yield server


def kill_actor(server, index):
    (process,) = [child for child in family(server) if is_alive(child) and child.pid == actor_pid(server, index)]
    process.kill()


def actor_pid(server, index):
    return int(re.findall(rf"actor {index} of 2 is ready, in process (\d+)", server.log)[-1])


@contextmanager
def restarting(server, index):
    server.wait_for_log(f"actor {index} of 2 is ready")
    before = actor_pid(server, index)
    kill_actor(server, index)
    yield
    wait_for(lambda: actor_pid(server, index) != before and figures(server)["actors_ready"] == 2)


def lock(folder):
    """Opens a state folder, or gives None while another process has it."""
    with suppress(FolderInUse):
        return Database(folder)


def figures(server):
    found = re.findall(r"^sweptbox_(\w+) (\S+)$", server.send("GET", "/metrics").content.decode(), re.MULTILINE)
    return {name: float(value) for name, value in found}


def make(server, index, table="worlds", **fields):
    id = new_id_for_actor(index, 2)
    reply = server.send("POST", f"/v1/{table}", {"id": id, **(fields or {"level": {"source": ROOM}})})
    assert reply.status == 201, reply.content
    return f"/v1/{table}/{id}"


def hash_of(server, path):
    return server.send("GET", path).json["hash"]


def test_a_step_of_many_worlds_goes_on_without_those_of_a_dead_actor():
    with local_ray() as server, Client(server.url) as client:
        kept, lost = (client.world(make(server, index).rpartition("/")[2]) for index in (0, 1))
        kept.record()
        with restarting(server, 1):
            results = client.step({lost.id: {}, kept.id: {}})
        assert results[kept.id].tick == 1 and results[lost.id].code in ("worker_died", "lost")
        results = client.step({lost.id: {}, kept.id: {}})
        assert results[kept.id].tick == 2 and results[lost.id].code == "lost"
        assert lost.open_replay(kept.replay()).step_count == 2 == lost.seek(2).tick
        assert len(Replay(kept.clone(new_id_for_actor(1, 2)).replay())) == 2


def test_replies_equal_those_of_a_single_process(gateway):
    a, b, c, d = (new_id_for_actor(index, 2) for index in (0, 1, 1, 0))
    requests = [
        ("POST", "/v1/worlds", {"id": a, "level": {"source": ROOM}}),
        ("POST", "/v1/worlds", {"id": a}),
        ("POST", "/v1/worlds", {"id": "no good"}),
        ("POST", "/v1/worlds", b"{"),
        ("POST", "/v1/worlds", [1]),
        ("POST", f"/v1/worlds?id={b}", crowd(30)),
        ("POST", f"/v1/worlds/{a}/step", RUN),
        ("POST", f"/v1/worlds/{a}/step", {"ticks": 500_001}),
        ("POST", f"/v1/worlds/{a}/clone", {"id": b}),
        ("POST", f"/v1/worlds/{a}/clone", {"id": c, "colour": 1}),
        ("POST", f"/v1/worlds/{d}/clone", {"id": c}),
        ("POST", f"/v1/worlds/{a}/clone", {"id": c}),
        ("POST", f"/v1/worlds/{c}/step", {"ticks": 500_001}),
        *[("POST", f"/v1/worlds/{id}/step", {"ticks": 50}) for id in (a, b, c)],
        ("POST", f"/v1/worlds/{c}/record"),
        ("POST", "/v1/step", {"worlds": {c: RUN | {"hash": True}, a: {"remove": ["x"], "missing": "skip"}, d: {}}}),
        ("POST", "/v1/step", {"worlds": {b: {"tiks": 1}, a: {"ticks": 500_001}, c: {}}}),
        ("POST", "/v1/step", {"worlds": {}}),
        ("POST", f"/v1/worlds/{c}/add-many", {"body": {"radius": 1}, "positions": [[30, 30]]}),
        ("POST", f"/v1/worlds/{c}/cast-rays", {"starts": [[30, 20]], "ends": [[30, 99]]}),
        ("GET", f"/v1/worlds/{c}/positions"),
        ("GET", f"/v1/worlds/{c}/replay"),
        *[("GET", f"/v1/worlds/{id}") for id in (a, b, c, d)],
        ("POST", f"/v1/worlds/{c}/reset"),
        ("POST", f"/v1/worlds/{d}/load-level", ROOM.encode()),
        ("GET", f"/v1/worlds/{d}/image.png"),
        ("GET", "/v1/levels"),
        ("GET", "/v1/worlds?colour=1"),
        ("POST", "/v1/envs", {"id": b, "num_envs": 2, "levels": {"count": 2}}),
        ("POST", f"/v1/envs/{b}/reset", {"seeds": [1, 2]}),
        ("POST", f"/v1/envs/{b}/step", {"actions": [2, 5]}),
        ("DELETE", f"/v1/envs/{b}"),
        *[("DELETE", f"/v1/worlds/{id}") for id in (a, b, c, d, a)],
    ]
    statuses = set()
    with serving(*LIMITS) as single:
        for request in requests:
            expected = single.send(*request)
            found = gateway.send(*request)
            assert (found.status, found.content) == (expected.status, expected.content), request
            statuses.add(found.status)
    assert statuses == {200, 201, 204, 400, 404, 409, 422}


def test_generated_ids_are_found_listed_and_counted(gateway):
    ids = [gateway.send("POST", "/v1/worlds", {"id": None}).json["id"] for _ in range(24)]
    copies = [gateway.send("POST", f"/v1/worlds/{id}/clone").json["id"] for id in ids]
    assert {actor_index(id, 2) for id in ids} == {0, 1}
    assert [actor_index(id, 2) for id in copies] == [actor_index(id, 2) for id in ids]
    listed = msgpack.unpackb(gateway.send("GET", "/v1/worlds", headers={"Accept": "application/msgpack"}).content)
    assert {world["id"] for world in listed["worlds"]} >= {*ids, *copies}
    found = figures(gateway)
    assert (found["worlds"], found["memory_budget_bytes"]) == (len(listed["worlds"]), 64 * 2**20)
    assert {gateway.send("DELETE", f"/v1/worlds/{id}").status for id in ids + copies} == {204}


def test_each_actor_has_its_share_of_the_budget(gateway):
    refused(gateway.send("POST", "/v1/envs", {"num_envs": 60_000, "levels": {"count": 1}}), 429, f"{32 * 2**20:,}")


def test_a_socket_steps_clones_and_survives_bad_messages(gateway):
    path = make(gateway, 0)
    copy = new_id_for_actor(1, 2)
    with connect(gateway.url.replace("http", "ws") + path + "/socket") as socket:
        socket.send(b"\x82\xa2op\xa4step\xa5ticks" + b"\x91" * 1000 + b"\x01")
        assert msgpack.unpackb(socket.recv())["error"]["status"] == 422
        socket.send(json.dumps({"op": "step", **RUN}))
        assert json.loads(socket.recv())["result"]["tick"] == 20
        socket.send(msgpack.packb({"op": "clone", "id": copy}))
        assert msgpack.unpackb(socket.recv())["result"]["id"] == copy
    assert hash_of(gateway, f"/v1/worlds/{copy}") == hash_of(gateway, path)


def test_two_gateways_share_the_worlds_and_one_may_end(gateway):
    with serving("--ray", gateway.ray, *LIMITS) as second, ThreadPoolExecutor(4) as pool:
        paths = [make(second, index) for index in (0, 1)]
        steps = [(server, path) for server in (gateway, second) for path in paths] * 25
        ticks = pool.map(lambda step: step[0].send("POST", step[1] + "/step").json["tick"], steps)
        assert sorted(ticks) == sorted([*range(1, 51)] * 2)
    assert [gateway.send("GET", path).json["tick"] for path in paths] == [50, 50]


def test_a_gateway_with_another_number_of_actors_is_refused(gateway):
    ended = run(*COMMAND, "serve", "--port", 0, "--ray", gateway.ray, "--ray-actors", 3, *LIMITS)
    assert ended.returncode == 1
    assert "--ray-actors is 3 here, but 2" in ended.stderr
    assert sum("HostActor" in " ".join(child.cmdline()) for child in family(gateway) if is_alive(child)) == 2


def test_what_dies_with_an_actor_is_reported_lost_and_never_fresh(gateway):
    safe = make(gateway, 1)
    gone, remade, restored, deleted = (make(gateway, 0) for _ in range(4))
    batch = make(gateway, 0, "envs", num_envs=1, levels={"count": 1})
    loaded = f"/v1/worlds/{new_id_for_actor(0, 2)}"
    gateway.send("POST", loaded + "/load-level", ROOM.encode())
    gateway.send("DELETE", deleted)
    snapshot = gateway.send("GET", restored + "/snapshot").content
    before = hash_of(gateway, safe)
    with restarting(gateway, 0):
        assert (hash_of(gateway, safe), gateway.send("GET", "/health").status) == (before, 200)
    for request in [
        ("POST", gone + "/step"),
        ("POST", gone + "/load-level", ROOM.encode()),
        ("POST", gone + "/clone", {"id": new_id_for_actor(1, 2)}),
        ("GET", loaded),
        ("GET", batch),
    ]:
        assert refused(gateway.send(*request), 503, "was lost") == "lost"
    refused(gateway.send("GET", deleted), 404)
    lost = figures(gateway)["lost"]
    assert gateway.send("POST", "/v1/worlds", {"id": remade.rpartition("/")[2]}).status == 201
    assert gateway.send("PUT", restored + "/snapshot", snapshot).status == 200
    assert gateway.send("DELETE", gone).status == 204
    assert [gateway.send("GET", path).status for path in (remade, restored, gone)] == [200, 200, 404]
    assert figures(gateway)["lost"] == lost - 3


def test_the_loopback_settings_do_not_depend_on_the_caller():
    """Ray is imported here, but not started."""
    script = """
import os
os.environ.update(RAY_USAGE_STATS_ENABLED="1", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="1")
from sweptbox_server.cluster.joining import _keep_to_loopback
_keep_to_loopback()
from ray._common.usage.usage_lib import usage_stats_enabled
from ray._private.ray_constants import ENABLE_RAY_CLUSTER
print(usage_stats_enabled(), ENABLE_RAY_CLUSTER)
"""
    assert run(sys.executable, "-c", script).stdout.split() == ["False", "False"]


def test_a_local_ray_has_its_own_home_and_listens_only_on_loopback(gateway):
    processes = [child for child in family(gateway) if is_alive(child)]
    (head,) = [child.environ() for child in processes if child.name() == "gcs_server"]
    assert head["HOME"] != str(Path.home())
    assert Path(head["HOME"], "ray_bootstrap_config.yaml").read_text().strip() == "{}"
    listening = {end.laddr.ip for process in processes for end in process.net_connections() if end.status == "LISTEN"}
    assert listening and listening <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_the_example_samples_on_the_cluster(gateway):
    ended = run(sys.executable, ROOT / "examples/ray_sampling.py", "--ray", gateway.ray, "--envs", 8, "--rounds", 2)
    assert len(re.findall(r"^2048 steps, mean reward", ended.stdout, re.MULTILINE)) == 2, ended.stderr


def test_stored_worlds_come_back_and_a_step_that_was_cut_off_does_not_run_again(tmp_path):
    with local_ray("--state-dir", tmp_path) as server, ThreadPoolExecutor(1) as pool:
        paths = [make(server, 0, **crowd(500)), make(server, 0), make(server, 1)]
        last = server.send("POST", paths[1] + "/step", RUN | {"expect_tick": 0})
        hashes = [hash_of(server, path) for path in paths]
        running = pool.submit(server.send, "POST", paths[0] + "/step", {"ticks": 200_000})
        wait_for(lambda: figures(server)["calls_running"])
        with restarting(server, 0):
            assert refused(running.result(), 503, "not sent again") == "worker_died"
        assert figures(server)["calls_running"] == 0
        assert [hash_of(server, path) for path in paths] == hashes
        assert server.send("POST", paths[1] + "/step", RUN | {"expect_tick": 0}).content == last.content
    for flags in ([], ["--ray", "local", "--ray-actors", 1]):
        ended = run(*COMMAND, "serve", "--port", 0, "--state-dir", tmp_path, *flags)
        assert (ended.returncode, "--ray-actors 2" in ended.stderr) == (1, True), ended.stderr
    with local_ray("--state-dir", tmp_path) as server:
        assert [hash_of(server, path) for path in paths] == hashes
        (script,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/ray.md").read_text("utf-8"), re.DOTALL)
        ended = run(sys.executable, "-c", script.replace("head:6379", server.ray))
        assert ended.returncode == 0, ended.stderr
        refused(server.send("GET", "/health"), 503)


def test_long_work_is_cancelled_by_request_by_deletion_and_by_a_stop(tmp_path):
    heap = crowd(1000) | {"iterations": 64, "gravity": [0, 2400]}
    endless = {"ticks": 400_000, "select": []}
    with serving("--ray", "local", "--state-dir", tmp_path) as server, ThreadPoolExecutor() as pool:
        paths = [make(server, index % 2, **heap) for index in range(3)]
        steps = [pool.submit(server.send, "POST", path + "/step", endless) for path in paths]
        wait_for(lambda: figures(server).get("calls_running") == 3)
        assert server.send("POST", paths[0] + "/cancel").json == {"count": 1}
        assert server.send("DELETE", paths[1]).status == 204
        assert steps[0].result().json["cancelled"] and steps[1].result().json["cancelled"]
        started = family(server)
        server.process.terminate()
        assert steps[2].result().json["cancelled"] and server.process.wait(60) == 0
        wait_for(lambda: not any(map(is_alive, started)), 30)
    with local_ray("--state-dir", tmp_path) as server:
        for place in 0, 2:
            assert server.send("GET", paths[place]).json["tick"] == steps[place].result().json["tick"]


def test_actors_serve_a_task_of_the_gateway_s_and_search_a_level_with_height(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=os.pathsep)
    with local_ray("--task", "tasks.own_tasks:Race") as server, Client(server.url) as client:
        here, there = (make_vec(Race(), 4, url=url) for url in (None, server.url))
        for envs in (here, there):
            envs.reset(seed=1)
        for _ in range(8):
            assert there.step([1] * 4)[0].tolist() == here.step([1] * 4)[0].tolist()
        assert server.send("GET", f"/v1/envs/{there.batch.id}/scene").json["tick"] == here.batch.world().tick
        there.close()
        level = {"storeys": ["####", "P..G"], "player": {"size": (8, 8, 8)}}
        world = client.create_world(level=level, dimensions=3, gravity=(0, -900, 0))
        assert list(world.reach().reached) == ["goal"]


def test_an_actor_waits_for_its_locked_folder_and_a_new_one_is_found_by_every_gateway(tmp_path):
    flags = "--state-dir", tmp_path
    with local_ray(*flags) as server:
        path = make(server, 0)
        before = hash_of(server, path)
        with restarting(server, 0), closing(wait_for(lambda: lock(tmp_path / "actor-0-of-2"))):
            wait_for(lambda: "still locked" in server.send("GET", path).json["detail"])
            with serving("--ray", server.ray, *flags) as second:
                refused(second.send("GET", path), 503, "keeps trying")
        assert hash_of(server, path) == before

        (script,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/ray.md").read_text("utf-8"), re.DOTALL)
        assert run(sys.executable, "-c", script.replace("head:6379", server.ray)).returncode == 0
        refused(server.send("GET", path), 503)
        with serving("--ray", server.ray, *flags):
            wait_for(lambda: server.send("GET", path).status == 200)
        assert hash_of(server, path) == before
        wait_for(lambda: figures(server)["actors_ready"] == 2)
