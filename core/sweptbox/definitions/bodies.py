"""Bodies and their parts."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from sweptbox.definitions.values import (
    EVERY_LAYER,
    Amount,
    Count,
    Definition,
    Flag,
    Id,
    Layers,
    Number,
    Shaped,
    Share,
    Vector,
    one_message,
)

DEFAULT_JUMP_SPEED = 650.0
# Naming one field of a pair in a change clears the other.
ALTERNATIVES = {"size": "radius", "radius": "size", "jump_speed": "jump_height", "jump_height": "jump_speed"}

Rotation = Annotated[
    Number | tuple[Number, Number, Number, Number],
    one_message("give degrees in 2D, or a quaternion [x, y, z, w] in 3D"),
]
Damping = Annotated[
    Share | Annotated[tuple[Share, ...], Field(min_length=2, max_length=3)],
    one_message("give a number from 0 to 1, or one for each axis"),
]


class Controller(Definition):
    """Lets a body take inputs."""

    speed: Amount = 280.0
    """Units per second at a full `move`."""
    acceleration: Amount | None = None
    """Units per second squared at a full `move`. Null for instant starts and stops."""
    jump_speed: Amount | None = None
    """Upward speed of a jump: 650, unless `jump_height` is given."""
    jump_height: Amount | None = None
    """How high a jump rises, instead of `jump_speed`."""
    boosts: Count = 0
    """How many jumps in mid-air are left."""
    coyote_time: Amount = 0.1
    """Seconds after walking off the ground in which a jump still works."""
    jump_buffer: Amount = 0.1
    """Seconds for which a jump pressed too early is remembered."""
    corner_correction: Amount = 4.0
    """A rising body that clips a ceiling's corner by no more than this is nudged past it."""
    step_up: Amount = 0.0
    """A walking body climbs a ledge no higher than this."""

    @model_validator(mode="after")
    def _settle_jump(self) -> Self:
        if self.jump_speed is not None and self.jump_height is not None:
            raise ValueError("give jump_speed or jump_height, not both")
        if self.jump_speed is None and self.jump_height is None:
            object.__setattr__(self, "jump_speed", DEFAULT_JUMP_SPEED)
        return self


class Patrol(Definition):
    """Takes an immovable from its position through the points and back the same way, for ever."""

    points: Annotated[tuple[Vector, ...], Field(min_length=1, max_length=10_000)]
    """Positions in world coordinates."""
    speed: Amount
    """Units per second."""


class Body(Shaped):
    """A box or a sphere in a world."""

    id: Id | None = None
    """1 to 64 of A-Z a-z 0-9 _ -. Generated if left out."""
    position: Vector | None = None
    """The origin by default. The shape's centre is `position + offset`."""
    offset: Vector | None = None
    """From `position` to the shape's centre."""
    rotation: Rotation | None = None
    """About the shape's centre. 2D: degrees, +x toward +y. 3D: a quaternion [x, y, z, w]."""
    velocity: Vector | None = None
    """Units per second."""
    acceleration: Vector | None = None
    """Units per second squared, on top of gravity."""
    gravity_scale: Number = 1.0
    """How strongly it feels gravity."""
    damping: Damping = 1.0
    """The share of velocity kept after one second: one number, or one for each axis."""
    movability: Literal["immovable", "movable", "lightweight"] | None = None
    """The lighter class gives way. By default "movable", and "immovable" for a trigger."""
    layer: Layers = "default"
    """What it is: a name or a list of names."""
    mask: Layers = EVERY_LAYER
    """The layers that it notices: "*" is all, [] none, and the level is on "level"."""
    trigger: Flag = False
    """Reports overlaps, and never blocks or pushes."""
    active: Flag = True
    """An inactive body is frozen, is noticed by none and notices nothing."""
    one_way: Flag = False
    """Stops only what comes from above."""
    events: Flag | None = None
    """Reports what it notices. On by default for a trigger and for a `once` body."""
    once: Flag = False
    """Removed after its first `enter` or `hit`."""
    response: Literal["slide", "stop", "bounce"] = "slide"
    """What it does when it meets a solid."""
    restitution: Share = 1.0
    """The share of speed along the normal that a bounce keeps."""
    path: Patrol | None = None
    """A route for an immovable to follow."""
    controller: Controller | None = None
    """Lets it take inputs; {} gives the defaults."""

    @model_validator(mode="after")
    def _settle_defaults(self) -> Self:
        if self.movability is None:
            object.__setattr__(self, "movability", "immovable" if self.trigger else "movable")
        if self.events is None:
            object.__setattr__(self, "events", self.trigger or self.once)
        if self.path and self.movability != "immovable":
            raise ValueError('only an immovable follows a path: set movability to "immovable"')
        if isinstance(self.rotation, tuple) and sum(part * part for part in self.rotation) < 1e-12:
            raise ValueError("rotation is a quaternion of length zero; [0, 0, 0, 1] is no rotation")
        return self


def merge_fields(fields: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A body's fields with changes laid over them; `controller` merges."""
    merged = dict(fields)
    for name in ALTERNATIVES.keys() & changes.keys():
        if changes[name] is not None:
            merged.pop(ALTERNATIVES[name], None)
    merged.update(changes)
    old, new = fields.get("controller"), changes.get("controller")
    if new is not None and isinstance(old, Mapping) and isinstance(new, Mapping):
        merged["controller"] = merge_fields(old, new)
    return merged
