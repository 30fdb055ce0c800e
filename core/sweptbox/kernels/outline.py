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
def _run(level: Level, row: int, left: int, right: int) -> tuple[int, int, int, int]:
    """The edges in some cells of a row, each once: how many, and what `_member` needs to find them."""
    first = row * (len(level.columns.lines) - 1)
    begun, carried = level.cells[first + left].begun, level.cells[first + left].carried
    entering = level.cells[first + left + 1].carried - carried
    return entering + level.cells[first + right + 1].begun - begun, entering, carried, begun - entering


@inlined
def _member(level: Level, run: tuple[int, int, int, int], item: int) -> int:
    return level.members[item + (run[2] if item < run[1] else run[3])]


@inlined
def _flat(vector: Vector) -> Vector:
    return with_part(vector, 2, 0.0) if len(vector) > 2 else vector


@inlined
def _turned(vector: Vector) -> Vector:
    """A quarter turn in the level's plane: from an edge's normal to its direction."""
    return with_part(with_part(zero(vector), 0, -vector[1]), 1, vector[0])


@inlined
def _as_collider(edge: Edge, solid: Collider) -> None:
    centre, extent = (edge.start + edge.end) * 0.5, abs(edge.end - edge.start) * 0.5
    extent = with_part(extent, 2, DEPTH) if len(extent) > 2 else extent
    solid.centre, solid.extent, solid.half, solid.axes[0] = centre, extent, extent, edge.normal
    solid.radius, solid.slot, solid.one_way, solid.moves = 0.0, LEVEL, edge.one_way, False
    solid.rotated = edge.normal[0] * edge.normal[1] != 0
    if solid.rotated:
        solid.half, solid.axes[1] = with_part(with_part(extent, 0, 0.0), 1, edge.half_length), _turned(edge.normal)
        if len(extent) > 2:
            solid.axes[2] = with_part(zero(extent), 2, 1.0)


@inlined
def gather_edges(level: Level, low: Vector, high: Vector, scratch: Scratch) -> None:
    """Makes the edges whose bounds meet a box the nearby solids."""
    edges, seen, met, count, search = level.edges, scratch.seen, scratch.met, 0, scratch.search + 1
    if len(edges):
        low, high = _flat(low), _flat(high)
        left, right = locate(level.columns, low[0]), locate(level.columns, high[0])
        for row in range(locate(level.rows, low[1]), locate(level.rows, high[1]) + 1):
            run = _run(level, row, left, right)
            for item in range(run[0]):
                # Counted rather than branched on, since whether it meets the box is as good as random.
                met[count] = index = _member(level, run, item)
                edge = edges[index]
                gap = largest(greater(lesser(edge.start, edge.end) - high, low - greater(edge.start, edge.end)))
                count += (gap <= 0) & (seen[index] != search)
                seen[index] = search
    for item in range(count):
        _as_collider(edges[met[item]], scratch.solids[item])
    scratch.solid_count, scratch.search = count, search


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


@inlined
def contains(level: Level, point: Vector) -> bool:
    """Whether a point is in a solid and not on its surface: counts crossings from the corner of its cell."""
    if len(level.edges) == 0 or not _in_grid(level, point):
        return False
    column, row = locate(level.columns, point[0]), locate(level.rows, point[1])
    cell, run = level.cells[row * (len(level.columns.lines) - 1) + column], _run(level, row, column, column)
    corner = with_part(with_part(point, 0, level.columns.lines[column]), 1, level.rows.lines[row])
    across, inside = _turned(point - corner), cell.inside
    for item in range(run[0]):
        edge = level.edges[_member(level, run, item)]
        height, rounding = dot(point - edge.start, edge.normal), _rounding(edge, point)
        if abs(height) <= rounding and not edge.one_way and _overhang(edge, point) <= rounding:
            return False
        straddles = (dot(edge.start - corner, across) > 0) != (dot(edge.end - corner, across) > 0)
        inside ^= straddles & ((height > 0) != (dot(corner - edge.start, edge.normal) > 0)) & (not edge.one_way)
    return inside


@kernel
def _is_sealed(level: Level, point: Vector, step: Vector, rounding: float) -> bool:
    """Whether a ray through a vertex has solid on both sides there."""
    across = _turned(step) / largest(abs(_flat(step)))
    column = locate(level.columns, point[0])
    run = _run(level, locate(level.rows, point[1]), column, column)
    left = right = False
    for item in range(run[0]):
        edge = level.edges[_member(level, run, item)]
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
def cast_ray(level: Level, start: Vector, step: Vector) -> tuple[float, int]:
    """The fraction and the edge of a ray's first hit. It walks the rows, and in each the cells that the ray passes."""
    best, nearest, edges, lines = MISS, 0, level.edges, level.rows.lines
    if len(edges) == 0:
        return best, nearest
    across = _turned(step)
    rounding = 4 * tolerance(largest(abs(start) + abs(step))) + ROUNDING * level.reach
    middle, slack = dot(start, across), rounding * largest(abs(across))
    row, last_row = locate(level.rows, start[1]), locate(level.rows, start[1] + step[1])
    column, pace, downward = locate(level.columns, start[0]), 1 / step[1], step[1] > 0
    while True:
        leaves = 1.0 if row == last_row else (lines[row + downward] - start[1]) * pace
        next_column = locate(level.columns, start[0] + step[0] * leaves)
        run = _run(level, row, min(column, next_column), max(column, next_column))
        for item in range(run[0]):
            index = _member(level, run, item)
            edge = edges[index]
            # The ends of an edge that faces the ray, and lies across its line, are on these sides of it.
            if max(middle - dot(edge.start, across), dot(edge.end, across) - middle) <= slack:
                fraction = _meet(level, edge, start, step, best)
                if fraction < best:
                    best, nearest = fraction, index
        if row == last_row or best < leaves:
            return best, nearest
        row, column = row + 2 * downward - 1, next_column
