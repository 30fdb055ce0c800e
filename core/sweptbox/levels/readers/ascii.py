"""Character grids."""

import json
import re
from collections import Counter

import numpy as np

from sweptbox.definitions.levels import Kind, LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidLevel
from sweptbox.levels.description import Description, Stamp, listed, quoted
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.legend import fill, ready_made, stamps_of, tile_size

DEFAULT_LEGEND: dict[str, Kind] = {
    "#": "solid",
    " ": "empty",
    ".": "empty",
    "P": "player",
    "=": "one_way",
    "/": "slope_up",
    "\\": "slope_down",
    "o": "coin",
    "^": "hazard",
    "G": "goal",
}
# What word processors and web pages put in place of a space.
SPACES = "\u00a0\u2002\u2003\u2007\u2009\u202f\u3000"
SAMPLE = 4000
# Signs at the start of a text that it was not meant as it is read.
DOUBTS = {
    r"\A\s*\Z": "The text is empty, or starts with a great deal of white space.",
    r"\A\n\s*\S": "The text starts with a blank line, which counts as row 0.",
    r"\A[-\d]++(?:[ |]++[-\d]++)++[-\d\s|]*+\Z": 'If these are integers between spaces or bars, set format to "csv".',
    r'"\w+"\s*:|<map\s': "This was read as a character grid; if it is JSON or XML, remove what comes before that.",
}


def read(document: Document, source: LevelSource, limits: Limits) -> Description:
    level, size = Description("ascii"), tile_size(source)
    if wrong := [quoted(key) for key in source.legend if len(key) != 1]:
        raise InvalidLevel(f"legend: {listed(wrong)} must be one character, since {document.name} is a character grid")
    legend = {key: ready_made(kind, size) for key, kind in DEFAULT_LEGEND.items()}
    legend |= stamps_of(source.legend, size, limits)
    legend = dict.fromkeys(SPACES, legend[" "]) | legend
    blanks = "".join(key for key in f" \t{SPACES}" if legend.get(key, Stamp()) == Stamp())
    rows = [row.rstrip(blanks) for row in document.text.rstrip(blanks + "\n").split("\n")]
    width = max(map(len, rows))
    limits.check("max_cells", width * len(rows), f"cells in {document.name} ({width:,} by {len(rows):,})")

    counts = Counter("".join(rows))
    used = [key for key in counts if legend.get(key, Stamp()) != Stamp()]
    numbers = dict.fromkeys(map(ord, counts), 0) | {ord(key): number for number, key in enumerate(used, 1)}
    text = "".join(row.ljust(width, "\0") for row in rows).translate(numbers)
    encoding, kind = ("latin-1", "u1") if len(used) < 256 else ("utf-32-le", "<u4")
    cells = np.frombuffer(text.encode(encoding, "surrogatepass"), kind).reshape(len(rows) if width else 0, width)
    fill(level, cells, [Stamp(), *(legend[key] for key in used)], size)

    solid = listed(quoted(key) for key in sorted(used) if legend[key].shapes)
    level.solid_from = f"The characters that the legend makes solid: {solid or 'none'}."
    unknown = [key for key, _ in counts.most_common() if key not in legend]
    for key in unknown:
        level.warn("Characters that are not in the legend were left empty: {}.", f"{quoted(key)} x {counts[key]}")
    for key in sorted(used) if unknown else ():
        if key not in source.legend and key != "#":
            sentence = "If the level has a legend of its own, give it: the default one read {}."
            level.warn(sentence, f"{quoted(key)} as {DEFAULT_LEGEND.get(key)}")
    for sign, doubt in DOUBTS.items():
        if re.search(sign, document.text[:SAMPLE]):
            level.warn(doubt)
    common = unknown or [key for key, _ in counts.most_common()] or ["#"]
    example = {key: "empty" if index else "solid" for index, key in enumerate(common[:4])}
    level.advice = f"say what its commonest characters are, as in legend {json.dumps(example, ensure_ascii=False)}"
    return level
