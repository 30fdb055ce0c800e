"""What is derived to save time changes no bit: clearances, sleep, and the indexes that edits amend."""

from random import Random

import numpy as np
import pytest

from scenes import (
    GROUND,
    box,
    busy_world,
    for_random_scenes,
    make,
    near,
    random_inputs,
    random_mover,
    random_number,
    random_place,
    random_settings,
    random_shape,
    walls,
)


def table_of(world):
    return world.simulation.scene.table


def open_world(random):
    """Flat floors and much free space, so that most bodies coast most of the time."""
    options = random_settings(random) | {"max_fall_speed": random.choice([None, 200])}
    dimensions = options["dimensions"]
    shift = random.choice([0, 0, -80, 1e6])
    solids = walls(400, shift) + [
        {"rect": [*random_place(random, 2, 0, shift), random_number(random, 8, 80, 8), 8], "one_way": one_way}
        for one_way in (False, False, True)
    ]
    bodies = []
    for _ in range(6):
        fields = {"position": random_place(random, dimensions, shift=shift), "movability": "immovable"}
        fields |= {"trigger": random.random() < 0.5, "once": random.random() < 0.3}
        if random.random() < 0.15:
            fields["path"] = {"points": [random_place(random, dimensions, shift=shift)], "speed": 60}
        bodies.append(fields | random_shape(random, dimensions, 40))
    for _ in range(random.choice([3, 30])):
        mover = random_mover(random, dimensions, shift) | {"gravity_scale": random.choice([1, 1, 1, 0, -1, 1e-9])}
        mover["velocity"] = [random_number(random, -240, 240, 120) for _ in range(dimensions)]
        mover |= random.choice([{}, {"layer": "loner", "mask": ["level", "default"]}])
        extras = [{"damping": 0.1}, {"acceleration": [-120] * dimensions}, {"trigger": True}]
        bodies.append(mover | random.choice([{}, {}, {}, *extras]))
    return make(*bodies, solids=solids, **options)


def random_zone(random, dimensions):
    values = [
        {"gravity_scale": random.choice([0, 0.3, -1])},
        {"damping": 0.2},
        {"acceleration": [random.choice([0, 200, -200]) for _ in range(dimensions)]},
        {"controller": {"speed": 60, "step_up": 4}},
        {"gravity_scale": 0, "grab": True},
    ]
    return random.choice(values) | random.choice(values)


def zoned_world(random):
    """An open world with zones of all sizes. In half of them nothing else moves, and no movers meet."""
    world = open_world(random)
    dimensions = world.settings.dimensions
    shift = world.edges.min() + 400
    kinds = [{}, {}, {}, {"once": True}, {"movability": "movable", "mask": ["level", "loner"]}]
    if random.random() < 0.5:
        for id, body in world.bodies().items():
            world.update(id, path=None, velocity=body.velocity if not body.path else None, layer="loner", mask="level")
    else:
        kinds.append({"path": {"points": [random_place(random, dimensions, shift=shift)], "speed": 60}})
    for _ in range(random.choice([1, 5])):
        fields = {"position": random_place(random, dimensions, shift=shift), "events": random.random() < 0.5}
        fields |= random_shape(random, dimensions, random.choice([60, 300])) | random.choice(kinds)
        world.add(fields | {"trigger": True, "zone": random_zone(random, dimensions)})
    return world


def random_edit(random, world):
    dimensions = world.settings.dimensions
    id = random.choice(world.ids)
    moved = np.add(world.body(id).position, [random_number(random, -20, 20) for _ in range(dimensions)]).tolist()
    if world.body(id).zone and random.random() < 0.5:
        return id, {"zone": random_zone(random, dimensions), "events": random.random() < 0.5}
    return id, random.choice([{"position": moved}, {"active": False}, {"active": True}, {"mask": "level"}, {}])


