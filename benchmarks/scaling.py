"""Cost at ten times the size, and memory: python benchmarks/scaling.py [ROW ...] [--rounds N] [--json FILE]"""

import argparse
import gc
import json
import statistics
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sweptbox import Batch, World
from sweptbox_server.bench import workloads
from sweptbox_server.bench.command import bounded_number
from sweptbox_server.bench.load import LEVEL
from sweptbox_server.bench.scenes import TICKS, TILE, CrowdScene, Platforms, RainScene, RayScene
from sweptbox_server.bench.timing import (
    Workload,
    describe_machine,
    format_table,
    measure_interleaved,
    median_ratio,
    require,
)
from sweptbox_server.bench.workloads import RandomPlay

TARGET = 1.5


class Worlds(Workload):
    """A batch of small rooms, in each of which a player runs and jumps at random."""

    unit = "world-steps"

    def __init__(self, count: int) -> None:
        world = World()
        random = np.random.default_rng(1)
        self.bounds = np.array(world.load_level(LEVEL).bounds[2:])
        self.batch = Batch([world] * count)
        self.player = world.ids.index("player")
        self.move = random.uniform(0.1, 1, (count, 1, 2))
        self.jump = random.random((count, 1)) < 0.5

    def prepare(self) -> None:
        self.batch.reset()

    def run(self) -> int:
        for _ in range(TICKS // 4):
            self.batch.step(4, move=self.move, jump=self.jump)
        return TICKS * len(self.batch)

    def check(self) -> None:
        players = self.batch.positions[:, self.player]
        require((self.batch.ticks == TICKS).all(), "some worlds fell behind")
        require(((players > 0) & (players < self.bounds)).all(), "some players left their rooms")
        require(not self.batch.alive.all(), "no coin was collected")


class Digging(Workload):
    """Each step erases two tiles."""

    unit = "edits"
    count = 200

    def __init__(self, level: Platforms) -> None:
        self.world = World()
        self.world.load_level(level.text)
        self.corners = np.random.default_rng(1).permutation(np.argwhere(level.solid))[: self.count, ::-1] * TILE

    def prepare(self) -> None:
        self.world.reset()

    def run(self) -> int:
        for left, top in self.corners.tolist():
            self.world.step(erase=[(left, top, 2 * TILE, TILE)])
        return self.count

    def check(self) -> None:
        found = self.world.query(*({"type": "point", "position": corner + TILE / 2} for corner in self.corners))
        require(not any(found), "some erased tiles are still solid")


class Shafts(Workload):
    """One edit cuts shafts through every shelf of a level."""

    unit = "edges"
    count = 16

    def __init__(self, shelves: int) -> None:
        self.world = World()
        self.shelves = shelves
        self.world.load_level(solids=[{"rect": (0, 2 * row, 999, 1)} for row in range(shelves)])

    def prepare(self) -> None:
        self.world.reset()

    def run(self) -> int:
        self.world.edit_level(erase=[(2 * column + 1, 0, 1, 2 * self.shelves) for column in range(self.count)])
        return len(self.world.edges)

    def check(self) -> None:
        require(len(self.world.edges) == 4 * self.shelves * (self.count + 1), "the shelves are not cut into boxes")


class Loading(Workload):
    unit = "tiles"

    def __init__(self, level: Platforms) -> None:
        self.level = level
        self.text = level.text
        self.world = World()

    def run(self) -> int:
        self.world.load_level(self.text)
        return self.level.solid.size

    def check(self) -> None:
        rays = RayScene(1000, self.level)
        rays.check(self.world.cast_rays(rays.starts, rays.ends).fraction)


class Row(NamedTuple):
    grows: str
    small: int
    make: Callable[[int], Workload]


def _level(tiles: int) -> Platforms:
    """It grows sideways, so that the rain falls as far as before."""
    return Platforms(tiles // 64, 64)


ROWS = {
    "rain": Row("bodies", 5000, lambda count: workloads.rain(RainScene(count))),
    "crowd": Row("bodies", 5000, lambda count: workloads.crowd(CrowdScene(count))),
    "crowd-3d": Row("bodies", 2000, lambda count: workloads.crowd(CrowdScene(count, dimensions=3))),
    "batch": Row("worlds", 1024, Worlds),
    "env": Row("environments", 1024, lambda count: RandomPlay(count=count)),
    "rain-tiles": Row("tiles", 256 * 64, lambda tiles: workloads.rain(RainScene(level=_level(tiles)))),
    "rays-tiles": Row("tiles", 256 * 64, lambda tiles: workloads.RayCasting(RayScene(level=_level(tiles)))),
    "edit-tiles": Row("tiles", 256 * 64, lambda tiles: Digging(_level(tiles))),
    "edit-shafts": Row("shelves", 2400, Shafts),
    "load-tiles": Row("tiles", 2048 * 64, lambda tiles: Loading(_level(tiles))),
}


def held_bytes(row: Row, size: int) -> int:
    """What Python and numpy hold for the engine after a run: state, scratch space, ids and the reset point."""
    tracemalloc.start()
    try:
        workload = row.make(size)
        workload.prepare()
        workload.run()
        _engine = [vars(workload).get(name) for name in ("world", "batch", "envs")]
        del workload  # With the scene's own arrays
        gc.collect()
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def scale(name: str, rounds: int) -> dict[str, Any]:
    row = ROWS[name]
    sizes = row.small, 10 * row.small
    pair = [row.make(size) for size in sizes]
    small, large = measure_interleaved(pair, rounds)
    less, more = (held_bytes(row, size) for size in sizes)
    return {
        "row": name,
        "grows": row.grows,
        "sizes": sizes,
        "unit": pair[0].unit,
        "nanoseconds": [1e9 / statistics.median(rates) for rates in (small, large)],
        "ratio": median_ratio(small, large),
        "bytes_each": (more - less) / (sizes[1] - sizes[0]),  # The difference leaves out what is fixed.
    }


def describe(result: dict[str, Any]) -> list[str]:
    return [
        result["row"],
        "{:,} to {:,} {}".format(*result["sizes"], result["grows"]),
        "{:,.0f} to {:,.0f} ns per {}".format(*result["nanoseconds"], result["unit"].removesuffix("s")),
        f"{result['ratio']:.2f}x, {'within' if result['ratio'] <= TARGET else 'over'} {TARGET}x",
        f"{result['bytes_each']:,.0f} bytes",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument(
        "--rounds", type=bounded_number(1, 1000), default=5, help="timed turns for each size (default: 5)"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every figure here")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)!r}; choose from {', '.join(ROWS)}")
    results = [scale(name, options.rounds) for name in options.rows or ROWS]
    print(format_table(("workload", "size", "time", "growth", "memory for one more"), list(map(describe, results))))
    if options.json:
        options.json.write_text(json.dumps({"machine": describe_machine(), "rows": results}, indent=1) + "\n")


if __name__ == "__main__":
    main()
