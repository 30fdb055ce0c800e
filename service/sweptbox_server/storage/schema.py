"""The tables of a state folder's database, and the checksums that show whether their rows are whole.

A world's checksum covers its row, and each change's covers that change and the checksum before it. The one row of
`progress` has the exclusive or of every world's last checksum, so that no row can go missing unnoticed.
"""

import hashlib
import sqlite3
from typing import NamedTuple

VERSION = 2
APPLICATION_ID = int.from_bytes(b"SwBx")
FIRST_SCHEMA = (
    "CREATE TABLE worlds (id TEXT PRIMARY KEY, limits BLOB NOT NULL, retry BLOB NOT NULL, snapshot BLOB NOT NULL)",
    "CREATE TABLE changes (number INTEGER PRIMARY KEY, world TEXT NOT NULL, change BLOB NOT NULL)",
    "CREATE INDEX changes_by_world ON changes (world)",
    f"PRAGMA application_id = {APPLICATION_ID}",
)
SECOND_SCHEMA = (
    "ALTER TABLE worlds ADD physics BLOB NOT NULL DEFAULT x''",
    "ALTER TABLE worlds ADD checksum INTEGER",
    "ALTER TABLE changes ADD checksum INTEGER",
    "CREATE TABLE progress (commits INTEGER NOT NULL, checksum INTEGER NOT NULL)",
)


class StoredWorld(NamedTuple):
    """A world at one moment. `limits` and `retry` are JSON, and `physics` names the code that wrote its journal."""

    limits: bytes
    retry: bytes
    snapshot: bytes
    physics: bytes


class WorldHistory(NamedTuple):
    """A world with as much of its journal as is whole."""

    saved: StoredWorld
    changes: list[bytes]
    checksum: int  # The last one
    lost: int  # How many changes follow from the first that is damaged


def checksum_of(*parts: bytes) -> int:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8))
        digest.update(part)
    return int.from_bytes(digest.digest()[:8], signed=True)


def world_checksum(id: str, saved: StoredWorld) -> int:
    return checksum_of(id.encode(), *saved)


def change_checksum(before: int, change: bytes) -> int:
    return checksum_of(before.to_bytes(8, signed=True), change)


def read_ids(database: sqlite3.Connection) -> list[str]:
    rows = database.execute("SELECT CAST(id AS BLOB) FROM worlds ORDER BY rowid")
    return [(id or b"").decode(errors="replace") for (id,) in rows]


def read_history(database: sqlite3.Connection, id: str) -> WorldHistory | None:
    """Gives None if the world's own row is damaged."""
    row = database.execute(
        "SELECT limits, retry, snapshot, physics, checksum FROM worlds WHERE id = ?", (id,)
    ).fetchone()
    if not (row and all(isinstance(part, bytes) for part in row[:-1])):
        return None
    saved = StoredWorld(*row[:-1])
    changes = []
    if (checksum := world_checksum(id, saved)) != row[-1]:
        return None
    rows = database.execute(
        "SELECT CAST(change AS BLOB), checksum FROM changes WHERE world = ? ORDER BY number", (id,)
    ).fetchall()
    for change, stored in rows:
        if change is None or stored != change_checksum(checksum, change):
            break
        checksum = stored
        changes.append(change)
    return WorldHistory(saved, changes, checksum, len(rows) - len(changes))


def migrate(database: sqlite3.Connection, version: int) -> None:
    """Brings a database from an earlier version, or from none, to the present one, in one transaction."""
    with database:
        database.execute("BEGIN")
        for statement in (*(() if version else FIRST_SCHEMA), *SECOND_SCHEMA, f"PRAGMA user_version = {VERSION}"):
            database.execute(statement)
        total = 0
        for id in read_ids(database):
            total ^= _seal(database, id)
        database.execute("INSERT INTO progress SELECT coalesce(max(number), 0), ? FROM changes", (total,))


def _seal(database: sqlite3.Connection, id: str) -> int:
    """Gives a world of version 1 its checksums, and returns the last."""
    blobs = ", ".join(f"CAST({name} AS BLOB)" for name in StoredWorld._fields)
    row = database.execute(f"SELECT {blobs} FROM worlds WHERE id = ?", (id,)).fetchone()
    if row is None:
        raise sqlite3.DatabaseError(f"its index lacks the world {id!r}")
    checksum = world_checksum(id, StoredWorld(*row))
    database.execute("UPDATE worlds SET checksum = ? WHERE id = ?", (checksum, id))
    rows = database.execute("SELECT number, CAST(change AS BLOB) FROM changes WHERE world = ? ORDER BY number", (id,))
    for number, change in rows.fetchall():
        checksum = change_checksum(checksum, change)
        database.execute("UPDATE changes SET checksum = ? WHERE number = ?", (checksum, number))
    return checksum
