"""Moving immovables."""

import pytest

from scenes import GROUND, after, ball, box, events, make, near, trace


def mover(name, *rect, **fields):
    return box(name, *rect, movability="immovable", **fields)


@pytest.mark.parametrize("one_way", [False, True])
@pytest.mark.parametrize("velocity", [[0, 3000], [0, -3000], [-600, 300]])
def test_a_stack_rides_a_fast_lift(solver, velocity, one_way):
    lift = mover("lift", 0, 0, 64, 2, velocity=velocity, one_way=one_way)
    path = trace(make(lift, box("crate", 8, -16, 16, 16), ball("a", [16, -20], 4), g=2400, solver=solver), 30)
    assert all(state.on_ground and state.velocity == (0, 0) for state in path)
    assert path[-1].position == near([16 + velocity[0] / 2, -20 + velocity[1] / 2])


def test_a_rider_stays_on_through_the_turns_of_a_path(solver):
    lift = mover("lift", -32, -4, 64, 8, path={"points": [[0, 50], [70, -20]], "speed": 200})
    world = make(lift, box("a", -4, -12, 8, 8), g=2400, solver=solver)
    for _ in range(200):
        bodies = world.step().bodies
        assert bodies["a"].position == near([bodies["lift"].position[0], bodies["lift"].position[1] - 8])


def test_a_blocked_carry_is_harmless(solver):
    world = make(
        mover("belt", -200, 0, 300, 8, velocity=[60, 0]),
        box("a", 0, -8, 8, 8),
        solids=[[20, -50, 8, 49]],
        g=2400,
        solver=solver,
    )
    state = world.step(60)
    assert state.bodies["a"].position == near([16, -4]) and not state.events


def test_a_lift_going_down_leaves_its_rider_on_the_floor(solver):
    world = make(
        mover("lift", 0, -20, 64, 8, velocity=[0, 60]), box("a", 0, -28, 8, 8), solids=[GROUND], g=2400, solver=solver
    )
    state = world.step(60)
    assert state.bodies["a"].position == near([4, -4]) and not state.events


def test_a_very_fast_thin_ram_pushes_what_is_in_its_way(solver):
    assert after(
        make(mover("ram", 0, 0, 1, 16, velocity=[60000, 0]), ball("a", [500, 8], 2), solver=solver)
    ).position == near([1003, 8])


@pytest.mark.parametrize("g", [0, 2400])
def test_a_ram_pushes_a_body_up_a_ramp(solver, g):
    ramp = {"polygon": [[20, 0], [120, -100], [120, 0]]}
    state = make(
        mover("ram", -8, -200, 8, 200, velocity=[60, 0]),
        box("a", 0, -8, 8, 8),
        solids=[GROUND, ramp],
        g=g,
        solver=solver,
    ).step(42)
    assert state.bodies["a"].position == near([46, -34]) and not state.events


def test_a_crush_lasts_until_the_crusher_has_left_even_across_edits(solver):
    press = mover("press", -20, -40, 40, 20, path={"points": [[0, -14]], "speed": 60})
    world = make(press, box("a", -4, -8, 8, 8), solids=[GROUND], g=2400, solver=solver)
    ticks = []
    for _ in range(30):
        world.update("a", restitution=0.5)
        state = world.step()
        ticks += [event.tick for event in state.events]
        assert state.bodies["a"].position == near([0, -4])
    assert ticks == list(range(13, 20))


def test_a_one_way_lift_does_not_crush(solver):
    lift = mover("lift", -20, 0, 40, 2, velocity=[0, -60], one_way=True)
    assert not events(make(lift, box("a", -4, -8, 8, 8), solids=[[-50, -40, 100, 16]], g=2400, solver=solver).step(30))


def test_a_change_leaves_a_body_at_its_place_on_its_path():
    world = make(mover("a", -4, -4, 8, 8, path={"points": [[30, 0]], "speed": 60}))
    world.step(20)
    world.update("a", size=[2, 2])
    assert after(world, 40).position == near([0, 0])


