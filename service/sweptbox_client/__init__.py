"""The Python client of a Sweptbox server. It raises the errors of `sweptbox.errors`, and a few of its own."""

from sweptbox.errors import Conflict, InvalidInput, NotFound, SweptboxError, TooLarge
from sweptbox_client.client import Client
from sweptbox_client.errors import QuotaExceeded, Unauthorized, Unavailable, Unreachable
from sweptbox_client.world import RemoteWorld

__all__ = [
    "Client",
    "Conflict",
    "InvalidInput",
    "NotFound",
    "QuotaExceeded",
    "RemoteWorld",
    "SweptboxError",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
    "Unreachable",
]
