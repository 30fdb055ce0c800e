"""One world of a task, for PettingZoo's parallel API."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium.spaces import Space
from pettingzoo import ParallelEnv

from sweptbox.definitions.environments import Outcome
from sweptbox.errors import Conflict, InvalidInput
from sweptbox.tasks.task import Task
from sweptbox_gym.backend import Array, Backend, make_info


class SweptboxParallelEnv(ParallelEnv):  # type: ignore[misc]
    """All agents play until the episode ends. It takes the options of `make_vec`."""

    def __init__(self, task: Task | str, **options: Any) -> None:
        backend = Backend(task=task, num_envs=None, autoreset_mode="disabled", **options)
        self._backend = backend
        self.batch = backend.batch
        self.render_mode = backend.render_mode
        self.metadata = backend.metadata | {"name": backend.name, "is_parallelizable": True}
        self.possible_agents = list(self.batch.interface.agents)
        self.agents: list[str] = []
        # Each agent has its own, so that seeding one leaves the others alone.
        self.action_spaces = {agent: deepcopy(backend.action_space) for agent in self.possible_agents}
        self.observation_spaces = {agent: deepcopy(backend.observation_space) for agent in self.possible_agents}

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def _by_agent(self, values: Any) -> dict[str, Any]:
        return dict(zip(self.possible_agents, values, strict=True))

    def _infos(self, outcome: Outcome) -> dict[str, Any]:
        names = self.batch.interface.terms
        return self._by_agent(
            make_info(names, terms, level)
            for terms, level in zip(outcome.terms.tolist(), outcome.levels.tolist(), strict=True)
        )

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        """Starts an episode. It reads the option `level`, and PettingZoo requires that it pass over any other."""
        level = (options or {}).get("level")
        count = len(self.possible_agents)
        outcome = self.batch.reset([seed] * count, None if level is None else [level] * count)
        self.agents = self.possible_agents[:]
        return self._by_agent(outcome.observations), self._infos(outcome)

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        if not self.agents:
            raise Conflict("no episode is running; call reset first")
        if not isinstance(actions, Mapping) or actions.keys() != set(self.agents):
            raise InvalidInput(f"actions: give a dict with one for each of {', '.join(self.agents)}")
        for agent, space in self.action_spaces.items():
            if np.shape(actions[agent]) != space.shape:
                raise InvalidInput(
                    f"actions[{agent!r}] has the shape {np.shape(actions[agent])}, and needs {space.shape}"
                )
        outcome = self.batch.step([actions[agent] for agent in self.agents])
        if outcome.terminated[0] or outcome.truncated[0]:
            self.agents = []
        return (
            self._by_agent(outcome.observations),
            self._by_agent(outcome.rewards.tolist()),
            self._by_agent(outcome.terminated.tolist()),
            self._by_agent(outcome.truncated.tolist()),
            self._infos(outcome),
        )

    def render(self) -> Any:
        return self._backend.render(0)

    def close(self) -> None:
        self.batch.close()
