"""The requests and replies of environments."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, StrictInt

from sweptbox.definitions.environments import EnvironmentOptions, LevelWeights, TaskLevels
from sweptbox.definitions.spaces import Space
from sweptbox.definitions.values import Count, Definition, Flag, Id, Tick
from sweptbox_server.messages.arrays import AnyArray, numbers_of
from sweptbox_server.messages.text_options import QueryModel

Seed = Annotated[int, Field(strict=True, ge=0, lt=2**63)]


class NewEnvironments(EnvironmentOptions):
    """A batch of environments."""

    id: Id | None = None
    """Generated if left out."""


class BatchChange(Definition):
    """A step or a reset, which can be retried."""

    expect_revision: Tick | None = None
    """Run only from this revision. The last change, sent again with it, gets the same reply and does not run twice."""


class Actions(BatchChange):
    """One step of every environment."""

    actions: AnyArray
    """One for each environment, within `action_space`: a number, or a list of them."""

    @property
    def numbers(self) -> Any:
        """The actions as an array or as lists."""
        return numbers_of(self.actions)


class Restart(BatchChange):
    """Restarts environments. Each list has an item for every environment."""

    seeds: tuple[Seed | None, ...] | None = None
    """A seed fixes the levels that an environment draws from now on. Null leaves its draws as they are."""
    levels: tuple[StrictInt, ...] | None = None
    """The level of this episode and the later ones, until another level or a seed is given; -1 to draw them."""
    mask: tuple[Flag, ...] | None = None
    """Which environments restart. All by default."""


class LevelChange(Definition):
    """What later episodes draw from. Running episodes go on."""

    levels: TaskLevels | None = None
    """As when a batch is made. They stay as they are if left out."""
    weights: LevelWeights | None = None
    """How often each level is drawn. All alike if left out."""


class EnvironmentIndex(QueryModel):
    """Picks one environment of a batch."""

    index: Count = 0
    """Which environment of the batch."""


class EnvironmentWatch(EnvironmentIndex):
    """Picks one environment of a batch, and the events of it that are new."""

    after: Tick | None = None
    """The `cursor` of the last look, for the events since."""


@dataclass
class BatchSummary:
    """A batch of environments."""

    id: str
    task: str
    num_envs: int
    observation_size: int
    action_count: int
    """Of a `Discrete` action space; otherwise 0."""
    agents: list[str]
    """Each world has an environment for each of these, in this order."""
    action_space: Space
    observation_space: Space
    step_seconds: float
    level_count: int
    terms: list[str]
    """What the columns of an outcome's `terms` are."""
    autoreset_mode: str
    revision: int
    """Grows by one with each step, reset and restore."""
    bytes: int
    """Its share of the memory budget."""


@dataclass
class BatchDetails(BatchSummary):
    """A batch of environments, with whatever was guessed or left out in reading its levels."""

    warnings: list[str]


@dataclass
class BatchList:
    """Every batch of environments."""

    envs: list[BatchSummary]


@dataclass
class BatchOutcome:
    """A row for each environment. In MessagePack each array is `{dtype, shape, data}`, with raw little-endian bytes."""

    revision: int
    observations: list[Any]
    rewards: list[float]
    terminated: list[bool]
    truncated: list[bool]
    terms: list[list[float]]
    levels: list[int]
    final_observations: list[Any]
    """With same-step resets, a row for each episode that has just ended, in order. Otherwise empty."""
    final_levels: list[int]


@dataclass
class Text:
    """A character for each cell."""

    text: str
