"""Prints labelled lines and tables. Names from level files are spelled out, so that they cannot drive a terminal."""

import sys
from collections.abc import Iterable, Sequence

from sweptbox.levels.description import printable

NAMES_SHOWN = 10


def _for_terminal(value: object) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return printable(value).encode(encoding, "backslashreplace").decode(encoding)


def print_line(label: str, value: object) -> None:
    """Prints a labelled value, spelling out control codes and whatever the terminal's encoding lacks."""
    print(f"{label + ':':8} {_for_terminal(value)}")


def print_error(message: object) -> None:
    """Prints an error, after all that has been printed so far."""
    sys.stdout.flush()
    print(f"sweptbox: {printable(message)}", file=sys.stderr)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Prints rows in columns that line up."""
    cells = [[_for_terminal(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def join_numbers(numbers: Iterable[float], separator: str = ", ") -> str:
    return separator.join(f"{number:g}" for number in numbers)