def heap_world(random):
    """Heaps that fall asleep, with walkers, patrols and lifts that come to disturb them."""
    options = random_settings(random) | {"dt": 1 / 60}
    dimensions = options["dimensions"]
    options["gravity"] = [0, 2400, 0][:dimensions]
    kinds = [{"radius": 4}, {"size": [8] * dimensions}, {"size": [6] * dimensions}]
    shapes = random.sample(kinds, random.randint(1, 2))
    bodies = []
    for left in random.sample(range(10, 150, 35), 3):
        for number in range(random.choice([3, 16])):
            position = [left + number % 2 * 9 + random_number(random, -1, 1, 1), 155 - number // 2 * 9, 0][:dimensions]
            fields = {"position": position, "events": random.random() < 0.2, "once": random.random() < 0.02}
            bodies.append(fields | random.choice(shapes))
    patrol = {"speed": random.choice([20, 200]), "patrol": {"move": [1, 0, 0][:dimensions]}}
    path = {"points": [random_place(random, dimensions)], "speed": random.choice([20, 100])}
    visitors = [
        {"controller": {"speed": 100}},
        {"controller": patrol},
        {"controller": patrol, "mask": "level", "layer": "loner"},
        {"movability": "immovable", "size": [40, 4, 40][:dimensions], "path": path},
    ]
    for visitor in random.sample(visitors, random.randint(0, 3)):
        position = [random_number(random, 20, 140), random_number(random, 10, 60), 0][:dimensions]
        bodies.append({"position": position, "size": [8] * dimensions} | visitor)
    return make(*bodies, solids=[*walls(400), [30, 70, 60, 4]], **options)


def lift_world(random):
    """Bodies among many slow lifts, which carry them into walls and along those."""
    options = random_settings(random) | {"dt": 1 / 60}
    dimensions = options["dimensions"]
    options["gravity"] = [0, 2400, 0][:dimensions]
    bodies = []
    for _ in range(random.choice([3, 30])):
        place = random_place(random, dimensions)
        velocity = [random.choice([0, 1e-8, 12, -12, 60, -60]) for _ in range(dimensions)]
        size = [40, 4, 40][:dimensions]
        bodies.append({"position": place, "size": size, "velocity": velocity, "movability": "immovable"})
        rider = random.choice([{"radius": 4}, {"size": [8] * dimensions}])
        rider |= random.choice([{}, {"controller": {"speed": 40}}, {"response": "bounce"}, {"events": True}])
        rider |= {"position": [place[0], place[1] - 6, *place[2:]], "layer": "rider"}
        bodies.append(rider | random.choice([{}, {"mask": ["level", "default"]}]))
    pillars = [[random_number(random, 0, 160), random_number(random, 0, 160), 8, 40] for _ in range(5)]
    return make(*bodies, solids=[*walls(400), *pillars], **options)


def assert_coasting_equals_sweeping(scene, random):
    coasting = scene(random)
    sweeping = coasting.clone()
    table_of(sweeping).records["settings"]["sweeps_all"] = True
    for _ in range(12):
        ticks = random.choice([1, 5, 30])
        inputs = random_inputs(random, coasting)
        assert coasting.step(ticks, inputs=inputs).events == sweeping.step(ticks, inputs=inputs).events
        assert coasting.hash() == sweeping.hash()
        if coasting.ids and random.random() < 0.3:
            id, changes = random_edit(random, coasting)
            coasting.update(id, **changes)
            sweeping.update(id, **changes)


@pytest.mark.parametrize(
    "scene", [open_world, busy_world, pytest.param(zoned_world, marks=pytest.mark.slow), heap_world, lift_world]
)
@for_random_scenes
def test_coasting_and_sleeping_change_no_bit(scene, random):
    assert_coasting_equals_sweeping(scene, random)


@pytest.mark.parametrize("seed", [427, 2588], ids=["a rider leaves no link", "noise in a still group pushes nothing"])
def test_coasting_and_sleeping_change_no_bit_in_rare_scenes(seed):
    assert_coasting_equals_sweeping(busy_world, Random(seed))


@for_random_scenes
def test_what_is_amended_after_edits_equals_what_is_derived_anew(random):
    amended = open_world(random)
    dimensions = amended.settings.dimensions
    corner = amended.edges.min() + 400
    crumbs = [np.add(random_place(random, dimensions), [corner, corner, 0][:dimensions]) for _ in range(60)]
    amended.add_many({"radius": 2, "trigger": True, "once": True}, crumbs[:40])
    amended.add_many({"size": [4] * dimensions, "movability": "immovable"}, crumbs[40:])
    anew = amended.clone()
    for _ in range(30):
        id, changes = random_edit(random, amended)
        changes |= random.choice([{}, {}, {"trigger": False}, {"movability": "immovable", "velocity": None}])
        added = amended.body(random.choice(amended.ids)).model_dump(exclude={"id"})
        removes = random.random() < 0.3
        ray = {"type": "ray", "from": random.choice(crumbs), "to": random.choice(crumbs), "all": True, "triggers": True}
        for world in (amended, anew):
            world.update(id, **changes)
            world.remove(id) if removes else world.add(added)
        table_of(anew).records["cache"]["stale"] = True
        assert amended.query(ray) == anew.query(ray)
        assert amended.step(3).events == anew.step(3).events and amended.hash() == anew.hash()


@pytest.mark.parametrize("shape", [{"size": [8, 8]}, {"radius": 4}, {"size": [8, 8], "rotation": 30}])
@pytest.mark.parametrize("fields", [{}, {"controller": {}}, {"response": "bounce", "restitution": 0}])
@pytest.mark.parametrize("height", [10, 4000])
def test_bodies_coast_in_the_air_and_on_flat_ground_among_triggers(solver, shape, fields, height):
    coin = box("coin", 900, -20, 8, 8, trigger=True)
    body = {"position": [0, -height], "velocity": [60, 0], **shape, **fields}
    world = make(body, coin, solids=[GROUND], g=900, solver=solver)
    world.step(30)
    clearance = table_of(world)["cache.clearances"]
    assert (clearance["low"][0, 0] <= world.positions[0]).all() and (
        world.positions[0] <= clearance["high"][0, 0]
    ).all()


@pytest.mark.parametrize("shape", [{"size": [900, 900]}, {"radius": 450}, {"size": [900, 900], "rotation": 30}])
@pytest.mark.parametrize("events", [False, True])
@pytest.mark.parametrize("height", [10, 300])
def test_bodies_coast_in_a_zone_until_it_changes(solver, shape, events, height):
    water = {"id": "water", "trigger": True, "events": events, "zone": {"gravity_scale": 0.3}, **shape}
    world = make(box("a", -4, -height, 8, 8, velocity=[60, 0]), water, solids=[GROUND], g=900, solver=solver)
    world.step(30)
    clearance = table_of(world)["cache.clearances"]
    assert (clearance["low"][0, 0] <= world.positions[0]).all()
    assert (world.positions[0] <= clearance["high"][0, 0]).all()
    state = world.step(update={"water": {"zone": {"acceleration": [60, 0]}}})
    assert state.bodies["a"].velocity[0] == pytest.approx(61)


@pytest.mark.parametrize("shape", [{"size": [8, 8]}, {"radius": 4}])
def test_a_heap_sleeps_until_something_comes_near_it(solver, shape):
    world = make(solids=[GROUND], g=900, solver=solver)
    world.add_many(shape, [(left + n % 5 * 9 + n / 40, -5 - n // 5 * 9) for left in (0, 300) for n in range(30)])
    world.step(120)
    asleep = table_of(world)["cache.clearances"]["island"][0, :60] > 0
    assert asleep.all() and table_of(world).record.cache.at_rest
    world.add(box("a", -40, -8, 8, 8, velocity=[60, 0]))
    world.step(40)
    asleep = table_of(world)["cache.clearances"]["island"][0, :60] > 0
    assert asleep[30:].all() and not asleep[0] and world.positions[0, 0] > 0


def test_riders_and_patrols_coast(solver):
    lift = box("lift", -50, -100, 100, 8, velocity=[30, -20], movability="immovable")
    patrol = box("b", 200, -8, 8, 8, controller={"speed": 40, "patrol": {"move": [1, 0]}})
    world = make(box("a", 0, -108, 8, 8), patrol, lift, solids=[GROUND], g=900, solver=solver)
    world.step(30)
    clearance = table_of(world)["cache.clearances"]
    assert (clearance["low"][0, :2] <= world.positions[:2]).all()
    assert (world.positions[:2] <= clearance["high"][0, :2]).all()


def test_a_rider_coasts_while_its_lift_holds_it_against_a_wall(solver):
    lift = box("lift", -50, -100, 100, 8, velocity=[30, -20], movability="immovable")
    world = make(box("a", 0, -108, 8, 8), lift, solids=[[10, -200, 8, 200]], g=900, solver=solver)
    assert world.step(30).bodies["a"].position == near([6, -114])
    clearance = table_of(world)["cache.clearances"]
    assert clearance["low"][0, 0, 0] == clearance["high"][0, 0, 0] == 6


def test_a_patrol_sees_the_sleeping_crates_ahead_of_it():
    crates = [box(None, 11 * number, -8, 8, 8) for number in range(30)]
    patrol = box("a", 0, -16, 8, 8, controller={"speed": 60, "patrol": {"move": [1, 0]}})
    world = make(patrol, *crates, solids=[GROUND], g=900)
    world.step(200)
    assert world.positions[0] == near([204, -12], 1e-6)
