"""Allocates the kernels' arrays: for the bodies of a world, and for one thread's work."""

import math
from functools import cache, lru_cache

from sweptbox.kernels.collision.broad_phase import CELLS_PER_BODY, MAX_SCANNED
from sweptbox.kernels.data.contacts import MAX_CONTACTS
from sweptbox.kernels.data.scratch import (
    MAX_PLANES,
    RAYS_PER_BUNDLE,
    SIZE_CLASSES,
    SPARE_EDGES,
    SPARE_SOLIDS,
    Scratch,
)
from sweptbox.kernels.data.solver import DIGIT_BITS, MAX_WAVES
from sweptbox.kernels.data.state import FEW_MOVERS, REMEMBERED, World
from sweptbox.runtime.blocks import BLOCK
from sweptbox.runtime.lanes import LANES
from sweptbox.runtime.tables import Table

MAX_LOGGED_EDITS = 64  # between two ticks; after more, it is as quick to derive everything anew
SWEPT_AT_ONCE = 128
SMALL_WORLD = 24  # bodies
LEAST_GROWTH = 16  # items; allocating a world's arrays anew takes as long as thirty of its ticks
INITIAL_LOG_LENGTH = 64  # events, links and waypoints
CONTROLLER_SPANS = ("controls", "cache.enclosures")  # as long as the last body with a controller needs
BEHAVIOUR_SPANS = ("behaviours", "cache.upkeep_slots")  # and the last with effects, a parent or a lifetime


def _reserve_index(table: Table, name: str, capacity: int) -> None:
    for column, count in ("slots", 1), ("layers", 1), ("masks", 1), ("shapes", 1 + 2 * table.dimensions):
        table.reserve(f"{name}.{column}", count * capacity + LANES)
    table.reserve(f"{name}.starts", 2 if capacity <= MAX_SCANNED else CELLS_PER_BODY * capacity + 2)
    table.reserve(f"{name}.groups", 1 if capacity <= MAX_SCANNED else min(capacity, SIZE_CLASSES) + 1)


def _index_capacity(table: Table, index: str) -> int:
    """Returns how many bodies an index has room for."""
    return table.length(f"{index}.slots") - LANES


