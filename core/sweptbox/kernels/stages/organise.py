"""Derives what lets a tick skip work: the roster of moving bodies, counts by role, and the index of what rests."""

from sweptbox.kernels.collision.broad_phase import build, stage
from sweptbox.kernels.data.scratch import Staging
from sweptbox.kernels.data.state import IMMOVABLE, World
from sweptbox.runtime.jit import kernel


@kernel
def organise(world: World, staging: Staging) -> None:
    """Catches up with edits."""
    world.stale = world.unsettled = world.eventful = world.crowded = False
    world.mover_layers = world.mover_masks = world.mover_count = 0
    world.controlled_count = world.solid_count = world.trigger_count = world.moving_trigger_count = 0
    fixtures = 0
    for slot in range(world.slot_count):
        body = world.colliders[slot]
        if not body.active:
            continue
        world.eventful |= body.reports
        world.trigger_count += body.trigger
        world.controlled_count += world.dynamics[slot].controlled
        if body.weight == IMMOVABLE:
            world.solid_count += not body.trigger
            if not body.moves:
                fixtures = stage(staging, fixtures, body, body.centre, body.extent, 0.0)
            continue
        world.roster[world.mover_count] = slot
        world.surroundings[slot].extent, world.surroundings[slot].count = -body.extent, 0
        world.mover_count += 1
        world.unsettled |= world.motions[slot].unsettled
        world.eventful |= world.motions[slot].former_sole != 0  # it may be crushed
        world.moving_trigger_count += body.trigger
        if not body.trigger:
            world.crowded |= (body.mask & world.mover_layers) | (body.layer & world.mover_masks) != 0
            world.mover_layers, world.mover_masks = world.mover_layers | body.layer, world.mover_masks | body.mask
    world.roster_count = world.mover_count
    for slot in range(world.slot_count):
        body = world.colliders[slot]
        if body.active and body.weight == IMMOVABLE and body.moves:
            world.roster[world.roster_count] = slot
            world.roster_count += 1
    world.eventful |= world.roster_count > world.mover_count or world.link_count > 0
    if not world.borrows_fixtures:
        build(world.fixtures, staging, fixtures, fixtures)
