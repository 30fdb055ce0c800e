"""Casts a fan at the level. See `fan.py`."""

from sweptbox.kernels.collision.box_tree import FIRST_BOX, has_boxes
from sweptbox.kernels.collision.containment import level_contains
from sweptbox.kernels.collision.geometry import MISS
from sweptbox.kernels.collision.level_index import (
    cell_along,
    edge_at,
    edge_overhang,
    edge_tolerance,
    load_ends,
    member_range,
)
from sweptbox.kernels.collision.level_rays import trace_rays
from sweptbox.kernels.data.scratch import SPARE_EDGES, EdgeList, RayBundle, TracedRay
from sweptbox.kernels.data.state import LEVEL, NOBODY, EdgeColumns, Level, LevelEdge
from sweptbox.kernels.sensors.edges import keep_new_edges
from sweptbox.kernels.sensors.fan import ONE_WAY_LEVEL, Fan, load_axis, margin_of_doubt, reach_of, step_of
from sweptbox.kernels.sensors.fan_boxes import cast_at_level_boxes
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.lane_math import store
from sweptbox.runtime.lanes import LANES, keep, load
from sweptbox.runtime.layouts import Int32, Span
from sweptbox.runtime.vectors import choose, dot, greater, largest, lesser, zero

# Costs, in members of the level's grid that could be gathered in the same time
TRACED_RAY_COST = 20
ROW_COST = 3  # of a row of the grid, besides its members
TOO_MANY = -1  # in place of a count


@inlined
def _list_facing(
    listed: EdgeColumns, members: tuple[int, int], fan: Fan, margin: float, met: Span[Int32], count: int
) -> int:
    """Appends the edges of a range of members that are in a fan's box and may face it. Returns the new count."""
    member, end = members
    low = fan.low - fan.start - margin
    high = fan.high - fan.start + margin
    while True:  # once even if there is nothing, which is faster than a test
        x0, y0, x1, y1 = load_ends(listed, member, fan.start)
        across = greater(lesser(x0, x1) - high[0], -greater(x0, x1) + low[0])
        down = greater(lesser(y0, y1) - high[1], -greater(y0, y1) + low[1])
        behind = x0 * (y1 - y0) - y0 * (x1 - x0) - (abs(x1 - x0) + abs(y1 - y0)) * margin
        count = keep(greater(greater(across, down), behind), listed.members, member, end, met, count)
        member += LANES
        if member >= end:
            return count


@inlined
def _gather_edges(level: Level, edges: EdgeList, fan: Fan) -> int:
    """Lists the edges that a fan may hit, each once. Returns their count, or TOO_MANY if tracing is quicker."""
    met = edges.items
    margin = margin_of_doubt(largest(abs(fan.start)) + reach_of(fan) + level.reach)
    top = cell_along(level.rows, fan.low[1] - margin)
    bottom = cell_along(level.rows, fan.high[1] + margin)
    left = cell_along(level.columns, fan.low[0] - margin)
    right = cell_along(level.columns, fan.high[0] + margin)
    members_per_row = (right - left + 1) * len(level.listed.members) / len(level.cells)  # on average
    if (bottom - top + 1) * (ROW_COST + members_per_row) + level.patch.added > TRACED_RAY_COST * fan.count:
        return TOO_MANY

    count = 0
    for row in range(top, bottom + 1):
        first, end = member_range(level, row, left, right)
        if count + end - first > SPARE_EDGES:
            return TOO_MANY
        count = _list_facing(level.listed, (first, end), fan, margin, met, count)
    edges.search += 1
    kept = keep_new_edges(level, edges, 0, count)
    if level.patch.added:
        kept = _list_facing(level.patch.listed, (0, level.patch.added), fan, margin, met, kept)
    return kept


