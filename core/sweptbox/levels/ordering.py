"""The order of a level's edges, which follows from its geometry alone. It settles ties, so every level has it.

Solid edges come before one-way ones. Of each kind the level ones come first, then the upright, and then the slanted.
"""

import numpy as np

from sweptbox.levels.description import Flags, Floats

Segment = tuple[float, float, float, float, bool]  # x0, y0, x1, y1, and whether it is one-way


def sort_key(segment: Segment) -> tuple[float, ...]:
    x0, y0, x1, y1, one_way = segment
    if y0 == y1:
        return one_way, 0, y0, min(x0, x1), x0, x1
    return (one_way, 1, x0, min(y0, y1), y0, y1) if x0 == x1 else (one_way, 2, y0, x0, y1, x1)


def in_order(edges: Floats, one_way: Flags) -> tuple[Floats, Flags]:
    """The same edges by their `sort_key`, as read-only arrays."""
    if len(edges) > 1:
        x0, y0, x1, y1 = edges.T
        kind = np.where(y0 == y1, 0, np.where(x0 == x1, 1, 2))
        choices = (y0, x0, y0), (np.minimum(x0, x1), np.minimum(y0, y1), x0), (x0, y0, y1), (x1, y1, x1)
        keys, tied = [3 * one_way + kind, *(np.choose(kind, choice) for choice in choices)], np.True_
        for key in keys:  # most are in order already, which is much quicker to see than to sort
            if (tied & (key[1:] < key[:-1])).any():
                order = np.lexsort(keys[::-1])
                edges, one_way = edges[order], one_way[order]
                break
            tied = tied & (key[1:] == key[:-1])
    edges.flags.writeable = one_way.flags.writeable = False
    return edges, one_way
