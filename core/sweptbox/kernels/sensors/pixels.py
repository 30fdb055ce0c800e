"""Small colour pictures round a body."""

from sweptbox.kernels.collision.level_index import gather_level_solids
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import ALL_LAYERS, IMMOVABLE, Collider, World
from sweptbox.kernels.sensors.painting import BLANK, paint_level, paint_shape, place_sensor
from sweptbox.kernels.sensors.sensor import Byte, Sensor, list_bodies_in_box
from sweptbox.kernels.stages.indexes import refresh_indexes
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.vectors import with_part
from sweptbox.runtime.words import are_equal, copy_run

ONE_WAY = 2  # two more inks, for pictures
FLOOR = 3
BELOW, BESIDE, ABOVE = range(3)


@inlined
def _relative_height(world: World, sensor: Sensor, body: Collider, other: Collider) -> int:
    """Returns whether an immovable solid in 3D is wholly BELOW a body or ABOVE it. Anything else is BESIDE."""
    if len(body.centre) == 2 or other.trigger or other.weight != IMMOVABLE:
        return BESIDE
    axis = sensor.vertical
    height = (other.centre[axis] - body.centre[axis]) * (-1.0 if world.up[axis] < 0 else 1.0)
    if abs(height) < other.extent[axis] + body.extent[axis] * (1 - 1e-3):
        return BESIDE
    return ABOVE if height > 0 else BELOW


@inlined
def _paint_floor(world: World, scratch: Scratch, sensor: Sensor, body: Collider, cells: Span[Byte], at: int) -> None:
    """Paints the level that lies under a body in 3D, as far down as the picture is wide."""
    axis = sensor.vertical
    half = sensor.columns * sensor.cell / 2
    middle = body.centre - world.up * (body.extent[axis] + half * (1 - 1e-3))
    gather_level_solids(world.level, middle, with_part(place_sensor(world, sensor, body), axis, half), scratch.nearby)
    for index in range(scratch.nearby.count):
        solid = scratch.nearby.solids[index]
        paint_shape(sensor, solid, solid.centre, cells, at, FLOOR, True)


@inlined
def _apply_palette(sensor: Sensor, out: Span[Byte], cells: int, at: int) -> None:
    """Turns the inks at `cells` into colours at `at`. A row that repeats the one before is copied."""
    columns = sensor.columns
    palette = sensor.palette
    for row in range(sensor.rows):
        first = cells + row * columns
        target = at + 3 * row * columns
        if row > 0 and are_equal(out, first, first - columns, columns):
            copy_run(out, target, target - 3 * columns, 3 * columns, False)
            continue
        for column in range(columns):
            colour = palette[out[first + column]]
            place = target + 3 * column
            out[place] = colour
            out[place + 1] = colour >> 8
            out[place + 2] = colour >> 16


@kernel
def draw_picture(
    world: World,
    scratch: Scratch,
    sensor: Sensor,
    slot: int,
    inks: Span[Byte],
    first_ink: int,
    out: Span[Byte],
    at: int,
) -> None:
    """Draws the picture round one body to `out[at:]`: the level, then triggers, other bodies and the body itself.

    A slot's ink is `inks[first_ink + slot]`.
    """
    size = sensor.rows * sensor.columns
    body = world.colliders[slot]
    near = scratch.nearby.found
    cells = at + 2 * size  # the inks go in the last third of the picture, and their colours never overtake them
    for place in range(cells, cells + size):
        out[place] = BLANK
    paint_level(world, scratch.nearby, sensor, body, out, cells, ONE_WAY)
    if len(body.centre) > 2:
        _paint_floor(world, scratch, sensor, body, out, cells)
    extent = place_sensor(world, sensor, body)
    count = list_bodies_in_box(world, body.centre, extent, ALL_LAYERS, near)
    for triggers in (True, False):
        for item in range(count):
            other = world.colliders[near[item]]
            if other.trigger == triggers and other.slot != slot:
                height = _relative_height(world, sensor, body, other)
                if height != ABOVE:
                    ink = FLOOR if height == BELOW else inks[first_ink + other.slot]
                    paint_shape(sensor, other, other.centre, out, cells, ink, height == BELOW)
    if body.active:
        paint_shape(sensor, body, body.centre, out, cells, inks[first_ink + slot], False)
    _apply_palette(sensor, out, cells, at)


@Entry
def sense_pixels(
    worlds: Span[World],
    slots: Span[int],
    origins: Span[int],
    inks: Span[Byte],
    ink_count: int,
    out: Span[Byte],
    sensors: Span[Sensor],
    scratches: Span[Scratch],
    first: int,
    end: int,
) -> int:
    """Draws a picture round some bodies of the worlds `first` to `end`. A missing body sees black.

    `slots` is (worlds, bodies), `inks` (start states, ink_count) and `out` (worlds, bodies, rows, columns, 3), all
    flattened. `origins` gives each world's start state.
    """
    sensor = sensors[0]
    scratch = scratches[0]
    bodies_per_world = len(slots) // len(worlds)
    size = 3 * sensor.rows * sensor.columns
    for item in range(first * bodies_per_world, end * bodies_per_world):
        row = item // bodies_per_world
        world = worlds[row]
        slot = slots[item]
        if slot < 0 or not world.colliders[slot].alive:
            for place in range(item * size, (item + 1) * size):
                out[place] = 0
        else:
            refresh_indexes(world, scratch.staging)
            draw_picture(world, scratch, sensor, slot, inks, origins[row] * ink_count, out, item * size)
    return end
