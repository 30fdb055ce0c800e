"""Restarts the worlds of a batch as copies of their start states."""

from typing import Any

from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import Entry, inlined
from sweptbox.runtime.layouts import Record, Span


class BatchRecord(Record):
    """The running worlds of a batch, and the start states that they are copied from."""

    worlds: Span[World]
    starts: Span[World]
    start_of_source: Span[int]
    source_of_world: Span[int]
    start_of_world: Span[int]
    shares_dynamics: bool  # each world points at its start state's dynamics, and has none of its own


@inlined
def _copy_items(target: Span[Any], source: Span[Any], count: int) -> None:
    for item in range(count):
        target[item] = source[item]


@inlined
def _copy_world(world: World, original: World, shares_dynamics: bool) -> None:
    """Copies the settings and the state, and marks the caches as stale. The level is always shared."""
    world.settings = original.settings
    world.level = original.level
    world.slot_count = original.slot_count
    world.tick = original.tick
    world.link_count = original.link_count
    world.push_count = original.push_count
    world.has_written_properties = original.has_written_properties
    world.cache.stale = True
    world.run.stopped = False
    world.run.has_begun = False

    if world.cache.shares_static_index:
        world.cache.static_index = original.cache.static_index
        world.stops = original.stops
        world.ignored = original.ignored
        world.traits = original.traits
    else:
        _copy_items(world.stops, original.stops, len(original.stops))
        _copy_items(world.ignored, original.ignored, len(original.ignored))
        _copy_items(world.traits, original.traits, len(original.traits))
        _copy_items(world.behaviours, original.behaviours, len(original.behaviours))
        _copy_items(world.effects, original.effects, len(original.effects))
        _copy_items(world.names, original.names, len(original.names))
    if shares_dynamics:
        world.dynamics = original.dynamics
    else:
        _copy_items(world.dynamics, original.dynamics, original.slot_count)

    _copy_items(world.links, original.links, original.link_count)
    _copy_items(world.pushes, original.pushes, original.push_count)
    for slot in range(original.slot_count):
        world.colliders[slot] = original.colliders[slot]
        world.motions[slot] = original.motions[slot]
        if original.dynamics[slot].controlled:
            world.controls[slot] = original.controls[slot]


@inlined
def restart_world(batch: BatchRecord, row: int) -> None:
    """Makes one world a copy of the start state that its source holds now."""
    start = batch.start_of_source[batch.source_of_world[row]]
    batch.start_of_world[row] = start
    _copy_world(batch.worlds[row], batch.starts[start], batch.shares_dynamics)


@Entry
def restart_worlds(batches: Span[BatchRecord], rows: Span[int]) -> int:
    """Restarts the worlds of some rows."""
    for item in range(len(rows)):
        restart_world(batches[0], rows[item])
    return len(rows)


@Entry
def copy_worlds(batches: Span[BatchRecord], originals: Span[World], chosen: Span[int]) -> int:
    """Makes every world a copy of its chosen original, for which it must have room."""
    batch = batches[0]
    for row in range(len(batch.worlds)):
        _copy_world(batch.worlds[row], originals[chosen[row]], batch.shares_dynamics)
    return len(batch.worlds)
