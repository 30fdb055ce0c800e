"""Inputs, and the assists that forgive them."""

import pytest

from scenes import GROUND, after, ball, box, make, near, trace


def player(solver, *solids, left=0, **controller):
    return make(box("a", left, -16, 16, 16, controller=controller), solids=solids or [GROUND], g=2400, solver=solver)


def test_the_default_jump_rises_88(solver):
    world = make(box("a", 0, -16, 16, 16, controller={}), solids=[GROUND], g=2400, dt=650 / 2400 / 16, solver=solver)
    assert after(world, 16, a={"jump": True}).position[1] == near(-8 - 650**2 / 4800)


def test_gravity_takes_no_part_of_a_move(solver):
    assert after(player(solver), a={"move": [1, -1]}).velocity == (280, 0)


def test_letting_go_allows_a_knockback(solver):
    world = player(solver)
    world.update("a", velocity=[-120, 0])
    assert after(world, 5, a={"move": None}).position == near([-2, -8])
    assert after(world, 5, a={"jump": False}).position == near([-12, -8])
    assert after(world, 5, a={"move": [0, 0]}).position == near([-12, -8])


def test_acceleration_stops_at_the_top_speed(solver):
    world = player(solver, acceleration=600, speed=200)
    state = after(world, 10, a={"move": [1, 0]})
    assert (state.velocity, state.position) == (near([100, 0]), near([8 + 25 / 3, -8]))
    assert after(world, 30).velocity == near([200, 0]) == after(world, 5, a={"move": [0, 0]}).velocity


def test_cutting_a_jump_halves_its_speed(solver):
    world = player(solver)
    world.step(inputs={"a": {"jump": True}})
    assert after(world, a={"cut_jump": True}).velocity[1] == near(-610 / 2 + 40)


def test_a_jump_earns_no_coyote_time(solver):
    world = player(solver, jump_buffer=0)
    assert [after(world, a={"jump": True}).velocity[1] for _ in range(2)] == near([-610, -570])


def test_a_press_waits_for_the_next_tick(solver):
    world = player(solver)
    world.step(elapsed=0.001, inputs={"a": {"jump": True}})
    assert after(world).velocity[1] == near(-610)


def test_a_body_placed_on_a_crate_can_jump_at_once(solver):
    hero = box("a", 0, -32, 16, 16, controller={"jump_buffer": 0})
    world = make(hero, box("crate", 0, -16, 16, 16), solids=[GROUND], g=2400, solver=solver)
    assert after(world, a={"jump": True}).velocity[1] == near(-610)


@pytest.mark.parametrize(
    ("ceiling", "x"), [([-50, -56, 54, 16], 12), ([13, -56, 50, 16], 5), ([-50, -56, 54.1, 16], 8)]
)
def test_a_clipped_corner_is_passed_at_full_speed(solver, ceiling, x):
    state = after(player(solver, GROUND, ceiling), 5, a={"jump": True})
    assert state.position[0] == near(x) and (state.velocity[1] == near(-450)) == (x != 8)


@pytest.mark.parametrize("speed", [45, 60, 280])
@pytest.mark.parametrize("shape", [{"size": [16, 16]}, {"radius": 8}])
def test_stairs_are_climbed(solver, shape, speed):
    stairs = [[40 + 20 * step, -5 * (step + 1), 900, 5] for step in range(4)]
    walker = {"id": "a", "position": [8, -8], "controller": {"speed": speed, "step_up": 5}, **shape}
    state = after(make(walker, solids=[GROUND, *stairs], g=2400, solver=solver), 180, a={"move": [1, 0]})
    assert state.position == near([8 + 3 * speed, -28], 1e-7)


@pytest.mark.parametrize(
    "obstacles", [[{"polygon": [[40, 0], [60, -40], [60, 0]]}], [[40, -4, 99, 4], [40, -29, 99, 10]]]
)
def test_stepping_up_climbs_no_cliff_and_needs_headroom(solver, obstacles):
    assert after(player(solver, GROUND, *obstacles, step_up=8), 30, a={"move": [1, 0]}).position == near([32, -8])


def test_dropping_passes_one_platform_only(solver):
    ledges = [{"rect": [-50, top, 100, 2], "one_way": True} for top in (0, 10)]
    assert after(player(solver, *ledges), 30, a={"drop": True}).position == (8, 2)


def test_a_controlled_immovable_is_a_paddle():
    world = make(box("a", 0, 0, 16, 4, movability="immovable", controller={"speed": 60}), ball("b", [20, 2], 2))
    assert [state.position for state in world.step(10, inputs={"a": {"move": [1, 0]}}).bodies.values()] == [
        near([18, 2]),
        near([28, 2]),
    ]


def test_walking_down_a_sloping_one_way_platform(solver):
    ledge = {"polygon": [[-20, 0], [30, 0], [130, 50], [-20, 50]], "one_way": True}
    assert all(state.on_ground for state in trace(player(solver, ledge), 25, a={"move": [1, 0]}))


@pytest.mark.parametrize("clip", [1, 4])
def test_a_jump_is_nudged_into_a_hole_of_exactly_its_width(solver, clip):
    world = player(solver, GROUND, [-50, -56, 50 + clip, 16], [16 + clip, -56, 50, 16])
    assert after(world, 8, a={"jump": True}).position == near([8 + clip, -8 - 650 * 8 / 60 + 1200 * (8 / 60) ** 2])


def test_a_sill_is_climbed_into_a_doorway_of_exactly_its_height(solver):
    world = player(solver, GROUND, [40, -3, 999, 3], [40, -99, 999, 80], step_up=8)
    assert after(world, 30, a={"move": [1, 0]}).position == near([148, -11])


@pytest.mark.parametrize("speed", [-120, 0, 30, 300])
def test_dropping_from_a_moving_lift(solver, speed):
    lift = box("lift", -50, 0, 100, 2, movability="immovable", one_way=True, velocity=[0, speed])
    world = make(box("a", 0, -16, 16, 16, controller={}), lift, g=2400, solver=solver)
    assert not any(state.on_ground for state in trace(world, 30, a={"drop": True}))


def test_dropping_while_walking_down_a_one_way_slope(solver):
    world = player(solver, {"polygon": [[-20, 0], [0, 0], [400, 200], [-20, 200]], "one_way": True})
    assert after(world, 5, a={"move": [1, 0]}).on_ground
    assert not any(state.on_ground for state in trace(world, 20, a={"drop": True}))


def test_a_frozen_body_misses_a_press(solver):
    world = player(solver)
    world.update("a", active=False)
    world.step(inputs={"a": {"jump": True}})
    world.update("a", active=True)
    assert after(world).on_ground
