"""What a thing is, from all that names it and from its properties."""

import json

import pytest

from levels.level_samples import (
    entity,
    entity_layer,
    int_grid,
    ldtk,
    object_layer,
    properties,
    tile_layer,
    tmx,
    zipped,
)
from levels.level_tools import bodies, box, edges, loaded, picture, sides, warned

FLOOR = tile_layer("solid", 0, 0, 0, 0, 1, 1, 1, 1)


def thing(attributes="", inside=""):
    return f'<object width="16" height="16" {attributes}>{inside}</object>'


def group(name, *layers, attributes=""):
    return f'<group name="{name}" {attributes}>{"".join(layers)}</group>'


def first_cell(level):
    """What is in the top left cell."""
    found = [body.layer for body in level.bodies if body.position == (8, 8)]
    found += ["solid"] * (picture(level, 1, 1) == "#") + ["one_way"] * ((0, 0, 16, 0) in edges(level, True))
    return " ".join(found) or "empty"


def namings(word):
    """Each way in which a file can call the top left cell something, within what is otherwise solid."""
    yield tmx(object_layer("solid", thing(f'name="{word}"')))
    yield tmx(object_layer("solid", thing(f'type="{word}"')))
    yield tmx(object_layer("solid", thing(inside=properties(collision=word))))
    yield tmx(object_layer("solid", thing('gid="1" y="16" type="Odd"')), tiles=f'<tile id="0" type="{word}"/>')
    yield tmx(tile_layer("solid", 1), tiles=f'<tile id="0">{properties(collides=word)}</tile>')
    yield tmx(group("solid", tile_layer("a", 1, attributes=f'class="{word}"'), FLOOR))
    yield tmx(group("solid", group(word, tile_layer("a", 1)), FLOOR))
    yield tmx(group("solid", group("b", tile_layer("a", 1), attributes=f'class="{word}"'), FLOOR))
    values = {"intGridValues": [{"value": 1, "groupUid": 3}], "intGridValuesGroups": [{"uid": 3, "identifier": word}]}
    yield ldtk(int_grid("Walls", 1), defs={"layers": [{"uid": 1} | values]})
    yield ldtk(int_grid("Walls"), entity_layer(entity("Odd", 8, 16) | {"__tags": [word]}))


@pytest.mark.parametrize(
    ("word", "kind"), [("Hazards", "hazard"), ("OneWay", "one_way"), ("ladder", "empty"), ("Solid", "solid")]
)
def test_every_way_of_naming_a_thing_counts(word, kind):
    assert [first_cell(loaded(text)) for text in namings(word)] == [kind] * 10


@pytest.mark.parametrize(
    ("layer", "kind"),
    [
        (group("Hazards", tile_layer("collision", 1)), "hazard"),
        (group("Hazards", tile_layer("water", 1)), "hazard"),
        (group("Hazards", tile_layer("background", 1)), "empty"),
        (group("Background", tile_layer("collision", 1)), "solid"),
        (object_layer("Background", thing('type="Wall"')), "solid"),
        (object_layer("Stuff", thing('name="WallTorch"')), "empty"),
        (tile_layer("OneWayPlatforms", 1), "one_way"),
    ],
)
def test_the_nearest_name_decides(layer, kind):
    assert first_cell(loaded(tmx(FLOOR, layer))) == kind


def test_the_usual_names_of_solids_count_in_the_foreground_only():
    layers = group("Background", tile_layer("Walls", 1)), group("Foreground", tile_layer("Platforms", 0, 1))
    assert picture(loaded(tmx(*layers)), 2, 1) == ".#"


@pytest.mark.parametrize("name", ["Boundaries", "obstacles", "Invisible walls"])
def test_obstacles_beat_the_floor(name):
    assert picture(loaded(tmx(tile_layer("ground", 0, 1, 1), object_layer(name, thing()))), 3, 1) == "#.."


def test_an_ldtk_layer_of_entities_or_tiles_may_be_the_solid_one():
    blocks = entity_layer(entity("Rock", 8, 16), __identifier="Solids")
    assert picture(loaded(ldtk(int_grid("Art", 0, 1), blocks)), 3, 1) == "##."
    assert first_cell(loaded(ldtk(int_grid("Collisions", __type="Tiles", gridTiles=[{"px": [0, 0]}])))) == "solid"


def test_things_called_solid_are_enough_for_a_level():
    tiles = '<tile id="0" type="Solid"/>'
    assert picture(loaded(tmx(tile_layer("a", 1, 2), tile_layer("b", 0, 0, 2), tiles=tiles)), 3, 1) == "#.."
    assert first_cell(loaded(ldtk(entity_layer(entity("SolidBlock", 8, 16))))) == "solid"


