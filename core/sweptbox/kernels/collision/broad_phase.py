"""The broad phase: builds and searches a `BodyIndex`.

Bodies are sorted into a grid for each size, so that neither their spread nor their sizes cost time. To build an
index, list its bodies with `stage_body` and then call `build_index`. Searches test eight entries at a time.
"""

import math

import numpy as np

from sweptbox.kernels.data.scratch import SIZE_CLASSES, StagedBody, Staging
from sweptbox.kernels.data.state import BodyIndex, Collider, SizeGroup
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.lanes import LANES, keep, lacking, load
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.spans import prefetch
from sweptbox.runtime.vectors import greater, largest, lesser, with_part, zero

MAX_SCANNED = 24  # scanning this many is faster than sorting them
CELLS_PER_BODY = 4
SMALLEST_EXPONENT = 1023 - 24  # of a float64 just below the smallest size


@inlined
def stage_body(staging: Staging, count: int, body: Collider, centre: Vector, extent: Vector, radius: float) -> int:
    """Lists a body for the next `build_index`, as a box with round corners. Returns the new count."""
    entry = staging.bounds[count]
    entry.centre = centre
    entry.extent = extent
    entry.radius = radius
    entry.layer = body.layer
    entry.mask = body.mask
    entry.slot = body.slot
    return count + 1


