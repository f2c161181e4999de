"""What PostgreSQL and MySQL share: a read is one statement, so it takes one round trip and sees one state.

Closing a socket does not end a query that is blocked, so each attempt could leave a connection behind on the server.
Two rules prevent that. The server gives up on a lock just before we give up on the server. And no writer connects
while earlier commits hang on something that has no time-out, such as a synchronous standby or a disk.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from schedtui_engine.base.clock import Clock
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import digest
from schedtui_engine.store.address import Address
from schedtui_engine.store.connected import MARKER, Fetched, decoder
from schedtui_engine.store.contract import Query, Scan
from schedtui_engine.store.format import Mode
from schedtui_engine.store.sql.columns import SqlColumn, layout_of
from schedtui_engine.store.sql.store import TOTAL_COLUMNS, SqlStore, Statement
from schedtui_engine.store.summaries import Outline, Totals

if TYPE_CHECKING:
    from sqlalchemy import Connection

_MOST_HANGING = 1  # One commit may hang for a reason of its own, which must not keep every other server out.


class SqlServerStore(SqlStore):
    """Each part of a read gives the number of its query, a position, and one text that holds the record."""

    shared = True
    parameter = "%s"
    dialect: str  # SQLAlchemy's name for the database and its driver.
    quote_mark: str

    def __init__(self, address: Address, prefix: str, mode: Mode, clock: Clock | None) -> None:
        super().__init__(address.label, prefix, mode, clock)
        self._address = address
        self._connection: Any = None
        self._commit_tag = f"/* schedtui {digest(prefix)} */"  # Starts each commit, to find it in the server's list.

    @abstractmethod
    def _dial(self, *, patient: bool) -> Any:
        """A connection of the driver's. A `patient` one waits as long as a change of schema takes."""

    @abstractmethod
    def _hanging_commits(self) -> list[str]:
        """What each commit to this state waits for, if its sender has given up by now."""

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
    def _is_missing_table(self, error: Exception) -> bool: ...

    @contextmanager
    def _patient_transaction(self) -> Iterator["Connection"]:
        """Only a change of schema needs SQLAlchemy, whose import takes as long as a whole tick."""
        import sqlalchemy as sa

        engine = sa.create_engine(f"{self.dialect}://", creator=lambda: self._dial(patient=True), poolclass=sa.NullPool)
        try:
            with engine.begin() as connection:
                yield connection
        except sa.exc.SQLAlchemyError as error:
            raise self._explain(getattr(error, "orig", error)) from None

    def quoted(self, name: str) -> str:
        mark = self.quote_mark
        return mark + name.replace(mark, mark * 2).replace("%", "%%") + mark

    def rows(self, sql: str, *values: object) -> Sequence[Any]:
        cursor = self._connection.cursor()
        cursor.execute(sql, values)
        while cursor.nextset():  # The last statement has the answer.
            pass
        return cursor.fetchall() if cursor.description else []

    def _connect(self) -> Sequence[Any]:
        self._connection = self._dial(patient=False)
        if self.mode is not Mode.READ and len(waits := self._hanging_commits()) > _MOST_HANGING:
            raise self._unavailable(f"{len(waits)} earlier commits still hang there ({waits[0]})")
        try:
            return self._fetch([MARKER]).answers[0]
        except self.driver_errors as error:
            if self._is_missing_table(error):
                return []
            raise

    def _disconnect(self) -> None:
        if self._connection:
            with suppress(*self.driver_errors):
                self._connection.close()
            self._connection = None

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
