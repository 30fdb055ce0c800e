"""What is guessed from names, values and colours, what the report says of it, and what its advice offers."""

import json

import pytest

from levels.level_samples import (
    LUA,
    entity,
    entity_layer,
    int_grid,
    ldtk,
    object_layer,
    properties,
    shaped_tile,
    tile_layer,
    tmx,
)
from levels.level_tools import bodies, box, edges, loaded, picture, sides, warned
from sweptbox import World
from sweptbox.levels import description
from sweptbox.levels.advice import split_option

FLOOR = tile_layer("solid", 0, 0, 0, 0, 1, 1, 1, 1)
WALLS = int_grid("Walls", 0, 0, 0, 0, 1, 1, 1, 1)


def thing(name, column=0, inside="", attributes=""):
    place = f'x="{16 * column}" width="16" height="16"'
    return f'<object id="{column + 1}" name="{name}" {place} {attributes}>{inside}</object>'


def tiled_row(*names):
    return tmx(FLOOR, object_layer("Things", *(thing(name, column) for column, name in enumerate(names))))


def rows(*names):
    """A row of things with these names: as objects, entities, tiles and layers."""
    yield tiled_row(*names)
    yield ldtk(WALLS, entity_layer(*(entity(name, 8 + 16 * column, 16) for column, name in enumerate(names))))
    tiles = "".join(f'<tile id="{number}" type="{name}"/>' for number, name in enumerate(names, 1))
    yield tmx(FLOOR, tile_layer("Things", *range(2, len(names) + 2)), tiles=tiles)
    yield tmx(FLOOR, *(object_layer(name, thing("", column)) for column, name in enumerate(names)))


def columns(level, layer):
    return [int(body.position[0] // 16) for body in level.bodies if body.layer == layer]


def guesses(level):
    return {guess["name"]: (guess["became"], guess["count"]) for guess in level.report.guesses}


def advice(report, option):
    offers = [parts[2] for parts in map(split_option, report.warnings) if parts and parts[1] == option]
    return {key: value for offer in offers for key, value in offer.items()}


@pytest.mark.parametrize(
    ("names", "kind", "kept"),
    [
        (["FakeGoalRemover", "Goal"], "goal", [1]),
        (["goal_1", "FakeGoal", "Goal 2", "GoalPost"], "goal", [0, 2]),
        (["goalkeeper", "LevelGoal", "FakeGoal"], "goal", [1]),
        (["RedGoal", "BlueGoal"], "goal", [0, 1]),
        (["Coin", "GoldCoin", "CoinCounter", "CoinPickup"], "coin", [0, 1, 3]),
        (["Spikes", "SpikeBall", "SpikeRemover", "spikes_up"], "hazard", [0, 1, 3]),
    ],
)
def test_the_closest_name_wins(names, kind, kept):
    for text in rows(*names):
        level = loaded(text)
        assert columns(level, kind) == kept
        for column, name in enumerate(names):
            assert (guesses(level).get(name) == (kind, 1)) == (column in kept)
            assert warned(level, "closer name", f'"{name}"') == (column not in kept)
            assert name not in advice(level.report, "legend")


def test_a_goal_of_the_legend_is_the_closest_and_a_doubtful_one_is_reported():
    text = tiled_row("GoalPost", "Flag")
    assert columns(loaded(text, legend={"Flag": "goal"}), "goal") == [1]
    assert columns(loaded(text), "goal") == [0] and warned(loaded(text), "only a part of their name", "GoalPost")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("CoinBlock", "solid"),
        ("coinbox", "solid"),
        ("LavaRock", "solid"),
        ("WaterBarrel", "solid"),
        ("GoldCoin", "coin"),
        ("lava_pool", "hazard"),
        ("ladder_top", "empty"),
        ("NonSolidBlock", "empty"),
        ("Air", "empty"),
    ],
)
def test_a_solid_layer_keeps_what_is_only_partly_named_otherwise(name, kind):
    for text in (
        tmx(object_layer("solid", thing("", attributes=f'type="{name}"'))),
        tmx(tile_layer("solid", 1), tiles=f'<tile id="0" type="{name}"/>'),
        ldtk(int_grid("Walls", 1), values={1: name}),
    ):
        level = loaded(text)
        assert guesses(level) == {name: (kind, 1)}
        assert picture(level, 1, 1) == ("#" if kind == "solid" else ".")
        assert [body.layer for body in level.bodies] == [kind] * (kind in ("coin", "hazard"))


