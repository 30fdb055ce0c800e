"""The stage that parts overlapping bodies.

Ordinary passes part them pair by pair. Then pressure spreads along chains of bodies, each yielding wholly to the one
behind it: first through lightweight bodies from a heavier pusher, and last outward from the solids.
"""

from sweptbox.kernels.collision.geometry import slack_between, unit
from sweptbox.kernels.collision.impacts import GROUND, GROUND_COSINE, facing, level_part, up_of
from sweptbox.kernels.data.contacts import without
from sweptbox.kernels.data.queue import dequeue, enqueue
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import LIGHTWEIGHT, SLIDE, STOP, Collider, World
from sweptbox.kernels.motion.footing import side_bit
from sweptbox.kernels.motion.pairs import (
    contact,
    find_neighbours,
    give_way,
    gives_way_first,
    leans_on,
    note_parting,
    reindex,
    rest_on,
)
from sweptbox.kernels.stages.stack import rest_if_wedged
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, zero

MOST_VISITS = 16  # for each body in one spread; only a squeeze with no room needs more


@inlined
def _displace(world: World, scratch: Scratch, body: Collider, normal: Vector, distance: float) -> float:
    moved = give_way(world, scratch, body, normal, distance)
    reindex(scratch.pairs, scratch.work[body.slot], body)
    return moved


@kernel
def _part(world: World, scratch: Scratch, body: Collider, other: Collider, depth: float, normal: Vector) -> None:
    rounding = slack_between(body, other) / 4
    if not gives_way_first(body, other):
        body, other, normal = other, body, -normal
    mutual = other.mask & body.layer != 0
    equals = mutual and body.weight == other.weight
    depth -= _displace(world, scratch, body, normal, depth / 2 if equals else depth)
    enqueue(scratch.queue, scratch.work, body.slot)
    if mutual and depth > rounding:
        depth -= _displace(world, scratch, other, -normal, depth)
        enqueue(scratch.queue, scratch.work, other.slot)
        if equals and depth > rounding:
            _displace(world, scratch, body, normal, depth)
    elif body.weight < other.weight:
        scratch.work[other.slot].held |= side_bit(world, normal)
        scratch.pairs.driven = True
    if world.gravity != 0 or world.eventful:
        note_parting(world, scratch.log, body, other, normal)


@inlined
def _part_from_neighbours(world: World, scratch: Scratch, entry: int, first: int) -> None:
    slot = scratch.pairs.index.slots[entry]
    for item in range(find_neighbours(scratch.pairs, entry, first, scratch.neighbours)):
        if scratch.neighbours[item] != slot:
            body, other = world.colliders[slot], world.colliders[scratch.neighbours[item]]
            depth, normal = contact(world, scratch.pairs, body, other)
            if depth > slack_between(body, other) / 4:
                _part(world, scratch, body, other, depth, normal)


@inlined
def _stop_against(world: World, body: Collider, normal: Vector) -> None:
    """Takes a body's velocity into a pinned one, as a wall or a ceiling would. Its fall is left to `rest_on`."""
    motion, response, up = world.motions[body.slot], world.dynamics[body.slot].response, up_of(world, body)
    if facing(world, up, normal) == GROUND or dot(motion.velocity, normal) >= 0:
        return
    if response == STOP:
        motion.velocity = zero(normal)
    elif response == SLIDE:
        steep = world.gravity != 0 and dot(normal, up) > 0
        motion.velocity = without(motion.velocity, unit(level_part(world, normal)) if steep else normal)


@inlined
def _press(world: World, scratch: Scratch, body: Collider, other: Collider, from_solids: bool) -> None:
    """Makes `other` yield to a body that cannot, and passes on the direction in which that one is held."""
    work, up = scratch.work[other.slot], up_of(world, other)
    depth, normal = contact(world, scratch.pairs, other, body)
    rounding, side = slack_between(body, other) / 4, side_bit(world, normal)
    if depth < -rounding or not side & (scratch.work[body.slot].held | world.motions[body.slot].blocked * from_solids):
        return
    pinning = from_solids and body.mask & other.layer != 0
    if depth > rounding / 256:  # so that rounding does not add up along a chain
        squeezed, rise = (
            side_bit(world, -normal) & (work.held | world.motions[other.slot].blocked) != 0,
            dot(normal, up),
        )
        if pinning:
            _stop_against(world, other, normal)
        # In a heap, yielding sideways makes new overlaps, and yielding upward ends them. Even a level row must buckle.
        climbs = not squeezed if rise >= GROUND_COSINE else squeezed and other.radius > 0 and rise >= 0
        if climbs and from_solids and world.gravity != 0:
            _displace(world, scratch, other, up, depth / max(rise, GROUND_COSINE))
            side = side_bit(world, up)
        elif squeezed:
            return
        else:
            _displace(world, scratch, other, normal, depth)
        note_parting(world, scratch.log, other, body, normal)
    elif work.held & side or not leans_on(world, other, body, normal):
        return
    else:
        rest_on(world, other, body, normal)
        if pinning:
            _stop_against(world, other, normal)
    work.held |= side
    if work.visits < MOST_VISITS:
        enqueue(scratch.queue, scratch.work, other.slot)


@kernel
def _spread(world: World, scratch: Scratch, from_solids: bool) -> None:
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
        for item in range(find_neighbours(scratch.pairs, scratch.work[body.slot].entry, 0, scratch.neighbours)):
            other = world.colliders[scratch.neighbours[item]]
            if other.mask & body.layer and (from_solids or other.weight == LIGHTWEIGHT) and other.slot != body.slot:
                _press(world, scratch, body, other, from_solids)


@inlined
def _resolve(world: World, scratch: Scratch) -> None:
    pairs, queue = scratch.pairs, scratch.queue
    queue.start, queue.length, pairs.driven = 0, 0, False
    for item in range(pairs.index.count):  # each meets those after it, which are no smaller
        _part_from_neighbours(world, scratch, item, item + 1)
    for _ in range(1, world.iterations):  # only a body that was pushed can have a new overlap
        for _ in range(queue.length):
            _part_from_neighbours(world, scratch, scratch.work[dequeue(queue, scratch.work)].entry, 0)
    if pairs.driven:
        _spread(world, scratch, False)
    _spread(world, scratch, True)


@kernel
def separate(world: World, scratch: Scratch, dt: float) -> None:
    pairs = scratch.pairs
    for attempt in range(2):
        pairs.may_wait, pairs.some_wait = attempt == 0, False
        _resolve(world, scratch)
        if not pairs.some_wait:
            break
    if world.gravity != 0:
        for item in range(pairs.index.count):
            slot = scratch.staging.bounds[item].slot
            rest_if_wedged(world, world.colliders[slot], scratch.work[slot], dt)
