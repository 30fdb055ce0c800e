"""The tunnelling stage: puts fast movers that passed through each other back on their own sides."""

from sweptbox.kernels.collision.broad_phase import build_index, search_neighbours, stage_body
from sweptbox.kernels.collision.geometry import (
    INSIDE,
    MISS,
    contact_distance,
    gap_along,
    half_thickness,
    length,
    penetration,
    sweep,
    tolerance_between,
)
from sweptbox.kernels.collision.impacts import relative_origin
from sweptbox.kernels.data.filtering import ignore_each_other, notices
from sweptbox.kernels.data.scratch import Scratch, dequeue, enqueue
from sweptbox.kernels.data.state import Collider, World
from sweptbox.kernels.motion.contact_flags import direction_bit
from sweptbox.kernels.motion.pairs import began_above, finish_separation, give_way, gives_way_first, is_fast, is_paired
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot

MAX_ROUNDS = 64
MAX_PASSED = 1024  # bodies near the path of one


@inlined
def _crossing(world: World, body: Collider, other: Collider) -> tuple[float, Vector]:
    """Returns the fraction and the normal at which two bodies met, if they were fast enough to cross; or MISS."""
    start = relative_origin(body, other)
    step = body.centre - start
    if dot(step, step) < (half_thickness(body) + half_thickness(other)) ** 2 or ignore_each_other(world, body, other):
        return MISS, step
    fraction, normal, _ = sweep(body, start, step, other, world.settings.up)
    if fraction == INSIDE:
        fraction, normal = 0.0, penetration(body, start, other, world.settings.up)[1]
        if dot(start - other.centre, normal) <= tolerance_between(body, other):  # neither came from any side
            return MISS, normal
    closing = -dot(step, normal)
    fast = closing >= contact_distance(body, other, normal) or length(step) >= contact_distance(
        body, other, step / length(step)
    )
    if fraction >= 1 or not fast or closing <= tolerance_between(body, other):
        return MISS, normal
    lands = (other.one_way and began_above(world, body, other)) or (body.one_way and began_above(world, other, body))
    return fraction if lands or not (body.one_way or other.one_way) else MISS, normal


@inlined
def _push_back(world: World, scratch: Scratch, body: Collider, normal: Vector, distance: float) -> float:
    """Pushes a body back, unless a pinned body has stopped it from that side. Returns how far it went."""
    if scratch.work[body.slot].held & direction_bit(world, -normal):
        return 0.0
    enqueue(scratch.queue, scratch.work, body.slot)
    return give_way(world, scratch, body, normal, distance)


@kernel
def _undo_crossing(world: World, scratch: Scratch, body: Collider, other: Collider, normal: Vector) -> None:
    """Separates two bodies along the normal of their impact, in the shares of ordinary separation."""
    if not gives_way_first(world, body, other):
        body, other, normal = other, body, -normal
    depth, rounding = -gap_along(body, body.centre, other, normal), tolerance_between(body, other) / 4
    mutual = notices(world, other, body)
    share = depth / 2 if mutual and body.weight == other.weight else depth
    for turn in range(3 if mutual else 1):
        if depth > rounding:
            moved = _push_back(world, scratch, body, normal, share)
            if moved < share / 2 and mutual:
                scratch.work[other.slot].held |= direction_bit(world, -normal) * (turn < 2)
            depth = share = depth - moved
        body, other, normal = other, body, -normal
    finish_separation(world, scratch.log, body, other, normal)


@inlined
def _index_paths(world: World, scratch: Scratch) -> None:
    """Indexes the movers by the bounds of their whole moves."""
    count, staging = 0, scratch.staging
    for item in range(world.cache.mover_count):
        body = world.colliders[world.cache.moving_slots[item]]
        if is_paired(world, body):
            half = (body.centre - body.origin) * 0.5
            count = stage_body(staging, count, body, body.centre - half, body.extent + abs(half), 0.0)
    build_index(scratch.pairs.index, staging, count, 8 * scratch.queue.length)
    for item in range(count):
        scratch.work[staging.bounds[item].slot].entry = staging.bounds[item].place


@kernel
def resolve_tunnelling(world: World, scratch: Scratch) -> None:
    """Pushes each fast body back at its first crossing. What that moves is swept again in the next round."""
    queue, work = scratch.queue, scratch.work
    queue.start = queue.length = 0
    for item in range(world.cache.mover_count):
        body = world.colliders[world.cache.moving_slots[item]]
        work[body.slot].held, work[body.slot].queued = 0, False
        if is_paired(world, body) and is_fast(body):
            enqueue(queue, work, body.slot)
    for _ in range(MAX_ROUNDS):
        if queue.length == 0:
            return
        _index_paths(world, scratch)
        for _ in range(queue.length):
            body = world.colliders[dequeue(queue, work)]
            first, soonest, normal = -1, MISS, world.settings.up
            for item in range(
                search_neighbours(scratch.pairs.index, work[body.slot].entry, 0.0, MAX_PASSED, scratch.neighbours)
            ):
                fraction, away = _crossing(world, body, world.colliders[scratch.neighbours[item]])
                if fraction < soonest:
                    first, soonest, normal = scratch.neighbours[item], fraction, away
            if first >= 0:
                _undo_crossing(world, scratch, body, world.colliders[first], normal)
                enqueue(queue, work, body.slot)
