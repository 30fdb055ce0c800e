"""Runs the ticks of many worlds, a chunk of them at a time.

In a small world most of a tick would be overhead. So its first stages, which need no buffers and cannot fail, each loop
over the worlds of a chunk, and most worlds need no others. Only the rest go on through `tick`.

A set of a chunk's worlds is a number with a bit for each, counted from the chunk's `first` row.
"""

from sweptbox.kernels.collision.enclosure import can_movers_meet
from sweptbox.kernels.collision.nearby import prefetch_surroundings
from sweptbox.kernels.contacts.apart import will_stay_apart
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import REMEMBERED, World
from sweptbox.kernels.motion.enclosed import move_in_enclosure
from sweptbox.kernels.motion.integration import coast, coast_across_worlds
from sweptbox.kernels.stages.control import apply_controls
from sweptbox.kernels.tick import tick
from sweptbox.runtime.blocks import BLOCK, has_blocks
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import SLOTS_PER_LINE, Span
from sweptbox.runtime.scalars import lowest_bit
from sweptbox.runtime.spans import prefetch, prefetcher

CHUNK = 48  # worlds
WHOLE_BLOCK = (1 << BLOCK) - 1
WORLDS_AHEAD = 3  # how far prefetching leads the world that is given its inputs
prefetch_world = prefetcher("colliders", "controls", "settings", "run")
prefetch_dynamics = prefetcher("controlled", "acceleration")
_prefetch_collider = prefetcher("centre", "extent", "origin", "flipped")
_prefetch_motion = prefetcher("velocity", "on_ground", "supported")
_prefetch_clearance = prefetcher("low", "high", "sink", "island", "pull", "down", "acceleration", "kept")


@inlined
def is_running(world: World) -> bool:
    """Returns whether a world has a tick to run."""
    return (world.run.ticks_left > 0) & (not world.run.stopped)


@inlined
def _is_plain(world: World) -> bool:
    """Returns whether a world is small, and its tick needs nothing before the controls, or after bodies that coast."""
    cache = world.cache
    is_edited = cache.stale | (cache.edit_count > 0) | cache.has_unsettled
    is_busy = (world.link_count + world.push_count > 0) | cache.at_rest | world.run.has_begun
    return cache.can_coast_whole & (not (is_edited | is_busy))


@inlined
def _prefetch_movers(world: World) -> None:
    """Prefetches what the stages read of a small world's movers, where its columns are its own."""
    last_line = -1
    for item in range(world.cache.mover_count if world.cache.can_coast_whole else 0):
        slot = world.cache.moving_slots[item]
        prefetch_dynamics(world.dynamics, slot)
        if slot < len(world.controls):
            prefetch(world.controls, slot)
        if slot // SLOTS_PER_LINE != last_line:
            last_line = slot // SLOTS_PER_LINE
            _prefetch_collider(world.colliders, slot)
            _prefetch_motion(world.motions, slot)
            _prefetch_clearance(world.cache.clearances, slot)


@inlined
def _control_stage(worlds: Span[World], first: int, running: int, prefetches: bool) -> int:
    """Applies the inputs in the plain worlds, and returns those. It `prefetches` the worlds ahead if asked to."""
    plain = 0
    while running:
        number = lowest_bit(running)
        running &= running - 1
        world = worlds[first + number]
        if prefetches:
            prefetch_world(worlds, first + number + 3 * WORLDS_AHEAD)
            _prefetch_movers(worlds[min(first + number + WORLDS_AHEAD, len(worlds) - 1)])
        if _is_plain(world):
            plain |= 1 << number
            world.run.unmoved = 0
            apply_controls(world, world.settings.dt)
    return plain


@inlined
def _coast_block(worlds: Span[World], row: int, lanes: int) -> None:
    """Coasts the movers of some of the BLOCK worlds from `row` on, with a lane for each world."""
    item = 0
    while True:
        for lane in range(BLOCK):
            lanes &= ~((worlds[row + lane].cache.mover_count <= item) << lane)
        if not lanes:
            return
        waiting = lanes
        while waiting:  # once, unless this mover has other slots in other worlds
            world = worlds[row + lowest_bit(waiting)]
            slot = world.cache.moving_slots[item]
            chosen = 0
            for lane in range(BLOCK):
                chosen |= (worlds[row + lane].cache.moving_slots[item] == slot) << lane
            chosen &= waiting
            waiting ^= chosen
            failed = coast_across_worlds(worlds[row], slot, chosen)
            for lane in range(BLOCK):
                worlds[row + lane].run.unmoved |= (failed >> lane & 1) << item
        item += 1


@inlined
def _coast_stage(worlds: Span[World], scratch: Scratch, first: int, end: int, plain: int, are_alike: bool) -> None:
    """Moves the bodies that can coast, and notes the others in `run.unmoved`.

    It has a lane for each world if they are alike and interleaved in memory, and otherwise one for each body.
    """
    if are_alike and not has_blocks(worlds[first].colliders):
        for number in range(0, end - first - BLOCK + 1, BLOCK):
            lanes = plain >> number & WHOLE_BLOCK
            _coast_block(worlds, first + number, lanes)
            plain ^= lanes << number
    while plain:
        world = worlds[first + lowest_bit(plain)]
        plain &= plain - 1
        for item in range(coast(world, 0, world.settings.dt, scratch.swept, True)[1]):
            world.run.unmoved |= 1 << scratch.swept[item]


