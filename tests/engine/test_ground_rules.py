"""The five ground rules, in random scenes, against the oracle."""

import hashlib
import itertools
import math
from collections import Counter
from random import Random

import oracle
from scenes import (
    ROOM,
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
    random_solids,
    trace,
    walls,
)
from sweptbox import Batch, World

TOUCH = 1e-6


def depth_in(shape, solids):
    return max(oracle.depth(shape, solid) for solid in solids)


@for_random_scenes
def test_a_body_slides_through_a_gap_of_exactly_its_size(random):
    shift = random.choice([0, 0.1, 1e6 + 0.3])
    size = random.uniform(0.01, 30)
    shape = random.choice([{"size": [size, size]}, {"radius": size / 2}])
    body = {"id": "a", "position": [shift, shift + size / 2], "velocity": [240, 0], **shape}
    solids = [[shift - 50, shift + size, 400, 7.7], [shift + 40, shift - 3.3, 100, 3.3]]
    path = trace(make(body, solids=solids, g=2400, solver=random.choice(["swept", "axis"])), 50)
    assert all(state.on_ground and not state.on_wall for state in path)
    assert path[-1].position == near([shift + 200, shift + size / 2], 1e-7)


@for_random_scenes
def test_nothing_passes_through_its_solids_or_is_pushed_into_them(random):
    options = random_settings(random)
    shift = random.choice([0, 0, 1e6])
    dimensions = options["dimensions"]
    level = walls(0.5, shift) + random_solids(random, 6, shift)
    rocks = [
        {"position": random_place(random, dimensions, shift=shift), **random_shape(random, dimensions, 32, 0.5)}
        for _ in range(3)
    ]
    solids = [oracle.solid(solid, dimensions) for solid in level] + [oracle.body(rock) for rock in rocks]
    movers = [random_mover(random, dimensions, shift) for _ in range(8)]
    movers = [mover for mover in movers if depth_in(oracle.body(mover), solids) <= 0]
    world = make(*movers, *(rock | {"movability": "immovable"} for rock in rocks), solids=level, **options)
    for _ in range(8):
        world.step(random.choice([1, 1, 10]), inputs=random_inputs(random, world))
        for mover, position in zip(movers, world.positions.tolist(), strict=False):
            assert all(0 < part - shift < ROOM for part in position[:2])
            assert (
                abs(position[-1] - shift * (dimensions == 2)) > 5000
                or depth_in(oracle.body(mover, position), solids) < TOUCH
            )


@for_random_scenes
def test_flush_solids_have_no_joints(random):
    """A floor of tiles and immovables of any depth, level or sloping, is crossed like one piece."""
    slope = random.choice([0, 0, 0.5, -1])
    solver = random.choice(["swept", "axis"])
    ends = list(itertools.accumulate((random_number(random, 1, 24) for _ in range(80)), initial=-40))
    ends.append(max(ends[-1] + 1, 400))
    solids = []
    blocks = []
    across = math.hypot(1, slope)
    for left, right in itertools.pairwise(ends):
        thickness = random_number(random, 1, 16)
        middle = (left + right) / 2
        if random.random() < 0.5:
            bottom = max(left * slope, right * slope) + thickness
            solids.append({"polygon": [[left, left * slope], [right, right * slope], [right, bottom], [left, bottom]]})
        else:
            position = [middle - slope * thickness / 2 / across, middle * slope + thickness / 2 / across]
            size = [(right - left) * across, thickness]
            rotation = math.degrees(math.atan(slope))
            blocks.append({"position": position, "size": size, "rotation": rotation, "movability": "immovable"})
    whole = {"polygon": [[-40, -40 * slope], [400, 400 * slope], [400, 500], [-40, 500]]}
    walker = {"id": "a", "position": [0, -50], "controller": {"speed": 240}, **random_shape(random, 2, turned=0)}
    paths = []
    for world in (
        make(walker, *blocks, solids=solids, g=2400, solver=solver),
        make(walker, solids=[whole], g=2400, solver=solver),
    ):
        world.step(30)
        paths.append(trace(world, 60, a={"move": [1, 0]}))
    for pieces, one in zip(*paths, strict=True):
        assert pieces.position == near(one.position, TOUCH) and pieces.on_ground and not pieces.on_wall
    assert paths[0][-1].position[0] == near(240, TOUCH)


def test_the_shortest_way_out_may_be_longer_than_a_flat_body_is_high():
    world = make(
        {"id": "a", "position": (156, 16), "size": (16, 4)}, solids=[{"polygon": [[157, 12], [181, 20], [157, 20]]}]
    )
    assert world.step().bodies["a"].position == near((156, 10))


