"""The one outliner and the one index builder, for a single level and for many at once."""

import numpy as np
import pytest

from levels.level_tools import loaded
from sweptbox import World
from sweptbox.kernels.data.state import Level
from sweptbox.levels import compiler
from sweptbox.levels.cells import outline_cells
from sweptbox.levels.index import index_edges, new_level_table, sorted_edges
from sweptbox.levels.kernels.outline import EMPTY, ONE_WAY, SOLID
from sweptbox.runtime.tables import Table

CHARACTERS = {EMPTY: ".", SOLID: "#", ONE_WAY: "="}
GRIDS = np.random.default_rng(0).choice(list(CHARACTERS), (20, 7, 9))


def text_of(grid):
    return "\n".join("".join(CHARACTERS[cell] for cell in row) for row in grid)


@pytest.mark.parametrize("tile_size", [16, (3, 0.25), 1234.015625, 0.1])
def test_a_plain_grid_has_the_bits_that_merging_gives(tile_size, monkeypatch):
    quick = [loaded(text_of(grid), tile_size=tile_size) for grid in GRIDS]
    monkeypatch.setattr(compiler, "is_exact", lambda *lengths: False)
    for grid, level in zip(GRIDS, quick, strict=True):
        merged = loaded(text_of(grid), tile_size=tile_size)
        assert level.edges.tobytes() == merged.edges.tobytes()
        assert level.one_way.tolist() == merged.one_way.tolist()


def test_grids_outlined_together_have_the_edges_that_each_has_in_a_world():
    edges, one_way, counts = outline_cells(GRIDS, 2)
    for grid, end, count in zip(GRIDS, counts.cumsum(), counts, strict=True):
        world = World()
        world.load_level(text_of(grid), tile_size=1)
        assert edges[end - count : end].tobytes() == world.edges.tobytes()
        assert one_way[end - count : end].tolist() == world.one_way.tolist()


def test_levels_indexed_together_know_which_corners_are_solid():
    table = new_level_table(np.arange(11) - 0.4, np.arange(9) - 0.6, 2)
    index_edges(table, Table(Level, 2, len(GRIDS)).records, *outline_cells(GRIDS, 2))
    inside = table["cells"]["inside"].reshape(len(GRIDS), -1)[:, :-1].reshape(-1, 8, 10)
    assert np.array_equal(inside, np.pad(GRIDS == SOLID, ((0, 0), (1, 0), (1, 0))))


def test_shuffled_edges_sort_into_the_order_of_a_loaded_level():
    level = loaded("=.=/#\\\n#.##/.\n=\\/.==")
    order = np.random.default_rng(0).permutation(len(level.edges))
    edges, one_way = sorted_edges(level.edges[order], level.one_way[order], 2)
    assert edges.tobytes() == level.edges.tobytes()
    assert one_way.tolist() == level.one_way.tolist()


def test_long_slopes_get_a_coarser_index():
    world = World()
    world.load_level(solids=[{"polygon": [[x, 0], [x + 1, 0], [x + 90_000, 9_000 + x]]} for x in range(0, 600, 2)])
    assert world.simulation.scene.level_index.table.length("listed.members") < 17 * len(world.edges) + 5000
