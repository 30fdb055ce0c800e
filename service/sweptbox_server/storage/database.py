"""The SQLite file of a state folder: for each world a snapshot, and a journal of the changes since."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from sweptbox_client.errors import StorageFailed

FILE_NAME = "worlds.sqlite3"
VERSION = 1
APPLICATION_ID = int.from_bytes(b"SwBx")
SCHEMA = f"""
    BEGIN;
    CREATE TABLE worlds (id TEXT PRIMARY KEY, limits BLOB NOT NULL, retry BLOB NOT NULL, snapshot BLOB NOT NULL);
    CREATE TABLE changes (number INTEGER PRIMARY KEY, world TEXT NOT NULL, change BLOB NOT NULL);
    CREATE INDEX changes_by_world ON changes (world);
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


class StoredWorld(NamedTuple):
    """A world at one moment. `limits` and `retry` are JSON."""

    limits: bytes
    retry: bytes
    snapshot: bytes


class Database:
    """The open file. Each method is one transaction, on disk when it returns. Use one thread at a time."""

    def __init__(self, folder: Path) -> None:
        path = folder / FILE_NAME
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=0.5, check_same_thread=False)
            try:
                self._prepare(path)
            except BaseException:
                self._database.close()
                raise
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise StorageFailed(f"{folder} is in use by another server; stop it, or use another folder") from None
            raise StorageFailed(f"{path} cannot be opened ({error}); check it, or use another folder") from None

    def _prepare(self, path: Path) -> None:
        # The lock keeps a second server out, and the system lets go of it however the process ends.
        self._database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        application, version, tables = self._database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise StorageFailed(f"{path} is another program's database; use another folder")
        if version > VERSION:
            raise StorageFailed(f"{path} has version {version}, and this Sweptbox reads up to {VERSION}; upgrade it")
        self._database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216"
        )
        if not tables:
            self._database.executescript(SCHEMA)

    def ids(self) -> list[str]:
        with self._transaction() as database:
            return [id for (id,) in database.execute("SELECT id FROM worlds ORDER BY rowid")]

    def load(self, id: str) -> tuple[StoredWorld, list[bytes]]:
        with self._transaction() as database:
            row = database.execute("SELECT limits, retry, snapshot FROM worlds WHERE id = ?", (id,)).fetchone()
            changes = database.execute("SELECT change FROM changes WHERE world = ? ORDER BY number", (id,))
            return StoredWorld(*row), [change for (change,) in changes]

    def save(self, id: str, saved: StoredWorld) -> None:
        """Replaces the snapshot, and empties the journal."""
        with self._transaction() as database:
            database.execute("DELETE FROM changes WHERE world = ?", (id,))
            database.execute(
                "INSERT INTO worlds VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE "
                "SET limits = excluded.limits, retry = excluded.retry, snapshot = excluded.snapshot",
                (id, *saved),
            )

    def append(self, id: str, change: bytes) -> None:
        with self._transaction() as database:
            database.execute("INSERT INTO changes (world, change) VALUES (?, ?)", (id, change))

    def delete(self, id: str) -> None:
        with self._transaction() as database:
            database.execute("DELETE FROM changes WHERE world = ?", (id,))
            database.execute("DELETE FROM worlds WHERE id = ?", (id,))

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._database:
                yield self._database
        except (sqlite3.Error, OverflowError) as error:
            raise StorageFailed(
                f"the state folder failed ({error}), so nothing was changed; free space on the server's disk"
            ) from None
