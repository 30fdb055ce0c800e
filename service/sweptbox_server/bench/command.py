"""The `bench` command: its arguments, and the scenes that it knows."""

import argparse
import json
import os
import statistics
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from importlib.util import find_spec
from typing import Any

from sweptbox.errors import SweptboxError
from sweptbox_server.bench import calls, workloads
from sweptbox_server.bench.load import load_test
from sweptbox_server.bench.scenes import (
    BallHeapScene,
    BallScene,
    BounceScene,
    CrateScene,
    CrowdScene,
    HeapScene,
    LiftScene,
    PatrolScene,
    RainScene,
    RayScene,
    RestScene,
)
from sweptbox_server.bench.timing import (
    InvalidScene,
    Workload,
    describe_machine,
    format_number,
    format_table,
    measure_interleaved,
)
from sweptbox_server.bench.workloads import RandomPlay

SCENES: dict[str, Callable[[], Workload]] = {
    "crates": lambda: workloads.rain(CrateScene()),
    "balls": lambda: workloads.rain(BallScene()),
    "box-heap": lambda: workloads.heap(HeapScene()),
    "ball-heap": lambda: workloads.heap(BallHeapScene()),
    "rest": lambda: workloads.heap(RestScene()),
    "lifts": lambda: workloads.lifts(LiftScene()),
    "patrols": lambda: workloads.patrols(PatrolScene()),
    "rain": lambda: workloads.rain(RainScene()),
    "rain-axis": lambda: workloads.rain(RainScene(), solver="axis"),
    "bounce": lambda: workloads.rain(BounceScene()),
    "crowd": lambda: workloads.crowd(CrowdScene()),
    "crowd-3d": lambda: workloads.crowd(CrowdScene(2000, dimensions=3)),
    "rays": lambda: workloads.RayCasting(RayScene()),
    "env": RandomPlay,
    "call-step": calls.Steps,
    "call-ray": calls.SingleRays,
    "call-update": calls.Updates,
    "call-add": calls.Additions,
    "call-clone": calls.Clones,
    "call-restore": calls.Restores,
}
REMOTE_SCENES = ("step", "env")
DESCRIPTION = (
    "Times the engine on one core. Bodies collide with each other in crates, balls, the heaps, rest and the crowds; "
    "in lifts, patrols, the rains and bounce they ignore each other. With --url it loads a running service instead: "
    "`step` with many clients' JSON steps, and `env` with one trainer's socket."
)


def bounded_number(least: float, most: float, kind: type = int) -> Callable[[str], Any]:
    """Returns an argparse type for a number between two bounds."""

    def number(text: str) -> Any:
        if not least <= kind(text) <= most:
            raise argparse.ArgumentTypeError(f"give a number from {least} to {most}")
        return kind(text)

    return number


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    """Parses the command line. Without scenes it picks all that can run."""
    parser = argparse.ArgumentParser(prog="bench", description=DESCRIPTION)
    choices = f"any of {', '.join(SCENES)}; with --url, of {', '.join(REMOTE_SCENES)}; all by default"
    parser.add_argument("scenes", nargs="*", metavar="SCENE", help=choices)
    parser.add_argument("--rounds", type=bounded_number(1, 1000), default=5, help="timed runs of a scene (default: 5)")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    remote = parser.add_argument_group("load test")
    remote.add_argument("--url", help="the address of your server, such as http://127.0.0.1:8000")
    remote.add_argument(
        "--token", type=str.strip, default=os.environ.get("SWEPTBOX_TOKEN", ""), help="default: $SWEPTBOX_TOKEN"
    )
    remote.add_argument("--clients", type=bounded_number(1, 512), default=16, help="each has a world (default: 16)")
    remote.add_argument("--duration", type=bounded_number(0.1, 3600, float), default=5, help="in seconds (default: 5)")
    options = parser.parse_args(arguments)
    known = list(SCENES if options.url is None else REMOTE_SCENES)
    if unknown := set(options.scenes) - set(known):
        parser.error(f"there is no scene {min(unknown)!r}; give {choices}")
    if not options.scenes:
        options.scenes = known
        if not find_spec("gymnasium"):
            options.scenes.remove("env")
            print("bench: leaving out env, which needs Gymnasium: pip install gymnasium", file=sys.stderr)
    return options


def measure(name: str, options: argparse.Namespace) -> dict[str, Any]:
    """Times one scene, and returns its entry in the JSON report."""
    if name == "step":
        return load_test(options.url, options.token, options.clients, options.duration)
    workload = SCENES[name]() if options.url is None else RandomPlay(url=options.url, token=options.token)
    with closing(workload):
        (rates,) = measure_interleaved([workload], options.rounds)
    return {"unit": workload.unit, "per_second": statistics.median(rates), "rounds": rates}


def describe(name: str, result: dict[str, Any]) -> tuple[str, str, str]:
    """Returns a scene's row of the table."""
    if "rounds" in result:
        rates = result["rounds"]
        details = f"median of {len(rates)} runs, from {format_number(min(rates))} to {format_number(max(rates))}"
    else:
        details = "{clients} clients, {seconds:.1f} s: p50 {p50_ms:.2f} ms, p99 {p99_ms:.2f} ms, {errors} errors"
        kinds = "".join(f"; {kind}: {count}" for kind, count in result["error_kinds"].items())
        details = details.format_map(result) + kinds
    return name, f"{format_number(result['per_second'])} {result['unit']}/s", details


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the benchmarks, and returns the exit code: 1 if a scene ends badly or a request fails."""
    options = parse(arguments)
    results = {}
    for name in options.scenes:
        try:
            results[name] = measure(name, options)
        except (InvalidScene, SweptboxError) as error:
            print(f"bench: {name}: {error}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            return 130
    if options.json:
        print(json.dumps({"machine": describe_machine(), "scenes": results}, indent=1))
    else:
        print(format_table(("scene", "rate", "measured as"), [describe(*item) for item in results.items()]))
    return 1 if any(result.get("errors") for result in results.values()) else 0
