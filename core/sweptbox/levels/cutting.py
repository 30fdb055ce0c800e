"""Cuts a region out of a level's outline, or joins it to that, by looking only at the edges near it.

Both outlines are split wherever they meet. Each piece is then inside the other outline, outside it, or the same as one
of its pieces, and that decides whether it stays. What nearly meets is first made to meet, so no piece is in doubt.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self, cast

import numpy as np
import shapely

from sweptbox.definitions.limits import Limits
from sweptbox.errors import LimitExceeded
from sweptbox.levels import polygons
from sweptbox.levels.description import Flags, Floats, Integers, Point
from sweptbox.levels.edges import NO_EDGES, concatenate_edges, merge_edges, tolerance, weld
from sweptbox.levels.polygons import Geometries
from sweptbox.levels.splitting import (
    NO_CUTS,
    Cuts,
    bounds_of,
    concatenate_cuts,
    cuts_at,
    lengths_of,
    near_pairs,
    project,
    split_edges,
)

LEAST_SNAP = 2.5e-7  # far more than the kernels' tolerance, and a quarter of the smallest size
PAIRS_PER_EDGE = 4  # times `max_edges`: the most tests of one edge against another
FEW_TESTS = 2**18  # of a point against an edge: more take longer than indexing the edges
PointTest = Callable[[Floats], Flags]  # which of (n, 2) points are in something
CoordinateFinder = Callable[[int, Floats, float], Floats]  # the level's, along an axis, within a distance of some
Indexer = Callable[[Floats], PointTest]  # makes one for the inside of an outline


class Region(NamedTuple):
    """Separate polygons, and their edges, which face outward."""

    shape: shapely.Geometry
    outline: Floats

    @classmethod
    def of_parts(cls, parts: Geometries) -> Self:
        """Returns the region of the separate parts of a union."""
        outline = polygons.outline(parts) if len(parts) else NO_EDGES
        return cls(cast(shapely.Geometry, shapely.multipolygons(parts)), outline)

    @classmethod
    def of_polygon(cls, points: Sequence[Point]) -> Self:
        """Returns the region of one simple polygon, in a fraction of the time that `of_parts` takes."""
        edges = [(*one, *other) for one, other in zip(points, (*points[1:], points[0]), strict=True) if one != other]
        x, y = points[0]
        area = sum((x0 - x) * (y1 - y) - (x1 - x) * (y0 - y) for x0, y0, x1, y1 in edges)
        outline = np.array(edges, float).reshape(-1, 4)
        return cls(shapely.polygons(points), outline if area > 0 else outline[:, [2, 3, 0, 1]])

    def boxes(self) -> Floats:
        """Returns the (n, 4) bounds of each polygon."""
        parts = shapely.get_geometry(self.shape, range(shapely.get_num_geometries(self.shape)))
        return np.asarray(shapely.bounds(parts))


def snap_distance(outline: Floats) -> float:
    """Returns how near the level a part of an outline must be to be moved onto it."""
    return LEAST_SNAP + 16 * float(tolerance(np.abs(outline).max()))


def _pairs(
    edges: Floats, outline: Floats, margin: float, limits: Limits, label: str
) -> Iterator[tuple[Integers, Integers]]:
    """Yields batches of the indices of an edge and of an outline's edge whose bounds are within a margin."""
    count = 0
    for old, new in near_pairs(bounds_of(edges), bounds_of(outline, margin)):
        count += len(old)
        if count > PAIRS_PER_EDGE * max(limits.max_edges, 2**20):
            raise LimitExceeded(f"{label}: its edges pass too many of the level's; use fewer long ones in one edit")
        yield old, new


def are_near(edges: Floats, outline: Floats, limits: Limits, label: str) -> Flags:
    """Returns which edges pass through the bounds of an edge of an outline, widened by twice `snap_distance`."""
    margin = 2 * snap_distance(outline)
    middles = _midpoints(outline)
    halves = np.abs(outline[:, 2:] - outline[:, :2]) / 2 + margin
    is_near = np.zeros(len(edges), bool)
    for old, new in _pairs(edges, outline, margin, limits, label):
        run, rise = np.abs(edges[old, 2:] - edges[old, :2]).T
        _, beside = project(edges[old], middles[new])
        is_near[old[np.abs(beside) <= run * halves[new, 1] + rise * halves[new, 0]]] = True
    return is_near


