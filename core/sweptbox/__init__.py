"""Headless arcade physics and collision."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sweptbox.definitions.bodies import Body, Controller
from sweptbox.definitions.steps import BodyState, Event, Input, State
from sweptbox.errors import Conflict, InvalidInput, NotFound, SweptboxError

if TYPE_CHECKING:
    from sweptbox.batch import Batch
    from sweptbox.world import World

__all__ = [
    "Batch",
    "Body",
    "BodyState",
    "Conflict",
    "Controller",
    "Event",
    "Input",
    "InvalidInput",
    "NotFound",
    "State",
    "SweptboxError",
    "World",
]


def __getattr__(name: str) -> Any:
    """The engine loads on first use, so that the client can share the definitions without importing numba."""
    if name in ("Batch", "World"):
        return getattr(import_module(f"sweptbox.{name.lower()}"), name)
    raise AttributeError(f"module 'sweptbox' has no attribute {name!r}")
