"""`open` and `levels/find`: a game's files give over HTTP what they give to `sweptbox show`."""

import base64
import io
import json
import time
import zipfile

import pytest

from servers import ROOM, refused, serving
from sweptbox.definitions.limits import Limits
from sweptbox_server.cli.choosing import Selection
from sweptbox_server.games.opening import open_level
from sweptbox_server.messages.game_config import MAX_CONFIG_BYTES, InvalidConfig, parse_config

WORLD = "/v1/worlds/opened"
GRID = {"__type": "IntGrid", "__identifier": "Walls", "__cWid": 2, "__cHei": 1, "__gridSize": 16, "intGridCsv": [1, 0]}
LEVELS = [{"identifier": name, "pxWid": 32, "pxHei": 16, "layerInstances": [GRID]} for name in ("One", "Two", "Two")]
PROJECT = json.dumps({"jsonVersion": "1.5.3", "levels": LEVELS})
SOKOBAN = "######\n#@ $.#\n######"
CONFIG = """
settings = { gravity = [0, 900], max_fall_speed = nan }
level = { player.size = [8, 8], legend = { X = "goal", Chest = "coin" } }
per_level."rooms/b.txt" = { gravity = [0, 0], player.controller.speed = 90 }
"""
GAME = {
    "game/sweptbox.toml": CONFIG,
    "game/rooms/a.txt": ROOM.replace("G", "X"),
    "game/rooms/b.txt": ROOM,
    "game/own/sweptbox.toml": "level.tile_size = 32",
    "game/own/c.txt": ROOM,
    "game/README.txt": "Read me.",
}
SWITCH = {"id": "switch", "radius": 4, "position": [60, 70], "trigger": True, "on_enter": {"door": {"active": False}}}
DOOR = {"id": "door", "size": [4, 16], "position": [100, 70], "movability": "immovable"}
SPARK = {"id": "spark", "radius": 1, "position": [100, 30], "lifetime": 0.1}


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def payload(files, **options):
    as_bytes = {name: data if isinstance(data, bytes) else data.encode() for name, data in files.items()}
    return {"files": {name: base64.b64encode(data).decode() for name, data in as_bytes.items()}, "options": options}


def open_files(server, files, expect_origin=None, **options):
    return server.send("POST", f"{WORLD}/open", payload(files, **options) | {"expect_origin": expect_origin})


def find(server, files, **options):
    return server.send("POST", "/v1/levels/find", payload(files, **options))


@pytest.fixture(autouse=True)
def no_world(server):
    yield
    server.send("DELETE", WORLD)


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize("flags", [{}, {"gravity": [0, 50], "player": {"radius": 3}}])
@pytest.mark.parametrize("path", ["game/rooms/a.txt", "game/rooms/b.txt", "game/own/c.txt"])
def test_it_gives_the_world_that_show_gives(server, tmp_path, path, flags, as_zip):
    for name, text in GAME.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (level,) = Selection([str(tmp_path / path)], flags, None, Limits())
    shown, _ = open_level(level, Limits())
    reply = open_files(server, {"game.zip": zipped(GAME)} if as_zip else GAME, path=path, **flags).json
    assert server.send("GET", f"{WORLD}/hash").json["hash"] == shown.hash()
    assert reply["level"]["config"] == level.config_text.removeprefix(f"{tmp_path}/")
    assert not reply["level"]["warnings"]  # The legend's other keys are for other levels.


def test_load_level_passes_over_a_game_s_file(server):
    files = {"sweptbox.toml": CONFIG, "a.txt": ROOM}
    assert "config" not in server.send("POST", f"{WORLD}/load-level", zipped(files)).json["level"]
    assert server.send("GET", WORLD).json["settings"]["gravity"] == [0, 2400]


def test_advice_does_not_repeat_the_game_s_file(server):
    reply = open_files(server, {"sweptbox.toml": CONFIG, "a.txt": ROOM.replace("P", " ")}).json
    (warning,) = reply["level"]["warnings"]
    assert warning.endswith('player {"position": [24, 76]}')
    assert reply["player"] == {"size": [8, 8]}


