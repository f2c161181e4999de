"""The store in a SQLite file."""

import sqlite3
import stat
import time
from contextlib import closing, suppress
from errno import EDQUOT, EIO, EMFILE, ENOSPC
from pathlib import Path

from msgspec import json

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import Changes
from schedtui_engine.store.connected import MARKER, PATIENCE, Bodies
from schedtui_engine.store.contract import Conflict
from schedtui_engine.store.format import Format, Mode
from schedtui_engine.store.sql.state_file import create_state_file
from schedtui_engine.store.sql.statements import Syntax
from schedtui_engine.store.sql.store import Fetched, SqlStore

_SMALLEST_DATABASE = 512  # Bytes. SQLite would take a file of one byte for an empty one, and overwrite it.
_PASSING = {
    sqlite3.SQLITE_BUSY: "another process holds its write lock",
    sqlite3.SQLITE_PROTOCOL: "another process holds its write lock",
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "the disk is full or failing",
}
_LASTING = {
    sqlite3.SQLITE_NOTADB: "it is damaged, or not a SQLite database. It was left as it is.",
    sqlite3.SQLITE_CORRUPT: "it is damaged, and was left as it is. Restore it from a backup.",
    sqlite3.SQLITE_CANTOPEN: "this user may not open it. Run as its owner.",
    sqlite3.SQLITE_READONLY: "this user may not write to it or to its folder. Run as its owner.",
}


class SqliteStore(SqlStore):
    shared = False
    driver_errors = (sqlite3.Error, OSError, UnicodeError)
    syntax = Syntax(
        paramstyle="qmark", quote='"', among="id IN (SELECT value FROM json_each(:ids))", arm="SELECT * FROM ({})"
    )

    def __init__(self, path: Path, prefix: str, mode: Mode, clock: Clock | None) -> None:
        super().__init__(str(path), prefix, mode, clock)
        self._path = path
        self._inode = 0
        self._connection: sqlite3.Connection | None = None

    def _connect(self) -> Bodies:
        if not self._path.exists():
            if not self.mode.creates:
                raise self._no_state()
            create_state_file(self._path.resolve() if self._path.is_symlink() else self._path)
        file = self._path.stat()
        if not stat.S_ISREG(file.st_mode):
            raise self._unusable(f"it is not a file. Name one, such as {self._path / 'state.db'}")
        if 0 < file.st_size < _SMALLEST_DATABASE:
            raise self._unusable(_LASTING[sqlite3.SQLITE_NOTADB])
        self._inode = file.st_ino
        self._connection = self._open("ro" if self.mode is Mode.READ else "rw")
        self._cursor = self._connection.cursor()
        self._cursor.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        if self.mode is Mode.SCRATCH:
            self._cursor.execute("PRAGMA synchronous = OFF")
        tables = {name.lower() for (name,) in self._cursor.execute("SELECT name FROM sqlite_master")}
        if (self.prefix + Format.TABLE).lower() in tables:
            return self._fetch([MARKER])[1][0]
        prefixes = [name.removesuffix(Format.TABLE) for name in tables if name.endswith(Format.TABLE)]
        if tables and not any(prefix + Row.TABLE in tables for prefix in prefixes):
            raise self._unusable("it is another program's database, and was left as it is. Name a new file.")
        return []

    def _open(self, access: str) -> sqlite3.Connection:
        uri = f"{self._path.as_uri()}?mode={access}"
        return sqlite3.connect(uri, uri=True, timeout=PATIENCE, isolation_level=None, check_same_thread=False)

    def _create(self, marker: Changes) -> None:
        from schedtui_engine.store.sql.schema import definitions

        schema = list(definitions("sqlite", self.prefix))
        self._use_wal()
        self._cursor.execute("BEGIN IMMEDIATE")
        for definition in schema:
            self._cursor.execute(definition)
        self._finish(marker)

    def _accept(self) -> None:
        if self.mode is not Mode.READ:
            self._use_wal()  # A file restored from a dump has lost it.

    def _use_wal(self) -> None:
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                self._cursor.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:  # This pragma does not wait for a lock as others do.
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.005)

    def _is_stale(self) -> bool:
        """Whether the file was deleted or replaced, so that writes would go where nobody reads."""
        try:
            return self._path.stat().st_ino != self._inode
        except OSError:
            return True

    def close(self) -> None:
        with self._mutex:
            self._connected = False
            self._let_go()

    def _disconnect(self) -> None:
        """The last connection to close folds the WAL into the file, unless it is a reader. Spare a refused file."""
        with suppress(*self.driver_errors):
            if self._connection and Path(f"{self._path.resolve()}-wal").stat().st_size:
                with closing(self._open("ro")) as reader:
                    with suppress(sqlite3.Error):
                        reader.execute("PRAGMA schema_version")
                    self._let_go()
        self._let_go()

    def _let_go(self) -> None:
        if self._connection:
            self._cursor.close()
            self._connection.close()
            self._connection = None

    def _id_list(self, ids: list[str]) -> object:
        return json.encode(ids).decode()

    def _select(self, arms: list[str], values: list[object]) -> tuple[float, list[Fetched]]:
        rows = self._cursor.execute(" UNION ALL ".join(arms), values).fetchall()
        return time.time(), rows

    def _apply(self, changes: Changes) -> None:
        if len(changes) > 1:
            self._cursor.execute("BEGIN IMMEDIATE")
        self._finish(changes)

    def _finish(self, changes: Changes) -> None:
        cursor = self._cursor
        try:
            applied = all(cursor.execute(*self._statement(write)).rowcount == 1 for write in changes)
        except sqlite3.IntegrityError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY:
                raise
            applied = False
        if cursor.connection.in_transaction:
            cursor.execute("COMMIT" if applied else "ROLLBACK")
        if not applied:
            raise Conflict

    def _explain(self, error: Exception) -> StoreError:
        if isinstance(error, OSError):
            passing = error.errno in (ENOSPC, EDQUOT, EIO, EMFILE)
            return (self._unavailable if passing else self._unusable)(error.strerror or str(error))
        if cause := _PASSING.get(_code(error)):
            return self._unavailable(cause)
        return self._unusable(_LASTING.get(_code(error), str(error)))

    def _inspect(self) -> list[str]:
        if self._path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            return [f"Other users can open {self._path}, which holds the output of tasks. Give it mode 600."]
        return []


def _code(error: Exception) -> int:
    """SQLite's primary result code. Errors that Python's own module raises have none."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
