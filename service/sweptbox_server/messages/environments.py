"""The requests and replies of environments."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, StrictInt, Tag, model_validator

from sweptbox.definitions.environments import EnvironmentOptions, Task, Term
from sweptbox.definitions.values import Count, Definition, Flag, Id, Tick
from sweptbox_client.raw_arrays import unpack_array
from sweptbox_server.messages.files import Bytes
from sweptbox_server.messages.query_strings import QueryModel

Seed = Annotated[int, Field(strict=True, ge=0, lt=2**63)]
ITEM_BYTES = {"uint8": 1, "int32": 4, "int64": 8}


class NewEnvironments(EnvironmentOptions):
    """A batch of environments."""

    id: Id | None = None
    """Generated if left out."""


class RawArray(Definition):
    """Whole numbers as little-endian bytes."""

    dtype: Literal["uint8", "int32", "int64"]
    """The type of each."""
    shape: tuple[Count]
    """How many there are."""
    data: Bytes
    """Binary in MessagePack, base64 in JSON."""

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if len(self.data) != (size := self.shape[0] * ITEM_BYTES[self.dtype]):
            raise ValueError(f"data has {len(self.data)} bytes, but its dtype and shape need {size}")
        return self


class BatchChange(Definition):
    expect_revision: Tick | None = None
    """Run only from this revision. The last change, sent again with it, gets the same reply and does not run twice."""


class Actions(BatchChange):
    """One step of every environment."""

    actions: Annotated[
        Annotated[tuple[StrictInt, ...], Tag("list")] | Annotated[RawArray, Tag("raw")],
        Discriminator(lambda actions: "raw" if isinstance(actions, dict) else "list"),
    ]
    """One for each environment, from 0 and below `action_count`."""

    @property
    def numbers(self) -> Any:
        given = self.actions
        return unpack_array(given.dtype, given.shape, given.data) if isinstance(given, RawArray) else given


class Restart(BatchChange):
    """Restarts environments. Each list has an item for every environment."""

    seeds: tuple[Seed | None, ...] | None = None
    """A seed fixes the levels that an environment draws from now on. Null leaves its draws as they are."""
    levels: tuple[StrictInt, ...] | None = None
    """The level of this episode and the later ones, until another level or a seed is given; -1 to draw them."""
    mask: tuple[Flag, ...] | None = None
    """Which environments restart. All by default."""


class Member(QueryModel):
    """Picks one environment of a batch."""

    index: Count = 0
    """Which environment of the batch."""


class MemberSince(Member):
    after: Tick | None = None
    """The `cursor` of the last look, for the events since."""


@dataclass
class BatchSummary:
    """A batch of environments."""

    id: str
    task: Task
    num_envs: int
    observation_size: int
    action_count: int
    level_count: int
    terms: list[Term]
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
    observations: list[list[float]]
    rewards: list[float]
    terminated: list[bool]
    truncated: list[bool]
    terms: list[list[float]]
    levels: list[int]
    final_observations: list[list[float]]
    """With same-step resets, a row for each episode that has just ended, in order. Otherwise empty."""
    final_levels: list[int]


@dataclass
class Text:
    """A character for each cell."""

    text: str
