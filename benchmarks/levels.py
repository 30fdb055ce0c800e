"""Times `World.load_level` on square levels of noise, which has far more edges than a drawn level of its size.

Run it as `python benchmarks/levels.py`. Times are medians of processor time: to read and compile the level, and for the
whole call, which also indexes it. Memory is the peak that Python and numpy allocate, in a run of its own.
"""

import argparse
import base64
import json
import statistics
import time
import timeit
import tracemalloc
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweptbox import World
from sweptbox.levels.loading import load_level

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


def caves(cells: Cells) -> dict[str, Any]:
    """Noise in patches of 8 by 8 cells."""
    coarse = np.arange(len(cells)) // 8
    return characters(cells[np.ix_(coarse, coarse)])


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


def wired_objects(cells: Cells) -> dict[str, Any]:
    """One object for every hundred cells, each with a number and a reference that the legend builds on."""
    count = max(cells.size // 100, 1)
    objects = []
    for number in range(count):
        pace = {"name": "pace", "type": "int", "value": number}
        target = {"name": "to", "type": "object", "value": (number + 7) % count + 1}
        place = {"x": 160 * (number % 100), "y": 160 * (number // 100), "width": 16, "height": 16}
        objects.append({"id": number + 1, "type": "Lift", "properties": [pace, target]} | place)
    path = {"points": {"from": "to"}, "speed": {"from": "pace"}}
    lift = {"trigger": True, "path": path, "on_enter": {"$from:to": {"active": False}}}
    text = json.dumps({"tilewidth": 16, "tileheight": 16, "layers": [{"objects": objects}]})
    return {"source": text, "legend": {"Lift": {"body": lift}}, "solid_layers": []}


WHOLE, MIXED = (0.5, 0.5), (0.6, 0.25, 0.05, 0.05, 0.05)  # how often each kind of cell occurs
SCENES: dict[str, tuple[Callable[[Cells], dict[str, Any]], tuple[float, ...]]] = {
    "characters, patches of 8": (caves, WHOLE),
    "characters": (characters, WHOLE),
    "characters, slopes and slabs": (characters, MIXED),
    "characters and polygons": (with_polygons, WHOLE),
    "CSV": (csv, WHOLE),
    "Tiled, zlib, tile shapes": (tiled, MIXED),
    "LDtk": (ldtk, WHOLE),
    "Tiled, objects with fields": (wired_objects, WHOLE),
}


def seconds(action: Callable[[], object], repeats: int) -> float:
    return statistics.median(timeit.repeat(action, "gc.enable()", time.process_time, repeats, number=1))


def measure(level: dict[str, Any], repeats: int) -> str:
    world = World()
    compiling = seconds(lambda: load_level(level, {}, settings=world.settings, limits=world.limits), repeats)
    whole = seconds(lambda: world.load_level(level), repeats)
    tracemalloc.start()
    edges = world.load_level(level).edge_count
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{edges:>11,}{compiling:>11.2f}{whole:>9.2f}{peak / 1e6:>6.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[300, 1000], help="tiles along a side")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print(f"{'level':30}{'tiles':>12}{'edges':>11}{'compile s':>11}{'whole s':>9}{'MB':>6}")
    for name, (write, shares) in SCENES.items():
        World().load_level(write(np.ones((2, 2), np.int64)))  # imports and compiles
        for side in options.sides:
            cells = np.random.default_rng(0).choice(len(shares), (side, side), p=shares)
            print(f"{name:30}{f'{side}x{side}':>12}{measure(write(cells), options.repeats)}")


if __name__ == "__main__":
    main()