@inlined
def _size_class(entry: StagedBody) -> int:
    """Returns a body's size class. Bodies that do not notice their own layer get another, so searches can skip them."""
    exponent = int(np.float64(largest(entry.extent)).view(np.int64) >> 52) - SMALLEST_EXPONENT
    size = min(max(exponent, 0), SIZE_CLASSES // 2 - 1)
    notices_own_layer = entry.layer & entry.mask != 0
    return 2 * size + int(notices_own_layer)


@inlined
def _cell_along(group: SizeGroup, point: Vector, axis: int) -> int:
    return int((point[axis] - group.low[axis]) * group.scale[axis]) if axis < len(point) else 0


@inlined
def _power_of_two_above(count: int) -> int:
    power = 1
    while power <= count and power < 1 << 20:
        power *= 2
    return power


@inlined
def _choose_grid(group: SizeGroup, max_cells: int) -> None:
    """Sizes a group's grid. A search pays for each row but not for each column, so cells are narrow and tall."""
    scale = 0.25 / largest(group.extent) if max_cells > 1 else 0.0
    group.scale = with_part(zero(group.extent) + scale, 0, 2 * scale * (len(group.extent) - 1))
    columns = _power_of_two_above(_cell_along(group, group.high, 0))
    rows = _power_of_two_above(_cell_along(group, group.high, 1))
    planes = _power_of_two_above(_cell_along(group, group.high, 2))
    while columns * rows * planes > max_cells:
        if planes >= max(columns, rows):
            planes //= 2
        elif rows >= columns:
            rows //= 2
        else:
            columns //= 2
    group.columns = columns
    group.rows = rows
    group.planes = planes


@inlined
def _clear_group(group: SizeGroup) -> None:
    group.extent = zero(group.extent)
    group.low = zero(group.extent) + math.inf
    group.high = zero(group.extent) - math.inf
    group.layers = 0
    group.masks = 0
    group.count = 0
    group.shared_layers = -1
    group.spheres = True


@inlined
def _add_to_group(group: SizeGroup, entry: StagedBody) -> None:
    group.low = lesser(group.low, entry.centre)
    group.high = greater(group.high, entry.centre)
    group.extent = greater(group.extent, entry.extent)
    group.layers |= entry.layer
    group.masks |= entry.mask
    group.count += 1
    group.shared_layers &= entry.layer
    group.spheres &= largest(entry.extent) == entry.radius


@inlined
def _form_groups(index: BodyIndex, staging: Staging, sorts: bool) -> None:
    """Groups the staged bodies by size, and leaves each one's group in its `place`."""
    staged = staging.bounds
    classes = staging.classes
    index.group_count = min(index.count, 1)
    if sorts:
        for size in range(SIZE_CLASSES):
            classes[size] = 0
        for item in range(index.count):
            classes[_size_class(staged[item])] = 1
        index.group_count = 0
        for size in range(SIZE_CLASSES):
            used = classes[size]
            classes[size] = index.group_count
            index.group_count += used
    for number in range(index.group_count):
        _clear_group(index.groups[number])
    for item in range(index.count):
        entry = staged[item]
        entry.place = classes[_size_class(entry)] if sorts else 0
        _add_to_group(index.groups[entry.place], entry)


@inlined
def entry_shape(index: BodyIndex, entry: int) -> tuple[Vector, Vector]:
    """Returns an entry's centre, and its half size without its radius."""
    centre = zero(index.groups[0].extent)
    half = zero(centre)
    column = len(index.slots) - LANES
    for axis in range(len(centre)):
        centre = with_part(centre, axis, index.shapes[(2 * axis + 1) * column + entry])
        half = with_part(half, axis, index.shapes[(2 * axis + 2) * column + entry])
    return centre, half


@inlined
def _store_entry(index: BodyIndex, entry: int, body: StagedBody) -> None:
    index.slots[entry] = body.slot
    index.layers[entry] = body.layer
    index.masks[entry] = body.mask
    index.shapes[entry] = body.radius
    for axis in range(len(body.centre)):
        index.shapes[(2 * axis + 1) * (len(index.slots) - LANES) + entry] = body.centre[axis]
        index.shapes[(2 * axis + 2) * (len(index.slots) - LANES) + entry] = body.extent[axis] - body.radius


@inlined
def _cell_of(group: SizeGroup, point: Vector) -> int:
    """Returns the number in the whole index of the cell of a group that holds a point."""
    column = _cell_along(group, point, 0) & (group.columns - 1)
    row = _cell_along(group, point, 1) & (group.rows - 1)
    plane = _cell_along(group, point, 2) & (group.planes - 1)
    return group.first_cell + (plane * group.rows + row) * group.columns + column


@kernel
def build_index(index: BodyIndex, staging: Staging, count: int, searches: int) -> None:
    """Fills an index with the first `count` staged bodies, and leaves each one's entry in its `place`.

    `searches` is about how many will follow. Few bodies or few searches get a single cell.
    """
    index.count = count
    index.kept_layers = 0
    sorts = min(count, searches) > MAX_SCANNED
    _form_groups(index, staging, sorts)
    staged = staging.bounds
    starts = index.starts
    cells = 0
    end = 0
    for number in range(index.group_count):
        group = index.groups[number]
        _choose_grid(group, CELLS_PER_BODY * group.count if sorts else 1)
        end += group.count
        group.first_cell = cells
        group.end = end
        cells += group.columns * group.rows * group.planes
    index.sorted_count = count
    index.cell_count = cells

    # A counting sort by cell
    for cell in range(cells + 1):
        starts[cell] = 0
    for item in range(count):
        entry = staged[item]
        entry.place = _cell_of(index.groups[entry.place], entry.centre)
        starts[entry.place] += 1
    total = 0
    for cell in range(cells + 1):
        total += starts[cell]
        starts[cell] = total
    for item in range(count - 1, -1, -1):
        entry = staged[item]
        starts[entry.place] -= 1
        entry.place = starts[entry.place]
        index.slots[entry.place] = item
    for number in range(count):  # writing the columns in order is much faster than scattering them
        _store_entry(index, number, staged[index.slots[number]])


@inlined
def disable_entry(index: BodyIndex, entry: int) -> None:
    """Hides an entry from all searches."""
    index.layers[entry] = 0
    index.masks[entry] = 0
    for number in range(index.group_count):
        index.groups[number].shared_layers = 0


@inlined
def add_unsorted(index: BodyIndex, entry: int, body: StagedBody) -> int:
    """Adds a body to an index that is built, and returns its entry, or -1 if the index must be built again.

    It goes into a last group of one cell, in place of its old `entry` if that is in this group. Each search scans the
    group, so it is full at the square root of the number of sorted entries.
    """
    if entry < index.sorted_count:
        entry = index.count
        unsorted = index.count - index.sorted_count
        is_full = entry == len(index.slots) - LANES or unsorted * unsorted >= index.sorted_count
        if is_full or entry <= MAX_SCANNED:
            return -1
        if unsorted == 0:
            _clear_group(index.groups[index.group_count])
            index.group_count += 1
        index.count += 1
    group = index.groups[index.group_count - 1]
    _add_to_group(group, body)
    _choose_grid(group, 1)
    group.first_cell = index.cell_count
    group.end = index.count
    index.starts[index.cell_count + 1] = index.count
    _store_entry(index, entry, body)
    return entry


@inlined
def _shape_gaps(index: BodyIndex, first: int, centre: Vector, half: Vector, radius: float, spheres: bool) -> Vector:
    """Tests eight entries against a box with round corners. The result is above zero for those that are apart."""
    shapes = index.shapes
    column = len(index.slots) - LANES
    radii = load(shapes, first) + radius
    gaps = -radii * radii
    for axis in range(len(centre)):
        at = (2 * axis + 1) * column + first
        apart = abs(load(shapes, at) - centre[axis]) - half[axis]
        if not spheres:
            apart -= load(shapes, at + column)
        apart = greater(apart, 0.0)
        gaps += apart * apart
    return gaps


@inlined
def _filtered_out(index: BodyIndex, first: int, layer: int, mask: int) -> Vector:
    """Tests eight entries' layers. The result is above zero where neither notices the other."""
    return lesser(lacking(index.layers, first, mask), lacking(index.masks, first, layer))


@inlined
def _search_group(
    index: BodyIndex,
    group: SizeGroup,
    first: int,
    centre: Vector,
    extent: Vector,
    radius: float,
    layer: int,
    mask: int,
    found: Span[Int32],
    count: int,
    most: int,
) -> int:
    """Appends the slots of a group's entries from `first` on that meet a box with round corners.

    Returns the new count, which stops at `most`.
    """
    reach = extent + group.extent
    half = extent - radius
    slots = index.slots
    starts = index.starts
    low = greater(centre - reach, group.low)
    high = lesser(centre + reach, group.high)
    matching_layers = (group.layers & mask) | (group.masks & layer)
    if group.end <= first or matching_layers == 0 or largest(low - high) > 0:
        return count
    columns = group.columns
    rows = group.rows
    planes = group.planes
    first_cell = group.first_cell
    left = _cell_along(group, low, 0)
    top = _cell_along(group, low, 1)
    front = _cell_along(group, low, 2)
    right = min(_cell_along(group, high, 0) + 1, left + columns)
    bottom = min(_cell_along(group, high, 1) + 1, top + rows)
    back = min(_cell_along(group, high, 2) + 1, front + planes) if len(centre) == 3 else 1
    spheres = group.spheres
    notices_all = group.shared_layers & mask != 0
    while left < right:  # twice, if the columns wrap around
        column = left & (columns - 1)
        width = min(right - left, columns - column)
        left += width
        for plane in range(front, back):
            for row in range(top, bottom):
                cell = first_cell + ((plane & (planes - 1)) * rows + (row & (rows - 1))) * columns + column
                entry = max(starts[cell], first)
                end = starts[cell + width]
                while True:  # once even if there is nothing, which is faster than a test
                    gaps = _shape_gaps(index, entry, centre, half, radius, spheres)
                    if not notices_all:
                        gaps = greater(gaps, _filtered_out(index, entry, layer, mask))
                    count = keep(gaps, slots, entry, end, found, count)
                    entry += LANES
                    if count >= most:
                        return most
                    if entry >= end:
                        break
    return count


@kernel
def _search_grids(index: BodyIndex, centre: Vector, extent: Vector, layer: int, mask: int, found: Span[Int32]) -> int:
    count = 0
    for number in range(index.group_count):
        group = index.groups[number]
        count = _search_group(index, group, 0, centre, extent, 0.0, layer, mask, found, count, index.count)
    return count


@kernel
def search_around(index: BodyIndex, entry: int, first: int, slack: float, most: int, found: Span[Int32]) -> int:
    """Lists up to `most` slots that are within `slack` of an entry and match it by layer. Returns how many.

    It looks only at the entries from `first` on. The entry's own slot can be among them.
    """
    centre, half = entry_shape(index, entry)
    radius = index.shapes[entry]
    extent = half + (radius + slack)
    layer = index.layers[entry]
    mask = index.masks[entry]
    count = 0
    for number in range(index.group_count):
        group = index.groups[number]
        count = _search_group(index, group, first, centre, extent, radius, layer, mask, found, count, most)
    return count


@inlined
def prefetch_entries(index: BodyIndex) -> None:
    """Starts to bring all of a small index into the cache."""
    for entry in range(0, len(index.slots), LANES):
        prefetch(index.slots, entry)
        prefetch(index.layers, entry)
        prefetch(index.masks, entry)
    for at in range(0, len(index.shapes), LANES):
        prefetch(index.shapes, at)


@inlined
def search_index(index: BodyIndex, centre: Vector, extent: Vector, layer: int, mask: int, found: Span[Int32]) -> int:
    """Lists the slots that meet a box, and are on a layer of `mask` or notice `layer`. Returns how many."""
    if index.count > MAX_SCANNED:
        return _search_grids(index, centre, extent, layer, mask, found)
    count = 0
    for entry in range(0, index.count, LANES):
        gaps = greater(_shape_gaps(index, entry, centre, extent, 0.0, False), _filtered_out(index, entry, layer, mask))
        count = keep(gaps, index.slots, entry, index.count, found, count)
    return count
