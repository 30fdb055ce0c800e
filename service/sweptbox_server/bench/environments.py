"""Random play in a batch of Gymnasium environments, through `make_vec` as a trainer does it."""

import hashlib
from typing import Any

import numpy as np

from sweptbox.errors import SweptboxError
from sweptbox_server.bench.scenes import SEED
from sweptbox_server.bench.timing import Workload, require

PLATFORMER = "sweptbox_gym:Platformer-v0"
STEPS = 400


class RandomPlay(Workload):
    """Steps environments with actions that are drawn beforehand. Episodes end and restart inside the timed part."""

    unit = "steps"

    def __init__(self, id: str = PLATFORMER, count: int = 1024, **options: Any) -> None:
        try:
            import gymnasium
        except ImportError:
            raise SweptboxError("it needs Gymnasium: pip install gymnasium") from None
        self.envs = gymnasium.make_vec(id, count, vectorization_mode="vector_entry_point", **options)
        self.one_core = not options.get("url") and options.get("threads", 1) == 1
        self.envs.action_space.seed(SEED)
        self.actions = [self.envs.action_space.sample() for _ in range(STEPS)]

    def prepare(self) -> None:
        self.first, _ = self.envs.reset(seed=SEED)

    def run(self) -> int:
        self.history = []
        for actions in self.actions:
            self.observations, rewards, terminated, _, _ = self.envs.step(actions)
            self.history.append((rewards, terminated))
        return STEPS * self.envs.num_envs

    def check(self) -> None:
        rewards, terminated = np.array(self.history).swapaxes(0, 1)
        require(self.observations in self.envs.observation_space, "an observation is outside its space")
        require(np.isfinite(rewards).all(), "a reward is not finite")
        require((self.observations != self.first).any(axis=1).mean() > 0.8, "many environments never moved")
        require(terminated[:-1].any(), "no episode ended, so no reset was timed")

    def digest(self) -> str:
        """Returns a hash that is equal for two runs that gave the same bits."""
        return hashlib.sha256(np.array(self.history).tobytes() + self.observations.tobytes()).hexdigest()

    def close(self) -> None:
        self.envs.close()
