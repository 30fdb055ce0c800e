"""The rays of a sensor give the bits of ray queries. They turn, say what they met, and serve as lines of sight."""

import itertools
import pickle

import numpy as np
import pytest

from sweptbox import Batch, InvalidInput, NotFound, World

EYES = [f"eye_{number}" for number in range(12)]
in_2d_and_3d = pytest.mark.parametrize("dimensions", [2, 3])


def maze(seed, dimensions):
    """Returns a level and bodies on a coarse lattice, so that rays run along faces, and through corners and seams."""
    random = np.random.default_rng(seed)
    shift = (0, 0, 0.1, 3e6)[seed % 4]

    def place(step):
        exact = random.integers(0, 128 // step, 3) * step * (1, 1, 0.125) + shift * (seed % 8 > 3)
        return (exact + random.choice([0, 0, 0, 1e-12, 1e-9, 3e-8, 1e-7, 1.7]) * random.normal(size=3))[:dimensions]

    world = World(dimensions=dimensions, gravity=(0, 900, 0)[:dimensions])
    rows = random.choice(list(" #=/\\"), (8, 8), p=(0.76, 0.15, 0.05, 0.02, 0.02))
    world.load_level("\n".join(["".join(row) for row in rows] + ["#" * 8]))
    if seed % 3 == 0:
        world.edit_level(erase=[(32, 32, 48, 16)], fill=[{"rect": (16, 64, 24, 8)}])
    if seed % 5 == 0 and dimensions == 3:
        world.edit_level(fill=[{"box": (16 * random.integers(7).item(), 48, 0, 32, 16, 8)}])
    if seed % 5 == 1 and dimensions == 3:
        boxes = [{"box": [*place(8).tolist(), *random.integers(1, 4, 3) * 8.0]} for _ in range(30)]
        boxes[0]["one_way"] = True
        if seed % 2:
            boxes[1]["rotation"] = (0, 0.2, 0.1, 1)
        world.load_level({"solids": boxes})
        if seed % 2 == 0:
            world.edit_level(erase=[(32, 32, -8, 32, 16, 16)])
    turned = 30 if dimensions == 2 else (0, 0.3, 0, 1)
    box = {"size": (16,) * dimensions}
    shapes = [box, box, box, {"radius": 8}, {"radius": 4}, box | {"rotation": turned}, box | {"one_way": True}]
    for _ in range(random.integers(16)):
        role = {"movability": ["immovable", "movable"][random.integers(2)], "trigger": random.random() < 0.2}
        world.add(shapes[random.integers(len(shapes))] | role | {"position": place(8).tolist()})
    world.add(*[{"id": id, "radius": 1, "layer": "eye", "position": place(4).tolist()} for id in EYES])
    return world


def directions_in(dimensions):
    lattice = [way for way in itertools.product((-2, -1, 0, 1, 2), repeat=dimensions) if any(way)]
    ways = np.vstack([lattice, np.random.default_rng(0).normal(size=(19, dimensions))])
    return ways / np.linalg.norm(ways, axis=1, keepdims=True)


@in_2d_and_3d
@pytest.mark.parametrize("length", [16, 64, 1000])
def test_rays_give_the_bits_of_queries(dimensions, length):
    worlds = [maze(seed, dimensions) for seed in range(40)]
    directions = directions_in(dimensions)
    options = {"mask": ["level", "default"], "triggers": length == 64}
    rays = Batch(worlds).cast_rays(EYES, directions, length, **options)
    for row, world in enumerate(worlds):
        starts = np.repeat([world.body(id).position for id in EYES], len(directions), axis=0)
        expected = world.cast_rays(starts, starts + np.tile(directions * length, (len(EYES), 1)), **options)
        np.testing.assert_array_equal(rays.fraction[row].ravel(), expected.fraction)
        names = [*world.ids, None, None]
        assert [names[place] for place in rays.body[row].ravel()] == list(expected.body)


@in_2d_and_3d
def test_a_body_sees_where_a_query_meets_nothing(dimensions):
    worlds = [maze(seed, dimensions) for seed in range(16)]
    targets = [*EYES, "body_1", "body_2", "body_3"]
    seen = Batch(worlds, threads=2).sees(EYES[:4], targets * 5)
    assert 0.1 < seen.mean() < 0.9
    for (row, column, place), sees in np.ndenumerate(seen[..., : len(targets)]):
        world, pair = worlds[row], [EYES[column], targets[place]]
        if pair[1] not in world.ids or pair[0] == pair[1]:
            assert sees == (pair[0] == pair[1])
            continue
        start, end = ([world.body(id).position] for id in pair)
        assert sees == np.isinf(world.cast_rays(start, end, exclude=pair).fraction[0])
    np.testing.assert_array_equal(seen, np.tile(seen[..., : len(targets)], 5))


def crossroads(dimensions=2, gravity=(0, 0)):
    def at(*vector):
        return vector[:dimensions]

    world = World(dimensions=dimensions, gravity=gravity)
    world.add({"id": "eye", "radius": 1})
    places = {"east": at(10, 0, 0), "south": at(0, 20, 0), "west": at(-30, 0, 0)}
    if dimensions == 3:
        places |= {"near": (0, 0, 40), "far": (0, 0, -50)}
    world.add(*[{"id": id, "radius": 5, "position": place, "layer": "enemy"} for id, place in places.items()])
    return world


def test_an_angle_turns_the_rays_as_a_rotation_does():
    batch = Batch([crossroads()] * 4)
    rays = batch.cast_rays(["eye"], [(1, 0), (0, 1)], 100, angle=[[0], [90], [-180], [630]])
    assert (rays.fraction[:, 0] * 100).round(9).tolist() == [[5, 15], [15, 25], [25, np.inf], [np.inf, 5]]

    angles = np.random.default_rng(0).uniform(-400, 400, (4, 2))
    turns = np.radians(angles[..., None] + np.arange(0, 360, 10))
    cone = np.radians(np.arange(0, 360, 10))
    turned = batch.cast_rays(["eye", "east"], np.column_stack([np.cos(cone), np.sin(cone)]), 100, angle=angles)
    given = batch.cast_rays(["eye", "east"], 3 * np.stack([np.cos(turns), np.sin(turns)], axis=-1), 100)
    np.testing.assert_allclose(turned.fraction, given.fraction, rtol=1e-9)
    np.testing.assert_array_equal(turned.body, given.body)


@pytest.mark.parametrize(("gravity", "met"), [((0, -9, 0), "far"), ((0, 9, 0), "near"), ((0, 0, -9), "south")])
def test_in_3d_an_angle_turns_about_up(gravity, met):
    rays = Batch([crossroads(3, gravity)]).cast_rays(["eye"], [(1, 0, 0)], 100, angle=90)
    assert rays.on(met).all()


def test_rays_say_what_they_met_by_id_or_by_layer():
    walled = World(gravity=(0, 0))
    walled.load_level({"solids": [{"rect": (-9, -9, 18, 2)}]})
    walled.add({"id": "west", "radius": 1, "position": (-5, 0)}, {"id": "eye", "radius": 1})
    batch = Batch([crossroads(), walled])
    rays = batch.cast_rays(["eye"], [(1, 0), (-1, 0), (0, -1)], 100)
    batch.reset(source=0)
    assert rays.on("enemy")[:, 0].tolist() == [[True, True, False], [False, False, False]]
    assert rays.on("west")[:, 0].tolist() == [[False, True, False], [False, True, False]]
    assert rays.on("level")[:, 0].tolist() == [[False, False, False], [False, False, True]]
    with pytest.raises(NotFound, match="enemies"):
        rays.on("enemies")
    fraction, body = pickle.loads(pickle.dumps(rays))
    assert (fraction.tolist(), body.tolist()) == (rays.fraction.tolist(), rays.body.tolist())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"angle": [0, 0, 0]}, r"angle has the shape \(3,\)"),
        ({"angle": np.nan}, "angle must be finite"),
        ({"directions": np.ones((2, 4, 2))}, r"needs \(rays, 2\) for all"),
        ({"directions": np.ones((3, 1, 4, 2))}, "directions has the shape"),
        ({"directions": [[[(1, 0)]], [[(0, 0)]]]}, r"directions\[1, 0, 0\] is zero"),
    ],
)
def test_wrong_angles_and_directions_are_refused(options, words):
    with pytest.raises(InvalidInput, match=words):
        Batch([crossroads()] * 2).cast_rays(["eye"], **{"directions": [(1, 0)], "length": 9} | options)


