"""The broad phase of movers: sweep and prune along x, within strips.

A body's box goes into each strip that it meets, so bodies of any size and speed share one structure. The strips are
laid out from all movers, asleep or not, so two boxes are in the same order whichever others are left out.
"""

import math

from sweptbox.kernels.collision.broad_phase import MAX_SCANNED
from sweptbox.kernels.data.solver import DIGIT_BITS, Bounds, Solver, SolverBody, StripBox, Strips
from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.spans import prefetch
from sweptbox.runtime.vectors import dot, greater, largest

MARGIN_SHARE = 0.25  # of a body's thickness: how far from its path it can be pushed with no new search
STRIP_SIZES = 6.0  # over the number of dimensions: the width of a strip, in sizes of a typical body
PREFETCHED = 6  # bodies ahead
POSITIVE = 2.0**44  # added before rounding toward zero, so that it rounds down


@inlined
def corner_radius(body: SolverBody) -> float:
    """Returns the radius of the corners of a body's bounds."""
    return body.radius * (1 + MARGIN_SHARE)


@inlined
def _lay_out(world: World, strips: Strips, travel: float) -> None:
    """Sizes the strips for a world whose movers have gone this far in all. A few movers share one, unsorted."""
    count = world.cache.mover_count
    dimensions = len(world.settings.up)
    size = world.cache.typical_size + travel / count
    across = 1
    while count > MAX_SCANNED and across ** (dimensions - 1) * 8 <= count:
        across *= 2
    strips.row_mask = across - 1
    strips.plane_mask = across - 1 if dimensions == 3 else 0
    strips.scale = dimensions / (STRIP_SIZES * size)
    strips.quantum = size / (4 * (dimensions - 1) ** 2) if count > MAX_SCANNED else math.inf


@inlined
def _band(strips: Strips, point: Vector, axis: int) -> int:
    return int(point[axis] * strips.scale + POSITIVE) if axis < len(point) else 0


@inlined
def _strip_number(strips: Strips, row: int, plane: int) -> int:
    return (plane & strips.plane_mask) * (strips.row_mask + 1) + (row & strips.row_mask)


@inlined
def strip_count(strips: Strips) -> int:
    return (strips.row_mask + 1) * (strips.plane_mask + 1)


@inlined
def _bands(strips: Strips, low: Vector, high: Vector) -> tuple[int, int, int, int]:
    """Returns the range of the rows and that of the planes that a box meets, with no strip twice."""
    row = _band(strips, low, 1)
    plane = _band(strips, low, 2)
    end_row = min(_band(strips, high, 1), row + strips.row_mask) + 1
    end_plane = min(_band(strips, high, 2), plane + strips.plane_mask) + 1 if len(low) == 3 else 1
    return row, end_row, plane, end_plane


@inlined
def box_gaps(low: Vector, high: Vector, box: StripBox) -> Vector:
    """Returns the gap between two boxes along each axis; negative where they overlap."""
    return greater(low - box.high, box.low - high)


@inlined
def begins_in_strip(strips: Strips, strip: int, low: Vector, box: StripBox) -> bool:
    """Returns whether the overlap of two boxes begins in this strip. They may share several, but that is in one."""
    corner = greater(low, box.low)
    return _strip_number(strips, _band(strips, corner, 1), _band(strips, corner, 2)) == strip


@inlined
def meet_in_strip(strips: Strips, strip: int, box: StripBox, other: StripBox) -> bool:
    """Returns whether two boxes meet in spite of their round corners, and this is the strip to say so."""
    corners = box.corner + other.corner
    outside = greater(box_gaps(box.low, box.high, other) + corners, 0.0)
    return (dot(outside, outside) <= corners * corners) & begins_in_strip(strips, strip, box.low, other)


@inlined
def _sort_along_x(solver: Solver) -> Span[Int32]:
    """Returns the entries in the order of their boxes' least x, by a radix sort."""
    bounds = solver.bounds
    digits = solver.strips.digits
    count = solver.body_count
    pace = 1 / solver.strips.quantum
    order = solver.visiting
    spare = solver.stack
    least = math.inf
    greatest = -math.inf
    for entry in range(count):
        order[entry] = entry
        least = min(least, bounds[entry].low[0])
        greatest = max(greatest, bounds[entry].low[0])
    origin = int(least * pace + POSITIVE)
    span = int(greatest * pace + POSITIVE) - origin
    shift = 0
    while span >> shift > 0:
        mask = (1 << DIGIT_BITS) - 1
        used = min(span >> shift, mask) + 1
        for digit in range(used + 1):
            digits[digit] = 0
        for entry in range(count):
            digits[((int(bounds[entry].low[0] * pace + POSITIVE) - origin) >> shift & mask) + 1] += 1
        for digit in range(used):
            digits[digit + 1] += digits[digit]
        for item in range(count):
            digit = (int(bounds[order[item]].low[0] * pace + POSITIVE) - origin) >> shift & mask
            spare[digits[digit]] = order[item]
            digits[digit] += 1
        order, spare = spare, order
        shift += DIGIT_BITS
    return order


