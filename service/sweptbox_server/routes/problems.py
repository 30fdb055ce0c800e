"""Turns errors into `application/problem+json` replies."""

import logging
from collections.abc import Mapping

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from pydantic_core import InitErrorDetails, PydanticCustomError

from sweptbox.errors import InvalidInput, SweptboxError, describe
from sweptbox_client.codec import JSON, PROBLEM, encode
from sweptbox_client.errors import QuotaExceeded, Unavailable, to_problem

NO_SNIFFING = {"x-content-type-options": "nosniff"}
log = logging.getLogger("sweptbox")


def problem_response(error: SweptboxError, headers: Mapping[str, str] | None = None) -> Response:
    problem = to_problem(error)
    return Response(encode(problem, JSON), problem["status"], {**NO_SNIFFING, **(headers or {})}, PROBLEM)


def stopping_response() -> Response:
    """The reply to a request that comes on an open connection after the server has been told to stop."""
    error = Unavailable("the server is stopping, so this request did not run; send it again once it is back")
    return problem_response(error, {"connection": "close"})


def report_failure(error: Exception, operation: str, id: str) -> SweptboxError:
    """Logs an operation's failure, and gives the error that the client is told of."""
    if isinstance(error, RequestValidationError):
        error = invalid_input(_without_sources(error))
    if isinstance(error, SweptboxError):
        log.info("refused %s of %r: %s: %r", operation, id[:80], error.code, str(error)[:300])
        return error
    if isinstance(error, MemoryError):
        log.error("ran out of memory in %s of %r", operation, id[:80], exc_info=error)
        return QuotaExceeded("the server ran out of memory; ask for less, or delete some worlds")
    log.error("failed in %s of %r", operation, id[:80], exc_info=error)
    return SweptboxError("the server has a fault, which its log describes; please report it")


def invalid_input(error: ValidationError) -> InvalidInput:
    """Words a failed validation, with a hint if the payload was a bare value."""
    first = error.errors()[0] if error.error_count() == 1 else None
    is_bare = first is not None and not first["loc"] and not isinstance(first["input"], dict | list)
    return InvalidInput(describe(error) + ("; send an object of fields" if is_bare else ""))


def _without_sources(error: RequestValidationError) -> ValidationError:
    """Drops the "body" or "query" that FastAPI puts before each field's name, since a field may come in either."""
    problems = [
        InitErrorDetails(type=PydanticCustomError(it["type"], it["msg"]), loc=it["loc"][1:], input=it["input"])
        for it in error.errors()
    ]
    return ValidationError.from_exception_data("request", problems)