@pytest.mark.parametrize(
    "names", [("SpawnBat", "Spawnpoint"), ("PlayerBlocker", "Start"), ("EnemySpawn", "spawn"), ("KillPlayer", "Spawn")]
)
def test_the_plainest_marker_places_the_player(names):
    shown = [thing(name, column, attributes='gid="2" y="16"') for column, name in enumerate(names)]
    for text in *rows(*names), tmx(FLOOR, object_layer("a", *shown), tiles='<tile id="1" type="Icon"/>'):
        level = loaded(text)
        assert columns(level, "player") == [1] and guesses(level)[names[1]] == ("player", 1)


@pytest.mark.parametrize(("name", "layer"), [("Spikes", "Signs"), ("Player", "Signs"), ("", "Goal"), ("Exit", "Ends")])
def test_a_caption_is_nothing(name, layer):
    text = tmx(FLOOR, object_layer(layer, thing(name, inside="<text>Hello</text>")))
    assert not loaded(text).bodies and not advice(loaded(text).report, "legend")
    assert not loaded(text, legend={layer: "hazard", "Exit": "goal"}).bodies


def test_a_type_property_is_a_name():
    marked = thing("", 0, properties(type="player")), thing("", 1, properties(Kind="Gate"))
    level = loaded(tmx(FLOOR, object_layer("a", *marked)), legend={"gate": "goal"})
    assert (columns(level, "player"), columns(level, "goal")) == ([0], [1])
    assert "player" in bodies(loaded(tmx(FLOOR, object_layer("Player", thing("", 0, properties(type="knight"))))))


def test_the_guesses_leave_out_what_a_property_or_an_option_decided():
    stated = thing("Crate", 0, properties(solid="true")), thing("Saw", 1, properties(trigger="true"))
    text = tmx(FLOOR, object_layer("a", *stated, thing("coin", 2), thing("coin", 3), thing("Lava", 4)))
    assert guesses(loaded(text, legend={"Lava": "water"})) == {"coin": ("coin", 2), "solid": ("solid", 4)}
    assert guesses(loaded(text, legend={"a": "empty"}, solid_layers=["solid"])) == {}


def test_the_guesses_have_the_values_that_became_solid_as_keys_of_the_legend():
    text = ldtk(int_grid("Walls", 1, 7, 7, 2), values={1: "Rock", 2: "OneWay"})
    expected = {"Rock": ("solid", 1), "Walls/7": ("solid", 2), "OneWay": ("one_way", 1)}
    assert guesses(loaded(text)) == guesses(loaded(text, solid_layers=["Walls"])) == expected
    assert guesses(loaded(text, solid_values=[1])) == {}
    told = loaded(text, legend={name: kind for name, (kind, _) in expected.items()})
    assert guesses(told) == {} and edges(told) == edges(loaded(text))
    assert guesses(loaded("1,7,0\n7,07,3", legend={3: "coin"})) == {"1": ("solid", 1), "7": ("solid", 3)}
    assert guesses(loaded("0,-1")) == {"0": ("solid", 1)}


def test_the_default_legend_is_a_guess_only_in_a_grid_that_was_not_made_for_it():
    assert guesses(loaded("PGG\n###")) == {}
    assert guesses(loaded("1GG\n###")) == {"G": ("goal", 2), "#": ("solid", 3)}


def test_the_list_of_guesses_has_a_limit(monkeypatch):
    monkeypatch.setattr(description, "MAX_GUESSES", 2)
    level = loaded("1,2,3")
    assert len(level.report.guesses) == 2 and warned(level, "only 2 of the 3 guesses")


