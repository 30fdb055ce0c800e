"""Checks the fields that `Batch.set` writes, and brings a copy of a row up to date with them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sweptbox.definitions.bodies import Controller
from sweptbox.errors import InvalidInput
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.arrays import numbers
from sweptbox.simulation.scene import Scene

# The fields that a batch can set, with their types, in the order of the arguments of the kernel `write_fields`
KINDS = {
    "active": bool,
    "position": np.float64,
    "velocity": np.float64,
    "gravity_scale": np.float64,
    "speed": np.float64,
    "jump_speed": np.float64,
    "boosts": np.int64,
}
OF_CONTROLLER = ("speed", "jump_speed", "boosts")
NOT_GIVEN = np.empty(0)


def for_rows(name: str, value: Any, rows: Array, count: int, shape: tuple[int, ...], dtype: Any) -> Array:
    """Returns a checked value of `shape` for each of `rows`, given one for all or one for each of `count` rows.

    The values of other rows may be anything.
    """
    try:
        array = np.asarray(value)
    except ValueError:  # its rows differ in length, and `numbers` words the refusal
        return numbers(name, value, (count, *shape), dtype)
    if array.shape == (count, *shape):
        return numbers(name, array.take(rows, axis=0), (len(rows), *shape), dtype)
    values = np.empty((len(rows), *shape), dtype)
    values[:] = numbers(name, array, shape if array.ndim <= len(shape) else (count, *shape), dtype)
    return values


def check_fields(fields: Mapping[str, Any], rows: Array, count: int, dimensions: int) -> list[Array]:
    """Returns an array for each field that a batch can set: a value for each of `rows`, or none if it is not given."""
    for name in fields:
        if name not in KINDS:
            raise InvalidInput(f"{name}: a batch cannot set this; it sets {', '.join(KINDS)}")
    arrays = dict.fromkeys(KINDS, NOT_GIVEN)
    for name, value in fields.items():
        shape = (dimensions,) if name in ("position", "velocity") else ()
        values = for_rows(name, value, rows, count, shape, bool if name == "active" else np.float64)
        if name in OF_CONTROLLER and (values < 0).any():
            raise InvalidInput(f"{name} must not be negative")
        if name == "boosts" and (values % 1).any():
            raise InvalidInput("boosts must be whole numbers")
        arrays[name] = values.astype(KINDS[name], copy=False)
    return list(arrays.values())


def _controller_changes(controller: Controller, control: Any) -> dict[str, Any]:
    """Returns the fields of a controller that writes have changed in its `Control` record."""
    written: dict[str, Any] = {"speed": float(control["speed"])}
    if control["jump_height"] < 0:
        written["jump_speed"] = float(control["jump_speed"])
        written["jump_height"] = None
    return {name: value for name, value in written.items() if value != getattr(controller, name)}


def _change_template(scene: Scene, slot: int, field: str, value: Any) -> None:
    template = scene.templates[slot]
    scene.templates[slot] = template._replace(**{field: value}, given=template.given | {field})


def _live_among(scene: Scene, mask: Array) -> list[int]:
    return [slot for slot in np.flatnonzero(mask).tolist() if scene.templates[slot]]


def adopt_writes(scene: Scene, worlds: Table, row: int) -> None:
    """Brings a copy of a row up to date with what only writes change, and ticks do not: definitions and paths."""
    written = worlds["dynamics"][row][: len(scene.ids)]
    own = scene["dynamics"][: len(scene.ids)]

    moved = (written["placed"] != own["placed"]).any(axis=1)
    own["placed"] = written["placed"]
    for slot in _live_among(scene, moved):
        if scene.templates[slot].path:
            scene.store_path(slot)

    # An immovable has only the first of these. A task that varies gravity changes only the second.
    for field in ("defined_gravity_scale", "gravity_scale"):
        for slot in _live_among(scene, written[field] != own[field]):
            _change_template(scene, slot, "gravity_scale", float(written[field][slot]))
        own[field] = written[field]

    for slot in _live_among(scene, own["controlled"]):
        controller = scene.templates[slot].controller
        changes = _controller_changes(controller, scene["controls"][slot])
        if changes:
            _change_template(scene, slot, "controller", controller.model_copy(update=changes))
