"""Moves a body that starts inside its solids out, by the shortest way that frees it from all of them.

Each solid can be left through a few planes. The shortest way out ends on one of them, or where two or three meet.
"""

import math

from sweptbox.kernels.collision.geometry import (
    PARALLEL,
    axis_count,
    gap_along,
    length,
    overlaps,
    penetration,
    separating_axis,
    tolerance,
)
from sweptbox.kernels.collision.impacts import advance
from sweptbox.kernels.collision.level_index import contains
from sweptbox.kernels.collision.nearby import gather
from sweptbox.kernels.data.events import CRUSH, emit_hit, is_linked, pack
from sweptbox.kernels.data.scratch import MOST_PLANES, Plane, Scratch
from sweptbox.kernels.data.state import FARTHEST, LEVEL, LEVEL_BIT, NOBODY, Collider, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import cross, dot, greater, largest, with_part, zero

EVERYWHERE = 16 * FARTHEST
MOST_CORNER_PLANES = 32  # that may meet in threes
REFINEMENTS = 16
NEAR_MISS = 1.5  # a way this much longer than the best may lead to a shorter one round a curve
SAME_TANGENT = 0.999  # a cosine


@kernel
def _gather_firm(world: World, scratch: Scratch, body: Collider, centre: Vector, margin: float) -> None:
    """Leaves out what a body may be inside: one-way solids, and whatever is crushing it."""
    gather(world, scratch, body, centre, body.extent + margin, NOBODY)
    kept = 0
    for index in range(scratch.solid_count):
        solid = scratch.solids[index]
        if not solid.one_way and not is_linked(world, pack(CRUSH, body.slot, solid.slot)):
            scratch.solids[kept] = solid
            kept += 1
    scratch.solid_count = kept


@kernel
def is_free(world: World, scratch: Scratch, body: Collider, centre: Vector) -> bool:
    _gather_firm(world, scratch, body, centre, 0.0)
    for index in range(scratch.solid_count):
        if overlaps(body, centre, scratch.solids[index]):
            return False
    return not (body.mask & LEVEL_BIT and contains(world.level, centre, scratch.met))


@kernel
def _add_plane(scratch: Scratch, body: Collider, solid: Collider, normal: Vector) -> None:
    """Keeps the nearest distinct planes."""
    distance = -gap_along(body, body.centre, solid, normal)
    rank = max(abs(distance), largest(abs(solid.centre - body.centre) - solid.extent - body.extent))
    planes, count = scratch.planes, scratch.plane_count
    if count == MOST_PLANES and rank >= planes[count - 1].rank:
        return
    place = min(count, MOST_PLANES - 1)
    for item in range(count):
        plane = planes[item]
        if dot(plane.normal, normal) > PARALLEL and abs(plane.distance - distance) <= tolerance(abs(distance)) / 4:
            if plane.rank <= rank:
                return
            place = item
    scratch.plane_count = max(count, place + 1)
    while place > 0 and planes[place - 1].rank > rank:
        planes[place] = planes[place - 1]
        place -= 1
    planes[place].normal, planes[place].distance, planes[place].rank = normal, distance, rank


