"""Lays rows of characters out as a grid of tiles, for each format that is written so."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidLevel
from sweptbox.levels.description import Description, Stamp, listed, quoted
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.legend import fill, stamps_of, tile_size

# What word processors and web pages put in place of a space.
SPACES = "\u00a0\u2002\u2003\u2007\u2009\u202f\u3000"


def given_legend(document: Document, source: LevelSource, limits: Limits) -> dict[str, Stamp]:
    if wrong := [quoted(key) for key in source.legend if len(key) != 1]:
        raise InvalidLevel(f"legend: {listed(wrong)} must be one character, since {document.name} is a character grid")
    return stamps_of(source.legend, tile_size(source), limits)


def lay_out(
    rows: Sequence[str],
    legend: Mapping[str, Stamp],
    level: Description,
    document: Document,
    source: LevelSource,
    limits: Limits,
) -> Counter[str]:
    """Makes the rows the whole level, and counts their characters. Those that the legend lacks are empty."""
    width = max(map(len, rows), default=0)
    limits.check("max_cells", width * len(rows), f"cells in {document.name} ({width:,} by {len(rows):,})")
    counts = Counter("".join(rows))
    used = [key for key in counts if legend.get(key, Stamp()) != Stamp()]
    numbers = dict.fromkeys([0, *map(ord, counts)], 0) | {ord(key): number for number, key in enumerate(used, 1)}
    text = "".join(row.ljust(width, "\0") for row in rows).translate(numbers)
    encoding, kind = ("latin-1", "u1") if len(used) < 256 else ("utf-32-le", "<u4")
    cells = np.frombuffer(text.encode(encoding, "surrogatepass"), kind).reshape(len(rows) if width else 0, width)
    fill(level, cells, [Stamp(), *(legend[key] for key in used)], tile_size(source))
    solid = listed(quoted(key) for key in sorted(used) if legend[key].shapes)
    level.solid_from = f"The characters that the legend makes solid: {solid or 'none'}."
    return counts
