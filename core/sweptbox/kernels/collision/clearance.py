"""Clearances: boxes in which a body can move with no search and no sweep.

They are derived from the state and never stored. A move inside one gives the bits that the general routine would.
"""

import math

from sweptbox.kernels.collision.box_tree import FIRST_BOX, box_at, box_bounds
from sweptbox.kernels.collision.broad_phase import search_index
from sweptbox.kernels.collision.geometry import snap_to_surface, tolerance
from sweptbox.kernels.collision.level_index import edge_at, edge_bounds
from sweptbox.kernels.collision.nearby import (
    FIRST_SLOT,
    LOOKAHEAD_TICKS,
    covers_box,
    narrow_surroundings,
    predict_travel,
    search_surroundings,
)
from sweptbox.kernels.data.scratch import MoveState, Nearby
from sweptbox.kernels.data.state import BOUNCE, FARTHEST, REMEMBERED, STOP, Clearance, Collider, Surroundings, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, greater, largest, lesser, with_part, zero

MARGIN = 64  # tolerances: well over the distance at which two shapes count as touching
LEAST_LOOKAHEAD = 0.3  # of the whole; surroundings that hold less are searched again


@inlined
def void_clearance(world: World, slot: int) -> None:
    world.clearances[slot].low = zero(world.up) + math.inf


@inlined
def margin_in(world: World, known: Surroundings) -> float:
    """How far from a solid a body in these surroundings is surely clear of it."""
    return MARGIN * tolerance(
        max(world.level.reach, world.fixture_reach) + largest(abs(known.centre) + abs(known.extent))
    )


@inlined
def overshoot(clearance: Clearance, centre: Vector, step: Vector) -> Vector:
    """Above zero along each axis on which a step begins or ends outside. With no room, the least step does."""
    return greater(clearance.low - centre - lesser(step, 0.0), greater(step, 0.0) - (clearance.high - centre))


@inlined
def stays_within(clearance: Clearance, centre: Vector, step: Vector) -> bool:
    return largest(overshoot(clearance, centre, step)) <= 0


@kernel
def is_near_platform(nearby: Nearby, body: Collider, low: Vector, high: Vector) -> bool:
    """Whether a body with its centre in a box may touch a moving immovable that it notices, at any time in the tick."""
    centre = (low + high) * 0.5
    extent = (high - low) * 0.5 + body.extent
    extent += MARGIN * tolerance(largest(abs(centre) + extent))
    return search_index(nearby.platforms, centre, extent, 0, body.mask, nearby.found) > 0


@inlined
def _limit_to_contacts(world: World, nearby: Nearby, move: MoveState, body: Collider, margin: float) -> bool:
    """Narrows a clearance to the stretch of each face that the body touches. False unless all are flat and at rest."""
    clearance = world.clearances[body.slot]
    centre = body.centre
    # How far beyond the end of a face the centre can be, with the body still flat against it
    overhang = -body.extent if body.rotated else body.half
    for item in range(move.contacts.count):
        normal = move.contacts.planes[item].normal
        solid = nearby.solids[move.contacts.planes[item].solid]
        if solid.moves or solid.rotated or solid.radius > 0 or dot(abs(normal), zero(normal) + 1.0) != 1:
            return False
        low = solid.centre - solid.extent - overhang + margin
        high = solid.centre + solid.extent + overhang - margin
        for axis in range(len(normal)):
            if normal[axis] != 0:
                low = with_part(low, axis, centre[axis])
                high = with_part(high, axis, centre[axis])
        clearance.low, clearance.high = greater(clearance.low, low), lesser(clearance.high, high)
        if move.falls and dot(normal, move.up) > 0:
            if clearance.sink < math.inf and world.dynamics[body.slot].controlled:  # its `ground` is the nearer of them
                clearance.low = clearance.high = centre
            clearance.sink = margin
            if largest(abs(snap_to_surface(body, centre, solid, normal) - centre)) > 0:
                return False  # the next fall will put it exactly onto the surface
    return True


