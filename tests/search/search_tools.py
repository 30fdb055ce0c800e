"""Levels to search, and checks of plans that use only the public verbs."""

import random
import tracemalloc

import numpy as np

from sweptbox import Batch, World

FLOOR = [0, 0, 400, 16]
WALLS = [[-16, -300, 16, 316], [400, -300, 16, 316]]
TRIGGER = {"trigger": True, "mask": "player"}
GOAL, COIN, HAZARD = ({**TRIGGER, "layer": layer} for layer in ("goal", "coin", "hazard"))
LADDER = {**TRIGGER, "zone": {"gravity_scale": 0, "grab": True}}
WATER = {**TRIGGER, "zone": {"gravity_scale": 0.3, "damping": 0.1}}
ENEMY = {"size": (14, 14), "layer": "hazard", "mask": ["level", "player"], "trigger": True, "movability": "movable"}


def grid(text, settings=None, **options):
    world = World(**settings or {})
    world.load_level(text.strip("\n"), **options)
    return world


def built(rects, *bodies, at=(20, -19), settings=None, player=None, **controller):
    """A level of rects, whose player stands on a floor at a height of 0."""
    solids = [rect if isinstance(rect, dict) else {"rect": rect} for rect in rects]
    world = World(**settings or {})
    world.load_level(solids=solids, bodies=bodies, player={"position": at, "controller": controller, **(player or {})})
    return world


def goal(*position, size=(16, 16)):
    return {**GOAL, "id": "goal", "position": position, "size": size}


def walker(x, speed=60, **fields):
    return {**ENEMY, "position": (x, -7), "controller": {"speed": speed, "patrol": {"move": (1, 0)}}, **fields}


def ferry(start, end, speed, **fields):
    path = {"points": [end], "speed": speed}
    return {"size": (48, 8), "position": start, "movability": "immovable", "path": path, **fields}


def touched(state, body="player"):
    """The ids that a body touched in a step or a plan."""
    return {
        event.other if event.body == body else event.body for event in state.events if body in (event.body, event.other)
    }


def search(world, targets=("goal", "coin"), **options):
    """Searches, and checks that the world is as it was and that each plan does what it claims."""
    before = world.hash()
    bodies = world.bodies()
    found = world.reach("player", targets, ["hazard"], **options)
    assert world.hash() == before
    for id, state in zip(found.reached, world.rollout(list(found.reached.values())), strict=True):
        assert any(
            {id, "player"} == {event.body, event.other} and event.tick == state.tick for event in state.events
        ), id
        assert not [other for other in touched(state) if other and bodies[other].layer == "hazard"], id
    return found


def finishes(world, **options):
    found = search(world, **options)
    assert found.exhausted
    return "goal" in found.reached


def soft_locks(world, targets=("goal", "coin"), **options):
    """Returns their positions, having checked that each plan ends there and has not ended the run."""
    found = search(world, targets, soft_locks=True, **options)
    assert found.exhausted
    bodies = world.bodies()
    endings = {"hazard", "goal"} if "goal" in targets else {"hazard"}
    for lock in found.soft_locks:
        (end,) = world.rollout([lock.plan])
        assert end.bodies["player"].position == lock.position
        assert not [id for id in touched(end) if id and bodies[id].layer in endings]
        assert not [event for event in end.events if (event.type, event.body) == ("crush", "player")]
    return [lock.position for lock in found.soft_locks]


def peak_memory(running):
    """Runs a `Search` to its end, and returns the most bytes that it held."""
    tracemalloc.start()
    try:
        running.advance(10**9)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def buttons(plan):
    return {name for move in plan for name in move["inputs"]["player"]} - {"move"}


CONTROLLERS = {
    "boost": {"boosts": 1},
    "wall jump": {"wall_jump": (250, 500)},
    "inertia": {"acceleration": 900, "deceleration": 900},
}
KINDS = ["plain", *CONTROLLERS, "top-down", "lift", "enemy", "zones", "bricks", "crate"]


