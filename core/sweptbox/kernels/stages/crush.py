"""The crush stage: finds the chains of movers that a platform has squeezed against a solid."""

from sweptbox.kernels.collision.geometry import tolerance_between
from sweptbox.kernels.collision.impacts import SHALLOW, tick_displacement
from sweptbox.kernels.data.events import AFTER_MOVES, CRUSH, emit_event
from sweptbox.kernels.data.filtering import notices
from sweptbox.kernels.data.scratch import Scratch, dequeue, enqueue
from sweptbox.kernels.data.state import NOBODY, Collider, World
from sweptbox.kernels.motion.contact_flags import direction_bit
from sweptbox.kernels.motion.pairs import find_neighbours, pair_penetration
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.vectors import dot, zero

BALL_OVERLAP = 0.1  # of the radii: balls that are pushed together overlap by less while they find room


@inlined
def _report_chain(world: World, scratch: Scratch, slot: int, pusher: int) -> None:
    """Reports a `crush` for each body from the end of a chain back to its pusher."""
    while slot >= 0 and not scratch.work[slot].visits:
        emit_event(scratch.log, CRUSH, slot, pusher, AFTER_MOVES, zero(world.settings.up))
        scratch.work[slot].visits, slot = 1, scratch.work[slot].behind


@inlined
def _extend_chain(world: World, scratch: Scratch, body: Collider, other: Collider) -> None:
    """Adds `other` to a chain if `body` presses it along the pusher's move, and reports a chain that is stuck."""
    pusher, work, motion = scratch.work[body.slot].pusher, scratch.work[other.slot], world.motions[other.slot]
    depth, normal = pair_penetration(world, scratch.pairs, other, body)
    slack = tolerance_between(body, other)
    if depth < -slack or dot(normal, tick_displacement(world.colliders[pusher])) <= slack:
        return
    jammed = scratch.work[body.slot].jammed or depth > SHALLOW * slack + BALL_OVERLAP * (body.radius + other.radius)
    if work.pusher < 0:
        work.pusher, work.behind, work.jammed = pusher, body.slot, jammed
        enqueue(scratch.queue, scratch.work, other.slot)
    if jammed and motion.blocked & direction_bit(world, -normal):
        emit_event(scratch.log, CRUSH, other.slot, pusher, AFTER_MOVES, normal)
        _report_chain(world, scratch, body.slot, pusher)


@kernel
def find_crushes(world: World, scratch: Scratch) -> None:
    """Follows the chains of contacts from each body that a platform pushes, and reports those that are stuck."""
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
            if other.slot != body.slot and notices(world, other, body) and notices(world, body, other):
                _extend_chain(world, scratch, body, other)
