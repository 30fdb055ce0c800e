"""One displacement through the nearby solids: sweep to an impact, respond, and sweep what is left."""

import math

from sweptbox.kernels.collision.geometry import PARALLEL, gap_along, length, rest_against, slack_between
from sweptbox.kernels.collision.impacts import GROUND, facing, first_impact, level_part, origin_beside
from sweptbox.kernels.data.events import HIT, emit_hit, pack
from sweptbox.kernels.data.scratch import Move, Scratch
from sweptbox.kernels.data.state import BOUNCE, STOP, Collider, World
from sweptbox.kernels.motion.assists import dodge
from sweptbox.kernels.motion.integrate import accelerate
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, largest, zero

MOST_IMPACTS = 64
NEGLIGIBLE = 1e-12  # relative


@inlined
def without(vector: Vector, normal: Vector) -> Vector:
    """Drops the part that goes into a surface."""
    return vector - normal * min(dot(vector, normal), 0.0)


@inlined
def _unit(vector: Vector) -> Vector:
    size = length(vector)
    return vector / size if size > NEGLIGIBLE else zero(vector)


@inlined
def _over_ground(world: World, step: Vector, ground: Vector) -> Vector:
    """Keeps a step's level part, and lifts it onto the ground if it would go below."""
    if dot(step, ground) >= 0:
        return step
    level = level_part(world, step)
    return level - world.up * (dot(level, ground) / dot(world.up, ground))


@kernel
def _slide(world: World, walks: bool, vector: Vector, normal: Vector, ground: Vector, touching: Vector) -> Vector:
    """What a surface leaves of a step or a velocity, given the ground and another surface that the body is against."""
    original = vector
    if dot(ground, ground) > 0:
        vector = without(vector, world.up)
    if walks and dot(normal, world.up) > 0:  # a steep slope gives a walker no lift
        vector = without(vector, _unit(level_part(world, normal)))
    vector = without(vector, normal)
    if dot(ground, ground) > 0:
        if dot(_over_ground(world, vector, ground), normal) < -NEGLIGIBLE * length(vector):
            crease = level_part(world, normal - ground * (dot(normal, world.up) / dot(ground, world.up)))
            vector = without(level_part(world, vector), _unit(crease))
    elif dot(vector, touching) < 0:
        vector = without(vector, _unit(touching - normal * dot(touching, normal)))
    return vector if length(vector) > NEGLIGIBLE * length(original) else zero(vector)


@kernel
def _bounce(world: World, move: Move, slot: int, travelled: Vector, normal: Vector) -> float:
    """Mirrors the velocity and gives how far the body then goes along the normal; NaN if it is too weak a bounce.

    Along the normal the motion is an exact parabola, before and after; across it the motion goes on undisturbed.
    """
    dynamics = world.dynamics[slot]
    before, after, distance = dot(move.before, normal), dot(move.after, normal), dot(travelled, normal)
    gain = (after - before) / move.duration if move.duration > 0 else 0.0
    speed = math.sqrt(max(before * before + 2 * gain * distance, 0.0))
    rebound = speed * dynamics.restitution
    pull = dot(world.up * (world.gravity * dynamics.gravity_scale) - move.acceleration, normal)
    if min(before, after) >= 0 or rebound <= max(pull * world.dt, 0.0):
        return math.nan
    spent = min(max(2 * distance / (before - speed), 0.0), move.duration) if before < speed else 0.0
    at_impact = move.before + (move.after - move.before) * (spent / move.duration if spent > 0 else 0.0)
    move.before = at_impact + normal * (rebound - dot(at_impact, normal))
    move.duration -= spent
    leaving = dot(accelerate(world, dynamics, move.before, move.acceleration, move.duration), normal)
    move.after = move.after - normal * after + normal * leaving
    move.pending -= normal * dot(move.pending, normal)
    return (rebound + leaving) / 2 * move.duration


