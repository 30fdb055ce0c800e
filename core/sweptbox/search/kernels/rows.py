"""Copies a line's state into a row of the worlds that run the ticks, and back out."""

from sweptbox.kernels.collision.clearance import void_clearance
from sweptbox.kernels.collision.nearby import forget_surroundings
from sweptbox.kernels.data.edit_log import note_edit
from sweptbox.kernels.data.state import NOBODY, REMEMBERED, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.vectors import largest
from sweptbox.search.kernels.state import NONE, Frontier, SavedBody, SearchNode, SearchState

TICKS_AHEAD = 3.0  # a prop takes part in a tick if it could meet the hero within this many


@kernel
def _switch(world: World, slot: int, alive: bool, active: bool) -> None:
    body = world.colliders[slot]
    if body.active != active:
        note_edit(world, slot)
    body.alive = alive
    body.active = active


@inlined
def _put_pose(world: World, slot: int, saved: SavedBody) -> None:
    _switch(world, slot, saved.alive, saved.active)
    world.colliders[slot].centre = saved.centre
    world.motions[slot] = saved.motion
    void_clearance(world, slot)
    if world.dynamics[slot].controlled:
        world.controls[slot] = saved.control
    if saved.motion.unsettled:
        note_edit(world, slot)


@inlined
def _set_removals(search: SearchState, world: World, removal: int, present: bool) -> None:
    while removal != NONE:
        _switch(world, search.removals[removal].slot, present, present)
        removal = search.removals[removal].previous


@inlined
def _load_obstacles(search: SearchState, world: World, background: World) -> None:
    """Brings in the props that are near the hero, as they are now. The others cost the tick nothing."""
    agent = world.colliders[search.agent]
    time = TICKS_AHEAD * world.dt
    reach = agent.extent * 3.0 + (abs(world.motions[search.agent].velocity) + search.top_speed) * time
    for item in range(len(search.dynamic_obstacles)):
        slot = search.dynamic_obstacles[item].slot
        obstacle = background.colliders[slot]
        motion = background.motions[slot]
        stride = abs(motion.velocity) + background.dynamics[slot].path_speed
        near = largest(abs(obstacle.centre - agent.centre) - obstacle.extent - reach - stride * time) <= 0
        shown = obstacle.active and (near or search.loads_all_obstacles)
        shown = shown and (search.with_threats or not search.dynamic_obstacles[item].is_threat)
        if shown or world.colliders[slot].active:
            _switch(world, slot, obstacle.alive, shown)
        if shown:
            world.colliders[slot].centre = obstacle.centre
            world.motions[slot] = motion
            void_clearance(world, slot)
            if world.dynamics[slot].controlled:
                world.controls[slot] = background.controls[slot]
            if motion.unsettled:
                note_edit(world, slot)
            if motion.carrier >= 0 and not search.loads_all_obstacles:  # which may be missing
                world.motions[slot].carrier = NOBODY


@inlined
def load_node(search: SearchState, frontier: Frontier, number: int, world: World, row: int, background: World) -> None:
    node = frontier.nodes[number]
    agent = search.agent
    size = len(search.tracked)
    for member in range(size):
        _put_pose(world, search.tracked[member], frontier.bodies[number * size + member])
    if search.row_removals[row] != node.removals:
        _set_removals(search, world, search.row_removals[row], True)
        _set_removals(search, world, node.removals, False)
        search.row_removals[row] = node.removals
    world.surroundings[agent] = node.surroundings
    world.link_count = node.link_count
    for item in range(REMEMBERED):
        world.remembered[agent * REMEMBERED + item] = frontier.remembered[number * REMEMBERED + item]
    for item in range(node.link_count):
        world.links[item] = frontier.links[node.first_link + item]
    _load_obstacles(search, world, background)


@inlined
def store_node(search: SearchState, world: World, frontier: Frontier, has_lost: bool) -> None:
    """Adds the line that has been begun at the end of a front, with the state of a row."""
    number = frontier.count
    agent = search.agent
    size = len(search.tracked)
    node: SearchNode = frontier.nodes[number]
    for member in range(size):
        slot = search.tracked[member]
        saved = frontier.bodies[number * size + member]
        body = world.colliders[slot]
        saved.centre = body.centre
        saved.motion = world.motions[slot]
        saved.alive = body.alive
        saved.active = body.active
        if world.dynamics[slot].controlled:
            saved.control = world.controls[slot]
    if has_lost:  # a solid that it remembers may be gone
        forget_surroundings(world, agent)
    node.surroundings = world.surroundings[agent]
    node.first_link = frontier.link_count
    node.link_count = world.link_count
    for item in range(REMEMBERED):
        frontier.remembered[number * REMEMBERED + item] = world.remembered[agent * REMEMBERED + item]
    for item in range(world.link_count):
        frontier.links[frontier.link_count + item] = world.links[item]
    frontier.count, frontier.link_count = number + 1, frontier.link_count + world.link_count
