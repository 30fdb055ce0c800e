"""The settle stage: moves edited bodies out of their solids, and finds what they stand on.

Sweeps keep a body out of its solids, so only one that an edit concerns can be inside them.
"""

from sweptbox.kernels.collision.clearance import invalidate_clearance
from sweptbox.kernels.collision.depenetration import (
    TICK_BUDGET,
    find_exit,
    gather_blocking_solids,
    has_line_of_sight,
    is_free,
    is_in_level,
)
from sweptbox.kernels.collision.geometry import (
    contact_point,
    length,
    overlaps,
    support_feature,
    tolerance_between,
    unit,
)
from sweptbox.kernels.collision.impacts import (
    GROUND,
    GROUND_TANGENT,
    horizontal,
    move_until_impact,
    surface_kind,
    up_of,
)
from sweptbox.kernels.collision.nearby import gather_solids
from sweptbox.kernels.contacts.supports import find_supports_of_edited
from sweptbox.kernels.data.events import AFTER_MOVES, CRUSH, add_link, emit_event, emit_hit, pack_key
from sweptbox.kernels.data.scratch import EventLog, ExitSearch, NearbySolids, Scratch
from sweptbox.kernels.data.state import LEVEL, NOBODY, Collider, World
from sweptbox.kernels.motion.contact_flags import update_contacts
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.vectors import dot, largest, zero


@inlined
def _keep_feet_on_ground(world: World, nearby: NearbySolids, body: Collider) -> None:
    """Puts a resized body's feet back on what they stood on, unless that takes its centre through a solid."""
    motion, up = world.motions[body.slot], up_of(world, body)
    growth, hair = dot(body.extent, abs(up)) - motion.former_sole, 16 * tolerance_between(body, body)
    slope = length(horizontal(world, body.extent)) * GROUND_TANGENT  # a new width meets a slope at a new height
    gather_solids(world, nearby, body, body.centre, body.extent + (abs(growth) + slope + hair), NOBODY)
    kept = body.centre + up * growth
    landed, normal = move_until_impact(world, nearby, body, kept, up * -hair)
    if dot(normal, up) < 1 and motion.on_ground and not motion.supported:
        landed, normal = move_until_impact(world, nearby, body, kept + up * slope, up * (-2 * slope))
    if surface_kind(world, up, normal) == GROUND or motion.on_ground:
        way = (landed if surface_kind(world, up, normal) == GROUND else kept) - body.centre
        gather_blocking_solids(world, nearby, body, body.centre, largest(abs(way)))
        if has_line_of_sight(world, nearby, body, way):
            body.centre += way


@inlined
def _depenetrate(world: World, nearby: NearbySolids, exits: ExitSearch, log: EventLog, body: Collider) -> None:
    """Moves a body out of its solids, and reports hits. One that has outgrown its room stays, and is crushed."""
    motion, buried = world.motions[body.slot], is_in_level(world, nearby, body, body.centre)
    grew = motion.former_sole != 0 or motion.outgrown
    confined = grew and not buried and has_line_of_sight(world, nearby, body, zero(body.centre))
    # After the first try it leaves only upward or downward. Sideways it can walk.
    room = body.extent * 2.0 if motion.former_sole != 0 else body.extent * abs(world.settings.up) * 2.0
    found, centre = find_exit(world, nearby, exits, body, confined, room)
    motion.outgrown = not found
    normal, told = unit(centre - body.centre), False
    gather_blocking_solids(world, nearby, body, body.centre, 0.0)
    for index in range(nearby.count):
        solid = nearby.solids[index]
        if overlaps(body, body.centre, solid) and not (solid.slot == LEVEL and told):
            told |= solid.slot == LEVEL
            if found:
                emit_hit(world, log, body, solid.slot, 0.0, normal, contact_point(body, centre, solid, normal))
            else:
                emit_event(log, CRUSH, body.slot, solid.slot, AFTER_MOVES, normal)
                add_link(log, pack_key(CRUSH, body.slot, solid.slot), AFTER_MOVES)
    if buried and not told:
        emit_hit(world, log, body, LEVEL, 0.0, normal, support_feature(body, centre, -normal)[0])
    body.centre = centre


@kernel
def settle_bodies(world: World, scratch: Scratch) -> None:
    """Frees each unsettled body from its solids, and updates its contacts."""
    nearby = scratch.nearby
    scratch.exits.tick_budget = TICK_BUDGET
    for item in range(world.cache.mover_count):
        body = world.colliders[world.cache.moving_slots[item]]
        motion = world.motions[body.slot]
        if motion.unsettled:
            invalidate_clearance(world, body.slot)
            if motion.former_sole > 0 and world.settings.gravity * world.dynamics[body.slot].gravity_scale != 0:
                _keep_feet_on_ground(world, nearby, body)
            if not is_free(world, nearby, scratch.exits, body, body.centre):
                _depenetrate(world, nearby, scratch.exits, scratch.log, body)
            else:
                motion.outgrown = False
        body.origin = body.centre
        if motion.unsettled:
            motion.supported, motion.former_sole = False, 0.0
            gather_solids(world, nearby, body, body.centre, body.extent, NOBODY)
            update_contacts(world, nearby, scratch.move.contacts, body, False)
    if world.cache.has_pairs and world.settings.gravity != 0:
        find_supports_of_edited(world, scratch)
