"""Expands a frontier: chooses the actions to try from each node, and sets up a row of the worlds for each."""

from sweptbox.kernels.collision.impacts import horizontal, up_of
from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Span, Vector
from sweptbox.runtime.vectors import dot, greater, lesser
from sweptbox.search.kernels.cells import (
    cell_index,
    exceeds_own_speed,
    grid_position,
    has_gravity,
    has_inertia,
    hash_combine,
    hash_vector,
    visit_cell,
)
from sweptbox.search.kernels.rows import load_node, saved_agent
from sweptbox.search.kernels.situations import situation_salt
from sweptbox.search.kernels.state import (
    AIMED,
    BOOST,
    BUTTON_COUNT,
    CLIMBING,
    CUT,
    DROP,
    FLAT,
    FOOTHOLD_CELL,
    HOP,
    JUMP,
    NONE,
    NUDGE,
    PLAIN,
    RELEASED,
    Attempt,
    Frontier,
    Heading,
    SavedBody,
    SearchNode,
    SearchState,
)

TAKE_OFF_SCALE = 0.25  # of the pass's scale, for the cells in which take-offs compete
MAX_TAKE_OFF_BOOSTS = 3  # take-offs with more boosts in hand compete as if they had this many
PASSAGES_PER_CELL = 1024.0  # passages that are closer together than this allows count as one
INERTIA_SECONDS = 0.25  # for which a lasting velocity is counted as distance gained


@inlined
def add_segment(search: SearchState, node: SearchNode, centre: Vector, on_ground: bool) -> int:
    """Records a node's present action as a segment that ends now, with the agent at `centre`. Returns its index."""
    segment = search.segments[search.segment_count]
    segment.previous = node.previous_segment
    segment.action = node.action
    segment.start_tick = node.start_tick
    segment.centre = centre
    segment.on_ground = on_ground
    segment.move_scale = node.move_scale
    search.segment_count += 1
    return search.segment_count - 1


@kernel
def _add_attempt(search: SearchState, action: int, changed: bool, follows_jump: bool) -> None:
    """Queues an action for the node that is being expanded."""
    attempt = search.attempts[search.attempt_count]
    attempt.node = search.next_node
    attempt.action = action
    attempt.changed = changed
    attempt.follows_jump = follows_jump
    attempt.move_scale = 1.0
    search.attempt_count += 1


@kernel
def _is_best_take_off(
    search: SearchState, world: World, node: SearchNode, agent: SavedBody, heading_index: int, button: int
) -> bool:
    """Returns whether a take-off is the farthest or the highest of those nearby so far, and records it if it is."""
    motion = agent.motion
    control = agent.control
    cell = grid_position(search, agent.placement.centre, search.scale) * TAKE_OFF_SCALE
    key = hash_vector(hash_combine(heading_index, button), cell)
    if len(search.switched):
        key ^= hash_combine(situation_salt(search, node), search.situations[node.situation].progress)
    key = hash_combine(key, min(control.boosts, MAX_TAKE_OFF_BOOSTS))
    key = hash_combine(key, motion.on_ground + 2 * motion.on_wall)
    position = lesser(greater(agent.placement.centre, search.low - search.margin), search.high + search.margin)
    if has_inertia(world, search.agent, motion, control, node.in_zone):
        position += horizontal(world, motion.velocity) * INERTIA_SECONDS
    position = (position - search.low) * search.scale  # small enough for a score of 32 bits
    distance = dot(position, search.headings[heading_index].move)
    height = dot(position, up_of(world, world.colliders[search.agent]))
    return visit_cell(search, key, distance, height)


@inlined
def _bisect_passages(search: SearchState, low: int, high: int, coordinate: float) -> int:
    """Returns the first of a range of passages whose middle is not before a coordinate."""
    while low < high:
        middle = (low + high) >> 1
        if search.passages[middle].middle < coordinate:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _try_passages(search: SearchState, world: World, node: SearchNode, agent: SavedBody, heading_index: int) -> None:
    """Queues a nudge that lines the agent up with a passage, if there is one within a stride along the heading."""
    move = search.headings[heading_index].move
    stride = agent.control.speed * world.settings.dt
    if dot(move, move) != 1:  # not along an axis
        return
    axis = 0
    while move[axis] == 0:
        axis += 1
    other_axis = 1 if axis == 0 else 0
    starts = (0, search.first_y_passage, search.first_z_passage, len(search.passages))
    end = starts[axis + 1]
    coordinate = agent.placement.centre[axis]
    reach = search.timing_range[other_axis]
    for index in range(_bisect_passages(search, starts[axis], end, coordinate - stride), end):
        passage = search.passages[index]
        if passage.middle > coordinate + stride:
            return
        move_scale = (passage.middle - coordinate) * move[axis] / stride
        is_near = passage.low - reach <= agent.placement.centre[other_axis] <= passage.high + reach
        key = hash_combine(node.keys.own, axis)
        key = hash_combine(key, cell_index(passage.middle * search.scale * PASSAGES_PER_CELL))
        if move_scale > 0 and is_near and visit_cell(search, key, 0.0, node.rank):
            _add_attempt(search, heading_index * BUTTON_COUNT + NUDGE, True, False)
            search.attempts[search.attempt_count - 1].move_scale = move_scale
            return


@inlined
def _can_steer(search: SearchState, world: World, node: SearchNode, agent: SavedBody, heading: Heading) -> bool:
    """Returns whether a heading is worth trying from a node, other than for a longest jump."""
    if heading.kind == CLIMBING:
        return not has_gravity(world, search.agent) or (node.in_zone and search.climbs)
    if heading.kind == RELEASED:
        return exceeds_own_speed(world, search.agent, agent.motion, agent.control)
    return heading.kind == FLAT


