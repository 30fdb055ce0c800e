import math

import pytest

from levels.level_tools import bodies, loaded, warned
from sweptbox import World
from sweptbox.definitions.bodies import Body
from sweptbox.errors import InvalidLevel, LimitExceeded


def test_the_default_legend_places_a_player_and_triggers():
    expected = [
        Body(id="player", size=(16, 38), position=(8, 13), layer="player", controller={}),
        Body(id="coin", size=(16, 16), position=(24, 8), trigger=True, layer="coin", mask="player", once=True),
        Body(id="hazard", size=(16, 16), position=(24, 24), trigger=True, layer="hazard", mask="player"),
        Body(id="goal", size=(16, 16), position=(40, 24), trigger=True, layer="goal", mask="player"),
    ]
    assert [body.model_dump() for body in loaded(".o\nP^G").bodies] == [body.model_dump() for body in expected]


def test_ids_go_in_reading_order_and_leave_given_ones_alone():
    level = loaded("..oP\nP.oo", bodies=[{"id": "coin_2", "radius": 1}, {"radius": 2}])
    assert [(body.id, body.position) for body in level.bodies] == [
        *[("player", (56, -3)), ("player_2", (8, 13))],
        *[("coin", (40, 8)), ("coin_3", (40, 24)), ("coin_4", (56, 24))],
        *[("coin_2", None), (None, None)],
    ]


@pytest.mark.parametrize(
    ("player", "position"),
    [({"size": [10, 12]}, (24, 10)), ({"radius": 3}, (24, 13)), ({"offset": [1, -19]}, (23, 16))],
)
def test_a_changed_player_keeps_its_feet(player, position):
    assert bodies(loaded(".P", player=player))["player"].position == position


def test_overrides_merge():
    first, second = loaded("PP", player={"id": "hero", "controller": {"jump_height": 9}}).bodies
    assert (first.id, second.id, first.controller.jump_speed, first.controller.speed) == ("hero", "hero_2", None, 280)


@pytest.mark.parametrize("text", ["#", "#P"])
def test_a_position_places_the_player(text):
    level = loaded(text, player={"position": [5, -30]})
    assert [(body.id, body.position) for body in level.bodies] == [("player", (5, -30))]
    assert not level.report.warnings and warned(loaded("#", player={"size": [1, 1]}), "no player")


@pytest.mark.parametrize("text", ["#", "P"])
def test_bad_overrides_are_named(text):
    with pytest.raises(InvalidLevel, match=r"player.*speeed"):
        loaded(text, player={"controller": {"speeed": 1}})


def test_bodies_from_a_legend():
    legend = {
        "b": {"body": {"id": "ball", "radius": 2, "position": [1, 1]}},
        "c": {"body": {"layer": "crate"}},
        "d": {"body": {}},
    }
    assert [(body.id, body.position, body.size) for body in loaded("bcd\n.b", legend=legend).bodies] == [
        ("ball", (1, 1), None),
        ("crate", (24, 8), (16, 16)),
        ("body", (40, 8), (16, 16)),
        ("ball_2", (17, 17), None),
    ]


def test_in_3d_bodies_are_as_deep_as_they_are_wide():
    flat = {"size": [2, 4], "rotation": 90, "movability": "immovable", "path": {"points": [[1, 2]], "speed": 1}}
    deep = Body(size=(1, 2, 3), position=(4, 5, 6))
    player, lift, same = loaded("P", bodies=[flat, deep], settings={"dimensions": 3}).bodies
    assert (player.size, player.position) == ((16, 38, 16), (8, -3, 0))
    assert (lift.size, lift.path.points) == ((2, 4, 2), ((1, 2, 0),)) and same.model_dump() == deep.model_dump()
    assert lift.rotation == pytest.approx((0, 0, math.sqrt(0.5), math.sqrt(0.5)))


def test_the_limit_on_bodies():
    with pytest.raises(LimitExceeded, match="max_bodies"):
        loaded("ooo", bodies=[{"radius": 1}], limits={"max_bodies": 3})


@pytest.mark.parametrize("tile_size", [1e-6, (2, 9e8)])
@pytest.mark.parametrize("text", ["#", "type octile\nheight 1\nwidth 1\nmap\n."])
def test_a_player_is_offered_at_any_size_of_tile(text, tile_size):
    assert any("has no player" in warning for warning in World().load_level(text, tile_size=tile_size).warnings)
