"""Tasks for the tests to write and to serve."""

import numpy as np
from gymnasium.spaces import Box, Discrete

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
