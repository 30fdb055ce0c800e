"""The level that most scenes take place in."""

import numpy as np
from numpy.typing import NDArray

from sweptbox_server.bench.scenes.base import SEED, TILE, Array

Tiles = NDArray[np.bool_]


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

    def spread(self, count: int, half: float, random: np.random.Generator, taken: Tiles | None = None) -> Array:
        """Returns centres as `scatter` does, but each in a tile of its own, and in none that is `taken`."""
        closed = self.solid if taken is None else self.solid | taken
        cells = random.choice(np.argwhere(~closed)[:, ::-1], count, replace=False)
        return np.asarray(cells * TILE + random.uniform(half, TILE - half, (count, 2)))

    def blocks(self, points: Array) -> NDArray[np.bool_]:
        """Returns which points are in a solid tile, or beyond the border."""
        columns, rows = np.clip(points // TILE, 0, np.array(self.solid.shape[::-1]) - 1).astype(int).T
        return np.asarray(self.solid[rows, columns])
