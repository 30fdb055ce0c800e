"""What the agents of a task are given and can do, without Gymnasium."""

import math
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from sweptbox.definitions.arrays import Array
from sweptbox.definitions.values import Definition
from sweptbox.errors import InvalidInput

Kind = Literal["Box", "Discrete", "MultiDiscrete", "MultiBinary"]


def whole_numbers(name: str, given: ArrayLike, count: int, least: int, end: int) -> Array:
    """Converts to an integer for each environment, from `least` and below `end`."""
    try:
        array = np.asarray(given)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "iu" or array.shape != (count,):
        raise InvalidInput(
            f"{name} must be {count} whole numbers, one for each environment, not {array.dtype} of shape {array.shape}"
        )
    if not least <= int(array.min()) <= int(array.max()) < end:
        place = int(np.flatnonzero((array < least) | (array >= end))[0])
        raise InvalidInput(f"{name}[{place}] is {array[place]}, and must be from {least} to {end - 1}")
    return array.astype(np.int64)


def _listed(bounds: ArrayLike) -> tuple[float | None, ...]:
    flat = np.ravel(bounds)
    return tuple(
        value if math.isfinite(value) else None for value in flat[: 1 if len(set(flat)) == 1 else None].tolist()
    )


class Space(Definition):
    """An array's shape, type and bounds."""

    kind: Kind
    """Gymnasium's name for it."""
    shape: tuple[int, ...]
    dtype: str
    low: tuple[float | None, ...]
    """The least values, row by row, or one for all. Null for no bound."""
    high: tuple[float | None, ...]
    """The greatest, likewise."""

    @classmethod
    def of(cls, name: str, space: Any) -> Self:
        """Describes one of Gymnasium's spaces."""
        match kind := next((base.__name__ for base in type(space).__mro__ if base.__name__ in get_args(Kind)), None):
            case "Box":
                low = space.low
                high = space.high
            case "Discrete":
                low = space.start
                high = space.start + space.n - 1
            case "MultiDiscrete":
                low = space.start
                high = space.start + space.nvec - 1
            case "MultiBinary":
                low = 0
                high = 1
            case _:
                raise InvalidInput(f"{name} is {space!r}; give a Box, Discrete, MultiDiscrete or MultiBinary")
        return cls(kind=kind, shape=space.shape, dtype=space.dtype.name, low=_listed(low), high=_listed(high))

    @property
    def bounds(self) -> tuple[Array, Array]:
        """The least and the greatest values, each of its shape or a single number."""
        low, high = (
            np.array([missing if value is None else value for value in values]).reshape(
                self.shape if values[1:] else ()
            )
            for values, missing in ((self.low, -math.inf), (self.high, math.inf))
        )
        return low, high

    def actions(self, given: ArrayLike, count: int) -> Array:
        """Converts to an action for each environment. Continuous ones are clipped, and wrong discrete ones refused."""
        if self.kind == "Discrete":
            return whole_numbers("actions", given, count, int(self.low[0] or 0), int(self.high[0] or 0) + 1)
        try:
            array = np.asarray(given)
        except ValueError:
            array = np.asarray(None)
        whole = np.dtype(self.dtype).kind != "f"
        shape = (count, *self.shape)
        low, high = self.bounds
        if array.dtype.kind not in "biuf" or array.shape != shape:
            raise InvalidInput(f"actions must be numbers of shape {shape}, not {array.dtype} of shape {array.shape}")
        wrong = (array < low) | (array > high) | (array != np.floor(array * 1.0)) if whole else ~np.isfinite(array)
        if wrong.any():
            row = int(np.argwhere(wrong)[0, 0])
            raise InvalidInput(f"actions[{row}] is {array[row].tolist()}, which is outside the action space")
        return np.asarray(array if whole else array.clip(low, high)).astype(self.dtype)


class Interface(Definition):
    """What a trainer needs to know of a batch of environments. The spaces are one agent's."""

    agents: tuple[str, ...]
    """Each world has a row for each of these, in this order."""
    action_space: Space
    observation_space: Space
    terms: tuple[str, ...]
    """What the columns of an outcome's `terms` are."""
    step_seconds: float
    """The time that a step simulates."""
