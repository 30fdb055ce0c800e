"""The grid and pixel sensors: rasterise the level and the bodies round one body.

Both paint cells with small numbers, called inks, and a picture then turns each ink into a colour. A shape that only
touches a cell is not in it. Policies are trained on these pictures, so they must never change.
"""

import math

from sweptbox.kernels.collision.box_tree import box_at, has_boxes, list_boxes, load_box
from sweptbox.kernels.collision.containment import level_contains
from sweptbox.kernels.collision.geometry import is_edge, tolerance
from sweptbox.kernels.collision.level_index import edge_at, gather_level_solids, load_edge
from sweptbox.kernels.data.scratch import NearbySolids, Scratch
from sweptbox.kernels.data.state import ALL_LAYERS, FARTHEST, IMMOVABLE, LEVEL_BIT, Collider, Level, World
from sweptbox.kernels.sensors.edges import list_edges_unsorted
from sweptbox.kernels.sensors.sensor import Byte, Sensor, can_sense, list_bodies_in_box
from sweptbox.kernels.stages.indexes import refresh_indexes
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.spans import bytes_equal, copy_bytes, sort
from sweptbox.runtime.vectors import largest, with_part, zero

INSET = 1e-6  # how far into a cell a shape must reach to be in it, in cells
BLANK, FILLED, ONE_WAY, FLOOR = range(4)  # inks; a grid has only the first two
BELOW, BESIDE, ABOVE = range(3)


@inlined
def _snapped(centre: Vector, axis: int, cell: float, count: int) -> Vector:
    """Moves the centre of `count` cells so that they line up with multiples of `cell`, and the middle one holds it."""
    first = math.floor(centre[axis] / cell) - count // 2
    return with_part(centre, axis, (first + count / 2) * cell)


@inlined
def place_sensor(world: World, sensor: Sensor, body: Collider) -> Vector:
    """Centres a sensor on a body and chooses its axes. Returns half the size of the space that it sees.

    In 3D it looks along gravity. Without that, it looks along z at a floor plan, and otherwise along the world's down.
    """
    flat = len(body.centre) == 2
    is_floor_plan = world.settings.gravity == 0 and len(world.level.edges) > 0
    vertical = 2 if flat or is_floor_plan else world.settings.vertical
    sensor.point.centre = body.centre
    sensor.vertical = vertical
    sensor.across = 1 if vertical == 0 else 0
    sensor.down = 1 if vertical == 2 else 2
    if sensor.snaps:
        centre = _snapped(body.centre, sensor.across, sensor.cell, sensor.columns)
        sensor.point.centre = _snapped(centre, sensor.down, sensor.cell, sensor.rows)
    extent = with_part(zero(body.centre) + 4 * FARTHEST, sensor.across, sensor.columns * sensor.cell / 2)
    return with_part(extent, sensor.down, sensor.rows * sensor.cell / 2)


@inlined
def _cells_between(low: float, high: float, count: int) -> tuple[int, int]:
    """Returns the range of the `count` cells of a row or a column that an interval is in."""
    first = int(min(max(low + INSET, 0.0), count))
    end = math.ceil(min(max(high - INSET, 0.0), count))
    return first, end


@kernel
def _width_in_row(sensor: Sensor, shape: Collider, below: float, half_width: float) -> tuple[float, float]:
    """Returns how far left and right of its centre a round or rotated shape reaches in one row.

    The row's middle is `below` the shape's centre. All lengths are in cells.
    """
    if shape.radius > 0:
        gap = max(abs(below) - 0.5, 0.0)
        half_width = math.sqrt(max(half_width * half_width - gap * gap, 0.0))
        return -half_width, half_width
    low = -half_width
    high = half_width
    for axis in range(len(shape.centre)):  # seen flat, a box lies between two lines for each of its axes
        x = shape.axes[axis][sensor.across]
        y = shape.axes[axis][sensor.down]
        if abs(y) > 1e-12:
            width = 0.5 * abs(x)
            for other in range(len(shape.centre)):
                side = shape.axes[other] * (shape.half[other] / sensor.cell)
                width += abs(y * side[sensor.across] - x * side[sensor.down])
            low = max(low, x * below / y - width / abs(y))
            high = min(high, x * below / y + width / abs(y))
    return low, high