def _snap_values(values: Floats, targets: Floats, distance: float) -> Floats:
    """Returns each value as the nearest of some sorted targets, if that is within a distance."""
    if not len(targets):
        return values
    nearest = targets[((targets[:-1] + targets[1:]) / 2).searchsorted(values)]
    return np.where(np.abs(nearest - values) <= distance, nearest, values)


def _snap_to_level(region: Region, find_coordinates: CoordinateFinder, distance: float) -> Region:
    """Returns a region in which coordinates that were nearly the level's, or nearly each other, are equal.

    Those of the whole level count, however far away. Two that differ by about the kernels' tolerance would later be
    taken for one in some places and for two in others, which opens the outline.
    """
    targets = []
    for axis in (0, 1):
        own = np.unique(region.outline[:, axis::2])
        of_level = find_coordinates(axis, own, distance)
        own = _snap_values(own, of_level, distance)
        is_apart = np.concatenate([[True], own[1:] - own[:-1] > distance])
        targets.append((of_level, own[is_apart]))

    def snapped(points: Floats) -> Floats:
        moved = np.empty_like(points)
        for axis, (of_level, own) in enumerate(targets):
            moved[:, axis] = _snap_values(_snap_values(points[:, axis], own, distance), of_level, distance)
        return moved

    outline = snapped(region.outline.reshape(-1, 2)).reshape(-1, 4)
    if (np.abs(outline - region.outline) < tolerance(outline) / 4).all():  # too little to change what it holds
        return Region(region.shape, outline)
    moved = shapely.transform(region.shape, snapped)
    return Region.of_parts(polygons.parts(shapely.make_valid(moved, method="structure", keep_collapsed=False)))


class _Sides(NamedTuple):
    """How the second edge of each of some pairs lies relative to the first."""

    touching: Flags
    """(n, 2) Which of the second's ends are on the first."""
    runs_along: Flags
    """Both ends are on the first's line."""
    straddles: Flags
    """There is an end on each side of the first's line."""


def _sides(edges: Floats, others: Floats, distance: float) -> _Sides:
    lengths = lengths_of(edges)[:, None]
    slack = distance * lengths
    along, beside = (values.reshape(-1, 2) for values in project(edges.repeat(2, axis=0), others.reshape(-1, 2)))
    in_line = np.abs(beside) <= slack
    touching = in_line & (along >= -slack) & (along <= lengths * lengths + slack)
    return _Sides(touching, in_line[:, 0] & in_line[:, 1], beside[:, 0] * beside[:, 1] < 0)


def _crossings(ones: Floats, others: Floats) -> Floats:
    """Returns where each pair of edges crosses. A horizontal or vertical edge gives its coordinate exactly."""
    is_shorter = lengths_of(ones) < lengths_of(others)
    short = np.where(is_shorter[:, None], ones, others)  # there is less rounding along it
    long = np.where(is_shorter[:, None], others, ones)
    before = project(long, short[:, :2])[1][:, None]
    after = project(long, short[:, 2:])[1][:, None]
    points = short[:, :2] + (short[:, 2:] - short[:, :2]) * before / (before - after)
    return np.where(long[:, :2] == long[:, 2:], long[:, :2], points)


def _find_cuts(edges: Floats, outline: Floats, distance: float, limits: Limits, label: str) -> Cuts:
    """Returns the cuts at which some edges meet an outline, whose own edges are numbered after them."""
    both = concatenate_edges([edges, outline])
    cuts: list[Cuts] = []
    touches = [NO_CUTS.points]
    is_doubled = np.zeros(len(both), bool)  # it runs along another edge
    crossing_count = 0
    for old, new in _pairs(edges, outline, 2 * distance, limits, label):
        ones = np.concatenate([old, len(edges) + new])
        others = np.concatenate([len(edges) + new, old])
        sides = _sides(both[ones], both[others], distance)  # each pair, both ways round
        touches.append(both[others].reshape(-1, 2, 2)[sides.touching])
        is_doubled[ones[sides.runs_along]] = is_doubled[others[sides.runs_along]] = True
        crosses = (sides.straddles & ~sides.touching[:, 0] & ~sides.touching[:, 1]).reshape(2, -1).all(axis=0)
        if not crosses.any():
            continue
        crossing_count += int(crosses.sum())
        limits.check("max_edges", crossing_count, f"{label} (in places where it crosses the level)")
        points = _crossings(edges[old[crosses]], outline[new[crosses]])
        cuts += [Cuts(old[crosses], points), Cuts(len(edges) + new[crosses], points)]
    crossings = concatenate_cuts(cuts)
    # Edges that run along each other must be cut alike, whichever of them was met.
    points = np.concatenate([*touches, crossings.points[is_doubled[crossings.edges]]])
    distinct = np.unique(points.view(complex)).view(float).reshape(-1, 2)
    if not len(distinct):
        return crossings
    return concatenate_cuts([crossings, cuts_at(both, distinct, np.full(len(both), distance))])


