"""Bodies that bounce off each other in a room."""

import math

import numpy as np

from sweptbox_server.bench.scenes.base import ROUNDING, SAMPLE, SEED, TILE, Array, BodyScene, directions
from sweptbox_server.bench.timing import require


class CrowdScene(BodyScene):
    """Bouncing circles or spheres, without gravity, that fill 30% of a square or cubic room."""

    radius = 4.0
    speed = 100.0
    filled = 0.3

    def __init__(self, count: int = 5000, dimensions: int = 2) -> None:
        random = np.random.default_rng(SEED)
        self.dimensions = dimensions
        volume = (math.pi if dimensions == 2 else 4 / 3 * math.pi) * self.radius**dimensions
        self.side: float = (count * volume / self.filled) ** (1 / dimensions)
        across = math.ceil(count ** (1 / dimensions))
        cells = random.permutation(np.argwhere(np.ones((across,) * dimensions)))[:count]
        spacing = self.side / across
        self.positions = cells * spacing + random.uniform(self.radius, spacing - self.radius, cells.shape)
        self.velocities = self.speed * directions(count, dimensions, random)
        block = np.array([[-TILE] * dimensions, [self.side + TILE] * dimensions])
        self.walls = np.tile(block, (2 * dimensions, 1, 1))
        for axis in range(dimensions):
            self.walls[2 * axis, 1, axis] = 0
            self.walls[2 * axis + 1, 0, axis] = self.side

    def check(self, positions: Array, velocities: Array, slack: float = ROUNDING) -> None:
        self.check_all_moved(positions)
        escaped = np.abs(positions - self.side / 2).max(axis=1) > self.side / 2 - self.radius + slack
        require(not escaped.any(), f"{escaped.sum()} bodies ended in or beyond a wall")
        # Were there no collisions, three in ten would be this close to another.
        crushed = [(np.square(positions - one).sum(axis=1) < self.radius**2).sum() > 1 for one in positions[:SAMPLE]]
        require(np.mean(crushed) < 0.02, "many bodies overlap deeply")
        require(np.linalg.norm(velocities, axis=1).mean() > self.speed / 2, "the crowd has slowed to a crawl")
