"""The errors that a client raises beyond those of `sweptbox.errors`: the server's, and two of its own."""

from sweptbox.errors import SweptboxError
from sweptbox_client.wire.errors import (
    Forbidden,
    Lost,
    MethodNotAllowed,
    QuotaExceeded,
    StorageFailed,
    Unauthorized,
    Unavailable,
    Unreadable,
    WorkerDied,
)

__all__ = [
    "Forbidden",
    "Lost",
    "MethodNotAllowed",
    "QueriesCancelled",
    "QuotaExceeded",
    "StorageFailed",
    "Unauthorized",
    "Unavailable",
    "Unreachable",
    "Unreadable",
    "WorkerDied",
]


class Unreachable(SweptboxError, ConnectionError):
    """No reply came, or one that is not Sweptbox's. That leaves open whether the request ran."""

    code = "unreachable"


class QueriesCancelled(SweptboxError):
    """The server ended some queries before it had answered them all."""

    code = "cancelled"
