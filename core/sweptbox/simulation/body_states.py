"""The `bodies` of a `State`: a copy of the kernels' readings, of which objects are made only when they are read."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, ValuesView
from itertools import islice
from typing import Any

import numpy as np

from sweptbox.definitions.frozen import unfrozen_twin
from sweptbox.definitions.steps import BodyState
from sweptbox.definitions.values import Chunks
from sweptbox.kernels.step_io import UNCONTROLLED, BodyReading, take_all_readings, take_readings
from sweptbox.runtime.ctypes_views import field_struct
from sweptbox.runtime.layouts import layout
from sweptbox.simulation.ids import IdMap
from sweptbox.simulation.scene import RECORDS_AT_ONCE, Scene

BODIES_PER_CHUNK = 128  # whose objects are gone again before they can start a garbage collection
CONTACT_FIELDS = ("boosts", "ground", "can_jump", "has_wall_normal", "on_ground", "on_wall", "on_ceiling", "active")
Read = Callable[[bytearray, int], tuple[Any, ...]]  # takes a buffer and an offset
UnfrozenState: Any = unfrozen_twin(BodyState)


def _reader(dimensions: int) -> tuple[int, Read, Read, Read, Read]:
    """Returns the size of a `BodyReading`, and what reads its position, its velocity, its contacts and its normal."""
    reading = layout(BodyReading, dimensions)
    parts = ["position"], ["velocity"], CONTACT_FIELDS, ["wall_normal"]
    position, velocity, contacts, normal = (field_struct(reading, names).unpack_from for names in parts)
    return reading.itemsize, position, velocity, contacts, normal


READERS = {dimensions: _reader(dimensions) for dimensions in (2, 3)}


class BodyStates(Mapping[str, BodyState]):
    """The bodies as they were at one moment: all of them, or those of `select` that are there."""

    def __init__(self, scene: Scene, select: Sequence[str] | None) -> None:
        dimensions = scene.dimensions
        self._reader = READERS[dimensions]
        size = self._reader[0]
        if select is None:
            self._id_map = scene.id_map
            self._readings = bytearray(len(scene.ids) * size)
            standing = take_all_readings[dimensions](scene.table.records, self._readings)
        else:
            rows: dict[str, int] = {}
            slots: list[int] = []
            for id in select:
                if id in scene.slots:
                    rows[id] = len(slots)
                    slots.append(scene.slots[id])
            self._id_map = IdMap(rows)
            self._readings = bytearray(len(slots) * size)
            standing = take_readings[dimensions](scene.table.records, array("q", slots), self._readings)
        self._ground_ids: dict[int, str] = {}  # the ids of the slots that are stood on, which later bodies may take
        if standing:
            grounds = np.frombuffer(self._readings, layout(BodyReading, dimensions))["ground"]
            self._ground_ids = {slot: scene.ids[slot] for slot in grounds[grounds >= 0].tolist()}

    def __getitem__(self, id: str) -> BodyState:
        size, read_position, read_velocity, read_contacts, read_normal = self._reader
        readings = self._readings
        offset = self._id_map.rows[id] * size
        body = UnfrozenState()
        body.position = read_position(readings, offset)
        body.velocity = read_velocity(readings, offset)
        contacts = read_contacts(readings, offset)
        boosts, ground, can_jump, has_normal, body.on_ground, body.on_wall, body.on_ceiling, body.active = contacts
        if boosts == UNCONTROLLED:
            body.boosts = body.can_jump = body.wall_normal = body.ground = None
        else:
            body.boosts = boosts
            body.can_jump = can_jump
            body.wall_normal = read_normal(readings, offset) if has_normal else None
            body.ground = self._ground_ids[ground] if ground >= 0 else None
        body.__class__ = BodyState
        return body  # type: ignore[no-any-return]

    def __contains__(self, id: object) -> bool:
        return id in self._id_map.rows

    def __iter__(self) -> Iterator[str]:
        id_map = self._id_map  # held to the end, so that the scene leaves its rows alone
        yield from id_map.rows

    def values(self) -> ValuesView[BodyState]:
        return _Values(self)

    def states(self) -> Iterator[BodyState]:
        """Yields the values, with one generator less than `Mapping` takes."""
        for id in self._id_map.rows:
            yield self[id]

    def __len__(self) -> int:
        return len(self._id_map.rows)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles it as a plain dict, which does not depend on the kernels' layout."""
        return dict, (dict(self),)

    def plain(self) -> dict[str, dict[str, Any]] | Chunks:
        """Returns all of them as plain data, which comes in chunks if they are many."""
        rows = self._id_map.rows
        if len(rows) > RECORDS_AT_ONCE:
            return Chunks(len(rows), self._chunks)
        return self._describe(rows.items())

    def _chunks(self) -> Iterator[dict[str, Any]]:
        rows = iter(self._id_map.rows.items())
        while chunk := self._describe(islice(rows, BODIES_PER_CHUNK)):
            yield chunk

    def _describe(self, rows: Iterable[tuple[str, int]]) -> dict[str, dict[str, Any]]:
        size, read_position, read_velocity, read_contacts, read_normal = self._reader
        readings = self._readings
        bodies = {}
        for id, row in rows:
            offset = row * size
            boosts, ground, can_jump, has_normal, on_ground, on_wall, on_ceiling, active = read_contacts(
                readings, offset
            )
            if boosts == UNCONTROLLED:  # each dict is made whole, since adding to one would allocate it again
                bodies[id] = {
                    "position": read_position(readings, offset),
                    "velocity": read_velocity(readings, offset),
                    "on_ground": on_ground,
                    "on_wall": on_wall,
                    "on_ceiling": on_ceiling,
                }
            else:
                bodies[id] = {
                    "position": read_position(readings, offset),
                    "velocity": read_velocity(readings, offset),
                    "on_ground": on_ground,
                    "on_wall": on_wall,
                    "on_ceiling": on_ceiling,
                    "boosts": boosts,
                    "can_jump": can_jump,
                    "wall_normal": read_normal(readings, offset) if has_normal else None,
                    "ground": self._ground_ids[ground] if ground >= 0 else None,
                }
            if not active:
                bodies[id]["active"] = False
        return bodies


class _Values(ValuesView[BodyState]):
    _mapping: BodyStates

    def __iter__(self) -> Iterator[BodyState]:
        return self._mapping.states()
