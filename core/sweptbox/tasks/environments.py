"""A batch of environments of a compiled task, with arrays in and out."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from PIL.Image import Image

from sweptbox.definitions.environments import OBSERVATION_SPACES, TERMS, EnvironmentOptions, Outcome, Restarts
from sweptbox.definitions.limits import LOCAL_LIMITS, Claim, Limits, unlimited
from sweptbox.definitions.spaces import Interface, Space, whole_numbers
from sweptbox.definitions.steps import Event
from sweptbox.errors import InvalidInput
from sweptbox.kernels.data.state import World as WorldRecord
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.driver import Simulation
from sweptbox.simulation.memory import capacity_of
from sweptbox.simulation.results import name_events
from sweptbox.simulation.writes import adopt_writes
from sweptbox.tasks import saving, views
from sweptbox.tasks.checks import check_index, check_none_over, check_work, random_seeds
from sweptbox.tasks.compiled import COMPILED_TASKS
from sweptbox.tasks.courses import BORDER, SHARED
from sweptbox.tasks.kernels import state
from sweptbox.tasks.pools import Pool, Source, pool_for
from sweptbox.tasks.turns import Play, Turn
from sweptbox.world import World

LINKS_PER_BODY = 16  # allowed beyond an environment's share of `max_results`


def _room_for_any(pool: Pool, owns_dynamics: bool) -> Table:
    """Makes one world with the arrays of its own that the largest course needs."""
    table = Table(WorldRecord, 2)
    table.records["borrows_fixtures"] = True
    for name, array in pool.roomiest.arrays.items():
        if not name.startswith(SHARED):
            table.reserve(name, array.shape[-1])
    for name in ("controls", "dynamics") if owns_dynamics else ("controls",):
        table.reserve(name, capacity_of(pool.roomiest))
    table.reserve("links", 0)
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
        claim: Claim = unlimited,
        retired: Sequence[Source] = (),
    ) -> None:
        if options.task not in COMPILED_TASKS:
            raise InvalidInput(f"task: {options.task!r} is not one of {', '.join(COMPILED_TASKS)}")
        self.options = options
        self.threads = threads
        self.limits = limits
        count = options.num_envs
        self.pool = pool = pool_for(options, limits, claim, retired)
        self.level_count = pool.level_count
        self.warnings = list(pool.warnings)
        starts = pool.records["start"]
        self.interface = Interface(
            agents=("player",),
            action_space=Space(kind="Discrete", shape=(), dtype="int64", low=(0,), high=(len(pool.task.actions) - 1,)),
            observation_space=(space := OBSERVATION_SPACES[options.observation]),
            terms=TERMS,
            step_seconds=starts["dt"][0] * options.ticks_per_step,
        )
        self.observation_size = math.prod(space.shape)
        room = _room_for_any(pool, pool.has_zones or bool(options.vary))
        self.body_ticks = check_work(count, starts, options.ticks_per_step, limits)
        """The most work that a step of one environment can be."""
        self._outcome_bytes = 4 * np.empty(space.shape, space.dtype).nbytes + 256  # with copies on their way out
        claim(pool.nbytes + count * (room.nbytes + self._outcome_bytes + Table(state.Episode, 2).nbytes))

        worlds = room.take(np.zeros(count, np.int64))
        worlds.interleave()
        most_links = limits.max_results // count + LINKS_PER_BODY * capacity_of(room)
        self.simulation = Simulation([pool.world(0).simulation.scene], worlds, threads, pool.most_found)
        self.play = Play(options, pool, self.simulation, most_links)
        self.episodes = self.play.episodes
        self.reset(random_seeds(count))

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
        restarts = Restarts.of(len(self), self.level_count, seeds, levels, mask)
        restarts.apply(self.episodes["random"], self.episodes["chosen"])
        return Turn(self.play, np.where(restarts.wanted, state.RESTART, state.LOOK)).run()

    def step(self, actions: ArrayLike) -> Outcome:
        return self.begin(actions).run()

    def begin(self, actions: ArrayLike) -> Turn:
        """Checks the actions, and moves nothing yet."""
        checked = whole_numbers("actions", actions, len(self), 0, len(self.pool.task.actions))
        if self.options.autoreset_mode == "disabled":
            check_none_over(self.episodes["over"], 1)
        return Turn(self.play, checked)

    def look(self) -> Outcome:
        """The present observations."""
        return Turn(self.play, np.full(len(self), state.LOOK)).run()

    def set_levels(self, levels: Any = None, weights: ArrayLike | None = None, claim: Claim = unlimited) -> None:
        """Changes the levels that later episodes draw from, or only their weights. Running episodes go on."""
        options = self.options.with_levels(levels, weights)
        if levels is None:
            self.play.weigh(options.level_weights)
            self.options = options
        else:
            vars(self).update(
                vars(self._load(saving.with_levels(options, self.play), self.threads, self.limits, claim))
            )

    def world(self, index: int = 0) -> World:
        """A copy of one environment's world as it is now."""
        first = self.pool.world(int(self.episodes["level"][check_index(index, len(self))]))
        scene = self.simulation.scene_of(index, first.simulation.scene)
        for field in ("layer", "mask"):  # levels that were opened together number their layers in another way
            scene["colliders"][field][: len(scene.ids)] = first.simulation.scene["colliders"][field][: len(scene.ids)]
        if self.options.vary:
            adopt_writes(scene, self.simulation.worlds, index)
        return World.from_scene(scene, first.start, self.limits)

    def latest(self, index: int, world: World) -> tuple[int, int, list[Event]]:
        """For an onlooker with an environment's world: its level, its count of events, and this episode's newest."""
        episode = self.episodes[index : index + 1]
        newest = episode["last_event"]
        events = name_events(world.simulation.scene, newest.tobytes()) if newest["tick"][0] else []
        return int(episode["level"][0]), int(episode["event_count"][0]), events

    def picture(self, index: int = 0) -> Image:
        """Draws one environment, at one size for all levels."""
        return views.picture(self.world(index), self._frame_size)

    @cached_property
    def _frame_size(self) -> tuple[int, int]:
        courses = self.pool.records
        return views.frame_size(
            (np.column_stack([courses["columns"], courses["rows"]]) - 2 * BORDER) * courses["cell_size"]
        )

    def text(self, index: int = 0) -> str:
        """Shows one environment as text, with a character for each cell."""
        return views.text(self.world(index), *self.pool.courses(self.episodes["level"][index]))

    def snapshot(self) -> bytes:
        """The options, the levels and every episode, as bytes that every later version opens."""
        return saving.save(self.options, self.play)

    def restore(self, snapshot: bytes) -> None:
        """Replaces these environments, options included."""
        vars(self).update(vars(self.from_snapshot(snapshot, self.threads, self.limits)))

    @classmethod
    def from_snapshot(
        cls, snapshot: bytes, threads: int = 1, limits: Limits = LOCAL_LIMITS, claim: Claim = unlimited
    ) -> Self:
        return cls._load(saving.unwrap(snapshot, limits), threads, limits, claim)

    @classmethod
    def _load(cls, saved: saving.SavedBatch, threads: int, limits: Limits, claim: Claim) -> Self:
        environments = cls(saved.options, threads, limits, claim, saved.retired)
        environments.episodes["chosen"] = saving.read_episodes(saved, environments.play)["level"]
        environments.reset()
        saving.load(saved, environments.play)
        environments.look()
        return environments

    def close(self) -> None:
        """Does nothing. Environments on a server have this verb, so these do too."""
