"""The library of start states: the worlds that the rows of a batch are copied from when they restart.

Start states are stored in groups, each a table with a row for each of them. A `World` is a group of one, and generated
levels come in groups of hundreds. A library lists start states from any groups, in any order.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np

from sweptbox.definitions.bodies import takes_inputs
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.values import LEVEL_LAYER, Layers
from sweptbox.errors import InvalidInput, NotFound
from sweptbox.runtime.tables import Array, Table, as_bytes
from sweptbox.simulation.checkpoints import Checkpoint
from sweptbox.simulation.layers import LayerBits, as_names
from sweptbox.simulation.scene import Scene
from sweptbox.simulation.templates import Template

MAX_TABLES = 256  # lookup tables that a library keeps
# What `StartStates.flags` can ask about a body
BODY_TESTS: dict[str, Callable[[Template], Any]] = {
    "is there": lambda body: True,
    "is immovable": lambda body: body.movability == "immovable",
    "must be immovable": lambda body: body.path or body.extras.parent or any(body.extras.surface_velocity or ()),
    "has no controller": lambda body: not body.controller,
    "patrols": lambda body: body.controller and body.controller.patrol,
}


class WorldParts(NamedTuple):
    """All that a `World` is made of."""

    scene: Scene
    reset_point: Checkpoint
    limits: Limits


class StartGroup(ABC):
    """Start states that have the same number of slots, as the rows of one table. They never change."""

    def __init__(self, worlds: Table, layers: LayerBits, max_found: int) -> None:
        self.worlds = worlds
        self.layers = layers
        self.max_found = max_found
        """The most edges or boxes that one search of any of their levels can list."""
        self.span_lengths = {name: array.shape[-1] for name, array in worlds.arrays.items()}
        """The room that a running copy needs in each span."""

    @property
    @abstractmethod
    def memory(self) -> dict[object, int]:
        """The bytes of each thing that it keeps alive. Groups may share some, such as a level."""

    @abstractmethod
    def templates(self, row: int) -> Sequence[Template | None]:
        """Returns the template of each slot of one start state, or None for a dead slot."""

    @abstractmethod
    def slots(self, row: int) -> dict[str, int]:
        """Returns the slot of each id on the bodies axis."""

    @abstractmethod
    def parts(self, row: int) -> WorldParts:
        """Returns one start state as a world, which must not be changed."""

    def players(self, row: int) -> list[int]:
        """Returns the slots of the players axis."""
        templates = self.templates(row)
        bodies = [(slot, templates[slot]) for slot in self.slots(row).values()]
        return [slot for slot, body in bodies if body and takes_inputs(body.controller)]


class SingleStart(StartGroup):
    """One world as a start state. It takes over the scene."""

    def __init__(
        self, parts: WorldParts, slots: dict[str, int] | None = None, players: list[int] | None = None
    ) -> None:
        """`slots` and `players` are the axes, if those have bodies that are already spent."""
        scene = parts.scene
        super().__init__(scene.table, scene.layers, scene.level_index.max_found)
        self._parts = parts
        self._slots = scene.slots if slots is None else slots
        self._players = super().players(0) if players is None else players

    @property
    def memory(self) -> dict[object, int]:
        scene = self._parts.scene
        return {self: scene.table.nbytes + scene.python_bytes, scene.level_index: scene.level_index.nbytes}

    def templates(self, row: int) -> Sequence[Template | None]:
        return self._parts.scene.templates

    def slots(self, row: int) -> dict[str, int]:
        return self._slots

    def parts(self, row: int) -> WorldParts:
        return self._parts

    def players(self, row: int) -> list[int]:
        return self._players


class StartState(NamedTuple):
    """One start state: a row of a group."""

    group: StartGroup
    row: int = 0

    @property
    def templates(self) -> Sequence[Template | None]:
        return self.group.templates(self.row)

    @property
    def slots(self) -> dict[str, int]:
        return self.group.slots(self.row)

    def templates_of(self, ids: Sequence[str]) -> list[Template | None]:
        """Returns the templates of some bodies, with None for one that it lacks."""
        templates = self.templates
        slots = self.slots
        return [templates[slots[id]] if id in slots else None for id in ids]

    @property
    def players(self) -> list[int]:
        return self.group.players(self.row)

    @property
    def parts(self) -> WorldParts:
        return self.group.parts(self.row)


MakeRow = Callable[[StartState], Sequence[float]]
"""Makes one start state's row of a lookup table."""


