"""An edited level is what loading that geometry would have given."""

import numpy as np
import pytest

import oracle
from scenes import GROUND, after, ball, box, for_random_scenes, make, near, random_mover, random_solids, trace
from sweptbox import Batch, InvalidInput, LimitExceeded, Limits, World

SIDE = 24  # tiles
SLOPES = {"/": [(0, 1), (1, 0), (1, 1)], "\\": [(0, 0), (1, 1), (0, 1)]}


def solid_of(kind, column, row):
    if kind in SLOPES:
        return {"polygon": [[16 * (column + x), 16 * (row + y)] for x, y in SLOPES[kind]]}
    return {"rect": [16 * column, 16 * row, 16, 16], "one_way": kind == "="}


def world_of(tiles, *bodies, **options):
    return make(*bodies, solids=[solid_of(kind, *place) for place, kind in tiles.items()], **options)


def edit_tiles(random, tiles):
    """Erases some rects of tiles and fills some single ones. Gives that edit."""
    edit = {"erase": [], "fill": []}
    for _ in range(random.choice([0, 1, 1, 3])):
        left, top, width, height = (
            random.randrange(-1, SIDE),
            random.randrange(-1, SIDE),
            *random.choices([1, 2, 5], k=2),
        )
        edit["erase"].append([16 * left, 16 * top, 16 * width, 16 * height])
        for place in [(x, y) for x, y in tiles if left <= x < left + width and top <= y < top + height]:
            del tiles[place]
    for _ in range(random.choice([0, 1, 1, 20])):
        place, kind = (random.randrange(-2, SIDE + 2), random.randrange(-2, SIDE + 2)), random.choice("###=/\\")
        if place not in tiles or (kind == "#" and tiles[place] != "="):
            tiles[place] = kind
            edit["fill"].append(solid_of(kind, *place))
    return edit


@for_random_scenes
def test_edited_tiles_equal_a_fresh_load_bit_for_bit(random):
    dimensions, density = random.choice([2, 2, 3]), random.choice([0.02, 0.3, 0.8])
    tiles = {(x, y): random.choice("######=/\\") for x in range(SIDE) for y in range(SIDE) if random.random() < density}
    options = {"dimensions": dimensions, "g": 2400, "solver": random.choice(["swept", "axis"])}
    edited = world_of(tiles, **options)
    for _ in range(random.choice([1, 3, 12])):
        edited.edit_level(**edit_tiles(random, tiles))
    fresh = world_of(tiles, **options)
    assert edited.edges.tolist() == fresh.edges.tolist() and edited.one_way.tolist() == fresh.one_way.tolist()

    def place():
        return [8 * random.randint(-4, 2 * SIDE + 4), 8 * random.randint(-4, 2 * SIDE + 4), 0][:dimensions]

    queries = [{"type": "point", "position": place()} for _ in range(200)]
    queries += [{"type": "ray", "from": place(), "to": place()} for _ in range(200)]
    queries += [{"type": "sweep", "from": place(), "to": place(), "radius": 4} for _ in range(20)]
    queries += [{"type": "nearest", "position": place()} for _ in range(20)]
    assert edited.query(*queries) == fresh.query(*queries)
    movers = [random_mover(random, dimensions) for _ in range(8)]
    assert edited.step(30, add=movers) == fresh.step(30, add=movers) and edited.hash() == fresh.hash()


@for_random_scenes
def test_any_shapes_are_filled_and_erased_as_the_oracle_has_it(random):
    first = random_solids(random, 30)
    world, history = make(solids=first), [(True, oracle.solid(each)) for each in first]
    for solid in random_solids(random, 8):
        fills = "polygon" in solid or random.random() < 0.3
        world.edit_level(**{"fill": [solid]} if fills else {"erase": [solid["rect"]]})
        history.append((fills, oracle.solid(solid)))
    for point in ([random.uniform(-10, 210), random.uniform(-10, 210)] for _ in range(60)):
        latest = [fills for fills, shape in history if oracle.depth(oracle.Shape([point]), shape) > 0][-1:]
        assert bool(world.query({"type": "point", "position": point})[0]) == any(latest)
    starts, ends = (sorted(np.round(half, 6).tolist()) for half in np.hsplit(world.edges, 2))
    assert starts == ends  # the outline is closed


