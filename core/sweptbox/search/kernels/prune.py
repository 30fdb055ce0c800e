"""Reads what came of each attempt after its tick, and keeps those that are novel as nodes of the next frontier.

In this module `first` and `end` are the range of one row's events in the log.
"""

from sweptbox.kernels.collision.impacts import up_of
from sweptbox.kernels.data.events import CRUSH, EXIT, unpack_key
from sweptbox.kernels.data.scratch import EventLog, Scratch
from sweptbox.kernels.data.state import LEVEL, NOBODY, World
from sweptbox.kernels.stages.control import TIME_TOLERANCE, can_wall_jump, time_off_ground
from sweptbox.kernels.stages.zones import is_in_any_zone
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.vectors import choose, dot, largest, zero
from sweptbox.search.kernels.cells import exceeds_own_speed, has_gravity, hash_combine, offset_from_bounds, steered_part
from sweptbox.search.kernels.escapes import anchor_root, note_escape, visit_vertices
from sweptbox.search.kernels.expand import add_last_moment_jump, add_segment
from sweptbox.search.kernels.novelty import visit_cells
from sweptbox.search.kernels.rows import saved_agent, store_node
from sweptbox.search.kernels.situations import find_situation, forget_last_situation
from sweptbox.search.kernels.state import (
    AFFECTS_MOTION,
    AGENT_CELL,
    AVOIDED,
    BUTTON_COUNT,
    CONSUMABLE,
    DROP,
    GOAL,
    HOP,
    JUMP,
    NO_GRAPH,
    NONE,
    NUDGE,
    SWITCHES,
    TARGET,
    WANTED,
    Attempt,
    Frontier,
    SavedBody,
    SearchNode,
    SearchState,
)


@kernel
def _touched_slot(search: SearchState, world: World, log: EventLog, index: int, end: int) -> int:
    """Returns what the agent touched in an event, or NOBODY. The index `end` stands for what it stands on."""
    if index == end:
        ground = world.controls[search.agent].ground
        return ground - 1 if ground > 0 else NOBODY
    kind, body, other = unpack_key(log.events[index].key)
    if kind == EXIT:
        return NOBODY
    if body == search.agent:
        return other
    return body if other == search.agent else NOBODY


@inlined
def _role_of(search: SearchState, slot: int) -> int:
    return 0 if slot == NOBODY else int(search.roles[slot - LEVEL])


@inlined
def _add_removal(search: SearchState, slot: int, head: int) -> int:
    """Adds a body to a list of removals, and returns its new head."""
    key = search.removals[head].key if head != NONE else 0
    if _role_of(search, slot) & AFFECTS_MOTION:
        key ^= hash_combine(slot, NONE)  # the same in whatever order they were used up
    removal = search.removals[search.removal_count]
    removal.key = key
    removal.slot = slot
    removal.previous = head
    search.removal_count += 1
    return search.removal_count - 1


@inlined
def _is_removed(search: SearchState, slot: int, removal: int) -> bool:
    """Returns whether a list of removals has a body."""
    while removal != NONE and search.removals[removal].slot != slot:
        removal = search.removals[removal].previous
    return removal != NONE


@inlined
def _may_have_switched(search: SearchState, log: EventLog, first: int, end: int) -> bool:
    """Returns whether any of a row's events may have changed its situation."""
    all_roles = 0
    for index in range(first, end):
        all_roles |= _role_of(search, unpack_key(log.events[index].key)[1])
    return all_roles & SWITCHES != 0


@inlined
def _enter_situation(search: SearchState, node: SearchNode, situation: int, former: int) -> None:
    node.situation = situation
    node.has_switched = situation != former
    node.rank = search.situations[situation].rank if search.has_behaviours else 0.0


@inlined
def _add_removals(search: SearchState, world: World, log: EventLog, first: int, end: int, head: int) -> int:
    """Adds the consumable bodies that a row's tick has used up to a list of removals, and returns its new head."""
    for index in range(first, end):
        _, slot, _ = unpack_key(log.events[index].key)
        is_gone = _role_of(search, slot) & CONSUMABLE and not world.colliders[slot].active
        if is_gone and not _is_removed(search, slot, head):
            head = _add_removal(search, slot, head)
    return head


@inlined
def _crushes_agent(search: SearchState, log: EventLog, index: int) -> bool:
    kind, slot, _ = unpack_key(log.events[index].key)
    return kind == CRUSH and slot == search.agent


