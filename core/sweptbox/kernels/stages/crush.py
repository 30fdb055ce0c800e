"""The stage that finds chains of bodies which a moving immovable has squeezed against a solid."""

from sweptbox.kernels.collision.geometry import slack_between
from sweptbox.kernels.collision.impacts import SHALLOW, shift_of
from sweptbox.kernels.data.events import AFTER_MOVES, CRUSH, emit
from sweptbox.kernels.data.queue import dequeue, enqueue
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import NOBODY, Collider, World
from sweptbox.kernels.motion.footing import side_bit
from sweptbox.kernels.motion.pairs import contact, find_neighbours
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.vectors import dot, zero

ROUND_PLAY = 0.1  # of the radii: balls that are pushed together overlap by less while they find room


@inlined
def _crush_chain(world: World, scratch: Scratch, slot: int, pusher: int) -> None:
    """Reports each body from the end of a chain back to its pusher."""
    while slot >= 0 and not scratch.work[slot].visits:
        emit(scratch.log, CRUSH, slot, pusher, AFTER_MOVES, zero(world.up))
        scratch.work[slot].visits, slot = 1, scratch.work[slot].behind


@inlined
def _pass_on(world: World, scratch: Scratch, body: Collider, other: Collider) -> None:
    """Adds a body to a chain, if the one before it presses it the way that the pusher goes."""
    pusher, work, motion = scratch.work[body.slot].pusher, scratch.work[other.slot], world.motions[other.slot]
    depth, normal = contact(world, scratch.pairs, other, body)
    slack = slack_between(body, other)
    if depth < -slack or dot(normal, shift_of(world.colliders[pusher])) <= slack:
        return
    jammed = scratch.work[body.slot].jammed or depth > SHALLOW * slack + ROUND_PLAY * (body.radius + other.radius)
    if work.pusher < 0:
        work.pusher, work.behind, work.jammed = pusher, body.slot, jammed
        enqueue(scratch.queue, scratch.work, other.slot)
    if jammed and motion.blocked & side_bit(world, -normal):
        emit(scratch.log, CRUSH, other.slot, pusher, AFTER_MOVES, normal)
        _crush_chain(world, scratch, body.slot, pusher)


@kernel
def find_crushes(world: World, scratch: Scratch) -> None:
    pairs, queue, work = scratch.pairs, scratch.queue, scratch.work
    pairs.may_wait, queue.length = False, 0
    for entry in range(pairs.index.count):
        slot = scratch.staging.bounds[entry].slot
        work[slot].visits, work[slot].queued, work[slot].behind, work[slot].jammed = 0, False, NOBODY, False
        pusher = work[slot].pusher = world.motions[slot].pusher
        if pusher >= 0 and not world.colliders[pusher].one_way:
            enqueue(queue, work, slot)
    while queue.length:
        body = world.colliders[dequeue(queue, work)]
        for item in range(find_neighbours(pairs, work[body.slot].entry, scratch.neighbours)):
            other = world.colliders[scratch.neighbours[item]]
            if other.slot != body.slot and other.mask & body.layer and body.mask & other.layer:
                _pass_on(world, scratch, body, other)
