"""Detects what a state folder has lost, by the checksums of its rows and by its commit mark.

Checksums alone are not enough. SQLite takes a damaged log for an unfinished one, and an empty file for a new one, and
then silently opens an earlier state that is consistent in itself. So a file beside the database, the commit mark, notes
how far that had got. It is written after each commit and never synced, so it may lag behind, but is never ahead.
"""

import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from operator import xor
from pathlib import Path

from sweptbox_server.storage.schema import read_history, read_ids

MARK_FILE_NAME = "worlds.mark"
SPARE_LINES = 1000  # How many lines are appended to the mark before it is written anew
IDS_SHOWN = 10
DAMAGE_CODES = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CONSTRAINT)


class CommitMark:
    """The file that has a line for each recent commit: its number, the id of its world, and a checksum."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / MARK_FILE_NAME
        self._lines_left = 0

    def read(self) -> dict[str, int]:
        """Returns the number of each world's last commit. Lines that are incomplete or damaged are skipped."""
        last_commits = {}
        with suppress(FileNotFoundError):
            for line in self.path.read_bytes().splitlines(keepends=True):
                with suppress(ValueError):
                    number, id, _ = line.decode().split(" ")
                    if line == _mark_line(int(number), id):
                        last_commits[id] = int(number)
        return last_commits

    def write(self, last_commits: dict[str, int]) -> None:
        """Replaces the file by one with a line for each world."""
        unfinished = self.path.with_suffix(".new")
        unfinished.write_bytes(b"".join([_mark_line(number, id) for id, number in last_commits.items()]))
        unfinished.replace(self.path)
        self._lines_left = SPARE_LINES + len(last_commits)

    def append(self, ids: Collection[str], last_commits: dict[str, int]) -> None:
        """Notes the last commit of some worlds, given those of all. On a full disk it does nothing, and lags."""
        with suppress(OSError):
            if self._lines_left <= 0:
                self.write(last_commits)
                return
            with self.path.open("ab") as file:
                file.write(b"".join([_mark_line(last_commits[id], id) for id in ids]))
            self._lines_left -= len(ids)


def _mark_line(number: int, id: str) -> bytes:
    text = f"{number} {id}".encode()
    return b"%b %08x\n" % (text, zlib.crc32(text))


class Audit:
    """A check of a whole database. It collects the worlds that can be read, and a sentence for each fault."""

    def __init__(self) -> None:
        self.faults: list[str] = []
        self.last_checksums: dict[str, int] = {}  # Of each readable world, oldest world first
        self.commit_count = 0

    @property
    def total_checksum(self) -> int:
        """What the table `progress` holds if no row is missing."""
        return reduce(xor, self.last_checksums.values(), 0)

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """Turns damage that ends the block into a fault. A failure of the disk or of a lock is raised as it is."""
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:
            primary_code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
            if primary_code not in DAMAGE_CODES:
                raise
            self.faults.append(f"{what} cannot be read ({error})")

    def check_rows(self, connection: sqlite3.Connection, marked_ids: Iterable[str]) -> None:
        """Reads every row. If the list of worlds is damaged, those that the mark names may still be found."""
        ids = list(marked_ids)
        with self.reading("the list of worlds"):
            ids = read_ids(connection)
        for id in ids:
            with self.reading(f"the world {quote_ids([id])}"):
                self._check_world(connection, id)
        with self.reading("the database"):
            (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
            progress = connection.execute("SELECT CAST(commits AS INTEGER), checksum FROM progress").fetchone()
            commit_count, stored_total = progress or (0, 0)
            self.commit_count = commit_count or 0
            if verdict != "ok":
                self.faults.append(f"SQLite finds the file damaged ({' '.join(verdict.split())})")
            elif not self.faults and stored_total != self.total_checksum:
                self.faults.append("a world, or the end of a world's journal, is missing")

    def _check_world(self, connection: sqlite3.Connection, id: str) -> None:
        name = quote_ids([id])
        history = read_history(connection, id)
        if history is None:
            self.faults.append(f"the world {name} is damaged")
            return
        self.last_checksums[id] = history.last_checksum
        if history.lost_changes:
            self.faults.append(f"the last {history.lost_changes:,} changes of the world {name} follow a damaged one")

    def check_mark(self, last_commits: dict[str, int]) -> None:
        """Notes a fault if the mark has commits that the database lacks."""
        behind = [id for id, number in last_commits.items() if number > self.commit_count]
        if behind:
            missing = max(last_commits.values()) - self.commit_count
            self.faults.append(f"the last {missing:,} stored changes are missing, which were to {quote_ids(behind)}")


def quote_ids(ids: list[str]) -> str:
    """Lists the first few ids for a message, and counts the rest."""
    shown = ", ".join(repr(id[:80]) for id in ids[:IDS_SHOWN])
    if len(ids) > IDS_SHOWN:
        return f"{shown} and {len(ids) - IDS_SHOWN:,} more"
    return shown
