"""A batch of environments of a task that is written in Python. It has the verbs of a compiled task's."""

import math
from collections.abc import Collection, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from PIL.Image import Image

from sweptbox.batch import Batch, BatchStep
from sweptbox.definitions.environments import ANY_LEVEL, EnvironmentOptions, Outcome, Restarts, WorldLevel
from sweptbox.definitions.limits import LOCAL_LIMITS, Claim, Limits, unlimited
from sweptbox.definitions.steps import Event
from sweptbox.errors import InvalidInput
from sweptbox.pictures import draw
from sweptbox.runtime.tables import Array
from sweptbox.simulation.origins import Origin, pass_on_layers
from sweptbox.simulation.rows import Rows
from sweptbox.storage.batches import load_rows
from sweptbox.tasks import views, written_saving
from sweptbox.tasks.checks import check_index, check_none_over, check_work, odds_of, random_seeds
from sweptbox.tasks.hooks import Hooks
from sweptbox.tasks.streams import Streams
from sweptbox.world import World

ONLY_COMPILED = ("rewards", "cell_size", "settings", "vary")
TEXT_SHAPE = 31, 41


def _check_options(options: EnvironmentOptions, hooks: Hooks) -> None:
    given = options.model_fields_set
    agents = len(hooks.agents)
    if wrong := [name for name in ONLY_COMPILED if name in given]:
        raise InvalidInput(f"{wrong[0]}: only the compiled tasks take this; {options.task} has its own in its hooks")
    if "observation" in given and options.observation != "pixels":
        raise InvalidInput(f'observation: {options.task} has its own; leave this out, or give "pixels"')
    if options.num_envs % agents:
        raise InvalidInput(f"num_envs is {options.num_envs}, and must be a multiple of the {agents} agents of a world")


class _WholeStep:
    """A checked step, which cannot be run in parts."""

    def __init__(self, environments: "WrittenEnvironments", actions: Array) -> None:
        self._environments = environments
        self._actions = actions

    def advance(self, count: int) -> bool:
        self._outcome = self._environments.step(self._actions)
        return True

    def result(self) -> Outcome:
        return self._outcome


