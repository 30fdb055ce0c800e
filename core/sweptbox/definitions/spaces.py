"""What the agents of a task are given and can do, without Gymnasium.

A space describes one array, or a dict of spaces. So what it describes is a tree: an array, or a dict of trees.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from sweptbox.definitions.values import OMIT_NONE, Definition

SpaceKind = Literal["Box", "Discrete", "MultiDiscrete", "MultiBinary"]
Tree = Any
"""An array, or a dict of trees."""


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

    @cached_property
    def bounds(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The least and the greatest values, each of its shape or a single number."""
        return self._bound(self.low, -math.inf), self._bound(self.high, math.inf)

    def _bound(self, values: tuple[float | None, ...], missing: float) -> NDArray[Any]:
        dtype = self.dtype if np.dtype(self.dtype).kind == "f" else np.float64  # which can hold a missing bound
        bound = np.array([missing if value is None else value for value in values], dtype)
        return bound.reshape(self.shape if len(values) > 1 else ())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Space) and self.model_dump() == other.model_dump()  # without the cached bounds

    def leaves(self) -> Iterator["Space"]:
        """Yields the space of each array."""
        yield self


class DictSpace(Definition):
    """Several spaces, by name."""

    kind: Literal["Dict"]
    spaces: dict[str, "Space | DictSpace"]

    def leaves(self) -> Iterator[Space]:
        """Yields the space of each array, at any depth."""
        for space in self.spaces.values():
            yield from space.leaves()


AnySpace = Space | DictSpace


class Interface(Definition):
    """What a trainer needs to know of a batch of environments. The spaces are one agent's.

    With `teams`, the spaces of actions, observations and masks are each a `Dict` of every team's own.
    """

    agents: tuple[str, ...]
    """Each world has a row for each of these, in this order."""
    action_space: AnySpace
    observation_space: AnySpace
    terms: tuple[str, ...]
    """What the columns of an outcome's `terms` are."""
    step_seconds: float
    """The time that a step simulates."""
    teams: Annotated[dict[str, tuple[str, ...]] | None, OMIT_NONE] = None
    """The members of each team, if there are several. A team's arrays have rows for its members alone."""
    action_mask_space: Annotated[AnySpace | None, OMIT_NONE] = None
    """If the task masks actions: a flag for each choice of each discrete part of an action."""
    state_space: Annotated[AnySpace | None, OMIT_NONE] = None
    """If the task has a global state. This is one world's."""

    @cached_property
    def members(self) -> int | dict[str, int]:
        """How many rows each world has in an array of actions or observations: in all, or for each team."""
        if self.teams is None:
            return len(self.agents)
        return {team: len(agents) for team, agents in self.teams.items()}