@inlined
def _link_strip(solver: Solver, first: int, end: int, has_kinds: bool) -> None:
    """Sets the `reach` of the boxes of one strip, and their `next_kind` if they can differ."""
    boxes = solver.strips.boxes
    reach = -math.inf
    for place in range(first, end):
        reach = max(reach, boxes[place].high[0])
        boxes[place].reach = reach
    for place in range(end - 2, first - 1 if has_kinds else end, -1):
        bounds = solver.bounds[boxes[place].entry]
        following = solver.bounds[boxes[place + 1].entry]
        is_alike = (bounds.layer == following.layer) & (bounds.mask == following.mask)
        boxes[place].next_kind = min(boxes[place + 1].next_kind, end) if is_alike else place + 1


@kernel
def fill_strips(world: World, solver: Solver, travel: float) -> None:
    """Sorts the bodies' bounds into strips, or only counts them if there is no room."""
    strips = solver.strips
    _lay_out(world, strips, travel)
    bounds = solver.bounds
    starts = strips.starts
    boxes = strips.boxes
    for strip in range(strip_count(strips) + 1):
        starts[strip] = 0
    for entry in range(solver.body_count):
        first_row, end_row, first_plane, end_plane = _bands(strips, bounds[entry].low, bounds[entry].high)
        for plane in range(first_plane, end_plane):
            for row in range(first_row, end_row):
                starts[_strip_number(strips, row, plane)] += 1
    total = 0
    for strip in range(strip_count(strips) + 1):
        total += starts[strip]
        starts[strip] = total
    strips.box_count = total
    if total > len(boxes) or total == 0:
        return
    order = _sort_along_x(solver)
    for item in range(solver.body_count - 1, -1, -1):
        entry = order[item]
        prefetch(bounds, order[max(item - PREFETCHED, 0)])
        prefetch(solver.bodies, order[max(item - PREFETCHED, 0)])
        first_row, end_row, first_plane, end_plane = _bands(strips, bounds[entry].low, bounds[entry].high)
        for plane in range(first_plane, end_plane):
            for row in range(first_row, end_row):
                strip = _strip_number(strips, row, plane)
                starts[strip] -= 1
                box = boxes[starts[strip]]
                box.low = bounds[entry].low
                box.high = bounds[entry].high
                box.corner = corner_radius(solver.bodies[entry])
                box.entry = entry
                box.next_kind = total
    for strip in range(strip_count(strips)):
        _link_strip(solver, starts[strip], starts[strip + 1], world.cache.has_uneven_pairs)


@inlined
def filters_match(bounds: Bounds, layer: int, mask: int) -> bool:
    return (bounds.mask & layer) | (bounds.layer & mask) != 0


@kernel
def search_strips(
    solver: Solver, low: Vector, high: Vector, layer: int, mask: int, most: int, found: Span[Int32]
) -> int:
    """Lists up to `most` entries whose boxes meet a box, and that are on a layer of `mask` or notice `layer`."""
    strips = solver.strips
    boxes = strips.boxes
    count = 0
    first_row, end_row, first_plane, end_plane = _bands(strips, low, high)
    for plane in range(first_plane, end_plane):
        for row in range(first_row, end_row):
            strip = _strip_number(strips, row, plane)
            place = strips.starts[strip]
            end = beyond = strips.starts[strip + 1]
            while place < beyond:  # a binary search for the first box that can reach this one
                middle = (place + beyond) >> 1
                if boxes[middle].reach < low[0]:
                    place = middle + 1
                else:
                    beyond = middle
            while place < end and count < most and boxes[place].low[0] <= high[0] + strips.quantum:
                found[count] = boxes[place].entry
                box = boxes[place]
                meets = largest(box_gaps(low, high, box)) <= 0 and begins_in_strip(strips, strip, low, box)
                count += meets and filters_match(solver.bounds[box.entry], layer, mask)
                place += 1
    return count
