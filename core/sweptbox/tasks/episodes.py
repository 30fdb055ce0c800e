"""The episodes of a batch: their seeds, their levels, and when they end and restart."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sweptbox.batch import Batch
from sweptbox.definitions.arrays import check_array
from sweptbox.definitions.environments import ANY_LEVEL, EnvironmentOptions, Outcome
from sweptbox.definitions.spaces import Interface
from sweptbox.errors import Conflict, InvalidInput
from sweptbox.runtime.tables import Array, Table
from sweptbox.storage.columns import pack_rows, unpack_rows
from sweptbox.storage.envelope import require
from sweptbox.storage.environments import EPISODE_COLUMNS
from sweptbox.tasks.kernels.episodes import Episode, EpisodeTable, begin_episodes, count_steps
from sweptbox.tasks.options import check_integers
from sweptbox.tasks.streams import Streams
from sweptbox.tasks.task import Task

NO_STEP_LIMIT = 2**62
SEED_LIMIT = 2**63


def random_seeds(count: int) -> Array:
    return (np.frombuffer(secrets.token_bytes(8 * count), np.uint64) >> np.uint64(1)).astype(np.int64)


def cumulative_weights(weights: Sequence[float] | None, level_count: int) -> Array:
    """Returns the running sums of the levels' weights; empty if there are none."""
    if weights and len(weights) != level_count:
        raise InvalidInput(f"level_weights has {len(weights)} numbers, and there are {level_count} levels")
    return np.cumsum(weights or (), dtype=np.float64)


class Episodes:
    """An episode for each world of a batch. Outside, each agent of each world counts as an environment."""

    def __init__(self, batch: Batch, task: Task, interface: Interface, options: EnvironmentOptions) -> None:
        self.batch = batch
        self.interface = interface
        self._task = task
        self._agent_count = len(interface.agents)
        self._dimensions = batch.simulation.dimensions
        self.records = Table(Episode, self._dimensions, len(batch)).records
        """The kernels' `Episode` of each world."""
        self.table = Table(EpisodeTable, self._dimensions)
        self.table.bind("batch", batch.simulation.record.records[None])
        self.table.bind("episodes", self.records[None])
        self.table.record.max_steps = options.max_episode_steps or NO_STEP_LIMIT
        self.table.record.resets_in_same_step = options.autoreset_mode == "same_step"
        self.set_weights(options.level_weights)

    @property
    def level_count(self) -> int:
        return len(self.batch.simulation.start_of_source)

    def set_weights(self, weights: Sequence[float] | None) -> None:
        self.table.bind("cumulative_weights", cumulative_weights(weights, self.level_count)[None])

    def for_each_agent(self, values: Array) -> Array:
        """Turns an item for each world into one for each environment."""
        return values.repeat(self._agent_count)

    def reset(self, seeds: Any, levels: ArrayLike | None, mask: ArrayLike | None) -> None:
        """Checks the arguments of `Environments.reset`, and restarts the worlds that they ask for."""
        count = len(self.records) * self._agent_count
        first_agents = slice(None, None, self._agent_count)
        wanted = np.ones(count, bool) if mask is None else check_array("mask", mask, (count,), bool)
        if seeds is None:
            seeds = [None] * count
        seeds = list(seeds) if np.iterable(seeds) else []
        values = check_integers("seeds", [0 if seed is None else seed for seed in seeds], count, 0, SEED_LIMIT)
        chosen = None if levels is None else check_integers("levels", levels, count, ANY_LEVEL, self.level_count)

        where = np.asarray(wanted.reshape(-1, self._agent_count).any(axis=1))
        seeded = (wanted & [seed is not None for seed in seeds])[first_agents]
        self.records["random"][seeded] = values[first_agents][seeded]
        self.records["chosen"][seeded] = ANY_LEVEL  # a seed without a level goes back to drawing them
        if chosen is not None:
            self.records["chosen"][where] = chosen[first_agents][where]
        self.restart(where)

    def restart(self, where: Array) -> None:
        """Begins an episode in each world of a mask, and lets the task vary it."""
        begin_episodes[self._dimensions](self.table.records, where)
        try:
            self._task.reset(self.batch, where.copy(), Streams(self.records["random"], where))
        except BaseException:
            self.records["over"] |= where
            raise

    def count_step(self, events: Array, terminated: Array) -> tuple[Array, Array | None]:
        """Counts a step of every world. Returns which are truncated, and which are to restart now, if any are.

        It clears `terminated` for the worlds whose episode was over before the step.
        """
        truncated = np.zeros(len(terminated), bool)
        restarting = np.empty(len(terminated), bool)
        restarts = count_steps[self._dimensions](self.table.records, events, terminated, truncated, restarting)
        return truncated, restarting if restarts else None

    def check_none_over(self) -> None:
        """Refuses a step while an episode is over, where none restarts by itself."""
        over = self.records["over"]
        if over.any():
            index = over.argmax() * self._agent_count
            raise Conflict(f"the episode of environment {index} is over; reset it before the next step")

    def observe(self) -> Array:
        """Returns an observation for each environment."""
        observations = self._task.observe(self.batch)
        return observations.reshape(len(self.records) * self._agent_count, *self.interface.observation_space.shape)

    def levels(self) -> Array:
        """Returns the level of each environment."""
        return self.for_each_agent(self.records["level"])

    def look(self) -> Outcome:
        """Returns the present observations, with no rewards and no ends."""
        observations = self.observe()
        levels = self.levels()
        count = len(levels)
        return Outcome(
            observations=observations,
            rewards=np.zeros(count),
            terminated=np.zeros(count, bool),
            truncated=np.zeros(count, bool),
            terms=np.zeros((count, len(self.interface.terms))),
            levels=levels,
            final_observations=observations[:0].copy(),
            final_levels=levels[:0].copy(),
        )

    def save(self) -> dict[str, bytes]:
        return {name: pack_rows(self.records[name].astype("<i8")) for name in EPISODE_COLUMNS}

    def load(self, saved: Mapping[str, bytes]) -> None:
        """Checks what `save` gave, and takes it on."""
        count = len(self.records)
        columns = {name: unpack_rows(saved.get(name, b""), "<i8", "episodes", count) for name in EPISODE_COLUMNS}
        for name in ("level", "chosen"):
            require((columns[name] >= ANY_LEVEL) & (columns[name] < self.level_count), "levels")
        require((columns["steps"] >= 0) & (columns["steps"] < 2**53), "counts")
        for name, values in columns.items():
            self.records[name] = values
