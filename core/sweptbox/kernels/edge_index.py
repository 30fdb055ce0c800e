"""What an edit asks of a level's edges: which are near it, and where new ones go in their order."""

from sweptbox.kernels.collision.level_index import is_removed, list_between, locate, members_of
from sweptbox.kernels.data.state import Level
from sweptbox.runtime.jit import Entry, inlined
from sweptbox.runtime.lanes import LANES
from sweptbox.runtime.layouts import Int32, Span, Vector

TOO_MANY = -1
Key = tuple[int, float, float, float, float]


@Entry
def find_edges(levels: Span[Level], corners: Span[Vector], met: Span[Int32]) -> int:
    """Lists the edges that pass through some boxes, each a low and a high corner, and some others. Some repeat.

    Gives their count, or `TOO_MANY` if it would have to try more of them than `met` has room for.
    """
    level = levels[0]
    count = 0
    room = len(met) - LANES
    for box in range(0, len(corners) if len(level.edges) else 0, 2):
        low = corners[box]
        high = corners[box + 1]
        left = locate(level.columns, low[0])
        right = locate(level.columns, high[0])
        for row in range(locate(level.rows, low[1]), locate(level.rows, high[1]) + 1):
            first, end = members_of(level, row, left, right)
            room -= end - first + 1
            if room < 0:
                return TOO_MANY
            count = list_between(level.listed, (first, end), low, high, met, count)
        if level.patch.added:
            room -= level.patch.added
            if room < 0:
                return TOO_MANY
            count = list_between(level.patch.listed, (0, level.patch.added), low, high, met, count)
    kept = 0
    for item in range(count):
        met[kept] = met[item]
        kept += not is_removed(level, met[item])
    return kept


@inlined
def _sort_key(x0: float, y0: float, x1: float, y1: float, one_way: bool) -> Key:
    """What `levels/ordering.py` sorts an edge by."""
    if y0 == y1:
        return 3 * one_way, y0, min(x0, x1), x0, x1
    if x0 == x1:
        return 3 * one_way + 1, x0, min(y0, y1), y0, y1
    return 3 * one_way + 2, y0, x0, y1, x1


@Entry
def place_edges(levels: Span[Level], ends: Span[float], one_way: Span[bool], places: Span[int]) -> int:
    """Finds how many of a level's edges come before each of some others, which have four `ends` each."""
    edges = levels[0].edges
    for item in range(len(places)):
        key = _sort_key(ends[4 * item], ends[4 * item + 1], ends[4 * item + 2], ends[4 * item + 3], one_way[item])
        low = 0
        high = len(edges)
        while low < high:
            middle = (low + high) >> 1
            edge = edges[middle]
            if _sort_key(edge.start[0], edge.start[1], edge.end[0], edge.end[1], edge.one_way) < key:
                low = middle + 1
            else:
                high = middle
        places[item] = low
    return len(places)
