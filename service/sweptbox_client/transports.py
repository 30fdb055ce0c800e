"""How a request reaches the server: over HTTP or over a socket, as MessagePack either way."""

import http.client
import itertools
import selectors
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlencode, urlsplit

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import connect

from sweptbox.errors import InvalidInput, SweptboxError
from sweptbox_client.codec import JSON, MESSAGEPACK, decode, encode
from sweptbox_client.errors import Unreachable, from_problem


class Request(NamedTuple):
    """One call, in the terms of both transports."""

    operation: str
    method: str
    path: str
    fields: Mapping[str, Any] = {}
    part: str | None = None  # The id of the body in the path


class Transport(Protocol):
    def send(self, request: Request) -> Any:
        """The decoded result. A request is never sent twice."""

    def close(self) -> None: ...


def _refusal(status: int, content: bytes, url: str) -> SweptboxError:
    with suppress(ValueError, KeyError, TypeError):
        return from_problem(decode(content, JSON))
    return Unreachable(f"{url} answered with status {status}, but not as Sweptbox does; check the address")


def _has_hung_up(connection: http.client.HTTPConnection) -> bool:
    """An idle connection has something to read only if the server has closed it."""
    if connection.sock is None:
        return False
    with selectors.DefaultSelector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return bool(selector.select(0))


class Http:
    """Keeps its connections open. Threads may share it."""

    def __init__(self, url: str, token: str | None, timeout: float | None) -> None:
        self.url, self.timeout = url.rstrip("/"), timeout
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._address = urlsplit(self.url)
        if self._address.scheme not in ("http", "https") or not self._address.hostname:
            raise InvalidInput(f"url: {url!r} is not an address like http://127.0.0.1:8000")
        self._idle: list[http.client.HTTPConnection] = []

    def send(self, request: Request) -> Any:
        path, body = self._address.path + request.path, None
        if request.method != "GET":
            body = encode(request.fields, MESSAGEPACK) if request.fields else None
        elif request.fields:
            path += "?" + urlencode({name: encode(value, JSON) for name, value in request.fields.items()})
        response, content = self._exchange(request.method, path, body)
        if response.status >= 300:
            raise _refusal(response.status, content, self.url)
        return decode(content, MESSAGEPACK) if response.getheader("Content-Type") == MESSAGEPACK else content

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def __del__(self) -> None:
        with suppress(AttributeError):
            self.close()

    def _exchange(self, method: str, path: str, body: bytes | None) -> tuple[http.client.HTTPResponse, bytes]:
        connection = self._take()
        try:
            connection.request(method, path, body, {"Content-Type": MESSAGEPACK, "Accept": MESSAGEPACK, **self.headers})
            response = connection.getresponse()
            content = response.read()
        except BaseException as error:
            connection.close()
            if isinstance(error, OSError | http.client.HTTPException):
                raise Unreachable(f"no reply from {self.url} ({error}); is `sweptbox serve` running there?") from error
            raise
        self._idle.append(connection)
        return response, content

    def _take(self) -> http.client.HTTPConnection:
        try:
            connection = self._idle.pop()
        except IndexError:
            kind = http.client.HTTPSConnection if self._address.scheme == "https" else http.client.HTTPConnection
            return kind(self._address.netloc, timeout=self.timeout)
        if _has_hung_up(connection):
            connection.close()  # It opens again when it is next used.
        return connection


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
