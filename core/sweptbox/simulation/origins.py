"""The worlds that the rows of a batch begin as, with tables of what Python knows of each."""

from collections.abc import Callable, Collection, Hashable, Sequence
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np

from sweptbox.definitions.bodies import takes_inputs
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.values import LEVEL_LAYER, Layers
from sweptbox.errors import InvalidInput, NotFound
from sweptbox.runtime.tables import Array, Table, as_bytes
from sweptbox.simulation.checkpoints import Checkpoint
from sweptbox.simulation.layers import names_in
from sweptbox.simulation.scene import Scene

MOST_TABLES = 256  # that are kept


class Origin(NamedTuple):
    """A scene that never changes, and what else a `World` of it needs."""

    scene: Scene
    start: Checkpoint
    limits: Limits
    slots: dict[str, int]
    """The bodies axis, which keeps the bodies that ticks remove."""
    players: list[int]
    """The slots of the players axis."""

    @classmethod
    def of(cls, scene: Scene, start: Checkpoint, limits: Limits) -> Self:
        players = [slot for slot in scene.slots.values() if takes_inputs(scene.templates[slot].controller)]
        return cls(scene, start, limits, scene.slots, players)


Row = Callable[[Origin], Sequence[int]]


def _padded(rows: Sequence[Sequence[int]], kind: Any) -> Array:
    array = np.full((len(rows), max(map(len, rows))), -1).astype(kind)
    for row, values in zip(array, rows, strict=True):
        row[: len(values)] = values
    return array


def _places(origin: Origin) -> list[int]:
    places = [-1] * (len(origin.scene.ids) + 1)
    for place, slot in enumerate(origin.slots.values()):
        places[slot] = place
    return places


class Origins:
    """A list of origins. A table has a row for each, padded with -1."""

    def __init__(self, origins: Sequence[Origin]) -> None:
        self.all = list(origins)
        records = [origin.scene.table.records for origin in origins]
        self.records = np.concatenate(list(map(as_bytes, records))).view(records[0].dtype)
        """Each one's `World` record."""
        self.layer_names = frozenset(name for origin in origins for name in origin.scene.layers.positions)
        """Those that any of them has had."""
        self._tables: dict[Hashable, tuple[Row, Array]] = {}

    def copy(self) -> Self:
        twin = copy(self)
        tables = {key: (row, table.copy()) for key, (row, table) in self._tables.items()}
        vars(twin).update(
            all=self.all[:], records=as_bytes(self.records).copy().view(self.records.dtype), _tables=tables
        )
        return twin

    def add(self, origin: Origin, *in_use: Array) -> int:
        """Puts an origin in a place that is not in use, and gives that place."""
        unused = np.flatnonzero(np.bincount(np.concatenate(in_use), minlength=len(self.all)) == 0)
        if not len(unused):
            self._grow(origin)
            return self.add(origin, *in_use)
        place = int(unused[0])
        self.layer_names = self.layer_names.union(origin.scene.layers.positions)
        self.all[place] = origin
        as_bytes(self.records)[place] = as_bytes(origin.scene.table.records)[0]
        for key, (row, table) in list(self._tables.items()):
            values = row(origin)
            if len(values) <= table.shape[1]:
                table[place] = np.array(-1).astype(table.dtype)
                table[place, : len(values)] = values
            else:
                del self._tables[key]
        return place

    def _grow(self, filler: Origin) -> None:
        """Makes spare places, more of them each time, so that adding stays cheap."""
        vars(self).update(vars(type(self)(self.all + [filler] * (1 + len(self.all) // 4))))

    def table(self, key: Hashable, row: Row, kind: Any = np.int64) -> Array:
        """The table whose rows `row` makes. It is kept under its key."""
        if key not in self._tables:
            if len(self._tables) >= MOST_TABLES:
                self._tables.clear()
            self._tables[key] = row, _padded(list(map(row, self.all)), kind)
        return self._tables[key][1]

    @property
    def players(self) -> Array:
        return self.table("players", lambda origin: origin.players)

    @property
    def places(self) -> Array:
        """Each slot's place on the bodies axis. The last column is the level's."""
        return self.table("places", _places)

    @property
    def controlled(self) -> Array:
        """By slot: 0 for a live body with no controller."""
        return self.table(
            "controlled", lambda origin: [not body or bool(body.controller) for body in origin.scene.templates]
        )

    @property
    def slots(self) -> Array:
        """The slots of the bodies axis."""
        return self.table("slots", lambda origin: list(origin.slots.values()))

    def slots_of(self, field: str, ids: Sequence[str]) -> Array:
        """The slots of some bodies, each of which must be in one origin at least."""
        if not (isinstance(ids, list | tuple) and ids and all(isinstance(id, str) for id in ids)):
            raise InvalidInput(f"{field}: give a list of one or more ids of bodies, not {ids!r}")
        if (key := ("ids", *ids)) not in self._tables:
            for id in ids:
                if not any(id in origin.slots for origin in self.all):
                    raise NotFound(f"there is no body {id!r} in any world of this batch")
        return self.table(key, lambda origin: [origin.slots.get(id, -1) for id in key[1:]])

    def named(self, name: str) -> Array:
        """On the bodies axis: 1 for a body that has this id or is on this layer."""

        def row(origin: Origin) -> list[bool]:
            bodies = [(id, origin.scene.templates[slot]) for id, slot in origin.slots.items()]
            return [id == name or bool(body and name in names_in(body.layer)) for id, body in bodies]

        if ("named", name) not in self._tables and name != LEVEL_LAYER and not any(map(any, map(row, self.all))):
            raise NotFound(f"there is no body or layer {name!r} in any world of this batch")
        return self.table(("named", name), row, np.int8)

    def bits(self, masks: tuple[Layers, ...]) -> Array:
        """The bits of some sets of layers."""
        return self.table(("bits", *masks), lambda origin: list(map(origin.scene.layers.bits, masks)))


def pass_on_layers(names: Collection[str], origins: Sequence[Origin]) -> None:
    """Tells new origins the layer names of those that they replace, so that sensors and snapshots still know them."""
    for origin in origins:
        origin.scene.layers = origin.scene.layers.remembering(names)


def make_room(worlds: Table, origins: Sequence[Origin]) -> None:
    """Gives every row of a table room to become any of these origins."""
    lengths: dict[str, int] = {}
    for origin in origins:
        for name, array in origin.scene.table.arrays.items():
            lengths[name] = max(lengths.get(name, 0), array.shape[-1])
    generation = worlds.generation
    for name, length in lengths.items():
        worlds.reserve(name, length)
    if worlds.generation != generation:
        worlds.records["stale"] = True  # an index is laid out for the room that it has
