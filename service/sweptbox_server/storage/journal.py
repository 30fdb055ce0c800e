"""The entries of a world's journal, and the snapshot that they are replayed on."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pydantic import TypeAdapter

from sweptbox import World
from sweptbox.definitions.limits import Limits
from sweptbox_client.codec import JSON, decode, encode

NO_LIMITS = Limits(**dict.fromkeys(Limits.model_fields, 2**53))


def _redefines(changes: Mapping[str, Any]) -> bool:
    return not changes.keys() <= {"position", "velocity"}


class WorldChange(NamedTuple):
    """A call of one of `World`'s methods. A level's edit is written as a step, but stored journals have both."""

    method: Literal["step", "reset", "checkpoint", "add", "update", "remove", "edit_level"]
    arguments: Sequence[Any] = ()
    keywords: Mapping[str, Any] = {}

    @property
    def redefines(self) -> bool:
        """Whether it may change bodies in more than a state shows."""
        if self.method == "step":
            changes = self.keywords.get("update", {}).values()
            return bool(self.keywords.get("add")) or any(map(_redefines, changes))
        return _redefines(self.keywords) if self.method == "update" else self.method in ("reset", "add", "remove")

    def apply(self, world: World) -> Any:
        return getattr(world, self.method)(*self.arguments, **self.keywords)


CHANGE = TypeAdapter(WorldChange)


def encode_change(change: WorldChange) -> bytes:
    return encode(tuple(change), JSON)


def decode_change(entry: bytes) -> WorldChange:
    return CHANGE.validate_python(decode(entry, JSON))


def open_trusted_snapshot(snapshot: bytes, limits: Limits) -> World:
    """Opens a snapshot that a host once accepted. No limit keeps it out, and `limits` hold from now on."""
    world = World.from_snapshot(snapshot, NO_LIMITS)
    world.limits = limits
    return world
