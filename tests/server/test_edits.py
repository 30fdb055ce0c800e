"""Edits within a step, and of the level, over HTTP and the socket."""

from contextlib import nullcontext

import pytest

from servers import ROOM, refused, serving
from sweptbox import World
from sweptbox.definitions.queries import Overlap
from sweptbox_client import Client

pytestmark = pytest.mark.slow

FRAME = {
    "ticks": 20,
    "remove": ["coin"],
    "add": [
        {"radius": 2, "position": [100, 30], "events": True, "ignore": ["player"], "data": {"hp": [1, None]}},
        {"id": "ice", "size": [99, 99], "trigger": True, "zone": {"controller": {"acceleration": 300}}},
    ],
    "update": {"player": {"velocity": [60, 0], "controller": {"wall_jump": [100, 300]}}},
    "erase": [[112, 80, 16, 16]],
    "fill": [{"rect": [16, 16, 8, 8]}],
    "inputs": {"player": {"move": [-1, 0]}},
    "select": {"layers": ["player", "default"], "changed": True},
    "queries": [{"type": "point", "position": [120, 88]}, {"type": "ray", "from": [20, 30], "to": [20, 0]}],
}


def revisions(server, path):
    seen = server.send("GET", f"{path}/watch?select=").json
    return seen["level_revision"], seen["bodies_revision"]


@pytest.mark.parametrize("over_socket", [False, True])
def test_a_whole_frame_gives_what_a_local_one_gives(client, over_socket):
    local = World()
    remote = client.create_world(level=ROOM)
    local.load_level(ROOM)
    frame = FRAME | {"queries": [*FRAME["queries"], Overlap(position=(8, 8), size=(2, 2), rotation=30)]}
    with remote.connect() if over_socket else nullcontext(remote) as world:
        here = local.step(**frame)
        there = world.step(**frame)
        for field in ("bodies", "events", "added", "removed", "results"):
            assert repr(getattr(here, field)) == repr(getattr(there, field))
        assert world.bodies() == local.bodies()
        assert world.edit_level(erase=[(0, 0, 16, 16)]) == local.edit_level(erase=[(0, 0, 16, 16)])
        plans = [[{"ticks": 9, "add": [{"id": "b", "radius": 1}], "fill": [{"rect": (-9, 9, 9, 9)}]}]]
        assert world.rollout(plans)[0].bodies == local.rollout(plans)[0].bodies
        for twin in world, local:
            twin.checkpoint()
            twin.step(9, erase=[(0, 80, 99, 16)])
            twin.reset()
        assert world.hash() == local.hash() and world.level().edge_count == len(world.level().edges)
    remote.delete()


def test_a_reply_has_the_new_fields_as_json(server, room):
    state = server.send("POST", f"{room}/step", FRAME).json
    assert (state["added"], state["removed"]) == (["body_1", "ice"], ["coin"])
    assert [len(result["hits"]) for result in state["results"]] == [0, 1]
    assert {"can_jump": True, "ground": None}.items() <= state["bodies"]["player"].items()
    assert "can_jump" not in state["bodies"]["body_1"]
    assert [event["point"] for event in state["events"] if event["type"] == "hit"] == [[100, 80]]


def test_a_repeated_frame_is_made_once_and_a_refused_one_not_at_all(server, room):
    before = server.send("GET", f"{room}/hash").json, revisions(server, room)
    refused(server.send("POST", f"{room}/step", FRAME | {"update": {"player": {"radius": 0}}}), 422, "update.player")
    refused(server.send("PATCH", f"{room}/level", {"erase": [[0, 0, 9, 9]], "fill": [{}]}), 422, "fill[0]")
    assert (server.send("GET", f"{room}/hash").json, revisions(server, room)) == before
    first, again = (server.send("POST", f"{room}/step", FRAME | {"expect_tick": 0}).json for _ in range(2))
    assert first == again and "body_2" not in server.send("GET", room).json["bodies"]
    refused(server.send("POST", f"{room}/step", FRAME | {"expect_tick": 0, "erase": []}), 409, "expect_tick")


@pytest.mark.parametrize(
    ("method", "route", "fields", "changed"),
    [
        ("POST", "/step", {"update": {"player": {"position": [50, 50], "velocity": [9, 0]}}}, (False, False)),
        ("PATCH", "/bodies/player", {"velocity": [9, 0]}, (False, False)),
        ("PATCH", "/bodies/player", {"velocity": [9, 0], "radius": 4}, (False, True)),
        ("POST", "/step", {"update": {"player": {"radius": 4}}}, (False, True)),
        ("POST", "/step", {"add": [{"radius": 4}]}, (False, True)),
        ("POST", "/step", {"erase": [[0, 0, 9, 9]]}, (True, False)),
        ("PATCH", "/level", {"fill": [{"rect": [20, 20, 9, 9]}]}, (True, False)),
        ("POST", "/checkpoint", {}, (False, False)),
    ],
)
def test_watchers_are_told_to_fetch_only_what_changed(server, room, method, route, fields, changed):
    before = revisions(server, room)
    assert server.send(method, room + route, fields).status == 200
    assert tuple(old != new for old, new in zip(before, revisions(server, room), strict=True)) == changed


def test_a_reset_that_undoes_an_edit_gives_a_new_level_revision(server, room):
    server.send("PATCH", f"{room}/level", {"erase": [[0, 0, 9, 9]]})
    edited, _ = revisions(server, room)
    server.send("POST", f"{room}/reset")
    assert revisions(server, room)[0] != edited


def test_a_frame_is_repeated_after_a_kill_and_must_fit_the_budget(tmp_path):
    flags = "--state-dir", str(tmp_path), "--max-memory-bytes", "3MB"
    with serving(*flags) as server, Client(server.url) as client:
        world = client.create_world(id="game", level=ROOM)
        first = world.step(**FRAME, expect_tick=0)
        too_many = {"add": [{"radius": 1, "mask": []}] * 5000}
        refused(server.send("POST", "/v1/worlds/game/step", too_many), 429)
        server.process.kill()
    with serving(*flags) as server, Client(server.url) as client:
        assert repr(client.world("game").step(**FRAME, expect_tick=0)) == repr(first)