@inlined
def _read_touches(search: SearchState, world: World, log: EventLog, first: int, end: int, node: SearchNode) -> bool:
    """Adds an arrival for each wanted target that the agent touched. Returns whether it touched nothing to avoid.

    Whatever crushes it is to be avoided, since a crushed body passes through its crusher.
    """
    all_roles = 0
    is_spoilt = False  # by a body to avoid that is not also a target
    for index in range(first, end + 1):
        role = _role_of(search, _touched_slot(search, world, log, index, end))
        if index < end and _crushes_agent(search, log, index):
            role |= AVOIDED
        all_roles |= role
        is_spoilt = is_spoilt or role & (AVOIDED | TARGET) == AVOIDED
    if all_roles & WANTED and not is_spoilt:
        segment = add_segment(search, node, world.colliders[search.agent].centre, world.motions[search.agent].on_ground)
        for index in range(first, end + 1):
            slot = _touched_slot(search, world, log, index, end)
            if _role_of(search, slot) & WANTED:
                arrival = search.arrivals[search.arrival_count]
                arrival.slot = slot
                arrival.segment = segment
                search.arrival_count += 1
                search.roles[slot - LEVEL] &= ~WANTED
    return not all_roles & AVOIDED


@inlined
def _meets_goal(search: SearchState, world: World, log: EventLog, first: int, end: int) -> bool:
    """Returns whether the agent touched a goal, which ends a run in a search for soft locks."""
    all_roles = 0
    for index in range(first, end + 1):
        all_roles |= _role_of(search, _touched_slot(search, world, log, index, end))
    return all_roles & GOAL != 0


@inlined
def _is_out_of_bounds(search: SearchState, world: World) -> bool:
    """Returns whether the agent has left the level for good."""
    body = world.colliders[search.agent]
    offset = offset_from_bounds(search, body.centre)
    if has_gravity(world, search.agent):  # it will fall back from any height
        offset = choose(offset * up_of(world, body), offset, zero(offset))
    return not body.active or largest(abs(offset) - search.margin) > 0


@inlined
def _button_did_nothing(search: SearchState, world: World, attempt: Attempt, old_agent: SavedBody) -> bool:
    """Returns whether an attempt's button had no effect, which makes it a duplicate of the attempt without it."""
    button = attempt.action % BUTTON_COUNT
    body = world.colliders[search.agent]
    if button == DROP:
        stayed_on_ground = world.motions[search.agent].on_ground and old_agent.motion.on_ground
        return stayed_on_ground and dot(body.centre - old_agent.placement.centre, world.settings.up) == 0
    return button in (JUMP, HOP) and world.controls[search.agent].since_jump == 0


@inlined
def _is_swept_along(search: SearchState, world: World) -> bool:
    """Returns whether the agent goes faster than it can steer or against its steering, as after a spring.

    It then crosses cells too quickly to change its velocity in one, so merging would lose every attempt to turn.
    """
    motion = world.motions[search.agent]
    control = world.controls[search.agent]
    is_braking = dot(steered_part(world, search.agent, motion.velocity), control.move) < 0
    return is_braking or exceeds_own_speed(world, search.agent, motion, control)


@inlined
def _read_agent_flags(search: SearchState, world: World, node: SearchNode) -> None:
    """Sets a node's `can_jump` and `airborne` from the state of a row."""
    agent = search.agent
    control = world.controls[agent]
    motion = world.motions[agent]
    up = up_of(world, world.colliders[agent])
    since_ground = time_off_ground(control, motion, up, control.grabbing, world.settings.dt)
    node.can_jump = since_ground <= control.coyote_time + TIME_TOLERANCE or can_wall_jump(control)
    node.airborne = has_gravity(world, agent) and not (motion.on_ground or control.grabbing)


@inlined
def _keep_if_novel(
    search: SearchState,
    world: World,
    background: World,
    attempt: Attempt,
    old: Frontier,
    new: Frontier,
    may_have_switched: bool,
) -> None:
    """Completes the node just past the end of `new`, and adds it if it owns a cell or is being followed."""
    node = new.nodes[new.count]
    parent = old.nodes[attempt.node]
    old_agent = saved_agent(search, old, attempt.node)
    button = attempt.action % BUTTON_COUNT
    known_situations = search.situation_count
    situation = find_situation(search, world) if may_have_switched else parent.situation
    _enter_situation(search, node, situation, parent.situation)
    was_written = may_have_switched and world.motions[search.agent].unsettled
    node.is_launched = was_written and (has_gravity(world, search.agent) or _is_swept_along(search, world))

    inherited = parent.new_cells if attempt.changed else parent.owned_cells
    visit_cells(search, world, background, old, attempt.node, new, inherited)
    if button == NUDGE:  # its visit to the passage stands in for one to the cell
        node.owned_cells |= AGENT_CELL
        node.new_cells |= AGENT_CELL
    moved = largest(abs(world.colliders[search.agent].centre - old_agent.placement.centre)) > 0
    if search.graph.mode != NO_GRAPH:
        has_foothold = not node.airborne or node.in_zone or was_written or not moved
        visit_vertices(search, world, background, old, attempt.node, new, inherited, has_foothold)

    left_ground = old_agent.motion.on_ground and button != HOP and not parent.is_launched
    node.follows_jump = node.airborne and moved and (attempt.follows_jump or left_ground)
    if search.has_behaviours and attempt.follows_jump and moved:
        node.follows_jump |= _is_swept_along(search, world)
    node.idle_ticks = 0 if node.new_cells else parent.idle_ticks + 1
    is_idle = node.idle_ticks >= search.max_idle_ticks
    if is_idle and node.airborne:  # it falls without end
        note_escape(search.graph, old, attempt.node)
    if not is_idle and (node.owned_cells or node.follows_jump or (node.is_launched and not parent.is_launched)):
        store_node(search, world, new)
    elif search.situation_count > known_situations:
        forget_last_situation(search)


