"""What a step of a batch gives."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray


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
