"""The legend for editors' names, the kinds ladder, water and enemy, and the options that warnings offer."""

import json
import pickle

import numpy as np
import pytest

from levels.level_samples import entity, entity_layer, int_grid, ldtk, object_layer, properties, tile_layer, tmx
from levels.level_tools import bodies, box, edges, loaded, picture, sides, warned
from sweptbox import World
from sweptbox.levels.advice import split_option
from sweptbox.levels.readers import layer_review

FLOOR = tile_layer("solid", 0, 0, 0, 0, 1, 1, 1, 1)
THING = '<object id="7" name="Bob" type="Gate" x="16" width="16" height="8">' + properties(shut="true") + "</object>"
NESTED = tmx(
    FLOOR, '<group name="Play" class="Act">' + object_layer("Stuff", THING, attributes='class="Props"') + "</group>"
)


def offered(level, word):
    (warning,) = (warning for warning in level.report.warnings if word in warning)
    _, name, value = split_option(warning)
    return {name: value}


@pytest.mark.parametrize("key", ["bob", "GATE", "shut", "Stuff", "props", "Play", "act", "play/stuff", "Stuff/7"])
def test_any_name_of_a_tiled_object_is_a_key(key):
    level = loaded(NESTED, legend={key: "goal"})
    assert [(body.id, body.layer, body.position, body.size) for body in level.bodies] == [
        ("Bob", "goal", (24, 4), (16, 8))
    ]
    assert level.report.objects == () and not warned(level, "legend")


def test_the_nearest_name_wins_and_an_unused_key_is_reported():
    legend = {"Play": "water", "Stuff": "hazard", "Gate": "coin", "Bob": "goal", "Bop": "solid"}
    for layer in "water", "hazard", "coin", "goal":
        level = loaded(NESTED, legend={key: kind for key, kind in legend.items() if kind in (layer, "water", "solid")})
        assert level.bodies[0].layer == layer and warned(level, 'name nothing in this level: "Bop".')


def test_the_names_of_ldtk_are_keys():
    values = [{"value": 1, "identifier": "Rock"}, {"value": 2, "identifier": "Goo", "groupUid": 4}, {"value": 3}]
    definitions = {
        "layers": [{"uid": 1, "intGridValues": values, "intGridValuesGroups": [{"uid": 4, "identifier": "Wet"}]}],
        "tilesets": [{"uid": 8, "enumTags": [{"enumValueId": "Thorny", "tileIds": [5]}]}],
    }
    art = int_grid("Art", uid=2, __type="Tiles", gridTiles=[{"px": [0, 16], "t": 5}, {"px": [16, 16], "t": 6}])
    things = entity_layer(entity("Mob", 56, 16) | {"__tags": ["actor"]})
    text = ldtk(int_grid("Walls", 1, 2, 3), art | {"__tilesetDefUid": 8}, things, defs=definitions)
    for goo, mob in ("goo", "MOB"), ("wet", "actor"), ("Walls/2", "things"):
        level = loaded(text, legend={goo: "water", 3: "ladder", mob: "enemy", "thorny": "hazard"})
        places = {body.id: body.position for body in level.bodies}
        assert places == {"ladder": (40, 8), "enemy": (56, 8), "hazard": (8, 24), "water": (24, 8)}
        assert picture(level, 4, 1) == "#..."


def test_a_legend_gives_solids_parts_and_bodies():
    def level(entry):
        return loaded(tmx(object_layer("Stuff", THING)), legend={"Gate": entry}, solid_layers=[])

    assert edges(level("solid")) == sorted(sides(box(16, 0, 16, 8)))
    assert edges(level("one_way"), True) == [(16, 0, 32, 0)]
    assert edges(level("slope_up")) == sorted(sides([(32, 0), (32, 8), (16, 8)]))
    assert edges(level({"solids": [{"rect": [1, 2, 3, 4]}]})) == sorted(sides(box(17, 2, 3, 4)))
    assert level("player").bodies[0].position == (24, 8 - 19)
    (door,) = level({"body": {"layer": "door", "movability": "immovable"}}).bodies
    assert (door.id, door.layer, door.position, door.size) == ("Bob", "door", (24, 4), (16, 8))
    (ball,) = level({"body": {"id": "ball", "radius": 2, "position": [1, 1]}}).bodies
    assert (ball.id, ball.radius, ball.size, ball.position) == ("ball", 2, None, (17, 1))


