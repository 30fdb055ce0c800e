"""Recorded matches, and ways to damage their replays."""

import numpy as np
import orjson

from servers import ROOM
from sweptbox import Body, Controller, Input, World
from sweptbox.definitions.limits import LOCAL_LIMITS
from sweptbox.definitions.queries import Ray
from sweptbox.storage.envelope import REPLAY

RIGHT = {"player": {"move": (1, 0)}}


def room(**options):
    world = World(**options)
    world.load_level(ROOM)
    world.record()
    return world


def make_every_change(world):
    """Returns the states of the steps."""
    early = world.snapshot()
    states = [world.step(inputs={"player": Input(move=(1, 0))}), world.step(elapsed=0.105, select={"changed": True})]
    world.add(Body(id="pet", radius=2, position=(60, 30), data={"a": [1]}), {"size": (4, 4), "position": (90, 30)})
    world.add_many(Body(radius=1), np.float32([[30.1, 30], [40, 30]]), [[9, 0], [-9, 0]])
    world.add_many({"radius": 1}, [])
    world.update("player", position=np.array([50.5, 40]), controller=Controller(speed=np.float64(90)))
    states.append(world.step(9, queries=[Ray(start=(40, 20), end=(40, 200))], until="coin", hash=True))
    world.edit_level(erase=[(0, 16, 16, 16)])
    world.checkpoint()
    world.remove("pet")
    states.append(world.step(0, erase=[(48, 80, 16, 16)], fill=[{"rect": (96, 48, 16, 8), "one_way": True}], select=()))
    states.append(world.step(20, remove=["pet"], inputs={"player": {"move": None, "jump": True}}, missing="skip"))
    world.reset()
    states.append(world.step(5, add=[{"radius": 1, "position": (20, 20)}], update={"body_2": {"radius": 3}}))
    world.restore(early)
    states.append(world.step(12, inputs=RIGHT, expect_tick=0))
    world.load_level("#    #\n#  P #\n######")
    states.append(world.step(4))
    world.update("player", gravity_scale=-1)
    return states


def rewritten(data, old, new):
    _, content = REPLAY.unwrap(data, LOCAL_LIMITS)
    assert old in content
    return REPLAY.wrap(content.replace(old, new, 1))


def with_other_physics(data):
    physics = orjson.loads(REPLAY.unwrap(data, LOCAL_LIMITS)[1].partition(b"\n")[0])["physics"]
    return rewritten(data, physics.encode(), b"0" * len(physics))


def short_match():
    world = room()
    world.step(10)
    world.step(3, inputs={"player": {"move": (0.25, 0)}})
    world.step(4, remove=["goal"])
    world.add({"id": "sign", "radius": 77, "trigger": True})
    return world.replay()
