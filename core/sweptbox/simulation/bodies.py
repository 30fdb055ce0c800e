"""Reads a whole body back, and changes one in place."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel

from sweptbox.definitions.bodies import Body, Controller, merge_fields
from sweptbox.definitions.values import LARGEST, rebuild
from sweptbox.errors import InvalidInput, validating
from sweptbox.kernels.data.state import MOVED_TOO
from sweptbox.kernels.edits import BodyRecord, place_bodies, read_bodies
from sweptbox.kernels.exchange import Reading
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.structures import unpacker
from sweptbox.simulation.encoding import encode
from sweptbox.simulation.results import readings_of
from sweptbox.simulation.scene import Scene

PRESENT = ("position", "velocity", "active", "boosts")
HELD_INPUTS = ("move", "steering", "jump", "boost", "cut_jump", "drop", "since_jump", "kicked", "grabbing", "let_go")
FOOTING = ("on_ground", "on_wall", "on_ceiling", "supported", "carrier", "travelled", "outgrown")


def whole_bodies(scene: Scene, slots: list[int]) -> list[Body]:
    """The bodies' definitions, brought up to date."""
    readings = unpacker(Reading, scene.dimensions, PRESENT).each(readings_of(scene.table, np.array(slots, np.int64)))
    origin, bodies = (0.0,) * scene.dimensions, []
    for slot, (position, velocity, active, boosts) in zip(slots, readings, strict=True):
        template = scene.templates[slot]
        if max(map(abs, position)) > LARGEST:
            position = tuple(np.clip(position, -LARGEST, LARGEST).tolist())
        present: dict[str, Any] = {
            "id": scene.ids[slot],
            "position": position,
            "velocity": velocity,
            "offset": template.offset or origin,
            "acceleration": template.acceleration or origin,
            "active": active,
        }
        if controller := template.controller:
            fields, given = vars(controller) | {"boosts": boosts}, controller.model_fields_set | {"boosts"}
            present["controller"] = rebuild(controller, fields, given)
        bodies.append(template.to_body(**present))
    return bodies


def changed_body(old: Body, changes: Mapping[str, Any]) -> Body:
    """A whole body with changes laid over it."""
    fields = vars(old) | {"controller": old.controller and vars(old.controller)}
    if old.events == (old.trigger or old.once):  # it follows the default, so a new trigger starts to report
        del fields["events"]
    plain = {
        name: it.model_dump(exclude_unset=True) if isinstance(it, BaseModel) else it for name, it in changes.items()
    }
    with validating():
        body = Body.model_validate(merge_fields(fields, plain))
    if body.id not in (old.id, None):
        raise InvalidInput(f"id: a body cannot be renamed; remove {old.id!r} and add {body.id!r}")
    return body


def _heading(controller: Controller) -> tuple[float, ...] | None:
    return controller.patrol.move if controller.patrol else None


def replace_body(scene: Scene, slot: int, old: Body, body: Body) -> None:
    """Stores a changed body. What it does not define stays as it is: held inputs, footing, progress on a path."""
    templates = scene.admit([body], (slot,))
    record, dtype = encode(templates[0], scene.settings, scene.layers), layout(BodyRecord, scene.dimensions)
    before, records, origin = type(record)(), np.frombuffer(record, dtype), (0.0,) * scene.dimensions
    read_bodies[scene.dimensions](scene.table.records, np.array([slot], np.int64), np.frombuffer(before, dtype))
    record.dynamics.placed[:], record.motion.velocity[:] = body.position or origin, body.velocity or origin
    place_bodies[scene.dimensions](records)
    if old.controller and body.controller and _heading(old.controller) == _heading(body.controller):
        _carry_over(HELD_INPUTS, before.control, record.control)
    stays = (body.position, body.offset, body.path) == (old.position, old.offset, old.path)
    if stays:
        record.dynamics.placed, record.collider.centre = before.dynamics.placed, before.collider.centre
        record.control.since_ground = before.control.since_ground
        if body.movability == old.movability:
            _carry_over(FOOTING, before.motion, record.motion)
            _carry_over(("wall_normal", "ground"), before.control, record.control)
    resized, pending = (body.size, body.radius) != (old.size, old.radius), before.motion.former_sole
    if (resized or pending) and body.movability != "immovable":
        sole = before.collider.extent[scene.table.record.vertical]
        record.motion.former_sole = (pending or sole) if stays else MOVED_TOO
    scene.store([slot], [scene.ids[slot]], templates, records)


def _carry_over(names: tuple[str, ...], source: Any, target: Any) -> None:
    for name in names:
        setattr(target, name, getattr(source, name))
