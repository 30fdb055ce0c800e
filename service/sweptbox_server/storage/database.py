"""The SQLite file of a state folder: for each world a snapshot, and a journal of the changes since."""

import logging
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import reduce
from operator import xor
from pathlib import Path

from sweptbox_client.errors import StorageFailed
from sweptbox_server.storage import schema
from sweptbox_server.storage.integrity import Audit, CommitMark
from sweptbox_server.storage.schema import APPLICATION_ID, VERSION, StoredWorld

FILE_NAME = "worlds.sqlite3"
FAULTS_SHOWN = 10
UNUSED = {"": 0}  # The mark before the first commit
REMEDY = "restore the folder from a backup, or give --salvage to start with what is left"
# Only macOS has `fullfsync`. Its ordinary sync leaves the data in the drive's cache.
PRAGMAS = "journal_mode = WAL", "synchronous = FULL", "fullfsync = ON", "journal_size_limit = 16777216"
log = logging.getLogger("sweptbox")


class FolderInUse(StorageFailed):
    """Another process holds the state folder's lock."""


class Database:
    """The open file. Each change is one transaction, on disk when it returns. Use one thread at a time.

    A folder that has lost anything is refused, unless it is to be salvaged.
    """

    def __init__(self, folder: Path, *, salvage: bool = False) -> None:
        self._path = folder / FILE_NAME
        self._mark = CommitMark(folder)
        self._database: sqlite3.Connection = sqlite3.connect(":memory:")
        try:
            try:
                audit = self._open(salvage)
            except BaseException:
                self._database.close()
                raise
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise FolderInUse(f"{folder} is in use by another server; stop it, or use another folder") from None
            raise StorageFailed(f"{self._path} cannot be opened ({error}); check it, or use another folder") from None
        self._checksums = audit.checksums
        self._commits = audit.commits
        self._total = reduce(xor, audit.checksums.values(), 0)
        marked = self._mark.read()
        self._numbers = {id: marked.get(id, 0) for id in audit.checksums}  # Of each world's last commit

    def _open(self, salvage: bool) -> Audit:
        folder = self._path.parent
        folder.mkdir(parents=True, exist_ok=True)
        audit = self._audit()
        if audit.faults and salvage:
            log.warning("salvaging %s, where %s", folder, "; ".join(audit.faults))
            self._salvage(audit)
            audit = self._audit()
        if audit.faults:
            self._close_keeping_log()
            raise StorageFailed(f"{folder} is damaged: {'; '.join(audit.faults[:FAULTS_SHOWN])}; {REMEDY}")
        return audit

    def _audit(self) -> Audit:
        audit = Audit()
        marked = self._mark.read()
        exists = self._path.exists()
        if not (exists and self._path.stat().st_size):
            # The mark is made first, so it tells a first start that was cut short from a file that was emptied.
            if marked != UNUSED and (marked or exists or self._log_path.exists()):
                audit.faults.append(f"{FILE_NAME} is {'empty' if exists else 'gone'}")
                audit.check_mark(marked)
                return audit  # Unopened, since SQLite would delete its log.
            self._mark.write(UNUSED)
        with audit.reading(FILE_NAME):
            self._connect()
            marked = self._mark.read()  # Again, now that no other server can add to it.
            audit.check_rows(self._database, filter(None, marked))
        audit.check_mark(marked)
        return audit

    def _close_keeping_log(self) -> None:
        """SQLite would delete its log, with whatever follows the damage in it."""
        with tempfile.TemporaryDirectory(dir=self._path.parent) as folder:
            copy = self._log_path.exists() and Path(shutil.copy(self._log_path, folder))
            self._database.close()
            if copy:
                copy.replace(self._log_path)

    def _connect(self) -> None:
        self._database.close()
        self._database = sqlite3.connect(self._path, timeout=0.5, check_same_thread=False)
        # The lock keeps a second server out, and the system lets go of it however the process ends.
        self._database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        application, version, tables = self._database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise StorageFailed(f"{self._path} is another program's database; use another folder")
        if version > VERSION:
            raise StorageFailed(
                f"{self._path} has version {version}, and this Sweptbox reads up to {VERSION}; upgrade it"
            )
        for pragma in PRAGMAS:
            self._database.execute(f"PRAGMA {pragma}")
        if version < VERSION:
            schema.migrate(self._database, version)

    @property
    def _log_path(self) -> Path:
        return self._path.with_name(f"{FILE_NAME}-wal")

    def _salvage(self, audit: Audit) -> None:
        """Puts a new database of all that can be read in the place of the damaged one, which is kept in a subfolder."""
        with tempfile.TemporaryDirectory(dir=self._path.parent) as folder:
            with closing(Database(Path(folder))) as whole:
                for id in audit.checksums:
                    if record := schema.read_history(self._database, id):
                        whole.save(id, record.saved)
                        for change in record.changes:
                            whole.append(id, change)
            self._close_keeping_log()
            kept = self._new_subfolder()
            for path in filter(Path.exists, (self._path, self._log_path, self._mark.path)):
                shutil.copy(path, kept)
            self._log_path.unlink(missing_ok=True)
            Path(folder, FILE_NAME).replace(self._path)
            CommitMark(Path(folder)).path.replace(self._mark.path)

    def _new_subfolder(self) -> Path:
        kept = Path(tempfile.mkdtemp(prefix="damaged-", dir=self._path.parent))
        log.warning("the damaged files are kept in %s", kept)
        return kept

    def keep_copy(self) -> None:
        """Copies the database to a subfolder, before a salvage drops something from it."""
        with self._transaction() as database, closing(sqlite3.connect(self._new_subfolder() / FILE_NAME)) as copy:
            database.backup(copy)

    def ids(self) -> list[str]:
        return list(self._checksums)

    def load(self, id: str) -> tuple[StoredWorld, list[bytes]]:
        with self._transaction() as database:
            record = schema.read_history(database, id)
        if not record or record.checksum != self._checksums[id]:
            raise StorageFailed(f"the stored world {id!r} has been damaged; {REMEDY}")
        return record.saved, record.changes

    def save(self, id: str, saved: StoredWorld) -> None:
        """Replaces the snapshot, and empties the journal."""
        checksum = schema.world_checksum(id, saved)
        with self._commit(id, checksum) as database:
            database.execute("DELETE FROM changes WHERE world = ?", (id,))
            database.execute(
                "INSERT INTO worlds VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE "
                "SET limits = excluded.limits, retry = excluded.retry, snapshot = excluded.snapshot, "
                "physics = excluded.physics, checksum = excluded.checksum",
                (id, *saved, checksum),
            )

    def append(self, id: str, change: bytes) -> None:
        checksum = schema.change_checksum(self._checksums[id], change)
        with self._commit(id, checksum) as database:
            database.execute("INSERT INTO changes (world, change, checksum) VALUES (?, ?, ?)", (id, change, checksum))

    def delete(self, id: str) -> None:
        with self._commit(id, 0) as database:
            database.execute("DELETE FROM changes WHERE world = ?", (id,))
            database.execute("DELETE FROM worlds WHERE id = ?", (id,))
        del self._checksums[id], self._numbers[id]

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _commit(self, id: str, checksum: int) -> Iterator[sqlite3.Connection]:
        """A transaction that leaves one world with this last checksum."""
        total = self._total ^ self._checksums.get(id, 0) ^ checksum
        number = self._commits + 1
        with self._transaction() as database:
            yield database
            database.execute("UPDATE progress SET commits = ?, checksum = ?", (number, total))
        self._total = total
        self._commits = number
        self._checksums[id] = checksum
        self._numbers[id] = number
        self._mark.note(id, number, self._numbers)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._database:
                yield self._database
        except (sqlite3.Error, OverflowError) as error:
            raise StorageFailed(
                f"the state folder failed ({error}), so nothing was changed; free space on the server's disk"
            ) from None
