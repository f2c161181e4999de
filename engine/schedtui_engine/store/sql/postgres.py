"""The store on PostgreSQL. It keeps nothing in the session, so a pooler may hand each transaction to another."""

import re
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import unquote

import psycopg
from msgspec import json
from msgspec.structs import replace
from sqlalchemy import Connection, Engine, event, func, make_url, select, text
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import Changes, digest
from schedtui_engine.store.connected import PATIENCE
from schedtui_engine.store.contract import Conflict
from schedtui_engine.store.format import Format, Mode
from schedtui_engine.store.sql.columns import SqlColumn, layout_of
from schedtui_engine.store.sql.server import SqlServerStore, engine_for
from schedtui_engine.store.sql.store import Batch, Statement, batches

T = TypeVar("T")

_CONFLICTS = ("23505", "40001", "40P01")  # Duplicate key, serialization failure, deadlock.
_STALE = "another schedtui process wrote first, which is harmless"  # The server's log shows this.
# Connection, resources, shutdown, I/O, a standby, an abandoned transaction, a lock time-out, a deadlock.
_PASSING = ("08", "53", "57", "58", "25006", "25P03", "55P03", "40")
# libpq gives no code for a refused connection.
_REFUSED = re.compile(
    r"authentication failed|password|does not exist|no such (database|user)|pg_hba|certificate|not support SSL"
    r"|invalid|permission denied|not permitted|not allowed",
    re.IGNORECASE,
)
_TYPES = {int: "bigint", float: "float8", bool: "boolean"}
_NUL = re.compile(r"(?<!\\)((?:\\\\)*)\\u0000")
_SCHEMAS_WITH_A_STATE = text(
    "SELECT nspname, pg_table_is_visible(c.oid) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
    "WHERE relname = :name AND relkind = 'r' ORDER BY 1"
)


class _ImpatientConnection(psycopg.Connection[Any]):
    """psycopg has no read time-out, but wakes its waits ten times a second."""

    def wait(self, gen: Generator[Any, Any, T], *arguments: Any, **options: Any) -> T:
        return super().wait(_with_time_out(gen), *arguments, **options)


