"""Searches of a level's edges."""

from sweptbox.kernels.collision.geometry import overlaps, tolerance
from sweptbox.kernels.data.scratch import EdgeList, Nearby
from sweptbox.kernels.data.state import FARTHEST, IMMOVABLE, LEVEL, Collider, Edge, Level, Ruler
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.lanes import LANES, keep, load
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.vectors import dot, greater, largest, lesser, with_part, zero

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
def cell_of(level: Level, row: int, column: int) -> int:
    return row * (len(level.columns.lines) - 1) + column


@inlined
def members_of(level: Level, row: int, left: int, right: int) -> tuple[int, int]:
    """The range of members in some cells of a row. An edge is a member of each cell that it passes."""
    return int(level.cells[cell_of(level, row, left)].first), int(level.cells[cell_of(level, row, right) + 1].first)


@inlined
def load_ends(level: Level, member: int, origin: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    """Loads eight edges, measured from `origin`: x and y of their starts, and of their ends."""
    ends, column, x, y = level.ends, len(level.members), origin[0], origin[1]
    starts = load(ends, member) - x, load(ends, member + column) - y
    return starts[0], starts[1], load(ends, member + 2 * column) - x, load(ends, member + 3 * column) - y


@inlined
def _list_between(
    level: Level, members: tuple[int, int], low: Vector, high: Vector, met: Span[Int32], count: int
) -> int:
    """Adds the members whose bounds meet the box between two corners, and gives the new count."""
    (member, end), size = members, high - low
    while True:  # once even if there is nothing, which is faster than asking
        x0, y0, x1, y1 = load_ends(level, member, low)
        across = greater(lesser(x0, x1) - size[0], -greater(x0, x1))
        down = greater(lesser(y0, y1) - size[1], -greater(y0, y1))
        count, member = keep(greater(across, down), level.members, member, end, met, count), member + LANES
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
def list_edges_in_box(level: Level, centre: Vector, extent: Vector, listed: EdgeList) -> int:
    """Lists the edges that meet a box, and some that nearly do, each once."""
    seen, met, count, search = listed.seen, listed.items, 0, listed.search + 1
    if len(level.edges):
        low, high, listed.search = centre - extent, centre + extent, search
        left, right = locate(level.columns, low[0]), locate(level.columns, high[0])
        for row in range(locate(level.rows, low[1]), locate(level.rows, high[1]) + 1):
            for item in range(count, _list_between(level, members_of(level, row, left, right), low, high, met, count)):
                # Counted rather than branched on, since whether an earlier cell had it is as good as random.
                met[count] = edge = met[item]
                count += seen[edge] != search
                seen[edge] = search
    return count


@inlined
def bounds_meet(edge: Edge, centre: Vector, extent: Vector) -> bool:
    gaps = greater(lesser(edge.start, edge.end) - centre, centre - greater(edge.start, edge.end)) - extent
    return max(gaps[0], gaps[1]) <= 0


@inlined
def bounds_of(edge: Edge) -> tuple[Vector, Vector]:
    """The centre and the half size of an edge's bounding box."""
    half = abs(edge.end - edge.start) * 0.5
    return (edge.start + edge.end) * 0.5, with_part(half, 2, DEPTH) if len(half) > 2 else half


@inlined
def take_edge(edge: Edge, centre: Vector, extent: Vector, solid: Collider) -> bool:
    """Writes an edge as a solid, and says whether it meets a box."""
    middle, half = bounds_of(edge)
    solid.centre, solid.extent, solid.half, solid.axes[0] = middle, half, half, edge.normal
    solid.radius, solid.slot, solid.weight, solid.one_way, solid.moves = 0.0, LEVEL, IMMOVABLE, edge.one_way, False
    solid.rotated = edge.normal[0] * edge.normal[1] != 0
    meets = bounds_meet(edge, centre, extent)
    if solid.rotated:
        solid.half, solid.axes[1] = with_part(with_part(half, 0, 0.0), 1, edge.half_length), turned(edge.normal)
        if len(half) > 2:
            solid.axes[2] = with_part(zero(half), 2, 1.0)
        meets &= abs(dot(centre - edge.start, edge.normal)) <= dot(extent, abs(edge.normal)) + rounding_at(edge, centre)
    return meets


@kernel
def gather_edges(level: Level, centre: Vector, extent: Vector, nearby: Nearby) -> None:
    """Makes the edges that meet a box the nearby solids."""
    count, extent = 0, extent + 4 * tolerance(largest(abs(centre) + extent))
    for item in range(list_edges_in_box(level, centre, extent, nearby.edges)):
        count += take_edge(level.edges[nearby.edges.items[item]], centre, extent, nearby.solids[count])
    nearby.count = count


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
    """Adds the edges that may cross the line from a point to its cell's corner, or touch it. Gives the new count."""
    (member, end), way = members_of(level, row, column, column), _corner(level, row, column, point) - point
    x, y, margin = way[0], way[1], 8 * tolerance(level.reach)
    while True:  # once even if there is nothing, which is faster than asking
        x0, y0, x1, y1 = load_ends(level, member, point)
        start_side, end_side, height = y0 * x - x0 * y, y1 * x - x1 * y, y0 * (x1 - x0) - x0 * (y1 - y0)
        beside = greater(lesser(start_side, end_side), -greater(start_side, end_side)) - margin * (abs(x) + abs(y))
        far_height = height + end_side - start_side
        along = (
            greater(lesser(height, far_height), -greater(height, far_height)) - (abs(x1 - x0) + abs(y1 - y0)) * margin
        )
        count, member = keep(greater(beside, along), level.members, member, end, met, count), member + LANES
        if member >= end:
            return count


@inlined
def is_inside(level: Level, row: int, column: int, point: Vector, met: Span[Int32], first: int, end: int) -> bool:
    """Whether a point is in a solid, by counting the listed edges between it and its cell's corner."""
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


@kernel
def contains(level: Level, point: Vector, met: Span[Int32]) -> bool:
    """Whether a point is in a solid and not on its surface."""
    if len(level.edges) == 0:
        return False
    column, row = locate(level.columns, point[0]), locate(level.rows, point[1])
    return is_inside(level, row, column, point, met, 0, list_edges_to_corner(level, row, column, point, met, 0))


@kernel
def overlaps_level(level: Level, nearby: Nearby, shape: Collider) -> bool:
    """Whether a shape is in the level's solids, wholly or in part."""
    if largest(shape.extent) > 0:
        gather_edges(level, shape.centre, shape.extent, nearby)
        for index in range(nearby.count):
            if not nearby.solids[index].one_way and overlaps(shape, shape.centre, nearby.solids[index]):
                return True
    return contains(level, shape.centre, nearby.edges.items)
