"""Depenetration: finds the shortest displacement, or way, that frees a body from all the solids that it is inside.

Each solid can be left through a few planes. The shortest way out ends on one of them, or where two or three meet.
Among thousands of solids there are too many such places to try, so the search has a budget, and a way along an axis to
fall back on.
"""

import math

from sweptbox.kernels.collision.containment import level_contains
from sweptbox.kernels.collision.geometry import (
    FLAT,
    PARALLEL,
    axis_count,
    gap_along,
    is_edge,
    length,
    overlaps,
    penetration,
    perpendicular_part,
    separating_axis,
    sweep,
    tolerance,
    tolerance_between,
    unit,
)
from sweptbox.kernels.collision.impacts import move_until_impact, separation, up_of
from sweptbox.kernels.collision.nearby import gather_solids
from sweptbox.kernels.data.events import AFTER_MOVES, CRUSH, add_link, emit_event, is_linked, pack_key
from sweptbox.kernels.data.scratch import MAX_PLANES, EventLog, ExitPlane, ExitSearch, NearbySolids
from sweptbox.kernels.data.state import EVERYWHERE, FARTHEST, LEVEL, LEVEL_BIT, NOBODY, Collider, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import cross, dot, greater, largest, with_part, zero

MAX_CORNER_PLANES = 32  # that may meet in threes
REFINEMENTS = 16  # rounds of sliding back along curved solids
NEAR_MISS = 1.5  # a way this much longer than the best may lead to a shorter one round a curve
SAME_TANGENT = 0.999  # a cosine
SKEW = 0.37  # makes an offset differ from axis to axis, so that it lies along no diagonal seam
WEDGE_REACH = 8.0  # half sizes of a body: the longest way out of a wedge
# Budgets are in tests of two bounding boxes, which take a few nanoseconds each.
BODY_BUDGET = 8_000_000
TICK_BUDGET = 60_000_000  # for all bodies together
LEAST_BUDGET = 200_000  # for each body after that is spent
SHAPE_TEST_COST = 16  # a test of two shapes
GATHER_COST = 256  # finding a solid, and listing its planes


@kernel
def gather_blocking_solids(world: World, nearby: NearbySolids, body: Collider, centre: Vector, margin: float) -> None:
    """Gathers the solids that a body may not be inside: all but one-way ones, and bodies that are crushing it."""
    gather_solids(world, nearby, body, centre, body.extent + margin, NOBODY)
    kept = 0
    for index in range(nearby.count):
        solid = nearby.solids[index]
        may_crush = solid.slot != LEVEL and (solid.moves or not world.motions[body.slot].outgrown)
        if solid.one_way or (may_crush and is_linked(world, pack_key(CRUSH, body.slot, solid.slot))):
            continue
        nearby.solids[kept] = solid
        kept += 1
    nearby.count = kept


@inlined
def _gap_between_bounds(body: Collider, centre: Vector, solid: Collider) -> float:
    return largest(abs(solid.centre - centre) - solid.extent - body.extent)


@inlined
def _bounds_meet(body: Collider, centre: Vector, solid: Collider) -> bool:
    return _gap_between_bounds(body, centre, solid) <= tolerance(largest(abs(centre)))


@inlined
def is_in_level(world: World, nearby: NearbySolids, body: Collider, centre: Vector) -> bool:
    """Returns whether a body notices the level, and `centre` is inside it."""
    return body.mask & LEVEL_BIT != 0 and level_contains(world.level, centre, nearby.edges.items)


@kernel
def _fits(world: World, nearby: NearbySolids, exits: ExitSearch, body: Collider, centre: Vector) -> bool:
    """Returns whether a body at `centre` would be free of the gathered solids, and outside the level."""
    first = min(exits.blocker, nearby.count)
    for place in range(first, first + nearby.count):
        index = place - nearby.count if place >= nearby.count else place
        exits.budget -= 1
        if _bounds_meet(body, centre, nearby.solids[index]):
            exits.budget -= SHAPE_TEST_COST
            if overlaps(body, centre, nearby.solids[index]):
                exits.blocker = index
                return False
    return not is_in_level(world, nearby, body, centre)


@inlined
def is_free(world: World, nearby: NearbySolids, exits: ExitSearch, body: Collider, centre: Vector) -> bool:
    """Returns whether a body at `centre` would be free of all its solids."""
    gather_blocking_solids(world, nearby, body, centre, 0.0)
    return _fits(world, nearby, exits, body, centre)


