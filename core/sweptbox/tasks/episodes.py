"""The episodes of a batch: their seeds, their levels, and when they end and restart."""

import secrets
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sweptbox.batch import Batch
from sweptbox.definitions.arrays import check_array, check_mask
from sweptbox.definitions.environments import ANY_LEVEL, EnvironmentOptions, Outcome
from sweptbox.definitions.spaces import Interface, Tree
from sweptbox.errors import Conflict, InvalidInput
from sweptbox.runtime.tables import Array, Table
from sweptbox.storage.columns import pack_rows, unpack_rows
from sweptbox.storage.envelope import require
from sweptbox.storage.environments import EPISODE_COLUMNS
from sweptbox.tasks.array_checks import check_integers, check_seeds
from sweptbox.tasks.kernels.episodes import Episode, EpisodeTable, begin_episodes, count_steps
from sweptbox.tasks.kernels.splitmix import STRIDE
from sweptbox.tasks.streams import Streams, hash_to_key
from sweptbox.tasks.task import Task
from sweptbox.tasks.trees import take_rows, take_worlds

NO_STEP_LIMIT = 2**62
SEED_LIMIT = 2**63
KEY_STRIDE = STRIDE.view(np.int64)
NO_ROWS = np.empty(0, np.int64)


def random_seeds(count: int) -> Array:
    return (np.frombuffer(secrets.token_bytes(8 * count), np.uint64) >> np.uint64(1)).astype(np.int64)


