"""The store on PostgreSQL. It relies on no session, so a pooler may hand each transaction to another.

Where there is no pooler it prepares its writes, since parsing and planning one takes longer than making it.
"""

import re
import select
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import compress
from operator import ne
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

import psycopg
from msgspec import json
from psycopg import pq
from psycopg.adapt import Transformer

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
    from sqlalchemy import Connection

_CONFLICTS = ("23505", "40001", "40P01")  # Duplicate key, serialization failure, deadlock.
_STALE = "another schedtui process wrote first, which is harmless"  # The server's log shows this.
# Connection, resources, shutdown, I/O, a standby, an abandoned transaction, a lock time-out, a deadlock.
_PASSING = ("08", "53", "57", "58", "25006", "25P03", "55P03", "40")
_OTHER_SESSION = ("26000", "42P05")  # A prepared statement is missing, or is there already.
_MOST_PREPARED = 64
# libpq gives no code for a refused connection.
_REFUSED = re.compile(
    r"authentication failed|password|does not exist|no such (database|user)|pg_hba|certificate|not support SSL"
    r"|invalid|permission denied|not permitted|not allowed",
    re.IGNORECASE,
)
_CASTS = {int: "::bigint", float: "::float8", bool: "::boolean", dict: "::json"}
_NUL = re.compile(r"(?<!\\)((?:\\\\)*)\\u0000")
_OPTIONS = ("schema", *(option.keyword.decode() for option in pq.Conninfo.get_defaults()))
_SEARCH_PATH = re.compile(r"(?:-c\s*|--)search[_-]path=((?:\\.|\S)*)", re.IGNORECASE)  # In libpq's `options`.
_READ_COMMITTED = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"
# So a write uses the index of ids, whatever size the table had when it was planned, and locks rows in that order.
_BY_ID = "SET LOCAL enable_seqscan = off;SET LOCAL enable_bitmapscan = off"
_SET_SEARCH_PATH = "SELECT set_config('search_path', %s, true)"
_HANGING = (
    "SELECT pg_backend_pid(), ARRAY(SELECT coalesce(wait_event, 'running') FROM pg_stat_activity "
    "WHERE datname = current_database() AND state = 'active' AND query LIKE %s "
    "AND extract(epoch FROM now() - query_start) > %s)"
)
_SCHEMAS_WITH_A_STATE = (
    "SELECT nspname, pg_table_is_visible(c.oid) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
    "WHERE relname = %s AND relkind = 'r' ORDER BY 1"
)


