"""Reads what came of each attempt, and keeps those that lead somewhere new."""

from sweptbox.kernels.collision.impacts import up_of
from sweptbox.kernels.data.events import EXIT, HIT, ZONE, unpack
from sweptbox.kernels.data.scratch import EventLog, Scratch
from sweptbox.kernels.data.state import LEVEL, NOBODY, World
from sweptbox.kernels.stages.control import MOMENT, can_kick, time_off_ground
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.vectors import choose, dot, largest, zero
from sweptbox.search.kernels.cells import falls, hash_combine, offset_from_bounds
from sweptbox.search.kernels.expand import add_last_chance, add_segment
from sweptbox.search.kernels.novelty import visit_cells
from sweptbox.search.kernels.rows import store_node
from sweptbox.search.kernels.state import (
    AFFECTS_MOTION,
    AGENT_CELL,
    AVOIDED,
    BUTTON_COUNT,
    CONSUMABLE,
    DROP,
    HOP,
    JUMP,
    NONE,
    NUDGE,
    TARGET,
    WANTED,
    Attempt,
    Frontier,
    SavedBody,
    SearchNode,
    SearchState,
)


@kernel
def _touched(search: SearchState, world: World, log: EventLog, item: int, end: int) -> int:
    """The slot of what the hero touched in an event, or NOBODY. The one after the last stands for its ground."""
    if item == end:
        ground = world.controls[search.agent].ground
        return ground - 1 if ground > 0 else NOBODY
    kind, body, other = unpack(log.events[item].key)
    return NOBODY if kind == EXIT else other if body == search.agent else body if other == search.agent else NOBODY


@inlined
def _role(search: SearchState, slot: int) -> int:
    return 0 if slot == NOBODY else int(search.roles[slot - LEVEL])


@inlined
def _note_removals(search: SearchState, world: World, log: EventLog, first: int, end: int, chain: int) -> int:
    """Adds the fragile bodies that a row's tick has spent to a chain of losses."""
    for item in range(first, end):
        kind, slot, _ = unpack(log.events[item].key)
        if kind <= HIT and _role(search, slot) & CONSUMABLE and not world.colliders[slot].alive:
            removal = search.removals[search.removal_count]
            key = search.removals[chain].key if chain != NONE else 0
            removal.key = key ^ hash_combine(slot, NONE) if _role(search, slot) & AFFECTS_MOTION else key
            removal.slot = slot
            removal.previous = chain
            chain = search.removal_count
            search.removal_count += 1
    return chain


@inlined
def _judge(
    search: SearchState, world: World, log: EventLog, first: int, end: int, node: SearchNode, saved: SavedBody
) -> bool:
    """Lists the targets that the hero has touched, and says whether it has kept clear of what it must avoid."""
    roles = 0
    spoilt = False
    for item in range(first, end + 1):
        role = _role(search, _touched(search, world, log, item, end))
        roles = roles | role
        spoilt = spoilt or role & (AVOIDED | TARGET) == AVOIDED
    if roles & WANTED and not spoilt:
        saved.centre = world.colliders[search.agent].centre
        saved.motion = world.motions[search.agent]
        segment = add_segment(search, node, saved)
        for item in range(first, end + 1):
            slot = _touched(search, world, log, item, end)
            if _role(search, slot) & WANTED:
                arrival = search.arrivals[search.arrival_count]
                search.arrival_count = search.arrival_count + 1
                arrival.slot = slot
                arrival.segment = segment
                search.roles[slot - LEVEL] &= ~WANTED
    return not roles & AVOIDED


@inlined
def _is_lost(search: SearchState, world: World) -> bool:
    """Whether the hero has left the level for good. What goes up comes back."""
    body = world.colliders[search.agent]
    gap = offset_from_bounds(search, body.centre)
    if falls(world, search.agent):
        gap = choose(gap * up_of(world, body), gap, zero(gap))
    return not body.active or largest(abs(gap) - search.margin) > 0


@inlined
def _was_futile(search: SearchState, world: World, attempt: Attempt, before: SavedBody) -> bool:
    """Whether a button did nothing, so that the attempt is a twin of one without it."""
    button = attempt.action % BUTTON_COUNT
    body = world.colliders[search.agent]
    if button == DROP:
        stayed = world.motions[search.agent].on_ground and before.motion.on_ground
        return stayed and dot(body.centre - before.centre, world.up) == 0
    return button in (JUMP, HOP) and world.controls[search.agent].since_jump == 0


