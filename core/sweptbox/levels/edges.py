"""Merges directed edges, held as (n, 4) arrays of x0, y0, x1, y1, into the fewest that draw the same outline.

The outward normal is (dy, -dx). Coordinates are replaced by their ranks, so all but the slants is integer work.
"""

from collections.abc import Iterable

import numpy as np

from sweptbox.definitions.limits import Limits
from sweptbox.levels.description import Flags, Floats, Integers

NO_EDGES: Floats = np.empty((0, 4))
DIRECTION_BITS = 14  # of an edge's direction, in a sort key
TABLE_BITS = 15  # of an index into the hash table of `weld`
FEW_VALUES = 512  # that are quicker to sort than to hash
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
SPARE_EDGES = 2_000_000  # beyond the limit, that a level may have before it is merged


def tolerance(values: Floats) -> Floats:
    """Returns the distance within which another coordinate differs from each of these by rounding alone."""
    return 1e-9 + 4e-15 * np.abs(values)


def check_unmerged(count: int, limits: Limits) -> None:
    """Raises if there are far too many edges before merging, which may still bring them under the limit."""
    if count > 2 * limits.max_edges + SPARE_EDGES:
        limits.check("max_edges", count, "edges in the level, before they are all merged")


def concatenate_edges(groups: Iterable[Floats]) -> Floats:
    """Concatenates arrays of edges, of which there may be none."""
    return np.concatenate([NO_EDGES, *groups])


def _round_off(values: Floats) -> Floats:
    """Rounds values such as 0.1 + 0.2 to 0.3, so that a coordinate does not depend on the sum that gave it."""
    short = values.round(6) + 0.0
    return np.where(np.abs(short - values) <= 1e-14 + 1e-15 * np.abs(values), short, values)


def _distinct(values: Floats) -> Floats:
    """Sorts values, and drops each that differs by rounding alone from the one before."""
    values = np.sort(values)
    is_first = np.ones(len(values), bool)
    is_first[1:] = values[1:] - values[:-1] > tolerance(values[1:])
    return values[is_first]


def weld(values: Floats) -> tuple[Floats, Integers]:
    """Returns the distinct values in order, counting nearly equal ones as one, and each value's rank among them."""
    values = values + 0.0  # which turns -0.0 into 0.0
    if values.size <= FEW_VALUES:
        distinct = _distinct(values.ravel())
        return _round_off(distinct), distinct.searchsorted(values, "right") - 1
    # A grid repeats a few values endlessly. A hash table finds most of the repeats much faster than sorting would.
    bits = min(values.size.bit_length(), TABLE_BITS) + 1
    slots = (values.view(np.uint64) * HASH_MULTIPLIER >> np.uint64(64 - bits)).view(np.int64)
    table = np.full(2**bits, np.inf)
    table[slots] = values
    missed = table[slots] != values
    distinct = _distinct(np.concatenate([table[table < np.inf], values[missed]]))
    ranks = (distinct.searchsorted(table, "right") - 1)[slots]
    ranks[missed] = distinct.searchsorted(values[missed], "right") - 1
    return _round_off(distinct), ranks


def merge_edges(edges: Floats, *, cancel: bool) -> Floats:
    """Joins edges that are collinear, adjacent and face the same way. The order of the input does not matter.

    With `cancel`, opposite edges along an axis vanish where they coincide, as between two solids that touch.
    """
    if not len(edges):
        return NO_EDGES
    xs, (x0, x1) = weld(edges.T[0::2].copy())
    ys, (y0, y1) = weld(edges.T[1::2].copy())
    is_horizontal = y0 == y1
    is_vertical = x0 == x1
    is_slanted = ~(is_horizontal | is_vertical)
    line, start, end = _sum_runs(y0[is_horizontal], x0[is_horizontal], x1[is_horizontal], len(xs), cancel)
    horizontal = np.column_stack([xs[start], ys[line], xs[end], ys[line]])
    line, start, end = _sum_runs(x0[is_vertical], y0[is_vertical], y1[is_vertical], len(ys), cancel)
    vertical = np.column_stack([xs[line], ys[start], xs[line], ys[end]])
    if not is_slanted.any():
        return concatenate_edges([horizontal, vertical])
    slanted = _join_slanted((y0 * len(xs) + x0)[is_slanted], (y1 * len(xs) + x1)[is_slanted], xs, ys)
    return concatenate_edges([horizontal, vertical, slanted])


def edges_facing(edges: Floats, direction: tuple[float, float]) -> Floats:
    """Returns the edges whose normal points toward a direction by more than rounding."""
    lean = (edges[:, 3] - edges[:, 1]) * direction[0] - (edges[:, 2] - edges[:, 0]) * direction[1]
    return edges[lean > tolerance(np.abs(edges).max(axis=1))]


