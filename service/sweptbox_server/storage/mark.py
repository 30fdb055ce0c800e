"""The mark: a file beside the database that says how far that had got.

SQLite takes a damaged log for an unfinished one, and an empty file for a new one. It then opens, in silence, as it was
earlier. The mark is written after each commit and never synced, so it may lag behind the database, but never leads.
"""

import zlib
from contextlib import suppress
from pathlib import Path

FILE_NAME = "worlds.mark"
SPARE_LINES = 1000


def _line(number: int, id: str) -> bytes:
    text = f"{number} {id}".encode()
    return b"%b %08x\n" % (text, zlib.crc32(text))


class Mark:
    """A line for each commit, with its number, its world and a checksum. Older lines are dropped now and then."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self._lines_left = 0

    def read(self) -> dict[str, int]:
        """The number of each world's last commit. Lines that are torn or damaged are passed over."""
        numbers = {}
        with suppress(FileNotFoundError):
            for line in self.path.read_bytes().splitlines(keepends=True):
                with suppress(ValueError):
                    number, id, _ = line.decode().split(" ")
                    if line == _line(int(number), id):
                        numbers[id] = int(number)
        return numbers

    def write(self, numbers: dict[str, int]) -> None:
        """Replaces all lines."""
        unfinished = self.path.with_suffix(".new")
        unfinished.write_bytes(b"".join([_line(number, id) for id, number in numbers.items()]))
        unfinished.replace(self.path)
        self._lines_left = SPARE_LINES + len(numbers)

    def note(self, id: str, number: int, others: dict[str, int]) -> None:
        """Notes a commit, given the last ones of all worlds. On a full disk the mark lags."""
        with suppress(OSError):
            if self._lines_left <= 0:
                self.write(others | {id: number})
                return
            with self.path.open("ab") as file:
                file.write(_line(number, id))
            self._lines_left -= 1
