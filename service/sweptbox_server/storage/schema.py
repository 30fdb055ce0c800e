"""The tables of a state folder's database, and the checksums that show whether their rows are intact.

A world's checksum covers its row, and each change's covers that change and the checksum before it. The one row of
`progress` has the exclusive or of every world's last checksum, so that no row can go missing unnoticed.
"""

import hashlib
import sqlite3
from typing import NamedTuple

VERSION = 2
APPLICATION_ID = int.from_bytes(b"SwBx")
SCHEMA = f"""
CREATE TABLE worlds (
    id TEXT PRIMARY KEY,
    limits BLOB NOT NULL,
    retry BLOB NOT NULL,
    snapshot BLOB NOT NULL,
    physics BLOB NOT NULL,
    checksum INTEGER
);
CREATE TABLE changes (number INTEGER PRIMARY KEY, world TEXT NOT NULL, change BLOB NOT NULL, checksum INTEGER);
CREATE INDEX changes_by_world ON changes (world);
CREATE TABLE progress (commits INTEGER NOT NULL, checksum INTEGER NOT NULL);
INSERT INTO progress VALUES (0, 0);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
"""


class StoredWorld(NamedTuple):
    """A row of the table `worlds`: a world as it was before the changes in its journal."""

    limits: bytes  # As JSON
    retry: bytes  # Its last step with the reply, as JSON; null if that step cannot be retried
    snapshot: bytes
    physics: bytes  # A digest of the engine that writes the journal


class WorldHistory(NamedTuple):
    """A stored world with its journal, up to the first damaged change."""

    world: StoredWorld
    changes: list[bytes]
    last_checksum: int
    lost_changes: int  # How many were left out: the first damaged one, and all after it


def create_tables(connection: sqlite3.Connection) -> None:
    """Sets up an empty database, in one transaction."""
    connection.executescript(f"BEGIN; {SCHEMA} COMMIT;")


def world_checksum(id: str, world: StoredWorld) -> int:
    """Returns the checksum of a world's row, with which the chain of its journal begins."""
    return _checksum(id.encode(), *world)


def change_checksum(previous: int, change: bytes) -> int:
    """Returns the checksum of a change that follows the row whose checksum is `previous`."""
    return _checksum(previous.to_bytes(8, signed=True), change)


def _checksum(*parts: bytes) -> int:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8))
        digest.update(part)
    return int.from_bytes(digest.digest()[:8], signed=True)


def read_ids(connection: sqlite3.Connection) -> list[str]:
    """Returns the ids of the stored worlds, oldest first. A damaged id is returned too, so that it can be reported."""
    rows = connection.execute("SELECT CAST(id AS BLOB) FROM worlds ORDER BY rowid")
    return [(id or b"").decode(errors="replace") for (id,) in rows]


def read_history(connection: sqlite3.Connection, id: str) -> WorldHistory | None:
    """Reads a world and its journal, checking each row. Returns None if the world's own row is damaged or missing."""
    row = connection.execute(
        "SELECT limits, retry, snapshot, physics, checksum FROM worlds WHERE id = ?", (id,)
    ).fetchone()
    if row is None:
        return None
    *blobs, checksum = row
    if not all(isinstance(blob, bytes) for blob in blobs):
        return None
    world = StoredWorld(*blobs)
    if checksum != world_checksum(id, world):
        return None

    rows = connection.execute(
        "SELECT CAST(change AS BLOB), checksum FROM changes WHERE world = ? ORDER BY number", (id,)
    ).fetchall()
    changes = []
    for change, stored_checksum in rows:
        if change is None or stored_checksum != change_checksum(checksum, change):
            break
        checksum = stored_checksum
        changes.append(change)
    return WorldHistory(world, changes, checksum, lost_changes=len(rows) - len(changes))
