"""Gymnasium environments, in process or on a server. Importing this registers them."""

from typing import get_args

import gymnasium

from sweptbox.definitions.environments import EnvironmentOptions, Task
from sweptbox_gym.replay import save_gif
from sweptbox_gym.single import SweptboxEnv
from sweptbox_gym.vector import SweptboxVectorEnv

__all__ = ["SweptboxEnv", "SweptboxVectorEnv", "save_gif"]

for task in get_args(Task):
    gymnasium.register(
        task,
        entry_point="sweptbox_gym:SweptboxEnv",
        vector_entry_point="sweptbox_gym:SweptboxVectorEnv",
        max_episode_steps=EnvironmentOptions().max_episode_steps,
        kwargs={"task": task},
    )
