"""The rules of contact, each in a scene whose answer is known."""

import math
from random import Random

import pytest

from scenes import GROUND, after, ball, box, events, make, near, trace

G = 2400
RIGHT = {"move": [1, 0]}
JUMP = {"jump": True}
FIXED = {"movability": "immovable"}
SHAPES = [{"size": [12, 12]}, {"radius": 6}]
JUMP_HEIGHT = 87.5  # after 15 ticks, with the default controller

each_shape = pytest.mark.parametrize("shape", SHAPES)


def walker(x, y, shape=SHAPES[0], **controller):
    return {"id": "a", "position": [x, y], "controller": controller, **shape}


def polygon(*points):
    return {"polygon": points}


def largest_move(world, ticks):
    places = [(world.step(select=()), world.positions)[1] for _ in range(ticks)]
    return max(abs(place - places[0]).max() for place in places)


@each_shape
@pytest.mark.parametrize("reach", [20, 100, 500])
def test_a_walker_pressed_into_a_corner_of_any_width_is_still(solver, shape, reach):
    corner = polygon([0, 0], [-100, -reach], [50, -reach], [50, reach], [-100, reach])
    world = make(walker(-80, 3, shape), solids=[corner], solver=solver)
    world.step(120, inputs={"a": RIGHT})
    assert largest_move(world, 5) < 1e-9 and after(world).position[1] == near(0)


@each_shape
def test_a_walker_between_a_slope_and_a_steep_face_is_still(solver, shape):
    sides = [polygon([0, 0], [-200, -100], [-200, 0]), polygon([0, 0], [60, -150], [60, 0])]
    world = make(walker(-60, -60, shape), solids=sides, g=G, solver=solver)
    world.step(120, inputs={"a": RIGHT})
    assert largest_move(world, 5) < 1e-9 and after(world).on_ground


@each_shape
def test_a_walker_wedged_in_a_pit_can_jump(solver, shape):
    sides = [polygon([0, 0], [side, -200], [side, 0]) for side in (-70, 70)]
    world = make(walker(0, -80, shape), solids=sides, g=G, solver=solver)
    rest = after(world, 60)
    assert rest.on_ground and rest.position[1] - after(world, 15, a=JUMP).position[1] == near(JUMP_HEIGHT, 1e-6)


def test_a_walker_that_pushes_a_crate_uphill_can_jump(solver):
    hill = polygon([-100, 0], [0, 0], [800, -320], [800, 20], [-100, 20])
    world = make(walker(-40, -6), box("crate", -20, -20, 20, 20), solids=[hill], g=G, solver=solver)
    assert all(body.on_ground for body in trace(world, 60, a=RIGHT))
    assert after(world, a=JUMP).velocity[1] < 0


@pytest.mark.parametrize(("x", "carried"), [(-5, -20), (5, 45), (0, 0)])
@pytest.mark.parametrize("order", [1, -1])
def test_the_carrier_is_the_support_under_the_centre(solver, x, carried, order):
    left = box("left", -100, 0, 100, 8, velocity=[-20 * (x != 0), 0], **FIXED)
    right = box("right", 0, 0, 100, 8, velocity=[45, 0], **FIXED)
    world = make(*[left, right][::order], walker(x, -6), g=G, solver=solver)
    assert after(world, 6).position == near([x + carried / 10, -6])


def test_a_body_with_reversed_gravity_walks_on_the_ceiling(solver):
    world = make(walker(0, 40) | {"gravity_scale": -1}, solids=[GROUND], g=G, solver=solver)
    rest = after(world, 30, a=RIGHT)
    assert (rest.position[1], rest.on_ground, rest.on_ceiling) == (22, True, False)
    assert after(world, 15, a=JUMP).position[1] == near(22 + JUMP_HEIGHT, 1e-6)


@each_shape
@pytest.mark.parametrize(("height", "climbs"), [(5, True), (5.1, False)])
@pytest.mark.parametrize("lean", [0, 3])
def test_a_step_is_taken_up_to_its_limit_whatever_its_lean(solver, shape, height, climbs, lean):
    kerb = polygon([0, 0], [lean, -height], [900, -height], [900, 0])
    world = make(walker(-30, -6, shape, step_up=5), solids=[GROUND, kerb], g=G, solver=solver)
    assert after(world, 60, a=RIGHT).position[1] == near(-6 - height * climbs)


def test_a_jump_that_a_low_ceiling_ends_is_not_taken_for_a_step_down(solver):
    world = make(walker(0, -6, step_up=8), solids=[GROUND, [-50, -25, 100, 10]], g=G, solver=solver)
    world.step()
    assert not after(world, a=JUMP).on_ground


