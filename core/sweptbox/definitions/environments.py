"""Environments as they are asked for, and what a reset or a step gives."""

import base64
import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    JsonValue,
    StrictStr,
    Tag,
    model_validator,
)

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.spaces import Tree
from sweptbox.definitions.values import Count, Definition, Length, NonNegative, Number, RepeatCount, single_error
from sweptbox.errors import LIST_TAG, OBJECT_TAG, InvalidInput

Term = Literal["goal", "progress", "coin", "button", "death", "boost", "time"]
TERMS: tuple[Term, ...] = ("goal", "progress", "coin", "button", "death", "boost", "time")
DEFAULT_REWARDS: dict[Term, float] = {
    "goal": 1.0,
    "progress": 1.0,
    "coin": 0.1,
    "button": 0.5,
    "death": -0.5,
    "boost": 0.0,
    "time": -0.01,
}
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
TIMING = ("ticks_per_step", "max_episode_steps")
ANY_LEVEL = -1  # as a chosen level: draw one. As an episode's level: it has been replaced.
MAX_LEVELS = 1_000_000
MAX_ENVS = 2**20
Difficulty = Literal["easy", "medium", "hard"]


class Generated(Definition):
    """A set of generated levels. The same fields always give the same levels."""

    difficulty: Annotated[
        Difficulty | Annotated[tuple[Difficulty, ...], Field(min_length=1, max_length=100)],
        single_error("give 'easy', 'medium' or 'hard', or a list of these"),
    ] = "easy"
    """Harder levels are larger, and have more in the way. The levels take those of a list in turn."""
    split: Literal["train", "test"] = "train"
    """No test level is a train level, whatever the seeds."""
    count: Annotated[Count, Field(ge=1, le=MAX_LEVELS)] = 200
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


def _text_as_object(level: Any) -> Any:
    return {"source": level} if isinstance(level, str) else level


def is_world_level(level: Any) -> bool:
    return isinstance(level, WorldLevel) or (isinstance(level, Mapping) and "world" in level)