def scattered(kind, seed, columns=28, rows=16, specks=150):
    """A random level, strewn with tiny coins that show how far a player got."""
    chance = random.Random(seed)
    is_flat = kind == "top-down"
    cells = [["#", *" " * (columns - 2), "#"] for _ in range(rows)]
    cells[-1] = ["#" if is_flat or x < 5 or chance.random() < 0.8 else " " for x in range(columns)]
    cells[0] = ["#"] * columns if is_flat else cells[0]
    for _ in range(columns * rows // 30):
        x = chance.randrange(4, columns - 1)
        y = chance.randrange(1, rows - 1)
        mark = chance.choice("####==^/\\")
        across, down = (1, 0) if mark == "=" or chance.random() < 0.6 else (0, 1)
        for step in range(chance.randint(2, 7) if mark in "#=" else 1):
            cells[min(y + step * down, rows - 2)][min(x + step * across, columns - 2)] = mark
    cells[-2][2] = "P"
    player = {"controller": CONTROLLERS.get(kind, {}), **({"size": (12, 14)} if is_flat or seed % 2 else {})}
    world = grid("\n".join(map("".join, cells)), {"gravity": (0, 0)} if is_flat else {}, player=player)

    def place():
        return chance.uniform(80, 16 * columns - 30), chance.uniform(40, 16 * rows - 30)

    lift = {"size": (40, 8), "movability": "immovable", "path": {"points": [place()], "speed": 70}}
    extras = {
        "lift": [lift, {**lift, "one_way": True}],
        "enemy": [walker(0), walker(0, speed=45)],
        "zones": [{**LADDER, "size": (16, 100)}, {**WATER, "size": (60, 60)}],
        "bricks": [{"size": (32, 16), "once": True, "movability": "immovable"}] * 4,
        "crate": [{"size": (24, 24)}],
    }
    world.add(*({**body, "position": place()} for body in extras.get(kind, ())))
    positions = [(chance.uniform(0, 16 * columns), chance.uniform(-20, 16 * rows)) for _ in range(specks)]
    world.add_many({**COIN, "size": (4, 4)}, positions)
    return world


def wired(seed):
    """A random level with no hazards, in which switches act on doors, lifts, a crate, a patrol and the player."""
    chance = random.Random(seed)
    world = scattered(chance.choice(["plain", "plain", "top-down"]), seed, columns=16, rows=12, specks=60)
    world.step(0, remove=[id for id, body in world.bodies().items() if body.layer == "hazard"])

    def place():
        return chance.uniform(60, 230), chance.uniform(60, 170)

    def maybe(**fields):
        return {name: value for name, value in fields.items() if chance.random() < 0.4}

    solid = {"movability": "immovable"}
    things = {
        "door": {**solid, "size": (6, 120)},
        "ledge": {**solid, "size": (50, 6), **maybe(lifetime=1.5, one_way=True)},
        "lift": {**solid, "size": (40, 6), "path": {"points": [place()], "speed": 70}},
        "crate": {"size": (16, 16)},
        "guard": {"size": (8, 8), "mask": "level", "controller": {"speed": 50, "patrol": {"move": (1, 0)}}},
    }
    ids = chance.sample(sorted(things), 2)
    world.add(*({**things[id], "id": id, "position": place(), **maybe(active=False)} for id in ids))
    for _ in range(3):
        changes = [{"active": True}, {"active": False}, {"position": place()}]
        effects = {chance.choice(ids): chance.choice(changes)}
        effects |= maybe(
            **{"$other": chance.choice([{"velocity": (None, -800)}, {"position": place()}, {"boosts": 1}])}
        )
        switch = {"trigger": True, "size": (20, 20), "position": place(), "mask": chance.choice(["player", "*"])}
        switch |= maybe(once=True) | (maybe(parent=chance.choice(ids)) if chance.random() < 0.5 else {})
        if "parent" in switch:
            del switch["position"]
        world.add({**switch, chance.choice(["on_enter", "on_enter", "on_exit"]): effects})
    return world


def random_play(world, seed, players=100, steps=200):
    """The coins that random inputs touch, before they touch a hazard."""
    chance = np.random.default_rng(seed)
    batch = Batch([world] * players)
    coins = set()
    ids = np.array(world.ids)
    layers = np.array([body.layer for body in world.bodies().values()])
    moves = np.zeros((players, 1, world.settings.dimensions))
    agent = world.ids.index("player")
    odds = {"jump": 0.2, "boost": 0.02, "cut_jump": 0.04, "drop": 0.03}
    for _ in range(steps):
        turning = chance.random(players) < 0.25
        moves[turning] = chance.integers(-1, 2, moves[turning].shape)
        pressed = {name: chance.random((players, 1)) < odd for name, odd in odds.items()}
        events = batch.step(int(chance.integers(1, 4)), move=moves, **pressed)
        met = (events.other == agent) & (events.type == "enter")
        hurt = np.isin(np.arange(players), events.world[met & (layers[events.body] == "hazard")])
        coins.update(ids[events.body[met & (layers[events.body] == "coin") & ~hurt[events.world]]].tolist())
        batch.reset(hurt | (np.abs(batch.velocities[:, agent]).max(axis=1) >= world.settings.max_fall_speed))
    return coins
