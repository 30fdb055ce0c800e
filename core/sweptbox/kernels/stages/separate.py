"""The stage that parts overlapping bodies.

Ordinary passes part them pair by pair. Then pressure spreads along chains of bodies, each yielding wholly to the one
behind it: first through lightweight bodies from a heavier pusher, and last outward from the solids.
"""

from sweptbox.kernels.collision.geometry import slack_between
from sweptbox.kernels.collision.impacts import GROUND_COSINE
from sweptbox.kernels.collision.nearby import prefetch_body
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import LIGHTWEIGHT, Collider, World
from sweptbox.kernels.motion.pairs import (
    contact,
    find_neighbours,
    give_way,
    index_movers,
    leans_on,
    report_parting,
    rest_if_wedged,
    rest_on,
)
from sweptbox.kernels.motion.probe import side_bit
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.prefetch import prefetch
from sweptbox.runtime.vectors import dot

MOST_VISITS = 16  # for each body in one spread; only a squeeze with no room needs more


@inlined
def _enqueue(scratch: Scratch, slot: int) -> None:
    if not scratch.work[slot].queued:
        scratch.work[slot].queued = True
        scratch.queue[(scratch.queue_start + scratch.queue_length) % len(scratch.queue)] = slot
        scratch.queue_length += 1


@inlined
def _dequeue(scratch: Scratch) -> int:
    slot = scratch.queue[scratch.queue_start]
    scratch.queue_start, scratch.queue_length = (scratch.queue_start + 1) % len(scratch.queue), scratch.queue_length - 1
    scratch.work[slot].queued = False
    return slot


@kernel
def _note_parting(world: World, scratch: Scratch, body: Collider, other: Collider, normal: Vector) -> None:
    rest_on(world, body, other, normal)
    rest_on(world, other, body, -normal)
    if world.eventful:
        report_parting(world, scratch, body, other, normal)
        report_parting(world, scratch, other, body, -normal)


@kernel
def _part(world: World, scratch: Scratch, body: Collider, other: Collider, depth: float, normal: Vector) -> None:
    rounding = slack_between(body, other) / 4
    # Let `body` be the one that gives way first: the only one that notices, or the lighter.
    mutual = body.mask & other.layer != 0 and other.mask & body.layer != 0
    if body.mask & other.layer == 0 or (mutual and other.weight < body.weight):
        body, other, normal = other, body, -normal
    equals = mutual and body.weight == other.weight
    depth -= give_way(world, scratch, body, normal, depth / 2 if equals else depth)
    _enqueue(scratch, body.slot)
    if mutual and depth > rounding:
        depth -= give_way(world, scratch, other, -normal, depth)
        _enqueue(scratch, other.slot)
        if equals and depth > rounding:
            give_way(world, scratch, body, normal, depth)
    elif body.weight < other.weight:
        scratch.work[other.slot].held |= side_bit(world, normal)
        scratch.driven = True
    _note_parting(world, scratch, body, other, normal)


@inlined
def _fetch(world: World, scratch: Scratch, slot: int) -> None:
    prefetch_body(world, slot)
    prefetch(scratch.work, slot)


@inlined
def _part_from_neighbours(world: World, scratch: Scratch, entry: int, first: int) -> None:
    slot = scratch.movers.slots[entry]
    for item in range(find_neighbours(scratch, entry, first)):
        if scratch.neighbours[item] != slot:
            _fetch(world, scratch, slot)
            _fetch(world, scratch, scratch.neighbours[item])
            body, other = world.colliders[slot], world.colliders[scratch.neighbours[item]]
            depth, normal = contact(world, scratch, body, other)
            if depth > slack_between(body, other) / 4:
                _part(world, scratch, body, other, depth, normal)


@inlined
def _press(world: World, scratch: Scratch, body: Collider, other: Collider, from_solids: bool) -> None:
    """Makes `other` yield to a body that cannot, and passes on the direction in which that one is held."""
    work, behind = scratch.work[other.slot], scratch.work[body.slot]
    depth, normal = contact(world, scratch, other, body)
    rounding, side = slack_between(body, other) / 4, side_bit(world, normal)
    if depth < -rounding or not side & (behind.held | behind.blocked * from_solids):
        return
    if depth > rounding / 256:  # so that rounding does not add up along a chain
        squeezed, rise = side_bit(world, -normal) & (work.held | work.blocked) != 0, dot(normal, world.up)
        # In a heap, yielding sideways makes new overlaps, and yielding upward ends them. Even a level row must buckle.
        climbs = not squeezed if rise >= GROUND_COSINE else squeezed and other.radius > 0 and rise >= 0
        if climbs and from_solids and world.gravity != 0:
            give_way(world, scratch, other, world.up, depth / max(rise, GROUND_COSINE))
            side = side_bit(world, world.up)
        elif squeezed:
            return
        else:
            give_way(world, scratch, other, normal, depth)
        _note_parting(world, scratch, other, body, normal)
    elif work.held & side or not leans_on(world, other, body, normal):
        return
    else:
        rest_on(world, other, body, normal)
    work.held |= side
    if work.visits < MOST_VISITS:
        _enqueue(scratch, other.slot)


@kernel
def _spread(world: World, scratch: Scratch, from_solids: bool) -> None:
    scratch.queue_length = 0
    for item in range(scratch.movers.count):
        slot = scratch.staged[item].slot
        work = scratch.work[slot]
        work.visits, work.queued = 0, False
        if from_solids:
            work.held = 0
        if work.blocked if from_solids else work.held:
            _enqueue(scratch, slot)
    while scratch.queue_length:
        body = world.colliders[_dequeue(scratch)]
        scratch.work[body.slot].visits += 1
        for item in range(find_neighbours(scratch, scratch.work[body.slot].entry, 0)):
            other = world.colliders[scratch.neighbours[item]]
            if other.mask & body.layer and (from_solids or other.weight == LIGHTWEIGHT) and other.slot != body.slot:
                _press(world, scratch, body, other, from_solids)


@inlined
def _resolve(world: World, scratch: Scratch) -> None:
    scratch.queue_start, scratch.queue_length, scratch.driven = 0, 0, False
    for item in range(scratch.movers.count):  # each meets those after it, which are no smaller
        _part_from_neighbours(world, scratch, item, item + 1)
    for _ in range(1, world.iterations):  # only a body that was pushed can have a new overlap
        for _ in range(scratch.queue_length):
            prefetch(scratch.work, scratch.queue[(scratch.queue_start + 4) % len(scratch.queue)])
            _part_from_neighbours(world, scratch, scratch.work[_dequeue(scratch)].entry, 0)
    if scratch.driven:
        _spread(world, scratch, False)
    _spread(world, scratch, True)


@inlined
def separate(world: World, scratch: Scratch, dt: float) -> None:
    index_movers(world, scratch)
    for attempt in range(2):
        scratch.may_wait, scratch.some_wait = attempt == 0, False
        _resolve(world, scratch)
        if not scratch.some_wait:
            break
    if world.gravity != 0:
        for item in range(scratch.movers.count):
            rest_if_wedged(world, scratch, world.colliders[scratch.staged[item].slot], dt)
