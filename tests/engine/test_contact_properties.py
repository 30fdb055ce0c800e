"""What holds for contacts in any scene: stillness, symmetry, riding, and a way out."""

import math

import oracle
from scenes import (
    ROOM,
    after,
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

TOUCH = 1e-6
LIDS = [
    {"position": [ROOM / 2, ROOM / 2, z], "size": [4 * ROOM, 4 * ROOM, 40], "movability": "immovable"}
    for z in (-50, 50)
]


class Cave:
    """A closed room with slopes, ledges and rocks, and movers that are free of them and ignore each other."""

    def __init__(self, random, options, movers):
        self.options = options
        dimensions = options["dimensions"]
        ledges = [solid | {"one_way": True} for solid in random_solids(random, 2)]
        firm = walls(400) + random_solids(random, 8)
        self.rocks = [
            {"position": random_place(random, dimensions), **random_shape(random, dimensions, 48, 0.7)}
            | {"movability": "immovable"}
            for _ in range(5)
        ] + LIDS * (dimensions == 3)
        self.level = firm + ledges
        self.solids = [oracle.solid(solid, dimensions) for solid in firm] + [oracle.body(body) for body in self.rocks]
        self.movers = [
            mover | {"id": f"m{number}", "layer": "mover", "mask": ["level", "default"]}
            for number, mover in enumerate(movers)
            if self.depth(mover) <= 0
        ]

    def depth(self, body, position=None):
        return max(oracle.depth(oracle.body(body, position), solid) for solid in self.solids)

    def world(self):
        return make(*self.rocks, *self.movers, solids=self.level, **self.options)


def falling(random):
    options = random_settings(random)
    return options | {"gravity": [0, 2400, 0][: options["dimensions"]], "dt": 1 / 60}


def random_walker(random, dimensions):
    controller = {"step_up": random.choice([0, 0, 6]), "speed": random.choice([60, 240])}
    return {"position": random_place(random, dimensions), "controller": controller, **random_shape(random, dimensions)}


def gentle(random, dimensions):
    mover = random_mover(random, dimensions)
    return mover | {"velocity": [max(-240, min(part, 240)) for part in mover["velocity"]]}


@for_random_scenes
def test_a_scene_at_rest_stays_still(random):
    options = falling(random)
    dimensions = options["dimensions"]
    movers = [random_walker(random, dimensions) for _ in range(6)]
    for _ in range(4):  # damped, since there is no friction to end a slide
        movers.append(
            {"position": random_place(random, dimensions), "damping": 0.3, **random_shape(random, dimensions)}
        )
    cave = Cave(random, options, movers)
    world = cave.world()
    pressed = {"move": [random.choice([-1, 0, 1]), 0, 0][:dimensions]}
    world.step(1800, inputs={mover["id"]: pressed for mover in cave.movers if "controller" in mover})
    rest = world.positions
    for _ in range(5):
        world.step()
        assert world.positions == near(rest, TOUCH)


@for_random_scenes
def test_no_walker_is_trapped(random):
    options = falling(random)
    dimensions = options["dimensions"]
    cave = Cave(random, options, [random_walker(random, dimensions) for _ in range(8)])
    world = cave.world()
    rest = world.step(600).bodies
    jumped = world.step(inputs={mover["id"]: {"jump": True} for mover in cave.movers}).bodies
    for mover in cave.movers:
        body = rest[mover["id"]]
        assert body.on_ground
        if cave.depth(mover, oracle.add(body.position, (0, -1e-3, 0)[:dimensions])) < 1e-8:
            assert jumped[mover["id"]].position != body.position


def mirrored(fields):
    """A body or a solid, reflected in the plane x = 0."""
    image = dict(fields)
    for name in {"position", "velocity", "move"} & set(fields):
        image[name] = [-fields[name][0], *fields[name][1:]]
    if "rect" in fields:
        image["rect"] = [-fields["rect"][0] - fields["rect"][2], *fields["rect"][1:]]
    if "polygon" in fields:
        image["polygon"] = [[-x, y] for x, y in fields["polygon"]]
    if isinstance(turn := fields.get("rotation"), list):
        image["rotation"] = [turn[0], -turn[1], -turn[2], turn[3]]
    elif turn:
        image["rotation"] = -turn
    return image


@for_random_scenes
def test_a_mirrored_scene_gives_the_mirrored_result(random):
    options = falling(random)
    cave = Cave(random, options, [gentle(random, options["dimensions"]) for _ in range(6)])
    # An exact tie between left and right has no symmetric answer.
    cave.movers = [mover | {"position": [part + 1e-3 for part in mover["position"]]} for mover in cave.movers]
    cave.movers = [mover for mover in cave.movers if cave.depth(mover) <= 0]
    world = cave.world()
    image = make(*map(mirrored, cave.rocks + cave.movers), solids=list(map(mirrored, cave.level)), **options)
    for _ in range(4):
        inputs = random_inputs(random, world)
        world.step(5, inputs=inputs)
        image.step(5, inputs={id: mirrored(input) for id, input in inputs.items()})
        assert image.positions * [-1, 1, 1][: options["dimensions"]] == near(world.positions, 1e-4)


@for_random_scenes
def test_the_order_of_creation_does_not_matter(random):
    options = falling(random)
    dimensions = options["dimensions"]
    cave = Cave(random, options, [gentle(random, dimensions) for _ in range(6)])
    for rock in cave.rocks[:2]:
        rock["velocity"] = [random_number(random, -60, 60, 30) for _ in range(dimensions)]
    bodies = [{"id": f"r{number}"} | body for number, body in enumerate(cave.rocks + cave.movers)]
    worlds = [make(*order, solids=cave.level, **options) for order in (bodies, random.sample(bodies, len(bodies)))]
    crushed = set()
    for _ in range(4):
        inputs = random_inputs(random, worlds[0])
        one, other = (world.step(5, inputs=inputs) for world in worlds)
        crushed |= {event.body for event in one.events if event.type == "crush"}
        for id in set(one.bodies) - crushed:
            assert one.bodies[id].position == near(other.bodies[id].position, 1e-4)


@for_random_scenes
def test_a_rider_stays_on(random):
    options = falling(random)
    dimensions = options["dimensions"]
    tilt = random.choice([0, random.uniform(-45, 45)])
    turn = tilt if dimensions == 2 else [0, 0, math.sin(math.radians(tilt / 2)), math.cos(math.radians(tilt / 2))]
    platform = {"id": "deck", "size": [300, 8, 300][:dimensions], "rotation": turn, "movability": "immovable"}
    platform["one_way"] = random.random() < 0.5
    rider = {"id": "a", "position": [0, -40, 0][:dimensions], **random_shape(random, dimensions)}
    world = make(platform, rider | random.choice([{}, {"controller": {}}]), **options)
    seat = after(world, 60).position
    stops = [[random_number(random, -300, 300, 100) for _ in range(dimensions)] for _ in range(3)]
    world.update("deck", path={"points": stops, "speed": random.choice([30, 240, 3000])})
    for _ in range(40):
        bodies = world.step(random.choice([1, 7])).bodies
        assert bodies["a"].on_ground
        assert oracle.add(bodies["a"].position, bodies["deck"].position, -1) == near(seat, TOUCH)


@for_random_scenes
def test_movers_that_fly_at_each_other_keep_their_sides(random):
    options = random_settings(random)
    dimensions = options["dimensions"]
    pair = [
        {"id": name, "position": [40 * side, 0, 0][:dimensions], **random_shape(random, dimensions, turned=0)}
        | {"velocity": [-side * random.choice([0, 3000, 1e5]), 0, 0][:dimensions]}
        | {"movability": random.choice(["movable", "lightweight"])}
        for name, side in (("a", -1), ("b", 1))
    ]
    world = make(*pair, **options | {"gravity": None})
    for _ in range(10):
        first, second = world.step().bodies.values()
        assert first.position[0] < second.position[0]
        assert oracle.depth(oracle.body(pair[0], first.position), oracle.body(pair[1], second.position)) < 1e-5


@for_random_scenes
def test_rays_and_points_treat_flush_bodies_as_they_treat_tiles(random):
    dimensions = random.choice([2, 3])
    cells = [(x, y) for x in range(6) for y in range(6) if random.random() < 0.5]
    tiles = [[16 * x, 16 * y, 16, 16] for x, y in cells]
    share = random.randint(0, len(tiles))
    random.shuffle(tiles)
    blocks = [
        {"position": [x + 8, y + 8, 0][:dimensions], "size": [16] * dimensions, "movability": "immovable"}
        for x, y, _, _ in tiles[share:]
    ]
    whole = make(solids=tiles, dimensions=dimensions)
    mixed = make(*blocks, solids=tiles[:share], dimensions=dimensions)
    for _ in range(20):
        point = [8 * random.randint(0, 12), 8 * random.randint(0, 12), 3][:dimensions]
        way = (*random.choice([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1)]), 0)[:dimensions]
        ray = {"type": "ray", "from": oracle.add(point, way, -200), "to": oracle.add(point, way, 200)}
        (expected, inside), (found, also_inside) = (
            world.query(ray, {"type": "point", "position": point}) for world in (whole, mixed)
        )
        assert [hit.point for hit in found] == [near(hit.point) for hit in expected]
        assert bool(inside) == bool(also_inside)


@for_random_scenes
def test_a_walker_crosses_any_stairs_within_its_step(random):
    options = falling(random)
    dimensions = options["dimensions"]
    top = 0
    solids = [[-100, 0, 100, 200]]
    for left in range(0, 400, 40):
        rise = random_number(random, -8, 8, 4)
        lean = random.choice([0, 0, 1, 4])
        corners = [[left, top], [left + lean, top - rise], [left + 40, top - rise], [left + 40, 200], [left, 200]]
        solids.append({"polygon": corners[lean == 0 :]})
        top -= rise
    controller = {"step_up": 8, "speed": random.choice([30, 240, 900])}
    walker = {"id": "a", "position": [-30, -20, 0][:dimensions], "controller": controller}
    world = make(walker | random_shape(random, dimensions, turned=0), solids=solids, **options)
    world.step(30)
    path = trace(world, 60 * 390 // controller["speed"], a={"move": [1, 0, 0][:dimensions]})
    assert all(body.on_ground for body in path) and path[-1].position[0] > 300