@inlined
def _list_planes(world: World, scratch: Scratch, body: Collider) -> None:
    scratch.plane_count = 0
    for index in range(scratch.solid_count):
        solid = scratch.solids[index]
        for item in range(2 * axis_count(body, solid)):
            normal = separating_axis(body, solid, item // 2) * (1.0 - 2 * (item % 2))
            if dot(normal, normal) > 0 and (solid.slot != LEVEL or dot(normal, solid.axes[0]) >= 0):
                _add_plane(scratch, body, solid, normal)
        if body.radius + solid.radius > 0:
            _add_plane(scratch, body, solid, penetration(body, body.centre, solid, world.up)[1])


@inlined
def _meeting(first: Plane, second: Plane) -> Vector:
    """The nearest point of two planes; infinitely far if they are parallel."""
    cosine = dot(first.normal, second.normal)
    if abs(cosine) > PARALLEL:
        return zero(first.normal) + math.inf
    across = second.normal - first.normal * cosine
    return first.normal * first.distance + across * ((second.distance - first.distance * cosine) / dot(across, across))


@kernel
def _add_tangent(world: World, scratch: Scratch, body: Collider, centre: Vector, solid: Collider) -> None:
    """A curved surface has endless planes, so they are added where the ways that are tried come near it."""
    depth, normal = penetration(body, centre, solid, world.up)
    distance = -gap_along(body, body.centre, solid, normal)
    if scratch.plane_count == len(scratch.planes):
        return
    for item in range(scratch.plane_count):
        plane = scratch.planes[item]
        if dot(plane.normal, normal) > SAME_TANGENT and abs(plane.distance - distance) <= abs(depth) / 2 + 1e-9:
            return
    plane = scratch.planes[scratch.plane_count]
    plane.normal, plane.distance, plane.rank = normal, distance, abs(distance)
    scratch.plane_count += 1


@kernel
def _better(world: World, scratch: Scratch, body: Collider, way: Vector, best: Vector, limit: float) -> Vector:
    """The shorter of two ways, if the new one frees the body; the more upward of equals."""
    if not length(way) <= min(length(best), limit) * NEAR_MISS:
        return best
    free, saving = is_free(world, scratch, body, body.centre + way), length(best) - length(way)
    for index in range(scratch.solid_count):
        if body.radius + scratch.solids[index].radius > 0:
            _add_tangent(world, scratch, body, body.centre + way, scratch.solids[index])
    shorter = saving > 1e-9 or (saving > -1e-9 and dot(way - best, world.up) > 1e-9)
    return way if free and shorter and length(way) <= limit else best


@inlined
def _shortest_way(world: World, scratch: Scratch, body: Collider, limit: float) -> Vector:
    best, planes = zero(body.centre) + math.inf, scratch.planes
    for one in range(len(planes)):
        first = planes[one]
        if one >= scratch.plane_count or first.rank > length(best) + 1e-9:
            continue
        best = _better(world, scratch, body, first.normal * first.distance, best, limit)
        for two in range(one):
            way = _meeting(first, planes[two])
            best = _better(world, scratch, body, way, best, limit)
            if len(way) == 3 and one < MOST_CORNER_PLANES and length(way) < length(best):
                line = cross(first.normal, planes[two].normal)
                for three in range(two):
                    third = planes[three]
                    if abs(dot(line, third.normal)) > 1e-9:
                        corner = way + line * ((third.distance - dot(way, third.normal)) / dot(line, third.normal))
                        best = _better(world, scratch, body, corner, best, limit)
    return best


@inlined
def _way_round_all(world: World, scratch: Scratch, body: Collider) -> Vector:
    """The last resort, for a body that fits nowhere near: out of the bounds of all its solids."""
    _gather_firm(world, scratch, body, body.centre, EVERYWHERE)
    ahead = behind = best = zero(body.centre)
    for index in range(scratch.solid_count):
        solid = scratch.solids[index]
        ahead = greater(ahead, solid.centre - body.centre + solid.extent + body.extent)
        behind = greater(behind, body.centre - solid.centre + solid.extent + body.extent)
    for axis in range(len(best)):
        way = with_part(zero(best), axis, ahead[axis] if ahead[axis] < behind[axis] else -behind[axis])
        if axis == 0 or length(way) < length(best):
            best = way
    return best


@inlined
def _draw_back(world: World, scratch: Scratch, body: Collider, centre: Vector) -> Vector:
    """Planes only bound a curved surface, so the body slides back toward where it was for as long as that helps."""
    _gather_firm(world, scratch, body, centre, 2 * length(centre - body.centre))
    for _ in range(REFINEMENTS):
        centre, normal = advance(world, scratch, body, centre, body.centre - centre)
        rest = body.centre - centre
        centre, _ = advance(world, scratch, body, centre, rest - normal * dot(rest, normal))
    return centre


@kernel
def eject(world: World, scratch: Scratch, body: Collider) -> None:
    margin, way = largest(body.extent), zero(body.centre) + math.inf
    while length(way) == math.inf and margin < EVERYWHERE:
        _gather_firm(world, scratch, body, body.centre, margin)
        _list_planes(world, scratch, body)
        if scratch.plane_count == MOST_PLANES and scratch.planes[MOST_PLANES - 1].rank <= margin:
            margin = EVERYWHERE  # looking farther would find no nearer planes
        way = _shortest_way(world, scratch, body, margin)
        margin *= 2
    if length(way) == math.inf:
        way = _way_round_all(world, scratch, body)
    centre = _draw_back(world, scratch, body, body.centre + way)
    if length(centre - body.centre) > length(way) - 1e-9 or not is_free(world, scratch, body, centre):
        centre = body.centre + way

    normal = (centre - body.centre) / length(centre - body.centre)
    in_level = body.mask & LEVEL_BIT != 0 and contains(world.level, body.centre, scratch.met)
    _gather_firm(world, scratch, body, body.centre, 0.0)
    for index in range(scratch.solid_count):
        solid = scratch.solids[index]
        if overlaps(body, body.centre, solid):
            in_level |= solid.slot == LEVEL
            if solid.slot != LEVEL:
                emit_hit(world, scratch, body, solid.slot, 0.0, normal)
    if in_level:
        emit_hit(world, scratch, body, LEVEL, 0.0, normal)
    body.centre = centre
