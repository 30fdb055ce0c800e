import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from levels.level_tools import assert_outlines, box, edges, loaded, sides
from sweptbox.errors import InvalidLevel, LimitExceeded
from sweptbox.levels import cells, polygons

TILES = {
    "#": [box(0, 0, 4, 4)],
    "/": [[(4, 0), (4, 4), (0, 4)]],
    "\\": [[(0, 0), (4, 4), (0, 4)]],
    "h": [box(0, 2, 4, 2)],
    "L": [box(0, 0, 1, 4), box(0, 3, 4, 1)],
    "v": [[(0, 0), (4, 0), (0, 4)]],
    "w": [box(-1, 1, 7, 2)],
    ".": [],
}
seeded = settings(derandomize=True, deadline=None, max_examples=120, database=None)
spots = st.tuples(st.integers(-2, 22), st.integers(-2, 18))
rects = st.builds(lambda at, width, height: box(*at, width, height), spots, st.integers(1, 14), st.integers(1, 14))
triangles = st.lists(spots, min_size=3, max_size=3).filter(lambda p: sum(a * d - b * c for a, b, c, d in sides(p)))
grids = st.lists(st.text("###..//\\hLvw", min_size=1, max_size=5), max_size=4)


def scene(rows, loose, scale):
    """Options for a level, the same solids as plain polygons, and points that lie on no edge."""

    def scaled(polygon, x=0, y=0):
        return [((a + x) * scale, (b + y) * scale) for a, b in polygon]

    legend = {key: {"solids": [{"polygon": scaled(shape)} for shape in TILES[key]]} for key in "hLvw"}
    solids = [scaled(shape) for shape in loose]
    options = {"tile_size": 4 * scale, "legend": legend, "solids": [{"polygon": shape} for shape in solids]}
    for y, row in enumerate(rows):
        solids += [scaled(shape, 4 * x, 4 * y) for x, key in enumerate(row) for shape in TILES[key]]
    points = [((x + 0.31416) * scale, (y + 0.57722) * scale) for x in range(-3, 25) for y in range(-3, 20, 2)]
    return options, solids, points


@seeded
@given(grids, st.lists(rects | triangles, max_size=4), st.sampled_from([1, 0.1, 4, 1 / 3, 1234.567]))
def test_edges_outline_the_union(rows, loose, scale):
    options, solids, points = scene(rows, loose, scale)
    assert_outlines(loaded("\n".join(rows), **options), solids, points, step=1e-7 * scale)


@pytest.mark.slow
@seeded
@given(grids, st.lists(rects | triangles, max_size=4))
def test_small_blocks_and_small_unions_give_the_same_outline(rows, loose):
    options, solids, points = scene(rows, loose, 0.7)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cells, "BLOCK", 2)
        patch.setattr(polygons, "POINTS_IN_ONE_UNION", 1)
        assert_outlines(loaded("\n".join(rows), **options), solids, points, step=1e-7)


@seeded
@given(grids)
def test_tiles_and_polygons_give_the_same_bits_in_the_same_order(rows):
    options, solids, _ = scene([row.replace("w", "#") for row in rows], [], 4)
    random.Random(0).shuffle(solids)
    tiled = loaded("\n".join(rows).replace("w", "#"), **options)
    assert tiled.edges.tobytes() == loaded(solids=[{"polygon": shape} for shape in solids]).edges.tobytes()


def test_a_floor_runs_toward_plus_x():
    assert edges(loaded("####\n####")) == sorted(sides(box(0, 0, 64, 32)))


@pytest.mark.parametrize(("text", "count"), [("#.\n.#", 8), ("###\n#.#\n###", 8), ("  /\n /#\n/##", 3), ("/\\", 3)])
def test_edge_counts(text, count):
    assert loaded(text).report.edge_count == count


@pytest.mark.parametrize("origin", [0, 1e6 + 0.1, -9.9e8])
def test_rounding_leaves_no_sliver(origin):
    solids = [{"rect": [origin + 0.1 * index, origin + 0.1 + 0.2, 0.1, 0.7]} for index in range(30)]
    assert len(loaded(solids=[*solids, {"rect": [origin + 3, origin + 0.3, 1, 0.7]}]).edges) == 4


