"""Two movers that meet: their penetration, how one gives way to the other or rests on it, and their hits."""

import math

from sweptbox.kernels.collision.broad_phase import build_index, move_entry, search_neighbours, stage_body
from sweptbox.kernels.collision.clearance import invalidate_clearance
from sweptbox.kernels.collision.geometry import (
    are_axis_aligned,
    contact_point,
    gap_along,
    half_thickness,
    penetration,
    sweep,
    tolerance,
    tolerance_between,
)
from sweptbox.kernels.collision.impacts import GROUND, relative_origin, surface_kind, up_of
from sweptbox.kernels.data.events import AFTER_MOVES, HIT, add_link, emit_one_hit, is_linked, pack_key, reports_on
from sweptbox.kernels.data.filtering import ignore_each_other, notices
from sweptbox.kernels.data.scratch import MAX_NEIGHBOURS, EventLog, PairSearch, Scratch, SeparationWork, Staging
from sweptbox.kernels.data.state import BOUNCE, Collider, World
from sweptbox.kernels.motion.contact_flags import set_ground
from sweptbox.kernels.motion.slide import push_keeping_ground
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Columns, Int32, Span, Vector
from sweptbox.runtime.vectors import dot, greater, largest, zero


@inlined
def is_paired(world: World, body: Collider) -> bool:
    """Returns whether a mover's layers and mask let it collide with any mover."""
    return not body.trigger and (body.mask & world.cache.mover_layers) | (body.layer & world.cache.mover_masks) != 0


@inlined
def is_fast(body: Collider) -> bool:
    """Returns whether a body has moved by at least half its thickness. Of two that cross, at least one has."""
    shift, thickness = body.centre - body.origin, half_thickness(body)
    return dot(shift, shift) >= thickness * thickness


@kernel
def stage_pairs(world: World, pairs: PairSearch, staging: Staging) -> None:
    """Lists the movers that can collide with each other for `index_pairs`, and notes whether any is fast."""
    count, fast, farthest = 0, False, zero(world.settings.up)
    for item in range(world.cache.mover_count):
        body = world.colliders[world.cache.moving_slots[item]]
        if is_paired(world, body):
            farthest, fast = greater(farthest, abs(body.centre) + body.extent), fast | is_fast(body)
            count = stage_body(staging, count, body, body.centre, body.extent, body.radius)
    pairs.index.count, pairs.fast, pairs.slack = count, fast, 8 * tolerance(largest(farthest))


@kernel
def index_pairs(pairs: PairSearch, staging: Staging, work: Columns[SeparationWork]) -> None:
    """Indexes the movers that `stage_pairs` has listed."""
    build_index(pairs.index, staging, pairs.index.count, pairs.index.count)
    for item in range(pairs.index.count):
        staged = staging.bounds[item]
        own = work[staged.slot]
        own.entry, own.indexed, own.held, own.queued = staged.place, staged.centre, 0, False


@inlined
def find_neighbours(pairs: PairSearch, entry: int, found: Span[Int32]) -> int:
    """Lists the slots that may touch an entry of the index of movers. Returns how many."""
    return search_neighbours(pairs.index, entry, pairs.slack, MAX_NEIGHBOURS, found)


@inlined
def update_pair_index(pairs: PairSearch, work: SeparationWork, body: Collider) -> None:
    """Brings the index of movers up to date with a body that has been moved."""
    move_entry(pairs.index, work.entry, body.centre)
    pairs.index.drift = max(pairs.index.drift, largest(abs(body.centre - work.indexed)))


@inlined
def drops_through(world: World, body: Collider, other: Collider) -> bool:
    """Returns whether a body is dropping through a one-way body in this tick."""
    return other.one_way and world.dynamics[body.slot].controlled and world.controls[body.slot].dropping


@kernel
def began_above(world: World, body: Collider, other: Collider) -> bool:
    """Returns whether a body began the tick wholly above another, and is not dropping through it."""
    gap = gap_along(body, relative_origin(body, other), other, world.settings.up)
    return not drops_through(world, body, other) and gap >= -tolerance_between(body, other)


@kernel
def _must_wait(pairs: PairSearch, body: Collider, other: Collider, normal: Vector) -> bool:
    """Returns whether to put off separating two boxes that met along another axis than `normal`.

    A third box that is flush with one of them may yet push the other back out.
    """
    gaps = abs(relative_origin(body, other) - other.centre) - body.extent - other.extent
    waits = largest(gaps - abs(normal) * 1e300) >= -tolerance_between(body, other)
    pairs.some_wait |= waits
    return waits


