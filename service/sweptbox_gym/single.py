"""One environment, for `gymnasium.make`."""

from typing import Any

import gymnasium
import numpy as np

from sweptbox.definitions.environments import Outcome
from sweptbox.errors import InvalidInput
from sweptbox.tasks.task import Task
from sweptbox_gym.backend import RENDER_MODES, Array, Backend, check_reset_options, make_info


class SweptboxEnv(gymnasium.Env[Array, Any]):
    """A Gymnasium environment. Of an id, it never truncates by itself: `gymnasium.make` wraps it in a `TimeLimit`."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 60}  # noqa: RUF012

    def __init__(self, task: Task | str = "Platformer-v0", render_mode: str | None = None, **options: Any) -> None:
        if isinstance(task, str):
            options.setdefault("max_episode_steps", -1)
        backend = Backend(task=task, render_mode=render_mode, num_envs=None, autoreset_mode="disabled", **options)
        self._backend = backend
        self.batch = backend.batch
        self.metadata = backend.metadata
        self.render_mode = render_mode
        self.observation_space = backend.observation_space
        self.action_space = backend.action_space
        agents = len(self.batch)
        if agents > 1:
            self.close()
            raise InvalidInput(f"task: {backend.name} has {agents} agents; use make_vec or parallel_env")

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Starts an episode. `options={"level": n}` chooses the level of this episode and the later ones."""
        level = check_reset_options(options, "level").get("level")
        outcome = self.batch.reset([seed], None if level is None else [level])
        super().reset(seed=None if seed is None else int(seed))
        return outcome.observations[0], self._info(outcome)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        outcome = self.batch.step(np.array([action]))
        reward = outcome.rewards.item()
        terminated = outcome.terminated.item()
        truncated = outcome.truncated.item()
        return outcome.observations[0], reward, terminated, truncated, self._info(outcome)

    def render(self) -> Any:
        return self._backend.render(0)

    def close(self) -> None:
        self.batch.close()

    def _info(self, outcome: Outcome) -> dict[str, Any]:
        return make_info(self.batch.interface.terms, outcome.terms[0].tolist(), outcome.levels.item())
