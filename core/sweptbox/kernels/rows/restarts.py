"""Starts rows again as copies of other worlds."""

from typing import Any

from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import Entry, inlined
from sweptbox.runtime.layouts import Span


@inlined
def _copy(target: Span[Any], source: Span[Any], count: int) -> None:
    for item in range(count):
        target[item] = source[item]


@inlined
def copy_world(world: World, start: World, with_dynamics: bool) -> None:
    """Copies the settings and all that ticks change, and shares the level. `organise` derives the rest."""
    world.up = start.up
    world.gravity = start.gravity
    world.max_fall_speed = start.max_fall_speed
    world.dt = start.dt
    world.vertical = start.vertical
    world.substeps = start.substeps
    world.iterations = start.iterations
    world.level = start.level
    world.sweeps_all = start.sweeps_all
    world.stale = True
    world.stopped = False
    world.slot_count = start.slot_count
    world.tick = start.tick
    world.link_count = start.link_count
    _copy(world.links, start.links, start.link_count)
    for slot in range(start.slot_count):
        world.colliders[slot], world.motions[slot] = start.colliders[slot], start.motions[slot]
        if with_dynamics:
            world.dynamics[slot] = start.dynamics[slot]
        if start.dynamics[slot].controlled:
            world.controls[slot] = start.controls[slot]


@Entry
def restart_rows(worlds: Span[World], rows: Span[int], starts: Span[World], chosen: Span[int]) -> int:
    """Makes each of `rows` a copy of its chosen start, for which it must have room."""
    for item in range(len(rows)):
        world = worlds[rows[item]]
        start = starts[chosen[item]]
        copy_world(world, start, True)
        _copy(world.stops, start.stops, len(start.stops))
        _copy(world.ignored, start.ignored, len(start.ignored))
        _copy(world.traits, start.traits, len(start.traits))
    return len(rows)
