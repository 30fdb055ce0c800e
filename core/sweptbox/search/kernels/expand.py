"""Chooses the inputs that each line tries next, and deals them out to the rows."""

from sweptbox.kernels.collision.impacts import level_part, up_of
from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.vectors import dot, greater, lesser
from sweptbox.search.kernels.cells import (
    falls,
    grid_position,
    has_inertia,
    hash_combine,
    hash_vector,
    is_flung,
    rounded,
    visit_cell,
)
from sweptbox.search.kernels.rows import load_node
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

LAUNCH = 0.25  # of the scale, for the cells that keep the records of take-offs
MOST_LAUNCH_BOOSTS = 3  # take-offs with more boosts in hand share their records
PASSAGES_PER_CELL = 1024.0  # for each cell: gates nearer to each other than one count as the same
COASTING = 0.25  # seconds: how much of a velocity that lasts is counted as distance gained


@inlined
def add_segment(search: SearchState, node: SearchNode, saved: SavedBody) -> int:
    """Records a line's present action as a leg that ends now."""
    segment = search.segments[search.segment_count]
    segment.previous = node.previous_segment
    segment.action = node.action
    segment.start_tick = node.start_tick
    segment.centre = saved.centre
    segment.on_ground = saved.motion.on_ground
    segment.move_scale = node.move_scale
    search.segment_count += 1
    return search.segment_count - 1


@kernel
def _attempt(search: SearchState, action: int, changed: bool, follows_jump: bool) -> None:
    attempt = search.attempts[search.attempt_count]
    attempt.node = search.next_node
    attempt.action = action
    attempt.changed = changed
    attempt.follows_jump = follows_jump
    attempt.move_scale = 1.0
    search.attempt_count = search.attempt_count + 1


@kernel
def _is_best_launch(
    search: SearchState, world: World, node: SearchNode, saved: SavedBody, heading: int, button: int
) -> bool:
    """Whether a take-off is the farthest on or the highest of those nearby. Merging would lose the longest jumps."""
    agent = search.agent
    motion = saved.motion
    control = saved.control
    cell = grid_position(search, saved.centre) * LAUNCH
    key = hash_combine(hash_vector(hash_combine(heading, button), cell), min(control.boosts, MOST_LAUNCH_BOOSTS))
    key = hash_combine(key, motion.on_ground + 2 * motion.on_wall)
    place = lesser(greater(saved.centre, search.low - search.margin), search.high + search.margin)
    if has_inertia(world, agent, motion, control, node.in_zone):
        place += level_part(world, motion.velocity) * COASTING
    place = (place - search.low) * search.scale  # small enough for 32 bits
    ahead = dot(place, search.headings[heading].move)
    height = dot(place, up_of(world, world.colliders[agent]))
    return visit_cell(search, key, ahead, height)


@inlined
def _first_passage(search: SearchState, low: int, high: int, place: float) -> int:
    """The first of a range of gates that is not before a place."""
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if search.passages[middle].middle < place else (low, middle)
    return low


@kernel
def _try_passages(search: SearchState, world: World, node: SearchNode, saved: SavedBody, number: int) -> None:
    """Lines the hero up with a gate that is less than a stride ahead, if a heading is along an axis."""
    move = search.headings[number].move
    stride = saved.control.speed * world.dt
    if dot(move, move) != 1:
        return
    axis = 0 if move[0] != 0 else 1 if move[1] != 0 else 2
    starts = (0, search.first_y_passage, search.first_z_passage, len(search.passages))
    along = int(axis == 0)
    first = starts[axis]
    end = starts[axis + 1]
    place = saved.centre[axis]
    across = saved.centre[along]
    reach = search.timing_range[along]
    for item in range(_first_passage(search, first, end, place - stride), end):
        passage = search.passages[item]
        if passage.middle > place + stride:
            return
        move_scale = (passage.middle - place) * move[axis] / stride
        is_near = passage.low - reach <= across <= passage.high + reach
        key = hash_combine(
            hash_combine(node.keys.own, axis), rounded(passage.middle * search.scale * PASSAGES_PER_CELL)
        )
        if move_scale > 0 and is_near and visit_cell(search, key, 0.0, 0.0):
            _attempt(search, number * BUTTON_COUNT + NUDGE, True, False)
            search.attempts[search.attempt_count - 1].move_scale = move_scale
            return


