"""The `bench` command."""

import argparse
import json
import statistics
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

from sweptbox.errors import SweptboxError
from sweptbox_server.bench import workloads
from sweptbox_server.bench.report import machine, short, table
from sweptbox_server.bench.scenes import Crowd, Rain, Rays
from sweptbox_server.bench.timing import InvalidScene, Workload, take_turns

SCENES: dict[str, Callable[[], Workload]] = {
    "rain": lambda: workloads.rain(Rain()),
    "rain-axis": lambda: workloads.rain(Rain(), solver="axis"),
    "crowd": lambda: workloads.crowd(Crowd()),
    "crowd-3d": lambda: workloads.crowd(Crowd(2000, dimensions=3)),
    "rays": lambda: workloads.Casting(Rays()),
}


def time_scene(name: str, workload: Workload, rounds: int) -> dict[str, Any]:
    with closing(workload):
        (rates,) = take_turns([workload], rounds)
    return {"scene": name, "unit": workload.unit, "per_second": statistics.median(rates), "rounds": rates}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="bench")
    parser.add_argument("scenes", nargs="*")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(arguments)
    try:
        results = [time_scene(name, SCENES[name](), options.rounds) for name in options.scenes or SCENES]
    except (InvalidScene, SweptboxError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    rows = [(result["scene"], f"{short(result['per_second'])} {result['unit']}/s") for result in results]
    print(json.dumps({"machine": machine(), "scenes": results}) if options.json else table(("scene", "median"), rows))
    return 0
