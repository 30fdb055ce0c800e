"""Decides whether a state is novel.

A state is in several cells: the agent's own, and the agent's paired with that of each other body that matters there. It
is novel if any of them is, so the number of states is the sum of what the other bodies do and not the product.

In this module `inherited` is the bits of the cells that a node takes over from its parent if it is still in them, and
`boosts` is the score of a visit: more boosts in hand make a visited cell new again. So does a higher `rank`.
"""

import math

from sweptbox.kernels.collision.impacts import up_of
from sweptbox.kernels.data.families import root_of
from sweptbox.kernels.data.state import LEVEL, World
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Span, Vector
from sweptbox.runtime.vectors import choose, dot, greater, largest, lesser, zero
from sweptbox.search.kernels.cells import (
    COARSE_SCALE,
    MAX_BOOSTS,
    agent_flags,
    cell_index,
    grid_position,
    has_gravity,
    has_inertia,
    has_moved,
    hash_combine,
    hash_vector,
    is_in_play,
    lasting_velocity,
    visit_cell,
)
from sweptbox.search.kernels.rows import saved_agent
from sweptbox.search.kernels.situations import situation_salt
from sweptbox.search.kernels.state import (
    AFFECTS_MOTION,
    AGENT_CELL,
    FIRST_PAIR_BIT,
    FOOTHOLD_CELL,
    LAYOUT_CELL,
    NONE,
    PAIR_NEARBY,
    UNPAIRED,
    BodyCells,
    DynamicObstacle,
    Frontier,
    SavedBody,
    SearchNode,
    SearchState,
)

# Factors of the pass's scale
FOOTHOLD_SCALE = 16.0  # a walker that is a fraction of a unit off misses a gap of just its size
COARSEST_SCALE = 0.125

CLOSE_EXTENTS = 2.0  # half sizes of the agent, within which a body is close to it
STILL_SPEED = 1e-6  # units per second
PAIR_BIT_COUNT = 59


@kernel
def _keep_or_enter(
    search: SearchState, node: SearchNode, inherited: int, bit: int, key: int, old_key: int, boosts: float
) -> None:
    """Lets a node keep a cell that it has stayed in, or own the one that it has entered if that is new."""
    if key == old_key and not node.has_switched:
        node.owned_cells |= inherited & bit
    elif visit_cell(search, key, boosts, node.rank):
        node.owned_cells |= bit
        node.new_cells |= bit


@inlined
def _pair_bit(slot: int) -> int:
    """Returns the bit of the cell that pairs the agent with a body. In a large world, bodies share bits."""
    return 1 << (FIRST_PAIR_BIT + slot % PAIR_BIT_COUNT)


@kernel
def _locate(search: SearchState, world: World, slot: int, cells: BodyCells) -> None:
    """Writes the cells of a body other than the agent, from its position, direction and progress along its path."""
    body = world.colliders[slot]
    motion = world.motions[root_of(world, slot) if search.has_behaviours else slot]
    zeros = zero(world.settings.up)
    backward_or_still = choose(motion.velocity + STILL_SPEED, zeros - 1.0, zeros)
    signs = choose(motion.velocity - STILL_SPEED, backward_or_still, zeros + 1.0)
    key = hash_vector(hash_combine(slot, body.active), signs)
    position = grid_position(search, body.centre, search.scale)
    travelled = motion.travelled * search.scale
    cells.centre = body.centre
    cells.coarse = hash_combine(hash_vector(key, position * COARSE_SCALE), cell_index(travelled * COARSE_SCALE))
    cells.coarsest = hash_combine(hash_vector(key, position * COARSEST_SCALE), cell_index(travelled * COARSEST_SCALE))


@inlined
def _gap(search: SearchState, world: World, centre: Vector, slot: int, cells: BodyCells) -> Vector:
    """Returns the distance along each axis between the bounds of the agent at `centre` and those of another body."""
    return abs(centre - cells.centre) - world.colliders[slot].extent - world.colliders[search.agent].extent


@kernel
def _pair_key(search: SearchState, world: World, node: SearchNode, gap: Vector, is_near: bool, cells: BodyCells) -> int:
    """Returns the key of the cell that pairs the agent with another body.

    Most states are in the air, so there only a close body gets the finer of the two pairs.
    """
    if not is_near or (node.airborne and largest(gap - world.colliders[search.agent].extent * CLOSE_EXTENTS) > 0):
        return hash_combine(node.keys.coarsest, cells.coarsest)
    return hash_combine(node.keys.coarse, cells.coarse)


