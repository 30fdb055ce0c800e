"""`sweptbox check`: whether a level can be finished, and how."""

import json
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from sweptbox import World
from sweptbox.definitions.bodies import takes_inputs
from sweptbox.definitions.levels import Report
from sweptbox.definitions.reach import Plan, Quest, Reach
from sweptbox.errors import InvalidLevel
from sweptbox.pictures import ViewName
from sweptbox.route_map import draw_routes, trace
from sweptbox.search.searches import Search
from sweptbox.simulation.layers import names_in
from sweptbox_server.cli.show import print_line, print_report, save_picture

PASSED = 0
UNREACHED = 1
OUT_OF_STATES = 3
GOAL = "goal"
TICKS_BETWEEN_UPDATES = 50_000
NAMES_SHOWN = 10


class Checking(NamedTuple):
    """What the command was asked for, besides the level and the search."""

    every_target: bool
    as_json: bool
    output: Path
    view: ViewName | None


def check(world: World, report: Report, quest: Quest, asked: Checking) -> int:
    """Searches a level, says and draws what was found, and gives the exit code."""
    if not asked.as_json:
        print_report(world, report)
    if "body" not in quest.model_fields_set:
        quest = quest.model_copy(update={"body": _find_player(world)})
    search = Search(world.simulation, world.limits, quest)
    goals = _find_goals(world, quest, search.targets)
    found = _run(search)
    passed = not found.unreached if asked.every_target else any(id in found.reached for id in goals)
    if not asked.as_json:
        _print_findings(world, quest.body, found, goals, passed)
    save_picture(draw_routes(world, quest.body, found, search.explored, asked.view), asked.output)
    if asked.as_json:
        summary = {"passed": passed, **vars(found), "warnings": list(report.warnings), "picture": str(asked.output)}
        print(json.dumps(summary))
    else:
        print_line("picture", asked.output)
    return PASSED if passed else UNREACHED if found.exhausted else OUT_OF_STATES


def _find_player(world: World) -> str:
    for id, body in world.bodies().items():
        if takes_inputs(body.controller):
            return id
    raise InvalidLevel(
        """the level has no player; place one with P or a marker, or give --player '{"position": [X, Y]}'"""
    )


def _find_goals(world: World, quest: Quest, targets: list[str]) -> list[str]:
    """The targets of which one must be reached: those on the layer "goal", or all if that is not searched for."""
    layers = names_in(quest.targets)
    goals = [id for id in targets if GOAL not in layers or GOAL in names_in(world.body(id).layer)]
    if not goals and GOAL in layers:
        raise InvalidLevel(
            f"the level has no body on the layer {GOAL}; place a goal with G, name one with "
            """--legend '{"NAME": "goal"}', or look for other layers with --targets"""
        )
    if not goals:
        raise InvalidLevel(f"the level has no body on the layer {' or '.join(layers)}; give other --targets")
    return goals


def _run(search: Search) -> Reach:
    """Runs a search, with a bar of the states that it has used if standard error is a terminal."""
    with tqdm(total=search.most_states, unit=" states", unit_scale=True, leave=False, disable=None) as bar:
        while not search.advance(TICKS_BETWEEN_UPDATES):
            bar.set_description(f"reached {len(search.reached)} of {len(search.targets)}", refresh=False)
            bar.update(search.states - bar.n)
    return search.result()


def _leaves_sideways(world: World, body: str, plan: Plan) -> bool:
    if world.report is None or world.settings.dimensions == 3:
        return False
    left, _, width, _ = world.report.bounds
    across = trace(world, world.body(body), plan)[:, 0]
    return bool(across.min() < left or across.max() > left + width)


def _print_findings(world: World, body: str, found: Reach, goals: list[str], passed: bool) -> None:
    print_line("reached", f"{len(found.reached)} of {len(found.reached) + len(found.unreached)} targets")
    for id in [id for id in goals if id in found.reached][:NAMES_SHOWN]:
        ticks = sum(move["ticks"] for move in found.reached[id])
        strays = _leaves_sideways(world, body, found.reached[id])
        remark = "; it goes beyond a side of the level, where there is no wall" * strays
        print_line("route", f"{id} in {ticks} ticks ({ticks * world.settings.dt:.1f} s){remark}")
    for id in found.unreached[:NAMES_SHOWN]:
        print_line("missed", f"{id} at " + ", ".join(f"{part:g}" for part in world.body(id).position or ()))
    if len(found.unreached) > NAMES_SHOWN:
        print_line("missed", f"{len(found.unreached) - NAMES_SHOWN} more")
    searched = f"{found.states:,} states, merged at a resolution of {found.resolution:g}"
    if not found.exhausted:
        searched += "; it ran out of states, so raise --max-states or --resolution"
    elif found.unreached:
        searched += "; nothing was left to try, which is strong evidence and not proof"
    print_line("search", searched)
    print_line("result", "passed" if passed else "failed" if found.exhausted else "undecided")
