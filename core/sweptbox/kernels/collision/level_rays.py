"""Casts rays at a level: first at its edges, and then at its boxes.

Rays are traced through the grid of edges in bundles. Each step of a ray waits for memory, so the rays of a bundle take
each step together, and their waits overlap. Those loops count with booleans rather than branch on them, since what
the rays of a bundle do is as good as random.

A ray that meets a box's face well within its rim has hit it. Near a rim, what counts is which of the eight octants
round the point are solid, whichever boxes fill them. So seams are sealed, and a ray that only grazes the level passes.

Arguments named `met` are working memory for lists of edges or boxes.
"""

import math

from sweptbox.kernels.collision.box_tree import (
    FIRST_BOX,
    any_box_contains,
    box_at,
    box_precedes,
    boxes_of_leaf,
    gaps_to_box,
    has_boxes,
    is_box_removed,
    is_rotated,
    list_boxes,
    rotate,
    unrotate_point,
)
from sweptbox.kernels.collision.containment import (
    ALL_OCTANTS,
    SAMPLE_OFFSET,
    is_inside_edges,
    level_contains,
    list_edges_to_corner,
    solid_octants,
)
from sweptbox.kernels.collision.geometry import INSIDE, MISS, ROUNDING, inverse_step, slab_fractions, tolerance
from sweptbox.kernels.collision.level_index import (
    cell_along,
    cell_of,
    edge_at,
    edge_in_place,
    edge_overhang,
    edge_precedes,
    edge_tolerance,
    edges_at_point,
    is_edge_removed,
    load_ends,
    member_range,
    quarter_turn,
    without_z,
)
from sweptbox.kernels.data.scratch import SPARE_EDGES, RayBundle, TracedRay
from sweptbox.kernels.data.state import EdgeColumns, Level, LevelBox, LevelEdge, Tree
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.lanes import LANES, fill, keep
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.vectors import choose, dot, greater, largest, with_part, zero

FACE_BITS = 2  # a face's number is its box's, and then its axis
NO_FACE = -1
NEAR_OCTANTS = (0x55, 0x33, 0x0F)  # for each axis, the octants on the side from which a ray comes


@inlined
def _to_box_frame(box: LevelBox, step: Vector) -> Vector:
    """Returns a direction's parts along a box's own axes."""
    return rotate(-box.turn, box.turn_w, step) if is_rotated(box) else step


@kernel
def _face_surface(level: Level, face: int, step: Vector) -> tuple[Vector, Vector]:
    """Returns the normal of the face of a box that a ray has hit, and a point of that face."""
    box = box_at(level, face >> FACE_BITS)
    axis = face & ((1 << FACE_BITS) - 1)
    is_low_face = _to_box_frame(box, step)[axis] > 0
    normal = with_part(zero(step), axis, -1.0 if is_low_face else 1.0)
    corner = box.low if is_low_face else box.high
    if is_rotated(box):
        centre = (box.low + box.high) * 0.5
        normal = rotate(box.turn, box.turn_w, normal)
        corner = centre + rotate(box.turn, box.turn_w, corner - centre)
    return normal, corner


@inlined
def _octants_across(octants: int, axis: int) -> int:
    """Returns the octants that a ray comes to from some others, by crossing the plane of an axis."""
    return (octants & NEAR_OCTANTS[axis]) << (1 << axis)


@kernel
def _is_stopped_at_rim(
    level: Level, box: LevelBox, point: Vector, own_step: Vector, axis: int, rounding: float, met: Span[Int32]
) -> bool:
    """Returns whether no free octants lead a ray past a point, and it meets a solid one along this axis of a box."""
    dimensions = len(point)
    offset = zero(point)
    before = ALL_OCTANTS
    after = ALL_OCTANTS
    for other in range(dimensions):
        offset = with_part(offset, other, math.copysign(SAMPLE_OFFSET * rounding, own_step[other]))
        if abs(own_step[other]) > rounding:
            before &= NEAR_OCTANTS[other]
            after &= ~NEAR_OCTANTS[other]
    solid = solid_octants(level, point, box.turn, box.turn_w, offset, met)
    reached = before & ~solid
    if reached == 0:  # it starts on the surface, with solid behind it
        reached = ALL_OCTANTS & ~solid
    for _ in range(dimensions):  # a flood fill through the free octants, in the ray's direction
        for other in range(dimensions):
            if abs(own_step[other]) > rounding:
                reached |= _octants_across(reached, other) & ~solid
    return reached & after == 0 and _octants_across(reached, axis) & solid != 0


