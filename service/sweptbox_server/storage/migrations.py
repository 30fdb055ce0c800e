"""Reads what older servers left in a state folder. No other module of the server knows an older format.

| Stored | How it differs | Converted by |
|---|---|---|
| A database of version 1 | It has no checksums, and no digest of the engine | `upgrade_database`, in place |
| The reply kept for a retry | It may lack fields that replies have now | `upgrade_reply`, when it is read |

The snapshots inside are the core's, and `sweptbox.storage` reads their older formats.
"""

import sqlite3
from typing import Any

from sweptbox_server.storage.schema import StoredWorld, change_checksum, read_ids, world_checksum

VERSION_1_TO_2 = (
    "ALTER TABLE worlds ADD physics BLOB NOT NULL DEFAULT x''",
    "ALTER TABLE worlds ADD checksum INTEGER",
    "ALTER TABLE changes ADD checksum INTEGER",
    "CREATE TABLE progress (commits INTEGER NOT NULL, checksum INTEGER NOT NULL)",
    "PRAGMA user_version = 2",
)


def upgrade_database(connection: sqlite3.Connection, version: int) -> None:
    """Brings a database of this version up to the present one, in one transaction."""
    if version >= 2:
        return
    with connection:
        connection.execute("BEGIN")
        for statement in VERSION_1_TO_2:
            connection.execute(statement)
        total = 0
        for id in read_ids(connection):
            total ^= _add_checksums(connection, id)
        connection.execute("INSERT INTO progress SELECT coalesce(max(number), 0), ? FROM changes", (total,))


def _add_checksums(connection: sqlite3.Connection, id: str) -> int:
    """Writes the checksums of a world's row and of its changes, and returns the last."""
    blobs = ", ".join(f"CAST({name} AS BLOB)" for name in StoredWorld._fields)
    row = connection.execute(f"SELECT {blobs} FROM worlds WHERE id = ?", (id,)).fetchone()
    if row is None:
        raise sqlite3.DatabaseError(f"its index lacks the world {id!r}")
    checksum = world_checksum(id, StoredWorld(*row))
    connection.execute("UPDATE worlds SET checksum = ? WHERE id = ?", (checksum, id))
    rows = connection.execute("SELECT number, CAST(change AS BLOB) FROM changes WHERE world = ? ORDER BY number", (id,))
    for number, change in rows.fetchall():
        checksum = change_checksum(checksum, change)
        connection.execute("UPDATE changes SET checksum = ? WHERE number = ?", (checksum, number))
    return checksum


def upgrade_reply(reply: dict[str, Any]) -> dict[str, Any]:
    """Returns the stored reply of a step, with the fields of a state that older servers did not send."""
    defaults = {"added": [], "removed": [], "results": [], "skipped": [], "cancelled": False}
    return reply | {name: value for name, value in defaults.items() if name not in reply}
