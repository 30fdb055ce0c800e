"""Searches of a level's edges."""

from sweptbox.kernels.geometry import tolerance
from sweptbox.kernels.jit import inlined
from sweptbox.kernels.lanes import LANES, keep, load
from sweptbox.kernels.records import Int32, Span
from sweptbox.kernels.scratch import Scratch
from sweptbox.kernels.state import FARTHEST, LEVEL, Collider, Edge, Level, Ruler
from sweptbox.kernels.vectors import Vector, dot, greater, largest, lesser, with_part, zero

DEPTH = 8 * FARTHEST  # how far an edge reaches along z


@inlined
def locate(ruler: Ruler, coordinate: float) -> int:
    """The row or column that holds a coordinate; the first or last for one outside the grid."""
    mark = int(min(max((coordinate - ruler.origin) * ruler.scale, 0.0), ruler.last_mark))
    low, high = int(ruler.guide[mark]), int(ruler.guide[mark + 1])
    while high - low > 1:
        middle = (low + high + 1) >> 1
        if ruler.lines[middle] <= coordinate:
            low = middle
        else:
            high = middle - 1
    return high - ((low < high) & (coordinate < ruler.lines[high]))


@inlined
def _gaps(level: Level, first: int, one: Vector, other: Vector, rounding: float) -> Vector:
    """Above zero for each member that is out of the box between two corners, or that a ray cannot enter through.

    It is a ray from `one` to `other` if `rounding` is given, and otherwise a box.
    """
    ends, column = level.ends, len(level.members)
    x0, y0 = load(ends, first) - one[0], load(ends, first + column) - one[1]
    x1, y1 = load(ends, first + 2 * column) - one[0], load(ends, first + 3 * column) - one[1]
    x, y = other[0], other[1]
    if rounding == 0:
        return greater(greater(lesser(x0, x1) - x, -greater(x0, x1)), greater(lesser(y0, y1) - y, -greater(y0, y1)))
    # An edge that faces the ray has its ends on these sides of the ray's line, and the ray's ends on these of its own.
    start_side, end_side = y0 * x - x0 * y, y1 * x - x1 * y
    height = y0 * (x1 - x0) - x0 * (y1 - y0)  # of the ray's start above the edge, times the edge's length
    beside = greater(-start_side, end_side) - rounding * (abs(x) + abs(y))
    along = greater(-height, height + end_side - start_side) - (abs(x1 - x0) + abs(y1 - y0)) * rounding
    return greater(beside, along)


@inlined
def cell_of(level: Level, row: int, column: int) -> int:
    return row * (len(level.columns.lines) - 1) + column


@inlined
def list_edges(
    level: Level,
    row: int,
    left: int,
    right: int,
    origin: Vector,
    span: Vector,
    rounding: float,
    met: Span[Int32],
    count: int,
) -> int:
    """Adds the edges that pass `_gaps`, once for each of some cells of a row that they are in, and gives the count."""
    member, end = level.cells[cell_of(level, row, left)].first, level.cells[cell_of(level, row, right) + 1].first
    while True:  # once even if there is nothing, which is faster than asking
        count = keep(_gaps(level, member, origin, span, rounding), level.members, member, end, met, count)
        member += LANES
        if member >= end:
            return count


@inlined
def flat(vector: Vector) -> Vector:
    return with_part(vector, 2, 0.0) if len(vector) > 2 else vector


@inlined
def turned(vector: Vector) -> Vector:
    """A quarter turn in the level's plane: from an edge's normal to its direction."""
    return with_part(with_part(zero(vector), 0, -vector[1]), 1, vector[0])


@inlined
def list_edges_in_box(level: Level, centre: Vector, extent: Vector, scratch: Scratch) -> int:
    """Lists in `scratch.met` the edges that meet a box, and some that nearly do, each once."""
    seen, met, count, search = scratch.seen, scratch.met, 0, scratch.search + 1
    if len(level.edges):
        low, high, scratch.search = centre - extent, centre + extent, search
        left, right = locate(level.columns, low[0]), locate(level.columns, high[0])
        for row in range(locate(level.rows, low[1]), locate(level.rows, high[1]) + 1):
            for item in range(count, list_edges(level, row, left, right, low, high - low, 0.0, met, count)):
                # Counted rather than branched on, since whether an earlier cell had it is as good as random.
                met[count] = edge = met[item]
                count += seen[edge] != search
                seen[edge] = search
    return count


