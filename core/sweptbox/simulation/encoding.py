"""From definitions to the components that kernels read."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sweptbox.definitions.bodies import Body, Controller, Patrol, Rotation
from sweptbox.definitions.series import logarithm, sine_cosine
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.values import Shaped
from sweptbox.errors import InvalidInput
from sweptbox.kernels.data import state
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.tables import Array
from sweptbox.simulation.layers import LayerBits

COMPONENTS = {
    "colliders": state.Collider,
    "motions": state.Motion,
    "dynamics": state.Dynamics,
    "controls": state.Control,
}
WEIGHTS = {"lightweight": state.LIGHTWEIGHT, "movable": state.MOVABLE, "immovable": state.IMMOVABLE}
RESPONSES = {"slide": state.SLIDE, "stop": state.STOP, "bounce": state.BOUNCE}
IDLE = Controller()


def check_vector(name: str, vector: Any, dimensions: int) -> None:
    if isinstance(vector, tuple) and len(vector) != dimensions:
        raise InvalidInput(f"{name} has {len(vector)} numbers, but the world has {dimensions} dimensions")


def check_body(body: Body, dimensions: int) -> None:
    owner = f"body {body.id!r}: " if body.id else ""
    for name in ("size", "position", "offset", "velocity", "acceleration", "damping"):
        check_vector(owner + name, getattr(body, name), dimensions)
    for point in body.path.points if body.path else ():
        check_vector(owner + "a point of path.points", point, dimensions)
    if body.rotation is not None and isinstance(body.rotation, tuple) != (dimensions == 3):
        raise InvalidInput(
            f"{owner}rotation is degrees in 2D and a quaternion [x, y, z, w] in 3D; this is {dimensions}D"
        )


def axes_of(rotation: Rotation) -> Any:
    """A row for each of the shape's own axes."""
    if not isinstance(rotation, tuple):
        sine, cosine = sine_cosine(rotation)
        return (cosine, sine), (-sine, cosine)
    x, y, z, w = rotation
    axes = np.array(
        [
            (w * w + x * x - y * y - z * z, 2 * (x * y + z * w), 2 * (x * z - y * w)),
            (2 * (x * y - z * w), w * w - x * x + y * y - z * z, 2 * (y * z + x * w)),
            (2 * (x * z + y * w), 2 * (y * z - x * w), w * w - x * x - y * y + z * z),
        ]
    ) / (x * x + y * y + z * z + w * w)
    # A quarter turn cannot be written exactly as a quaternion.
    return np.round(axes) if np.abs(axes - np.round(axes)).max() < 1e-15 else axes


def encode_shapes(colliders: Array, shapes: Sequence[Shaped | None]) -> None:
    """None is a point."""
    dimensions = colliders["centre"].shape[1]
    colliders["radius"] = [(shape and shape.radius) or 0.0 for shape in shapes]
    half = np.array([(shape and shape.size) or (0.0,) * dimensions for shape in shapes]) / 2
    axes = np.tile(np.eye(dimensions), (len(shapes), 1, 1))
    for index, shape in enumerate(shapes):
        if isinstance(shape, Body) and shape.rotation and shape.size:
            axes[index] = axes_of(shape.rotation)
    extent = sum(np.abs(axes[:, axis]) * half[:, axis, None] for axis in range(dimensions))
    # A box turned by right angles is an unrotated one of another size.
    colliders["rotated"] = rotated = np.count_nonzero(axes, axis=(1, 2)) > dimensions
    colliders["axes"] = np.where(rotated[:, None, None], axes, np.eye(dimensions))
    colliders["half"] = np.where(rotated[:, None], half, extent)
    colliders["extent"] = extent + colliders["radius"][:, None]


def _jump_speed(body: Body, gravity: float) -> float:
    controller = body.controller or IDLE
    if controller.jump_speed is not None:
        return controller.jump_speed
    return math.sqrt(2 * abs(gravity * body.gravity_scale) * (controller.jump_height or 0))


def _decay(body: Body, dimensions: int) -> Sequence[float]:
    if body.damping == 1:
        return (0.0,) * dimensions
    return [logarithm(share) for share in np.broadcast_to(body.damping, dimensions).tolist()]