def test_the_only_layer_may_be_called_foreground():
    tiles = '<tile id="1" type="Spike"/>'
    for text in (
        ldtk(int_grid("Background", 1, 1, 1, uid=2), int_grid("Foreground", 1, 2), values={1: "Rock", 2: "Spike"}),
        tmx(tile_layer("Background", 1, 1, 1), tile_layer("Foreground", 1, 2), tiles=tiles),
    ):
        for legend in {}, {"Spike": "hazard"}:
            level = loaded(text, legend=legend)
            assert (picture(level, 3, 1), columns(level, "hazard")) == ("#..", [1])


@pytest.mark.parametrize(
    ("names", "offered"),
    [
        (["Door", "Finish", "Mine"], {"Finish": "goal"}),
        (["Door", "LevelExit"], {"LevelExit": "goal"}),
        (["Door", "Door"], {}),
        (["Exit", "Goal"], {}),
        (["ExitSign"], {}),
        (["Gem", "Gem", "Lever"], {"Gem": "coin"}),
    ],
)
def test_advice_offers_one_goal_at_most_and_nothing_for_the_unknown(names, offered):
    for text in rows(*names):
        assert advice(loaded(text).report, "legend") == offered


def test_advice_offers_no_goal_beside_one_of_the_options():
    text = tiled_row("Door", "Flag")
    assert advice(loaded(text, legend={"Door": "goal"}).report, "legend") == {}
    assert advice(loaded(text, bodies=[{"radius": 1, "layer": ["goal"]}]).report, "legend") == {}
    assert advice(loaded("P?X\n###").report, "legend") == {"X": "goal"}


@pytest.mark.parametrize(
    ("layer", "count", "offers"), [("bomb-spawns", 1, False), ("Heroes", 2, False), ("Hero", 1, True)]
)
def test_advice_offers_one_player_at_most(layer, count, offers):
    level = loaded(tmx(FLOOR, object_layer(layer, *(thing("", column) for column in range(count)))))
    assert ("player" in advice(level.report, "legend").values()) == offers


def test_advice_offers_empty_only_for_scenery():
    text = tmx(FLOOR, tile_layer("Background", 1), object_layer("Foreground", thing("Mine")), tile_layer("Odd", 1))
    assert advice(loaded(text).report, "legend") == {"Background": "empty"}


SMALL = tmx(FLOOR, object_layer("a", '<object name="player" {}/>')).replace('"16"', '"8"')


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (SMALL.format('width="8" height="8"'), {}),
        (SMALL.format(""), {}),
        (SMALL.format(""), {"player": {"size": (8, 8)}}),
        ("###\n#P#\n###", {}),
        ("###\n#.#\n###", {}),
    ],
)
def test_a_size_comes_with_a_speed_and_a_jump(text, options):
    offered = advice(World().load_level(text, **options), "player")
    assert offered["controller"]["jump_height"] == 3.5 * offered["size"][1]
    assert 7 * offered["size"][1] < offered["controller"]["speed"] < 280
    assert World().load_level(text, player=offered).warnings == ()


def test_advice_keeps_the_jump_that_was_given():
    report = loaded(SMALL.format('width="8" height="8"'), player={"controller": {"jump_speed": 99}}).report
    assert advice(report, "player")["controller"] == {"jump_speed": 99, "speed": 128}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("P\n#", {}),
        ("1,0", {}),
        ("#####\n#@$.#\n#####", {"format": "sokoban"}),
        ("type octile\nheight 1\nwidth 2\nmap\n.@", {"format": "movingai"}),
        (None, {"storeys": ["#"], "settings": {"dimensions": 3}}),
        (tmx(FLOOR), {}),
        (ldtk(WALLS), {}),
        (LUA, {}),
        (None, {}),
    ],
)
def test_a_key_that_names_nothing_is_reported_in_every_format(text, options):
    level = loaded(text, legend={"7": "coin"}, **options)
    assert level.report.unused_keys == ("7",) and warned(level, 'name nothing in this level: "7".')


