"""Bodies and queries against a level's boxes."""

import itertools
import math
import pickle
from random import Random

import numpy as np
import pytest

import oracle
from boxed_scenes import X_UP, Y_DOWN, Y_UP, Z_UP, boxed, is_solid, random_box, ray, room, unit_boxes
from scenes import after, events, for_random_scenes, near, random_number, random_shape, trace
from sweptbox import Batch, World

pytestmark = pytest.mark.slow

SIDE = 64
FLAGS = ("on_ground", "on_wall", "on_ceiling")
ROUGH_FLOOR = [
    [16 * x, -16 - (x + 3 * z) % 7, 16 * z, 16, 16 + (x + 3 * z) % 7, 16] for x in range(12) for z in range(4)
]
RAMP = {"box": [51, 39, 0, 160, 10, 64], "rotation": [0, 0, 1, 3]}  # its top rises from (64, 0) to (192, 96)
PLAYER = {"id": "a", "size": [16, 38, 16], "position": [16, 19, 32], "controller": {}}


def random_body(random, side=SIDE):
    speed = random.choice([0, 120, 240, 960])
    return {
        "id": "a",
        "position": [random_number(random, 20, side - 20) for _ in range(3)],
        "velocity": [speed * random_number(random, -1, 1, 0.5) for _ in range(3)],
        "response": random.choice(["slide", "slide", "bounce"]),
        "restitution": 0.5,
        "events": True,
        "controller": random.choice([None, {}, {"step_up": 4}]),
        **random_shape(random, 3),
    }


def random_input(random, body):
    pressed = {"move": [random.choice([-1, 0, 1]) for _ in range(3)], "jump": random.random() < 0.3}
    return {"a": pressed} if body["controller"] is not None else {}


@pytest.mark.parametrize("solver", ["swept", "axis"])
@for_random_scenes
def test_a_room_of_many_boxes_acts_as_one_of_six(solver, random):
    body = random_body(random)
    gravity = random.choice([Y_UP, Y_DOWN, Z_UP, X_UP, (0, 0, 0)])
    rough = boxed(room(SIDE, random.choice([8, 16]), random), body, gravity=gravity, solver=solver)
    plain = boxed(room(SIDE), body, gravity=gravity, solver=solver)
    assert len(rough.boxes) > 5 * len(plain.boxes)
    for tick in range(60):
        inputs = {} if tick % 10 else random_input(random, body)
        one = rough.step(inputs=inputs)
        other = plain.step(inputs=inputs)
        assert one.bodies["a"].position == near(other.bodies["a"].position, 1e-6)
        assert [getattr(one.bodies["a"], flag) for flag in FLAGS] == [
            getattr(other.bodies["a"], flag) for flag in FLAGS
        ]
        assert events(one) == events(other)


@pytest.mark.parametrize("shape", [{"size": [16, 16, 16]}, {"radius": 8}])
def test_a_body_crosses_joints_at_full_speed_and_reports_nothing(solver, shape):
    body = {"id": "a", "position": [8, 8, 16], "velocity": [120, 0, 0], "events": True, **shape}
    world = boxed(ROUGH_FLOOR, body, solver=solver)
    state = world.step(80)
    assert (state.bodies["a"].position, state.bodies["a"].velocity) == (near((168, 8, 16)), (120, 0, 0))
    assert state.bodies["a"].on_ground and not state.events


def test_a_landing_is_a_hit_on_the_level():
    world = boxed(ROUGH_FLOOR, PLAYER | {"position": [16, 60, 16], "events": True})
    (hit,) = world.step(30).events
    assert (hit.type, hit.other, hit.normal) == ("hit", None, (0, 1, 0))
    assert after(world).ground is None and after(world).can_jump


