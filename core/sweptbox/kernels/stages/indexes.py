"""Keeps a world's cache up to date: the moving slots, the counts by role, and the index of static bodies.

After a few edits it updates these in place, at a cost that does not grow with the number of static bodies.
"""

import math

from sweptbox.kernels.collision.broad_phase import add_unsorted, build_index, disable_entry, entry_shape, stage_body
from sweptbox.kernels.collision.clearance import invalidate_clearance, safety_margin
from sweptbox.kernels.collision.nearby import forget_surroundings
from sweptbox.kernels.data.scratch import Staging
from sweptbox.kernels.data.state import IMMOVABLE, Collider, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import greater, largest, lesser, zero

PLATFORM_RANK = 1 << 32  # among the moving slots, platforms come after all movers


@inlined
def _is_static(body: Collider) -> bool:
    return body.active and not body.moves


@inlined
def _invalidate_body(world: World, slot: int) -> None:
    """Forgets a body's surroundings and its clearance."""
    forget_surroundings(world, slot)
    invalidate_clearance(world, slot)


@inlined
def _count_static_body(world: World, body: Collider) -> None:
    """Adds a static body to the cache's counts and flags."""
    world.resting_solids = min(world.resting_solids + (not body.trigger), world.slot_count)
    world.resting_triggers |= body.trigger
    world.resting_reporters |= body.reports
    world.has_zones |= body.trigger and world.dynamics[body.slot].is_zone
    world.fixture_reach = max(world.fixture_reach, largest(abs(body.centre) + body.extent))


@kernel
def _count_moving_bodies(world: World) -> None:
    """Derives the counts and flags by which a tick skips stages."""
    world.unsettled = world.crowded = False
    world.mover_layers = world.mover_masks = world.mover_count = world.edit_count = 0
    world.controlled_count = world.moving_trigger_count = world.platform_trigger_count = 0
    world.eventful = world.resting_reporters or world.link_count > 0
    for item in range(world.roster_count):
        body, motion = world.colliders[world.roster[item]], world.motions[world.roster[item]]
        world.controlled_count += world.dynamics[body.slot].controlled
        world.eventful |= (
            body.reports or body.weight == IMMOVABLE or motion.former_sole != 0 or motion.outgrown
        )  # all but the first may crush
        world.has_zones |= world.dynamics[body.slot].is_zone
        if body.weight == IMMOVABLE:
            world.platform_trigger_count += body.trigger
            continue
        world.mover_count += 1
        world.unsettled |= motion.unsettled
        world.moving_trigger_count += body.trigger
        if not body.trigger:
            world.crowded |= (body.mask & world.mover_layers) | (body.layer & world.mover_masks) != 0
            world.mover_layers, world.mover_masks = world.mover_layers | body.layer, world.mover_masks | body.mask
    world.eventful |= world.has_zones
    world.has_triggers = world.resting_triggers or world.moving_trigger_count + world.platform_trigger_count > 0


@kernel
def rebuild_indexes(world: World, staging: Staging) -> None:
    """Derives the whole cache anew."""
    world.stale = world.has_zones = world.resting_triggers = world.resting_reporters = False
    fixtures, world.roster_count, world.resting_solids, world.fixture_reach = 0, 0, 0, 0.0
    for slot in range(len(world.clearances)):
        invalidate_clearance(world, slot)
    for immovable in (False, True):
        for slot in range(world.slot_count):
            body = world.colliders[slot]
            if not body.active or (body.weight == IMMOVABLE) != immovable:
                continue
            if body.moves:
                forget_surroundings(world, slot)
                world.roster[world.roster_count] = slot
                world.roster_count += 1
            else:
                _count_static_body(world, body)
                fixtures = stage_body(staging, fixtures, body, body.centre, body.extent, 0.0)
    if not world.borrows_fixtures:
        build_index(world.fixtures, staging, fixtures, fixtures)
        for item in range(fixtures):
            world.entries[staging.bounds[item].slot] = staging.bounds[item].place
    _count_moving_bodies(world)


@inlined
def _rank(world: World, slot: int) -> int:
    """Returns the key by which the moving slots are sorted: movers and then platforms, each by slot."""
    return slot + PLATFORM_RANK * (world.colliders[slot].weight == IMMOVABLE)


@inlined
def _update_moving_slots(world: World) -> None:
    """Takes the edited slots out of the moving slots, and puts those that move back in their places."""
    roster, count = world.roster, 0
    for item in range(world.edit_count):
        world.colliders[world.edited[item]].due = True
    for item in range(world.roster_count):
        roster[count] = roster[item]
        count += not world.colliders[roster[item]].due
    for item in range(world.edit_count):
        slot, place = world.edited[item], count
        body = world.colliders[slot]
        if body.due and body.active and body.moves:
            while place > 0 and _rank(world, roster[place - 1]) > _rank(world, slot):
                roster[place], place = roster[place - 1], place - 1
            roster[place], count = slot, count + 1
        body.due = False
        _invalidate_body(world, slot)
    world.roster_count = count


@inlined
def _update_static_index(world: World, staging: Staging) -> tuple[Vector, Vector]:
    """Applies the edits to the index of static bodies, or marks the cache stale if they do not fit.

    Returns the corners of a box round the static bodies that came or went.
    """
    index, low, high = world.fixtures, zero(world.up) + math.inf, zero(world.up) - math.inf
    for item in range(world.edit_count):
        body, entry = world.colliders[world.edited[item]], -1
        if not body.moves:
            low, high = lesser(low, body.centre - body.extent), greater(high, body.centre + body.extent)
        if world.borrows_fixtures:  # so it is only ticks that edit, and they only remove
            continue
        if world.entries[body.slot] < index.count and index.slots[world.entries[body.slot]] == body.slot:
            entry = world.entries[body.slot]
            centre, extent = entry_shape(index, entry)
            if index.layers[entry] | index.masks[entry]:
                low, high = lesser(low, centre - extent), greater(high, centre + extent)
            disable_entry(index, entry)
        if _is_static(body):
            _count_static_body(world, body)
            stage_body(staging, 0, body, body.centre, body.extent, 0.0)
            entry = add_unsorted(index, entry, staging.bounds[0])
            world.entries[body.slot], world.stale = max(entry, 0), world.stale or entry < 0
    return low, high


@kernel
def _update_indexes(world: World, staging: Staging) -> None:
    """Applies the edits to the cache, and invalidates what the bodies near them remember."""
    low, high = _update_static_index(world, staging)
    _update_moving_slots(world)
    for item in range(world.roster_count if largest(low - high) <= 0 else 0):
        known = world.surroundings[world.roster[item]]
        reach = abs(known.extent) + safety_margin(world, known)
        if largest(greater(low - known.centre, known.centre - high) - reach) <= 0:
            _invalidate_body(world, world.roster[item])
    _count_moving_bodies(world)


@inlined
def refresh_indexes(world: World, staging: Staging) -> None:
    """Brings the cache up to date with any edits. Call it before reading the cache."""
    if world.edit_count and not world.stale:
        _update_indexes(world, staging)
    if world.stale:
        rebuild_indexes(world, staging)
