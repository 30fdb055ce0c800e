"""The routes of worlds, over plain HTTP."""

import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import msgpack
import pytest
from PIL import Image

from servers import ROOM, refused
from sweptbox import World

RIGHT = {"player": {"move": [1, 0]}}


def hash_of(server, path):
    return server.send("GET", path).json["hash"]


def test_three_calls_drive_a_player(server):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    loaded = server.send("POST", "/v1/worlds/three/load-level", ROOM.encode("utf-16"), form).json
    assert (loaded["id"], loaded["tick"], loaded["level"]["format"]) == ("three", 0, "ascii")
    stepped = server.send("POST", "/v1/worlds/three/step", {"ticks": 60, "inputs": RIGHT}, form).json
    player = {"position": [136, 61], "velocity": [0, 0], "on_ground": True, "on_wall": True, "on_ceiling": False}
    assert stepped["bodies"]["player"] == player | {
        "boosts": 0,
        "can_jump": True,
        "wall_normal": [-1, 0],
        "ground": None,
    }
    assert stepped["events"][0] == {"type": "enter", "tick": 7, "body": "coin", "other": "player"}
    ray = {"type": "ray", "from": [40, 40], "to": [40, 120]}
    hit = {"body": None, "fraction": 0.5, "point": [40, 80], "normal": [0, -1], "inside": False}
    assert server.send("POST", "/v1/worlds/three/query", {"queries": [ray]}).json == {
        "tick": 60,
        "results": [{"hits": [hit]}],
        "cancelled": False,
    }
    assert server.send("DELETE", "/v1/worlds/three").status == 204
    assert refused(server.send("GET", "/v1/worlds/three"), 404, "three") == "not_found"


def test_a_served_world_equals_a_local_one(server, room):
    local = World()
    local.load_level(ROOM)
    for ticks in 1, 7, 5000:
        server.send("POST", room + "/step", {"ticks": ticks, "inputs": RIGHT})
    local.step(5008, inputs=RIGHT)
    assert hash_of(server, room) == local.hash()


def test_a_taken_id_is_refused(server, room):
    id = room.rpartition("/")[2]
    refused(server.send("POST", "/v1/worlds", {"id": id}), 409, id)
    refused(server.send("POST", room + "/clone", {"id": id}), 409, id)


def test_only_one_of_many_racing_creations_wins(server):
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(lambda _: server.send("POST", "/v1/worlds", {"id": "race"}).status, range(8)))
    assert statuses == [201] + [409] * 7


def test_a_refused_load_makes_no_world(server):
    assert refused(server.send("POST", "/v1/worlds/unmade/load-level", b"\x89PNG\0\xff"), 422) == "invalid_level"
    assert server.send("GET", "/v1/worlds/unmade").status == 404


def test_a_load_keeps_the_settings(server):
    server.send("POST", "/v1/worlds", {"id": "moon", "gravity": [0, 400], "max_fall_speed": None})
    server.send("POST", "/v1/worlds/moon/load-level", ROOM.encode())
    settings = server.send("GET", "/v1/worlds/moon").json["settings"]
    assert (settings["gravity"], settings["max_fall_speed"]) == ([0, 400], None)


def test_options_come_from_the_query_string(server, room):
    path = room + "/load-level?tile_size=10&tile_shapes=False&legend=%7B%22X%22:%22solid%22%7D&path=123"
    assert server.send("POST", path, b"XX\nXX").json["level"]["bounds"] == [0, 0, 20, 20]
    assert server.send("POST", room + "/load-level?tile_size=8,4", b"##").json["level"]["bounds"] == [0, 0, 16, 4]


@pytest.mark.parametrize("query", ["123,player", "123&select=player", "%5B%22123%22,%22player%22%5D"])
def test_a_list_in_the_query_string_has_commas_repeats_or_json(server, room, query):
    server.send("POST", room + "/bodies?id=%22123%22&radius=1")
    for method, route in ("GET", ""), ("POST", "/step"):
        assert set(server.send(method, f"{room}{route}?select={query}").json["bodies"]) == {"123", "player"}


def test_a_get_takes_fields_in_a_payload_too(server, room):
    assert server.send("GET", room, {"select": []}).json["bodies"] == {}
    refused(server.send("GET", room + "/hash", {"select": []}), 422, "select")


def test_head_and_allow_cover_every_route_of_a_path(server, room):
    head = server.send("HEAD", room)
    assert (head.status, head.content) == (200, b"")
    assert int(head.headers["Content-Length"]) == len(server.send("GET", room).content)
    assert server.send("PUT", room).headers["Allow"] == "GET, DELETE"


def test_a_zip_is_a_level(server, room):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("maps/one.txt", "##")
    assert server.send("POST", room + "/load-level", archive.getvalue()).json["level"]["edge_count"] == 4