@inlined
def take_edge(edge: Edge, centre: Vector, extent: Vector, solid: Collider) -> bool:
    """Writes an edge as a solid, and says whether it meets a box."""
    middle, half = (edge.start + edge.end) * 0.5, abs(edge.end - edge.start) * 0.5
    half = with_part(half, 2, DEPTH) if len(half) > 2 else half
    solid.centre, solid.extent, solid.half, solid.axes[0] = middle, half, half, edge.normal
    solid.radius, solid.slot, solid.one_way, solid.moves = 0.0, LEVEL, edge.one_way, False
    solid.rotated = edge.normal[0] * edge.normal[1] != 0
    meets = (
        largest(flat(greater(lesser(edge.start, edge.end) - centre, centre - greater(edge.start, edge.end)) - extent))
        <= 0
    )
    if solid.rotated:
        solid.half, solid.axes[1] = with_part(with_part(half, 0, 0.0), 1, edge.half_length), turned(edge.normal)
        if len(half) > 2:
            solid.axes[2] = with_part(zero(half), 2, 1.0)
        meets &= abs(dot(centre - edge.start, edge.normal)) <= dot(extent, abs(edge.normal)) + rounding_at(edge, centre)
    return meets


@inlined
def gather_edges(level: Level, centre: Vector, extent: Vector, scratch: Scratch) -> None:
    """Makes the edges that meet a box the nearby solids."""
    count = 0
    for item in range(list_edges_in_box(level, centre, extent, scratch)):
        count += take_edge(level.edges[scratch.met[item]], centre, extent, scratch.solids[count])
    scratch.solid_count = count


@inlined
def _in_grid(level: Level, point: Vector) -> bool:
    columns, rows = level.columns.lines, level.rows.lines
    return columns[0] < point[0] < columns[len(columns) - 1] and rows[0] < point[1] < rows[len(rows) - 1]


@inlined
def rounding_at(edge: Edge, point: Vector) -> float:
    return tolerance(dot(abs(edge.normal), abs(point) + abs(edge.start)))


@inlined
def overhang_of(edge: Edge, point: Vector) -> float:
    """How far past the nearer end of an edge a point lies; negative between the ends."""
    direction = turned(edge.normal)
    return max(dot(edge.start - point, direction), dot(point - edge.end, direction))


@inlined
def _corner(level: Level, row: int, column: int, like: Vector) -> Vector:
    return with_part(with_part(like, 0, level.columns.lines[column]), 1, level.rows.lines[row])


@inlined
def list_edges_to_corner(level: Level, row: int, column: int, point: Vector, met: Span[Int32], count: int) -> int:
    corner, margin = _corner(level, row, column, point), 4 * tolerance(level.reach)
    return list_edges(level, row, column, column, corner - margin, point - corner + 2 * margin, 0.0, met, count)


@inlined
def is_inside(level: Level, row: int, column: int, point: Vector, met: Span[Int32], first: int, end: int) -> bool:
    """Counts crossings from the corner of a point's cell, among the edges that were listed for it."""
    corner = _corner(level, row, column, point)
    across, inside, touches = turned(point - corner), level.cells[cell_of(level, row, column)].inside, False
    for item in range(first, end):
        edge = level.edges[met[item]]
        height, rounding = dot(point - edge.start, edge.normal), rounding_at(edge, point)
        if abs(height) <= rounding:
            touches |= not edge.one_way and overhang_of(edge, point) <= rounding
        straddles = (dot(edge.start - corner, across) > 0) != (dot(edge.end - corner, across) > 0)
        inside ^= straddles & ((height > 0) != (dot(corner - edge.start, edge.normal) > 0)) & (not edge.one_way)
    return _in_grid(level, point) & inside & (not touches)


@inlined
def contains(level: Level, point: Vector, met: Span[Int32]) -> bool:
    """Whether a point is in a solid and not on its surface."""
    if len(level.edges) == 0:
        return False
    column, row = locate(level.columns, point[0]), locate(level.rows, point[1])
    return is_inside(level, row, column, point, met, 0, list_edges_to_corner(level, row, column, point, met, 0))
