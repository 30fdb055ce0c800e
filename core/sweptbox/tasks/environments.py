"""A batch of environments, with arrays in and out."""

import secrets
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from PIL.Image import Image

from sweptbox.definitions.arrays import numbers
from sweptbox.definitions.environments import (
    ANY_LEVEL,
    OBSERVATION_SIZES,
    EnvironmentOptions,
    Outcome,
    whole_numbers,
)
from sweptbox.definitions.limits import LOCAL_LIMITS, Limits
from sweptbox.errors import Conflict, InvalidInput
from sweptbox.kernels.data.state import World as WorldRecord
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.driver import Simulation
from sweptbox.tasks import saving, views
from sweptbox.tasks.courses import SHARED
from sweptbox.tasks.kernels import state
from sweptbox.tasks.pools import Claim, Pool, pool_for
from sweptbox.tasks.turns import ACTIONS, Play, Turn
from sweptbox.world import World

LINKS_PER_BODY = 16  # allowed beyond an environment's share of `max_results`


def _room_for_any(pool: Pool) -> Table:
    """Makes one world with the arrays of its own that the largest course needs."""
    table = Table(WorldRecord, 2)
    table.records[:] = pool.largest.table.records
    table.records["borrows_fixtures"] = True
    for name, array in pool.largest.table.arrays.items():
        if not name.startswith(SHARED):
            table.reserve(name, array.shape[-1])
    for name in ("controls", "dynamics") if pool.has_zones else ("controls",):
        table.reserve(name, pool.largest.capacity)
    return table


class Environments:
    """A batch of environments, which start at random levels.

    `threads` changes the speed and nothing else. Use them from one thread at a time.
    """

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

        scenes, worlds = [course.scene for course in pool.courses], room.take(np.zeros(count, np.int64))
        worlds.interleave()
        most_links = limits.max_results // count + LINKS_PER_BODY * pool.largest.capacity
        self.simulation = Simulation(scenes, worlds, threads)
        self.play = Play(options, pool, self.simulation, most_links)
        self.episodes = self.play.episodes
        self.reset(np.frombuffer(secrets.token_bytes(8 * count), np.uint64) >> np.uint64(1))

    def __len__(self) -> int:
        return len(self.episodes)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_snapshot, (self.snapshot(), self.threads, self.limits)

    @property
    def nbytes(self) -> int:
        """About how much memory they hold."""
        return self.simulation.nbytes + self.episodes.nbytes + len(self) * self._outcome_bytes + self.pool.nbytes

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
        return Turn(self.play, np.where(wanted, state.RESTART, state.LOOK)).run()

    def step(self, actions: ArrayLike) -> Outcome:
        return self.begin(actions).run()

    def begin(self, actions: ArrayLike) -> Turn:
        """Checks the actions, and moves nothing yet."""
        checked = whole_numbers("actions", actions, len(self), 0, len(ACTIONS[self.options.task]))
        if self.options.autoreset_mode == "disabled" and (over := self.episodes["over"]).any():
            raise Conflict(f"the episode of environment {over.argmax()} is over; reset it before the next step")
        return Turn(self.play, checked)

    def look(self) -> Outcome:
        """The present observations."""
        return Turn(self.play, np.full(len(self), state.LOOK)).run()

    def world(self, index: int = 0) -> World:
        """A copy of one environment's world as it is now."""
        if not 0 <= index < len(self):
            raise InvalidInput(f"index is {index}, and must be from 0 to {len(self) - 1}")
        course = self.pool.courses[self.episodes["level"][index]]
        return World.from_scene(self.simulation.scene_of(index, course.scene), course.start, self.limits)

    def picture(self, index: int = 0) -> Image:
        """Draws one environment, at one size for all levels."""
        return views.picture(self.world(index), self._frame_size)

    @cached_property
    def _frame_size(self) -> tuple[int, int]:
        return views.frame_size(self.pool.courses)

    def text(self, index: int = 0) -> str:
        """Shows one environment as text, with a character for each cell."""
        return views.text(self.world(index), self.pool.courses[self.episodes["level"][index]])

    def snapshot(self) -> bytes:
        """The options, the levels and every episode, as bytes that every later version opens."""
        return saving.save(self.options, self.play)

    def restore(self, snapshot: bytes) -> None:
        """Replaces these environments, options included."""
        vars(self).update(vars(self.from_snapshot(snapshot, self.threads, self.limits)))

    @classmethod
    def from_snapshot(
        cls, snapshot: bytes, threads: int = 1, limits: Limits = LOCAL_LIMITS, claim: Claim = lambda size: None
    ) -> Self:
        saved = saving.unwrap(snapshot, limits)
        environments = cls(saved.options, threads, limits, claim)
        environments.reset(levels=saving.read_episodes(saved, environments.play)["level"])
        saving.load(saved, environments.play)
        environments.look()
        return environments

    def close(self) -> None:
        """Does nothing. Environments on a server have this verb, so these do too."""
