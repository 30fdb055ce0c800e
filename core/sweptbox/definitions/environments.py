"""Environments as they are asked for, and what a reset or a step gives."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BeforeValidator, Discriminator, Field, StrictStr, Tag, model_validator

from sweptbox.definitions.level_files import level_source
from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.values import Count, Definition, Length, Number, Repeats
from sweptbox.errors import InvalidInput, validating

Task = Literal["Platformer-v0", "Push-v0"]
Term = Literal["goal", "progress", "coin", "button", "death", "boost", "time"]
TERMS: tuple[Term, ...] = ("goal", "progress", "coin", "button", "death", "boost", "time")
DEFAULT_REWARDS = dict(zip(TERMS, (1.0, 1.0, 0.1, 0.5, -0.5, 0.0, -0.01), strict=True))
ACTION_COUNTS = {"Platformer-v0": 12, "Push-v0": 9}
STATE_SIZE, PATCH_COLUMNS, PATCH_ROWS, RAY_COUNT = 11, 11, 9, 32
OBSERVATION_SIZES = {"tiles": STATE_SIZE + PATCH_COLUMNS * PATCH_ROWS, "rays": STATE_SIZE + 2 * RAY_COUNT}
ANY_LEVEL = -1


class Generated(Definition):
    """A set of generated levels. The same fields always give the same levels."""

    difficulty: Literal["easy", "medium", "hard"] = "easy"
    """Harder levels are larger, and have more in the way."""
    split: Literal["train", "test"] = "train"
    """No test level is a train level, whatever the seeds."""
    count: Annotated[Count, Field(ge=1, le=10_000)] = 200
    """How many different levels."""
    seed: Count = 0
    """Another seed gives another set."""


def _spell_out(level: Any) -> Any:
    return {"source": level} if isinstance(level, str) else level


Level = Annotated[LevelSource, BeforeValidator(_spell_out, json_schema_input_type=StrictStr | LevelSource)]
Levels = Annotated[
    Annotated[Generated, Tag("generated")]
    | Annotated[tuple[Level, ...], Field(min_length=1, max_length=10_000), Tag("list")],
    Discriminator(lambda levels: "list" if isinstance(levels, list | tuple) else "generated"),
]


class EnvironmentOptions(Definition):
    """What is fixed when a batch of environments is made."""

    task: Task = "Platformer-v0"
    """What the player has to do."""
    num_envs: Annotated[Count, Field(ge=1, le=2**20)] = 1
    """How many environments step together."""
    levels: Levels = Generated()
    """A set of generated levels, or a list of your own: each the text of a file, or a level object."""
    rewards: dict[Term, Number] = Field(default_factory=dict)
    """Weights of the terms. Those left out keep their defaults."""
    observation: Literal["tiles", "rays"] = "tiles"
    """How the player sees its surroundings."""
    cell_size: Length | None = None
    """The side of a cell of the observation. By default each level's `tile_size`."""
    ticks_per_step: Repeats = 1
    """How long an action lasts, unless the episode ends first."""
    max_episode_steps: Annotated[Count, Field(ge=1)] | None = 1000
    """An episode is truncated at this step. Null for never."""
    autoreset_mode: Literal["next_step", "same_step", "disabled"] = "next_step"
    """When an environment restarts after its episode: in place of its next step, at once, or only by `reset`."""
    settings: Settings = Settings()
    """The worlds' settings, in 2D. Push-v0 has no gravity unless it is given."""

    @model_validator(mode="after")
    def _flat(self) -> Self:
        if self.settings.dimensions != 2:
            raise ValueError("settings.dimensions: environments are 2D")
        return self

    @classmethod
    def of(cls, **options: Any) -> Self:
        """Makes options from Python, where `levels` may also be one level, and a level may be a path or bytes."""
        levels = options.get("levels")
        describes_one = isinstance(levels, Mapping) and levels.keys() & LevelSource.model_fields.keys()
        if describes_one or isinstance(levels, str | bytes | os.PathLike | LevelSource):
            levels = [levels]
        if isinstance(levels, list | tuple):
            options["levels"] = [level_source(level) for level in levels]
        with validating():
            return cls(**options)


class Outcome(NamedTuple):
    """What a reset or a step gives. The arrays are new, and have a row for each environment unless they say not."""

    observations: NDArray[np.float32]
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    terms: NDArray[np.float64]
    """A column for each of `TERMS`."""
    levels: NDArray[np.int64]
    """Which level each observation is of."""
    final_observations: NDArray[np.float32]
    """With same-step resets, a row for each episode that has just ended, in order. Otherwise empty."""
    final_levels: NDArray[np.int64]
    """Likewise."""


def whole_numbers(name: str, given: ArrayLike, count: int, least: int, end: int) -> NDArray[np.int64]:
    """Converts to an integer for each environment, from `least` and below `end`."""
    try:
        array = np.asarray(given)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "iu" or array.shape != (count,):
        raise InvalidInput(
            f"{name} must be {count} whole numbers, one for each environment, not {array.dtype} of shape {array.shape}"
        )
    if not least <= int(array.min()) <= int(array.max()) < end:
        place = int(np.flatnonzero((array < least) | (array >= end))[0])
        raise InvalidInput(f"{name}[{place}] is {array[place]}, and must be from {least} to {end - 1}")
    return array.astype(np.int64)