def test_a_legend_settles_which_layers_are_solid():
    text = tmx(tile_layer("Grass", 1), tile_layer("Trees", 0, 1))
    for legend in {"grass": "solid"}, {"trees": "empty"}, {"Grass": "solid", "Trees": "coin"}:
        assert picture(loaded(text, legend=legend), 4, 1) == "#..."
    text = tmx(tile_layer("Walls", 1, 2), tile_layer("Crates", 0, 0, 1), tiles='<tile id="1" type="Rungs"/>')
    for options in {}, {"solid_layers": ["Walls"]}:
        assert picture(loaded(text, legend={"Crates": "solid", "Rungs": "ladder"}, **options), 4, 1) == "#.#."


def test_an_entry_for_a_layer_leaves_its_player():
    text = tmx(FLOOR, object_layer("Things", '<object name="Player"/>', '<object name="Spawner"/>'))
    assert list(bodies(loaded(text, legend={"Things": "coin"}))) == ["player", "Spawner"]
    assert bodies(loaded(text, legend={"Player": "empty"})).keys() == {"player"}  # at the spawner, as a guess


def play(text, ticks, move):
    world = World()
    world.load_level(text, legend={"H": "ladder", "~": "water", "e": "enemy"}, player={"size": (10, 14)})
    return world, world.step(ticks, inputs={"player": {"move": move}})


def test_a_ladder_is_climbed_and_water_slows_a_fall():
    text = "...\nH..\nH..\nH..\nH..\nH..\nH.P\n###"
    world, _ = play(text, 6, (-1, 0))
    world.step(12, inputs={"player": {"move": (0, -1)}})
    height = world.step(30, inputs={"player": {"move": (0, 0)}}).bodies["player"].position[1]
    assert height == pytest.approx(105 - 12 * 280 / 60, abs=5)
    wet, dry = (play("P\n" + f"{cell}\n" * 40 + "#", 30, (0, 0))[0].body("player").position[1] for cell in "~.")
    assert wet < dry / 2


@pytest.mark.parametrize("row", ["#..P....e.#", "#.e....P..#"])
def test_an_enemy_patrols_and_reports_the_player(row):
    world, state = play(f"{row}\n###########", 200, (0, 0))
    assert ("hit", "enemy", "player") in [(event.type, event.body, event.other) for event in state.events]
    assert world.body("enemy").layer == "hazard"


def test_the_new_kinds_have_depth_in_3d():
    enemy, water = loaded("e~", legend={"e": "enemy", "~": "water"}, settings={"dimensions": 3}).bodies
    assert (enemy.controller.patrol.move, water.size) == ((-1, 0, 0), (16, 16, 16))


def test_the_report_lists_the_objects_left_out_and_survives_saving():
    turned = '<object x="8" y="8" width="4" height="2" rotation="90"/>'
    world = World()
    report = world.load_level(tmx(FLOOR, object_layer("Stuff", THING, turned, '<object type="coin"/>')))
    assert report.objects == (
        {"name": "Bob", "class": "Gate", "layer": "Stuff", "rect": [16, 0, 16, 8], "fields": {"shut": "true"}},
        {"name": "", "class": "", "layer": "Stuff", "rect": [6, 8, 2, 4], "fields": {}},
    )
    assert pickle.loads(pickle.dumps(world)).report == report and hash(report) == hash(world.clone().report)


def test_the_list_of_objects_has_a_limit(monkeypatch):
    monkeypatch.setattr(layer_review, "MAX_OBJECTS", 2)
    level = loaded(tmx(FLOOR, object_layer("Stuff", THING * 3)))
    assert len(level.report.objects) == 2 and warned(level, "only 2 of the 3")


