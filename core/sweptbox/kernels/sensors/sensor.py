"""The record that all sensors work with, and the search for the bodies in their range."""

from typing import Annotated

import numpy as np

from sweptbox.kernels.collision.broad_phase import MAX_SCANNED, prefetch_entries, search_index
from sweptbox.kernels.collision.geometry import tolerance
from sweptbox.kernels.data.state import Collider, World
from sweptbox.kernels.sensors.fan import Fan
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import SLOTS_PER_LINE, Int32, Record, Span, Vector
from sweptbox.runtime.spans import prefetch, prefetcher
from sweptbox.runtime.vectors import largest

Byte = Annotated[int, np.uint8]
_prefetch_shape = prefetcher("centre", "extent", "layer", "radius", "active", "trigger")


class Sensor(Record):
    """One thread's sensor. Its caller sets its size, and it is then placed on one body after another."""

    point: Collider  # of no size, at the body's centre and with its slot; its mask is the layers that rays meet
    fan: Fan
    excluded: Span[Int32]  # the two sorted slots that a ray passes through
    aimed_at: Span[Int32]  # for each ray of a line of sight, its target's place in their list
    two_sided: bool  # rays meet a one-way body from any side, as the compiled tasks' observations always have
    rows: int
    columns: int
    cell: float  # the side of a cell or a pixel
    snaps: bool  # the cells line up with multiples of `cell`
    palette: Span[Int32]  # for each ink: red, green and blue, from the lowest byte up
    # The axes of a grid's rows and of its columns, and the one that it looks along in 3D
    across: int
    down: int
    vertical: int


@inlined
def can_sense(world: World, slot: int) -> bool:
    """Returns whether a slot, which may be padding, holds an active body. No other senses, or is sensed."""
    return slot >= 0 and world.colliders[slot].active


@kernel
def prefetch_next_worlds(worlds: Span[World], row: int) -> None:
    """Prefetches the bodies of the next world if it is small, and the record of the one after it."""
    prefetch(worlds, row + 2)
    world = worlds[min(row + 1, len(worlds) - 1)]
    if len(world.colliders) <= MAX_SCANNED:
        prefetch_entries(world.cache.static_index)
        for slot in range(0, world.slot_count + SLOTS_PER_LINE - 1, SLOTS_PER_LINE):
            _prefetch_shape(world.colliders, slot)


@kernel
def list_bodies_in_box(world: World, centre: Vector, extent: Vector, mask: int, found: Span[Int32]) -> int:
    """Lists the slots of the active bodies on some layers whose bounds meet a box, in no order. Returns how many."""
    count = 0
    extent = extent + 16 * tolerance(largest(abs(centre) + extent))
    # Each slot is written, and then counted or not, since a branch would be as good as random.
    for item in range(search_index(world.cache.static_index, centre, extent, 0, mask, found)):
        found[count] = found[item]
        count += world.colliders[found[item]].active
    for item in range(world.cache.moving_count):
        body = world.colliders[world.cache.moving_slots[item]]
        meets = largest(abs(body.centre - centre) - body.extent - extent) <= 0
        found[count] = body.slot
        count += meets & (body.layer & mask != 0)
    return count