def _check_range(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("give the least first, and then the greatest")
    return ends


TaskLevel = Annotated[
    Annotated[
        LevelSource, BeforeValidator(_text_as_object, json_schema_input_type=StrictStr | LevelSource), Tag(LIST_TAG)
    ]
    | Annotated[WorldLevel, Tag(OBJECT_TAG)],
    Discriminator(lambda level: OBJECT_TAG if is_world_level(level) else LIST_TAG),
]
TaskLevels = Annotated[
    Annotated[Generated, Tag("generated")]
    | Annotated[tuple[TaskLevel, ...], Field(min_length=1, max_length=MAX_LEVELS), Tag("list")],
    Discriminator(lambda levels: "list" if isinstance(levels, list | tuple) else "generated"),
]
LevelWeights = Annotated[tuple[NonNegative, ...], Field(min_length=1, max_length=MAX_LEVELS)]
Factor = Annotated[NonNegative, Field(le=1000)]
Factors = Annotated[tuple[Factor, Factor], AfterValidator(_check_range)]


def _check_json(arguments: Any) -> Any:
    """Refuses what only MessagePack can bring. It stops at the first such value, where pydantic would list all."""
    try:
        json.dumps(arguments, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"give only what JSON can hold ({error})") from None
    return arguments


Arguments = Annotated[dict[str, JsonValue], BeforeValidator(_check_json)]


class Variation(Definition):
    """What each episode draws anew, evenly from a range."""

    gravity: Factors = (1.0, 1.0)
    """[least, greatest] factor on the gravity that bodies feel."""
    speed: Factors = (1.0, 1.0)
    """[least, greatest] factor on the player's `speed`."""
    start: NonNegative = 0.0
    """How far the player may start from its place, along each level axis. The level's walls stop it."""


class EnvironmentOptions(Definition):
    """What is fixed when a batch of environments is made."""

    task: Annotated[StrictStr, Field(max_length=200)] = "Platformer-v0"
    """A built-in id, or the name of a task that the server was started with."""
    arguments: Arguments | None = Field(default_factory=dict)
    """Of a written task's constructor, by name. `{"$tuple": [...]}` is a tuple. Null if JSON cannot hold them."""
    num_envs: Annotated[Count, Field(ge=1, le=MAX_ENVS)] = 1
    """How many environments step together. Each agent of a world counts as one."""
    num_worlds: Annotated[Count, Field(ge=1, le=MAX_ENVS)] | None = None
    """In place of `num_envs`: how many worlds, each with an environment for every agent."""
    levels: TaskLevels = Generated()
    """A set of generated levels, or a list of your own: each the text of a file, or a level object."""
    level_weights: LevelWeights | None = None
    """How often each level is drawn, beside the others. All alike by default."""
    vary: Variation | None = None
    """What differs from one episode to the next."""
    rewards: dict[Term, Number] = Field(default_factory=dict)
    """Weights of the terms. Those left out keep their defaults."""
    observation: Literal["tiles", "rays", "pixels"] = "tiles"
    """How the player sees its surroundings."""
    cell_size: Length | None = None
    """The side of a cell of the observation. By default each level's `tile_size`."""
    ticks_per_step: RepeatCount = 1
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
        """Lays the given fields over the defaults of their task's id."""
        task = fields.get("task") if isinstance(fields, Mapping) else None
        defaults = COMPILED_IDS.get(task) if isinstance(task, str) else None
        if not defaults:
            return fields
        merged = defaults | dict(fields)
        if type(fields.get("rewards")) is dict:
            merged["rewards"] = defaults["rewards"] | fields["rewards"]
        if type(fields.get("levels")) is dict:
            merged["levels"] = {"difficulty": defaults["levels"]["difficulty"]} | fields["levels"]
        return merged

    @model_validator(mode="after")
    def _fits_its_task(self) -> Self:
        if self.settings.dimensions != 2:
            raise ValueError("settings.dimensions: the compiled tasks are 2D")
        if self.arguments and self.task in COMPILED_IDS:
            raise ValueError(f"arguments: only a written task takes these; {self.task} has options")
        if self.level_weights and not any(self.level_weights):
            raise ValueError("level_weights: at least one must be above zero")
        return self

    def count_worlds(self, agent_count: int) -> int:
        """Returns how many worlds these options ask for: one unless they say."""
        if "num_envs" not in self.model_fields_set:
            count = self.num_worlds or 1
            if count * agent_count > MAX_ENVS:
                raise InvalidInput(f"num_worlds is {count}, and a batch has at most {MAX_ENVS:,} agents in all")
            return count
        count, remainder = divmod(self.num_envs, agent_count)
        if remainder:
            raise InvalidInput(
                f"num_envs is {self.num_envs}, and must be a multiple of the {agent_count} agents of a world"
            )
        if self.num_worlds not in (None, count):
            raise InvalidInput(f"num_worlds is {self.num_worlds}, and num_envs makes {count}; give only one of them")
        return count


class Fingerprint(Definition):
    """Digests of the parts of a written task's class, or of one instance, by name."""

    python: StrictStr
    """The version of Python that compiled it."""
    attributes: dict[str, StrictStr]
    """Of its attributes and methods."""
    constants: dict[str, StrictStr]
    """Of the constants, functions and classes that those use."""
    code: dict[str, StrictStr]
    """Of each function's instructions. They are compared if both sides have the same Python."""
    source: dict[str, StrictStr]
    """Of each function's text. They are compared otherwise."""


class TaskFingerprint(Definition):
    """Digests of the caller's task. A server refuses to run its own if that has others."""

    of_class: Fingerprint
    of_instance: Fingerprint


class Outcome(NamedTuple):
    """What a reset or a step gives. The arrays are new, and have a row for each environment unless they say not.

    Observations, masks and states are trees, as their spaces are. A field that the task has no use for is None.
    """

    observations: NDArray[Any] | Tree
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    terms: NDArray[np.float64]
    """A column for each of the task's terms."""
    levels: NDArray[np.int64]
    """Which level each observation is of; -1 for one that has been replaced since its episode began."""
    final_observations: Tree
    """With same-step resets, a row for each episode that has just ended, in order. Otherwise empty."""
    final_levels: NDArray[np.int64]
    """Likewise."""
    action_masks: Tree = None
    infos: Tree = None
    """What the task's `info` gave."""
    alive: NDArray[np.bool_] | None = None
    """Which agents have not been terminated. None until the task has judged its agents one by one."""
    final_action_masks: Tree = None
    """As `final_observations`, but None if there are none."""
    final_infos: Tree = None
    """Likewise."""
    final_states: Tree = None
    """Likewise, with a row for each world that has just ended."""

    def present(self) -> dict[str, Tree]:
        """Returns the fields that are not None, by name."""
        return {name: tree for name, tree in zip(self._fields, self, strict=True) if tree is not None}