def _with_time_out(steps: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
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
    driver_errors = (SQLAlchemyError, psycopg.Error, UnicodeError)
    among = "id = ANY(%s)"

    def _make_engine(self, *, patient: bool) -> Engine:
        # SQLAlchemy takes several hosts, or a socket's folder, only as options.
        places = [re.fullmatch(r"\[?(.*?)\]?(?::(\d*))?", each) for each in self._address.hosts.split(",")]
        options = {
            "host": ",".join(unquote(place[1]) for place in places if place),
            "port": ",".join(place[2] or "" for place in places if place),
            "target_session_attrs": "read-write" if len(places) > 1 and self.mode is not Mode.READ else "",
            "fallback_application_name": "schedtui",
            "connect_timeout": str(int(PATIENCE)),
            **self._address.options,
            "client_encoding": "utf8",
        }
        options = {name: value for name, value in options.items() if value.strip(",")}
        port = options.pop("port", None)
        url = make_url(replace(self._address, scheme="postgresql+psycopg", hosts="", options=options).url)
        url = url.set(database=unquote(self._address.path[1:]))
        engine = engine_for(url, port=port, prepare_threshold=None, cursor_factory=psycopg.ClientCursor)
        if not patient:
            event.listen(
                engine,
                "do_connect",
                lambda _, __, words, named: _ImpatientConnection.connect(*words, autocommit=True, **named),
            )
        return engine

    def _connect(self) -> Sequence[Any]:
        if found := super()._connect():
            return found
        self._check_no_state_is_hidden(self._connection)
        return []

    def _clock_and_identity(self) -> str:
        """A restore makes each table anew, with a new number. Another cluster may happen to give it the same one."""
        table = f"(SELECT tableoid FROM {self.table(Format.TABLE)} LIMIT 1)"
        cluster = "(pg_control_system()).system_identifier"
        return f"concat(extract(epoch FROM clock_timestamp()), ' ', {cluster}, '-', {table})"

    def _id_list(self, ids: list[str]) -> object:
        return ids

    def _as_text(self, sql: str) -> str:
        return sql

    def _as_array(self, table: str, columns: Sequence[SqlColumn]) -> str:
        values = (f'{table}."{name}"' + ("::text" if type is dict else "") for name, type, _ in columns)
        return f"json_build_array({', '.join(values)})::text"

    def _ledger_part(self, parts: list[tuple[str, str]]) -> str:
        found = " UNION ALL ".join(f"(SELECT {heading}, t {source})" for heading, source in parts)
        return f"SELECT n, place, {self._as_array('(t)', layout_of(Row).selected)} FROM ({found}) k"

    def _apply(self, changes: Changes) -> None:
        """The statements of one message share a transaction, so no lock is ever held while the server waits for us."""
        statements = [statement for batch in batches(changes) for statement in self._statements(batch)]
        sql = ";".join(["SET TRANSACTION ISOLATION LEVEL READ COMMITTED", *(sql for sql, _ in statements)])
        try:
            self._connection.exec_driver_sql(sql, tuple(value for _, values in statements for value in values))
        except DBAPIError as error:
            if _code(error) in _CONFLICTS or _STALE in str(error.orig).partition("\n")[0]:
                raise Conflict from None
            raise

    def _statements(self, batch: Batch) -> Iterator[Statement]:
        """One for each kind of write, with the records as JSON. Quoting each value would cost five times as much."""
        layout = batch.layout
        table, names = self.table(layout.kind.TABLE), [column.name for column in layout.columns]
        types = ", ".join(f'"{name}" {_TYPES.get(type, "text")}' for name, type, _ in layout.columns)
        targets = ", ".join(f'"{name}"' for name in names)
        values = ", ".join(f'n."{name}"' + ("::json" if type is dict else "") for name, type, _ in layout.columns)
        unchanged = f'WHERE t.id = n.id AND t."{layout.version}" = n.expected'

        def given(types: str, count: int) -> str:
            # Without the limit the planner expects 100 records, and may read a whole table to find one.
            return f"(SELECT * FROM json_to_recordset(%s) n({types}) LIMIT {count}) n"

        def all_of(count: int, sql: str) -> str:
            verdict = f"CASE count(*) WHEN {count} THEN '1' ELSE '{_STALE}' END"
            return f"WITH done AS ({sql} {unchanged} RETURNING 1) SELECT ({verdict})::int FROM done"

        if count := len(batch.deletes):
            keys = [{"id": write.id, "expected": write.expected} for write in batch.deletes]
            yield all_of(count, f"DELETE FROM {table} t USING {given('id text, expected bigint', count)}"), _json(keys)
        if count := len(batch.updates):
            records = [
                dict(zip(names, layout.values(w.record), strict=True), expected=w.expected) for w in batch.updates
            ]
            sql = f"UPDATE {table} t SET ({targets}) = ({values}) FROM {given(types + ', expected bigint', count)}"
            yield all_of(count, sql), _json(records)
        if count := len(batch.inserts):
            records = [dict(zip(names, layout.values(write.record), strict=True)) for write in batch.inserts]
            yield f"INSERT INTO {table} ({targets}) SELECT {values} FROM {given(types, count)}", _json(records)

    @contextmanager
    def changing_schema(self) -> Iterator[Connection]:
        with self._make_engine(patient=True).begin() as connection:
            connection.exec_driver_sql(
                "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0"
            )
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '30s'")
            connection.execute(select(func.pg_advisory_xact_lock(int(digest(self.prefix), 16))))
            connection.exec_driver_sql("SET LOCAL lock_timeout = '10s'")  # Others queue behind us, as during a dump.
            for schema, visible in self._schemas(connection):
                if visible:  # New tables belong beside the marker, and not in the role's own schema.
                    path = connection.dialect.identifier_preparer.quote_identifier(schema).replace("%%", "%")
                    connection.execute(select(func.set_config("search_path", path, True)))
            yield connection

    def _check_before_creating(self, connection: Connection) -> None:
        self._check_no_state_is_hidden(connection)
        encoding = connection.scalar(select(func.current_setting("server_encoding")))
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise self._unusable(f"its encoding, {encoding}, cannot hold all that tasks print. Use a UTF8 database.")

    def _check_no_state_is_hidden(self, connection: Connection) -> None:
        """A role with another search path would start a second ledger, and each slot would run twice."""
        hidden = [schema for schema, visible in self._schemas(connection) if not visible]
        if hidden and "search_path" not in self._address.options.get("options", ""):
            raise self._unusable(
                f"it is in the schema {hidden[0]}, which this role does not search or may not use. Add "
                f"?options=-csearch_path%3D{hidden[0]} to the URL. For a separate state, name another schema there, "
                "or set another prefix."
            )

    def _schemas(self, connection: Connection) -> Sequence[Any]:
        return connection.execute(_SCHEMAS_WITH_A_STATE, {"name": self.prefix + Format.TABLE}).all()

    def _is_missing_table(self, error: DBAPIError) -> bool:
        return isinstance(error.orig, psycopg.errors.UndefinedTable)

    def _explain(self, error: Exception) -> StoreError:
        original = getattr(error, "orig", error)
        cause = self._address.masked(str(original).partition("\n")[0].removeprefix("connection failed: "))
        if code := _code(error):
            passing = code.startswith(_PASSING)
        else:
            passing = isinstance(original, psycopg.OperationalError) and not _REFUSED.search(str(original))
        return self._unavailable(cause) if passing else self._unusable(cause)

    def _inspect(self) -> list[str]:
        warnings = [
            f"PostgreSQL has {setting} off, so after a power cut a slot can run twice. Turn it on."
            for setting in ("fsync", "synchronous_commit")
            if self.rows("SELECT current_setting(%s)", setting)[0][0] == "off"
        ]
        schemas = [schema for schema, _ in self._schemas(self._connection)]
        if len(schemas) > 1 and "search_path" not in self._address.options.get("options", ""):
            warnings.append(
                f"The schemas {' and '.join(schemas)} each hold a state with this prefix. If they serve one schedule, "
                "each slot runs twice. Name the right one in the URL, with ?options=-csearch_path%3DNAME."
            )
        return warnings


def _json(records: object) -> tuple[str]:
    """PostgreSQL's text cannot hold a NUL, so one in a typed column becomes the replacement character."""
    text = json.encode(records).decode()
    return (_NUL.sub(r"\1\\ufffd", text) if r"\u0000" in text else text,)


def _code(error: Exception) -> str | None:
    return getattr(getattr(error, "orig", error), "sqlstate", None)
