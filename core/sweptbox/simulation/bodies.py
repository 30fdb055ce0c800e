"""Reads whole bodies back from a scene, and updates one."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, TypeAdapter

from sweptbox.definitions.bodies import Body, merge_fields
from sweptbox.definitions.values import LARGEST
from sweptbox.errors import InvalidInput, validating
from sweptbox.kernels.step_io import Reading
from sweptbox.runtime.structures import unpacker
from sweptbox.simulation.encoding import encode
from sweptbox.simulation.results import readings_of
from sweptbox.simulation.scene import Scene
from sweptbox.simulation.templates import Template, Vector, rebuild

Fields = dict[str, Any]
LIVE_READINGS = ("position", "velocity", "active", "boosts")
_validate_body = TypeAdapter(Body).validator.validate_python


class Update(NamedTuple):
    """An update that has been checked, and has yet to be applied."""

    before: Fields
    """The body's fields that its template does not hold."""
    body: Body
    """What the body will be."""


def _live_fields(id: str, template: Template, position: Vector, velocity: Vector, active: bool, boosts: int) -> Fields:
    """Returns the fields of a body that its template does not hold, or holds out of date."""
    if max(position) > LARGEST or min(position) < -LARGEST:
        position = tuple(np.clip(position, -LARGEST, LARGEST).tolist())
    origin = (0.0,) * len(position)
    fields: Fields = {
        "id": id,
        "position": position,
        "velocity": velocity,
        "offset": template.offset or origin,
        "acceleration": template.acceleration or origin,
        "active": active,
    }
    controller = template.controller
    if controller is not None:
        if controller.boosts != boosts or "boosts" not in controller.model_fields_set:
            fields_set = {*controller.model_fields_set, "boosts"}
            controller = rebuild(controller, {**vars(controller), "boosts": boosts}, fields_set)
        fields["controller"] = controller
    return fields


def _live_readings(scene: Scene, slots: list[int]) -> Iterator[Any]:
    readings = readings_of(scene.table, np.array(slots, np.int64))
    return unpacker(Reading, scene.dimensions, LIVE_READINGS).each(readings)


def whole_bodies(scene: Scene, slots: list[int]) -> list[Body]:
    """Returns the definitions of some bodies as they are now."""
    bodies = []
    for slot, reading in zip(slots, _live_readings(scene, slots), strict=True):
        template = scene.templates[slot]
        bodies.append(template.to_body(_live_fields(scene.ids[slot], template, *reading)))
    return bodies


def merged_body(fields: Fields, changes: Mapping[str, Any]) -> Body:
    """Validates a body's fields with changes laid over them. It may alter `fields`."""
    id = fields["id"]
    if fields["controller"] and "controller" in changes:
        fields["controller"] = vars(fields["controller"])  # so that it merges
    if fields["events"] == (fields["trigger"] or fields["once"]):  # it follows the default, so a new trigger reports
        del fields["events"]
    plain_changes = {
        name: value.model_dump(exclude_unset=True) if isinstance(value, BaseModel) else value
        for name, value in changes.items()
    }
    with validating():
        body: Body = _validate_body(merge_fields(fields, plain_changes))
    if body.id not in (id, None):
        raise InvalidInput(f"id: a body cannot be renamed; remove {id!r} and add {body.id!r}")
    return body


def check_update(scene: Scene, slot: int, changes: Mapping[str, Any]) -> Update:
    """Validates changes to a body, and changes nothing."""
    template = scene.templates[slot]
    (reading,) = _live_readings(scene, [slot])
    before = _live_fields(scene.ids[slot], template, *reading)
    return Update(before, merged_body(template.fields(before), changes))


def _patrol_direction(template: Template) -> Vector | None:
    controller = template.controller
    return controller.patrol.move if controller and controller.patrol else None


def apply_update(scene: Scene, slot: int, update: Update) -> Body:
    """Applies an update, and returns the whole body as it is then."""
    before, body = update
    old = scene.templates[slot]
    (new,) = scene.admit([body], (slot,))
    origin = (0.0,) * scene.dimensions
    position = body.position or origin
    velocity = body.velocity or origin
    record = encode(new, scene.settings, scene.layers)
    record.dynamics.placed[:] = position
    record.motion.velocity[:] = velocity
    scene.update(
        slot,
        new,
        record,
        moved=body.position != before["position"] or new.offset != before["offset"] or new.path != old.path,
        resized=new.size != old.size or new.radius != old.radius,
        redirected=_patrol_direction(new) != _patrol_direction(old),
    )
    after = _live_fields(scene.ids[slot], new, position, velocity, new.active, record.control.boosts)
    return rebuild(body, vars(body) | after, {*new.given, *after})
