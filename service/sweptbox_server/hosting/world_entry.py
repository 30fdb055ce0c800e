"""A hosted world with its recent events, revisions, size and last retryable step."""

from collections import deque
from itertools import islice

from sweptbox import World
from sweptbox.definitions.steps import Step
from sweptbox_server.hosting.registry import new_id
from sweptbox_server.hosting.retries import Retry
from sweptbox_server.hosting.scheduler import Weight
from sweptbox_server.hosting.views import Plain, describe_state

EVENTS_KEPT = 256
LIGHT_BODIES = 128
LIGHT_EDGES = 10_000
LIGHT_WORLD_BYTES = 8 * 2**20
QUICK_SECONDS = 0.001  # For a tick
# Python's own objects: for a world, and for each event that it keeps or line of its level's report.
WORLD_BYTES = 40 * 1024
ITEM_BYTES = 600


class HostedWorld:
    def __init__(self, id: str, world: World, retry: Retry | None = None) -> None:
        self.id = id
        self._level_revision = new_id()
        self._grid = world.simulation.scene.grid
        self._events: deque[Plain] = deque(maxlen=EVENTS_KEPT)
        self._cursor = 0  # How many events there have been
        self.edited(world, redefines=True)
        self._accept(retry)

    @property
    def is_stale(self) -> bool:
        """Whether the world holds a change that failed before it was accepted."""
        return self.world.version != self._version

    @property
    def weight(self) -> Weight:
        """The weight of reading it, or of editing its bodies."""
        solids = self._grid.edge_count + self._grid.box_count
        is_small = self.body_count <= LIGHT_BODIES and solids <= LIGHT_EDGES and self._world_bytes <= LIGHT_WORLD_BYTES
        return Weight.LIGHT if is_small else Weight.ORDINARY

    def weight_of(self, step: Step) -> Weight:
        """The weight of a step. A few bodies can be slow, so it is light only once the world's ticks have proved quick.

        They prove nothing of a step with edits, which may bury every body, or of one in a large level.
        """
        if not self._is_quick or self.body_count > LIGHT_BODIES:
            return Weight.ORDINARY
        return Weight.BRIEF if step.edit_count else min(self.weight, Weight.BRIEF)

    def stepped(self, events: list[Plain], retry: Retry | None, ticks: int, seconds: float) -> None:
        if ticks:
            self._is_quick = seconds < QUICK_SECONDS * ticks
        if events:
            self._events.extend(events[-EVENTS_KEPT:])
            self._cursor += len(events)
        if events or self.world.simulation.growth != self._growth:
            self._measure()
        self._accept(retry)

    def unchanged(self, world: World) -> None:
        """Goes on after work that left no change. `world` is the same one, or that one read back from the store."""
        self.world = world
        self._grid = world.simulation.scene.grid
        self._measure()
        self._accept(self.retry)

    def edited(self, world: World, *, redefines: bool) -> None:
        """Accepts an edit. `world` is the same one, or the copy on which the edit was tried.

        `redefines` says whether bodies may have changed in more than a state shows.
        """
        self.world = world
        self._is_quick = False
        self._measure()
        if redefines:
            self._bodies_revision = new_id()
        if world.simulation.scene.grid is not self._grid:
            self._level_revision = new_id()
            self._grid = world.simulation.scene.grid
        self._accept(None)

    def summary(self) -> Plain:
        """Its line in the list of worlds, as of the last finished change, so it needs no turn."""
        counts = {"tick": self._tick, "body_count": self.body_count, "bytes": self.size}
        return {"id": self.id, "dimensions": self.world.settings.dimensions, **counts}

    def sighting(self, after: int | None, select: tuple[str, ...] | None) -> Plain:
        """The reply to `watch`. A cursor from before the level was replaced may lie ahead, and gives every event."""
        unseen = self._cursor - after if after is not None and after <= self._cursor else len(self._events)
        return describe_state(self.id, self.world.state(select)) | {
            "events": list(islice(self._events, max(len(self._events) - unseen, 0), None)),
            "cursor": self._cursor,
            "missed": max(unseen - len(self._events), 0),
            "level_revision": self._level_revision,
            "bodies_revision": self._bodies_revision,
        }

    def _measure(self) -> None:
        self.world.simulation.trim()
        listed = len(report.objects) + len(report.warnings) if (report := self.world.report) else 0
        self._world_bytes, self._growth = self.world.nbytes + ITEM_BYTES * listed, self.world.simulation.growth

    def _accept(self, retry: Retry | None) -> None:
        self.retry, self._version = retry, self.world.version
        self._tick: int = self.world.tick
        self.body_count = len(self.world)
        kept = ITEM_BYTES * len(self._events) + (len(retry.content) if retry else 0)
        self.size = self._world_bytes + WORLD_BYTES + kept