@inlined
def _end_quiet_ticks(worlds: Span[World], first: int, plain: int) -> int:
    """Ends the tick of each world whose bodies have all coasted, and cannot have met. Returns the other worlds."""
    others = 0
    while plain:
        number = lowest_bit(plain)
        plain &= plain - 1
        world = worlds[first + number]
        is_done = (world.run.unmoved == 0) & (not can_movers_meet(world))  # no branch, since it is as good as random
        world.tick += is_done
        world.run.ticks_left -= is_done
        others |= (not is_done) << number
    return others


@inlined
def _move_rest_in_enclosures(world: World, scratch: Scratch) -> bool:
    """Moves the bodies that have not coasted, as far as their enclosures allow. Returns whether the tick is done."""
    unmoved = world.run.unmoved
    if can_movers_meet(world):
        # Of two, one might have to be swept, and meet the other, which has left no waypoints.
        has_several = unmoved & (unmoved - 1) != 0
        if has_several or not will_stay_apart(world, scratch.mover_paths):
            return False
    while unmoved:
        item = lowest_bit(unmoved)
        unmoved &= unmoved - 1
        world.run.unmoved ^= move_in_enclosure(world, world.cache.moving_slots[item]) << item
    return world.run.unmoved == 0


@inlined
def _enclosure_stage(worlds: Span[World], scratch: Scratch, first: int, unsure: int) -> int:
    """Ends the tick of each world whose movers stay apart, and within their enclosures. Returns the other worlds."""
    others = 0
    while unsure:
        number = lowest_bit(unsure)
        unsure &= unsure - 1
        world = worlds[first + number]
        if _move_rest_in_enclosures(world, scratch):
            world.tick += 1
            world.run.ticks_left -= 1
        else:
            world.run.has_begun = True
            others |= 1 << number
            if world.run.unmoved:
                prefetch_surroundings(world, world.cache.moving_slots[lowest_bit(world.run.unmoved)])
    return others


@inlined
def _prefetch_enclosures(worlds: Span[World], first: int, unsure: int) -> None:
    """Prefetches what it takes to move the first body that has not coasted, in each of some worlds."""
    while unsure:
        row = first + lowest_bit(unsure)
        unsure &= unsure - 1
        world = worlds[row]
        if world.run.unmoved:
            slot = world.cache.moving_slots[lowest_bit(world.run.unmoved)]
            prefetch(world.cache.enclosures, slot)
            prefetch(world.cache.surroundings, slot)
            prefetch(world.cache.remembered, slot * REMEMBERED)
            prefetch(worlds, row)


@kernel
def tick_chunk(worlds: Span[World], scratch: Scratch, first: int, end: int, running: int, are_alike: bool) -> int:
    """Runs a tick of some worlds of the chunk from `first` to `end`. Their events are in order only within each world.

    Returns those that have not had it, since a buffer is too small. They may be part of the way through it, and go on
    from there at the next call. `are_alike` says that all worlds have the same settings.
    """
    if has_blocks(worlds[first].colliders):
        plain = _control_stage(worlds, first, running, True)
    else:  # Interleaved columns come in order by themselves, and their loop is quicker without the choice.
        plain = _control_stage(worlds, first, running, False)
    _coast_stage(worlds, scratch, first, end, plain, are_alike)
    unsure = _end_quiet_ticks(worlds, first, plain)
    _prefetch_enclosures(worlds, first, unsure)
    left = running & ~plain | _enclosure_stage(worlds, scratch, first, unsure)
    while left:
        row = first + lowest_bit(left)
        if not tick(worlds[row], scratch, row, worlds[row].settings.dt):
            break
        worlds[row].run.ticks_left -= 1
        left &= left - 1
    return left


@inlined
def _running_worlds(worlds: Span[World], first: int, end: int) -> int:
    running = 0
    for row in range(first, end):
        running |= is_running(worlds[row]) << (row - first)
    return running


@inlined
def _run_alone(world: World, scratch: Scratch, share: float, max_events: int) -> bool:
    """Runs the ticks of one world, each whole or not at all. Returns whether it has run them all."""
    while is_running(world):
        if scratch.log.event_count >= max_events or not tick(world, scratch, 0, world.settings.dt * share):
            return False
        world.run.ticks_left -= 1
    return True


@Entry
def run_ticks(
    worlds: Span[World], scratches: Span[Scratch], first: int, end: int, share: float, max_events: int
) -> int:
    """Runs the `ticks_left` of the worlds `first` to `end`.

    Returns `end`, or the row from which to go on once the buffers are larger. Only a world that is alone in its table
    stops at `max_events`, and has ticks that last a `share` of its `dt`.
    """
    scratch = scratches[0]
    if len(worlds) == 1:
        return end if _run_alone(worlds[0], scratch, share, max_events) else first
    while first < end:
        chunk_end = min(first + CHUNK, end)
        running = _running_worlds(worlds, first, chunk_end)
        if not running:
            first = chunk_end
        elif tick_chunk(worlds, scratch, first, chunk_end, running, False):
            return first
    return end
