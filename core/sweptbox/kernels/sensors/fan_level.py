"""Casts a fan at the level. See `fan.py`."""

from sweptbox.kernels.collision.box_tree import FIRST_BOX, has_boxes
from sweptbox.kernels.collision.containment import level_contains
from sweptbox.kernels.collision.geometry import MISS
from sweptbox.kernels.collision.level_index import (
    cell_along,
    edge_at,
    edge_overhang,
    edge_tolerance,
    list_edges_in_box,
    member_range,
)
from sweptbox.kernels.collision.level_rays import NO_FACE, cast_at_boxes, trace_rays
from sweptbox.kernels.data.scratch import EdgeList, RayBundle, TracedRay
from sweptbox.kernels.data.state import LEVEL, NOBODY, Level, LevelEdge
from sweptbox.kernels.sensors.fan import ONE_WAY_LEVEL, Fan, load_axis, margin_of_doubt, reach_of, step_of
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.lane_math import store
from sweptbox.runtime.lanes import LANES, keep, load
from sweptbox.runtime.layouts import Int32, Span
from sweptbox.runtime.vectors import choose, dot, greater, largest, zero

# What gathering may cost for each ray, in members of the level's grid. Beyond that, tracing each ray is quicker.
MEMBERS_PER_RAY = 12
MEMBERS_PER_ROW = 4  # what a row of the grid costs, besides its members


@inlined
def _is_worth_gathering(level: Level, fan: Fan) -> bool:
    """Returns whether few enough edges are in a fan's range."""
    top = cell_along(level.rows, fan.low[1])
    bottom = cell_along(level.rows, fan.high[1])
    left = cell_along(level.columns, fan.low[0])
    right = cell_along(level.columns, fan.high[0])
    budget = MEMBERS_PER_RAY * fan.count - MEMBERS_PER_ROW * (bottom - top + 1)
    row = top
    while row <= bottom and budget >= 0:
        first, end = member_range(level, row, left, right)
        budget -= end - first
        row += 1
    return budget >= 0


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
def _cast_at_edges(level: Level, edges: EdgeList, fan: Fan) -> bool:
    """Casts all rays at the edges in their range. Returns False if the start is too near an edge for that."""
    start = fan.start
    reach = reach_of(fan)
    magnitude = largest(abs(start)) + reach
    scale = 0.5 / max(reach, 1e-300)
    extent = (fan.high - fan.low) * 0.5 + margin_of_doubt(magnitude + level.reach)
    for item in range(list_edges_in_box(level, (fan.low + fan.high) * 0.5, extent, edges)):
        edge = edge_at(level, edges.items[item])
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
    if len(level.edges) == 0 and not has_boxes(level, fan.start):
        return
    gathers = len(level.edges) > 0 and _is_worth_gathering(level, fan) and not level_contains(level, fan.start, met)
    if not (gathers and _cast_at_edges(level, edges, fan)):
        _trace(level, bundle, met, fan, fan.numbers, fan.count)
        return

    for number in range(fan.count if has_boxes(level, fan.start) else 0):
        if fan.doubts[number] < 0:
            fraction, face = cast_at_boxes(level, fan.start, step_of(fan, number), fan.fractions[number], False, met)
            fan.fractions[number] = fraction
            if face != NO_FACE:
                fan.hits[number] = LEVEL
    count = 0
    for first in range(0, fan.count, LANES):
        count = keep(-load(fan.doubts, first), fan.numbers, first, fan.count, fan.doubtful, count)
    if count:
        _trace(level, bundle, met, fan, fan.doubtful, count)
