from concurrent.futures import ThreadPoolExecutor

import pytest

from search.search_tools import grid, touched
from servers import refused, running, serving, wait_for
from sweptbox_client import InvalidInput

pytestmark = pytest.mark.slow

LEVEL = "#         ###\n#         #o#\n#         ###\n#           #\n#           #\n# P  ^^   G #\n#############"
ENDLESS = {"max_states": 5_000_000, "resolution": 0.01}


def test_http_and_the_socket_find_what_a_local_world_does(client):
    remote = client.create_world(level={"source": LEVEL})
    local = grid(LEVEL).reach(avoid=["hazard"])
    before = remote.hash()
    with remote.connect() as socket:
        for found in (remote.reach("player", ["goal", "coin"], ["hazard"]), socket.reach(avoid=["hazard"])):
            assert vars(found) == vars(local) | {"cancelled": False}
    assert remote.hash() == before
    assert touched(remote.rollout([found.reached["goal"]])[0]) == {"goal"}
    with pytest.raises(InvalidInput, match="'goal' has no controller"):
        remote.reach("goal")
    remote.delete()


def test_soft_locks_come_over_http_and_the_socket(client):
    level = "#      #\n" * 9 + "#P    G#\n" + "###  ###\n" * 10 + "########"
    remote = client.create_world(level={"source": level})
    local = grid(level).reach(soft_locks=True).soft_locks
    assert len(local) == 1
    with remote.connect() as socket:
        assert remote.reach(soft_locks=True).soft_locks == socket.reach(soft_locks=True).soft_locks == local
    remote.delete()


def test_a_search_over_the_limit_is_refused(server, room):
    assert refused(server.send("POST", f"{room}/reach", {"max_states": 10**9}), 422, "max_states") == "limit_exceeded"


def test_a_long_search_lets_others_in_and_can_be_cancelled(server, client, room):
    remote = client.create_world(level={"source": LEVEL})
    before = running(server)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(remote.reach, **ENDLESS)
        wait_for(lambda: running(server) > before)
        assert server.send("POST", f"{room}/step", {"ticks": 5}).json["tick"] == 5
        assert remote.cancel() == 1
        found = future.result()
    assert found.cancelled and not found.exhausted and "coin" in found.unreached
    assert remote.step().tick == 1
    remote.delete()


def test_a_search_fits_the_memory_budget():
    with serving("--max-memory-bytes", "50000000") as server:
        server.send("POST", "/v1/worlds", {"id": "a", "level": {"source": LEVEL}})
        assert list(server.send("POST", "/v1/worlds/a/reach", {}).json["reached"]) == ["goal"]
        reply = server.send("POST", "/v1/worlds/a/reach", {"max_states": 1_000_000})
        assert refused(reply, reply.status, "max_states", "max_memory_bytes") == "quota_exceeded"
