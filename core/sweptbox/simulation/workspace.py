"""The working memory of one thread."""

from functools import cached_property

from sweptbox.errors import LimitExceeded
from sweptbox.runtime.tables import Table
from sweptbox.simulation.inquiries import Inquiry
from sweptbox.simulation.memory import meet_needs, new_scratch

QUESTIONS_KEPT, HITS_KEPT = 8, 64


class Workspace:
    """Working memory for worlds of up to `capacity` bodies, in which a search lists up to `edges` edges."""

    def __init__(self, dimensions: int, capacity: int, edges: int) -> None:
        self.capacity, self.edges = capacity, edges
        self.table = new_scratch(dimensions, capacity, edges)
        self.records, self.log = self.table.records, self.table.record.log

    @cached_property
    def inquiry(self) -> Inquiry:
        """Room for a few queries. A call that needs more gets its own."""
        return Inquiry(self.table.dimensions, QUESTIONS_KEPT, HITS_KEPT)

    def make_room(self, worlds: Table, most: int) -> None:
        """Grows the buffers that a tick found too small, unless it needs over `most` more events or links."""
        meet_needs(self.table, self.capacity)
        log = self.log
        if max(log.wanted_events - log.event_count, log.link_count) > most:
            raise LimitExceeded(
                f"one tick gives over {most:,} events or overlaps; narrow the masks of the bodies that report"
            )
        for name, count in ("events", log.wanted_events), ("links", log.link_count), ("waypoints", log.waypoint_count):
            if count >= self.table.length(f"log.{name}"):
                self.table.reserve(f"log.{name}", 2 * count)
        if log.link_count > worlds.length("links"):
            worlds.reserve("links", 2 * log.link_count)

    def take_events(self) -> bytes:
        """Empties the log, and gives the records of the events that were in it."""
        count, self.log.event_count = self.log.event_count, 0
        return self.table.memory("log.events", count).tobytes() if count else b""