@kernel
def mark_waypoint(scratch: Scratch, body: Collider, time: float) -> None:
    if scratch.log.waypoint_count < len(scratch.log.waypoints):
        waypoint, work = scratch.log.waypoints[scratch.log.waypoint_count], scratch.work[body.slot]
        # A carry is spread over the tick, like the carrier's own move.
        waypoint.centre, waypoint.time = body.centre - (work.start - work.origin) * (1 - time), time
        work.waypoint_count += 1
    scratch.log.waypoint_count += 1


@kernel
def _report(world: World, scratch: Scratch, body: Collider, solid: Collider, fraction: float, normal: Vector) -> None:
    """Notes an impact for the triggers, and as a hit unless the body was already against this surface."""
    move, work = scratch.move, scratch.work[body.slot]
    if fraction > 0 and world.trigger_count:
        mark_waypoint(scratch, body, move.time)
        work.firm_waypoints = work.waypoint_count
    began = origin_beside(scratch, body, solid) if solid.moves and not move.bounced else move.start
    gap = min(abs(gap_along(body, move.start, solid, normal)), abs(gap_along(body, began, solid, normal)))
    if gap <= slack_between(body, solid):
        return
    for item in range(move.first_event, min(scratch.log.event_count, len(scratch.log.events))):
        event = scratch.log.events[item]
        if event.key == pack(HIT, body.slot, solid.slot) and dot(event.normal, normal) > PARALLEL:
            return
        if solid.slot >= 0 and event.key == pack(HIT, solid.slot, body.slot) and dot(event.normal, normal) < -PARALLEL:
            return
    emit_hit(world, scratch, body, solid.slot, move.time, normal)


@kernel
def travel(world: World, scratch: Scratch, body: Collider, remaining: Vector) -> None:
    """Moves a body, and changes the velocity in `scratch.move`. After too many impacts it stays where it is."""
    move = scratch.move
    ground = previous = zero(remaining)
    for _ in range(MOST_IMPACTS):
        path = _over_ground(world, remaining, ground)
        if largest(abs(path)) == 0:
            return
        index, fraction, normal = first_impact(world, scratch, body, body.centre, path)
        fraction = min(fraction, 1.0)
        if dot(remaining, ground) < 0:
            move.rise += max(dot(path, world.up), 0.0) * fraction
        if index < 0:
            body.centre += path
            return
        solid, surface = scratch.solids[index], facing(world, normal)
        body.centre = rest_against(body, body.centre + path * fraction, solid, normal)
        remaining *= 1 - fraction
        move.time += (move.end_time - move.time) * fraction
        if move.walks and surface != GROUND:
            rest = dodge(world, scratch, body, solid, path, remaining, normal)
            if rest[0] < math.inf:
                remaining, ground, previous = rest, zero(rest), zero(rest)
                continue
        if move.own and world.eventful:
            _report(world, scratch, body, solid, fraction, normal)
        move.blocked = True
        touching, previous = previous if fraction == 0 else zero(previous), normal
        if move.response == STOP:
            move.after = move.pending = zero(remaining)
            return
        # Between opposite walls with no room there is nowhere to bounce to.
        if move.response == BOUNCE and dot(normal, touching) > -PARALLEL:
            away = _bounce(world, move, body.slot, path * fraction, normal)
            if not math.isnan(away):
                remaining += normal * (away - dot(remaining, normal))
                move.bounced, move.start, move.first_event = True, body.centre, scratch.log.event_count
                ground = zero(ground)
                continue
        if move.falls and surface == GROUND:
            ground, move.grounded = normal, True
            move.before, move.after = without(move.before, world.up), without(move.after, world.up)
        else:
            if largest(abs(normal)) < 1:  # a slide along a slant is along no one axis, so it takes in the other legs
                remaining, move.pending = remaining + move.pending, zero(remaining)
            remaining = _slide(world, move.walks, remaining, normal, ground, touching)
            move.after = _slide(world, move.walks, move.after, normal, ground, touching)
            move.before = without(move.before, normal)
