"""The errors that only a server gives, and how every error crosses the wire."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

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


class Unreadable(SweptboxError, ValueError):
    """A request is neither JSON nor MessagePack."""

    code = "unreadable"


class Unauthorized(SweptboxError):
    """The server wants a token, and this is not it."""

    code = "unauthorized"


class Forbidden(SweptboxError):
    """The request comes from a web page that the server does not allow."""

    code = "forbidden"


class MethodNotAllowed(SweptboxError):
    """The path does not take this HTTP method."""

    code = "method_not_allowed"


class QuotaExceeded(SweptboxError):
    """The server's memory budget is spent."""

    code = "quota_exceeded"


class Unavailable(SweptboxError):
    """The server cannot do this now."""

    code = "unavailable"


class StorageFailed(Unavailable):
    """The server could not store a change, so it did not make it."""

    code = "storage_failed"


class Lost(Unavailable):
    """A world or a batch of environments died with the Ray actor that hosted it."""

    code = "lost"


class WorkerDied(Unavailable):
    """A Ray actor gave no reply, which leaves open whether the request ran."""

    code = "worker_died"


STATUSES: dict[type[SweptboxError], int] = {
    Unreadable: 400,
    Unauthorized: 401,
    Forbidden: 403,
    NotFound: 404,
    MethodNotAllowed: 405,
    Conflict: 409,
    TooLarge: 413,
    InvalidInput: 422,
    InvalidLevel: 422,
    InvalidSnapshot: 422,
    LimitExceeded: 422,
    QuotaExceeded: 429,
    SweptboxError: 500,
    Unavailable: 503,
    StorageFailed: 503,
    Lost: 503,
    WorkerDied: 503,
}
ERROR_CLASSES = {error_class.code: error_class for error_class in STATUSES}


def to_problem(error: SweptboxError) -> dict[str, Any]:
    """Returns the data of the `Problem` that reports an error, in the form of RFC 9457."""
    status = next(STATUSES[base] for base in type(error).__mro__ if base in STATUSES)
    detail = str(error).encode(errors="replace").decode()  # It may quote a lone surrogate from the request.
    return {"status": status, "title": HTTPStatus(status).phrase, "code": error.code, "detail": detail}


def from_problem(problem: Mapping[str, Any]) -> SweptboxError:
    """Returns the error that a `Problem` reports. An unknown code gives the base class, with that code."""
    error_class = ERROR_CLASSES.get(problem["code"], SweptboxError)
    error = error_class(problem["detail"])
    error.code = problem["code"]
    return error
