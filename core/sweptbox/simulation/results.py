"""Turns the kernels' records into the `State` of a reply."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any, Literal, TypeVar

import numpy as np

from sweptbox.definitions.crowds import Blocks
from sweptbox.definitions.steps import BodyState, Choice, Event, State
from sweptbox.definitions.values import EVERY_LAYER
from sweptbox.kernels.data import scratch
from sweptbox.kernels.data.events import HIT, SLOT_BITS, SLOT_MASK
from sweptbox.kernels.data.state import LEVEL
from sweptbox.kernels.exchange import UNCONTROLLED, Reading, take_all_readings, take_readings
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.structures import Unpacker, unpacker
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.scene import RECORDS_AT_ONCE, IdMap, Scene

Result = TypeVar("Result")
Stop = Literal["until", "events"]
PLAIN_AT_ONCE = 128  # bodies, whose objects are gone again before they can start a garbage collection
EVENT_FIELDS = ("key", "tick", "normal", "point")
EVENT_TYPES: tuple[Literal["enter", "hit", "crush", "exit"], ...] = ("enter", "hit", "crush", "exit")


def constructor(frozen: type[Result]) -> Callable[..., Result]:
    """A function that makes a frozen dataclass with slots from all its fields, in half the time of the class itself.

    It fills a twin class that is not frozen, and then changes the object's class.
    """

    def freeze(twin: Any) -> None:
        twin.__class__ = frozen

    names = [field.name for field in dataclasses.fields(frozen)]  # type: ignore[arg-type]
    return dataclasses.make_dataclass(frozen.__name__, names, namespace={"__post_init__": freeze}, slots=True)


new_state = constructor(State)
new_body_state = constructor(BodyState)
new_event = constructor(Event)


@cache
def _reader(dimensions: int) -> Unpacker:
    return unpacker(Reading, dimensions, tuple(field.name for field in dataclasses.fields(BodyState)))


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
            self._roll = scene.id_map
            self._readings = np.empty((len(scene.ids), _reader(dimensions).size), np.uint8)
            standing = take_all_readings[dimensions](scene.table.records, self._readings)
        else:
            rows: dict[str, int] = {}
            slots: list[int] = []
            for id in select:
                if id in scene.slots:
                    rows[id] = len(slots)
                    slots.append(scene.slots[id])
            self._roll = IdMap(rows)
            self._readings = np.empty((len(slots), _reader(dimensions).size), np.uint8)
            standing = take_readings[dimensions](scene.table.records, np.array(slots, np.int64), self._readings)
        self._grounds: dict[int, str] = {}  # the ids of the slots that are stood on, which later bodies may take
        if standing:
            readings = self._readings.view(layout(Reading, dimensions))[:, 0]
            grounds = readings["ground"][readings["boosts"] != UNCONTROLLED].tolist()
            self._grounds = {slot: scene.ids[slot] for slot in grounds if slot >= 0}

    def __getitem__(self, id: str) -> BodyState:
        reading = _reader(self._dimensions).one(self._readings, self._roll.rows[id])
        position, velocity, ground, wall, ceiling, boosts, can_jump, normal, support = reading
        if boosts == UNCONTROLLED:
            return new_body_state(position, velocity, ground, wall, ceiling, None, None, None, None)
        normal = normal if any(normal) else None
        support = self._grounds.get(support)
        return new_body_state(position, velocity, ground, wall, ceiling, boosts, can_jump, normal, support)

    def __iter__(self) -> Iterator[str]:
        roll = self._roll  # held to the end, so that the scene leaves its rows alone
        yield from roll.rows

    def __len__(self) -> int:
        return len(self._roll.rows)

    def __repr__(self) -> str:
        return repr(dict(self))

    def plain(self) -> dict[str, dict[str, Any]] | Blocks:
        """All of them as JSON data, which comes in blocks if they are many."""
        if len(rows := self._roll.rows) > RECORDS_AT_ONCE:
            return Blocks(len(rows), self._blocks)
        return self._describe(rows.items())

    def _blocks(self) -> Iterator[dict[str, Any]]:
        rows = iter(self._roll.rows.items())
        while block := self._describe(islice(rows, PLAIN_AT_ONCE)):
            yield block

    def _describe(self, rows: Iterable[tuple[str, int]]) -> dict[str, dict[str, Any]]:
        read = _reader(self._dimensions).one
        readings = self._readings.data
        bodies = {}
        for id, row in rows:
            position, velocity, ground, wall, ceiling, boosts, can_jump, normal, support = read(readings, row)
            body = bodies[id] = {
                "position": list(position),
                "velocity": list(velocity),
                "on_ground": ground,
                "on_wall": wall,
                "on_ceiling": ceiling,
            }
            if boosts != UNCONTROLLED:
                body["boosts"] = boosts
                body["can_jump"] = can_jump
                body["wall_normal"], body["ground"] = list(normal) if any(normal) else None, self._grounds.get(support)
        return bodies


def unpack_keys(keys: Any) -> tuple[Any, Any, Any]:
    """The kinds, bodies and others of events or links: of one key, or of an array."""
    return keys >> 2 * SLOT_BITS, keys >> SLOT_BITS & SLOT_MASK, (keys & SLOT_MASK) + LEVEL


def name_events(scene: Scene, records: Any) -> list[Event]:
    """Makes events, with the bodies' ids, of a buffer of the kernels' records."""
    ids = scene.ids
    events = []
    for key, tick, *vectors in unpacker(scratch.Event, scene.dimensions, EVENT_FIELDS).each(records):
        kind, body, other = unpack_keys(key)
        # Adding zero clears the sign of -0.0.
        normal, point = [tuple([part + 0.0 for part in vector]) for vector in vectors] if kind == HIT else (None, None)
        other_id = None if other == LEVEL else ids[other]
        events.append(new_event(EVENT_TYPES[kind], tick, ids[body], other_id, normal, point))
    return events


def all_readings(scene: Scene) -> Array:
    """A row of bytes for each slot, which is equal for equal states."""
    readings = np.zeros((len(scene.ids), _reader(scene.dimensions).size), np.uint8)
    take_all_readings[scene.dimensions](scene.table.records, readings)
    return readings


def chosen_ids(scene: Scene, choice: Choice, before: Array | None, edited: Iterable[str]) -> list[str]:
    """The bodies that a choice picks, oldest first. `before` has all readings from before the step and its edits."""
    slots = scene.order
    if before is not None:
        changed = np.ones(len(scene.ids), bool)
        changed[: len(before)] = (all_readings(scene)[: len(before)].view(np.int64) != before.view(np.int64)).any(
            axis=1
        )
        changed[[scene.slots[id] for id in edited if id in scene.slots]] = True
        slots = slots[changed[slots]]
    if choice.layers != EVERY_LAYER:
        slots = slots[scene["colliders"]["layer"][slots] & scene.layers.bits(choice.layers) != 0]
    return [scene.ids[slot] for slot in slots.tolist()]


def state_of(scene: Scene, select: Sequence[str] | None, stopped: Stop | None, *news: list[Any]) -> State:
    """The scene as it is now, with the events, additions, removals and results that led to it."""
    tick = scene.table.record.tick
    dt = scene.settings.dt
    return new_state(tick, tick * dt - scene.shortfall, scene.carry / dt, stopped, BodyStates(scene, select), *news)
