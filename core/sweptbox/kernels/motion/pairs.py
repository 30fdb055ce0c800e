"""What happens between two movers: their contact, and how one gives way to the other or rests on it."""

import math

from sweptbox.kernels.collision.broad_phase import build, place, search_around, stage
from sweptbox.kernels.collision.clearance import void_clearance
from sweptbox.kernels.collision.geometry import (
    gap_along,
    half_thickness,
    is_aligned,
    penetration,
    slack_between,
    sweep,
    tolerance,
)
from sweptbox.kernels.collision.impacts import GROUND, facing, origin_beside, up_of
from sweptbox.kernels.data.events import AFTER_MOVES, HIT, emit, is_linked, link, pack, tells
from sweptbox.kernels.data.scratch import MOST_NEIGHBOURS, EventLog, Pairs, Scratch, Staging, Work
from sweptbox.kernels.data.state import BOUNCE, Collider, World
from sweptbox.kernels.motion.push import jostle
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Columns, Int32, Span, Vector
from sweptbox.runtime.vectors import dot, greater, largest, zero


@inlined
def is_paired(world: World, body: Collider) -> bool:
    """Whether a mover notices another, or one notices it."""
    return not body.trigger and (body.mask & world.mover_layers) | (body.layer & world.mover_masks) != 0


@inlined
def is_fast(body: Collider) -> bool:
    """Whether a body has moved by at least half its thickness. Of two that cross, at least one has."""
    shift, thickness = body.centre - body.origin, half_thickness(body)
    return dot(shift, shift) >= thickness * thickness


@kernel
def stage_pairs(world: World, pairs: Pairs, staging: Staging) -> None:
    """Lists the movers that take part in separation, and notes whether any is fast."""
    count, fast, farthest = 0, False, zero(world.up)
    for item in range(world.mover_count):
        body = world.colliders[world.roster[item]]
        if is_paired(world, body):
            farthest, fast = greater(farthest, abs(body.centre) + body.extent), fast | is_fast(body)
            count = stage(staging, count, body, body.centre, body.extent, body.radius)
    pairs.index.count, pairs.fast, pairs.slack = count, fast, 8 * tolerance(largest(farthest))


@kernel
def index_pairs(pairs: Pairs, staging: Staging, work: Columns[Work]) -> None:
    """Indexes the movers that `stage_pairs` has listed."""
    build(pairs.index, staging, pairs.index.count, pairs.index.count)
    for item in range(pairs.index.count):
        staged = staging.bounds[item]
        own = work[staged.slot]
        own.entry, own.indexed, own.held, own.queued = staged.place, staged.centre, 0, False


@inlined
def find_neighbours(pairs: Pairs, entry: int, found: Span[Int32]) -> int:
    return search_around(pairs.index, entry, pairs.slack, MOST_NEIGHBOURS, found)


@inlined
def reindex(pairs: Pairs, work: Work, body: Collider) -> None:
    """Brings the index up to date with a body that has been moved."""
    place(pairs.index, work.entry, body.centre)
    pairs.index.drift = max(pairs.index.drift, largest(abs(body.centre - work.indexed)))


@inlined
def drops_through(world: World, body: Collider, other: Collider) -> bool:
    return other.one_way and world.dynamics[body.slot].controlled and world.controls[body.slot].dropping


@kernel
def began_above(world: World, body: Collider, other: Collider) -> bool:
    gap = gap_along(body, origin_beside(body, other), other, world.up)
    return not drops_through(world, body, other) and gap >= -slack_between(body, other)


@kernel
def _must_wait(pairs: Pairs, body: Collider, other: Collider, normal: Vector) -> bool:
    """Whether two boxes met across their way apart. A third that is flush with one may yet push the other back out."""
    gaps = abs(origin_beside(body, other) - other.centre) - body.extent - other.extent
    waits = largest(gaps - abs(normal) * 1e300) >= -slack_between(body, other)
    pairs.some_wait |= waits
    return waits


