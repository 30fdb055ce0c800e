"""All of a world that changes: its bodies, their names, and the clock."""

import copy
import math
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.settings import Settings
from sweptbox.errors import Conflict, InvalidInput
from sweptbox.kernels.data import state
from sweptbox.kernels.data.events import SLOT_BITS, SLOT_MASK
from sweptbox.runtime.columns import ColumnArrays
from sweptbox.runtime.tables import Array, Table, as_bytes
from sweptbox.simulation.encoding import check_body, encode, encode_path, place
from sweptbox.simulation.layers import NAMED_BITS, LayerBits
from sweptbox.simulation.level_grid import Grid
from sweptbox.simulation.memory import capacity_of, reserve_bodies

TOUCHING = 1.001  # of the distance at which two bounds meet, to cover rounding


class Scene:
    """Edits check what depends on the scene, and either happen whole or raise first."""

    def __init__(self, settings: Settings, grid: Grid) -> None:
        self.settings, self.grid, self.layers = settings, grid, LayerBits()
        self.slots: dict[str, int] = {}  # of live bodies, oldest first
        self.ids: list[str] = []  # by slot; a removed body keeps its id for its last `exit`
        self.definitions: dict[int, Body] = {}  # by slot, as last given
        self.paths: dict[int, Array] = {}
        self.generated = 0
        self.shortfall = 0.0  # seconds by which short ticks fell short of `dt`
        self.carry = 0.0  # seconds of `elapsed` not yet run
        self._order: Array | None = None
        self.table = Table(state.World, settings.dimensions)
        self._reserve(1)
        self.table.reserve("stops", 0)
        self.table.reserve("links", 0)
        up, world = settings.up, self.table.records
        world["up"], world["vertical"] = up, np.abs(up).argmax()
        world["gravity"], world["dt"] = np.abs(settings.gravity or 0).max(), settings.dt
        world["max_fall_speed"] = math.inf if settings.max_fall_speed is None else settings.max_fall_speed
        world["substeps"] = settings.substeps if settings.solver == "axis" else 0
        world["iterations"], world["level"], world["stale"] = settings.iterations, grid.table.records, True

    def __getitem__(self, component: str) -> Any:
        """A component's records or columns, by slot."""
        stored = self.table[component]
        return stored.of_world(0) if isinstance(stored, ColumnArrays) else stored[0]

    @property
    def tick(self) -> int:
        return int(self.table.records["tick"][0])

    @property
    def capacity(self) -> int:
        return capacity_of(self.table)

    @property
    def links(self) -> Array:
        return self.table.arrays["links"][0, : self.table.records["link_count"][0]]

    @property
    def order(self) -> Array:
        """The slots of the live bodies, oldest first."""
        if self._order is None:
            self._order = np.fromiter(self.slots.values(), np.int64, len(self.slots))
        return self._order

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.table = self.table.take([0])
        twin.slots, twin.paths = dict(self.slots), dict(self.paths)
        twin.ids, twin.definitions = list(self.ids), dict(self.definitions)
        return twin

    def check_ids(self, field: str, ids: Iterable[str]) -> None:
        """Refuses a field of a request that names a body which is not here."""
        if isinstance(ids, str):
            raise InvalidInput(f"{field}: give a list of ids, such as [{ids!r}]")
        for id in ids:
            if id not in self.slots:
                raise InvalidInput(f"{field}: there is no body {id!r} in this world")

    def add(self, bodies: Sequence[Body]) -> list[str]:
        ids, generated = self._name([body.id for body in bodies])
        if bodies:
            rows = self.encode(bodies)
            self.generated = generated
            self.store(self._free_slots(len(ids)), ids, bodies, rows)
        return ids

    def add_copies(self, body: Body, positions: Array, velocities: Array) -> list[str]:
        ids, generated = self._name([None] * len(positions))
        rows = {name: np.repeat(as_bytes(row), len(ids)).view(row.dtype) for name, row in self.encode([body]).items()}
        place(rows, positions, velocities)
        self.generated = generated
        self.store(self._free_slots(len(ids)), ids, [body] * len(ids), rows)
        return ids

    def encode(self, bodies: Sequence[Body], replacing: int | None = None) -> dict[str, Array]:
        """The last step of an edit that can fail; it takes on the new layer names if it does not."""
        for body in bodies:
            check_body(body, self.settings.dimensions)
        uses = [layers for body in bodies for layers in (body.layer, body.mask)]
        if missing := self.layers.missing(uses):
            layers = self.layers
            if len(layers.positions) + len(missing) > NAMED_BITS:
                live = [body for slot, body in self.definitions.items() if slot != replacing]
                layers = layers.keeping([*uses, *(body.layer for body in live), *(body.mask for body in live)])
            self.layers = layers.adding(missing)
        return encode(bodies, self.settings, self.layers)

    def store(self, slots: Sequence[int], ids: Sequence[str], bodies: Sequence[Body], rows: dict[str, Array]) -> None:
        """Puts encoded bodies into slots, which are theirs already, free, or next in line."""
        self.open_slots([""] * (max(slots, default=-1) + 1 - len(self.ids)))
        index = np.asarray(slots, np.int64)
        self._disturb(self["colliders"].take(index), rows["colliders"])
        rows["colliders"]["slot"] = index
        for name, component in rows.items():
            if isinstance(stored := self[name], ColumnArrays):
                stored.put(index, component)
            else:
                as_bytes(stored)[index] = as_bytes(component)
        paths_changed = False
        for slot, id, body in zip(slots, ids, bodies, strict=True):
            self.slots[id], self.ids[slot], self.definitions[slot] = slot, id, body
            paths_changed |= self.paths.pop(slot, None) is not None or body.path is not None
            if body.path:
                self.paths[slot] = encode_path(body.path, self["dynamics"][slot])
        if paths_changed:
            self._store_paths()
        self._order = None

    def open_slots(self, ids: list[str]) -> None:
        """Adds dead slots."""
        self.ids += ids
        self._reserve(len(self.ids))
        self.table.records["slot_count"] = len(self.ids)

    def remove(self, slot: int) -> None:
        colliders = self["colliders"]
        self._disturb(colliders.take([slot]))
        colliders["alive"][slot] = colliders["active"][slot] = False
        self._forget([slot])

    def forget_dead(self, slots: Array) -> None:
        """Forgets those of these bodies that ticks have removed. A slot may repeat."""
        self._forget(np.unique(slots[~self["colliders"]["alive"][slots]]).tolist())

    def _forget(self, slots: list[int]) -> None:
        for slot in slots:
            if self.definitions.pop(slot, None):
                del self.slots[self.ids[slot]]
        self._order = None
        if [self.paths.pop(slot) for slot in slots if slot in self.paths]:
            self._store_paths()

    def _disturb(self, before: Array, *after: Array) -> None:
        """When a solid comes, goes or changes, any body may be inside it, or have lost its ground.

        An edit of any other body concerns only those that stood on it.
        """
        self.table.records["stale"] = True
        bodies, motions, edited = self["colliders"], self["motions"], (before, *after)
        if any((rows["active"] & ~rows["trigger"] & (rows["weight"] == state.IMMOVABLE)).any() for rows in edited):
            motions["unsettled"] = bodies["weight"] != state.IMMOVABLE
            return
        for row in np.flatnonzero(before["active"]):
            old, resting = before[row], np.flatnonzero(motions["supported"])
            apart = np.abs(bodies["centre"][resting] - old["centre"])
            touching = (apart <= (bodies["extent"][resting] + old["extent"]) * TOUCHING).all(axis=1)
            motions["unsettled"][resting[touching | (motions["carrier"][resting] == old["slot"])]] = True

    def _name(self, wanted: Sequence[str | None]) -> tuple[list[str], int]:
        """Ids for new bodies, and how many will have been generated."""
        taken: set[str] = set()
        for given in filter(None, wanted):
            if given in self.slots or given in taken:
                raise Conflict(f"id: there is already a body {given!r}; choose another id, or leave it out")
            taken.add(given)
        ids, generated = [], self.generated
        for id in wanted:
            while id is None:
                generated += 1
                id = None if (name := f"body_{generated}") in self.slots or name in taken else name
            ids.append(id)
        return ids, generated

    def _free_slots(self, count: int) -> list[int]:
        """Dead slots come first, except those that still owe an `exit`."""
        reused: list[Any] = []
        if len(self.slots) < len(self.ids):
            free, links = ~self["colliders"]["alive"][: len(self.ids)], self.links
            others = (links & SLOT_MASK) + state.LEVEL
            free[links >> SLOT_BITS & SLOT_MASK] = free[others[others != state.LEVEL]] = False
            reused = np.flatnonzero(free)[:count].tolist()
        return reused + list(range(len(self.ids), len(self.ids) + count - len(reused)))

    def _reserve(self, count: int) -> None:
        if count > self.capacity:
            reserve_bodies(self.table, max(count, self.capacity * 3 // 2))

    def _store_paths(self) -> None:
        slots = sorted(self.paths)
        lengths = [len(self.paths[slot]) for slot in slots]
        self.table.reserve("stops", sum(lengths))
        self["dynamics"]["path_start"][slots] = starts = np.cumsum(lengths, dtype=np.int64) - lengths
        for slot, start, length in zip(slots, starts.astype(int), lengths, strict=True):
            self["stops"][start : start + length] = self.paths[slot]
