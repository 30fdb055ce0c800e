"""Turns the kernels' records into the `State` of a reply."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, Literal, TypeVar

import numpy as np

from sweptbox.definitions.steps import BodyState, Event, State
from sweptbox.kernels.data import scratch
from sweptbox.kernels.data.events import HIT, SLOT_BITS, SLOT_MASK
from sweptbox.kernels.data.state import LEVEL
from sweptbox.kernels.exchange import UNCONTROLLED, Reading, take_all_readings, take_readings
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.structures import Unpacker, unpacker
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.scene import Roll, Scene

Result = TypeVar("Result")
EVENT_TYPES: tuple[Literal["enter", "hit", "crush", "exit"], ...] = ("enter", "hit", "crush", "exit")


def constructor(frozen: type[Result]) -> Callable[..., Result]:
    """A function that makes a frozen dataclass with slots from all its fields, in half the time of the class itself.

    It fills a twin class that is not frozen, and then changes the object's class.
    """

    def freeze(twin: Any) -> None:
        twin.__class__ = frozen

    names = [field.name for field in dataclasses.fields(frozen)]  # type: ignore[arg-type]
    return dataclasses.make_dataclass(frozen.__name__, names, namespace={"__post_init__": freeze}, slots=True)


new_state, new_body_state, new_event = constructor(State), constructor(BodyState), constructor(Event)


@cache
def _reader(dimensions: int) -> Unpacker:
    return unpacker(Reading, dimensions, ("position", "velocity", "on_ground", "on_wall", "on_ceiling", "boosts"))


def readings_of(worlds: Table, slots: Array) -> Array:
    """A `Reading` for each of a flat array of slots, as a row of bytes. Padding reads as zeros."""
    readings = np.zeros((len(slots), _reader(worlds.dimensions).size), np.uint8)
    take_readings[worlds.dimensions](worlds.records, slots, readings)
    return readings


def read_field(worlds: Table, slots: Array, field: str) -> Array:
    """One field of `Reading` for (slots,) of one world or (worlds, slots) of many, as a read-only array."""
    readings = readings_of(worlds, slots.ravel())
    values: Array = np.ndarray(slots.shape, layout(Reading, worlds.dimensions), readings)[field].copy()
    values.flags.writeable = False
    return values


class BodyStates(Mapping[str, BodyState]):
    """The bodies as they were at one moment. Objects are made only for those that are looked at."""

    def __init__(self, scene: Scene, select: Sequence[str] | None) -> None:
        self._dimensions = dimensions = scene.dimensions
        if select is None:
            self._roll = scene.roll
            self._readings = np.empty((len(scene.ids), _reader(dimensions).size), np.uint8)
            take_all_readings[dimensions](scene.table.records, self._readings)
            return
        rows: dict[str, int] = {}
        slots: list[int] = []
        for id in select:
            if id in scene.slots:
                rows[id] = len(slots)
                slots.append(scene.slots[id])
        self._roll, self._readings = Roll(rows), readings_of(scene.table, np.array(slots, np.int64))

    def __getitem__(self, id: str) -> BodyState:
        reading = _reader(self._dimensions).one(self._readings, self._roll.rows[id])
        position, velocity, ground, wall, ceiling, boosts = reading
        return new_body_state(position, velocity, ground, wall, ceiling, None if boosts == UNCONTROLLED else boosts)

    def __iter__(self) -> Iterator[str]:
        roll = self._roll  # held to the end, so that the scene leaves its rows alone
        yield from roll.rows

    def __len__(self) -> int:
        return len(self._roll.rows)

    def __repr__(self) -> str:
        return repr(dict(self))

    def plain(self) -> dict[str, dict[str, Any]]:
        """All of them as JSON data."""
        readings = list(_reader(self._dimensions).each(self._readings.ravel()))
        bodies = {}
        for id, row in self._roll.rows.items():
            position, velocity, ground, wall, ceiling, boosts = readings[row]
            body = bodies[id] = {
                "position": list(position),
                "velocity": list(velocity),
                "on_ground": ground,
                "on_wall": wall,
                "on_ceiling": ceiling,
            }
            if boosts != UNCONTROLLED:
                body["boosts"] = boosts
        return bodies


def unpack_keys(keys: Any) -> tuple[Any, Any, Any]:
    """The kinds, bodies and others of events or links: of one key, or of an array."""
    return keys >> 2 * SLOT_BITS, keys >> SLOT_BITS & SLOT_MASK, (keys & SLOT_MASK) + LEVEL


def name_events(scene: Scene, records: Any) -> list[Event]:
    """Makes events, with the bodies' ids, of a buffer of the kernels' records."""
    ids, events = scene.ids, []
    for key, tick, normal in unpacker(scratch.Event, scene.dimensions, ("key", "tick", "normal")).each(records):
        kind, body, other = unpack_keys(key)
        normal = tuple([part + 0.0 for part in normal]) if kind == HIT else None  # adding zero clears the sign of -0.0
        events.append(new_event(EVENT_TYPES[kind], tick, ids[body], None if other == LEVEL else ids[other], normal))
    return events


def state_of(
    scene: Scene,
    select: Sequence[str] | None,
    events: list[Event],
    stopped: Literal["until", "events"] | None = None,
) -> State:
    """The scene as it is now, with the events that led to it."""
    tick, dt = scene.table.record.tick, scene.settings.dt
    return new_state(tick, tick * dt - scene.shortfall, scene.carry / dt, stopped, BodyStates(scene, select), events)
