"""Runs kernels over a table of worlds, on one thread or several, and grows their buffers as they need."""

from collections.abc import Callable

import numpy as np

from sweptbox.definitions.limits import MemoryClaim, unlimited
from sweptbox.kernels.chunks import run_ticks
from sweptbox.kernels.data.scratch import EventRecord
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.tables import Table, as_bytes
from sweptbox.runtime.threads import run_in_parallel, split
from sweptbox.simulation.memory import capacity_of, solver_growth
from sweptbox.simulation.workspace import Workspace

UNLIMITED = 2**62
EVENT_COPIES = 3  # of a step's events: in the log, taken out of it, and in the result
RowKernel = Callable[[Workspace, int, int], int]
"""Runs the rows from `first` to `end`. Returns `end`, or the row at which it had to stop."""
ThreadTask = tuple[Workspace, int, int]
"""The arguments of a `RowKernel` for one thread."""


class TickRunner:
    """A table with a row for each world, and working memory for each thread that runs some of the rows."""

    def __init__(self, worlds: Table, max_found: int, threads: int = 1) -> None:
        """`max_found` is the most edges or boxes that one search of any row's level can list."""
        self.worlds = worlds
        self.max_found = max_found
        self._rows_by_thread = split(len(worlds.records), threads)
        self._workspaces: list[Workspace] = []
        self._tasks: list[ThreadTask] = []
        self._generation = -1  # of `worlds` when the tasks were made

    @property
    def nbytes(self) -> int:
        """How much memory the rows and the threads' work take."""
        self.workspace()
        return self.worlds.nbytes + sum([space.table.nbytes for space in self._workspaces])

    def workspace(self) -> Workspace:
        """Returns working memory for the calling thread, large enough for the rows as they are now."""
        if self._generation != self.worlds.generation:
            self._make_tasks()
        return self._workspaces[0]

    def workspaces(self, count: int) -> list[Workspace]:
        """Returns working memory for that many threads."""
        spaces = self._workspaces
        capacity = capacity_of(self.worlds)
        if spaces and spaces[0].capacity < capacity:
            spaces.clear()
        if spaces:
            capacity = spaces[0].capacity
        while len(spaces) < count:
            spaces.append(Workspace(self.worlds.dimensions, capacity, self.max_found))
        return spaces[:count]

    def _make_tasks(self) -> None:
        spaces = self.workspaces(len(self._rows_by_thread))
        self._tasks = [(space, rows.start, rows.stop) for space, rows in zip(spaces, self._rows_by_thread, strict=True)]
        self._generation = self.worlds.generation

    def run(
        self,
        kernel: RowKernel,
        rows: range | None = None,
        max_growth: int = UNLIMITED,
        max_events: int = UNLIMITED,
        claim: MemoryClaim = unlimited,
    ) -> None:
        """Runs a kernel over all rows on all threads, or over `rows` on this one, growing buffers until its ticks fit.

        A thread stops once it has logged `max_events`. A tick that needs room for over `max_growth` events or links
        is not run, and raises. `claim` is told how many more bytes the buffers are about to take. Growing the rows'
        own arrays moves them, so it waits until every thread has stopped.
        """
        space = self.workspace()
        tasks = self._tasks if rows is None else [(space, rows.start, rows.stop)]
        while tasks:
            reached = run_in_parallel(kernel, tasks)
            unfinished = []
            for number, (space, _, end) in enumerate(tasks):
                if reached[number] < end and space.log.event_count < max_events:
                    self._grow_buffers(space, max_growth, claim)
                    unfinished.append((space, reached[number], end))
            tasks = unfinished

    def _grow_buffers(self, space: Workspace, max_growth: int, claim: MemoryClaim) -> None:
        """Claims the memory for twice the events, links and contacts that a tick wanted, and then makes that room."""
        log = space.log
        if max(log.wanted_events - log.event_count, log.link_count) <= max_growth:  # otherwise it is refused below
            event_bytes = space.table.item_type("log.events").itemsize
            link_bytes = event_bytes + len(self.worlds.records) * self.worlds.item_type("links").itemsize
            claim(
                2 * (log.wanted_events * event_bytes * EVENT_COPIES + log.link_count * link_bytes)
                + solver_growth(space.table)
            )
        space.make_room(self.worlds, max_growth)

    def run_ticks(
        self,
        share: float = 1.0,
        max_growth: int = UNLIMITED,
        max_events: int = UNLIMITED,
        rows: range | None = None,
        claim: MemoryClaim = unlimited,
    ) -> None:
        """Runs each row's `ticks_left`, each a `share` of its `dt`."""
        entry = run_ticks[self.worlds.dimensions]
        worlds = self.worlds.records

        def kernel(space: Workspace, first: int, end: int) -> int:
            return entry(worlds, space.records, first, end, share, max_events)

        self.run(kernel, rows, max_growth, max_events, claim)

    def take_events(self) -> bytes:
        """Empties the threads' logs, and returns the records of their events, by row and then in order."""
        events = b"".join(map(Workspace.take_events, self._workspaces))
        if not events or len(self.worlds.records) == 1:
            return events
        records = np.frombuffer(events, layout(EventRecord, self.worlds.dimensions))
        by_row = records["world"].argsort(kind="stable")  # the worlds of a chunk take their ticks in turn
        return as_bytes(records).take(by_row).tobytes()