def test_a_rider_falls_when_its_lift_is_removed():
    world = make(mover("lift", 0, 0, 64, 8, velocity=[60, 0]), box("a", 0, -8, 8, 8), g=3600)
    world.step(6)
    world.remove("lift")
    world.add(mover("other", 900, 0, 8, 8, velocity=[0, -600]))
    assert after(world).position == near([10, -3.5])


def test_a_fast_lift_picks_up_a_stack_in_its_order(solver):
    lift = mover("lift", -20, 1, 60, 8, velocity=[0, -2400])
    world = make(lift, box("a", 0, -16, 16, 16), box("b", 0, -32, 16, 16), g=2400, solver=solver)
    world.step(3)
    assert world.positions[1:, 1].tolist() == near([-127, -143])


def test_following_a_receding_wall_is_one_hit(solver):
    chaser = box("a", 0, 0, 8, 8, controller={"speed": 120}, events=True)
    world = make(mover("wall", 10, 0, 8, 8, velocity=[30, 0]), chaser, solver=solver)
    assert events(world.step(30, inputs={"a": {"move": [1, 0]}})) == [("hit", "a", "wall")]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("velocity", [[0, -1200], [0, 3000], [3000, 0], [-1800, -1800]])
def test_a_cage_of_pieces_carries_its_rider_without_touching_it(solver, velocity, order):
    pieces = [[-50, 4, 100, 4], [-50, 11, 100, 2], [-50, -9, 100, 2], [-11, -4, 2, 8], [4, -4, 2, 8]]
    cage = [mover(f"piece_{number}", *rect, velocity=velocity) for number, rect in enumerate(pieces)]
    state = make(*cage[::order], box("a", -4, -4, 8, 8, events=True), g=2400, solver=solver).step(10)
    assert (state.bodies["a"].position, events(state)) == (near([part / 6 for part in velocity]), [])


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_pushers_only_the_nearer_one_hits(solver, order):
    pushers = [mover(name, left, -25, 2, 50, velocity=[3000, 0]) for name, left in (("far", -21), ("near", -7))]
    state = make(*pushers[::order], box("a", -4, -4, 8, 8, events=True), solver=solver).step(10)
    assert (state.bodies["a"].position, events(state)) == (near([499, 0]), [("hit", "a", "near")])


@pytest.mark.parametrize("order", [1, -1])
def test_a_stack_stops_when_its_lowest_crate_does(solver, order):
    crates = [box(name, -8, -16 * height, 16, 16) for height, name in enumerate("abc", 1)]
    belt = mover("belt", -200, 0, 400, 16, velocity=[60, 0])
    stop = mover("stop", 50, -10, 16, 10)
    world = make(belt, stop, *crates[::order], g=2400, solver=solver)
    for ticks, x in (30, 30), (40, 42):
        bodies = world.step(ticks).bodies
        assert [bodies[name].position for name in "abc"] == [near([x, y]) for y in (-8, -24, -40)]


@pytest.mark.parametrize("edit", [lambda world: world.remove("c"), lambda world: world.update("c", position=[90, -8])])
def test_a_rider_loses_its_footing_with_its_crate(solver, edit):
    rider = box("a", -8, -32, 16, 16, controller={"coyote_time": 0, "jump_buffer": 0})
    belt = mover("belt", -200, 0, 400, 16, velocity=[60, 0])
    world = make(belt, box("c", -8, -16, 16, 16), rider, g=2400, solver=solver)
    world.step(5)
    edit(world)
    state = after(world, a={"jump": True})
    assert (state.position[0], state.velocity) == (near(5), near([0, 40]))


def test_a_tilted_one_way_body_has_no_ends(solver):
    plank = mover("plank", -50, -8, 100, 16, one_way=True, rotation=5)
    world = make(plank, box("a", -102, -6, 4, 4, velocity=[120, 0]), solver=solver)
    beside, above = world.query(*({"type": "ray", "from": start, "to": [0, -4]} for start in ([-90, -4], [0, -90])))
    assert (beside, len(above), after(world, 60).position) == ([], 1, near([20, -4]))
