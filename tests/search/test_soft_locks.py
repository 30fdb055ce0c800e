"""Regions from which the player can neither reach a goal nor end its run."""

import numpy as np
import pytest

from search.search_tools import (
    COIN,
    FLOOR,
    GOAL,
    HAZARD,
    LADDER,
    WALLS,
    built,
    ferry,
    goal,
    grid,
    peak_memory,
    soft_locks,
    walker,
)
from sweptbox import World
from sweptbox.definitions.reach import ReachRequest
from sweptbox.drawing.palette import SOFT_LOCK
from sweptbox.drawing.route_map import draw_routes
from sweptbox.pictures import sketch
from sweptbox.search.searches import Search

LOW_JUMP = {"jump_height": 40}
PITS = """
##########################
#                        #
#                        #
#                        #
# P                    G #
#####   ####  ####   #####
#####   ####  ####   #####
#####   ####^^####   #####
##### o ##########   #####
##################   #####
##########################
"""


def pits(text=PITS):
    return grid(text, player={"size": (12, 12), "controller": LOW_JUMP})


def pit(depth, *bodies, width=60, **controller):
    """A floor with a pit from x = 100 on, and a goal beyond it."""
    rects = [[0, 0, 100, 400], [100, depth, width, 400], [100 + width, 0, 300 - width, 400], *WALLS]
    return built(rects, goal(390, -8), *bodies, player={"size": (16, 16)}, **LOW_JUMP | controller)


def test_each_pit_with_no_way_out_is_one_lock_at_its_bottom():
    (first, second) = soft_locks(pits())
    assert 80 < first[0] < 128 and first[1] == 138
    assert 288 < second[0] < 336 and second[1] == 154


def test_they_are_only_looked_for_when_asked_and_change_no_plan():
    plain = pits().reach(avoid="hazard")
    assert plain.soft_locks is None
    assert plain.reached == pits().reach(avoid="hazard", soft_locks=True).reached


def test_spikes_that_are_not_avoided_end_no_run():
    assert len(pits().reach(soft_locks=True).soft_locks) == 3


@pytest.mark.parametrize(("depth", "count"), [(30, 0), (39.5, 0), (41, 1), (200, 1)])
def test_a_pit_is_a_lock_as_soon_as_it_is_deeper_than_a_jump(depth, count):
    assert len(soft_locks(pit(depth))) == count


@pytest.mark.parametrize("resolution", [2, 16, 64])
def test_no_resolution_makes_a_lock_of_a_pit_that_can_be_left(resolution):
    assert soft_locks(pit(39.5), resolution=resolution) == []


def test_a_low_step_is_a_way_of_no_return_for_a_body_that_cannot_jump():
    rects = [[0, 0, 200, 16], [200, 3, 200, 16], *WALLS]
    world = built(rects, goal(8, -8), at=(100, -19), jump_speed=0)
    assert [y for _, y in soft_locks(world)] == [-16]


@pytest.mark.parametrize(
    "way_out",
    [
        {**LADDER, "size": (16, 220), "position": (130, 90)},
        {**HAZARD, "size": (4, 4), "position": (158, 150)},
        ferry((130, -100), (130, 196), 30, size=(40, 8), one_way=True),
        ferry((130, -900), (130, 196), 60, size=(60, 8)),
        ferry((130, -900), (130, 196), 60, size=(8, 8), layer="hazard", trigger=True),
        walker(130, position=(130, 190)),
        {**GOAL, "size": (4, 4), "position": (158, 198)},
    ],
    ids=["ladder", "spike", "lift", "crusher", "saw", "enemy", "second goal"],
)
def test_a_pit_with_a_way_to_win_or_to_lose_is_no_lock(way_out):
    assert soft_locks(pit(200, way_out)) == []


def test_a_crusher_is_a_way_out_though_nothing_else_is():
    press = {"size": (20, 30), "position": (110, 130), "movability": "immovable"}
    assert len(soft_locks(pit(200, press))) == 1
    assert soft_locks(pit(200, {**press, "path": {"points": [(110, 185)], "speed": 20}})) == []


