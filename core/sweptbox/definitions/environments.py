"""Environments as they are asked for, and what a reset or a step gives."""

import base64
import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    StrictStr,
    Tag,
    model_validator,
)

from sweptbox.definitions.arrays import numbers
from sweptbox.definitions.level_files import level_source
from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.spaces import Space, whole_numbers
from sweptbox.definitions.values import OMIT_NONE, Amount, Count, Definition, Length, Number, Repeats, one_message
from sweptbox.errors import LIST_TAG, OBJECT_TAG, InvalidInput, validating

Term = Literal["goal", "progress", "coin", "button", "death", "boost", "time"]
TERMS: tuple[Term, ...] = ("goal", "progress", "coin", "button", "death", "boost", "time")
DEFAULT_REWARDS = dict(zip(TERMS, (1.0, 1.0, 0.1, 0.5, -0.5, 0.0, -0.01), strict=True))
# The ids that are compiled whole, each with the defaults that differ from those of `EnvironmentOptions`
COMPILED_IDS: dict[str, dict[str, Any]] = {
    "Platformer-v0": {},
    "Platformer-v1": {
        "levels": {"difficulty": ("easy", "medium", "hard"), "count": 3000},
        "rewards": {"death": 0, "boost": -0.05},
        "ticks_per_step": 4,
        "max_episode_steps": 300,
    },
    "Push-v0": {},
}
# The ids that are ordinary tasks, each with its class and that class's `max_episode_steps`
WRITTEN_IDS = {
    "Soccer-v0": ("sweptbox_gym.soccer:Soccer", 400),
    "Courtyard-v0": ("sweptbox_gym.courtyard:Courtyard", 200),
}
STATE_SIZE = 11
PATCH_COLUMNS = 11
PATCH_ROWS = 9
RAY_COUNT = 32
PIXELS = 64
OBSERVATION_SPACES = {
    "tiles": Space(kind="Box", shape=(STATE_SIZE + PATCH_COLUMNS * PATCH_ROWS,), dtype="float32", low=(-1,), high=(1,)),
    "rays": Space(kind="Box", shape=(STATE_SIZE + 2 * RAY_COUNT,), dtype="float32", low=(-1,), high=(1,)),
    "pixels": Space(kind="Box", shape=(PIXELS, PIXELS, 3), dtype="uint8", low=(0,), high=(255,)),
}
TIMING = ("ticks_per_step", "max_episode_steps")
ANY_LEVEL = -1
MOST_LEVELS = 1_000_000
Difficulty = Literal["easy", "medium", "hard"]


class Generated(Definition):
    """A set of generated levels. The same fields always give the same levels."""

    difficulty: Annotated[
        Difficulty | Annotated[tuple[Difficulty, ...], Field(min_length=1, max_length=100)],
        one_message("give 'easy', 'medium' or 'hard', or a list of these"),
    ] = "easy"
    """Harder levels are larger, and have more in the way. The levels take those of a list in turn."""
    split: Literal["train", "test"] = "train"
    """No test level is a train level, whatever the seeds."""
    count: Annotated[Count, Field(ge=1, le=MOST_LEVELS)] = 200
    """How many different levels."""
    seed: Count = 0
    """Another seed gives another set."""


class WorldLevel(Definition):
    """A world as a level, with its own settings."""

    world: Annotated[StrictStr, Field(pattern=r"^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$")]
    """Its snapshot, in base64."""

    @property
    def data(self) -> bytes:
        return base64.b64decode(self.world)


def _spell_out(level: Any) -> Any:
    return {"source": level} if isinstance(level, str) else level


def _is_world(level: Any) -> bool:
    return isinstance(level, WorldLevel) or (isinstance(level, Mapping) and "world" in level)


