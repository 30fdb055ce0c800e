"""A batch's rays, grids and pixels, against the queries of a world."""

import itertools
import pickle

import gymnasium
import numpy as np
import pytest

from sweptbox import Batch, InvalidInput, NotFound, World

HILL = "..............\n.o...==....o..\n........./##\\.\n..P.^...######\n##############\n###....#######"
LAYERS = ["level", "coin", "thing", ("hazard", "player")]


def cluttered(seed, dimensions, gravity=None):
    random = np.random.default_rng(seed)
    world = World(dimensions=dimensions, gravity=gravity)
    world.load_level(HILL, player={"size": (10, 12)})
    for _ in range(12):
        turn = random.uniform(0, 90) if dimensions == 2 else random.normal(size=4).tolist()
        box = {"size": random.uniform(2, 30, dimensions).tolist()}
        shape = [box, box | {"rotation": turn}, {"radius": random.uniform(1, 14)}, box | {"one_way": True}]
        world.add(
            shape[random.integers(4)]
            | {"position": random.uniform((0, 0, -20), (220, 90, 20))[:dimensions].tolist(), "layer": "thing"}
            | {"movability": ["immovable", "movable"][random.integers(2)], "active": random.random() < 0.9}
        )
    if seed % 2:  # on the lines between tiles, where ties are
        world.update(
            "player", position=(16 * random.integers(14).item(), 16 * random.integers(5).item(), 0)[:dimensions]
        )
    if seed % 3 == 0:
        world.edit_level(erase=[(48, 64, 16, 16)], fill=[{"rect": (16, 32, 8, 8)}])
    return world


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("options", [{}, {"triggers": True}, {"mask": ["thing", "coin"]}])
def test_rays_meet_what_a_query_meets(dimensions, options):
    worlds = [cluttered(seed, dimensions) for seed in range(12)]
    directions = np.vstack(
        [np.eye(dimensions), -np.eye(dimensions), np.random.default_rng(0).normal(size=(70, dimensions))]
    )
    units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    hits = Batch(worlds, threads=2).cast_rays(["player", "coin"], directions, 100, **options)
    for row, world in enumerate(worlds):
        for column, id in enumerate(["player", "coin"]):
            starts = np.tile(world.body(id).position, (len(units), 1))
            expected = world.cast_rays(starts, starts + 100 * units, exclude=[id], **options)
            np.testing.assert_allclose(hits.fraction[row, column], expected.fraction, atol=1e-12)
            names = [*world.ids, None, None]
            assert [names[place] for place in hits.body[row, column]] == list(expected.body)
    assert ((hits.body == -2) == np.isinf(hits.fraction)).all()
    assert (hits.body >= 0).any()


def test_a_ray_does_not_pass_along_the_joint_between_two_bodies():
    world = World(gravity=(0, 0))
    world.add(
        {"id": "eye", "radius": 1}, *({"size": (2, 2), "position": (6, y), "movability": "immovable"} for y in (-1, 1))
    )
    assert Batch([world]).cast_rays(["eye"], [(1, 0), (-1, 0)], 10).fraction.tolist() == [[[0.5, np.inf]]]


def flush_boxes(seed, dimensions):
    """Boxes on a lattice beside a floor, some of them one-way, and an eye on the lines between them."""
    random = np.random.default_rng(seed)
    world = World(dimensions=dimensions, gravity=(0, 9, 0)[:dimensions])
    world.load_level(solids=[{"rect": (-8, 6, 16, 4)}])
    world.add({"id": "eye", "radius": 0.25, "position": (2.0 * random.integers(-2, 3, dimensions)).tolist()})
    for _ in range(20 if dimensions == 2 else 150):
        world.add(
            {
                "size": [2] * dimensions,
                "position": (1.0 + 2 * random.integers(-3, 3, dimensions)).tolist(),
                "movability": ["immovable", "movable"][random.integers(2)],
                "one_way": random.random() < 0.3,
            }
        )
    return world


@pytest.mark.parametrize("dimensions", [2, 3])
def test_rays_and_queries_agree_along_seams_and_at_one_way_bodies(dimensions):
    worlds = [flush_boxes(seed, dimensions) for seed in range(30)]
    directions = np.array([way for way in itertools.product((-1.0, 0.0, 1.0), repeat=dimensions) if any(way)])
    steps = directions / np.linalg.norm(directions, axis=1, keepdims=True) * 20
    hits = Batch(worlds).cast_rays(["eye"], directions, 20)
    for row, world in enumerate(worlds):
        start = np.array(world.body("eye").position)
        names = [*world.ids, None, None]
        sensed = [names[place] for place in hits.body[row, 0]], hits.fraction[row, 0].tolist()
        cast = world.cast_rays(np.tile(start, (len(steps), 1)), start + steps, exclude=["eye"])
        assert sensed == (cast.body, cast.fraction.tolist())
        results = world.query(
            *({"type": "ray", "from": start, "to": start + step, "exclude": ["eye"]} for step in steps)
        )
        assert sensed[0] == [found[0].body if found else None for found in results]
        assert sensed[1] == [found[0].fraction if found else np.inf for found in results]
    along_axes = np.abs(directions).sum(axis=1) == 1
    assert (hits.body[:, 0, along_axes] >= 0).any()  # such a ray only grazes the boxes, so this is a seam


