"""The platform stage: immovables move, and carry, push and crush the movers that they meet."""

from sweptbox.kernels.collision.broad_phase import build_index, search_index, stage_body
from sweptbox.kernels.collision.clearance import MARGIN, invalidate_clearance
from sweptbox.kernels.collision.geometry import (
    MISS,
    contact_point,
    gap_along,
    length,
    overlaps,
    sweep,
    tolerance,
    tolerance_between,
)
from sweptbox.kernels.collision.impacts import horizontal, is_on_top, relative_origin
from sweptbox.kernels.data.events import AFTER_MOVES, CRUSH, add_link, emit_event, emit_hit, pack_key
from sweptbox.kernels.data.filtering import ignores
from sweptbox.kernels.data.scratch import Scratch, Staging
from sweptbox.kernels.data.state import BOUNCE, LOOP, NOBODY, ONCE, BodyIndex, Collider, World
from sweptbox.kernels.motion.integration import (
    exceeds_limits,
    gravity_on,
    integrate_velocity,
    own_acceleration,
    surface_velocity,
)
from sweptbox.kernels.motion.slide import bounce_off_platform, manhattan_length, push, push_keeping_ground, push_margin
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.vectors import dot, largest, zero

MAX_PUSHES = 4
LEAST_PROGRESS = 0.01  # a push that gains less than this share of its length is blocked


@inlined
def _follow_path(world: World, slot: int, dt: float) -> Vector:
    """Advances a platform along its path by `dt`, and returns its new centre."""
    dynamics, motion = world.dynamics[slot], world.motions[slot]
    low, high = int(dynamics.path_start), dynamics.path_start + dynamics.path_length - 1
    total = world.stops[high].distance
    if total == 0:
        return world.stops[low].centre
    motion.travelled += dynamics.path_speed * dt
    if dynamics.path_mode == ONCE:
        motion.travelled = min(motion.travelled, total)
    else:  # a loop's last stop is its first
        motion.travelled %= total if dynamics.path_mode == LOOP else 2 * total
    distance = min(motion.travelled, 2 * total - motion.travelled)
    while high - low > 1:
        middle = (low + high) >> 1
        if world.stops[middle].distance <= distance:
            low = middle
        else:
            high = middle
    start, end = world.stops[low], world.stops[high]
    if distance >= end.distance:
        return end.centre
    return start.centre + (end.centre - start.centre) * ((distance - start.distance) / (end.distance - start.distance))


@kernel
def index_platforms(world: World, index: BodyIndex, staging: Staging) -> None:
    """Indexes the moving immovables by the bounds of their moves."""
    count = 0
    for item in range(world.cache.mover_count, world.cache.moving_count):
        platform = world.colliders[world.cache.moving_slots[item]]
        half_move = (platform.centre - platform.origin) * 0.5
        count = stage_body(staging, count, platform, platform.centre - half_move, platform.extent + abs(half_move), 0.0)
    build_index(index, staging, count, world.cache.mover_count)


@kernel
def _platform_impact(world: World, body: Collider, platform: Collider) -> tuple[float, Vector]:
    """Returns the fraction and the normal at which a platform's move reaches a body, or MISS."""
    start = relative_origin(body, platform)
    fraction, normal, _ = sweep(body, start, body.centre - start, platform, world.settings.up)
    passes = (
        platform.trigger
        or ignores(world, body, platform)
        or (platform.one_way and not is_on_top(world, body, start, body.centre - start, platform, normal))
    )
    return MISS if passes or fraction < 0 else fraction, normal


@kernel
def _mark_pending_platforms(world: World, body: Collider, platforms: Span[Int32], count: int) -> int:
    """Marks the platforms that have yet to push a body. Returns the place of the soonest, or -1.

    They already stand where they end the tick, which may be beyond the body, and must not block it from there.
    """
    first, soonest = -1, MISS
    for near in range(count):
        slot = platforms[near]
        fraction, _ = _platform_impact(world, body, world.colliders[slot])
        world.colliders[slot].due = fraction < 1
        if fraction < soonest or (fraction == soonest and first >= 0 and slot < platforms[first]):
            first, soonest = near, fraction
    return first


