"""A hosted world."""

import zlib
from collections import deque
from itertools import islice
from typing import NamedTuple, Self

import orjson

from sweptbox import World
from sweptbox.definitions.steps import Step
from sweptbox.errors import Conflict, validating
from sweptbox_client.codec import JSON, encode, encode_reply
from sweptbox_server.hosting.registry import new_id
from sweptbox_server.hosting.scheduler import Weight
from sweptbox_server.hosting.views import Plain, describe_state

COMPRESSED_FROM_BYTES = 64 * 1024


class CachedStep(NamedTuple):
    """A step that had `expect_tick`, and its reply. As JSON they take a fraction of the memory, and a known amount."""

    expect_tick: int | None
    content: bytes
    is_compressed: bool

    @classmethod
    def of(cls, step: Step, reply: Plain) -> Self:
        text = b"[%b,%b]" % (encode(step, JSON), encode_reply(reply, JSON))
        is_large = len(text) >= COMPRESSED_FROM_BYTES
        return cls(step.expect_tick, zlib.compress(text, 1) if is_large else text, is_large)

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        step, reply = orjson.loads(text)
        with validating():
            return cls.of(Step.model_validate(step), reply)

    def to_json(self) -> bytes:
        return zlib.decompress(self.content) if self.is_compressed else self.content

    def reply_to(self, step: Step) -> Plain | None:
        """The reply, if `step` is the same request. A `move` of null lets go, whereas one that is left out holds."""
        fields, reply = orjson.loads(self.to_json())
        kept = Step.model_validate(fields)
        sent = Step.model_validate(orjson.loads(encode(step, JSON)))
        is_same = sent == kept and all(
            ("move" in given.model_fields_set) == ("move" in kept.inputs[id].model_fields_set)
            for id, given in sent.inputs.items()
        )
        if is_same and step.elapsed and reply["tick"] == step.expect_tick:
            raise Conflict(
                "expect_tick: the last step was the same as this one, and its elapsed was too short to complete a "
                "tick, so this could be a retry or the next frame; that one ran, and this one has not. Leave "
                "expect_tick out of frames that are shorter than a tick, or count whole ticks and send ticks"
            )
        return reply if is_same else None


EVENTS_KEPT = 256
LIGHT_BODIES = 128
LIGHT_EDGES = 10_000
LIGHT_WORLD_BYTES = 8 * 2**20
QUICK_SECONDS = 0.001  # For a tick
# Python's own objects: for a world, and for each event that it keeps or line of its level's report.
WORLD_BYTES = 40 * 1024
ITEM_BYTES = 600


class HostedWorld:
    def __init__(self, id: str, world: World, retry: CachedStep | None = None) -> None:
        self.id = id
        self._level_revision = new_id()
        self._grid = world.simulation.scene.grid
        self._events: deque[Plain] = deque(maxlen=EVENTS_KEPT)
        self._cursor = 0  # How many events there have been
        self.accept_edit(world, redefines=True)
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

    def cost_of_step(self, step: Step) -> Weight:
        """The weight of a step. A few bodies can be slow, so it is light only once the world's ticks have proved quick.

        They prove nothing of a step with edits, which may bury every body, or of one in a large level.
        """
        if not self._is_quick or self.body_count > LIGHT_BODIES:
            return Weight.ORDINARY
        return Weight.BRIEF if step.edit_count else min(self.weight, Weight.BRIEF)

    def accept_step(self, events: list[Plain], retry: CachedStep | None, ticks: int, seconds: float) -> None:
        if ticks:
            self._is_quick = seconds < QUICK_SECONDS * ticks
        if events:
            self._events.extend(events[-EVENTS_KEPT:])
            self._cursor += len(events)
        if events or self.world.simulation.growth != self._growth:
            self._measure()
        self._accept(retry)

    def accept_unchanged(self, world: World) -> None:
        """Goes on after work that left no change. `world` is the same one, or that one read back from the store."""
        self.world = world
        self._grid = world.simulation.scene.grid
        self._measure()
        self._accept(self.retry)

    def accept_edit(self, world: World, *, redefines: bool) -> None:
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

    def _accept(self, retry: CachedStep | None) -> None:
        self.retry, self._version = retry, self.world.version
        self._tick: int = self.world.tick
        self.body_count = len(self.world)
        kept = ITEM_BYTES * len(self._events) + (len(retry.content) if retry else 0)
        self.size = self._world_bytes + WORLD_BYTES + kept
