"""Storeys, and the built-in level that is made of them."""

import json

import pytest

from boxed_scenes import X_UP, Y_DOWN, Y_UP, Z_UP, spans
from sweptbox import InvalidLevel, LimitExceeded, Limits, World
from sweptbox.levels.advice import split_option
from sweptbox.levels.builtin import SETTINGS_3D, builtin_levels_3d


def load(storeys, gravity=Y_UP, limits=None, **options):
    world = World(limits, dimensions=3, gravity=gravity)
    world.load_level(storeys=storeys, **options)
    return world


@pytest.mark.parametrize(
    ("gravity", "corners"),
    [
        (Y_UP, (32, 16, 16, 48, 48, 32)),
        (Y_DOWN, (32, -48, 16, 48, -16, 32)),
        (None, (32, -48, 16, 48, -16, 32)),
        (Z_UP, (32, 16, 16, 48, 32, 48)),
        ((0, 0, 9), (32, 16, -48, 48, 32, -16)),
    ],
)
def test_height_runs_along_up_and_rows_along_the_third_axis(gravity, corners):
    assert spans(load(["", "...\n..#", ["", "  #"]], gravity)) == [corners]


@pytest.mark.parametrize(
    ("gravity", "size", "position"),
    [(Y_UP, (16, 38, 16), (24, 35, 8)), (Y_DOWN, (16, 38, 16), (24, -35, 8)), (Z_UP, (16, 16, 38), (24, 8, 35))],
)
def test_the_player_stands_upright_on_the_storey_below(gravity, size, position):
    world = load(["###\n###", ".P."], gravity)
    assert (world.body("player").size, world.body("player").position, world.report.warnings) == (size, position, ())
    player = world.step(30).bodies["player"]
    assert player.position == position and player.on_ground


def test_the_players_options_are_stood_up_too():
    assert load(["#", "P"], Z_UP, player={"size": [4, 10]}).body("player").size == (4, 4, 10)
    assert load(["#", "P"], Z_UP, player={"radius": 3}).body("player").position == (8, 8, 19)
    assert load(["#", "P"], player={"position": [1, 99, 3]}).body("player").position == (1, 99, 3)


def test_bodies_fill_their_tiles_and_are_named_from_the_bottom_up():
    world = load(["#o\no^", "oG", "E"], Z_UP, tile_size=[10, 4], legend={"E": "enemy"})
    places = {id: body.position for id, body in world.bodies().items()}
    coins = {"coin": (15, 5, 2), "coin_2": (5, 15, 2), "coin_3": (5, 5, 6)}
    assert places == coins | {"hazard": (15, 15, 2), "goal": (15, 5, 6), "enemy": (5, 5, 10)}
    assert world.body("coin").size == (10, 10, 4) and world.body("enemy").controller.patrol.move == (-1, 0, 0)


@pytest.mark.parametrize(
    ("gravity", "slab", "post", "ledge"), [(Y_UP, (0, 4), (1, 3), (16, 16)), (Y_DOWN, (-4, 0), (-15, -13), (-16, -16))]
)
def test_a_tiles_rects_are_seen_from_the_side_and_its_boxes_from_its_least_corner(gravity, slab, post, ledge):
    legend = {"_": {"solids": [{"rect": [0, 12, 16, 4]}]}, "i": {"solids": [{"box": [1, 1, 1, 2, 2, 2]}]}}
    world = load(["__i=="], gravity, legend=legend)
    assert spans(world) == [
        (0, slab[0], 0, 32, slab[1], 16),
        (33, post[0], 1, 35, post[1], 3),
        (48, ledge[0], 0, 80, ledge[1], 16),
    ]
    assert world.boxes["one_way"].tolist() == [False, False, True]


def test_storeys_merge_with_solids_and_load_from_a_native_file(tmp_path):
    path = tmp_path / "level.json"
    path.write_text(json.dumps({"storeys": ["#\r\n#\r\n"], "solids": [{"box": [0, 16, 0, 16, 5, 32]}]}), "utf-16")
    world = World(**SETTINGS_3D)
    assert world.load_level(path).format == "storeys" and spans(world) == [(0, 0, 0, 16, 21, 32)]


def test_doubts_are_warned_of():
    text = " ".join(load(["\n#x", "##\nP"]).report.warnings)
    assert 'left empty: "x"' in text and "start with a blank line, which counts as row 0: 0" in text
    assert "one row deep" in " ".join(load(["##", "##"]).report.warnings)
    assert "no solids" in " ".join(load([""]).report.warnings)


@pytest.mark.parametrize("gravity", [Y_UP, Y_DOWN, Z_UP])
def test_the_place_that_is_offered_for_a_player_is_on_the_ground(gravity):
    _, _, player = split_option(load(["##\n##", ".#"], gravity).report.warnings[0])
    state = load(["##\n##", ".#"], gravity, player=player).step(5).bodies["player"]
    assert state.on_ground and list(state.position) == player["position"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"gravity": X_UP}, InvalidLevel, "gravity must be along y or z"),
        ({"source": "#"}, InvalidLevel, "not both"),
        ({"storeys": "##\n##"}, InvalidLevel, "storeys: give a list"),
        ({"storeys": ["#", "#\0"]}, InvalidLevel, r"storeys\[1\], line 1"),
        ({"storeys": ["#/"]}, InvalidLevel, '"/" is a slope'),
        ({"legend": {"ab": "solid"}}, InvalidLevel, "one character"),
        ({"legend": {"#": {"body": {"rotation": 30}}}}, InvalidLevel, "in three dimensions"),
        ({"tile_size": 1e9}, InvalidLevel, "beyond 1e9"),
        ({"limits": Limits(max_cells=5)}, LimitExceeded, "3 by 1 by 2.*max_cells"),
        ({"limits": Limits(max_boxes=1)}, LimitExceeded, "max_boxes"),
        ({"limits": Limits(max_bodies=2), "storeys": ["ooo"]}, LimitExceeded, "max_bodies"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        load(**{"storeys": ["#.#", "#"]} | options)


def test_a_flat_world_refuses_storeys():
    with pytest.raises(InvalidLevel, match="dimensions=3"):
        World().load_level(storeys=["#"])


def test_the_built_in_level_can_be_finished():
    world = World(**SETTINGS_3D)
    assert world.load_level(builtin_levels_3d()["keep"]).warnings == ()
    world.step(5)
    for ticks, move, jump in (33, (0, 0, -1), False), (69, (1, 0, 0), False), (40, (1, 0, 0), True):
        state = world.step(ticks, inputs={"player": {"move": move, "jump": jump}}, until=["goal", "hazard"])
    assert state.events[-1].body == "goal"