@pytest.mark.parametrize(
    ("layer", "kind"),
    [
        (tile_layer("Foreground", 1, inside=properties(collidable="true")), "solid"),
        (tile_layer("Lava", 1, inside=properties(solid="true")), "solid"),
        (group("g", properties(solid="true"), tile_layer("Background", 1)), "solid"),
        (object_layer("Water", thing(inside=properties(solid="true"))), "solid"),
        (object_layer("a", thing('name="ladder top"', properties(one_way="true"))), "one_way"),
        (object_layer("solid", thing('type="OneWay"', properties(one_way="false"))), "solid"),
        (object_layer("solid", thing('name="coin block"', properties(trigger="false"))), "solid"),
        (object_layer("a", thing('type="Wall"', properties(solid="false"))), "empty"),
    ],
)
def test_a_property_beats_any_name(layer, kind):
    assert first_cell(loaded(tmx(FLOOR, layer))) == kind


def test_a_tileset_does_not_make_a_background_solid_and_says_so():
    level = loaded(tmx(FLOOR, tile_layer("Background", 2), tiles=f'<tile id="1">{properties(collides="true")}</tile>'))
    assert first_cell(level) == "empty" and warned(level, "tileset calls solid", "Background")


def test_what_is_not_understood_of_a_solid_is_reported():
    things = thing('type="Platform"'), thing('type="Icy"'), thing(inside=properties(collision="top", isDeadly="true"))
    level = loaded(tmx(object_layer("solid", *things, thing('type="Wall" name="north"'))))
    assert warned(level, '"Platform", "Icy";', 'legend {"Platform": "one_way"}')
    assert warned(level, '"collision" = "top"') and warned(level, 'legend {"isDeadly": "hazard"}')
    assert warned(loaded(tmx(tile_layer("Lava", 1, inside=properties(solid="true")))), 'legend {"Lava": "hazard"}')


def project(**members):
    listed = [{"name": name, "value": value} for name, value in members.items()]
    return json.dumps({"propertyTypes": [{"name": "Size", "values": ["big"]}, {"name": "Ledge", "members": listed}]})


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (tmx(object_layer("solid", thing('type="Ledge"'))), "one_way"),
        (tmx(object_layer("solid", thing('type="Ledge"', properties(one_way="false")))), "solid"),
        (tmx(tile_layer("solid", 1), tiles='<tile id="0" type="Ledge"/>'), "one_way"),
        (tmx(tile_layer("solid", 1, attributes='class="Ledge"')), "one_way"),
    ],
)
def test_the_defaults_of_a_class_come_from_the_project(text, kind, tmp_path):
    files = {"game/maps/a.tmx": text, "game/a.tiled-project": project(one_way=True, layer="")}
    (tmp_path / "game/maps").mkdir(parents=True)
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    for level in zipped(files), zipped(files | {"old/a.tiled-project": project()}), tmp_path / "game/maps/a.tmx":
        assert first_cell(loaded(level)) == kind


def test_a_broken_project_is_reported():
    assert warned(loaded(tmx(FLOOR), files={"a.tiled-project": "{"}), "a.tiled-project", "not valid JSON")


@pytest.mark.parametrize(
    ("layer", "guess"),
    [
        (object_layer("a", thing('name="blue_key" type="spawn"')), True),
        (object_layer("Enemies", thing('name="spawn"')), True),
        (object_layer("a", thing('name="Bob" type="Player"')), False),
        (object_layer("PlayerStart", thing()), False),
        (tile_layer("solid", 2), False),
    ],
)
def test_a_doubtful_marker_is_reported(layer, guess):
    level = loaded(tmx(FLOOR, layer, tiles='<tile id="1" type="player"/>'))
    assert (bodies(level)["player"].position, warned(level, "place is a guess")) == ((8, -3), guess)


def test_a_spawner_of_coins_is_no_player():
    assert list(bodies(loaded(tmx(FLOOR, object_layer("Coins", thing('name="spawn"')))))) == ["spawn"]


def test_a_tileset_offset_moves_a_tile_object_with_its_scale():
    crate = '<object gid="1" x="16" y="48" width="32" height="16"/>'
    level = loaded(tmx(object_layer("solid", crate), tiles='<tileoffset x="-8" y="4"/>'))
    assert edges(level) == sorted(sides(box(0, 36, 32, 16)))


@pytest.mark.parametrize(
    ("template", "instance", "count"),
    [('<polygon points="0,0 8,0 0,8"/>', "<ellipse/>", 32), ("<point/>", '<polygon points="0,0 8,0 0,8"/>', 3)],
)
def test_an_instance_may_change_the_shape_of_its_template(template, instance, count):
    files = {"a.tx": f"<template><object>{template}</object></template>"}
    assert len(edges(loaded(tmx(object_layer("solid", thing('template="a.tx"', instance))), files=files))) == count
