"""What passes between the web face and a host. Both are plain data, so they can cross to another process."""

from typing import Any, NamedTuple

from sweptbox.errors import SweptboxError
from sweptbox_client.codec import JSON, encode
from sweptbox_client.errors import to_problem

PROBLEM = "application/problem+json"


class Call(NamedTuple):
    """One request, from HTTP (`payload` and `query`, unparsed) or from a socket (`fields`)."""

    operation: str  # Such as "worlds.step"
    target: str = ""  # The id of the world or environment
    part: str = ""  # The id of a body in it
    payload: bytes = b""
    query: bytes = b""
    fields: dict[str, Any] | None = None
    size: int = 0  # Bytes in the request
    encoding: str = JSON  # Of the payload
    accept: str = JSON  # Of the reply


class Reply(NamedTuple):
    status: int
    media_type: str
    content: bytes


def refusal(error: SweptboxError) -> Reply:
    problem = to_problem(error)
    return Reply(problem["status"], PROBLEM, encode(problem, JSON))