@pytest.mark.parametrize(
    ("name", "text", "legend", "expected"),
    [
        ("a.xsb", SOKOBAN, '{ "@" = "solid" }', "sokoban"),
        ("a.txt", SOKOBAN, '{ X = "goal" }', "sokoban"),
        ("a.map", "type octile\nheight 1\nwidth 2\nmap\n@.", '{ X = "goal", "@" = "player" }', "movingai"),
        ("a.txt", "#####\n#@ *#\n#####", '{ "@" = "player", "*" = "coin" }', "ascii"),
    ],
)
def test_a_game_s_legend_leaves_formats_with_their_own_alone(server, name, text, legend, expected):
    files = {name: text, "sweptbox.toml": f"level.legend = {legend}"}
    reply = open_files(server, files).json
    assert reply["level"]["format"] == expected
    assert any(reply["settings"]["gravity"]) == (expected == "ascii")
    assert open_files(server, files, legend={"Y": "coin"}).json["level"]["format"] == "ascii"


def test_it_lists_every_level_and_the_one_that_is_chosen(server):
    files = {"g/a.ldtk": PROJECT, "g/broken.ldtk": '{"levels": [', "g/notes.txt": "#"}
    found = find(server, files).json
    assert [tuple(level.values()) for level in found["levels"]] == [
        ("g/a.ldtk", 0, "One", "ldtk", False),
        ("g/a.ldtk", 1, "Two", "ldtk", False),
        ("g/a.ldtk", 2, "Two", "ldtk", False),
        ("g/broken.ldtk", None, "", None, False),
    ]
    assert found["chosen"] == 0
    assert find(server, files, level="two").json["chosen"] == 1
    assert find(server, files | {"sweptbox.toml": "level.level = 2"}).json["chosen"] == 2
    assert find(server, files, path="broken.ldtk").json["chosen"] == 3
    assert find(server, files, path="notes.txt").json["levels"][4]["path"] == "g/notes.txt"
    numbered = find(server, dict.fromkeys(["Level10.txt", "level2.txt"], ROOM)).json["levels"]
    assert [level["path"] for level in numbered] == ["level2.txt", "Level10.txt"]
    refused(find(server, files, level="Three"), 422, "Three", "One")
    refused(find(server, files, path="b.ldtk"), 422, "b.ldtk", "g/a.ldtk")


