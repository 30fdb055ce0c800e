"""The running worlds of a batch, as the rows of one table: restarting, stepping and reading them."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sweptbox.definitions.arrays import check_array
from sweptbox.definitions.batches import BatchStep, TickRequest, validated
from sweptbox.definitions.limits import MemoryClaim, unlimited
from sweptbox.definitions.values import Layers
from sweptbox.errors import InvalidInput
from sweptbox.kernels.data.scratch import EventRecord
from sweptbox.kernels.data.state import World
from sweptbox.kernels.restarts import BatchRecord, copy_worlds, restart_worlds
from sweptbox.kernels.step_io import (
    FLAG_FIELDS,
    NUMBER_FIELDS,
    begin_steps,
    describe_events,
    mark_touches,
    read_flags,
    read_numbers,
    read_vectors,
)
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.bodies import adopt_writes
from sweptbox.simulation.properties import WrittenProperties
from sweptbox.simulation.results import EVENT_TYPES
from sweptbox.simulation.start_states import StartState, StartStates, WorldParts
from sweptbox.simulation.tick_runner import UNLIMITED, RowKernel, TickRunner

EVENT_TYPE_NAMES = np.array(EVENT_TYPES)
NO_INPUT = np.empty(0)


class Sharing(Enum):
    """What the rows point at in their start states, besides the level, rather than copy. Sharing is faster."""

    NOTHING = auto()
    TILE_MAP = auto()
    """Only a compiled task's map of the level, so ticks may change any body. Writes are refused as for STATIC."""
    STATIC = auto()
    """What describes immovable bodies, which therefore cannot be written to."""
    STATIC_AND_DYNAMICS = auto()
    """Also the bodies' `dynamics`, until the first write. It does not suit worlds with zones, which change those."""


STATIC_SPANS = ("cache.static_index", "stops", "ignored", "traits")
SHARED_SPANS = {
    Sharing.NOTHING: (),
    Sharing.TILE_MAP: (),
    Sharing.STATIC: STATIC_SPANS,
    Sharing.STATIC_AND_DYNAMICS: (*STATIC_SPANS, "dynamics"),
}


def empty_worlds(starts: StartStates, sharing: Sharing, count: int) -> Table:
    """Makes a table whose rows each have room to become any of the start states."""
    worlds = Table(World, starts.dimensions, count)
    for name, length in starts.span_lengths.items():
        if not name.startswith(SHARED_SPANS[sharing]):
            worlds.reserve(name, length)
    worlds.reserve("links", 0)
    worlds.reserve("pushes", 0)
    if SHARED_SPANS[sharing]:
        worlds.records["cache"]["shares_static_index"] = True
        worlds.interleave()  # such worlds have one or two busy bodies each
    return worlds


