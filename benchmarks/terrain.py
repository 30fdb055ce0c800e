"""Levels with height: how loading, ticks, rays and edits grow with a terrain.

Run it as `python benchmarks/terrain.py [SIDE ...]`. Times are of the processor, and the best of three.
"""

import struct
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweptbox import World
from sweptbox.levels.builtin import SETTINGS_3D

SIDES = (256, 810)  # columns; the second has ten times as many
TILE = 16
MAX_STOREYS = 32
VOX_SIDE = 256
BODIES = 1000
TICKS = 120
RAYS = 100_000
EDITS = 1000
FIELD = 200  # columns along each side of the corner in which bodies, rays and edits are
Heights = NDArray[np.int64]


def hills(side: int) -> Heights:
    """Each column's storeys: rolling, and so rough that few neighbours merge. A larger terrain extends a smaller."""
    x, z = np.mgrid[:side, :side]
    rough = (x * 7919 + z * 104729 + x * z) % 5
    return np.asarray(16 + 6 * np.sin(x / 17) + 6 * np.cos(z / 23) + rough, np.int64)


def as_boxes(heights: Heights) -> dict[str, Any]:
    columns = np.ndenumerate(heights)
    return {"solids": [{"box": [x * TILE, 0, z * TILE, TILE, int(top) * TILE, TILE]} for (x, z), top in columns]}


def as_storeys(heights: Heights) -> dict[str, Any]:
    grids = (np.where(storey < heights.T, b"#", b".") for storey in range(MAX_STOREYS))
    return {"storeys": [b"\n".join(row.tobytes() for row in grid).decode() for grid in grids]}


def as_vox(heights: Heights) -> bytes:
    """A scene of as many models as it takes."""

    def chunk(name: bytes, *numbers: int, rest: bytes = b"") -> bytes:
        return name + struct.pack(f"<{2 + len(numbers)}i", 4 * len(numbers) + len(rest), 0, *numbers) + rest

    corners = list(product(range(0, len(heights), VOX_SIDE), repeat=2))
    chunks = chunk(b"nGRP", 0, 0, len(corners), *range(1, 2 * len(corners), 2))
    for number, (x, y) in enumerate(corners):
        voxels = np.argwhere(np.arange(MAX_STOREYS) < heights[x : x + VOX_SIDE, y : y + VOX_SIDE, None])
        chunks += chunk(b"SIZE", VOX_SIDE, VOX_SIDE, MAX_STOREYS)
        chunks += chunk(b"XYZI", len(voxels), rest=np.insert(voxels, 3, 1, axis=1).astype(np.uint8).tobytes())
        shift = b"_t" + struct.pack("<i", len(text := f"{x} {y} 0")) + text.encode()
        chunks += chunk(b"nTRN", 2 * number + 1, 0, 2 * number + 2, -1, 0, 1, 1, 2, rest=shift)
        chunks += chunk(b"nSHP", 2 * number + 2, 0, 1, number, 0)
    return b"VOX " + struct.pack("<i4s2i", 150, b"MAIN", 0, len(chunks)) + chunks


def best(prepare: Callable[[], Callable[[], object]]) -> float:
    """The least seconds that a job takes, each time prepared anew."""
    times = []
    for _ in range(3):
        job = prepare()
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def measure(side: int) -> dict[str, str]:
    heights = hills(side)
    random = np.random.default_rng(0)
    world = World(**SETTINGS_3D)
    figures = {}
    for name, write in ("boxes", as_boxes), ("storeys", as_storeys), ("vox", as_vox):
        load = partial(world.load_level, write(heights))
        figures[f"load {name}"] = f"{best(lambda load=load: load):.2f} s"  # type: ignore[misc]
    figures["merged boxes"] = f"{len(world.boxes):,}"
    figures["memory"] = f"{world.nbytes / 2**20:.0f} MB"
    places = random.uniform(0.1, 0.9, (RAYS, 3)) * (FIELD * TILE, 0, FIELD * TILE) + (0, (MAX_STOREYS + 2) * TILE, 0)

    def rain() -> Callable[[], object]:
        copy = world.clone()
        speeds = np.random.default_rng(0).uniform(-120, 120, (BODIES, 3))
        half = BODIES // 2
        copy.add_many({"size": (8, 8, 8), "mask": "level"}, places[:half], speeds[:half])
        copy.add_many({"radius": 4, "mask": "level", "response": "bounce"}, places[half:BODIES], speeds[half:])
        copy.step(select=())
        return partial(copy.step, TICKS, select=())

    def dig() -> Callable[[], object]:
        copy = world.clone()
        cells = (places[:EDITS] // TILE).astype(int).tolist()
        holes = [(x * TILE, (int(heights[x, z]) - 1) * TILE, z * TILE, TILE, TILE, TILE) for x, _, z in cells]
        return lambda: [copy.edit_level(erase=[hole]) for hole in holes]

    cast = partial(world.cast_rays, places, places + random.uniform(-400, 400, (RAYS, 3)) - (0, 400, 0))
    figures["a body's tick"] = f"{best(rain) / BODIES / TICKS * 1e9:.0f} ns"
    figures["a ray"] = f"{best(lambda: cast) / RAYS * 1e9:.0f} ns"
    figures["erase a tile"] = f"{best(dig) / EDITS * 1e6:.0f} us"
    return figures


def main() -> None:
    sides = list(map(int, sys.argv[1:])) or list(SIDES)
    columns = list(map(measure, sides))
    print(f"{'columns':16}", *(f"{f'{side} by {side}':>12}" for side in sides))
    for name in columns[0]:
        print(f"{name:16}", *(f"{figures[name]:>12}" for figures in columns))


if __name__ == "__main__":
    main()
