"""The working memory of one thread."""

from sweptbox.errors import LimitExceeded
from sweptbox.runtime.tables import Array, Table, as_bytes
from sweptbox.simulation.memory import new_scratch


class Workspace:
    """Working memory for worlds of up to `capacity` bodies, in which a search lists up to `edges` edges."""

    def __init__(self, dimensions: int, capacity: int, edges: int) -> None:
        self.capacity, self.edges = capacity, edges
        self.table = new_scratch(dimensions, capacity, edges)
        self.event_count = self.table.records["log"]["event_count"]

    def make_room(self, worlds: Table, most: int) -> None:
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

    def take_events(self) -> Array:
        """Empties the log, and gives the events that were in it."""
        events = self.table["log.events"]
        taken: Array = as_bytes(events)[0, : self.event_count[0]].copy().view(events.dtype)
        self.event_count[0] = 0
        return taken