@pytest.mark.parametrize(
    ("start", "direction", "fraction"),
    [((0, -6), (0, 1), 0.5), ((0, 6), (0, -1), np.inf), ((-6, 0), (1, 0), np.inf), ((0, 0), (0, 1), np.inf)],
)
def test_a_one_way_body_stops_rays_from_above_only(start, direction, fraction):
    world = World()
    world.add(
        {"id": "eye", "radius": 1, "position": start}, {"size": (2, 2), "movability": "immovable", "one_way": True}
    )
    assert Batch([world]).cast_rays(["eye"], [direction], 10).fraction.item() == fraction
    end = np.add(start, np.multiply(direction, 10))
    assert world.cast_rays([start], [end], exclude=["eye"]).fraction.item() == fraction


def test_a_task_s_rays_stop_at_a_seam_and_see_a_one_way_body_from_below():
    world = World()
    world.load_level("..........\n.P.......G\n##########", player={"size": (16, 16)})
    x, y = world.body("player").position
    world.add(
        *({"size": (8, 8), "position": (x + 36, y + side), "movability": "immovable"} for side in (-4, 4)),
        {"size": (16, 4), "position": (x, y - 34), "movability": "immovable", "one_way": True},
    )
    envs = gymnasium.make_vec("sweptbox_gym:Platformer-v0", 1, levels=world, observation="rays")
    clear, kinds = envs.reset(seed=0)[0][0, 11:].reshape(2, -1)
    right, up = 0, 24
    assert (clear[right], kinds[right]) == (0.25, 1)
    assert (clear[up], kinds[up]) == (0.25, 0.5)


@pytest.mark.parametrize(
    ("dimensions", "gravity", "axes"),
    [(2, None, (0, 1)), (3, (0, 0, -9), (0, 1)), (3, None, (0, 1)), (3, (0, 9, 0), (0, 2))],
)
def test_a_cell_is_marked_where_an_overlap_query_finds_the_layer(dimensions, gravity, axes):
    worlds = [cluttered(seed, dimensions, gravity) for seed in range(6)]
    for world in worlds:
        world.edit_level(erase=[(80, 16, 32, 1)])  # an overlap query does not see one-way edges
    grids = Batch(worlds, threads=2).grid(["player"], shape=(8, 11), cell=16, layers=LAYERS)
    assert (grids.shape, grids.dtype) == ((6, 1, 4, 8, 11), np.uint8)
    for grid, world in zip(grids[:, 0], worlds, strict=True):
        for plane, layers in zip(grid, LAYERS, strict=True):
            size = np.full(dimensions, 11.98 if layers == "level" else 1e4)
            size[list(axes)] = 16 - 1e-4
            queries = []
            for row, column in np.ndindex(plane.shape):
                centre = np.array(world.body("player").position)
                centre[list(axes)] += (16 * (column - 5), 16 * (row - 3.5))
                shape = {"size": size.tolist(), "position": centre.tolist()}
                queries.append({"type": "overlap", "mask": layers, "triggers": True} | shape)
            np.testing.assert_array_equal(plane.ravel(), list(map(bool, world.query(*queries))))


def test_a_one_way_edge_is_in_the_cell_below_it():
    world = World()
    world.load_level("...\n.P.\n=..", player={"size": (16, 16)})
    assert Batch([world]).grid(["player"], (3, 3), 16)[0, 0, 0].tolist() == [[0, 0, 0], [0, 0, 0], [1, 0, 0]]


def test_pixels_show_what_grids_do_in_a_colour_for_each_layer():
    batch = Batch([cluttered(seed, 2) for seed in range(4)])
    colours = {"thing": (1, 2, 3), "player": (4, 5, 6)}
    pixels = batch.pixels(["player"], (31, 40), 3, colours)[:, 0]
    player, things, anything = batch.grid(["player"], (31, 40), 3, ["player", "thing", "*"])[:, 0].swapaxes(0, 1) > 0
    assert (pixels.shape, pixels.dtype) == ((4, 31, 40, 3), np.uint8)
    np.testing.assert_array_equal((pixels == colours["player"]).all(axis=-1), player)
    np.testing.assert_array_equal((pixels == colours["thing"]).all(axis=-1), things & ~player)
    np.testing.assert_array_equal((pixels != (24, 29, 41)).any(axis=-1), anything)


