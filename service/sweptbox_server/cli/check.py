"""`sweptbox check`: finds out whether a level can be finished, and how."""

import json
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from sweptbox import World
from sweptbox.definitions.bodies import takes_inputs
from sweptbox.definitions.levels import Report
from sweptbox.definitions.reach import Plan, Reach, ReachRequest
from sweptbox.drawing.route_map import draw_routes, longer_side, trace_plan
from sweptbox.errors import InvalidLevel
from sweptbox.pictures import ViewName, sketch
from sweptbox.search.searches import Search
from sweptbox.simulation.layers import as_names
from sweptbox_server.cli.show import print_line, print_report, save_picture

# Exit codes
PASSED = 0
UNREACHED = 1
OUT_OF_STATES = 3

GOAL = "goal"
TICKS_BETWEEN_UPDATES = 50_000
NAMES_SHOWN = 10


class CheckOptions(NamedTuple):
    """What the command was given, besides the level and the search."""

    every_target: bool
    as_json: bool
    output: Path
    view: ViewName | None


def check(world: World, report: Report, request: ReachRequest, options: CheckOptions) -> int:
    """Searches a level, prints and draws the result, and returns the exit code."""
    if not options.as_json:
        print_report(world, report)
    if "body" not in request.model_fields_set:
        request = request.model_copy(update={"body": _find_player(world)})
    search = Search(world.simulation, world.limits, request)
    goals = _find_goals(world, request, search.targets)
    result = _run_with_progress_bar(search)
    passed = not result.unreached if options.every_target else any(id in result.reached for id in goals)
    if not options.as_json:
        _print_result(world, request.body, result, goals, passed)
    level = sketch(world, longest=longer_side(world), view=options.view)
    save_picture(draw_routes(level, world, request.body, result, search.explored), options.output)
    if options.as_json:
        summary = {"passed": passed, **vars(result), "warnings": list(report.warnings), "picture": str(options.output)}
        print(json.dumps(summary))
    else:
        print_line("picture", options.output)
    if passed:
        return PASSED
    return UNREACHED if result.exhausted else OUT_OF_STATES


def _find_player(world: World) -> str:
    """Returns the id of the first body that takes inputs."""
    for id, body in world.bodies().items():
        if takes_inputs(body.controller):
            return id
    raise InvalidLevel(
        """the level has no player; place one with P or a marker, or give --player '{"position": [X, Y]}'"""
    )


def _find_goals(world: World, request: ReachRequest, targets: list[str]) -> list[str]:
    """Returns the targets of which one must be reached: those on the layer "goal", or all if that is not sought."""
    layers = as_names(request.targets)
    goals = [id for id in targets if GOAL not in layers or GOAL in as_names(world.body(id).layer)]
    if not goals and GOAL in layers:
        raise InvalidLevel(
            f"the level has no body on the layer {GOAL}; place a goal with G, name one with "
            """--legend '{"NAME": "goal"}', or look for other layers with --targets"""
        )
    if not goals:
        raise InvalidLevel(f"the level has no body on the layer {' or '.join(layers)}; give other --targets")
    return goals


def _run_with_progress_bar(search: Search) -> Reach:
    """Runs a search to its end. The bar shows only if standard error is a terminal."""
    with tqdm(total=search.max_states, unit=" states", unit_scale=True, leave=False, disable=None) as bar:
        while not search.advance(TICKS_BETWEEN_UPDATES):
            bar.set_description(f"reached {len(search.reached)} of {len(search.targets)}", refresh=False)
            bar.update(search.states - bar.n)
    return search.result()


def _leaves_sideways(world: World, body: str, plan: Plan) -> bool:
    """Returns whether a plan takes a body beyond the left or right bound of a 2D level."""
    if world.report is None or world.settings.dimensions == 3:
        return False
    left, _, width, _ = world.report.bounds
    across = trace_plan(world, world.body(body), plan)[:, 0]
    return bool(across.min() < left or across.max() > left + width)


def _print_result(world: World, body: str, result: Reach, goals: list[str], passed: bool) -> None:
    print_line("reached", f"{len(result.reached)} of {len(result.reached) + len(result.unreached)} targets")
    for id in [id for id in goals if id in result.reached][:NAMES_SHOWN]:
        ticks = sum(move["ticks"] for move in result.reached[id])
        route = f"{id} in {ticks} ticks ({ticks * world.settings.dt:.1f} s)"
        if _leaves_sideways(world, body, result.reached[id]):
            route += "; it goes beyond a side of the level, where there is no wall"
        print_line("route", route)
    for id in result.unreached[:NAMES_SHOWN]:
        print_line("missed", f"{id} at " + ", ".join(f"{part:g}" for part in world.body(id).position or ()))
    if len(result.unreached) > NAMES_SHOWN:
        print_line("missed", f"{len(result.unreached) - NAMES_SHOWN} more")
    searched = f"{result.states:,} states, merged at a resolution of {result.resolution:g}"
    if not result.exhausted:
        searched += "; it ran out of states, so raise --max-states or --resolution"
    elif result.unreached:
        searched += "; nothing was left to try, which is strong evidence and not proof"
    print_line("search", searched)
    if passed:
        print_line("result", "passed")
    else:
        print_line("result", "failed" if result.exhausted else "undecided")
