"""Copies a node's state into a row of the worlds that run the ticks, and back out."""

from sweptbox.kernels.collision.clearance import invalidate_caches
from sweptbox.kernels.collision.nearby import forget_surroundings
from sweptbox.kernels.data.state import NOBODY, REMEMBERED, World, note_edit
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.vectors import largest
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
def _load_body(world: World, slot: int, saved: SavedBody) -> None:
    _set_presence(world, slot, saved.alive, saved.active)
    world.colliders[slot].centre = saved.centre
    world.motions[slot] = saved.motion
    invalidate_caches(world, slot)
    if world.dynamics[slot].controlled:
        world.controls[slot] = saved.control
    if saved.motion.unsettled:
        note_edit(world, slot)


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
        body = background.colliders[slot]
        motion = background.motions[slot]
        speed = abs(motion.velocity) + background.dynamics[slot].path_speed
        is_near = largest(abs(body.centre - agent.centre) - body.extent - reach - speed * seconds) <= 0
        is_in_pass = search.with_threats or not obstacle.is_threat
        takes_part = body.active and is_in_pass and (is_near or search.loads_all_obstacles)
        if takes_part or world.colliders[slot].active:
            _set_presence(world, slot, body.alive, takes_part)
        if takes_part:
            world.colliders[slot].centre = body.centre
            world.motions[slot] = motion
            invalidate_caches(world, slot)
            if world.dynamics[slot].controlled:
                world.controls[slot] = background.controls[slot]
            if motion.unsettled:
                note_edit(world, slot)
            if motion.carrier >= 0 and not search.loads_all_obstacles:  # its carrier may not be loaded
                world.motions[slot].carrier = NOBODY


@inlined
def load_node(
    search: SearchState, frontier: Frontier, node_index: int, world: World, row: int, background: World
) -> None:
    """Puts a row's world into the state of a node."""
    node = frontier.nodes[node_index]
    agent = search.agent
    body_count = len(search.tracked)
    for index in range(body_count):
        _load_body(world, search.tracked[index], frontier.bodies[node_index * body_count + index])
    if search.row_removals[row] != node.removals:
        _set_consumables(search, world, search.row_removals[row], True)
        _set_consumables(search, world, node.removals, False)
        search.row_removals[row] = node.removals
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
def store_node(search: SearchState, world: World, frontier: Frontier, has_new_removals: bool) -> None:
    """Saves a row's state in the node just past the end of a frontier, and adds that node to the frontier."""
    node_index = frontier.count
    agent = search.agent
    body_count = len(search.tracked)
    node: SearchNode = frontier.nodes[node_index]
    for index in range(body_count):
        slot = search.tracked[index]
        saved = frontier.bodies[node_index * body_count + index]
        body = world.colliders[slot]
        saved.centre = body.centre
        saved.motion = world.motions[slot]
        saved.alive = body.alive
        saved.active = body.active
        if world.dynamics[slot].controlled:
            saved.control = world.controls[slot]
    if has_new_removals:  # a solid that the agent remembers may be gone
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
