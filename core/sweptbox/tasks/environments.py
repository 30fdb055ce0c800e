"""A batch of environments, with arrays in and out."""

import secrets
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from PIL.Image import Image

from sweptbox.definitions.arrays import numbers
from sweptbox.definitions.environments import (
    ANY_LEVEL,
    DEFAULT_REWARDS,
    OBSERVATION_SIZES,
    RAY_COUNT,
    TERMS,
    EnvironmentOptions,
    Outcome,
    whole_numbers,
)
from sweptbox.definitions.limits import LOCAL_LIMITS, Limits
from sweptbox.definitions.series import sine_cosine
from sweptbox.errors import Conflict, InvalidInput
from sweptbox.kernels.data.state import World as WorldRecord
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.workspace import Crew, Workspace
from sweptbox.tasks import saving, views
from sweptbox.tasks.courses import SHARED
from sweptbox.tasks.kernels import state
from sweptbox.tasks.kernels.episodes import run_steps
from sweptbox.tasks.pools import Claim, Pool, pool_for
from sweptbox.world import World

AXIS = (0, -1, 1)
# As move, jump, boost and drop. An action is `across + 3 * button` in Platformer-v0, `across + 3 * down` in Push-v0.
ACTIONS = {
    "Platformer-v0": [((x, 0), button == 1, button == 2, button == 3) for button in range(4) for x in AXIS],
    "Push-v0": [((x, y), False, False, False) for y in AXIS for x in AXIS],
}
AUTORESETS = {"next_step": state.NEXT_STEP, "same_step": state.SAME_STEP, "disabled": state.DISABLED}
LINKS_PER_BODY = 16  # allowed beyond an environment's share of `max_results`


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
    rules["autoreset"] = AUTORESETS[options.autoreset_mode]
    return table


def _room_for_any(pool: Pool) -> Table:
    """One world, with the arrays of its own that the largest course needs."""
    table = Table(WorldRecord, 2)
    table.records[:] = pool.largest.table.records
    table.records["borrows_fixtures"] = True
    for name, array in pool.largest.table.arrays.items():
        if not name.startswith(SHARED):
            table.reserve(name, array.shape[-1])
    return table


