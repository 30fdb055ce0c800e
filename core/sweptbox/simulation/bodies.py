"""Reads a whole body back, and changes one in place."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel, TypeAdapter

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
from sweptbox.simulation.templates import Template, Vector

Fields = dict[str, Any]
check_fields = TypeAdapter(Body).validator.validate_python
PRESENT = ("position", "velocity", "active", "boosts")
HELD_INPUTS = ("move", "steering", "jump", "boost", "cut_jump", "drop", "since_jump", "kicked", "grabbing", "let_go")
FOOTING = ("on_ground", "on_wall", "on_ceiling", "supported", "carrier", "travelled", "outgrown")


def _present(id: str, template: Template, position: Vector, velocity: Vector, active: bool, boosts: int) -> Fields:
    """The fields of a body that its template does not hold, or holds out of date."""
    if max(position) > LARGEST or min(position) < -LARGEST:
        position = tuple(np.clip(position, -LARGEST, LARGEST).tolist())
    origin = (0.0,) * len(position)
    present: Fields = {
        "id": id,
        "position": position,
        "velocity": velocity,
        "offset": template.offset or origin,
        "acceleration": template.acceleration or origin,
        "active": active,
    }
    if (controller := template.controller) is not None:
        if controller.boosts != boosts or "boosts" not in controller.model_fields_set:
            fields = {**vars(controller), "boosts": boosts}
            given = {*controller.model_fields_set, "boosts"}
            controller = rebuild(controller, fields, given)
        present["controller"] = controller
    return present


def _readings(scene: Scene, slots: list[int]) -> Iterator[Any]:
    return unpacker(Reading, scene.dimensions, PRESENT).each(readings_of(scene.table, np.array(slots, np.int64)))


def whole_bodies(scene: Scene, slots: list[int]) -> list[Body]:
    """The bodies' definitions, brought up to date."""
    return [
        scene.templates[slot].to_body(_present(scene.ids[slot], scene.templates[slot], *reading))
        for slot, reading in zip(slots, _readings(scene, slots), strict=True)
    ]


def merged_body(fields: Fields, changes: Mapping[str, Any]) -> Body:
    """The body that has changes laid over these fields, which it uses up."""
    id = fields["id"]
    if fields["controller"] and "controller" in changes:
        fields["controller"] = vars(fields["controller"])  # so that it merges
    if fields["events"] == (fields["trigger"] or fields["once"]):  # it follows the default, so a new trigger reports
        del fields["events"]
    plain = {
        name: it.model_dump(exclude_unset=True) if isinstance(it, BaseModel) else it for name, it in changes.items()
    }
    with validating():
        body: Body = check_fields(merge_fields(fields, plain))
    if body.id not in (id, None):
        raise InvalidInput(f"id: a body cannot be renamed; remove {id!r} and add {body.id!r}")
    return body


def check_change(scene: Scene, slot: int, changes: Mapping[str, Any]) -> tuple[Fields, Body]:
    """What a body has now beyond its template, and the body that some changes would make of it."""
    present = _present(scene.ids[slot], scene.templates[slot], *next(_readings(scene, [slot])))
    return present, merged_body(scene.templates[slot].fields(present), changes)


def _heading(controller: Controller) -> Vector | None:
    return controller.patrol.move if controller.patrol else None


def apply_change(scene: Scene, slot: int, present: Fields, body: Body) -> Body:
    """Stores what `check_change` gave, and gives the body whole.

    What a definition does not hold stays as it is: held inputs, footing, and progress along a path.
    """
    id = scene.ids[slot]
    old = scene.templates[slot]
    (new,) = scene.admit([body], (slot,))
    record = encode(new, scene.settings, scene.layers)
    dtype = layout(BodyRecord, scene.dimensions)
    before = type(record)()
    records = np.frombuffer(record, dtype)
    origin = (0.0,) * scene.dimensions
    read_bodies[scene.dimensions](scene.table.records, np.array([slot], np.int64), np.frombuffer(before, dtype))
    position = body.position or origin
    velocity = body.velocity or origin
    record.dynamics.placed[:] = position
    record.motion.velocity[:] = velocity
    place_bodies[scene.dimensions](records)
    if old.controller and new.controller and _heading(old.controller) == _heading(new.controller):
        _carry_over(HELD_INPUTS, before.control, record.control)
    stays = (body.position, new.offset, new.path) == (present["position"], present["offset"], old.path)
    if stays:
        record.dynamics.placed = before.dynamics.placed
        record.collider.centre = before.collider.centre
        record.control.since_ground = before.control.since_ground
        if new.movability == old.movability:
            _carry_over(FOOTING, before.motion, record.motion)
            _carry_over(("wall_normal", "ground"), before.control, record.control)
    resized = (new.size, new.radius) != (old.size, old.radius)
    pending = before.motion.former_sole
    if (resized or pending) and new.movability != "immovable":
        sole = before.collider.extent[scene.table.record.vertical]
        record.motion.former_sole = (pending or sole) if stays else MOVED_TOO
    scene.store([slot], [id], [new], records)
    present = _present(id, new, position, velocity, new.active, record.control.boosts)
    return rebuild(body, vars(body) | present, {*new.given, *present})


def _carry_over(names: tuple[str, ...], source: Any, target: Any) -> None:
    for name in names:
        setattr(target, name, getattr(source, name))
