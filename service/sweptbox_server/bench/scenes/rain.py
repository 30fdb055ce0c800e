"""Boxes that ignore each other, and meet only the level."""

import numpy as np

from sweptbox_server.bench.scenes.base import ROUNDING, SEED, Array, FallingScene, directions
from sweptbox_server.bench.scenes.level import Platforms
from sweptbox_server.bench.timing import require


class RainScene(FallingScene):
    """Boxes that ignore each other, falling through the platforms and sliding along them."""

    gravity = 2400.0

    def __init__(self, count: int = 5000, level: Platforms | None = None) -> None:
        random = np.random.default_rng(SEED)
        self.level = level or Platforms()
        self.walls = self.level.walls
        self.place(count, random)

    def place(self, count: int, random: np.random.Generator) -> None:
        """Gives the bodies their first positions and velocities."""
        self.positions = self.level.scatter(count, self.size / 2, random)
        sideways = random.uniform(50, 250, count) * random.choice([-1, 1], count)
        self.velocities = np.column_stack([sideways, np.zeros(count)])

    def check(self, positions: Array, velocities: Array, slack: float = ROUNDING) -> None:
        self.check_all_moved(positions)
        outline = np.array([(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)])
        if self.balls:
            outline = np.vstack([outline / np.sqrt(2), np.eye(2), -np.eye(2)])
        outline *= self.size / 2 - slack
        buried = np.any([self.level.blocks(positions + point) for point in outline], axis=0)
        require(not buried.any(), f"{buried.sum()} bodies ended inside the level")
        if self.meet:
            self.check_apart(positions, slack)
        self.check_motion(velocities)

    def check_motion(self, velocities: Array) -> None:
        """Checks that the boxes were still busy at the end, so that the run timed real work."""
        moving = np.abs(velocities[:, 0]) > 25
        falling = velocities[:, 1] > 25
        require(falling.mean() > 0.1, "hardly any boxes are falling")
        require((moving & ~falling).mean() > 0.1, "hardly any boxes are sliding")
        require((moving | falling).mean() > 0.8, "many boxes have come to rest")


class BounceScene(RainScene):
    """The same boxes, thrown in every direction and losing nothing in a bounce, so that none comes to rest."""

    speed = 200.0
    restitution = 1.0

    def __init__(self, count: int = 5000, level: Platforms | None = None) -> None:
        super().__init__(count, level)
        self.velocities = self.speed * directions(count, 2, np.random.default_rng(SEED))

    def check_motion(self, velocities: Array) -> None:
        require((velocities[:, 1] < -25).mean() > 0.2, "hardly any boxes are rising")
        require((np.abs(velocities).max(axis=1) > 25).mean() > 0.95, "many boxes have come to rest")