@kernel
def paint_shape(
    sensor: Sensor, shape: Collider, centre: Vector, cells: Span[Byte], at: int, ink: int, under: bool
) -> None:
    """Writes an ink to the cells that a shape at `centre` is in; with `under`, only to those that are blank."""
    offset = (centre - sensor.point.centre) / sensor.cell
    extent = shape.extent / sensor.cell
    columns = sensor.columns
    x = offset[sensor.across] + columns / 2
    y = offset[sensor.down] + sensor.rows / 2
    half_width = extent[sensor.across]
    top, bottom = _cells_between(y - extent[sensor.down], y + extent[sensor.down], sensor.rows)
    left, right = _cells_between(x - half_width, x + half_width, columns)
    for row in range(top, bottom):
        if shape.rotated or shape.radius > 0:
            low, high = _width_in_row(sensor, shape, row + 0.5 - y, half_width)
            left, right = _cells_between(x + low, x + high, columns)
        for place in range(at + row * columns + left, at + row * columns + right):
            cells[place] = cells[place] if under and cells[place] != BLANK else ink


@inlined
def _fill_plan(
    level: Level, edges: Span[Int32], count: int, sensor: Sensor, first: Vector, cells: Span[Byte], at: int
) -> None:
    """Fills the inside of a level that is seen along z, given the edges in view and the top left cell.

    `first` is that cell's sample point. It marks each cell that has an edge between it and the one before, along the
    top row and down the columns. A running exclusive or of those marks then says which cells are inside.
    """
    rows = sensor.rows
    columns = sensor.columns
    cell = sensor.cell
    for item in range(count):
        edge = edge_at(level, edges[item])
        if edge.one_way:
            continue
        start = (edge.start - first) / cell
        end = (edge.end - first) / cell
        run = end[0] - start[0]
        rise = end[1] - start[1]
        x = start[0] - start[1] * run / rise
        if (start[1] > 0) != (end[1] > 0) and 0 < x <= columns - 1:
            cells[at + math.ceil(x)] ^= FILLED
        low = min(max(min(start[0], end[0]), 0.0), columns)
        high = min(max(start[0], end[0], 0.0), columns)
        slope = rise / run
        for column in range(math.ceil(low), math.ceil(high)):
            y = start[1] + (column - start[0]) * slope
            if 0 < y <= rows - 1:
                cells[at + math.ceil(y) * columns + column] ^= FILLED
    for place in range(at + 1, at + columns):
        cells[place] ^= cells[place - 1]
    for row in range(1, rows):
        copy_bytes(cells, at + row * columns, at + (row - 1) * columns, columns, True)


@inlined
def _first_sample(sensor: Sensor) -> Vector:
    """Returns the point at which the top left cell is tested for being inside the level."""
    centre = sensor.point.centre
    cell = sensor.cell
    # Cells are sampled a little off their middles, and unevenly so, to be on no edge, not even a diagonal.
    magnitude = largest(abs(centre)) + cell * max(sensor.rows, sensor.columns)
    aside = max(INSET * cell, 64 * tolerance(magnitude))
    left = centre[sensor.across] - (sensor.columns - 1) * cell / 2 + 0.618 * aside
    top = centre[sensor.down] - (sensor.rows - 1) * cell / 2 + aside
    return with_part(with_part(centre, sensor.across, left), sensor.down, top)


@inlined
def _fill_columns(level: Level, met: Span[Int32], sensor: Sensor, first: Vector, cells: Span[Byte], at: int) -> None:
    """Fills the inside of a level whose edges run along the columns."""
    for column in range(sensor.columns):
        inside = level_contains(
            level, with_part(first, sensor.across, first[sensor.across] + column * sensor.cell), met
        )
        for row in range(sensor.rows):
            cells[at + row * sensor.columns + column] = FILLED if inside else BLANK


@inlined
def _paint_solid(sensor: Sensor, solid: Collider, cells: Span[Byte], at: int, one_way_ink: int) -> None:
    """Paints an edge or a box of the level. One-way ones go under the others, so their order does not matter."""
    centre = solid.centre
    if is_edge(solid) and not solid.rotated:  # on the line between two cells, it is in the one behind it
        centre = centre - solid.axes[0] * (2 * INSET * sensor.cell)
    paint_shape(sensor, solid, centre, cells, at, one_way_ink if solid.one_way else FILLED, solid.one_way)


@kernel
def paint_level(
    world: World, nearby: NearbySolids, sensor: Sensor, body: Collider, cells: Span[Byte], at: int, one_way_ink: int
) -> None:
    """Fills the cells that the level is in, which must all be blank. In 3D that is the level at the body's height."""
    extent = place_sensor(world, sensor, body)
    if len(extent) > 2:
        extent = with_part(extent, sensor.vertical, body.extent[sensor.vertical] * (1 - 1e-3))
    level = world.level
    centre = sensor.point.centre
    extent += 4 * tolerance(largest(abs(centre) + extent))
    met = nearby.edges.items
    solid = nearby.solids[0]
    if len(level.edges):
        first = _first_sample(sensor)
        if sensor.vertical == 2:
            cells[at] = level_contains(level, first, met)
        else:
            _fill_columns(level, met, sensor, first, cells, at)
        count = list_edges_unsorted(level, centre - extent, centre + extent, nearby.edges)
        if sensor.vertical == 2:
            _fill_plan(level, met, count, sensor, first, cells, at)
        for item in range(count):
            if load_edge(edge_at(level, met[item]), centre, extent, solid):
                _paint_solid(sensor, solid, cells, at, one_way_ink)
    for item in range(list_boxes(level, centre, extent, met, 0) if has_boxes(level, centre) else 0):
        if load_box(box_at(level, met[item]), centre, extent, solid):
            _paint_solid(sensor, solid, cells, at, one_way_ink)