@inlined
def contact(world: World, pairs: Pairs, body: Collider, other: Collider) -> tuple[float, Vector]:
    """How far, and which way, a body must go to be free of another. Negative if they need not part, or not yet."""
    depth, normal = penetration(body, body.centre, other, world.up)
    boxes = is_aligned(body, other) and depth > slack_between(body, other)
    lands, either = boxes and world.gravity != 0, body.one_way or other.one_way
    if lands or either:
        above = (other.one_way or not either) and began_above(world, body, other)
        below = not above and (body.one_way or not either) and began_above(world, other, body)
        if lands and (above or below):
            normal = world.up if above else -world.up
            depth = -gap_along(body, body.centre, other, normal)
        elif either and not (above or below):
            return -math.inf, normal
    return -math.inf if boxes and pairs.may_wait and _must_wait(pairs, body, other, normal) else depth, normal


@inlined
def leans_on(world: World, body: Collider, other: Collider, normal: Vector) -> bool:
    """Whether two bodies that touch do so face to face, rather than at a corner."""
    return sweep(body, body.centre, normal * -largest(body.extent), other, world.up)[0] <= 0


@kernel
def give_way(world: World, scratch: Scratch, body: Collider, normal: Vector, distance: float) -> float:
    """Pushes a body along a normal, and gives how far it went."""
    before, dynamics = body.centre, world.dynamics[body.slot]
    jostle(world, scratch.nearby, scratch.move, scratch.log, body, normal * distance)
    if world.eventful:
        scratch.tracks[body.slot].pushed = True
    moved, motion = dot(body.centre - before, normal), world.motions[body.slot]
    if dynamics.response == BOUNCE and moved > 0:
        closing = -dot(motion.velocity, normal)
        pull = max(world.gravity * dynamics.gravity_scale * dot(normal, world.up), 0.0)
        rebound = math.sqrt(max(closing * closing - 2 * pull * moved, 0.0))  # it pays for the height that it was given
        rebound *= dynamics.restitution if closing > 0 else 1.0
        motion.velocity += normal * (closing + (rebound if rebound > pull * world.dt else 0.0))
    return moved


@inlined
def gives_way_first(body: Collider, other: Collider) -> bool:
    """Whether a body is the only one of a pair that notices, or else no heavier than the other."""
    return body.mask & other.layer != 0 and (other.mask & body.layer == 0 or body.weight <= other.weight)


@inlined
def rest_on(world: World, body: Collider, support: Collider, normal: Vector) -> None:
    """Lets a body stand on another: it falls no faster than that, and rides on whatever that rides on."""
    up = up_of(world, body)
    if facing(world, up, normal) == GROUND and body.mask & support.layer:
        motion, below = world.motions[body.slot], world.motions[support.slot]
        if not motion.on_ground and below.carrier >= 0:
            motion.carrier = support.slot
        motion.on_ground = motion.supported = True
        void_clearance(world, body.slot)
        excess = min(dot(below.velocity, up), 0.0) - dot(motion.velocity, up)
        if excess > 0 and world.dynamics[body.slot].gravity_scale != 0:
            motion.velocity += up * excess


@kernel
def report_parting(world: World, log: EventLog, body: Collider, other: Collider, normal: Vector) -> None:
    """Reports a hit, unless the two were in contact after the last tick, or have been placed touching since."""
    if not tells(body, other):
        return
    key = pack(HIT, body.slot, other.slot)
    link(log, key, AFTER_MOVES)
    if world.motions[body.slot].unsettled or world.motions[other.slot].unsettled:
        depth, _ = penetration(body, origin_beside(body, other), other, world.up)
        if abs(depth) <= slack_between(body, other):
            return
    if not is_linked(world, key):
        emit(log, HIT, body.slot, other.slot, AFTER_MOVES, normal)


@kernel
def note_parting(world: World, log: EventLog, body: Collider, other: Collider, normal: Vector) -> None:
    rest_on(world, body, other, normal)
    rest_on(world, other, body, -normal)
    if world.eventful:
        report_parting(world, log, body, other, normal)
        report_parting(world, log, other, body, -normal)
