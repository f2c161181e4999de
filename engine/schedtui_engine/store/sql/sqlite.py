"""The store in a SQLite file."""

import math
import os
import sqlite3
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from errno import EDQUOT, EIO, EMFILE, ENOSPC
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import json

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.ledger import Row, Status, Trigger
from schedtui_engine.model.record import Changes
from schedtui_engine.store.connected import MARKER, PATIENCE, Fetched
from schedtui_engine.store.contract import Conflict, Query
from schedtui_engine.store.format import Format, Mode
from schedtui_engine.store.sql.columns import Layout, layout_of
from schedtui_engine.store.sql.stale_wal import count_commit, set_aside_if_stale
from schedtui_engine.store.sql.state_file import create_state_file
from schedtui_engine.store.sql.store import Batch, SqlStore, batches
from schedtui_engine.store.summaries import Totals

if TYPE_CHECKING:
    from sqlalchemy import Connection

_SCHEMA_PATIENCE = 120  # Seconds to wait for another process's change of the schema.
_SMALLEST_DATABASE = 512  # Bytes. SQLite would take a file of one byte for an empty one, and overwrite it.
# The driver looks for an adapter for each of these, which takes longer than the write. SQLite stores NaN as NULL.
_QUICK_TO_BIND = {None: math.nan, False: 0, True: 1, **{word: word.value for word in (*Status, *Trigger)}}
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


class _Statements(NamedTuple):
    select: str
    delete: str
    update_in_place: str  # It matches only a record that keeps its steady positions.
    update: str
    insert: str


