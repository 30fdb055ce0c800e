"""Drives a task that is written in Python: calls its hooks, and checks what they give."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sweptbox.batch import Batch, start_state_of
from sweptbox.definitions.batches import BatchStep
from sweptbox.definitions.environments import TIMING, EnvironmentOptions, Outcome, WorldLevel
from sweptbox.definitions.limits import Limits, MemoryClaim
from sweptbox.errors import InvalidInput, InvalidSnapshot
from sweptbox.pictures import draw
from sweptbox.runtime.tables import Array
from sweptbox.simulation.batch_simulation import BatchSimulation
from sweptbox.simulation.start_states import StartState, StartStates
from sweptbox.storage.batches import load_starts, save_starts
from sweptbox.storage.envelope import require
from sweptbox.storage.environments import SavedLevels
from sweptbox.tasks.attributes import SetUp, record_set_up, restore_attributes, save_attributes
from sweptbox.tasks.driven import PIXEL_SPACE, DrivenTask, LevelSet
from sweptbox.tasks.episodes import Episodes
from sweptbox.tasks.level_warnings import warn_of_bodies
from sweptbox.tasks.options import as_array, describe_space, read_timing
from sweptbox.tasks.rendering import pixel_text
from sweptbox.tasks.steps import EnvironmentStep
from sweptbox.tasks.streams import Streams
from sweptbox.tasks.task import Task
from sweptbox.world import World

INPUTS = ("move", "jump", "boost", "cut_jump", "drop")
STEP_KEYWORDS = (*INPUTS, "ticks", "until")
COMPILED_OPTIONS = ("rewards", "cell_size", "settings", "vary")
TEXT_SHAPE = (31, 41)  # rows and columns


def _check_names(task: Task, attribute: str) -> tuple[str, ...]:
    names = getattr(task, attribute)
    is_list = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    if not is_list or len(set(names)) < len(names):
        raise InvalidInput(
            f'{type(task).__name__}.{attribute} is {names!r}; give a tuple of different names, as ("player",)'
        )
    return tuple(names)


def _check_options(options: EnvironmentOptions) -> None:
    for name in COMPILED_OPTIONS:
        if name in options.model_fields_set:
            raise InvalidInput(f"{name}: only the compiled tasks take this; {options.task} has its own in its hooks")
    if "observation" in options.model_fields_set and options.observation != "pixels":
        raise InvalidInput(f'observation: {options.task} has its own; leave this out, or give "pixels"')


class Hooks(DrivenTask):
    """A user's `Task`, behind checks that name the hook at fault."""

    def __init__(self, task: Task, options: EnvironmentOptions, set_up: SetUp | None = None) -> None:
        self.task = task
        self.set_up = record_set_up(task) if set_up is None else set_up
        self._name = type(task).__name__
        self.agents = _check_names(task, "agents")
        self.terms = _check_names(task, "terms")
        self.scripted = _check_names(task, "scripted")
        self._driven = (*self.agents, *self.scripted)
        if not self.agents:
            raise InvalidInput(f"{self._name}.agents is empty; name the bodies that actions drive")

        timing = read_timing(self._name, {name: getattr(task, name) for name in TIMING})
        timing |= options.model_dump(include=options.model_fields_set & set(TIMING))
        self.ticks_per_step = timing["ticks_per_step"]
        self.max_episode_steps = timing["max_episode_steps"]

        self.action_space = describe_space(f"{self._name}.action_space", getattr(task, "action_space", None))
        self._observes_pixels = options.observation == "pixels"
        if self._observes_pixels:
            self.observation_space = PIXEL_SPACE
        else:
            space = getattr(task, "observation_space", None)
            self.observation_space = describe_space(f"{self._name}.observation_space", space)
        _check_options(options)

    def spell_out(self, options: EnvironmentOptions) -> EnvironmentOptions:
        fields: dict[str, Any] = {name: getattr(self, name) for name in TIMING}
        fields["autoreset_mode"] = options.autoreset_mode
        if "num_envs" not in options.model_fields_set:
            fields["num_envs"] = len(self.agents)
        return options.model_copy(update=fields)

    # Levels

    def worlds(self) -> list[World]:
        given = self.task.worlds()
        worlds = list(given) if np.iterable(given) else [given]
        if not worlds or not all(isinstance(world, World) for world in worlds):
            raise InvalidInput(f"{self._name}.worlds gave {given!r:.80}, and must give a list of one or more Worlds")
        return worlds

    def load_levels(self, options: EnvironmentOptions, limits: Limits, claim: MemoryClaim) -> LevelSet:
        if "levels" in options.model_fields_set:
            label = "levels"
            worlds = self._open_worlds(options, limits)
        else:
            label = f"{self._name}.worlds()"
            worlds = iter(self.worlds())
        starts = []
        warnings = []
        size = 0
        for number, world in enumerate(worlds):
            start = StartState(start_state_of(world))
            starts.append(start)
            size += sum(start.group.memory.values())
            claim(size)
            if world.settings.dimensions != starts[0].group.worlds.dimensions:
                raise InvalidInput(f"{label}: the worlds must have the same dimensions")
            warnings += self._check_start(start, f"{label}[{number}]")
        return LevelSet(StartStates(starts), warnings)

    def _open_worlds(self, options: EnvironmentOptions, limits: Limits) -> Iterator[World]:
        levels = options.levels if isinstance(options.levels, tuple) else [options.levels]
        for level in levels:
            if not isinstance(level, WorldLevel):
                raise InvalidInput(f"levels: {options.task} takes only Worlds, in place of its own")
            yield World.from_snapshot(level.data, limits)

    def _check_start(self, start: StartState, label: str) -> list[str]:
        """Refuses a start state that lacks an agent, and returns the warnings about it."""
        for id in self._driven:
            if start.slots.get(id) not in start.players:
                raise InvalidInput(
                    f"{label} has no body {id!r} with a controller that takes inputs, which {self._name} drives"
                )
        scene = start.parts.scene
        bodies = {id: scene.templates[slot] for id, slot in scene.slots.items()}
        driven = [id for id in self._driven if id in bodies]
        advice = f"Name them in {self._name}.agents, or in its scripted."
        return [f"{label}: {warning}" for warning in warn_of_bodies(bodies, driven, advice, either_reports=True)]

    # The hooks

    def attach(self, episodes: Episodes) -> None:
        self._episodes = episodes

    def prepare(self, batch: Batch) -> None:
        self.task.prepare(batch)

    def reset(self, batch: Batch, where: Array, random: Streams) -> None:
        self.task.reset(batch, where, random)

    def begin_step(self, actions: Array) -> EnvironmentStep:
        return HookStep(self._episodes, actions, self)

    def act(self, batch: Batch, actions: Array) -> dict[str, Any]:
        """Returns the keywords of `batch.step`, with the inputs on the batch's players axis."""
        given = self.task.act(batch, actions)
        expected = f"and must give a dict with some of {', '.join(STEP_KEYWORDS)}"
        if not isinstance(given, Mapping | None):
            raise InvalidInput(f"{self._name}.act gave a {type(given).__name__}, {expected}")
        keywords = {"ticks": self.ticks_per_step, **(given or {})}
        for name, value in keywords.items():
            if name not in STEP_KEYWORDS:
                raise InvalidInput(f"{self._name}.act gave the keyword {name!r}, {expected}")
            if name in INPUTS and value is not None:
                keywords[name] = self._to_players_axis(batch.simulation, name, value)
        return keywords

    def _to_players_axis(self, simulation: BatchSimulation, name: str, given: Any) -> Array:
        """Moves an input from the axis of the agents to the batch's players axis."""
        axes = "worlds, agents and scripted" if self.scripted else "worlds, agents"
        vector: tuple[int, ...] = ()
        if name == "move":
            axes += ", dimensions"
            vector = (simulation.dimensions,)
        driven = self._driven
        values = self._check_array("act", name, given, (len(simulation), len(driven), *vector), f"({axes})")

        places = simulation.starts.table(
            ("driven", driven), lambda start: [start.players.index(start.slots[id]) for id in driven]
        )
        width = simulation.starts.players.shape[1]
        if width == len(driven) and (places == np.arange(width)).all():
            return values
        inputs = np.zeros((len(simulation), width, *vector), values.dtype)
        inputs[np.arange(len(simulation))[:, None], simulation.for_each_world(places)] = values
        return inputs

    def judge(self, batch: Batch, events: BatchStep) -> tuple[Array, Array, Array]:
        """Returns new arrays of rewards (worlds, agents), terminated (worlds,) and terms (worlds, agents, terms)."""
        given = self.task.judge(batch, events)
        if not isinstance(given, tuple | list) or len(given) != (3 if self.terms else 2):
            more = f" and a dict of {', '.join(self.terms)}" if self.terms else ""
            raise InvalidInput(f"{self._name}.judge must give a tuple of rewards, terminated{more}")
        shape = (len(batch), len(self.agents))
        rewards = self._check_array("judge", "rewards", given[0], shape, "(worlds, agents)").astype(np.float64, "C")
        if not np.isfinite(rewards).all():
            raise InvalidInput(f"{self._name}.judge gave rewards that are not finite")
        terms = np.empty((*shape, len(self.terms)))
        for column, term in enumerate(self.terms):
            values = given[2].get(term) if isinstance(given[2], Mapping) else None
            terms[..., column] = self._check_array("judge", f"the term {term}", values, shape, "(worlds, agents)")
        terminated = self._check_array("judge", "terminated", given[1], shape[:1], "(worlds,)").astype(bool)
        return rewards, terminated, terms

    def observe(self, batch: Batch) -> Array:
        """Returns a new array of (worlds, agents, ...)."""
        space = self.observation_space
        if self._observes_pixels:
            return self._draw_pixels(batch, space.shape[:2])
        shape = (len(batch), len(self.agents), *space.shape)
        axes = "(worlds, agents) and then that of observation_space"
        observations = self._check_array("observe", "observations", self.task.observe(batch), shape, axes)
        return observations.astype(space.dtype, "C")

    def _check_array(self, hook: str, what: str, given: Any, shape: tuple[int, ...], axes: str) -> Array:
        array = as_array(given)
        is_numeric = array.dtype.kind in "biuf"
        if array.shape != shape or not is_numeric:
            found = f"the shape {array.shape}" if is_numeric else f"the value {given!r:.80}"
            raise InvalidInput(f"{self._name}.{hook} gave {what} with {found}, and must give the shape {shape}: {axes}")
        return array

    # Pictures

    def _draw_pixels(self, batch: Batch, shape: Sequence[int]) -> Array:
        return batch.pixels(self.agents, shape, self.task.view / shape[1], self.task.colours)

    def level_sizes(self) -> Array:
        simulation = self._episodes.batch.simulation
        scene, reset_point, _ = simulation.starts[simulation.start_of_source[0]].parts
        return np.array([draw(World.from_scene(scene.copy(), reset_point), longest=320).size])

    def text(self, row: int, agent: int) -> str:
        return pixel_text(self._draw_pixels(self._episodes.batch.take([row]), TEXT_SHAPE)[0, agent])

    # Saving

    @property
    def nbytes(self) -> int:
        return sum(value.nbytes for value in vars(self.task).values() if isinstance(value, np.ndarray))

    def save_levels(self, simulation: BatchSimulation) -> SavedLevels:
        return SavedLevels(starts=save_starts(simulation))

    def restore_levels(
        self, saved: SavedLevels, simulation: BatchSimulation, limits: Limits, claim: MemoryClaim
    ) -> tuple[StartStates, Array]:
        if saved.starts is None:
            raise InvalidSnapshot(f"the snapshot holds no worlds for {self._name}; take a new one")
        starts, start_of_level = load_starts(saved.starts, limits, claim)
        require(starts.dimensions == simulation.dimensions, "dimensions")
        for start in starts:
            self._check_start(start, "a world of the snapshot")
        return starts, start_of_level

    def save_attributes(self) -> dict[str, str]:
        return save_attributes(self.task, self.set_up)

    def restore_attributes(self, saved: Mapping[str, str]) -> None:
        restore_attributes(self.task, saved)


