"""What a step takes and gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sweptbox.definitions.values import Amount, Count, Definition, Flag, Id, Layers, Tick, Vector

OMIT_NONE = Field(exclude_if=lambda value: value is None)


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


class Move(Definition):
    """Some ticks with the same inputs: one part of a plan."""

    ticks: Count = 1
    """How many ticks to run."""
    inputs: dict[Id, Input] = Field(default_factory=dict)
    """Inputs by the id of a controlled body."""


class Watch(Definition):
    """When a run ends early, and what it reports."""

    until: Layers = ()
    """End after a tick with an `enter`, `hit` or `crush` whose `body` is on one of these layers."""
    select: tuple[Id, ...] | None = None
    """The bodies to report; all by default."""


class Step(Watch):
    """Runs a world forward."""

    ticks: Count | None = None
    """How many ticks to run: 1, unless `elapsed` is given."""
    elapsed: Amount | None = None
    """Seconds to run, instead of `ticks`."""
    inputs: dict[Id, Input] = Field(default_factory=dict)
    """Inputs by the id of a controlled body."""
    expect_tick: Tick | None = None
    """Run only if the world is at this tick. An exact repeat of the last step gets the same reply again."""

    @model_validator(mode="after")
    def _one_clock(self) -> Self:
        if self.ticks is not None and self.elapsed is not None:
            raise ValueError("give ticks or elapsed, not both")
        return self


class Rollout(Watch):
    """Tries plans, each on its own copy of a world."""

    plans: tuple[tuple[Move, ...], ...]
    """Each plan is a list of `{ticks, inputs}`."""


@dataclass(frozen=True, slots=True)
class BodyState:
    """Where a body is and what it touches. `boosts` is how many a controlled body has left."""

    position: tuple[float, ...]
    velocity: tuple[float, ...]
    on_ground: bool
    on_wall: bool
    on_ceiling: bool
    boosts: Annotated[int | None, OMIT_NONE] = None


@dataclass(frozen=True, slots=True)
class Event:
    """`body` noticed `other`, which is null for the level. The `normal` of a hit points at `body`."""

    type: Literal["enter", "exit", "hit", "crush"]
    tick: int
    body: str
    other: str | None
    normal: Annotated[tuple[float, ...] | None, OMIT_NONE] = None


@dataclass(frozen=True, slots=True)
class State:
    """A world after a step. `time` is in seconds; `alpha` is the carried share of a tick, for interpolation."""

    tick: int
    time: float
    alpha: float
    stopped: Literal["until", "events"] | None
    bodies: Mapping[str, BodyState]
    events: Sequence[Event]
