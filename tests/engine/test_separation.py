"""Bodies against bodies."""

import itertools
import math

import numpy as np
import pytest

from scenes import GROUND, after, ball, box, events, make, near, trace


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ({}, {}, [-1, 3]),
        ({}, {"movability": "lightweight"}, [0, 4]),
        ({"movability": "immovable"}, {}, [0, 4]),
        ({"mask": []}, {}, [0, 4]),
        ({"mask": [], "movability": "lightweight"}, {}, [0, 4]),
        ({"mask": []}, {"movability": "immovable"}, [0, 2]),
        ({"layer": []}, {}, [-2, 2]),
        ({"trigger": True, "movability": "movable"}, {}, [0, 2]),
    ],
)
def test_who_gives_way(one, other, expected):
    world = make(ball("a", [0, 0], 2, **one), ball("b", [2, 0], 2, **other))
    world.step()
    assert world.positions[:, 0].tolist() == near(expected)


@pytest.mark.parametrize("iterations", [1, 4])
@pytest.mark.parametrize("movability", ["lightweight", "movable"])
@pytest.mark.parametrize("g", [0, 2400])
def test_a_long_pinned_chain_stops_its_pusher(solver, iterations, movability, g):
    row = [box(f"c{number}", 16 * number, -16, 16, 16, movability=movability) for number in range(1, 61)]
    pusher = box("a", 0, -16, 16, 16, controller={})
    world = make(
        *row[::2], pusher, *row[1::2], solids=[GROUND, [976, -99, 9, 99]], g=g, solver=solver, iterations=iterations
    )
    before = world.positions
    for _ in range(5):
        world.step(inputs={"a": {"move": [1, 0]}})
        assert world.positions == near(before)


def test_a_row_of_lightweights_is_pushed_at_full_speed_up_to_a_wall():
    row = [ball(f"c{number}", [8 * number, 0], 4, movability="lightweight") for number in range(1, 31)]
    world = make(ball("a", [0, 0], 4, controller={"speed": 120}), *row, solids=[[284, -9, 9, 18]])
    for ticks, gone in (10, 20), (60, 40):
        world.step(ticks, inputs={"a": {"move": [1, 0]}})
        assert world.positions[:, 0] == near(gone + 8 * np.arange(31))


@pytest.mark.parametrize(("side", "height"), [(16, 0), (16, 900), (6, 900)])
def test_a_tall_stack_lands_and_stays_exactly(solver, side, height):
    stack = [box(f"c{number}", 0, -height - side * (number + 1), side, side) for number in range(40)]
    world = make(*reversed(stack), solids=[GROUND], g=2400, solver=solver, iterations=1)
    world.step(120)
    for _ in range(2):
        assert all(state.on_ground and state.velocity == (0, 0) for state in world.step().bodies.values())
        assert world.positions == near(np.array([[side / 2, -side * (number + 0.5)] for number in reversed(range(40))]))


def test_a_pyramid_stays(solver):
    crates = [
        box(None, 16 * column + 8 * row, -16 * (row + 1), 16, 16) for row in range(8) for column in range(8 - row)
    ]
    world = make(*crates, solids=[GROUND], g=2400, solver=solver)
    before = world.positions
    world.step(100)
    assert world.positions == near(before)


def test_a_stack_of_balls_settles(solver):
    world = make(
        *(ball(None, [0, -10 * number - 9], 4) for number in range(12)), solids=[GROUND], g=2400, solver=solver
    )
    world.step(120)
    assert world.positions[:, 1] == near(-4 - 8 * np.arange(12))