class HookStep(EnvironmentStep):
    """A step that calls `act`, runs the ticks, and calls `judge`, `reset` and `observe`."""

    def __init__(self, episodes: Episodes, actions: Array, hooks: Hooks) -> None:
        super().__init__(episodes, actions)
        self._hooks = hooks
        self._batch = episodes.batch

    def _begin(self) -> None:
        by_world = self._actions.reshape(len(self._batch), len(self._hooks.agents), *self._actions.shape[1:])
        keywords = self._hooks.act(self._batch, by_world)
        try:
            self._batch.simulation.begin_step(**keywords)
        except InvalidInput as error:
            raise type(error)(f"{type(self._hooks.task).__name__}.act: {error}") from None

    def _run_rows(self, rows: range | None) -> None:
        self._batch.simulation.run_ticks(rows)

    def _interrupt(self) -> None:
        self._batch.simulation.interrupt()

    def _finish(self) -> Outcome:
        episodes = self._episodes
        events = self._batch.simulation.take_events()
        rewards, terminated, terms = self._hooks.judge(self._batch, self._batch.simulation.describe_step(events))
        was_over = episodes.records["over"].nonzero()[0]  # these worlds stepped with the others, but it does not count
        rewards[was_over] = 0
        terms[was_over] = 0
        truncated, restarting = episodes.count_step(events, terminated)
        terminated = episodes.for_each_agent(terminated)
        truncated = episodes.for_each_agent(truncated)

        finals = None
        if restarting is not None:
            ended = terminated | truncated
            if episodes.table.record.resets_in_same_step and ended.any():
                finals = (episodes.observe()[ended], episodes.levels()[ended])
            episodes.restart(restarting)
        observations = episodes.observe()
        levels = episodes.levels()
        final_observations, final_levels = finals or (observations[:0].copy(), levels[:0].copy())
        terms = terms.reshape(len(levels), terms.shape[-1])
        return Outcome(
            observations, rewards.ravel(), terminated, truncated, terms, levels, final_observations, final_levels
        )
