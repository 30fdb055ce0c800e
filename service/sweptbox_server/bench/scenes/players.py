"""Many boxes that each get an input in every tick."""

import numpy as np

from sweptbox_server.bench.scenes.base import SEED, Array
from sweptbox_server.bench.scenes.level import Platforms
from sweptbox_server.bench.scenes.rain import RainScene
from sweptbox_server.bench.timing import require


class PlayersScene(RainScene):
    """Players who ignore each other, and run to and fro among the platforms."""

    gravity = 900.0
    speed = 100.0

    def __init__(self, count: int = 1000, level: Platforms | None = None) -> None:
        super().__init__(count, level)
        self.velocities = np.zeros_like(self.positions)
        self.ids = [f"player-{number}" for number in range(count)]
        clocks = np.arange(self.ticks)[:, None] + np.random.default_rng(SEED).integers(0, 40, count)
        self.sides: Array = np.where(clocks // 20 % 2, 1.0, -1.0)
        """Which way each player runs: (ticks, players)."""

    def check_trail(self, trail: Array) -> None:
        """Checks the (ticks, players, 2) positions after each of the first ticks."""
        require(trail.shape[1:] == self.positions.shape, "some players were lost")
        check_following(self.level, trail, self.sides[: len(trail)])


def check_following(level: Platforms, trail: Array, sides: Array) -> None:
    """Checks that players stayed in the open, and mostly went the way of their (ticks, players) `sides`."""
    buried = level.blocks(trail.reshape(-1, 2))
    require(buried.mean() < 0.01, "players were inside the level")  # A peer's may dip into a solid and come out.
    progress = np.diff(trail[..., 0], axis=0) * sides[1:]
    require((progress > 1).mean() > 0.6, "the players did not follow their inputs")