@inlined
def _timing_matters(search: SearchState, world: World, low: Vector, high: Vector, obstacle: DynamicObstacle) -> bool:
    """Returns whether the agent could get from a box to an obstacle's places with no chance to wait on the way."""
    agent = search.agent
    reach = search.timing_range
    gap = greater(low - obstacle.high, 0.0) - greater(obstacle.low - high, 0.0)
    if has_gravity(world, agent):  # the farther it falls, the farther it drifts
        up = up_of(world, world.colliders[agent])
        gravity = abs(world.settings.gravity * world.dynamics[agent].gravity_scale)
        drop = max(dot(gap, up), 0.0)
        seconds = max(math.sqrt(2 * drop / gravity), drop / max(world.settings.max_fall_speed, STILL_SPEED))
        gap = gap - up * drop
        reach = reach + (-abs(up) + 1.0) * (world.controls[agent].speed * seconds)
    return obstacle.acts_afar or largest(abs(gap) - reach) <= 0


@inlined
def _runs_out_soon(search: SearchState, world: World, slot: int) -> bool:
    """Returns whether a body has a lifetime whose end a node can wait for."""
    if not (search.has_behaviours and world.dynamics[slot].has_behaviour and world.behaviours[slot].expires):
        return False
    return world.behaviours[slot].lifetime < search.max_idle_ticks * world.settings.dt


@inlined
def _find_carrier(search: SearchState, world: World) -> int:
    """Returns the index of the dynamic obstacle that carries the agent, or NONE."""
    carrier = world.motions[search.agent].carrier
    if carrier >= 0:
        for index in range(len(search.dynamic_obstacles)):
            if search.dynamic_obstacles[index].slot == carrier:
                return index
    return NONE


@inlined
def _visit_obstacles(
    search: SearchState,
    world: World,
    background: World,
    node: SearchNode,
    parent: SearchNode,
    old_agent: SavedBody,
    inherited: int,
    boosts: float,
) -> None:
    """Pairs the agent with each dynamic obstacle whose timing matters where it is."""
    centre = world.colliders[search.agent].centre
    agent_moved = has_moved(world, search.agent, old_agent)
    low = centre
    high = centre
    carrier_index = _find_carrier(search, world)
    if carrier_index != NONE:  # a rider is near all that its carrier goes near, and shares its phase
        carrier = search.dynamic_obstacles[carrier_index]
        low = carrier.low
        high = carrier.high
        node.keys.coarse = hash_combine(node.keys.coarse, carrier.now.coarse)
    for index in range(len(search.dynamic_obstacles)):
        obstacle = search.dynamic_obstacles[index]
        slot = obstacle.slot
        if (search.with_threats or not obstacle.is_threat) and _timing_matters(search, world, low, high, obstacle):
            moves = largest(abs(background.motions[obstacle.root].velocity)) > 0
            moves = is_in_play(search, background, slot) and (moves or _runs_out_soon(search, background, slot))
            gap = _gap(search, world, centre, slot, obstacle.now)
            old_gap = _gap(search, world, old_agent.placement.centre, slot, obstacle.before)
            key = _pair_key(search, world, node, gap, True, obstacle.now)
            old_key = _pair_key(search, world, parent, old_gap, True, obstacle.before)
            kept = inherited if agent_moved or moves else 0
            _keep_or_enter(search, node, kept, _pair_bit(slot), key, old_key, boosts)


@inlined
def _visit_removals(search: SearchState, node: SearchNode, parent: SearchNode, inherited: int, boosts: float) -> None:
    """Pairs the agent with each solid or zone that it has used up."""
    removal = node.removals
    old_cell = parent.keys.coarse if node.removals == parent.removals else 0
    while removal != NONE:
        slot = search.removals[removal].slot
        if search.roles[slot - LEVEL] & AFFECTS_MOTION:
            key = hash_combine(node.keys.coarse, slot)
            old_key = hash_combine(old_cell, slot)
            _keep_or_enter(search, node, inherited, _pair_bit(slot), key, old_key, boosts)
        removal = search.removals[removal].previous


