"""Decides whether a state is new.

A state has several cells: the hero's own, and the hero's paired with that of each other body that matters there. It is
new if any of them is, so the states number the sum of what the other bodies do and not the product.
"""

import math

from sweptbox.kernels.collision.impacts import up_of
from sweptbox.kernels.data.state import LEVEL, World
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Span, Vector
from sweptbox.runtime.vectors import choose, dot, greater, largest, lesser, zero
from sweptbox.search.kernels.cells import (
    falls,
    grid_position,
    has_inertia,
    hash_combine,
    hash_vector,
    offset_from_bounds,
    rounded,
    steered_part,
    visit_cell,
)
from sweptbox.search.kernels.state import (
    AFFECTS_MOTION,
    AGENT_CELL,
    FIRST_PAIR_BIT,
    FOOTHOLD_CELL,
    LAYOUT_CELL,
    NONE,
    PAIR_EACH,
    PAIR_NEARBY,
    BodyCells,
    DynamicObstacle,
    Frontier,
    SavedBody,
    SearchNode,
    SearchState,
)

FINE = 16.0  # of the scale: a walker that is a fraction of a unit off misses a gap of just its size
COARSE, COARSEST = 0.5, 0.125  # of the scale, for the cells that are paired
CLOSE = 2.0  # half sizes of the hero
STILL = 1e-6  # units per second
MOST_BOOSTS = 1000  # any more count as this many
PAIR_BITS = 60


@inlined
def _has_moved(world: World, slot: int, saved: SavedBody) -> bool:
    shift = world.colliders[slot].centre - saved.centre
    push = world.motions[slot].velocity - saved.motion.velocity
    return largest(greater(abs(shift), abs(push))) > 0


@kernel
def _visit(search: SearchState, node: SearchNode, before: int, bit: int, key: int, old_key: int, boosts: float) -> None:
    """Keeps a line's claim on a cell that it stays in, or tries for the one that it has come to."""
    if key == old_key:
        node.owned_cells |= before & bit
    elif visit_cell(search, key, boosts, 0.0):
        node.owned_cells, node.new_cells = node.owned_cells | bit, node.new_cells | bit


@inlined
def _pair_bit(slot: int) -> int:
    return 1 << (FIRST_PAIR_BIT + slot % PAIR_BITS)


@kernel
def _locate(search: SearchState, world: World, slot: int, cells: BodyCells) -> None:
    """Notes the cells of a body other than the hero, with the way that it is going."""
    body = world.colliders[slot]
    motion = world.motions[slot]
    still = zero(world.up)
    way = choose(motion.velocity - STILL, choose(motion.velocity + STILL, still - 1.0, still), still + 1.0)
    key = hash_vector(hash_combine(slot, body.active), way)
    place = grid_position(search, body.centre)
    travelled = motion.travelled * search.scale
    cells.centre = body.centre
    cells.coarse = hash_combine(hash_vector(key, place * COARSE), rounded(travelled * COARSE))
    cells.coarsest = hash_combine(hash_vector(key, place * COARSEST), rounded(travelled * COARSEST))


@inlined
def _gap(search: SearchState, world: World, centre: Vector, slot: int, cells: BodyCells) -> Vector:
    return abs(centre - cells.centre) - world.colliders[slot].extent - world.colliders[search.agent].extent


@kernel
def _pair_key(search: SearchState, world: World, node: SearchNode, gap: Vector, matters: bool, cells: BodyCells) -> int:
    """The cell of the hero together with another body. Most states are in the air, and few of those are close to it."""
    if not matters or (node.airborne and largest(gap - world.colliders[search.agent].extent * CLOSE) > 0):
        return hash_combine(node.keys.coarsest, cells.coarsest)
    return hash_combine(node.keys.coarse, cells.coarse)


@inlined
def _is_in_play(search: SearchState, world: World, slot: int) -> bool:
    """False for a body that is gone, or has left the level."""
    body = world.colliders[slot]
    return body.active and largest(abs(offset_from_bounds(search, body.centre)) - body.extent) <= 0


