"""Copies a line's state into a row of the worlds that run the ticks, and back out."""

from sweptbox.kernels.collision.clearance import void_clearance
from sweptbox.kernels.collision.nearby import forget_surroundings
from sweptbox.kernels.data.edit_log import note_edit
from sweptbox.kernels.data.state import NOBODY, REMEMBERED, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.vectors import largest
from sweptbox.search.kernels.state import NONE, Explorer, Front, Line, Pose

TICKS_AHEAD = 3.0  # a prop takes part in a tick if it could meet the hero within this many


@kernel
def _switch(world: World, slot: int, alive: bool, active: bool) -> None:
    body = world.colliders[slot]
    if body.active != active:
        note_edit(world, slot)
    body.alive = alive
    body.active = active


@inlined
def _put_pose(world: World, slot: int, pose: Pose) -> None:
    _switch(world, slot, pose.alive, pose.active)
    world.colliders[slot].centre = pose.centre
    world.motions[slot] = pose.motion
    void_clearance(world, slot)
    if world.dynamics[slot].controlled:
        world.controls[slot] = pose.control
    if pose.motion.unsettled:
        note_edit(world, slot)


@inlined
def _set_losses(explorer: Explorer, world: World, loss: int, present: bool) -> None:
    while loss != NONE:
        _switch(world, explorer.losses[loss].slot, present, present)
        loss = explorer.losses[loss].previous


@inlined
def _stage_props(explorer: Explorer, world: World, scenery: World) -> None:
    """Brings in the props that are near the hero, as they are now. The others cost the tick nothing."""
    hero = world.colliders[explorer.hero]
    time = TICKS_AHEAD * world.dt
    reach = hero.extent * 3.0 + (abs(world.motions[explorer.hero].velocity) + explorer.top_speed) * time
    for item in range(len(explorer.props)):
        slot = explorer.props[item].slot
        prop = scenery.colliders[slot]
        motion = scenery.motions[slot]
        stride = abs(motion.velocity) + scenery.dynamics[slot].path_speed
        near = largest(abs(prop.centre - hero.centre) - prop.extent - reach - stride * time) <= 0
        shown = prop.active and (near or explorer.stages_all)
        shown = shown and (explorer.threatened or not explorer.props[item].threat)
        if shown or world.colliders[slot].active:
            _switch(world, slot, prop.alive, shown)
        if shown:
            world.colliders[slot].centre = prop.centre
            world.motions[slot] = motion
            void_clearance(world, slot)
            if world.dynamics[slot].controlled:
                world.controls[slot] = scenery.controls[slot]
            if motion.unsettled:
                note_edit(world, slot)
            if motion.carrier >= 0 and not explorer.stages_all:  # which may be missing
                world.motions[slot].carrier = NOBODY


@inlined
def put_line(explorer: Explorer, front: Front, number: int, world: World, row: int, scenery: World) -> None:
    line = front.lines[number]
    hero = explorer.hero
    size = len(explorer.cast)
    for member in range(size):
        _put_pose(world, explorer.cast[member], front.poses[number * size + member])
    if explorer.row_losses[row] != line.losses:
        _set_losses(explorer, world, explorer.row_losses[row], True)
        _set_losses(explorer, world, line.losses, False)
        explorer.row_losses[row] = line.losses
    world.surroundings[hero] = line.surroundings
    world.link_count = line.link_count
    for item in range(REMEMBERED):
        world.remembered[hero * REMEMBERED + item] = front.remembered[number * REMEMBERED + item]
    for item in range(line.link_count):
        world.links[item] = front.links[line.first_link + item]
    _stage_props(explorer, world, scenery)


@inlined
def take_line(explorer: Explorer, world: World, front: Front, has_lost: bool) -> None:
    """Adds the line that has been begun at the end of a front, with the state of a row."""
    number = front.count
    hero = explorer.hero
    size = len(explorer.cast)
    line: Line = front.lines[number]
    for member in range(size):
        slot = explorer.cast[member]
        pose = front.poses[number * size + member]
        body = world.colliders[slot]
        pose.centre = body.centre
        pose.motion = world.motions[slot]
        pose.alive = body.alive
        pose.active = body.active
        if world.dynamics[slot].controlled:
            pose.control = world.controls[slot]
    if has_lost:  # a solid that it remembers may be gone
        forget_surroundings(world, hero)
    line.surroundings = world.surroundings[hero]
    line.first_link = front.link_count
    line.link_count = world.link_count
    for item in range(REMEMBERED):
        front.remembered[number * REMEMBERED + item] = world.remembered[hero * REMEMBERED + item]
    for item in range(world.link_count):
        front.links[front.link_count + item] = world.links[item]
    front.count, front.link_count = number + 1, front.link_count + world.link_count
