"""When a body is crushed by its solids, which of its contacts are hits, and that bounces add no energy."""

import math

import numpy as np
import pytest

from scenes import (
    GROUND,
    after,
    events,
    for_random_scenes,
    make,
    near,
    random_place,
    random_shape,
    random_solids,
    walls,
)
from sweptbox import World

G = 2400
DEPTH = 400
FIXED = {"movability": "immovable"}
TALL = {"size": [16, 38]}
ROUND = {"radius": 19}


class Stage:
    """Builds scenes that are described in 2D, in either solver and number of dimensions."""

    def __init__(self, solver, dimensions):
        self.solver = solver
        self.dimensions = dimensions

    def vector(self, x, y, z=0):
        return [x, y, z][: self.dimensions]

    def body(self, name, x, y, **fields):
        if "size" in fields:
            fields["size"] = self.vector(*fields["size"], DEPTH if fields.get("movability") == "immovable" else 16)
        if "velocity" in fields:
            fields["velocity"] = self.vector(*fields["velocity"])
        return {"id": name, "position": self.vector(x, y), **fields}

    def block(self, name, left, top, width, height, **fields):
        return self.body(name, left + width / 2, top + height / 2, size=[width, height], **FIXED, **fields)

    def world(self, *bodies, rects=(), kind="level", solids=(), g=0):
        """`kind` says what the rects become: the level, bodies, or each by turns. A 3D level has them as boxes."""
        level = list(solids)
        blocks = []
        for number, (left, top, width, height) in enumerate(rects):
            if kind == "bodies" or (kind == "mixed" and number % 2):
                blocks.append(self.block(f"block{number}", left, top, width, height))
            elif self.dimensions == 3:
                level.append({"box": [left, top, -DEPTH / 2 - number, width, height, DEPTH + 2 * number]})
            else:
                level.append([left, top, width, height])
        return make(*blocks, *bodies, solids=level, g=g, solver=self.solver, dimensions=self.dimensions)

    def right(self):
        return {"a": {"move": self.vector(1, 0)}}


@pytest.fixture(params=[2, 3], ids=["2d", "3d"])
def stage(request, solver):
    return Stage(solver, request.param)


@pytest.fixture(params=["level", "bodies", "mixed"])
def kind(request):
    return request.param


def roof(count, left=-32):
    return [[left + 32 * number, -48, 32, 16] for number in range(count)]


@pytest.mark.parametrize("shape", [TALL, ROUND])
@pytest.mark.parametrize(("x", "y"), [(0, -19), (5, -19), (0, -32)])
def test_a_body_too_tall_for_its_corridor_stays_in_it(stage, kind, shape, x, y):
    world = stage.world(stage.body("a", x, y, **shape), rects=[*roof(12, -192), GROUND], kind=kind, g=G)
    for _ in range(3):
        state = world.step()
        assert {event.type for event in state.events} == {"crush"}
        assert state.bodies["a"].position[0] == x and -32 <= state.bodies["a"].position[1] <= -19


def test_a_roof_that_is_filled_in_over_a_body_crushes_it(stage):
    world = stage.world(stage.body("a", 0, -19, **TALL), solids=[GROUND], g=G)
    world.step(3)
    state = world.step(fill=[{"rect": [-900, -34, 1800, 2]}])
    assert events(state) == [("crush", "a", None)] and state.bodies["a"].position[:2] == near((0, -19))


def test_a_body_leaves_by_a_longer_way_that_is_open(stage, kind):
    rects = [[-2, -2, 60, 2], [-2, 48, 60, 2], [-2, 0, 2, 48]]
    state = stage.world(stage.body("a", 3, 46, **TALL), rects=rects, kind=kind).step()
    assert state.bodies["a"].position[:2] == near((8, 29)) and not state.events


def test_a_body_on_a_buried_seam_is_moved_out(stage, kind):
    state = stage.world(stage.body("a", 0, -42, size=[4, 4]), rects=roof(2), kind=kind).step()
    assert state.bodies["a"].position[:2] == near((0, -50)) and not state.events


def test_a_ball_in_a_wedge_is_moved_out_of_it(stage):
    sides = [{"polygon": [[0, 0], [side, -400], [side, 0]]} for side in (-100, 100)]
    state = stage.world(stage.body("a", 0, -4, radius=8), solids=sides).step()
    assert state.bodies["a"].position[:2] == near((0, -8 * math.hypot(1, 4)), 1e-6) and not state.events


def test_a_world_keeps_no_tracks_once_its_bodies_are_settled():
    world = make(solids=[GROUND], g=G)
    world.add_many({"size": (8, 8), "mask": "level"}, [(10 * number, -20) for number in range(100)])
    world.step(2)
    assert not world.simulation.scene.table.record.cache.keeps_tracks


