"""Builds the index of a level's edges, which is a grid whose cells list the edges that pass through them."""

import math

from sweptbox.kernels.collision.geometry import tolerance
from sweptbox.kernels.collision.level_index import cell_along, is_edge_removed, list_members_in_box, member_range
from sweptbox.kernels.data.state import GridLines, Level, LevelEdge
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.lanes import LANES
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.vectors import with_xy, zero

TOO_MANY = -1
LEAST_GAP = 1000  # tolerances between two coordinates, for a grid line to go there


@Entry
def write_edges(ends: Span[float], one_way: Span[bool], edges: Span[LevelEdge]) -> int:
    """Fills `LevelEdge` records, but for their ranks, from four coordinates each. Returns how many there are."""
    for number in range(len(edges)):
        edge = edges[number]
        edge.start = with_xy(zero(edge.start), ends[4 * number], ends[4 * number + 1])
        edge.end = with_xy(zero(edge.end), ends[4 * number + 2], ends[4 * number + 3])
        run = edge.end[0] - edge.start[0]
        rise = edge.end[1] - edge.start[1]
        length = math.sqrt(run * run + rise * rise)
        edge.normal = with_xy(zero(edge.normal), rise / length, (0.0 - run) / length)
        edge.half_length = length / 2
        edge.one_way = one_way[number]
    return len(edges)


@inlined
def _follows_gap(coordinates: Span[float], index: int) -> bool:
    return index == 0 or coordinates[index] - coordinates[index - 1] > LEAST_GAP * tolerance(abs(coordinates[index]))


@Entry
def choose_lines(coordinates: Span[float], share: float, lines: Span[float]) -> int:
    """Writes grid lines that leave about equally many of the sorted coordinates in each cell. Returns their count.

    A line goes `share` of the way across a gap. None goes between two coordinates that may stand for one place, since
    it could pass between the ends of two edges that join. So there may be fewer lines than `lines` has room for.
    """
    clusters = 0
    for index in range(len(coordinates)):
        clusters += _follows_gap(coordinates, index)
    cells = min(len(lines) - 1, clusters)
    lines[0] = coordinates[0] - share
    count = 1
    cluster = 0
    for index in range(1, len(coordinates)):
        if _follows_gap(coordinates, index):
            cluster += 1
            if cluster == count * clusters // cells:
                lines[count] = coordinates[index - 1] + share * (coordinates[index] - coordinates[index - 1])
                count += 1
    lines[count] = coordinates[len(coordinates) - 1] + share
    return count + 1


@kernel
def _fill_ruler(ruler: GridLines) -> None:
    lines = ruler.lines
    marks = len(ruler.guide) - 1
    ruler.origin = lines[0]
    ruler.scale = marks / (lines[len(lines) - 1] - lines[0])
    ruler.last_mark = marks - 1
    for line in range(1, len(lines) - 1):
        # The same arithmetic as in `cell_along`, so that rounding cannot put a line on the wrong side of a mark.
        ruler.guide[int(min((lines[line] - ruler.origin) * ruler.scale, ruler.last_mark)) + 1] += 1
    for mark in range(marks):
        ruler.guide[mark + 1] += ruler.guide[mark]


@Entry
def fill_rulers(levels: Span[Level]) -> int:
    """Completes the rulers of the first level, which have their lines and a guide of zeros."""
    _fill_ruler(levels[0].columns)
    _fill_ruler(levels[0].rows)
    return 0


@inlined
def _padding(edge: LevelEdge) -> float:
    """Returns how far beyond an edge rounding could put a point of it."""
    return 1e-8 + 1e-13 * (abs(edge.start[0]) + abs(edge.start[1]) + abs(edge.end[0]) + abs(edge.end[1]))


@inlined
def _x_at(edge: LevelEdge, y: float) -> float:
    """Returns the x of an edge that is not horizontal at `y`, or at its end that is nearest to that."""
    y0 = edge.start[1]
    y1 = edge.end[1]
    clamped = min(max(y, min(y0, y1)), max(y0, y1))
    return edge.start[0] + (edge.end[0] - edge.start[0]) * ((clamped - y0) / (y1 - y0))


@kernel
def _rows_of(level: Level, edge: LevelEdge) -> tuple[int, int]:
    """Returns the first and the last row that an edge passes through."""
    top = cell_along(level.rows, min(edge.start[1], edge.end[1]) - _padding(edge))
    return top, cell_along(level.rows, max(edge.start[1], edge.end[1]) + _padding(edge))


@kernel
def _cells_of(level: Level, edge: LevelEdge, row: int) -> tuple[int, int]:
    """Returns the first and the last cell that an edge passes through in one of its rows."""
    padding = _padding(edge)
    x0 = edge.start[0]
    x1 = edge.end[0]
    if x0 != x1 and edge.start[1] != edge.end[1]:
        x0 = _x_at(edge, level.rows.lines[row] - padding)
        x1 = _x_at(edge, level.rows.lines[row + 1] + padding)
    first = row * (len(level.columns.lines) - 1)
    return first + cell_along(level.columns, min(x0, x1) - padding), first + cell_along(
        level.columns, max(x0, x1) + padding
    )


