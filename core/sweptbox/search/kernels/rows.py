"""Copies a node's state into a row of the worlds that run the ticks, and back out."""

from sweptbox.kernels.collision.clearance import invalidate_caches
from sweptbox.kernels.collision.nearby import forget_surroundings
from sweptbox.kernels.data.families import is_switched_on
from sweptbox.kernels.data.state import NOBODY, REMEMBERED, World, note_edit
from sweptbox.kernels.writes import set_active
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.vectors import largest
from sweptbox.search.kernels.placements import read_placement, write_placement
from sweptbox.search.kernels.situations import load_situation
from sweptbox.search.kernels.state import NONE, Frontier, SavedBody, SearchNode, SearchState

TICKS_AHEAD = 3.0  # a dynamic obstacle takes part in a tick if it could meet the agent within this many


@inlined
def saved_agent(search: SearchState, frontier: Frontier, node_index: int) -> SavedBody:
    """Returns the agent of a node, which is the first of its bodies."""
    return frontier.bodies[node_index * len(search.tracked)]


@kernel
def _set_presence(world: World, slot: int, alive: bool, active: bool) -> None:
    body = world.colliders[slot]
    if body.active != active:
        note_edit(world, slot)
    body.alive = alive
    body.active = active


@inlined
def _load_body(search: SearchState, world: World, slot: int, saved: SavedBody) -> None:
    if search.has_behaviours:
        write_placement(world, slot, saved.placement)
    else:
        _set_presence(world, slot, saved.placement.alive, saved.placement.active)
        world.colliders[slot].centre = saved.placement.centre
    world.motions[slot] = saved.motion
    invalidate_caches(world, slot)
    if saved.motion.unsettled:
        note_edit(world, slot)
    if world.dynamics[slot].controlled:
        world.controls[slot] = saved.control


@inlined
def _save_body(search: SearchState, world: World, slot: int, saved: SavedBody) -> None:
    if search.has_behaviours:
        read_placement(world, slot, saved.placement)
    else:
        saved.placement.centre = world.colliders[slot].centre
        saved.placement.alive = world.colliders[slot].alive
        saved.placement.active = world.colliders[slot].active
    saved.motion = world.motions[slot]
    if world.dynamics[slot].controlled:
        saved.control = world.controls[slot]


@inlined
def _set_consumables(search: SearchState, world: World, removal: int, present: bool) -> None:
    """Takes the bodies in a list of removals out of a row, or puts them back."""
    while removal != NONE:
        _set_presence(world, search.removals[removal].slot, present, present)
        removal = search.removals[removal].previous


@inlined
def _load_obstacles(search: SearchState, world: World, background: World) -> None:
    """Copies the dynamic obstacles near the agent from the background. The others stay inactive, and cost nothing."""
    agent = world.colliders[search.agent]
    seconds = TICKS_AHEAD * world.settings.dt
    reach = agent.extent * 3.0 + (abs(world.motions[search.agent].velocity) + search.top_speed) * seconds
    for index in range(len(search.dynamic_obstacles)):
        obstacle = search.dynamic_obstacles[index]
        slot = obstacle.slot
        root = obstacle.root  # a family is loaded as one
        speed = abs(background.motions[root].velocity) + background.dynamics[root].path_speed
        gap = abs(background.colliders[root].centre - agent.centre) - obstacle.family_extent
        is_near = largest(gap - reach - speed * seconds) <= 0
        if (search.with_threats or not obstacle.is_threat) and (is_near or obstacle.acts_afar):
            _save_body(search, background, slot, search.in_transit)
            _load_body(search, world, slot, search.in_transit)
            if not world.colliders[slot].moves:  # the node may not remember it among its solids
                forget_surroundings(world, search.agent)
            if world.motions[slot].carrier >= 0 and not obstacle.acts_afar:  # its carrier may not be loaded
                world.motions[slot].carrier = NOBODY
        elif is_switched_on(world, slot):
            set_active(world, slot, False)
            note_edit(world, slot)


@inlined
def load_node(
    search: SearchState, frontier: Frontier, node_index: int, world: World, row: int, background: World
) -> None:
    """Puts a row's world into the state of a node."""
    node = frontier.nodes[node_index]
    agent = search.agent
    body_count = len(search.tracked)
    for index in range(body_count):
        _load_body(search, world, search.tracked[index], frontier.bodies[node_index * body_count + index])
    if search.row_removals[row] != node.removals:
        _set_consumables(search, world, search.row_removals[row], True)
        _set_consumables(search, world, node.removals, False)
        search.row_removals[row] = node.removals
    if search.row_situations[row] != node.situation:
        load_situation(search, world, node.situation)
        search.row_situations[row] = node.situation
    world.cache.surroundings[agent] = node.surroundings
    world.link_count = node.link_count
    world.cache.may_sleep = False
    world.push_count = node.push_count
    for index in range(REMEMBERED):
        world.cache.remembered[agent * REMEMBERED + index] = frontier.remembered[node_index * REMEMBERED + index]
    for index in range(node.link_count):
        world.links[index] = frontier.links[node.first_link + index]
    for index in range(node.push_count):
        world.pushes[index] = frontier.pushes[node.first_push + index]
    _load_obstacles(search, world, background)


@inlined
def store_node(search: SearchState, world: World, frontier: Frontier) -> None:
    """Saves a row's state in the node just past the end of a frontier, and adds that node to the frontier."""
    node_index = frontier.count
    agent = search.agent
    body_count = len(search.tracked)
    node: SearchNode = frontier.nodes[node_index]
    for index in range(body_count):
        _save_body(search, world, search.tracked[index], frontier.bodies[node_index * body_count + index])
    if world.cache.edit_count or world.cache.stale:  # the solids that the agent remembers may have changed
        forget_surroundings(world, agent)
    node.surroundings = world.cache.surroundings[agent]
    node.first_link = frontier.link_count
    node.link_count = world.link_count
    node.first_push = frontier.push_count
    node.push_count = world.push_count
    for index in range(REMEMBERED):
        frontier.remembered[node_index * REMEMBERED + index] = world.cache.remembered[agent * REMEMBERED + index]
    for index in range(world.link_count):
        frontier.links[frontier.link_count + index] = world.links[index]
    for index in range(world.push_count):
        frontier.pushes[frontier.push_count + index] = world.pushes[index]
    frontier.count += 1
    frontier.link_count += world.link_count
    frontier.push_count += world.push_count
