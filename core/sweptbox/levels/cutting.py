"""Cuts shapes out of a level's outline, or joins them to it, by looking only at the edges near them."""

from collections.abc import Callable, Sequence

import numpy as np

from sweptbox.levels.description import Flags, Floats, Integers, Point
from sweptbox.levels.edges import merge, stack, tolerance

ASIDE = 256  # tolerances: how far to each side of an edge to look for solid
PARALLEL = 1e-12  # a sine


def outline_of(points: Sequence[Point]) -> list[tuple[float, float, float, float]]:
    """The edges of a simple polygon, facing outward."""
    edges = [(*one, *other) for one, other in zip(points, (*points[1:], points[0]), strict=True) if one != other]
    x, y = points[0]
    area = sum((x0 - x) * (y1 - y) - (x1 - x) * (y0 - y) for x0, y0, x1, y1 in edges)
    return edges if area > 0 else [(x1, y1, x0, y0) for x0, y0, x1, y1 in edges]


def _cross(one: Floats, other: Floats) -> Floats:
    return one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0]


def _split(edges: Floats, first: int, slack: float) -> tuple[Floats, Integers]:
    """Cuts edges wherever they meet those from `first` on. Gives the pieces, and the edge that each is of."""
    starts, ways = edges[:, :2], edges[:, 2:] - edges[:, :2]
    lengths = np.hypot(ways[:, 0], ways[:, 1])
    apart, turns = starts[first:] - starts[:, None], _cross(ways[:, None], ways[first:])
    turns[np.abs(turns) <= PARALLEL * lengths[:, None] * lengths[first:]] = np.nan
    lead = _cross(apart, ways[first:])
    along, other_along = lead / turns * lengths[:, None], _cross(apart, ways[:, None]) / turns * lengths[first:]
    meets = (np.minimum(along, other_along) >= -slack) & (along <= lengths[:, None] + slack)
    one, other = np.nonzero(meets & (other_along <= lengths[first:] + slack))
    along, other_along = along[one, other], other_along[one, other]
    points, other = starts[one] + ways[one] * lead[one, other, None] / turns[one, other, None], other + first
    # A coordinate that either edge has already is taken as it is, so that rounding cannot move it.
    for known in edges[other, :2], edges[other, 2:], edges[one, :2], edges[one, 2:]:
        points = np.where(np.abs(points - known) <= slack, known, points)
    every = np.arange(len(edges))
    owners = np.concatenate([every, every, one, other])
    order = np.lexsort((np.concatenate([lengths - np.inf, lengths + np.inf, along, other_along]), owners))
    owners, points = owners[order], np.concatenate([starts, edges[:, 2:], points, points])[order]
    real = (owners[:-1] == owners[1:]) & (np.abs(points[1:] - points[:-1]).max(axis=1) > slack)
    return np.hstack([points[:-1], points[1:]])[real], owners[:-1][real]


def _covers(outline: Floats, points: Floats) -> Flags:
    """Which points are inside any of the polygons, by how often their outlines wind round each."""
    below = (outline[:, 3] > points[:, 1:]).view(np.int8) - (outline[:, 1] > points[:, 1:]).view(np.int8)
    left = _cross(outline[:, 2:] - outline[:, :2], points[:, None] - outline[:, :2]) * below > 0
    return np.asarray((below * left).sum(axis=1) != 0)


def reshape(
    edges: Floats, one_way: Flags, outline: Floats, is_solid: Callable[[Floats], Flags], *, fills: bool
) -> tuple[Floats, Floats]:
    """What becomes of some edges when polygons are filled or erased: the merged solid ones, and the one-way ones.

    `edges` must be all that meet the polygons, and `is_solid` tells which points are in the level as it was.
    """
    both = stack([edges, outline])
    slack = float(tolerance(np.abs(both).max()))
    pieces, owners = _split(both, len(edges), slack)
    middles, normals = (pieces[:, :2] + pieces[:, 2:]) / 2, (pieces[:, 2:] - pieces[:, :2])[:, ::-1] * (1, -1)
    aside = normals * (ASIDE * slack / np.hypot(normals[:, :1], normals[:, 1:]))
    in_front, behind = np.split(_covers(outline, np.concatenate([middles + aside, middles - aside])), 2)
    is_old, is_top = owners < len(edges), np.append(one_way, np.zeros(len(outline), bool))[owners]
    exposed = ~is_old & ~in_front
    new = pieces[exposed][is_solid((middles + aside)[exposed]) != fills]
    solid = stack([pieces[is_old & ~is_top & ~in_front & ~behind], new if fills else new[:, [2, 3, 0, 1]]])
    return merge(solid, cancel=False), edges[one_way] if fills else merge(pieces[is_top & ~behind], cancel=False)
