"""Sends requests to the server as MessagePack, over HTTP or over a WebSocket."""

import itertools
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlencode, urlsplit

import urllib3
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import connect

from sweptbox.errors import InvalidInput, SweptboxError
from sweptbox_client.codec import JSON, MESSAGEPACK, decode, encode
from sweptbox_client.errors import Unreachable, from_problem

IDLE_CONNECTIONS = 256  # More threads than this may share a client, but some then connect anew.


class Request(NamedTuple):
    """One call, in the terms of both transports."""

    operation: str
    method: str
    path: str
    fields: Mapping[str, Any] = {}
    part: str | None = None  # The id of the body in the path


class Transport(Protocol):
    def send(self, request: Request) -> Any:
        """Sends a request, and gives the decoded result. A request is never sent twice."""

    def close(self) -> None: ...


def _refusal(status: int, content: bytes, url: str) -> SweptboxError:
    with suppress(ValueError, KeyError, TypeError):
        return from_problem(decode(content, JSON))
    return Unreachable(f"{url} answered with status {status}, but not as Sweptbox does; check the address")


class Http:
    """Sends requests over a pool of open connections. Threads may share it."""

    def __init__(self, url: str, token: str | None, timeout: float | None) -> None:
        self.url, self.timeout = url.rstrip("/"), timeout
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        address = urlsplit(self.url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise InvalidInput(f"url: {url!r} is not an address like http://127.0.0.1:8000")
        headers = {"Content-Type": MESSAGEPACK, "Accept": MESSAGEPACK, **self.headers}
        self._pool = urllib3.PoolManager(1, headers, maxsize=IDLE_CONNECTIONS, timeout=timeout, retries=False)

    def send(self, request: Request) -> Any:
        url, body = self.url + request.path, None
        if request.method != "GET":
            body = encode(request.fields, MESSAGEPACK) if request.fields else None
        elif request.fields:
            url += "?" + urlencode({name: encode(value, JSON) for name, value in request.fields.items()})
        try:
            response = self._pool.urlopen(request.method, url, redirect=False, body=body)
        except urllib3.exceptions.HTTPError as error:
            raise Unreachable(f"no reply from {self.url} ({error}); is `sweptbox serve` running there?") from error
        if response.status >= 300:
            raise _refusal(response.status, response.data, self.url)
        is_packed = response.headers.get("Content-Type") == MESSAGEPACK
        return decode(response.data, MESSAGEPACK) if is_packed else response.data

    def close(self) -> None:
        self._pool.clear()


class Socket:
    """The WebSocket at `path` of the same server."""

    def __init__(self, server: Http, path: str) -> None:
        self._url, self._timeout = "ws" + server.url[len("http") :] + path, server.timeout
        self._references, self._lock, self._open = itertools.count(), threading.Lock(), ExitStack()
        # No pings: a server that is busy with a long step answers them late.
        options: dict[str, Any] = {"compression": None, "max_size": None, "ping_interval": None, "proxy": None}
        try:
            self._connection = self._open.enter_context(
                connect(self._url, additional_headers=server.headers, open_timeout=server.timeout, **options)
            )
        except InvalidStatus as error:
            raise _refusal(error.response.status_code, bytes(error.response.body), server.url) from None
        except (OSError, WebSocketException) as error:
            raise Unreachable(f"no socket at {self._url} ({error}); is `sweptbox serve` running there?") from error

    def send(self, request: Request) -> Any:
        message = {**request.fields, "op": request.operation, "ref": next(self._references)}
        if request.part is not None:
            message["id"] = request.part
        frame = encode(message, MESSAGEPACK)
        try:
            with self._lock:
                self._connection.send(frame)
                reply = self._receive(message["ref"])
        except (OSError, WebSocketException) as error:
            raise Unreachable(f"no reply from {self._url} ({error}); connect again") from error
        if "error" in reply:
            raise from_problem(reply["error"])
        return reply["result"]

    def close(self) -> None:
        self._open.close()

    def _receive(self, reference: int) -> Any:
        """Skips late replies to calls that timed out or were interrupted."""
        while True:
            reply = decode(self._connection.recv(self._timeout), MESSAGEPACK)
            if reply["ref"] in (reference, None):
                return reply
