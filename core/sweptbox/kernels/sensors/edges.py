"""Lists the level's edges round a sensor. Unlike a sweep, a sensor needs them in no order, which saves a sort."""

from sweptbox.kernels.collision.level_index import cell_along, is_edge_removed, list_members_in_box, member_range
from sweptbox.kernels.data.scratch import EdgeList
from sweptbox.kernels.data.state import Level
from sweptbox.runtime.jit import inlined
from sweptbox.runtime.layouts import Vector


@inlined
def keep_new_edges(level: Level, edges: EdgeList, first: int, end: int) -> int:
    """Drops from a range of the list the edges that this search has met before, or that are gone. Returns its end."""
    count = first
    for item in range(first, end):
        number = edges.items[item]
        edges.items[count] = number
        count += (edges.seen[number] != edges.search) & (not is_edge_removed(level, number))
        edges.seen[number] = edges.search
    return count


@inlined
def list_edges_unsorted(level: Level, low: Vector, high: Vector, edges: EdgeList) -> int:
    """Lists the edges whose bounds meet a box, each once, and returns their count. The level must have some."""
    left = cell_along(level.columns, low[0])
    right = cell_along(level.columns, high[0])
    edges.search += 1
    count = 0
    for row in range(cell_along(level.rows, low[1]), cell_along(level.rows, high[1]) + 1):
        end = list_members_in_box(level.listed, member_range(level, row, left, right), low, high, edges.items, count)
        count = keep_new_edges(level, edges, count, end)
    if level.patch.added:
        count = list_members_in_box(level.patch.listed, (0, level.patch.added), low, high, edges.items, count)
    return count
