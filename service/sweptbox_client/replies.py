"""What the server's replies hold, beyond the definitions of the core."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import BeforeValidator, Field, PlainSerializer

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.levels import Report
from sweptbox.definitions.queries import Hit
from sweptbox.definitions.reach import Reach
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.steps import State
from sweptbox.definitions.values import OMIT_NONE, omitted_if

CutShort = Annotated[bool, omitted_if(False)]


@dataclass(frozen=True)
class Problem:
    """Why a request was refused. `code` is stable; `detail` names the field, or the file and line, and what to do."""

    status: int
    title: str
    code: str
    detail: str


@dataclass(frozen=True)
class QueryResult:
    """What one query found."""

    hits: list[Hit]


# An `QueryResult` on the wire, and its hits in Python, as a local world gives them.
Hits = Annotated[
    list[Hit],
    BeforeValidator(lambda answer: answer["hits"] if isinstance(answer, dict) else answer),
    PlainSerializer(QueryResult, return_type=QueryResult),
]


@dataclass(frozen=True)
class WorldState(State):
    """A world's state. `time` is in seconds; `alpha` is the carried share of a tick, for interpolation.

    `added` and `removed` are the ids that came and went in a step, and `results` the answers to its queries.
    `cancelled` is true if a step or plan was ended early, and `results` may then lack the later queries.
    """

    id: str
    results: list[Hits] = field(default_factory=list, kw_only=True)
    cancelled: CutShort = field(default=False, kw_only=True)


@dataclass(frozen=True)
class LoadedState(WorldState):
    """A world's state, with the report on its level if one was just loaded."""

    level: Annotated[Report | None, OMIT_NONE] = None


@dataclass(frozen=True)
class WorldDetails(WorldState):
    """A world's state, with its settings and a hash of all that a tick can read."""

    hash: str
    settings: Settings


@dataclass(frozen=True)
class Sighting(WorldState):
    """A world's state with its recent events, whoever stepped it.

    Pass `cursor` as the next `after`. `missed` counts events that are no longer kept. A revision changes when the
    level, or anything of the bodies that a step does not change, may have changed.
    """

    cursor: int
    missed: int
    level_revision: str
    bodies_revision: str


@dataclass(frozen=True)
class WorldSummary:
    """One line of the list of worlds. `bytes` is what it takes of the memory budget."""

    id: str
    tick: int
    dimensions: int
    body_count: int
    bytes: int


@dataclass(frozen=True)
class WorldList:
    """Every world."""

    worlds: list[WorldSummary]


@dataclass(frozen=True)
class BuiltinLevels:
    """The text of each built-in level, by name. Those of `levels_3d` need a world of three dimensions."""

    levels: dict[str, str]
    levels_3d: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class HashReply:
    """A hash of all that a tick can read."""

    hash: str


@dataclass(frozen=True)
class Bodies:
    """Whole bodies by id, oldest first."""

    bodies: dict[str, Body]


@dataclass(frozen=True)
class AddReply:
    """The ids of the new bodies, in the order given."""

    ids: list[str]


@dataclass(frozen=True)
class QueryReply:
    """One result for each query, in order. If `cancelled` is true, the later queries were not answered."""

    tick: int
    results: list[QueryResult]
    cancelled: CutShort = field(default=False, kw_only=True)


@dataclass(frozen=True)
class RolloutReply:
    """Where each plan ended, with the events of the whole plan. `cancelled` is true if the rollout was ended early."""

    results: list[WorldState]
    cancelled: CutShort = field(default=False, kw_only=True)


@dataclass(frozen=True)
class ReachReply(Reach):
    """What a search found. States are merged, so `unreached` is strong evidence and not proof.

    `cancelled` is true if it was ended early. It then has the plans found so far, and is not `exhausted`.
    """

    cancelled: CutShort = field(default=False, kw_only=True)


@dataclass(frozen=True)
class CancelReply:
    """How many steps, queries, rollouts and searches were running or waiting."""

    count: int


@dataclass(frozen=True)
class LevelEdge:
    """A line of the level's outline. The normal points out of the solid."""

    start: Annotated[tuple[float, ...], Field(alias="from")]
    end: Annotated[tuple[float, ...], Field(alias="to")]
    normal: tuple[float, ...]
    one_way: bool


@dataclass(frozen=True)
class LevelBox:
    """A 3D solid of the level: [x, y, z, width, height, depth] from its least corner. A one-way one is only its top."""

    box: tuple[float, ...]
    rotation: Annotated[tuple[float, ...] | None, OMIT_NONE] = None
    one_way: Annotated[bool, omitted_if(False)] = False


@dataclass(frozen=True)
class Outline(Report):
    """The report on a level, with its merged edges. The format is "none" in a world without a level."""

    edges: list[LevelEdge]
    boxes: Annotated[tuple[LevelBox, ...], omitted_if(())] = field(default=(), kw_only=True)
    """The level's 3D solids, merged."""
