"""Changes single fields of a body, with the result that `World.update` has."""

import math

from sweptbox.kernels.collision.geometry import length
from sweptbox.kernels.data.edit_log import note_edit
from sweptbox.kernels.data.state import IMMOVABLE, LONG_AGO, LOOP, MOVED_TOO, NOBODY, Collider, Dynamics, World
from sweptbox.kernels.edits import rides_on
from sweptbox.kernels.rows.readings import position_of
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Span, Vector
from sweptbox.runtime.vectors import largest, zero


@inlined
def _disturb(world: World, body: Collider, will_be_active: bool) -> None:
    """Marks the movers that a change of a body concerns: all if it is solid, and otherwise its riders."""
    solid = (body.active or will_be_active) and not body.trigger and body.weight == IMMOVABLE
    bears = body.active and not body.trigger and world.gravity != 0
    note_edit(world, body.slot)
    for slot in range(world.slot_count if solid or bears else 0):
        moves = world.colliders[slot].alive and world.colliders[slot].weight != IMMOVABLE
        world.motions[slot].unsettled |= moves and (solid or rides_on(world, slot, body))
    world.motions[body.slot].unsettled = body.weight != IMMOVABLE


@inlined
def _start_path(world: World, dynamics: Dynamics, centre: Vector) -> None:
    stops = world.stops
    first = dynamics.path_start
    last = dynamics.path_start + dynamics.path_length - 1
    stops[first].centre = centre
    if dynamics.path_mode == LOOP:
        stops[last].centre = centre
    for item in range(first, last):
        stops[item + 1].distance = stops[item].distance + length(stops[item + 1].centre - stops[item].centre)


@kernel
def place(world: World, slot: int, position: Vector) -> None:
    """Puts a body somewhere else, where it touches nothing yet. Its path then starts there."""
    body = world.colliders[slot]
    motion = world.motions[slot]
    dynamics = world.dynamics[slot]
    if largest(abs(position - position_of(body, dynamics))) == 0:
        return
    dynamics.placed, body.centre = position, position + dynamics.offset
    motion.on_ground = motion.on_wall = motion.on_ceiling = motion.supported = motion.outgrown = False
    motion.carrier, motion.travelled, motion.former_sole = NOBODY, 0.0, MOVED_TOO if motion.former_sole else 0.0
    if dynamics.controlled:
        control = world.controls[slot]
        control.since_ground, control.ground, control.wall_normal = LONG_AGO, 0, zero(position)
    if dynamics.path_length:
        _start_path(world, dynamics, body.centre)


@kernel
def scale_gravity(world: World, slot: int, scale: float) -> None:
    """Sets a mover's `gravity_scale`. A jump that is given by its height keeps that height."""
    body = world.colliders[slot]
    dynamics = world.dynamics[slot]
    if body.weight != IMMOVABLE:
        dynamics.gravity_scale = scale
        body.flipped = scale < 0
    if dynamics.controlled and world.controls[slot].jump_height >= 0:
        world.controls[slot].jump_speed = math.sqrt(2 * abs(world.gravity * scale) * world.controls[slot].jump_height)


@Entry
def write_fields(
    worlds: Span[World],
    rows: Span[int],
    slots: Span[int],
    actives: Span[bool],
    positions: Span[Vector],
    velocities: Span[Vector],
    gravity_scales: Span[float],
    speeds: Span[float],
    jump_speeds: Span[float],
    boosts: Span[int],
) -> int:
    """Writes to a slot of each row, unless that is negative or dead. A field has a value for each, or is empty."""
    for number in range(len(rows)):
        world = worlds[rows[number]]
        slot = slots[number]
        if slot < 0 or not world.colliders[slot].alive:
            continue
        body = world.colliders[slot]
        motion = world.motions[slot]
        dynamics = world.dynamics[slot]
        active = actives[number] if len(actives) else body.active
        _disturb(world, body, active)
        body.active = active
        if len(positions):
            place(world, slot, positions[number])
        if len(velocities):
            motion.velocity = velocities[number]
        if len(gravity_scales):
            scale_gravity(world, slot, gravity_scales[number])
        if len(speeds):
            world.controls[slot].speed = speeds[number]
        if len(jump_speeds):
            world.controls[slot].jump_speed = jump_speeds[number]
            world.controls[slot].jump_height = -1.0
        if len(boosts):
            world.controls[slot].boosts = boosts[number]
        driven = dynamics.controlled or dynamics.is_belt or dynamics.path_length > 0
        body.moves = (
            body.weight != IMMOVABLE or driven or largest(abs(dynamics.acceleration) + abs(motion.velocity)) > 0
        )
    return len(rows)
