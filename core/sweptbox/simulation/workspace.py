"""A thread's working memory, and the loop that grows it until a kernel's ticks fit."""

from collections.abc import Callable
from functools import partial

from sweptbox.errors import LimitExceeded
from sweptbox.kernels.tick import run_ticks
from sweptbox.runtime.tables import Array, Table, as_bytes
from sweptbox.runtime.threads import run_together, split
from sweptbox.simulation.memory import capacity_of, new_scratch

UNLIMITED = 2**62


class Workspace:
    """Serves worlds of up to `capacity` bodies and `edges` edges."""

    def __init__(self, dimensions: int, capacity: int, edges: int) -> None:
        self.capacity, self.edges = capacity, edges
        self.table = new_scratch(dimensions, capacity, edges)
        self.event_count = self.table.records["log"]["event_count"]

    def make_room(self, worlds: Table, most: int = UNLIMITED) -> None:
        """Grows the buffers that a tick found too small, unless it needs over `most` more events or links."""
        log = self.table.records[0]["log"]
        if max(log["wanted_events"] - log["event_count"], log["link_count"]) > most:
            raise LimitExceeded(
                f"one tick gives over {most:,} events or overlaps; narrow the masks of the bodies that report"
            )
        for name, count in (("events", "wanted_events"), ("links", "link_count"), ("waypoints", "waypoint_count")):
            if log[count] >= self.table.length(f"log.{name}"):
                self.table.reserve(f"log.{name}", 2 * int(log[count]))
        if log["link_count"] > worlds["links"].shape[1]:
            worlds.reserve("links", 2 * int(log["link_count"]))

    def run(self, worlds: Table, first: int, end: int, share: float = 1.0, most_events: int = UNLIMITED) -> int:
        """Runs the ticks of some worlds. Gives the first that needs `make_room` or met `most_events`, or `end`."""
        return run_ticks[worlds.dimensions](worlds.records, self.table.records, first, end, share, most_events)

    def take_events(self) -> Array:
        events = self.table["log.events"]
        taken: Array = as_bytes(events)[0, : self.event_count[0]].copy().view(events.dtype)
        self.event_count[0] = 0
        return taken


class Crew:
    """Shares the worlds of a table among threads, each with its own workspace."""

    def __init__(self, worlds: Table, edges: int, threads: int) -> None:
        self.worlds, self.ranges = worlds, split(len(worlds.records), threads)
        self.workspaces = [Workspace(worlds.dimensions, capacity_of(worlds), edges) for _ in self.ranges]

    def run(self, kernel: Callable[[Workspace, int, int], int], most: int = UNLIMITED) -> None:
        """Calls `kernel(workspace, first, end)` until it gives `end` for every range, making room in between.

        Growing the worlds' own arrays moves them, so that waits until every thread has stopped.
        """
        left = [(space, part.start, part.stop) for space, part in zip(self.workspaces, self.ranges, strict=True)]
        while left:
            reached = run_together([partial(kernel, *job) for job in left])
            left = [(space, first, end) for (space, _, end), first in zip(left, reached, strict=True) if first < end]
            for space, _, _ in left:
                space.make_room(self.worlds, most)
