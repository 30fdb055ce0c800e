"""Reads grids of integers between commas, semicolons or tabs."""

import operator
import re
from collections.abc import Iterable
from itertools import chain, dropwhile, islice

import numpy as np

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidLevel
from sweptbox.levels.advice import legend_option
from sweptbox.levels.description import Integers, LevelDescription, Stamp, count_cells, join_names, quote
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.legend import legend_stamps, set_grid, stamp_for_kind, tile_size

SEPARATORS = ";,\t"  # a semicolon first, since beside one a comma can only be a decimal mark
NUMBER = re.compile(r"""[\s"']*+([-+]?[0-9]{1,15}(?:\.[0-9]*+)?(?:[eE][-+]?[0-9]{1,2})?)[\s"']*+""")
BLANK = " \t\u00a0\"'"
CELL_BREAK = re.compile(f"[{SEPARATORS}]")
TITLE = re.compile(r"\W*+[^\W\d]{3}")
FILLED_LINE = re.compile(r"(?m)^[ \t,;]*+[^\s,;].*")
PADDED_DIGITS = re.compile(r"\t?[0-9]{4,}+\t? *+")  # a row of a character grid, rather than one cell
INDEX_NAME = re.compile(r"(?i)|index|idx|id|rows?|y|#|unnamed: 0|\w++ ?[/\\] ?\w++")
UNREADABLE = -1
PADDING = 0  # the number of the cells that fill out short rows
SOLID = 1  # the index of its stamp; the legend's entries follow
LINES_SAMPLED = 50
LETTERS_SAMPLED = 2000


def looks_like_csv(text: str) -> bool:
    """Returns whether the lines are mostly separated integers. A title or a typo must not make it a character grid."""
    lines = [found[0][:LETTERS_SAMPLED] for found in islice(FILLED_LINE.finditer(text), LINES_SAMPLED)]
    if not any(map(CELL_BREAK.search, lines)):
        return False
    rows = [_is_row(line) for line in lines]
    separated = [
        index
        for index, line in enumerate(lines)
        if rows[index] and CELL_BREAK.search(line) and not PADDED_DIGITS.fullmatch(line)
    ]
    title = separated[0] if len(separated) > 1 else 0
    return bool(separated) and 2 * sum(rows[title:]) >= len(lines) - title


def _is_row(line: str) -> bool:
    """Returns whether at least half of a line's cells are integers. One that begins like a title needs two."""
    cells = [cell for cell in CELL_BREAK.split(line) if cell.strip(BLANK)]
    integers = sum(_parse_integer(cell) is not None for cell in cells)
    fewest = 2 if TITLE.match(line) else 1
    return integers >= fewest and 2 * integers >= len(cells)


def _parse_integer(cell: str) -> int | None:
    """Returns a cell's whole number, even one written as 1.0 or 1e+00, or None if it has none."""
    found = NUMBER.fullmatch(cell.replace("\u2212", "-"))
    return int(float(found[1])) if found and float(found[1]).is_integer() else None


class ValueNumbers(dict[str, int]):
    """Numbers the values of the cells from 1, by their texts, as they are first met."""

    def __init__(self) -> None:
        self.by_value: dict[int | None, int] = {}  # a blank's value is None

    def __missing__(self, text: str) -> int:
        value = _parse_integer(text)
        if value is None and text.strip(BLANK):
            return UNREADABLE
        return self.setdefault(text, self.by_value.setdefault(value, len(self.by_value) + 1))


def is_legend_key(key: str) -> bool:
    """Returns whether a key is an integer, or is empty as a blank cell is."""
    return not key or _parse_integer(key) is not None


def read(document: Document, source: LevelSource, limits: Limits) -> LevelDescription:
    """Reads a CSV grid."""
    level = LevelDescription("csv")
    size = tile_size(source)
    if wrong := [quote(key) for key in source.legend if not is_legend_key(key)]:
        raise InvalidLevel(f"legend: {join_names(wrong)} must be an integer, since {document.name} is read as CSV")
    legend: dict[int | None, Stamp] = {0: Stamp(), None: Stamp(), -1: Stamp()}
    entries = {_parse_integer(key): stamp for key, stamp in legend_stamps(source.legend, size, limits).items()}
    legend |= entries
    numbering = ValueNumbers()
    cells = _read_cells(document, numbering, level, limits)
    values = [value for value in numbering.by_value if value is not None]
    rule = "Every value but 0, -1 and blank"
    if -1 in values and legend[-1] == Stamp() and 0 not in entries:
        legend[0] = stamp_for_kind("solid", size)
        rule = "The file holds -1 for an empty cell, so 0 is a tile: every value but -1 and blank"
        if 0 in values:
            option = legend_option(source, {"0": "empty"})
            level.warn(
                f"Since -1 is the empty cell, 0 is a solid tile, as Tiled writes it; if it is not, give {option}"
            )
    level.solid_from += rule + (", unless the legend says otherwise." if source.legend else ".")
    counts = count_cells([cells], len(numbering.by_value) + 1)
    for value, number in numbering.by_value.items():
        if value not in entries and legend.get(value) != Stamp():
            level.guess(str(value), "solid", counts[number])
    level.warn_of_unused_keys(key for key in source.legend if _parse_integer(key) not in numbering.by_value)
    places = {value: place for place, value in enumerate(legend, SOLID + 1)}
    stamp_of = np.array([0, *(places.get(value, SOLID) for value in numbering.by_value)], np.int32)
    set_grid(level, stamp_of[cells], [Stamp(), stamp_for_kind("solid", size), *legend.values()], size)
    level.advice = f"say which values are solid, as in {legend_option(source, {str(next(iter(values), 0)): 'solid'})}"
    return level


