"""Rays against a level's edges, and then its boxes.

Each step of a ray waits on the one before, so the rays of a bundle take each step together, and their waits overlap.
"""

import math

from sweptbox.kernels.collision.box_rays import NO_FACE, _face_surface, cast_at_boxes
from sweptbox.kernels.collision.box_tree import FIRST_BOX, any_box_contains, has_boxes, list_boxes
from sweptbox.kernels.collision.geometry import INSIDE, MISS, ROUNDING, tolerance
from sweptbox.kernels.collision.inside import SAMPLE_OFFSET, contains, is_inside_edges, list_edges_to_corner
from sweptbox.kernels.collision.level_index import (
    cell_of,
    edge_at,
    edge_in_place,
    edge_overhang,
    edge_precedes,
    edge_tolerance,
    edges_at_point,
    is_removed,
    load_ends,
    locate,
    members_of,
    quarter_turn,
    without_z,
)
from sweptbox.kernels.data.scratch import SPARE_EDGES, RayBundle, TracedRay
from sweptbox.kernels.data.state import EdgeColumns, Level, LevelEdge
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.lanes import LANES, fill, keep
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.vectors import dot, greater, largest, zero


@kernel
def _is_vertex_sealed(level: Level, point: Vector, step: Vector, rounding: float, met: Span[Int32], used: int) -> bool:
    """Whether a ray through a vertex has solid on both sides there. It spares the `used` start of `met`."""
    across = quarter_turn(step) / largest(abs(without_z(step)))
    first, end = edges_at_point(level, point)
    left = False
    right = False
    for place in range(first, end):
        number = edge_in_place(level, first, place)
        if number < 0:
            continue
        edge = edge_at(level, number)
        if abs(dot(point - edge.start, edge.normal)) > 2 * rounding or edge_overhang(edge, point) > 2 * rounding:
            continue
        if edge.one_way and dot(step, edge.normal) >= 0:
            continue
        one = dot(edge.start - point, across)
        other = dot(edge.end - point, across)
        if max(abs(one), abs(other)) <= 4 * rounding:  # the ray runs along it, and the solid is behind it
            one = other = -dot(edge.normal, across) * math.inf
        left = left or min(one, other) < -4 * rounding
        right = right or max(one, other) > 4 * rounding
    if has_boxes(level, point) and left != right:
        beside = point + across * (SAMPLE_OFFSET * rounding if left else -SAMPLE_OFFSET * rounding)
        return any_box_contains(level, met, used, list_boxes(level, beside, zero(beside), met, used), beside, 0.0)
    return left and right


@inlined
def _cast_at_edge(level: Level, edge: LevelEdge, start: Vector, step: Vector, met: Span[Int32], used: int) -> float:
    """The fraction at which a ray enters through an edge."""
    closing = -dot(step, edge.normal)
    gap = dot(start - edge.start, edge.normal)
    if closing <= ROUNDING * dot(abs(step), abs(edge.normal)):
        return MISS
    rounding = edge_tolerance(edge, start)
    fraction = 0.0 if gap <= rounding else min(gap / closing, 1.0)
    if gap < -rounding or gap > closing + rounding:
        return MISS
    point = start + step * fraction
    overhang = edge_overhang(edge, point)
    rounding = tolerance(largest(abs(start) + abs(point)))
    if overhang < -rounding or (overhang <= rounding and _is_vertex_sealed(level, point, step, rounding, met, used)):
        return fraction
    return MISS


@inlined
def _list_candidate_edges(listed: EdgeColumns, ray: TracedRay, met: Span[Int32], count: int) -> int:
    """Adds the edges in a ray's range that it may enter through, and gives the new count."""
    member = int(ray.first)
    end = ray.end
    x = ray.step[0]
    y = ray.step[1]
    while True:  # once even if there is nothing, which is faster than asking
        x0, y0, x1, y1 = load_ends(listed, member, ray.start)
        # Such an edge has an end on each side of the ray's line, and the ray has an end on each side of the edge's.
        start_side = y0 * x - x0 * y
        end_side = y1 * x - x1 * y
        height = y0 * (x1 - x0) - x0 * (y1 - y0)  # of the ray's start above the edge, times the edge's length
        beside = greater(-start_side, end_side) - ray.rounding * (abs(x) + abs(y))
        along = greater(-height, height + end_side - start_side) - (abs(x1 - x0) + abs(y1 - y0)) * ray.rounding
        count = keep(greater(beside, along), listed.members, member, end, met, count)
        member = member + LANES
        if member >= end:
            return count


@inlined
def _start_in_grid(level: Level, ray: TracedRay) -> None:
    start = ray.start
    step = ray.step
    ray.column, ray.row = locate(level.columns, start[0]), locate(level.rows, start[1])
    ray.last_row = locate(level.rows, start[1] + step[1])
    ray.pace = 1 / step[1]
    ray.rounding = 8 * tolerance(largest(abs(start) + abs(step))) + 2 * ROUNDING * level.reach


