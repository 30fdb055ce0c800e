"""Searches the grid of a level's edges, and loads edges and boxes as colliders.

The level lists its edges cell by cell, each in every cell that it passes. An item of that list is a member.
"""

from sweptbox.kernels.collision.box_tree import box_at, has_boxes, list_boxes_in_order, load_box
from sweptbox.kernels.collision.geometry import tolerance
from sweptbox.kernels.data.scratch import EdgeList, NearbySolids
from sweptbox.kernels.data.state import EDGE_DEPTH, IMMOVABLE, LEVEL, Collider, EdgeColumns, GridLines, Level, LevelEdge
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.lane_math import lanes_at_most
from sweptbox.runtime.lanes import LANES, keep, load
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.spans import is_in_sorted, sort
from sweptbox.runtime.vectors import dot, greater, largest, lesser, with_part, zero


@inlined
def cells_near(grid: GridLines, coordinate: float) -> tuple[int, int]:
    """Returns one row or column twice, or two neighbours, of which one holds a coordinate."""
    mark = int(min(max((coordinate - grid.origin) * grid.scale, 0.0), grid.last_mark))
    low = int(grid.guide[mark])
    high = int(grid.guide[mark + 1])
    while high - low > 1:
        middle = (low + high + 1) >> 1
        if grid.lines[middle] <= coordinate:
            low = middle
        else:
            high = middle - 1
    return low, high


@inlined
def cell_along(grid: GridLines, coordinate: float) -> int:
    """Returns the row or column that holds a coordinate; the first or last for one outside the grid."""
    low, high = cells_near(grid, coordinate)
    return high - ((low < high) & (coordinate < grid.lines[high]))  # the last choice, with no branch


@inlined
def cell_of(level: Level, row: int, column: int) -> int:
    return row * (len(level.columns.lines) - 1) + column


@inlined
def member_range(level: Level, row: int, left: int, right: int) -> tuple[int, int]:
    """Returns the range of `level.listed` for the cells `left` to `right` of a row, both included."""
    first = level.cells[cell_of(level, row, left)].first
    end = level.cells[cell_of(level, row, right) + 1].first
    return int(first), int(end)


@inlined
def edge_at(level: Level, number: int) -> LevelEdge:
    """Returns the edge of a number, from the shared level or from its patch."""
    return level.edges[number] if number < len(level.edges) else level.patch.edges[number - len(level.edges)]


@inlined
def is_edge_removed(level: Level, number: int) -> bool:
    """Returns whether an edit has removed an edge of the shared level."""
    return len(level.patch.removed) > 0 and is_in_sorted(level.patch.removed, len(level.patch.removed), number)


@inlined
def edge_precedes(level: Level, one: int, other: int) -> bool:
    """Returns whether an edge would come before another if the level were loaded anew. That settles ties."""
    return (edge_at(level, one).rank, one) < (edge_at(level, other).rank, other)


