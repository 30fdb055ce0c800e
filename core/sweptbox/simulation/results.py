"""Turns the kernels' records into the `State` of a reply."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from sweptbox.definitions.steps import BodyState, Event, State
from sweptbox.kernels.data import scratch
from sweptbox.kernels.data.events import HIT, SLOT_BITS, SLOT_MASK
from sweptbox.kernels.data.state import LEVEL
from sweptbox.kernels.exchange import UNCONTROLLED, Reading, take_readings
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.structures import unpacker
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.scene import Roll, Scene

EVENT_TYPES: tuple[Literal["enter", "hit", "crush", "exit"], ...] = ("enter", "hit", "crush", "exit")
STATE_FIELDS = ("position", "velocity", "on_ground", "on_wall", "on_ceiling", "boosts")


def readings_of(worlds: Table, slots: Array) -> Array:
    """A `Reading` for each of a flat array of slots, as a row of bytes. Padding reads as zeros."""
    readings = np.zeros((len(slots), layout(Reading, worlds.dimensions).itemsize), np.uint8)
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
        if select is None:
            self._roll, slots = scene.roll(), np.arange(len(scene.ids))
        else:
            live = scene.slots
            chosen = {id: live[id] for id in select if id in live}
            self._roll = Roll(dict(zip(chosen, range(len(chosen)), strict=True)))
            slots = np.array(list(chosen.values()), np.int64)
        self._dimensions, self._readings = scene.dimensions, readings_of(scene.table, slots)

    def __getitem__(self, id: str) -> BodyState:
        reader = unpacker(Reading, self._dimensions, STATE_FIELDS)
        position, velocity, ground, wall, ceiling, boosts = reader.one(self._readings, self._roll.rows[id])
        return BodyState(position, velocity, ground, wall, ceiling, None if boosts == UNCONTROLLED else boosts)

    def __iter__(self) -> Iterator[str]:
        roll = self._roll  # held to the end, so that the scene leaves its rows alone
        yield from roll.rows

    def __len__(self) -> int:
        return len(self._roll.rows)

    def __repr__(self) -> str:
        return repr(dict(self))

    def plain(self) -> dict[str, dict[str, Any]]:
        """All of them as JSON data."""
        readings = list(unpacker(Reading, self._dimensions, STATE_FIELDS).each(self._readings.ravel()))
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
        events.append(Event(EVENT_TYPES[kind], tick, ids[body], None if other == LEVEL else ids[other], normal))
    return events


def time_of(scene: Scene) -> float:
    return scene.tick * scene.settings.dt - scene.shortfall


def state_of(
    scene: Scene,
    select: Sequence[str] | None,
    events: Sequence[Event] = (),
    stopped: Literal["until", "events"] | None = None,
) -> State:
    alpha = scene.carry / scene.settings.dt
    return State(scene.tick, time_of(scene), alpha, stopped, BodyStates(scene, select), list(events))
