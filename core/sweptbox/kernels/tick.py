"""One tick of one world: its stages in order, and how it is undone if a buffer is too small."""

from sweptbox.kernels.collision.clearance import invalidate_caches, invalidate_clearance
from sweptbox.kernels.collision.depenetration import is_free
from sweptbox.kernels.contacts.warm_start import store_pushes
from sweptbox.kernels.data.events import log_fits, publish_events
from sweptbox.kernels.data.scratch import SPARE_SOLIDS, SavedPlace, Scratch
from sweptbox.kernels.data.solver import fits_lists
from sweptbox.kernels.data.state import FARTHEST, NOBODY, Collider, Motion, World, next_rows, note_edit
from sweptbox.kernels.motion.integration import exceeds_limits
from sweptbox.kernels.stages.attachments import move_attached
from sweptbox.kernels.stages.contacts import resolve_contacts
from sweptbox.kernels.stages.control import apply_controls
from sweptbox.kernels.stages.effects import run_behaviours
from sweptbox.kernels.stages.indexes import refresh_indexes
from sweptbox.kernels.stages.move import move_bodies
from sweptbox.kernels.stages.platforms import index_platforms, move_platforms
from sweptbox.kernels.stages.settle import settle_bodies
from sweptbox.kernels.stages.triggers import update_overlaps
from sweptbox.kernels.stages.zones import enter_zones, hold_ladders, leave_zones
from sweptbox.runtime.blocks import BLOCK, block_at, copy_rows
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.lanes import LANES
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.vectors import greater, lesser


@inlined
def _scratch_fits(world: World, scratch: Scratch) -> bool:
    """Writes the lengths that this world needs to `scratch.needs`, and returns whether the scratch has them."""
    needs = scratch.needs
    nearby = scratch.nearby
    needs.tracks = world.slot_count if world.cache.keeps_tracks else 0
    needs.controls = world.cache.controlled_count
    needs.zoned = world.cache.mover_count if world.cache.has_zones else 0
    needs.movers = world.cache.mover_count + 1 if world.cache.has_pairs else 0
    needs.platforms = world.cache.moving_count - world.cache.mover_count
    needs.solids = len(nearby.edges.seen) + world.cache.static_solid_count + needs.platforms + SPARE_SOLIDS
    return (
        needs.tracks <= len(scratch.tracks)
        and needs.controls <= len(scratch.saved_controls)
        and needs.movers <= len(scratch.solver.bodies)
        and needs.zoned <= len(scratch.zoned)
        and needs.platforms + LANES <= len(nearby.platforms.slots)
        and needs.solids <= len(nearby.solids)
    )


@inlined
def _reset_scratch(scratch: Scratch) -> None:
    """Clears what the last tick left in the scratch, other than its events."""
    scratch.log.wanted_events = 0
    scratch.log.link_count = 0
    scratch.log.waypoint_count = 0
    scratch.nearby.platforms.count = 0
    scratch.nearby.platforms.group_count = 0
    scratch.escaped = False
    scratch.solver.pair_count = scratch.solver.plane_count = scratch.solver.push_count = (
        scratch.solver.strips.box_count
    ) = 0
    scratch.solver.missed_sleeper = False


@inlined
def _save_rows(
    world: World, bodies: Collider, motions: Motion, saved_places: SavedPlace, saved_motions: Motion
) -> None:
    """Saves one body, or each of a block."""
    if not world.run.has_begun:
        bodies.origin = bodies.centre
    saved_places.centre = bodies.centre
    copy_rows(saved_motions, motions)


@inlined
def _save_bodies(world: World, scratch: Scratch, item: int, end: int) -> None:
    """Saves the movers or the platforms, and starts their tracks."""
    slots = world.cache.moving_slots
    colliders = world.colliders
    motions = world.motions
    places = scratch.saved_places
    saved = scratch.saved_motions
    tracks = scratch.tracks
    while item < end:
        first, rows = next_rows(world, item, end)
        if rows == BLOCK:
            blocks = block_at(colliders, first), block_at(motions, first)
            _save_rows(world, blocks[0], blocks[1], block_at(places, first), block_at(saved, first))
        else:
            _save_rows(world, colliders[first], motions[first], places[first], saved[first])
        while item < end and slots[item] < first + rows:
            track = tracks[slots[item]]
            track.pushed = track.affected = track.awaits_carry = False
            track.waypoint_count = track.firm_waypoints = 0
            item += 1


@inlined
def _save_for_undo(world: World, scratch: Scratch) -> None:
    """Saves what a tick can change of the moving bodies, and starts their tracks."""
    slots = world.cache.moving_slots
    _save_bodies(world, scratch, 0, world.cache.mover_count)
    _save_bodies(world, scratch, world.cache.mover_count, world.cache.moving_count)
    controlled = 0
    for item in range(world.cache.moving_count if world.cache.controlled_count else 0):
        if world.dynamics[slots[item]].controlled:
            scratch.saved_controls[controlled] = world.controls[slots[item]]
            controlled += 1


