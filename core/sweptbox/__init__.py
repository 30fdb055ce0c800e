"""Headless arcade physics and collision."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sweptbox.definitions.bodies import Body, Controller, Patrol, Zone
from sweptbox.definitions.effects import Effect
from sweptbox.definitions.inputs import Input
from sweptbox.definitions.levels import Report
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.queries import Hit, RayHits
from sweptbox.definitions.reach import Reach, SoftLock
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.steps import BodyState, Event, State
from sweptbox.errors import (
    Conflict,
    InvalidInput,
    InvalidLevel,
    InvalidSnapshot,
    LimitExceeded,
    NotFound,
    SweptboxError,
    TooLarge,
)

if TYPE_CHECKING:
    from sweptbox.batch import Batch
    from sweptbox.replay import Replay
    from sweptbox.world import World

__all__ = [
    "Batch",
    "Body",
    "BodyState",
    "Conflict",
    "Controller",
    "Effect",
    "Event",
    "Hit",
    "Input",
    "InvalidInput",
    "InvalidLevel",
    "InvalidSnapshot",
    "LimitExceeded",
    "Limits",
    "NotFound",
    "Patrol",
    "RayHits",
    "Reach",
    "Replay",
    "Report",
    "Settings",
    "SoftLock",
    "State",
    "SweptboxError",
    "TooLarge",
    "World",
    "Zone",
]


def __getattr__(name: str) -> Any:
    """Loads the engine on first use, so that the client can share the definitions without importing numba."""
    if name in ("Batch", "Replay", "World"):
        return getattr(import_module(f"sweptbox.{name.lower()}"), name)
    raise AttributeError(f"module 'sweptbox' has no attribute {name!r}")
