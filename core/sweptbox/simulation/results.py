"""Turns the kernels' records into the `State` of a reply."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any, Literal, TypeVar

import numpy as np

from sweptbox.definitions.queries import Hit
from sweptbox.definitions.steps import BodySelector, BodyState, Event, State
from sweptbox.definitions.values import EVERY_LAYER, Chunks
from sweptbox.kernels.data import scratch
from sweptbox.kernels.data.events import HIT, SLOT_BITS, SLOT_MASK
from sweptbox.kernels.data.state import LEVEL
from sweptbox.kernels.step_io import UNCONTROLLED, BodyReading, take_all_readings, take_readings
from sweptbox.runtime.ctypes_views import Unpacker, unpacker
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.scene import RECORDS_AT_ONCE, IdMap, Scene

Result = TypeVar("Result")
StopReason = Literal["until", "events"]
BODIES_PER_CHUNK = 128  # bodies, whose objects are gone again before they can start a garbage collection
EVENT_FIELDS = ("key", "tick", "normal", "point")
EVENT_TYPES: tuple[Literal["enter", "hit", "crush", "exit"], ...] = ("enter", "hit", "crush", "exit")


def _fast_constructor(frozen: type[Result]) -> Callable[..., Result]:
    """Returns a function that makes a frozen dataclass with slots from all its fields, in half the usual time.

    It fills a twin class that is not frozen, and then changes the object's class.
    """

    def freeze(twin: Any) -> None:
        twin.__class__ = frozen

    names = [field.name for field in dataclasses.fields(frozen)]  # type: ignore[arg-type]
    return dataclasses.make_dataclass(frozen.__name__, names, namespace={"__post_init__": freeze}, slots=True)


new_state = _fast_constructor(State)
new_body_state = _fast_constructor(BodyState)
new_event = _fast_constructor(Event)


@cache
def _reader(dimensions: int) -> Unpacker:
    """Returns what reads the fields of a `BodyState`, in their order, from a `BodyReading`."""
    return unpacker(BodyReading, dimensions, tuple(field.name for field in dataclasses.fields(BodyState)))


def read_slots(worlds: Table, slots: Array) -> Array:
    """Returns a `BodyReading`, as a row of bytes, for each of a flat array of slots. Padding reads as zeros."""
    readings = np.zeros((len(slots), _reader(worlds.dimensions).size), np.uint8)
    take_readings[worlds.dimensions](worlds.records, slots, readings)
    return readings


def read_field(worlds: Table, slots: Array, field: str) -> Array:
    """Returns one field of `BodyReading` for (slots,) of one world or (worlds, slots) of many, as a read-only array."""
    readings = read_slots(worlds, slots.ravel())
    values: Array = np.ndarray(slots.shape, layout(BodyReading, worlds.dimensions), readings)[field].copy()
    values.flags.writeable = False
    return values


class BodyStates(Mapping[str, BodyState]):
    """The bodies as they were at one moment. Objects are made only for those that are looked at."""

    def __init__(self, scene: Scene, select: Sequence[str] | None) -> None:
        self._dimensions = dimensions = scene.dimensions
        if select is None:
            self._id_map = scene.id_map
            self._readings = np.empty((len(scene.ids), _reader(dimensions).size), np.uint8)
            standing = take_all_readings[dimensions](scene.table.records, self._readings)
        else:
            rows: dict[str, int] = {}
            slots: list[int] = []
            for id in select:
                if id in scene.slots:
                    rows[id] = len(slots)
                    slots.append(scene.slots[id])
            self._id_map = IdMap(rows)
            self._readings = np.empty((len(slots), _reader(dimensions).size), np.uint8)
            standing = take_readings[dimensions](scene.table.records, np.array(slots, np.int64), self._readings)
        self._ground_ids: dict[int, str] = {}  # the ids of the slots that are stood on, which later bodies may take
        if standing:
            readings = self._readings.view(layout(BodyReading, dimensions))[:, 0]
            grounds = readings["ground"][readings["boosts"] != UNCONTROLLED].tolist()
            self._ground_ids = {slot: scene.ids[slot] for slot in grounds if slot >= 0}

    def __getitem__(self, id: str) -> BodyState:
        reading = _reader(self._dimensions).one(self._readings, self._id_map.rows[id])
        position, velocity, on_ground, on_wall, on_ceiling, boosts, can_jump, normal, ground_slot = reading
        if boosts == UNCONTROLLED:
            return new_body_state(position, velocity, on_ground, on_wall, on_ceiling, None, None, None, None)
        normal = normal if any(normal) else None
        ground = self._ground_ids.get(ground_slot)
        return new_body_state(position, velocity, on_ground, on_wall, on_ceiling, boosts, can_jump, normal, ground)

    def __iter__(self) -> Iterator[str]:
        id_map = self._id_map  # held to the end, so that the scene leaves its rows alone
        yield from id_map.rows

    def __len__(self) -> int:
        return len(self._id_map.rows)

    def __repr__(self) -> str:
        return repr(dict(self))

    def plain(self) -> dict[str, dict[str, Any]] | Chunks:
        """Returns all of them as JSON data, which comes in chunks if they are many."""
        rows = self._id_map.rows
        if len(rows) > RECORDS_AT_ONCE:
            return Chunks(len(rows), self._chunks)
        return self._describe(rows.items())

    def _chunks(self) -> Iterator[dict[str, Any]]:
        rows = iter(self._id_map.rows.items())
        while chunk := self._describe(islice(rows, BODIES_PER_CHUNK)):
            yield chunk

    def _describe(self, rows: Iterable[tuple[str, int]]) -> dict[str, dict[str, Any]]:
        read = _reader(self._dimensions).one
        readings = self._readings.data
        bodies = {}
        for id, row in rows:
            position, velocity, on_ground, on_wall, on_ceiling, boosts, can_jump, normal, ground_slot = read(
                readings, row
            )
            body = bodies[id] = {
                "position": list(position),
                "velocity": list(velocity),
                "on_ground": on_ground,
                "on_wall": on_wall,
                "on_ceiling": on_ceiling,
            }
            if boosts != UNCONTROLLED:
                body["boosts"] = boosts
                body["can_jump"] = can_jump
                body["wall_normal"] = list(normal) if any(normal) else None
                body["ground"] = self._ground_ids.get(ground_slot)
        return bodies


def unpack_keys(keys: Any) -> tuple[Any, Any, Any]:
    """Returns the kinds, the bodies' slots and the others' slots of events or links: of one key, or of an array."""
    return keys >> 2 * SLOT_BITS, keys >> SLOT_BITS & SLOT_MASK, (keys & SLOT_MASK) + LEVEL


def decode_events(scene: Scene, records: Any) -> list[Event]:
    """Turns a buffer of the kernels' event records into events that have the bodies' ids."""
    ids = scene.ids
    events = []
    for key, tick, normal, point in unpacker(scratch.EventRecord, scene.dimensions, EVENT_FIELDS).each(records):
        kind, body, other = unpack_keys(key)
        if kind == HIT:  # adding zero clears the sign of -0.0
            normal = tuple([part + 0.0 for part in normal])
            point = tuple([part + 0.0 for part in point])
        else:
            normal = point = None
        other_id = None if other == LEVEL else ids[other]
        events.append(new_event(EVENT_TYPES[kind], tick, ids[body], other_id, normal, point))
    return events


def read_all_slots(scene: Scene) -> Array:
    """Returns a `BodyReading` for each slot as a row of bytes, which is equal for equal states."""
    readings = np.zeros((len(scene.ids), _reader(scene.dimensions).size), np.uint8)
    take_all_readings[scene.dimensions](scene.table.records, readings)
    return readings


def select_ids(scene: Scene, wanted: BodySelector, before: Array | None, edited: Iterable[str]) -> list[str]:
    """Returns the ids that pass a filter, oldest first. `before` is `read_all_slots` from before the step's edits."""
    slots = scene.live_slots
    if before is not None:
        changed = np.ones(len(scene.ids), bool)
        after = read_all_slots(scene)[: len(before)]
        changed[: len(before)] = (after.view(np.int64) != before.view(np.int64)).any(axis=1)
        changed[[scene.slots[id] for id in edited if id in scene.slots]] = True
        slots = slots[changed[slots]]
    if wanted.layers != EVERY_LAYER:
        slots = slots[scene["colliders"]["layer"][slots] & scene.layers.bits(wanted.layers) != 0]
    return [scene.ids[slot] for slot in slots.tolist()]


def read_state(
    scene: Scene,
    select: Sequence[str] | None,
    stopped: StopReason | None,
    events: list[Event],
    added: list[str],
    removed: list[str],
    results: list[list[Hit]],
) -> State:
    """Returns the scene's state as it is now, with what led to it."""
    tick = scene.table.record.tick
    dt = scene.settings.dt
    time = tick * dt - scene.shortfall
    return new_state(tick, time, scene.carry / dt, stopped, BodyStates(scene, select), events, added, removed, results)
