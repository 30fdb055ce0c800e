"""Movers in a jam stay apart, and none is thrown out of it."""

import itertools
from random import Random

import numpy as np
import pytest

import oracle
from engine.test_movers import FIXED, FLOOR, Stage
from scenes import ball, box, busy_world, events, for_random_scenes, make, near, pushes_of, random_inputs
from sweptbox import World

PIT = [FLOOR, [-50, -600, 50, 600], [300, -600, 50, 600]]
RAMP = {"polygon": [[220, 0], [300, 0], [300, -70]]}


def falling_mix(random, stage):
    """Boxes and balls of several sizes and both classes, above the pit."""
    cells = random.sample(list(itertools.product(range(3, 11), range(3, 9))), random.randint(10, 25))
    bodies = []
    for number, (column, row) in enumerate(cells):
        stage.is_round = random.random() < 0.7
        place = 26 * column + random.uniform(-2, 2), -26 * row
        velocity = random.choice([0, random.uniform(-300, 300)]), 0
        movability = random.choice(["movable", "movable", "lightweight"])
        bodies.append(stage.body(f"m{number}", *place, random.choice([10, 16, 20]), velocity, movability=movability))
    return bodies


def deepest_overlap(bodies, positions):
    near_pairs = np.argwhere(np.triu(np.abs(positions[:, None] - positions).max(axis=2) < 20, 1))
    shapes = [oracle.body(body, position) for body, position in zip(bodies, positions.tolist(), strict=True)]
    return max((oracle.depth(shapes[one], shapes[other]) for one, other in near_pairs), default=0)


@for_random_scenes
def test_bodies_that_a_ram_drives_together_stay_apart(random):
    stage = Stage(random.choice(["swept", "axis"]), random.choice([2, 3]), False)
    bodies = falling_mix(random, stage)
    path = {"points": [stage.vector(15, -10), stage.vector(200, -10)], "speed": random.choice([120, 300])}
    ram = stage.box("ram", 15, -10, 30, random.choice([20, 60, 200]), path=path, **FIXED)
    world = stage.world(*bodies, ram, solids=PIT + [RAMP] * random.randint(0, 1), g=2400)
    for _ in range(100):
        world.step(select=())
        assert deepest_overlap(bodies, world.positions[:-1]) < 0.31


def test_a_ball_that_a_ram_wedges_under_a_corner_stops_the_crate_behind_it(solver):
    ram = box("ram", 62, -20, 30, 20, velocity=[120, 0], **FIXED)
    lift = box("lift", 124, -20, 70, 10, velocity=[0, -40], **FIXED)
    world = make(
        box("crate", 92, -16, 16, 16), ball("b", [116, -8], 8), ram, lift, solids=[FLOOR], g=900, solver=solver
    )
    state = world.step()
    assert state.bodies["b"].position[0] - state.bodies["crate"].position[0] > 15.8
    assert ("crush", "crate", "ram") in events(state)


def test_a_body_that_a_jam_keeps_inside_a_platform_reports_the_crush():
    random = Random(4805018313496222)  # a pile-up that takes several rounds to part
    world = busy_world(random)
    for ticks in 5, 5, 5, 3:
        state = world.step(ticks, inputs=random_inputs(random, world))
    bodies = world.bodies()
    depth = oracle.depth(*(oracle.body(bodies[id].model_dump()) for id in ("body_5", "body_32")))
    assert depth > 1e-6
    assert ("crush", "body_5", "body_32") in events(state)


def test_the_remembered_pushes_of_a_jam_do_not_grow():
    light = ball("light", [12.5, -5], 5, velocity=[90, 0], movability="lightweight")
    world = make(ball("left", [0, -8], 8), light, ball("right", [25, -8], 8), solids=[FLOOR], g=900)
    largest = 0
    for _ in range(200):
        world.step()
        largest = max([largest, *(distance for _, _, distance in pushes_of(world))])
    assert 0 < largest < 50


def test_a_crate_that_goes_up_a_ramp_lifts_one_that_overhangs_it(solver):
    ram = box("ram", 175, -20, 30, 20, velocity=[300, 0], **FIXED)
    crates = box("upper", 203, -40, 20, 20), box("lower", 205, -16.875, 16, 16)
    bodies = make(*crates, ram, solids=[FLOOR, RAMP], g=900, solver=solver).step().bodies
    assert bodies["lower"].position == near((218, -13.25)) and bodies["upper"].position == near((218, -31.25))


def test_a_ball_that_a_ram_pushes_up_a_ramp_lifts_one_on_the_corner_of_the_ram(solver):
    ram = box("ram", 180, -20, 30, 20, velocity=[300, 0], **FIXED)
    balls = ball("lower", [218, -8.881], 8, movability="lightweight"), ball("upper", [216.78, -27.35], 10)
    world = make(*balls, ram, solids=[FLOOR, RAMP], g=900, solver=solver)
    for _ in range(3):
        before = world.positions
        world.step()
        assert np.abs(world.positions - before).max() < 20


def test_a_crate_that_a_lift_presses_off_a_ramp_stays_at_its_foot(solver):
    lift = box("lift", 100, -21.5, 140, 10, velocity=[0, 300], **FIXED)
    ramp = {"polygon": [[220, 0], [300, 0], [300, -20]]}
    state = make(box("a", 215, -11.25, 10, 10), lift, solids=[FLOOR, ramp], g=900, solver=solver).step()
    assert 210 < state.bodies["a"].position[0] <= 215 and events(state) == [("crush", "a", "lift")]


def test_a_ball_that_is_squeezed_out_of_a_row_on_a_ramp_stays_near_it(solver):
    ramp = {"polygon": [[220, 0], [400, 0], [400, -157.5]]}
    row = [ball("top", [290, -74.54], 10), ball("a", [274.21, -62.26], 10)]
    row.append(ball("driver", [259.9, -48.21], 10, velocity=[423, 0]))
    world = make(*row, solids=[*PIT, ramp], g=900, solver=solver)
    for _ in range(5):
        before = world.positions
        world.step()
        assert np.abs(world.positions - before).max() < 30


@pytest.mark.parametrize("seed", range(10))
def test_no_result_depends_on_how_long_the_list_of_pairs_has_grown(seed, monkeypatch):
    monkeypatch.setattr("sweptbox.simulation.world_simulation.SHARED_BODIES", 0)
    random = Random(seed)
    stage = Stage("swept", 2, False)
    bodies = [body | {"acceleration": [random.uniform(-900, 900), 0]} for body in falling_mix(random, stage)]
    world = stage.world(*bodies, solids=PIT, g=2400)
    roomy = World.from_snapshot(world.snapshot())
    for name in ("pairs", "constraints", "chosen", "ordered"):
        roomy.simulation.workspace().table.reserve(f"solver.{name}", 4000)
    assert world.step(300) == roomy.step(300)
