"""Valid scenes that are as hard as can be, under a cap on memory and on time."""

import math
import random

import psutil
import pytest

from servers import serving
from sweptbox.definitions.values import MIN_SIZE
from sweptbox_client import Client

MORE_MEMORY = 2 * 2**30
SECONDS = 60
FAR = 1e9
SAMPLE, CORE = 50, 0.999  # movers, and the share of each that must be free
chance = random.Random(0)
CROWD = [{"radius": 4, "position": (chance.uniform(0, 1300), chance.uniform(0, 1300))} for _ in range(10_000)]
CORNERS = {"solids": [{"rect": (x, y, 16, 16)} for x in (-FAR, 0, FAR - 16) for y in (-FAR, 2000, FAR - 16)]}
FLOOR = {"solids": [{"rect": (-FAR / 2, 8, FAR, 16)}]}
TILES = "\n".join("".join(chance.choices("#   ", k=300)) for _ in range(300))

SCENES = {
    "spheres at one point": {"bodies": [{"radius": 4}] * 10_000},
    "boxes at one point, on a floor": {"bodies": [{"size": (16, 16)}] * 10_000, "level": FLOOR},
    "growing spheres at one point": {"bodies": [{"radius": 1 + n / 100} for n in range(10_000)]},
    "immovables and one body at one point": {
        "bodies": [{"size": (8, 8), "movability": "immovable"}] * 10_000 + [{"radius": 4}]
    },
    "triggers and one body at one point": {"bodies": [{"radius": 4, "trigger": True}] * 10_000 + [{"radius": 4}]},
    "one huge body in a crowd": {"bodies": [*CROWD, {"radius": 1e6}]},
    "one huge platform in a crowd": {
        "bodies": [*CROWD, {"size": (FAR, 100), "movability": "immovable", "velocity": (5, -50)}]
    },
    "solids 1e9 apart": {"bodies": CROWD, "level": CORNERS},
    "bodies 1e9 apart": {"bodies": CROWD + [{"radius": 1, "position": (x, x)} for x in (-FAR, FAR)]},
    "a crowd at 1e9 a second": {"bodies": [body | {"velocity": (FAR, 0)} for body in CROWD], "level": CORNERS},
    "a huge body buried in tiles": {"bodies": [{"size": (2000, 2000), "position": (2400, 2400)}], "level": TILES},
    "a huge ball buried in tiles": {"bodies": [{"radius": 700, "position": (2400, 2400)}], "level": TILES},
    "a tiny body, fast, in tiles": {
        "bodies": [{"radius": 1e-6, "position": (2400, 2400), "velocity": (FAR, FAR / 3), "response": "bounce"}],
        "level": TILES,
    },
}


@pytest.fixture
def capped():
    with serving() as server, Client(server.url, timeout=SECONDS) as client:
        process = psutil.Process(server.process.pid)
        process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + MORE_MEMORY,) * 2)
        yield client
        server.process.kill()


def sunken_movers(world, state):
    """Those of a sample that are in a solid by more than rounding, without being crushed."""
    bodies = world.bodies()
    crushed = {event.body for event in state.events if event.type == "crush"}
    solids = {None} | {id for id, body in bodies.items() if body.movability == "immovable" and not body.trigger}
    movers = [body for id, body in bodies.items() if body.movability != "immovable" and body.active]
    sample = [body for body in movers[:: 1 + len(movers) // SAMPLE] if body.id not in crushed]
    cores = [
        {"radius": max(body.radius * CORE, MIN_SIZE)} if body.radius else {"size": [side * CORE for side in body.size]}
        for body in sample
    ]
    asked = [{"type": "overlap", "position": body.position, **core} for body, core in zip(sample, cores, strict=True)]
    answers = world.query(*asked) if asked else []
    return [body.id for body, hits in zip(sample, answers, strict=True) if any(hit.body in solids for hit in hits)]


@pytest.mark.parametrize("scene", SCENES)
def test_a_hostile_scene_steps_and_answers_long_rays(capped, scene):
    world = capped.create_world(**SCENES[scene])
    state = world.step(10)
    assert state.tick == 10
    assert all(math.isfinite(part) for body in state.bodies.values() for part in body.position + body.velocity)
    assert sunken_movers(world, state) == []
    rays = [{"type": "ray", "from": (-FAR, n * 1e6), "to": (FAR, -n * 1e6)} for n in range(-500, 500)]
    assert len(world.query(*rays)) == len(rays)
    assert len(world.query({"type": "nearest", "position": (FAR, 0)})[0]) == 1
