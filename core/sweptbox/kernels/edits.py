"""Reading and writing whole bodies between ticks."""

from sweptbox.kernels.collision.clearance import margin_in, void_clearance
from sweptbox.kernels.collision.inside import contains
from sweptbox.kernels.data.edit_log import note_edit
from sweptbox.kernels.data.state import IMMOVABLE, LONG_AGO, Collider, Control, Dynamics, Level, Motion, World
from sweptbox.runtime.jit import Entry, inlined
from sweptbox.runtime.layouts import Int32, Record, Span, Vector
from sweptbox.runtime.vectors import greater, largest

TOUCHING = 1.001  # of the distance at which two bounds meet, to cover rounding


class BodyRecord(Record):
    """All that a world stores of one body."""

    collider: Collider
    motion: Motion
    dynamics: Dynamics
    control: Control


@Entry
def place_bodies(records: Span[BodyRecord]) -> int:
    """Derives each body's centre from its `placed`, and whether it moves."""
    for item in range(len(records)):
        body = records[item].collider
        dynamics = records[item].dynamics
        body.centre = dynamics.placed + dynamics.offset
        driven = (
            dynamics.controlled
            or dynamics.is_belt
            or dynamics.path_length > 0
            or largest(abs(dynamics.acceleration)) > 0
        )
        body.moves = body.weight != IMMOVABLE or driven or largest(abs(records[item].motion.velocity)) > 0
    return len(records)


@Entry
def read_bodies(worlds: Span[World], slots: Span[int], records: Span[BodyRecord]) -> int:
    """Copies bodies into records, which must be zeros. One with no controller gets the control of an idle one."""
    world = worlds[0]
    for item in range(len(slots)):
        slot = slots[item]
        record = records[item]
        record.collider = world.colliders[slot]
        record.motion = world.motions[slot]
        record.dynamics, control = world.dynamics[slot], record.control
        if record.dynamics.controlled:
            record.control = world.controls[slot]
        else:
            control.steering = True
            control.since_ground = LONG_AGO
            control.since_jump = LONG_AGO
    return len(slots)


@Entry
def write_bodies(worlds: Span[World], slots: Span[int], records: Span[BodyRecord]) -> int:
    world = worlds[0]
    for item in range(len(slots)):
        slot = slots[item]
        record = records[item]
        record.collider.slot = slot
        world.colliders[slot] = record.collider
        world.motions[slot] = record.motion
        world.dynamics[slot] = record.dynamics
        if record.dynamics.controlled:
            world.controls[slot] = record.control
    return len(slots)


@Entry
def remove_body(worlds: Span[World], slot: int) -> int:
    world = worlds[0]
    world.colliders[slot].alive = world.colliders[slot].active = False
    return slot


@inlined
def _is_solid(body: Collider) -> bool:
    return body.active and not body.trigger and body.weight == IMMOVABLE


@inlined
def rides_on(world: World, slot: int, other: Collider) -> bool:
    """Whether a body may be held up by another that is no solid."""
    body = world.colliders[slot]
    motion = world.motions[slot]
    gap = largest(abs(body.centre - other.centre) - (body.extent + other.extent) * TOUCHING)
    return motion.supported and (gap <= 0 or motion.carrier == other.slot)


@Entry
def unsettle(worlds: Span[World], movers: Span[int], slots: Span[int], records: Span[BodyRecord]) -> int:
    """Marks the movers that are affected when these slots get these records, or the one slot loses its body.

    When a solid comes, goes or changes, any mover may be inside it, or have lost its ground. An edit of any other body
    concerns only those that stood on it.
    """
    world = worlds[0]
    solid = False
    for item in range(len(slots)):
        note_edit(world, slots[item])
        solid |= _is_solid(world.colliders[slots[item]]) or (len(records) > 0 and _is_solid(records[item].collider))
    for slot in range(len(world.controls) if len(records) == 0 else 0):  # another body may take the slot before a tick
        if world.controls[slot].ground == slots[0] + 1:
            world.controls[slot].ground = 0
    if solid:
        for item in range(len(movers)):
            world.motions[movers[item]].unsettled = True
    else:
        for item in range(len(slots)):
            old = world.colliders[slots[item]]
            if old.active and not old.trigger and world.gravity != 0:
                for mover in range(len(movers)):
                    world.motions[movers[mover]].unsettled |= rides_on(world, movers[mover], old)
    return len(slots)


@Entry
def unsettle_near(worlds: Span[World], movers: Span[int], boxes: Span[Vector]) -> int:
    """Marks the movers that are affected when the level changes within some boxes, each a low and a high corner."""
    world = worlds[0]
    for item in range(len(movers)):
        body = world.colliders[movers[item]]
        known = world.surroundings[movers[item]]
        known.extent, known.count = -abs(known.extent), 0  # the level's solids have new numbers
        margin = margin_in(world, known)
        for box in range(0, len(boxes), 2):
            low = boxes[box] - margin
            high = boxes[box + 1] + margin
            if largest(greater(low - known.centre, known.centre - high) + known.extent) <= 0:
                void_clearance(world, body.slot)
            if largest(greater(low - body.centre, body.centre - high) - body.extent * TOUCHING) <= 0:
                world.motions[body.slot].unsettled = world.unsettled = True
    return len(movers)


@Entry
def find_inside(levels: Span[Level], points: Span[Vector], inside: Span[bool], met: Span[Int32]) -> int:
    """Marks the points that are in a level's solids."""
    for item in range(len(points)):
        inside[item] = contains(levels[0], points[item], met)
    return len(points)