@Entry
def sense_grids(
    worlds: Span[World],
    slots: Span[int],
    masks: Span[int],
    cells: Span[Byte],
    sensors: Span[Sensor],
    scratches: Span[Scratch],
    first: int,
    end: int,
) -> int:
    """Fills a grid for each mask round some bodies of the worlds `first` to `end`.

    `slots` is (worlds, bodies), `masks` (worlds, planes) and `cells` (worlds, bodies, planes, rows, columns), all
    flattened. `cells` must be zeros, and stays so for a missing or inactive body.
    """
    sensor = sensors[0]
    scratch = scratches[0]
    near = scratch.nearby.found
    bodies_per_world = len(slots) // len(worlds)
    planes = len(masks) // len(worlds)
    size = sensor.rows * sensor.columns
    for item in range(first * bodies_per_world, end * bodies_per_world):
        row = item // bodies_per_world
        slot = slots[item]
        world = worlds[row]
        if not can_sense(world, slot):
            continue
        refresh_indexes(world, scratch.staging)
        body = world.colliders[slot]
        extent = place_sensor(world, sensor, body)
        count = list_bodies_in_box(world, sensor.point.centre, extent, ALL_LAYERS, near)
        for plane in range(planes):
            mask = masks[row * planes + plane]
            at = (item * planes + plane) * size
            if mask & LEVEL_BIT:
                paint_level(world, scratch.nearby, sensor, body, cells, at, FILLED)
            for place in range(count):
                other = world.colliders[near[place]]
                if other.layer & mask:
                    paint_shape(sensor, other, other.centre, cells, at, FILLED, False)
    return end


@inlined
def _relative_height(world: World, sensor: Sensor, body: Collider, other: Collider) -> int:
    """Returns whether an immovable solid in 3D is wholly BELOW a body or ABOVE it. Anything else is BESIDE."""
    if len(body.centre) == 2 or other.trigger or other.weight != IMMOVABLE:
        return BESIDE
    axis = sensor.vertical
    height = (other.centre[axis] - body.centre[axis]) * (-1.0 if world.settings.up[axis] < 0 else 1.0)
    if abs(height) < other.extent[axis] + body.extent[axis] * (1 - 1e-3):
        return BESIDE
    return ABOVE if height > 0 else BELOW


@inlined
def _paint_floor(world: World, scratch: Scratch, sensor: Sensor, body: Collider, cells: Span[Byte], at: int) -> None:
    """Paints the level that lies under a body in 3D, as far down as the picture is wide."""
    axis = sensor.vertical
    half = sensor.columns * sensor.cell / 2
    middle = body.centre - world.settings.up * (body.extent[axis] + half * (1 - 1e-3))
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
        if row > 0 and bytes_equal(out, first, first - columns, columns):
            copy_bytes(out, target, target - 3 * columns, 3 * columns, False)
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
    sort(near, 0, count)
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
    starts: Span[int],
    inks: Span[Byte],
    ink_count: int,
    out: Span[Byte],
    sensors: Span[Sensor],
    scratches: Span[Scratch],
    first: int,
    end: int,
) -> int:
    """Draws a picture round some bodies of the worlds `first` to `end`. A missing or inactive body sees black.

    `slots` is (worlds, bodies), `inks` (start states, ink_count) and `out` (worlds, bodies, rows, columns, 3), all
    flattened. `starts` gives each world's start state.
    """
    sensor = sensors[0]
    scratch = scratches[0]
    bodies_per_world = len(slots) // len(worlds)
    size = 3 * sensor.rows * sensor.columns
    for item in range(first * bodies_per_world, end * bodies_per_world):
        row = item // bodies_per_world
        world = worlds[row]
        slot = slots[item]
        if not can_sense(world, slot):
            for place in range(item * size, (item + 1) * size):
                out[place] = 0
        else:
            refresh_indexes(world, scratch.staging)
            draw_picture(world, scratch, sensor, slot, inks, starts[row] * ink_count, out, item * size)
    return end
