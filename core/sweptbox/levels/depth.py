"""Gives the bodies of a flat level a third dimension."""

from typing import Any

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.effects import EFFECT_FIELDS, Effect
from sweptbox.runtime.portable_math import sine_cosine


def _with_depth(vector: Any, depth: float | None = None) -> Any:
    """Returns a 2D vector with a third part, which is its first by default. Any other value stays as it is."""
    if not (isinstance(vector, tuple) and len(vector) == 2):
        return vector
    return (*vector, vector[0] if depth is None else depth)


def body_in_3d(body: Body) -> Body:
    """Returns a flat body in 3D: as deep as it is wide, and centred on z = 0. Fields that are 3D already stay."""
    vectors = ("position", "offset", "velocity", "acceleration", "surface_velocity")
    changes = {name: _with_depth(getattr(body, name), 0.0) for name in vectors}
    changes["size"] = _with_depth(body.size)
    changes["damping"] = _with_depth(body.damping)
    if isinstance(body.rotation, int | float):
        changes["rotation"] = (0.0, 0.0, *sine_cosine(body.rotation / 2))
    if body.path:
        points = tuple(_with_depth(point, 0.0) for point in body.path.points)
        changes["path"] = body.path.model_copy(update={"points": points})
    if body.controller and body.controller.patrol:
        patrol = body.controller.patrol.model_copy(update={"move": _with_depth(body.controller.patrol.move, 0.0)})
        changes["controller"] = body.controller.model_copy(update={"patrol": patrol})
    if body.zone:
        zone = {"acceleration": _with_depth(body.zone.acceleration, 0.0), "damping": _with_depth(body.zone.damping)}
        changes["zone"] = body.zone.model_copy(update=zone)
    for name in EFFECT_FIELDS:
        if effects := getattr(body, name):
            changes[name] = {target: _effect_to_3d(effect) for target, effect in effects.items()}
    return body.model_copy(update=changes)


def _effect_to_3d(effect: Effect) -> Effect:
    """Returns a flat effect in 3D. It leaves the velocity along z as it is."""
    changes: dict[str, Any] = {}
    if effect.velocity and len(effect.velocity) == 2:
        changes["velocity"] = (*effect.velocity, None)
    if effect.position:
        changes["position"] = _with_depth(effect.position, 0.0)
    return effect.model_copy(update=changes)
