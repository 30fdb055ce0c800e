"""The sizes, rotations, dampings and movabilities that have been written to the bodies of a batch.

A world keeps only what follows from those, such as a box's axes. But `get`, `world(index)`, snapshots and later writes
need them as they were given, so a batch keeps them here: for each id that has had any, a record for each world.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from sweptbox.kernels.batch_writes import Properties
from sweptbox.runtime.layouts import WORD_BYTES, layout
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.encoding import MOVABILITIES, shape_numbers
from sweptbox.simulation.memory import grown, reserve_static_index
from sweptbox.simulation.start_states import StartState, StartStates
from sweptbox.simulation.templates import Template

PROPERTY_FIELDS = ("size", "radius", "rotation", "damping", "movability")
MOVABILITY_NAMES = np.array(sorted(MOVABILITIES, key=MOVABILITIES.__getitem__))
NO_SLOTS = np.empty(0, np.int64)


def numbers_per_body(dimensions: int) -> int:
    """Returns how many floats a `Properties` record has. Arrays hold them as a last axis, which is quick to copy."""
    return layout(Properties, dimensions).itemsize // WORD_BYTES


def as_records(numbers: Array, dimensions: int) -> Array:
    """Views the last axis of an array as `Properties`."""
    return numbers.view(layout(Properties, dimensions))[..., 0]


def _numbers_of(template: Template | None, dimensions: int) -> tuple[float, ...]:
    if template is None:
        return (0.0,) * numbers_per_body(dimensions)
    shape = shape_numbers(dimensions, template.size, template.radius, template.rotation)
    damping = template.damping if isinstance(template.damping, tuple) else (template.damping,) * dimensions
    return (*shape, *damping, MOVABILITIES[template.movability], 0.0)


def defined_properties(starts: StartStates, ids: Sequence[str]) -> Array:
    """Returns the (start states, ids, numbers) properties that bodies begin with; zeros for a missing one."""
    dimensions = starts.dimensions
    wanted = tuple(ids)

    def make_row(start: StartState) -> list[float]:
        return [number for template in start.templates_of(wanted) for number in _numbers_of(template, dimensions)]

    return starts.table(("properties", wanted), make_row, np.float64).reshape(len(starts), len(wanted), -1)


def field_of(numbers: Array, field: str, dimensions: int) -> Array:
    """Returns one of `PROPERTY_FIELDS` from some properties, in the form that `Batch.set` takes."""
    records = as_records(numbers, dimensions)
    shape = records["shape"]
    if field == "movability":
        is_missing = (shape["radius"] == 0) & (shape["size"][..., 0] == 0)
        return np.where(is_missing, "", MOVABILITY_NAMES[records["weight"].astype(np.int64)])
    if field == "damping":
        return np.array(records["damping"])
    if field != "rotation":
        return np.array(shape[field])
    if dimensions == 2:
        return np.array(shape["degrees"])
    return np.stack([shape["quaternion"][part] for part in "xyzw"], axis=-1)


def changed_fields(template: Template, numbers: Array, dimensions: int) -> dict[str, Any]:
    """Returns the fields of a template that one body's properties replace."""
    defined = np.array(_numbers_of(template, dimensions))
    changes: dict[str, Any] = {}
    for field in PROPERTY_FIELDS:
        value = field_of(numbers, field, dimensions).tolist()
        if value != field_of(defined, field, dimensions).tolist():
            changes[field] = tuple(value) if isinstance(value, list) else value
    if changes.get("radius") == 0:
        changes["radius"] = None
    if "size" in changes and not any(changes["size"]):
        changes["size"] = None
    if len(set(changes.get("damping", ()))) == 1:
        changes["damping"] = changes["damping"][0]
    return changes


class WrittenProperties:
    """The properties that writes have given to the bodies of some worlds.

    Kernels restart worlds without telling it, but that clears a flag in each. Call `forget_restarted` before using
    `numbers`.
    """

    def __init__(self, dimensions: int, world_count: int) -> None:
        self.dimensions = dimensions
        self.places: dict[str, int] = {}
        """Each id's place along the first axis of `numbers`."""
        self.numbers = np.zeros((0, world_count, numbers_per_body(dimensions)))
        """(room for ids, worlds, numbers)"""
        self.loosened = NO_SLOTS
        """The slots that are immovable in some start state, and may have been made movers."""

    def take(self, rows: Array) -> Self:
        """Returns a copy for some of the worlds."""
        twin = copy(self)
        twin.places = self.places.copy()
        twin.numbers = self.numbers.take(rows, axis=1)
        return twin

    def add(self, ids: Sequence[str]) -> None:
        """Gives each id a place, unless it has one."""
        for id in ids:
            self.places.setdefault(id, len(self.places))
        room = len(self.numbers)
        if len(self.places) > room:
            numbers = np.zeros((grown(room, len(self.places)), *self.numbers.shape[1:]))
            numbers[:room] = self.numbers
            self.numbers = numbers

    def places_of(self, ids: Sequence[str]) -> Array:
        """Returns each id's place, or -1."""
        return np.array([self.places.get(id, -1) for id in ids])

    def forget_restarted(self, worlds: Table) -> None:
        """Drops what was written to the worlds that have restarted since the last call."""
        if not self.places:
            return
        flags = worlds.records["has_written_properties"]
        self.numbers[: len(self.places), ~flags] = 0
        flags[:] = True

    def allow_any_movability(self, worlds: Table, starts: StartStates, ids: Sequence[str]) -> None:
        """Prepares the worlds for some bodies to become movers, or immovable."""
        slots = starts.slots_of("ids", ids)
        self.loosened = np.union1d(self.loosened, slots[starts.flags(ids, "is immovable")])
        reserve_static_index(worlds, starts.slots.shape[1])

    def read(self, starts: StartStates, start_of_world: Array, ids: Sequence[str]) -> Array:
        """Returns the (worlds, ids, numbers) properties that are in force."""
        numbers = defined_properties(starts, ids).take(start_of_world, axis=0)
        for column, id in enumerate(ids):
            if id in self.places:
                own = self.numbers[self.places[id]]
                is_written = as_records(own, self.dimensions)["written"] != 0
                np.copyto(numbers[:, column], own, where=is_written[:, None])
        return numbers

    def of_world(self, row: int) -> Iterator[tuple[str, Array]]:
        """Yields the id and the properties of each body that has been written to in one world."""
        is_written = as_records(self.numbers, self.dimensions)["written"][:, row]
        for id, place in self.places.items():
            if is_written[place]:
                yield id, self.numbers[place, row]