@kernel
def _cast_at_box(
    level: Level, box: LevelBox, start: Vector, step: Vector, up: Vector, met: Span[Int32]
) -> tuple[float, int, float]:
    """Returns where a ray enters a box: the fraction, MISS or INSIDE; the face's axis; its priority on a tie."""
    own_start = unrotate_point(box, start)
    own_step = _to_box_frame(box, step)
    own_up = _to_box_frame(box, up)
    nearness = 2 * SAMPLE_OFFSET * tolerance(largest(abs(start)))  # a start that is any deeper is inside
    if largest(gaps_to_box(box, own_start)) <= nearness and level_contains(level, start, met):
        return INSIDE, 0, 0.0
    first = MISS
    face = 0
    best_priority = -1.0
    gaps = choose(own_step, own_start - box.high, box.low - own_start)
    for axis in range(len(step)):
        gap = gaps[axis]
        closing = abs(own_step[axis])
        fraction = min(gap / closing, 1.0) if gap > tolerance(abs(own_start[axis])) else 0.0
        rounding = tolerance(largest(abs(start) + abs(step) * fraction))
        if closing <= rounding or gap < -nearness or gap > closing + rounding:
            continue
        overhang = largest(with_part(gaps_to_box(box, own_start + own_step * fraction), axis, -math.inf))
        is_within_rim = overhang < -SAMPLE_OFFSET * rounding
        priority = abs(own_up[axis]) + (2.0 if is_within_rim else 0.0)
        if overhang > rounding or priority <= best_priority:
            continue
        if box.one_way:
            stops = box.low[axis] == box.high[axis] and own_step[axis] * own_up[axis] < 0
        else:
            stops = is_within_rim or _is_stopped_at_rim(
                level, box, start + step * fraction, own_step, axis, rounding, met
            )
        if stops:
            first = fraction
            face = axis
            best_priority = priority
    return first, face, best_priority


@inlined
def next_node(tree: Tree, node: int, step: Vector) -> int:
    """Returns the node that a ray visits after a finished subtree, or 0 at the end. Nearer children come first."""
    while node > 1 and node & 1 != (step[tree.nodes[node >> 1].axis] < 0):
        node >>= 1
    return node ^ 1 if node > 1 else 0


@kernel
def cast_at_boxes(
    level: Level, start: Vector, step: Vector, limit: float, skips_one_way: bool, met: Span[Int32]
) -> tuple[float, int]:
    """Returns a ray's first hit on a box before the fraction `limit`, and its face; or else `limit` and NO_FACE.

    On a tie a face beats a rim, and then the most horizontal surface wins.
    """
    rounding = tolerance(largest(abs(start) + abs(step)))
    speed = largest(abs(step))
    inverse = inverse_step(step)
    # Measuring the two corners of a box from these makes it a little larger.
    low_origin = start + 2 * SAMPLE_OFFSET * rounding
    high_origin = start - 2 * SAMPLE_OFFSET * rounding
    first = limit
    face = NO_FACE
    best_priority = math.inf
    for item in range(len(level.trees)):
        tree = level.trees[item]
        node = 1
        while node:
            bounds = tree.nodes[node]
            enters, leaves = slab_fractions(bounds.low - low_origin, bounds.high - high_origin, inverse)
            if max(enters, 0.0) <= min(leaves, first, 1.0):
                if 2 * node < len(tree.nodes):
                    node = 2 * node + (step[bounds.axis] < 0)  # the nearer child
                    continue
                begin, end = boxes_of_leaf(tree, node)
                for place in range(begin, end):
                    box = tree.boxes[place]
                    enters, leaves = slab_fractions(box.low - low_origin, box.high - high_origin, inverse)
                    misses = enters > leaves and not is_rotated(box)
                    if misses or (skips_one_way and box.one_way) or is_box_removed(tree, place):
                        continue
                    fraction, axis, priority = _cast_at_box(level, box, start, step, tree.up, met)
                    if fraction == INSIDE:
                        return INSIDE, NO_FACE
                    lead = (first - fraction) * speed
                    wins = lead > rounding or (lead >= -rounding and priority > best_priority)
                    if abs(lead) <= rounding and priority == best_priority:
                        wins = box_precedes(box, box_at(level, face >> FACE_BITS))
                    if wins:
                        first = fraction
                        face = (tree.first + place) << FACE_BITS | axis
                        best_priority = priority
            node = next_node(tree, node, step)
    return first, face


@kernel
def _is_vertex_sealed(level: Level, point: Vector, step: Vector, rounding: float, met: Span[Int32], used: int) -> bool:
    """Returns whether a ray through a vertex has solid on both sides there. It leaves `met[:used]` alone."""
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
        return any_box_contains(level, met, used, list_boxes(level, beside, zero(beside), met, used), beside, 0.0)
    return left and right


