"""Plays what a world has recorded, and checks that it goes as it did."""

import os
from collections.abc import Iterator
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple, Self

import orjson
from pydantic import TypeAdapter

from sweptbox.definitions.limits import LOCAL_LIMITS, Limits
from sweptbox.definitions.steps import State, Step
from sweptbox.errors import Conflict, InvalidInput, InvalidSnapshot, LimitExceeded, NotFound, validating
from sweptbox.simulation.steps import StepJob
from sweptbox.storage.journal import WorldChange, physics_digest, read_change
from sweptbox.storage.recordings import Outcome, Recording, step_checksum
from sweptbox.world import BODY_TICKS_PER_SLICE, World

LINE_OBJECT_BYTES = 64  # of Python's, beside a line's own
OTHER_PHYSICS = "it was recorded by other physics: another version or build of Sweptbox"
_validate_line = TypeAdapter(tuple[Any, Outcome | None]).validator.validate_python


class RecordedChange(NamedTuple):
    """A checked line of a replay."""

    change: WorldChange
    step: Step | None
    outcome: Outcome | None
    """Of a step."""


def _read_line(number: int, line: bytes) -> RecordedChange:
    try:
        with validating():
            entry, outcome = _validate_line(orjson.loads(line))
            change = read_change(entry)
            step = Step.model_validate(change.keywords) if change.method == "step" else None
        if (step is None) != (outcome is None) or change.method in ("record", "stop_recording"):
            raise ValueError("no world records it like this")
    except ValueError as error:
        raise InvalidSnapshot(f"change {number + 1} of the replay is damaged: {error}") from None
    return RecordedChange(change, step, outcome)


class Replay:
    """The bytes of `World.replay`, or a file of them, ready to play. Its length is its number of steps.

    Iterating plays it from the start, and yields the `State` of each step. That raises `Conflict` at the first step
    that ends otherwise than it was recorded.
    """

    def __init__(self, data: bytes | os.PathLike[str], limits: Limits | None = None) -> None:
        if isinstance(data, str):
            raise InvalidInput("give a replay's bytes, or its file as a Path")
        content = Path(data).read_bytes() if isinstance(data, os.PathLike) else bytes(data)
        limits = limits or LOCAL_LIMITS
        recording = Recording.from_replay(content, limits)
        self.same_physics = recording.physics == physics_digest()
        """Whether this very build of Sweptbox recorded it. Another may give other bits."""
        self._final_hash = recording.final_hash
        self._lines = recording.lines(limits)
        self._step_count = sum(_read_line(*numbered).step is not None for numbered in enumerate(self._lines))
        self._start = World.from_snapshot(recording.start, limits)
        self._start.stop_recording()
        self.world = self._start.clone()
        """The world as the latest iteration has left it, and at first the start. Clone it before you change it."""

    def __len__(self) -> int:
        return self._step_count

    def __repr__(self) -> str:
        physics = "" if self.same_physics else ", recorded by other physics"
        return f"<Replay of {len(self):,} steps from tick {self._start.tick}{physics}>"

    def __iter__(self) -> Iterator[State]:
        playback = self.playback()
        self.world = playback.world
        while not playback.is_over:
            state = playback.advance()
            if state:
                yield state

    @property
    def nbytes(self) -> int:
        """About how much memory it holds."""
        lines = sum(map(len, self._lines)) + LINE_OBJECT_BYTES * len(self._lines)
        return lines + self._start.nbytes + self.world.nbytes

    def playback(self) -> "Playback":
        """Returns a new playback at the start."""
        return Playback(self._start.clone(), self._lines, self.same_physics, self._final_hash)


class Playback:
    """A world part of the way through a replay, which goes on a slice at a time. After a refusal it is of no use."""

    def __init__(self, world: World, lines: list[bytes], same_physics: bool, final_hash: str | None) -> None:
        self.world = world
        self.steps_played = 0
        self.ticks_played = 0
        self.seconds_played = 0.0
        self.is_over = False
        self._lines = lines
        self._same_physics = same_physics
        self._final_hash = final_hash
        self._next_line = 0
        self._running: tuple[StepJob, Outcome] | None = None

    def copy(self) -> Self:
        """Returns an independent copy. No step may be under way."""
        twin = copy(self)
        twin.world = self.world.clone()
        return twin

    def advance(self, max_ticks: int | None = None) -> State | None:
        """Makes the next change, or runs at most that many ticks of it. Returns the state if that ends a step."""
        if not self._running and self._next_line == len(self._lines):
            self._finish()
            return None
        if not self._running:
            self._begin_change()
        if not self._running:
            return None
        job, outcome = self._running
        ticks_before = job.ticks_run
        time_before = job.scene.time
        has_ended = job.advance(max_ticks or 1 + BODY_TICKS_PER_SLICE // (1 + len(self.world)))
        self.ticks_played += job.ticks_run - ticks_before
        self.seconds_played += job.scene.time - time_before
        if not has_ended:
            return None
        self._running = None
        number = self.steps_played + 1
        if self.world.tick != outcome.tick:
            raise self._difference(f"step {number} was recorded as ending at tick {outcome.tick}")
        if step_checksum(job) != outcome.checksum:
            raise self._difference(f"after step {number}, the moving bodies or the events are not the same")
        self.steps_played = number
        return job.result()

    def _begin_change(self) -> None:
        change, step, outcome = _read_line(self._next_line, self._lines[self._next_line])
        self._next_line += 1
        try:
            if step and outcome:
                job = self.world.begin_step(step)
                if outcome.cut_after is not None:
                    job.cut_short(outcome.cut_after)
                self._running = job, outcome
            else:
                change.apply(self.world)
                self.world.stop_recording()  # which a snapshot may have brought
        except (InvalidSnapshot, LimitExceeded):
            raise
        except (InvalidInput, NotFound, Conflict) as error:
            raise self._difference(f"a recorded {change.method} is refused ({error})") from None

    def _finish(self) -> None:
        """Compares the hash, which also covers what is at rest. Other physics may hash the same state otherwise."""
        if self._same_physics and self._final_hash not in (None, self.world.hash()):
            raise self._difference("it ends with another hash")
        self.is_over = True

    def _difference(self, what: str) -> Conflict:
        physics = "" if self._same_physics else f"; {OTHER_PHYSICS}"
        return Conflict(f"the replay differs at tick {self.world.tick}: {what}{physics}")