def _match_pieces(pieces: Floats) -> tuple[Integers, Integers]:
    """Returns a number that pieces with the same two ends share, and each one's direction: 1, -1, or 0 for a point."""
    coordinates, ranks = weld(pieces)
    vertices = ranks[:, 1::2] * len(coordinates) + ranks[:, 0::2]
    starts, ends = vertices.T
    # Complex numbers sort as pairs do, and there are too few coordinates for these to be rounded.
    pairs = np.minimum(starts, ends) + 1j * np.maximum(starts, ends)
    return np.sort(pairs).searchsorted(pairs), np.sign(ends - starts)


def _midpoints(edges: Floats) -> Floats:
    return (edges[:, :2] + edges[:, 2:]) / 2


def are_within(region: Region, edges: Floats, index: Indexer) -> Flags:
    """Returns which of some edges are in a region. None of them may cross its outline."""
    middles = _midpoints(edges)
    if len(edges) * len(region.outline) > FEW_TESTS:  # shapely tries every edge at a point's height
        return index(region.outline)(middles)
    shapely.prepare(region.shape)
    beside = middles + tolerance(middles) * (0.618, 1.0)  # since a union can have hairline cracks
    return np.asarray(shapely.contains_xy(region.shape, *beside.T))


def fill_or_erase(
    edges: Floats,
    one_way: Flags,
    region: Region,
    is_solid: PointTest,
    find_coordinates: CoordinateFinder,
    index: Indexer,
    limits: Limits,
    label: str,
    *,
    fills: bool,
) -> tuple[Floats, Floats]:
    """Fills or erases a region. Returns what some edges become: the merged solid ones, and the one-way ones.

    `edges` must be all that `are_near` its outline, but for a fill only the solid ones. `is_solid` tells which points
    are in the level as it was.
    """
    distance = snap_distance(region.outline)
    region = _snap_to_level(region, find_coordinates, distance)
    outline = region.outline
    pieces, owners = split_edges(
        concatenate_edges([edges, outline]), _find_cuts(edges, outline, distance, limits, label)
    )
    place, direction = _match_pieces(pieces)
    is_new = owners >= len(edges)
    is_top = np.append(one_way, np.zeros(len(outline), bool))[owners]
    is_wall = ~is_new & ~is_top

    # For each piece: 1 if such pieces in its place face its way, -1 if the other way, and 0 if both or neither.
    new_facing = np.bincount(place, direction * is_new)[place] * direction
    wall_facing = np.bincount(place, direction * is_wall)[place] * direction

    is_kept = ~is_new & (direction != 0) & ((new_facing == 0) | (is_top & (new_facing < 0)))
    unmatched = np.flatnonzero(is_kept & (new_facing == 0))
    is_kept[unmatched] = ~are_within(region, pieces[unmatched], index)

    faces_solid = wall_facing < 0
    unmatched = np.flatnonzero((np.bincount(place, is_wall)[place] == 0) & is_new)
    faces_solid[unmatched] = is_solid(_midpoints(pieces[unmatched]))
    new = pieces[is_new & (new_facing > 0) & (faces_solid != fills)]

    solid = merge_edges(
        concatenate_edges([pieces[is_kept & is_wall], new if fills else new[:, [2, 3, 0, 1]]]), cancel=False
    )
    return solid, merge_edges(pieces[is_kept & is_top], cancel=False)
