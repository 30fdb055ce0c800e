"""What the sensors of a batch are asked, and what they and its steps give."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sweptbox.definitions.values import Count, Definition, Flag, LayerName, Layers, Length
from sweptbox.errors import InvalidInput, validating

Side = Annotated[Count, Field(ge=1, le=4096)]
Channel = Annotated[Count, Field(le=255)]
Colour = tuple[Channel, Channel, Channel]


Request = TypeVar("Request", bound=Definition)


def validated(model: type[Request], **fields: Any) -> Request:
    """Returns the checked options of a call, or refuses them."""
    with validating():
        request: Request = model.__pydantic_validator__.validate_python(fields)
    return request


class TickRequest(Definition):
    """The options of `Batch.step`."""

    ticks: Count
    until: Layers


class SightRequest(Definition):
    """The options of `Batch.sees`."""

    mask: Layers
    triggers: Flag


class RayRequest(SightRequest):
    """The options of `Batch.cast_rays`."""

    length: Length


class GridRequest(Definition):
    """The options of `Batch.grid`."""

    shape: tuple[Side, Side]
    cell: Length
    layers: Annotated[tuple[Layers, ...], Field(min_length=1, max_length=64)]
    snap: Flag


class PixelRequest(Definition):
    """The options of `Batch.pixels`."""

    shape: tuple[Side, Side]
    scale: Length
    colours: Annotated[dict[LayerName, Colour], Field(max_length=128)]


class RayArrays(NamedTuple):
    """The two arrays of `BatchRays`, each (worlds, bodies, rays)."""

    fraction: NDArray[np.float64]
    """The share of its length at which a ray met something; infinite for a miss."""
    body: NDArray[np.int64]
    """A place on the bodies axis, -1 for the level, or -2 for a miss."""


class BatchRays(RayArrays):
    """What the rays of a batch met. It unpacks as `fraction, body`."""

    find_named: Callable[[str], NDArray[np.bool_]] | None = None
    """Answers `on`. The batch sets it, and a pickle leaves it out."""

    def on(self, name: str) -> NDArray[np.bool_]:
        """Returns (worlds, bodies, rays) flags of the rays that met a body with this id, or anything on this layer."""
        if not isinstance(name, str):
            raise InvalidInput(f"name: give one id or layer, not {name!r:.200}")
        if self.find_named is None:
            raise InvalidInput("only the very result of `cast_rays` knows the names of what it met; this is a copy")
        return self.find_named(name)

    def __reduce__(self) -> tuple[Any, ...]:
        return BatchRays, tuple(self)


@dataclass(frozen=True)
class BatchStep:
    """The events of a step, by world and then in order. `body` and `other` index the bodies axis; the level is -1."""

    world: NDArray[Any]
    tick: NDArray[Any]
    type: NDArray[Any]
    """One of "enter", "exit", "hit" and "crush"."""
    body: NDArray[Any]
    other: NDArray[Any]
    normal: NDArray[Any]
    """(events, dimensions) Zero except for a hit."""
    stopped: NDArray[Any]
    """(worlds,) Which worlds `until` stopped early."""
    point: NDArray[Any]
    """(events, dimensions) Where a hit's two bodies touch; zero for any other event."""
