"""Converts the text of a query string or a command line to the types that a model's fields declare."""

from collections.abc import Mapping
from functools import cache, reduce
from typing import Any

from pydantic import BaseModel, TypeAdapter, model_validator
from pydantic_core import from_json

from sweptbox.definitions.bodies import merge_fields
from sweptbox.definitions.values import Definition

Schema = dict[str, Any]
# The JSON Schema types that each parsed value satisfies.
JSON_TYPES: dict[type, set[str]] = {
    type(None): {"null"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    str: {"string"},
    list: {"array"},
    dict: {"object"},
}


class Texts(list[str]):
    """The text of one parameter, once for each time that it was given."""


class QueryModel(Definition):
    """Fields that come as `Texts` from a query string, and as plain values from a socket."""

    @model_validator(mode="before")
    @classmethod
    def _convert_texts(cls, fields: Any) -> Any:
        return convert_texts(fields, cls) if isinstance(fields, dict) else fields


def convert_texts(fields: Mapping[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """Replaces each `Texts` by a value of its field's type. What cannot be converted is left for validation to name."""
    return {
        name: _convert(value, _schema(model, name) if name in model.model_fields else {})
        if isinstance(value, Texts)
        else value
        for name, value in fields.items()
    }


def alternatives(schema: Schema) -> list[Schema]:
    """The members of a union, or the schema itself."""
    members = schema.get("anyOf") or schema.get("oneOf")
    return [found for member in members for found in alternatives(member)] if members else [schema]


def _convert(texts: list[str], schema: Schema) -> Any:
    """One text is JSON of a declared type, or else a string, or else a list with commas.

    Several are a list, or the parts of one object, since each of a level's warnings may offer its own legend.
    """
    members = {member.get("type", "object"): member for member in alternatives(schema)}
    if len(texts) == 1:
        value = _parse(texts[0])
        if JSON_TYPES[type(value)] & members.keys():
            return value
        if "string" in members:
            return texts[0]
        if "array" not in members:
            return value
        texts = [item.strip() for item in texts[0].split(",") if item.strip()]
    elif "object" in members and "array" not in members:
        parts = [_parse(text) for text in texts]
        if all(isinstance(part, dict) for part in parts):
            return reduce(merge_fields, parts)
    return [_convert([text], members.get("array", {}).get("items", {})) for text in texts]


def _parse(text: str) -> Any:
    try:
        return from_json(text.lower() if text.lower() in ("true", "false") else text)
    except ValueError:
        return text


@cache
def _schema(model: type[BaseModel], name: str) -> Schema:
    return TypeAdapter(model.model_fields[name].rebuild_annotation()).json_schema()
