"""Charts what never changes in a level, so that an observation is a look-up."""

import math

from sweptbox.definitions.environments import PATCH_COLUMNS, PATCH_ROWS
from sweptbox.kernels.collision.geometry import overlaps
from sweptbox.kernels.collision.inside import contains, overlaps_level
from sweptbox.kernels.collision.level_index import gather_edges
from sweptbox.kernels.data.scratch import Nearby, Scratch
from sweptbox.kernels.data.state import IMMOVABLE, LEVEL_BIT, Collider
from sweptbox.kernels.sensors.painting import INSET
from sweptbox.kernels.stages.organise import organise
from sweptbox.runtime.jit import Entry, inlined
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.vectors import with_part, zero
from sweptbox.tasks.kernels.state import EMPTY, PARTIAL, SOLID, Course


@inlined
def _chart_level(course: Course, nearby: Nearby, cell: Collider) -> None:
    """A cell is partial where an edge crosses it, or a one-way edge tops it."""
    level = course.start.level
    nudge = course.start.up * course.cell_size * (2 * INSET)
    cell.half = cell.extent = course.cell_size * (0.5 - INSET)
    cell.axes[0], cell.axes[1] = with_part(zero(nudge), 0, 1.0), with_part(zero(nudge), 1, 1.0)
    for row in range(PATCH_ROWS, course.rows - PATCH_ROWS):
        for column in range(PATCH_COLUMNS, course.columns - PATCH_COLUMNS):
            centre = course.origin + with_part(with_part(nudge, 0, column + 0.5), 1, row + 0.5) * course.cell_size
            kind = SOLID if contains(level, centre, nearby.edges.items) else EMPTY
            gather_edges(level, centre, cell.extent + abs(nudge), nearby)
            for index in range(nearby.count):
                edge = nearby.solids[index]
                if overlaps(cell, centre + nudge if edge.one_way else centre, edge):
                    kind = max(kind, PARTIAL) if edge.one_way else PARTIAL
            course.cells[row * course.columns + column] = kind


@inlined
def _chart_body(course: Course, body: Collider) -> None:
    centre = (body.centre - course.origin) / course.cell_size
    extent = body.extent / course.cell_size - INSET
    for row in range(int(centre[1] - extent[1]), math.ceil(centre[1] + extent[1])):
        for column in range(int(centre[0] - extent[0]), math.ceil(centre[0] + extent[0])):
            course.cells[row * course.columns + column] = course.kinds[body.slot]


@Entry
def chart(courses: Span[Course], scratches: Span[Scratch], shapes: Span[Collider], buried: Span[bool]) -> int:
    """Fills each course's cells, and marks those in which a mover starts inside the level."""
    scratch = scratches[0]
    for number in range(len(courses)):
        course = courses[number]
        organise(course.start, scratch.staging)  # for the index that its environments borrow
        _chart_level(course, scratch.nearby, shapes[0])
        for slot in range(course.start.slot_count):
            body = course.start.colliders[slot]
            if body.active and course.kinds[slot] != EMPTY and not (body.moves or body.once):
                _chart_body(course, body)
            if body.active and body.weight != IMMOVABLE and body.mask & LEVEL_BIT:
                buried[number] |= overlaps_level(course.start.level, scratch.nearby, body)
    return len(courses)