@inlined
def _read_footing(search: SearchState, world: World, node: SearchNode) -> None:
    agent = search.agent
    node.in_zone = False
    control = world.controls[agent]
    motion = world.motions[agent]
    up = up_of(world, world.colliders[agent])
    since_ground = time_off_ground(control, motion, up, control.grabbing, world.dt)
    node.can_jump = since_ground <= control.coyote_time + MOMENT or can_kick(control)
    node.airborne = falls(world, agent) and not (motion.on_ground or control.grabbing)
    for item in range(world.link_count):
        kind, slot, _ = unpack(world.links[item])
        node.in_zone |= kind == ZONE and slot == agent


@inlined
def _prune_row(
    search: SearchState,
    world: World,
    background: World,
    log: EventLog,
    first: int,
    end: int,
    row: int,
    old: Frontier,
    new: Frontier,
) -> None:
    attempt = search.attempts[row]
    size = len(search.tracked)
    agent = search.agent
    parent = old.nodes[attempt.node]
    before = old.bodies[attempt.node * size]
    node = new.nodes[new.count]
    node.removals = search.row_removals[row] = _note_removals(search, world, log, first, end, parent.removals)
    node.move_scale = attempt.move_scale
    if attempt.changed:
        node.previous_segment = attempt.previous_segment
        node.action = attempt.action
        node.start_tick = search.tick
    else:
        node.previous_segment = parent.previous_segment
        node.action = parent.action
        node.start_tick = parent.start_tick
    if _was_futile(search, world, attempt, before):
        return
    lives = _judge(search, world, log, first, end, node, new.bodies[new.count * size])
    _read_footing(search, world, node)
    has_chance = parent.can_jump and (
        parent.owned_cells != 0 or not can_kick(before.control)
    )  # or kicks would never end
    if has_chance and not (attempt.changed or (lives and node.can_jump)):
        add_last_chance(search, old, attempt.node)
    if not lives or _is_lost(search, world):
        return
    inherited = parent.new_cells if attempt.changed else parent.owned_cells
    visit_cells(search, world, background, old, attempt.node, new, inherited)
    if attempt.action % BUTTON_COUNT == NUDGE:  # the gate was claimed in place of the cell
        node.owned_cells, node.new_cells = node.owned_cells | AGENT_CELL, node.new_cells | AGENT_CELL
    moving = largest(abs(world.colliders[agent].centre - before.centre)) > 0
    walked_off = before.motion.on_ground and attempt.action % BUTTON_COUNT != HOP
    node.follows_jump = node.airborne and moving and (attempt.follows_jump or walked_off)
    node.idle_ticks = 0 if node.new_cells else parent.idle_ticks + 1
    if (node.owned_cells or node.follows_jump) and node.idle_ticks < search.max_idle_ticks:
        store_node(search, world, new, node.removals != parent.removals)


@Entry
def prune(
    searches: Span[SearchState],
    olds: Span[Frontier],
    news: Span[Frontier],
    worlds: Span[World],
    backgrounds: Span[World],
    scratches: Span[Scratch],
) -> int:
    """Turns the rows that have had their tick into lines of the next front. Gives zero once the old front is done."""
    search = searches[0]
    log = scratches[0].log
    end = 0
    count = min(search.attempt_count, len(worlds))
    for row in range(count):
        first = end
        while end < log.event_count and log.events[end].world == row:
            end += 1
        _prune_row(search, worlds[row], backgrounds[0], log, first, end, row, olds[0], news[0])
    log.event_count = 0
    search.attempt_count = search.attempt_count - count
    for item in range(search.attempt_count):
        search.attempts[item] = search.attempts[count + item]
    return search.attempt_count + olds[0].count - search.next_node


@Entry
def add_root(searches: Span[SearchState], frontiers: Span[Frontier], worlds: Span[World]) -> int:
    """Makes the first line, from a world that has had no tick."""
    search = searches[0]
    frontier = frontiers[0]
    world = worlds[0]
    node = frontier.nodes[0]
    frontier.count = 0
    frontier.link_count = 0
    node.keys.own = node.keys.foothold = node.keys.coarse = node.keys.coarsest = node.keys.layout = 0
    node.start_tick = node.idle_ticks = 0
    node.previous_segment = node.action = node.removals = NONE
    node.owned_cells = node.new_cells = AGENT_CELL
    _read_footing(search, world, node)
    node.follows_jump, node.can_jump = True, True  # its first tick may find that it stands on something
    store_node(search, world, frontier, True)
    return frontier.count