@each_shape
@pytest.mark.parametrize(("clip", "slips"), [(0.5, True), (3, True), (4.5, False)])
def test_corner_correction_slips_a_clip_within_its_limit(solver, shape, clip, slips):
    world = make(walker(0, -6, shape), solids=[GROUND, [6 - clip, -50, 100, 10]], g=G, solver=solver)
    world.step()
    assert (after(world, 15, a=JUMP).position == near([-clip, -6 - JUMP_HEIGHT], 0.2)) == slips


def test_corner_correction_needs_the_centre_clear(solver):
    thin = walker(0, -0.5, {"size": [1, 1]})
    world = make(thin, solids=[GROUND, [-1, -30, 100, 10]], g=G, solver=solver)
    world.step()
    assert after(world, 10, a=JUMP).position[0] == 0


def test_a_ball_is_stopped_by_the_corner_of_a_one_way_ledge(solver):
    ledge = {"rect": [-50, 0, 50, 4], "one_way": True}
    world = make(ball("a", [3, -30], 5), solids=[ledge], g=G, solver=solver)
    assert after(world, 40).position == near([3, -4])


def test_a_paddle_gives_a_ball_its_speed(solver):
    paddle = box("paddle", -10, -50, 10, 100, velocity=[150, 0], **FIXED)
    world = make(paddle, ball("a", [40, 0], 4, velocity=[-60, 0], response="bounce"), solver=solver)
    assert after(world, 30).velocity == near([360, 0])


def test_a_jump_adds_the_upward_speed_of_its_carrier(solver):
    speeds = []
    for rise in (0, 300):
        world = make(box("lift", -50, 0, 100, 8, velocity=[0, -rise], **FIXED), walker(0, -6), g=G, solver=solver)
        world.step(2)
        speeds.append(after(world, a=JUMP).velocity[1])
    assert speeds[0] - speeds[1] == near(300)


def test_a_body_loses_its_velocity_into_a_pinned_one(solver):
    world = make(box("a", 0, 0, 10, 10, velocity=[120, 0]), box("crate", 30, 0, 10, 10), solids=[[40, -50, 8, 100]])
    body = after(world, 20)
    assert (body.position, body.velocity) == (near([25, 5]), near([0, 0]))


@pytest.mark.parametrize("crates", [1, 3])
def test_a_chain_that_is_squeezed_against_a_solid_is_crushed(solver, crates):
    chain = [box(f"crate{n}", -10 * (n + 1), -10, 10, 10) for n in range(crates)]
    ram = box("ram", -10 * crates - 42, -30, 20, 30, velocity=[60, 0], **FIXED)
    world = make(ram, walker(-10 * crates - 6, -6), *chain, solids=[GROUND, [0, -90, 8, 90]], g=G, solver=solver)
    assert events(world.step(10), "crush") == []
    assert ("crush", "a", "ram") in events(world.step(5), "crush")


@pytest.mark.parametrize("one_way", [False, True])
@pytest.mark.parametrize("height", [6, 30])
def test_a_resize_keeps_the_feet_on_their_support(solver, one_way, height):
    world = make(walker(0, -6), solids=[{"rect": GROUND, "one_way": one_way}], g=G, solver=solver)
    world.step()
    world.update("a", size=[12, height])
    body = after(world)
    assert (body.position, body.on_ground) == (near([0, -height / 2]), True)


def test_a_body_that_outgrows_a_tunnel_is_crushed_until_it_walks_out(solver):
    world = make(walker(0, -6), solids=[GROUND, [-200, -24, 260, 4]], g=G, solver=solver)
    world.step()
    world.update("a", size=[12, 30])
    state = world.step()
    assert events(state) == [("crush", "a", None)] and -20 < state.bodies["a"].position[1] < 0
    world.step(60, inputs={"a": RIGHT})
    state = world.step()
    assert state.events == [] and state.bodies["a"].position[0] > 66 and state.bodies["a"].position[1] == near(-15)


def test_a_heap_of_balls_settles(solver):
    random = Random(0)
    world = make(solids=[GROUND, [-90, -3000, 40, 3000], [50, -3000, 40, 3000]], g=G, solver=solver)
    world.add_many({"radius": 8}, [(random.uniform(-40, 40), -10 - 18 * n) for n in range(80)])
    world.step(600)
    assert largest_move(world, 30) < 0.5


