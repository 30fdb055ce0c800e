"""What the layers, tiles and objects of a Tiled map are taken for."""

import pytest

from levels.level_samples import object_layer, properties, shaped_tile, tile_layer, tmx
from levels.level_tools import bodies, edges, loaded, picture, warned
from sweptbox.errors import InvalidLevel

FLOOR = tile_layer("solid", 0, 0, 0, 0, 1, 1, 1, 1)
TILES = (
    f'<tile id="1">{properties(Collides="true")}</tile>'
    + shaped_tile(2, '<object width="16" height="16"/>')
    + f'<tile id="3" type="Coin"/><tile id="4">{properties(oneWay="true")}</tile>'
)


def row(level):
    return picture(level, 4, 1)


def test_the_first_rule_that_applies_wins():
    layers = [
        ("marked", tile_layer("marked", 1, inside=properties(solid="true")), "#..."),
        ("Collisions", tile_layer("Collisions", 0, 1, attributes='visible="0"'), ".#.."),
        ("WALLS", tile_layer("WALLS", 0, 0, 1), "..#."),
        ("Ground", tile_layer("Ground", 0, 0, 0, 1), "...#"),
        ("shaped", tile_layer("shaped", 3, 1, 3), "#.#."),
        ("last", tile_layer("last", 1, 1), "##.."),
    ]
    for first, (name, _, expected) in enumerate(layers):
        level = loaded(tmx(*(layer for _, layer, _ in layers[first:]), tile_layer("empty"), tiles=TILES))
        taken, left_out = level.report.solid_from.split("Left out")
        assert row(level) == expected and name in taken and warned(level, "guessed") == (first > 1)
        assert all(other in left_out and warned(level, other) for other, _, _ in layers[first + 1 :])


def test_a_rule_takes_every_layer_that_it_matches():
    assert row(loaded(tmx(tile_layer("main", 1), tile_layer("Blocks", 0, 1), tile_layer("mains", 0, 0, 1)))) == "##.."
    assert (
        row(loaded(tmx(tile_layer("a", 2, 1), tile_layer("b", 0, 0, 2), tile_layer("solid", 0, 1), tiles=TILES)))
        == "#.#."
    )


@pytest.mark.parametrize("name", ["Coins", "ladders", "Water", "LAVA", "background 2", "Foreground", "non-solid"])
def test_some_layers_are_never_solid_by_a_guess(name):
    text = tmx(tile_layer(name, 2), tile_layer("other", 0, 2), tiles=TILES)
    told = loaded(text, solid_layers=[name])
    assert (row(loaded(text)), row(told), told.bodies) == (".#..", "#...", [])


def test_with_no_rule_the_layers_are_listed():
    text = tmx(tile_layer("Grass", 1), tile_layer("Trees", 1))
    with pytest.raises(InvalidLevel, match=r'"Grass", "Trees".*solid_layers'):
        loaded(text)
    with pytest.raises(InvalidLevel, match=r'solid_layers names "Rocks".*"Grass", "Trees"'):
        loaded(text, solid_layers=["Rocks"])
    assert warned(loaded(text, solid_layers=[]), "no solids")


@pytest.mark.parametrize(("name", "expected"), [("a", "#.#."), ("A", ".#.."), ("g/a", "#..."), ("G", "##..")])
def test_solid_layers_takes_names_paths_and_groups(name, expected):
    text = tmx(f'<group name="g">{tile_layer("a", 1)}{tile_layer("A", 0, 1)}</group>', tile_layer("a", 0, 0, 1))
    assert row(loaded(text, solid_layers=[name])) == expected


def test_a_guess_that_fills_the_map_is_doubted():
    text = tmx(tile_layer("Ground", *[1] * 8))
    assert warned(loaded(text), "Ground", "nearly full") and warned(loaded(text), "90%")
    for level in loaded(text, solid_layers=["Ground"]), loaded(tmx(tile_layer("Ground", 1, 1, 1, 1))):
        assert not warned(level, "full") and not warned(level, "90%")


def test_a_clean_map_has_no_warnings():
    assert loaded(tmx(FLOOR, object_layer("things", '<object name="Spawn Point"/>'))).report.warnings == ()


