"""Grids of integers between commas, semicolons or tabs."""

import re
from itertools import islice

import numpy as np

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidLevel
from sweptbox.levels.description import Description, Stamp, listed, quoted
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.legend import fill, ready_made, stamps_of, tile_size

SEPARATORS = ";,\t"  # a semicolon first, since beside one a comma can only be a decimal mark
INTEGER = re.compile(r"""[\s"']*+([-+]?[0-9]{1,18})(?:\.0*+)?[\s"']*+""")
BLANK = " \t\u00a0\"'"
CELL_BREAK = re.compile(f"[{SEPARATORS}]")
TITLE = re.compile(r"\W*+[^\W\d]{3}")
LINES_SAMPLED, LETTERS_SAMPLED = 50, 2000


def looks_like_csv(text: str) -> bool:
    """Whether the lines are mostly separated integers. A title or a typo must not make it a character grid."""
    lines = [found[0][:LETTERS_SAMPLED] for found in islice(re.finditer(r"[^\s,;].*", text), LINES_SAMPLED)]
    rows = [_is_row(line) for line in lines]
    separated = [index for index, line in enumerate(lines) if rows[index] and CELL_BREAK.search(line.rstrip())]
    title = separated[0] if len(separated) > 1 else 0
    return bool(separated) and 2 * sum(rows[title:]) >= len(lines) - title


def _is_row(line: str) -> bool:
    cells = [cell for cell in CELL_BREAK.split(line) if cell.strip(BLANK)]
    return bool(cells) and not TITLE.match(line) and 2 * sum(_value(cell) is not None for cell in cells) >= len(cells)


def _value(cell: str) -> int | None:
    found = INTEGER.fullmatch(cell.replace("\u2212", "-"))
    return int(found[1]) if found else None


def read(document: Document, source: LevelSource, limits: Limits) -> Description:
    level, size = Description("csv"), tile_size(source)
    if wrong := [quoted(key) for key in source.legend if key and _value(key) is None]:
        raise InvalidLevel(f"legend: {listed(wrong)} must be an integer, since {document.name} is read as CSV")
    legend: dict[int | None, Stamp] = {None: Stamp(), 0: Stamp(), -1: Stamp()}
    legend |= {_value(key): stamp for key, stamp in stamps_of(source.legend, size, limits).items()}
    rows = _rows(document, level)
    separator = next((mark for mark in SEPARATORS + "|" if any(mark in row for row in rows.values())), " ")
    rows = {line: " ".join(row.split()) if separator == " " else row for line, row in rows.items()}
    rows = {line: row.rstrip(" ").removesuffix(separator) for line, row in rows.items()}
    width = max((row.count(separator) + 1 for row in rows.values()), default=0)
    limits.check("max_cells", width * len(rows), f"cells in {document.name} ({width:,} by {len(rows):,})")

    places = {value: place for place, value in enumerate(legend, 2)}
    stamps = [Stamp(), ready_made("solid", size), *legend.values()]
    cells = np.zeros((len(rows), width), np.min_scalar_type(len(stamps)))
    known: dict[str, int] = {}
    for target, (line, row) in zip(cells, rows.items(), strict=True):
        texts = row.split(separator)
        for text in set(texts).difference(known):
            known[text] = places.get(_value(text), 1) if _is_cell(text) else -1
        numbers = list(map(known.__getitem__, texts))
        if -1 in numbers:
            problem = f"{quoted(texts[numbers.index(-1)])} in column {numbers.index(-1) + 1} is not an integer"
            raise document.error(f'{problem}; mend it, or set format to "ascii" for a character grid', line=line)
        target[: len(texts)] = numbers
    fill(level, cells, stamps, size)

    level.solid_from = "Every value but 0, -1 and blank" + (
        ", unless the legend says otherwise." if source.legend else "."
    )
    if len({row.count(separator) for row in rows.values()}) > 1:
        level.warn("The rows differ in length, so the short ones were padded with empty cells.")
    example = max((value for value in map(_value, known) if value is not None), default=0)
    level.advice = f'say which values are solid, as in legend {{"{example}": "solid"}}'
    return level


def _is_cell(text: str) -> bool:
    return not text.strip(BLANK) or _value(text) is not None


def _rows(document: Document, level: Description) -> dict[int, str]:
    """The grid's lines by their numbers, without a title above them or blank lines among them."""
    lines = document.text.rstrip(" \n").split("\n")
    has_cells = [bool(line.strip(BLANK + SEPARATORS)) for line in lines]
    starts = (index for index, line in enumerate(lines) if _is_row(line[:LETTERS_SAMPLED]))
    first = next(starts, 0)
    if any(has_cells[:first]):
        level.warn(f"The grid starts at line {first + 1}; the text above it was taken for a title and left out.")
    else:
        first = 0
    rows = {number: line for number, line in enumerate(lines[first:], first + 1) if line.strip(" ")}
    if rows and len(rows) < len(lines) - first:
        level.warn("Blank lines were left out; an empty row needs its separators or zeros.")
    return rows
