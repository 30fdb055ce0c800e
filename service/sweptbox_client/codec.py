"""The two encodings of the wire: JSON and MessagePack."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import msgpack
import orjson
from pydantic import BaseModel
from pydantic_core import from_json, to_jsonable_python

from sweptbox.definitions.crowds import Blocks
from sweptbox.errors import InvalidInput
from sweptbox_client.errors import Unreadable

JSON = "application/json"
MESSAGEPACK = "application/msgpack"
PROBLEM = "application/problem+json"
BYTES_PER_CONTAINER, SPARE_CONTAINERS = 3, 2**16  # The densest requests are lists of points, at three bytes each.


def _simplify(value: Any) -> Any:
    """What stands on the wire for a value that the encoding has no type for."""
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_unset=True)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, Blocks):
        if value.is_list:
            return [item for part in value.parts() for item in part]
        return {key: item for part in value.parts() for key, item in part.items()}
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        return value.tolist()
    return to_jsonable_python(value)


def encode(value: Any, encoding: str) -> bytes:
    """Encodes a value. Bytes become base64 text in JSON."""
    try:
        if encoding == MESSAGEPACK:
            packed: bytes = msgpack.packb(value, default=_simplify)
            return packed
        return orjson.dumps(value, default=_simplify)
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(f"a value cannot be written as {encoding}: {error}") from None


def has_blocks(value: Any) -> bool:
    return type(value) is dict and Blocks in map(type, value.values())


def as_blocks(fields: dict[str, Any]) -> Blocks:
    """A map as `Blocks` of one field each."""
    return Blocks(len(fields), lambda: ({name: field} for name, field in fields.items()))


def encode_reply(value: Any, encoding: str) -> bytes:
    """Encodes a value as `encode` does, but never makes the whole of a field that is in `Blocks`."""
    if not has_blocks(value):
        return encode(value, encoding)
    file = io.BytesIO()
    _write_blocks(file, as_blocks(value), encoding)
    return file.getvalue()


def _write_blocks(file: io.BytesIO, blocks: Blocks, encoding: str) -> None:
    is_json = encoding != MESSAGEPACK
    packer = msgpack.Packer()
    header, brackets = (packer.pack_array_header, b"[]") if blocks.is_list else (packer.pack_map_header, b"{}")
    file.write(brackets[:1] if is_json else header(blocks.count))
    for number, part in enumerate(blocks.parts()):
        file.write(b"," * (is_json and number > 0))
        first = next(iter(part if blocks.is_list else part.values()))
        if len(part) == 1 and (type(first) is Blocks or has_blocks(first)):
            file.write(b"" if blocks.is_list else encode(next(iter(part)), encoding) + b":" * is_json)
            _write_blocks(file, first if type(first) is Blocks else as_blocks(first), encoding)
        else:
            file.write(encode(part, encoding)[1:-1] if is_json else encode(part, encoding)[len(header(len(part))) :])
    file.write(brackets[1:] * is_json)


def decode(data: bytes | str, encoding: str, **hooks: Any) -> Any:
    """Decodes a message. NaN and infinity get through, so that validation can name the field that holds them."""
    try:
        return msgpack.unpackb(data, **hooks) if encoding == MESSAGEPACK else from_json(data)
    except InvalidInput:
        raise
    except (TypeError, ValueError) as error:
        name = "MessagePack with text keys" if encoding == MESSAGEPACK else "JSON in UTF-8"
        raise Unreadable(f"the message cannot be read ({str(error) or 'malformed'}); send {name}") from None


def decode_sparingly(data: bytes | str, encoding: str) -> Any:
    """Decodes a large request. In MessagePack a list can be one byte, which would otherwise take 70 in memory."""
    if encoding != MESSAGEPACK:
        return decode(data, encoding)
    left = len(data) // BYTES_PER_CONTAINER + SPARE_CONTAINERS
    empties: dict[type, Any] = {list: [], dict: {}}

    def count(container: Any) -> Any:
        nonlocal left
        if container and (left := left - 1) < 0:
            raise InvalidInput("the message holds little but lists within lists; check what was sent")
        return container or empties[type(container)]

    return decode(data, encoding, list_hook=count, object_hook=count)


def wrap(reference: bytes, key: str, content: bytes, encoding: str) -> bytes:
    """Builds `{"ref": reference, key: content}`, from parts that are already encoded."""
    if encoding == MESSAGEPACK:
        return b"".join((b"\x82\xa3ref", reference, encode(key, encoding), content))
    return b'{"ref":%b,"%b":%b}' % (reference, key.encode(), content)
