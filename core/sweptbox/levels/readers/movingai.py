"""Reads the grid maps of the Moving AI Lab's pathfinding benchmarks."""

import re

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.levels.description import LevelDescription, Stamp, quote
from sweptbox.levels.readers.ascii import character_stamps, set_character_grid
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.legend import stamp_for_kind, tile_size

HEADER = re.compile(
    r"\s*+type\s++(?P<type>\w++)\s++(?:(?:height\s++(?P<height>[0-9]{1,9})|width\s++(?P<width>[0-9]{1,9}))\s++){2}map\b",
    re.IGNORECASE,
)
PASSABLE = ".GS"  # ground and swamp
BLOCKED = "@OTW"  # out of bounds, trees and water


def read(document: Document, source: LevelSource, limits: Limits) -> LevelDescription:
    """Reads a map, whose rows must match its header."""
    header = HEADER.match(document.text)
    if not header or not header["height"] or not header["width"]:
        raise document.error('a MovingAI map begins with the lines "type octile", "height H", "width W" and "map"')
    if header["type"].lower() == "hex":
        raise document.error('its type is "hex"; only square cells are supported')
    height = int(header["height"])
    width = int(header["width"])
    limits.check("max_cells", width * height, f"cells in {document.name} ({width:,} by {height:,})")
    legend = dict.fromkeys(PASSABLE, Stamp()) | dict.fromkeys(BLOCKED, stamp_for_kind("solid", tile_size(source)))
    legend |= character_stamps(document, source, limits)

    rows = []
    first = header[0].count("\n") + 1
    for line, text in enumerate(document.text[header.end() :].split("\n"), first):
        if row := text.strip():
            if len(row) != width:
                raise document.error(f"this row has {len(row):,} cells, but the width is {width:,}", line=line)
            if strange := set(row) - legend.keys():
                problem = f"{quote(min(strange))} is no terrain of a MovingAI map ({PASSABLE}{BLOCKED})"
                raise document.error(f'{problem}; give a legend for it, with format "movingai"', line=line)
            rows.append(row)
    if len(rows) != height:
        raise document.error(f"it has {len(rows):,} rows, but its height is {height:,}; it may be cut short")

    level = LevelDescription("movingai", advice="it has no @, O, T or W")
    counts = set_character_grid(rows, legend, level, document, source, limits)
    if "W" in counts and "W" not in source.legend:
        level.warn(
            'Water (W) cannot be entered from land, so it is solid; with format "movingai", legend changes that.'
        )
    return level