@inlined
def _is_near(search: SearchState, world: World, low: Vector, high: Vector, obstacle: DynamicObstacle) -> bool:
    """Whether the hero could get from a box to one of a prop's places, with no chance to wait on the way."""
    agent = search.agent
    timing_range = search.timing_range
    gap = greater(low - obstacle.high, 0.0) - greater(obstacle.low - high, 0.0)
    if falls(world, agent):  # the farther it falls, the farther it drifts
        up = up_of(world, world.colliders[agent])
        pull = abs(world.gravity * world.dynamics[agent].gravity_scale)
        drop = max(dot(gap, up), 0.0)
        time = max(math.sqrt(2 * drop / pull), drop / max(world.max_fall_speed, STILL))
        gap = gap - up * drop
        timing_range = timing_range + (-abs(up) + 1.0) * (world.controls[agent].speed * time)
    return search.loads_all_obstacles or largest(abs(gap) - timing_range) <= 0


@inlined
def _ride_of(search: SearchState, world: World) -> int:
    """Which of the props carries the hero, or NONE."""
    carrier = world.motions[search.agent].carrier
    ride = NONE
    for item in range(len(search.dynamic_obstacles) if carrier >= 0 else 0):
        ride = item if search.dynamic_obstacles[item].slot == carrier else ride
    return ride


@inlined
def _visit_obstacles(
    search: SearchState,
    world: World,
    background: World,
    node: SearchNode,
    parent: SearchNode,
    origin: SavedBody,
    before: int,
    boosts: float,
) -> None:
    """Pairs the hero with each prop near it. A rider is near all that its ride goes near, and has its ride's phase."""
    centre = world.colliders[search.agent].centre
    moved = _has_moved(world, search.agent, origin)
    low = centre
    high = centre
    ride = _ride_of(search, world)
    if ride != NONE:
        low = search.dynamic_obstacles[ride].low
        high = search.dynamic_obstacles[ride].high
        node.keys.coarse = hash_combine(node.keys.coarse, search.dynamic_obstacles[ride].now.coarse)
    for item in range(len(search.dynamic_obstacles)):
        obstacle = search.dynamic_obstacles[item]
        if (search.with_threats or not obstacle.is_threat) and _is_near(search, world, low, high, obstacle):
            moves = (
                _is_in_play(search, background, obstacle.slot)
                and largest(abs(background.motions[obstacle.slot].velocity)) > 0
            )
            gap = _gap(search, world, centre, obstacle.slot, obstacle.now)
            old_gap = _gap(search, world, origin.centre, obstacle.slot, obstacle.before)
            key = _pair_key(search, world, node, gap, True, obstacle.now)
            old_key = _pair_key(search, world, parent, old_gap, True, obstacle.before)
            _visit(search, node, before if moved or moves else 0, _pair_bit(obstacle.slot), key, old_key, boosts)


@inlined
def _visit_removals(search: SearchState, node: SearchNode, parent: SearchNode, before: int, boosts: float) -> None:
    """Pairs the hero with each lasting body that it has spent."""
    removal = node.removals
    old_cell = parent.keys.coarse if node.removals == parent.removals else 0
    while removal != NONE:
        slot = search.removals[removal].slot
        removal = search.removals[removal].previous
        if search.roles[slot - LEVEL] & AFFECTS_MOTION:
            _visit(
                search,
                node,
                before,
                _pair_bit(slot),
                hash_combine(node.keys.coarse, slot),
                hash_combine(old_cell, slot),
                boosts,
            )