@inlined
def _cast_at_edge(level: Level, edge: LevelEdge, start: Vector, step: Vector, met: Span[Int32], used: int) -> float:
    """Returns the fraction at which a ray enters the level through an edge, or MISS."""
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
    """Appends the edges in a ray's range that it may enter through. Returns the new count."""
    member = int(ray.first)
    end = ray.end
    x = ray.step[0]
    y = ray.step[1]
    while True:  # once even if there is nothing, which is faster than a test
        x0, y0, x1, y1 = load_ends(listed, member, ray.start)
        # Such an edge has an end on each side of the ray's line, and the ray has an end on each side of the edge's.
        start_side = y0 * x - x0 * y
        end_side = y1 * x - x1 * y
        height = y0 * (x1 - x0) - x0 * (y1 - y0)  # of the ray's start above the edge, times the edge's length
        beside = greater(-start_side, end_side) - ray.rounding * (abs(x) + abs(y))
        along = greater(-height, height + end_side - start_side) - (abs(x1 - x0) + abs(y1 - y0)) * ray.rounding
        count = keep(greater(beside, along), listed.members, member, end, met, count)
        member += LANES
        if member >= end:
            return count


@inlined
def _start_in_grid(level: Level, ray: TracedRay) -> None:
    """Sets up a ray's way through the level's grid."""
    start = ray.start
    step = ray.step
    ray.column = cell_along(level.columns, start[0])
    ray.row = cell_along(level.rows, start[1])
    ray.last_row = cell_along(level.rows, start[1] + step[1])
    ray.pace = 1 / step[1]
    ray.rounding = 8 * tolerance(largest(abs(start) + abs(step))) + 2 * ROUNDING * level.reach


@inlined
def _mark_inside(level: Level, bundle: RayBundle, met: Span[Int32], count: int) -> int:
    """Marks the rays that start inside the level, and lists the others in `bundle.flying`. Returns their count."""
    rays = bundle.rays
    flying = 0
    first = 0
    while first < count:
        end = first
        listed = 0
        doubtful = 0
        while end < count and listed <= SPARE_EDGES:
            ray = rays[end]
            ray.first = listed
            listed = list_edges_to_corner(level, ray.row, ray.column, ray.start, met, listed)
            ray.end = listed
            # With no edge between them, a point is where its cell's corner is.
            bundle.doubtful[doubtful] = end
            end += 1
            doubtful += (ray.end > ray.first) | level.cells[cell_of(level, ray.row, ray.column)].inside
        for item in range(doubtful):
            ray = rays[bundle.doubtful[item]]
            inside = is_inside_edges(level, ray.row, ray.column, ray.start, met, ray.first, ray.end)
            ray.fraction = INSIDE if inside else MISS
        first = end
    for number in range(count):
        if len(level.patch.edges):
            rays[number].fraction = INSIDE if level_contains(level, rays[number].start, met) else MISS
        bundle.flying[flying] = number
        flying += rays[number].fraction != INSIDE
    return flying


@kernel
def _cast_at_edges(level: Level, listed: EdgeColumns, bundle: RayBundle, met: Span[Int32], flying: int) -> None:
    """Casts each ray in flight at its range of a list of edges, and keeps its nearest hit."""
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
            gone = is_edge_removed(level, number)
            fraction = MISS if gone else _cast_at_edge(level, edge_at(level, number), ray.start, ray.step, met, count)
            sooner = fraction < ray.fraction
            if (fraction == ray.fraction) & (fraction < MISS):
                sooner = edge_precedes(level, number, ray.edge)
            ray.edge = number if sooner else ray.edge
            ray.fraction = min(fraction, ray.fraction)


@inlined
def _cross_row(level: Level, bundle: RayBundle, met: Span[Int32], flying: int) -> int:
    """Takes each ray in flight through one row of the grid. Returns how many are still in flight."""
    rays = bundle.rays
    lines = level.rows.lines
    kept = 0
    for item in range(flying):
        ray = rays[bundle.flying[item]]
        far_line = ray.row + (ray.step[1] > 0)
        leaves = (lines[far_line] - ray.start[1]) * ray.pace
        ray.leaves = 1.0 if ray.row == ray.last_row else leaves
        column = cell_along(level.columns, ray.start[0] + ray.step[0] * ray.leaves)
        ray.first, ray.end = member_range(level, ray.row, min(ray.column, column), max(ray.column, column))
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
    """Casts the first `count` rays of a bundle at a level.

    Each gets the `fraction` of its first hit (or MISS, or INSIDE), and the `edge` or face that it has hit.
    """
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
        return _face_surface(level, ray.edge, ray.step)
    edge = edge_at(level, ray.edge)
    return edge.normal, edge.start