@inlined
def _expand_node(search: SearchState, world: World, node: SearchNode, agent: SavedBody) -> None:
    """Queues a node's attempts: to go on as it is and, if it has just entered a new cell, every other action."""
    first_attempt = search.attempt_count
    motion = agent.motion
    control = agent.control
    goes_on = node.action != NONE and node.action % BUTTON_COUNT != NUDGE
    held_heading = node.action // BUTTON_COUNT if goes_on else NONE
    is_new = node.new_cells != 0
    if goes_on:  # a launch from a visited cell is not followed again, or bouncing on a spring would never end
        _add_attempt(search, held_heading * BUTTON_COUNT, False, is_new if node.is_launched else node.follows_jump)

    falls = has_gravity(world, search.agent)
    is_supported = motion.on_ground or control.grabbing
    tries_buttons = node.new_cells & ~FOOTHOLD_CELL != 0
    may_jump = node.can_jump or (node.in_zone and is_new)  # a zone can change what allows a jump
    may_boost = control.boosts > 0 and not motion.on_ground
    tries_take_offs = search.precise and falls and (node.follows_jump or is_supported) and (may_jump or may_boost)
    tries_passages = search.precise and len(search.passages) > 0 and not node.airborne and control.acceleration < 0
    tries_launches = search.precise and node.is_launched
    if not (is_new or tries_take_offs or tries_launches or tries_passages):
        return

    for index in range(len(search.headings)):
        heading = search.headings[index]
        action = index * BUTTON_COUNT
        steers = _can_steer(search, world, node, agent, heading)
        is_best_launch = tries_launches and heading.kind <= AIMED
        is_best_launch = is_best_launch and _is_best_take_off(search, world, node, agent, index, PLAIN)
        if is_best_launch or (steers and is_new and index != held_heading):
            _add_attempt(search, action + PLAIN, True, held_heading == NONE or node.is_launched)
        if steers and tries_passages and (is_new or index == held_heading) and heading.kind != RELEASED:
            _try_passages(search, world, node, agent, index)

        presses = steers and tries_buttons
        takes_off = tries_take_offs and heading.kind <= AIMED
        is_best_jump = takes_off and may_jump and _is_best_take_off(search, world, node, agent, index, JUMP)
        if is_best_jump or (presses and may_jump):
            _add_attempt(search, action + JUMP, True, is_best_jump or is_supported)
        is_best_boost = takes_off and may_boost and _is_best_take_off(search, world, node, agent, index, BOOST)
        if is_best_boost or (presses and may_boost):
            _add_attempt(search, action + BOOST, True, is_best_boost)
        if presses and node.can_jump:
            _add_attempt(search, action + HOP, True, False)

        if presses and held_heading in (index, NONE):  # with these buttons, it can turn a tick later
            if falls and dot(motion.velocity, up_of(world, world.colliders[search.agent])) > 0:
                _add_attempt(search, action + CUT, True, False)
            if search.drops and (is_supported or not falls):
                _add_attempt(search, action + DROP, True, True)

    first_changed = first_attempt + 1 if goes_on else first_attempt
    if search.attempt_count > first_changed:  # the route branches here
        segment = add_segment(search, node, agent.placement.centre, motion.on_ground)
        for index in range(first_attempt, search.attempt_count):
            search.attempts[index].previous_segment = segment


@inlined
def add_last_moment_jump(search: SearchState, frontier: Frontier, node_index: int) -> None:
    """Queues a jump from a node that, by going on, ran off a ledge or into something to avoid."""
    node = frontier.nodes[node_index]
    attempt = search.attempts[search.attempt_count]
    attempt.node = node_index
    attempt.action = node.action // BUTTON_COUNT * BUTTON_COUNT + JUMP
    agent = saved_agent(search, frontier, node_index)
    attempt.previous_segment = add_segment(search, node, agent.placement.centre, agent.motion.on_ground)
    attempt.changed = True
    attempt.follows_jump = True
    attempt.move_scale = 1.0
    search.attempt_count += 1


@inlined
def _apply_action(search: SearchState, world: World, attempt: Attempt) -> None:
    """Gives the agent in a row the inputs of an attempt."""
    control = world.controls[search.agent]
    button = attempt.action % BUTTON_COUNT
    heading = search.headings[attempt.action // BUTTON_COUNT]
    control.move = heading.move * attempt.move_scale
    control.steering = heading.kind != RELEASED
    control.jump |= button in (JUMP, HOP)
    control.cut_jump |= button in (CUT, HOP)
    control.boost |= button == BOOST
    control.drop |= button == DROP


@Entry
def expand(
    searches: Span[SearchState], frontiers: Span[Frontier], worlds: Span[World], backgrounds: Span[World]
) -> int:
    """Expands nodes until each row has an attempt or none is left, and returns how many rows are ready for a tick."""
    search = searches[0]
    frontier = frontiers[0]
    while search.attempt_count < len(worlds) and search.next_node < frontier.count:
        agent = saved_agent(search, frontier, search.next_node)
        _expand_node(search, worlds[0], frontier.nodes[search.next_node], agent)
        search.next_node += 1
    count = min(search.attempt_count, len(worlds))
    for row in range(count):
        attempt = search.attempts[row]
        world = worlds[row]
        load_node(search, frontier, attempt.node, world, row, backgrounds[0])
        _apply_action(search, world, attempt)
        world.run.ticks_left = 1
    return count
