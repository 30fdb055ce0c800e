"""Reads Sokoban levels and collections as text (XSB and SOK), plain or run-length encoded."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.levels.description import LevelDescription, Spawn, Stamp, quote
from sweptbox.levels.readers.ascii import SPACES, character_stamps, set_character_grid
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.legend import stamp_for_kind, tile_size
from sweptbox.levels.spawns import PLAYER, push_fields

FLOOR = f" -_{SPACES}"
PLAYERS = "@+pP"
BOXES = "$*bB"
TARGETS = ".*+BP"
SQUARES = re.escape(f"#{FLOOR}{PLAYERS}{BOXES}{TARGETS}")
# Lines that begin with a wall or a box on its target, or that hold only floor with a dash.
BLOCK = re.compile(rf"(?m)(?:^[\t0-9({re.escape(FLOOR)}]*+(?:[#*].*+|(?<=[-_]))$\n?)++")
ROW = re.compile(f"[{SQUARES}0-9|()]*+")
RUN = re.compile(r"(?<![0-9])([0-9]++)(\([^()]*+\)|[^()0-9])|[()]")
KEYED_TITLE = re.compile(r"(?im)^[ \t;]*+title[ \t]*+:(.*)")
SAMPLE = 100_000
BOARDS_SAMPLED = 3
CELLS_SAMPLED = 10**6
FEWEST_ROWS = 3
SUFFIXES = (".xsb", ".sok")


class Board(NamedTuple):
    """The lines of one level in a collection."""

    start: int  # offsets in the text
    end: int
    lines: list[str]


def has_sokoban_suffix(source: LevelSource) -> bool:
    return (source.path or "").lower().endswith(SUFFIXES)


def is_sokoban(source: LevelSource) -> bool:
    """Returns whether a level's text is read as Sokoban. One with a legend is not, unless its format says so."""
    if source.format or source.legend:
        return source.format == "sokoban"
    return has_sokoban_suffix(source) or _looks_like_sokoban(
        Document.of((source.source or "")[:SAMPLE], source.path).text
    )


def _looks_like_sokoban(text: str) -> bool:
    """Returns whether an early board has one player, and as many boxes as targets. Other grids use these signs too."""
    if "$" not in text and "*" not in text:
        return False
    for board in islice(_boards(text), BOARDS_SAMPLED):
        squares = "".join(_expand("|".join(board.lines), CELLS_SAMPLED) or ())
        players, boxes, targets = (sum(map(squares.count, kinds)) for kinds in ("@+", "$*", ".*+"))
        if players == 1 and boxes == targets > 0:
            return True
    return False


def _boards(text: str) -> Iterator[Board]:
    """Yields each block of rows. Comments may begin with `#` too, so those around it are trimmed off."""
    for block in BLOCK.finditer(text):
        lines = [line.rstrip(f" \t{SPACES}") for line in block[0].removesuffix("\n").split("\n")]
        rows = [index for index, line in enumerate(lines) if "#" in line and ROW.fullmatch(line.lstrip("\t"))]
        lines = lines[rows[0] : rows[-1] + 1] if rows else []
        joined = "|".join(lines)
        if joined.count("|") + 1 >= FEWEST_ROWS and not set(joined).isdisjoint(PLAYERS + BOXES):
            skipped = sum(len(line) + 1 for line in block[0].split("\n")[: rows[0]])
            yield Board(block.start() + skipped, block.end(), lines)


def _expand(text: str, most: int) -> list[str] | None:
    """Returns the rows that a text such as `3#|2(#-)` stands for, or None if they would have over `most` cells."""
    runs = [(run[1], run[2].strip("()")) for run in RUN.finditer(text) if run[1]]
    if any(len(count) > 9 for count, _ in runs) or sum(int(count) * len(part) for count, part in runs) > most:
        return None
    return RUN.sub(lambda run: int(run[1]) * run[2].strip("()") if run[1] else run[0], text).strip("|").split("|")