def grown(length: int, needed: int) -> int:
    """Returns a length that is enough. It grows by half at least, so that adding one at a time stays cheap."""
    if needed <= length:
        return length
    return max(needed, length + max(length // 2, LEAST_GROWTH)) if length else needed


def capacity_of(worlds: Table) -> int:
    """Returns how many bodies each world of a table has room for."""
    return worlds.length("cache.moving_slots")


def reserve_bodies(worlds: Table, capacity: int) -> None:
    """Gives each world of a table room for this many bodies."""
    for name in ("colliders", "motions", "cache.clearances"):
        worlds.reserve(name, capacity + -capacity % BLOCK)  # in whole blocks
    for name in ("dynamics", "cache.moving_slots", "cache.static_entries", "cache.surroundings"):
        worlds.reserve(name, capacity)
    worlds.reserve("cache.edited_slots", min(capacity, MAX_LOGGED_EDITS))
    worlds.reserve("cache.remembered", capacity * REMEMBERED)
    for name in CONTROLLER_SPANS:
        worlds.reserve(name, 0)
    worlds.records["cache"]["stale"] = True  # the new clearances have yet to be voided
    reserve_static_index(worlds, 0)


def _reserve_first_slots(worlds: Table, spans: tuple[str, ...], count: int) -> None:
    """Gives this many slots room in some spans that only a few bodies need."""
    if count > worlds.length(spans[0]):
        length = min(grown(worlds.length(spans[0]), count), capacity_of(worlds))
        for name in spans:
            worlds.reserve(name, length)


def reserve_controls(worlds: Table, count: int) -> None:
    """Gives this many slots room for a controller."""
    _reserve_first_slots(worlds, CONTROLLER_SPANS, count)


def reserve_behaviours(worlds: Table, count: int) -> None:
    """Gives this many slots room for effects, a parent and a lifetime."""
    _reserve_first_slots(worlds, BEHAVIOUR_SPANS, count)


def reserve_static_index(worlds: Table, count: int) -> None:
    """Gives the index of what rests room for this many bodies, and for some unsorted entries."""
    if count > MAX_SCANNED:
        count += math.isqrt(count)
    if count > _index_capacity(worlds, "cache.static_index"):
        _reserve_index(worlds, "cache.static_index", grown(_index_capacity(worlds, "cache.static_index"), count))
        worlds.records["cache"]["stale"] = True  # an index is laid out for the room that it has


def _allocate_world(dimensions: int, capacity: int) -> Table:
    table = Table(World, dimensions)
    reserve_bodies(table, capacity)
    table.reserve("links", 0)
    table.reserve("pushes", 0)
    return table


@cache
def _blank_small_world(dimensions: int, capacity: int) -> Table:
    table = _allocate_world(dimensions, capacity)
    reserve_static_index(table, capacity - 1)  # as a rule, all but the player rest
    return table


def new_world_table(dimensions: int, capacity: int) -> Table:
    """Returns a blank world with room for this many bodies. A small one is quicker to copy than to allocate."""
    if capacity <= SMALL_WORLD:
        return _blank_small_world(dimensions, capacity).copy()
    return _allocate_world(dimensions, capacity)


def new_level_scratch(dimensions: int, capacity: int, edges: int) -> Table:
    """Allocates only the part of `new_scratch` that a search of a level needs, in a tenth of the time."""
    table = Table(Scratch, dimensions)
    table.reserve("nearby.solids", edges + SPARE_SOLIDS)
    table.reserve("nearby.edges.seen", edges)
    table.reserve("nearby.edges.items", 2 * edges + capacity + SPARE_EDGES + LANES)
    return table


def new_scratch(dimensions: int, capacity: int, edges: int) -> Table:
    """Allocates working memory for worlds of up to `capacity` bodies, in which a search lists up to `edges` edges."""
    table = new_level_scratch(dimensions, capacity, edges)
    per_body = "solver.entry_of_slot", "tested_by", "staging.bounds", "zone_order"
    lengths = dict.fromkeys(per_body, capacity)
    lengths |= dict.fromkeys(("nearby.found", "neighbours", "affected", "stack"), capacity + LANES)
    lengths |= dict.fromkeys(("log.events", "log.links", "log.waypoints"), INITIAL_LOG_LENGTH)
    lengths |= dict.fromkeys(("move.contacts.planes", "move.limits.planes", "move.surfaces.planes"), MAX_CONTACTS)
    lengths |= dict.fromkeys(("bundle.rays", "bundle.flying", "bundle.unfinished"), RAYS_PER_BUNDLE)
    lengths |= {
        "mover_paths": FEW_MOVERS,
        "swept": SWEPT_AT_ONCE,
        "bundle.crossing": RAYS_PER_BUNDLE * LANES + 1,
        "exits.planes": 2 * MAX_PLANES,
        "staging.classes": SIZE_CLASSES,
    }
    for name, length in lengths.items():
        table.reserve(name, length)
    _reserve_index(table, "moving_index", capacity)
    _reserve_index(table, "nearby.platforms", 0)
    return table


@lru_cache(512)
def scratch_bytes(dimensions: int, capacity: int) -> int:
    """Returns how much memory a new scratch takes, besides that for the edges or boxes that a search may list."""
    return new_scratch(dimensions, capacity, 0).nbytes


@cache
def bytes_per_found(dimensions: int) -> int:
    """Returns how much a scratch grows for each edge or box that a search may list."""
    return new_scratch(dimensions, 1, 1).nbytes - scratch_bytes(dimensions, 1)


def _wanted_solver_lists(scratch: Table, bodies: int) -> dict[str, int]:
    """Returns a new length for each of the solver's lists of boxes, pairs and planes that is too short."""
    solver = scratch.record.solver
    counts = {"strips.entries": solver.strips.box_count, "pairs": solver.pair_count, "planes": solver.plane_count}
    counts = {f"solver.{name}": max(count, bodies) for name, count in counts.items()}
    wanted = {name: 2 * count for name, count in counts.items() if count > scratch.length(name)}
    if "solver.strips.entries" in wanted:  # kernels check only this length; that of the boxes may have been padded
        wanted["solver.strips.boxes"] = wanted["solver.strips.entries"]
    return wanted


def solver_growth(scratch: Table) -> int:
    """Returns about how many bytes `grow_scratch` will allocate for those lists, and for their constraints."""
    wanted = _wanted_solver_lists(scratch, scratch.record.needs.movers)
    constraint_bytes = scratch.item_type("solver.constraints").itemsize
    return sum([length * (scratch.item_type(name).itemsize + constraint_bytes) for name, length in wanted.items()])


def release_pairs(scratch: Table) -> None:
    """Gives back the solver's list of pairs. The next tick that needs one makes it anew."""
    scratch.release("solver.pairs", 0)
    for name in ("solver.constraints", "solver.chosen", "solver.ordered"):
        scratch.release(name, scratch.length("solver.planes") + LANES)


def _grow_solver(scratch: Table, bodies: int) -> None:
    """Gives the contact solver room for this many bodies, and for the boxes, pairs and planes that it has counted."""
    lists = (f"{name}.entries" for name in ("at_solids", "with_impacts", "active", "widened", "stuck", "queue"))
    for name in ("bodies", "details", "bounds", "islands", "visiting", "stack", *lists):
        scratch.reserve(f"solver.{name}", bodies)
    scratch.reserve("solver.limits.planes", MAX_CONTACTS)
    scratch.reserve("solver.wave_starts", MAX_WAVES + 1)
    scratch.reserve("solver.side_firmness", 2 * scratch.dimensions * bodies)
    scratch.reserve("solver.strips.starts", bodies + 1)
    scratch.reserve("solver.strips.digits", (1 << DIGIT_BITS) + 1 if bodies > MAX_SCANNED else 0)
    for name, length in _wanted_solver_lists(scratch, bodies).items():
        scratch.reserve(name, length)
    for name in ("solver.constraints", "solver.chosen", "solver.ordered"):
        scratch.reserve(name, scratch.length("solver.pairs") + scratch.length("solver.planes") + LANES)


def grow_scratch(scratch: Table, capacity: int) -> None:
    """Lengthens the arrays of a scratch that a tick has found too short."""
    needs = scratch.record.needs
    for name in ("tracks", "saved_places", "saved_motions"):
        scratch.reserve(name, capacity + -capacity % BLOCK if needs.tracks else 0)
    if needs.movers:
        _grow_solver(scratch, grown(scratch.length("solver.bodies"), needs.movers))
    scratch.reserve("saved_controls", grown(scratch.length("saved_controls"), needs.controls))
    scratch.reserve("zoned", grown(scratch.length("zoned"), needs.zoned))
    scratch.reserve("nearby.solids", grown(scratch.length("nearby.solids"), needs.solids))
    _reserve_index(scratch, "nearby.platforms", grown(_index_capacity(scratch, "nearby.platforms"), needs.platforms))