def test_a_body_on_more_boxes_than_it_has_contacts_still_feels_a_wall():
    floor = [[x, -2 - (x + 3 * z) % 7, z, 1, 2 + (x + 3 * z) % 7, 1] for x in range(12) for z in range(8)]
    body = after(boxed([*floor, [-4, 0, 0, 4, 9, 8]], {"id": "a", "size": [8, 8, 8], "position": [4, 4, 4]}))
    assert body.on_ground and body.on_wall
    body = after(boxed([*floor, [8, 0, 0, 1, 9, 8]], {"id": "a", "size": [8, 8, 8], "position": [4, 4, 4]}))
    assert body.on_ground and body.on_wall


def test_a_body_that_has_outgrown_a_tunnel_walks_past_the_joints_of_its_roof(solver):
    roof = [[x, 24, z, width, height, depth] for x, _, z, width, height, depth in ROUGH_FLOOR]
    world = boxed(ROUGH_FLOOR + roof, PLAYER | {"size": [12, 16, 12], "position": [48, 8, 32]}, solver=solver)
    world.step()
    world.update("a", size=[12, 38, 12])
    state = world.step(20, inputs={"a": {"move": [1, 0, 0]}})
    assert state.bodies["a"].position == near((48 + world.body("a").controller.speed / 3, 19, 32))
    assert ("crush", "a", None) in events(state)


@pytest.mark.parametrize("shape", [{}, {"size": None, "radius": 19}])
def test_a_walker_climbs_a_rotated_box_onto_a_ledge(solver, shape):
    world = boxed([*ROUGH_FLOOR, RAMP, [192, 0, 0, 400, 96, 64]], PLAYER | shape, solver=solver)
    way = trace(world, 70, a={"move": [1, 0, 0]})
    assert all(body.on_ground for body in way) and way[-1].position[0] > 220 and way[-1].position[1] == near(115)


@pytest.mark.parametrize("rotation", [None, [0, 1, 0, 3]])
def test_a_one_way_box_is_only_its_top(solver, rotation):
    ledge = {"box": [-20, 34, 0, 72, 16, 64], "one_way": True, "rotation": rotation}
    world = boxed([*ROUGH_FLOOR, ledge], PLAYER, solver=solver)
    assert after(world).position[1] == 19 and not is_solid(world, (16, 40, 32))
    assert after(world, 60, a={"jump": True}).position[1] == near(69)
    assert ray(world, (16, 90, 16), (16, 0.5, 16)).point == near((16, 50, 16))
    assert ray(world, (16, 1, 16), (16, 90, 16)) is None
    assert after(world, 60, a={"drop": True}).position[1] == 19


def test_a_body_deep_in_a_terrain_comes_out_on_top():
    random = Random(1)
    columns = [[x, -900, z, 1, 900 + random.randint(0, 2), 1] for x in range(-60, 60) for z in range(-60, 60)]
    world = boxed([*columns, [50, 0, 50, 1, 500, 1]], {"id": "a", "size": [4, 4, 4], "position": [0, -40, 0]})
    assert after(world).position == near((0, 4, 0))


@for_random_scenes
def test_no_body_ends_a_tick_inside_a_box_and_coasting_changes_nothing(random):
    solids = [{"box": [8 * part for part in random_box(random, 8, 3)]} for _ in range(10)]
    solids += [{"box": [8 * part for part in random_box(random, 8)], "rotation": [random.gauss(0, 1)] * 3 + [1]}]
    body = random_body(random)
    world = boxed(room(SIDE) + solids, body, solver=random.choice(["swept", "axis"]))
    swept = world.clone()
    swept.simulation.scene.table.record.settings.sweeps_all = True
    shapes = [
        oracle.body(
            {"position": np.add(solid["box"][:3], np.divide(solid["box"][3:], 2)), "size": solid["box"][3:]} | solid
        )
        for solid in solids
    ]
    for _ in range(6):
        inputs = random_input(random, body)
        position = world.step(8, inputs=inputs).bodies["a"].position
        swept.step(8, inputs=inputs)
        assert world.hash() == swept.hash()
        assert max(oracle.depth(oracle.body(body, position), shape) for shape in shapes) < 1e-7


