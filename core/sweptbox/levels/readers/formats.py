"""Finds a level's format from its content, and has that format's reader describe it."""

import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from sweptbox.definitions.level_files import lay_over
from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidLevel, TooLarge, describe
from sweptbox.levels.description import Description, Shape, extent
from sweptbox.levels.readers.csv import looks_like_csv
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.legend import shapes_of

XML = re.compile(
    r"\s*+(?><!--.*?-->\s*+)*+<(?:\?xml\s|(?:!DOCTYPE\s+map|map|tileset|template)(?:[\s>/]|\Z))", re.DOTALL
)
LUA = re.compile(r"(?:^|[\s;])(?:entities|_1)\s*+=")
TILED_LUA = re.compile(r"\s*+return\s*+\{\s*+version\s*+=")
DEEPEST = 3  # a request may hold a native file, which holds the text of another
DEFAULTS = LevelSource()
# The module of each format, which is imported when a level first needs it.
READERS = {"ascii": "ascii", "csv": "csv", "ldtk": "ldtk.reader", "lua": "lua.reader", "tiled": "tiled.reader"}
OPTIONS = {
    "tile_size": ("ascii", "csv"),
    "legend": ("ascii", "csv"),
    "solid_layers": ("tiled", "ldtk"),
    "solid_values": ("ldtk",),
    "tile_shapes": ("tiled",),
    "level": ("ldtk",),
}


def read(source: LevelSource, limits: Limits, depth: int = 0) -> tuple[Description, LevelSource]:
    """Reads a level, and gives it with the options in force: a file in the native format brings its own."""
    limits.check("max_files", len(source.files), "files of the level", TooLarge)
    size = sum(map(len, [source.source or "", *source.files.values()]))
    limits.check("max_inflated_bytes", size, "characters in the level's files", TooLarge)
    if source.source is None:
        level = Description("native")
    else:
        document = Document.of(source.source, source.path)
        found = source.format or _detect(document)
        if found == "native":
            if depth > DEEPEST:
                raise document.error("its source is a native level, and so is that one's; give the innermost")
            return read(_unwrap(document, source), limits, depth + 1)
        reader: Callable[..., Description] = import_module(f"{__package__}.{READERS[found]}").read
        level = reader(document, source, limits)
    _add_solids(level, source, limits)
    for option, formats in OPTIONS.items():
        if level.format not in formats and getattr(source, option) != getattr(DEFAULTS, option):
            level.warn(f"These options do not apply to the {level.format} format and were ignored: {{}}.", option)
    return level, source


def _detect(document: Document) -> str:
    if document.is_json:
        return _detect_json(document.json)
    if XML.match(document.text):
        return "tiled"
    if TILED_LUA.match(document.text):
        raise InvalidLevel(f"{document.name} is Tiled's Lua export, which is not supported; save it as TMX or JSON")
    if ("entities" in document.text or "_1" in document.text) and LUA.search(document.text):
        return "lua"
    return "csv" if looks_like_csv(document.text) else "ascii"


def _detect_json(content: dict[str, Any]) -> str:
    if content.keys() & {"__header__", "jsonVersion", "levels", "worlds", "layerInstances"}:
        return "ldtk"
    return "tiled" if content.keys() & {"tiledversion", "layers", "tilesets", "tilewidth", "orientation"} else "native"


def _unwrap(document: Document, outer: LevelSource) -> LevelSource:
    """The native level that is the text of `outer.source`, under the options that came with that text."""
    try:
        inner = LevelSource.model_validate(document.json)
    except ValidationError as error:
        raise document.error(describe(error)) from None
    path = inner.path or outer.path
    return lay_over(inner, outer.model_copy(update={"source": None, "path": path}))


def _add_solids(level: Description, source: LevelSource, limits: Limits) -> None:
    shapes = shapes_of(source.solids, "solids", limits)
    level.shapes += shapes
    if shapes and level.frame:
        level.frame = extent(point for shape in (Shape.box(*level.frame), *shapes) for point in shape.points)
    if shapes or not level.solid_from:
        level.solid_from = f"{level.solid_from} The {len(shapes):,} listed in solids.".lstrip()
