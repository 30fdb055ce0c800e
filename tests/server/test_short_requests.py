"""A short request that means much work keeps to the budget, leaves the event loop free, and can be ended."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import msgpack
import numpy as np
import pytest

from servers import ROOM, refused, running, serving, wait_for
from sweptbox import World
from sweptbox.definitions.steps import Step
from sweptbox_client import Client
from sweptbox_client.errors import QueriesCancelled, QuotaExceeded
from sweptbox_client.wire.codec import JSON, MESSAGEPACK, encode, encode_reply
from sweptbox_server.hosting import reply_data
from sweptbox_server.hosting.budget import Budget
from sweptbox_server.hosting.hosted_world import HostedWorld, cost_of_fields
from sweptbox_server.hosting.scheduler import Cost

pytestmark = pytest.mark.slow

NOISE = "\n".join(map("".join, np.random.default_rng(0).choice(["#", "."], (300, 300))))
SLOW_SWEEP = {"type": "sweep", "from": [-30_000, 2400], "to": [30_000, 2400], "radius": 8000}
SLOW_QUERIES = [SLOW_SWEEP] * 10_000  # They would take minutes.
SHELVES = {"level": {"solids": [{"rect": [0, 2 * y, 999, 1]} for y in range(1000)]}}
BEAMS = {"level": {"solids": [{"box": [0, 2 * y, 2 * z, 999, 1, 1]} for y in range(40) for z in range(40)]}}


@pytest.fixture(scope="module")
def strict():
    with serving("--max-memory-bytes", "20MiB") as server:
        yield server


@pytest.mark.parametrize(
    ("world", "edit"),
    [
        (SHELVES, {"erase": [[2 * x + 1, 0, 1, 9999] for x in range(40)]}),
        (SHELVES, {"fill": [{"rect": [2 * x + 1, 0, 1, 9999]} for x in range(40)]}),
        (BEAMS | {"dimensions": 3}, {"erase": [[2 * x + 1, 0, 0, 1, 999, 999] for x in range(60)]}),
    ],
)
def test_an_edit_whose_result_is_over_the_budget_is_refused_by_every_route(strict, world, edit):
    path = "/v1/worlds/" + strict.send("POST", "/v1/worlds", world).json["id"]
    before = strict.send("GET", path + "/hash").json
    for method, route, fields in ("PATCH", "/level", edit), ("POST", "/step", edit), ("POST", "/rollout", None):
        refused(strict.send(method, path + route, fields or {"plans": [[edit]]}), 429, "max_memory_bytes")
    assert strict.send("GET", path + "/hash").json == before
    assert strict.send("PATCH", path + "/level", {name: items[:2] for name, items in edit.items()}).status == 200
    strict.send("DELETE", path)
    assert b"sweptbox_memory_used_bytes 0.0" in strict.send("GET", "/metrics").content


def test_claims_of_several_threads_never_add_up_to_more_than_the_budget():
    budget = Budget(1000)
    together = threading.Barrier(4)

    def work(_):
        with budget.reserve(100, "it") as claim:
            together.wait(60)
            try:
                claim(400)
                return True
            except QuotaExceeded:
                return False
            finally:
                together.wait(60)

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(work, range(4))) == 2
    assert budget.used == 0


@pytest.mark.parametrize(
    ("level", "step", "cost"),
    [
        (ROOM, {"ticks": 60, "queries": [SLOW_SWEEP]}, Cost.LIGHT),
        (ROOM, {"erase": [[0, 0, 1, 1]]}, Cost.BRIEF),
        (ROOM, {"add": [{"radius": 1}]}, Cost.LIGHT),
        (ROOM, {"add": [{"radius": 1}] * 9}, Cost.BRIEF),
        (NOISE, {}, Cost.BRIEF),
        (ROOM, {"inputs": {f"gone{n}": {} for n in range(999)}, "missing": "skip"}, Cost.BRIEF),
    ],
    ids=["small", "erase", "add", "add many", "large level", "many ids"],
)
def test_only_steps_that_are_known_to_be_short_are_light(level, step, cost):
    world = World()
    world.load_level(level)
    hosted = HostedWorld("a", world)
    assert hosted.cost_of_step(Cost.LIGHT) is Cost.ORDINARY
    hosted.accept_step([], None, ticks=1, seconds=1e-5)
    assert hosted.cost_of_step(cost_of_fields(Step(**step), Cost.LIGHT)) is cost


@pytest.mark.parametrize("route", ["query", "step"])
@pytest.mark.parametrize("ending", [("POST", "/cancel"), ("DELETE", "")])
def test_queries_end_when_they_are_cancelled(server, route, ending):
    path = "/v1/worlds/" + server.send("POST", "/v1/worlds", {"level": {"source": NOISE}}).json["id"]
    (first,) = server.send("POST", f"{path}/query", {"queries": [SLOW_SWEEP]}).json["results"]
    with ThreadPoolExecutor(1) as pool:
        asked = pool.submit(server.send, "POST", f"{path}/{route}", {"queries": SLOW_QUERIES})
        wait_for(lambda: running(server))
        assert server.send(ending[0], path + ending[1]).status < 300
        reply = asked.result().json
    assert reply["cancelled"] and 0 < len(reply["results"]) < len(SLOW_QUERIES)
    assert all(result == first for result in reply["results"])
    server.send("DELETE", path)


def test_queries_end_at_the_time_limit_and_the_client_gives_no_part_for_the_whole():
    with serving("--max-step-seconds", 0.5) as server, Client(server.url) as client:
        world = client.create_world(level=NOISE)
        with pytest.raises(QueriesCancelled, match="of 10,000"):
            world.query(*SLOW_QUERIES)
        state = world.step(queries=SLOW_QUERIES, expect_tick=0)
        assert state.cancelled and state.tick == 1 and len(state.results) < len(SLOW_QUERIES)
        assert world.step(queries=SLOW_QUERIES, expect_tick=0) == state


@pytest.mark.parametrize(("encoding", "decode"), [(JSON, json.loads), (MESSAGEPACK, msgpack.unpackb)])
def test_a_reply_that_is_written_in_parts_is_the_whole_reply(encoding, decode):
    world = World(dimensions=3)
    boxes = [{"box": [-2 * place, -9, 0, 1, 1, 1]} for place in range(reply_data.ITEMS_PER_BLOCK + 1)]
    world.load_level(NOISE[:9000].replace(".", "o"), solids=boxes)
    everything = {"type": "overlap", "position": (0, 0, 0), "radius": 1e5, "triggers": True}
    point = {"type": "point", "position": (8, 8, 0)}
    scene = reply_data.describe_scene(world, {"level_revision": "a", "bodies_revision": "b"}, ())
    results = [world.query(point, everything, point), world.query(*[point] * 3000)]
    replies = [
        scene,
        *({"tick": 0, "results": reply_data.describe_results(hits_by_query)} for hits_by_query in results),
    ]
    for reply in replies:
        assert encode_reply(reply, encoding) == encode(reply, encoding)
    scene, *answers = (decode(encode_reply(reply, encoding)) for reply in replies)
    assert [[*edge["from"], *edge["to"]] for edge in scene["level"]["edges"]] == world.edges.tolist()
    assert list(scene["definitions"]) == world.ids and len(scene["level"]["boxes"]) == len(boxes)
    assert min(len(world.edges), len(world)) > reply_data.ITEMS_PER_BLOCK
    for answer, hits_by_query in zip(answers, results, strict=True):
        found = [[hit["body"] for hit in result["hits"]] for result in answer["results"]]
        assert found == [[hit.body for hit in hits] for hits in hits_by_query]


def test_a_rollout_reports_many_bodies_as_json(server):
    path = "/v1/worlds/" + server.send("POST", "/v1/worlds", {"level": {"source": ("o" * 100 + "\n") * 90}}).json["id"]
    (state,) = server.send("POST", f"{path}/rollout", {"plans": [[{}]]}).json["results"]
    assert len(state["bodies"]) == 9000
    server.send("DELETE", path)
