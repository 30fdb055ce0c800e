"""Calls the hooks of a task that is written in Python, and checks what they give."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sweptbox.batch import Batch, BatchStep
from sweptbox.definitions.environments import OBSERVATION_SPACES, PIXELS, TIMING, EnvironmentOptions, timing_of
from sweptbox.definitions.spaces import Interface, Space
from sweptbox.errors import InvalidInput
from sweptbox.runtime.tables import Array
from sweptbox.simulation.origins import Origin
from sweptbox.tasks.doubts import doubts
from sweptbox.world import World

BUTTONS = ("jump", "boost", "cut_jump", "drop")
KEYWORDS = ("move", *BUTTONS, "ticks", "until")


def _ids(task: Any, name: str) -> tuple[str, ...]:
    ids = getattr(task, name)
    if not isinstance(ids, list | tuple) or not all(isinstance(id, str) for id in ids) or len(set(ids)) < len(ids):
        raise InvalidInput(f'{type(task).__name__}.{name} is {ids!r}; give a tuple of different names, as ("player",)')
    return tuple(ids)


class Hooks:
    """A `sweptbox_gym.Task`, with what its options make of it."""

    def __init__(self, task: Any, options: EnvironmentOptions) -> None:
        self.task = task
        self.name = type(task).__name__
        self._pixels = options.observation == "pixels"
        self.agents = _ids(task, "agents")
        self.terms = _ids(task, "terms")
        self._driven = self.agents + _ids(task, "scripted")
        if not self.agents:
            raise InvalidInput(f"{self.name}.agents is empty; name the bodies that actions drive")
        own = timing_of(self.name, {name: getattr(task, name) for name in TIMING})
        given = options.model_dump(include=options.model_fields_set & set(TIMING))
        self.ticks, self.max_steps = (own | given).values()
        self.action_space = Space.of(f"{self.name}.action_space", getattr(task, "action_space", None))
        self.observation_space = OBSERVATION_SPACES["pixels"]
        if not self._pixels:
            self.observation_space = Space.of(
                f"{self.name}.observation_space", getattr(task, "observation_space", None)
            )

    def interface(self, dt: float) -> Interface:
        spaces = {"action_space": self.action_space, "observation_space": self.observation_space}
        return Interface(agents=self.agents, terms=self.terms, step_seconds=dt * self.ticks, **spaces)

    def worlds(self) -> list[World]:
        given = self.task.worlds()
        worlds = [given] if isinstance(given, World) else list(given) if np.iterable(given) else []
        if not worlds or not all(isinstance(world, World) for world in worlds):
            raise InvalidInput(f"{self.name}.worlds gave {given!r:.80}, and must give a list of one or more Worlds")
        return worlds

    def check_world(self, origin: Origin, label: str) -> list[str]:
        """Refuses a world that lacks an agent, and gives the warnings about it."""
        scene = origin.scene
        for id in self._driven:
            if origin.slots.get(id) not in origin.players:
                raise InvalidInput(
                    f"{label} has no body {id!r} with a controller that takes inputs, which {self.name} drives"
                )
        bodies = {id: scene.templates[slot] for id, slot in scene.slots.items()}
        advice = f"Name them in {self.name}.agents, or in its scripted."
        found = doubts(bodies, [id for id in self._driven if id in bodies], advice, either=True)
        return [f"{label}: {warning}" for warning in found]

    def _array(self, hook: str, what: str, given: Any, shape: tuple[int, ...], axes: str) -> Array:
        try:
            array = np.asarray(given)
        except ValueError:
            array = np.asarray(None)
        if array.shape != shape or array.dtype.kind not in "biuf":
            found = f"the shape {array.shape}" if array.dtype.kind in "biuf" else f"the value {given!r:.80}"
            raise InvalidInput(f"{self.name}.{hook} gave {what} with {found}, and must give the shape {shape}: {axes}")
        return array

    def _for_players(self, batch: Batch, name: str, given: Any) -> Array:
        """Moves an input from the axis of the agents to the batch's players axis."""
        rows = batch.rows
        driven = self._driven
        places = rows.origins.table(
            ("driven", *driven), lambda origin: [origin.players.index(origin.slots[id]) for id in driven]
        )
        width = rows.origins.players.shape[1]
        rest = (rows.dimensions,) * (name == "move")
        axes = f"(worlds, agents{' and scripted' * (driven != self.agents)}{', dimensions' * len(rest)})"
        values = self._array("act", name, given, (len(batch), len(driven), *rest), axes)
        if width == len(driven) and (places == np.arange(width)).all():
            return values
        inputs = np.zeros((len(batch), width, *rest), values.dtype)
        inputs[np.arange(len(batch))[:, None], rows.each(places)] = values
        return inputs

    def step(self, batch: Batch, actions: Array) -> BatchStep:
        given = self.task.act(batch, actions)
        if not isinstance(given, Mapping | None) or (wrong := [name for name in given or () if name not in KEYWORDS]):
            found = f"the keyword {wrong[0]!r}" if isinstance(given, Mapping) else f"a {type(given).__name__}"
            raise InvalidInput(f"{self.name}.act gave {found}, and must give a dict with some of {', '.join(KEYWORDS)}")
        keywords = {"ticks": self.ticks, **(given or {})}
        for name in ("move", *BUTTONS):
            if keywords.get(name) is not None:
                keywords[name] = self._for_players(batch, name, keywords[name])
        try:
            return batch.step(**keywords)
        except InvalidInput as error:
            raise type(error)(f"{self.name}.act: {error}") from None

    def judge(self, batch: Batch, events: BatchStep) -> tuple[Array, Array, Array]:
        """New arrays of rewards (worlds, agents), ends (worlds,) and terms (worlds, agents, terms)."""
        given = self.task.judge(batch, events)
        each = (len(batch), len(self.agents))
        parts = "rewards, terminated" + f" and a dict of {', '.join(self.terms)}" * bool(self.terms)
        if not isinstance(given, tuple | list) or len(given) != 2 + bool(self.terms):
            raise InvalidInput(f"{self.name}.judge must give a tuple of {parts}")
        rewards = self._array("judge", "rewards", given[0], each, "(worlds, agents)").astype(np.float64, "C")
        if not np.isfinite(rewards).all():
            raise InvalidInput(f"{self.name}.judge gave rewards that are not finite")
        terms = np.empty((*each, len(self.terms)))
        for column, term in enumerate(self.terms):
            values = given[2].get(term) if isinstance(given[2], Mapping) else None
            terms[..., column] = self._array("judge", f"the term {term}", values, each, "(worlds, agents)")
        return rewards, self._array("judge", "terminated", given[1], each[:1], "(worlds,)").astype(bool), terms

    def pixels(self, batch: Batch, shape: tuple[int, int]) -> Array:
        return batch.pixels(self.agents, shape, self.task.view / shape[1], self.task.colours)

    def observe(self, batch: Batch) -> Array:
        """A new array of (worlds, agents, ...)."""
        if self._pixels:
            return self.pixels(batch, (PIXELS, PIXELS))
        space = self.observation_space
        axes = "(worlds, agents) and then that of observation_space"
        shape = len(batch), len(self.agents), *space.shape
        return self._array("observe", "observations", self.task.observe(batch), shape, axes).astype(space.dtype, "C")