@inlined
def _visit_pushables(
    search: SearchState, world: World, old: Frontier, parent_index: int, new: Frontier, inherited: int, boosts: float
) -> None:
    """Pairs the agent with each pushable, and in the last passes also with the layout of all those near it."""
    body_count = len(search.tracked)
    node = new.nodes[new.count]
    parent = old.nodes[parent_index]
    old_agent = saved_agent(search, old, parent_index)
    centre = world.colliders[search.agent].centre
    agent_moved = has_moved(world, search.agent, old_agent)
    any_moved = agent_moved
    layout = search.removals[node.removals].key if node.removals != NONE else 0
    layout_parts = 2 if layout != 0 else 0  # one list may hold several removals
    for index in range(1, 1 + search.pushable_count):
        slot = search.tracked[index]
        old_body = old.bodies[parent_index * body_count + index]
        cells = new.bodies[new.count * body_count + index].cells
        _locate(search, world, slot, cells)
        gap = _gap(search, world, centre, slot, cells)
        old_gap = _gap(search, world, old_agent.placement.centre, slot, old_body.cells)
        is_near = largest(gap - search.timing_range) <= 0
        was_near = largest(old_gap - search.timing_range) <= 0
        key = _pair_key(search, world, node, gap, is_near, cells)
        old_key = _pair_key(search, world, parent, old_gap, was_near, old_body.cells)
        moves = has_moved(world, slot, old_body) or _runs_out_soon(search, world, slot)
        moves = moves and is_in_play(search, world, slot)
        kept = inherited if agent_moved or moves else 0
        _keep_or_enter(search, node, kept, _pair_bit(slot), key, old_key, boosts)
        if is_near:
            layout = hash_combine(layout, cells.coarse)
            layout_parts += 1
            any_moved = any_moved or moves
    if search.pairing == PAIR_NEARBY and layout_parts > 1:
        node.keys.layout = hash_combine(node.keys.coarse, layout)
        kept = inherited if any_moved else 0
        _keep_or_enter(search, node, kept, LAYOUT_CELL, node.keys.layout, parent.keys.layout, boosts)


@inlined
def visit_cells(
    search: SearchState,
    world: World,
    background: World,
    old: Frontier,
    parent_index: int,
    new: Frontier,
    inherited: int,
) -> None:
    """Works out, from the state of a row, the keys and the owned cells of the node just past the end of `new`.

    A node loses a cell once nothing in that cell moves, since it would otherwise stay there for ever.
    """
    agent = search.agent
    motion = world.motions[agent]
    control = world.controls[agent]
    node = new.nodes[new.count]
    parent = old.nodes[parent_index]
    old_agent = saved_agent(search, old, parent_index)

    position = grid_position(search, world.colliders[agent].centre, search.scale)
    inertial = has_inertia(world, agent, motion, control, node.in_zone)
    velocity = lasting_velocity(world, agent, inertial) * search.velocity_scale
    salt = situation_salt(search, node)
    flags = agent_flags(world, agent, node) ^ salt

    keys = node.keys
    keys.own = hash_vector(hash_vector(flags, position), velocity)
    keys.foothold = 0
    keys.layout = 0
    node.owned_cells = 0
    node.new_cells = 0
    boosts = float(min(control.boosts, MAX_BOOSTS))
    kept = inherited if has_moved(world, agent, old_agent) else 0
    _keep_or_enter(search, node, kept, AGENT_CELL, keys.own, parent.keys.own, boosts)
    if search.precise and len(position) == 2 and motion.on_ground and not inertial:
        keys.foothold = hash_vector(NONE ^ salt, position * FOOTHOLD_SCALE)
        _keep_or_enter(search, node, kept, FOOTHOLD_CELL, keys.foothold, parent.keys.foothold, boosts)
    if search.pairing == UNPAIRED:
        return

    keys.coarse = hash_vector(hash_vector(flags, position * COARSE_SCALE), velocity * COARSE_SCALE)
    keys.coarsest = hash_vector(hash_vector(flags, position * COARSEST_SCALE), velocity * COARSEST_SCALE)
    _visit_obstacles(search, world, background, node, parent, old_agent, inherited, boosts)
    _visit_removals(search, node, parent, kept, boosts)
    _visit_pushables(search, world, old, parent_index, new, inherited, boosts)


@Entry
def track_obstacles(searches: Span[SearchState], backgrounds: Span[World]) -> int:
    """Updates the cells and the bounds of each dynamic obstacle from where it is in the background now."""
    search = searches[0]
    background = backgrounds[0]
    for index in range(len(search.dynamic_obstacles)):
        obstacle = search.dynamic_obstacles[index]
        body = background.colliders[obstacle.slot]
        obstacle.before = obstacle.now
        if is_in_play(search, background, obstacle.slot):
            obstacle.low = lesser(obstacle.low, body.centre - body.extent)
            obstacle.high = greater(obstacle.high, body.centre + body.extent)
        _locate(search, background, obstacle.slot, obstacle.now)
    return len(search.dynamic_obstacles)


@Entry
def link_obstacles_to_portals(searches: Span[SearchState], worlds: Span[World]) -> int:
    """Widens each obstacle's bounds to the portals that lead near it, since a wait for it must begin before those."""
    search = searches[0]
    for index in range(len(search.dynamic_obstacles)):
        obstacle = search.dynamic_obstacles[index]
        low = obstacle.low
        high = obstacle.high
        for number in range(len(search.portals)):
            portal = search.portals[number]
            if _timing_matters(search, worlds[0], portal.destination, portal.destination, obstacle):
                low = lesser(low, portal.low)
                high = greater(high, portal.high)
        obstacle.low = low
        obstacle.high = high
    return len(search.portals)
