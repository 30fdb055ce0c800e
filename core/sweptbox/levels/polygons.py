"""Builds and unites arbitrary polygons and lines with shapely, within the limit on edges."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

from sweptbox.definitions.limits import Limits
from sweptbox.definitions.values import MAX_MAGNITUDE
from sweptbox.errors import InvalidLevel
from sweptbox.levels.description import Flags, Floats, LevelDescription, Shape
from sweptbox.levels.edges import NO_EDGES, both_ways, check_unmerged, concatenate_edges, edges_facing, tolerance, weld
from sweptbox.levels.splitting import (
    PAIRS_IN_A_BATCH,
    bounds_of,
    cuts_at,
    link_points,
    near_pairs,
    project,
    split_edges,
)

Geometries = NDArray[np.object_]

NO_GEOMETRIES: Geometries = np.empty(0, object)
POINTS_IN_ONE_UNION = 2000  # few enough that they cannot cross in more places than memory holds


def from_shapes(shapes: Sequence[Shape], level: LevelDescription, limits: Limits) -> Geometries:
    """Returns shapes as valid polygons and lines. One that is not valid is repaired or left out, with a warning."""
    if not shapes:
        return NO_GEOMETRIES
    longest = max(shapes, key=lambda shape: len(shape.points))
    limits.check("max_polygon_points", len(longest.points), f"points in {longest.label}")
    # Repeating a point changes nothing, and gives every shape the three that a ring needs.
    outlines = [shape.points + shape.points[-1:] * (3 - len(shape.points)) for shape in shapes]
    owners = np.repeat(np.arange(len(shapes)), [len(outline) for outline in outlines])
    check_unmerged(len(owners), limits)
    points = np.array([point for outline in outlines for point in outline], float)
    beyond = owners[~(np.abs(points) <= MAX_MAGNITUDE).all(axis=1)]
    if len(beyond):
        raise InvalidLevel(f"{shapes[beyond[0]].label} reaches beyond 1e9; move it nearer to the origin")
    points = _welded(points)
    lines = np.asarray(shapely.linestrings(points, indices=owners))
    areas = np.asarray(shapely.polygons(shapely.linearrings(points, indices=owners)))
    made = np.where([shape.thin for shape in shapes], lines, areas)
    for index in np.flatnonzero(~shapely.is_valid(made)).tolist():
        made[index] = _repair(made[index], shapes[index].label, level, limits)
    return parts(made)


def _repair(geometry: shapely.Geometry, label: str, level: LevelDescription, limits: Limits) -> shapely.Geometry:
    edges = edges_of(np.array([geometry]))
    check_crossings(edges, edges, limits)
    mended = shapely.make_valid(geometry, method="structure", keep_collapsed=False)
    if mended.is_empty:
        level.warn("Shapes with no area or length were left out: {}.", label)
    else:
        level.warn("Polygons that cross or touch themselves were filled wherever they enclose an area: {}.", label)
    return mended


def _welded(points: Floats) -> Floats:
    return np.column_stack([values[ranks] for values, ranks in map(weld, points.T)])


def parts(geometries: Geometries | shapely.Geometry) -> Geometries:
    """Returns the single polygons and lines that some geometries consist of."""
    found: Geometries = shapely.get_parts(shapely.get_parts(geometries))
    return found[~shapely.is_empty(found)]


def shifted(geometries: Geometries, offsets: Floats) -> Geometries:
    """Returns copies of geometries, each moved by its own offset."""
    moves = np.repeat(offsets, shapely.get_num_coordinates(geometries), axis=0)
    return shapely.transform(geometries, lambda points: points + moves)


def is_line(geometries: Geometries) -> Flags:
    return np.asarray(shapely.get_dimensions(geometries) == 1)


def edges_of(geometries: Geometries) -> Floats:
    """Returns the edges of geometries. Those of a polygon face outward, and those of a line both ways."""
    thin = is_line(geometries)
    rings = shapely.get_rings(shapely.orient_polygons(geometries[~thin]))
    return concatenate_edges([_segments(rings), both_ways(_segments(geometries[thin]))])


def _segments(lines: Geometries) -> Floats:
    return link_points(*shapely.get_coordinates(lines, return_index=True))[0]


def one_way_edges(shapes: Sequence[Shape], up: tuple[float, float], level: LevelDescription, limits: Limits) -> Floats:
    """Returns the edges of the one-way shapes that face `up`, which is all that counts of them."""
    one_way = [shape for shape in shapes if shape.one_way]
    return edges_facing(edges_of(from_shapes(one_way, level, limits)), up) if one_way else NO_EDGES


def unite(polygons: Geometries, limits: Limits) -> Geometries:
    """Returns the separate parts of a union. Many polygons are united by halves, and then only where those meet."""
    if len(polygons) < 2:
        return polygons
    if shapely.get_num_coordinates(polygons).sum() <= POINTS_IN_ONE_UNION:
        return parts(shapely.union_all(polygons))
    boxes = shapely.bounds(polygons)
    centres = boxes[:, :2] + boxes[:, 2:]
    order = np.argsort(centres[:, np.ptp(centres, axis=0).argmax()], kind="stable")
    first, second = (unite(polygons[half], limits) for half in np.array_split(order, 2))
    return unite_parts(first, second, limits)


def unite_parts(first: Geometries, second: Geometries, limits: Limits) -> Geometries:
    """Returns the separate parts of the union of two results of `unite`."""
    near = _meet_others(first, second)
    near_second = _meet_others(second, first)
    if not near.any() or not near_second.any():
        united = np.concatenate([first, second])
    else:
        check_crossings(edges_of(first[near]), edges_of(second[near_second]), limits)
        joint = shapely.union(shapely.multipolygons(first[near]), shapely.multipolygons(second[near_second]))
        united = np.concatenate([first[~near], second[~near_second], parts(joint)])
    check_unmerged(int(shapely.get_num_coordinates(united).sum()), limits)
    return united


def _meet_others(geometries: Geometries, others: Geometries) -> Flags:
    """Returns which geometries reach into the box around all the others."""
    return _meet_bounds(shapely.bounds(geometries), shapely.bounds(others))


def _meet_bounds(boxes: Floats, others: Floats) -> Flags:
    """Returns which boxes, or edges, reach into the box around all the others."""
    corners = others.reshape(-1, 2)
    low = corners.min(axis=0, initial=np.inf)
    high = corners.max(axis=0, initial=-np.inf)
    reach = (np.maximum(boxes[:, :2], boxes[:, 2:]) >= low) & (np.minimum(boxes[:, :2], boxes[:, 2:]) <= high)
    return np.asarray(reach.all(axis=1))


def check_crossings(first: Floats, second: Floats, limits: Limits) -> None:
    """Raises if two sets of edges cross in more places than a level may have edges.

    Each crossing starts an edge, and a few thousand bars can cross in millions of places.
    """
    first, second = first[_meet_bounds(first, second)], second[_meet_bounds(second, first)]
    if len(first) * len(second) <= min(limits.max_edges, PAIRS_IN_A_BATCH):
        return
    crossings = 0
    for one, other in near_pairs(bounds_of(first), bounds_of(second)):
        crossings += int((_straddles(first[one], second[other]) & _straddles(second[other], first[one])).sum())
        limits.check("max_edges", crossings, "places where the level's solids cross")


def _straddles(edges: Floats, others: Floats) -> Flags:
    """Returns whether the ends of each of the others are on opposite sides of its edge."""
    _, start_side = project(edges, others[:, :2])
    _, end_side = project(edges, others[:, 2:])
    return np.asarray(start_side * end_side < 0)


def exposed_lines(lines: Geometries, polygons: Geometries, limits: Limits) -> Floats:
    """Returns both faces of the parts of lines that are neither inside the polygons nor on them."""
    if not len(lines):
        return NO_EDGES
    edges = _segments(lines)
    check_crossings(edges, concatenate_edges([edges, edges_of(polygons)]), limits)
    solid = shapely.multipolygons(polygons) if len(polygons) else shapely.Polygon()
    return edges_of(parts(shapely.difference(shapely.multilinestrings(lines), solid)))


def outline(polygons: Geometries) -> Floats:
    """Returns the edges of a union, without the hairline cracks that rounding leaves where slanted faces meet."""
    edges = _welded(edges_of(polygons).reshape(-1, 2)).reshape(-1, 4)
    slanted = (edges[:, :2] != edges[:, 2:]).all(axis=1)
    if not slanted.any():
        return edges
    slopes = edges[slanted]
    vertices = np.unique(edges[:, :2], axis=0)
    pieces, _ = split_edges(slopes, cuts_at(slopes, vertices, tolerance(slopes).max(axis=1)))
    distinct, kinds = np.unique(both_ways(pieces), axis=0, return_inverse=True)
    forward, backward = (np.bincount(half, minlength=len(distinct)) for half in np.split(kinds.ravel(), 2))
    return concatenate_edges([edges[~slanted], distinct[forward > backward]])