def test_a_player_whose_time_runs_out_is_never_locked_in():
    world = pit(200)
    world.update("player", lifetime=300)
    assert soft_locks(world) == []


def test_falling_out_of_the_level_ends_a_run():
    assert soft_locks(built([[0, 0, 100, 16], [160, 0, 240, 16], *WALLS], goal(390, -8))) == []


def test_wall_jumps_and_boosts_count_as_long_as_they_last():
    assert soft_locks(pit(200, wall_jump=(200, 400))) == []
    world = pit(60, boosts=1)
    (lock,) = world.reach(soft_locks=True).soft_locks
    assert lock.position[1] == 52 and any(move["inputs"]["player"].get("boost") for move in lock.plan)


def test_a_pit_with_ledges_in_it_is_one_region():
    ledges = [{"size": (20, 4), "position": at, "movability": "immovable"} for at in ((110, 80), (150, 160))]
    assert len(soft_locks(pit(240, *ledges))) == 1


def test_a_pit_that_can_only_be_entered_by_lining_up_is_found():
    assert soft_locks(pit(100, width=16)) == [(108, 92)]


def test_nothing_past_a_goal_counts():
    assert soft_locks(pit(200, {**GOAL, "size": (8, 600), "position": (60, -300)})) == []


def test_if_goals_are_not_sought_any_target_is_one():
    assert [y for _, y in soft_locks(pits(), targets="coin")] == [154]


def test_a_room_from_which_no_goal_can_be_reached_is_a_lock():
    assert len(soft_locks(built([FLOOR, *WALLS], goal(200, -900), **LOW_JUMP))) == 1


def test_a_plan_into_a_lock_gets_past_an_enemy():
    rects = [[0, 0, 300, 400], [300, 200, 100, 16], [-16, -300, 16, 316], [400, -300, 16, 516]]
    enemies = [walker(x, speed) for x, speed in ((120, 60), (200, 90))]
    assert [y for _, y in soft_locks(built(rects, goal(390, -60), *enemies, **LOW_JUMP))] == [181]


def test_a_lift_that_leaves_for_good_strands_whoever_misses_it():
    def level(mode):
        lift = {"size": (48, 8), "position": (100, 4), "movability": "immovable", "one_way": True}
        path = {"points": [(100, -200)], "speed": 40, "mode": mode}
        return built([FLOOR, *WALLS], goal(100, -260), {**lift, "path": path}, **LOW_JUMP)

    assert soft_locks(level("back")) == []
    assert len(soft_locks(level("once"))) == 1


def crate_room(*bodies):
    """The goal is on a ledge that takes a crate, which can also be pushed against the other wall."""
    rects = [[0, 0, 200, 16], WALLS[0], [200, -60, 40, 76], [240, -300, 16, 316]]
    crate = {"id": "crate", "size": (30, 30), "position": (80, -15)}
    return built(rects, crate, goal(230, -68), *bodies, player={"size": (16, 16)}, speed=120, **LOW_JUMP)


def test_a_crate_that_is_pushed_into_a_corner_is_lost():
    world = crate_room()
    (lock,) = world.reach(soft_locks=True).soft_locks
    assert world.rollout([lock.plan])[0].bodies["crate"].position[0] < 31


def test_a_lost_crate_is_found_among_too_many_others_to_try_together(monkeypatch):
    monkeypatch.setattr("sweptbox.search.passes.MAX_EXACT_STATES", 100)
    assert len(soft_locks(crate_room({"size": (4, 4), "position": (220, -62)}))) == 1