@Entry
def count_members(levels: Span[Level], most: int, totals: Span[int]) -> int:
    """Counts the edges in each cell, and leaves in the cell's `first` where its list will end.

    Stores each level's sum in `totals` and returns the sum of all, or `TOO_MANY` as soon as that is over `most`.
    """
    total = 0
    for index in range(len(levels)):
        level = levels[index]
        for number in range(len(level.edges)):
            top, bottom = _rows_of(level, level.edges[number])
            for row in range(top, bottom + 1):
                first, last = _cells_of(level, level.edges[number], row)
                for cell in range(first, last + 1):
                    level.cells[cell].first += 1
                total += last - first + 1
            if total > most:
                return TOO_MANY
        for cell in range(1, len(level.cells)):
            level.cells[cell].first += level.cells[cell - 1].first
        totals[index] = level.cells[len(level.cells) - 1].first
    return total


@inlined
def _prepend_member(level: Level, cell: int, number: int) -> None:
    """Puts an edge at the front of a cell's list."""
    edge = level.edges[number]
    level.cells[cell].first -= 1
    member = level.cells[cell].first
    length = len(level.listed.members)
    level.listed.members[member] = number
    level.listed.ends[member] = edge.start[0]
    level.listed.ends[member + length] = edge.start[1]
    level.listed.ends[member + 2 * length] = edge.end[0]
    level.listed.ends[member + 3 * length] = edge.end[1]
    level.listed.ends[member + 4 * length] = edge.one_way


@inlined
def _flip_crossed_corner(level: Level, edge: LevelEdge, row: int) -> None:
    """Flips `inside` in the first cell of a row whose corner is past a solid edge that crosses the row's top line."""
    y = level.rows.lines[row]
    if edge.one_way or not min(edge.start[1], edge.end[1]) <= y < max(edge.start[1], edge.end[1]):
        return
    x = _x_at(edge, y)
    width = len(level.columns.lines) - 1
    column = cell_along(level.columns, x)
    if level.columns.lines[column] < x:
        column += 1
    if column < width:
        cell = level.cells[row * width + column]
        cell.inside = not cell.inside


@Entry
def list_members(levels: Span[Level]) -> int:
    """Completes levels after `count_members`, and returns the most edges that one search of any of them can list."""
    max_found = 0
    for index in range(len(levels)):
        level = levels[index]
        for number in range(len(level.edges) - 1, -1, -1):  # backward, so that each list ends up in order
            edge = level.edges[number]
            edge.rank = 2 * number + 1  # the even ranks are for the edges of a patch
            level.reach = max(level.reach, abs(edge.start[0]), abs(edge.start[1]), abs(edge.end[0]), abs(edge.end[1]))
            top, bottom = _rows_of(level, edge)
            for row in range(top, bottom + 1):
                first, last = _cells_of(level, edge, row)
                for cell in range(first, last + 1):
                    _prepend_member(level, cell, number)
                _flip_crossed_corner(level, edge, row)
        width = len(level.columns.lines) - 1
        for first in range(0, len(level.cells) - 1, width):
            # A corner is in a solid if an odd number of edges cross its line to the left of it.
            for cell in range(first + 1, first + width):
                level.cells[cell].inside ^= level.cells[cell - 1].inside
            max_found = max(max_found, len(level.edges), level.cells[first + width].first - level.cells[first].first)
    return max_found


@Entry
def find_edges(levels: Span[Level], corners: Span[Vector], found: Span[Int32]) -> int:
    """Lists the edges that pass through some boxes, each a low and a high corner. It may list others, and repeat some.

    Returns their count, or `TOO_MANY` if it would have to test more of them than `found` has room for.
    """
    level = levels[0]
    count = 0
    room = len(found) - LANES
    for box in range(0, len(corners) if len(level.edges) else 0, 2):
        low = corners[box]
        high = corners[box + 1]
        left = cell_along(level.columns, low[0])
        right = cell_along(level.columns, high[0])
        for row in range(cell_along(level.rows, low[1]), cell_along(level.rows, high[1]) + 1):
            first, end = member_range(level, row, left, right)
            room -= end - first + 1
            if room < 0:
                return TOO_MANY
            count = list_members_in_box(level.listed, (first, end), low, high, found, count)
        if level.patch.added:
            room -= level.patch.added
            if room < 0:
                return TOO_MANY
            count = list_members_in_box(level.patch.listed, (0, level.patch.added), low, high, found, count)
    kept = 0
    for item in range(count):
        found[kept] = found[item]
        kept += not is_edge_removed(level, found[item])
    return kept