def _read_cells(document: Document, numbering: ValueNumbers, level: LevelDescription, limits: Limits) -> Integers:
    """Returns the (rows, columns) numbers of the cells' values, without any title, header or index column."""
    written = document.text.rstrip(" \n").split("\n")
    lines = _blank_title(written, level)
    rows = [line.strip(" ") for line in lines if line.strip(" ")]
    if len(rows) < len(list(dropwhile(operator.not_, lines))) or document.text.startswith("\n"):
        level.warn("Blank lines were left out; an empty row needs its separators or zeros.")
    separator = next((mark for mark in SEPARATORS + "|" if any(mark in row for row in rows)), " ")
    rows = [" ".join(row.split()) for row in rows] if separator == " " else rows
    numbers = [number for number, text in enumerate(lines, 1) if text.strip(" ")]
    above = next((line for line in reversed(written[: numbers[0] - 1]) if line.strip()), None) if rows else None
    rows, indexed = _without_labels(rows, above, separator, level)
    shortest = min((row.count(separator) + 1 for row in rows), default=0)
    if _rows_end_with_separator(rows, separator):
        if all(row.endswith(separator) for row in rows):
            level.solid_from = "The separator at the end of each row closes it, and adds no column. "
        rows = [row.removesuffix(separator) for row in rows]
    lengths = np.fromiter((row.count(separator) + 1 for row in rows), np.int64)
    width = int(lengths.max(initial=0))
    limits.check("max_cells", width * len(rows), f"cells in {document.name} ({width:,} by {len(rows):,})")
    if shortest < width:
        level.warn("The rows differ in length, so the short ones were padded with empty cells.")
    cells = np.full((len(rows), width), PADDING, np.int32)
    texts = chain.from_iterable(row.split(separator) for row in rows)
    cells[np.arange(width) < lengths[:, None]] = np.fromiter(map(numbering.__getitem__, texts), np.int32)
    if cells.min(initial=0) == UNREADABLE:
        index, column = divmod(int(cells.argmin()), width)
        line = numbers[index - len(rows)]
        number = column + (2 if indexed else 1)
        problem = f"{quote(rows[index].split(separator)[column])} in column {number} is not an integer"
        raise document.error(f'{problem}; mend it, or set format to "ascii" for a character grid', line=line)
    if ("0" in numbering or "-1" in numbering) and not all(row.strip(BLANK + separator) for row in rows):
        level.warn("Lines that hold only separators count as empty rows.")
    return cells


def _rows_end_with_separator(rows: list[str], separator: str) -> bool:
    """Returns whether a separator at the end of a row closes it, rather than standing before a blank cell.

    A spreadsheet leaves cells blank and closes no row. A program that closes rows writes its empty cells, and no tabs.
    """
    if len({row.count(separator) for row in rows}) > 1:
        return True
    empty = re.compile(rf"""(?:^|[{separator}])[ "']*+(?:0|[-\u2212]1)(?:\.0*+)?[ "']*+[{separator}]""")
    return separator != "\t" and all(row.endswith(separator) for row in rows) and any(map(empty.search, rows))


def _counts_up(cells: Iterable[str]) -> bool:
    """Returns whether the cells are 0, 1, 2... or 1, 2, 3..."""
    values = map(_parse_integer, cells)
    first = next(values, None)
    return first in (0, 1) and all(value == number for number, value in enumerate(values, int(first or 0) + 1))


def _without_labels(
    rows: list[str], above: str | None, separator: str, level: LevelDescription
) -> tuple[list[str], bool]:
    """Returns the rows without a header and an index column, as data frames have, and whether they had those.

    A header of words has been taken for a title already, and is the line `above`.
    """

    def indexed(rows: list[str]) -> bool:
        return _counts_up(row.partition(separator)[0] for row in rows) and all(separator in row for row in rows)

    corner, *names = rows[0].split(separator) if rows else [""]
    if INDEX_NAME.fullmatch(corner.strip(BLANK)) and len(names) > 1 and _counts_up(names) and indexed(rows[1:]):
        grid = rows[1:]
    elif above and indexed(rows) and _is_header(above.split(separator), len(names)):
        grid = rows
    else:
        if len(names) > 1 and len(rows) > 1 and _counts_up([corner, *names]):
            level.warn("The first row counts up. It was read as tiles; if it is a header, save the file without it.")
        if len(rows) > 2 and indexed(rows):
            level.warn("The first column counts up. It was read as tiles; if it is an index, save the file without it.")
        return rows, False
    level.warn("The header and the index column were left out.")
    return [row.partition(separator)[2] for row in grid], True


def _is_header(names: list[str], columns: int) -> bool:
    """Returns whether names are a header for that many columns. The index has a usual name, or no cell."""
    if len(names) == columns + 1 and INDEX_NAME.fullmatch(names[0].strip(BLANK)):
        names = names[1:]
    return len(names) == columns > 1 and all(name.strip(BLANK) for name in names)


def _blank_title(lines: list[str], level: LevelDescription) -> list[str]:
    """Empties the lines above the grid if they hold any text, so that the others keep their numbers."""
    first = next((index for index, line in enumerate(lines) if _is_row(line[:LETTERS_SAMPLED])), 0)
    if not any(line.strip(BLANK + SEPARATORS) for line in lines[:first]):
        return lines
    level.warn(f"The grid starts at line {first + 1}; the text above it was taken for a title and left out.")
    return [""] * first + lines[first:]
