"""Rays that are cast among moving boxes."""

import numpy as np

from sweptbox_server.bench.scenes.base import DT, SEED, TILE, directions
from sweptbox_server.bench.scenes.rays import RayScene


class SightScene(RayScene):
    """Lines of sight among the platforms and 3,000 drifting boxes, which have run for one tick."""

    length = 150.0
    size = 8.0
    speed = 60.0

    def __init__(self, count: int = 2000, movers: int = 3000) -> None:
        super().__init__(count)
        random = np.random.default_rng(SEED)
        half = self.size / 2
        # Each stays in a tile of its own for that tick, so that its place is known without an engine.
        self.positions = self.level.spread(movers, half + self.speed * DT, random)
        self.velocities = self.speed * directions(movers, 2, random)
        moved = self.positions + self.velocities * DT
        self.obstacles = np.vstack([self.level.walls, np.stack([moved - half, moved + half], axis=1)])
        taken = np.zeros_like(self.level.solid)
        columns, rows = (self.positions // TILE).astype(int).T
        taken[rows, columns] = True
        self.starts = self.level.spread(count, 0.01, random, taken)
        self.ends = self.starts + self.length * directions(count, 2, random)
