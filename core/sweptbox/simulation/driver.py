"""The simulation that a world, a batch and environments all drive."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from sweptbox.kernels.tick import run_ticks
from sweptbox.runtime.tables import Table
from sweptbox.runtime.threads import run_together, split
from sweptbox.simulation.level_grid import Grid
from sweptbox.simulation.memory import bytes_per_found, capacity_of
from sweptbox.simulation.scene import Scene
from sweptbox.simulation.workspace import LINKS_KEPT, Workspace, is_oversized

UNLIMITED = 2**62
Call = tuple[Workspace, int, int]
# Runs the rows from `first` to `end`. Gives `end`, or the row at which it had to stop.
RowKernel = Callable[[Workspace, int, int], int]


class Simulation:
    """A table with a row for each running world, the scenes that the rows come from, and the threads' working memory.

    Without `worlds` it runs its one scene in place. With them, each row is a copy of one of the scenes, which stay as
    they are and own what the rows share.
    """

    def __init__(
        self, scenes: Sequence[Scene], worlds: Table | None = None, threads: int = 1, most_found: int = 0
    ) -> None:
        """`most_found` makes room for that many edges in a search, for rows whose levels are not among the scenes'."""
        self.scenes = scenes
        self.scene = scenes[0]
        self.worlds = worlds or scenes[0].table
        self.version = 0
        """Grows with every change."""
        self._parts = split(len(worlds.records), threads) if worlds else [range(1)]
        self._edges = max([most_found, *[scene.grid.most_found for scene in scenes]])
        self._workspaces: list[Workspace] = []
        self._calls: list[Call] = []  # one for each thread, over all rows
        self._generation = -1  # of `worlds` when those were made

    def branch(self, scene: Scene) -> Self:
        """A simulation of another scene with this one's working memory, so the two cannot run at the same time."""
        branch: Self = type(self)([scene])
        fits = (scene.table.dimensions, scene.grid.most_found) == (self.worlds.dimensions, self._edges)
        if fits and capacity_of(self.worlds) <= 2 * scene.capacity:
            branch._workspaces = self._workspaces[:]
        branch.version = self.version + 1
        return branch

    def follow_scene(self) -> None:
        """Catches up with its one scene, after that has been given another level or table."""
        self.worlds = self.scene.table
        self._generation = -1
        if self.scene.grid.most_found > self._edges:
            self._edges = self.scene.grid.most_found
            self._workspaces = []

    @property
    def nbytes(self) -> int:
        """How much memory the rows and the threads' work take."""
        self.workspace()
        return self.worlds.nbytes + sum([space.table.nbytes for space in self._workspaces])

    def growth_with(self, grid: Grid) -> int:
        """How much more memory its one scene would take with another level, if the present one were kept too."""
        more_found = max(grid.most_found - self._edges, 0)
        return grid.bytes_beside(self.scene.grid) + more_found * bytes_per_found(self.worlds.dimensions)

    @property
    def growth(self) -> int:
        """A number that changes whenever a buffer does."""
        return self.worlds.generation + self.workspace().table.generation

    def trim(self) -> None:
        """Gives back the memory that a burst of events or overlaps took. It is for a scene that runs in place."""
        if is_oversized(self.worlds.length("links"), len(links := self.scene.links)):
            self.worlds.release("links", 2 * len(links))
            self.scene.links[:] = links
        self.workspace().log.link_count = len(links)  # a refused tick, or one of a copy, may have left another count
        self.workspace().trim()

    def untrim(self) -> None:
        """Makes room again for as many overlaps as there are, which spares running the next tick twice."""
        if (count := self.worlds.record.link_count) > LINKS_KEPT:
            self.workspace().table.reserve("log.links", count * 5 // 4)

    def workspace(self) -> Workspace:
        """Working memory for the calling thread, large enough for the rows as they are now."""
        if self._generation != self.worlds.generation:
            self._prepare()
        return self._workspaces[0]

    def workspaces(self, count: int) -> list[Workspace]:
        """Working memory for that many threads."""
        spaces = self._workspaces
        capacity = capacity_of(self.worlds)
        if spaces and spaces[0].capacity < capacity:
            spaces.clear()
        while len(spaces) < count:
            spaces.append(Workspace(self.worlds.dimensions, spaces[0].capacity if spaces else capacity, self._edges))
        return spaces[:count]

    def _prepare(self) -> None:
        spaces = self.workspaces(len(self._parts))
        self._generation = self.worlds.generation
        self._calls = [(space, part.start, part.stop) for space, part in zip(spaces, self._parts, strict=True)]

    def run(
        self, kernel: RowKernel, rows: range | None = None, most_growth: int = UNLIMITED, most_events: int = UNLIMITED
    ) -> None:
        """Runs a kernel over all rows on all threads, or over `rows` on this one, growing buffers until its ticks fit.

        A thread stops once it has logged `most_events`. A tick that needs room for over `most_growth` events or links
        is not run, and raises. Growing the rows' own arrays moves them, so it waits until every thread has stopped.
        """
        space = self.workspace()
        calls = self._calls if rows is None else [(space, rows.start, rows.stop)]
        while calls:
            reached = run_together(kernel, calls)
            left = []
            for number, (space, _, end) in enumerate(calls):
                if reached[number] < end and space.log.event_count < most_events:
                    space.make_room(self.worlds, most_growth)
                    left.append((space, reached[number], end))
            calls = left

    def run_ticks(self, share: float = 1.0, most_growth: int = UNLIMITED, most_events: int = UNLIMITED) -> None:
        """Runs each row's `ticks_left`, each a `share` of its `dt`."""
        entry = run_ticks[self.worlds.dimensions]
        worlds = self.worlds.records

        def kernel(space: Workspace, first: int, end: int) -> int:
            return entry(worlds, space.records, first, end, share, most_events)

        self.run(kernel, None, most_growth, most_events)

    def take_events(self) -> bytes:
        """Empties the threads' logs, and gives the records of their events, by row and then in order."""
        return b"".join(map(Workspace.take_events, self._workspaces))

    def scene_of(self, row: int, origin: Scene) -> Scene:
        """A copy of one row as it is now, given the scene that it began as."""
        scene = origin.copy()
        _copy_progress(origin, self.worlds, row, scene.table)
        scene.forget_dead(scene.order.tolist())
        return scene


def _copy_progress(origin: Scene, source: Table, row: int, target: Table) -> None:
    """Copies all that ticks change from a row to a table of one, both of which began as the same scene."""
    count = len(origin.ids)
    controlled = np.flatnonzero(origin["dynamics"]["controlled"])
    for name in ("colliders", "motions"):
        target.arrays[name][0, :, :count] = source.arrays[name][row, :, :count]
    target["controls"][0, controlled] = source["controls"][row, controlled]
    links = source["links"][row, : source.records["link_count"][row]]
    target.reserve("links", len(links))
    target["links"][0, : len(links)] = links
    for name in ("tick", "link_count"):
        target.records[name][0] = source.records[name][row]
    target.records["stale"][0] = True