@inlined
def _exclude_box(clearance: Clearance, centre: Vector, back: Vector, on: Vector, middle: Vector, reach: Vector) -> bool:
    """Cuts a box out of a clearance, along the axis on which it would be reached last. False if the centre is in it."""
    low = middle - reach
    high = middle + reach
    before = (centre - high) * back
    beyond = (low - centre) * on
    latest = largest(greater(before, beyond))
    if latest > 0 and largest(greater(low - clearance.high, clearance.low - high)) < 0:
        for axis in range(len(centre)):
            if before[axis] == latest:
                clearance.low = with_part(clearance.low, axis, high[axis])
            elif beyond[axis] == latest:
                clearance.high = with_part(clearance.high, axis, low[axis])
    return latest > 0


@inlined
def _exclude_static_shapes(
    world: World, nearby: Nearby, body: Collider, back: Vector, on: Vector, margin: float
) -> int:
    """Cuts the solids and triggers at rest out of a clearance, and counts those that are too near for that."""
    clearance = world.clearances[body.slot]
    centre = body.centre
    near = 0
    reach = body.extent + margin
    one = zero(centre) + 1.0
    back = one / (back + body.extent)
    on = one / (on + body.extent)
    for item in range(world.surroundings[body.slot].count):
        known = world.remembered[body.slot * REMEMBERED + item]
        if len(centre) == 3 and FIRST_BOX <= known < FIRST_SLOT:
            middle, extent = box_bounds(box_at(world.level, known))
        elif known < FIRST_SLOT:
            middle, extent = edge_bounds(edge_at(world.level, known))
        else:
            middle = world.colliders[known - FIRST_SLOT].centre
            extent = world.colliders[known - FIRST_SLOT].extent
        near += not _exclude_box(clearance, centre, back, on, middle, extent + reach)
    if world.resting_triggers or body.trigger:
        middle = (clearance.low + clearance.high) * 0.5
        extent = (clearance.high - clearance.low) * 0.5 + reach
        found = search_index(world.fixtures, middle, extent, body.layer, body.mask, nearby.found)
        if found > REMEMBERED:  # a smaller clearance would cost less
            narrow_surroundings(world, body.slot)
        for item in range(found):
            other = world.colliders[nearby.found[item]]
            if other.active and (other.trigger or body.trigger):
                near += not _exclude_box(clearance, centre, back, on, other.centre, other.extent + reach)
    return near


@inlined
def _can_rest(world: World, move: MoveState, body: Collider) -> bool:
    """Whether ground takes a body's fall and does nothing else to it."""
    dynamics = world.dynamics[body.slot]
    if move.response == STOP:
        world.clearances[body.slot].low = world.clearances[body.slot].high = body.centre
        return largest(abs(move.after)) == 0
    return move.response != BOUNCE or not (dynamics.controlled or largest(abs(dynamics.acceleration)) > 0)


@kernel
def find_clearance(world: World, nearby: Nearby, move: MoveState, body: Collider) -> None:
    """Gives a body a clearance if it can have one. `move` must hold its contacts."""
    known = world.surroundings[body.slot]
    motion = world.motions[body.slot]
    clearance = world.clearances[body.slot]
    back, on = predict_travel(world, body, LOOKAHEAD_TICKS * min(known.scale, 1.0))
    share = LEAST_LOOKAHEAD / 2
    foreseen = covers_box(known, body.centre + (on - back) * share, body.extent + (on + back) * share)
    if known.count <= REMEMBERED and not foreseen:
        search_surroundings(world, nearby, body, body.centre, body.extent)
    offset = world.dynamics[body.slot].offset
    margin = margin_in(world, known)
    room = known.extent - body.extent - margin
    clearance.low = greater(known.centre - room, offset - (FARTHEST - 1))
    clearance.high = lesser(known.centre + room, offset + (FARTHEST - 1))
    clearance.sink = math.inf
    found = known.count <= REMEMBERED and not motion.supported and _limit_to_contacts(world, nearby, move, body, margin)
    found = (
        found and motion.on_ground == (clearance.sink < math.inf) and stays_within(clearance, body.centre, zero(offset))
    )
    found = found and (not motion.on_ground or _can_rest(world, move, body))
    if not (found and _exclude_static_shapes(world, nearby, body, back, on, margin) == move.contacts.count):
        void_clearance(world, body.slot)
