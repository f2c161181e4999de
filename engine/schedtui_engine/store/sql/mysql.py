"""The store on MySQL and MariaDB."""

import os
import ssl
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

import pymysql
from pymysql.constants import CLIENT, CR, ER

from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import Changes, digest
from schedtui_engine.store.connected import PATIENCE, Fetched
from schedtui_engine.store.contract import Conflict, Query
from schedtui_engine.store.format import Format, Mode
from schedtui_engine.store.sql.columns import SqlColumn, layout_of
from schedtui_engine.store.sql.server import SqlServerStore
from schedtui_engine.store.sql.store import Batch, batches

if TYPE_CHECKING:
    from sqlalchemy import Connection, Table

_SESSION = "SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', autocommit = 1"
# The server ends a transaction whose client is silent for three seconds. Those who wait for its rows wait four, and so
# get them.
_BEGIN = [("SET wait_timeout = 3", 0), ("BEGIN", 0)]
_PACKET = 256 * 1024  # Characters of SQL, well below any server's limit.
_CONFLICTS = (ER.DUP_ENTRY, ER.LOCK_DEADLOCK, ER.CHECKREAD)
_PASSING = {
    *(CR.CR_CONNECTION_ERROR, CR.CR_CONN_HOST_ERROR, CR.CR_SERVER_GONE_ERROR, CR.CR_SERVER_LOST),
    *(ER.CON_COUNT_ERROR, ER.TOO_MANY_USER_CONNECTIONS, ER.SERVER_SHUTDOWN, ER.QUERY_INTERRUPTED),
    *(ER.DISK_FULL, ER.RECORD_FILE_FULL, ER.OUT_OF_RESOURCES, ER.LOCK_WAIT_TIMEOUT, ER.ERROR_DURING_COMMIT),
    *(ER.NET_READ_ERROR, ER.NET_READ_INTERRUPTED, ER.OPTION_PREVENTS_STATEMENT, ER.LOCK_DEADLOCK),
    *(1047, 1836, 1927, 4031),  # A cluster node that is not ready, a replica, a killed or an idle connection.
}
_OPTIONS = ("unix_socket", "ssl_mode", "ssl_ca", "ssl_cert", "ssl_key")
_SSL_MODES = ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")

Counted = tuple[str, int]  # A statement, and the number of rows that it must change.