class Environments:
    """They start at random levels. `threads` changes the speed and nothing else. Use them from one thread at a time."""

    def __init__(
        self,
        options: EnvironmentOptions,
        threads: int = 1,
        limits: Limits = LOCAL_LIMITS,
        claim: Claim = lambda size: None,
    ) -> None:
        self.options, self.threads, self.limits = options, threads, limits
        self.observation_size, count = OBSERVATION_SIZES[options.observation], options.num_envs
        self.pool = pool = pool_for(options, limits, claim)
        self.level_count, room = len(pool.courses), _room_for_any(pool)
        self.warnings = [f"levels[{n}]: {text}" for n, course in enumerate(pool.courses) for text in course.warnings]
        self.body_ticks = pool.largest.capacity * options.ticks_per_step * max(int(room.records["substeps"][0]), 1)
        """The most work that a step of one environment can be."""
        limits.check("max_ticks", count * options.ticks_per_step, "num_envs times ticks_per_step")
        limits.check("max_body_ticks", count * self.body_ticks, "body-ticks in one step of all environments")
        self._outcome_bytes = 16 * self.observation_size + 256  # a step's arrays, and a copy on its way to a client
        claim(pool.nbytes + count * (room.nbytes + self._outcome_bytes + Table(state.Episode, 2).nbytes))

        self.worlds, self.episodes = room.take(np.zeros(count, np.int64)), Table(state.Episode, 2, count).records
        self._rules, self._crew = _rules(options, pool), Crew(self.worlds, pool.edge_count, threads)
        self._most_links = limits.max_results // count + LINKS_PER_BODY * pool.largest.capacity
        ending = count if options.autoreset_mode == "same_step" else 0
        self._finals = np.empty((ending, self.observation_size), np.float32), np.empty(ending, np.int64)
        self.reset(np.frombuffer(secrets.token_bytes(8 * count), np.uint64) >> np.uint64(1))

    def __len__(self) -> int:
        return len(self.episodes)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_snapshot, (self.snapshot(), self.threads, self.limits)

    @property
    def nbytes(self) -> int:
        """About how much memory they hold."""
        tables = self.worlds, *(workspace.table for workspace in self._crew.workspaces)
        own = sum(table.nbytes for table in tables) + self.episodes.nbytes + len(self) * self._outcome_bytes
        return own + self.pool.nbytes

    def reset(
        self,
        seeds: Sequence[int | None] | Array | None = None,
        levels: ArrayLike | None = None,
        mask: ArrayLike | None = None,
    ) -> Outcome:
        """Restarts all environments, or those of `mask`. Each argument has an item for every environment.

        A level holds for all later episodes, until another level or a seed is given; -1 draws one for each episode.
        """
        count = len(self)
        wanted = np.ones(count, bool) if mask is None else numbers("mask", mask, (count,), bool)
        given = [None] * count if seeds is None else list(seeds) if np.iterable(seeds) else []
        values = whole_numbers("seeds", [0 if seed is None else seed for seed in given], count, 0, 2**63)
        chosen = None if levels is None else whole_numbers("levels", levels, count, ANY_LEVEL, self.level_count)
        seeded = wanted & [seed is not None for seed in given]
        self.episodes["random"][seeded], self.episodes["chosen"][seeded] = values[seeded], ANY_LEVEL
        if chosen is not None:
            self.episodes["chosen"][wanted] = chosen[wanted]
        return Turn(self, np.where(wanted, state.RESTART, state.LOOK)).run()

    def step(self, actions: ArrayLike) -> Outcome:
        return self.begin(actions).run()

    def begin(self, actions: ArrayLike) -> "Turn":
        """Checks the actions, and moves nothing yet."""
        checked = whole_numbers("actions", actions, len(self), 0, len(ACTIONS[self.options.task]))
        if self.options.autoreset_mode == "disabled" and (over := self.episodes["over"]).any():
            raise Conflict(f"the episode of environment {over.argmax()} is over; reset it before the next step")
        return Turn(self, checked)

    def look(self) -> Outcome:
        """The present observations."""
        return Turn(self, np.full(len(self), state.LOOK)).run()

    def world(self, index: int = 0) -> World:
        """A copy of one environment's world as it is now."""
        if not 0 <= index < len(self):
            raise InvalidInput(f"index is {index}, and must be from 0 to {len(self) - 1}")
        start = self.pool.courses[self.episodes["level"][index]].scene
        table, count = start.table.take([0]), len(start.ids)
        for name in ("colliders", "motions"):
            table.arrays[name][0, :, :count] = self.worlds.arrays[name][index, :, :count]
        controlled = np.flatnonzero(start["dynamics"]["controlled"])
        table["controls"][0, controlled] = self.worlds["controls"][index, controlled]
        table.bind("links", self.worlds["links"][[index]])
        for name in ("tick", "link_count"):
            table.records[name] = self.worlds.records[name][index]
        table.records["stale"] = table.records["removals"] = True  # so that it looks for the bodies that are gone
        return World._of(start.copy(table), start, self.limits)

    def picture(self, index: int = 0) -> Image:
        """Of one size for all levels."""
        return views.picture(self.world(index), self._frame_size)

    @cached_property
    def _frame_size(self) -> tuple[int, int]:
        return views.frame_size(self.pool.courses)

    def text(self, index: int = 0) -> str:
        """A character for each cell."""
        return views.text(self.world(index), self.pool.courses[self.episodes["level"][index]])

    def snapshot(self) -> bytes:
        """The options, the levels and every episode, as bytes that every later version opens."""
        return saving.save(self)

    def restore(self, snapshot: bytes) -> None:
        """Replaces these environments, options included."""
        vars(self).update(vars(self.from_snapshot(snapshot, self.threads, self.limits)))

    @classmethod
    def from_snapshot(
        cls, snapshot: bytes, threads: int = 1, limits: Limits = LOCAL_LIMITS, claim: Claim = lambda size: None
    ) -> Self:
        saved = saving.unwrap(snapshot, limits)
        environments = cls(saved.options, threads, limits, claim)
        saving.load(environments, saved)
        return environments

    def close(self) -> None:
        """There is nothing to free; environments on a server have this verb too."""


class Turn:
    """One step or reset of a batch. It can run at once, or a few environments at a time."""

    def __init__(self, batch: Environments, actions: Array) -> None:
        count, finals = len(actions), batch._finals
        self._batch, self._reached = batch, 0
        self._arrays = observations, *others = (
            np.empty((count, batch.observation_size), np.float32),
            np.zeros(count),
            np.zeros(count, bool),
            np.zeros(count, bool),
            np.zeros((count, len(TERMS))),
            np.empty(count, np.int64),
        )
        records = batch.worlds.records, batch.episodes, batch._rules.records
        self._call = partial(
            run_steps[2], *records, actions, observations.ravel(), *others, finals[0].ravel(), finals[1]
        )

    def run(self) -> Outcome:
        try:
            self._batch._crew.run(self._run_range, self._batch._most_links)
        except BaseException:
            self._abandon()
            raise
        return self.result()

    def advance(self, count: int) -> bool:
        """Runs that many more environments. True when it has run them all."""
        batch, workspace = self._batch, self._batch._crew.workspaces[0]
        end = min(self._reached + count, len(batch))
        try:
            while (reached := self._run_range(workspace, self._reached, end)) < end:
                self._reached = reached
                workspace.make_room(batch.worlds, batch._most_links)
        except BaseException:
            self._abandon()
            raise
        self._reached = end
        return end == len(batch)

    def result(self) -> Outcome:
        (observations, rewards, terminated, truncated, terms, levels), finals = self._arrays, self._batch._finals
        ended = np.flatnonzero(terminated | truncated) if len(finals[1]) else slice(0)
        return Outcome(observations, rewards, terminated, truncated, terms, levels, finals[0][ended], finals[1][ended])

    def _run_range(self, workspace: Workspace, first: int, end: int) -> int:
        return self._call(workspace.table.records, first, end)

    def _abandon(self) -> None:
        """A step that stopped half way cannot be finished, so those episodes are over."""
        episodes = self._batch.episodes
        episodes["over"] |= episodes["stepping"]