@inlined
def _mark_inside(level: Level, bundle: RayBundle, met: Span[Int32], count: int) -> int:
    """Marks the rays that start inside, and gives how many others it has put on the list of those in flight."""
    rays = bundle.rays
    flying = 0
    first = 0
    while first < count:
        end = first
        listed = 0
        doubtful = 0
        while end < count and listed <= SPARE_EDGES:
            ray = rays[end]
            ray.first, ray.end = listed, list_edges_to_corner(level, ray.row, ray.column, ray.start, met, listed)
            # With no edge between them, a point is where its cell's corner is.
            bundle.doubtful[doubtful] = end
            listed = ray.end
            end = end + 1
            doubtful += (ray.end > ray.first) | level.cells[cell_of(level, ray.row, ray.column)].inside
        for item in range(doubtful):
            ray = rays[bundle.doubtful[item]]
            inside = is_inside_edges(level, ray.row, ray.column, ray.start, met, ray.first, ray.end)
            ray.fraction = INSIDE if inside else MISS
        first = end
    for number in range(count):
        if len(level.patch.edges):
            rays[number].fraction = INSIDE if contains(level, rays[number].start, met) else MISS
        bundle.flying[flying] = number
        flying += rays[number].fraction != INSIDE
    return flying


@kernel
def _cast_at_edges(level: Level, listed: EdgeColumns, bundle: RayBundle, met: Span[Int32], flying: int) -> None:
    """Tries each ray in flight against its range of a list of edges."""
    rays = bundle.rays
    owners = bundle.owners
    first = 0
    while first < flying:
        count = 0
        while first < flying and count <= SPARE_EDGES:
            before = count
            count = _list_candidate_edges(listed, rays[bundle.flying[first]], met, count)
            fill(owners, before, count, bundle.flying[first])
            first += 1
        for place in range(count):
            ray = rays[owners[place]]
            number = met[place]
            gone = is_removed(level, number)
            fraction = MISS if gone else _cast_at_edge(level, edge_at(level, number), ray.start, ray.step, met, count)
            sooner = fraction < ray.fraction
            if (fraction == ray.fraction) & (fraction < MISS):
                sooner = edge_precedes(level, number, ray.edge)
            ray.edge, ray.fraction = number if sooner else ray.edge, min(fraction, ray.fraction)


@inlined
def _cross_row(level: Level, bundle: RayBundle, met: Span[Int32], flying: int) -> int:
    """Takes the rays in flight through a row each, and gives how many fly on."""
    rays = bundle.rays
    lines = level.rows.lines
    kept = 0
    for item in range(flying):
        ray = rays[bundle.flying[item]]
        leaves = (lines[ray.row + (ray.step[1] > 0)] - ray.start[1]) * ray.pace
        ray.leaves = 1.0 if ray.row == ray.last_row else leaves
        column = locate(level.columns, ray.start[0] + ray.step[0] * ray.leaves)
        ray.first, ray.end = members_of(level, ray.row, min(ray.column, column), max(ray.column, column))
        ray.column = column
    _cast_at_edges(level, level.listed, bundle, met, flying)
    for item in range(flying):
        ray = rays[bundle.flying[item]]
        bundle.flying[kept] = bundle.flying[item]
        kept += (ray.row != ray.last_row) & (ray.fraction >= ray.leaves)
        ray.row += 2 * (ray.step[1] > 0) - 1
    return kept


@kernel
def trace_rays(level: Level, bundle: RayBundle, met: Span[Int32], count: int) -> None:
    """Traces the first rays of a bundle, leaving the fraction (or MISS, or INSIDE) and the edge of their first hit."""
    for number in range(count):
        bundle.rays[number].fraction = MISS
        if len(level.edges):
            _start_in_grid(level, bundle.rays[number])
    flying = _mark_inside(level, bundle, met, count) if len(level.edges) else 0
    if level.patch.added:
        for number in range(count):
            bundle.rays[number].first = 0
            bundle.rays[number].end = level.patch.added
        _cast_at_edges(level, level.patch.listed, bundle, met, flying)
    while flying:
        flying = _cross_row(level, bundle, met, flying)
    for number in range(count if has_boxes(level, bundle.rays[0].start) else 0):
        ray = bundle.rays[number]
        if ray.fraction != INSIDE:
            ray.fraction, face = cast_at_boxes(level, ray.start, ray.step, ray.fraction, False, met)
            ray.edge = ray.edge if face == NO_FACE else face


@inlined
def hit_surface(level: Level, ray: TracedRay) -> tuple[Vector, Vector, bool]:
    """The normal of what a traced ray has hit, a point of its plane, and whether it is one-way."""
    if has_boxes(level, ray.start) and ray.edge >= FIRST_BOX:
        return _face_surface(level, ray.edge, ray.step)
    edge = edge_at(level, ray.edge)
    return edge.normal, edge.start, edge.one_way
