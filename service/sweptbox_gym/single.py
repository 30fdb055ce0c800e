"""One environment, for `gymnasium.make`."""

from typing import Any

import gymnasium
import numpy as np

from sweptbox.definitions.environments import Outcome
from sweptbox_gym.backend import RENDER_MODES, Array, Backend, check_options, info_of


class SweptboxEnv(gymnasium.Env[Array, np.int64]):
    """A Gymnasium environment. It never truncates by itself: `gymnasium.make` wraps it in a `TimeLimit`."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 60}  # noqa: RUF012

    def __init__(self, task: str = "Platformer-v0", render_mode: str | None = None, **options: Any) -> None:
        self._backend = backend = Backend(
            task=task, render_mode=render_mode, num_envs=1, autoreset_mode="disabled", max_episode_steps=-1, **options
        )
        self.batch, self.metadata, self.render_mode = backend.batch, backend.metadata, render_mode
        self.observation_space, self.action_space = backend.observation_space, backend.action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Starts an episode. `options={"level": n}` chooses the level of this episode and the later ones."""
        level = check_options(options, "level").get("level")
        outcome = self.batch.reset([seed], None if level is None else [level])
        super().reset(seed=None if seed is None else int(seed))
        return outcome.observations[0], _info(outcome)

    def step(self, action: int | np.int64) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        outcome = self.batch.step(np.array([action]))
        return outcome.observations[0], outcome.rewards.item(), outcome.terminated.item(), False, _info(outcome)

    def render(self) -> Any:
        return self._backend.render(0)

    def close(self) -> None:
        self.batch.close()


def _info(outcome: Outcome) -> dict[str, Any]:
    return info_of(outcome.terms[0].tolist(), outcome.levels.item())