@for_random_scenes
def test_a_buried_body_leaves_by_the_shortest_way(random):
    level = random_solids(random, 14)
    rocks = [{"position": random_place(random, 2), **random_shape(random, 2, 40, 0.5)} for _ in range(3)]
    solids = [oracle.solid(solid) for solid in level] + [oracle.body(rock) for rock in rocks]
    body = {"id": "a", "position": random.choice(solids).corners[0], **random_shape(random, 2)}
    body["position"] = [part + random_number(random, -8, 8) for part in body["position"]]
    state = make(body, *(rock | {"movability": "immovable"} for rock in rocks), solids=level).step()
    start = body["position"]
    end = state.bodies["a"].position
    shape = oracle.body(body)
    distance = math.dist(end, start)
    in_the_open = depth_in(oracle.body({"position": start, "radius": TOUCH}), solids) < 1.5 * TOUCH
    if state.events:
        assert in_the_open and distance == 0 and {event.type for event in state.events} == {"crush"}
        return
    assert depth_in(oracle.body(body, end), solids) < TOUCH
    close = [solid for solid in solids if oracle.depth(shape, solid) > -distance]
    for degrees, share in itertools.product(range(0, 360, 5), (0.5, 0.99)) if distance else ():
        way = oracle.rotate((distance, 0), degrees)
        if depth_in(shape.moved(way, share), close) <= 0:  # a shorter way must take its centre through a solid
            line = {
                "position": oracle.add(start, way, share / 2),
                "size": [distance * share, TOUCH],
                "rotation": degrees,
            }
            assert in_the_open and depth_in(oracle.body(line), close) > TOUCH


@for_random_scenes
def test_the_split_of_ticks_snapshots_and_batches_change_no_bit(random):
    whole = busy_world(random)
    whole.step(0, inputs=random_inputs(random, whole))
    split = whole.clone()
    batch = Batch([whole] * 3, threads=2)
    reported = []
    for _ in range(12):
        split = World.from_snapshot(split.snapshot())
        reported += split.step().events
    assert whole.step(12).events == reported
    batch.step(12)
    assert whole.hash() == split.hash() == batch.world(0).hash() == batch.world(2).hash()


@for_random_scenes
def test_among_movers_slopes_and_triggers_every_enter_has_one_exit(random):
    world = busy_world(random)
    open_pairs = Counter()
    for round in range(12):
        if round == 11:
            for id in world.ids:
                world.remove(id)
        elif round % 3 == 2:
            changes = [
                {"mask": "level"},
                {"active": False},
                {"position": random_place(random, world.settings.dimensions)},
            ]
            world.update(random.choice(world.ids), **random.choice(changes))
        for event in world.step(4, inputs=random_inputs(random, world)).events:
            open_pairs[event.body, event.other] += {"enter": 1, "exit": -1}.get(event.type, 0)
            assert open_pairs[event.body, event.other] in (0, 1)
    assert not any(open_pairs.values())


@for_random_scenes
def test_among_movers_slopes_and_triggers_only_a_crushed_body_is_inside_a_solid(random):
    world = busy_world(random)
    for _ in range(6):
        world.step(4, inputs=random_inputs(random, world))
        crushed = {(event.body, event.other) for event in world.step().events if event.type == "crush"}
        bodies = {id: body for id, body in world.bodies().items() if body.active}
        shapes = {id: oracle.body(body.model_dump()) for id, body in bodies.items()}
        solids = [id for id, body in bodies.items() if body.movability == "immovable" and not body.trigger]
        for id in [id for id, body in bodies.items() if body.movability != "immovable"][:8]:
            for solid in solids:
                assert (oracle.depth(shapes[id], shapes[solid]) > TOUCH) <= ((id, solid) in crushed)
            assert all(0 < part < ROOM for part in bodies[id].position[:2])


def test_the_bits_are_the_same_on_every_machine():
    hashes = []
    for seed in range(6):
        world = busy_world(Random(seed))
        state = world.step(120, inputs=random_inputs(Random(seed), world))
        bodies = [(id, body.position, body.velocity, body.on_ground) for id, body in state.bodies.items()]
        results = bodies, state.events  # repr gives every bit of a float
        hashes.append(hashlib.sha256(repr(results).encode()).hexdigest()[:8])
    assert " ".join(hashes) == "19f74adc ced7fa5b 89708fec 81073188 8f73a481 12744ba7"