@inlined
def load_ends(listed: EdgeColumns, member: int, origin: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    """Loads eight edges, measured from `origin`: x and y of their starts, and of their ends."""
    column = len(listed.members)
    start_x = load(listed.ends, member) - origin[0]
    start_y = load(listed.ends, member + column) - origin[1]
    end_x = load(listed.ends, member + 2 * column) - origin[0]
    end_y = load(listed.ends, member + 3 * column) - origin[1]
    return start_x, start_y, end_x, end_y


@inlined
def solid_lanes(listed: EdgeColumns, member: int) -> int:
    """Returns a bit for each of eight edges, which is set unless the edge is one-way."""
    return lanes_at_most(load(listed.ends, member + 4 * len(listed.members)), 0.0)


@inlined
def crossing_gaps(listed: EdgeColumns, member: int, start: Vector, step: Vector, either_way: bool) -> Vector:
    """Tests a line segment against eight edges. The result is below zero for those that it crosses from their front.

    With `either_way`, crossings from behind count too. The result is an area, and `area_tolerance` is its rounding.
    """
    x0, y0, x1, y1 = load_ends(listed, member, start)
    # Two segments cross if each has an end on each side of the other's line. These four areas then have one sign.
    edge_start = x0 * step[1] - y0 * step[0]
    edge_end = y1 * step[0] - x1 * step[1]
    own_start = x0 * y1 - y0 * x1
    own_end = edge_start + edge_end - own_start
    from_front = greater(greater(edge_start, edge_end), greater(own_start, own_end))
    if not either_way:
        return from_front
    from_behind = -lesser(lesser(edge_start, edge_end), lesser(own_start, own_end))
    return lesser(from_front, from_behind)


@inlined
def area_tolerance(level: Level, magnitude: float) -> float:
    """Returns how near to zero `crossing_gaps` may be for a touch, if the segment's coordinates are within a magnitude.

    Further from zero, each end is many tolerances from the other segment's line.
    """
    span = magnitude + level.reach + 1  # the grid's outer lines are up to 1 beyond its reach
    return 32 * tolerance(span) * span


@inlined
def list_members_in_box(
    listed: EdgeColumns, members: tuple[int, int], low: Vector, high: Vector, met: Span[Int32], count: int
) -> int:
    """Appends the edges of a range of members whose bounds meet a box. Returns the new count."""
    member, end = members
    size = high - low
    while True:  # once even if there is nothing, which is faster than a test
        x0, y0, x1, y1 = load_ends(listed, member, low)
        across = greater(lesser(x0, x1) - size[0], -greater(x0, x1))
        down = greater(lesser(y0, y1) - size[1], -greater(y0, y1))
        count = keep(greater(across, down), listed.members, member, end, met, count)
        member += LANES
        if member >= end:
            return count


@inlined
def without_z(vector: Vector) -> Vector:
    return with_part(vector, 2, 0.0) if len(vector) > 2 else vector


@inlined
def quarter_turn(vector: Vector) -> Vector:
    """Rotates a vector by a quarter turn in the level's plane: from an edge's normal to its direction."""
    return with_part(with_part(zero(vector), 0, -vector[1]), 1, vector[0])


@kernel
def _apply_patch(level: Level, low: Vector, high: Vector, met: Span[Int32], count: int) -> int:
    """Turns a sorted list of the shared level's edges in a box into the edited level's. Returns its count."""
    kept = 0
    for item in range(count):
        if not is_edge_removed(level, met[item]):
            met[kept] = met[item]
            kept += 1
    count = list_members_in_box(level.patch.listed, (0, level.patch.added), low, high, met, kept)
    for item in range(kept, count):
        number = met[item]
        place = item
        while place > 0 and edge_precedes(level, number, met[place - 1]):
            met[place] = met[place - 1]
            place -= 1
        met[place] = number
    return count


@inlined
def list_edges_in_box(level: Level, centre: Vector, extent: Vector, listed: EdgeList) -> int:
    """Lists the edges that meet a box, and some that nearly do, each once and in order. Returns how many."""
    if len(level.edges) == 0:
        return 0
    seen = listed.seen
    met = listed.items
    search = listed.search + 1
    listed.search = search
    low = centre - extent
    high = centre + extent
    left = cell_along(level.columns, low[0])
    right = cell_along(level.columns, high[0])
    top = cell_along(level.rows, low[1])
    bottom = cell_along(level.rows, high[1])
    count = 0
    for row in range(top, bottom + 1):
        end = list_members_in_box(level.listed, member_range(level, row, left, right), low, high, met, count)
        for item in range(count, end):
            edge = met[item]
            met[count] = edge
            # Counted rather than branched on, since whether an earlier cell had it is as good as random.
            count += seen[edge] != search
            seen[edge] = search
    sort(met, 0, count)
    return _apply_patch(level, low, high, met, count) if len(level.patch.edges) else count


@inlined
def edge_bounds_meet(edge: LevelEdge, centre: Vector, extent: Vector) -> bool:
    """Returns whether an edge's bounds meet a box, along x and y."""
    gaps = greater(lesser(edge.start, edge.end) - centre, centre - greater(edge.start, edge.end)) - extent
    return max(gaps[0], gaps[1]) <= 0


@inlined
def edge_bounds(edge: LevelEdge) -> tuple[Vector, Vector]:
    """Returns the centre and the half size of an edge's bounding box."""
    half = abs(edge.end - edge.start) * 0.5
    if len(half) > 2:
        half = with_part(half, 2, EDGE_DEPTH)
    return (edge.start + edge.end) * 0.5, half


@inlined
def load_edge(edge: LevelEdge, centre: Vector, extent: Vector, solid: Collider) -> bool:
    """Writes an edge to `solid`, and returns whether it meets a box."""
    middle, half = edge_bounds(edge)
    solid.centre = middle
    solid.extent = half
    solid.half = half
    solid.axes[0] = edge.normal
    solid.radius = 0.0
    solid.slot = LEVEL
    solid.weight = IMMOVABLE
    solid.one_way = edge.one_way
    solid.moves = False
    solid.rotated = edge.normal[0] * edge.normal[1] != 0
    meets = edge_bounds_meet(edge, centre, extent)
    if solid.rotated:
        solid.half = with_part(with_part(half, 0, 0.0), 1, edge.half_length)
        solid.axes[1] = quarter_turn(edge.normal)
        if len(half) > 2:
            solid.axes[2] = with_part(zero(half), 2, 1.0)
        distance = abs(dot(centre - edge.start, edge.normal))
        meets &= distance <= dot(extent, abs(edge.normal)) + edge_tolerance(edge, centre)
    return meets


@kernel
def gather_level_solids(level: Level, centre: Vector, extent: Vector, nearby: NearbySolids) -> None:
    """Replaces the nearby solids by the level's edges that meet a region, and then its boxes that do."""
    count = 0  # a solid that is not counted is overwritten by the next
    extent = extent + 4 * tolerance(largest(abs(centre) + extent))
    for item in range(list_edges_in_box(level, centre, extent, nearby.edges)):
        count += load_edge(edge_at(level, nearby.edges.items[item]), centre, extent, nearby.solids[count])
    if has_boxes(level, centre):
        for item in range(list_boxes_in_order(level, centre, extent, nearby.edges.items, 0)):
            count += load_box(box_at(level, nearby.edges.items[item]), centre, extent, nearby.solids[count])
    nearby.count = count


@inlined
def edge_tolerance(edge: LevelEdge, point: Vector) -> float:
    """Returns the rounding error of a point's distance from an edge."""
    return tolerance(dot(abs(edge.normal), abs(point) + abs(edge.start)))


@inlined
def edge_overhang(edge: LevelEdge, point: Vector) -> float:
    """Returns how far past the nearer end of an edge a point lies; negative between the ends."""
    direction = quarter_turn(edge.normal)
    return max(dot(edge.start - point, direction), dot(point - edge.end, direction))


@inlined
def edges_at_point(level: Level, point: Vector) -> tuple[int, int]:
    """Returns a range of places for `edge_in_place`, which has every edge that passes through a point."""
    column = cell_along(level.columns, point[0])
    first, end = member_range(level, cell_along(level.rows, point[1]), column, column)
    return first - level.patch.added, end


@inlined
def edge_in_place(level: Level, first: int, place: int) -> int:
    """Returns the edge at a place of such a range, which begins with the patch; or -1 if it was removed."""
    if place - first < level.patch.added:
        return len(level.edges) + place - first
    return -1 if is_edge_removed(level, level.listed.members[place]) else level.listed.members[place]
