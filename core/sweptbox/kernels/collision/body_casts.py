"""Closes the seams between flush solids to rays and points.

A ray or a point that only grazes a body counts as in it, if there is solid on every side.
"""

from sweptbox.kernels.collision.broad_phase import search_index
from sweptbox.kernels.collision.geometry import (
    INSIDE,
    MISS,
    gap_along,
    is_edge,
    length,
    overlaps,
    sweep,
    to_world,
    tolerance,
    unit,
)
from sweptbox.kernels.collision.inside import contains
from sweptbox.kernels.collision.level_index import gather_edges, quarter_turn
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import LEVEL_BIT, Collider, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.sorting import is_among
from sweptbox.runtime.vectors import cross, dot, greater, largest, lesser, with_part, zero

ASIDE = 32.0  # half sizes of the probe: how far beside a seam to look for solid
ALONG = 8.0  # and how far before and behind a place on a ray


@inlined
def size_probe(probe: Collider, start: Vector, end: Vector) -> None:
    """Makes a box that meets whatever a ray or a point grazes."""
    probe.extent = probe.half = zero(start) + 8 * tolerance(largest(greater(abs(start), abs(end))))


@kernel
def _is_in_solid(world: World, scratch: Scratch, point: Collider, excluded: Span[Int32], place: Vector) -> bool:
    for index in (world.fixtures, scratch.pairs.index):
        for item in range(search_index(index, place, zero(place), 0, point.mask, scratch.neighbours)):
            body = world.colliders[scratch.neighbours[item]]
            firm = body.active and not (body.trigger or body.one_way or is_among(excluded, len(excluded), body.slot))
            if firm and overlaps(point, place, body):
                return True
    return point.mask & LEVEL_BIT != 0 and contains(world.level, place, scratch.nearby.edges.items)


@kernel
def is_in_seam(world: World, scratch: Scratch, point: Collider, excluded: Span[Int32], body: Collider) -> bool:
    """Whether a point on a body's surface has solid all round it."""
    for corner in range(1 << len(point.centre)):
        way = scratch.probe.half * ASIDE
        for axis in range(len(way)):
            way = with_part(way, axis, -way[axis] if corner >> axis & 1 else way[axis])
        if not _is_in_solid(world, scratch, point, excluded, point.centre + to_world(body, way)):
            return False
    return True


@inlined
def _perpendicular(body: Collider, direction: Vector) -> Vector:
    """A unit vector across a ray. In 3D it is the normal of the body's face that the ray most nearly runs along."""
    if len(direction) == 2:
        return quarter_turn(direction)
    normal = direction
    for axis in range(len(direction)):
        face = to_world(body, with_part(zero(direction), axis, 1.0))
        normal = face if abs(dot(face, direction)) < abs(dot(normal, direction)) else normal
    return unit(normal - direction * dot(normal, direction))


@kernel
def _is_enclosed(
    world: World, scratch: Scratch, point: Collider, excluded: Span[Int32], body: Collider, place: Vector, step: Vector
) -> bool:
    """Whether a ray has solid on every side at a place, just before it or just after."""
    size = scratch.probe.half[0]
    direction = unit(step)
    across = _perpendicular(body, direction) * (size * ASIDE)
    along = direction * (size * ALONG)
    beside = cross(across, direction) if len(step) == 3 else zero(step)
    for side in range(2 * len(step) - 2):
        there = place + across * (1.0 - 2 * (side & 1)) + beside * (1.0 - (side & 2))
        before = _is_in_solid(world, scratch, point, excluded, there - along)
        if not (before or _is_in_solid(world, scratch, point, excluded, there + along)):
            return False
    return True


@kernel
def find_seam(
    world: World, scratch: Scratch, point: Collider, excluded: Span[Int32], body: Collider, step: Vector
) -> tuple[float, Vector]:
    """Where a ray that grazes a body enters a seam with it: a fraction, MISS or INSIDE, and the normal.

    A seam begins where the body does, or at a corner of the level. One that begins at another body is that body's.
    """
    start = point.centre
    probe = scratch.probe
    nearby = scratch.nearby
    fraction, normal, _ = sweep(probe, start, step, body, world.up)
    ahead = ASIDE * ASIDE * probe.half[0] / length(step)  # at the start, look clear of the surface that it is on
    if fraction == INSIDE:
        if is_in_seam(world, scratch, point, excluded, body):
            return INSIDE, zero(step)
        if _is_enclosed(world, scratch, point, excluded, body, start + step * ahead, step):
            return 0.0, -unit(step)
    else:
        fraction = gap_along(point, start, body, normal) / -dot(step, normal)
        if fraction <= 1 and _is_enclosed(world, scratch, point, excluded, body, start + step * fraction, step):
            return fraction, normal
    first = MISS
    nearby.count = 0
    if point.mask & LEVEL_BIT:
        low = greater(lesser(start, start + step), body.centre - body.extent)
        high = lesser(greater(start, start + step), body.centre + body.extent)
        gather_edges(world.level, (low + high) * 0.5, abs(high - low) * 0.5 + probe.half, nearby)
    for index in range(nearby.count):
        solid = nearby.solids[index]
        face = solid.axes[0] if is_edge(solid) else sweep(probe, start, step, solid, world.up)[1]
        gap = dot(start - solid.centre, face) if is_edge(solid) else gap_along(point, start, solid, face)
        fraction = gap / -dot(step, face) if dot(step, face) < 0 else MISS
        place = start + step * fraction
        meets = ahead < fraction <= min(first, 1.0) and overlaps(probe, place, body)
        if meets and _is_enclosed(world, scratch, point, excluded, body, place, step):
            first = fraction
            normal = face
    return first, normal