class MysqlStore(SqlServerStore):
    # PyMySQL raises RuntimeError when a login needs the `cryptography` package and that is missing.
    driver_errors = (pymysql.Error, OSError, UnicodeError, RuntimeError)
    table_names = "SHOW TABLES"
    among = "id IN %s"
    dialect = "mysql+pymysql"
    quote_mark = "`"
    _has_identity = False

    @property
    def _database(self) -> str:
        return unquote(self._address.path[1:])

    def _dial(self, *, patient: bool) -> Any:
        address = self._address
        if not self._database:
            raise self._unusable("the URL names no database.")
        if "," in address.hosts:
            raise self._unusable("a MySQL URL names one host.")
        options, place, wait = address.options_among(_OPTIONS), urlsplit(f"//{address.hosts}"), int(PATIENCE)
        return pymysql.connect(
            host=place.hostname,
            port=place.port or 3306,
            user=address.user,
            database=self._database,
            unix_socket=options.get("unix_socket"),
            password=address.password.encode(),
            charset="utf8mb4",
            client_flag=CLIENT.MULTI_STATEMENTS | CLIENT.FOUND_ROWS,
            init_command=f"{_SESSION}, lock_wait_timeout = {wait}, innodb_lock_wait_timeout = {wait}",
            autocommit=None,
            connect_timeout=PATIENCE,
            read_timeout=None if patient else PATIENCE,
            write_timeout=PATIENCE,
            **self._tls(options),
        )

    def _tls(self, options: dict[str, str]) -> dict[str, Any]:
        """`ssl-mode` as the mysql client takes it, except that naming a CA is enough to check the host's name."""
        usual = "VERIFY_IDENTITY" if "ssl_ca" in options else "REQUIRED" if "ssl_cert" in options else "PREFERRED"
        if (given := self._address.ssl) is True:
            usual = usual.replace("PREFERRED", "REQUIRED")
        elif given is not None:
            usual = given or "DISABLED"
        mode = options.get("ssl_mode", usual).upper()
        if mode not in _SSL_MODES:
            raise self._unusable(f"ssl-mode must be one of {', '.join(_SSL_MODES)}.")
        if mode in ("DISABLED", "PREFERRED"):
            return {"ssl_disabled": mode == "DISABLED"}
        files = {name: options[f"ssl_{name}"] for name in ("ca", "cert", "key") if f"ssl_{name}" in options}
        try:
            context = ssl.create_default_context(cafile=files.get("ca"))
            if "cert" in files:
                context.load_cert_chain(files["cert"], files.get("key"))
        except OSError as error:
            raise self._unusable(f"its certificate files cannot be read ({error.strerror}).") from None
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # The certificates that MySQL makes for itself fail this.
        context.check_hostname = mode == "VERIFY_IDENTITY"
        context.verify_mode = ssl.CERT_NONE if mode == "REQUIRED" else ssl.CERT_REQUIRED
        return {"ssl": context}

    def _connect(self) -> Sequence[Any]:
        self._has_identity = False  # Format 1 has no such column, and the marker is yet to be read.
        return super()._connect()

    def _hanging_commits(self) -> list[str]:
        return [
            state
            for _, _, _, database, _, seconds, state, sql, *_ in self.rows("SHOW PROCESSLIST")
            if sql and sql.startswith(self._commit_tag) and database == self._database and seconds >= int(PATIENCE)
        ]

    def _accept(self) -> None:
        self._has_identity = not self._accepts_old_format
        if self.mode is Mode.UPGRADE and self._has_identity:
            from schedtui_engine.store.sql import schema

            with self.changing_schema() as connection:  # This user may not have been allowed to, until now.
                self.create_view(connection, schema.tables(self.prefix, "mysql")[Row])

    def _clock_and_identity(self) -> str:
        identity = f"(SELECT CAST(MAX(identity) AS SIGNED) FROM {self.table(Format.TABLE)})"
        return f"CONCAT_WS(' ', UNIX_TIMESTAMP(NOW(6)), {identity if self._has_identity else 'NULL'})"

    def _fetch(self, queries: Sequence[Query[Any]]) -> Fetched:
        """The identity is an odd number of eight digits in a FLOAT column.

        MySQL's own table ids change with every ALTER and OPTIMIZE, and differ on a replica. This number survives
        those, but a dump prints only six digits of a FLOAT, so a restore leaves it even. A writer then draws a new one.
        """
        found = super()._fetch(queries)
        if self.mode is Mode.READ or not found.identity or int(found.identity) % 2:
            return found
        drawn = 10_000_001 + 2 * (int.from_bytes(os.urandom(4)) % 3_000_000)
        sql = f"UPDATE {self.table(Format.TABLE)} SET identity = %s WHERE MOD(identity, 2) = 0"
        self.rows(sql, drawn)
        return super()._fetch(queries)

    def _id_list(self, ids: list[str]) -> object:
        return ids or [None]

    def _joined(self, *texts: str) -> str:
        """A longer type would make MySQL group by it on disk."""
        return f"CAST(CONCAT({', '.join(texts)}) AS CHAR(64) CHARSET ascii)"

    def _as_text(self, sql: str) -> str:
        """Bytes have no collation, so tables that were converted to different ones can still share a UNION."""
        return f"CAST({_utf8(sql)} AS BINARY)"

    def _as_array(self, table: str, columns: Sequence[SqlColumn]) -> str:
        values = ((f"{table}.`{name}`", type in (int, float, bool)) for name, type, _ in columns)
        return f"JSON_ARRAY({', '.join(sql if is_number else _utf8(sql) for sql, is_number in values)})"

    def _ledger_part(self, parts: list[tuple[str, str]]) -> str:
        found = " UNION ALL ".join(f"(SELECT {heading}, id {source})" for heading, source in parts)
        row = self._as_text(self._as_array("t", layout_of(Row).selected))
        return f"SELECT n, place, {row} FROM ({found}) k STRAIGHT_JOIN {self.table(Row.TABLE)} t ON t.id = k.id"

    def _apply(self, changes: Changes) -> None:
        cursor = self._connection.cursor()
        # All the text is made first, so that the server never takes a busy client for a silent one.
        statements = [statement for batch in batches(changes) for statement in self._statements(cursor, batch)]
        alone = len(changes) == 1
        try:
            applied = all(
                self._run(cursor, packet) for packet in _packets(statements if alone else _BEGIN + statements)
            )
        except pymysql.Error as error:
            if _code(error) not in _CONFLICTS:
                raise
            applied = False
        if not alone:
            self._run(cursor, [("COMMIT" if applied else "ROLLBACK", 0), ("SET wait_timeout = DEFAULT", 0)])
        if not applied:
            raise Conflict

    def _run(self, cursor: Any, statements: list[Counted]) -> bool:
        """Takes one round trip, and says whether each statement changed as many rows as it should."""
        cursor.execute(self._commit_tag + ";".join(sql for sql, _ in statements))
        counts = [cursor.rowcount]
        while cursor.nextset():
            counts.append(cursor.rowcount)
        return counts == [count for _, count in statements]

    def _statements(self, cursor: Any, batch: Batch) -> Iterator[Counted]:
        layout = batch.layout
        table, names = self.table(layout.kind.TABLE), [f"`{column.name}`" for column in layout.columns]
        for first in range(0, len(batch.deletes), 500):
            keys = [(write.id, write.expected) for write in batch.deletes[first : first + 500]]
            # Only the form with a join takes a hint. Without one, MySQL may scan a small table and lock all of it.
            sql = f"DELETE t FROM {table} t FORCE INDEX (PRIMARY) WHERE id IN %s AND (id, `{layout.version}`) IN %s"
            yield cursor.mogrify(sql, ([id for id, _ in keys], keys)), len(keys)
        table = cursor.mogrify(table, ())
        for write in batch.updates:
            id, *values = _literals(cursor, layout.values(write.record))
            assignments = ",".join(map("=".join, zip(names[1:], values, strict=True)))
            yield f"UPDATE {table} SET {assignments} WHERE id = {id} AND `{layout.version}` = {write.expected}", 1
        new = (",".join(_literals(cursor, layout.values(write.record))) for write in batch.inserts)
        for rows in _packets((f"({row})", 1) for row in new):
            yield f"INSERT INTO {table} ({','.join(names)}) VALUES {','.join(row for row, _ in rows)}", len(rows)

    @contextmanager
    def changing_schema(self) -> Iterator["Connection"]:
        lock = "schedtui-" + digest(f"{self._address.path[1:]} {self.prefix}")
        with self._patient_transaction() as connection:  # The lock ends with the connection.
            if not connection.exec_driver_sql("SELECT GET_LOCK(%s, 60)", (lock,)).scalar():
                raise self._unavailable("another process is still changing its tables")
            connection.exec_driver_sql("SET lock_wait_timeout = 10")  # Others queue behind us, as during a dump.
            yield connection

    def create_view(self, connection: "Connection", ledger: "Table") -> None:
        """Views take a privilege of their own. schedtui itself never reads this one, so it goes on without."""
        from sqlalchemy.exc import DBAPIError

        try:
            super().create_view(connection, ledger)
        except DBAPIError as error:
            if _code(error.orig) != ER.TABLEACCESS_DENIED_ERROR:
                raise

    def _is_missing_table(self, error: Exception) -> bool:
        return _code(error) == ER.NO_SUCH_TABLE

    def _explain(self, error: Exception) -> StoreError:
        cause = self._address.masked(str(error.args[-1] if error.args else error))
        untrusted = isinstance(getattr(error, "original_exception", error), ssl.SSLCertVerificationError)
        passing = _code(error) in _PASSING or isinstance(error, pymysql.InterfaceError | OSError)
        return self._unavailable(cause) if passing and not untrusted else self._unusable(cause)

    def _inspect(self) -> list[str]:
        warnings = []
        if self.rows("SELECT @@innodb_flush_log_at_trx_commit")[0][0] in (0, 2):
            warnings.append(
                "MySQL does not flush each commit, so after a power cut a slot can run twice. "
                "Set innodb_flush_log_at_trx_commit to 1."
            )
        named = "SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = %s"
        if not self.rows(named, view := self.prefix + "runs"):
            warnings.append(f"The view {view} is missing. Grant CREATE VIEW, and run `schedtui upgrade` to make it.")
        return warnings


def _literals(cursor: Any, values: tuple[Any, ...]) -> list[str]:
    """Most values are empty or small numbers, and the driver takes a microsecond to quote each."""
    quote = cursor.connection.escape
    return [
        "NULL" if value is None else "''" if value == "" else str(value) if isinstance(value, int) else quote(value)
        for value in values
    ]


def _packets(statements: Iterable[Counted]) -> Iterator[list[Counted]]:
    packet: list[Counted] = []
    size = 0
    for statement in statements:
        if packet and size + len(statement[0]) > _PACKET:
            yield packet
            packet, size = [], 0
        packet.append(statement)
        size += len(statement[0])
    if packet:
        yield packet


def _utf8(sql: str) -> str:
    return f"CONVERT({sql} USING utf8mb4)"


def _code(error: object) -> object:
    return error.args[0] if isinstance(error, pymysql.Error) and error.args else None
