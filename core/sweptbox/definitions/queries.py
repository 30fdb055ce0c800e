"""Questions about a world, and their answers."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from sweptbox.definitions.steps import OMIT_NONE
from sweptbox.definitions.values import EVERY_LAYER, Amount, Definition, Flag, Id, Layers, Shaped, Vector


class Filter(Definition):
    """What a query looks at."""

    mask: Layers = EVERY_LAYER
    """The layers to look at: "*" is all, and the level is on "level"."""
    exclude: tuple[Id, ...] = ()
    """Bodies to leave out."""
    triggers: Flag = False
    """Look at triggers too."""


class Cast(Filter):
    """A straight path."""

    start: Vector = Field(alias="from")
    """Where it starts."""
    end: Vector = Field(alias="to")
    """Where it ends."""
    all: Flag = False
    """Give every hit, nearest first, rather than the nearest only."""


class Ray(Cast):
    """What a line meets. One that only grazes a surface misses it."""

    type: Literal["ray"] = "ray"


class Sweep(Cast, Shaped):
    """What a moving box or sphere meets. A hit's `point` is the shape's centre at the impact."""

    type: Literal["sweep"] = "sweep"


class Located(Filter):
    """A place."""

    position: Vector
    """Where to look."""


class Point(Located):
    """What a point lies inside."""

    type: Literal["point"] = "point"


class Overlap(Located, Shaped):
    """What a box or sphere overlaps."""

    type: Literal["overlap"] = "overlap"


class Nearest(Located):
    """The one thing whose surface is nearest."""

    type: Literal["nearest"] = "nearest"
    max_distance: Amount | None = None
    """Look no further than this."""


Query = Annotated[Ray | Sweep | Point | Overlap | Nearest, Field(discriminator="type")]


@dataclass(frozen=True, slots=True)
class Hit:
    """`body` is null for the level. The other fields depend on the type of query."""

    body: str | None
    fraction: Annotated[float | None, OMIT_NONE] = None
    point: Annotated[tuple[float, ...] | None, OMIT_NONE] = None
    normal: Annotated[tuple[float, ...] | None, OMIT_NONE] = None
    inside: Annotated[bool | None, OMIT_NONE] = None
    distance: Annotated[float | None, OMIT_NONE] = None
