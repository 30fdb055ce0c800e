"""The entry point of `Batch.set` and `Batch.spawn`, which writes to bodies by the rules of `writes.py`."""

from typing import Any

from sweptbox.kernels.data.events import unpack_key
from sweptbox.kernels.data.families import is_attached
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import LEVEL, NOBODY, World
from sweptbox.kernels.restarts import BatchRecord
from sweptbox.kernels.shapes import Quaternion, Shape, set_shape
from sweptbox.kernels.writes import (
    apply_gravity_scale,
    can_carry,
    clear_contacts,
    disturb,
    finish_write,
    follow_parent,
    index_riders,
    is_solid,
    log_once,
    remember_sole,
    set_active,
    set_gravity_scale,
    set_position,
    stage_riders,
    start_afresh,
    unsettle_riders,
)
from sweptbox.runtime import portable_math
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Record, Span, Vector
from sweptbox.runtime.vectors import largest, with_part, zero

Cell = tuple[int, int, int, int]  # one write: its place among the rows, their count, its column, and their count
_logarithm = kernel(portable_math.logarithm)


class Properties(Record):
    """The parts of a body's definition that a batch can set, but cannot read back from the world. All are floats."""

    shape: Shape
    damping: Vector
    weight: float  # its movability
    written: float  # 1 if these are in force, and 0 if the start state's are


@inlined
def _value(values: Span[Any], cell: Cell) -> Any:
    """Returns the value for one write. There is one for all, one for each row, or one for each column of each row."""
    item, row_count, column, width = cell
    if len(values) == 1:
        return values[0]
    return values[item if len(values) == row_count else item * width + column]


@kernel
def _apply_properties(world: World, slot: int, properties: Properties) -> None:
    """Gives a body a shape, a damping and a movability."""
    body = world.colliders[slot]
    dynamics = world.dynamics[slot]
    set_shape(body, properties.shape)
    body.weight = int(properties.weight)
    for axis in range(len(properties.damping)):
        dynamics.decay = with_part(dynamics.decay, axis, _logarithm(properties.damping[axis]))
    dynamics.damped = largest(abs(dynamics.decay)) > 0


@inlined
def _resize(shape: Shape, size: Vector, radius: float) -> bool:
    """Makes a shape a box or a sphere, and returns whether that has changed it."""
    changed = largest(abs(shape.size - size)) > 0 or shape.radius != radius
    shape.size = size
    shape.radius = radius
    return changed


@inlined
def _write_properties(
    world: World,
    slot: int,
    properties: Properties,
    cell: Cell,
    sizes: Span[Vector],
    radii: Span[float],
    degrees: Span[float],
    quaternions: Span[Quaternion],
    dampings: Span[Vector],
    weights: Span[int],
) -> None:
    """Changes a body's properties, and what follows from them."""
    shape = properties.shape
    resized = False
    if len(sizes):
        resized = _resize(shape, _value(sizes, cell), 0.0)
    if len(radii):
        resized = _resize(shape, zero(shape.size), _value(radii, cell))
    if len(degrees):
        shape.degrees = _value(degrees, cell)
    if len(quaternions):
        shape.quaternion = _value(quaternions, cell)
    if len(dampings):
        properties.damping = _value(dampings, cell)
    if len(weights):
        properties.weight = _value(weights, cell)
    properties.written = 1.0

    changes_movability = properties.weight != world.colliders[slot].weight
    remember_sole(world, slot, int(properties.weight), resized)
    _apply_properties(world, slot, properties)
    if changes_movability:
        apply_gravity_scale(world, slot, world.dynamics[slot].defined_gravity_scale)
        clear_contacts(world, slot)


@inlined
def _write_motion(
    world: World, slot: int, cell: Cell, positions: Span[Vector], velocities: Span[Vector], gravity_scales: Span[float]
) -> None:
    if len(positions):
        set_position(world, slot, _value(positions, cell))
    if len(velocities):
        world.motions[slot].velocity = _value(velocities, cell)
    if len(gravity_scales):
        set_gravity_scale(world, slot, _value(gravity_scales, cell))


@inlined
def _write_controller(
    world: World, slot: int, cell: Cell, speeds: Span[float], jump_speeds: Span[float], boosts: Span[int]
) -> None:
    if len(speeds):
        world.controls[slot].speed = _value(speeds, cell)
    if len(jump_speeds):
        world.controls[slot].jump_speed = _value(jump_speeds, cell)
        world.controls[slot].jump_height = -1.0
    if len(boosts):
        world.controls[slot].boosts = _value(boosts, cell)


@inlined
def _restore(world: World, original: World, slot: int) -> None:
    """Makes a body an active copy of the one in its start state."""
    world.colliders[slot] = original.colliders[slot]
    world.motions[slot] = original.motions[slot]
    world.dynamics[slot] = original.dynamics[slot]
    if original.dynamics[slot].controlled:
        world.controls[slot] = original.controls[slot]
    if original.dynamics[slot].has_behaviour:
        world.behaviours[slot] = original.behaviours[slot]
    set_active(world, slot, True)


