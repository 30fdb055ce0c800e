"""The stacking stage: bodies that rest on other movers fall, from the bottom up.

Each falls against its neighbours as if they were solids, so a heap at rest makes no overlaps for separation to undo.
"""

import math

from sweptbox.kernels.collision.broad_phase import search_neighbours
from sweptbox.kernels.collision.clearance import invalidate_clearance
from sweptbox.kernels.collision.impacts import GROUND_COSINE, UPRIGHT, up_of
from sweptbox.kernels.collision.nearby import add_nearby_body, gather_solids
from sweptbox.kernels.data.filtering import notices
from sweptbox.kernels.data.scratch import MAX_NEIGHBOURS, Scratch, SeparationWork
from sweptbox.kernels.data.state import IMMOVABLE, NOBODY, SLIDE, Collider, World
from sweptbox.kernels.motion.contact_flags import update_contacts
from sweptbox.kernels.motion.pairs import drops_through, report_pair_hit, update_pair_index
from sweptbox.kernels.motion.slide import begin_move, move_and_slide, push_margin
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.spans import sort
from sweptbox.runtime.vectors import dot, zero

SLOT_BITS = 31  # of an item of `pairs.order`; its height is above them


@inlined
def _bottom_height(world: World, body: Collider) -> float:
    return dot(body.centre, up_of(world, body)) - dot(body.extent, abs(world.settings.up))


@inlined
def _order_by_height(world: World, scratch: Scratch) -> int:
    """Lists the supported bodies in `pairs.order`, lowest first. Returns how many."""
    order, count, lowest, highest = scratch.pairs.order, 0, math.inf, -math.inf
    for item in range(world.cache.mover_count):
        body = world.colliders[world.cache.moving_slots[item]]
        if world.motions[body.slot].supported:
            order[count], count = body.slot, count + 1
            lowest, highest = min(lowest, _bottom_height(world, body)), max(highest, _bottom_height(world, body))
    for item in range(count):
        share = (_bottom_height(world, world.colliders[order[item]]) - lowest) / (highest - lowest + 1e-100)
        order[item] |= int(share * 2**31) << SLOT_BITS
    sort(order, 0, count)
    return count


@inlined
def _gather_supports(world: World, scratch: Scratch, body: Collider, work: SeparationWork) -> None:
    """Gathers the solids and the movers that a body can land on."""
    nearby, pairs, room = scratch.nearby, scratch.pairs, push_margin(world.settings.up * work.fall)
    gather_solids(world, nearby, body, body.centre, body.extent + room, NOBODY)
    for item in range(
        search_neighbours(pairs.index, work.entry, room + pairs.slack, MAX_NEIGHBOURS, scratch.neighbours)
    ):
        other = world.colliders[scratch.neighbours[item]]
        if (
            notices(world, body, other)
            and (other.one_way or not body.one_way)
            and not drops_through(world, body, other)
        ):
            add_nearby_body(nearby, other, body.slot)


@inlined
def _fall(world: World, scratch: Scratch, body: Collider, dt: float) -> None:
    """Makes the fall that the move stage put off, and limits the body's speed to that of its supports."""
    nearby, move, log = scratch.nearby, scratch.move, scratch.log
    motion, work = world.motions[body.slot], scratch.work[body.slot]
    _gather_supports(world, scratch, body, work)
    begin_move(world, move, body, True)
    move.response, move.walks, move.time, move.end_time, move.first_event = SLIDE, False, 1.0, 1.0, log.event_count
    move.carry = zero(move.up)
    move_and_slide(world, nearby, move, log, body, move.up * -work.fall)
    update_contacts(world, nearby, move.contacts, body)
    update_pair_index(scratch.pairs, work, body)
    speed = 0.0 if motion.on_ground else dot(move.start - body.centre, move.up) / dt  # the most that it may keep
    motion.supported = move.leaned
    for item in range(move.contacts.count):
        contact = move.contacts.planes[item]
        support = nearby.solids[contact.solid]
        if support.weight != IMMOVABLE and dot(contact.normal, move.up) > UPRIGHT:
            motion.supported = True
            speed = max(speed, -dot(world.motions[support.slot].velocity, move.up))
            if world.cache.has_events:
                report_pair_hit(world, log, body, support, contact.normal)
                report_pair_hit(world, log, support, body, -contact.normal)
    if move.blocked:
        motion.velocity += move.up * max(-dot(motion.velocity, move.up) - speed, 0.0)


@kernel
def fall_onto_supports(world: World, scratch: Scratch, dt: float) -> None:
    """Lets each body that rests on other movers fall, lowest first."""
    for item in range(_order_by_height(world, scratch)):
        _fall(world, scratch, world.colliders[scratch.pairs.order[item] & (1 << SLOT_BITS) - 1], dt)


@inlined
def rest_if_wedged(world: World, scratch: Scratch, body: Collider, dt: float) -> None:
    """Lets a body rest between steep contacts, if they undid as much of its fall as the steepest ground would."""
    motion, up = world.motions[body.slot], up_of(world, body)
    start = scratch.tracks[body.slot].start if world.cache.moving_count > world.cache.mover_count else body.origin
    tried, fell = dot(start - scratch.work[body.slot].indexed, up), dot(start - body.centre, up)
    if tried > 0 and fell < tried * (1 - GROUND_COSINE**2) and world.dynamics[body.slot].gravity_scale != 0:
        motion.on_ground = motion.supported = True
        motion.velocity += up * max(-dot(motion.velocity, up) - max(fell, 0.0) / dt, 0.0)
        invalidate_clearance(world, body.slot)
