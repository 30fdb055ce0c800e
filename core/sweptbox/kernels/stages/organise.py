"""Derives what lets a tick skip work: the roster of moving bodies, counts by role, and the index of what rests."""

from sweptbox.kernels.collision.broad_phase import build, stage
from sweptbox.kernels.collision.clearance import void_clearance
from sweptbox.kernels.collision.nearby import forget_surroundings
from sweptbox.kernels.data.scratch import Staging
from sweptbox.kernels.data.state import IMMOVABLE, World
from sweptbox.runtime.jit import kernel
from sweptbox.runtime.vectors import largest


@kernel
def organise(world: World, staging: Staging) -> None:
    """Catches up with edits."""
    world.stale = world.unsettled = world.eventful = world.crowded = False
    world.mover_layers = world.mover_masks = world.mover_count = 0
    world.controlled_count = world.solid_count = world.trigger_count = world.moving_trigger_count = 0
    fixtures, world.platform_trigger_count, world.fixture_reach = 0, 0, 0.0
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
                world.fixture_reach = max(world.fixture_reach, largest(abs(body.centre) + body.extent))
                fixtures = stage(staging, fixtures, body, body.centre, body.extent, 0.0)
            continue
        world.roster[world.mover_count] = slot
        forget_surroundings(world, slot)
        void_clearance(world, slot)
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
            world.platform_trigger_count += body.trigger
    world.eventful |= world.roster_count > world.mover_count or world.link_count > 0
    if not world.borrows_fixtures:
        build(world.fixtures, staging, fixtures, fixtures)
