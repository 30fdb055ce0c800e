"""A world's recording: the snapshot that it began with, and the journal of every change since.

Its bytes are a `Head` as a line of JSON, the snapshot, the compressed blocks of the journal, and the lines that are in
no block yet. A line is `[change, outcome]`, with an `Outcome` for a step and null for any other change. A snapshot
holds those bytes as they are, and a replay is the same in an envelope of its own.
"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Annotated, NamedTuple, Self

import orjson
from pydantic import Field

from sweptbox.definitions.limits import Limits, MemoryClaim
from sweptbox.definitions.steps import LevelEditStep, Step
from sweptbox.definitions.values import Tick
from sweptbox.errors import InvalidSnapshot, LimitExceeded, TooLarge, validating
from sweptbox.kernels.checksums import checksum_motion
from sweptbox.simulation.steps import StepJob
from sweptbox.simulation.world_simulation import Simulation
from sweptbox.storage.envelope import REPLAY, Saved, require
from sweptbox.storage.journal import WorldChange, encode_change, physics_digest

BLOCK_BYTES = 32 * 1024  # compressing as much takes a quarter of a millisecond
LINE_BYTES = 64  # the most that a line has besides its change
Digest = Annotated[str, Field(pattern="^[0-9a-f]{1,64}$")]


class Head(Saved):
    """The first line of a recording's bytes."""

    physics: Digest
    """Of the build that began it."""
    final_hash: Digest | None
    """In a replay, the world's hash after the last change."""
    start_size: Tick
    blocks: tuple[tuple[Tick, Tick], ...]
    """The bytes of each, compressed and inflated."""


class Outcome(NamedTuple):
    """How a recorded step ended."""

    tick: Tick
    checksum: Tick
    cut_after: Tick | None
    """How many ticks it ran, if it was cut short."""


class Block(NamedTuple):
    """Whole lines of a journal, compressed."""

    data: bytes
    inflated_size: int


class Recording:
    """What has been recorded of one world. Copies share all but its last few lines."""

    def __init__(self, physics: str, start: bytes, blocks: tuple[Block, ...] = (), tail: bytes = b"") -> None:
        self.physics = physics
        self.start = start
        self.final_hash: str | None = None
        self._blocks = blocks
        self._tail = bytearray(tail)
        self._sealed_bytes = len(start) + sum(len(block.data) for block in blocks)
        self._inflated_size = len(start) + sum(block.inflated_size for block in blocks) + len(tail)

    @classmethod
    def begin(cls, start: bytes, limits: Limits) -> Self:
        """Returns a recording that begins with a snapshot."""
        limits.check("max_replay_bytes", len(start), "bytes in the recording")
        return cls(physics_digest(), start)

    @property
    def nbytes(self) -> int:
        """About how much memory it holds."""
        return self._sealed_bytes + len(self._tail)

    def copy(self) -> Self:
        twin = copy(self)
        twin._tail = self._tail.copy()  # noqa: SLF001
        return twin

    def admit(self, change: WorldChange, limits: Limits) -> bytes:
        """Returns the entry of a change that is about to be made, or refuses it if the recording is full."""
        entry = encode_change(change)
        if self._inflated_size + len(entry) + LINE_BYTES > limits.max_replay_bytes:
            raise LimitExceeded(
                f"the world's recording has reached the limit max_replay_bytes of {limits.max_replay_bytes:,}; "
                "fetch its replay, and then record afresh or stop recording"
            )
        return entry

    def append(self, entry: bytes, outcome: Outcome | None) -> None:
        """Adds the line of a change that has been made."""
        line = b"[%b,%b]\n" % (entry, orjson.dumps(outcome and tuple(outcome)))
        self._tail += line
        self._inflated_size += len(line)
        if len(self._tail) >= BLOCK_BYTES:
            block = Block(zlib.compress(self._tail, 1), len(self._tail))
            self._blocks += (block,)
            self._sealed_bytes += len(block.data)
            self._tail = bytearray()

    @contextmanager
    def change(self, change: WorldChange, limits: Limits) -> Iterator[None]:
        """Records the change that the block makes, unless that raises."""
        entry = self.admit(change, limits)
        yield
        self.append(entry, None)

    def lines(self, limits: Limits) -> list[bytes]:
        """Inflates the journal, and returns its lines."""
        limits.check("max_replay_bytes", self._inflated_size, "bytes in the replay", TooLarge)
        lines = []
        for block in self._blocks:
            try:
                text = zlib.decompressobj().decompress(block.data, block.inflated_size + 1)
            except zlib.error as error:
                raise InvalidSnapshot(f"the replay is damaged: {error}") from None
            require(len(text) == block.inflated_size, "sizes")
            lines += text.splitlines()
        return lines + bytes(self._tail).splitlines()

    def to_bytes(self, final_hash: str | None = None) -> bytes:
        sizes = tuple((len(block.data), block.inflated_size) for block in self._blocks)
        head = Head.model_construct(
            physics=self.physics, final_hash=final_hash, start_size=len(self.start), blocks=sizes
        )
        blocks = (block.data for block in self._blocks)
        return b"".join((head.model_dump_json().encode(), b"\n", self.start, *blocks, self._tail))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self | None:
        """Reads what `to_bytes` gave, or returns None for no bytes. Its snapshot and its lines are not checked yet."""
        if not data:
            return None
        offset = data.find(b"\n") + 1
        with validating(InvalidSnapshot):
            head = Head.model_validate_json(data[:offset])
        start = data[offset : offset + head.start_size]
        offset += head.start_size
        blocks = []
        for size, inflated_size in head.blocks:
            blocks.append(Block(data[offset : offset + size], inflated_size))
            offset += size
        require(offset == len(data) or (offset < len(data) and data.endswith(b"\n")), "sizes")
        recording = cls(head.physics, start, tuple(blocks), data[offset:])
        recording.final_hash = head.final_hash
        return recording

    def to_replay(self, final_hash: str) -> bytes:
        return REPLAY.wrap(self.to_bytes(final_hash))

    @classmethod
    def from_replay(cls, data: bytes, limits: Limits) -> Self:
        _, content = REPLAY.unwrap(data, limits)
        recording = cls.from_bytes(content)
        if recording is None:
            raise InvalidSnapshot("the replay is empty")
        return recording


def step_checksum(job: StepJob) -> int:
    """Returns a checksum of the moving bodies after a step, and of its events. Bodies at rest cost it nothing."""
    simulation = job.simulation
    scene = job.scene
    motion = checksum_motion[scene.dimensions](scene.table.records, simulation.workspace().records)
    events = [(event.type, event.tick, event.body, event.other) for event in job.events]
    return zlib.crc32(orjson.dumps((motion, len(scene.slots), events)))


class RecordedStep(StepJob):
    """A step that adds itself to a recording when it is over."""

    def __init__(
        self, simulation: Simulation, limits: Limits, step: Step, claim: MemoryClaim, recording: Recording
    ) -> None:
        super().__init__(simulation, limits, step, claim)
        self._recording = recording
        self._entry = recording.admit(WorldChange.of_step(step), limits)

    def advance(self, budget: int) -> bool:
        if not super().advance(budget):
            return False
        entry = self._entry
        if type(self._step) is LevelEditStep:
            self._recording.append(entry, None)
            return True
        if len(self.results) < len(self._step.queries):  # the others were cancelled
            answered = self._step.model_copy(update={"queries": self._step.queries[: len(self.results)]})
            entry = encode_change(WorldChange.of_step(answered))
        cut_after = self.ticks_run if self.was_cut_short else None
        self._recording.append(entry, Outcome(self.scene.tick, step_checksum(self), cut_after))
        return True
