"""Traces the borders of the solid cells in grids of tiles."""

from sweptbox.runtime.jit import Entry, inlined
from sweptbox.runtime.layouts import Int8, Span

# What a cell holds. A `ONE_WAY` cell is only its top side.
EMPTY, SOLID, ONE_WAY = range(3)
# The kinds of border, in the order that a level keeps its edges in.
HORIZONTAL, VERTICAL, TOPS = range(3)

GridShape = tuple[int, int, int]  # the index of a grid's first cell, its rows, and its columns


@inlined
def _count_at(cells: Span[Int8], shape: GridShape, row: int, column: int, content: int) -> int:
    """Returns 1 if a cell holds `content`, and 0 if it does not or is outside the grid."""
    first, rows, columns = shape
    if 0 <= row < rows and 0 <= column < columns:
        return int(cells[first + row * columns + column] == content)
    return 0


@inlined
def _direction(cells: Span[Int8], shape: GridShape, border: int, line: int, step: int) -> int:
    """Returns which way the outline runs along one cell of a grid line: 1 forward, -1 backward, or 0 for no edge."""
    if border == HORIZONTAL:
        return _count_at(cells, shape, line, step, SOLID) - _count_at(cells, shape, line - 1, step, SOLID)
    if border == VERTICAL:
        return _count_at(cells, shape, step, line - 1, SOLID) - _count_at(cells, shape, step, line, SOLID)
    return _count_at(cells, shape, line, step, ONE_WAY)


@inlined
def _trace_border(
    cells: Span[Int8], shape: GridShape, border: int, ends: Span[float], one_way: Span[bool], count: int
) -> int:
    """Appends an edge for each run of one direction along each grid line, and returns the new count of edges."""
    _, rows, columns = shape
    lines, steps = (columns, rows) if border == VERTICAL else (rows, columns)
    along = int(border == VERTICAL)  # the axis along which the edges run
    for line in range(lines + 1):
        run_direction = 0
        run_start = 0
        for step in range(steps + 1):
            direction = _direction(cells, shape, border, line, step)
            if direction == run_direction:
                continue
            if run_direction != 0:
                if count < len(one_way):
                    start, end = (run_start, step) if run_direction > 0 else (step, run_start)
                    ends[4 * count + along] = start
                    ends[4 * count + 2 + along] = end
                    ends[4 * count + 1 - along] = line
                    ends[4 * count + 3 - along] = line
                    one_way[count] = border == TOPS
                count += 1
            run_direction = direction
            run_start = step
    return count


@Entry
def trace_outlines(
    cells: Span[Int8], rows: int, columns: int, ends: Span[float], one_way: Span[bool], counts: Span[int]
) -> int:
    """Outlines one grid for each item of `counts`, stores its number of edges there, and returns their sum.

    An edge is x0, y0, x1, y1 in `ends`, measured in cells. Edges that `one_way` has no room for are only counted.
    """
    count = 0
    for grid in range(len(counts)):
        before = count
        for border in range(TOPS + 1):
            count = _trace_border(cells, (grid * rows * columns, rows, columns), border, ends, one_way, count)
        counts[grid] = count - before
    return count
