"""A native batch of environments for Stable-Baselines3."""

from collections.abc import Sequence
from functools import partial
from time import perf_counter
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from sweptbox.errors import InvalidInput
from sweptbox.tasks.task import Task
from sweptbox_gym.backend import Array, Backend, check_reset_options, make_info


class SweptboxVecEnv(VecEnv):
    """A `VecEnv` with the options of `make_vec`, except `autoreset_mode`. It keeps a `Monitor`'s statistics."""

    def __init__(self, task: Task | str = "Platformer-v0", num_envs: int | None = None, **options: Any) -> None:
        backend = Backend(task=task, num_envs=num_envs, autoreset_mode="same_step", **options)
        self._backend = backend
        self.batch = backend.batch
        self.render_mode = backend.render_mode
        num_envs = len(backend.batch)
        super().__init__(num_envs, backend.observation_space, backend.action_space)
        self.metadata = backend.metadata
        self._returns = np.zeros(num_envs)
        self._lengths = np.zeros(num_envs, np.int64)
        self._began = perf_counter()

    def reset(self) -> Array:
        """Restarts with what `seed` and `set_options` were given. If any environment gets a `level`, all must."""
        levels: list[Any] = [check_reset_options(options, "level").get("level") for options in self._options]
        outcome = self.batch.reset(self._seeds, None if set(levels) == {None} else levels)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        self.reset_infos = list(
            map(partial(make_info, self.batch.interface.terms), outcome.terms.tolist(), outcome.levels.tolist())
        )
        return outcome.observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        outcome = self.batch.step(self._actions)
        names = self.batch.interface.terms
        ended = outcome.terminated | outcome.truncated
        infos = []
        self._returns += outcome.rewards
        self._lengths += 1
        cut_short = (outcome.truncated & ~outcome.terminated).tolist()
        for terms, level, truncated in zip(outcome.terms.tolist(), outcome.levels.tolist(), cut_short, strict=True):
            infos.append(make_info(names, terms, level) | {"TimeLimit.truncated": truncated})
        finals = zip(np.flatnonzero(ended), outcome.final_observations, outcome.final_levels.tolist(), strict=True)
        for row, observation, level in finals:
            self.reset_infos[row] = make_info(names, [0.0] * len(names), infos[row]["level"])
            episode = {
                "r": self._returns[row].item(),
                "l": self._lengths[row].item(),
                "t": perf_counter() - self._began,
            }
            infos[row] |= {"level": level, "terminal_observation": observation, "episode": episode}
        self._returns[ended] = self._lengths[ended] = 0
        return outcome.observations, outcome.rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.batch.close()

    def get_images(self) -> Sequence[Array | None]:
        return [np.array(self.batch.picture(index)) for index in range(self.num_envs)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise InvalidInput(f"{attr_name}: the environments of a batch have no attributes to set; pass options instead")

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        if method_name != "render":
            raise InvalidInput(f"{method_name}: the environments of a batch have only the method render")
        return list(map(self._backend.render, self._get_indices(indices)))

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        """Claims a `Monitor`, which tells `evaluate_policy` that infos hold episode statistics."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]