def test_a_loose_pile_of_balls_holds_itself_up():
    balls = [ball(None, [6 + 9 * (number % 10) + number / 50, -9 * (number // 10) - 9], 4) for number in range(120)]
    world = make(*balls, solids=[GROUND, [-9, -999, 9, 999], [100, -999, 9, 999]], g=2400)
    world.step(900)
    assert np.abs(world.velocities).max() <= 80  # two ticks of gravity: wedged balls gather no speed
    assert min(math.dist(one, other) for one, other in itertools.combinations(world.positions, 2)) > 7.5
    before = world.positions
    world.step()
    assert np.abs(world.positions - before).max() < 0.25


def test_bodies_in_free_fall_do_not_hold_each_other_up():
    world = make(box("a", 0, 0, 8, 8), box("b", 0, 8, 8, 8), g=600)
    world.step(60)
    assert world.positions == near(np.array([[4, 304], [4, 312]]))


def test_sliding_over_crates_onto_a_flush_floor(solver):
    crates = [box(None, 16 * number, -16, 16, 16) for number in range(4)]
    world = make(
        box("a", 0, -24, 8, 8, velocity=[150, 0]), *crates, solids=[GROUND, [64, -16, 400, 16]], g=2400, solver=solver
    )
    path = trace(world, 60)
    assert all(state.on_ground for state in path) and path[-1].position == near([154, -20])


def test_a_stack_on_a_slope_does_not_creep(solver):
    ramp = {"polygon": [[-64, 32], [128, -64], [128, 32]]}
    world = make(box("a", 24, -60, 16, 16), box("b", 24, -80, 16, 16), solids=[ramp], g=2400, solver=solver)
    assert after(world, 200, "b").position == near([32, -44])


def test_bouncing_bodies_mirror_what_points_at_the_other():
    world = make(ball("a", [0, 0], 5, velocity=[60, 0], response="bounce"), ball("b", [11, 0], 5, velocity=[-60, 0]))
    world.step()
    assert world.velocities.tolist() == [[-60, 0], [-60, 0]]


def test_a_ball_bouncing_on_a_crate_gains_no_height():
    world = make(ball("a", [8, -100], 4, response="bounce"), box("crate", 0, -16, 16, 16), solids=[GROUND], g=2400)
    heights = [state.position[1] for state in trace(world, 600)]
    assert min(heights) > -100.01 and min(heights[500:]) < -90


def test_pushing_gives_one_hit_for_each_meeting():
    world = make(
        ball("a", [0, 0], 4, controller={"speed": 60}, events=True), ball("b", [10, 0], 4, movability="lightweight")
    )
    for direction, expected in (1, [(-1, 0)]), (0, []), (1, []), (-1, []), (1, [(-1, 0)]):
        assert [
            event.normal for event in world.step(10 + direction * 2, inputs={"a": {"move": [direction, 0]}}).events
        ] == expected


def test_a_one_way_crate_is_walked_through_and_stood_on():
    world = make(
        box("a", 0, -16, 16, 16, controller={"speed": 60}),
        box("crate", 20, -16, 16, 16, one_way=True),
        solids=[GROUND],
        g=2400,
    )
    assert after(world, 20, a={"move": [1, 0]}).position == near([28, -8])
    assert after(world, 60, a={"move": [0, 0], "jump": True}).position == near([28, -24])


def test_a_heap_at_one_point_and_one_huge_body_are_stepped():
    world = make(ball("huge", [0, 0], 1e6, mask=[], layer="huge"))
    world.add_many({"radius": 1, "mask": "default"}, np.zeros((3000, 2)))
    assert not events(world.step(2)) and np.abs(world.positions).max() > 1


@pytest.mark.parametrize("columns", [1, 2])
def test_the_joints_of_a_wall_of_crates_are_not_ledges(solver, columns):
    crates = [box(None, 16 * column, -16 * row, 16, 16) for row in range(1, 7) for column in range(columns)]
    solids = [GROUND, [16 * columns, -200, 9, 200]]
    world = make(box("a", -16, -90, 16, 16, controller={}), *crates, solids=solids, g=2400, solver=solver)
    assert after(world, 12, a={"move": [1, 0]}).position == near([-8, -82 + 48])