def _state_of_seed(seed: int) -> int:
    """Returns the int64 that a stream starts from. A seed that is too large to be one is hashed."""
    return seed if seed < SEED_LIMIT else hash_to_key(seed.to_bytes(seed.bit_length() // 8 + 1, "little"))


def cumulative_weights(weights: Sequence[float] | None, level_count: int) -> Array:
    """Returns the running sums of the levels' weights; empty if there are none."""
    if weights and len(weights) != level_count:
        raise InvalidInput(f"level_weights has {len(weights)} numbers, and there are {level_count} levels")
    return np.cumsum(weights or (), dtype=np.float64)


class Episodes:
    """The running episode of each world of a batch.

    Its records have a row for each world. Its arguments and results have one for each environment, which is an agent.
    """

    def __init__(
        self, batch: Batch, task: Task, interface: Interface, options: EnvironmentOptions, streams: Streams
    ) -> None:
        self.batch = batch
        self._streams = streams
        self.interface = interface
        self._task = task
        self._agent_count = len(interface.agents)
        self._dimensions = batch.simulation.dimensions
        self.records = Table(Episode, self._dimensions, len(batch)).records
        """The kernels' `Episode` of each world."""
        self.keys = np.zeros(len(batch), np.int64)
        """What the draws in each episode's steps follow from: the world's seed, and how many episodes it has had."""
        self.alive: Array | None = None
        """(worlds, agents) Which agents have not been terminated, once the task has judged them one by one."""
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
        wanted = np.ones(count, bool) if mask is None else check_array("mask", check_mask("mask", mask), (count,), bool)
        seeds = check_seeds(seeds, count)[first_agents]
        chosen = None if levels is None else check_integers("levels", levels, count, ANY_LEVEL, self.level_count)

        where = np.asarray(wanted.reshape(-1, self._agent_count).any(axis=1))
        seeded = wanted[first_agents] & [seed is not None for seed in seeds]
        states = [_state_of_seed(seed) for seed in compress(seeds, seeded)]
        self.records["random"][seeded] = states
        self.keys[seeded] = states
        self.records["chosen"][seeded] = ANY_LEVEL  # a seed without a level goes back to drawing them
        if chosen is not None:
            self.records["chosen"][where] = chosen[first_agents][where]
        self.restart(where)

    def restart(self, where: Array) -> None:
        """Begins an episode in each world of a mask, and lets the task vary it."""
        begin_episodes[self._dimensions](self.table.records, where)
        self.keys[where] += KEY_STRIDE
        if self.alive is not None:
            self.alive[where] = True
        self._streams.open_for_reset(self.records["random"], where)
        try:
            self._task.reset(self.batch, where.copy(), self._streams)
        except BaseException:
            self.records["over"] |= where
            raise
        finally:
            self._streams.close()

    def open_streams(self, hook: str) -> None:
        """Lets a hook other than `reset` draw the random numbers of the present step."""
        self._streams.open_for_step(hook, self.keys, self.records["steps"])

    def idle_agents(self) -> tuple[Array, ...]:
        """Returns an index into (worlds, agents) of the agents that are terminated, or whose episode is over."""
        over = self.records["over"]
        return (over if self.alive is None else over[:, None] | ~self.alive).nonzero()

    def count_step(self, events: Array, ends: Array) -> tuple[Array, Array, Array | None]:
        """Counts a step in which the task has terminated some worlds, or some (worlds, agents).

        Returns which environments are terminated and truncated, and which worlds are to restart now, if any are.
        The environments of a world end together. Then those are terminated whose agents have been, at any step.
        """
        count = len(self.records)
        if ends.ndim == 2 and self.alive is None:
            self.alive = np.ones(ends.shape, bool)
        if self.alive is not None:
            self.alive &= ~ends.reshape(count, -1)
            ends = np.logical_not(self.alive.any(axis=1))
        truncated = np.zeros(count, bool)
        restarting = np.empty(count, bool)
        restarts = count_steps[self._dimensions](self.table.records, events, ends, truncated, restarting)
        if self.alive is None:
            terminated = self.for_each_agent(ends)
        else:
            terminated = self.for_each_agent(ends | truncated) & ~self.alive.ravel()
        return terminated, self.for_each_agent(truncated), restarting if restarts else None

    def check_none_over(self) -> None:
        """Refuses a step while an episode is over, where none restarts by itself."""
        over = self.records["over"]
        if over.any():
            index = over.argmax() * self._agent_count
            raise Conflict(f"the episode of environment {index} is over; reset it before the next step")

    def levels(self) -> Array:
        """Returns the level of each environment."""
        return self.for_each_agent(self.records["level"])

    def final_fields(self, ended: Array) -> dict[str, Tree]:
        """Returns the `final_` fields of an outcome, for a mask of the worlds that are about to restart."""
        if not ended.any():
            return {}
        finals = {
            "final_observations": self._task.observe(self.batch),
            "final_levels": self.levels(),
            "final_action_masks": self._task.action_mask(self.batch),
            "final_infos": self._task.info(self.batch),
            "final_states": self._task.state(self.batch) if self.interface.state_space else None,
        }
        return take_worlds(finals, ended)  # type: ignore[no-any-return]

    def outcome(
        self, rewards: Array, terminated: Array, truncated: Array, terms: Array, finals: dict[str, Tree]
    ) -> Outcome:
        """Returns a step's results, with what the agents see now, and with what `final_fields` gave, if anything."""
        observations = self._task.observe(self.batch)
        levels = self.levels()
        return Outcome(
            observations,
            rewards,
            terminated,
            truncated,
            terms,
            levels,
            action_masks=self._task.action_mask(self.batch),
            infos=self._task.info(self.batch),
            alive=None if self.alive is None else self.alive.flatten(),
            **(finals or {"final_observations": take_rows(observations, NO_ROWS), "final_levels": levels[NO_ROWS]}),
        )

    def look(self) -> Outcome:
        """Returns the present observations, with no rewards and no ends."""
        count = len(self.records) * self._agent_count
        terms = np.zeros((count, len(self.interface.terms)))
        return self.outcome(np.zeros(count), np.zeros(count, bool), np.zeros(count, bool), terms, {})

    def continue_from(self, earlier: Self) -> None:
        """Continues the running episodes of the same worlds, after their levels have been replaced."""
        self.records[:] = earlier.records
        self.records["level"] = ANY_LEVEL
        self.records["chosen"] = ANY_LEVEL
        self.keys = earlier.keys
        self.alive = earlier.alive

    def save(self) -> dict[str, bytes]:
        """Returns the episodes as packed columns by name."""
        columns = {name: self.records[name] for name in EPISODE_COLUMNS} | {"key": self.keys}
        if self.alive is not None:
            columns["alive"] = self.alive.ravel()
        return {name: pack_rows(values.astype("<i8")) for name, values in columns.items()}

    def load(self, saved: Mapping[str, bytes]) -> None:
        """Checks and restores what `save` gave."""
        count = len(self.records)
        columns = {name: unpack_rows(saved.get(name, b""), "<i8", "episodes", count) for name in EPISODE_COLUMNS}
        for name in ("level", "chosen"):
            require((columns[name] >= ANY_LEVEL) & (columns[name] < self.level_count), "levels")
        require((columns["steps"] >= 0) & (columns["steps"] < 2**53), "counts")
        for name, values in columns.items():
            self.records[name] = values
        self.keys[:] = unpack_rows(saved.get("key", b""), "<i8", "episodes", count)
        if "alive" in saved:
            alive = unpack_rows(saved["alive"], "<i8", "episodes", count * self._agent_count)
            self.alive = alive.reshape(count, -1) != 0