@for_random_scenes
def test_bodies_that_are_running_meet_an_edit_as_if_they_had_been_restored(random):
    tiles = {(x, y): "#" for x in range(SIDE) for y in range(SIDE) if random.random() < 0.2 or y == 11}
    world = world_of(tiles, *(random_mover(random, 2) for _ in range(20)), g=2400)
    for _ in range(8):
        world.step(5)
        world.edit_level(**edit_tiles(random, tiles))
        restored = World.from_snapshot(world.snapshot())
        assert world.step(5) == restored.step(5)


def test_a_body_falls_when_its_floor_is_erased_and_is_moved_out_when_it_is_filled_in():
    world = make(box("a", 0, -10, 10, 10), solids=[GROUND], g=2400)
    world.step(5)
    world.checkpoint()
    assert not world.step(erase=[(-5, 0, 20, 16)]).bodies["a"].on_ground
    world.reset()
    body = world.step(fill=[{"rect": (-50, -6, 100, 6)}]).bodies["a"]
    assert (body.position, body.on_ground) == (near([5, -11]), True)


def test_a_mended_floor_has_no_joints():
    world = make(ball("a", [0, -4], 4, velocity=[240, 0]), solids=[GROUND], g=2400)
    whole = world.edges.tolist()
    world.edit_level(erase=[(40, 0, 16, 16)])
    world.edit_level(fill=[{"rect": (40, 0, 8, 16)}, {"rect": (48, 0, 8, 16)}])
    assert world.edges.tolist() == whole and all(body.on_ground for body in trace(world, 30))


def test_an_edit_leaves_the_tick_clones_and_the_reset_point_alone():
    world = make(box("a", 0, -10, 10, 10), solids=[GROUND], g=2400)
    world.step(3)
    twin, whole = world.clone(), world.edges.tolist()
    report = world.edit_level(erase=[(-5, 0, 20, 16)], fill=[{"rect": (0, 90, 10, 10)}])
    assert (world.tick, report.edge_count, report.bounds) == (3, 12, (-1000, 0, 4000, 100))
    assert twin.edges.tolist() == whole and after(twin, 30).position == (5, -5)
    assert Batch([twin, world]).step(60) and Batch([world]).world(0).edges.tolist() == world.edges.tolist()
    restored = World.from_snapshot(world.snapshot())
    assert after(restored, 60).position == (5, 85) and restored.reset().tick == 0
    assert restored.edges.tolist() == whole


def test_a_world_with_no_level_can_be_filled():
    world = make(box("a", 0, -30, 10, 10), g=2400)
    assert world.edit_level(erase=[(0, 0, 5, 5)], fill=[{"rect": GROUND}]).bounds == tuple(GROUND)
    assert after(world, 30).position == (5, -5)


def test_worlds_share_what_they_have_not_edited():
    world = make(source="\n".join(["# " * 100, " " * 200] * 50))
    twin = world.clone()
    twin.edit_level(erase=[(0, 0, 16, 16)])
    grid = twin.simulation.scene.grid
    assert grid.base is world.simulation.scene.grid and grid.table.nbytes < grid.base.table.nbytes / 100


@pytest.mark.parametrize(
    ("edit", "error", "message"),
    [
        ({"erase": [(0, 0, 8, 8), (0, 0, -1, 4)]}, InvalidInput, r"erase\[1\]\[2\]"),
        ({"erase": [(1e9, 0, 1e9, 4)]}, InvalidInput, r"erase\[0\] reaches beyond"),
        (
            {"erase": [GROUND], "fill": [{"polygon": [(0, 0), (9, 9), (9, 0), (0, 9)]}]},
            InvalidInput,
            r"fill\[0\].polygon",
        ),
        ({"fill": [{"rect": (9 * n, 50, 4, 4)} for n in range(5)]}, LimitExceeded, "max_edges"),
        ({"erase": [(0, 0, 1, 1)] * 11}, LimitExceeded, "max_edits"),
    ],
)
def test_a_bad_edit_names_its_place_and_changes_nothing(edit, error, message):
    world = make(solids=[GROUND], limits=Limits(max_edges=20, max_edits=10))
    before = world.hash()
    with pytest.raises(error, match=message):
        world.edit_level(**edit)
    assert world.hash() == before