def test_the_level_lists_its_edges(server, room):
    server.send("POST", room + "/load-level", {"solids": [{"rect": [0, 0, 8, 4], "one_way": True}]})
    (edge,) = server.send("GET", room + "/level").json["edges"]
    assert edge == {"from": [0, 0], "to": [8, 0], "normal": [0, -1], "one_way": True}


def test_a_world_may_have_no_level(server):
    path = "/v1/worlds/" + server.send("POST", "/v1/worlds").json["id"]
    level = server.send("GET", path + "/level").json
    assert (level["edges"], level["edge_count"]) == ([], 0)
    assert Image.open(io.BytesIO(server.send("GET", path + "/image.png").content)).format == "PNG"


def test_reset_goes_back_to_the_first_bodies(server):
    made = server.send("POST", "/v1/worlds", {"bodies": [{"id": "a", "radius": 1}]}).json
    path = "/v1/worlds/" + made["id"]
    server.send("POST", path + "/bodies", {"radius": 2})
    server.send("POST", path + "/step")
    assert server.send("POST", path + "/reset").json == made


def test_bodies_are_added_changed_and_removed(server, room):
    added = server.send("POST", room + "/bodies", [{"id": "a", "radius": 1}, {"size": [1, 2]}])
    assert (added.status, added.json["ids"][0], len(added.json["ids"])) == (201, "a", 2)
    whole = server.send("GET", room + "/bodies/a").json
    assert server.send("PATCH", room + "/bodies/a", whole | {"radius": 3}).json == whole | {"radius": 3}
    assert server.send("GET", room + "/bodies").json["bodies"]["a"]["radius"] == 3
    assert server.send("DELETE", room + "/bodies/a").status == 204
    refused(server.send("DELETE", room + "/bodies/a"), 404, "'a'")


def test_the_list_follows_the_worlds(server, room):
    server.send("POST", room + "/step", {"ticks": 3})
    (entry,) = [world for world in server.send("GET", "/v1/worlds").json["worlds"] if room.endswith(world["id"])]
    assert (entry["tick"], entry["body_count"], entry["dimensions"]) == (3, 3, 2)


def test_a_snapshot_and_a_clone_have_the_hash(server, room):
    server.send("POST", room + "/step", {"ticks": 9, "inputs": RIGHT})
    assert (
        server.send("PUT", "/v1/worlds/restored/snapshot", server.send("GET", room + "/snapshot").content).status == 200
    )
    clone = "/v1/worlds/" + server.send("POST", room + "/clone").json["id"]
    assert hash_of(server, room) == hash_of(server, "/v1/worlds/restored") == hash_of(server, clone)


def test_a_repeated_step_runs_once(server, room):
    step = {"ticks": 30, "inputs": RIGHT, "expect_tick": 0}
    first = server.send("POST", room + "/step", step)
    server.send("POST", room + "/query", {"queries": []})
    refused(server.send("POST", room + "/step", step | {"ticks": 31}), 409, "expect_tick")
    assert server.send("POST", room + "/step", dict(reversed(step.items()))).content == first.content
    assert first.json["events"]
    assert server.send("GET", room).json["tick"] == 30


def test_letting_go_is_no_repeat_of_holding_on(server, room):
    server.send("POST", room + "/step", {"inputs": {"player": {}}, "expect_tick": 0})
    refused(server.send("POST", room + "/step", {"inputs": {"player": {"move": None}}, "expect_tick": 0}), 409)


@pytest.mark.parametrize(("route", "body"), [("/bodies", {"radius": 1}), ("/step", {"ticks": 0})])
def test_a_change_ends_the_repeat(server, room, route, body):
    server.send("POST", room + "/step", {"expect_tick": 0})
    server.send("POST", room + route, body)
    refused(server.send("POST", room + "/step", {"expect_tick": 0}), 409)


def test_an_onlooker_sees_each_event_once(server, room):
    before = server.send("GET", room + "/watch").json
    events = server.send("POST", room + "/step", {"ticks": 60, "inputs": RIGHT}).json["events"]
    seen = server.send("GET", f"{room}/watch?after={before['cursor']}&select=player").json
    assert (seen["events"], list(seen["bodies"]), seen["missed"]) == (events, ["player"], 0)
    assert server.send("GET", f"{room}/watch?after={seen['cursor']}").json["events"] == []


def test_an_onlooker_is_told_what_it_missed(server, room):
    triggers = [{"radius": 9, "trigger": True, "position": [40, 61], "mask": "player"}] * 300
    server.send("POST", room + "/bodies", triggers)
    events = server.send("POST", room + "/step").json["events"]
    seen = server.send("GET", room + "/watch?after=0").json
    assert (seen["events"], seen["missed"]) == (events[-256:], 44)


def test_revisions_follow_the_level_and_the_bodies(server, room):
    def changed(method, route, body=None):
        before = server.send("GET", room + "/watch").json
        server.send(method, room + route, body)
        after = server.send("GET", room + "/watch").json
        return [before[name] != after[name] for name in ("level_revision", "bodies_revision")]

    assert changed("POST", "/step") == [False, False]
    assert changed("PATCH", "/bodies/player", {"size": [4, 4]}) == [False, True]
    assert changed("POST", "/load-level", ROOM.encode()) == [True, True]