def first_seal(cells, start, step):
    """The first fraction near which every ray close beside this one passes through a solid cell."""
    moving = np.flatnonzero(step)
    padded = np.pad(cells, 8)
    offsets = np.random.default_rng(0).normal(0, 1e-5, (400, 3))
    crossings = np.sort(-offsets[:, moving] / step[moving])  # of the planes through a corner, were it at fraction 0
    times = np.column_stack(
        [crossings[:, 0] - 1e-5, (crossings[:, 1:] + crossings[:, :-1]) / 2, crossings[:, -1] + 1e-5]
    )
    planes = {(plane - start[axis]) / step[axis] for axis in moving for plane in range(len(cells) + 1)}
    for fraction in sorted(plane for plane in planes if 0 < plane <= 1):
        points = start + offsets[:, None] + step * (fraction + times[:, :, None])
        if padded[tuple(np.floor(points).astype(int).T + 8)].any(axis=0).all():
            return fraction
    return math.inf


@for_random_scenes
def test_rays_along_seams_and_through_corners_agree_with_sampling(random):
    cells = np.array([random.random() < 0.35 for _ in range(64)]).reshape(4, 4, 4)
    world = boxed(unit_boxes(cells), gravity=random.choice([Y_UP, Z_UP, X_UP]))
    for _ in range(8):
        through = np.array([random.randint(1, 7) / 2 if random.random() < 0.3 else random.randint(1, 3) for _ in "xyz"])
        step = 6.0 * np.array(
            random.choice([way for way in itertools.product((-1, -0.5, 0, 0, 1), repeat=3) if 1 in way])
        )
        start = through - step
        step = 2 * step
        hit = ray(world, start.tolist(), (start + step).tolist())
        expected = first_seal(cells, start, step)
        assert (hit.fraction if hit else math.inf) == pytest.approx(expected)
        if hit:
            assert hit.body is None and not hit.inside and np.dot(hit.normal, step) < 0
            corners = np.array(list(itertools.product((-0.1, 0.1), repeat=3))) * (1 - np.abs(hit.normal)) + hit.point
            front, back = (np.floor(corners + side * np.array(hit.normal)).astype(int) + 1 for side in (0.1, -0.1))
            assert (np.pad(cells, 1)[tuple(back.T)] & ~np.pad(cells, 1)[tuple(front.T)]).any()  # it is a real face


@for_random_scenes
def test_a_point_is_inside_if_all_cells_round_it_are_solid(random):
    cells = np.array([random.random() < 0.85 for _ in range(27)]).reshape(3, 3, 3)
    world = boxed(unit_boxes(cells))
    points = np.array(list(itertools.product(np.arange(0, 3.5, 0.5), repeat=3)))
    ways = np.array(list(itertools.product((-0.1, 0.1), repeat=3)))
    expected = np.pad(cells, 1)[tuple(np.floor(points[:, None] + ways).astype(int).T + 1)].all(axis=0)
    found = world.query(*({"type": "point", "position": point} for point in points.tolist()))
    assert list(map(bool, found)) == world.cast_rays(points, points + 1).inside.tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(8))
def test_rays_and_sweeps_among_rotated_boxes_agree_with_the_oracle(seed):
    random = Random(seed)
    solids = [{"box": [random.uniform(4, 16) for _ in range(6)]} for _ in range(3)]
    solids = [solid | {"rotation": [random.gauss(0, 1) for _ in range(4)]} for solid in solids[:2]] + solids[2:]
    start = [random.uniform(-30, -20), random.uniform(8, 24), 14]
    end = [60, random.uniform(8, 24), 16]
    shape = random.choice([{}, random_shape(random, 3, 8)])
    (hits,) = boxed(solids).query({"type": "sweep" if shape else "ray", "from": start, "to": end, **shape})
    expected = min(
        oracle.impact(
            oracle.body(shape, start),
            np.subtract(end, start).tolist(),
            oracle.body(
                {"size": solid["box"][3:]} | solid, np.add(solid["box"][:3], np.divide(solid["box"][3:], 2)).tolist()
            ),
        )
        for solid in solids
    )
    assert (hits[0].fraction if hits else math.inf) == near(expected, 1e-6)


