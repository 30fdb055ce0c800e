"""The WebSocket of a world or a batch: `{op, ref, ...fields}` in, `{ref, result}` or `{ref, error}` out."""

import asyncio
import reprlib
from collections.abc import Mapping
from contextlib import suppress
from time import perf_counter
from typing import Any

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from sweptbox.errors import InvalidInput, SweptboxError, TooLarge
from sweptbox_client.codec import JSON, MESSAGEPACK, encode, wrap
from sweptbox_client.errors import to_problem
from sweptbox_server.hosting.scheduler import weigh
from sweptbox_server.routes.operation import Operation
from sweptbox_server.routes.payloads import decode_message
from sweptbox_server.routes.problems import report_failure
from sweptbox_server.routes.service import Service, service_of

# A page cannot set a socket's headers, so it offers the subprotocols "bearer" and the token.
BEARER = "bearer"
SERVICE_RESTART = 1012


def add_socket(router: APIRouter) -> None:
    """Serves at `/{id}/socket` every operation of the router that has an id in its path."""
    operations = {it.name: it for it in router.routes if isinstance(it, Operation) and "id" in it.param_convertors}

    @router.websocket("/{id}/socket")
    async def converse(socket: WebSocket, id: str) -> None:
        """Answers in order: text with JSON, and binary with MessagePack."""
        service = service_of(socket)
        with suppress(OSError, WebSocketDisconnect), service.metrics.sockets.track_inprogress():
            await socket.accept(BEARER if BEARER in socket.scope["subprotocols"] else None)
            while (message := await socket.receive())["type"] == "websocket.receive":
                if service.closing:
                    await socket.close(SERVICE_RESTART)
                    return
                service.answering += 1
                try:
                    if (text := message.get("text")) is not None:
                        await socket.send_text((await _answer(service, operations, id, text, JSON)).decode())
                    else:
                        await socket.send_bytes(await _answer(service, operations, id, message["bytes"], MESSAGEPACK))
                finally:
                    service.answering -= 1
                await asyncio.sleep(0)  # A client that sends without waiting must not keep the loop to itself.


async def _answer(
    service: Service, operations: Mapping[str, Operation], id: str, frame: str | bytes, encoding: str
) -> bytes:
    reference = encode(None, encoding)
    size = len(frame)
    weight = weigh(size)
    scheduler = service.runner.scheduler
    try:
        fields = await scheduler.build(weight, decode_message, frame, encoding)
        if not isinstance(fields, dict):
            raise InvalidInput('a message is an object, such as {"op": "step", "ref": 1}')
        reference = encode(fields.pop("ref", None), encoding)
        service.limits.check("max_upload_bytes", size, "bytes in the message", TooLarge)
        operation, path = _take_address(operations, id, fields)
    except SweptboxError as error:
        return wrap(reference, "error", encode(to_problem(error), encoding), encoding)
    began = perf_counter()
    try:
        arguments = await scheduler.build(weight, operation.validate_message, fields, weight, service.limits)
        content = await service.runner.run(operation.handler, path | arguments, size, encoding)
        status = operation.status_code or 200
        key = "result"
    except Exception as error:
        problem = to_problem(report_failure(error, operation.unique_id, id))
        status = problem["status"]
        key = "error"
        content = encode(problem, encoding)
    operation.record(service, id, status, perf_counter() - began)
    is_file = operation.file_type and key == "result"
    return wrap(reference, key, encode(content, encoding) if is_file else content, encoding)


def _take_address(
    operations: Mapping[str, Operation], id: str, fields: dict[str, Any]
) -> tuple[Operation, dict[str, Any]]:
    """Removes from a message what HTTP has in the path, and gives the operation with its path parameters."""
    name = fields.pop("op", None)
    if not isinstance(name, str) or name not in operations:
        raise InvalidInput(f"op: {reprlib.repr(name)} is not known; give one of {', '.join(operations)}")
    if "body_id" not in operations[name].param_convertors:
        return operations[name], {"id": id}
    if not isinstance(body_id := fields.pop("id", None), str):
        raise InvalidInput(f"id: give the id of the body for {name}")
    return operations[name], {"id": id, "body_id": body_id}
