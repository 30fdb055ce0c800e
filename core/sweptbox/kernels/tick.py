"""A tick, and the entry point that runs ticks for a range of worlds."""

from sweptbox.kernels.collision.clearance import void_clearance
from sweptbox.kernels.data.edit_log import note_edit
from sweptbox.kernels.data.events import log_fits, publish_events
from sweptbox.kernels.data.scratch import SPARE_SOLIDS, Scratch
from sweptbox.kernels.data.state import FARTHEST, NOBODY, World
from sweptbox.kernels.motion.integration import exceeds_limits
from sweptbox.kernels.motion.pairs import index_pairs, stage_pairs
from sweptbox.kernels.stages.control import apply_controls
from sweptbox.kernels.stages.crush import find_crushes
from sweptbox.kernels.stages.move import move_bodies
from sweptbox.kernels.stages.organise import catch_up
from sweptbox.kernels.stages.platforms import index_platforms, move_platforms
from sweptbox.kernels.stages.separation import separate_bodies
from sweptbox.kernels.stages.settle import settle_bodies
from sweptbox.kernels.stages.stacking import fall_onto_supports
from sweptbox.kernels.stages.triggers import update_overlaps
from sweptbox.kernels.stages.tunnelling import resolve_tunnelling
from sweptbox.kernels.stages.zones import enter_zones, leave_zones
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.lanes import LANES
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.vectors import greater, lesser


@inlined
def _scratch_fits(world: World, scratch: Scratch) -> bool:
    """Whether the scratch is large enough for this world. It notes the lengths that it needs."""
    needs = scratch.needs
    nearby = scratch.nearby
    platforms = world.roster_count - world.mover_count
    needs.tracks = world.slot_count * world.eventful
    needs.controls = world.controlled_count
    needs.platforms = platforms
    needs.solids = len(nearby.edges.seen) + world.resting_solids + platforms + SPARE_SOLIDS
    fits = needs.tracks <= len(scratch.tracks) and needs.controls <= len(scratch.saved_controls)
    needs.zoned = min(world.link_count, world.mover_count) * world.has_zones
    return (
        fits
        and needs.zoned <= len(scratch.zoned)
        and platforms + LANES <= len(nearby.platforms.slots)
        and needs.solids <= len(nearby.solids)
    )


@inlined
def _save_for_undo(world: World, scratch: Scratch) -> None:
    controlled = 0
    for item in range(world.roster_count):
        slot = world.roster[item]
        body = world.colliders[slot]
        track = scratch.tracks[slot]
        body.origin = track.saved_centre = body.centre
        track.saved_motion = world.motions[slot]
        track.pushed = False
        track.waypoint_count = 0
        track.firm_waypoints = 0
        if world.controlled_count and world.dynamics[slot].controlled:
            scratch.saved_controls[controlled] = world.controls[slot]
            controlled = controlled + 1


@inlined
def _undo(world: World, scratch: Scratch) -> None:
    controlled = 0
    for item in range(world.roster_count):
        slot = world.roster[item]
        world.colliders[slot].centre = scratch.tracks[slot].saved_centre
        world.motions[slot] = scratch.tracks[slot].saved_motion
        void_clearance(world, slot)
        if world.dynamics[slot].controlled:
            world.controls[slot] = scratch.saved_controls[controlled]
            controlled = controlled + 1


@inlined
def _finish_tick(world: World, scratch: Scratch) -> None:
    """Freezes the bodies that went too far or too fast, and gets off the carriers that are gone."""
    world.unsettled = False
    for item in range(world.roster_count):
        slot = world.roster[item]
        body = world.colliders[slot]
        motion = world.motions[slot]
        offset = world.dynamics[slot].offset
        motion.unsettled = motion.outgrown
        world.unsettled |= motion.outgrown
        if exceeds_limits(world, body):
            body.centre = lesser(greater(body.centre, offset - FARTHEST), offset + FARTHEST)
            motion.velocity = lesser(greater(motion.velocity, -FARTHEST), FARTHEST)
            body.active = False
            note_edit(world, slot)
    for item in range(world.mover_count):
        motion = world.motions[world.roster[item]]
        if motion.carrier >= 0 and not world.colliders[motion.carrier].active:
            motion.carrier = NOBODY


@kernel
def tick(world: World, scratch: Scratch, number: int, dt: float) -> bool:
    """Runs one tick of the world of that number. If a buffer is too small it changes nothing, and gives False."""
    catch_up(world, scratch.staging)
    log = scratch.log
    platforms = scratch.nearby.platforms
    first_event = log.event_count
    has_platforms = world.roster_count > world.mover_count
    log.wanted_events = log.link_count = log.waypoint_count = platforms.count = platforms.group_count = 0
    if not _scratch_fits(world, scratch):
        return False
    scratch.escaped = False
    world.fastest_platform = 0.0
    if world.eventful:
        _save_for_undo(world, scratch)

    if world.has_zones:
        enter_zones(world, scratch)
    if world.unsettled:
        index_platforms(world, platforms, scratch.staging)
        settle_bodies(world, scratch)
    if world.controlled_count:
        apply_controls(world, dt)
    if has_platforms:
        move_platforms(world, scratch, dt)
    move_bodies(world, scratch, dt)
    if world.crowded:
        stage_pairs(world, scratch.pairs, scratch.staging)
        if scratch.pairs.fast:
            resolve_tunnelling(world, scratch)
            stage_pairs(world, scratch.pairs, scratch.staging)
        index_pairs(scratch.pairs, scratch.staging, scratch.work)
        if world.gravity != 0:
            fall_onto_supports(world, scratch, dt)
        separate_bodies(world, scratch, dt)
        if has_platforms:
            find_crushes(world, scratch)
    if world.eventful and log.waypoint_count <= len(log.waypoints):  # otherwise paths are missing, and it runs again
        update_overlaps(world, scratch)
    if world.has_zones:
        leave_zones(world, scratch)

    if world.eventful and not log_fits(world, log):
        _undo(world, scratch)
        log.wanted_events = log.event_count
        log.event_count = first_event
        return False
    world.tick += 1
    if log.event_count > first_event or log.link_count or world.link_count:
        publish_events(world, log, scratch.tracks, number, first_event)
    if world.unsettled or world.edit_count or scratch.escaped:
        _finish_tick(world, scratch)
    return True


@Entry
def run_ticks(
    worlds: Span[World], scratches: Span[Scratch], first: int, end: int, share: float, most_events: int
) -> int:
    """Runs each world's `ticks_left`, each a `share` of its `dt`.

    Gives `end`, or the world at which the buffers or `most_events` ran out.
    """
    scratch = scratches[0]
    for number in range(first, end):
        world = worlds[number]
        while world.ticks_left > 0 and not world.stopped:
            if scratch.log.event_count >= most_events or not tick(world, scratch, number, world.dt * share):
                return number
            world.ticks_left -= 1
    return end
