"""The order of a level's edges. It follows from their geometry alone, and settles ties between contacts.

Solid edges come before one-way ones. Within each kind the horizontal come first, then the vertical, then the slanted.
"""

from sweptbox.kernels.data.state import Level
from sweptbox.runtime.jit import Entry, inlined
from sweptbox.runtime.layouts import Span

SortKey = tuple[float, float, float, float, float]
KEY_LENGTH = 5


@inlined
def _sort_key(x0: float, y0: float, x1: float, y1: float, one_way: bool) -> SortKey:
    group = 3.0 if one_way else 0.0
    if y0 == y1:
        return group, y0, min(x0, x1), x0, x1
    if x0 == x1:
        return group + 1, x0, min(y0, y1), y0, y1
    return group + 2, y0, x0, y1, x1


@inlined
def _key_at(ends: Span[float], one_way: Span[bool], number: int) -> SortKey:
    first = 4 * number
    return _sort_key(ends[first], ends[first + 1], ends[first + 2], ends[first + 3], one_way[number])


@Entry
def are_sorted(ends: Span[float], one_way: Span[bool]) -> bool:
    """Returns whether edges, which have four `ends` each, are in order."""
    number = 1
    while number < len(one_way) and _key_at(ends, one_way, number - 1) <= _key_at(ends, one_way, number):
        number += 1
    return number >= len(one_way)


@Entry
def write_sort_keys(ends: Span[float], one_way: Span[bool], keys: Span[float]) -> int:
    """Writes each part of the edges' sort keys as a row of `keys`, the most significant first."""
    count = len(one_way)
    for number in range(count):
        key = _key_at(ends, one_way, number)
        for part in range(KEY_LENGTH):
            keys[part * count + number] = key[part]
    return count


@Entry
def place_edges(levels: Span[Level], ends: Span[float], one_way: Span[bool], places: Span[int]) -> int:
    """Writes to `places` how many of the first level's edges come before each of the given ones."""
    edges = levels[0].edges
    for number in range(len(places)):
        key = _key_at(ends, one_way, number)
        low = 0
        high = len(edges)
        while low < high:
            middle = (low + high) >> 1
            edge = edges[middle]
            if _sort_key(edge.start[0], edge.start[1], edge.end[0], edge.end[1], edge.one_way) < key:
                low = middle + 1
            else:
                high = middle
        places[number] = low
    return len(places)