@pytest.mark.parametrize(("name", "one_way"), [("collision", False), ("collision", True), ("platform", True)])
def test_the_members_of_a_class_property_count(name, one_way):
    value = {"name": name, "type": "class", "propertytype": "Collider", "value": {"one_way": one_way}}
    slab = {"width": 16, "height": 8, "properties": [value]}
    as_json = json.dumps({"tilewidth": 16, "tileheight": 16, "layers": [{"name": "solid", "objects": [slab]}]})
    member = f'<properties><property name="one_way" type="bool" value="{str(one_way).lower()}"/></properties>'
    inside = f'<properties><property name="{name}" type="class">{member}</property></properties>'
    for text in as_json, tmx(object_layer("solid", thing("", inside=inside))):
        level = loaded(text)
        assert (len(edges(level, True)), len(edges(level))) == ((1, 0) if one_way else (0, 4))


def test_a_class_property_that_says_nothing_known_is_reported():
    inside = f'<properties><property name="collision" type="class">{properties(enabled="true")}</property></properties>'
    assert warned(loaded(tmx(FLOOR, object_layer("a", thing("", inside=inside)))), "no member such as", '"collision"')


def test_a_report_with_a_broken_name_can_be_sent():
    report = loaded(ldtk(WALLS, entity_layer(entity("Coin\ud800", 8, 16), entity("\ud800", 8, 16)))).report
    assert (report.guesses[0]["name"], report.objects[0]["class"]) == ("Coin?", "?")


def test_the_name_of_a_collision_shape_counts_or_is_reported():
    level = loaded(tmx(tile_layer("solid", 1), tiles=shaped_tile(0, thing("OneWay"))))
    assert (edges(level), edges(level, True)) == ([], [(0, 0, 16, 0)])
    assert warned(loaded(tmx(tile_layer("solid", 1), tiles=shaped_tile(0, thing("spikes")))), "shape's name")


@pytest.mark.parametrize(
    ("field", "shape"),
    [
        ('name="follows" type="object" value="9"', "polyline"),
        ('name="path" value="rail"', "polyline"),
        ('name="route" type="object" value="9"', "polygon"),
    ],
)
def test_a_route_is_no_floor(field, shape):
    lift = thing("", inside=f"<properties><property {field}/></properties>")
    line = f'<object id="9" name="rail" y="40"><{shape} points="0,0 200,0 200,9"/></object>'
    level = loaded(tmx(object_layer("solid", lift, line)))
    assert edges(level) == sorted(sides(box(0, 0, 16, 16))) and guesses(level)["rail"] == ("empty", 1)
    assert len(loaded(tmx(FLOOR, object_layer("Saws", lift, line)), legend={"Saws": "hazard"}).bodies) == 1


def tiles_at(name, *places, **fields):
    tiles = [{"px": place, "t": 0} for place in places]
    return int_grid(name, uid=2, __type="AutoLayer", autoLayerTiles=tiles, **fields)


def test_an_ldtk_tile_is_where_it_is_drawn():
    level = loaded(ldtk(WALLS, tiles_at("Spikes", [-3, 0], [30, 2])))
    assert [body.position for body in level.bodies] == [(5, 8), (38, 10)]
    assert edges(loaded(ldtk(tiles_at("Solid", [16, 0], [22, 0])))) == sorted(sides(box(16, 0, 22, 16)))


@pytest.mark.parametrize(
    ("size", "pivot", "covered"), [(32, 0, (16, 16, 32, 32)), (32, 1, (0, 0, 32, 32)), (8, 0.5, (20, 20, 8, 8))]
)
def test_an_ldtk_tile_of_another_size_lies_on_its_layer_s_pivot(size, pivot, covered):
    definitions = {
        "layers": [{"uid": 2, "tilePivotX": pivot, "tilePivotY": pivot}],
        "tilesets": [{"uid": 5, "tileGridSize": size}],
    }
    level = loaded(ldtk(tiles_at("Solid", [16, 16], __tilesetDefUid=5), defs=definitions))
    assert edges(level) == sorted(sides(box(*covered)))