def gather_records(starts: Sequence[StartState], records_of: Callable[[Any], Array]) -> Array:
    """Copies a record for each start state into one array, given the records of each group."""
    places: dict[StartGroup, list[int]] = {}
    for place, start in enumerate(starts):
        places.setdefault(start.group, []).append(place)
    rows = np.array([start.row for start in starts])
    gathered = np.empty(len(starts), records_of(starts[0].group).dtype)
    for group, members in places.items():
        as_bytes(gathered)[members] = as_bytes(records_of(group))[rows[members]]
    return gathered


def check_distinct(field: str, ids: Sequence[str]) -> None:
    """Refuses a list that names a body twice."""
    if len(set(ids)) < len(ids):
        repeated = Counter(ids).most_common(1)[0][0]
        raise InvalidInput(f"{field}: {repeated!r} is listed more than once")


def _pad_rows(rows: Sequence[Sequence[float]], dtype: Any) -> Array:
    table = np.full((len(rows), max(map(len, rows))), -1).astype(dtype)
    for padded, values in zip(table, rows, strict=True):
        padded[: len(values)] = values
    return table


def _places_by_slot(start: StartState) -> list[int]:
    places = [-1] * (len(start.templates) + 1)
    for place, slot in enumerate(start.slots.values()):
        places[slot] = place
    return places


