"""Moves a body through the nearby solids: sweep to an impact, clip against all contacts, and sweep what is left."""

from sweptbox.kernels.collision.clearance import void_clearance
from sweptbox.kernels.collision.geometry import PARALLEL, gap_along, length, penetration, tolerance_between, unit
from sweptbox.kernels.collision.impacts import (
    GROUND,
    SHALLOW,
    UPRIGHT,
    first_impact,
    level_part,
    move_until_impact,
    relative_origin,
    stopping_place,
    surface_kind,
    tick_displacement,
    up_of,
)
from sweptbox.kernels.collision.touching import contact_point
from sweptbox.kernels.data.contacts import (
    NEGLIGIBLE,
    Contacts,
    add_contact,
    clears_planes,
    clip_to_plane,
    clip_to_planes,
)
from sweptbox.kernels.data.events import HIT, emit_hit, pack_key
from sweptbox.kernels.data.scratch import EventLog, MoveState, Nearby
from sweptbox.kernels.data.state import BOUNCE, IMMOVABLE, SLIDE, STOP, Collider, World
from sweptbox.kernels.motion.assists import slip_past_corner, step_height
from sweptbox.kernels.motion.bounce import bounce
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, largest, zero

MOST_IMPACTS = 64


@inlined
def begin_move(world: World, move: MoveState, body: Collider, own: bool) -> None:
    """Sets up a body's own move, or a push."""
    dynamics, nothing = world.dynamics[body.slot], zero(body.centre)
    move.own, move.start, move.up = own, body.centre, up_of(world, body)
    move.response = dynamics.response if own else SLIDE
    move.falls = world.gravity * dynamics.gravity_scale != 0
    move.walks = own and move.falls and dynamics.controlled
    move.grounded = world.motions[body.slot].on_ground
    move.blocked = move.bounced = move.struck = move.stepped = move.leaned = move.slanted = False
    move.rise = move.time = move.end_time = move.duration = 0.0
    move.pending = move.lost = move.before = move.after = nothing
    move.contacts.count = 0
    void_clearance(world, body.slot)


@inlined
def _follow_ground(world: World, up: Vector, step: Vector, ground: Vector) -> Vector:
    """Keeps a step's level part, and lifts it onto the ground if it would go below."""
    if dot(step, ground) >= 0:
        return step
    level = level_part(world, step)
    return level - up * (dot(level, ground) / dot(up, ground))


@kernel
def _clip_horizontal(world: World, move: MoveState, vector: Vector, ground: Vector) -> Vector:
    """Clips the level part of a vector against the lines in which the contacts cut a ground plane."""
    move.limits.count = 0
    for item in range(move.contacts.count):
        normal = move.contacts.planes[item].normal
        line = unit(level_part(world, normal - ground * (dot(normal, move.up) / dot(ground, move.up))))
        add_contact(move.limits, line, zero(line), item)
    return clip_to_planes(move.limits, level_part(world, vector))


@kernel
def _slide(world: World, move: MoveState, vector: Vector, ground: Vector) -> Vector:
    """What the contacts leave of a step or a velocity. `ground` is zero in the air."""
    contacts, up, on_ground = move.contacts, move.up, dot(ground, ground) > 0
    if on_ground:
        vector = clip_to_plane(vector, up)
    if move.walks and not clears_planes(
        contacts, -up, UPRIGHT
    ):  # steep faces are upright walls to a walker's own motion
        vector = _clip_horizontal(world, move, vector, up) + up * dot(vector, up)
    vector = clip_to_planes(contacts, vector)
    if on_ground and not clears_planes(
        contacts, _follow_ground(world, up, vector, ground), NEGLIGIBLE * length(vector)
    ):
        return _clip_horizontal(world, move, vector, ground)
    return vector


@kernel
def _drop_lost_contacts(world: World, nearby: Nearby, contacts: Contacts, body: Collider, left: float) -> bool:
    """Drops the contacts that a body has left behind, and says whether all are kept.

    A slide leaves a curved surface at once, so that counts for as long as it is within the distance `left` to go.
    """
    kept = 0
    for item in range(contacts.count):
        solid = nearby.solids[contacts.planes[item].solid]
        slack = tolerance_between(body, solid) + (left if body.radius + solid.radius > 0 else 0.0)
        if penetration(body, body.centre, solid, world.up)[0] >= -slack:
            contacts.planes[kept] = contacts.planes[item]
            kept += 1
    whole, contacts.count = kept == contacts.count, kept
    return whole


@inlined
def _replace_contact(contacts: Contacts, solid: Collider, index: int, normal: Vector) -> None:
    """Adds a contact in place of any older one with the same solid, which is convex."""
    for item in range(contacts.count):
        if contacts.planes[item].solid == index:
            contacts.planes[item].normal = normal
            return
    add_contact(contacts, normal, tick_displacement(solid), index)


@kernel
def mark_waypoint(log: EventLog, move: MoveState, body: Collider) -> None:
    """Records a corner of a body's path, for the triggers."""
    if log.waypoint_count < len(log.waypoints):
        waypoint = log.waypoints[log.waypoint_count]
        # A carry is spread over the tick, like the carrier's own move.
        waypoint.centre, waypoint.time = body.centre - move.carry * (1 - move.time), move.time
    log.waypoint_count += 1


