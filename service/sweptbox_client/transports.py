"""Sends requests to the server as MessagePack, over HTTP or over a WebSocket."""

import itertools
import os
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from http.client import responses
from time import monotonic
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlencode, urlsplit

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.protocol import State
from websockets.sync.client import connect

from sweptbox.errors import InvalidInput, SweptboxError
from sweptbox_client.codec import JSON, MESSAGEPACK, PROBLEM, decode, encode
from sweptbox_client.errors import Unreachable, Unreadable, from_problem

IDLE_CONNECTIONS = 256  # More threads than this may share a client, but some then connect anew.
IDLE_SECONDS = 0.5  # Less than any server or proxy leaves a connection open.
FILE_TYPES = {"snapshot": "application/octet-stream", "image": "image/png"}  # By operation
READING = {"query", "rollout", "reach"}  # These operations change nothing, although they are posted.


class Request(NamedTuple):
    """One call, in the terms of both transports."""

    operation: str
    method: str
    path: str
    fields: Mapping[str, Any] = {}
    part: str | None = None  # The id of the body in the path

    @property
    def is_repeatable(self) -> bool:
        """Whether sending it twice does what sending it once would."""
        return self.method == "GET" or self.operation in READING or "expect_tick" in self.fields


class Transport(Protocol):
    def send(self, request: Request) -> Any:
        """Sends a request, and gives the decoded result. A change is never made twice."""

    def close(self) -> None: ...


def _foreign_reply(url: str, what: str) -> Unreachable:
    return Unreachable(f"{url} answered with {what}, but not as Sweptbox does; check the address, and any proxy")


def _refusal(status: int, media_type: str, content: bytes, url: str) -> SweptboxError:
    """The error of a reply that is not the expected one."""
    if media_type == PROBLEM:
        with suppress(ValueError, KeyError, TypeError):
            return from_problem(decode(content, JSON))
    phrase = responses.get(status, "unknown")
    return _foreign_reply(url, f"status {status} ({phrase}) and {media_type[:80] or 'no Content-Type'}")


class _ShortLived(HTTPConnection):
    """A connection that is not used again once it has been idle for long.

    If the server closed it just as a request went out, nobody could tell whether that had run.
    """

    _usable_until = 0.0

    def getresponse(self) -> Any:
        response = super().getresponse()
        self._usable_until = monotonic() + IDLE_SECONDS
        return response

    @property
    def is_connected(self) -> bool:
        return monotonic() < self._usable_until and super().is_connected


class _ShortLivedTls(_ShortLived, HTTPSConnection):
    """The same over TLS."""


class Http:
    """Sends requests over a pool of open connections. Threads may share it, and a forked child gets its own."""

    def __init__(self, url: str, token: str | None, timeout: float | None) -> None:
        self.url = url.rstrip("/")
        self.timeout = timeout
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        address = urlsplit(self.url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise InvalidInput(f"url: {url!r} is not an address like http://127.0.0.1:8000")
        self._root_path = address.path
        self._pools: dict[int, urllib3.HTTPConnectionPool] = {}  # By process

    def _pool(self) -> urllib3.HTTPConnectionPool:
        if not (pool := self._pools.get(os.getpid())):
            headers = {"Content-Type": MESSAGEPACK, "Accept": MESSAGEPACK, **self.headers}
            options = {"maxsize": IDLE_CONNECTIONS, "timeout": self.timeout, "retries": False}
            pool = urllib3.connection_from_url(self.url, headers=headers, **options)
            pool.ConnectionCls = _ShortLivedTls if pool.scheme == "https" else _ShortLived
            self._pools = {os.getpid(): pool}
        return pool

    def send(self, request: Request) -> Any:
        try:
            response = self._exchange(request)
        except urllib3.exceptions.HTTPError as error:
            raise Unreachable(f"no reply from {self.url} ({error}); is `sweptbox serve` running there?") from error
        status = response.status
        media_type = response.headers.get("Content-Type", "").partition(";")[0]
        if request.method == "DELETE" and status == 204:
            return None
        file_type = FILE_TYPES.get(request.operation)
        if status in (200, 201) and media_type == (file_type or MESSAGEPACK):
            with suppress(Unreadable):
                return response.data if file_type else decode(response.data, MESSAGEPACK)
        raise _refusal(status, media_type, response.data, self.url)

    def _exchange(self, request: Request) -> urllib3.BaseHTTPResponse:
        """Sends a request. One that is safe to repeat goes once more if a connection that had been idle is closed."""
        path = self._root_path + request.path
        body = None
        if request.method != "GET":
            body = encode(request.fields, MESSAGEPACK) if request.fields else None
        elif request.fields:
            path += "?" + urlencode({name: encode(value, JSON) for name, value in request.fields.items()})
        pool = self._pool()
        is_first = not pool.num_requests
        try:
            return pool.urlopen(request.method, path, body, redirect=False)
        except urllib3.exceptions.ProtocolError:
            if is_first or not request.is_repeatable:
                raise
        self.close()  # Its other connections are as old.
        return self._pool().urlopen(request.method, path, body, redirect=False)

    def close(self) -> None:
        self._pools = {}  # A pool closes its connections once no thread is using it.


class Socket:
    """The WebSocket at `path` of the same server. It connects anew in a forked child, or after a hang-up."""

    def __init__(self, server: Http, path: str) -> None:
        self._server = server
        self._url = "ws" + server.url[len("http") :] + path
        self._references = itertools.count()
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._is_closed = False
        self._connect()

    def _connect(self) -> None:
        server = self._server
        self._open = ExitStack()
        # No pings: a server that is busy with a long step answers them late.
        options: dict[str, Any] = {"compression": None, "max_size": None, "ping_interval": None, "proxy": None}
        try:
            self._connection = self._open.enter_context(
                connect(self._url, additional_headers=server.headers, open_timeout=server.timeout, **options)
            )
        except InvalidStatus as error:
            reply = error.response
            media_type = "".join(reply.headers.get_all("Content-Type")[:1])
            raise _refusal(reply.status_code, media_type, bytes(reply.body), server.url) from None
        except (OSError, WebSocketException) as error:
            raise Unreachable(f"no socket at {self._url} ({error}); is `sweptbox serve` running there?") from error

    def send(self, request: Request) -> Any:
        message = {**request.fields, "op": request.operation, "ref": next(self._references)}
        if request.part is not None:
            message["id"] = request.part
        frame = encode(message, MESSAGEPACK)
        if self._process != os.getpid():  # The parent goes on using the old connection, so it is left open.
            self._lock = threading.Lock()
            self._connect()
            self._process = os.getpid()
        with self._lock:
            if self._connection.state is not State.OPEN and not self._is_closed:
                self._open.close()
                self._connect()
            try:
                self._connection.send(frame)
                reply = self._receive(message["ref"])
            except (OSError, WebSocketException) as error:
                raise Unreachable(f"no reply from {self._url} ({error}); check that it is running") from error
        if "error" in reply:
            raise from_problem(reply["error"])
        return reply["result"]

    def close(self) -> None:
        self._is_closed = True
        if self._process == os.getpid():
            self._open.close()

    def _receive(self, reference: int) -> Any:
        """Skips late replies to calls that timed out or were interrupted."""
        while True:
            reply = None
            with suppress(Unreadable):
                reply = decode(self._connection.recv(self._server.timeout), MESSAGEPACK)
            if not (isinstance(reply, dict) and "ref" in reply and ("result" in reply or "error" in reply)):
                raise _foreign_reply(self._url, "a message")
            if reply["ref"] in (reference, None):
                return reply
