"""Rays against a level's boxes.

A ray that meets a face well within its rim has hit it. Near a rim, what counts is which of the eight octants round
the place are solid, whichever boxes fill them. So seams are sealed, and a ray that only grazes the level passes.
"""

import math

from sweptbox.kernels.collision.box_tree import (
    box_at,
    box_precedes,
    boxes_of_leaf,
    gaps_to_box,
    is_box_removed,
    is_rotated,
    rotate,
    unrotate_point,
)
from sweptbox.kernels.collision.geometry import INSIDE, MISS, tolerance
from sweptbox.kernels.collision.inside import ALL_OCTANTS, SAMPLE_OFFSET, contains, solid_octants
from sweptbox.kernels.data.state import Level, LevelBox
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.vectors import choose, greater, largest, lesser, with_part, zero

FACE_BITS = 2  # a face's number is its box's, and then its axis
NO_FACE = -1
STILL = 1e-300  # stands for no speed, where zero would give no number
NEAR_OCTANTS = (0x55, 0x33, 0x0F)  # for each axis, the octants on the side from which a ray comes


@inlined
def _to_box_frame(box: LevelBox, step: Vector) -> Vector:
    return rotate(-box.turn, box.turn_w, step) if is_rotated(box) else step


@kernel
def _face_surface(level: Level, face: int, step: Vector) -> tuple[Vector, Vector, bool]:
    """The normal of a face that a ray has hit, a point of it, and whether it is one-way."""
    box = box_at(level, face >> FACE_BITS)
    axis = face & ((1 << FACE_BITS) - 1)
    rises = _to_box_frame(box, step)[axis] > 0
    normal = with_part(zero(step), axis, 1.0 - 2 * rises)
    corner = box.low if rises else box.high
    if is_rotated(box):
        centre = (box.low + box.high) * 0.5
        normal = rotate(box.turn, box.turn_w, normal)
        corner = centre + rotate(box.turn, box.turn_w, corner - centre)
    return normal, corner, box.one_way


@inlined
def _octants_across(octants: int, axis: int) -> int:
    """The octants that a ray comes to from some others, by crossing the plane of an axis."""
    return (octants & NEAR_OCTANTS[axis]) << (1 << axis)


@kernel
def _is_stopped_at_rim(
    level: Level, box: LevelBox, point: Vector, own_step: Vector, axis: int, rounding: float, met: Span[Int32]
) -> bool:
    """Whether a ray has no way past a point through free octants, and meets a solid one along this axis of a box."""
    way = zero(point)
    before = ALL_OCTANTS
    after = ALL_OCTANTS
    for other in range(len(point)):
        way = with_part(way, other, math.copysign(SAMPLE_OFFSET * rounding, own_step[other]))
        if abs(own_step[other]) > rounding:
            before = before & NEAR_OCTANTS[other]
            after = after & ~NEAR_OCTANTS[other]
    solid = solid_octants(level, point, box.turn, box.turn_w, way, met)
    reached = before & ~solid or ALL_OCTANTS & ~solid  # one that starts on the surface has solid behind it
    for turn in range(len(point) ** 2):
        if abs(own_step[turn % len(point)]) > rounding:
            reached |= _octants_across(reached, turn % len(point)) & ~solid
    return reached & after == 0 and _octants_across(reached, axis) & solid != 0


@kernel
def _cast_at_box(
    level: Level, box: LevelBox, start: Vector, step: Vector, up: Vector, met: Span[Int32]
) -> tuple[float, int, float]:
    """Where a ray enters a box: the fraction (or MISS, or INSIDE), the face's axis, and its claim on a tie."""
    own_start = unrotate_point(box, start)
    own_step = _to_box_frame(box, step)
    own_up = _to_box_frame(box, up)
    nearness = 2 * SAMPLE_OFFSET * tolerance(largest(abs(start)))  # a start that is any deeper is inside
    if largest(gaps_to_box(box, own_start)) <= nearness and contains(level, start, met):
        return INSIDE, 0, 0.0
    first = MISS
    face = 0
    claim = -1.0
    gaps = choose(own_step, own_start - box.high, box.low - own_start)
    for axis in range(len(step)):
        gap = gaps[axis]
        closing = abs(own_step[axis])
        fraction = min(gap / closing, 1.0) if gap > tolerance(abs(own_start[axis])) else 0.0
        rounding = tolerance(largest(abs(start) + abs(step) * fraction))
        if closing <= rounding or gap < -nearness or gap > closing + rounding:
            continue
        overhang = largest(with_part(gaps_to_box(box, own_start + own_step * fraction), axis, -math.inf))
        is_clear = overhang < -SAMPLE_OFFSET * rounding
        liking = abs(own_up[axis]) + 2 * is_clear
        if overhang > rounding or liking <= claim:
            continue
        if box.one_way:
            stops = box.low[axis] == box.high[axis] and own_step[axis] * own_up[axis] < 0
        else:
            stops = is_clear or _is_stopped_at_rim(level, box, start + step * fraction, own_step, axis, rounding, met)
        if stops:
            first = fraction
            face = axis
            claim = liking
    return first, face, claim


@kernel
def cast_at_boxes(
    level: Level, start: Vector, step: Vector, limit: float, firm: bool, met: Span[Int32]
) -> tuple[float, int]:
    """A ray's first hit before the fraction `limit`, and its face; or else `limit` and NO_FACE.

    With `firm` it passes through one-way boxes. On a tie a face beats a rim, and then the most level surface wins.
    """
    rounding = tolerance(largest(abs(start) + abs(step)))
    speed = largest(abs(step))
    pace = (zero(step) + 1.0) / choose(abs(step) - STILL, zero(step) + STILL, step)
    ahead = start + 2 * SAMPLE_OFFSET * rounding
    behind = start - 2 * SAMPLE_OFFSET * rounding
    first = limit
    face = NO_FACE
    claim = math.inf
    for item in range(len(level.trees)):
        tree = level.trees[item]
        node = 1
        while node:
            one = (tree.nodes[node].low - ahead) * pace
            other = (tree.nodes[node].high - behind) * pace
            if max(largest(lesser(one, other)), 0.0) <= min(-largest(-greater(one, other)), first, 1.0):
                if 2 * node < len(tree.nodes):
                    node = 2 * node + (step[tree.nodes[node].axis] < 0)  # the nearer child first
                    continue
                begin, end = boxes_of_leaf(tree, node)
                for place in range(begin, end):
                    box = tree.boxes[place]
                    one = (box.low - ahead) * pace
                    other = (box.high - behind) * pace
                    beside = largest(lesser(one, other)) > -largest(-greater(one, other)) and not is_rotated(box)
                    if beside or (firm and box.one_way) or is_box_removed(tree, place):
                        continue
                    fraction, axis, liking = _cast_at_box(level, box, start, step, tree.up, met)
                    if fraction == INSIDE:
                        return INSIDE, NO_FACE
                    lead = (first - fraction) * speed
                    wins = lead > rounding or (lead >= -rounding and liking > claim)
                    if abs(lead) <= rounding and liking == claim:
                        wins = box_precedes(box, box_at(level, face >> FACE_BITS))
                    if wins:
                        first = fraction
                        face = (tree.first + place) << FACE_BITS | axis
                        claim = liking
            while node > 1 and node & 1 != (step[tree.nodes[node >> 1].axis] < 0):
                node >>= 1
            node = node ^ 1 if node > 1 else 0
    return first, face
