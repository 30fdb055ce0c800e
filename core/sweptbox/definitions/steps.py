"""The requests of edits, steps and rollouts, and the states that they return."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Discriminator, Field, Tag, TypeAdapter, ValidationInfo, field_validator

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.levels import Box, Many, Rect, Solid
from sweptbox.definitions.queries import Hit, Query
from sweptbox.definitions.values import (
    EVERY_LAYER,
    OMIT_NONE,
    Count,
    Definition,
    Flag,
    Id,
    Layers,
    NonNegative,
    Tick,
    Vector,
)
from sweptbox.errors import LIST_TAG, OBJECT_TAG

Kind = TypeVar("Kind", bound=type)
RECT = TypeAdapter[Rect](Rect)
BOX = TypeAdapter[Box](Box)


def _rect_or_box(numbers: Any) -> Rect | Box:
    """Validates a rect or a box, chosen by length, so that a fault is reported once and with its place."""
    return (BOX if isinstance(numbers, Sized) and len(numbers) > 4 else RECT).validate_python(numbers)


Region = Annotated[Rect | Box, BeforeValidator(_rect_or_box)]


class LevelEdit(Definition):
    """Changes to a level. It is erased first, and then filled."""

    erase: Many[Region] = ()
    """Rects [left, top, width, height] to cut out of the level. In 3D, also boxes as a solid gives them."""
    fill: Many[Solid] = ()
    """Solids to join to the level."""


class Edits(LevelEdit):
    """Changes that happen together or not at all, in the order remove, add, update, erase, fill."""

    remove: Many[Id] = ()
    """Ids of bodies to remove."""
    add: Many[Body] = ()
    """Bodies to add."""
    update: dict[Id, dict[str, Any]] = Field(default_factory=dict)
    """For each id, the fields to change."""

    @property
    def edit_count(self) -> int:
        """How many edits there are, as `max_edits` counts them."""
        return len(self.remove) + len(self.add) + len(self.update) + len(self.erase) + len(self.fill)


class Input(Definition):
    """What a controlled body is told. `move` holds until it is sent again; the others act once, on the first tick."""

    move: Vector | None = None
    """A direction, clamped to length 1. Null lets go, for knockback and dashes; left out, the last one holds."""
    jump: Flag = False
    """Jump, from the ground."""
    boost: Flag = False
    """Jump from anywhere, spending one of the body's boosts."""
    cut_jump: Flag = False
    """Halve upward speed: the button let go early."""
    drop: Flag = False
    """Fall through the one-way solid underfoot."""


class PlanPart(Edits):
    """Edits, and then some ticks with the same inputs: one part of a plan."""

    ticks: Count = 1
    """How many ticks to run."""
    inputs: dict[Id, Input] = Field(default_factory=dict)
    """Inputs by the id of a controlled body."""


class BodySelector(Definition):
    """Picks the bodies to report by what they are. A body must meet both conditions."""

    layers: Layers = EVERY_LAYER
    """Only the bodies on one of these layers."""
    changed: Flag = False
    """Only the bodies that were added, updated or moved, or whose state is otherwise new."""


def _kind_of_selection(value: Any) -> str:
    return OBJECT_TAG if isinstance(value, Mapping | BodySelector) else LIST_TAG


Selection = Annotated[
    Annotated[tuple[Id, ...], Tag(LIST_TAG)] | Annotated[BodySelector, Tag(OBJECT_TAG)],
    Discriminator(_kind_of_selection),
]


class RunOptions(Definition):
    """When a run ends early, and what it reports."""

    until: Layers = ()
    """End after a tick with an `enter`, `hit` or `crush` whose `body` is on one of these layers."""
    select: Selection | None = None
    """The bodies to report, as ids or as `{layers, changed}`; all by default."""


class Step(Edits, RunOptions):
    """Edits a world, runs it forward, and asks about it."""

    ticks: Count | None = None
    """How many ticks to run: 1, unless `elapsed` is given."""
    elapsed: NonNegative | None = None
    """Seconds to run, instead of `ticks`."""
    inputs: dict[Id, Input] = Field(default_factory=dict)
    """Inputs by the id of a controlled body."""
    expect_tick: Tick | None = None
    """Run only if the world is at this tick. An exact repeat of the last step gets the same reply again."""
    queries: Many[Query] = ()
    """Questions to answer after the last tick."""

    @field_validator("elapsed")
    @classmethod
    def _check_ticks_or_elapsed(cls, elapsed: float | None, others: ValidationInfo) -> float | None:
        if elapsed is not None and others.data.get("ticks") is not None:
            raise ValueError("give ticks or elapsed, not both")
        return elapsed


class Rollout(RunOptions):
    """Tries plans, each on its own copy of a world."""

    plans: tuple[tuple[PlanPart, ...], ...]
    """Each plan is a list of `{ticks, inputs}`, which may also hold the edits of a step."""


def _opens_old_pickles(kind: Kind) -> Kind:
    """Lets a dataclass with slots open a pickle that lacks its later fields."""

    def set_state(self: Any, values: list[Any]) -> None:
        declared = fields(self)
        if len(values) < len(declared):  # a subclass's own fields come before those that are keywords only
            declared = tuple(sorted(declared, key=lambda member: member.kw_only is True))
        for member, value in zip(declared, values, strict=False):
            object.__setattr__(self, member.name, value)
        for member in declared[len(values) :]:
            default = member.default_factory() if callable(member.default_factory) else member.default
            object.__setattr__(self, member.name, default)

    kind.__setstate__ = set_state  # type: ignore[attr-defined]
    return kind


@_opens_old_pickles
@dataclass(frozen=True, slots=True)
class BodyState:
    """Where a body is and what it touches.

    A controlled body also has how many `boosts` are left, whether a `jump` would work, the normal of a wall that it
    touches, and the id of the body that it stands on, which is null for the level or the air.
    """

    position: tuple[float, ...]
    velocity: tuple[float, ...]
    on_ground: bool
    on_wall: bool
    on_ceiling: bool
    boosts: Annotated[int | None, OMIT_NONE] = None
    can_jump: Annotated[bool | None, OMIT_NONE] = None
    wall_normal: Annotated[tuple[float, ...] | None, OMIT_NONE] = None
    ground: Annotated[str | None, OMIT_NONE] = None


@_opens_old_pickles
@dataclass(frozen=True, slots=True)
class Event:
    """`body` noticed `other`, which is null for the level.

    The `normal` of a hit points at `body`, and its `point` is the middle of where the two touch.
    """

    type: Literal["enter", "exit", "hit", "crush"]
    tick: int
    body: str
    other: str | None
    normal: Annotated[tuple[float, ...] | None, OMIT_NONE] = None
    point: Annotated[tuple[float, ...] | None, OMIT_NONE] = None


@_opens_old_pickles
@dataclass(frozen=True, slots=True)
class State:
    """A world after a step. `time` is in seconds; `alpha` is the carried share of a tick, for interpolation.

    `added` and `removed` are the ids that came and went in the step, and `results` the hits of each of its queries.
    """

    tick: int
    time: float
    alpha: float
    stopped: Literal["until", "events"] | None
    bodies: Mapping[str, BodyState]
    events: Sequence[Event]
    added: list[str] = field(default_factory=list, kw_only=True)
    removed: list[str] = field(default_factory=list, kw_only=True)
    results: list[list[Hit]] = field(default_factory=list, kw_only=True)
