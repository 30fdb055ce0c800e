"""The entries of a world's journal. Each is a call that changed the world, and is replayed by making it again."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pydantic import TypeAdapter

from sweptbox import World
from sweptbox.definitions.limits import Limits
from sweptbox_client.wire.codec import JSON, decode, encode
from sweptbox_server.storage.migrations import upgrade_change

NO_LIMITS = Limits(**dict.fromkeys(Limits.model_fields, 2**53))
STATE_FIELDS = {"position", "velocity"}  # The fields of a body that every state reports


class WorldChange(NamedTuple):
    """A call of one of the methods of `World` that change it."""

    method: Literal["step", "reset", "checkpoint", "add", "update", "remove"]
    arguments: Sequence[Any] = ()
    keywords: Mapping[str, Any] = {}

    @property
    def redefines_bodies(self) -> bool:
        """Whether it may change more of the bodies than a state reports, so that a viewer must fetch them again."""
        if self.method == "step":
            updates = self.keywords.get("update", {}).values()
            return bool(self.keywords.get("add")) or any(update.keys() - STATE_FIELDS for update in updates)
        if self.method == "update":
            return bool(self.keywords.keys() - STATE_FIELDS)
        return self.method in ("reset", "add", "remove")

    def apply(self, world: World) -> Any:
        """Makes the call, and returns its result."""
        return getattr(world, self.method)(*self.arguments, **self.keywords)


_CHANGE_ADAPTER = TypeAdapter(WorldChange)


def encode_change(change: WorldChange) -> bytes:
    return encode(tuple(change), JSON)


def decode_change(entry: bytes) -> WorldChange:
    return _CHANGE_ADAPTER.validate_python(upgrade_change(decode(entry, JSON)))


def open_trusted_snapshot(snapshot: bytes, limits: Limits) -> World:
    """Opens a snapshot that a host has accepted before. No limit refuses it, and `limits` apply from now on."""
    world = World.from_snapshot(snapshot, NO_LIMITS)
    world.limits = limits
    return world
