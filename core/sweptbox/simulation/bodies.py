"""Reading a whole body back, and changing one in place."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sweptbox.definitions.bodies import Body, merge_fields
from sweptbox.definitions.values import LARGEST
from sweptbox.errors import InvalidInput, validating
from sweptbox.kernels.data.state import MOVED_TOO
from sweptbox.simulation.encoding import place, positions_of
from sweptbox.simulation.scene import Scene

HELD_INPUTS = ("move", "steering", "jump", "boost", "cut_jump", "drop", "since_jump")
FOOTING = ("on_ground", "on_wall", "on_ceiling", "supported", "carrier", "travelled")


def whole_body(scene: Scene, slot: int) -> Body:
    """Its definition, brought up to date."""
    body, origin = scene.definitions[slot], (0.0,) * scene.settings.dimensions
    position = positions_of(scene["colliders"]["centre"][slot], scene["dynamics"][slot])
    present: dict[str, Any] = {
        "id": scene.ids[slot],
        "position": tuple(np.clip(position, -LARGEST, LARGEST).tolist()),
        "velocity": tuple(scene["motions"]["velocity"][slot].tolist()),
        "offset": body.offset or origin,
        "acceleration": body.acceleration or origin,
        "active": bool(scene["colliders"]["active"][slot]),
    }
    if body.controller:
        present["controller"] = body.controller.model_copy(update={"boosts": int(scene["controls"]["boosts"][slot])})
    return body.model_copy(update=present)


def change_body(scene: Scene, slot: int, changes: Mapping[str, Any]) -> None:
    """What the changes do not name stays as it is: held inputs, footing, and progress along a path."""
    old = whole_body(scene, slot)
    follows_default = old.events == (old.trigger or old.once)  # so a body that becomes a trigger starts to report
    with validating():
        body = Body.model_validate(
            merge_fields(old.model_dump(exclude={"events"} if follows_default else None), changes)
        )
    if body.id not in (old.id, None):
        raise InvalidInput(f"id: a body cannot be renamed; remove {old.id!r} and add {body.id!r}")
    rows = scene.encode([body], replacing=slot)
    if old.controller and body.controller:
        for name in HELD_INPUTS:
            rows["controls"][name] = scene["controls"][name][slot]
    resized, former_sole = (body.size, body.radius) != (old.size, old.radius), scene["motions"]["former_sole"][slot]
    rows["motions"]["former_sole"] = MOVED_TOO if resized or former_sole else 0
    if (body.position, body.offset, body.path) == (old.position, old.offset, old.path):
        sole = scene["colliders"]["extent"][slot] @ np.abs(scene.settings.up)
        rows["motions"]["former_sole"] = former_sole or sole * resized
        place(rows, scene["dynamics"]["placed"][slot : slot + 1], rows["motions"]["velocity"])
        rows["colliders"]["centre"] = scene["colliders"]["centre"][slot]
        rows["controls"]["since_ground"] = scene["controls"]["since_ground"][slot]
        for name in FOOTING if body.movability == old.movability else ():
            rows["motions"][name] = scene["motions"][name][slot]
    if body.movability == "immovable":  # no tick would use it up
        rows["motions"]["former_sole"] = 0
    scene.store([slot], [scene.ids[slot]], [body], rows)