@inlined
def _cast_at_edge(fan: Fan, edge: LevelEdge, gap: float, scale: float, margin: float) -> None:
    """Makes an edge the hit of the rays that may meet it sooner than any other so far.

    The fan's start is `gap` in front of the edge. `scale` is at most one over the length of any ray.
    """
    steps = fan.steps
    fractions = fan.fractions
    hits = fan.hits
    doubts = fan.doubts
    inward = -edge.normal
    to_start = (edge.start - fan.start) * scale
    to_end = (edge.end - fan.start) * scale
    hit = float(ONE_WAY_LEVEL if edge.one_way else LEVEL)
    for first in range(0, fan.count, LANES):
        x = load_axis(steps, 0, first)
        y = load_axis(steps, 1, first)
        closing = x * inward[0] + y * inward[1]
        gaps = zero(x) + gap
        # How far a ray passes beyond either end of the edge, or falls short of it
        beside = greater(y * to_start[0] - x * to_start[1], x * to_end[1] - y * to_end[0])
        outside = greater(beside, gaps - closing)
        fraction = choose(outside - margin, gaps / closing, zero(x) + MISS)
        nearest = load(fractions, first)
        lag = fraction - nearest  # NaN if both are misses
        doubt = choose(-lag, zero(x), outside + margin)  # a tie is doubtful
        store(fractions, first, choose(lag, fraction, nearest))
        store(hits, first, choose(lag, zero(x) + hit, load(hits, first)))
        store(doubts, first, choose(lag, doubt, load(doubts, first)))


@inlined
def _cast_at_edges(level: Level, met: Span[Int32], count: int, fan: Fan) -> bool:
    """Casts all rays at a list of edges. Returns False if the start is too near an edge for that."""
    start = fan.start
    reach = reach_of(fan)
    magnitude = largest(abs(start)) + reach
    scale = 0.5 / max(reach, 1e-300)
    for item in range(count):
        edge = edge_at(level, met[item])
        gap = dot(start - edge.start, edge.normal)
        margin = margin_of_doubt(magnitude + largest(abs(edge.start) + abs(edge.end)))
        if gap > 2 * margin:
            _cast_at_edge(fan, edge, gap, scale, margin)
        elif gap >= -margin:  # on the edge's line, from where a ray meets it at once or never
            is_beside = gap <= edge_tolerance(edge, start) and edge_overhang(edge, start) > margin
            if not is_beside:
                return False
    return True


@inlined
def _hit_of(level: Level, ray: TracedRay) -> int:
    """Returns what a traced ray has hit: LEVEL, ONE_WAY_LEVEL or NOBODY."""
    if ray.fraction == MISS:
        return NOBODY
    is_edge = ray.fraction >= 0 and not (has_boxes(level, ray.start) and ray.edge >= FIRST_BOX)
    return ONE_WAY_LEVEL if is_edge and edge_at(level, ray.edge).one_way else LEVEL


@kernel
def _trace(level: Level, bundle: RayBundle, met: Span[Int32], fan: Fan, numbers: Span[Int32], count: int) -> None:
    """Casts the first `count` of a list of a fan's rays as a query does."""
    for item in range(count):
        bundle.rays[item].start = fan.start
        bundle.rays[item].step = step_of(fan, numbers[item])
    trace_rays(level, bundle, met, count)
    for item in range(count):
        fan.fractions[numbers[item]] = bundle.rays[item].fraction
        fan.hits[numbers[item]] = _hit_of(level, bundle.rays[item])


@inlined
def cast_at_level(level: Level, edges: EdgeList, bundle: RayBundle, fan: Fan) -> None:
    """Gives each ray of a fan its hit on the level. None may have a hit yet."""
    met = edges.items
    if len(level.edges):
        count = _gather_edges(level, edges, fan)
        if count == TOO_MANY or not _cast_at_edges(level, met, count, fan) or level_contains(level, fan.start, met):
            _trace(level, bundle, met, fan, fan.numbers, fan.count)
            return
    if has_boxes(level, fan.start):
        cast_at_level_boxes(level, fan)
    count = 0
    for first in range(0, fan.count, LANES):
        count = keep(-load(fan.doubts, first), fan.numbers, first, fan.count, fan.doubtful, count)
    if count:
        _trace(level, bundle, met, fan, fan.doubtful, count)