@inlined
def _visit_pushables(
    search: SearchState,
    world: World,
    old_frontier: Frontier,
    number: int,
    frontier: Frontier,
    before: int,
    boosts: float,
) -> None:
    """Pairs the hero with each loose body, and in the last passes also with all those near it together."""
    size = len(search.tracked)
    node = frontier.nodes[frontier.count]
    parent = old_frontier.nodes[number]
    origin = old_frontier.bodies[number * size]
    centre = world.colliders[search.agent].centre
    layout = search.removals[node.removals].key if node.removals != NONE else 0
    moved = _has_moved(world, search.agent, origin)
    parts = 2 * (layout != 0)
    any_moved = moved
    for member in range(1, size):
        slot = search.tracked[member]
        old_pose = old_frontier.bodies[number * size + member]
        cells = frontier.bodies[frontier.count * size + member].cells
        _locate(search, world, slot, cells)
        gap = _gap(search, world, centre, slot, cells)
        old_gap = _gap(search, world, origin.centre, slot, old_pose.cells)
        near = largest(gap - search.timing_range) <= 0
        was_near = largest(old_gap - search.timing_range) <= 0
        key = _pair_key(search, world, node, gap, near, cells)
        old_key = _pair_key(search, world, parent, old_gap, was_near, old_pose.cells)
        moves = _has_moved(world, slot, old_pose) and _is_in_play(search, world, slot)
        _visit(search, node, before if moved or moves else 0, _pair_bit(slot), key, old_key, boosts)
        if near:
            layout = hash_combine(layout, cells.coarse)
            parts = parts + 1
            any_moved = any_moved or moves
    if search.pairing == PAIR_NEARBY and parts > 1:
        node.keys.layout = hash_combine(node.keys.coarse, layout)
        _visit(search, node, before if any_moved else 0, LAYOUT_CELL, node.keys.layout, parent.keys.layout, boosts)


@inlined
def visit_cells(
    search: SearchState,
    world: World,
    background: World,
    old_frontier: Frontier,
    number: int,
    frontier: Frontier,
    before: int,
) -> None:
    """Gives the line at the end of a front its keys and claims, from the state of a row.

    It goes on from the old front's line of that number, with the claims `before`. A claim lapses once nothing in its
    cell moves, since the line would then never leave it.
    """
    agent = search.agent
    size = len(search.tracked)
    node = frontier.nodes[frontier.count]
    parent = old_frontier.nodes[number]
    keys = node.keys
    old = parent.keys
    origin = old_frontier.bodies[number * size]
    centre = world.colliders[agent].centre
    motion = world.motions[agent]
    control = world.controls[agent]
    place = grid_position(search, centre)
    inertial = has_inertia(world, agent, motion, control, node.in_zone)
    velocity_scale = (
        motion.velocity if inertial else motion.velocity - steered_part(world, agent, motion.velocity)
    ) * search.velocity_scale
    mode = motion.on_ground + 2 * node.can_jump + 4 * motion.on_wall + 8 * node.in_zone
    mode += 16 * control.grabbing + 32 * control.kicked + 64 * control.let_go
    keys.own = hash_vector(hash_vector(mode, place), velocity_scale)
    keys.foothold = keys.layout = node.owned_cells = node.new_cells = 0
    moved = _has_moved(world, agent, origin)
    boosts = float(min(control.boosts, MOST_BOOSTS))
    own = before if moved else 0
    _visit(search, node, own, AGENT_CELL, keys.own, old.own, boosts)
    if search.precise and len(place) == 2 and motion.on_ground and not inertial:
        keys.foothold = hash_vector(NONE, place * FINE)
        _visit(search, node, own, FOOTHOLD_CELL, keys.foothold, old.foothold, boosts)
    if search.pairing < PAIR_EACH:
        return
    keys.coarse = hash_vector(hash_vector(mode, place * COARSE), velocity_scale * COARSE)
    keys.coarsest = hash_vector(hash_vector(mode, place * COARSEST), velocity_scale * COARSEST)
    _visit_obstacles(search, world, background, node, parent, origin, before, boosts)
    _visit_removals(search, node, parent, own, boosts)
    _visit_pushables(search, world, old_frontier, number, frontier, before, boosts)


@Entry
def track_obstacles(searches: Span[SearchState], backgrounds: Span[World]) -> int:
    """Notes where the props are now."""
    search = searches[0]
    background = backgrounds[0]
    for item in range(len(search.dynamic_obstacles)):
        obstacle = search.dynamic_obstacles[item]
        body = background.colliders[obstacle.slot]
        obstacle.before = obstacle.now
        if _is_in_play(search, background, obstacle.slot):
            obstacle.low = lesser(obstacle.low, body.centre - body.extent)
            obstacle.high = greater(obstacle.high, body.centre + body.extent)
        _locate(search, background, obstacle.slot, obstacle.now)
    return len(search.dynamic_obstacles)
