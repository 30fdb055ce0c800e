"""Each level here needs one input or ability, and cannot be finished without it."""

import pytest

from search.search_tools import (
    FLOOR,
    HAZARD,
    LADDER,
    WALLS,
    WATER,
    built,
    buttons,
    finishes,
    goal,
    grid,
    search,
)
from sweptbox import World

pytestmark = pytest.mark.slow


def test_a_jump_is_cut_under_spikes():
    def low_road(roof):
        spikes = {**HAZARD, "size": (400, 10), "position": (200, -roof - 5)}
        return built([[0, 0, 150, 16], [240, 0, 160, 400]], spikes, goal(390, -8))

    assert "cut_jump" in buttons(search(low_road(70)).reached["goal"])
    assert not finishes(low_road(40))


def test_it_drops_through_a_one_way_floor():
    def cellar(one_way):
        return built([{"rect": FLOOR, "one_way": one_way}, *WALLS, [0, 80, 400, 16]], goal(200, 72))

    assert "drop" in buttons(search(cellar(True)).reached["goal"])
    assert not finishes(cellar(False))


def test_it_drops_through_a_one_way_body():
    floor = {"size": (400, 16), "position": (200, 8), "movability": "immovable", "one_way": True}
    assert finishes(built([*WALLS, [0, 80, 400, 16]], floor, goal(200, 72)))


def test_boosts_are_saved_for_where_they_are_needed():
    rects = [[0, 0, 200, 16], [340, 0, 200, 16], [540, -250, 60, 266]]
    assert finishes(built(rects, goal(590, -258), boosts=2), resolution=16)
    assert not finishes(built(rects, goal(590, -258), boosts=1), resolution=16)


def test_endless_boosts_do_not_make_an_endless_search():
    box = [[100, -60, 60, 10], [100, -50, 10, 50], [150, -50, 10, 50]]
    assert not finishes(built([[0, 0, 200, 16], *box], goal(130, -20), boosts=10**9), resolution=16)


def test_it_climbs_a_ladder_and_jumps_off_it():
    rects = [FLOOR, [330, -300, 70, 16]]
    ladder = {**LADDER, "size": (16, 280), "position": (200, -140)}
    assert finishes(built(rects, ladder, goal(390, -308)))
    assert not finishes(built(rects, goal(390, -308)))


def test_it_climbs_down_a_ladder_through_its_one_way_top():
    rects = [{"rect": FLOOR, "one_way": True}, *WALLS, [200, 150, 200, 16]]
    ladder = {**LADDER, "size": (16, 150), "position": (60, 74)}
    pit = {**HAZARD, "size": (300, 20), "position": (250, 60)}
    assert finishes(built(rects, ladder, pit, goal(390, 142)))


def test_it_jumps_higher_in_water():
    water = {**WATER, "size": (400, 300), "position": (200, -150)}
    assert finishes(built([FLOOR], water, goal(200, -160)), resolution=16)
    assert not finishes(built([FLOOR], goal(200, -160)), resolution=16)


@pytest.mark.parametrize("in_zone", [False, True])
def test_it_jumps_from_wall_to_wall_up_a_shaft(in_zone):
    shaft = [[0, 0, 80, 16], [-16, -500, 16, 516], [80, -500, 16, 516]]
    kick = {"wall_jump": (250, 500)}
    zone = {"trigger": True, "size": (80, 500), "position": (40, -250), "zone": {"controller": kick}}
    assert finishes(built(shaft, goal(40, -480), zone) if in_zone else built(shaft, goal(40, -480), **kick))
    assert not finishes(built(shaft, goal(40, -480)))


def test_it_lets_go_to_keep_a_dash():
    def thrown(velocity):
        return built([[0, 0, 40, 16], [500, 0, 100, 400]], goal(590, -8), player={"velocity": velocity})

    assert search(thrown((1000, 0))).reached["goal"][0]["inputs"]["player"]["move"] is None
    assert not finishes(thrown((0, 0)))


def test_a_crawler_is_not_merged_away():
    assert finishes(built([[0, 0, 100, 16]], goal(90, -8), speed=3, jump_speed=0))


MAZE = """
#########
#P  #  G#
### # ###
#   #   #
# ##### #
#   ?   #
#########
"""


@pytest.mark.parametrize(("door", "passes"), [(" ", True), ("#", False), ("^", False)])
@pytest.mark.parametrize("controller", [{}, {"acceleration": 600}])
def test_a_maze_from_above(door, passes, controller):
    player = {"size": (12, 12), "controller": controller}
    assert finishes(grid(MAZE.replace("?", door), {"gravity": (0, 0)}, player=player)) == passes