class PostgresStore(SqlServerStore):
    driver_errors = (psycopg.Error, UnicodeError)
    table_names = "SELECT relname FROM pg_class WHERE relkind = 'r' AND pg_table_is_visible(oid)"
    among = "id = ANY(%s)"
    dialect = "postgresql+psycopg"
    quote_mark = '"'
    _may_ask_cluster = True
    _may_prepare = True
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
        return psycopg.connect(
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
        literals = Transformer(self._connection)
        return self._rows_of(self._settings + sql % tuple(literals.as_literal(value).decode() for value in values))

    @cached_property
    def _settings(self) -> str:
        path = f"{_SET_SEARCH_PATH % self._quoted_text(self._search_path)};" if self._search_path else ""
        return f"SET LOCAL lock_timeout = '{int(PATIENCE)}s';{path}"

    def _quoted_text(self, text: str) -> str:
        return pq.Escaping(self._connection.pgconn).escape_literal(text.encode()).decode()

    def _rows_of(self, message: str) -> Sequence[Any]:
        result, loader = _exchange(self._connection.pgconn, message), Transformer(self._connection)
        loader.set_pgresult(result)
        return loader.load_rows(0, result.ntuples, tuple)

    def _connect(self) -> Sequence[Any]:
        self._prepared: dict[str, str] = {}  # The name of each statement.
        if found := super()._connect():
            return found
        # If `options` were dropped, an earlier release kept its state in the role's usual schema.
        ((received,),) = self._rows_of("SHOW search_path")
        self._may_start_another = "schema" in self._address.options or received == self._search_path
        self._check_no_state_is_hidden(self.rows(_SCHEMAS_WITH_A_STATE, self.prefix + Format.TABLE))
        return []

    def _hanging_commits(self) -> list[str]:
        """The same round trip finds a pooler, which gives its clients a process id of its own making."""
        try:
            ((process, waits),) = self.rows(_HANGING, self._commit_tag + "%", int(PATIENCE))
        except psycopg.errors.InsufficientPrivilege:
            process, waits = None, []
        self._may_prepare &= process == self._connection.pgconn.backend_pid
        return list(waits)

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
        preparing, statements = [], []
        for batch in batches(changes):
            for sql, records in _statements(self.table(batch.layout.kind.TABLE), batch):
                values = self._quoted_text(_as_json(records)), len(records)
                if sql not in self._prepared and self._may_prepare and len(self._prepared) < _MOST_PREPARED:
                    self._prepared[sql] = name = f"schedtui_{digest(sql, 16)}"
                    preparing.append(f"PREPARE {name}(jsonb, int) AS {sql % {'records': '$1', 'count': '$2'}};")
                if sql in self._prepared:
                    statements.append(f"EXECUTE {self._prepared[sql]}({values[0]}, {values[1]})")
                else:
                    statements.append(sql % {"records": values[0], "count": values[1]})
        # Preparing comes first, so that it is done even if a write conflicts. A rollback does not undo it.
        opening = f"{self._commit_tag} {_READ_COMMITTED};{_BY_ID};{self._settings}{''.join(preparing)}"
        try:
            _exchange(self._connection.pgconn, opening + ";".join(statements))
        except psycopg.Error as error:
            if error.sqlstate in _CONFLICTS or _STALE in str(error).partition("\n")[0]:
                raise Conflict from None
            if error.sqlstate not in _OTHER_SESSION or not self._prepared:
                raise
            self._may_prepare, self._prepared = False, {}  # A pooler has passed for the server. Nothing was written.
            self._apply(changes)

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


def _exchange(connection: pq.abc.PGconn, message: str) -> pq.abc.PGresult:
    """Sends one message, which is one transaction, and returns its last result.

    A cursor of psycopg's has no read time-out, and takes longer than the server does over a small commit.
    """
    poll = select.poll()

    def wait(events: int) -> None:
        poll.register(connection.socket, events)
        if not poll.poll(PATIENCE * 1000):
            raise psycopg.OperationalError("the server does not answer")
        connection.consume_input()

    connection.send_query(message.encode())
    while connection.flush():
        wait(select.POLLIN | select.POLLOUT)
    last = error = None
    while True:
        try:
            while connection.is_busy():
                wait(select.POLLIN)
        except psycopg.OperationalError as lost:
            raise error or lost from None  # A server says why before it hangs up.
        if (result := connection.get_result()) is None:
            break
        if (last := result).status == pq.ExecStatus.FATAL_ERROR:
            error = error or psycopg.errors.error_from_result(result)
    if error:
        raise error
    assert last is not None
    return last


def _statements(table: str, batch: Batch) -> Iterator[tuple[str, Mapping[str, object]]]:
    """One for each kind of write, with its records by id. Quoting each value would cost five times as much as JSON."""
    layout = batch.layout
    if writes := batch.deletes:
        yield _all_or_none(f"DELETE FROM {table} t USING", layout.version), {w.id: (w.expected,) for w in writes}
    if writes := batch.updates:
        rows = [layout.values(write.record) for write in writes]
        # A statement takes longer for each column that it names.
        olds = [layout.values(write.before) for write in writes if write.before]
        differs = [column.name != "id" for column in layout.columns]
        if len(olds) == len(rows):
            differs = list(map(ne, zip(*rows, strict=True), zip(*olds, strict=True)))
        targets, values = _assignment(tuple(compress(layout.columns, differs)))
        sql = f"UPDATE {table} t SET ({targets}) = (SELECT {values} FROM (SELECT given->t.id OFFSET 0) n(r)) FROM"
        changed = {w.id: (*compress(row, differs), w.expected) for w, row in zip(writes, rows, strict=True)}
        yield _all_or_none(sql, layout.version), changed
    if writes := batch.inserts:
        targets, values = _assignment(layout.columns)
        sql = f"INSERT INTO {table} ({targets}) SELECT {values} FROM jsonb_each(%(records)s) n(id, r)"
        yield sql, {write.id: layout.values(write.record) for write in writes}


def _all_or_none(opening: str, version: str) -> str:
    """Completes a statement, which fails unless every record is as it was read. Each one's last value is that stamp.

    It joins nothing, since a join that was planned while the table was small would go on reading all of it.
    """
    unchanged = f't.id = ANY(ARRAY(SELECT jsonb_object_keys(given))) AND t."{version}" = (given->t.id->> -1)::bigint'
    sql = f"{opening} (SELECT %(records)s::jsonb) g(given) WHERE {unchanged}"
    verdict = f"CASE count(*) WHEN %(count)s THEN '1' ELSE '{_STALE}' END"
    return f"WITH done AS ({sql} RETURNING 1) SELECT ({verdict})::int FROM done"


def _as_json(records: object) -> str:
    """PostgreSQL's text cannot hold a NUL, so one in a typed column becomes the replacement character."""
    text = json.encode(records).decode()
    return _NUL.sub(r"\1\\ufffd", text) if r"\u0000" in text else text


@lru_cache
def _assignment(columns: tuple[SqlColumn, ...]) -> tuple[str, str]:
    """Their names, and their values in the JSON array `r`."""
    values = [f"(r->>{number}){_CASTS.get(column.type, '')}" for number, column in enumerate(columns)]
    return ",".join([f'"{column.name}"' for column in columns]), ",".join(values)
