import json

import pytest

from levels.level_samples import entity, entity_layer, int_grid, ldtk, ldtk_level, zipped
from levels.level_tools import bodies, box, edges, loaded, picture, sides, warned
from sweptbox.errors import InvalidLevel, LimitExceeded

MIXED = ldtk(int_grid("Collisions", 1, 2, 3, 4), values={4: "stone", 2: "Ladder", 1: "dirt", 3: "lava"})


def row(level):
    return picture(level, 4, 1)


def test_values_are_solid_unless_their_names_say_otherwise():
    level = loaded(MIXED)
    assert (row(level), level.report.format, level.report.bounds) == ("#..#", "ldtk", (0, 0, 64, 32))
    assert bodies(level)["hazard"].position == (40, 8) and warned(level, "Ladder")
    assert row(loaded(MIXED, solid_layers=["Collisions"])) == "#..#"


@pytest.mark.parametrize(("values", "expected"), [([2, 3], ".##."), (["LAVA", "4"], "..##"), ([3], "..#.")])
def test_solid_values_are_solid_and_not_triggers(values, expected):
    level = loaded(MIXED, solid_values=values)
    assert row(level) == expected and not level.bodies


def test_an_unknown_value_is_refused():
    with pytest.raises(InvalidLevel, match=r'solid_values names "7".*1 "dirt"'):
        loaded(MIXED, solid_values=[7])


def test_the_layer_is_chosen_by_name_then_by_value_then_by_being_alone():
    named = int_grid("walls", 1, uid=2)
    valued = int_grid("A", 0, 1)
    plain = int_grid("B", 0, 0, 1, uid=3)
    assert row(loaded(ldtk(plain, valued, named, values={1: "Solid"}))) == "#..."
    assert row(loaded(ldtk(plain, valued, values={1: "Solid"}))) == ".#.."
    assert row(loaded(ldtk(plain, int_grid("Water", 1)))) == "..#."
    with pytest.raises(InvalidLevel, match=r'"B", "A".*solid_layers'):
        loaded(ldtk(plain, valued))


def test_offsets_apply_to_cells_and_entities():
    offsets = {"__pxTotalOffsetX": 3, "__pxTotalOffsetY": -5, "pxOffsetX": 1}
    things = entity_layer(entity("PlayerStart", 20, 30, (0, 0.5), (10, 20)), entity("Coin", 8, 16), **offsets)
    level = loaded(ldtk(things, int_grid("Walls", 1, **offsets)))
    assert edges(level) == sorted(sides(box(3, -5, 16, 16)))
    assert [(body.id, body.position) for body in level.bodies] == [("player", (28, 16)), ("coin", (11, 3))]


def test_fields_are_properties():
    things = entity_layer(entity("Box", 8, 16, movability="Movable", name="crate", mask=["level"], layer=None))
    crate = bodies(loaded(ldtk(things, int_grid("Walls"))))["crate"]
    assert (crate.movability, crate.mask, crate.layer) == ("movable", ("level",), "default")


def test_tiles_and_entities_can_be_named_as_solid():
    tiles = int_grid("Art", __type="Tiles", gridTiles=[{"px": [16, 0]}], autoLayerTiles=[{"px": [48, 0]}])
    assert row(loaded(ldtk(tiles, entity_layer(entity("Door", 8, 16))), solid_layers=["Art", "Things"])) == "##.#"


@pytest.mark.parametrize(
    ("choice", "expected"), [(None, "#..."), (2, "..#."), ("L1", ".#.."), ("l2", "..#."), ("1", ".#..")]
)
def test_levels_count_through_all_worlds(choice, expected):
    levels = [ldtk_level(int_grid("Walls", *[0] * index, 1), name=f"L{index}") for index in range(3)]
    level = loaded(ldtk(levels=[], worlds=[{"levels": levels[:2]}, {"levels": levels[2:]}]), level=choice)
    assert row(level) == expected and warned(level, "L2") == (choice is None)


@pytest.mark.parametrize("choice", [1, "Two"])
def test_an_unknown_level_is_refused(choice):
    with pytest.raises(InvalidLevel, match=f'no level "{choice}".*"One"'):
        loaded(MIXED, level=choice)


def test_an_external_level():
    project = ldtk(levels=[{"identifier": "One", "layerInstances": None, "externalRelPath": "game/One.ldtkl"}])
    external = json.dumps(ldtk_level(int_grid("Walls", 0, 1)))
    assert row(loaded(zipped({"a/game.ldtk": project, "a/game/One.ldtkl": external}))) == ".#.."
    assert warned(loaded(external), "without its project")
    with pytest.raises(InvalidLevel, match=r"game/One\.ldtkl.*missing"):
        loaded(project)


def test_an_old_file_counts_from_zero_and_keeps_sizes_in_definitions():
    grid = int_grid("Walls", intGridCsv=None, intGrid=[{"coordId": 1, "v": 0}, {"coordId": 2, "v": 1}])
    definitions = {
        "layers": [{"uid": 1, "intGridValues": [{"identifier": "rock"}, {"identifier": "water"}]}],
        "entities": [{"uid": 5, "width": 8, "height": 8, "pivotX": 1, "pivotY": 0}],
    }
    level = loaded(ldtk(grid, entity_layer({"__identifier": "Player", "defUid": 5, "px": [9, 0]}), defs=definitions))
    assert row(level) == ".#.." and level.bodies[0].position == (5, -11)


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"intGridCsv": [1]}, InvalidLevel, "Walls.*fewer"),
        ({"intGridCsv": [-1] * 8}, InvalidLevel, "Walls.*whole number"),
        ({"intGridCsv": [], "intGrid": [{"coordId": 8, "v": 0}]}, InvalidLevel, "Walls.*outside"),
        ({"__gridSize": 0}, InvalidLevel, "__gridSize"),
        ({"__cWid": 10**9}, LimitExceeded, "max_cells"),
    ],
)
def test_a_damaged_layer(fields, error, message):
    with pytest.raises(error, match=message):
        loaded(ldtk(int_grid("Walls", **fields)))
