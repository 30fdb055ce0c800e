"""The models of the server's replies, beyond the definitions of the core. The OpenAPI document is made from them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, TypeVar, cast

from pydantic import BeforeValidator, Field, PlainSerializer, TypeAdapter

from sweptbox.collector import pause_gc
from sweptbox.definitions.bodies import Body
from sweptbox.definitions.frozen import fast_constructor
from sweptbox.definitions.levels import Report
from sweptbox.definitions.queries import Hit
from sweptbox.definitions.reach import Reach
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.steps import BodyState, State
from sweptbox.definitions.values import OMIT_NONE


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


def _unwrap_hits(result: Any) -> Any:
    return result["hits"] if isinstance(result, dict) else result


# A `QueryResult` on the wire, and in Python just its hits, as a local world gives them.
Hits = Annotated[list[Hit], BeforeValidator(_unwrap_hits), PlainSerializer(QueryResult, return_type=QueryResult)]


@dataclass(frozen=True)
class WorldState(State):
    """A world's state. `time` is in seconds; `alpha` is the carried share of a tick, for interpolation.

    `added` and `removed` are the ids that came and went in a step, and `results` the answers to its queries.
    `skipped` has the ids that `missing: "skip"` passed over, and `hash` is there if the step asked for it.
    `cancelled` is true if a step or plan was ended early, and `results` may then lack the later queries.
    """

    id: str
    results: list[Hits] = field(kw_only=True)
    cancelled: bool = field(kw_only=True)


@dataclass(frozen=True)
class LoadedState(WorldState):
    """A world's state, with the report on its level if one was just loaded."""

    level: Annotated[Report | None, OMIT_NONE] = None


@dataclass(frozen=True)
class OpenedState(WorldState):
    """A world that `open` has just made, with the report on its level and the settings that it got.

    `player` has the player's fields that the options and the game's `sweptbox.toml` gave.
    """

    level: Report
    settings: Settings
    player: dict[str, Any]


@dataclass(frozen=True)
class WorldDetails(WorldState):
    """A world's state, with its settings and a hash of all that a tick can read."""

    hash: str = field(kw_only=True)
    settings: Settings


@dataclass(frozen=True)
class WatchReply(WorldState):
    """A world's state with its recent events, whoever stepped it.

    Pass `cursor` as the next `after`. `missed` counts events that are no longer kept. A revision changes when the
    level, or anything of the bodies that a step does not change, may have changed. A world's `revision` changes
    with everything: it is an id, a dash, and a number that each step or edit raises.
    """

    cursor: int
    missed: int
    level_revision: str
    bodies_revision: str
    revision: Annotated[str | None, OMIT_NONE] = field(default=None, kw_only=True)


@dataclass(frozen=True)
class ReplayState(WorldState):
    """A world's state after `step` of the `step_count` steps of the replay that it plays.

    `seconds_played` is the time that those steps ran, whatever they did to `time`. `same_physics` says whether the
    server's own build recorded it. `difference` tells where it has been found to go otherwise than it was recorded; it
    cannot be played beyond there.
    """

    step: int
    step_count: int
    seconds_played: float
    same_physics: bool
    difference: str | None


@dataclass(frozen=True)
class Refusal:
    """Why one world did not step."""

    error: Problem


@dataclass(frozen=True)
class StepsReply:
    """For each world, its state or why it did not step."""

    results: dict[str, WorldState | Refusal]


@dataclass(frozen=True)
class RecordReply:
    """The tick at which the recording begins."""

    tick: int


@dataclass(frozen=True)
class RaysReply:
    """The nearest hit of each ray. In MessagePack each array is `{dtype, shape, data}`, with raw little-endian bytes.

    `fraction` is infinite for a miss, which JSON writes as null. `body` is a place in `ids`, or -1 for the level or a
    miss. If `cancelled` is true, the later rays are missing.
    """

    tick: int
    fraction: list[float | None]
    point: list[list[float]]
    normal: list[list[float]]
    inside: list[bool]
    body: list[int]
    ids: list[str]
    cancelled: bool


@dataclass(frozen=True)
class PositionsReply:
    """A row for each body, oldest first. In MessagePack the array is `{dtype, shape, data}`."""

    tick: int
    positions: list[list[float]]
    ids: Annotated[list[str] | None, OMIT_NONE] = None


@dataclass(frozen=True)
class VelocitiesReply:
    """A row for each body, oldest first. In MessagePack the array is `{dtype, shape, data}`."""

    tick: int
    velocities: list[list[float]]
    ids: Annotated[list[str] | None, OMIT_NONE] = None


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
    levels_3d: dict[str, str]


@dataclass(frozen=True)
class ListedLevel:
    """A level, by the options `path` and `level` that choose it. One that is alone in its file has no index.

    `format` is what the file's content shows, or null if it shows none. One that `has_height` gets a 3D world.
    """

    path: str
    level: int | None
    name: str
    format: str | None
    has_height: bool


@dataclass(frozen=True)
class LevelList:
    """The levels in some files. `chosen` is the place in `levels` of the one that `open` would load."""

    levels: list[ListedLevel]
    chosen: int


@dataclass(frozen=True)
class HashReply:
    """A hash of all that a tick can read."""

    hash: str


@dataclass(frozen=True)
class BodiesReply:
    """The full definition of every body, by id, oldest first."""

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
    cancelled: bool


@dataclass(frozen=True)
class RolloutReply:
    """Where each plan ended, with the events of the whole plan. `cancelled` is true if the rollout was ended early."""

    results: list[WorldState]
    cancelled: bool


@dataclass(frozen=True)
class ReachReply(Reach):
    """What a search found. States are merged, so `unreached` is strong evidence and not proof.

    `cancelled` is true if it was ended early. It then has the plans found so far, and is not `exhausted`.
    """

    cancelled: bool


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
    """A 3D solid of the level: [x, y, z, width, height, depth] from its least corner. A one-way one is only its top.

    `rotation` is a quaternion [x, y, z, w], or null for none.
    """

    box: tuple[float, ...]
    rotation: tuple[float, ...] | None
    one_way: bool


@dataclass(frozen=True)
class LevelReply(Report):
    """The report on a level, with its merged edges and 3D boxes. The format is "none" in a world without a level."""

    edges: list[LevelEdge]
    boxes: tuple[LevelBox, ...]


T = TypeVar("T")

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


@pause_gc()
def read_reply(model: type[T], reply: Any) -> T:
    """Converts a decoded reply to its model. Fields that the model does not know are passed over, at every depth."""
    return cast(T, _adapter(model).validate_python(reply, extra="ignore"))


StateT = TypeVar("StateT", bound=WorldState)
_new_body_state = fast_constructor(BodyState)


@pause_gc()
def read_state(model: type[StateT], reply: dict[str, Any]) -> StateT:
    """Does the same for a state. Its bodies are made directly, which takes a tenth of the time of validating them."""
    bodies = {}
    for id, body in reply["bodies"].items():
        normal = body.get("wall_normal")
        bodies[id] = _new_body_state(
            tuple(body["position"]),
            tuple(body["velocity"]),
            body["on_ground"],
            body["on_wall"],
            body["on_ceiling"],
            body.get("boosts"),
            body.get("can_jump"),
            normal and tuple(normal),
            body.get("ground"),
            body.get("active", True),
        )
    state = read_reply(model, reply | {"bodies": {}})
    object.__setattr__(state, "bodies", bodies)
    return state
