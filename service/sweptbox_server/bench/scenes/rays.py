"""Rays that are cast at the level."""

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
        self.starts = self.level.scatter(count, 0.01, random)
        self.ends = self.starts + self.length * directions(count, 2, random)

    def check(self, fractions: Array, slack: float = ROUNDING) -> None:
        """Checks the hits. `fractions` is infinite for a miss; `slack` is how far off a hit may be."""
        require(len(fractions) == len(self.starts), "some rays got no answer")
        wrong = self.differences(fractions[:SAMPLE], self._true_fractions(), slack)
        require(not wrong, f"{wrong} of the first {SAMPLE} rays got a wrong answer")

    def differences(self, fractions: Array, others: Array, slack: float) -> int:
        """Returns how many rays have two different answers."""
        return int((~np.isclose(fractions, others, rtol=0, atol=slack / self.length)).sum())

    def _true_fractions(self) -> Array:
        """Returns the true fractions of a sample, by trying every wall."""
        starts = self.starts[:SAMPLE, None, None]
        ends = self.ends[:SAMPLE, None, None]
        crossings = (self.level.walls - starts) / (ends - starts)  # (rays, walls, corner, axis)
        enters = crossings.min(axis=2).max(axis=2)
        leaves = crossings.max(axis=2).min(axis=2)
        return np.asarray(np.where((enters >= 0) & (enters < leaves) & (enters <= 1), enters, np.inf).min(axis=1))
