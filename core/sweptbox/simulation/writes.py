"""Writes to single fields of bodies in the rows of a batch, and reads them back into a scene."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sweptbox.definitions.arrays import numbers
from sweptbox.errors import InvalidInput
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.encoding import encode_path
from sweptbox.simulation.scene import Scene

# In the order of the kernel's arguments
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


def for_rows(name: str, given: Any, rows: Array, count: int, shape: tuple[int, ...], kind: Any) -> Array:
    """The values of some rows, from one of some shape or one for each of `count`. Other rows may hold anything."""
    try:
        array = np.asarray(given)
    except ValueError:  # its rows differ in length, which `numbers` says
        return numbers(name, given, (count, *shape), kind)
    if array.shape == (count, *shape):
        return numbers(name, array.take(rows, axis=0), (len(rows), *shape), kind)
    values = np.empty((len(rows), *shape), kind)
    values[:] = numbers(name, array, shape if array.ndim <= len(shape) else (count, *shape), kind)
    return values


def check_fields(fields: Mapping[str, Any], rows: Array, count: int, dimensions: int) -> list[Array]:
    """An array for each field that can be written, with a value for each of some rows; empty if it is not given."""
    if unknown := [name for name in fields if name not in KINDS]:
        raise InvalidInput(f"{unknown[0]}: a batch cannot set this; it sets {', '.join(KINDS)}")
    arrays = dict.fromkeys(KINDS, NOT_GIVEN)
    for name, given in fields.items():
        shape = (dimensions,) if name in ("position", "velocity") else ()
        values = for_rows(name, given, rows, count, shape, bool if name == "active" else np.float64)
        if name in OF_CONTROLLER and (values < 0).any():
            raise InvalidInput(f"{name} must not be negative")
        if name == "boosts" and (values % 1).any():
            raise InvalidInput("boosts must be whole numbers")
        arrays[name] = values.astype(KINDS[name], copy=False)
    return list(arrays.values())


def adopt_writes(scene: Scene, worlds: Table, row: int) -> None:
    """Brings a copy of a row up to date with what writes, but no ticks, change: definitions and paths."""
    written = worlds["dynamics"][row]
    own = scene["dynamics"]
    for slot in scene.slots.values():
        template = scene.templates[slot]
        changes = dict[str, Any]()
        if template.path and (written["placed"][slot] != own["placed"][slot]).any():
            stops = encode_path(template.path, written["placed"][slot], written["offset"][slot])
            scene.shelves.put(scene.table, "stops", slot, stops)
        if written["gravity_scale"][slot] != own["gravity_scale"][slot]:
            changes["gravity_scale"] = float(written["gravity_scale"][slot])
        if controller := template.controller:
            control = scene["controls"][slot]
            handling = {"speed": float(control["speed"])}
            if control["jump_height"] < 0:
                handling |= {"jump_speed": float(control["jump_speed"]), "jump_height": None}  # type: ignore[dict-item]
            if handling := {name: value for name, value in handling.items() if value != getattr(controller, name)}:
                changes["controller"] = controller.model_copy(update=handling)
        if changes:
            scene.templates[slot] = template._replace(**changes, given=template.given.union(changes))
    for field in ("placed", "gravity_scale"):
        own[field][: len(scene.ids)] = written[field][: len(scene.ids)]
