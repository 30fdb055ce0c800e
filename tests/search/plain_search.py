"""A plain search on a `Batch`, and small random levels, to compare `reach` with. It shares none of its code."""

import random
from collections import namedtuple

import numpy as np

from search.search_tools import grid
from sweptbox import Batch

TICKS = 2  # for each action
States = namedtuple("States", "positions standing edges winners")
PLAYER = {"size": (12, 12), "controller": {"speed": 120, "jump_height": 36}}


def cave(seed, top_down=False, columns=14, rows=11, **legend):
    """A closed level of random walls and ledges, with a player, a goal, and each mark of the legend once."""
    chance = random.Random(seed)
    cells = np.full((rows, columns), "#")
    cells[1:-1, 1:-1] = " "
    for _ in range(columns * rows // 14):
        x = chance.randrange(1, columns - 1)
        y = chance.randrange(3, rows - 1)
        if chance.random() < 0.5:
            cells[y : y + chance.randint(2, 6), x] = "#"
        else:
            cells[y, x : min(x + chance.randint(2, 5), columns - 1)] = chance.choice("##=")
    floors = [(y, x) for y, x in np.argwhere(cells == " ").tolist() if top_down or cells[y + 1, x] in "#="]
    start = chance.choice(floors[: len(floors) // 3])
    floors.remove(start)
    cells[start[0], start[1]] = "P"
    for mark, (y, x) in zip(["G", *legend], chance.sample(floors, 1 + len(legend)), strict=True):
        cells[y, x] = mark
    settings = {"gravity": (0, 0)} if top_down else {}
    return grid("\n".join(map("".join, cells)), settings, player=PLAYER, legend=legend)


def puzzle(seed, top_down=False):
    """A cave with two doors across it, random switches for those, a spring and a portal. Gives also what can change."""
    chance = random.Random(seed)
    world = cave(seed, top_down, columns=11, rows=8, a="coin", b="coin", c="coin", d="coin", e="coin")
    *places, spring, portal = [body.position for body in world.bodies().values() if body.layer == "coin"]
    world.step(0, remove=[id for id, body in world.bodies().items() if body.layer == "coin"])
    doors = ["left", "right"]
    for id, x in zip(doors, (64, 112), strict=True):
        door = {"id": id, "size": (4, 128), "position": (x, 64), "movability": "immovable"}
        world.add({**door, "active": chance.random() < 0.7})
    pad = {"trigger": True, "mask": "player", "size": (10, 10)}
    switches = [f"switch{number}" for number in range(len(places))]
    for id, place in zip(switches, places, strict=True):
        effects = {door: {"active": chance.random() < 0.3} for door in chance.sample(doors, chance.randint(1, 2))}
        spends = {"$self": {"active": False}} if chance.random() < 0.5 else {}
        world.add({**pad, "id": id, "position": place, "on_enter": effects | spends})
    if not top_down:
        world.add({**pad, "position": spring, "on_enter": {"$other": {"velocity": (None, -600)}}})
    world.add({**pad, "position": portal, "on_enter": {"$other": {"position": "switch0"}}})
    return world, doors + switches


def explore(world, watched=()):
    """Tries every action from every state, to the nearest 2 units, and with the `watched` bodies on or off.

    Returns the player's positions, where it stands still, the edges between the states, and those that touch the goal.
    """
    top_down = not any(world.settings.gravity)
    if top_down:
        inputs = [(0, 0, 0, 0), (1, 0, 0, 0), (-1, 0, 0, 0), (0, 1, 0, 0), (0, -1, 0, 0), (0, 1, 0, 1)]
    else:
        inputs = [(0, 0, 0, 1), *((across, 0, jump, 0) for across in (0, 1, -1) for jump in (0, 1))]
    moves, jumps, drops = np.split(np.array(inputs), [2, 3], axis=1)
    player = world.ids.index("player")
    batch = Batch([world])
    numbers = {}
    positions = [world.body("player").position]
    standing = [False]
    edges = []
    winners = set()
    frontier = [0]
    while frontier:
        sources = np.repeat(frontier, len(moves)).tolist()
        actions = np.tile(np.arange(len(moves)), len(frontier))
        batch = batch.take(np.repeat(np.arange(len(frontier)), len(moves)))
        events = batch.step(
            TICKS, move=moves[actions, None], jump=jumps[actions] == 1, drop=drops[actions] == 1, until="goal"
        )
        now = batch.positions[:, player]
        rising = batch.velocities[:, player, 1] * (not top_down)
        switches = [batch.get(id, "active") for id in watched]
        keys = np.column_stack([np.round(now / 2), np.round(rising / 10), *switches]) + 0.0
        kept = []
        frontier = []
        for row, source in enumerate(sources):
            if events.stopped[row]:
                winners.add(source)
                continue
            number = numbers.setdefault(keys[row].tobytes(), len(positions))
            edges.append((source, number))
            if number == len(positions):
                positions.append(now[row].tolist())
                standing.append(rising[row] == 0)
                kept.append(row)
                frontier.append(number)
        batch = batch.take(kept or [0])
    return States(np.array(positions), np.array(standing), edges, winners)


def doomed_footholds(world, watched=()):
    """Returns whether the goal can be reached, and the positions at which the player can stand with no way to it."""
    positions, standing, edges, winners = explore(world, watched)
    sources = {}
    for source, number in edges:
        sources.setdefault(number, []).append(source)
    safe = np.zeros(len(positions), bool)
    waiting = list(winners)
    for number in waiting:
        if not safe[number]:
            safe[number] = True
            waiting += sources.get(number, [])
    return bool(winners), positions[standing & ~safe]