class StartStates:
    """A numbered list of start states, with their records for the kernels and lookup tables for Python.

    A lookup table has a row for each start state, padded with -1. It is made when it is first needed.
    """

    def __init__(self, starts: Iterable[StartState], earlier_layers: Iterable[str] = ()) -> None:
        """`earlier_layers` are the layer names of start states that have been replaced."""
        self._starts = list(starts)
        groups = {start.group for start in self._starts}
        self._tables: dict[Hashable, tuple[MakeRow, Array]] = {}
        self._nbytes: int | None = None
        self.dimensions = self._starts[0].group.worlds.dimensions
        self.records = gather_records(self._starts, lambda group: group.worlds.records)
        """The kernels' record of each."""
        self.layer_names = frozenset(earlier_layers).union(*(group.layers.positions for group in groups))
        """The names that any of them has had, which sensors may look for."""
        self.max_found = max(group.max_found for group in groups)
        self.span_lengths: dict[str, int] = {}
        """The room that a row needs in each span, to become any of them."""
        for group in groups:
            self._make_room_for(group)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, number: int) -> StartState:
        return self._starts[number]

    def __iter__(self) -> Iterator[StartState]:
        return iter(self._starts)

    @property
    def nbytes(self) -> int:
        """About how much memory they take."""
        if self._nbytes is None:
            memory: dict[object, int] = {}
            for group in {start.group for start in self._starts}:
                memory |= group.memory
            self._nbytes = self.records.nbytes + sum(memory.values())
        return self._nbytes

    def copy(self) -> Self:
        """Returns a library of the same start states, which can be added to by itself."""
        twin: Self = copy(self)
        twin._starts = self._starts[:]
        twin._tables = {key: (make_row, table.copy()) for key, (make_row, table) in self._tables.items()}
        twin.records = as_bytes(self.records).copy().view(self.records.dtype)
        twin.span_lengths = self.span_lengths.copy()
        return twin

    def add(self, start: StartState, in_use: Array) -> int:
        """Puts a start state in the place of one whose number is not `in_use`, and returns that number."""
        unused = np.flatnonzero(np.bincount(in_use, minlength=len(self)) == 0)
        if len(unused):
            number = int(unused[0])
            self._replace(number, start)
        else:
            number = len(self)
            self._append(start, 1 + len(self) // 4)  # with spares, so that adding stays cheap
        self._make_room_for(start.group)
        self.layer_names = self.layer_names.union(start.group.layers.positions)
        self.max_found = max(self.max_found, start.group.max_found)
        self._nbytes = None
        return number

    def _replace(self, number: int, start: StartState) -> None:
        self._starts[number] = start
        as_bytes(self.records)[number] = as_bytes(start.group.worlds.records)[start.row]
        for key, (make_row, table) in list(self._tables.items()):
            values = make_row(start)
            if len(values) > table.shape[1]:
                del self._tables[key]
                continue
            table[number] = np.array(-1).astype(table.dtype)
            table[number, : len(values)] = values

    def _append(self, start: StartState, copies: int) -> None:
        self._starts += [start] * copies
        self.records = gather_records(self._starts, lambda group: group.worlds.records)
        self._tables = {}

    def _make_room_for(self, group: StartGroup) -> None:
        for name, length in group.span_lengths.items():
            self.span_lengths[name] = max(self.span_lengths.get(name, 0), length)

    def table(self, key: Hashable, make_row: MakeRow, dtype: Any = np.int64) -> Array:
        """Returns the lookup table that is kept under a key, making it first if there is none."""
        kept = self._tables.get(key)
        if kept is None:
            if len(self._tables) >= MAX_TABLES:
                self._tables.clear()
            kept = (make_row, _pad_rows([make_row(start) for start in self._starts], dtype))
            self._tables[key] = kept
        return kept[1]

    @property
    def slots(self) -> Array:
        """The slots of the bodies axis."""
        return self.table("slots", lambda start: list(start.slots.values()))

    @property
    def players(self) -> Array:
        """The slots of the players axis."""
        return self.table("players", lambda start: start.players)

    @property
    def places(self) -> Array:
        """Each slot's place on the bodies axis. The last column is the level's."""
        return self.table("places", _places_by_slot)

    @property
    def movers(self) -> Array:
        """The slots of the bodies that are not immovable."""

        def make_row(start: StartState) -> list[int]:
            return [slot for slot, body in enumerate(start.templates) if body and body.movability != "immovable"]

        return self.table("movers", make_row)

    @property
    def attached(self) -> Array:
        """The slots of the bodies that have a parent."""

        def make_row(start: StartState) -> list[int]:
            return [slot for slot, body in enumerate(start.templates) if body and body.extras.parent]

        return self.table("attached", make_row)

    def flags(self, ids: Sequence[str], test: str) -> Array:
        """Returns which of some bodies pass one of `BODY_TESTS`. A body that a start state lacks passes none."""
        wanted = tuple(ids)
        passes = BODY_TESTS[test]

        def make_row(start: StartState) -> list[bool]:
            return [bool(body and passes(body)) for body in start.templates_of(wanted)]

        return self.table((test, wanted), make_row, bool)

    def slots_of(self, field: str, ids: Sequence[str]) -> Array:
        """Returns the slots of some bodies, each of which must be in one start state at least."""
        is_list = isinstance(ids, list | tuple)
        if is_list:
            try:
                return self._tables["ids", tuple(ids)][1]
            except (KeyError, TypeError):  # they are new, or not even strings
                pass
        if not (is_list and ids and all(isinstance(id, str) for id in ids)):
            raise InvalidInput(f"{field}: give a list of one or more ids of bodies, not {ids!r:.200}")
        wanted = tuple(ids)
        for id in wanted:
            if not any(id in start.slots for start in self._starts):
                raise NotFound(f"there is no body {id!r} in any world of this batch")
        return self.table(("ids", wanted), lambda start: [start.slots.get(id, -1) for id in wanted])

    def named(self, name: str) -> Array:
        """Returns 0 for what has this id or is on this layer, and -1 for the rest: the level, then the bodies axis."""

        def make_row(start: StartState) -> list[int]:
            bodies = zip(start.slots, start.templates_of(list(start.slots)), strict=True)
            is_named = [id == name or (body is not None and name in as_names(body.layer)) for id, body in bodies]
            return [0 if found else -1 for found in (name == LEVEL_LAYER, *is_named)]

        key = ("named", name)
        if key not in self._tables and not any(0 in make_row(start) for start in self._starts):
            raise NotFound(f"there is no body or layer {name!r} in any world of this batch")
        return self.table(key, make_row, np.int32)

    def listed(self, field: str, ids: Sequence[str]) -> Array:
        """Returns each body's place in a list of ids, or -1. It is laid out as the table of `named` is."""
        self.slots_of(field, ids)  # refuses what is no list of known ids
        key = ("listed", tuple(ids))
        if key in self._tables:
            return self._tables[key][1]
        check_distinct(field, ids)
        places = {id: place for place, id in enumerate(ids)}
        return self.table(key, lambda start: [-1, *(places.get(id, -1) for id in start.slots)], np.int32)

    def bits(self, masks: tuple[Layers, ...]) -> Array:
        """Returns the bits of some sets of layers."""
        return self.table(("bits", masks), lambda start: [start.group.layers.bits(mask) for mask in masks])