class SqliteStore(SqlStore):
    """Only a change of the schema uses SQLAlchemy, whose import takes as long as all the rest of a tick."""

    shared = False
    driver_errors = (sqlite3.Error, OSError, UnicodeError)
    parameter = "?"
    table_names = "SELECT name FROM sqlite_master"
    among = "id IN (SELECT value FROM json_each(?))"

    def __init__(self, path: Path, prefix: str, mode: Mode, clock: Clock | None) -> None:
        super().__init__(str(path), prefix, mode, clock)
        self._path = path
        self._inode = 0
        self._connection: sqlite3.Connection | None = None
        self._statements: dict[Layout, _Statements] = {}

    def _opened(self, access: str, timeout: float) -> sqlite3.Connection:
        uri = f"{self._path.as_uri()}?mode={access}"
        return sqlite3.connect(uri, timeout=timeout, uri=True, isolation_level=None, check_same_thread=False)

    def quoted(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def rows(self, sql: str, *values: object) -> Sequence[Any]:
        return self._cursor.execute(sql, values).fetchall()

    def _connect(self) -> Sequence[Any]:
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
        set_aside_if_stale(self._path.resolve())
        self._connection = self._opened("ro" if self.mode is Mode.READ else "rw", PATIENCE)
        self._cursor: sqlite3.Cursor = self._connection.cursor()
        self._tune(self._cursor)
        tables = {name.lower() for (name,) in self.rows(self.table_names)}
        if (self.prefix + Format.TABLE).lower() in tables:
            return self._fetch([MARKER]).answers[0]
        if tables and not self._prefixes():
            raise self._unusable("it is another program's database, and was left as it is. Name a new file.")
        return []

    def _tune(self, cursor: Any) -> None:
        # The cache is a limit, not an allocation. With the usual 2 MB, a large commit writes its pages many times.
        flush = "OFF" if self.mode is Mode.SCRATCH else "FULL"
        cursor.executescript(f"PRAGMA synchronous = {flush}; PRAGMA fullfsync = ON; PRAGMA cache_size = -8192")

    @contextmanager
    def changing_schema(self) -> Iterator["Connection"]:
        from sqlalchemy import NullPool, create_engine
        from sqlalchemy.exc import SQLAlchemyError

        self._use_wal()
        engine = create_engine("sqlite://", poolclass=NullPool, creator=lambda: self._opened("rw", _SCHEMA_PATIENCE))
        try:
            with engine.begin() as connection:
                self._tune(connection.connection.cursor())
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        except SQLAlchemyError as error:
            raise getattr(error, "orig", None) or sqlite3.Error(str(error)) from None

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
            return os.stat(self.label).st_ino != self._inode  # noqa: PTH116  # pathlib is slow for each call.
        except OSError:
            return True

    def close(self) -> None:
        with self._mutex:
            self._connected = False
            self._close_connection()

    def _disconnect(self) -> None:
        """The last writer to close moves the log into the file. A reader stays open, so a refused file is untouched."""
        with suppress(*self.driver_errors):
            if self._connection and Path(f"{self._path.resolve()}-wal").stat().st_size:
                with closing(self._opened("ro", PATIENCE)) as reader:
                    with suppress(sqlite3.Error):
                        reader.execute("PRAGMA schema_version")
                    self._close_connection()
        self._close_connection()

    def _close_connection(self) -> None:
        if self._connection:
            self._cursor.close()
            self._connection.close()
            self._connection = None

    def _id_list(self, ids: list[str]) -> object:
        return json.encode(ids).decode()

    def _fetch(self, queries: Sequence[Query[Any]]) -> Fetched:
        cursor, answers = self._cursor, []
        if len(queries) > 1:
            cursor.execute("BEGIN")
        for query in queries:
            if isinstance(query, Totals):
                sql, values = self._totals(query)
            else:
                source, values = self._source(query)
                sql = self._statements_of(layout_of(query.kind)).select + source
            answers.append(cursor.execute(sql, values).fetchall())
        if len(queries) > 1:
            cursor.execute("END")
        return Fetched(time.time(), "", answers)

    def _apply(self, changes: Changes) -> None:
        cursor = self._cursor
        cursor.execute("BEGIN IMMEDIATE")
        try:
            applied = all(map(self._write_batch, batches(changes, ordered=False)))
        except sqlite3.IntegrityError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY:
                raise
            applied = False
        if not applied:
            cursor.execute("ROLLBACK")
            raise Conflict
        count_commit(cursor)
        cursor.execute("COMMIT")

    def _write_batch(self, batch: Batch) -> bool:
        layout, deletes, updates, inserts = batch
        sql, run, written = self._statements_of(layout), self._cursor.executemany, 0
        if deletes:
            written += run(sql.delete, [(write.id, write.expected) for write in deletes]).rowcount
        if updates:
            values = [_bindable((*layout.values(write.record), write.expected)) for write in updates]
            # SQLite rewrites each index whose column is assigned, even its old value, which doubles a commit's pages.
            written += (updated := run(sql.update_in_place, values).rowcount)
            written += run(sql.update, values).rowcount if updated < len(updates) else 0
        if inserts:
            values = [layout.values(write.record) for write in inserts]
            # Only a row has the values that are slow to bind, and looking for them would hash each whole document.
            written += run(sql.insert, map(_bindable, values) if layout.kind is Row else values).rowcount
        return written == len(deletes) + len(updates) + len(inserts)

    def _statements_of(self, layout: Layout) -> _Statements:
        if layout not in self._statements:
            # In double quotes, SQLite would take the name of a missing column for a string.
            table, names = self.table(layout.kind.TABLE), [f"`{column.name}`" for column in layout.columns]
            id, version, *others = (f"{name} = ?{number}" for number, name in enumerate(names, 1))
            steady, moving = others[: layout.kind.STEADY], others[layout.kind.STEADY :]
            as_read = f"{id} AND {layout.version} = ?{len(names) + 1}"
            self._statements[layout] = _Statements(
                f"SELECT {', '.join(f'`{column.name}`' for column in layout.selected)} ",
                f"DELETE FROM {table} WHERE id = ? AND {layout.version} = ?",
                f"UPDATE {table} SET {', '.join([version, *moving])} WHERE {' AND '.join([as_read, *steady])}",
                f"UPDATE {table} SET {', '.join([version, *others])} WHERE {as_read}",
                f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})",
            )
        return self._statements[layout]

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


def _bindable(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(map(_QUICK_TO_BIND.get, values, values))


def _code(error: Exception) -> int:
    """SQLite's primary result code. Errors that Python's own module raises have none."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
