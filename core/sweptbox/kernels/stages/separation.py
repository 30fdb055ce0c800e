"""The separation stage: pushes overlapping movers apart.

Ordinary passes separate them pair by pair. Then pressure spreads along chains of bodies, each yielding wholly to the
one behind it: first through lightweight bodies from a heavier pusher, and last outward from the solids.
"""

from sweptbox.kernels.collision.broad_phase import MAX_SCANNED, list_pairs
from sweptbox.kernels.collision.geometry import tolerance_between, unit
from sweptbox.kernels.collision.impacts import GROUND, GROUND_COSINE, WALL, horizontal, surface_kind, up_of
from sweptbox.kernels.data.contacts import clip_to_plane
from sweptbox.kernels.data.filtering import notices
from sweptbox.kernels.data.scratch import VISITS_AT_ONCE, Scratch, dequeue, enqueue
from sweptbox.kernels.data.state import LIGHTWEIGHT, SLIDE, STOP, Collider, World
from sweptbox.kernels.motion.character import is_patrolling, turn_at_body
from sweptbox.kernels.motion.contact_flags import direction_bit
from sweptbox.kernels.motion.pairs import (
    find_neighbours,
    finish_separation,
    give_way,
    gives_way_first,
    meets_face_to_face,
    pair_penetration,
    rest_on,
    update_pair_index,
)
from sweptbox.kernels.stages.stacking import rest_if_wedged
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.spans import prefetcher
from sweptbox.runtime.vectors import dot, zero

MAX_VISITS = 16  # for each body in one spread; only a squeeze with no room needs more
_prefetch_shape = prefetcher("centre", "extent", "layer", "mask", "radius", "half", "slot", "one_way")
_prefetch_room = prefetcher("low", "high")
_prefetch_velocity = prefetcher("velocity")
_prefetch_response = prefetcher("gravity_scale", "response")
_prefetch_entry = prefetcher("indexed", "entry", "queued")


@inlined
def _displace(world: World, scratch: Scratch, body: Collider, normal: Vector, distance: float) -> float:
    """Pushes a body along a normal, and updates the index. Returns how far it went."""
    moved = give_way(world, scratch, body, normal, distance)
    update_pair_index(scratch.pairs, scratch.work[body.slot], body)
    return moved


@kernel
def _separate_pair(
    world: World, scratch: Scratch, body: Collider, other: Collider, depth: float, normal: Vector
) -> None:
    """Pushes two bodies apart by `depth`. What one cannot yield, the other does."""
    rounding = tolerance_between(body, other) / 4
    if not gives_way_first(world, body, other):
        body, other, normal = other, body, -normal
    mutual = notices(world, other, body)
    equals = mutual and body.weight == other.weight
    depth -= _displace(world, scratch, body, normal, depth / 2 if equals else depth)
    enqueue(scratch.queue, scratch.work, body.slot)
    if mutual and depth > rounding:
        depth -= _displace(world, scratch, other, -normal, depth)
        enqueue(scratch.queue, scratch.work, other.slot)
        if equals and depth > rounding:
            _displace(world, scratch, body, normal, depth)
    elif body.weight < other.weight:
        scratch.work[other.slot].held |= direction_bit(world, normal)
        scratch.pairs.driven = True
    if world.cache.controlled_count > 1 and is_patrolling(world, body.slot) and is_patrolling(world, other.slot):
        turn_at_body(world, body, normal)
        if mutual:
            turn_at_body(world, other, -normal)
    if world.settings.gravity != 0 or world.cache.has_events:
        finish_separation(world, scratch.log, body, other, normal)


@inlined
def _prefetch_for_separation(world: World, scratch: Scratch, slot: int) -> None:
    """Prefetches what separating a body reads. Neighbours in space are not neighbours in memory."""
    _prefetch_shape(world.colliders, slot)
    _prefetch_room(world.cache.clearances, slot)
    _prefetch_velocity(world.motions, slot)
    _prefetch_response(world.dynamics, slot)
    _prefetch_entry(scratch.work, slot)


@kernel
def _separate_from_neighbours(world: World, scratch: Scratch, count: int, onward: bool) -> None:
    """Separates the first entries of `visiting` from their neighbours; see `list_pairs`."""
    pairs = scratch.pairs
    found = list_pairs(pairs, count, onward)
    for item in range(found if onward else 0):
        _prefetch_for_separation(world, scratch, pairs.firsts[item])
        _prefetch_for_separation(world, scratch, pairs.seconds[item])
    for item in range(found):
        if pairs.firsts[item] != pairs.seconds[item]:
            body, other = world.colliders[pairs.firsts[item]], world.colliders[pairs.seconds[item]]
            depth, normal = pair_penetration(world, pairs, body, other)
            if depth > tolerance_between(body, other) / 4:
                _separate_pair(world, scratch, body, other, depth, normal)


