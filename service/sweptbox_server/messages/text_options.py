"""Reads options that are written as text: in a query string, as flags of the command, or in the viewer's box.

There are three steps, and only the first depends on where the text came from:

1. Split it into (name, text) pairs. `read_query` and `read_line` do that, and argparse does it for flags.
2. `group_texts` collects the texts of each option. A dotted name, such as `player.size`, sets one field of an object.
3. `convert_texts` gives each option the type that a model declares for it. Validation is left to the model.
"""

import json
import re
from collections.abc import Iterable, Mapping
from functools import cache, reduce
from typing import Any
from urllib.parse import parse_qsl, unquote_plus

from pydantic import BaseModel, TypeAdapter, model_validator
from pydantic_core import from_json

from sweptbox.definitions.bodies import merge_fields
from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.values import Definition, Vector
from sweptbox.errors import InvalidInput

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
MAX_NAME_DOTS = 8  # bounds how deeply a dotted name can nest objects
# A quoted string, or else one character. An unclosed " runs to the end, which keeps the time linear.
TOKEN = re.compile(r""""(?:\\.|[^"\\])*"?|'[^']*'|.""", re.DOTALL)
OPTION_WORD = re.compile(r"(?P<dashes>--)?(?P<name>[A-Za-z][\w.-]*)(?:=(?P<text>.*))?", re.DOTALL)
QUOTED = re.compile(r"""'.*'|"[^"]*\"""", re.DOTALL)
JSON_START = re.compile(r"'?[\[{]")


class Texts(list[str]):
    """The text of one option, once for each time that it was given."""


class QueryModel(Definition):
    """A model whose fields come as `Texts` from a query string, and as plain values from a socket."""

    @model_validator(mode="before")
    @classmethod
    def _convert_texts(cls, fields: Any) -> Any:
        return convert_texts(fields, cls) if isinstance(fields, dict) else fields


class LevelOptions(QueryModel, LevelSource):
    """The options with which a level file is loaded."""

    gravity: Vector | None = None
    """The world's gravity, such as 0,0 for a top-down level."""


def read_query(query: bytes) -> dict[str, Texts]:
    """Returns the texts of each option in a URL's query string."""
    return group_texts(parse_qsl(query.decode(errors="replace"), keep_blank_values=True))


def read_line(line: str) -> dict[str, Texts]:
    """Returns the texts of each option in a line that a person typed or pasted.

    The line may mix a query string (`a=1&b=2`), flags (`--a 1`) and a warning's advice (`legend {"x": "goal"}`).
    """
    words = _split_words(line.strip().removeprefix("?"))
    options: list[tuple[str, list[str]]] = []  # each name, with the words of its value
    for index, word in enumerate(words):
        match = OPTION_WORD.fullmatch(word)
        precedes_json = index + 1 < len(words) and JSON_START.match(words[index + 1])
        if match and match["text"] is not None:
            options.append((match["name"], [match["text"]]))
        elif match and (match["dashes"] or precedes_json):
            options.append((match["name"], []))
        elif options:
            options[-1][1].append(word)
        else:
            raise InvalidInput(f"{word} is not an option; write them as tile_size=32")
    return group_texts((name, _unquote(" ".join(value_words).strip())) for name, value_words in options)


def _split_words(line: str) -> list[str]:
    """Splits a line at each & and space that is outside quotes and brackets."""
    words = [""]
    depth = 0
    for token in TOKEN.findall(line):
        if token in ("[", "{"):
            depth += 1
        elif token in ("]", "}"):
            depth -= 1
        if depth <= 0 and (token == "&" or token.isspace()):
            words.append("")
        else:
            words[-1] += token
    return [word for word in words if word]


def _unquote(text: str) -> str:
    """Removes a shell's quotes, or else a URL's escapes. JSON is left as it is."""
    if QUOTED.fullmatch(text):
        return text[1:-1]
    return text if JSON_START.match(text) else unquote_plus(text)


def group_texts(pairs: Iterable[tuple[str, str]]) -> dict[str, Texts]:
    """Collects the texts of each option from (name, text) pairs. A dash in a name counts as an underscore.

    The dotted names of one option become one more text, a JSON object: `player.size=8,8` is `player={"size":[8,8]}`.
    """
    texts: dict[str, Texts] = {}
    objects: dict[str, Any] = {}
    for full_name, text in pairs:
        name, *keys = full_name.split(".", MAX_NAME_DOTS)
        name = name.replace("-", "_")
        if keys:
            _set_nested(objects, [name, *keys], _parse_untyped(text))
        else:
            texts.setdefault(name, Texts()).append(text)
    for name, fields in objects.items():
        texts.setdefault(name, Texts()).append(json.dumps(fields))
    return texts


def _set_nested(fields: dict[str, Any], keys: list[str], value: Any) -> None:
    for key in keys[:-1]:
        if not isinstance(fields.get(key), dict):
            fields[key] = {}
        fields = fields[key]
    fields[keys[-1]] = value


def _parse_untyped(text: str) -> Any:
    """Parses a text for which no type is declared: as JSON, or else as numbers with commas, or else as a string."""
    if "," in text:
        items = [_parse_json(item) for item in split_list(text)]
        if all(isinstance(item, int | float) for item in items):
            return items
    return _parse_json(text)


def split_list(text: str) -> list[str]:
    """Returns the items of a list that is written with commas."""
    return [item.strip() for item in text.split(",") if item.strip()]


def convert_texts(fields: Mapping[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """Replaces each `Texts` by a value of its field's type. What cannot be converted is left for validation to name."""
    converted = dict(fields)
    for name, value in fields.items():
        if isinstance(value, Texts):
            schema = _field_schema(model, name) if name in model.model_fields else {}
            converted[name] = _convert(value, schema)
    return converted


def alternatives(schema: Schema) -> list[Schema]:
    """Returns the members of a union, or else the schema itself."""
    members = schema.get("anyOf") or schema.get("oneOf")
    if not members:
        return [schema]
    return [alternative for member in members for alternative in alternatives(member)]


def _convert(texts: list[str], schema: Schema) -> Any:
    """Converts the texts of one option to a type that its schema allows.

    One text is JSON of a declared type, or else a string, or else a list with commas. Several are a list, or the parts
    of one object, since each of a level's warnings may offer its own legend.
    """
    members = {member.get("type", "object"): member for member in alternatives(schema)}
    if len(texts) == 1:
        value = _parse_json(texts[0])
        if JSON_TYPES[type(value)] & members.keys():
            return value
        if "string" in members:
            return texts[0]
        if "array" not in members:
            return value
        texts = split_list(texts[0])
    elif "object" in members and "array" not in members:
        parts = [_parse_json(text) for text in texts]
        if all(isinstance(part, dict) for part in parts):
            return reduce(merge_fields, parts)
    item_schema = members.get("array", {}).get("items", {})
    return [_convert([text], item_schema) for text in texts]


def _parse_json(text: str) -> Any:
    """Returns the value of a JSON text, or else the text itself. True and false may be in any case."""
    try:
        return from_json(text.lower() if text.lower() in ("true", "false") else text)
    except ValueError:
        return text


@cache
def _field_schema(model: type[BaseModel], name: str) -> Schema:
    return TypeAdapter(model.model_fields[name].rebuild_annotation()).json_schema()