def test_messagepack_works_over_http(server, room):
    reply = server.send("POST", room + "/step", msgpack.packb({"ticks": 2}), {"Content-Type": "application/msgpack"})
    assert msgpack.unpackb(reply.content)["tick"] == 2


def test_a_level_file_may_be_labelled_messagepack(server, room):
    reply = server.send("POST", room + "/load-level", b"##", {"Content-Type": "application/msgpack"})
    assert msgpack.unpackb(reply.content)["level"]["edge_count"] == 4


def test_json_may_have_a_byte_order_mark(server, room):
    assert server.send("POST", room + "/step", json.dumps({"ticks": 2}).encode("utf-8-sig")).json["tick"] == 2


@pytest.mark.parametrize(
    ("method", "route", "body", "status", "named"),
    [
        ("POST", "/step", b'{"ticks": 1', 400, "line 1"),
        ("POST", "/step", b'{"until": "\xff"}', 400, "UTF-8"),
        ("POST", "/step", b'{"until": "\\ud800"}', 400, "JSON"),
        pytest.param("POST", "/step", b"[" * 100_000, 400, "JSON", id="deep"),
        ("POST", "/step", b'{"elapsed": NaN}', 422, "elapsed"),
        ("POST", "/step", b'{"elapsed": 1e999}', 422, "elapsed"),
        ("POST", "/step", b"30", 422, "object"),
        ("POST", "/step", {"select": ["nobody"]}, 422, "nobody"),
        ("POST", "/step?tiks=3", None, 422, "tiks"),
        ("POST", "/step?ticks=3", {"ticks": 4}, 422, "ticks"),
        ("POST", "/reset", {"tick": 4}, 422, "tick"),
        ("POST", "/step", b"null", 422, "object"),
        ("GET", "/hash?colour=1", None, 422, "colour"),
        ("GET", "/watch?after=1&after=2", None, 422, "after"),
        ("POST", "/bodies", [{"radius": 1}, {"radius": 0}], 422, "bodies[1].radius"),
        ("POST", "/bodies", {"id": "player", "radius": 1}, 409, "player"),
        ("PATCH", "/bodies/player", {"self": 1}, 422, "self"),
        ("PATCH", "/bodies/player", [], 422, "dictionary"),
        ("PATCH", "/bodies/nobody", {}, 404, "nobody"),
        ("POST", "/load-level?tile_size=big", b"##", 422, "tile_size"),
        ("POST", "/load-level?tilesize=8", b"##", 422, "tilesize"),
        ("POST", "%0A/load-level", b"##", 422, "id"),
        (
            "POST",
            "/load-level",
            b'--x\r\nContent-Disposition: form-data; name="f"\r\n\r\n##\r\n--x--',
            400,
            "multipart",
        ),
        ("PUT", "/snapshot", b"no snapshot", 422, "snapshot"),
        ("GET", "/step", None, 405, "POST"),
        ("GET", "/nowhere", None, 404, "nowhere"),
    ],
)
def test_a_refusal_names_the_cause_and_changes_nothing(server, room, method, route, body, status, named):
    before = hash_of(server, room)
    refused(server.send(method, room + route, body), status, named)
    assert hash_of(server, room) == before


@pytest.mark.parametrize("rate", [120, 144, 1000])
def test_frames_shorter_than_a_tick_run_or_are_refused(server, room, rate):
    frame = {"elapsed": 1 / rate, "expect_tick": 0}
    first = server.send("POST", room + "/step", frame).json
    refused(server.send("POST", room + "/step", frame), 409, "shorter than a tick")
    assert server.send("GET", room).json["alpha"] == first["alpha"] == pytest.approx(60 / rate)
    ticks = [server.send("POST", room + "/step", {"elapsed": 1 / rate}).json["tick"] for _ in range(rate // 4 - 1)]
    assert ticks[-1] == 15


def test_a_short_frame_that_completes_a_tick_can_be_retried(server, room):
    server.send("POST", room + "/step", {"elapsed": 0.01})
    first, again = (server.send("POST", room + "/step", {"elapsed": 0.01, "expect_tick": 0}).json for _ in range(2))
    assert first == again and first["tick"] == 1


@pytest.mark.parametrize("route", ["reset", "checkpoint", "clone"])
def test_the_reply_to_a_change_reports_only_the_selected_bodies_that_are_there(server, room, route):
    for reply in (
        server.send("POST", f"{room}/{route}", {"select": ["player", "gone"]}),
        server.send("POST", f"{room}/{route}?select=player,gone"),
    ):
        assert list(reply.json["bodies"]) == ["player"]
        if route == "clone":
            server.send("DELETE", "/v1/worlds/" + reply.json["id"])