class BatchSimulation:
    """Running copies of start states.

    A source is a numbered place that holds a start state, and can be given another. A world restarts from its source.
    """

    def __init__(
        self,
        starts: StartStates,
        start_of_source: Array,
        source_of_world: Array,
        start_of_world: Array,
        threads: int = 1,
        sharing: Sharing = Sharing.NOTHING,
        worlds: Table | None = None,
    ) -> None:
        """Each row begins as a copy of its start state, unless the `worlds` are given."""
        self.starts = starts
        self.start_of_source = start_of_source
        """(sources,) The start state that each source holds."""
        self.source_of_world = source_of_world
        """(worlds,) The source that each world restarts from."""
        self.start_of_world = start_of_world
        """(worlds,) The start state that each world began as."""
        self.dimensions = starts.dimensions
        self.threads = threads
        self.sharing = sharing
        self.max_growth = UNLIMITED
        """The most events or overlaps in one tick of one world."""
        self.claim: MemoryClaim = unlimited
        """Is told how many more bytes the events and overlaps of a step are about to take."""
        self.properties = WrittenProperties(self.dimensions, len(source_of_world))
        self.record = Table(BatchRecord, self.dimensions)
        """All of this, for the kernels."""
        self._use_worlds(worlds or empty_worlds(starts, sharing, len(source_of_world)))
        if worlds is None:
            copy_worlds[self.dimensions](self.record.records, starts.records, start_of_world)

    def _use_worlds(self, worlds: Table) -> None:
        self.worlds = worlds
        self.record.bind("worlds", worlds.records[None])
        self.record.bind("starts", self.starts.records[None])
        self.record.bind("start_of_source", self.start_of_source[None])
        self.record.bind("source_of_world", self.source_of_world[None])
        self.record.bind("start_of_world", self.start_of_world[None])
        self.record.record.shares_dynamics = self.sharing is Sharing.STATIC_AND_DYNAMICS
        self.use_threads(self.threads)

    def use_threads(self, threads: int) -> None:
        self.runner = TickRunner(self.worlds, self.starts.max_found, threads)
        self.threads = threads

    def __len__(self) -> int:
        return len(self.source_of_world)

    @property
    def nbytes(self) -> int:
        """About how much memory the worlds and their start states take."""
        return self.runner.nbytes + self.starts.nbytes + self.properties.numbers.nbytes

    def for_each_world(self, table: Array) -> Array:
        """Turns a table with a row for each start state into one with a row for each running world."""
        return table.take(self.start_of_world, axis=0)

    def take(self, rows: Array) -> Self:
        """Returns copies of some rows, which share nothing."""
        indices = (self.start_of_source.copy(), self.source_of_world[rows], self.start_of_world[rows])
        if self.sharing is Sharing.NOTHING:
            taken = type(self)(self.starts.copy(), *indices, self.threads, worlds=self.worlds.take(rows))
            taken.properties = self.properties.take(rows)
            return taken
        taken = type(self)(self.starts.copy(), *indices, self.threads)
        taken.copy_from(self.worlds, rows)
        return taken

    def copy_from(self, originals: Table, chosen: Array) -> None:
        """Makes each world a copy of its chosen row of a table of running worlds."""
        self.worlds.reserve("links", originals.length("links"))
        self.worlds.reserve("pushes", originals.length("pushes"))
        copy_worlds[self.dimensions](self.record.records, originals.records, chosen.astype(np.int64))

    def restart(self, rows: Array) -> None:
        restart_worlds[self.dimensions](self.record.records, rows)

    def replace_source(self, source: int, start: StartState) -> None:
        """Gives a source another start state. The worlds that began as the old one go on."""
        max_found = self.starts.max_found
        in_use = np.concatenate([self.start_of_source, self.start_of_world])
        self.start_of_source[source] = self.starts.add(start, in_use)
        self.record.bind("starts", self.starts.records[None])
        generation = self.worlds.generation
        for name, length in self.starts.span_lengths.items():
            self.worlds.reserve(name, length)
        if self.worlds.generation != generation:
            self.worlds.records["cache"]["stale"] = True  # an index is laid out for the room that it has
        if self.starts.max_found > max_found:
            self.use_threads(self.threads)

    def begin_step(
        self,
        ticks: int = 1,
        *,
        move: ArrayLike | None = None,
        jump: ArrayLike | None = None,
        boost: ArrayLike | None = None,
        cut_jump: ArrayLike | None = None,
        drop: ArrayLike | None = None,
        until: Layers | Sequence[str] = (),
    ) -> None:
        """Checks the arguments of `Batch.step`, and gives each world its ticks and its inputs."""
        step = validated(TickRequest, ticks=ticks, until=until)
        players = self.starts.players
        shape = (len(self), players.shape[1])
        buttons = [
            NO_INPUT if pressed is None else check_array(name, pressed, shape, bool).ravel()
            for name, pressed in (("jump", jump), ("boost", boost), ("cut_jump", cut_jump), ("drop", drop))
        ]
        moves: Array = NO_INPUT
        if move is not None:
            moves = check_array("move", move, (*shape, self.dimensions)).reshape(-1, self.dimensions)
        by_start = self.start_of_world, self.starts.bits((step.until,)).ravel(), players.ravel(), shape[1]
        begin_steps[self.dimensions](self.worlds.records, step.ticks, *by_start, moves, *buttons)

    def run_ticks(self, rows: range | None = None) -> None:
        """Runs the ticks that the worlds have been given: all worlds on all threads, or some on this one."""
        self.runner.run_ticks(1.0, self.max_growth, UNLIMITED, rows, self.claim)

    def run(self, kernel: RowKernel, rows: range | None = None) -> None:
        """Runs another kernel that ticks, in the same way."""
        self.runner.run(kernel, rows, self.max_growth, UNLIMITED, self.claim)

    def interrupt(self) -> None:
        """Ends `run_ticks` after the current tick. It is for another thread to call."""
        self.worlds.records["run"]["ticks_left"] = 0
        self.worlds.records["run"]["stopped"] = True

    def take_events(self) -> Array:
        """Returns the kernels' records of the events since the last call."""
        return np.frombuffer(bytearray(self.runner.take_events()), layout(EventRecord, self.dimensions))

    def describe_step(self, events: Array) -> BatchStep:
        """Turns the kernels' records of events into what callers see."""
        count = len(events)
        places = self.starts.places
        kinds, body, other = np.empty((3, count), np.int64)
        normal, point = np.zeros((2, count, self.dimensions))
        tables = self.start_of_world, places.ravel(), places.shape[1]
        describe_events[self.dimensions](events, *tables, kinds, body, other, normal, point)
        stopped = self.worlds.records["run"]["stopped"].copy()
        return BatchStep(events["world"], events["tick"], EVENT_TYPE_NAMES[kinds], body, other, normal, stopped, point)

    def find_touches(self, events: BatchStep, columns: Array, width: int, partners: Array | None) -> Array:
        """Returns (worlds, width) flags of what touched anything, or one of `partners`.

        `columns` and `partners` are tables such as `StartStates.named` gives. The first has each thing's column.
        """
        found = np.zeros((len(self), width), bool)
        if len(events.world):
            pairs = np.array([events.world, events.body, events.other], np.int64)
            tables = self.start_of_world, columns.ravel(), NO_INPUT if partners is None else partners.ravel()
            entry = mark_touches[self.dimensions]
            if not entry(pairs.ravel(), events.type != "exit", *tables, columns.shape[1], found.ravel()):
                raise InvalidInput("events: these are not of this batch")
        return found

    def current_properties(self) -> WrittenProperties:
        """Returns the written properties, without those of the worlds that have restarted since."""
        self.properties.forget_restarted(self.worlds)
        return self.properties

    def stop_sharing_dynamics(self) -> None:
        """Gives each world `dynamics` of its own, so that they can be written to."""
        originals = self.worlds
        self.sharing = Sharing.STATIC
        self._use_worlds(empty_worlds(self.starts, self.sharing, len(self)))
        self.copy_from(originals, np.arange(len(self)))

    def read(self, slots: Array, field: str) -> Array:
        """Returns a field of some bodies as (worlds, n, ...), given n slots for each start state. Padding is zeros."""
        shape = (len(self), slots.shape[1])
        bodies = self.worlds.records, self.start_of_world, slots.ravel()
        if field in FLAG_FIELDS:
            flags = np.empty(shape, bool)
            read_flags[self.dimensions](*bodies, FLAG_FIELDS.index(field), flags.ravel())
            return flags
        if field in NUMBER_FIELDS:
            numbers = np.empty(shape)
            read_numbers[self.dimensions](*bodies, NUMBER_FIELDS.index(field), numbers.ravel())
            return numbers.astype(np.int32) if field == "boosts" else numbers
        vectors = np.empty((*shape, self.dimensions))
        read_vectors[self.dimensions](*bodies, int(field == "velocity"), vectors.reshape(-1, self.dimensions))
        return vectors

    def copy_world(self, row: int) -> WorldParts:
        """Returns a copy of one world as it is now."""
        start = self.starts[self.start_of_world[row]].parts
        scene = start.scene.copy()
        count = len(scene.ids)
        for name in ("colliders", "motions"):
            scene.table.arrays[name][0, :, :count] = self.worlds.arrays[name][row, :, :count]
        for field in ("layer", "mask"):  # the group may number its layers in another way than the scene
            scene["colliders"][field][:count] = start.scene["colliders"][field][:count]
        controlled = np.flatnonzero(scene["dynamics"]["controlled"])
        scene["controls"][controlled] = self.worlds["controls"][row, controlled]
        behaving = np.flatnonzero(scene["dynamics"]["has_behaviour"])
        for field in ("lifetime", "suspended") if len(behaving) else ():
            scene["behaviours"][field][behaving] = self.worlds["behaviours"][field][row, behaving]

        link_count = self.worlds.records["link_count"][row]
        scene.table.reserve("links", link_count)
        scene["links"][:link_count] = self.worlds["links"][row, :link_count]
        scene.table.record.link_count = link_count
        scene.set_pushes(self.worlds["pushes"][row, : self.worlds.records["push_count"][row]])
        scene.table.record.tick = self.worlds.records["tick"][row]
        scene.table.record.cache.stale = True

        scene.forget_dead(scene.live_slots.tolist())
        if self.sharing is not Sharing.STATIC_AND_DYNAMICS:
            adopt_writes(scene, self.worlds, row, self.current_properties())
        return start._replace(scene=scene)
