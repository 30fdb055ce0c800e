"""A native batch of environments, for `gymnasium.make_vec`."""

from collections.abc import Sequence
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from sweptbox.definitions.environments import Outcome
from sweptbox.errors import Conflict
from sweptbox_gym.backend import RENDER_MODES, Array, Backend, check_reset_options

MODE_NAMES = {key: mode.name.lower() for mode in AutoresetMode for key in (mode, mode.value)}


class SweptboxVectorEnv(VectorEnv[Array, Array, Array]):
    """Gives what a `SyncVectorEnv` of single environments gives, with all worlds stepped in one call."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 60, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self, num_envs: int | None = None, autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP, **options: Any
    ) -> None:
        mode = MODE_NAMES.get(autoreset_mode, autoreset_mode)
        backend = Backend(num_envs=num_envs, autoreset_mode=mode, **options)
        self._backend = backend
        self.batch = backend.batch
        self.num_envs = len(backend.batch)
        self.render_mode = backend.render_mode
        self.metadata = backend.metadata | {"autoreset_mode": AutoresetMode[backend.autoreset_mode.upper()]}
        self.single_observation_space = backend.observation_space
        self.single_action_space = backend.action_space
        self.observation_space = batch_space(backend.observation_space, self.num_envs)
        self.action_space = batch_space(backend.action_space, self.num_envs)
        self._everyone = np.ones(self.num_envs, bool)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Restarts environments. One seed counts up, world by world; the option `level` is one for all, or one each."""
        if len(self.batch) != self.num_envs:
            raise Conflict(
                f"a snapshot of {len(self.batch)} environments was restored; make that many to restore it in"
            )
        chosen = check_reset_options(options, "level", "reset_mask")
        seeds = seed
        if isinstance(seed, Integral):
            agents = len(self.batch.interface.agents)
            seeds = [int(seed) + row // agents for row in range(self.num_envs)]
        level = chosen.get("level")
        mask = chosen.get("reset_mask")
        levels = [level] * self.num_envs if isinstance(level, Integral) else level
        outcome = self.batch.reset(seeds, levels, mask)  # type: ignore[arg-type]
        if isinstance(seed, Integral):
            super().reset(seed=int(seed))
        mask = self._everyone if mask is None else np.asarray(mask, bool)
        return outcome.observations, _infos(self.batch.interface.terms, outcome.terms, outcome.levels * mask, mask)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        outcome = self.batch.step(actions)
        names = self.batch.interface.terms
        finals = _take_finals(names, outcome) if len(outcome.final_levels) else {}
        infos = _infos(names, outcome.terms, outcome.levels, self._everyone) | finals
        return outcome.observations, outcome.rewards, outcome.terminated, outcome.truncated, infos

    def render(self) -> tuple[Any, ...]:
        return tuple(map(self._backend.render, range(self.num_envs)))

    def close_extras(self, **keywords: Any) -> None:
        if hasattr(self, "batch"):  # Gymnasium 1.2 also closes one whose options were refused
            self.batch.close()


@cache
def _with_masks(names: tuple[str, ...]) -> tuple[str, ...]:
    return *names, *(f"_{name}" for name in names)


def _infos(names: tuple[str, ...], terms: Array, levels: Array, mask: Array) -> dict[str, Any]:
    """Builds a batch's `info`. Beside each key stands a mask of the environments that have it."""
    has_terms, has_level, has_success, *has_term = mask[None].repeat(3 + len(names), axis=0)
    named = dict(zip(_with_masks(names), (*terms.T, *has_term), strict=True))
    infos = {"terms": named, "_terms": has_terms, "level": levels, "_level": has_level}
    if "goal" in named:
        infos["is_success"] = named["goal"] > 0
        infos["_is_success"] = has_success
    return infos


def _take_finals(names: tuple[str, ...], outcome: Outcome) -> dict[str, Any]:
    """Moves what belongs to the ended episodes out of the outcome, which then describes their restarts."""
    ended = outcome.terminated | outcome.truncated
    rows = np.flatnonzero(ended)
    observations = np.full(len(ended), None)
    terms = np.zeros(outcome.terms.shape)
    levels = np.zeros_like(outcome.levels)
    terms[rows] = outcome.terms[rows]
    levels[rows] = outcome.final_levels
    outcome.terms[rows] = 0
    for row, observation in zip(rows.tolist(), outcome.final_observations, strict=True):
        observations[row] = observation
    final_info = _infos(names, terms, levels, ended)
    return {"final_obs": observations, "_final_obs": ended, "final_info": final_info, "_final_info": ended.copy()}
