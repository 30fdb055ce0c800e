"""Rays, copies, positions and velocities, which travel as arrays."""

import base64
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from servers import ROOM, refused, running, wait_for
from sweptbox import InvalidInput, World
from sweptbox_client.errors import QueriesCancelled


@pytest.mark.parametrize("count", [0, 1, 5, 20_000])
@pytest.mark.parametrize("dimensions", [2, 3])
def test_the_client_gives_what_a_local_world_gives(client, dimensions, count):
    random = np.random.default_rng(count)
    starts, ends, speeds = random.uniform(0, 150, (3, count, dimensions))
    local = World(dimensions=dimensions)
    local.load_level(ROOM)
    remote = client.create_world(level=ROOM, dimensions=dimensions)
    body = {"radius": 2, "mask": "level"}
    assert remote.add_many(body, starts[:300], speeds[:300]) == local.add_many(body, starts[:300], speeds[:300])
    for world in local, remote:
        world.remove("goal")
    for filters in {}, {"triggers": True, "exclude": ["player"]}, {"mask": ["level"]}:
        wanted = local.cast_rays(ends, starts, **filters)
        got = remote.cast_rays(ends, starts, **filters)
        assert got.body == wanted.body
        for name in "fraction", "point", "normal", "inside":
            np.testing.assert_array_equal(getattr(got, name), getattr(wanted, name), strict=True)
    assert remote.ids == local.ids and remote.hash() == local.hash()
    for name in "positions", "velocities":
        np.testing.assert_array_equal(getattr(remote, name), getattr(local, name), strict=True)
    remote.delete()


def test_json_takes_lists_or_raw_bytes_and_gives_lists(server, room):
    starts = [[40, 40], [40, 40], [40, 70]]
    raw = {"dtype": "float32", "shape": [3, 2], "data": base64.b64encode(np.float32(starts)).decode()}
    for form in starts, raw:
        reply = server.send("POST", f"{room}/cast-rays", {"starts": form, "ends": [[0, 40], [50, 40], [40, 99]]}).json
        assert reply["fraction"] == [0.6, None, 0.0] and reply["inside"] == [False, False, True]
        assert (reply["body"], reply["ids"]) == ([-1, -1, 0], ["player"])
    (id,) = server.send("POST", f"{room}/add-many", {"body": {"radius": 1}, "positions": [[60, 30]]}).json["ids"]
    reply = server.send("GET", f"{room}/positions").json
    assert dict(zip(reply["ids"], reply["positions"], strict=True))[id] == [60, 30]
    assert server.send("GET", f"{room}/velocities?ids=false").json.keys() == {"tick", "velocities"}
    assert server.send("POST", f"{room}/cast-rays", {"starts": [], "ends": []}).json["point"] == []


@pytest.mark.parametrize(
    ("route", "fields", "named"),
    [
        ("cast-rays", {"starts": [[0, 0]], "ends": [[0, 0, 0]]}, "ends has the shape (1, 3)"),
        ("cast-rays", {"starts": [[0, 0], [0]], "ends": [[0, 0]]}, "starts must be an array"),
        ("cast-rays", {"starts": [[0, 1e99]], "ends": [[0, 0]]}, "starts must be finite"),
        ("cast-rays", {"starts": [[0, "x"]] * 999, "ends": []}, "starts[0][1]: give a number"),
        ("cast-rays", {"starts": [[0, 0]], "ends": [[1, 1]], "exclude": ["ghost"]}, "no body 'ghost'"),
        ("cast-rays", {"starts": [[0, 0]] * 100_001, "ends": []}, "max_queries"),
        ("cast-rays", {"starts": {"dtype": "int8", "shape": [9, 2], "data": ""}, "ends": []}, "need 18"),
        ("add-many", {"body": {"radius": 1, "id": "a"}, "positions": [[0, 0]]}, "generated ids"),
        ("add-many", {"body": {"radius": 1}, "positions": [[0, 0]], "velocities": [[0, 0]] * 2}, "velocities"),
    ],
)
def test_a_bad_array_is_refused_by_name(server, room, route, fields, named):
    before = server.send("GET", f"{room}/hash").json
    refused(server.send("POST", f"{room}/{route}", fields), 422, named)
    assert server.send("GET", f"{room}/hash").json == before


def test_the_client_refuses_what_is_no_array(client):
    with pytest.raises(InvalidInput, match="starts must be an array"):
        client.world("any").cast_rays([[0, 0], [0]], [[0, 0]])


@pytest.mark.slow
def test_rays_end_when_they_are_cancelled(server, client):
    world = client.create_world()
    world.add_many({"radius": 50, "mask": []}, np.zeros((20_000, 2)))  # each ray tests them all
    with ThreadPoolExecutor(1) as pool:
        asked = pool.submit(world.cast_rays, np.full((100_000, 2), 99), np.zeros((100_000, 2)))
        wait_for(lambda: running(server))
        assert world.cancel() == 1
        with pytest.raises(QueriesCancelled, match="of 100,000"):
            asked.result()
    world.delete()