def encode(bodies: Sequence[Body], settings: Settings, layers: LayerBits) -> dict[str, Array]:
    """The rows of each component for new bodies."""
    dimensions, origin = settings.dimensions, (0.0,) * settings.dimensions
    rows = {name: np.zeros(len(bodies), layout(kind, dimensions)) for name, kind in COMPONENTS.items()}
    colliders, motions, dynamics, controls = rows.values()

    encode_shapes(colliders, bodies)
    for name in ("active", "one_way", "trigger", "once"):
        colliders[name] = [getattr(body, name) for body in bodies]
    colliders["layer"] = [layers.bits(body.layer) for body in bodies]
    colliders["mask"] = [layers.bits(body.mask) for body in bodies]
    colliders["weight"] = [WEIGHTS[body.movability or "movable"] for body in bodies]
    colliders["flipped"] = [body.gravity_scale < 0 and body.movability != "immovable" for body in bodies]
    colliders["alive"], colliders["reports"] = True, [body.events for body in bodies]

    dynamics["placed"] = [body.position or origin for body in bodies]
    dynamics["offset"] = [body.offset or origin for body in bodies]
    dynamics["acceleration"] = [body.acceleration or origin for body in bodies]
    dynamics["decay"] = [_decay(body, dimensions) for body in bodies]
    dynamics["damped"] = dynamics["decay"].any(axis=1)
    dynamics["gravity_scale"] = [0 if body.movability == "immovable" else body.gravity_scale for body in bodies]
    dynamics["restitution"] = [body.restitution for body in bodies]
    dynamics["response"] = [RESPONSES[body.response] for body in bodies]
    dynamics["path_speed"] = [body.path.speed if body.path else 0 for body in bodies]
    dynamics["path_length"] = [len(body.path.points) + 1 if body.path else 0 for body in bodies]
    dynamics["controlled"] = [body.controller is not None for body in bodies]

    controllers, gravity = [body.controller or IDLE for body in bodies], max(map(abs, settings.gravity or origin))
    for name in ("speed", "boosts", "coyote_time", "jump_buffer", "corner_correction", "step_up"):
        controls[name] = [getattr(controller, name) for controller in controllers]
    controls["acceleration"] = [-1 if each.acceleration is None else each.acceleration for each in controllers]
    controls["jump_speed"] = [_jump_speed(body, gravity) for body in bodies]
    controls["steering"], controls["since_ground"], controls["since_jump"] = True, state.LONG_AGO, state.LONG_AGO

    motions["carrier"], motions["unsettled"] = state.NOBODY, colliders["weight"] != state.IMMOVABLE
    place(rows, dynamics["placed"], np.array([body.velocity or origin for body in bodies]))
    return rows


def place(rows: dict[str, Array], positions: Array, velocities: Array) -> None:
    colliders, dynamics = rows["colliders"], rows["dynamics"]
    dynamics["placed"], colliders["centre"] = positions, positions + dynamics["offset"]
    rows["motions"]["velocity"] = velocities
    driven = dynamics["controlled"] | (dynamics["path_length"] > 0) | dynamics["acceleration"].any(axis=1)
    colliders["moves"] = (colliders["weight"] != state.IMMOVABLE) | driven | velocities.any(axis=1)


def encode_path(path: Patrol, dynamics: Any) -> Array:
    stops = np.zeros(len(path.points) + 1, layout(state.Stop, len(dynamics["offset"])))
    stops["centre"] = np.vstack([dynamics["placed"], path.points]) + dynamics["offset"]
    legs = np.diff(stops["centre"], axis=0)
    stops["distance"][1:] = np.cumsum(np.sqrt(sum(column * column for column in legs.T)))
    return stops


def positions_of(centres: Array, dynamics: Array | dict[str, Array]) -> Array:
    """Adding an offset and taking it away again rounds, so a body that has not moved gives what it was given."""
    placed, offset = dynamics["placed"], dynamics["offset"]
    return np.where(placed + offset == centres, placed, centres - offset)
