"""The SQLite file of a state folder: for each world a snapshot, and a journal of the changes since."""

import logging
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from sweptbox_client.wire.errors import StorageFailed
from sweptbox_server.storage import schema
from sweptbox_server.storage.integrity import Audit, CommitMark
from sweptbox_server.storage.migrations import upgrade_database
from sweptbox_server.storage.schema import APPLICATION_ID, VERSION, StoredWorld

FILE_NAME = "worlds.sqlite3"
FAULTS_SHOWN = 10
NO_COMMITS = {"": 0}  # What the commit mark of a new folder holds
REMEDY = "restore the folder from a backup, or give --salvage to start with what is left"
PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",  # For macOS, whose ordinary sync leaves the data in the drive's cache
    "journal_size_limit = 16777216",
)
Write = StoredWorld | bytes | None
"""A whole world, which empties its journal; or an entry for its journal; or None, which deletes it."""
log = logging.getLogger("sweptbox")


class FolderInUse(StorageFailed):
    """Another process holds the state folder's lock."""


class Database:
    """The open database. Each change is one transaction, on disk when it returns. Use it from one thread at a time.

    Opening checks every row, and refuses a folder that has lost anything. With `salvage` it keeps what is left instead.
    """

    def __init__(self, folder: Path, *, salvage: bool = False) -> None:
        self._folder = folder
        self._path = folder / FILE_NAME
        self._log_path = folder / f"{FILE_NAME}-wal"  # SQLite's write-ahead log
        self._mark = CommitMark(folder)
        self._connection = sqlite3.connect(":memory:")  # A placeholder, so that there is always one to close
        try:
            audit = self._open(salvage)
        except (OSError, sqlite3.Error) as error:
            self.close()
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise FolderInUse(f"{folder} is in use by another server; stop it, or use another folder") from None
            raise StorageFailed(f"{self._path} cannot be opened ({error}); check it, or use another folder") from None
        except BaseException:
            self.close()
            raise
        self._commit_count = audit.commit_count
        self._total_checksum = audit.total_checksum
        self._last_checksums = audit.last_checksums
        marked = self._mark.read()
        self._last_commits = {id: marked.get(id, 0) for id in audit.last_checksums}

    def ids(self) -> list[str]:
        """Returns the ids of the stored worlds, oldest first."""
        return list(self._last_checksums)

    def load(self, id: str) -> tuple[StoredWorld, list[bytes]]:
        """Returns a stored world, and the entries of its journal."""
        with self._transaction() as connection:
            history = schema.read_history(connection, id)
        if history is None or history.last_checksum != self._last_checksums[id]:
            raise StorageFailed(f"the stored world {id!r} has been damaged; {REMEDY}")
        return history.world, history.changes

    def write(self, writes: Mapping[str, Write]) -> None:
        """Makes a write for each of some worlds, all in one transaction, which takes one sync."""
        checksums = {}
        total_checksum = self._total_checksum
        with self._transaction() as connection:
            for id, write in writes.items():
                checksums[id] = self._write_rows(connection, id, write)
                total_checksum ^= self._last_checksums.get(id, 0) ^ checksums[id]
            commit_count = self._commit_count + len(writes)
            connection.execute("UPDATE progress SET commits = ?, checksum = ?", (commit_count, total_checksum))
        self._total_checksum = total_checksum
        self._last_checksums.update(checksums)
        self._last_commits.update((id, number) for number, id in enumerate(writes, self._commit_count + 1))
        self._commit_count = commit_count
        self._mark.append(writes.keys(), self._last_commits)
        for id, write in writes.items():
            if write is None:
                del self._last_checksums[id]
                del self._last_commits[id]

    def _write_rows(self, connection: sqlite3.Connection, id: str, write: Write) -> int:
        """Makes one world's write, and returns its last checksum."""
        if isinstance(write, bytes):
            checksum = schema.change_checksum(self._last_checksums[id], write)
            connection.execute("INSERT INTO changes (world, change, checksum) VALUES (?, ?, ?)", (id, write, checksum))
            return checksum
        connection.execute("DELETE FROM changes WHERE world = ?", (id,))
        if write is None:
            connection.execute("DELETE FROM worlds WHERE id = ?", (id,))
            return 0
        checksum = schema.world_checksum(id, write)
        connection.execute(
            "INSERT INTO worlds VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE "
            "SET limits = excluded.limits, retry = excluded.retry, snapshot = excluded.snapshot, "
            "physics = excluded.physics, checksum = excluded.checksum",
            (id, *write, checksum),
        )
        return checksum

    def back_up(self) -> None:
        """Copies the database to a subfolder. Call it before a salvage drops something."""
        with self._transaction() as connection:
            path = self._make_backup_folder() / FILE_NAME
            with closing(sqlite3.connect(path)) as copy:
                connection.backup(copy)

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """Commits the block, or rolls it back. A failure of SQLite becomes `StorageFailed`."""
        try:
            with self._connection:
                yield self._connection
        except (sqlite3.Error, OverflowError) as error:
            raise StorageFailed(
                f"the state folder failed ({error}), so nothing was changed; free space on the server's disk"
            ) from None

    def _open(self, salvage: bool) -> Audit:
        """Connects to a database that has no faults, after a salvage if need be, and returns its audit."""
        self._folder.mkdir(parents=True, exist_ok=True)
        audit = self._audit()
        if audit.faults and salvage:
            log.warning("salvaging %s, where %s", self._folder, "; ".join(audit.faults))
            self._salvage(audit)
            audit = self._audit()
        if audit.faults:
            self._close_keeping_log()
            raise StorageFailed(f"{self._folder} is damaged: {'; '.join(audit.faults[:FAULTS_SHOWN])}; {REMEDY}")
        return audit

    def _audit(self) -> Audit:
        """Connects, unless the file has been lost, and checks every row and the commit mark."""
        audit = Audit()
        marked = self._mark.read()
        exists = self._path.exists()
        if not exists or self._path.stat().st_size == 0:
            # The mark is made first, so it tells a first start that was cut short from a file that was emptied.
            was_cut_short = marked == NO_COMMITS
            is_new = not (marked or exists or self._log_path.exists())
            if not (was_cut_short or is_new):
                audit.faults.append(f"{FILE_NAME} is {'empty' if exists else 'gone'}")
                audit.check_mark(marked)
                return audit  # Without connecting, since SQLite would delete its log.
            self._mark.write(NO_COMMITS)
        with audit.reading(FILE_NAME):
            self._connect()
            marked = self._mark.read()  # Again, now that no other server can add to it.
            audit.check_rows(self._connection, [id for id in marked if id])
        audit.check_mark(marked)
        return audit

    def _connect(self) -> None:
        """Opens and locks the file, and creates or upgrades its tables."""
        self._connection.close()
        self._connection = sqlite3.connect(self._path, timeout=0.5, check_same_thread=False)
        # The lock keeps a second server out, and the system lets go of it however the process ends.
        self._connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        application_id, version, table_count = self._connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if table_count and application_id != APPLICATION_ID:
            raise StorageFailed(f"{self._path} is another program's database; use another folder")
        if version > VERSION:
            raise StorageFailed(
                f"{self._path} has version {version}, and this Sweptbox reads up to {VERSION}; upgrade it"
            )
        for pragma in PRAGMAS:
            self._connection.execute(f"PRAGMA {pragma}")
        if version == 0:
            schema.create_tables(self._connection)
        else:
            upgrade_database(self._connection, version)

    def _close_keeping_log(self) -> None:
        """Closes a damaged database. SQLite would delete its log, with whatever follows the damage in it."""
        if not self._log_path.exists():
            self.close()
            return
        with tempfile.TemporaryDirectory(dir=self._folder) as temporary:
            copy = Path(shutil.copy(self._log_path, temporary))
            self.close()
            copy.replace(self._log_path)

    def _salvage(self, audit: Audit) -> None:
        """Replaces the damaged database by a new one with all that can be read. The old files go to a subfolder."""
        with tempfile.TemporaryDirectory(dir=self._folder) as temporary:
            new_folder = Path(temporary)
            with closing(Database(new_folder)) as salvaged:
                for id in audit.last_checksums:
                    if history := schema.read_history(self._connection, id):
                        salvaged.write({id: history.world})
                        for change in history.changes:
                            salvaged.write({id: change})
            self._close_keeping_log()
            backup_folder = self._make_backup_folder()
            for path in (self._path, self._log_path, self._mark.path):
                if path.exists():
                    shutil.copy(path, backup_folder)
            self._log_path.unlink(missing_ok=True)
            (new_folder / FILE_NAME).replace(self._path)
            CommitMark(new_folder).path.replace(self._mark.path)

    def _make_backup_folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="damaged-", dir=self._folder))
        log.warning("the damaged files are kept in %s", folder)
        return folder