class WrittenEnvironments:
    """An environment for each agent of each world, world by world. Use them from one thread at a time."""

    def __init__(
        self,
        task: Any,
        options: EnvironmentOptions,
        threads: int = 1,
        limits: Limits = LOCAL_LIMITS,
        claim: Claim = unlimited,
        layer_names: Collection[str] = (),
    ) -> None:
        """`layer_names` are those of earlier worlds, which the task's sensors may still look for."""
        self.hooks = Hooks(task, options)
        self.options = options
        self.threads = threads
        self.limits = limits
        if "num_envs" not in options.model_fields_set:
            self.options = options = options.model_copy(update={"num_envs": len(self.hooks.agents)})
        _check_options(options, self.hooks)
        self._agents, space = len(self.hooks.agents), self.hooks.observation_space
        self.observation_size, count = math.prod(space.shape), options.num_envs // self._agents
        self._outcome_bytes = len(self) * (6 * np.empty(space.shape, space.dtype).nbytes + 256)  # with its copies
        origins, self.warnings = self._origins(options)
        pass_on_layers(layer_names, origins)
        self._odds = odds_of(options.level_weights, len(origins))
        self.level_count = len(origins)
        claim(self._outcome_bytes + (count + len(origins)) * max(origin.scene.table.nbytes for origin in origins))
        first = np.zeros(count, np.int64)
        self.batch = Batch.from_rows(Rows.start(origins, np.arange(len(origins)), first, first.copy(), threads))
        self.body_ticks = check_work(count, self.batch.rows.origins.records, self.hooks.ticks, limits)
        self.interface = self.hooks.interface(origins[0].scene.settings.dt)
        self.episodes = np.zeros(count, written_saving.EPISODE)
        self._event_counts = np.zeros(count, np.int64)
        self._events = list[BatchStep]()
        task.prepare(self.batch)
        if not np.isfinite(self.reset(random_seeds(len(self))).observations).all():
            self.warnings.append(
                f"{self.hooks.name}.observe gave numbers that are not finite; a ray that misses is one."
            )

    def _origins(self, options: EnvironmentOptions) -> tuple[list[Origin], list[str]]:
        """The worlds that episodes start from, and the warnings about them."""
        if "levels" not in options.model_fields_set:
            worlds = self.hooks.worlds()
            name = f"{self.hooks.name}.worlds()"
        elif isinstance(options.levels, tuple) and all(isinstance(level, WorldLevel) for level in options.levels):
            snapshots = [level.data for level in options.levels if isinstance(level, WorldLevel)]
            name = "levels"
            worlds = [World.from_snapshot(snapshot, self.limits) for snapshot in snapshots]
        else:
            raise InvalidInput(f"levels: {options.task} takes only Worlds, in place of its own")
        if len({world.settings.dimensions for world in worlds}) > 1:
            raise InvalidInput(f"{name}: the worlds must have the same dimensions")
        origins = [Origin.of(world.simulation.scene.copy(), world.start, world.limits) for world in worlds]
        warnings = [self.hooks.check_world(origin, f"{name}[{number}]") for number, origin in enumerate(origins)]
        return origins, [warning for some in warnings for warning in some]

    def __len__(self) -> int:
        return self.options.num_envs

    @property
    def task(self) -> Any:
        return self.hooks.task

    @property
    def nbytes(self) -> int:
        """About how much memory they hold, with the task's own arrays."""
        own = sum(value.nbytes for value in vars(self.task).values() if isinstance(value, np.ndarray))
        return self.batch.rows.nbytes + self._outcome_bytes + own

    def reset(
        self,
        seeds: Sequence[int | None] | Array | None = None,
        levels: ArrayLike | None = None,
        mask: ArrayLike | None = None,
    ) -> Outcome:
        """Restarts all worlds, or those with an agent in `mask`. A world takes its first agent's seed and level."""
        given = Restarts.of(len(self), self.level_count, seeds, levels, mask)
        agents = self._agents
        wanted = np.asarray(given.wanted.reshape(-1, agents).any(axis=1))
        levels = None if given.levels is None else given.levels[::agents]
        restarts = Restarts(wanted, given.seeded[::agents], given.seeds[::agents], levels)
        restarts.apply(self.episodes["random"], self.episodes["chosen"])
        self._restart(wanted)
        return self.look()

    def _restart(self, where: Array) -> None:
        episodes = self.episodes
        drawing = where & (self.episodes["chosen"] == ANY_LEVEL)
        levels = episodes["chosen"].clip(0)
        if self.level_count > 1:
            marks = Streams(episodes["random"], drawing).random()[drawing]
            odds = self._odds
            levels[drawing] = odds.searchsorted(marks * odds[-1], "right") if len(odds) else marks * self.level_count
        self.batch.reset(where, levels)
        episodes["level"][where] = levels[where]
        episodes["steps"][where] = 0
        episodes["over"][where] = True
        self.task.reset(self.batch, where.copy(), Streams(episodes["random"], where))
        episodes["over"][where] = False  # only now, since the hook may raise

    def look(self) -> Outcome:
        """The present observations."""
        count = len(self.episodes)
        terms = len(self.hooks.terms)
        ends = np.zeros(count, bool)
        return self._outcome(np.zeros((count, self._agents)), ends, ends, np.zeros((count, self._agents, terms)))

    def _each_agent(self, values: Array) -> Array:
        return values.repeat(self._agents)

    def _observe(self) -> Array:
        return self.hooks.observe(self.batch).reshape(len(self), *self.hooks.observation_space.shape)

    def _outcome(self, rewards: Array, terminated: Array, truncated: Array, terms: Array, *finals: Array) -> Outcome:
        observations = self._observe()
        levels = self._each_agent(self.episodes["level"])
        ends = self._each_agent(terminated), self._each_agent(truncated)
        last, last_levels = finals or (observations[:0].copy(), levels[:0].copy())
        return Outcome(
            observations, rewards.ravel(), *ends, terms.reshape(len(self), terms.shape[-1]), levels, last, last_levels
        )

    def begin(self, actions: ArrayLike) -> _WholeStep:
        """Checks the actions, and moves nothing yet."""
        return _WholeStep(self, self._check(actions))

    def _check(self, actions: ArrayLike) -> Array:
        checked = self.hooks.action_space.actions(actions, len(self))
        if self.options.autoreset_mode == "disabled":
            check_none_over(self.episodes["over"], self._agents)
        return checked

    def step(self, actions: ArrayLike) -> Outcome:
        checked = self._check(actions)
        episodes = self.episodes
        batch = self.batch
        waiting = episodes["over"].copy()  # these worlds step with the others, but are then restarted
        episodes["over"] = True  # a step in which a hook raises cannot be finished
        events = self.hooks.step(batch, checked.reshape(len(batch), self._agents, *checked.shape[1:]))
        rewards, terminated, terms = self.hooks.judge(batch, events)
        self._event_counts += np.bincount(events.world, minlength=len(batch))
        self._events = [events]
        episodes["steps"] += 1
        truncated = (episodes["steps"] >= (self.hooks.max_steps or math.inf)) & ~waiting
        rows = waiting.nonzero()[0]
        rewards[rows] = terms[rows] = terminated[rows] = 0
        episodes["over"], finals = (ended := terminated | truncated), list[Array]()
        if self.options.autoreset_mode == "same_step" and ended.any():
            rows = self._each_agent(ended)
            finals = [self._observe()[rows], self._each_agent(episodes["level"])[rows]]
            waiting = waiting | ended
        if waiting.any():
            self._restart(waiting)
        return self._outcome(rewards, terminated, truncated, terms, *finals)

    def set_levels(self, levels: Any = None, weights: ArrayLike | None = None, claim: Claim = unlimited) -> None:
        """Changes the worlds that later episodes start from, or only their weights. Running episodes go on."""
        options = self.options.with_levels(levels, weights)
        rows = self.batch.rows
        origins, warnings = ([], self.warnings) if levels is None else self._origins(options)
        odds = odds_of(options.level_weights, len(origins) or self.level_count)
        if origins:
            if origins[0].scene.dimensions != rows.dimensions:
                raise InvalidInput(f"levels: the worlds must have the batch's {rows.dimensions} dimensions")
            starts = np.concatenate([origin.scene.table.records[["slot_count", "substeps"]] for origin in origins])
            check_work(len(rows), starts, self.hooks.ticks, self.limits)
            claim(self.nbytes + (len(rows) + len(origins)) * max(origin.scene.table.nbytes for origin in origins))
            rows.replace_all(origins)
            self.episodes["level"] = self.episodes["chosen"] = ANY_LEVEL
        self.options = options
        self.warnings = warnings
        self._odds = odds
        self.level_count = len(rows.listed)

    def world(self, index: int = 0) -> World:
        """A copy of one environment's world as it is now."""
        return self.batch.world(check_index(index, len(self)) // self._agents)

    def latest(self, index: int, world: World) -> tuple[int, int, list[Event]]:
        """For an onlooker with an environment's world: its level, its count of events, and the last step's newest."""
        row = index // self._agents
        found = list[Event]()
        ids = [*self.batch.ids(row), None]
        for events in self._events if self.episodes["steps"][row] else ():
            for place in np.flatnonzero(events.world == row)[-1:]:
                kind = events.type[place].item()
                tick = events.tick[place].item()
                body = events.body
                other = events.other
                vectors = [tuple(it[place].tolist()) for it in (events.normal, events.point) if kind == "hit"]
                found.append(Event(kind, tick, str(ids[body[place]]), ids[other[place]], *vectors))
        return int(self.batch.rows.origin[row]), int(self._event_counts[row]), found

    def picture(self, index: int = 0) -> Image:
        """Draws one environment's world, at one size for all."""
        return views.picture(self.world(index), self._frame_size)

    @cached_property
    def _frame_size(self) -> tuple[int, int]:
        first = self.batch.rows.origins.all[self.batch.rows.listed[0]]
        return views.frame_size(np.array([draw(World.from_scene(first.scene.copy(), first.start), longest=320).size]))

    def text(self, index: int = 0) -> str:
        """Shows what is round one agent as text."""
        row, agent = divmod(check_index(index, len(self)), self._agents)
        return views.pixel_text(self.hooks.pixels(self.batch.take([row]), TEXT_SHAPE)[0, agent])

    def snapshot(self) -> bytes:
        """The options, the worlds, and the task's attributes that are arrays or numbers."""
        return written_saving.save(self.options, self.batch.rows, self.episodes, self.task)

    def restore(self, snapshot: bytes) -> None:
        """Replaces these environments, options included, and their task with a copy."""
        saved = written_saving.unwrap(snapshot, self.limits)
        if saved.options.task != self.options.task:
            raise InvalidInput(
                f"the snapshot is of the task {saved.options.task}, and these are of {self.options.task}"
            )
        vars(self).update(vars(self.load(deepcopy(self.task), saved, self.threads, self.limits)))

    @classmethod
    def load(
        cls, task: Any, saved: written_saving.SavedTask, threads: int, limits: Limits, claim: Claim = unlimited
    ) -> Self:
        rows = load_rows(saved.rows, limits, threads, claim)
        environments = cls(task, saved.options, threads, limits, claim, rows.origins.layer_names)
        environments.episodes = written_saving.load(saved, rows, environments.batch.rows, task)
        for origin in rows.origins.all:
            environments.hooks.check_world(origin, "a world of the snapshot")
        check_work(len(rows), rows.origins.records, environments.hooks.ticks, limits)
        environments.batch.rows = rows
        return environments

    def close(self) -> None:
        """Does nothing. Environments on a server have this verb, so these do too."""
