"""The scenes as plain arrays, which any engine can be given, and what must be true of them at the end."""

import math

import numpy as np
from numpy.typing import NDArray

from sweptbox_server.bench.timing import require

Array = NDArray[np.float64]

SEED = 1
TILE = 16
TICKS = 60  # One second: by then some of the rain slides and the rest still falls. Left longer, it would all settle.
SAMPLE = 500  # How many bodies or rays a check compares with everything else.
ROUNDING = 1e-6


class Platforms:
    """A closed level of tiles with random platforms, 200 of them in 256 by 64 tiles."""

    def __init__(self, columns: int = 256, rows: int = 64) -> None:
        random = np.random.default_rng(SEED)
        count = 200 * columns * rows // (256 * 64)
        widths = random.integers(3, 13, count)
        lefts = random.integers(1, columns - widths)
        tops = random.integers(3, rows - 3, count)
        border = [(0, 0, columns, 1), (0, rows - 1, columns, rows), (0, 0, 1, rows), (columns - 1, 0, columns, rows)]
        boxes = np.vstack([border, np.column_stack([lefts, tops, lefts + widths, tops + 1])])
        self.solid = np.zeros((rows, columns), bool)
        for left, top, right, bottom in boxes:
            self.solid[top:bottom, left:right] = True
        self.walls: Array = boxes.reshape(-1, 2, 2) * float(TILE)
        """The solids as boxes: (walls, lower and upper corner, 2)."""

    @property
    def text(self) -> str:
        """The level as a character grid."""
        return "\n".join("".join(row) for row in np.where(self.solid, "#", "."))

    def scatter(self, count: int, half: float, random: np.random.Generator) -> Array:
        """Returns random centres in the open for boxes that reach `half` each way."""
        cells = random.choice(np.argwhere(~self.solid)[:, ::-1], count)
        return np.asarray(cells * TILE + random.uniform(half, TILE - half, (count, 2)))

    def blocks(self, points: Array) -> NDArray[np.bool_]:
        """Returns which points are in a solid tile, or beyond the border."""
        columns, rows = np.clip(points // TILE, 0, np.array(self.solid.shape[::-1]) - 1).astype(int).T
        return np.asarray(self.solid[rows, columns])


class RainScene:
    """Boxes that ignore each other, falling through the platforms and sliding along them."""

    size = 8.0
    gravity = 2400.0
    max_fall_speed = 1200.0
    restitution = 0.0

    def __init__(self, count: int = 5000, level: Platforms | None = None) -> None:
        random = np.random.default_rng(SEED)
        self.level = level or Platforms()
        self.positions = self.level.scatter(count, self.size / 2, random)
        sideways = random.uniform(50, 250, count) * random.choice([-1, 1], count)
        self.velocities: Array = np.column_stack([sideways, np.zeros(count)])

    def check(self, positions: Array, velocities: Array, slack: float = ROUNDING) -> None:
        """Checks the final positions. `slack` is how far a body may sink into a solid."""
        _check_all_moved(positions, self.positions)
        corners = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]) * (self.size / 2 - slack)
        buried = np.any([self.level.blocks(positions + corner) for corner in corners], axis=0)
        require(not buried.any(), f"{buried.sum()} boxes ended inside the level")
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
        self.velocities = self.speed * _directions(count, 2, np.random.default_rng(SEED))

    def check_motion(self, velocities: Array) -> None:
        require((velocities[:, 1] < -25).mean() > 0.2, "hardly any boxes are rising")
        require((np.abs(velocities).max(axis=1) > 25).mean() > 0.95, "many boxes have come to rest")


class CrowdScene:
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
        self.positions: Array = cells * spacing + random.uniform(self.radius, spacing - self.radius, cells.shape)
        self.velocities = self.speed * _directions(count, dimensions, random)
        block = np.array([[-TILE] * dimensions, [self.side + TILE] * dimensions])
        self.walls: Array = np.tile(block, (2 * dimensions, 1, 1))
        """The room's walls as boxes: (walls, lower and upper corner, dimensions)."""
        for axis in range(dimensions):
            self.walls[2 * axis, 1, axis] = 0
            self.walls[2 * axis + 1, 0, axis] = self.side

    def check(self, positions: Array, velocities: Array, slack: float = ROUNDING) -> None:
        """Checks the final positions. `slack` is how far a body may sink into a wall."""
        _check_all_moved(positions, self.positions)
        escaped = np.abs(positions - self.side / 2).max(axis=1) > self.side / 2 - self.radius + slack
        require(not escaped.any(), f"{escaped.sum()} bodies ended in or beyond a wall")
        # Were there no collisions, three in ten would be this close to another.
        crushed = [(np.square(positions - one).sum(axis=1) < self.radius**2).sum() > 1 for one in positions[:SAMPLE]]
        require(np.mean(crushed) < 0.02, "many bodies overlap deeply")
        require(np.linalg.norm(velocities, axis=1).mean() > self.speed / 2, "the crowd has slowed to a crawl")


class RayScene:
    """Rays 300 long in every direction, from open places among the platforms."""

    length = 300.0

    def __init__(self, count: int = 100_000, level: Platforms | None = None) -> None:
        random = np.random.default_rng(SEED)
        self.level = level or Platforms()
        self.starts = self.level.scatter(count, 0.01, random)
        self.ends = self.starts + self.length * _directions(count, 2, random)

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


def _directions(count: int, dimensions: int, random: np.random.Generator) -> Array:
    """Returns random unit vectors."""
    vectors = random.normal(size=(count, dimensions))
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _check_all_moved(positions: Array, starts: Array) -> None:
    """Checks that every body is still there, and that nearly all have moved."""
    require(positions.shape == starts.shape and np.isfinite(positions).all(), "some bodies were lost")
    require((np.abs(positions - starts).max(axis=1) > 1).mean() > 0.9, "many bodies never left their places")
