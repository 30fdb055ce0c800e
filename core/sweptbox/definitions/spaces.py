"""What the agents of a task are given and can do, without Gymnasium."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from sweptbox.definitions.values import Definition

SpaceKind = Literal["Box", "Discrete", "MultiDiscrete", "MultiBinary"]


class Space(Definition):
    """An array's shape, type and bounds."""

    kind: SpaceKind
    """Gymnasium's name for it."""
    shape: tuple[int, ...]
    dtype: str
    low: tuple[float | None, ...]
    """The least values, row by row, or one for all. Null for no bound."""
    high: tuple[float | None, ...]
    """The greatest, likewise."""

    @property
    def bounds(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The least and the greatest values, each of its shape or a single number."""
        return self._bound(self.low, -math.inf), self._bound(self.high, math.inf)

    def _bound(self, values: tuple[float | None, ...], missing: float) -> NDArray[Any]:
        bound = np.array([missing if value is None else value for value in values])
        return bound.reshape(self.shape if len(values) > 1 else ())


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
