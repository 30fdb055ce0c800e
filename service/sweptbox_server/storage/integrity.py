"""Detects what a state folder has lost."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from operator import xor
from pathlib import Path

from sweptbox_server.storage.schema import read_history, read_ids

MARK_FILE_NAME = "worlds.mark"
SPARE_LINES = 1000


def _line(number: int, id: str) -> bytes:
    text = f"{number} {id}".encode()
    return b"%b %08x\n" % (text, zlib.crc32(text))


class CommitMark:
    """A line for each commit, with its number, its world and a checksum. Older lines are dropped now and then."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / MARK_FILE_NAME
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


NAMES_SHOWN = 10


def is_damage(error: Exception) -> bool:
    """Whether SQLite failed on what the file holds, rather than on the disk or a lock."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    return code in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CONSTRAINT)


def quote_ids(ids: Iterable[str]) -> str:
    quoted = [repr(id[:80]) for id in ids]
    return ", ".join(quoted[:NAMES_SHOWN]) + (
        f" and {len(quoted) - NAMES_SHOWN:,} more" if quoted[NAMES_SHOWN:] else ""
    )


class Audit:
    """The worlds of a database that can be read, and its faults in words."""

    def __init__(self) -> None:
        self.faults: list[str] = []
        self.checksums: dict[str, int] = {}  # The last of each readable world, oldest world first
        self.commits = 0

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """Notes damage that ends the block."""
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if not is_damage(error):
                raise
            self.faults.append(f"{what} cannot be read ({error})")

    def check_rows(self, database: sqlite3.Connection, marked: Iterable[str]) -> None:
        """Reads every row. If the list of worlds is damaged, those that the mark names may still be found."""
        ids = list(marked)
        with self.reading("the list of worlds"):
            ids = read_ids(database)
        for id in ids:
            with self.reading(f"the world {quote_ids([id])}"):
                self._check_world(database, id)
        with self.reading("the database"):
            (verdict,) = database.execute("PRAGMA integrity_check(1)").fetchone()
            progress = database.execute("SELECT CAST(commits AS INTEGER), checksum FROM progress").fetchone() or (0, 0)
            self.commits = progress[0] or 0
            if verdict != "ok":
                self.faults.append(f"SQLite finds the file damaged ({' '.join(verdict.split())})")
            elif not self.faults and progress[1] != reduce(xor, self.checksums.values(), 0):
                self.faults.append("a world, or the end of a world's journal, is missing")

    def _check_world(self, database: sqlite3.Connection, id: str) -> None:
        if not (record := read_history(database, id)):
            self.faults.append(f"the world {quote_ids([id])} is damaged")
            return
        self.checksums[id] = record.checksum
        if record.lost:
            self.faults.append(f"the last {record.lost:,} changes of the world {quote_ids([id])} follow a damaged one")

    def check_mark(self, marked: dict[str, int]) -> None:
        """Compares the database with how far it had got."""
        if behind := [id for id, number in marked.items() if number > self.commits]:
            missing = max(marked.values()) - self.commits
            self.faults.append(f"the last {missing:,} stored changes are missing, which were to {quote_ids(behind)}")