def both_ways(edges: Floats) -> Floats:
    """Returns the edges, and then each of them reversed."""
    return concatenate_edges([edges, edges[:, [2, 3, 0, 1]]])


def _sum_runs(line: Integers, start: Integers, end: Integers, span: int, cancel: bool) -> tuple[Integers, ...]:
    """Sums the edges on each line, forward as +1 and backward as -1. Returns the runs of one sign as edges.

    All arguments and results are ranks, and `span` is how many there are along a line.
    """
    # Without `cancel`, the backward edges of a line are summed apart from the forward ones.
    offset = (2 * line + (0 if cancel else start > end)) * span
    # An event is a place and, in its lowest bit, whether an edge starts or ends there.
    events = np.sort(np.concatenate([(offset + start) * 2 + 1, (offset + end) * 2]), kind="stable")  # mostly sorted
    places = events >> 1
    settled = places != np.concatenate([places[1:], [-1]])
    places = places[settled]
    signs = np.sign(((events & 1) * 2 - 1).cumsum()[settled])
    changes = signs != np.concatenate([[0], signs[:-1]])
    places = places[changes]
    signs = signs[changes]
    (opening,) = signs.nonzero()
    low = places[opening]
    high = places[opening + 1]
    forward = signs[opening] > 0
    return low // (2 * span), np.where(forward, low, high) % span, np.where(forward, high, low) % span


def _join_slanted(start: Integers, end: Integers, xs: Floats, ys: Floats) -> Floats:
    """Joins slanted edges, given by the numbers of their vertices, end to end."""
    order = _unique_order(start, end)
    start = start[order]
    end = end[order]
    edges = np.column_stack([xs[start % len(xs)], ys[start // len(xs)], xs[end % len(xs)], ys[end // len(xs)]])
    before, after = _continuations(edges, start, end)
    last = np.arange(len(edges))
    last[before] = after
    for _ in range(len(edges).bit_length()):  # each pass doubles how far along its chain an edge looks
        last[before] = last[last[before]]
    opens = np.ones(len(edges), bool)
    opens[after] = False
    first = np.zeros(len(edges), np.int64)
    first[last[opens]] = np.flatnonzero(opens)
    # A very gentle curve is straight at each vertex but not as a whole, so it stays in pieces.
    straight = are_on_line(edges[first[last[after]], :2], edges[after, :2], edges[last[after], 2:])
    whole = np.isin(last, last[opens]) & ~np.isin(last, last[after[~straight]])
    edges[whole, 2:] = edges[last[whole], 2:]
    end[whole] = end[last[whole]]
    kept = np.flatnonzero(opens | ~whole)
    return edges[kept[_unique_order(start[kept], end[kept])]]


def _unique_order(start: Integers, end: Integers) -> Integers:
    """Returns the indices that sort edges and drop their repeats."""
    order = np.lexsort((end, start))
    return np.compress((np.diff(start[order], prepend=-1) != 0) | (np.diff(end[order], prepend=-1) != 0), order)


def _continuations(edges: Floats, start: Integers, end: Integers) -> tuple[Integers, Integers]:
    """Returns the pairs of edges of which the second carries straight on from the first.

    Sorting the ends by vertex and direction puts such edges next to each other.
    """
    across, down = (edges[:, 2:] - edges[:, :2]).T
    turn = (2 + np.sign(down) * (1 + across / (np.abs(across) + np.abs(down)))) / 4  # 0 to 1, around the circle
    vertices = np.concatenate([end, start])
    keys = (vertices << DIRECTION_BITS) + np.tile(turn * (2**DIRECTION_BITS - 1), 2).astype(np.int64)
    order = np.argsort(keys, kind="stable")
    close = np.flatnonzero(np.diff(keys[order]) <= 1)
    before = np.minimum(order[close], order[close + 1])
    after = np.maximum(order[close], order[close + 1])
    meet = (before < len(edges)) & (after >= len(edges)) & (vertices[before] == vertices[after])
    close = close[meet]
    before = before[meet]
    after = after[meet] - len(edges)
    straight = are_on_line(edges[before, :2], edges[before, 2:], edges[after, 2:])
    close = close[straight]
    before = before[straight]
    after = after[straight]
    alone = np.diff(close, prepend=-2) > 1  # so that no end is used twice
    return before[alone], after[alone]


def are_on_line(start: Floats, point: Floats, end: Floats) -> Flags:
    """Returns whether each point lies on the line through its start and end, but for rounding."""
    run, rise = (end - start).T
    x, y = (point - start).T
    slack = tolerance(np.maximum(np.abs(start), np.abs(end)).max(axis=1))
    on_line: Flags = np.abs(run * y - rise * x) <= slack * np.sqrt(run * run + rise * rise)
    return on_line
