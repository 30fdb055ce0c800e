"""Rays that are cast at the level."""

from functools import cached_property

import numpy as np

from sweptbox_server.bench.scenes.base import ROUNDING, SAMPLE, SEED, Array, directions
from sweptbox_server.bench.scenes.level import Platforms
from sweptbox_server.bench.timing import require


class RayScene:
    """Rays 300 long in every direction, from open places among the platforms."""

    length = 300.0

    def __init__(self, count: int = 100_000, level: Platforms | None = None) -> None:
        random = np.random.default_rng(SEED)
        self.level = level or Platforms()
        self.obstacles = self.level.walls
        """The boxes that stop a ray: (boxes, lower and upper corner, 2)."""
        self.starts = self.level.scatter(count, 0.01, random)
        self.ends = self.starts + self.length * directions(count, 2, random)

    def check(self, fractions: Array, slack: float = ROUNDING) -> None:
        """Checks the hits. `fractions` is infinite for a miss; `slack` is how far off a hit may be."""
        require(len(fractions) == len(self.starts), "some rays got no answer")
        self.check_first(fractions, slack)

    def check_first(self, fractions: Array, slack: float = ROUNDING) -> None:
        """Checks the hits of the first rays, however few were cast."""
        sample = fractions[:SAMPLE]
        wrong = self.differences(sample, self._true_fractions[: len(sample)], slack)
        require(not wrong, f"{wrong} of the first {len(sample)} rays got a wrong answer")

    def differences(self, fractions: Array, others: Array, slack: float) -> int:
        """Returns how many rays have two different answers."""
        return int((~np.isclose(fractions, others, rtol=0, atol=slack / self.length)).sum())

    @cached_property
    def _true_fractions(self) -> Array:
        """The true fractions of a sample, found by trying every obstacle."""
        starts = self.starts[:SAMPLE, None, None]
        ends = self.ends[:SAMPLE, None, None]
        crossings = (self.obstacles - starts) / (ends - starts)  # (rays, boxes, corner, axis)
        enters = crossings.min(axis=2).max(axis=2)
        leaves = crossings.max(axis=2).min(axis=2)
        return np.asarray(np.where((enters >= 0) & (enters < leaves) & (enters <= 1), enters, np.inf).min(axis=1))
