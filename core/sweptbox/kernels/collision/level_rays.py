"""Casts rays at a level: first at its edges, and then at its boxes.

Rays are traced through the grid of edges in bundles, row by row. What one ray does next is as good as random, so a loop
that followed it would mispredict its branches. Here each loop does one small thing for every ray of a list, and makes
the next list by counting with booleans.

A ray is tested against eight edges at a time. If it comes within rounding of an end, a graze or a tie, it is doubtful,
and from then on its hits go through the careful `_cast_at_edge`.

Arguments named `met` are working memory for lists of edges or boxes.
"""

import math

from sweptbox.kernels.collision.box_rays import NO_FACE, cast_at_boxes, face_surface
from sweptbox.kernels.collision.box_tree import FIRST_BOX, any_box_contains, has_boxes, list_boxes
from sweptbox.kernels.collision.containment import SAMPLE_OFFSET, cell_corner, level_contains
from sweptbox.kernels.collision.geometry import INSIDE, MISS, ROUNDING, tolerance
from sweptbox.kernels.collision.level_index import (
    area_tolerance,
    cell_along,
    cell_of,
    cells_near,
    crossing_gaps,
    edge_at,
    edge_in_place,
    edge_overhang,
    edge_precedes,
    edge_tolerance,
    edges_at_point,
    is_edge_removed,
    member_range,
    quarter_turn,
    solid_lanes,
    without_z,
)
from sweptbox.kernels.data.scratch import RayBundle, TracedRay
from sweptbox.kernels.data.state import EdgeColumns, Level, LevelEdge
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.lane_math import lanes_at_most
from sweptbox.runtime.lanes import LANES
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.scalars import count_bits, lowest_bit, pick, pick_integer
from sweptbox.runtime.vectors import dot, greater, largest, with_part, zero

ODD_SLOPE = 0.137  # of a line that is to pass through no vertex


@kernel
def _is_vertex_sealed(level: Level, point: Vector, step: Vector, rounding: float, met: Span[Int32]) -> bool:
    """Returns whether a ray through a vertex has solid on both sides there."""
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
        start_side = dot(edge.start - point, across)
        end_side = dot(edge.end - point, across)
        if max(abs(start_side), abs(end_side)) <= 4 * rounding:  # the ray runs along it, and the solid is behind it
            start_side = end_side = -dot(edge.normal, across) * math.inf
        left = left or min(start_side, end_side) < -4 * rounding
        right = right or max(start_side, end_side) > 4 * rounding
    if has_boxes(level, point) and left != right:
        beside = point + across * (SAMPLE_OFFSET * rounding if left else -SAMPLE_OFFSET * rounding)
        count = list_boxes(level, beside, zero(beside), met, 0)
        return any_box_contains(level, met, count, beside, 0.0)
    return left and right


@kernel
def _cast_at_edge(level: Level, edge: LevelEdge, start: Vector, step: Vector, met: Span[Int32]) -> float:
    """Returns the fraction at which a ray enters the level through an edge, or MISS, however close a call it is."""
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
    if overhang < -rounding or (overhang <= rounding and _is_vertex_sealed(level, point, step, rounding, met)):
        return fraction
    return MISS


@inlined
def _find_crossings(listed: EdgeColumns, bundle: RayBundle, numbers: Span[Int32], count: int) -> tuple[int, int]:
    """Tests some rays against the next `LANES` edges of their ranges, and marks in `crossed` those that they enter.

    Returns how many rays it has listed in `bundle.crossing`, and how many with edges left in `bundle.unfinished`.
    """
    margin = bundle.margin
    crossing = 0
    unfinished = 0
    for item in range(count):
        number = numbers[item]
        ray = bundle.rays[number]
        first = ray.first
        remaining = ray.end - first
        gaps = crossing_gaps(listed, first, ray.start, ray.step, False)
        if lanes_at_most(abs(gaps), margin):
            ray.is_doubtful = True
        in_range = (1 << min(remaining, LANES)) - 1
        ray.crossed = lanes_at_most(gaps, margin) & in_range
        ray.first = first + LANES
        bundle.crossing[crossing] = number
        crossing += ray.crossed != 0
        bundle.unfinished[unfinished] = number
        unfinished += remaining > LANES
    return crossing, unfinished


