"""What PostgreSQL and MySQL share: a read is one statement, so it takes one round trip and sees one state."""

from abc import abstractmethod
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import URL, Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from schedtui_engine.base.clock import Clock
from schedtui_engine.model.ledger import Row
from schedtui_engine.store.address import Address
from schedtui_engine.store.connected import MARKER, Fetched, decoder
from schedtui_engine.store.contract import Query, Scan
from schedtui_engine.store.format import Mode
from schedtui_engine.store.sql.columns import SqlColumn, layout_of
from schedtui_engine.store.sql.store import TOTAL_COLUMNS, SqlStore, Statement
from schedtui_engine.store.summaries import Outline, Totals


class SqlServerStore(SqlStore):
    """Each part of a read gives the number of its query, a position, and one text that holds the record."""

    shared = True
    parameter = "%s"

    def __init__(self, address: Address, prefix: str, mode: Mode, clock: Clock | None) -> None:
        super().__init__(address.label, prefix, mode, clock)
        self._address = address
        self._engine: Engine | None = None
        self._connection: Any = None

    @abstractmethod
    def _make_engine(self, *, patient: bool) -> Engine:
        """A `patient` engine waits as long as a change of schema takes."""

    @abstractmethod
    def _clock_and_identity(self) -> str:
        """SQL for one text: the seconds since 1970, a space, and the identity."""

    @abstractmethod
    def _as_text(self, sql: str) -> str:
        """SQL for the same text, in a type that every part of a UNION can have."""

    @abstractmethod
    def _as_array(self, table: str, columns: Sequence[SqlColumn]) -> str:
        """SQL for the columns as a JSON array."""

    @abstractmethod
    def _ledger_part(self, parts: list[tuple[str, str]]) -> str:
        """One part for all queries of the ledger, so that its many columns are named only once.

        Each of `parts` is the SQL of a number and a position, and the `_source` of the rows.
        """

    @abstractmethod
    def _is_missing_table(self, error: DBAPIError) -> bool: ...

    def _open_connection(self) -> None:
        if not self._engine:
            self._engine = self._make_engine(patient=False)
            # It asks the server about itself in several round trips, and only compiled statements need the answers.
            self._engine.dialect.initialize = lambda connection: None  # type: ignore[method-assign]
        self._connection = self._engine.connect()

    def _close_connection(self) -> None:
        if self._connection:
            self._connection.invalidate()  # A plain close would send a rollback, and wait for a silent server.
            self._connection.close()
            self._connection = None

    def quoted(self, name: str) -> str:
        assert self._engine
        return self._engine.dialect.identifier_preparer.quote_identifier(name)

    def rows(self, sql: str, *values: object) -> Sequence[Any]:
        found: Sequence[Any] = self._connection.exec_driver_sql(sql, values).fetchall()
        return found

    def _connect(self) -> Sequence[Any]:
        self._open_connection()
        try:
            return self._fetch([MARKER]).answers[0]
        except DBAPIError as error:
            if self._is_missing_table(error):
                return []
            raise

    def _disconnect(self) -> None:
        self._close_connection()

    def _fetch(self, queries: Sequence[Query[Any]]) -> Fetched:
        parts, ledger_parts = [], []
        values: list[object] = []
        ledger_values: list[object] = []
        for number, query in enumerate(queries):
            if query.kind is Row:
                source, given = self._source(query)
                ledger_parts.append((self._heading(number, query), source))
                ledger_values += given
            else:
                part, given = self._part(number, query)
                parts.append(part)
                values += given
        if ledger_parts:
            parts.append(self._ledger_part(ledger_parts))
        parts.append(f"SELECT -1, '', {self._as_text(self._clock_and_identity())}")
        answers: list[list[Any]] = [[] for _ in range(len(queries) + 1)]
        for row in self.rows(" UNION ALL ".join(parts), *values, *ledger_values):
            answers[row[0]].append(row)
        stamp = answers.pop()[0][2]
        now, _, identity = (stamp if isinstance(stamp, str) else stamp.decode()).partition(" ")
        for query, answer in zip(queries, answers, strict=True):
            if isinstance(query, Scan):  # A UNION promises no order.
                answer.sort(key=itemgetter(1), reverse=query.reverse)
        return Fetched(float(now), identity, answers)

    def _heading(self, number: int, query: Query[Any]) -> str:
        return f"{number} AS n, {self.quoted(query.index) if isinstance(query, Scan) else 'id'} AS place"

    def _part(self, number: int, query: Query[Any]) -> Statement:
        if isinstance(query, Totals):
            totals, values = self._totals(query)
            return f"SELECT {number}, '', {self._as_text(self._as_array('s', TOTAL_COLUMNS))} FROM ({totals}) s", values
        source, values = self._source(query)
        columns = layout_of(query.kind).selected
        record = self._as_array("t", columns) if query.kind is Outline else self.quoted(columns[0].name)
        return f"(SELECT {self._heading(number, query)}, {self._as_text(record)} {source})", values

    def _records(self, query: Query[Any], answer: Sequence[Any]) -> list[Any]:
        texts = map(itemgetter(2), answer)
        if query.kind.TABLE == Row.TABLE:
            return super()._records(query, list(map(decoder(list), texts)))
        return list(map(decoder(query.kind), texts))


def engine_for(url: URL, **arguments: object) -> Engine:
    """Each store keeps its one connection, so there is no pool."""
    return create_engine(url, poolclass=NullPool, pool_reset_on_return=None, connect_args=arguments)