def test_a_ray_is_stopped_between_a_body_and_the_level():
    world = make(box("crate", 20, -10, 10, 10), solids=[GROUND, [60, -40, 30, 20]])
    world.add(box("beam", 40, -20, 90, 4, **FIXED))
    under_crate, over_beam, along_floor = world.query(
        {"type": "ray", "from": [0, 0], "to": [100, 0]},
        {"type": "ray", "from": [0, -20], "to": [100, -20]},
        {"type": "ray", "from": [0, 0], "to": [100, 0], "exclude": ["crate"]},
    )
    assert [(hit.point, hit.normal) for hit in under_crate + over_beam] == [((20, 0), (-1, 0)), ((60, -20), (-1, 0))]
    assert along_floor == []


def test_a_ray_may_leave_the_mouth_of_a_seam_but_not_enter_it():
    world = make(box("left", -10, 0, 10, 10, **FIXED), box("right", 0, 0, 10, 10, **FIXED))
    out, into, within = world.query(
        *({"type": "ray", "from": [0, start], "to": [0, end]} for start, end in ((0, -9), (0, 9), (5, -9)))
    )
    assert out == [] and (into[0].fraction, into[0].inside, within[0].inside) == (0, False, True)


def test_a_seam_between_turned_bodies_is_closed_in_three_dimensions():
    turn = [0, 0, math.sin(math.pi / 12), math.cos(math.pi / 12)]
    side = (math.cos(math.pi / 6), 0.5, 0)
    pair = [{"position": [5 * sign * part for part in side], "size": [10] * 3, "rotation": turn} for sign in (1, -1)]
    hits, inside = make(*pair, dimensions=3).query(
        {"type": "ray", "from": [0, 0, -20], "to": [0, 0, 20]}, {"type": "point", "position": [0, 0, 0]}
    )
    assert hits[0].point == near([0, 0, -5]) and len(inside) == 2


def test_a_once_body_reports_one_thing_and_no_exit_stands_alone(solver):
    triggers = [box(f"pickup{x}", x, -10, 5, 10, trigger=True, movability="movable") for x in (0, 5)]
    brick = box("brick", 0, -28, 10, 10, once=True, velocity=[0, 900], **FIXED)
    reported = events(make(*triggers, brick, solids=[GROUND], g=G, solver=solver).step(5))
    assert len([kind for kind, body, _ in reported if body == "brick" and kind != "exit"]) == 1
    entered, left = (sorted(pair for kind, *pair in reported if kind == wanted) for wanted in ("enter", "exit"))
    assert entered == left


@pytest.mark.parametrize("as_bodies", [False, True])
def test_a_body_that_outgrows_a_crawlway_can_crouch_again_or_walk_out_and_stand(solver, as_bodies):
    slabs = [GROUND, [-200, -17, 260, 1]]
    bodies = [box(f"slab{n}", *slab, **FIXED) for n, slab in enumerate(slabs) if as_bodies]
    world = make(walker(0, -6), *bodies, solids=[] if as_bodies else slabs, g=G, solver=solver)
    world.step()
    world.step(update={"a": {"size": [12, 38]}})
    crouched = world.clone().step(30, update={"a": {"size": [12, 12]}})
    assert crouched.bodies["a"].position == near([0, -6]) and crouched.events == []
    world.step(30, inputs={"a": RIGHT})
    state = world.step()
    assert state.bodies["a"].position[1] == near(-19) and state.events == []


def test_a_ball_that_is_resized_on_a_slope_does_not_creep(solver):
    world = make(ball("a", [0, -30], 8), solids=[polygon([-99, 99], [99, -99], [99, 99])], g=G, solver=solver)
    rest = after(world, 60).position
    for radius in (4, 8) * 5:
        world.step(update={"a": {"radius": radius}})
    assert after(world).position == near(rest, 1e-6)


@each_shape
@pytest.mark.parametrize("speed", [60, 280, 900])
def test_a_walker_keeps_to_steep_stairs_on_the_way_down(solver, shape, speed):
    stairs = [[-99, 8 * n, 99 + 8 * n, 8] for n in range(9)] + [[-99, 72, 3000, 8]]
    world = make(walker(-20, -6, shape, step_up=8, speed=speed), solids=stairs, g=G, solver=solver)
    path = trace(world, 120, a=RIGHT)
    assert all(body.on_ground for body in path) and path[-1].position[1] == near(66)


def test_a_fast_crusher_throws_no_crate_out_of_a_stack(solver):
    stack = [box(f"crate{n}", -5, -10 * (n + 1), 10, 10) for n in range(5)]
    world = make(box("ram", -30, -130, 60, 30, velocity=[0, 600], **FIXED), *stack, solids=[GROUND], g=G, solver=solver)
    for _ in range(30):
        world.step()
        assert world.positions[1:, 1].min() > -100