def test_triggers_from_layers_tiles_and_objects():
    objects = [
        '<object name="gold" type="coin" x="40" width="8" height="8"><ellipse/></object>',
        '<object name="two words" class="Goal" x="100" y="50" width="20" height="10" rotation="90"/>',
        '<object name="gold" type="coin" x="70" y="70"><point/></object>',
    ]
    level = loaded(
        tmx(tile_layer("solid", 4, 1), tile_layer("Spikes", 0, 0, 0, 1), object_layer("a", *objects), tiles=TILES)
    )
    assert [(b.id, b.layer, b.position, b.size or b.radius, b.rotation) for b in level.bodies] == [
        ("coin", "coin", (8, 8), (16, 16), None),
        ("hazard", "hazard", (56, 8), (16, 16), None),
        ("gold", "coin", (44, 4), 4, None),
        ("goal", "goal", (95, 60), (20, 10), 90),
        ("coin_2", "coin", (70, 70), (16, 16), None),
    ]
    assert row(level) == ".#.." and all(body.trigger and body.mask == "player" for body in level.bodies)


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        (["start", "spawn", "ThePlayer"], [2]),
        (["Start", "Respawn"], [0]),
        (["enemy_spawn", "spawn"], [1]),
        (["spawn", "spawn"], [0]),
        (["coin_spawn", "start"], [1]),
        (["Player 1", "player_blocker", "Player 2"], [0, 2]),
    ],
)
def test_the_best_marker_places_the_player(names, chosen):
    markers = [
        f'<object name="{name}" x="{100 * index}" y="1" width="10" height="9"/>' for index, name in enumerate(names)
    ]
    players = [body for body in loaded(tmx(FLOOR, object_layer("a", *markers))).bodies if body.controller]
    assert [body.position for body in players] == [(100 * index + 5, -9) for index in chosen]
    assert [body.id for body in players] == ["player", "player_2"][: len(chosen)]


def test_what_solid_layers_names_is_solid_whatever_it_is_called():
    objects = '<object name="coin" width="16" height="16"/>', '<object name="start" x="16" width="16" height="16"/>'
    text = tmx(object_layer("solid", *objects, '<object name="spawn" x="50"><point/></object>'))
    told = loaded(text, solid_layers=["solid"])
    assert (row(told), list(bodies(told)), list(bodies(loaded(text)))) == ("##..", ["player"], ["player", "coin"])


def test_one_way_from_a_tile_a_layer_or_an_object():
    ledge = f'<object y="40" width="9" height="9">{properties(one_way="true")}</object>'
    layers = tile_layer("solid", 5, 5, 1), tile_layer("up", 0, 0, 0, 1, inside=properties(one_way=1))
    level = loaded(tmx(*layers, object_layer("a", ledge), tiles=TILES))
    assert row(level) == "..#." and edges(level, True) == [(0, 0, 32, 0), (0, 40, 9, 40), (48, 0, 64, 0)]


def test_properties_make_bodies():
    crate = properties(movability="Lightweight", layer="crate", mask="level, player", gravity_scale="0.5")
    objects = [
        f'<object name="crate" width="8" height="8">{crate}</object>',
        f'<object y="10" width="8" height="8">{properties(trigger="true", layer="door")}</object>',
        f'<object name="gate" y="20" width="8" height="8">{properties(layer="gate")}</object>',
    ]
    level = loaded(tmx(object_layer("solid", *objects)))
    assert [(b.id, b.movability, b.trigger, b.layer, b.mask, b.gravity_scale) for b in level.bodies] == [
        ("crate", "lightweight", False, "crate", ("level", "player"), 0.5),
        ("trigger", "immovable", True, "door", "*", 1),
        ("gate", "immovable", False, "gate", "*", 1),
    ]
    assert edges(level) == []


def test_a_property_that_means_something_else_is_reported():
    level = loaded(tmx(tile_layer("solid", 1, inside=properties(trigger="door_7"))))
    assert row(level) == "#..." and warned(level, "trigger", "door_7")


def test_naming_a_layer_keeps_its_one_way_tiles_and_tells_of_its_spikes():
    tiles = '<tile id="1" type="one_way"/><tile id="2" type="spike"/>'
    level = loaded(tmx(tile_layer("Walls", 2, 0, 1, 3), tiles=tiles), solid_layers=["Walls"])
    assert (row(level), edges(level, True)) == ("..##", [(0, 0, 16, 0)])
    assert warned(level, "named like triggers", "tile 2")


@pytest.mark.parametrize(
    ("kind", "inside", "one_way", "warns"),
    [("one_way", "", True, False), ("spike", "", False, True), ("", properties(trigger="true"), False, True)],
)
def test_what_a_collision_shape_says_is_honoured_or_reported(kind, inside, one_way, warns):
    tile = shaped_tile(0, f'<object type="{kind}" width="16" height="16">{inside}</object>')
    level = loaded(tmx(tile_layer("solid", 1), tiles=tile))
    assert (bool(edges(level, True)), warned(level, "collision shape's")) == (one_way, warns)
