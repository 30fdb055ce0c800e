"""One step or reset of a batch of environments."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sweptbox.definitions.environments import (
    DEFAULT_REWARDS,
    OBSERVATION_SPACES,
    PIXELS,
    RAY_COUNT,
    TERMS,
    EnvironmentOptions,
    Outcome,
    Variation,
)
from sweptbox.definitions.series import sine_cosine
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.driver import Simulation
from sweptbox.simulation.sensor_setup import new_sensor
from sweptbox.simulation.workspace import Workspace
from sweptbox.tasks.checks import odds_of
from sweptbox.tasks.kernels import state
from sweptbox.tasks.pools import Pool

AUTORESETS = {"next_step": state.NEXT_STEP, "same_step": state.SAME_STEP, "disabled": state.DISABLED}
OBSERVATIONS = {"tiles": state.TILES, "rays": state.RAYS, "pixels": state.PIXELS}


def _write_rules(call: Table, options: EnvironmentOptions, pool: Pool) -> None:
    call.bind("rules.courses", pool.records[None])
    call.pack("rules.actions", [pool.task.actions])
    call.pack("rules.rays", [[sine_cosine(360 * ray / RAY_COUNT)[::-1] for ray in range(RAY_COUNT)]])
    rules = call.records["rules"]
    vary = options.vary or Variation()
    for term, weight in (DEFAULT_REWARDS | options.rewards).items():
        rules["weights"][term] = weight
    rules["observation"] = OBSERVATIONS[options.observation]
    rules["level_count"] = pool.level_count
    rules["observation_size"] = math.prod(OBSERVATION_SPACES[options.observation].shape)
    rules["ticks_per_step"] = options.ticks_per_step
    rules["max_steps"] = options.max_episode_steps or 2**62
    rules["autoreset"] = AUTORESETS[options.autoreset_mode]
    rules["winning_kind"] = pool.task.winning_kind
    rules["gravities"] = vary.gravity
    rules["speeds"] = vary.speed
    rules["start_range"] = vary.start
    rules["varies"] = bool(options.vary)
    rules["owns_dynamics"] = pool.has_zones or bool(options.vary)


class Play:
    """What every turn of a batch works on: its simulation, its rules, and an episode for each environment."""

    def __init__(self, options: EnvironmentOptions, pool: Pool, simulation: Simulation, most_links: int) -> None:
        self.pool = pool
        self.simulation = simulation
        self.most_links = most_links
        self.call = Table(state.Call, 2)
        self.episodes = Table(state.Episode, 2, options.num_envs).records
        self.space = OBSERVATION_SPACES[options.observation]
        count = options.num_envs
        ending = count if options.autoreset_mode == "same_step" else 0
        self.final_observations = np.empty((ending, *self.space.shape), self.space.dtype)
        self.final_levels = np.empty(ending, np.int64)
        _write_rules(self.call, options, pool)
        self.weigh(options.level_weights)
        finals = self.final_observations.ravel().view(np.uint8)
        arrays: dict[str, Array] = {
            "worlds": simulation.worlds.records,
            "episodes": self.episodes,
            "final_levels": self.final_levels,
        }
        arrays |= {"final_pixels": finals, "final_observations": finals.view(np.float32)}
        for name, array in arrays.items():
            self.call.bind(name, array[None])
        self.sensors: defaultdict[Workspace, Table] = defaultdict(_new_sensor)

    def weigh(self, weights: Sequence[float] | None) -> None:
        self.call.bind("rules.odds", odds_of(weights, self.pool.level_count)[None])


def _new_sensor() -> Table:
    sensor = new_sensor(2, (PIXELS, PIXELS), 1.0, {})
    sensor.records["two_sided"] = True
    return sensor


class Turn:
    """One step or reset of a batch. It can run at once, or a few environments at a time."""

    def __init__(self, play: Play, actions: Array) -> None:
        count = len(actions)
        self._play = play
        self._reached = 0
        self._arrays = observations, *others = (
            np.empty((count, *play.space.shape), play.space.dtype),
            np.zeros(count),
            np.zeros(count, bool),
            np.zeros(count, bool),
            np.zeros((count, len(TERMS))),
            np.empty(count, np.int64),
        )
        seen = observations.ravel()
        self._arguments = play.call.records, actions, seen, seen, *others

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
        observations, rewards, terminated, truncated, terms, levels = self._arrays
        play = self._play
        ended = np.flatnonzero(terminated | truncated) if len(play.final_levels) else slice(0)
        finals = play.final_observations[ended], play.final_levels[ended]
        return Outcome(observations, rewards, terminated, truncated, terms, levels, *finals)

    def _kernel(self, space: Workspace, first: int, end: int) -> int:
        play = self._play
        return play.pool.task.entry[2](*self._arguments, space.records, play.sensors[space].records, first, end)

    def _run_rows(self, rows: range | None) -> None:
        play = self._play
        try:
            play.simulation.run(self._kernel, rows, play.most_links)
        except BaseException:  # A step that stopped half way cannot be finished, so those episodes are over.
            play.episodes["over"] |= play.episodes["stepping"]
            raise
