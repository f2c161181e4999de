"""The store on PostgreSQL. It keeps nothing in the session, so a pooler may hand each transaction to another."""

import re
import time
from collections.abc import Generator
from typing import Any, TypeVar

import psycopg

from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.record import Changes, digest
from schedtui_engine.store.connected import PATIENCE
from schedtui_engine.store.contract import Conflict
from schedtui_engine.store.sql.server import ABANDONED_AFTER, SqlServerStore
from schedtui_engine.store.sql.statements import Syntax

T = TypeVar("T")

_CONFLICTS = ("23505", "40001", "40P01")  # Duplicate key, serialization failure, deadlock.
# Connection, resources, shutdown, I/O, a standby, an abandoned transaction, a lock time-out.
_PASSING = ("08", "53", "57", "58", "25006", "25P03", "55P03")
# libpq gives no code for a refused connection.
_REFUSED = re.compile(
    r"authentication failed|password|does not exist|no such (database|user)|pg_hba|certificate|not support SSL"
    r"|invalid|permission denied|not permitted|not allowed",
    re.IGNORECASE,
)


class _Connection(psycopg.Connection[Any]):
    """psycopg has no read time-out, but wakes its waits ten times a second."""

    def wait(self, gen: Generator[Any, Any, T], *arguments: Any, **options: Any) -> T:
        return super().wait(_with_patience(gen), *arguments, **options)


def _with_patience(steps: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
    heard_at = time.monotonic()
    try:
        wanted = next(steps)
        while True:
            if ready := (yield wanted):
                heard_at = time.monotonic()
            elif time.monotonic() - heard_at > PATIENCE:
                raise psycopg.OperationalError("the server does not answer")
            wanted = steps.send(ready)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]


class PostgresStore(SqlServerStore):
    driver_errors = (psycopg.Error, UnicodeError)
    syntax = Syntax(paramstyle="format", quote='"', among="id = ANY(:ids)", arm="({})")
    begin = (
        "BEGIN ISOLATION LEVEL READ COMMITTED",
        f"SET LOCAL idle_in_transaction_session_timeout = {ABANDONED_AFTER * 1000}",
    )

    def _dial(self) -> Any:
        address = self._address
        parts = {"host": address.host, "port": address.port, "user": address.user, "dbname": address.database}
        options: dict[str, Any] = {
            **{name: value for name, value in parts.items() if value},
            "fallback_application_name": "schedtui",
            "connect_timeout": int(PATIENCE),
            **address.options,
            "password": address.password or None,
            "client_encoding": "utf8",
        }
        target = psycopg.conninfo.make_conninfo(**options)
        return _Connection.connect(target, autocommit=True, cursor_factory=psycopg.ClientCursor, prepare_threshold=None)

    def _clock_and_identity(self) -> str:
        """A restore makes each table anew, with a new number. Another cluster may happen to give it the same one."""
        table = f"(SELECT tableoid FROM {self._quoted('format')} LIMIT 1)"
        cluster = "(pg_control_system()).system_identifier"
        return f"concat(extract(epoch FROM clock_timestamp()), ' ', {cluster}, '-', {table})"

    def _id_list(self, ids: list[str]) -> object:
        return ids

    def _create(self, marker: Changes) -> None:
        from schedtui_engine.store.sql.schema import definitions

        encoding = self._connection.info.parameter_status("server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise self._unusable(f"its encoding, {encoding}, cannot hold all that tasks print. Use a UTF8 database.")
        schema = list(definitions("postgresql", self.prefix))
        # IF NOT EXISTS is not safe without the lock.
        self._run([*self.begin, f"SELECT pg_advisory_xact_lock({int(digest(self.prefix), 16)})", "SAVEPOINT look"])
        if self._marker():
            self._run(["ROLLBACK"])
            raise Conflict
        inserts = [self._cursor.mogrify(*self._statement(write)) for write in marker]
        self._run(["ROLLBACK TO look", *schema, *inserts, "COMMIT"])

    def _is_conflict(self, error: Exception) -> bool:
        return getattr(error, "sqlstate", None) in _CONFLICTS

    def _is_missing_table(self, error: Exception) -> bool:
        return isinstance(error, psycopg.errors.UndefinedTable)

    def _explain(self, error: Exception) -> StoreError:
        cause = self._address.masked(str(error).partition("\n")[0].removeprefix("connection failed: "))
        if code := getattr(error, "sqlstate", None):
            passing = code.startswith(_PASSING)
        else:
            passing = isinstance(error, psycopg.OperationalError) and not _REFUSED.search(str(error))
        return self._unavailable(cause) if passing else self._unusable(cause)

    def _inspect(self) -> list[str]:
        return [
            f"PostgreSQL has {setting} off, so after a power cut a slot can run twice. Turn it on."
            for setting in ("fsync", "synchronous_commit")
            if self._value("SELECT current_setting(%s)", setting) == "off"
        ]
