"""Storeys: character grids from the bottom up."""

import numpy as np

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.errors import TooLarge
from sweptbox.levels.description import Description, Stack, Stamp, Voxels, listed, quoted
from sweptbox.levels.readers.ascii import DEFAULT_LEGEND
from sweptbox.levels.readers.characters import SPACES, given_legend
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.legend import ready_made, tile_size


def read(source: LevelSource, limits: Limits) -> Description:
    level = Description("storeys", advice='draw them with "#", or give a legend')
    size = tile_size(source)
    limits.check("max_inflated_bytes", sum(map(len, source.storeys)), "characters in storeys", TooLarge)
    stamps = {key: ready_made(kind, size) for key, kind in DEFAULT_LEGEND.items()}
    stamps |= given_legend(Document("", "each storey"), source, limits)
    stamps = dict.fromkeys(SPACES, stamps[" "]) | stamps
    solid = {key for key, stamp in stamps.items() if stamp.shapes}
    solid |= {key for key, tile in source.legend.items() if tile.solids}
    filled = solid | {key for key, stamp in stamps.items() if stamp.actors}
    blanks = "".join(set(f" \t{SPACES}") - filled)
    texts = [Document.of(text, f"storeys[{number}]").text for number, text in enumerate(source.storeys)]
    storeys = [[row.rstrip(blanks) for row in text.rstrip(blanks + "\n").split("\n")] for text in texts]
    width = max(len(row) for rows in storeys for row in rows)
    depth = max(map(len, storeys))
    count = max(width, 1) * depth * len(storeys)
    limits.check("max_cells", count, f"cells in storeys ({width:,} by {depth:,} by {len(storeys):,})")

    whole = "".join("".join(row.ljust(width, "\0") for row in rows).ljust(width * depth, "\0") for rows in storeys)
    present = set(whole) - {"\0"}
    used = sorted(present & filled)
    numbers = dict.fromkeys(map(ord, present), 0) | {ord(key): number for number, key in enumerate(used, 1)}
    encoding, kind = ("latin-1", "u1") if len(used) < 256 else ("utf-32-le", "<u4")
    cells = np.frombuffer(whole.translate(numbers).encode(encoding, "surrogatepass"), kind)
    stack = Stack((0, 0, 0), cells.reshape(len(storeys), depth, width).T)
    level.voxels = Voxels(
        size, (width, depth, len(storeys)), [stack], [Stamp(), *map(stamps.__getitem__, used)], ["", *used]
    )

    names = listed(map(quoted, sorted(present & solid)))
    level.solid_from = f"The characters that the legend makes solid: {names or 'none'}."
    if unknown := sorted(present - stamps.keys()):
        level.warn("Characters that are not in the legend were left empty: {}.", *map(quoted, unknown))
    if late := [str(number) for number, rows in enumerate(storeys) if len(rows) > 1 and not rows[0]]:
        level.warn("These storeys start with a blank line, which counts as row 0: {}.", *late)
    if depth == 1 and len(storeys) > 1:
        level.warn("Each storey is one row deep. If these are the rows of one grid, put them in a list of their own.")
    return level