@inlined
def _prune_row(
    search: SearchState,
    world: World,
    background: World,
    scratch: Scratch,
    first: int,
    end: int,
    row: int,
    old: Frontier,
    new: Frontier,
) -> None:
    """Builds the node that a row's attempt leads to, just past the end of `new`, and adds it if it is worth keeping."""
    log = scratch.log
    attempt = search.attempts[row]
    parent = old.nodes[attempt.node]
    old_agent = saved_agent(search, old, attempt.node)
    node = new.nodes[new.count]
    node.removals = _add_removals(search, world, log, first, end, parent.removals)
    search.row_removals[row] = node.removals
    may_have_switched = _may_have_switched(search, log, first, end)
    if may_have_switched:
        search.row_situations[row] = NONE
    node.move_scale = attempt.move_scale
    if attempt.changed:
        node.previous_segment = attempt.previous_segment
        node.action = attempt.action
        node.start_tick = search.tick
    else:
        node.previous_segment = parent.previous_segment
        node.action = parent.action
        node.start_tick = parent.start_tick
    if _button_did_nothing(search, world, attempt, old_agent):
        return

    survives = _read_touches(search, world, log, first, end, node)
    if search.graph.mode != NO_GRAPH and _meets_goal(search, world, log, first, end):
        survives = False
    _read_agent_flags(search, world, node)
    node.in_zone = world.cache.has_zones and is_in_any_zone(world, world.colliders[search.agent], scratch.neighbours)
    # A node that owns no cell gets no further jump off a wall or a spring, or a chain of them would never end.
    could_chain = parent.is_launched or can_wall_jump(old_agent.control)
    could_jump = parent.can_jump and (parent.owned_cells != 0 or not could_chain)
    if could_jump and not attempt.changed and not (survives and node.can_jump):
        add_last_moment_jump(search, old, attempt.node)
    if not survives or _is_out_of_bounds(search, world):
        note_escape(search.graph, old, attempt.node)
        return
    _keep_if_novel(search, world, background, attempt, old, new, may_have_switched)


@Entry
def prune(
    searches: Span[SearchState],
    old_frontiers: Span[Frontier],
    new_frontiers: Span[Frontier],
    worlds: Span[World],
    backgrounds: Span[World],
    scratches: Span[Scratch],
) -> int:
    """Turns the rows that have had their tick into nodes. Returns how many attempts and nodes are still waiting."""
    search = searches[0]
    old = old_frontiers[0]
    log = scratches[0].log
    count = min(search.attempt_count, len(worlds))
    end = 0
    for row in range(count):
        first = end
        while end < log.event_count and log.events[end].world == row:
            end += 1
        _prune_row(search, worlds[row], backgrounds[0], scratches[0], first, end, row, old, new_frontiers[0])
    log.event_count = 0
    search.attempt_count -= count
    for index in range(search.attempt_count):
        search.attempts[index] = search.attempts[count + index]
    return search.attempt_count + old.count - search.next_node


@inlined
def _list_removals(search: SearchState, world: World) -> int:
    """Returns the head of a new list of all the consumable bodies that a world has used up."""
    head = NONE
    for slot in range(len(search.roles) + LEVEL):
        if _role_of(search, slot) & CONSUMABLE and not world.colliders[slot].active:
            head = _add_removal(search, slot, head)
    return head


@Entry
def add_root(searches: Span[SearchState], frontiers: Span[Frontier], worlds: Span[World]) -> int:
    """Makes a frontier hold only the root node, which is the present state of a world."""
    search = searches[0]
    frontier = frontiers[0]
    world = worlds[0]
    frontier.count = 0
    frontier.link_count = 0
    frontier.push_count = 0
    node = frontier.nodes[0]
    keys = node.keys
    keys.own = keys.foothold = keys.coarse = keys.coarsest = keys.layout = 0
    node.start_tick = 0
    node.idle_ticks = 0
    node.previous_segment = NONE
    node.action = NONE
    node.removals = _list_removals(search, world)
    situation = find_situation(search, world) if search.has_behaviours else 0
    _enter_situation(search, node, situation, situation)
    node.is_launched = False
    node.owned_cells = AGENT_CELL
    node.new_cells = AGENT_CELL
    _read_agent_flags(search, world, node)
    node.follows_jump = True
    node.can_jump = True  # its first tick may find that it stands on something
    node.in_zone = search.climbs  # or that it is at a ladder
    anchor_root(search.graph, frontier)
    store_node(search, world, frontier)
    return frontier.count
