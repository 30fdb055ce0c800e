"""Forwards HTTP requests and socket messages to the host."""

import logging
from collections.abc import Iterable, Mapping
from time import perf_counter

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from sweptbox.definitions.limits import Limits
from sweptbox.errors import TooLarge
from sweptbox_client.codec import JSON, MESSAGEPACK
from sweptbox_client.errors import MethodNotAllowed
from sweptbox_server.hosting.calls import Call, Hosting, Reply, refusal
from sweptbox_server.hosting.operations import Operation
from sweptbox_server.routes.metrics import Metrics

SLOW_SECONDS = 5
log = logging.getLogger("sweptbox")


class Gateway:
    """The one way to the host, so that every call is counted and logged."""

    def __init__(self, host: Hosting, limits: Limits) -> None:
        self.host, self.limits, self.metrics = host, limits, Metrics()
        self.closing = False
        self.answering = 0  # Socket messages that are still owed a reply

    async def call(self, call: Call) -> Reply:
        began = perf_counter()
        reply = await self.host.call(call)
        seconds = perf_counter() - began
        self.metrics.count(call.operation, reply.status, seconds)
        level = logging.WARNING if reply.status >= 500 else logging.INFO if seconds > SLOW_SECONDS else logging.DEBUG
        log.log(level, "%s of %r: %d in %.1f ms", call.operation, call.target[:80], reply.status, seconds * 1000)
        return reply


class Endpoint:
    """The operations at one path. It is plain ASGI, because a framework's request handling costs more than a step."""

    def __init__(self, gateway: Gateway, by_method: Mapping[str, Operation]) -> None:
        self._gateway, self._by_method = gateway, by_method

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        operation = self._by_method.get("GET" if scope["method"] == "HEAD" else scope["method"])
        if operation is None:
            allowed = ", ".join(self._by_method)
            reply = refusal(MethodNotAllowed(f"this path does not take {scope['method']}; use {allowed}"))
            await respond(send, reply, [(b"allow", allowed.encode())])
            return
        try:
            reply = await self._gateway.call(await self._read(operation, scope, receive))
        except TooLarge as error:
            reply = refusal(error)
            self._gateway.metrics.count(operation.key, reply.status, 0)
        except ClientDisconnect:
            return
        await respond(send, reply)

    async def _read(self, operation: Operation, scope: Scope, receive: Receive) -> Call:
        headers, path = dict(scope["headers"]), scope["path_params"]
        self._check_size(int(headers.get(b"content-length", 0)))
        chunks, size, more = [], 0, True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            chunks.append(message.get("body", b""))
            size, more = size + len(chunks[-1]), message.get("more_body", False)
            self._check_size(size)
        encoding = MESSAGEPACK if b"msgpack" in headers.get(b"content-type", b"") else JSON
        accept = headers.get(b"accept", b"")
        return Call(
            operation.key,
            target=path.get("id", ""),
            part=path.get("body_id", ""),
            payload=b"".join(chunks),
            query=scope["query_string"],
            size=size + len(scope["query_string"]),
            encoding=encoding,
            accept=MESSAGEPACK if b"msgpack" in accept else JSON if b"json" in accept else encoding,
        )

    def _check_size(self, size: int) -> None:
        self._gateway.limits.check("max_upload_bytes", size, "bytes in the request", TooLarge)


async def respond(send: Send, reply: Reply, headers: Iterable[tuple[bytes, bytes]] = (), kind: str = "http") -> None:
    """`kind` is "websocket.http" to refuse a socket."""
    content, headers = b"", [*headers, (b"x-content-type-options", b"nosniff")]
    if reply.status != 204:
        content = reply.content
        headers += [(b"content-type", reply.media_type.encode()), (b"content-length", b"%d" % len(content))]
    await send({"type": f"{kind}.response.start", "status": reply.status, "headers": headers})
    await send({"type": f"{kind}.response.body", "body": content})
