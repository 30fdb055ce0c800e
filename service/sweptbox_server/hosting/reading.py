"""Turns a call into the validated request of its operation."""

import base64
import codecs
import re
from contextlib import suppress
from functools import cache
from typing import Annotated, Any
from urllib.parse import parse_qs

from pydantic import BaseModel, BeforeValidator, TypeAdapter, ValidationError
from pydantic_core import from_json

from sweptbox.errors import InvalidInput, describe
from sweptbox_client.codec import JSON, decode
from sweptbox_client.errors import Unreadable
from sweptbox_server.hosting.calls import Call
from sweptbox_server.hosting.operations import Operation

FORM = re.compile(rb"--[^\r\n]{1,70}\r\nContent-Disposition: form-data", re.IGNORECASE)
MESSAGEPACK_MAP = re.compile(rb"[\x80-\x8f\xde\xdf]")


def _from_base64(value: Any) -> Any:
    try:
        return base64.b64decode(value, validate=True) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("give bytes: binary in MessagePack, or base64 text in JSON") from None


Bytes = Annotated[bytes, BeforeValidator(_from_base64)]


def read_request(operation: Operation, call: Call) -> Any:
    """The fields of the query string and of the payload make one request."""
    content = _read_payload(operation, call) if call.fields is None else call.fields
    if call.query:
        options = read_texts(parse_qs(call.query.decode(errors="replace"), keep_blank_values=True), operation.takes)
        if not isinstance(content, dict) or options.keys() & content.keys():
            raise InvalidInput(f"{', '.join(options)}: give each field once, in the query string or in an object")
        content = content | options
    try:
        return operation.takes.model_validate(content)
    except ValidationError as error:
        hint = "" if isinstance(content, dict | list) else "; send an object of fields"
        raise InvalidInput(describe(error) + hint) from None


def _read_payload(operation: Operation, call: Call) -> Any:
    if operation.upload and (call.encoding == JSON or not MESSAGEPACK_MAP.match(call.payload)):
        if FORM.match(call.payload):  # It would load as a character grid.
            raise Unreadable("this is a multipart form; send the file's own bytes, as curl --data-binary @FILE does")
        return {"data": call.payload}
    if not call.payload:
        return {}
    return decode(call.payload.removeprefix(codecs.BOM_UTF8), call.encoding)


def read_texts(texts: dict[str, list[str]], model: type[BaseModel]) -> dict[str, Any]:
    """Fields from a query string or a command line, where everything is text."""
    return {name: _interpret(values, model, name) for name, values in texts.items()}


def _interpret(texts: list[str], model: type[BaseModel], name: str) -> Any:
    """The first reading that suits the field: one value, or a list given by commas or by repeating the name."""
    items = texts if len(texts) > 1 else [item.strip() for item in texts[0].split(",") if item.strip()]
    readings = [_literal(texts[0]), texts[0]] if len(texts) == 1 else []
    readings += [[_literal(item) for item in items], items]
    if name in model.model_fields:
        for reading in readings:
            with suppress(ValidationError):
                _field_type(model, name).validate_python(reading)
                return reading
    return readings[0]


def _literal(text: str) -> Any:
    try:
        return from_json(text.lower() if text.lower() in ("true", "false") else text)
    except ValueError:
        return text


@cache
def _field_type(model: type[BaseModel], name: str) -> TypeAdapter[Any]:
    return TypeAdapter(model.model_fields[name].rebuild_annotation())