@pytest.mark.parametrize("shape", [TALL, ROUND])
def test_an_outgrown_walker_passes_the_joints_of_its_roof(stage, kind, shape):
    walker = stage.body("a", 0, -19, controller={"speed": 240}, **shape)
    world = stage.world(walker, rects=[*roof(7, -96), GROUND], kind=kind, g=G)
    world.step(60, inputs=stage.right())
    state = world.step()
    assert state.bodies["a"].position[:2] == near((244, -19)) and not state.events


def test_an_outgrown_walker_is_stopped_by_a_lower_roof(stage, kind):
    walker = stage.body("a", 0, -19, controller={}, **TALL)
    world = stage.world(walker, rects=[*roof(4, -64), [64, -48, 32, 18], GROUND], kind=kind, g=G)
    assert after(world, 60, **stage.right()).position[:2] == near((56, -19))


def test_a_crushed_walker_passes_the_joints_of_a_press(stage):
    press = [stage.block(f"press{n}", 32 * n - 16, -56, 32, 16, velocity=[0, 6]) for n in range(3)]
    world = stage.world(stage.body("a", 0, -19, controller={"speed": 240}, **TALL), *press, solids=[GROUND], g=G)
    world.step(30)
    state = world.step(9, inputs=stage.right())
    assert state.bodies["a"].position[:2] == near((36, -19)) and ("crush", "a", "press1") in events(state)


