"""One step or reset of a batch of environments."""

import numpy as np

from sweptbox.definitions.environments import (
    DEFAULT_REWARDS,
    OBSERVATION_SIZES,
    RAY_COUNT,
    TERMS,
    EnvironmentOptions,
    Outcome,
)
from sweptbox.definitions.series import sine_cosine
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.driver import Simulation
from sweptbox.simulation.workspace import Workspace
from sweptbox.tasks.kernels import state
from sweptbox.tasks.kernels.episodes import run_steps
from sweptbox.tasks.pools import Pool

AXIS = (0, -1, 1)
# As move, jump, boost and drop. An action is `across + 3 * button` in Platformer-v0, `across + 3 * down` in Push-v0.
ACTIONS = {
    "Platformer-v0": [((x, 0), button == 1, button == 2, button == 3) for button in range(4) for x in AXIS],
    "Push-v0": [((x, y), False, False, False) for y in AXIS for x in AXIS],
}
AUTORESETS = {"next_step": state.NEXT_STEP, "same_step": state.SAME_STEP, "disabled": state.DISABLED}


def _rules(options: EnvironmentOptions, pool: Pool) -> Table:
    table = Table(state.Rules, 2)
    table.bind("courses", pool.records[None])
    table.pack("actions", [ACTIONS[options.task]])
    rays = [sine_cosine(360 * ray / RAY_COUNT)[::-1] for ray in range(RAY_COUNT) if options.observation == "rays"]
    table.pack("rays", [rays])
    rules = table.records
    rules["point"]["axes"] = np.eye(2)
    for term, weight in (DEFAULT_REWARDS | options.rewards).items():
        rules["weights"][term] = weight
    rules["observation_size"], rules["pushes"] = OBSERVATION_SIZES[options.observation], options.task == "Push-v0"
    rules["ticks_per_step"], rules["max_steps"] = options.ticks_per_step, options.max_episode_steps or 2**62
    rules["autoreset"], rules["has_zones"] = AUTORESETS[options.autoreset_mode], pool.has_zones
    return table


class Play:
    """What every turn of a batch works on: its simulation, its rules, and an episode for each environment."""

    def __init__(self, options: EnvironmentOptions, pool: Pool, simulation: Simulation, most_links: int) -> None:
        self.simulation, self.most_links, self.rules = simulation, most_links, _rules(options, pool)
        self.episodes = Table(state.Episode, 2, options.num_envs).records
        self.observation_size = OBSERVATION_SIZES[options.observation]
        ending = options.num_envs if options.autoreset_mode == "same_step" else 0
        self.final_observations = np.empty((ending, self.observation_size), np.float32)
        self.final_levels = np.empty(ending, np.int64)


class Turn:
    """One step or reset of a batch. It can run at once, or a few environments at a time."""

    def __init__(self, play: Play, actions: Array) -> None:
        count = len(actions)
        self._play, self._reached = play, 0
        self._arrays = observations, *others = (
            np.empty((count, play.observation_size), np.float32),
            np.zeros(count),
            np.zeros(count, bool),
            np.zeros(count, bool),
            np.zeros((count, len(TERMS))),
            np.empty(count, np.int64),
        )
        records = play.simulation.worlds.records, play.episodes, play.rules.records
        finals = play.final_observations.ravel(), play.final_levels
        self._arguments = *records, actions, observations.ravel(), *others, *finals

    def run(self) -> Outcome:
        """Runs every environment, on all threads."""
        self._run_rows(None)
        return self.result()

    def advance(self, count: int) -> bool:
        """Runs that many more environments on this thread. Gives True when it has run them all."""
        total = len(self._play.episodes)
        end = min(self._reached + count, total)
        self._run_rows(range(self._reached, end))
        self._reached = end
        return end == total

    def result(self) -> Outcome:
        (observations, rewards, terminated, truncated, terms, levels), play = self._arrays, self._play
        ended = np.flatnonzero(terminated | truncated) if len(play.final_levels) else slice(0)
        finals = play.final_observations[ended], play.final_levels[ended]
        return Outcome(observations, rewards, terminated, truncated, terms, levels, *finals)

    def _kernel(self, space: Workspace, first: int, end: int) -> int:
        return run_steps[2](*self._arguments, space.records, first, end)

    def _run_rows(self, rows: range | None) -> None:
        play = self._play
        try:
            play.simulation.run(self._kernel, rows, play.most_links)
        except BaseException:  # A step that stopped half way cannot be finished, so those episodes are over.
            play.episodes["over"] |= play.episodes["stepping"]
            raise