def test_an_inactive_body_senses_nothing_and_is_not_sensed():
    batch = Batch([crossroads()] * 3)
    batch.step()
    batch.set(["eye", "east"], active=[[True, True], [False, True], [True, False]])
    assert batch.sees(["eye"], ["east", "eye"])[:, 0].tolist() == [[True, True], [False, False], [False, True]]
    assert batch.cast_rays(["eye"], [(1, 0)], 100).body.ravel().tolist() == [1, -2, -2]
    assert batch.grid(["eye"], (1, 3), 10, ["*"]).reshape(3, 3).tolist() == [[0, 1, 1], [0, 0, 0], [0, 1, 0]]
    pixels = batch.pixels(["eye"], (1, 3), 10).reshape(3, 3, 3)
    assert not pixels[1].any()
    assert pixels[2, 2].tolist() == pixels[2, 0].tolist() != pixels[0, 2].tolist()


@in_2d_and_3d
@pytest.mark.parametrize("shape", [(5, 7), (4, 6)])
def test_a_snapped_grid_shows_the_tiles(dimensions, shape):
    random = np.random.default_rng(0)
    tiles = random.random((12, 14)) < 0.4
    world = World(dimensions=dimensions, gravity=(0,) * dimensions)
    world.load_level("\n".join("".join(row) for row in np.where(tiles, "#", ".")))
    world.add({"id": "eye", "radius": 1})
    batch = Batch([world] * 50)
    places = random.uniform(64, 128, (50, dimensions))
    places[:10] = places[:10].round(-1) // 16 * 16 + 16
    batch.set("eye", position=places)
    grids = batch.grid(["eye"], shape, 16, snap=True)[:, 0, 0]
    for grid, (column, row) in zip(grids, (places[:, :2] // 16).astype(int), strict=True):
        np.testing.assert_array_equal(
            grid, tiles[row - shape[0] // 2 :, column - shape[1] // 2 :][: shape[0], : shape[1]]
        )
