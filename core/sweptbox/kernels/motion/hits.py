"""Reports the hits of a mover on its solids: which contacts are new, whom they are with, and where.

A slide leaves a convex surface along a tangent, and the next move meets it again. That is one contact, which a link
carries over the ticks that end with the two a little apart. So is a contact from which other movers push a body back.
"""

import math

from sweptbox.kernels.collision.clearance import invalidate_clearance
from sweptbox.kernels.collision.geometry import (
    FLAT,
    LARGER,
    PARALLEL,
    contact_area,
    contact_bounds,
    contact_point,
    gap_along,
    is_edge,
    length,
    setback,
    sweep,
    tolerance_between,
)
from sweptbox.kernels.collision.impacts import SHALLOW, is_on_top, relative_origin, separation, tick_displacement
from sweptbox.kernels.collision.nearby import gather_solids
from sweptbox.kernels.data.contacts import add_contact
from sweptbox.kernels.data.events import (
    AFTER_MOVES,
    HIT,
    IF_PUSHED,
    add_link,
    emit_hit,
    is_linked,
    pack_key,
    reports_on,
)
from sweptbox.kernels.data.scratch import EventLog, MoveState, NearbySolids
from sweptbox.kernels.data.state import BOUNCE, IMMOVABLE, LEVEL, NOBODY, Collider, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, greater, largest, lesser, zero

DRIFT = 0.5  # of a tick's travel: the widest gap over which a slide stays one contact


@inlined
def is_reported(world: World, body: Collider, solid: Collider) -> bool:
    """Returns whether a body or its solid reports a hit between them."""
    return body.reports or (solid.slot != LEVEL and reports_on(world, world.colliders[solid.slot], body))


@kernel
def _blocks_across(world: World, body: Collider, solid: Collider, normal: Vector) -> bool:
    """Returns whether a solid touches a body across a normal, and would stop a move against that."""
    if solid.weight != IMMOVABLE or abs(gap_along(body, body.centre, solid, normal)) > tolerance_between(body, solid):
        return False
    step = normal * -largest(body.extent)
    if is_edge(solid) and dot(step, solid.axes[0]) > 0:
        return False
    if solid.one_way and not is_on_top(world, body, body.centre, step, solid, normal):
        return False
    return sweep(body, body.centre, step, solid, world.settings.up)[0] == 0


@kernel
def _level_face(
    world: World, nearby: NearbySolids, body: Collider, first: Collider, normal: Vector
) -> tuple[float, Vector, Vector]:
    """Returns the area and the bounds of the unbroken face in which a body touches the level, given one piece of it."""
    low, high = contact_bounds(body, body.centre, first, normal)
    slack = tolerance_between(body, first)
    area = 0.0
    counted = -1.0
    while area > counted:
        counted = area
        area = 0.0
        for index in range(nearby.count):
            solid = nearby.solids[index]
            if solid.slot != LEVEL or not _blocks_across(world, body, solid, normal):
                continue
            piece_low, piece_high = contact_bounds(body, body.centre, solid, normal)
            if largest(greater(low - piece_high, piece_low - high)) <= slack:
                low = lesser(low, piece_low)
                high = greater(high, piece_high)
                area += contact_area(body, body.centre, solid, normal)
    return area, low, high


@kernel
def widest_contact(
    world: World, nearby: NearbySolids, body: Collider, normal: Vector, only_level: bool
) -> tuple[int, Vector]:
    """Returns which nearby solid has the most of a body's face across a normal, or -1, and the middle of that part."""
    widest = -1
    most = 0.0
    point = body.centre
    low = zero(normal) + math.inf  # the bounds of the level's last face, whose other pieces need no second look
    high = -low
    for index in range(nearby.count):
        solid = nearby.solids[index]
        if (only_level and solid.slot != LEVEL) or not _blocks_across(world, body, solid, normal):
            continue
        area = contact_area(body, body.centre, solid, normal)
        middle = contact_point(body, body.centre, solid, normal)
        if solid.slot == LEVEL and body.radius == 0:
            if largest(greater(low - middle, middle - high)) <= 0:
                continue
            whole, low, high = _level_face(world, nearby, body, solid, normal)
            if whole > area:
                area = whole
                middle = (low + high) * 0.5
        if area > most * LARGER:
            widest = index
            most = area
            point = middle
    return widest, point


@kernel
def _is_one_surface(body: Collider, first: Collider, first_normal: Vector, second: Collider, normal: Vector) -> bool:
    """Returns whether two contacts lie on one flat or convex surface, less than a right angle apart."""
    if dot(first_normal, normal) <= FLAT:
        return False
    return setback(body, second, first, first_normal) >= 0 and setback(body, first, second, normal) >= 0