@inlined
def _take_crossing(listed: EdgeColumns, bundle: RayBundle, place: int, count: int) -> tuple[TracedRay, int, int]:
    """Returns the ray at a place of `bundle.crossing`, the number of an edge that it crosses, and the list's length.

    If the ray crosses more edges, it joins the end of the list again.
    """
    number = bundle.crossing[place]
    ray = bundle.rays[number]
    member = ray.first - LANES + lowest_bit(ray.crossed)
    ray.crossed &= ray.crossed - 1
    bundle.crossing[count] = number
    return ray, listed.members[member], count + (ray.crossed != 0)


@inlined
def _flip_by_crossings(
    listed: EdgeColumns, members: tuple[int, int], ray: TracedRay, step: Vector, margin: float
) -> None:
    """Flips a ray's `starts_inside` for each solid edge of a range that is crossed by a step from its start."""
    member, end = members
    crossed = 0  # a bit for each lane that has had an odd number
    close_calls = 0
    while True:  # once even if there is nothing, which is faster than a test
        gaps = crossing_gaps(listed, member, ray.start, step, True)
        in_range = (1 << min(end - member, LANES)) - 1
        crossed ^= lanes_at_most(gaps, margin) & solid_lanes(listed, member) & in_range
        close_calls |= lanes_at_most(abs(gaps), margin)
        member += LANES
        if member >= end:
            break
    ray.starts_inside ^= count_bits(crossed) & 1 != 0
    ray.is_doubtful |= close_calls != 0


@inlined
def _start_in_grid(level: Level, bundle: RayBundle, count: int) -> None:
    """Sets up each ray's way through the level's grid, and the bundle's margin."""
    magnitudes = zero(bundle.rays[0].start)
    for number in range(count):
        ray = bundle.rays[number]
        ray.left = ray.right = cell_along(level.columns, ray.start[0])
        ray.row = cell_along(level.rows, ray.start[1])
        ray.goes_down = ray.step[1] > 0
        ray.pace = 1 / ray.step[1]
        ray.is_doubtful = False
        magnitudes = greater(magnitudes, abs(ray.start) + abs(ray.step))
    bundle.margin = area_tolerance(level, largest(magnitudes))


@inlined
def _mark_inside(level: Level, bundle: RayBundle, met: Span[Int32], count: int) -> int:
    """Marks the rays that start inside the level, and lists the others in `bundle.flying`. Returns their count.

    It counts crossings as `containment.py` does, and leaves the doubtful starts to that.
    """
    margin = bundle.margin
    for number in range(count):
        ray = bundle.rays[number]
        ray.starts_inside = level.cells[cell_of(level, ray.row, ray.left)].inside
        to_corner = cell_corner(level, ray.row, ray.left, ray.start) - ray.start
        _flip_by_crossings(level.listed, member_range(level, ray.row, ray.left, ray.left), ray, to_corner, margin)
    # These edges outline what edits have filled or emptied, all of it within the level's reach.
    for number in range(count if len(level.patch.edges) else 0):
        ray = bundle.rays[number]
        outward = with_part(zero(ray.start), 0, level.reach + 1 - ray.start[0])
        outward = with_part(outward, 1, ODD_SLOPE * outward[0])
        _flip_by_crossings(level.patch.listed, (0, len(level.patch.edges)), ray, outward, margin)
    flying = 0
    for number in range(count):
        ray = bundle.rays[number]
        inside = level_contains(level, ray.start, met) if ray.is_doubtful else ray.starts_inside
        ray.fraction = INSIDE if inside else MISS
        ray.is_doubtful = False
        bundle.flying[flying] = number
        flying += not inside
    return flying