def _keyed_title(note: str) -> str:
    titles: list[str] = KEYED_TITLE.findall(note)
    return titles[-1].strip() if titles else ""


def _last_plain_line(note: str) -> str:
    lines = (line.strip("; \t#") for line in reversed(note.split("\n")))
    return next((line for line in lines if line and ":" not in line), "")


def _titles(text: str, boards: list[Board]) -> list[str]:
    """Returns each board's title: a `Title:` line, which in most files follows it, or the last plain line above."""
    starts = [*(board.start for board in boards), len(text)]
    ends = [0, *(board.end for board in boards)]
    notes = [text[end:start] for end, start in zip(ends, starts, strict=True)]
    keyed = [_keyed_title(note) for note in notes]
    above = [_last_plain_line(note) for note in notes[:-1]]
    return [
        title or line or f"level {index}"
        for index, (title, line) in enumerate(zip(keyed[1:] if keyed[-1] else keyed, above, strict=False))
    ]


def split_boards(document: Document) -> list[tuple[str, int, str]]:
    """Returns the title of each board, how many lines come before it, and its text."""
    boards = list(_boards(document.text))
    found = []
    lines_before = 0
    counted_to = 0
    for title, board in zip(_titles(document.text, boards), boards, strict=True):
        lines_before += document.text.count("\n", counted_to, board.start)
        counted_to = board.start
        found.append((title, lines_before, "\n".join(board.lines)))
    return found


def read(document: Document, source: LevelSource, limits: Limits) -> LevelDescription:
    """Reads the board that the option `level` chooses."""
    level = LevelDescription("sokoban", advice="it has no #")
    boards = list(_boards(document.text))
    if not boards:
        raise document.error("it has no Sokoban board: three rows or more of # for walls, with @, $ and . within")
    titles = _titles(document.text, boards)
    index = document.choose_level(titles, source, level)
    legend = _legend(source) | character_stamps(document, source, limits)
    rows = _rows(boards[index], legend, document, limits)
    counts = set_character_grid(rows, legend, level, document, source, limits)
    level.solid_from = f"The walls of {quote(titles[index])}."
    players, boxes, targets = (sum(counts[key] for key in keys) for keys in (PLAYERS, BOXES, TARGETS))
    if players > 1 or boxes != targets:
        level.warn(f"A Sokoban level has one player and a target for each box, not {players}, {targets} and {boxes}.")
    return level


def _rows(board: Board, legend: dict[str, Stamp], document: Document, limits: Limits) -> list[str]:
    """Returns a board's rows with their runs expanded, or raises at a character that the legend lacks."""
    rows = []
    left = limits.max_cells
    indented = all(line.startswith("\t") for line in board.lines)
    for line, text in enumerate(board.lines, document.text.count("\n", 0, board.start) + 1):
        expanded = _expand(text.lstrip("\t") if indented else text, left)
        if expanded is None:
            limits.check("max_cells", limits.max_cells + 1, f"cells or more in {document.name}")
        elif strange := set("".join(expanded)) - legend.keys():
            problem = f"{quote(min(strange))} is no square of a Sokoban level (# @ + $ * . and space)"
            raise document.error(f'{problem}; mend it, or set format to "ascii" for a character grid', line=line)
        else:
            rows += expanded
            left -= sum(map(len, expanded)) + len(expanded)
    return rows


def _legend(source: LevelSource) -> dict[str, Stamp]:
    size = tile_size(source)
    width, height = size
    fields = push_fields(min(size))
    spawns = {
        keys: Spawn(stem, fields[stem], (width / 2, height / 2))
        for stem, keys in ((PLAYER, PLAYERS), ("ball", BOXES), ("button", TARGETS))
    }
    squares = FLOOR + PLAYERS + BOXES + TARGETS
    legend = {key: Stamp(spawns=tuple(spawn for keys, spawn in spawns.items() if key in keys)) for key in squares}
    return legend | {"#": stamp_for_kind("solid", size)}