@pytest.mark.parametrize(
    ("files", "options", "named"),
    [
        ({"a.tmx": ""}, {}, "a.tmx"),
        ({"a.ldtk": "{}"}, {}, "a.ldtk"),
        ({"a.json": "{ }\n"}, {}, "empty"),
        ({"a.txt": "\ufeff\r\n"}, {}, "empty"),
        ({"a.zip": zipped({"a.csv": ""})}, {}, "empty"),
        ({"a.zip": b"PK\3\4"}, {}, "a.zip cannot be unpacked"),
        ({"a.png": b"\x89PNG\xff"}, {}, "binary"),
        ({"sweptbox.toml": CONFIG}, {}, "no level"),
        ({"a.tsx": "<tileset/>", "b.tsx": "<tileset/>"}, {}, "no level"),
        ({"g/sweptbox.toml": "[levle]", "g/a.txt": ROOM}, {}, "g/sweptbox.toml: levle"),
        ({"a.txt": ROOM}, {"tile_sise": 8}, "tile_sise"),
        ({"a.txt": ROOM}, {"path": 8}, "path"),
        ({"a.txt": ROOM}, {"gravity": [1, 1]}, "one axis"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_the_world(server, files, options, named):
    origin = open_files(server, {"a.txt": ROOM}).json["level"]["origin"]
    refused(open_files(server, files, **options), 422, named)
    assert server.send("GET", f"{WORLD}/level").json["origin"] == origin


def test_no_setting_is_taken_from_the_world_that_is_replaced(server):
    def gravity(text, **options):
        return open_files(server, {"level.txt": text}, **options).json["settings"]["gravity"]

    assert gravity("######\n#@ $.#\n######") == [0, 0]
    assert gravity(ROOM) == [0, 2400]
    assert gravity('{"storeys": ["##", "P"]}') == [0, -2400, 0]
    assert gravity(ROOM, dimensions=3, gravity=[0, 9, 0]) == [0, 9, 0]
    assert gravity(ROOM) == [0, 2400]


def open_and_play(server):
    """Takes the coin, opens the door and outlives the spark. Returns the origin."""
    origin = open_files(server, {"a.txt": ROOM}, bodies=[SWITCH, DOOR, SPARK]).json["level"]["origin"]
    bodies = server.send("POST", f"{WORLD}/step", {"ticks": 40, "inputs": {"player": {"move": [1, 0]}}}).json["bodies"]
    assert (bodies.keys(), bodies["door"]["active"]) == ({"player", "goal", "switch", "door"}, False)
    return origin


def test_a_world_that_was_only_played_is_replaced_even_after_a_restart(tmp_path):
    with serving("--state-dir", tmp_path) as server:
        origin = open_and_play(server)
        server.send("PATCH", f"{WORLD}/bodies/player", {"position": [40, 40], "velocity": [1, 0]})
    with serving("--state-dir", tmp_path) as server:
        refused(open_files(server, {"a.txt": ROOM}, ""), 409, "expect_origin")
        assert open_files(server, {"a.txt": ROOM}, origin).status == 200
        refused(open_files(server, {"a.txt": ROOM}, origin), 409, "expect_origin")


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "bodies", {"radius": 1}),
        ("DELETE", "bodies/goal", None),
        ("PATCH", "bodies/door", {"size": [8, 8]}),
        ("PATCH", "level", {"fill": [{"rect": [16, 16, 16, 16]}]}),
        ("POST", "checkpoint", None),
        ("POST", "record", None),
        ("POST", "load-level", ROOM.encode()),
    ],
)
def test_a_world_that_was_edited_is_not_replaced(server, method, path, body):
    origin = open_and_play(server)
    assert server.send(method, f"{WORLD}/{path}", body).status < 300
    before = server.send("GET", f"{WORLD}/hash").json
    refused(open_files(server, {"a.txt": ROOM}, origin), 409, "expect_origin")
    assert server.send("GET", f"{WORLD}/hash").json == before


def test_a_snapshot_is_restored_only_at_the_expected_revision(server):
    open_files(server, {"a.txt": ROOM})
    snapshot = server.send("GET", f"{WORLD}/snapshot").content
    id, count = server.send("GET", f"{WORLD}/watch").json["revision"].split("-")
    server.send("POST", f"{WORLD}/step")
    refused(server.send("PUT", f"{WORLD}/snapshot?expect_revision={id}-{count}", snapshot), 409, "expect_revision")
    assert server.send("PUT", f"{WORLD}/snapshot?expect_revision={id}-{int(count) + 1}", snapshot).json["tick"] == 0


@pytest.mark.parametrize("part", ["a.", '"a" . ', "'.'."])
@pytest.mark.parametrize("form", ["{}a = 1", "[{}a]", "level = {{ {}a = 1 }}"])
def test_a_key_of_endless_dots_is_refused_quickly(part, form):
    text = form.format(part * (MAX_CONFIG_BYTES // len(part) - 20))
    began = time.process_time()
    with pytest.raises(InvalidConfig, match="nested more than"):
        parse_config(text.encode())
    assert time.process_time() - began < 2


@pytest.mark.parametrize("quote", ['"', "'", '"""\n', "'''\n"])
def test_dots_in_a_string_or_a_comment_are_no_key(quote):
    row = "o." * 100
    config = parse_config(f"# it's {row}\nlevel.storeys = [{quote}{row}{quote.strip()}]".encode())
    assert config.shared["storeys"] == [row]
