"""Marks the cells round a body that a shape or the level is in. What only touches a cell is not in it."""

import math

from sweptbox.kernels.collision.containment import level_contains
from sweptbox.kernels.collision.geometry import is_edge, tolerance
from sweptbox.kernels.collision.level_index import edge_at, gather_level_solids, list_edges_in_box
from sweptbox.kernels.data.scratch import NearbySolids
from sweptbox.kernels.data.state import FARTHEST, Collider, Level, World
from sweptbox.kernels.sensors.sensor import Byte, Sensor
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Span, Vector
from sweptbox.runtime.vectors import largest, with_part, zero
from sweptbox.runtime.words import copy_run

INSET = 1e-6  # how far into a cell a shape must reach to be in it, in cells
BLANK, FILLED = range(2)  # inks


@inlined
def place_sensor(world: World, sensor: Sensor, body: Collider) -> Vector:
    """Centres a sensor on a body and chooses its axes. Returns half the size of the space that it sees.

    In 3D it looks along gravity. Without that, it looks along z at a floor plan, and otherwise along the world's down.
    """
    flat = len(body.centre) == 2
    is_floor_plan = world.gravity == 0 and len(world.level.edges) > 0
    vertical = 2 if flat or is_floor_plan else world.vertical
    sensor.point.centre = body.centre
    sensor.vertical = vertical
    sensor.across = 1 if vertical == 0 else 0
    sensor.down = 1 if vertical == 2 else 2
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
def _fill_plan(level: Level, nearby: NearbySolids, sensor: Sensor, first: Vector, cells: Span[Byte], at: int) -> None:
    """Fills the inside of a level that is seen along z. `first` is the sample point of the top left cell.

    It marks each cell that has an edge between it and the one before, along the top row and down the columns. A running
    exclusive or of those marks then says which cells are inside.
    """
    rows = sensor.rows
    columns = sensor.columns
    cell = sensor.cell
    extent = with_part(with_part(zero(first), 0, columns * cell / 2), 1, rows * cell / 2)
    cells[at] = level_contains(level, first, nearby.edges.items)
    for item in range(list_edges_in_box(level, sensor.point.centre, extent, nearby.edges)):
        edge = edge_at(level, nearby.edges.items[item])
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
        copy_run(cells, at + row * columns, at + (row - 1) * columns, columns, True)


@inlined
def _fill_inside(level: Level, nearby: NearbySolids, sensor: Sensor, cells: Span[Byte], at: int) -> None:
    """Fills the cells whose middles are within the level's edges."""
    centre = sensor.point.centre
    cell = sensor.cell
    # Cells are sampled a little off their middles, and unevenly so, to be on no edge, not even a diagonal.
    magnitude = largest(abs(centre)) + cell * max(sensor.rows, sensor.columns)
    aside = max(INSET * cell, 64 * tolerance(magnitude))
    left = centre[sensor.across] - (sensor.columns - 1) * cell / 2 + 0.618 * aside
    top = centre[sensor.down] - (sensor.rows - 1) * cell / 2 + aside
    first = with_part(with_part(centre, sensor.across, left), sensor.down, top)
    if sensor.vertical == 2:
        _fill_plan(level, nearby, sensor, first, cells, at)
        return
    for column in range(sensor.columns):  # the edges run along the columns
        point = with_part(first, sensor.across, left + column * cell)
        inside = level_contains(level, point, nearby.edges.items)
        for row in range(sensor.rows):
            cells[at + row * sensor.columns + column] = FILLED if inside else BLANK


@kernel
def paint_level(
    world: World, nearby: NearbySolids, sensor: Sensor, body: Collider, cells: Span[Byte], at: int, one_way_ink: int
) -> None:
    """Fills the cells that the level is in, which must all be blank. In 3D that is the level at the body's height."""
    extent = place_sensor(world, sensor, body)
    if len(extent) > 2:
        extent = with_part(extent, sensor.vertical, body.extent[sensor.vertical] * (1 - 1e-3))
    if len(world.level.edges):
        _fill_inside(world.level, nearby, sensor, cells, at)
    gather_level_solids(world.level, body.centre, extent, nearby)
    for index in range(nearby.count):
        solid = nearby.solids[index]
        centre = solid.centre
        if is_edge(solid) and not solid.rotated:  # on the line between two cells, it is in the one behind it
            centre = centre - solid.axes[0] * (2 * INSET * sensor.cell)
        paint_shape(sensor, solid, centre, cells, at, one_way_ink if solid.one_way else FILLED, solid.one_way)
