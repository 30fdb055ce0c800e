"""Searches of a level's edges."""

import math

from sweptbox.kernels.geometry import MISS, ROUNDING, tolerance
from sweptbox.kernels.jit import inlined, kernel
from sweptbox.kernels.scratch import Scratch
from sweptbox.kernels.state import FARTHEST, LEVEL, Collider, Edge, Level, Ruler
from sweptbox.kernels.vectors import Vector, dot, greater, largest, lesser, with_part, zero

DEPTH = 8 * FARTHEST  # how far an edge reaches along z


@inlined
def locate(ruler: Ruler, coordinate: float) -> int:
    """The row or column that holds a coordinate; the first or last for one outside the grid."""
    mark = int(min(max((coordinate - ruler.lines[0]) * ruler.scale, 0.0), len(ruler.guide) - 2.0))
    low, high = int(ruler.guide[mark]), int(ruler.guide[mark + 1])
    while low < high:
        middle = (low + high + 1) >> 1
        if ruler.lines[middle] <= coordinate:
            low = middle
        else:
            high = middle - 1
    return low


@inlined
def _flat(vector: Vector) -> Vector:
    return with_part(vector, 2, 0.0) if len(vector) > 2 else vector


@inlined
def _turned(vector: Vector) -> Vector:
    """A quarter turn in the level's plane: from an edge's normal to its direction."""
    return with_part(with_part(zero(vector), 0, -vector[1]), 1, vector[0])


@inlined
def _as_collider(edge: Edge, solid: Collider) -> None:
    solid.centre, solid.extent = (edge.start + edge.end) * 0.5, abs(edge.end - edge.start) * 0.5
    solid.half = with_part(zero(edge.start), 1, edge.half_length)
    solid.axes[0], solid.axes[1] = edge.normal, _turned(edge.normal)
    if len(edge.start) > 2:
        solid.half, solid.extent = with_part(solid.half, 2, DEPTH), with_part(solid.extent, 2, DEPTH)
        solid.axes[2] = with_part(zero(edge.start), 2, 1.0)
    solid.radius, solid.slot, solid.one_way, solid.moves = 0.0, LEVEL, edge.one_way, False
    solid.rotated = edge.normal[0] * edge.normal[1] != 0


@inlined
def _take(edge: Edge, low: Vector, high: Vector, scratch: Scratch) -> None:
    if largest(greater(lesser(edge.start, edge.end) - high, low - greater(edge.start, edge.end))) <= 0:
        _as_collider(edge, scratch.solids[scratch.solid_count])
        scratch.solid_count += 1


@inlined
def gather_edges(level: Level, low: Vector, high: Vector, scratch: Scratch) -> None:
    """Adds the edges whose bounds meet a box to the nearby solids."""
    if len(level.edges) == 0:
        return
    low, high = _flat(low), _flat(high)
    left, right = locate(level.columns, low[0]), locate(level.columns, high[0])
    scratch.search += 1
    for row in range(locate(level.rows, low[1]), locate(level.rows, high[1]) + 1):
        first = row * (len(level.columns.lines) - 1)
        for member in range(level.cells[first + left].first, level.cells[first + right + 1].first):
            index = level.members[member]
            if scratch.seen[index] != scratch.search:
                scratch.seen[index] = scratch.search
                _take(level.edges[index], low, high, scratch)


@inlined
def _in_grid(level: Level, point: Vector) -> bool:
    columns, rows = level.columns.lines, level.rows.lines
    return columns[0] < point[0] < columns[len(columns) - 1] and rows[0] < point[1] < rows[len(rows) - 1]


@inlined
def _rounding(edge: Edge, point: Vector) -> float:
    return tolerance(dot(abs(edge.normal), abs(point) + abs(edge.start)))


@inlined
def _overhang(edge: Edge, point: Vector) -> float:
    """How far past the nearer end of an edge a point lies; negative between the ends."""
    direction = _turned(edge.normal)
    return max(dot(edge.start - point, direction), dot(point - edge.end, direction))