@pytest.mark.parametrize("degrees", [1, 17, 30, 45, 123.4])
@pytest.mark.parametrize("origin", [0, 1e6])
def test_turned_bricks_make_one_wall(degrees, origin):
    sine = math.sin(math.radians(degrees))
    cosine = math.cos(math.radians(degrees))
    bricks = [box(0, 0, 7, 3), box(7, 0, 5, 3), box(0, 3, 2, 3), box(2, 3, 9, 3), box(11, 3, 1, 3), box(0, 6, 12, 1)]
    turned = [[(origin + x * cosine - y * sine, origin + x * sine + y * cosine) for x, y in brick] for brick in bricks]
    assert len(loaded(solids=[{"polygon": brick} for brick in turned]).edges) == 4


def test_a_tiny_fine_circle_stays_round():
    turns = np.arange(10_000) * 2 * np.pi / 10_000
    level = loaded(solids=[{"polygon": (1e-3 * np.column_stack([np.cos(turns), np.sin(turns)])).tolist()}])
    area = sum(x0 * y1 - x1 * y0 for x0, y0, x1, y1 in edges(level)) / 2
    assert area == pytest.approx(math.pi * 1e-6, rel=1e-3)


def test_one_way_solids_are_their_tops():
    level = loaded("===#=\n=", solids=[{"polygon": [[0, 60], [10, 50], [20, 60]], "one_way": True}])
    assert edges(level) == sorted(sides(box(48, 0, 16, 16)))
    assert edges(level, True) == [(0, 0, 48, 0), (0, 16, 16, 16), (0, 60, 10, 50), (10, 50, 20, 60), (64, 0, 80, 0)]


@pytest.mark.parametrize(
    ("world", "top"),
    [
        ({"gravity": (0, -10)}, (16, 16, 0, 16)),
        ({"gravity": (10, 0)}, (0, 16, 0, 0)),
        ({"gravity": (0, 0)}, (0, 0, 16, 0)),
        ({"dimensions": 3, "gravity": (0, 0, -10)}, (0, 0, 16, 0)),
    ],
)
def test_a_top_faces_against_gravity(world, top):
    assert edges(loaded("=", settings=world), True) == [top]


def test_a_shape_buries_cells_but_not_their_tops():
    level = loaded("\n".join(["#." * 20, ".=" * 20] * 20), solids=[{"rect": [-8, -8, 700, 700]}])
    assert edges(level) == sorted(sides(box(-8, -8, 700, 700))) and len(edges(level, True)) == 400


def test_solids_far_apart_cost_nothing():
    level = loaded("#", solids=[{"rect": [-1e9, -1e9, 1, 1]}, {"rect": [1e9 - 1, 1e9 - 1, 1, 1]}])
    assert level.report.edge_count == 12 and level.report.bounds == (-1e9, -1e9, 2e9, 2e9)


@pytest.mark.parametrize("options", [{"solids": [{"rect": [1e9, 0, 1, 1]}]}, {"source": "###", "tile_size": 1e9}])
def test_nothing_reaches_beyond_the_largest_value(options):
    with pytest.raises(InvalidLevel, match="beyond 1e9"):
        loaded(options)


@pytest.mark.parametrize("points", [[[0, 0], [9, 9], [9, 0], [0, 9]], [[0, 0], [1, 1], [2, 2]], [[1, 1]] * 3])
def test_a_faulty_polygon_is_named(points):
    with pytest.raises(InvalidLevel, match=r"solids\[1\]\.polygon"):
        loaded(solids=[{"rect": [0, 0, 1, 1]}, {"polygon": points}])


def test_the_limit_on_edges_counts_merged_ones():
    assert len(loaded("#" * 500, limits={"max_edges": 4}).edges) == 4
    with pytest.raises(LimitExceeded, match="max_edges"):
        loaded("#.#", limits={"max_edges": 7})


def test_crossing_bars_are_refused_before_they_are_united():
    bars = [[0, 2 * index, 2000, 1] for index in range(1000)] + [[2 * index, 0, 1, 2000] for index in range(1000)]
    with pytest.raises(LimitExceeded, match="cross"):
        loaded(solids=[{"rect": bar} for bar in bars], limits={"max_edges": 10_000})


def test_a_heap_of_solids_is_not_mistaken_for_many_edges():
    heap = [{"rect": [index, index % 2, 5000, 9 - 2 * (index % 2)]} for index in range(3001)]
    assert len(loaded(solids=heap, limits={"max_edges": 100}).edges) == 4
