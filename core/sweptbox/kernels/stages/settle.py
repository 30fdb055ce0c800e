"""Catching up with edits: who plays which part, and whether the edited bodies are free and what they stand on."""

from sweptbox.kernels.collision.broad_phase import build, stage
from sweptbox.kernels.collision.depenetration import eject, is_free
from sweptbox.kernels.collision.geometry import slack_between
from sweptbox.kernels.collision.impacts import GROUND, facing
from sweptbox.kernels.collision.nearby import gather
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import IMMOVABLE, NOBODY, World
from sweptbox.kernels.motion.pairs import contact, find_neighbours, index_movers, leans_on
from sweptbox.kernels.motion.probe import probe
from sweptbox.runtime.jit import inlined, kernel


@kernel
def organise(world: World, scratch: Scratch) -> None:
    """Derives the roster, the counts that let stages be skipped, and the index of what rests."""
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
                fixtures = stage(scratch, fixtures, body, body.centre, body.extent, 0.0)
            continue
        world.roster[world.mover_count] = slot
        world.surroundings[slot].extent, world.surroundings[slot].count = -body.extent, 0
        world.mover_count += 1
        world.unsettled |= world.motions[slot].unsettled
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
        build(world.fixtures, scratch, fixtures, fixtures)


@inlined
def _find_supports(world: World, scratch: Scratch) -> None:
    """So that a body placed on a crate can jump at once, and rides with it."""
    index_movers(world, scratch)
    for entry in range(scratch.movers.count):
        body = world.colliders[scratch.movers.slots[entry]]
        motion = world.motions[body.slot]
        for item in range(find_neighbours(scratch, entry, 0) if motion.unsettled else 0):
            other = world.colliders[scratch.neighbours[item]]
            if other.slot != body.slot and body.mask & other.layer:
                depth, normal = contact(world, scratch, body, other)
                touches = abs(depth) <= slack_between(body, other) and facing(world, normal) == GROUND
                if touches and leans_on(world, body, other, normal):
                    motion.on_ground = motion.supported = True
                    motion.carrier = other.slot if motion.carrier < 0 else motion.carrier


@kernel
def settle(world: World, scratch: Scratch) -> None:
    """Sweeps keep a body out of its solids, so only one that an edit concerns can be inside them."""
    for item in range(world.mover_count):
        body = world.colliders[world.roster[item]]
        unsettled = world.motions[body.slot].unsettled
        if unsettled and not is_free(world, scratch, body, body.centre):
            eject(world, scratch, body)
        scratch.work[body.slot].origin = body.centre
        if unsettled:
            world.motions[body.slot].supported = False
            gather(world, scratch, body, body.centre, body.extent, NOBODY)
            probe(world, scratch, body)
    if world.crowded and world.gravity != 0:
        _find_supports(world, scratch)
