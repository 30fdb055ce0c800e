"""What passes between the web face and a host. Both are plain data, so they can cross to another process."""

from typing import Any, NamedTuple, Protocol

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
    new_id: str = ""  # For what the call makes, if a router has already settled it
    original: bytes = b""  # The snapshot to clone, if the target lives on another host


class Reply(NamedTuple):
    status: int
    media_type: str
    content: bytes


class Hosting(Protocol):
    """What the web face needs: a host, or a router to many."""

    async def start(self) -> None: ...
    async def stop(self) -> None: ...
    async def status(self) -> dict[str, float]: ...
    async def call(self, call: Call) -> Reply: ...


def refusal(error: SweptboxError) -> Reply:
    problem = to_problem(error)
    return Reply(problem["status"], PROBLEM, encode(problem, JSON))