@inlined
def _push_out_of_way(world: World, scratch: Scratch, body: Collider, platform: Collider) -> None:
    """Pushes a body out of the way of a platform that reaches it, and reports a `crush` if it is stuck."""
    start = relative_origin(body, platform)
    fraction, normal = _platform_impact(world, body, platform)
    if fraction > 0:
        met = start + (body.centre - start) * fraction  # beside the platform where it ends the tick
        point = contact_point(body, met, platform, normal) + (body.centre - met)
        emit_hit(world, scratch.log, body, platform.slot, 0.0, normal, point)
    if world.dynamics[body.slot].response == BOUNCE and world.motions[body.slot].carrier != platform.slot:
        bounce_off_platform(world, body, platform, normal)
    direction, rounding = normal, tolerance_between(body, platform)
    for _ in range(MAX_PUSHES):
        before, depth = body.centre, -gap_along(body, body.centre, platform, normal)
        if depth <= rounding / 8:
            return
        push(world, scratch.nearby, scratch.move, scratch.log, body, direction * depth, platform.slot)
        moved = body.centre - before
        if dot(moved, normal) <= LEAST_PROGRESS * length(moved):
            break
        direction = moved / dot(moved, normal)  # on along the slanted surface that turned it aside
    if platform.one_way or gap_along(body, body.centre, platform, normal) >= -rounding:
        return
    if sweep(body, start, body.centre - start, platform, world.settings.up)[0] < 1:
        emit_event(scratch.log, CRUSH, body.slot, platform.slot, AFTER_MOVES, normal)
        if overlaps(body, body.centre, platform):
            add_link(scratch.log, pack_key(CRUSH, body.slot, platform.slot), AFTER_MOVES)


@inlined
def _farthest_move(world: World, slot: int, dt: float) -> Vector:
    """Returns how far along each axis a body can go by itself in this tick, if nothing turns it."""
    down, pull = gravity_on(world, world.dynamics[slot])
    return (abs(world.motions[slot].velocity) + (abs(own_acceleration(world, slot)) + abs(down) * pull) * dt) * dt


@inlined
def _carry_and_push(world: World, scratch: Scratch, body: Collider, dt: float) -> None:
    """Moves a body with its carrier, and then lets each platform that reaches it push it, soonest first."""
    carrier, carry, drift = world.motions[body.slot].carrier, zero(body.centre), zero(body.centre)
    if carrier >= 0:
        carry = scratch.tracks[carrier].start - world.colliders[carrier].origin
        drift = surface_velocity(world, carrier) * dt
    extent = body.extent + push_margin(abs(carry) + abs(drift)) + _farthest_move(world, body.slot, dt)
    extent += MARGIN * tolerance(largest(abs(body.centre) + extent))
    count = search_index(scratch.nearby.platforms, body.centre, extent, 0, body.mask, scratch.neighbours)
    if count:
        invalidate_clearance(world, body.slot)
    if carrier >= 0:
        _mark_pending_platforms(world, body, scratch.neighbours, count)
        push(world, scratch.nearby, scratch.move, scratch.log, body, carry, carrier)
        if world.dynamics[carrier].is_belt:
            _mark_pending_platforms(world, body, scratch.neighbours, count)
            push_keeping_ground(world, scratch.nearby, scratch.move, scratch.log, body, drift, NOBODY)
        scratch.tracks[body.slot].start = body.centre
    for left in range(count, 0, -1):
        near = _mark_pending_platforms(world, body, scratch.neighbours, left)
        if near < 0:
            break
        platform = world.colliders[scratch.neighbours[near]]
        scratch.neighbours[near], platform.due = scratch.neighbours[left - 1], False
        _push_out_of_way(world, scratch, body, platform)
    scratch.tracks[body.slot].slip = length(horizontal(world, body.centre - body.origin - carry))


@inlined
def move_platforms(world: World, scratch: Scratch, dt: float) -> None:
    """Moves every platform, and then the movers that they carry or push."""
    for item in range(world.cache.mover_count, world.cache.moving_count):
        slot = world.cache.moving_slots[item]
        platform, motion, before = world.colliders[slot], world.motions[slot], world.motions[slot].velocity
        if world.dynamics[slot].path_length:
            platform.centre = _follow_path(world, slot, dt)
            motion.velocity = (platform.centre - platform.origin) / dt
        else:
            motion.velocity = integrate_velocity(world, world.dynamics[slot], before, own_acceleration(world, slot), dt)
            platform.centre += (before + motion.velocity) * (dt / 2)
        scratch.escaped |= exceeds_limits(world, platform)
        world.run.fastest_platform = max(world.run.fastest_platform, manhattan_length(motion.velocity))
    index_platforms(world, scratch.nearby.platforms, scratch.staging)
    for item in range(world.cache.moving_count):
        track = scratch.tracks[world.cache.moving_slots[item]]
        track.start, track.awaits_carry = (
            world.colliders[world.cache.moving_slots[item]].centre,
            item < world.cache.mover_count,
        )
    for item in range(world.cache.mover_count):
        # A stack is carried from the bottom up, each body as far as the one under it went.
        slot, height = world.cache.moving_slots[item], 0
        while slot >= 0 and scratch.tracks[slot].awaits_carry:
            scratch.tracks[slot].awaits_carry, scratch.queue.slots[height] = False, slot
            slot, height = world.motions[slot].carrier, height + 1
        for place in range(height - 1, -1, -1):
            _carry_and_push(world, scratch, world.colliders[scratch.queue.slots[place]], dt)
    for item in range(world.cache.mover_count):
        scratch.tracks[world.cache.moving_slots[item]].start = world.colliders[world.cache.moving_slots[item]].centre
