"""Finds a level's format from its content, and has that format's reader describe it."""

import re
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from sweptbox.definitions.levels import VOX_SIGNATURE, LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidLevel, TooLarge, describe_error
from sweptbox.levels.description import LevelDescription, Shape, bounding_rect
from sweptbox.levels.files import NO_OPTIONS, apply_options, choose_map, resolve_path
from sweptbox.levels.readers import foreign, movingai
from sweptbox.levels.readers.ascii import read_storeys
from sweptbox.levels.readers.csv import looks_like_csv
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.legend import shapes_from_solids
from sweptbox.levels.readers.sokoban import is_sokoban

XML = re.compile(
    r"\s*+(?><!--.*?-->\s*+)*+<(?:\?xml\s|(?:!DOCTYPE\s+map|map|tileset|template)(?:[\s>/]|\Z))", re.DOTALL
)
LUA = re.compile(r"(?:^|[\s;])(?:entities|_1)\s*+=")
TILED_LUA = re.compile(r"\b(?:luaversion|tiledversion|tilewidth)\b")
DEEPEST = 3  # a request may hold a native file, which holds the text of another
NESTING_KEYS = {"source", "files"}
# The module of each format, which is imported when a level first needs it.
READERS = {
    "ascii": "ascii",
    "csv": "csv",
    "ldtk": "ldtk.reader",
    "lua": "lua",
    "movingai": "movingai",
    "sokoban": "sokoban",
    "tiled": "tiled.reader",
    "vox": "vox",
}
GRID_FORMATS = ("ascii", "csv", "sokoban", "movingai", "storeys", "vox")
# The formats to which each option applies.
FORMATS_BY_OPTION = {
    "tile_size": GRID_FORMATS,
    "legend": (*GRID_FORMATS, "tiled", "ldtk"),
    "solid_layers": ("tiled", "ldtk"),
    "solid_values": ("ldtk",),
    "tile_shapes": ("tiled",),
    "level": ("ldtk", "sokoban", "vox"),
}


def read(source: LevelSource, limits: Limits) -> tuple[LevelDescription, LevelSource]:
    """Reads a level, and returns it with the options in force, since a file in the native format brings its own."""
    found, document, source = identify(source, limits)
    if document is None:
        level = read_storeys(source, limits) if source.storeys else LevelDescription("native")
    else:
        reader: Callable[..., LevelDescription] = import_module(f"{__package__}.{READERS[found]}").read
        level = reader(document, source, limits)
    _add_solids(level, source, limits)
    for option, formats in FORMATS_BY_OPTION.items():
        if level.format not in formats and getattr(source, option) != getattr(NO_OPTIONS, option):
            level.warn(f"These options do not apply to the {level.format} format and were ignored: {{}}.", option)
    if level.format not in FORMATS_BY_OPTION["legend"]:
        level.warn_of_unused_keys(source.legend)
    return level, source


def foreign_keys(source: LevelSource, limits: Limits) -> list[str]:
    """Returns the keys of a level's legend that its format cannot have, such as an entity's name in a grid."""
    found = identify(source, limits)[0] if source.legend else ""
    if found in ("csv", "vox"):
        is_key = import_module(f"{__package__}.{READERS[found]}").is_legend_key
    elif found in GRID_FORMATS or source.storeys:
        is_key = import_module(f"{__package__}.ascii").is_legend_key
    else:
        return []
    return [key for key in source.legend if not is_key(key)]


def identify(source: LevelSource, limits: Limits, depth: int = 0) -> tuple[str, Document | None, LevelSource]:
    """Returns a level's format, its text and the options in force. A level that is only options has no text."""
    limits.check("max_files", len(source.files), "files of the level", TooLarge)
    size = sum(map(len, [source.source or "", *source.files.values()]))
    limits.check("max_inflated_bytes", size, "characters in the level's files", TooLarge)
    if source.source is None:
        source = choose_map(source)
    if source.source is None:
        return "native", None, source
    document = Document.of(source.source, source.path)
    found = "native" if _holds_a_level(document) else source.format or _detect(document, source)
    if found != "native":
        return found, document, source
    if depth > DEEPEST:
        raise document.error("its source is a native level, and so is that one's; give the innermost")
    return identify(_unwrap(document, source), limits, depth + 1)


def _holds_a_level(document: Document) -> bool:
    """Returns whether a text is a native level with another level's text in it, which `path` and `format` are about."""
    if not document.is_json:
        return False
    with suppress(InvalidLevel):  # it is for the reader of its format to refuse
        return _detect_json(document.json) == "native" and bool(document.json.keys() & NESTING_KEYS)
    return False


def _detect(document: Document, source: LevelSource) -> str:
    """Returns the format that the content shows. Text that is plainly in none of them is refused."""
    if document.text.startswith(VOX_SIGNATURE):
        return "vox"
    foreign.refuse_by_beginning(document)
    found = _detect_structured(document)
    if not found:
        foreign.refuse_wrapped_json(document)
        found = _detect_grid(document, source)
    foreign.refuse_by_suffix(document, found)
    if found == "ascii" and not source.legend:
        foreign.refuse_prose(document)
    return found


def _detect_structured(document: Document) -> str | None:
    """Returns the format of JSON, XML or Lua, or None for any other text."""
    if document.is_json:
        foreign.refuse_by_keys(document, document.json)
        return _detect_json(document.json)
    if XML.match(document.text) or (document.is_lua_table and TILED_LUA.search(document.text)):
        return "tiled"
    if document.is_lua_table or (("entities" in document.text or "_1" in document.text) and LUA.search(document.text)):
        return "lua"
    return None


def _detect_grid(document: Document, source: LevelSource) -> str:
    """Returns the format of a grid. One that comes with a legend is not taken for a format that has its own."""
    if not source.legend and movingai.HEADER.match(document.text):
        return "movingai"
    if is_sokoban(source):
        return "sokoban"
    return "csv" if looks_like_csv(document.text) else "ascii"


def _detect_json(content: dict[str, Any]) -> str:
    if content.keys() & {"__header__", "jsonVersion", "levels", "worlds", "layerInstances"}:
        return "ldtk"
    return "tiled" if content.keys() & {"tiledversion", "layers", "tilesets", "tilewidth", "orientation"} else "native"


def _unwrap(document: Document, outer: LevelSource) -> LevelSource:
    """Returns the native level that is the text of `outer.source`, under the options that came with that text."""
    try:
        inner = LevelSource.model_validate(document.json)
    except ValidationError as error:
        raise document.error(describe_error(error)) from None
    if inner.source is None and outer.path and resolve_path(outer.path) in map(resolve_path, inner.files):
        path: str | None = outer.path
    elif inner.source is None and (not inner.files or (outer.path or "").lower().endswith(".json")):
        path = inner.path  # the outer one is this file's own name
    else:
        path = inner.path or outer.path
    return apply_options(inner, outer.model_copy(update={"source": None, "path": path}))


def _add_solids(level: LevelDescription, source: LevelSource, limits: Limits) -> None:
    """Adds the shapes of the `solids` option to a level, and widens its frame to take them in."""
    shapes = shapes_from_solids(source.solids, "solids", limits)
    level.shapes += shapes
    if shapes and level.frame:
        level.frame = bounding_rect(point for shape in (Shape.box(*level.frame), *shapes) for point in shape.points)
    if source.solids or not level.solid_from:
        level.solid_from = f"{level.solid_from} The {len(source.solids):,} listed in solids.".lstrip()