def test_rays_at_a_flat_surface_of_many_boxes():
    world = boxed(ROUGH_FLOOR)
    for start in (32, 16, 32), (16, 16, 16), (48, 16, 32):
        hit = ray(world, start, np.add(start, 2 * np.subtract((32, 0, 32), start)).tolist())
        assert (hit.body, hit.fraction, hit.point, hit.normal) == (None, 0.5, (32, 0, 32), (0, 1, 0))
    assert ray(world, (-9, 0, 16), (400, 0, 16)) is None and ray(world, (32, 0, 32), (40, 9, 32)) is None
    into = ray(world, (32, 0, 32), (40, -9, 32))
    assert (into.fraction, into.inside, into.normal) == (0, False, (0, 1, 0))
    assert ray(world, (-16, -8, 16), (400, -8, 16)).point == (0, -8, 16)


def test_the_seams_of_boxes_with_bodies_and_with_a_floor_plan_are_sealed():
    wall = {"id": "wall", "size": [200, 16, 16], "position": [0, 8, 8], "movability": "immovable"}
    world = boxed([[0, 0, 16, 16, 16, 16]], wall)
    assert ray(world, (-200, 8, 16), (200, 8, 16)).point == near((0, 8, 16))
    world = boxed([[0, 16, 0, 16, 16, 16], {"rect": [-100, 0, 200, 16]}])
    assert ray(world, (-200, 16, 8), (200, 16, 8)).point == (0, 16, 8) and is_solid(world, (8, 16, 8))
    world = boxed([[-100, 16, 0, 200, 16, 16], {"rect": [0, 0, 16, 16]}])
    assert ray(world, (-200, 16, 8), (200, 16, 8)).point == (0, 16, 8)


def test_a_floor_plan_stands_on_a_box():
    world = boxed(
        [{"rect": [64, 0, 16, 64]}, [0, 0, -16, 80, 64, 16]], PLAYER | {"position": [16, 32, 40]}, gravity=Z_UP
    )
    body = after(world, 60, a={"move": [1, 0, 0]})
    assert body.position == (56, 32, 8) and body.on_ground and body.on_wall


def test_overlap_and_nearest_see_boxes():
    world = boxed(ROUGH_FLOOR)
    sunk, resting, buried, nearest = world.query(
        {"type": "overlap", "position": [32, 3, 32], "radius": 4},
        {"type": "overlap", "position": [32, 4, 32], "size": [8, 8, 8]},
        {"type": "overlap", "position": [32, -8, 32], "size": [2, 2, 2]},
        {"type": "nearest", "position": [32, 500, 30]},
    )
    assert [hit.body for hit in sunk] == [hit.body for hit in buried] == [None] and resting == []
    assert (nearest[0].body, nearest[0].point, nearest[0].distance) == (None, (32, 0, 30), 500)
    assert ray(world, (8, 9, 8), (8, -9, 8), mask="default") is None


def test_copies_keep_the_boxes():
    world = boxed([*ROUGH_FLOOR, RAMP, {"box": [0, 60, 0, 32, 4, 64], "one_way": True}], PLAYER)
    world.step(5, inputs={"a": {"move": [1, 0, 0], "jump": True}}, erase=[[16, -8, 0, 16, 8, 20]])
    copies = [world.clone(), World.from_snapshot(world.snapshot()), pickle.loads(pickle.dumps(world)), World()]
    copies[-1].restore(world.snapshot())
    batch = Batch([world] * 3)
    batch.step(40)
    for twin in world, *copies:
        twin.step(40)
        assert (twin.hash(), twin.report, twin.boxes.tobytes()) == (world.hash(), world.report, world.boxes.tobytes())
    assert batch.world(2).hash() == world.hash()
    copies[1].reset()
    assert is_solid(copies[1], (20, -4, 8)) and not is_solid(world, (20, -4, 8))