@inlined
def _keep_nearer_hit(level: Level, ray: TracedRay, number: int, met: Span[Int32]) -> None:
    """Casts a ray at an edge that it crosses, or nearly does, and keeps the hit if it is the nearest so far."""
    edge = edge_at(level, number)
    if ray.is_doubtful:
        fraction = _cast_at_edge(level, edge, ray.start, ray.step, met)
    else:
        fraction = dot(ray.start - edge.start, edge.normal) / -dot(ray.step, edge.normal)
    # Meeting an edge again in another cell is as good as random, so that must not reach the branch.
    ties = pick(number == ray.edge, INSIDE, fraction) == ray.fraction
    if ties and fraction != MISS and edge_precedes(level, number, ray.edge):
        ray.edge = number
    ray.edge = pick_integer(fraction < ray.fraction, number, ray.edge)
    ray.fraction = min(fraction, ray.fraction)


@kernel
def _cast_at_edges(level: Level, listed: EdgeColumns, bundle: RayBundle, met: Span[Int32], flying: int) -> None:
    """Casts each ray in flight at its range of a list of edges, and keeps its nearest hit."""
    numbers = bundle.flying
    unfinished = flying
    while unfinished:
        crossing, unfinished = _find_crossings(listed, bundle, numbers, unfinished)
        numbers = bundle.unfinished
        place = 0
        while place < crossing:
            ray, number, crossing = _take_crossing(listed, bundle, place, crossing)
            if not is_edge_removed(level, number):
                _keep_nearer_hit(level, ray, number, met)
            place += 1


@inlined
def _cross_row(level: Level, bundle: RayBundle, met: Span[Int32], flying: int) -> int:
    """Takes each ray in flight through one row of the grid. Returns how many are still in flight."""
    rays = bundle.rays
    lines = level.rows.lines
    for item in range(flying):
        ray = rays[bundle.flying[item]]
        row = ray.row
        far_line = row + ray.goes_down
        ray.row = far_line + ray.goes_down - 1
        leaves = abs((lines[far_line] - ray.start[1]) * ray.pace)  # infinite or NaN for a horizontal ray
        ray.leaves = leaves if leaves < 1 else 1.0
        left, right = cells_near(level.columns, ray.start[0] + ray.step[0] * ray.leaves)
        ray.first, ray.end = member_range(level, row, min(ray.left, left), max(ray.right, right))
        ray.left = left
        ray.right = right
    _cast_at_edges(level, level.listed, bundle, met, flying)
    kept = 0
    for item in range(flying):
        number = bundle.flying[item]
        ray = rays[number]
        bundle.flying[kept] = number
        is_in_grid = (ray.row >= 0) & (ray.row < len(lines) - 1)
        kept += is_in_grid & (ray.leaves < 1) & (ray.fraction >= ray.leaves)
    return kept


@kernel
def trace_rays(level: Level, bundle: RayBundle, met: Span[Int32], count: int) -> None:
    """Casts the first `count` rays of a bundle at a level.

    Each gets the `fraction` of its first hit (or MISS, or INSIDE), and the `edge` or face that it has hit.
    """
    flying = 0
    if len(level.edges):
        _start_in_grid(level, bundle, count)
        flying = _mark_inside(level, bundle, met, count)
    else:
        for number in range(count):
            bundle.rays[number].fraction = MISS
    if level.patch.added:
        for number in range(count):
            bundle.rays[number].first = 0
            bundle.rays[number].end = level.patch.added
        _cast_at_edges(level, level.patch.listed, bundle, met, flying)
    while flying:
        flying = _cross_row(level, bundle, met, flying)
    if not has_boxes(level, bundle.rays[0].start):
        return
    for number in range(count):
        ray = bundle.rays[number]
        if ray.fraction != INSIDE:
            ray.fraction, face = cast_at_boxes(level, ray.start, ray.step, ray.fraction, False, met)
            if face != NO_FACE:
                ray.edge = face


@inlined
def hit_surface(level: Level, ray: TracedRay) -> tuple[Vector, Vector]:
    """Returns the normal of the edge or face that a traced ray has hit, and a point of its plane."""
    if has_boxes(level, ray.start) and ray.edge >= FIRST_BOX:
        return face_surface(level, ray.edge, ray.step)
    edge = edge_at(level, ray.edge)
    return edge.normal, edge.start
