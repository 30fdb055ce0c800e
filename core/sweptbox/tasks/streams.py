"""Random numbers with a stream for each world, so that a world's episodes do not depend on its batch."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sweptbox.errors import InvalidInput
from sweptbox.tasks.kernels.splitmix import STRIDE, mix, to_fraction

Array = NDArray[Any]
Size = int | Sequence[int] | None


class Streams:
    """Draws as numpy's `Generator` does, but the first axis is the worlds, and only those that are starting draw.

    `size` begins with the number of all worlds, or of those that are starting. Without it, a number or a vector is the
    same for every world, and a larger argument has a row for each. The rows of the other worlds mean nothing.
    """

    def __init__(self, states: Array, where: Array) -> None:
        self._states = states.view(np.uint64)
        self._rows = np.flatnonzero(where)

    def _shape(self, size: Size, *arguments: ArrayLike) -> tuple[int, ...]:
        """Returns the shape of a draw, whose first axis is the worlds."""
        count = len(self._states)
        if size is None:
            size = np.broadcast_shapes(*map(np.shape, arguments))
            size = size if len(size) > 1 else (count, *size)
        shape = tuple(np.atleast_1d(size).tolist())
        if shape[:1] not in ((count,), (len(self._rows),)):
            raise InvalidInput(f"random: size is {size}, and must begin with the number of worlds, {count}")
        return shape

    def random(self, size: Size = None) -> Array:
        """Draws numbers from 0 and below 1."""
        return self.uniform(size=size)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None) -> Array:
        """Draws numbers evenly from `low` and below `high`."""
        shape = self._shape(size, low, high)
        draws = np.arange(math.prod(shape[1:]) + 1, dtype=np.uint64)
        states = self._states[self._rows, None] + STRIDE * draws
        self._states[self._rows] = states[:, -1]
        fractions = to_fraction(mix(states[:, 1:])).reshape(len(self._rows), *shape[1:])

        rows = self._rows if shape[0] == len(self._states) else ...
        least = np.asarray(low)
        span = np.subtract(high, low)
        if span.ndim == len(shape):  # the bounds differ from world to world
            least = np.broadcast_to(least, shape)[rows]
            span = np.broadcast_to(span, shape)[rows]
        values = np.zeros(shape)
        values[rows] = least + span * fractions
        return values

    def integers(self, low: ArrayLike, high: ArrayLike | None = None, size: Size = None) -> Array:
        """Draws whole numbers from `low` and below `high`, or from 0 and below `low`."""
        if high is None:
            low, high = 0, low
        values: Array = np.add(low, self.uniform(0, np.subtract(high, low), size).astype(np.int64))
        return values

    def normal(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Draws from a normal distribution, by the Box-Muller transform."""
        shape = self._shape(size, loc, scale)
        radius = np.sqrt(-2 * np.log1p(-self.random(shape)))
        angle = math.tau * self.random(shape)
        values: Array = loc + radius * np.cos(angle) * scale
        return values

    def choice(self, a: Any, size: Size = None, p: ArrayLike | None = None) -> Array:
        """Draws items of a list, or whole numbers below a number, as often as `p` says. They may repeat."""
        items: Array = np.arange(a) if np.ndim(a) == 0 else np.asarray(a)
        odds = np.cumsum(np.ones(len(items)) if p is None else np.broadcast_to(p, len(items)))
        return items[odds.searchsorted(self.uniform(0, odds[-1], size), "right")]