@kernel
def has_line_of_sight(world: World, nearby: NearbySolids, body: Collider, offset: Vector) -> bool:
    """Returns whether a body's centre can move by `offset` without meeting any of the gathered solids.

    It tries lines a hair to each side, since one through the centre itself could pass along a seam.
    """
    point = nearby.solids[nearby.count]  # the list has room for one more
    point.centre = body.centre
    point.extent = zero(offset)
    point.half = zero(offset)
    point.radius = 0.0
    point.rotated = False
    hair = 16 * tolerance_between(body, body)
    for index in range(nearby.count):
        hair = max(hair, 16 * tolerance_between(body, nearby.solids[index]))
    offset += unit(offset) * (4 * hair)  # so that a line which ends on a surface meets it
    for corner in range(1 << len(offset)):
        start = body.centre
        for axis in range(len(offset)):
            aside = hair * (1 + SKEW * axis)
            start = with_part(start, axis, start[axis] + (aside if corner >> axis & 1 else -aside))
        index = 0
        while index < nearby.count and sweep(point, start, offset, nearby.solids[index], world.settings.up)[0] > 1:
            index += 1
        if index == nearby.count and not is_in_level(world, nearby, body, start):
            return True
    return False


@kernel
def is_direct_exit(world: World, nearby: NearbySolids, body: Collider, way: Vector, room: Vector) -> bool:
    """Returns whether a way out takes a body's centre through nothing, and does not drag the body along a solid.

    One that is longer than `room` along an axis must lead out of all that the body is in, as from a wedge.
    """
    if largest(abs(way) - room) > tolerance_between(body, body):
        if length(way) > WEDGE_REACH * largest(body.extent):
            return False
        gather_blocking_solids(world, nearby, body, body.centre, 0.0)
        for index in range(nearby.count):
            gap, normal = separation(world, body, body.centre, nearby.solids[index])
            if gap < 0 and dot(way, normal) <= FLAT * length(way):
                return False
    gather_blocking_solids(world, nearby, body, body.centre, largest(abs(way)))
    return has_line_of_sight(world, nearby, body, way)


@kernel
def report_crushes(world: World, nearby: NearbySolids, log: EventLog, body: Collider) -> None:
    """Reports a `crush` by each solid that a body is in, and links the two."""
    gather_solids(world, nearby, body, body.centre, body.extent, NOBODY)
    told = NOBODY
    for index in range(nearby.count):
        solid = nearby.solids[index]
        if solid.slot != told and not solid.one_way and overlaps(body, body.centre, solid):
            told = solid.slot
            emit_event(log, CRUSH, body.slot, solid.slot, AFTER_MOVES, zero(body.centre))
            add_link(log, pack_key(CRUSH, body.slot, solid.slot), AFTER_MOVES)


@inlined
def _has_nearer_planes(exits: ExitSearch, distance: float) -> bool:
    """Returns whether the list of planes is full of ones that are no farther than this."""
    return exits.count == MAX_PLANES and exits.planes[MAX_PLANES - 1].rank <= distance


@kernel
def _add_exit_plane(exits: ExitSearch, body: Collider, solid: Collider, normal: Vector) -> None:
    """Inserts a plane into the sorted list, which keeps only the nearest distinct ones."""
    distance = -gap_along(body, body.centre, solid, normal)
    rank = max(abs(distance), _gap_between_bounds(body, body.centre, solid))
    if _has_nearer_planes(exits, rank):
        return
    planes = exits.planes
    count = exits.count
    place = min(count, MAX_PLANES - 1)
    for item in range(count):
        plane = planes[item]
        if dot(plane.normal, normal) > PARALLEL and abs(plane.distance - distance) <= tolerance(abs(distance)) / 4:
            if plane.rank <= rank:
                return
            place = item
    exits.count = max(count, place + 1)
    while place > 0 and planes[place - 1].rank > rank:
        planes[place] = planes[place - 1]
        place -= 1
    planes[place].normal = normal
    planes[place].distance = distance
    planes[place].rank = rank


