"""Times `World.load_level` on square levels of noise, which has more edges than any real level of its size.

Run it as `python benchmarks/levels.py`. Memory is the peak that Python and numpy allocate, in a run of its own.
"""

import argparse
import base64
import json
import statistics
import time
import tracemalloc
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweptbox import World

Cells = NDArray[np.int64]  # 0 is empty and 1 solid; 2 to 4 are slopes and a slab, where a scene has them

TILESET = (
    '<tileset firstgid="1" tilewidth="16" tileheight="16">'
    '<tile id="1"><objectgroup><object><polygon points="16,0 16,16 0,16"/></object></objectgroup></tile>'
    '<tile id="2"><objectgroup><object><polygon points="0,0 16,16 0,16"/></object></objectgroup></tile>'
    '<tile id="3"><objectgroup><object y="8" width="16" height="8"/></objectgroup></tile></tileset>'
)


def characters(cells: Cells) -> dict[str, Any]:
    rows = ("".join(row) for row in np.array(list(".#/\\h"))[cells])
    return {"source": "\n".join(rows), "legend": {"h": {"solids": [{"rect": [0, 8, 16, 8]}]}}}


def with_polygons(cells: Cells) -> dict[str, Any]:
    """One triangle for every thousand cells."""
    corners = np.random.default_rng(1).uniform(0, 16 * len(cells), (cells.size // 1000, 1, 2))
    triangles = corners + np.array([(0, 0), (50, 10), (20, 40)])
    return characters(cells) | {"solids": [{"polygon": points} for points in triangles.tolist()]}


def csv(cells: Cells) -> dict[str, Any]:
    return {"source": "\n".join(",".join(map(str, row)) for row in cells.tolist())}


def tiled(cells: Cells) -> dict[str, Any]:
    data = base64.b64encode(zlib.compress(cells.astype("<u4").tobytes())).decode()
    size = f'width="{len(cells)}" height="{len(cells)}"'
    layer = f'<layer name="solid" {size}><data encoding="base64" compression="zlib">{data}</data></layer>'
    return {"source": f'<map {size} tilewidth="16" tileheight="16">{TILESET}{layer}</map>'}


def ldtk(cells: Cells) -> dict[str, Any]:
    layer = {"__identifier": "Walls", "__type": "IntGrid", "__cWid": len(cells), "__cHei": len(cells), "__gridSize": 16}
    return {"source": json.dumps({"levels": [{"layerInstances": [layer | {"intGridCsv": cells.ravel().tolist()}]}]})}


WHOLE, MIXED = (0.5, 0.5), (0.6, 0.25, 0.05, 0.05, 0.05)  # how often each kind of cell occurs
SCENES: dict[str, tuple[Callable[[Cells], dict[str, Any]], tuple[float, ...]]] = {
    "characters": (characters, WHOLE),
    "characters, slopes and slabs": (characters, MIXED),
    "characters and polygons": (with_polygons, WHOLE),
    "CSV": (csv, WHOLE),
    "Tiled, zlib, tile shapes": (tiled, MIXED),
    "LDtk": (ldtk, WHOLE),
}


def measure(level: dict[str, Any], repeats: int) -> tuple[int, float, float]:
    """Edges, the median of seconds, and megabytes."""
    world, times = World(), []
    for _ in range(repeats):
        start = time.perf_counter()
        world.load_level(level)
        times.append(time.perf_counter() - start)
    tracemalloc.start()
    edges = world.load_level(level).edge_count
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return edges, statistics.median(times), peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[300, 1000], help="tiles along a side")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print(f"{'level':30}{'tiles':>12}{'edges':>11}{'seconds':>9}{'MB':>6}")
    for name, (write, shares) in SCENES.items():
        World().load_level(write(np.ones((2, 2), np.int64)))  # imports and compiles
        for side in options.sides:
            cells = np.random.default_rng(0).choice(len(shares), (side, side), p=shares)
            edges, seconds, megabytes = measure(write(cells), options.repeats)
            print(f"{name:30}{f'{side}x{side}':>12}{edges:>11,}{seconds:>9.2f}{megabytes:>6.0f}")


if __name__ == "__main__":
    main()