@pytest.mark.parametrize("gravity", [(0, -2400), (2400, 0), (-2400, 0)])
def test_gravity_may_point_any_way(gravity):
    def turned(along, up):
        return (along, up) if gravity[1] else (-up * gravity[0] / 2400, along)

    def tower(height):
        world = World(gravity=gravity)
        solid = {"movability": "immovable"}
        world.add({"id": "player", "layer": "player", "size": (16, 16), "position": turned(0, 8), "controller": {}})
        world.add({**solid, "size": tuple(map(abs, turned(300, 16))), "position": turned(100, -8)})
        world.add(goal(*turned(200, height + 24)))
        return world

    assert finishes(tower(85)) and not finishes(tower(90))


def test_a_body_that_falls_upward_walks_on_the_ceiling():
    roof = [[0, -16, 100, 16], [240, -16, 100, 16]]
    assert finishes(built(roof, goal(330, 8), at=(20, 19), player={"gravity_scale": -1}))


def test_a_flyer_in_3d_goes_round_a_wall():
    world = World(dimensions=3)
    world.add({"id": "player", "layer": "player", "radius": 0.5, "controller": {"speed": 6}})
    world.add({"size": (1, 4, 4), "position": (2, 0, 0), "movability": "immovable"}, goal(4, 0, 0, size=(1, 1, 1)))
    assert finishes(world)


def test_what_falls_out_of_the_level_is_dropped():
    found = search(built([[0, 0, 40, 16]], goal(20, -300), settings={"max_fall_speed": None}), max_states=100_000)
    assert found.exhausted and found.unreached == ["goal"]


def test_what_walks_out_of_a_level_from_above_is_dropped():
    box = "#####\n#G# P\n###  "
    assert not finishes(grid(box, {"gravity": (0, 0)}, player={"size": (12, 12)}))


@pytest.mark.parametrize(("width", "passes"), [(16, True), (16.5, True), (15.9, False)])
def test_it_lines_up_with_a_shaft_of_just_its_width(width, passes):
    rects = [[0, 0, 201.3, 60], [201.3 + width, 0, 198.7 - width, 60], *WALLS, [-16, 0, 16, 140], [400, 0, 16, 140]]
    assert finishes(built([*rects, [0, 120, 400, 20]], goal(20, 112)), resolution=8) == passes


def test_a_level_of_boxes_is_dropped_through():
    def tower(one_way):
        world = World(dimensions=3, gravity=(0, -2400, 0))
        player = {"position": (24, 79, 24)}
        walls = [[-8, 0, 0, 8, 200, 48], [48, 0, 0, 8, 200, 48], [0, 0, -8, 48, 200, 8], [0, 0, 48, 48, 200, 8]]
        solids = [*({"box": box} for box in walls), {"box": [0, 56, 0, 48, 4, 48], "one_way": one_way}]
        world.load_level(solids=solids, player=player, bodies=[goal(40, 8, 40, size=(8, 8, 8))])
        return world

    assert "drop" in buttons(search(tower(True), resolution=16).reached["goal"])
    assert not finishes(tower(False), resolution=16)


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(("width", "passes"), [(16, True), (15.9, False)])
def test_it_lines_up_with_a_doorway_of_just_its_width_between_boxes(turned, width, passes):
    def box(x, y, z, across, along, height):
        return {"box": [y, x, z, along, across, height] if turned else [x, y, z, across, along, height]}

    world = World(dimensions=3, gravity=(0, 0, -2400))
    sides = [
        box(-16, 0, 0, 16, 96, 48),
        box(96, 0, 0, 16, 96, 48),
        box(0, -16, 0, 96, 16, 48),
        box(0, 96, 0, 96, 16, 48),
    ]
    wall = [box(0, 40, 0, 51.3, 16, 48), box(51.3 + width, 40, 0, 44.7 - width, 16, 48)]
    solids = [box(0, 0, -16, 96, 96, 16), box(0, 0, 40, 96, 96, 16), *sides, *wall]
    player = {"position": (12, 12, 19), "size": (16, 16, 38)}
    world.load_level(solids=solids, player=player, bodies=[goal(88, 88, 8, size=(8, 8, 8))])
    assert finishes(world, resolution=8) == passes


@pytest.mark.parametrize(("door", "passes"), [(".", True), ("#", False)])
def test_it_lines_up_along_z_with_a_doorway_of_one_tile(door, passes):
    rows = ["#########", "#P..#..G#", "#...#...#", f"#...{door}...#", "#...#...#", "#########"]
    world = World(dimensions=3, gravity=(0, -2400, 0))
    slab = ["#" * 9] * 6
    upper = [rows[0], rows[2], *rows[2:]]
    world.load_level(storeys=[slab, rows, upper, upper, slab])
    assert finishes(world) == passes
