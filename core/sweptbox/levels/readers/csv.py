"""Grids of integers between commas, semicolons or tabs."""

import operator
import re
from collections.abc import Iterable
from itertools import chain, dropwhile, islice

import numpy as np

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidLevel
from sweptbox.levels.description import Description, Integers, Stamp, listed, quoted
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.legend import fill, ready_made, stamps_of, tile_size

SEPARATORS = ";,\t"  # a semicolon first, since beside one a comma can only be a decimal mark
NUMBER = re.compile(r"""[\s"']*+([-+]?[0-9]{1,15}(?:\.[0-9]*+)?(?:[eE][-+]?[0-9]{1,2})?)[\s"']*+""")
BLANK = " \t\u00a0\"'"
CELL_BREAK = re.compile(f"[{SEPARATORS}]")
TITLE = re.compile(r"\W*+[^\W\d]{3}")
UNREADABLE, SOLID = -1, 1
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
    integers = sum(_value(cell) is not None for cell in cells)
    return integers > bool(TITLE.match(line)) and 2 * integers >= len(cells)


def _value(cell: str) -> int | None:
    """A whole number, even one that was written as 1.0 or 1e+00."""
    found = NUMBER.fullmatch(cell.replace("\u2212", "-"))
    return int(float(found[1])) if found and float(found[1]).is_integer() else None


class Numbering(dict[str, int]):
    """The stamp for each text of a cell, worked out when it is first met."""

    def __init__(self, legend: Iterable[int | None]) -> None:
        self.places = {value: place for place, value in enumerate(legend, SOLID + 1)}

    def __missing__(self, text: str) -> int:
        readable = not text.strip(BLANK) or _value(text) is not None
        return self.setdefault(text, self.places.get(_value(text), SOLID) if readable else UNREADABLE)


def read(document: Document, source: LevelSource, limits: Limits) -> Description:
    level, size = Description("csv"), tile_size(source)
    if wrong := [quoted(key) for key in source.legend if key and _value(key) is None]:
        raise InvalidLevel(f"legend: {listed(wrong)} must be an integer, since {document.name} is read as CSV")
    legend: dict[int | None, Stamp] = {None: Stamp(), 0: Stamp(), -1: Stamp()}
    legend |= {_value(key): stamp for key, stamp in stamps_of(source.legend, size, limits).items()}
    numbering = Numbering(legend)
    cells = _cells(document, numbering, level, limits)
    fill(level, cells, [Stamp(), ready_made("solid", size), *legend.values()], size)
    level.solid_from = f"Every value but 0, -1 and blank{', unless the legend says otherwise' * bool(source.legend)}."
    example = next((value for value in map(_value, numbering) if value is not None), 0)
    level.advice = f'say which values are solid, as in legend {{"{example}": "solid"}}'
    return level


def _cells(document: Document, numbering: Numbering, level: Description, limits: Limits) -> Integers:
    lines = _blank_title(document.text.rstrip(" \n").split("\n"), level)
    rows = [row for line in lines if (row := line.strip(" "))]
    if len(rows) < len(list(dropwhile(operator.not_, lines))) or document.text.startswith("\n"):
        level.warn("Blank lines were left out; an empty row needs its separators or zeros.")
    separator = next((mark for mark in SEPARATORS + "|" if any(mark in row for row in rows)), " ")
    shortest = min((len(row.split()) if separator == " " else row.count(separator) + 1 for row in rows), default=0)
    # A separator at the end of a row may close it, or stand before a blank cell.
    rows = [" ".join(row.split()) if separator == " " else row.removesuffix(separator) for row in rows]
    lengths = np.fromiter((row.count(separator) + 1 for row in rows), np.int64)
    width = int(lengths.max(initial=0))
    limits.check("max_cells", width * len(rows), f"cells in {document.name} ({width:,} by {len(rows):,})")
    if shortest < width:
        level.warn("The rows differ in length, so the short ones were padded with empty cells.")
    cells = np.zeros((len(rows), width), np.int32)
    texts = chain.from_iterable(row.split(separator) for row in rows)
    cells[np.arange(width) < lengths[:, None]] = np.fromiter(map(numbering.__getitem__, texts), np.int32)
    if cells.min(initial=0) == UNREADABLE:
        index, column = divmod(int(cells.argmin()), width)
        line = [number for number, text in enumerate(lines, 1) if text.strip(" ")][index]
        problem = f"{quoted(rows[index].split(separator)[column])} in column {column + 1} is not an integer"
        raise document.error(f'{problem}; mend it, or set format to "ascii" for a character grid', line=line)
    if "0" in numbering and not all(row.strip(BLANK + separator) for row in rows):
        level.warn("Lines that hold only separators count as empty rows.")
    return cells


def _blank_title(lines: list[str], level: Description) -> list[str]:
    """Empties the lines above the grid if they hold any text, so that the others keep their numbers."""
    first = next((index for index, line in enumerate(lines) if _is_row(line[:LETTERS_SAMPLED])), 0)
    if not any(line.strip(BLANK + SEPARATORS) for line in lines[:first]):
        return lines
    level.warn(f"The grid starts at line {first + 1}; the text above it was taken for a title and left out.")
    return [""] * first + lines[first:]
