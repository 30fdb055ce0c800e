"""Reads the kernels' records of bodies and events, for the `State` of a reply."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar

import numpy as np

from sweptbox.definitions.queries import Hit
from sweptbox.definitions.steps import BodySelector, Event, State
from sweptbox.definitions.values import EVERY_LAYER
from sweptbox.kernels.data import scratch
from sweptbox.kernels.data.events import HIT, SLOT_BITS, SLOT_MASK
from sweptbox.kernels.data.state import LEVEL
from sweptbox.kernels.step_io import BodyReading, take_all_readings, take_readings
from sweptbox.runtime.ctypes_views import unpacker
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.scene import Scene

Result = TypeVar("Result")
StopReason = Literal["until", "events"]
EVENT_FIELDS = ("key", "tick", "normal", "point")
EVENT_TYPES: tuple[Literal["enter", "hit", "crush", "exit"], ...] = ("enter", "hit", "crush", "exit")


def unfrozen_twin(frozen: Any) -> type:
    """Returns a class with the slots of a frozen dataclass. Its objects can be filled, and then given that class."""
    return type(frozen.__name__, (), {"__slots__": frozen.__slots__})


def _fast_constructor(frozen: type[Result]) -> Callable[..., Result]:
    """Returns a function that makes a frozen dataclass with slots from all its fields, in a third of the usual time.

    Like the class's own `__init__`, it is generated.
    """
    names = [field.name for field in dataclasses.fields(frozen)]  # type: ignore[arg-type]
    scope: dict[str, Any] = {"frozen": frozen, "twin": unfrozen_twin(frozen)}
    lines = ["made = twin()", *(f"made.{name} = {name}" for name in names), "made.__class__ = frozen", "return made"]
    exec(f"def new({', '.join(names)}): {'; '.join(lines)}", scope)
    constructor: Callable[..., Result] = scope["new"]
    return constructor


new_state = _fast_constructor(State)
new_event = _fast_constructor(Event)
new_hit = _fast_constructor(Hit)


def read_slots(worlds: Table, slots: Array) -> Array:
    """Returns a `BodyReading`, as a row of bytes, for each of a flat array of slots. Padding reads as zeros."""
    readings = np.zeros((len(slots), layout(BodyReading, worlds.dimensions).itemsize), np.uint8)
    take_readings[worlds.dimensions](worlds.records, slots, readings)
    return readings


def read_field(worlds: Table, slots: Array, field: str) -> Array:
    """Returns one field of `BodyReading` for (slots,) of one world or (worlds, slots) of many, as a read-only array."""
    readings = read_slots(worlds, slots.ravel())
    values: Array = np.ndarray(slots.shape, layout(BodyReading, worlds.dimensions), readings)[field].copy()
    values.flags.writeable = False
    return values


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
    readings = np.zeros((len(scene.ids), layout(BodyReading, scene.dimensions).itemsize), np.uint8)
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