@inlined
def _undo(world: World, scratch: Scratch) -> None:
    """Restores what `_save_for_undo` has saved."""
    world.cache.may_sleep = False
    controlled = 0
    for item in range(world.cache.moving_count):
        slot = world.cache.moving_slots[item]
        world.colliders[slot].centre = scratch.saved_places[slot].centre
        world.motions[slot] = scratch.saved_motions[slot]
        invalidate_caches(world, slot)
        if world.dynamics[slot].controlled:
            world.controls[slot] = scratch.saved_controls[controlled]
            controlled += 1


@inlined
def _finish_tick(world: World) -> None:
    """Clears the marks of edits, freezes the bodies that passed the limits, and forgets carriers that are gone."""
    world.cache.has_unsettled = False
    for item in range(world.cache.moving_count):
        slot = world.cache.moving_slots[item]
        body = world.colliders[slot]
        motion = world.motions[slot]
        offset = world.dynamics[slot].offset
        motion.unsettled = motion.outgrown
        world.cache.has_unsettled |= motion.outgrown
        if exceeds_limits(world, body):
            body.centre = lesser(greater(body.centre, offset - FARTHEST), offset + FARTHEST)
            motion.velocity = lesser(greater(motion.velocity, -FARTHEST), FARTHEST)
            body.active = False
            world.cache.may_sleep = False
            note_edit(world, slot)
    for item in range(world.cache.mover_count):
        motion = world.motions[world.cache.moving_slots[item]]
        if motion.carrier >= 0 and not world.colliders[motion.carrier].active:
            motion.carrier = NOBODY
            invalidate_clearance(world, world.cache.moving_slots[item])


@inlined
def _has_whole_paths(scratch: Scratch) -> bool:
    """Returns whether the waypoints have fitted their buffer. If not, the tick will run again."""
    return scratch.log.waypoint_count <= len(scratch.log.waypoints)


@inlined
def _run_stages(world: World, scratch: Scratch, dt: float) -> None:
    """Runs the stages of a tick in order, and skips those that this world has no use for."""
    if world.cache.has_zones:
        enter_zones(world, scratch)
    if world.cache.has_unsettled:
        index_platforms(world, scratch.nearby.platforms, scratch.staging)
        settle_bodies(world, scratch)
    if world.cache.controlled_count and not world.run.has_begun:
        apply_controls(world, dt)
        if world.cache.has_zones:
            hold_ladders(world, scratch, dt)
    if world.cache.has_platforms:
        move_platforms(world, scratch, dt)
    move_bodies(world, scratch, dt)
    if world.cache.has_pairs and _has_whole_paths(scratch):
        resolve_contacts(world, scratch, dt)
    if world.cache.has_attached and _has_whole_paths(scratch):
        move_attached(world, scratch.log, scratch.tracks)
    if world.cache.keeps_tracks and _has_whole_paths(scratch):
        update_overlaps(world, scratch)
    if world.cache.has_zones:
        leave_zones(world, scratch)


@kernel
def tick(world: World, scratch: Scratch, row: int, dt: float) -> bool:
    """Runs one tick of a world, or the rest of one that `has_begun`. Its events are marked with its `row`.

    If a buffer is too small it leaves the world as it was and returns False. The caller makes room and tries again.
    """
    refresh_indexes(world, scratch.staging)
    cache = world.cache
    if cache.at_rest and cache.may_sleep and not cache.has_unsettled and dt == world.settings.dt:
        world.tick += 1
        return True
    _reset_scratch(scratch)
    if not _scratch_fits(world, scratch):
        return False
    log = scratch.log
    first_event = log.event_count
    world.run.fastest_platform = 0.0
    if world.cache.keeps_tracks:
        _save_for_undo(world, scratch)

    _run_stages(world, scratch, dt)

    solver = scratch.solver
    is_solved = fits_lists(solver) and solver.push_count <= len(world.pushes) and not solver.missed_sleeper
    if world.cache.keeps_tracks and not (is_solved and log_fits(world, log)):
        _undo(world, scratch)
        log.wanted_events = log.event_count
        log.event_count = first_event
        return False
    world.tick += 1
    world.run.has_begun = False
    cache.was_edited = False
    is_quiet = log.event_count == first_event and log.link_count == world.link_count
    cache.at_rest = cache.all_asleep and is_quiet and cache.controlled_count + cache.moving_count == cache.mover_count
    if world.push_count or solver.push_count:
        store_pushes(world, solver)
    if log.event_count > first_event or log.link_count or world.link_count:
        publish_events(world, log, scratch.tracks, row, first_event)
    if world.cache.has_unsettled or world.cache.edit_count or scratch.escaped:
        _finish_tick(world)
    if cache.has_behaviours:
        cache.at_rest &= cache.upkeep_count == 0
        run_behaviours(world, scratch, first_event, dt)
    return True


@Entry
def may_have_buried(worlds: Span[World], scratches: Span[Scratch]) -> int:
    """Returns whether a world's next tick may have to move a body out of its solids, which is slow."""
    world = worlds[0]
    scratch = scratches[0]
    refresh_indexes(world, scratch.staging)
    if not _scratch_fits(world, scratch):
        return True
    index_platforms(world, scratch.nearby.platforms, scratch.staging)
    for item in range(world.cache.mover_count):
        body = world.colliders[world.cache.moving_slots[item]]
        if world.motions[body.slot].unsettled and not is_free(world, scratch.nearby, scratch.exits, body, body.centre):
            return True
    return False
