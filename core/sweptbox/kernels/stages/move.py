"""The stage in which bodies move themselves, and the pushes that other stages give them."""

import math

from sweptbox.kernels.collision.impacts import GROUND_TANGENT, level_part
from sweptbox.kernels.collision.nearby import gather
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import BOUNCE, LONG_AGO, NOBODY, SLIDE, STOP, Collider, World
from sweptbox.kernels.motion.assists import forget_underfoot, keep_to_ground
from sweptbox.kernels.motion.integrate import accelerate, check_escape, own_acceleration
from sweptbox.kernels.motion.probe import probe
from sweptbox.kernels.motion.slide import mark_waypoint, travel, without
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, largest, with_part, zero

SLOPE_ROOM = 2 * GROUND_TANGENT  # for each unit of level travel: up a slope, and down again by as much


@inlined
def _at_least_length(vector: Vector) -> float:
    """A square root would keep all that follows waiting."""
    return dot(abs(vector), zero(vector) + 1.0)


@inlined
def _begin(world: World, scratch: Scratch, body: Collider, own: bool) -> None:
    move, dynamics = scratch.move, world.dynamics[body.slot]
    move.own, move.start, move.first_event = own, body.centre, scratch.log.event_count
    move.response = dynamics.response if own else SLIDE
    move.falls = world.gravity * dynamics.gravity_scale > 0
    move.walks = own and move.falls and dynamics.controlled
    move.grounded = world.motions[body.slot].on_ground
    move.blocked = move.bounced = False
    move.rise = move.time = move.end_time = 0.0
    move.pending = zero(body.centre)


@inlined
def room_for_push(displacement: Vector) -> float:
    """The farthest that a push can take a body, since a slope adds height to it."""
    return _at_least_length(displacement) * (1 + GROUND_TANGENT)


@kernel
def push(world: World, scratch: Scratch, body: Collider, displacement: Vector, pusher: int) -> None:
    """Slides a body through its solids, other than the pusher, without changing its velocity."""
    gather(world, scratch, body, body.centre, body.extent + room_for_push(displacement), pusher)
    if scratch.solid_count == 0:
        body.centre += displacement
    else:
        _begin(world, scratch, body, False)
        scratch.move.before = scratch.move.after = zero(displacement)
        travel(world, scratch, body, displacement)
    probe(world, scratch, body)


@inlined
def _gather_for_move(world: World, scratch: Scratch, body: Collider, dt: float) -> None:
    """Among unrotated boxes a slide stays within the bounds of its path. Anything else can turn it, and looks wider."""
    move, velocity = scratch.move, world.motions[body.slot].velocity
    pull = abs(move.acceleration) + abs(world.up * (world.gravity * world.dynamics[body.slot].gravity_scale))
    ahead, spread = velocity * (dt / 2), pull * (dt * dt)
    if not (move.response == BOUNCE or body.rotated or body.radius > 0 or move.walks):
        gather(world, scratch, body, body.centre + ahead, body.extent + abs(ahead) + spread, NOBODY)
        turns = False
        for index in range(scratch.solid_count):
            turns |= scratch.solids[index].rotated | (scratch.solids[index].radius > 0)
        if not turns:
            return
    reach = abs(ahead) * 2.0 + spread
    margin = _at_least_length(reach) + (_at_least_length(level_part(world, reach)) * SLOPE_ROOM if move.falls else 0.0)
    if move.walks:
        control = world.controls[body.slot]
        margin += control.corner_correction + control.step_up + largest(body.extent) / 1024
    gather(world, scratch, body, body.centre, body.extent + margin, NOBODY)


@inlined
def _step(world: World, scratch: Scratch, body: Collider, dt: float, share: float) -> None:
    """Accelerates, and moves in one leg or in a leg along each axis, for a `share` of the tick."""
    move = scratch.move
    before = move.after
    move.after = accelerate(world, world.dynamics[body.slot], before, move.acceleration, dt)
    change, move.pending = move.after - before, (before + move.after) * (dt / 2)
    if move.defers_fall:
        move.fall += min(dot(move.pending, world.up), 0.0)
        move.pending = without(move.pending, world.up)
    legs = len(change) if world.substeps else 1
    for leg in range(legs):
        axis = world.vertical if leg == 0 else leg - (leg <= world.vertical)
        step = move.pending if legs == 1 else with_part(zero(change), axis, move.pending[axis])
        move.pending -= step
        move.before = before if leg == 0 else move.after - change
        move.duration, move.end_time = dt, move.end_time + share / legs
        if scratch.solid_count == 0:
            body.centre += step
        else:
            travel(world, scratch, body, step)
        move.time = move.end_time
        if world.trigger_count and world.substeps and move.time < 1 - share / (2 * legs):
            mark_waypoint(scratch, body, move.time)


@inlined
def _limit_energy(world: World, scratch: Scratch, body: Collider) -> None:
    """Several bounces in a tick, or one between the legs of a move, are not exact, and must not add speed."""
    move, before = scratch.move, world.motions[body.slot].velocity
    pull = move.acceleration - world.up * (world.gravity * world.dynamics[body.slot].gravity_scale)
    most = max(dot(before, before) + 2 * dot(pull, body.centre - scratch.work[body.slot].start), 0.0)
    if dot(move.after, move.after) > most * (1 + 1e-9):
        move.after *= math.sqrt(most / dot(move.after, move.after))


@kernel
def _drop_through(world: World, scratch: Scratch, body: Collider, dt: float) -> None:
    """Sinks a tick's fall into one-way ground, as fast as that ground was descending, to be below its top for good."""
    move, pull = scratch.move, world.gravity * world.dynamics[body.slot].gravity_scale * dt
    if move.grounded and dot(move.after, world.up) == 0 and forget_underfoot(world, scratch, body):
        descent = max(dot(scratch.work[body.slot].origin - body.centre, world.up), 0.0)
        move.after -= world.up * (pull + descent / dt)
        world.controls[body.slot].since_ground = LONG_AGO
        travel(world, scratch, body, world.up * (-pull * dt / 2))


@inlined
def move_bodies(world: World, scratch: Scratch, dt: float) -> None:
    move, steps = scratch.move, max(world.substeps, 1)
    for item in range(world.mover_count):
        slot = world.roster[item]
        body, motion, work = world.colliders[slot], world.motions[slot], scratch.work[slot]
        work.start, work.pushed = body.centre, False
        if not world.eventful:  # so nothing has carried it
            work.origin = body.centre
        work.first_waypoint, work.waypoint_count, work.firm_waypoints = scratch.log.waypoint_count, 0, 0
        _begin(world, scratch, body, True)
        move.after, move.acceleration = motion.velocity, own_acceleration(world, slot)
        _gather_for_move(world, scratch, body, dt)
        # On a crate it falls last. Until separation lifts it, it would be below a floor that is flush with the crate.
        move.defers_fall, move.fall = motion.supported and move.response == SLIDE, 0.0
        for _ in range(steps):
            _step(world, scratch, body, dt / steps, 1 / steps)
            if move.blocked and move.response == STOP:
                break
        if move.fall < 0:
            travel(world, scratch, body, world.up * move.fall)
        if move.falls and move.grounded and not move.bounced and not (motion.supported and move.rise == 0):
            keep_to_ground(world, scratch, body)
        if move.walks and world.controls[slot].dropping:
            _drop_through(world, scratch, body, dt)
        if move.blocked and move.response == BOUNCE:
            _limit_energy(world, scratch, body)
        motion.velocity, motion.supported = move.after, False
        probe(world, scratch, body)
        check_escape(world, scratch, body)
