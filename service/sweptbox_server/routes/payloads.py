"""Receives the payload of an HTTP request, and decodes it to fields."""

import codecs
import re
from typing import Any

from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request, empty_send
from starlette.types import Receive, Scope, Send

from sweptbox.errors import TooLarge
from sweptbox_client.codec import JSON, MESSAGEPACK, decode
from sweptbox_client.errors import Unreadable

FORM = re.compile(rb"--[^\r\n]{1,70}\r\nContent-Disposition: form-data", re.IGNORECASE)
MESSAGEPACK_MAP = re.compile(rb"[\x80-\x8f\xde\xdf]")


def negotiate(request: Request) -> tuple[str, str]:
    """The encodings of the payload and of the reply. Whatever is not called MessagePack is JSON."""
    headers = dict(request.scope["headers"])
    encoding = MESSAGEPACK if b"msgpack" in headers.get(b"content-type", b"") else JSON
    accept = headers.get(b"accept", b"")
    return encoding, MESSAGEPACK if b"msgpack" in accept else JSON if b"json" in accept else encoding


async def receive_payload(request: Request, most: int) -> bytes:
    """Reads the payload under Starlette's size limit, which around the whole app would refuse in plain text."""
    payload = b""

    async def read(scope: Scope, receive: Receive, send: Send) -> None:
        nonlocal payload
        try:
            payload = await Request(scope, receive).body()
        except HTTPException:
            raise TooLarge(
                f"bytes in the request: over the limit max_upload_bytes of {most:,}; ask for less, or raise the limit"
            ) from None

    await RequestBodyLimitMiddleware(read, most)(request.scope, request.receive, empty_send)
    return payload


def decode_fields(payload: bytes, encoding: str) -> Any:
    """Decodes a payload. An empty one has no fields."""
    return decode(payload.removeprefix(codecs.BOM_UTF8), encoding) if payload else {}


def decode_upload(payload: bytes, encoding: str) -> Any:
    """Makes a file the field `data`, unless it is a MessagePack map of fields."""
    if encoding == MESSAGEPACK and MESSAGEPACK_MAP.match(payload):
        return decode(payload, encoding)
    if FORM.match(payload):  # It would load as a character grid.
        raise Unreadable("this is a multipart form; send the file's own bytes, as curl --data-binary @FILE does")
    return {"data": payload}