@inlined
def _stop_against(world: World, body: Collider, normal: Vector) -> None:
    """Removes a body's velocity into a pinned one, as a wall would. Its fall is left to `rest_on`."""
    motion, response, up = world.motions[body.slot], world.dynamics[body.slot].response, up_of(world, body)
    if surface_kind(world, up, normal) == GROUND or dot(motion.velocity, normal) >= 0:
        return
    turn_at_body(world, body, normal)
    if response == STOP:
        motion.velocity = zero(normal)
    elif response == SLIDE:
        steep = world.settings.gravity != 0 and dot(normal, up) > 0
        motion.velocity = clip_to_plane(motion.velocity, unit(horizontal(world, normal)) if steep else normal)


@inlined
def _pass_pressure(world: World, scratch: Scratch, body: Collider, other: Collider, from_solids: bool) -> None:
    """Makes `other` yield to a body that cannot, and passes on the direction in which that one is held."""
    work, up = scratch.work[other.slot], up_of(world, other)
    depth, normal = pair_penetration(world, scratch.pairs, other, body)
    rounding, side = tolerance_between(body, other) / 4, direction_bit(world, normal)
    if depth < -rounding or not side & (scratch.work[body.slot].held | world.motions[body.slot].blocked * from_solids):
        return
    pinning = from_solids and notices(world, body, other)
    if depth > rounding / 256:  # so that rounding does not add up along a chain
        squeezed, rise = (
            direction_bit(world, -normal) & (work.held | world.motions[other.slot].blocked) != 0,
            dot(normal, up),
        )
        if pinning:
            _stop_against(world, other, normal)
        # In a heap, yielding sideways makes new overlaps, and yielding upward ends them. Even a level row must buckle.
        climbs = not squeezed if rise >= GROUND_COSINE else squeezed and other.radius > 0 and rise >= 0
        if climbs and from_solids and world.settings.gravity != 0:
            _displace(world, scratch, other, up, depth / max(rise, GROUND_COSINE))
            side = direction_bit(world, up)
        elif squeezed:
            return
        else:
            _displace(world, scratch, other, normal, depth)
        finish_separation(world, scratch.log, other, body, normal)
    elif work.held & side or not meets_face_to_face(world, other, body, normal):
        return
    else:
        rest_on(world, other, body, normal)
        if pinning:
            if is_patrolling(world, other.slot) and surface_kind(world, up, normal) == WALL:
                finish_separation(world, scratch.log, other, body, normal)  # it turns now, so they will never overlap
            _stop_against(world, other, normal)
    work.held |= side
    if work.visits < MAX_VISITS:
        enqueue(scratch.queue, scratch.work, other.slot)


@kernel
def _spread_pressure(world: World, scratch: Scratch, from_solids: bool) -> None:
    """Spreads pressure along chains of bodies: from the solids, or else from heavier pushers."""
    queue, queue.length = scratch.queue, 0
    for item in range(scratch.pairs.index.count):
        slot = scratch.staging.bounds[item].slot
        work = scratch.work[slot]
        work.visits, work.queued = 0, False
        if from_solids:
            work.held = 0
        if world.motions[slot].blocked if from_solids else work.held:
            enqueue(queue, scratch.work, slot)
    while queue.length:
        body = world.colliders[dequeue(queue, scratch.work)]
        scratch.work[body.slot].visits += 1
        for item in range(find_neighbours(scratch.pairs, scratch.work[body.slot].entry, scratch.neighbours)):
            other = world.colliders[scratch.neighbours[item]]
            if notices(world, other, body) and (from_solids or other.weight == LIGHTWEIGHT) and other.slot != body.slot:
                _pass_pressure(world, scratch, body, other, from_solids)


@inlined
def _run_passes(world: World, scratch: Scratch) -> None:
    """Runs the world's `iterations` of ordinary passes, and then spreads pressure."""
    pairs, queue = scratch.pairs, scratch.queue
    queue.start, queue.length, pairs.driven = 0, 0, False
    # In a crowd, searches that do not wait for each other's partings overlap in the processor.
    visits, left, entry = 1 if pairs.index.count <= MAX_SCANNED else VISITS_AT_ONCE, pairs.index.count, 0
    for done in range(world.settings.iterations):
        while left:
            count = min(left, visits)
            for item in range(count):
                # At first each meets those after it. Then only a body that was pushed can have a new overlap.
                pairs.visiting[item] = scratch.work[dequeue(queue, scratch.work)].entry if done else entry + item
            _separate_from_neighbours(world, scratch, count, done == 0)
            left, entry = left - count, entry + count
        left = queue.length
    if pairs.driven:
        _spread_pressure(world, scratch, False)
    _spread_pressure(world, scratch, True)


@kernel
def separate_bodies(world: World, scratch: Scratch, dt: float) -> None:
    """Separates all overlapping movers, and lets those that are wedged between others rest."""
    pairs = scratch.pairs
    for attempt in range(2):
        pairs.may_wait, pairs.some_wait = attempt == 0, False
        _run_passes(world, scratch)
        if not pairs.some_wait:
            break
    if world.settings.gravity != 0:
        for item in range(pairs.index.count):
            rest_if_wedged(world, scratch, world.colliders[scratch.staging.bounds[item].slot], dt)
