"""Receives the payload of an HTTP request, and decodes it to fields."""

import codecs
import io
import re
from typing import Any

from starlette.requests import Request

from sweptbox.definitions.limits import Limits
from sweptbox.errors import TooLarge
from sweptbox_client.wire.codec import JSON, MESSAGEPACK, decode, decode_large
from sweptbox_client.wire.errors import Unreadable
from sweptbox_server.hosting.scheduler import Cost, cost_of_size

MULTIPART_FORM = re.compile(rb"--[^\r\n]{1,70}\r\nContent-Disposition: form-data", re.IGNORECASE)
MESSAGEPACK_MAP = re.compile(rb"[\x80-\x8f\xde\xdf]")
SNAPSHOT_START = re.compile(rb".{0,16}SWEPT", re.DOTALL)  # It may be inside a MessagePack map


def negotiate_encodings(request: Request) -> tuple[str, str]:
    """Returns the encodings of the payload and of the reply. Whatever is not called MessagePack is JSON."""
    headers = dict(request.scope["headers"])
    encoding = MESSAGEPACK if b"msgpack" in headers.get(b"content-type", b"") else JSON
    accept = headers.get(b"accept", b"")
    if b"msgpack" in accept:
        return encoding, MESSAGEPACK
    if b"json" in accept:
        return encoding, JSON
    return encoding, encoding


async def receive_payload(request: Request, limits: Limits, *, takes_snapshot: bool) -> bytes:
    """Reads the payload, and refuses it as soon as it is known to be too large."""
    allows_larger_snapshot = takes_snapshot and (limits.max_snapshot_bytes or 0) > limits.max_upload_bytes
    limit = "max_snapshot_bytes" if allows_larger_snapshot else "max_upload_bytes"
    what = "bytes in the request"
    limits.check(limit, int(request.headers.get("content-length", 0)), what, TooLarge)
    payload = io.BytesIO()
    async for chunk in request.stream():
        payload.write(chunk)
        if payload.tell() > limits.max_upload_bytes:
            is_snapshot = allows_larger_snapshot and SNAPSHOT_START.match(payload.getbuffer()) is not None
            limits.check(limit if is_snapshot else "max_upload_bytes", payload.tell(), what, TooLarge)
    return payload.getvalue()


def cost_of_decoding(cost: Cost) -> Cost:
    """Returns the cost of decoding a request, given that of its size.

    A decoder holds the interpreter's lock throughout, so a thread would free nobody. It only bounds bulky ones' memory.
    """
    return cost if cost is Cost.BULKY else Cost.LIGHT


def decode_message(data: bytes | str, encoding: str) -> Any:
    """Decodes a payload or a socket's message, with a bound on its memory if it is large."""
    if cost_of_size(len(data)) is Cost.BULKY:
        return decode_large(data, encoding)
    return decode(data, encoding)


def decode_fields(payload: bytes, encoding: str) -> Any:
    """Decodes a payload. An empty one has no fields."""
    return decode_message(payload.removeprefix(codecs.BOM_UTF8), encoding) if payload else {}


def decode_upload(payload: bytes, encoding: str) -> Any:
    """Decodes a payload that may be a file. That becomes the field `data`, unless it is a MessagePack map of fields."""
    if encoding == MESSAGEPACK and MESSAGEPACK_MAP.match(payload):
        return decode_message(payload, encoding)
    if MULTIPART_FORM.match(payload):  # It would load as a character grid.
        raise Unreadable("this is a multipart form; send the file's own bytes, as curl --data-binary @FILE does")
    return {"data": payload}
