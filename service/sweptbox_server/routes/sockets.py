"""The socket of a world or an environment: `{op, ref, ...fields}` in, `{ref, result}` or `{ref, error}` out."""

import asyncio
from contextlib import suppress
from typing import Any

from starlette.types import Receive, Scope, Send

from sweptbox.errors import InvalidInput, SweptboxError, TooLarge
from sweptbox_client.codec import JSON, MESSAGEPACK, decode, encode, wrap
from sweptbox_client.errors import to_problem
from sweptbox_server.hosting.calls import Call
from sweptbox_server.hosting.operations import Table
from sweptbox_server.middleware import BEARER
from sweptbox_server.routes.service import Gateway

SERVICE_RESTART = 1012


class SocketEndpoint:
    """Answers in order: text with JSON, and binary with MessagePack."""

    def __init__(self, gateway: Gateway, table: Table) -> None:
        self._gateway = gateway
        self._operations = {name: it for name, it in table.operations.items() if "{id}" in it.path}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await receive()
        # Sending raises OSError once the client has gone.
        with suppress(OSError), self._gateway.metrics.sockets.track_inprogress():
            await send({"type": "websocket.accept", "subprotocol": BEARER if BEARER in scope["subprotocols"] else None})
            while (message := await receive())["type"] == "websocket.receive":
                if self._gateway.closing:
                    await send({"type": "websocket.close", "code": SERVICE_RESTART})
                    return
                self._gateway.answering += 1
                try:
                    await send({"type": "websocket.send", **await self._answer(scope["path_params"]["id"], message)})
                finally:
                    self._gateway.answering -= 1
                await asyncio.sleep(0)  # A client that sends without waiting must not keep the loop to itself.

    async def _answer(self, target: str, message: Any) -> dict[str, Any]:
        if message.get("text") is not None:
            return {"text": (await self._answer_frame(target, message["text"], JSON)).decode()}
        return {"bytes": await self._answer_frame(target, message["bytes"], MESSAGEPACK)}

    async def _answer_frame(self, target: str, frame: str | bytes, encoding: str) -> bytes:
        reference = encode(None, encoding)
        try:
            fields = decode(frame, encoding)
            if not isinstance(fields, dict):
                raise InvalidInput('a message is an object, such as {"op": "step", "ref": 1}')
            reference = encode(fields.pop("ref", None), encoding)
            call = self._read(target, fields, len(frame), encoding)
        except SweptboxError as error:
            return wrap(reference, "error", encode(to_problem(error), encoding), encoding)
        reply = await self._gateway.call(call)
        if reply.status >= 400:
            return wrap(reference, "error", encode(decode(reply.content, JSON), encoding), encoding)
        result = reply.content if reply.media_type == encoding else encode(reply.content, encoding)
        return wrap(reference, "result", result, encoding)

    def _read(self, target: str, fields: dict[str, Any], size: int, encoding: str) -> Call:
        self._gateway.limits.check("max_upload_bytes", size, "bytes in the message", TooLarge)
        name = fields.pop("op", None)
        if not isinstance(name, str) or name not in self._operations:
            raise InvalidInput(f"op: {repr(name)[:80]} is not known; give one of {', '.join(self._operations)}")
        operation = self._operations[name]
        part = fields.pop("id", None) if "{body_id}" in operation.path else ""
        if not isinstance(part, str):
            raise InvalidInput(f"id: give the id of the body for {name}")
        return Call(operation.key, target, part, fields=fields, size=size, accept=encoding)
