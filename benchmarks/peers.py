"""Sweptbox beside its peers: python benchmarks/peers.py [ROW ...] [--rounds N] [--json FILE] [--chart FILE]

Needs the `bench` extra, and wrk for the row `http`.
"""

import argparse
import json
import statistics
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

import rivals
import served
from chart import draw
from twins import SameBits

from sweptbox_server.bench.command import SCENES, bounded_number
from sweptbox_server.bench.scenes import (
    BallHeapScene,
    BallScene,
    BounceScene,
    CrateScene,
    CrowdScene,
    FallingScene,
    HeapScene,
    LiftScene,
    LoneScene,
    RainScene,
    RayScene,
    SliderScene,
)
from sweptbox_server.bench.timing import (
    Workload,
    describe_machine,
    format_number,
    format_table,
    measure_interleaved,
    median_ratio,
)
from sweptbox_server.bench.workloads import RandomPlay, RayCasting, rain


class Row(NamedTuple):
    title: str
    ours: Callable[[], Workload]
    peer: str
    theirs: Callable[[], Workload]
    target: float | None
    """The ratio that we aim for."""


def beside_box2d(
    title: str, name: str, scene: Callable[[], FallingScene], settings: rivals.Box2dSettings, target: float | None
) -> Row:
    """Returns the row that sets the `bench` scene `name` beside `scene` in Box2D."""
    return Row(title, SCENES[name], "Box2D v3", lambda: rivals.Box2dRain(scene(), settings), target)


ROWS = {
    "crates": beside_box2d("Crates", "crates", CrateScene, rivals.CRATES, 5),
    "balls": beside_box2d("Balls", "balls", BallScene, rivals.BALLS, 4),
    "box-heap": beside_box2d("Heap of boxes", "box-heap", HeapScene, rivals.HEAP, 10),
    "ball-heap": beside_box2d("Heap of balls", "ball-heap", BallHeapScene, rivals.HEAP, 4),
    "rest": Row("Heap at rest", SCENES["rest"], "our own lone boxes", lambda: rain(LoneScene()), 2),
    "lifts": Row("Lifts", SCENES["lifts"], "Box2D v3", lambda: rivals.Box2dLifts(LiftScene(), rivals.LONE), 12),
    "patrols": Row(
        "Patrols", SCENES["patrols"], "Box2D v3, only sliding", lambda: rivals.Box2dRain(SliderScene(), rivals.LONE), 12
    ),
    "rain": beside_box2d("Rain, bodies ignore each other", "rain", RainScene, rivals.RAIN, 30),
    "rain-axis": beside_box2d("The same rain, axis solver", "rain-axis", RainScene, rivals.RAIN, None),
    "bounce": beside_box2d("Bounce", "bounce", BounceScene, rivals.RAIN, 20),
    "crowd": Row("Crowd, 2D", SCENES["crowd"], "pymunk", lambda: rivals.PymunkCrowd(CrowdScene()), 5),
    "crowd-3d": Row(
        "Crowd, 3D", SCENES["crowd-3d"], "Rapier", lambda: rivals.RapierCrowd(CrowdScene(2000, dimensions=3)), 10
    ),
    "rays": Row("Rays", SCENES["rays"], "Box2D v3 from Python", lambda: rivals.Box2dRays(RayScene()), 8),
    "rays-threads": Row("Rays on two threads", lambda: RayCasting(RayScene(), 2), "one thread", SCENES["rays"], 1.6),
    "env": Row("Platformer-v0", RandomPlay, "CartPole-v1 in numpy", lambda: RandomPlay("CartPole-v1"), 0.7),
    "env-threads": Row(
        "Platformer-v0 on two threads", lambda: SameBits(8192, threads=2), "one thread", lambda: SameBits(8192), 1.6
    ),
    "env-socket": Row("Platformer-v0 over the socket", served.SocketPlay, "in process", SameBits, 0.25),
    "http": Row("JSON step", served.JsonSteps, "a route with the same models", served.IdleSteps, 0.7),
}


def compare(name: str, rounds: int) -> dict[str, Any]:
    row = ROWS[name]
    print(f"{name} ...", file=sys.stderr)
    with ExitStack() as stack:
        pair = [stack.enter_context(closing(make())) for make in (row.ours, row.theirs)]
        ours, theirs = measure_interleaved(pair, rounds)
    return {
        "row": name,
        "title": row.title,
        "unit": pair[0].unit,
        "ours": statistics.median(ours),
        "peer": row.peer,
        "theirs": statistics.median(theirs),
        "ratio": median_ratio(ours, theirs),
        "target": row.target,
        "rounds": {"ours": ours, "theirs": theirs},
    }


def describe(result: dict[str, Any]) -> list[str]:
    target = result["target"]
    verdict = "" if target is None else f"{target:g}x, {'met' if result['ratio'] >= target else 'missed'}"
    rates = (
        f"{format_number(result['ours'])} {result['unit']}/s",
        f"{result['peer']}: {format_number(result['theirs'])}",
    )
    return [result["title"], *rates, f"{result['ratio']:.2f}x", verdict]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument(
        "--rounds", type=bounded_number(1, 1000), default=7, help="timed turns for each side (default: %(default)s)"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every figure here")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the medians here, as PNG or SVG")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)!r}; choose from {', '.join(ROWS)}")
    results = [compare(name, options.rounds) for name in options.rows or ROWS]
    print(format_table(("workload", "Sweptbox", "beside", "ratio", "target"), [describe(result) for result in results]))
    if options.json:
        hardware = describe_machine("pyb2d3", "pymunk", "rapier3d", "gymnasium", "fastapi", "uvicorn")
        options.json.write_text(json.dumps({"machine": hardware, "rows": results}, indent=1) + "\n")
    if options.chart:
        draw(results, options.chart)


if __name__ == "__main__":
    main()
