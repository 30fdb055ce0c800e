"""What the sensors of a batch are asked, and what they and its steps give."""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sweptbox.definitions.values import Count, Definition, Flag, LayerName, Layers, Length

Side = Annotated[Count, Field(ge=1, le=4096)]
Channel = Annotated[Count, Field(le=255)]
Colour = tuple[Channel, Channel, Channel]


class RayRequest(Definition):
    """The options of `Batch.cast_rays`."""

    length: Length
    mask: Layers
    triggers: Flag


class GridRequest(Definition):
    """The options of `Batch.grid`."""

    shape: tuple[Side, Side]
    cell: Length
    layers: Annotated[tuple[Layers, ...], Field(min_length=1, max_length=64)]


class PixelRequest(Definition):
    """The options of `Batch.pixels`."""

    shape: tuple[Side, Side]
    scale: Length
    colours: Annotated[dict[LayerName, Colour], Field(max_length=128)]


class BatchRays(NamedTuple):
    """What the rays of a batch met, as (worlds, bodies, rays)."""

    fraction: NDArray[np.float64]
    """The share of its length at which a ray met something; infinite for a miss."""
    body: NDArray[np.int64]
    """A place on the bodies axis, -1 for the level, or -2 for a miss."""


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