@inlined
def _can_take(search: SearchState, world: World, node: SearchNode, saved: SavedBody, heading: Heading) -> bool:
    if heading.kind == CLIMBING:
        return not falls(world, search.agent) or (node.in_zone and search.climbs)
    if heading.kind == RELEASED:
        return is_flung(world, search.agent, saved.motion, saved.control)
    return heading.kind == FLAT


@inlined
def _choose(search: SearchState, world: World, node: SearchNode, saved: SavedBody) -> None:
    """A line goes on as it is, and where it is the first in its cell it tries every other input too."""
    first = search.attempt_count
    goes_on = node.action != NONE and node.action % BUTTON_COUNT != NUDGE
    held = node.action // BUTTON_COUNT if goes_on else NONE
    motion = saved.motion
    control = saved.control
    has_gravity = falls(world, search.agent)
    jumps = node.can_jump or (node.in_zone and node.new_cells != 0)  # a zone can change what allows a jump
    boosts = control.boosts > 0 and not motion.on_ground
    branches = node.new_cells & ~FOOTHOLD_CELL != 0
    stands = motion.on_ground or control.grabbing
    if held != NONE:
        _attempt(search, held * BUTTON_COUNT, False, node.follows_jump)
    launches = search.precise and has_gravity and (node.follows_jump or stands) and (jumps or boosts)
    nudges = search.precise and len(search.passages) > 0 and not node.airborne and control.acceleration < 0
    if not (node.new_cells or launches or nudges):
        return
    for number in range(len(search.headings)):
        heading = search.headings[number]
        action = number * BUTTON_COUNT
        takes = _can_take(search, world, node, saved, heading)
        aims = launches and heading.kind <= AIMED
        if takes and node.new_cells and number != held:
            _attempt(search, action + PLAIN, True, held == NONE)
        if takes and nudges and (node.new_cells or number == held) and heading.kind != RELEASED:
            _try_passages(search, world, node, saved, number)
        takes = takes and branches
        best = aims and jumps and _is_best_launch(search, world, node, saved, number, JUMP)
        if best or (takes and jumps):
            _attempt(search, action + JUMP, True, best or stands)
        best = aims and boosts and _is_best_launch(search, world, node, saved, number, BOOST)
        if best or (takes and boosts):
            _attempt(search, action + BOOST, True, best)
        if takes and node.can_jump:
            _attempt(search, action + HOP, True, False)
        takes = takes and held in (number, NONE)  # it can turn a tick later
        if takes and has_gravity and dot(motion.velocity, up_of(world, world.colliders[search.agent])) > 0:
            _attempt(search, action + CUT, True, False)
        if takes and search.drops and (motion.on_ground or control.grabbing or not has_gravity):
            _attempt(search, action + DROP, True, True)
    if search.attempt_count > first + goes_on:
        previous_segment = add_segment(search, node, saved)
        for item in range(first, search.attempt_count):
            search.attempts[item].previous_segment = previous_segment


@inlined
def add_last_chance(search: SearchState, frontier: Frontier, number: int) -> None:
    """Lets a line that was about to lose its footing, or its life, jump instead."""
    node = frontier.nodes[number]
    attempt = search.attempts[search.attempt_count]
    attempt.node = number
    attempt.action = node.action // BUTTON_COUNT * BUTTON_COUNT + JUMP
    attempt.previous_segment = add_segment(search, node, frontier.bodies[number * len(search.tracked)])
    attempt.changed = True
    attempt.follows_jump = True
    attempt.move_scale = 1.0
    search.attempt_count += 1


@inlined
def _press(search: SearchState, world: World, attempt: Attempt) -> None:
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
    """Sets rows up for one tick each, and gives how many: none once every line of the front has had its turn."""
    search = searches[0]
    frontier = frontiers[0]
    while search.attempt_count < len(worlds) and search.next_node < frontier.count:
        saved = frontier.bodies[search.next_node * len(search.tracked)]
        _choose(search, worlds[0], frontier.nodes[search.next_node], saved)
        search.next_node += 1
    count = min(search.attempt_count, len(worlds))
    for row in range(count):
        attempt = search.attempts[row]
        world = worlds[row]
        load_node(search, frontier, attempt.node, world, row, backgrounds[0])
        _press(search, world, attempt)
        world.ticks_left = 1
    return count