def test_the_legend_offered_for_what_was_left_out_can_be_pasted():
    names = ["Door", "hero", "Odd", 'Big "gem" {} \u2028', "coin", "Lever"]
    things = [
        {"id": number, "name": name, "x": 16 * number, "width": 16, "height": 38}
        for number, name in enumerate(names, 1)
    ]
    layers = [
        {"name": "Walls", "objects": [{"y": 38, "width": 200, "height": 8}]},
        {"name": "Things", "objects": [*things, {"id": 9}]},
        {"name": "Enemies", "objects": [{"name": "Bob", "x": 150, "y": 38, "point": True}]},
        {"name": "Ladders", "data": [1], "width": 1, "height": 1},
    ]
    text = json.dumps({"tilewidth": 16, "tileheight": 16, "layers": layers, "tilesets": [{}]})
    given = {"Lever": "water"}
    first = loaded(text, legend=given)
    assert offered(first, "left out") == offered(first, "no player")
    level = loaded(text, **offered(first, "left out"))
    layers = {"player": "player", "Door": "goal", "coin": "coin", "coin_2": "coin", "Lever": "water", "Bob": "hazard"}
    assert {body.id: body.layer for body in level.bodies} == layers | {"ladder": "ladder"}
    assert bodies(level)["Bob"].position == (150, 30) and edges(level) == edges(first)
    assert [unknown["name"] for unknown in level.report.objects] == [names[2], ""]
    assert warned(level, "left out", "say what they are in the legend.")


def test_the_legend_offered_for_a_grid_can_be_pasted():
    text = "w.....w\nwGGG.Xw\nw@.--Hw\nwwwwwww"
    legend = {"w": "solid", "@": "player", "X": "goal", "G": "coin", "-": "one_way", "H": "ladder"}
    assert offered(loaded(text), "not in the legend") == {"legend": legend}
    assert loaded(text, legend=legend).report.warnings == ()


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("######\n#....#\n#....#\n#^...#\n######", {}),
        ("#####\n#...#\n#####", {}),
        ("1,1,1,1\n1,0,0,1\n1,1,1,1", {"tile_size": 128}),
        ("type octile\nheight 3\nwidth 3\nmap\n@@@\n@.@\n@@@", {}),
        (tmx(FLOOR), {"player": {"size": np.array([4, 4]), "controller": {"speed": 9}}}),
    ],
)
def test_the_player_offered_stands_inside_the_level(text, options):
    option = offered(loaded(text, **options), "no player")
    world = World()
    report = world.load_level(text, **options | option)
    assert not any("player" in warning for warning in report.warnings)
    assert not world.step(10).events
    assert world.body("player").position == pytest.approx(option["player"]["position"])
    assert 0 < world.body("player").position[1] < report.bounds[3]
    assert ("player" in options) == (world.body("player").controller.speed == 9)


@pytest.mark.parametrize(("size", "warns"), [((8, 8), True), ((16, 16), True), ((32, 32), False), ((0, 0), False)])
def test_a_marker_much_smaller_than_the_player_is_reported(size, warns):
    text = tmx(FLOOR, object_layer("a", '<object name="player" width="{}" height="{}"/>'.format(*size)))
    assert warned(loaded(text), "marker") == warns and not warned(loaded(text, player={"radius": 30}), "marker")
    if warns:
        level = loaded(text, **offered(loaded(text), "marker"))
        assert (level.bodies[0].size, level.report.warnings) == (size, ())


def test_a_large_marker_or_large_tiles_get_a_player_to_scale():
    marked = tmx(FLOOR, object_layer("a", '<object name="player" width="128" height="160"/>'))
    for text, options, size in (marked, {}, (64, 140)), ("P\n#", {"tile_size": 64}, (32, 56)):
        level = loaded(text, **options | offered(loaded(text, **options), "16 by 38"))
        assert (level.bodies[0].size, level.report.warnings) == (size, ())
        assert level.bodies[0].controller.jump_height > 3 * size[1]
