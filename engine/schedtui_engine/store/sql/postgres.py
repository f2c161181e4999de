"""The store on PostgreSQL. It keeps nothing in the session, so a pooler may hand each transaction to another."""

import re
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import compress
from operator import ne
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, unquote

import psycopg
from msgspec import json

from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import Changes, digest
from schedtui_engine.store.connected import PATIENCE, Fetched
from schedtui_engine.store.contract import Conflict, Query
from schedtui_engine.store.format import Format, Mode
from schedtui_engine.store.sql.columns import SqlColumn, layout_of
from schedtui_engine.store.sql.server import SqlServerStore
from schedtui_engine.store.sql.store import Batch, Statement, batches

if TYPE_CHECKING:
    from sqlalchemy import Connection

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
_AS_READ = SqlColumn("id", str), SqlColumn("expected", int)
_NUL = re.compile(r"(?<!\\)((?:\\\\)*)\\u0000")
_OPTIONS = ("schema", *(option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()))
_SEARCH_PATH = re.compile(r"(?:-c\s*|--)search[_-]path=((?:\\.|\S)*)", re.IGNORECASE)  # In libpq's `options`.
_READ_COMMITTED = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"
_SET_SEARCH_PATH = "SELECT set_config('search_path', %s, true)"
_HANGING = (
    "SELECT coalesce(wait_event, 'running') FROM pg_stat_activity WHERE datname = current_database() "
    "AND state = 'active' AND query LIKE %s AND extract(epoch FROM now() - query_start) > %s"
)
_SCHEMAS_WITH_A_STATE = (
    "SELECT nspname, pg_table_is_visible(c.oid) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
    "WHERE relname = %s AND relkind = 'r' ORDER BY 1"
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
    driver_errors = (psycopg.Error, UnicodeError)
    table_names = "SELECT relname FROM pg_class WHERE relkind = 'r' AND pg_table_is_visible(oid)"
    among = "id = ANY(%s)"
    dialect = "postgresql+psycopg"
    quote_mark = '"'
    _may_ask_cluster = True
    _may_start_another = False  # Whether a state may be made here although another schema has one.

    def _dial(self, *, patient: bool) -> psycopg.Connection[Any]:
        address = self._address
        places = [re.fullmatch(r"\[?(.*?)\]?(?::(\d*))?", each) for each in address.hosts.split(",")]
        options: dict[str, Any] = {
            "host": ",".join(unquote(place[1]) for place in places if place),
            "port": ",".join(place[2] or "" for place in places if place),
            "dbname": unquote(address.path[1:]),
            "sslmode": {True: "require", False: "disable", None: ""}.get(address.ssl, address.ssl),  # type: ignore[arg-type]
            "target_session_attrs": "read-write" if len(places) > 1 and self.mode is not Mode.READ else "",
            "fallback_application_name": "schedtui",
            "connect_timeout": str(int(PATIENCE)),
            **address.options_among(_OPTIONS),
            "client_encoding": "utf8",
        }
        return (psycopg.Connection if patient else _ImpatientConnection).connect(
            user=address.user or None,
            password=address.password or None,
            autocommit=not patient,
            prepare_threshold=None,
            cursor_factory=psycopg.ClientCursor,
            **{name: value for name, value in options.items() if value.strip(",") and name != "schema"},
        )

    @cached_property
    def _search_path(self) -> str:
        """The search path that the URL names.

        Each transaction sets it, since a pooler may drop `options` without a word.
        """
        options = self._address.options_among(_OPTIONS)
        if schema := options.get("schema"):
            return _identifier(schema)
        paths = _SEARCH_PATH.findall(options.get("options", ""))
        return re.sub(r"\\(.)", r"\1", paths[-1]) if paths else ""

    def rows(self, sql: str, *values: object) -> Sequence[Any]:
        return self._send("", [(sql, values)])

    def _send(self, opening: str, statements: list[Statement]) -> Sequence[Any]:
        """One message, which is one transaction."""
        settings: list[Statement] = [(f"{opening}SET LOCAL lock_timeout = '{int(PATIENCE)}s'", ())]
        if self._search_path:
            settings.append((_SET_SEARCH_PATH, (self._search_path,)))
        statements = settings + statements
        sql = ";".join(sql for sql, _ in statements)
        return super().rows(sql, *(value for _, values in statements for value in values))

    def _connect(self) -> Sequence[Any]:
        if found := super()._connect():
            return found
        # If `options` were dropped, an earlier release kept its state in the role's usual schema.
        ((received,),) = super().rows("SHOW search_path")
        self._may_start_another = "schema" in self._address.options or received == self._search_path
        self._check_no_state_is_hidden(self.rows(_SCHEMAS_WITH_A_STATE, self.prefix + Format.TABLE))
        return []

    def _hanging_commits(self) -> list[str]:
        try:
            return [wait for (wait,) in self.rows(_HANGING, self._commit_tag + "%", int(PATIENCE))]
        except psycopg.errors.InsufficientPrivilege:
            return []

    def _fetch(self, queries: Sequence[Query[Any]]) -> Fetched:
        try:
            return super()._fetch(queries)
        except psycopg.errors.InsufficientPrivilege as error:
            if "pg_control_system" not in str(error):
                raise
        self._may_ask_cluster = False
        return super()._fetch(queries)

    def _clock_and_identity(self) -> str:
        """A restore makes each table anew, with a new number. Another cluster may happen to give it the same one."""
        table = f"(SELECT tableoid FROM {self.table(Format.TABLE)} LIMIT 1)"
        cluster = "(pg_control_system()).system_identifier" if self._may_ask_cluster else "NULL"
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
        try:
            self._send(f"{self._commit_tag} {_READ_COMMITTED};", statements)
        except psycopg.Error as error:
            if error.sqlstate in _CONFLICTS or _STALE in str(error).partition("\n")[0]:
                raise Conflict from None
            raise

    def _statements(self, batch: Batch) -> Iterator[Statement]:
        """One for each kind of write, with the records as JSON. Quoting each value would cost five times as much."""
        layout = batch.layout
        table = self.table(layout.kind.TABLE)

        def all_of(count: int, sql: str) -> str:
            verdict = f"CASE count(*) WHEN {count} THEN '1' ELSE '{_STALE}' END"
            unchanged = f'WHERE t.id = n.id AND t."{layout.version}" = n.expected'
            return f"WITH done AS ({sql} {unchanged} RETURNING 1) SELECT ({verdict})::int FROM done"

        if writes := batch.deletes:
            given, keys = _recordset(_AS_READ, [(write.id, write.expected) for write in writes])
            yield all_of(len(writes), f"DELETE FROM {table} t USING {given}"), keys
        if writes := batch.updates:
            rows = [layout.values(write.record) for write in writes]
            # The server parses and plans each statement anew, which takes longer for each column that it names.
            olds = [layout.values(write.before) for write in writes if write.before]
            differs = [column.name != "id" for column in layout.columns]
            if len(olds) == len(rows):
                differs = list(map(ne, zip(*rows, strict=True), zip(*olds, strict=True)))
            columns = tuple(compress(layout.columns, differs))
            changed = [(w.id, w.expected, *compress(row, differs)) for w, row in zip(writes, rows, strict=True)]
            (given, records), (targets, values) = _recordset(_AS_READ + columns, changed), _assignment(columns)
            yield all_of(len(writes), f"UPDATE {table} t SET ({targets}) = ROW({values}) FROM {given}"), records
        if writes := batch.inserts:
            given, records = _recordset(layout.columns, [layout.values(write.record) for write in writes])
            targets, values = _assignment(layout.columns)
            yield f"INSERT INTO {table} ({targets}) SELECT {values} FROM {given}", records

    @contextmanager
    def changing_schema(self) -> Iterator["Connection"]:
        with self._patient_transaction() as connection:
            run = connection.exec_driver_sql
            run(f"{_READ_COMMITTED}; SET LOCAL statement_timeout = 0")
            run("SET LOCAL idle_in_transaction_session_timeout = '30s'")
            run("SELECT pg_advisory_xact_lock(%s)", (int(digest(self.prefix), 16),))
            run("SET LOCAL lock_timeout = '10s'")  # Others queue behind us, as during a dump.
            if self._search_path:
                run(_SET_SEARCH_PATH, (self._search_path,))
            for schema, visible in self._schemas(connection):
                if visible:  # New tables belong beside the marker, and not in the role's own schema.
                    run(_SET_SEARCH_PATH, (_identifier(schema),))
            yield connection

    def _check_before_creating(self, connection: "Connection") -> None:
        self._check_no_state_is_hidden(self._schemas(connection))
        encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise self._unusable(f"its encoding, {encoding}, cannot hold all that tasks print. Use a UTF8 database.")

    def _check_no_state_is_hidden(self, schemas: Sequence[Any]) -> None:
        """A role with another search path would start a second ledger, and each slot would run twice."""
        hidden = [schema for schema, visible in schemas if not visible]
        if hidden and not self._may_start_another:
            raise self._unusable(
                f"it is in the schema {hidden[0]}, which this role does not search or may not use. Add "
                f"?schema={quote(hidden[0])} to the URL. For a separate state, name another schema there, "
                "or set another prefix."
            )

    def _schemas(self, connection: "Connection") -> Sequence[Any]:
        return connection.exec_driver_sql(_SCHEMAS_WITH_A_STATE, (self.prefix + Format.TABLE,)).all()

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
        warnings = [
            f"PostgreSQL has {setting} off, so after a power cut a slot can run twice. Turn it on."
            for setting in ("fsync", "synchronous_commit")
            if self.rows("SELECT current_setting(%s)", setting)[0][0] == "off"
        ]
        schemas = [schema for schema, _ in self.rows(_SCHEMAS_WITH_A_STATE, self.prefix + Format.TABLE)]
        if len(schemas) > 1 and not self._search_path:
            warnings.append(
                f"The schemas {' and '.join(schemas)} each hold a state with this prefix. If they serve one schedule, "
                "each slot runs twice. Name the right one in the URL, with ?schema=NAME."
            )
        return warnings


def _identifier(name: str) -> str:
    return psycopg.sql.Identifier(name).as_string()


def _recordset(columns: Sequence[SqlColumn], rows: Sequence[Sequence[object]]) -> Statement:
    """A table `n`. PostgreSQL's text cannot hold a NUL, so one in a typed column becomes the replacement character."""
    names = [column.name for column in columns]
    types = ", ".join([f'"{name}" {_TYPES.get(type, "text")}' for name, type, _ in columns])
    text = json.encode([dict(zip(names, row, strict=True)) for row in rows]).decode()
    # Without the limit the planner expects 100 records, and may read a whole table to find one.
    sql = f"(SELECT * FROM json_to_recordset(%s) n({types}) LIMIT {len(rows)}) n"
    return sql, (_NUL.sub(r"\1\\ufffd", text) if r"\u0000" in text else text,)


def _assignment(columns: Sequence[SqlColumn]) -> tuple[str, str]:
    """Their names, and their values in `n`."""
    values = [f'n."{name}"' + ("::json" if type is dict else "") for name, type, _ in columns]
    return ", ".join([f'"{column.name}"' for column in columns]), ", ".join(values)