@inlined
def _list_exit_planes(world: World, nearby: NearbySolids, exits: ExitSearch, body: Collider) -> None:
    """Lists the planes through which a body can leave each of the gathered solids."""
    exits.count = 0
    exits.curved = False
    for index in range(nearby.count):
        solid = nearby.solids[index]
        is_curved = body.radius + solid.radius > 0
        exits.curved |= is_curved
        if _has_nearer_planes(exits, _gap_between_bounds(body, body.centre, solid)):
            continue
        for side in range(2 * axis_count(body, solid)):
            normal = separating_axis(body, solid, side // 2) * (-1.0 if side % 2 else 1.0)
            is_back_of_edge = is_edge(solid) and dot(normal, solid.axes[0]) < 0
            if dot(normal, normal) > 0 and not is_back_of_edge:
                _add_exit_plane(exits, body, solid, normal)
        if is_curved:
            _, normal = penetration(body, body.centre, solid, up_of(world, body))
            _add_exit_plane(exits, body, solid, normal)


@inlined
def _nearest_common_point(first: ExitPlane, second: ExitPlane) -> Vector:
    """Returns the shortest way that ends on two planes; an infinite one if they are parallel."""
    cosine = dot(first.normal, second.normal)
    if abs(cosine) > PARALLEL:
        return zero(first.normal) + math.inf
    across = second.normal - first.normal * cosine
    return first.normal * first.distance + across * ((second.distance - first.distance * cosine) / dot(across, across))


@kernel
def _add_tangent(world: World, exits: ExitSearch, body: Collider, centre: Vector, solid: Collider) -> None:
    """Adds the tangent plane of a curved contact at `centre`, unless the list has much the same one."""
    exits.budget -= SHAPE_TEST_COST + exits.count // 2
    depth, normal = penetration(body, centre, solid, up_of(world, body))
    distance = -gap_along(body, body.centre, solid, normal)
    for item in range(exits.count):
        plane = exits.planes[item]
        if dot(plane.normal, normal) > SAME_TANGENT and abs(plane.distance - distance) <= abs(depth) / 2 + 1e-9:
            return
    plane = exits.planes[exits.count]
    plane.normal = normal
    plane.distance = distance
    plane.rank = abs(distance)
    exits.count += 1


@inlined
def _add_tangents(world: World, nearby: NearbySolids, exits: ExitSearch, body: Collider, centre: Vector) -> None:
    """Adds a tangent plane for each curved contact that a body would have at `centre`."""
    for index in range(nearby.count):
        if exits.count == len(exits.planes) or exits.budget <= 0:
            break
        exits.budget -= 1
        solid = nearby.solids[index]
        if body.radius + solid.radius > 0 and _bounds_meet(body, centre, solid):
            _add_tangent(world, exits, body, centre, solid)


@kernel
def _try_exit(
    world: World, nearby: NearbySolids, exits: ExitSearch, body: Collider, way: Vector, best: Vector, limit: float
) -> Vector:
    """Returns `way` if it frees the body and is shorter than `best`, or as short and more upward; otherwise `best`."""
    is_promising = length(way) <= min(length(best), limit) * NEAR_MISS  # false for NaN too
    if exits.budget <= 0 or not is_promising:
        return best
    if exits.curved:
        _add_tangents(world, nearby, exits, body, body.centre + way)
    saving = length(best) - length(way)
    is_better = saving > 1e-9 or (saving > -1e-9 and dot(way - best, up_of(world, body)) > 1e-9)
    if not (is_better and length(way) <= limit and _fits(world, nearby, exits, body, body.centre + way)):
        return best
    if not exits.confined:
        return way
    is_within_room = largest(abs(way) - exits.room) <= 0
    return way if is_within_room and has_line_of_sight(world, nearby, body, way) else best


@inlined
def _shortest_exit(world: World, nearby: NearbySolids, exits: ExitSearch, body: Collider, limit: float) -> Vector:
    """Tries each plane, each two and in 3D each three. Returns the best way up to `limit`, or an infinite one."""
    best = zero(body.centre) + math.inf
    planes = exits.planes
    for one in range(len(planes)):
        first = planes[one]
        if one >= exits.count or exits.budget <= 0 or first.rank > length(best) + 1e-9:
            continue
        best = _try_exit(world, nearby, exits, body, first.normal * first.distance, best, limit)
        for two in range(one):
            way = _nearest_common_point(first, planes[two])
            best = _try_exit(world, nearby, exits, body, way, best, limit)
            if len(way) == 3 and one < MAX_CORNER_PLANES and length(way) < length(best):
                line = cross(first.normal, planes[two].normal)
                for three in range(two):
                    third = planes[three]
                    if abs(dot(line, third.normal)) > 1e-9:
                        corner = way + line * ((third.distance - dot(way, third.normal)) / dot(line, third.normal))
                        best = _try_exit(world, nearby, exits, body, corner, best, limit)
    return best


@inlined
def _exit_past_all(world: World, nearby: NearbySolids, body: Collider) -> Vector:
    """Returns the way out of the bounds of all solids: the last resort, for a body that fits nowhere near."""
    gather_blocking_solids(world, nearby, body, body.centre, EVERYWHERE)
    ahead = zero(body.centre)
    behind = zero(body.centre)
    for index in range(nearby.count):
        solid = nearby.solids[index]
        ahead = greater(ahead, solid.centre - body.centre + solid.extent + body.extent)
        behind = greater(behind, body.centre - solid.centre + solid.extent + body.extent)
    best = zero(body.centre)
    for axis in range(len(best)):
        distance = ahead[axis] if ahead[axis] < behind[axis] else -behind[axis]
        way = with_part(zero(best), axis, distance)
        if axis == 0 or length(way) < length(best):
            best = way
    return best


@kernel
def _axis_exit(world: World, nearby: NearbySolids, body: Collider) -> Vector:
    """Returns the shortest way out along an axis, upward on a tie. It works deep among solids too."""
    up = up_of(world, body)
    best = zero(body.centre) + math.inf
    dimensions = len(body.centre)
    for side in range(2 * dimensions):
        axis = (world.settings.vertical + side // 2) % dimensions
        direction = with_part(zero(up), axis, up[world.settings.vertical] * (-1.0 if side % 2 else 1.0))
        distance = 0.0
        tried = -1.0
        while tried < distance < length(best) - 1e-9:
            tried = distance
            centre = body.centre + direction * distance
            gather_blocking_solids(world, nearby, body, centre, 0.0)
            for index in range(nearby.count):
                far_side = -gap_along(body, body.centre, nearby.solids[index], direction)
                if far_side > distance and overlaps(body, centre, nearby.solids[index]):
                    distance = far_side
        is_clear = tried == distance < FARTHEST
        if is_clear and not is_in_level(world, nearby, body, body.centre + direction * distance):
            best = direction * distance
    return best


@inlined
def _refine_exit(world: World, nearby: NearbySolids, body: Collider, centre: Vector, most: float) -> Vector:
    """Slides a freed body back toward where it was, by up to about `most`, since planes overshoot a curve."""
    distance = length(centre - body.centre)
    home = body.centre if distance <= most else centre + (body.centre - centre) * (most / distance)
    gather_blocking_solids(world, nearby, body, centre, 2 * min(distance, most))
    affordable_rounds = 1 + 2 * LEAST_BUDGET // (1 + SHAPE_TEST_COST * nearby.count)
    for _ in range(min(REFINEMENTS, affordable_rounds)):
        centre, normal = move_until_impact(world, nearby, body, centre, home - centre)
        rest = home - centre
        centre, _ = move_until_impact(world, nearby, body, centre, perpendicular_part(rest, normal))
    return centre


@kernel
def find_exit(
    world: World, nearby: NearbySolids, exits: ExitSearch, body: Collider, confined: bool, room: Vector
) -> tuple[bool, Vector]:
    """Returns whether a buried body can be freed, and the nearest centre at which it is free.

    Only a `confined` search can fail. It moves the body by at most `room` along each axis, and through nothing.
    """
    margin = largest(body.extent)
    way = zero(body.centre) + math.inf
    exits.confined = confined
    exits.room = room
    farthest = 8 * margin if confined else EVERYWHERE
    granted = min(BODY_BUDGET, max(exits.tick_budget, LEAST_BUDGET))
    exits.budget = granted
    exits.blocker = 0  # what the search spends must not depend on an earlier one
    straight = way
    if not confined:
        straight = _axis_exit(world, nearby, body)
        farthest = min(farthest, 2 * max(length(straight), margin))
    while length(way) == math.inf and margin < farthest and exits.budget > 0:
        gather_blocking_solids(world, nearby, body, body.centre, margin)
        _list_exit_planes(world, nearby, exits, body)
        way = _shortest_exit(world, nearby, exits, body, margin)
        exits.budget -= GATHER_COST * nearby.count
        margin *= 2
    exits.tick_budget -= granted - exits.budget
    if length(straight) < length(way) - 1e-9:
        way = straight
    if length(way) == math.inf:
        if confined:
            return False, body.centre
        way = _exit_past_all(world, nearby, body)
    centre = _refine_exit(world, nearby, body, body.centre + way, margin)
    if length(centre - body.centre) > length(way) - 1e-9 or not is_free(world, nearby, exits, body, centre):
        centre = body.centre + way
    return True, centre
