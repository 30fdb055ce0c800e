"""Finds where edges meet points and each other, and splits them there."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from sweptbox.levels.description import Floats, Integers

PAIRS_IN_A_SEARCH = 1_000_000
PAIRS_IN_A_BATCH = 2**15


class Cuts(NamedTuple):
    """Places at which to split edges: the number of an edge, and a point, for each."""

    edges: Integers
    points: Floats


NO_CUTS = Cuts(np.empty(0, np.int64), np.empty((0, 2)))


def concatenate_cuts(cuts: list[Cuts]) -> Cuts:
    return Cuts(*map(np.concatenate, zip(NO_CUTS, *cuts, strict=True)))


def bounds_of(edges: Floats, margin: Floats | float = 0.0) -> Floats:
    """Returns the (n, 4) left, top, right and bottom of each edge, with one margin for all or (n, 1) margins."""
    return np.hstack([np.minimum(edges[:, :2], edges[:, 2:]) - margin, np.maximum(edges[:, :2], edges[:, 2:]) + margin])


def lines_of(edges: Floats) -> NDArray[np.object_]:
    """Returns edges as shapely's lines."""
    return np.asarray(shapely.linestrings(edges.reshape(-1, 2, 2)))


def near_pairs(first: Floats, second: Floats) -> Iterator[tuple[Integers, Integers]]:
    """Yields the indices of the pairs of boxes that meet, in batches that fit in memory even if all of them do."""
    if len(first) * len(second) <= PAIRS_IN_A_BATCH:  # trying all is quicker than making a tree
        left, top, right, bottom = first.T[:, :, None]
        meet = (left <= second[:, 2]) & (top <= second[:, 3]) & (right >= second[:, 0]) & (bottom >= second[:, 1])
        one, other = meet.nonzero()
        yield one, other
        return
    tree = shapely.STRtree(lines_of(second))  # a diagonal has the bounds of its box
    step = 1 + PAIRS_IN_A_SEARCH // len(second)
    lines = lines_of(first)
    found = []
    count = 0
    for start in range(0, len(first), step):
        found.append(tree.query(lines[start : start + step]) + np.array([[start], [0]]))
        count += found[-1].shape[1]
        if count >= PAIRS_IN_A_BATCH or start + step >= len(first):
            pairs = np.hstack(found)
            for place in range(0, count, PAIRS_IN_A_BATCH):
                yield pairs[0, place : place + PAIRS_IN_A_BATCH], pairs[1, place : place + PAIRS_IN_A_BATCH]
            found = []
            count = 0


def lengths_of(edges: Floats) -> Floats:
    run, rise = (edges[:, 2:] - edges[:, :2]).T
    return np.asarray(np.sqrt(run * run + rise * rise))


def project(edges: Floats, points: Floats) -> tuple[Floats, Floats]:
    """Returns how far each point is along its edge, and how far beside it. Both are times the edge's length."""
    run, rise = (edges[:, 2:] - edges[:, :2]).T
    x, y = (points - edges[:, :2]).T
    return run * x + rise * y, run * y - rise * x


def cuts_at(edges: Floats, points: Floats, distances: Floats) -> Cuts:
    """Returns a cut for each point that is between an edge's ends, and within that edge's distance of it."""
    cuts = []
    for edge, point in near_pairs(bounds_of(edges, distances[:, None]), np.tile(points, 2)):
        near = edges[edge]
        along, beside = project(near, points[point])
        is_between = (along > 0) & (along < project(near, near[:, 2:])[0])
        is_on = is_between & (np.abs(beside) <= distances[edge] * lengths_of(near))
        cuts.append(Cuts(edge[is_on], points[point[is_on]]))
    return concatenate_cuts(cuts)


def link_points(points: Floats, owners: Integers) -> tuple[Floats, Integers]:
    """Returns an edge from each point to the next one of the same owner, and the owner of each edge."""
    firsts = np.flatnonzero(owners[:-1] == owners[1:])
    return np.hstack([points[firsts], points[firsts + 1]]), owners[firsts]


def split_edges(edges: Floats, cuts: Cuts) -> tuple[Floats, Integers]:
    """Returns the pieces of some edges, and the edge that each is of. A repeated cut gives a piece of no length."""
    every = np.arange(len(edges))
    owners = np.concatenate([every, every, cuts.edges])
    ends = np.repeat([-np.inf, np.inf], len(edges))
    order = np.lexsort((np.concatenate([ends, project(edges[cuts.edges], cuts.points)[0]]), owners))
    return link_points(np.concatenate([edges[:, :2], edges[:, 2:], cuts.points])[order], owners[order])
