"""An edited level is what loading that geometry would have given."""

import itertools
from random import Random
from typing import NamedTuple

import numpy as np
import pytest

import oracle
from scenes import GROUND, after, ball, box, for_random_scenes, make, near, random_mover, random_solids, trace
from sweptbox import Batch, InvalidInput, LimitExceeded, Limits, World

pytestmark = pytest.mark.slow

SIDE = 24  # tiles
SLOPES = {"/": [(0, 1), (1, 0), (1, 1)], "\\": [(0, 0), (1, 1), (0, 1)]}


class Tiles(NamedTuple):
    """Where the tiles of a level are."""

    size: float = 16
    origin: float = 0

    def at(self, *tiles):
        return [self.origin + self.size * count for count in tiles]

    def rect(self, column, row, width=1, height=1):
        return [*self.at(column, row), self.size * width, self.size * height]

    def solid(self, kind, column, row):
        if kind in SLOPES:
            return {"polygon": [self.at(column + x, row + y) for x, y in SLOPES[kind]]}
        return {"rect": self.rect(column, row), "one_way": kind == "="}


PIXELS = Tiles()
DECIMAL = [Tiles(0.1), Tiles(0.3, -0.9), Tiles(0.3048), Tiles(0.05, 1000.15), Tiles(1.1, 0.7)]
ENDLESS = [Tiles(1 / 3), Tiles(2**0.5, -7), Tiles(100 / 7, 1e6 / 3)]  # no decimal has all of their digits


def world_of(tiles, *bodies, grid=PIXELS, **options):
    return make(*bodies, solids=[grid.solid(kind, *place) for place, kind in tiles.items()], **options)


def random_tiles(random):
    density = random.choice([0.02, 0.3, 0.8])
    return {(x, y): random.choice("######=/\\") for x in range(SIDE) for y in range(SIDE) if random.random() < density}


def edit_tiles(random, tiles, grid=PIXELS):
    """Erases some rects of tiles and fills some single ones. Gives that edit."""
    edit = {"erase": [], "fill": []}
    for _ in range(random.choice([0, 1, 1, 3])):
        left, top, width, height = (
            random.randrange(-1, SIDE),
            random.randrange(-1, SIDE),
            *random.choices([1, 2, 5], k=2),
        )
        edit["erase"].append(grid.rect(left, top, width, height))
        for place in [(x, y) for x, y in tiles if left <= x < left + width and top <= y < top + height]:
            del tiles[place]
    for _ in range(random.choice([0, 1, 1, 20, 100])):
        place = (random.randrange(-2, SIDE + 2), random.randrange(-2, SIDE + 2))
        kind = random.choice("###=/\\")
        if place not in tiles or (kind == "#" and tiles[place] != "="):
            tiles[place] = kind
            edit["fill"].append(grid.solid(kind, *place))
    return edit


def are_solid(world, points):
    depth = [0] * (world.settings.dimensions - 2)
    return list(map(bool, world.query(*({"type": "point", "position": [*at, *depth]} for at in points))))


def assert_has_tiles(world, tiles, grid):
    """Looks at a point on the left and one on the right of each tile, which tell its kind."""
    places = list(itertools.product(range(-3, SIDE + 3), repeat=2))
    for across, kinds in (0.25, "#\\"), (0.75, "#/"):
        points = [grid.at(x + across, y + 0.5) for x, y in places]
        assert are_solid(world, points) == [tiles.get(place, " ") in kinds for place in places]


def assert_closed(world, digits=6):
    starts, ends = (sorted(np.round(half, digits).tolist()) for half in np.hsplit(world.edges[~world.one_way], 2))
    assert starts == ends