@kernel
def _forget_pairs(world: World) -> None:
    """Drops the links and the pushes of the bodies that are marked as `due`."""
    colliders = world.colliders
    kept = 0
    for item in range(world.link_count):
        _, slot, other = unpack_key(world.links[item])
        world.links[kept] = world.links[item]
        kept += not (colliders[slot].due or (other != LEVEL and colliders[other].due))
    world.link_count = kept
    kept = 0
    for item in range(world.push_count):
        push = world.pushes[item]
        if not (colliders[push.body].due or colliders[push.other].due):
            world.pushes[kept] = push
            kept += 1
    world.push_count = kept


@kernel
def _unsettle_riders_of(world: World, scratch: Scratch, written: Span[int], count: int, rider_count: int) -> None:
    """Marks the staged riders that some bodies which are about to be written may hold up."""
    index_riders(scratch, rider_count, count)
    for item in range(count):
        if can_carry(world, world.colliders[written[item]]):
            unsettle_riders(world, scratch, world.colliders[written[item]])


@Entry
def write_bodies(
    batches: Span[BatchRecord],
    scratches: Span[Scratch],
    rows: Span[int],
    chosen: Span[bool],
    slots: Span[int],
    spawns: bool,
    movers: Span[int],
    loosened: Span[int],
    attached: Span[int],
    targets: Span[int],
    columns: Span[int],
    places: Span[int],
    written: Span[Properties],
    defined: Span[Properties],
    actives: Span[bool],
    positions: Span[Vector],
    velocities: Span[Vector],
    gravity_scales: Span[float],
    speeds: Span[float],
    jump_speeds: Span[float],
    boosts: Span[int],
    sizes: Span[Vector],
    radii: Span[float],
    degrees: Span[float],
    quaternions: Span[Quaternion],
    dampings: Span[Vector],
    weights: Span[int],
) -> int:
    """Writes to some bodies in each of `rows`. The bodies are the columns of `slots`, which is (start states, bodies).

    `chosen` says which to write to. It and the fields, from `actives` on, are laid out as `_value` reads them. A field
    that is not given is empty.

    `movers` and `attached` are (start states, n), and `loosened` has the slots that writes may have made movers since.
    `targets` and `columns` are working memory, with room for each body.

    `written` is (n, worlds), and `places` has each body's place along its first axis, or -1. `defined` has the start
    states' properties, in the shape of `slots`. It is empty unless a property is given.
    """
    batch = batches[0]
    width = len(slots) // len(batch.starts)
    mover_count = len(movers) // len(batch.starts)
    attached_count = len(attached) // len(batch.starts)
    scratch = scratches[0]
    count = len(rows)
    for item in range(count):
        row = rows[item]
        world = batch.worlds[row]
        start = batch.start_of_world[row]
        first_mover = start * mover_count
        end_mover = first_mover + mover_count

        # Each list of the world is gone through once, however many bodies are written.
        target_count = 0
        carries = False
        solid = NOBODY  # the slot of any written body that was a solid, or is one now
        for column in range(width):
            slot = slots[start * width + column]
            cell = (item, count, column, width)
            if slot < 0 or not _value(chosen, cell):
                continue
            body = world.colliders[slot]
            if batch.starts[start].colliders[slot].alive if spawns else body.alive:
                targets[target_count] = slot
                columns[target_count] = column
                target_count += 1
                body.due = spawns
                carries |= can_carry(world, body)
                solid = slot if is_solid(body, body.active) else solid
                world.motions[slot].unsettled = True  # which keeps it off the list of riders
        if spawns and target_count:
            _forget_pairs(world)
        if carries and solid == NOBODY:  # a solid disturbs every mover anyway
            rider_count = stage_riders(world, scratch.staging, movers, first_mover, end_mover, 0)
            rider_count = stage_riders(world, scratch.staging, loosened, 0, len(loosened), rider_count)
            if rider_count:
                _unsettle_riders_of(world, scratch, targets, target_count, rider_count)

        for target in range(target_count):
            slot = targets[target]
            column = columns[target]
            body = world.colliders[slot]
            body.due = False
            log_once(world, slot)
            cell = (item, count, column, width)
            place = places[column] * len(batch.worlds) + row if len(places) else -1
            if spawns:
                _restore(world, batch.starts[start], slot)
                if place >= 0:
                    written[place].written = 0.0
            if len(defined):
                if not written[place].written:
                    written[place] = defined[start * width + column]
                _write_properties(
                    world, slot, written[place], cell, sizes, radii, degrees, quaternions, dampings, weights
                )
            if len(actives):
                set_active(world, slot, _value(actives, cell))
            _write_motion(world, slot, cell, positions, velocities, gravity_scales)
            _write_controller(world, slot, cell, speeds, jump_speeds, boosts)
            if spawns:
                start_afresh(world, slot)
            finish_write(body, world.motions[slot], world.dynamics[slot], is_attached(world, slot))
            if is_solid(body, body.active):
                solid = slot

        for place in range(start * attached_count, (start + 1) * attached_count):
            if attached[place] >= 0:
                follow_parent(world, attached[place], True)
        if solid >= 0:
            disturb(world, solid, True, movers, first_mover, end_mover)
            disturb(world, solid, True, loosened, 0, len(loosened))
    return count


@Entry
def restore_properties(worlds: Span[World], rows: Span[int], slots: Span[int], properties: Span[Properties]) -> int:
    """Gives one slot of each of `rows` the properties that a snapshot holds for it."""
    for item in range(len(rows)):
        _apply_properties(worlds[rows[item]], slots[item], properties[item])
    return len(rows)