def _in_order(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("give the least first, and then the greatest")
    return ends


Level = Annotated[
    Annotated[LevelSource, BeforeValidator(_spell_out, json_schema_input_type=StrictStr | LevelSource), Tag(LIST_TAG)]
    | Annotated[WorldLevel, Tag(OBJECT_TAG)],
    Discriminator(lambda level: OBJECT_TAG if _is_world(level) else LIST_TAG),
]
Levels = Annotated[
    Annotated[Generated, Tag("generated")]
    | Annotated[tuple[Level, ...], Field(min_length=1, max_length=MOST_LEVELS), Tag("list")],
    Discriminator(lambda levels: "list" if isinstance(levels, list | tuple) else "generated"),
]
Weights = Annotated[tuple[Amount, ...], Field(min_length=1, max_length=MOST_LEVELS)]
Factor = Annotated[Amount, Field(le=1000)]
Factors = Annotated[tuple[Factor, Factor], AfterValidator(_in_order)]


class Variation(Definition):
    """What each episode draws anew, evenly from a range."""

    gravity: Factors = (1.0, 1.0)
    """[least, greatest] factor on the gravity that bodies feel."""
    speed: Factors = (1.0, 1.0)
    """[least, greatest] factor on the player's `speed`."""
    start: Amount = 0.0
    """How far the player may start from its place, along each level axis. The level's walls stop it."""


def _has_options(level: Any) -> bool:
    """Whether it is a pair of a level and its options."""
    pair = isinstance(level, tuple) and len(level) == 2 and isinstance(level[1], Mapping)
    return pair and not level[1].keys() & {"source", "solids", "world"}


def _one_level(level: Any) -> Any:
    if hasattr(level, "snapshot"):
        return WorldLevel(world=base64.b64encode(level.snapshot()).decode())
    if _is_world(level) or isinstance(level, LevelSource):
        return level
    if isinstance(level, tuple) and len(level) == 2:
        return level_source(*level)
    for key in ("source", "path") if isinstance(level, Mapping) else ():
        if isinstance(level.get(key), os.PathLike | bytes):
            return level_source(level[key], {name: value for name, value in level.items() if name != key})
    return level_source(level)


def levels_of(levels: Any) -> Any:
    """Reads `levels` from Python: one level or many, each maybe a path, bytes, a world, or a pair with options."""
    if isinstance(levels, Mapping):
        known = {*LevelSource.model_fields, "world"}
        is_one = levels.keys().isdisjoint(Generated.model_fields) and not levels.keys().isdisjoint(known)
    else:
        is_one = _has_options(levels) or not isinstance(levels, list | tuple | Generated | None)
    if isinstance(levels, list | tuple) and not levels:
        raise InvalidInput("levels: give at least one")
    if is_one:
        levels = [levels]
    return list(map(_one_level, levels)) if isinstance(levels, list | tuple) else levels


class EnvironmentOptions(Definition):
    """What is fixed when a batch of environments is made."""

    task: Annotated[StrictStr, Field(max_length=200)] = "Platformer-v0"
    """A built-in id, or the name of a task that the server was started with."""
    num_envs: Annotated[Count, Field(ge=1, le=2**20)] = 1
    """How many environments step together. Each agent of a world counts as one."""
    levels: Levels = Generated()
    """A set of generated levels, or a list of your own: each the text of a file, or a level object."""
    level_weights: Annotated[Weights | None, OMIT_NONE] = None
    """How often each level is drawn, beside the others. All alike by default."""
    vary: Annotated[Variation | None, OMIT_NONE] = None
    """What differs from one episode to the next."""
    rewards: dict[Term, Number] = Field(default_factory=dict)
    """Weights of the terms. Those left out keep their defaults."""
    observation: Literal["tiles", "rays", "pixels"] = "tiles"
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

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, fields: Any) -> Any:
        task = fields.get("task") if isinstance(fields, Mapping) else None
        if not (isinstance(task, str) and (defaults := COMPILED_IDS.get(task))):
            return fields
        parts = {"rewards": defaults["rewards"], "levels": {"difficulty": defaults["levels"]["difficulty"]}}
        merged = {name: part | fields[name] for name, part in parts.items() if type(fields.get(name)) is dict}
        return defaults | dict(fields) | merged

    @model_validator(mode="after")
    def _fits_its_task(self) -> Self:
        if self.settings.dimensions != 2:
            raise ValueError("settings.dimensions: the compiled tasks are 2D")
        if self.level_weights and not any(self.level_weights):
            raise ValueError("level_weights: at least one must be above zero")
        return self

    @classmethod
    def of(cls, **options: Any) -> Self:
        """Makes options from Python."""
        if "levels" in options:
            options["levels"] = levels_of(options["levels"])
        if isinstance(options.get("level_weights"), np.ndarray):
            options["level_weights"] = options["level_weights"].tolist()
        with validating():
            return cls(**options)

    def with_levels(self, levels: Any, weights: ArrayLike | None) -> Self:
        """These options with other weights, and other levels unless those are None."""
        kept = {name: getattr(self, name) for name in self.model_fields_set}
        return self.of(**kept | {"level_weights": weights} | ({} if levels is None else {"levels": levels}))


def timing_of(task: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Checks some of a task's own `TIMING`, in which -1 steps are no limit, as they are in Gymnasium."""
    try:
        checked = EnvironmentOptions.of(**{name: None if value == -1 else value for name, value in given.items()})
    except InvalidInput as error:
        raise InvalidInput(f"{task}.{error}") from None
    return {name: getattr(checked, name) for name in given}


class Restarts(NamedTuple):
    """A checked reset. Each array has an item for every environment."""

    wanted: NDArray[np.bool_]
    seeded: NDArray[np.bool_]
    seeds: NDArray[np.int64]
    levels: NDArray[np.int64] | None

    @classmethod
    def of(cls, count: int, level_count: int, seeds: Any, levels: ArrayLike | None, mask: ArrayLike | None) -> Self:
        wanted = np.ones(count, bool) if mask is None else numbers("mask", mask, (count,), bool)
        given: Sequence[Any] = [None] * count if seeds is None else list(seeds) if np.iterable(seeds) else []
        values = whole_numbers("seeds", [0 if seed is None else seed for seed in given], count, 0, 2**63)
        chosen = None if levels is None else whole_numbers("levels", levels, count, ANY_LEVEL, level_count)
        return cls(wanted, wanted & [seed is not None for seed in given], values, chosen)

    def apply(self, streams: NDArray[np.int64], chosen: NDArray[np.int64]) -> None:
        """Seeds the streams, and notes the chosen levels. A seed without a level goes back to drawing them."""
        streams[self.seeded] = self.seeds[self.seeded]
        chosen[self.seeded] = ANY_LEVEL
        if self.levels is not None:
            chosen[self.wanted] = self.levels[self.wanted]


class Outcome(NamedTuple):
    """What a reset or a step gives. The arrays are new, and have a row for each environment unless they say not."""

    observations: NDArray[Any]
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    terms: NDArray[np.float64]
    """A column for each of the task's terms."""
    levels: NDArray[np.int64]
    """Which level each observation is of; -1 for one that has been replaced since its episode began."""
    final_observations: NDArray[Any]
    """With same-step resets, a row for each episode that has just ended, in order. Otherwise empty."""
    final_levels: NDArray[np.int64]
    """Likewise."""