@kernel
def _report_impact(
    world: World, log: EventLog, move: MoveState, body: Collider, solid: Collider, normal: Vector
) -> None:
    """Reports an impact as a hit, unless the body was already against this surface."""
    began = relative_origin(body, solid) if solid.moves and not move.bounced else move.start
    gap = min(abs(gap_along(body, move.start, solid, normal)), abs(gap_along(body, began, solid, normal)))
    slack = tolerance_between(body, solid)
    fired_at = body.once and dot(world.motions[body.slot].velocity, normal) < 0  # or it would never be spent
    if (gap <= slack and not fired_at) or gap_along(body, body.centre, solid, normal) < -SHALLOW * slack:
        return
    for item in range(move.first_event, min(log.event_count, len(log.events))):
        event = log.events[item]
        if event.key == pack_key(HIT, body.slot, solid.slot) and dot(event.normal, normal) > PARALLEL:
            return
        if (
            solid.slot >= 0
            and event.key == pack_key(HIT, solid.slot, body.slot)
            and dot(event.normal, normal) < -PARALLEL
        ):
            return
    emit_hit(world, log, body, solid.slot, move.time, normal, contact_point(body, body.centre, solid, normal))


@kernel
def _try_assists(
    world: World, nearby: Nearby, move: MoveState, body: Collider, solid: Collider, remaining: Vector, normal: Vector
) -> tuple[bool, Vector]:
    """Takes a walker round a corner overhead, or up a step. Says whether it did, and gives the rest of the move."""
    control, up = world.controls[body.slot], move.up
    rising, level = dot(remaining, up), level_part(world, remaining)
    if max(rising, dot(move.after, up)) > 0:
        clips = dot(normal, up) < -UPRIGHT and rising >= 0 and control.corner_correction > 0
        if clips and slip_past_corner(world, nearby, body, solid, normal, up):
            # Rising first, so that a sideways move cannot take it back under the corner.
            body.centre = move_until_impact(world, nearby, body, body.centre, up * rising)[0]
            return True, level
    elif control.step_up > 0 and move.grounded and dot(move.after + move.lost, level_part(world, normal)) < 0:
        height = step_height(world, nearby, body, normal, up)
        if height > 0:
            move.before, move.after = level_part(world, move.before), level_part(world, move.after)
            move.stepped = True
            # Having only just arrived, it would fall back from the very corner.
            if dot(level + move.pending, normal) < 0:
                body.centre, move.rise = body.centre + up * height, move.rise + height
            return True, level
    return False, remaining


@kernel
def move_and_slide(
    world: World, nearby: Nearby, move: MoveState, log: EventLog, body: Collider, remaining: Vector
) -> None:
    """Moves a body, and changes the velocity in `move`. After too many impacts it stays where it is.

    Each impact clips what the body set out to do, not what the last impact left of it, so it rests in any corner.
    """
    up, contacts, ground, denied = move.up, move.contacts, zero(remaining), move.lost * move.duration
    for _ in range(MOST_IMPACTS):
        path = _follow_ground(world, up, remaining, ground)
        if largest(abs(path)) == 0:
            return
        index, fraction, normal = first_impact(world, nearby, body, body.centre, path)
        fraction = min(fraction, 1.0)
        if dot(remaining, ground) < 0:
            move.rise += max(dot(path, up), 0.0) * fraction
        if index < 0:
            body.centre += path
            return
        solid, surface = nearby.solids[index], surface_kind(world, up, normal)
        body.centre = stopping_place(body, body.centre + path * fraction, solid, normal, fraction)
        remaining, denied = remaining * (1 - fraction), denied * (1 - fraction)
        move.time += (move.end_time - move.time) * fraction
        if move.walks and surface != GROUND:
            helped, remaining = _try_assists(world, nearby, move, body, solid, remaining, normal)
            if helped:
                ground = denied = move.lost = zero(ground)
                contacts.count = 0
                continue
        move.blocked, move.leaned = True, move.leaned or solid.weight != IMMOVABLE
        if move.own and world.eventful and solid.weight == IMMOVABLE:
            if fraction > 0 and world.has_triggers:
                mark_waypoint(log, move, body)
                move.firm_waypoints = log.waypoint_count
            if body.reports or solid.slot >= 0:
                _report_impact(world, log, move, body, solid, normal)
        if move.response == STOP:
            move.after = move.pending = zero(remaining)
            return
        if contacts.count and not _drop_lost_contacts(world, nearby, contacts, body, length(remaining + denied)):
            denied = move.lost = zero(denied)
        # Between opposite walls with no room there is nowhere to bounce to.
        if move.response == BOUNCE and (fraction > 0 or clears_planes(contacts, normal, PARALLEL)):
            bounced, away = bounce(world, move, body.slot, solid, path * fraction, normal)
            if bounced:
                remaining += normal * (away - dot(remaining, normal))
                move.bounced, move.start, move.first_event = True, body.centre, log.event_count
                ground = denied = move.lost = zero(ground)
                contacts.count = 0
                add_contact(contacts, normal, tick_displacement(solid), index)
                continue
        if move.falls and surface == GROUND:
            ground, move.grounded = normal, True
            move.before, move.after, normal = clip_to_plane(move.before, up), clip_to_plane(move.after, up), up
            if contacts.count == 0:
                continue
        else:
            _replace_contact(contacts, solid, index, normal)
        if largest(abs(normal)) < 1:  # a slide along a slant is along no one axis, so it takes in the other legs
            remaining, move.pending, move.slanted = remaining + move.pending, zero(remaining), True
        wanted, velocity = remaining + denied, move.after + move.lost
        remaining = clip_to_plane(_slide(world, move, wanted, ground), normal)
        move.after = _slide(world, move, velocity, ground)
        denied, move.lost, move.before = wanted - remaining, velocity - move.after, clip_to_plane(move.before, normal)