@kernel
def _nearest_apart(
    world: World, nearby: NearbySolids, body: Collider, centre: Vector, slot: int
) -> tuple[int, float, Vector]:
    """Returns the nearest solid of a slot that a body at `centre` does not touch, or -1; the gap; and the normal."""
    nearest = -1
    least = math.inf
    nearest_normal = zero(centre)
    for index in range(nearby.count):
        if nearby.solids[index].slot == slot:
            gap, normal = separation(world, body, centre, nearby.solids[index])
            if 0 < gap < least:
                nearest = index
                least = gap
                nearest_normal = normal
    return nearest, least, nearest_normal


@inlined
def _note_surface(nearby: NearbySolids, move: MoveState, body: Collider, index: int, normal: Vector) -> bool:
    """Records an impact among the surfaces of a move. Returns whether the move had met that surface before."""
    solid = nearby.solids[index]
    for item in range(move.surfaces.count):
        surface = move.surfaces.planes[item]
        earlier = nearby.solids[surface.solid]
        may_join = earlier.slot == solid.slot or dot(surface.normal, normal) > PARALLEL
        if may_join and _is_one_surface(body, earlier, surface.normal, solid, normal):
            surface.normal = normal
            surface.solid = index
            return True
    add_contact(move.surfaces, normal, zero(normal), index)
    return False


@kernel
def _was_on_surface(
    world: World, nearby: NearbySolids, log: EventLog, body: Collider, start: Vector, solid: Collider, normal: Vector
) -> bool:
    """Returns whether a body at `start` touched the surface that it has now met, or was sliding round it."""
    key = pack_key(HIT, body.slot, solid.slot)
    for item in range(min(log.link_count, len(log.links)) if solid.moves else 0):
        if log.links[item].key == key:  # the platform has pushed it in this tick
            return True
    nearest = _nearest_apart(world, nearby, body, start, solid.slot)[0] if is_linked(world, key) else -1
    for index in range(nearby.count):
        earlier = nearby.solids[index]
        if earlier.slot == solid.slot:
            gap, earlier_normal = separation(world, body, start, earlier)
            if (gap == 0 or index == nearest) and _is_one_surface(body, earlier, earlier_normal, solid, normal):
                return True
    return False


@kernel
def report_impact(
    world: World, nearby: NearbySolids, move: MoveState, log: EventLog, body: Collider, index: int, normal: Vector
) -> None:
    """Reports an impact with a nearby solid as a hit, if the contact is new."""
    solid = nearby.solids[index]
    slack = tolerance_between(body, solid)
    if gap_along(body, body.centre, solid, normal) < -SHALLOW * slack:
        return
    if _note_surface(nearby, move, body, index, normal):
        return
    start = move.start if move.bounced else body.origin + tick_displacement(solid)
    fired_at = body.once and dot(world.motions[body.slot].velocity, normal) < 0  # or it would never be spent
    if not fired_at:
        if min(abs(gap_along(body, move.start, solid, normal)), abs(gap_along(body, start, solid, normal))) <= slack:
            return
        is_lasting = not move.bounced and _was_on_surface(world, nearby, log, body, start, solid, normal)
        if world.cache.has_pairs and move.response != BOUNCE and is_reported(world, body, solid):
            add_link(log, pack_key(HIT, body.slot, solid.slot), IF_PUSHED)
        if is_lasting:
            return
    widest, point = widest_contact(world, nearby, body, normal, False)
    if widest < 0:
        widest = index
        point = contact_point(body, body.centre, solid, normal)
    emit_hit(world, log, body, nearby.solids[widest].slot, move.time, normal, point)


@kernel
def link_slides(world: World, nearby: NearbySolids, move: MoveState, log: EventLog, body: Collider) -> None:
    """Links a body to each convex surface that its move has slid off."""
    for item in range(move.surfaces.count):
        surface = move.surfaces.planes[item]
        solid = nearby.solids[surface.solid]
        if not is_reported(world, body, solid) or separation(world, body, body.centre, solid)[0] <= 0:
            continue
        nearest, _, normal = _nearest_apart(world, nearby, body, body.centre, solid.slot)
        if _is_one_surface(body, solid, surface.normal, nearby.solids[nearest], normal):
            add_link(log, pack_key(HIT, body.slot, solid.slot), AFTER_MOVES)


@kernel
def is_still_sliding(world: World, nearby: NearbySolids, body: Collider, slot: int) -> bool:
    """Returns whether a body has stayed close, all this tick, to the surface of a solid that it had slid off."""
    start = body.origin
    if slot != LEVEL and world.colliders[slot].moves:
        start = relative_origin(body, world.colliders[slot])
    travel = length(body.centre - start)
    gather_solids(world, nearby, body, body.centre, body.extent + 2 * travel, NOBODY)
    invalidate_clearance(world, body.slot)  # the search may have replaced the surroundings that it was fitted to
    before, _, normal_before = _nearest_apart(world, nearby, body, start, slot)
    after, gap, normal = _nearest_apart(world, nearby, body, body.centre, slot)
    if before < 0 or gap > DRIFT * travel:
        return False
    return _is_one_surface(body, nearby.solids[before], normal_before, nearby.solids[after], normal)
