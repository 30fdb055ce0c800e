"""Options as text mean the same in a query string, as flags, and in the viewer's box."""

import json
import shlex
from urllib.parse import urlencode

import pytest

from sweptbox.drawing import palette
from sweptbox_server.cli.command import parse_arguments, read_level_options
from sweptbox_server.messages.text_options import LevelOptions, convert_texts, read_query

CASES = [
    ([("tile_size", "32"), ("tile-shapes", "False")], {"tile_size": 32, "tile_shapes": False}),
    ([("tile_size", "8,16"), ("level", "2")], {"tile_size": [8, 16], "level": 2}),
    ([("gravity", "0,0")], {"gravity": [0, 0]}),
    ([("gravity", "[0, -9.8, 0]")], {"gravity": [0, -9.8, 0]}),
    ([("solid_layers", "Ground, Old walls")], {"solid_layers": ["Ground", "Old walls"]}),
    ([("solid_layers", "1"), ("solid_layers", "a,b")], {"solid_layers": ["1", "a,b"]}),
    ([("solid_layers", "")], {"solid_layers": []}),
    ([("path", "maps/a&b+c 100%.tmx")], {"path": "maps/a&b+c 100%.tmx"}),
    ([("legend", '{"}": "goal"}'), ("legend", '{"&": "coin"}')], {"legend": {"}": "goal", "&": "coin"}}),
    ([("legend.trap-door", "hazard")], {"legend": {"trap-door": "hazard"}}),
    (
        [("player", '{"size": [8, 8]}'), ("player.position", "40,50"), ("player.controller.speed", "90")],
        {"player": {"size": [8, 8], "position": [40, 50], "controller": {"speed": 90}}},
    ),
]


def read_box(server, line):
    return server.send("GET", "/viewer/options?" + urlencode({"line": line}))


@pytest.mark.parametrize(("pairs", "expected"), CASES)
def test_the_three_ways_give_the_same_options(server, pairs, expected):
    query = urlencode(pairs)
    flags = [word for name, text in pairs for word in ("--" + name.replace("_", "-"), text)]
    assert convert_texts(read_query(query.encode()), LevelOptions) == expected
    assert read_level_options(parse_arguments(["show", *flags, "level.txt"])) == expected
    assert read_box(server, query).json == expected
    assert read_box(server, shlex.join(flags)).json == expected
    # The page passes each option on to load-level as JSON.
    passed_on = urlencode({name: json.dumps(value) for name, value in expected.items()})
    assert convert_texts(read_query(passed_on.encode()), LevelOptions) == expected
    LevelOptions.model_validate(expected)


def test_the_box_takes_a_warning_s_advice_among_other_options(server):
    line = '?solid_layers=Old walls legend {"it\'s": "goal"} --level 2&player.size=[8, 8]'
    expected = {"solid_layers": ["Old walls"], "legend": {"it's": "goal"}, "level": 2, "player": {"size": [8, 8]}}
    assert read_box(server, line).json == expected


@pytest.mark.parametrize(("line", "message"), [("32", "32 is not an option"), ("a" * 16_001, "characters long")])
def test_the_box_explains_what_it_cannot_read(server, line, message):
    reply = read_box(server, line)
    assert reply.status == 422
    assert message in reply.json["detail"]


def test_the_page_s_colours_are_those_of_the_palette(server):
    player = "#" + bytes(palette.PLAYER).hex()
    assert f'export const PLAYER = "{player}";' in server.send("GET", "/viewer/palette.js").content.decode()
    assert f"--player: {player};" in server.send("GET", "/viewer/palette.css").content.decode()


def test_load_level_takes_gravity_and_dotted_names(server):
    path = "/v1/worlds/text-options"
    reply = server.send("POST", f"{path}/load-level?gravity=0,0&player.position=8,-40", b"####")
    assert reply.json["bodies"]["player"]["position"] == [8, -40]
    assert server.send("POST", f"{path}/load-level?gravity=1,1", b"####").status == 422
    assert server.send("GET", path).json["settings"]["gravity"] == [0, 0]
    server.send("DELETE", path)