def test_a_step_that_crumbles_leaves_no_second_try():
    step = {"size": (30, 4), "position": (60, -33), "movability": "immovable", "one_way": True}
    rects = [[0, 0, 100, 16], WALLS[0], [100, -70, 60, 86], [160, -300, 16, 316]]
    assert soft_locks(built(rects, goal(150, -78), step, **LOW_JUMP)) == []
    assert len(soft_locks(built(rects, goal(150, -78), {**step, "once": True}, **LOW_JUMP))) == 1


@pytest.mark.parametrize("speed", [60, 100, 280])
def test_a_one_way_gate_locks_a_room_that_is_seen_from_above(speed):
    text = "#######\n#     #\n#     #\n###=###\n#     #\n#P   G#\n#######"
    world = grid(text, {"gravity": (0, 0)}, player={"size": (12, 12), "controller": {"speed": speed}})
    ((_, y),) = soft_locks(world)
    assert y <= 42
    assert soft_locks(grid(text.replace("=", " "), {"gravity": (0, 0)}, player={"size": (12, 12)})) == []


@pytest.mark.slow
@pytest.mark.parametrize(("depth", "count"), [(0.8, 0), (3, 1)])
def test_a_pit_in_3d(depth, count):
    def block(low, high):
        return {"size": np.subtract(high, low).tolist(), "position": (np.add(low, high) / 2).tolist()}

    world = World(dimensions=3, gravity=(0, -20, 0))
    ground = [block((0, -5, 0), (3, 0, 3)), block((3, -5, 0), (5, -depth, 3)), block((5, -5, 0), (8, 0, 3))]
    walls = [block((-1, -5, z), (9, 4, z + 1)) for z in (-1, 3)] + [block((x, -5, 0), (x + 1, 4, 3)) for x in (-1, 8)]
    world.add(*({**solid, "movability": "immovable"} for solid in ground + walls))
    player = {"id": "player", "layer": "player", "size": (1, 1, 1), "controller": {"speed": 6, "jump_height": 1}}
    world.add({**player, "position": (1, 0.5, 1)}, goal(7.5, 0.5, 1.5, size=(1, 1, 1)))
    assert [y for _, y, _ in soft_locks(world)] == [0.5 - depth] * count


def test_running_out_of_states_is_no_clean_bill():
    for_targets = pits().reach(avoid="hazard").states
    in_all = pits().reach(avoid="hazard", soft_locks=True).states
    found = pits().reach(avoid="hazard", soft_locks=True, max_states=for_targets + 200)
    assert (found.exhausted, found.soft_locks, found.unreached) == (False, [], []) and found.states < in_all


def test_they_are_the_same_however_the_search_is_sliced_and_a_cancel_keeps_them():
    world = pits()
    expected = world.reach(avoid="hazard", soft_locks=True).soft_locks
    running = Search(world.simulation, world.limits, ReachRequest(avoid="hazard", soft_locks=True))
    while not running.result().soft_locks:
        running.advance(1)
    running.cancel()
    assert running.advance(1)
    assert running.result().soft_locks == expected[:1] and not running.result().exhausted


def test_memory_stays_within_what_max_states_allows():
    world = crate_room(*({"size": (4, 4), "position": (120 + 8 * number, -2)} for number in range(6)))
    pits().reach(soft_locks=True)  # loads the kernels
    world.add({**COIN, "size": (4, 4), "position": (20, -30)})
    world.remove("goal")
    running = Search(world.simulation, world.limits, ReachRequest(max_states=60_000, resolution=2, soft_locks=True))
    peak = peak_memory(running)
    assert running.reached and not running.result().exhausted and peak <= running.nbytes


def test_the_picture_marks_each_lock():
    world = pits()
    running = Search(world.simulation, world.limits, ReachRequest(avoid="hazard", soft_locks=True))
    running.advance(10**9)
    level = sketch(world)
    picture = draw_routes(level, world, "player", running.result(), running.explored, ["goal"])
    points = level.pixels(np.array([lock.position for lock in running.result().soft_locks]))
    assert [picture.getpixel((round(x), round(y))) for x, y in points] == [SOFT_LOCK] * 2
