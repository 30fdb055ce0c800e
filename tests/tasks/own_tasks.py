"""Tasks for the tests to write and to serve."""

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete

from sweptbox import World
from sweptbox_gym import Task


class Race(Task):
    """Two runners, listed in the other order than their worlds have them, and a count that only the task keeps."""

    agents = ("hare", "tortoise")
    terms = ("goal",)
    action_space = Discrete(3, start=-1)
    observation_space = Box(-np.inf, np.inf, (3,), np.float32)
    max_episode_steps = 12

    def worlds(self):
        worlds = [World(gravity=(0, 0), dt=0.1) for _ in range(2)]
        for world, length in zip(worlds, (4, 6), strict=True):
            runner = {"radius": 0.4, "mask": [], "controller": {"speed": 10}}
            world.add(runner | {"id": "tortoise"}, runner | {"id": "hare", "position": (0, 1)})
            world.add({"id": "tape", "size": (1, 9), "position": (length, 0), "trigger": True, "once": True})
        return worlds

    def prepare(self, batch):
        self.effort = np.zeros((len(batch), 2))

    def reset(self, batch, where, random):
        self.effort[where] = 0
        batch.set("hare", where=where, speed=random.uniform(10, 20))

    def act(self, batch, actions):
        self.effort += np.abs(actions)
        return {"move": np.stack([actions, 0 * actions], axis=-1)}

    def judge(self, batch, events):
        won = np.column_stack([batch.touched(events, "tape", id) for id in self.agents])
        return won - 0.01 * self.effort, won.any(axis=1), {"goal": won}

    def observe(self, batch):
        places = batch.get(self.agents)[..., 0]
        return np.stack([places, batch.get(["tape"])[..., 0] - places, self.effort], axis=-1)


class Hunt(Task):
    """Two teams on a line, with every optional hook. In each step an agent is terminated with the chance `risk`."""

    agents = {"wolves": ("wolf",), "sheep": ("ewe", "ram")}  # noqa: RUF012
    ids = ("wolf", "ewe", "ram")
    terms = ("goal",)
    action_space = {"wolves": MultiDiscrete([3, 2]), "sheep": Discrete(3)}  # noqa: RUF012
    observation_space = {  # noqa: RUF012
        "wolves": Dict(flock=Box(-99, 99, (2,)), own=Dict(x=Box(-99, 99, (1,)), howls=Discrete(99))),
        "sheep": Box(-99, 99, (1,)),
    }
    state_space = Dict(places=Box(-99, 99, (3,)), luck=Box(0, 1, (1,)))
    max_episode_steps = 8

    def __init__(self, risk=0.2, start=(1, 0)):
        self.risk = risk
        self.start = start
        self.howls = None

    def worlds(self):
        world = World(gravity=(0, 0), dt=0.1)
        for id in self.ids:
            world.add({"id": id, "radius": 0.4, "mask": [], "position": self.start, "controller": {"speed": 10}})
        return [world]

    def prepare(self, batch):
        self.howls = np.zeros((len(batch), 1), int)

    def reset(self, batch, where, random):
        self.howls[where] = 0
        batch.set("wolf", where=where, position=random.uniform((-5, 0), (5, 0)))

    def act(self, batch, actions):
        self.howls += actions["wolves"][..., 1]
        along = np.hstack([actions["wolves"][..., 0], actions["sheep"]]) - 1
        return {"move": np.stack([along, 0 * along], axis=-1)}

    def judge(self, batch, events):
        ended = self.random.random((len(batch), 3)) < self.risk
        return np.ones(ended.shape), ended, {"goal": ended}

    def observe(self, batch):
        x = batch.get(self.ids)[..., 0]
        return {
            "wolves": {"flock": x[:, None, 1:], "own": {"x": x[:, :1, None], "howls": self.howls}},
            "sheep": x[:, 1:, None],
        }

    def action_mask(self, batch):
        """The wolf howls only once, and a sheep cannot go left of zero."""
        wolves = np.ones((len(batch), 1, 5), bool)
        wolves[..., 4] = self.howls == 0
        sheep = np.ones((len(batch), 2, 3), bool)
        sheep[..., 0] = batch.get(self.ids[1:])[..., 0] > 0.5
        return {"wolves": wolves, "sheep": sheep}

    def info(self, batch):
        return {"place": batch.get(self.ids), "dice": {"face": self.random.integers(1, 7, (len(batch), 3))}}

    def state(self, batch):
        return {"places": batch.get(self.ids)[..., 0], "luck": self.random.random((len(batch), 1))}


class Forage(Hunt):
    """The same with one team, whose actions and observations are nested."""

    agents = Hunt.ids
    action_space = Dict(walk=Discrete(3), more=Dict(howl=Discrete(2), effort=Box(0, 1, (1,))))
    observation_space = Dict(own=Dict(x=Box(-99, 99, (1,))), howls=Discrete(99))

    def act(self, batch, actions):
        self.howls += actions["more"]["howl"].sum(axis=1, keepdims=True)
        along = (actions["walk"][..., None] - 1) * actions["more"]["effort"]
        return {"move": along * (1, 0)}

    def observe(self, batch):
        return {"own": {"x": batch.get(self.ids)[..., :1]}, "howls": self.howls.repeat(3, axis=1)}

    def action_mask(self, batch):
        howl = np.ones((len(batch), 3, 2))
        howl[..., 1] = self.howls == 0
        return {"walk": np.ones((len(batch), 3, 3)), "more": {"howl": howl}}