@kernel
def contains(level: Level, point: Vector) -> bool:
    """Whether a point is in a solid and not on its surface: counts crossings from the corner of its cell."""
    if len(level.edges) == 0 or not _in_grid(level, point):
        return False
    column, row = locate(level.columns, point[0]), locate(level.rows, point[1])
    cell = row * (len(level.columns.lines) - 1) + column
    corner = with_part(with_part(point, 0, level.columns.lines[column]), 1, level.rows.lines[row])
    across, inside = _turned(point - corner), level.cells[cell].inside
    for member in range(level.cells[cell].first, level.cells[cell + 1].first):
        edge = level.edges[level.members[member]]
        height = dot(point - edge.start, edge.normal)
        if abs(height) <= _rounding(edge, point) and not edge.one_way and _overhang(edge, point) <= _rounding(edge, point):
            return False
        straddles = (dot(edge.start - corner, across) > 0) != (dot(edge.end - corner, across) > 0)
        inside ^= straddles & ((height > 0) != (dot(corner - edge.start, edge.normal) > 0)) & (not edge.one_way)
    return inside


@kernel
def _is_sealed(level: Level, point: Vector, step: Vector, rounding: float) -> bool:
    """Whether a ray through a vertex has solid on both sides there."""
    across = _turned(step) / largest(abs(_flat(step)))
    cell = locate(level.rows, point[1]) * (len(level.columns.lines) - 1) + locate(level.columns, point[0])
    left = right = False
    for member in range(level.cells[cell].first, level.cells[cell + 1].first):
        edge = level.edges[level.members[member]]
        if abs(dot(point - edge.start, edge.normal)) > 2 * rounding or _overhang(edge, point) > 2 * rounding:
            continue
        if edge.one_way and dot(step, edge.normal) >= 0:
            continue
        one, other = dot(edge.start - point, across), dot(edge.end - point, across)
        if max(abs(one), abs(other)) <= 4 * rounding:  # the ray runs along it, and the solid is behind it
            one = other = -dot(edge.normal, across) * math.inf
        left, right = left or min(one, other) < -4 * rounding, right or max(one, other) > 4 * rounding
    return left and right


@inlined
def _meet(level: Level, edge: Edge, start: Vector, step: Vector, best: float) -> float:
    """The fraction at which a ray enters through an edge, if that is less than `best`."""
    closing, gap = -dot(step, edge.normal), dot(start - edge.start, edge.normal)
    if closing <= ROUNDING * dot(abs(step), abs(edge.normal)):
        return MISS
    rounding = _rounding(edge, start)
    fraction = 0.0 if gap <= rounding else min(gap / closing, 1.0)
    if gap < -rounding or gap > closing + rounding or fraction >= best:
        return MISS
    point = start + step * fraction
    overhang, rounding = _overhang(edge, point), tolerance(largest(abs(start) + abs(point)))
    if overhang < -rounding or (overhang <= rounding and _is_sealed(level, point, step, rounding)):
        return fraction
    return MISS


@inlined
def _next_line(ruler: Ruler, index: int, start: float, pace: float) -> float:
    """The fraction at which a ray leaves a row or column; `pace` is fractions per unit."""
    return (ruler.lines[index + (pace > 0)] - start) * pace if abs(pace) < math.inf else math.inf


@inlined
def cast_ray(level: Level, start: Vector, step: Vector) -> tuple[float, int]:
    """The fraction and the edge of a ray's first hit. It walks the cells, from where it enters the grid."""
    best, nearest = MISS, 0
    if len(level.edges) == 0:
        return best, nearest
    columns, rows = len(level.columns.lines) - 1, len(level.rows.lines) - 1
    x_pace, y_pace = 1 / step[0], 1 / step[1]
    column, row = locate(level.columns, start[0]), locate(level.rows, start[1])
    # From outside, the first or last row and column stand for all that lies beyond them.
    x_exit, y_exit = _next_line(level.columns, column, start[0], x_pace), _next_line(level.rows, row, start[1], y_pace)
    while True:
        cell = row * columns + column
        for member in range(level.cells[cell].first, level.cells[cell + 1].first):
            fraction = _meet(level, level.edges[level.members[member]], start, step, best)
            if fraction < best:
                best, nearest = fraction, level.members[member]
        if min(x_exit, y_exit) > min(best, 1.0):
            return best, nearest
        if x_exit < y_exit:
            column += 1 if x_pace > 0 else -1
            if not 0 <= column < columns:
                return best, nearest
            x_exit = _next_line(level.columns, column, start[0], x_pace)
        else:
            row += 1 if y_pace > 0 else -1
            if not 0 <= row < rows:
                return best, nearest
            y_exit = _next_line(level.rows, row, start[1], y_pace)
