"""The queries that a world answers, and their hits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sweptbox.definitions.bodies import Rotation
from sweptbox.definitions.values import (
    EVERY_LAYER,
    OMIT_NONE,
    Definition,
    Flag,
    Id,
    Layers,
    NonNegative,
    Shaped,
    Vector,
)


class Filter(Definition):
    """What a query looks at."""

    mask: Layers = EVERY_LAYER
    """The layers to look at: "*" is all, and the level is on "level"."""
    exclude: tuple[Id, ...] = ()
    """Bodies to leave out."""
    triggers: Flag = False
    """Look at triggers too."""


class PathQuery(Filter):
    """The fields of a query along a straight path."""

    start: Vector = Field(alias="from")
    """Where it starts."""
    end: Vector = Field(alias="to")
    """Where it ends."""
    all: Flag = False
    """Give every hit, nearest first, rather than the nearest only."""


class Ray(PathQuery):
    """What a line meets. One that only grazes a surface misses it."""

    type: Literal["ray"] = "ray"


class QueryShape(Shaped):
    """The box or sphere of a query."""

    rotation: Annotated[Rotation | None, OMIT_NONE] = None
    """About its centre. 2D: degrees, +x toward +y. 3D: a quaternion [x, y, z, w]."""


class Sweep(PathQuery, QueryShape):
    """What a moving box or sphere meets. A hit's `point` is the shape's centre at the impact."""

    type: Literal["sweep"] = "sweep"


class PositionQuery(Filter):
    """The fields of a query at one position."""

    position: Vector
    """Where to look."""


class Point(PositionQuery):
    """What a point lies inside."""

    type: Literal["point"] = "point"


class Overlap(PositionQuery, QueryShape):
    """What a box or sphere overlaps."""

    type: Literal["overlap"] = "overlap"


class Nearest(PositionQuery):
    """The one thing whose surface is nearest."""

    type: Literal["nearest"] = "nearest"
    max_distance: NonNegative | None = None
    """Look no further than this."""


Query = Annotated[Ray | Sweep | Point | Overlap | Nearest, Field(discriminator="type")]


@dataclass(frozen=True, slots=True)
class Hit:
    """What a query found. `body` is null for the level. The other fields depend on the type of query."""

    body: str | None
    fraction: Annotated[float | None, OMIT_NONE] = None
    point: Annotated[tuple[float, ...] | None, OMIT_NONE] = None
    normal: Annotated[tuple[float, ...] | None, OMIT_NONE] = None
    inside: Annotated[bool | None, OMIT_NONE] = None
    distance: Annotated[float | None, OMIT_NONE] = None


BodyIds = list[str | None]


def name_bodies(places: NDArray[Any], ids: Sequence[str] | Mapping[int, str]) -> BodyIds:
    """Returns the id at each place, or None for a negative one."""
    return [ids[place] if place >= 0 else None for place in places.tolist()]


class _LazyIds:
    """A dataclass field that takes a list of ids, or a function that makes it when it is first read."""

    def __get__(self, hits: Any, owner: type | None = None) -> BodyIds:
        if hits is None:
            return self  # type: ignore[return-value]  # as a property does
        fields = vars(hits)
        if callable(fields["body"]):
            fields["body"] = fields["body"]()
        ids: BodyIds = fields["body"]
        return ids

    def __set__(self, hits: Any, ids: BodyIds | Callable[[], BodyIds]) -> None:
        vars(hits)["body"] = ids


@dataclass(frozen=True)
class RayHits:
    """The nearest hit of each ray."""

    fraction: NDArray[np.float64]
    """(n,) Infinite for a miss."""
    point: NDArray[np.float64]
    """(n, dimensions) The ray's end for a miss."""
    normal: NDArray[np.float64]
    """(n, dimensions) Zero for a miss, and for a ray that starts inside."""
    inside: NDArray[np.bool_]
    """(n,)"""
    body: _LazyIds = _LazyIds()
    """The id that each ray hit; None for the level or a miss."""
