"""The order of a level's edges, which follows from its geometry alone. It settles ties, so every level has it.

Solid edges come before one-way ones. Of each kind the level ones come first, then the upright, and then the slanted.
"""

import numpy as np

from sweptbox.levels.description import Flags, Floats, Integers


def sort_order(edges: Floats, one_way: Flags) -> Integers | slice:
    """The index that puts edges in order."""
    x0, y0, x1, y1 = edges.T
    kind = np.where(y0 == y1, 0, np.where(x0 == x1, 1, 2))
    choices = (y0, x0, y0), (np.minimum(x0, x1), np.minimum(y0, y1), x0), (x0, y0, y1), (x1, y1, x1)
    keys = [3 * one_way + kind, *(kind.choose(choice) for choice in choices)]
    tied = np.True_
    for key in keys:  # most are in order already, which is much quicker to see than to sort
        if (tied & (key[1:] < key[:-1])).any():
            return np.lexsort(keys[::-1])
        tied = tied & (key[1:] == key[:-1])
    return slice(None)


def in_order(edges: Floats, one_way: Flags) -> tuple[Floats, Flags]:
    """The same edges in order, as read-only arrays."""
    if len(edges) > 1:
        order = sort_order(edges, one_way)
        edges = edges[order]
        one_way = one_way[order]
    edges.flags.writeable = one_way.flags.writeable = False
    return edges, one_way