@pytest.mark.parametrize("kind", ["level", "bodies"])
@pytest.mark.parametrize("speed", [20, 60, 900])
@pytest.mark.parametrize("overlap", [0.1, 2, 5, 7.5])
def test_a_ball_on_a_lift_slips_past_an_overhang(stage, kind, speed, overlap):
    lift = stage.block("lift", -64, 0, 96, 8, velocity=[0, -speed])
    world = stage.world(lift, stage.body("a", 24 + overlap, -8, radius=8), rects=[[32, -300, 300, 270]], kind=kind, g=G)
    state = world.step(3600 // speed)
    x, y = state.bodies["a"].position[:2]
    assert not state.events and y == near(-68, 1e-6) and 24 - max(speed / 180, 0.1) < x < 24 + 1e-6


@pytest.mark.parametrize("kind", ["level", "bodies"])
@pytest.mark.parametrize("x", [1, 4])
def test_a_press_squeezes_a_ball_off_a_ledge(stage, kind, x):
    press = stage.block("press", -64, -40, 128, 8, velocity=[0, 60])
    state = stage.world(press, stage.body("a", x, -9, radius=8), rects=[[-99, 0, 99, 99]], kind=kind, g=G).step(40)
    assert not state.events and state.bodies["a"].position[0] >= 8


@pytest.mark.parametrize("x", [1, 4])
def test_the_corner_of_a_press_squeezes_a_ball_toward_a_wall(stage, x):
    press = stage.block("press", -64, -40, 64, 20, velocity=[0, 60])
    state = stage.world(press, stage.body("a", x, -8, radius=8), rects=[GROUND, [16, -99, 9, 99]], g=G).step(40)
    assert not state.events and state.bodies["a"].position[:2] == near((8, -8), 1e-6)


def test_a_ball_between_two_corners_is_crushed(stage, kind):
    lift = stage.block("lift", -64, 0, 128, 8, velocity=[0, -60])
    rects = [[-99, -99, 93, 70], [6, -99, 93, 70]]
    state = stage.world(lift, stage.body("a", 1, -8, radius=8), rects=rects, kind=kind, g=G).step(30)
    assert ("crush", "a", "lift") in events(state) and state.bodies["a"].position[0] == near(0, 1e-6)


def pillar(sides):
    angles = [2 * math.pi * (number + 0.5) / sides for number in range(sides)]
    return {"polygon": [[60 * math.cos(angle), 60 * math.sin(angle)] for angle in angles]}


@pytest.mark.parametrize("shape", [{"radius": 8}, {"size": [16, 16]}])
@pytest.mark.parametrize("speed", [40, 100, 400])
@pytest.mark.parametrize("sides", [None, 12, 64])
def test_sliding_round_a_pillar_is_one_hit(stage, shape, speed, sides):
    walker = stage.body("a", -100, -30, controller={"speed": speed}, events=True, **shape)
    if sides:
        world = stage.world(walker, solids=[pillar(sides)])
    else:
        world = stage.world(walker, stage.body("pillar", 0, 0, radius=60, **FIXED))
    twin = world.clone()
    state = world.step(14400 // speed, inputs=stage.right())
    assert len(state.events) == 1 and state.bodies["a"].position[0] > 0
    reported = twin.step(3600 // speed, inputs=stage.right()).events
    for _ in range(3):
        twin = World.from_snapshot(twin.snapshot())
        reported += twin.step(3600 // speed).events
    assert reported == state.events and twin.hash() == world.hash()


def test_a_ball_that_rounds_a_corner_hits_that_and_then_the_wall_beyond(stage, kind):
    walker = stage.body("a", -20, -2, radius=8, controller={"speed": 60}, events=True)
    state = stage.world(walker, rects=[[0, 0, 4, 50], [12, -99, 9, 92]], kind=kind).step(90, inputs=stage.right())
    assert len(state.events) == 2 and state.events[1].normal[0] < -0.9


@pytest.mark.parametrize("move", [0, 1])
def test_a_round_ram_that_brushes_a_ball_aside_hits_it_once(stage, move):
    ram = stage.body("ram", 80, 20, radius=60, velocity=[-90, 0], **FIXED)
    world = stage.world(ram, stage.body("a", 0, 0, radius=8, controller={"speed": 50}, events=True))
    assert events(world.step(90, inputs={"a": {"move": stage.vector(move, 0)}})) == [("hit", "a", "ram")]


def test_each_landing_on_a_dome_is_a_hit(stage):
    jumper = stage.body("a", 10, -80, radius=8, controller={"speed": 10, "jump_speed": 200}, events=True)
    world = stage.world(jumper, stage.body("dome", 0, 0, radius=60, **FIXED), g=G)
    assert len(world.step(20, inputs=stage.right()).events) == 1
    assert len(world.step(20, inputs={"a": {"jump": True}}).events) == 1


@pytest.mark.parametrize("kind", ["level", "bodies"])
@pytest.mark.parametrize(("y", "middle"), [(47, 46.5), (33, 33.5), (40, 40)])
@pytest.mark.parametrize("side", [-1, 1])
def test_a_hit_has_the_middle_of_the_touching_face(stage, kind, y, middle, side):
    bullet = stage.body("a", 40 + 40 * side, y, size=[4, 4], velocity=[-900 * side, 0], events=True)
    (hit,) = stage.world(bullet, rects=[[32, 32, 16, 16]], kind=kind).step(10).events
    assert hit.point == near(stage.vector(40 + 8 * side, middle))


def test_the_pieces_of_a_level_are_one_face_but_a_gap_parts_them(stage):
    rects = [[-20, 0, 3, 9], [-9, 0, 2, 30], [-7, 0, 2, 20], [-5, 0, 2, 10], [4, 0, 5, 9]]
    crate = stage.body("a", 0, -20, size=[40, 8], events=True)
    (hit,) = stage.world(crate, rects=rects, g=G).step(20).events
    assert hit.point == near(stage.vector(-6, 0))


@pytest.mark.parametrize(("x", "first"), [(6, 1), (-6, 0)])
@pytest.mark.parametrize("order", [1, -1])
def test_of_solids_that_are_met_at_once_the_one_with_most_of_the_face_is_hit(stage, kind, x, first, order):
    rects = [[-16, -80, 16, 16], [0, -80, 16, 16]]
    number = first if order == 1 else 1 - first
    other = f"block{number}" if kind == "bodies" or (kind == "mixed" and number) else None
    body = stage.body("a", x, 0, size=[16, 16], velocity=[0, -600], events=True)
    (hit,) = stage.world(body, rects=rects[::order], kind=kind).step(10).events
    middle = x if kind == "level" else 7 * np.sign(x)
    assert hit.other == other and hit.point == near(stage.vector(middle, -64))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("top", "velocity"), [(-30, [0, 600]), (-22, [0, 0])])
def test_so_it_is_with_solids_that_move_or_that_a_body_is_put_in(stage, order, top, velocity):
    bricks = [stage.block(name, left, top, 16, 16, velocity=velocity) for name, left in (("grazed", -16), ("met", 0))]
    state = stage.world(*bricks[::order], stage.body("a", 6, 0, size=[16, 16], events=True)).step(3)
    assert state.events[0].other == "met"


@for_random_scenes
def test_a_bouncing_body_never_gains_energy(random):
    fields = {"response": "bounce", "restitution": random.choice([1, 1, 0.8, 0.3]), "mask": "level"}
    bodies = [
        {"position": random_place(random, 2), **random_shape(random, 2), **fields}
        | {"velocity": [random.choice([0, 60, 2400]) * random.uniform(-1, 1) for _ in "xy"]}
        for _ in range(12)
    ]
    settings = {"solver": random.choice(["swept", "axis"]), "substeps": random.choice([1, 3])}
    settings |= {"dt": random.choice([1 / 60, 0.1]), "max_fall_speed": 1e8}
    world = make(*bodies, solids=walls(400) + random_solids(random, 8), g=G, **settings)
    world.step(2)
    energies = []
    for _ in range(200):
        world.step(select=())
        energies.append((world.velocities**2).sum(axis=1) / 2 - G * world.positions[:, 1])
    assert np.diff(energies, axis=0).max() < 1e-3


@pytest.mark.parametrize("rate", [7, 60, 144])
def test_a_bounce_off_a_slope_is_the_same_at_any_tick_rate(solver, rate):
    slope = {"polygon": [[-900, -900], [900, 900], [-900, 900]]}
    body = {"id": "a", "size": [8, 8], "position": [4, -404], "response": "bounce"}
    state = after(make(body, solids=[slope], g=1250, dt=1 / rate, solver=solver), rate)
    assert (state.position, state.velocity) == (near([204, 21], 1e-7), near([1000, 250], 1e-7))  # it lands at 0.8 s