@for_random_scenes
def test_edited_tiles_equal_a_fresh_load_bit_for_bit(random):
    dimensions = random.choice([2, 2, 3])
    tiles = random_tiles(random)
    grid = random.choice([PIXELS] * 5 + DECIMAL)
    options = {"dimensions": dimensions, "g": 2400, "solver": random.choice(["swept", "axis"]), "grid": grid}
    edited = world_of(tiles, **options)
    for _ in range(random.choice([1, 3, 12])):
        edited.edit_level(**edit_tiles(random, tiles, grid))
    fresh = world_of(tiles, **options)
    assert edited.edges.tolist() == fresh.edges.tolist() and edited.one_way.tolist() == fresh.one_way.tolist()

    def place():
        return [*grid.at(random.randint(-4, 2 * SIDE + 4) / 2, random.randint(-4, 2 * SIDE + 4) / 2), 0][:dimensions]

    queries = [{"type": "point", "position": place()} for _ in range(200)]
    queries += [{"type": "point", "position": np.float32(place()).tolist()} for _ in range(200)]
    queries += [{"type": "ray", "from": place(), "to": place()} for _ in range(200)]
    queries += [{"type": "sweep", "from": place(), "to": place(), "radius": grid.size / 4} for _ in range(20)]
    queries += [{"type": "nearest", "position": place()} for _ in range(20)]
    assert edited.query(*queries) == fresh.query(*queries)
    movers = [random_mover(random, dimensions) for _ in range(8)]
    movers += [{"radius": grid.size / 3, "position": place()} for _ in range(8)]
    assert edited.step(30, add=movers) == fresh.step(30, add=movers) and edited.hash() == fresh.hash()


@for_random_scenes
def test_tiles_of_any_size_stay_as_they_were_edited_with_a_restore_at_any_point(random):
    tiles = random_tiles(random)
    grid = random.choice(DECIMAL + ENDLESS)
    live = world_of(tiles, grid=grid, dimensions=random.choice([2, 2, 3]))
    restored = World.from_snapshot(live.snapshot())
    for _ in range(12):
        edit = edit_tiles(random, tiles, grid)
        for world in live, restored:
            world.edit_level(**edit)
        if random.random() < 0.5:
            restored = World.from_snapshot(restored.snapshot())
        assert live.hash() == restored.hash()
    for world in live, World.from_snapshot(live.snapshot()):
        assert_has_tiles(world, tiles, grid)
    assert len(live.edges) == len(world_of(tiles, grid=grid).edges)  # so there are no joints


def make_near_misses(random):
    """Erases rects that have been rounded to float32, among fills that have not."""
    tiles = random_tiles(random)
    grid = Tiles(0.05)
    world = world_of(tiles, grid=grid)
    for _ in range(6):
        edit = edit_tiles(random, tiles, grid)
        world.edit_level(erase=np.float32(edit["erase"]).tolist(), fill=edit["fill"])
    assert_has_tiles(World.from_snapshot(world.snapshot()), tiles, grid)
    assert_closed(world, 4)


@for_random_scenes
def test_edits_that_nearly_meet_the_level_keep_it_whole(random):
    make_near_misses(random)


@pytest.mark.parametrize("seed", [857, 900])
def test_edits_that_nearly_line_up_with_a_far_part_of_the_level_keep_it_whole(seed):
    make_near_misses(Random(seed))


def test_a_tile_that_is_erased_in_single_precision_leaves_no_sliver():
    grid = Tiles(0.1)
    tiles = {(place, place): "#" for place in range(0, 20, 2)}
    world = world_of(tiles, grid=grid)
    for place in tiles:
        world.edit_level(erase=[np.float32(grid.rect(*place)).tolist()])
    assert not len(world.edges)


def decimal_solid(random, unit):
    """A rect or a triangle whose corners are sums of multiples of a unit, so that many nearly meet."""
    left, top = (unit * random.randrange(20) for _ in "xy")
    while True:
        a, b, c, d = (unit * random.randint(-12, 12) for _ in "abcd")
        if a * b > 0 and random.random() < 0.5:
            return {"rect": [left, top, abs(a), abs(b)]}
        if abs(a * d - b * c) > unit * unit / 2:
            return {"polygon": [[left, top], [left + a, top + b], [left + c, top + d]]}


