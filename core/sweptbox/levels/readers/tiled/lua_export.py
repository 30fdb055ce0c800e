"""Puts a map or a tileset that Tiled exported as Lua into the shape of its JSON."""

from typing import Any

from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.lua_syntax import Parser

LUA_LISTS = ("layers", "objects", "tilesets", "tiles", "chunks", "polygon", "polyline", "data")
LUA_SPELLINGS = {"objectGroup": "objectgroup"}


def from_lua(document: Document) -> tuple[str, dict[str, Any]]:
    """Returns whether a Lua export is a "map" or a "tileset", and its fields in the shape of Tiled's JSON."""
    content = _lua_fields(Parser(document).returned())
    if not isinstance(content, dict):
        raise document.error("it does not return a table; export it again from Tiled")
    return "tileset" if "layers" not in content and content.keys() & {"tiles", "tilecount"} else "map", content


def _lua_fields(table: Any) -> Any:
    if not isinstance(table, dict):
        return table
    fields: dict[str, Any] = {}
    for key, value in table.items():
        if key == "properties":
            fields[key] = {str(name): item for name, item in value.items()} if isinstance(value, dict) else value
        elif key in LUA_LISTS and isinstance(value, dict):
            fields[key] = [_lua_fields(item) for item in value.values()]
        else:
            fields[LUA_SPELLINGS.get(key, str(key))] = _lua_fields(value)
    if fields.get("encoding") == "lua":
        fields["encoding"] = "csv"
    if fields.get("shape") in ("ellipse", "capsule", "point"):
        fields[fields["shape"]] = True
    if "filename" in fields and "tilewidth" not in fields:  # older versions repeat an external tileset in the map
        fields["source"] = fields["filename"]
    layers = fields["layers"] if isinstance(fields.get("layers"), list) else []
    if "chunks" in fields or any(isinstance(layer, dict) and layer.get("infinite") for layer in layers):
        fields["infinite"] = True  # the export does not say so, so it passes up from the layers
    return fields
