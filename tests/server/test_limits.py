"""Every limit is an option, and its refusal names it."""

import io
import zipfile

import pytest
from PIL import Image

from servers import ROOM, crowd, refused, serving
from sweptbox_client import Client, QuotaExceeded, TooLarge

LIMITS = {
    "ticks": 1000,
    "body_ticks": 2000,
    "plans": 2,
    "results": 20,
    "upload_bytes": "20kB",
    "inflated_bytes": 50_000,
    "files": 3,
    "cells": 400,
    "edges": 30,
    "polygon_points": 5,
    "bodies": 40,
    "queries": 30,
    "picture_pixels": 64,
}
POINT = {"type": "point", "position": [1, 1]}


@pytest.fixture(scope="module")
def server():
    with serving(**{f"SWEPTBOX_MAX_{name.upper()}": str(most) for name, most in LIMITS.items()}) as running:
        yield running


def zipped(**files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        for name, text in files.items():
            writer.writestr(name + ".txt", text)
    return archive.getvalue()


REQUESTS = [
    ("max_ticks", 422, "/step", {"ticks": 1001}),
    ("max_ticks", 422, "/step", {"elapsed": 17}),
    ("max_ticks", 422, "/rollout", {"plans": [[{"ticks": 600}]] * 2}),
    ("max_body_ticks", 422, "/step", {"ticks": 700}),
    ("max_plans", 422, "/rollout", {"plans": [[]] * 3}),
    ("max_results", 422, "/query", {"queries": [POINT] * 21}),
    ("max_upload_bytes", 413, "/load-level", b" " * 20_001),
    ("max_upload_bytes", 413, "/step", [b" " * 9000] * 3),
    ("max_inflated_bytes", 413, "/load-level", zipped(big=" " * 50_001)),
    ("max_files", 413, "/load-level", zipped(a="#", b="#", c="#", d="#")),
    ("max_cells", 422, "/load-level", b"#" * 21 + b"\n#" * 20),
    ("max_edges", 422, "/load-level", b"# " * 8),
    ("max_polygon_points", 422, "/load-level", {"solids": [{"polygon": [[n, n * n] for n in range(6)]}]}),
    ("max_bodies", 422, "/bodies", [{"radius": 1}] * 38),
    ("max_queries", 422, "/query", {"queries": [POINT | {"mask": []}] * 31}),
]


@pytest.mark.parametrize(("limit", "status", "route", "body"), REQUESTS, ids=[case[0] for case in REQUESTS])
def test_a_limit_refuses_by_name(server, room, limit, status, route, body):
    before = server.send("GET", room).json
    chunked = isinstance(body, list) and isinstance(body[0], bytes)
    refused(server.send("POST", room + route, iter(body) if chunked else body), status, limit)
    assert server.send("GET", room).json == before


def test_an_announced_upload_is_refused_before_it_is_sent(server, room):
    refused(server.send("POST", room + "/load-level", headers={"Content-Length": str(10**12)}), 413, "max_upload_bytes")


def test_a_socket_has_the_upload_limit_too(server):
    with Client(server.url) as client, client.world("wide").connect() as world:
        with pytest.raises(TooLarge, match="max_upload_bytes"):
            world.load_level(b" " * 20_001)
        assert world.load_level("#").edge_count == 4


def test_a_step_ends_when_its_reply_is_full(server, room):
    server.send("POST", room + "/bodies", [{"radius": 9, "trigger": True, "position": [40, 61]}] * 25)
    state = server.send("POST", room + "/step", {"ticks": 10}).json
    assert (state["tick"], state["stopped"], len(state["events"])) == (1, "events", 25)


def test_a_picture_is_scaled_to_the_limit(server, room):
    assert max(Image.open(io.BytesIO(server.send("GET", room + "/image.png").content)).size) <= 64


def test_copies_count_with_all_that_their_body_holds():
    lift = {"radius": 1, "movability": "immovable", "path": {"points": [(9, 9)] * 1000, "speed": 1}}
    with serving("--max-memory-bytes", "5MB") as server, Client(server.url) as client:
        world = client.create_world()
        with pytest.raises(QuotaExceeded):
            world.add_many(lift, [(0, 0)] * 200)
        assert len(world.add_many({"radius": 1}, [(0, 0)] * 200)) == len(world.bodies())


def test_one_budget_holds_for_every_way_to_take_memory():
    with serving("--max-memory-bytes", "1MB") as server:
        made = []
        while (reply := server.send("POST", "/v1/worlds", {"level": {"source": ROOM}})).status == 201:
            made.append("/v1/worlds/" + reply.json["id"])
        assert refused(reply, 429, "max_memory_bytes") == "quota_exceeded"
        before = server.send("GET", "/v1/worlds").json
        snapshot = server.send("GET", made[0] + "/snapshot").content
        assert 900_000 < sum(world["bytes"] for world in before["worlds"]) <= 1_000_000
        for request in [
            ("POST", made[0] + "/clone"),
            ("POST", made[0] + "/bodies", crowd(300)["bodies"]),
            ("POST", made[0] + "/load-level", b"o" * 300),
            ("POST", made[0] + "/rollout", {"plans": [[]] * 300}),
            ("PUT", "/v1/worlds/more/snapshot", snapshot),
        ]:
            refused(server.send(*request), 429, "max_memory_bytes")
        assert server.send("GET", "/v1/worlds").json == before
        assert server.send("GET", made[0] + "/snapshot").content == snapshot
        assert server.send("POST", made[0] + "/step").status == 200
        server.send("DELETE", made[1])
        assert server.send("POST", made[0] + "/bodies", {"radius": 1}).status == 201