@for_random_scenes
def test_slopes_that_nearly_meet_are_edited_as_the_oracle_has_it_with_a_restore_at_any_point(random):
    unit = random.choice([0.1, 0.3048, 1 / 3, 16])
    first = [decimal_solid(random, unit) for _ in range(random.randrange(6))]
    far = [{"rect": [(50 + 2 * place) * unit, 0, unit, unit]} for place in range(random.choice([0, 100]))]
    live = make(solids=first + far, dimensions=random.choice([2, 2, 3]))
    restored = World.from_snapshot(live.snapshot())
    history = [(True, oracle.solid(solid)) for solid in first]
    for _ in range(10):
        solids = [decimal_solid(random, unit) for _ in range(random.choice([1, 1, 4]))]
        erased = [solid for solid in solids if "rect" in solid and random.random() < 0.7]
        filled = [solid for solid in solids if solid not in erased]
        for world in live, restored:
            world.edit_level(erase=[solid["rect"] for solid in erased], fill=filled)
        history += [(solid in filled, oracle.solid(solid)) for solid in erased + filled]
        if random.random() < 0.5:
            restored = World.from_snapshot(restored.snapshot())
        assert live.hash() == restored.hash()
    points = [[unit * random.uniform(-12, 32) for _ in "xy"] for _ in range(100)]
    latest = [[fills for fills, shape in history if oracle.depth(oracle.Shape([at]), shape) > 0][-1:] for at in points]
    for world in live, World.from_snapshot(live.snapshot()):
        assert are_solid(world, points) == list(map(any, latest))
    assert_closed(live)


@for_random_scenes
def test_any_shapes_are_filled_and_erased_as_the_oracle_has_it(random):
    first = random_solids(random, 30)
    world = make(solids=first)
    history = [(True, oracle.solid(solid)) for solid in first]
    for solid in random_solids(random, 8):
        fills = "polygon" in solid or random.random() < 0.3
        world.edit_level(**{"fill": [solid]} if fills else {"erase": [solid["rect"]]})
        history.append((fills, oracle.solid(solid)))
    for point in ([random.uniform(-10, 210), random.uniform(-10, 210)] for _ in range(60)):
        latest = [fills for fills, shape in history if oracle.depth(oracle.Shape([point]), shape) > 0][-1:]
        assert bool(world.query({"type": "point", "position": point})[0]) == any(latest)
    assert_closed(world)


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


def test_a_sleeping_body_falls_when_a_fill_moves_its_support_away():
    world = make(box("post", 0, -40, 4, 40), box("lid", 0, -44, 4, 4), solids=[GROUND], g=2400)
    world.step(10)
    world.step(fill=[{"rect": (-20, -30, 30, 30)}])
    bodies = world.step(30).bodies
    assert (bodies["post"].position, bodies["lid"].position) == (near([12, -20]), near([2, -32]))


def test_a_mended_floor_has_no_joints():
    world = make(ball("a", [0, -4], 4, velocity=[240, 0]), solids=[GROUND], g=2400)
    whole = world.edges.tolist()
    world.edit_level(erase=[(40, 0, 16, 16)])
    world.edit_level(fill=[{"rect": (40, 0, 8, 16)}, {"rect": (48, 0, 8, 16)}])
    assert world.edges.tolist() == whole and all(body.on_ground for body in trace(world, 30))


def test_an_edit_leaves_the_tick_clones_and_the_reset_point_alone():
    world = make(box("a", 0, -10, 10, 10), solids=[GROUND], g=2400)
    world.step(3)
    twin = world.clone()
    whole = world.edges.tolist()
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
    grid = twin.simulation.scene.level_index
    assert grid.base is world.simulation.scene.level_index and grid.table.nbytes < grid.base.table.nbytes / 100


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