def test_pixels_in_3d_dim_the_floor_and_leave_out_the_roof():
    world = World(dimensions=3, gravity=(0, -30, 0))
    slab = {"size": (6, 1, 6), "movability": "immovable"}
    world.add(
        {"id": "player", "radius": 0.5, "position": (0, 0.5, 0)},
        {"id": "coin", "size": (1, 1, 1), "position": (-1, 3, 2), "layer": "coin", "trigger": True},
        *(slab | {"position": (0, height, 0)} for height in (-0.5, 5)),
    )
    pixels = Batch([world]).pixels(["player"], (9, 9), 1)[0, 0].tolist()
    assert [pixels[0][0], pixels[2][2], pixels[6][3]] == [[24, 29, 41], [48, 56, 76], [255, 208, 70]]


def test_a_level_with_height_is_sensed_at_the_body_s_own_height():
    world = World(dimensions=3, gravity=(0, -30, 0))
    storeys = ["###\n###\n##.", "#..\n.P.\n...", "...\n.##\n..."]
    world.load_level(storeys=storeys, tile_size=2, player={"size": (2, 2, 2)})
    batch = Batch([world])
    assert batch.grid(["player"], (3, 3), 2)[0, 0, 0].tolist() == [[1, 0, 0], [0, 0, 0], [0, 0, 0]]
    pixels = batch.pixels(["player"], (3, 3), 2)[0, 0].tolist()
    assert [pixels[0][0], pixels[0][2], pixels[2][2]] == [[104, 118, 148], [48, 56, 76], [24, 29, 41]]
    assert batch.cast_rays(["player"], [(0, 1, 0), (1, 0, 0)], 4).fraction.tolist() == [[[0.25, np.inf]]]


def test_a_world_without_the_body_senses_nothing():
    batch = Batch([cluttered(0, 2), World()])
    assert (batch.cast_rays(["player"], [(0, 1)], 99).body[1] == -2).all()
    assert not batch.grid(["player"])[1].any()
    assert not batch.pixels(["player"])[1].any()


@pytest.mark.parametrize(
    ("sense", "error", "words"),
    [
        (lambda batch: batch.cast_rays("player", [(1, 0)], 9), InvalidInput, "list"),
        (lambda batch: batch.cast_rays(["player"], [(1, 0), (0, 0)], 9), InvalidInput, r"directions\[1\]"),
        (lambda batch: batch.cast_rays(["player"], [(1, 0, 0)], 9), InvalidInput, "directions"),
        (lambda batch: batch.cast_rays(["player"], [(1, 0)], -1), InvalidInput, "length"),
        (lambda batch: batch.grid(["player"], shape=(0, 3)), InvalidInput, "shape"),
        (lambda batch: batch.grid(["player"], layers="level"), InvalidInput, "layers"),
        (lambda batch: batch.pixels(["player"], shape=(10**5, 10**5)), InvalidInput, "shape"),
        (lambda batch: batch.pixels(["nobody"]), NotFound, "nobody"),
    ],
)
def test_a_bad_sensor_is_refused(sense, error, words):
    with pytest.raises(error, match=words):
        sense(Batch([cluttered(0, 2)]))


SENSORS = {
    "mask": lambda batch, layer: batch.cast_rays(["player"], [(1, 0)], 99, mask=["level", layer]),
    "layers": lambda batch, layer: batch.grid(["player"], layers=["level", ["coin", layer]]),
    "colours": lambda batch, layer: batch.pixels(["player"], colours={layer: (1, 2, 3)}),
}


@pytest.mark.parametrize("field", SENSORS)
def test_a_sensor_refuses_only_a_layer_that_no_world_has_had(field):
    sense = SENSORS[field]
    plain = World()
    plain.load_level(HILL)
    batch = Batch([plain, cluttered(0, 2)])
    with pytest.raises(InvalidInput, match=f"{field}: .*'things'.*'coin', 'hazard', 'level', 'player', 'thing'"):
        sense(batch, "things")
    sense(batch, "water")
    for _ in range(4):
        batch.replace_source(1, plain)
        batch.reset()
    for copy in batch, batch.take([0]), pickle.loads(pickle.dumps(batch)):
        sense(copy, "thing")
    with pytest.raises(InvalidInput):
        sense(Batch([plain]), "thing")
    plain.update("player", mask=["*", "thing"])
    sense(Batch([plain]), "thing")
