"""Turns errors into `application/problem+json` replies."""

import logging
from collections.abc import Mapping

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from pydantic_core import InitErrorDetails, PydanticCustomError

from sweptbox.errors import RAISED_BY_HOOK, InvalidInput, SweptboxError, describe_error
from sweptbox_client.wire.codec import JSON, PROBLEM, encode
from sweptbox_client.wire.errors import QuotaExceeded, Unavailable, to_problem

NO_SNIFFING = {"x-content-type-options": "nosniff"}
log = logging.getLogger("sweptbox")


def problem_response(error: SweptboxError, headers: Mapping[str, str] | None = None) -> Response:
    """Returns the HTTP response that reports an error."""
    problem = to_problem(error)
    return Response(encode(problem, JSON), problem["status"], {**NO_SNIFFING, **(headers or {})}, PROBLEM)


def stopping_response() -> Response:
    """Returns the response to a request that comes on an open connection after the server has been told to stop."""
    error = Unavailable("the server is stopping, so this request did not run; send it again once it is back")
    return problem_response(error, {"connection": "close"})


def report_failure(error: Exception, operation: str, id: str) -> SweptboxError:
    """Logs why an operation failed, and returns the error that the client is told of. A fault's details stay here."""
    if isinstance(error, RequestValidationError):
        error = invalid_input(_without_sources(error))
    if isinstance(error, SweptboxError):
        log.info("refused %s of %r: %s: %r", operation, id[:80], error.code, str(error)[:300])
        # Its frames hold the request and the future that holds the error, which only the collector would free.
        error.__traceback__ = None
        error.__context__ = None
        return error
    if isinstance(error, MemoryError):
        log.error("ran out of memory in %s of %r", operation, id[:80], exc_info=error)
        return QuotaExceeded("the server ran out of memory; ask for less, or delete some worlds")
    log.error("failed in %s of %r", operation, id[:80], exc_info=error)
    for note in getattr(error, "__notes__", ()):
        if note.startswith(RAISED_BY_HOOK):
            return SweptboxError(f"{type(error).__name__} {note}; the server's log has its traceback")
    return SweptboxError("the server has a fault, which its log describes; please report it")


def invalid_input(error: ValidationError) -> InvalidInput:
    """Converts a failed validation to our error, with a hint if the payload was a bare value."""
    message = describe_error(error)
    if error.error_count() == 1:
        (problem,) = error.errors()
        if not problem["loc"] and not isinstance(problem["input"], dict | list):
            message += "; send an object of fields"
    return InvalidInput(message)


def _without_sources(error: RequestValidationError) -> ValidationError:
    """Drops the "body" or "query" that FastAPI puts before each field's name, since a field may come in either."""
    details = [
        InitErrorDetails(
            type=PydanticCustomError(problem["type"], problem["msg"]), loc=problem["loc"][1:], input=problem["input"]
        )
        for problem in error.errors()
    ]
    return ValidationError.from_exception_data("request", details)
