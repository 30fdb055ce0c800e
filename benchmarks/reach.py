"""Times `World.reach` against a plain breadth-first search on a `Batch`, on a generated level 14 tiles high.

Run it as `python benchmarks/reach.py`. The two take turns, and times are medians of processor time. With its goal
walled in, a level has to be searched to the end. `--more` adds harder levels, for `World.reach` alone,
and `--soft-locks` a search for those in each level whose goal is free.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from random import Random

import numpy as np

from sweptbox import Batch, World

ROWS = 14
TILE = 16
TICKS = 4  # for each action of the plain search
GRAIN, SPEED_GRAIN = 4, 100  # units, and units per second, within which it merges states
MOVES = np.array([-1, 0, 1] * 2)
JUMPS = np.repeat([False, True], 3)
ENEMY = {"size": (14, 14), "trigger": True, "movability": "movable", "layer": "hazard", "mask": ["level", "player"]}
KEY = {"size": (8, 8), "trigger": True, "once": True, "mask": "player"}
Outcome = tuple[int, int]  # targets reached or soft locks found, and states


def course(
    columns: int, walled: bool, lifts: int = 0, enemies: int = 0, doors: int = 0, pits: int = 0, **controller: float
) -> World:
    """Stretches of ground with gaps, spikes, and coins on ledges."""
    random = Random(0)
    cells = np.full((ROWS, columns), " ")
    left = 0
    height = 2
    while left < columns:
        length = random.randint(5, 10)
        top = ROWS - height
        cells[top:, left : left + length] = "#"
        if 0 < left < columns - 20 and random.random() < 0.4:
            cells[top - 1, left + length // 2] = "^"
        if 0 < left < columns - 20 and random.random() < 0.5:
            cells[top - 5, left + 1 : left + 4] = "="
            cells[top - 6, left + 2] = "o"
        left += length + (random.randint(2, 6) if left < columns - 25 and random.random() < 0.6 else 0)
        height = min(max(height + random.randint(-2, 2), 1), 5)
    cells[:, [0, -1]] = "#"
    cells[6:9, -4:-1] = "#" if walled else " "
    cells[-3, 2] = "P"
    cells[7, -3] = "G"
    world = World()
    world.load_level("\n".join(map("".join, cells)), player={"controller": controller})
    for number, x in enumerate(np.linspace(300, TILE * columns - 400, lifts).tolist()):
        path = {"points": [(x + 150, 100)], "speed": 50 + 7 * number}
        world.add({"size": (48, 8), "position": (x, 120), "movability": "immovable", "path": path})
    for number, x in enumerate(np.linspace(300, TILE * columns - 200, enemies).tolist()):
        world.add({**ENEMY, "position": (x, 40), "controller": {"speed": 40 + 3 * number, "patrol": {"move": (1, 0)}}})
    if doors:
        add_doors(world, doors)
    for x in np.linspace(200, TILE * columns - 500, pits).tolist():
        world.step(0, fill=[{"rect": (x - TILE, TILE * (ROWS - 1), 4 * TILE, 11 * TILE)}])
        world.step(0, erase=[(x, 0, 2 * TILE, TILE * (ROWS + 9))])
    return world


def add_doors(world: World, count: int) -> None:
    """Puts doors across a course, and the key to each somewhere before it."""
    random = Random(0)
    ledges = [body.position for body in world.bodies().values() if body.layer == "coin" and body.position]
    last_x = max(x for x, _ in ledges)
    for number, x in enumerate(np.linspace(last_x / 2, last_x, count).tolist()):
        world.add({"id": f"door{number}", "size": (4, 1000), "position": (x, 0), "movability": "immovable"})
        place = random.choice([place for place in ledges if place[0] < x])
        world.add({**KEY, "position": place, "on_enter": {f"door{number}": {"active": False}}})


def plain_search(world: World) -> Outcome:
    """Breadth first, with six actions. It keeps no plans, and stops once it has touched every target."""
    layers = np.array([body.layer for body in world.bodies().values()])
    batch = Batch([world])
    seen = set[bytes]()
    reached = set[int]()
    wanted = np.isin(layers, ["goal", "coin"])
    while len(reached) < wanted.sum():
        actions = np.tile(np.arange(len(MOVES)), len(batch))
        batch = batch.take(np.repeat(np.arange(len(batch)), len(MOVES)))
        moves = np.stack([MOVES[actions], 0 * actions], axis=1)[:, None]
        events = batch.step(TICKS, move=moves, jump=JUMPS[actions, None], until="hazard")
        reached.update(events.body[wanted[events.body] & ~events.stopped[events.world]].tolist())
        positions = batch.positions[:, 0]
        velocities = batch.velocities[:, 0]
        keys = np.column_stack([positions // GRAIN, velocities[:, 1] // SPEED_GRAIN]) + 0.0
        kept = []
        for row in np.flatnonzero(~events.stopped & (positions[:, 1] < TILE * (ROWS + 2))).tolist():
            if (key := keys[row].tobytes()) not in seen:
                seen.add(key)
                kept.append(row)
        if not kept:
            break
        batch = batch.take(kept)
    return len(reached), len(seen)


def reach(world: World) -> Outcome:
    found = world.reach(avoid="hazard")
    if not found.exhausted:
        raise RuntimeError("the search ran out of states")
    return len(found.reached), found.states


def soft_locks(world: World) -> Outcome:
    found = world.reach(avoid="hazard", soft_locks=True)
    if not found.exhausted:
        raise RuntimeError("the search ran out of states")
    return len(found.soft_locks or ()), found.states


def compare(name: str, world: World, searches: list[Callable[[World], Outcome]], rounds: int) -> None:
    times: list[list[float]] = [[] for _ in searches]
    outcomes = []
    for _ in range(rounds):
        for search, seconds in zip(searches, times, strict=True):
            began = time.process_time()
            outcomes.append(search(world))
            seconds.append(time.process_time() - began)
    for search, seconds, (reached, states) in zip(searches, times, outcomes, strict=False):
        print(f"{name:28}{search.__name__:14}{statistics.median(seconds):8.3f} s{states:10,} states{reached:5} found")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--more", action="store_true")
    parser.add_argument("--soft-locks", action="store_true")
    options = parser.parse_args()
    for search in (reach, plain_search):  # loads the kernels
        search(course(30, walled=False))
    harder = {
        "20 enemies": {"enemies": 20},
        "5 lifts": {"lifts": 5},
        "2 boosts": {"boosts": 2},
        "inertia": {"acceleration": 1500, "deceleration": 1500},
        "5 pits": {"pits": 5},
        "3 doors": {"doors": 3},
        "10 doors": {"doors": 10},
        "2,000 tiles": {"columns": 2000},
    }
    for name, changes in {"200 tiles": {}, **(harder if options.more else {})}.items():
        for walled in (False, True):
            world = course(**{"columns": 200, "walled": walled, **changes})
            searches = [reach] if changes else [reach, plain_search]
            if options.soft_locks and not walled:
                searches.append(soft_locks)
            compare(name + ", walled" * walled, world, searches, options.rounds)


if __name__ == "__main__":
    main()
