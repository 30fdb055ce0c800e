"""The broad phase: bodies sorted into a grid for each size, so that neither their spread nor their sizes cost time."""

import math

import numpy as np

from sweptbox.kernels.jit import inlined, kernel
from sweptbox.kernels.records import Int32, Span
from sweptbox.kernels.scratch import SIZE_CLASSES, Scratch
from sweptbox.kernels.state import Bounds, Collider, Group, Index
from sweptbox.kernels.vectors import Vector, greater, largest, lesser, with_part, zero

FEW = 24  # scanning this many is faster than sorting them
CELLS_PER_BODY = 4
SMALLEST_EXPONENT = 1023 - 24  # of a float64 just below the smallest size


@inlined
def stage(scratch: Scratch, count: int, body: Collider, centre: Vector, extent: Vector) -> int:
    """Lists a body for the next `build`, and gives the new count."""
    entry = scratch.staged[count]
    entry.centre, entry.extent, entry.layer, entry.mask, entry.slot = centre, extent, body.layer, body.mask, body.slot
    return count + 1


@inlined
def _size_class(entry: Bounds) -> int:
    """Those that ignore their own kind are kept apart, so that they can pass over each other as a group."""
    exponent = int(np.float64(largest(entry.extent)).view(np.int64) >> 52) - SMALLEST_EXPONENT
    return 2 * min(max(exponent, 0), SIZE_CLASSES // 2 - 1) + (entry.layer & entry.mask != 0)


@inlined
def _cell_along(group: Group, point: Vector, axis: int) -> int:
    return int((point[axis] - group.low[axis]) * group.scale[axis]) if axis < len(point) else 0


@inlined
def _power_above(count: int) -> int:
    power = 1
    while power <= count and power < 1 << 20:
        power *= 2
    return power


@inlined
def _choose_grid(group: Group, most_cells: int) -> None:
    """A search pays for each row but not for each column, so cells are narrow and tall."""
    scale = 0.25 / largest(group.extent) if most_cells > 1 else 0.0
    group.scale = with_part(zero(group.extent) + scale, 0, 2 * scale)
    columns = _power_above(_cell_along(group, group.high, 0))
    rows = _power_above(_cell_along(group, group.high, 1))
    planes = _power_above(_cell_along(group, group.high, 2))
    while columns * rows * planes > most_cells:
        if planes >= max(columns, rows):
            planes //= 2
        elif rows >= columns:
            rows //= 2
        else:
            columns //= 2
    group.columns, group.rows, group.planes = columns, rows, planes


@inlined
def _form_groups(index: Index, scratch: Scratch, sorts: bool) -> None:
    """Leaves each staged body's group in its `place`."""
    staged, classes = scratch.staged, scratch.classes
    index.group_count = min(index.count, 1)
    if sorts:
        for size in range(SIZE_CLASSES):
            classes[size] = 0
        for item in range(index.count):
            classes[_size_class(staged[item])] = 1
        index.group_count = 0
        for size in range(SIZE_CLASSES):
            classes[size], index.group_count = index.group_count, index.group_count + classes[size]
    for number in range(index.group_count):
        group = index.groups[number]
        group.extent = zero(group.extent)
        group.low, group.high = group.extent + math.inf, group.extent - math.inf
        group.layers = group.masks = group.count = 0
    for item in range(index.count):
        entry = staged[item]
        entry.place = classes[_size_class(entry)] if sorts else 0
        group = index.groups[entry.place]
        group.low, group.high = lesser(group.low, entry.centre), greater(group.high, entry.centre)
        group.extent = greater(group.extent, entry.extent)
        group.layers, group.masks, group.count = group.layers | entry.layer, group.masks | entry.mask, group.count + 1


@kernel
def build(index: Index, scratch: Scratch, count: int, searches: int) -> None:
    """Fills an index with the staged bodies, by a counting sort. Few bodies or few searches get a single cell."""
    index.count, index.drift, sorts = count, 0.0, min(count, searches) > FEW
    _form_groups(index, scratch, sorts)
    staged, starts, cells, end = scratch.staged, index.starts, 0, 0
    for number in range(index.group_count):
        group = index.groups[number]
        _choose_grid(group, CELLS_PER_BODY * group.count if sorts else 1)
        end += group.count
        group.first_cell, group.end = cells, end
        cells += group.columns * group.rows * group.planes
    for cell in range(cells + 1):
        starts[cell] = 0
    for item in range(count):
        entry = staged[item]
        group = index.groups[entry.place]
        plane = _cell_along(group, entry.centre, 2) & (group.planes - 1)
        row = plane * group.rows + (_cell_along(group, entry.centre, 1) & (group.rows - 1))
        entry.place = (
            group.first_cell + row * group.columns + (_cell_along(group, entry.centre, 0) & (group.columns - 1))
        )
        starts[entry.place] += 1
    total = 0
    for cell in range(cells + 1):
        total += starts[cell]
        starts[cell] = total
    for item in range(count - 1, -1, -1):
        entry = staged[item]
        starts[entry.place] -= 1
        entry.place = starts[entry.place]
        index.entries[entry.place] = entry


@kernel
def search(
    index: Index, centre: Vector, extent: Vector, layer: int, mask: int, found: Span[Int32], first: int, most: int
) -> int:
    """Lists up to `most` slots, from entry `first` on, whose bounds meet a box and that notice it or are noticed."""
    count, entries, starts = 0, index.entries, index.starts
    for number in range(index.group_count):
        group = index.groups[number]
        reach = extent + group.extent + min(index.drift, 2 * largest(group.extent))
        low, high = greater(centre - reach, group.low), lesser(centre + reach, group.high)
        if group.end <= first or (group.layers & mask) | (group.masks & layer) == 0 or largest(low - high) > 0:
            continue
        columns, rows, planes, first_cell = group.columns, group.rows, group.planes, group.first_cell
        left, top, front = _cell_along(group, low, 0), _cell_along(group, low, 1), _cell_along(group, low, 2)
        right, bottom = (
            min(_cell_along(group, high, 0) + 1, left + columns),
            min(_cell_along(group, high, 1) + 1, top + rows),
        )
        for plane in range(front, min(_cell_along(group, high, 2) + 1, front + planes)):
            for row in range(top, bottom):
                row_start, column = first_cell + ((plane & (planes - 1)) * rows + (row & (rows - 1))) * columns, left
                while column < right:  # twice, if the cells wrap around
                    cell, run = (
                        row_start + (column & (columns - 1)),
                        min(right - column, columns - (column & (columns - 1))),
                    )
                    column += run
                    for item in range(max(starts[cell], first), starts[cell + run]):
                        entry = entries[item]
                        found[count] = entry.slot
                        meets = largest(abs(entry.centre - centre) - entry.extent - extent) <= 0
                        count += meets & ((entry.layer & mask) | (entry.mask & layer) != 0)
                        if count == most:
                            return count
    return count
