"""Templates: the compact form in which a scene keeps the definitions of its bodies."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import orjson
from pydantic import (
    BaseModel,
)

from sweptbox.definitions.bodies import Body, Controller, Patrol, Zone
from sweptbox.definitions.effects import EFFECT_FIELDS, Effect, Effects
from sweptbox.definitions.values import Definition, Layers

Vector = tuple[float, ...]
# Of Python's objects, as tracemalloc finds them: a template with its vectors, a model, a name, a point of a path.
TEMPLATE_BYTES = 800
MODEL_BYTES = 1100
NAME_BYTES = 120
POINT_BYTES = 180
EFFECT_BYTES = 900  # with its target
FEW_NAMES = 4  # of layers, which fit in `TEMPLATE_BYTES`


class Extras(NamedTuple):
    """The fields that few bodies have. All others share `NO_EXTRAS`."""

    zone: Zone | None = None
    surface_velocity: Vector | None = None
    ignore: tuple[str, ...] = ()
    data: bytes | None = None
    """As JSON, so that no caller can change it."""
    on_enter: Effects | None = None
    on_exit: Effects | None = None
    on_hit: Effects | None = None
    parent: str | None = None

    @property
    def effects(self) -> list[tuple[str, str, Effect]]:
        """Each effect, after the name of its field and its target."""
        by_field = {name: getattr(self, name) or {} for name in EFFECT_FIELDS}
        return [(name, target, effects[target]) for name, effects in by_field.items() for target in effects]

    @property
    def effect_count(self) -> int:
        return len(self.on_enter or ()) + len(self.on_exit or ()) + len(self.on_hit or ())

    @property
    def has_effects(self) -> bool:
        return bool(self.on_enter or self.on_exit or self.on_hit)


NO_EXTRAS = Extras()


class Template(NamedTuple):
    """A `Body` without its id, position and velocity, in a quarter of the memory. Bodies that are alike share one."""

    size: Vector | None
    radius: float | None
    offset: Vector | None
    rotation: float | tuple[float, float, float, float] | None
    acceleration: Vector | None
    gravity_scale: float
    damping: float | Vector
    movability: str
    layer: Layers
    mask: Layers
    trigger: bool
    active: bool
    one_way: bool
    events: bool
    once: bool
    response: str
    restitution: float
    path: Patrol | None
    controller: Controller | None
    lifetime: float | None
    extras: Extras
    fields_set: frozenset[str]
    """The names of the fields that were set."""
    subclassed: Body | None
    """The body itself, if it is of a subclass, which may have more fields."""

    @property
    def is_plain(self) -> bool:
        """Whether it holds no models or extras, which are large and slow to compare."""
        return self.controller is None and self.path is None and self.extras is NO_EXTRAS and self.subclassed is None

    @property
    def has_behaviour(self) -> bool:
        """Whether it has effects, a parent or a lifetime."""
        extras = self.extras
        return self.lifetime is not None or (extras is not NO_EXTRAS and bool(extras.parent or extras.has_effects))

    @property
    def large_bytes(self) -> int:
        """About how much memory it takes if it has models, extras or many layers. Otherwise 0."""
        names = 0 if type(self.layer) is str else len(self.layer)
        if type(self.mask) is not str:
            names += len(self.mask)
        if names <= FEW_NAMES and self.is_plain:
            return 0
        size = TEMPLATE_BYTES + NAME_BYTES * (names + len(self.extras.ignore)) + len(self.extras.data or b"")
        if self.controller:
            size += MODEL_BYTES
        if self.subclassed:
            size += MODEL_BYTES
        if self.extras.zone:
            size += 2 * MODEL_BYTES  # with its controller's
        size += EFFECT_BYTES * self.extras.effect_count
        if self.path:
            size += MODEL_BYTES + POINT_BYTES * len(self.path.points)
        return size

    def fields(self, live: Mapping[str, Any]) -> dict[str, Any]:
        """Returns all of a body's fields, with these laid over them."""
        fields = vars(self.subclassed or _BLANK).copy()
        fields.update(zip(BODY_FIELDS, self))  # noqa: B905  # the last three are not a body's
        fields.update(live)
        extras = self.extras
        if extras is not NO_EXTRAS or self.subclassed:
            fields.update(extras._asdict(), data=extras.data and orjson.loads(extras.data))
            if extras.has_effects:
                fields.update(zip(EFFECT_FIELDS, _copy_effects(extras), strict=True))
        return fields

    def to_body(self, live: Mapping[str, Any]) -> Body:
        """Makes the body again, with these fields set too."""
        return rebuild(self.subclassed or _BLANK, self.fields(live), {*self.fields_set, *live})


BODY_FIELDS = Template._fields[:-3]
_BLANK = Body(radius=1)


def _copy_effects(owner: Body | Extras) -> list[Effects | None]:
    """Returns copies of the `EFFECT_FIELDS`, so that no caller can change a template's."""
    return [dict(effects) if effects else None for effects in (owner.on_enter, owner.on_exit, owner.on_hit)]


@lru_cache(256)
def _shared(names: frozenset[str]) -> frozenset[str]:
    """Returns an equal set that is already in use, to save memory."""
    return names


def template_of(body: Body) -> Template:
    """Returns the template of a body."""
    fields_set = _shared(frozenset(body.model_fields_set))
    extras = NO_EXTRAS
    refers = body.on_enter or body.on_exit or body.on_hit or body.parent
    if refers or body.zone or body.ignore or body.data is not None or any(body.surface_velocity or ()):
        data = None if body.data is None else bytes(memoryview(orjson.dumps(body.data)))  # without its spare room
        on_enter, on_exit, on_hit = _copy_effects(body)
        extras = Extras(body.zone, body.surface_velocity, body.ignore, data, on_enter, on_exit, on_hit, body.parent)
    values = map(vars(body).__getitem__, BODY_FIELDS)
    return Template._make((*values, extras, fields_set, None if type(body) is Body else body))


Model = TypeVar("Model", bound=Definition)


def rebuild(like: Model, fields: dict[str, Any], fields_set: set[str]) -> Model:
    """Makes a model of the same class from all its fields, unchecked, in a third of the time of `model_copy`."""
    model = object.__new__(type(like))
    BaseModel.__setstate__(
        model,
        {
            "__dict__": fields,
            "__pydantic_fields_set__": fields_set,
            "__pydantic_extra__": like.__pydantic_extra__ and dict(like.__pydantic_extra__),
            "__pydantic_private__": like.__pydantic_private__ and dict(like.__pydantic_private__),
        },
    )
    return model