@inlined
def pair_penetration(world: World, pairs: PairSearch, body: Collider, other: Collider) -> tuple[float, Vector]:
    """Returns how far and which way a body must go to be free of another; negative if not, or not yet."""
    if ignore_each_other(world, body, other):
        return -math.inf, world.settings.up
    depth, normal = penetration(body, body.centre, other, world.settings.up)
    boxes = are_axis_aligned(body, other) and depth > tolerance_between(body, other)
    lands, either = boxes and world.settings.gravity != 0, body.one_way or other.one_way
    if lands or either:
        above = (other.one_way or not either) and began_above(world, body, other)
        below = not above and (body.one_way or not either) and began_above(world, other, body)
        if lands and (above or below):
            normal = world.settings.up if above else -world.settings.up
            depth = -gap_along(body, body.centre, other, normal)
        elif either and not (above or below):
            return -math.inf, normal
    return -math.inf if boxes and pairs.may_wait and _must_wait(pairs, body, other, normal) else depth, normal


@inlined
def meets_face_to_face(world: World, body: Collider, other: Collider, normal: Vector) -> bool:
    """Returns whether two bodies that touch do so face to face, rather than at a corner."""
    return sweep(body, body.centre, normal * -largest(body.extent), other, world.settings.up)[0] <= 0


@kernel
def give_way(world: World, scratch: Scratch, body: Collider, normal: Vector, distance: float) -> float:
    """Pushes a body along a normal, and bounces it if that is its response. Returns how far it went."""
    before, dynamics = body.centre, world.dynamics[body.slot]
    push_keeping_ground(world, scratch.nearby, scratch.move, scratch.log, body, normal * distance)
    if world.cache.has_events:
        scratch.tracks[body.slot].pushed = True
    moved, motion = dot(body.centre - before, normal), world.motions[body.slot]
    if dynamics.response == BOUNCE and moved > 0:
        closing = -dot(motion.velocity, normal)
        pull = max(world.settings.gravity * dynamics.gravity_scale * dot(normal, world.settings.up), 0.0)
        rebound = math.sqrt(max(closing * closing - 2 * pull * moved, 0.0))  # it pays for the height that it was given
        rebound *= dynamics.restitution if closing > 0 else 1.0
        motion.velocity += normal * (closing + (rebound if rebound > pull * world.settings.dt else 0.0))
    return moved


@inlined
def gives_way_first(world: World, body: Collider, other: Collider) -> bool:
    """Returns whether a body is the only one of a pair that notices, or else no heavier than the other."""
    return notices(world, body, other) and (not notices(world, other, body) or body.weight <= other.weight)


@inlined
def rest_on(world: World, body: Collider, support: Collider, normal: Vector) -> None:
    """Lets a body stand on another: it falls no faster than that one, and rides on whatever that rides on."""
    up = up_of(world, body)
    if surface_kind(world, up, normal) == GROUND and notices(world, body, support):
        motion, below = world.motions[body.slot], world.motions[support.slot]
        if not motion.on_ground:
            motion.carrier = support.slot if below.carrier >= 0 else motion.carrier
            set_ground(world, body.slot, support.slot)
        motion.on_ground = motion.supported = True
        invalidate_clearance(world, body.slot)
        excess = min(dot(below.velocity, up), 0.0) - dot(motion.velocity, up)
        if excess > 0 and world.dynamics[body.slot].gravity_scale != 0:
            motion.velocity += up * excess


@kernel
def report_pair_hit(world: World, log: EventLog, body: Collider, other: Collider, normal: Vector) -> None:
    """Reports a hit, unless the two were in contact after the last tick, or have been placed touching since."""
    if not reports_on(world, body, other):
        return
    key = pack_key(HIT, body.slot, other.slot)
    add_link(log, key, AFTER_MOVES)
    if world.motions[body.slot].unsettled or world.motions[other.slot].unsettled:
        depth, _ = penetration(body, relative_origin(body, other), other, world.settings.up)
        if abs(depth) <= tolerance_between(body, other):
            return
    if not is_linked(world, key):
        emit_one_hit(log, body.slot, other.slot, AFTER_MOVES, normal, contact_point(body, body.centre, other, normal))


@kernel
def finish_separation(world: World, log: EventLog, body: Collider, other: Collider, normal: Vector) -> None:
    """Lets the upper of two separated bodies rest on the lower, and reports their hits."""
    rest_on(world, body, other, normal)
    rest_on(world, other, body, -normal)
    if world.cache.has_events:
        report_pair_hit(world, log, body, other, normal)
        report_pair_hit(world, log, other, body, -normal)
