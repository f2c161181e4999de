"""What PostgreSQL and MySQL share: statements go in batches, and no lock outlives a frozen client for long."""

from abc import abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter
from typing import Any

from schedtui_engine.base.clock import Clock
from schedtui_engine.model.record import Changes
from schedtui_engine.store.address import Address
from schedtui_engine.store.connected import MARKER, Bodies
from schedtui_engine.store.contract import Conflict
from schedtui_engine.store.format import Mode
from schedtui_engine.store.sql.store import Fetched, SqlStore

# Seconds after which the server ends a transaction whose client is silent. Less than `PATIENCE`, so that those who
# wait for its rows get them.
ABANDONED_AFTER = 3
_BATCH_SIZE = 256 * 1024  # Characters of SQL, well below any server's limit on a packet.


class SqlServerStore(SqlStore):
    shared = True
    begin: tuple[str, ...]
    after_end: tuple[str, ...] = ()

    def __init__(self, address: Address, prefix: str, mode: Mode, clock: Clock | None) -> None:
        super().__init__(address.label, prefix, mode, clock)
        self._address = address
        self._connection: Any = None

    @abstractmethod
    def _dial(self) -> Any:
        """A DBAPI connection in autocommit, whose cursors take several statements at once."""

    @abstractmethod
    def _clock_and_identity(self) -> str:
        """SQL for one text: the seconds since 1970, a space, and the identity."""

    @abstractmethod
    def _is_conflict(self, error: Exception) -> bool: ...

    @abstractmethod
    def _is_missing_table(self, error: Exception) -> bool: ...

    def _connect(self) -> Bodies:
        self._connection = self._dial()
        self._cursor = self._connection.cursor()
        return self._marker()

    def _marker(self) -> Bodies:
        try:
            return self._fetch([MARKER])[1][0]
        except self.driver_errors as error:
            if self._is_missing_table(error):
                return []
            raise

    def _disconnect(self) -> None:
        if self._connection:
            with suppress(*self.driver_errors):
                self._connection.close()
            self._connection = None

    def _select(self, arms: list[str], values: list[object]) -> tuple[float, list[Fetched]]:
        # The clock comes last, where PostgreSQL has already settled the type of each column.
        self._cursor.execute(" UNION ALL ".join([*arms, f"SELECT -1, NULL, {self._clock_and_identity()}"]), values)
        rows = self._cursor.fetchall()
        now, _, self._identity = next(row[2] for row in reversed(rows) if row[0] < 0).partition(" ")
        return float(now), [row for row in rows if row[0] >= 0]

    def _quoted(self, table: str) -> str:
        quote = self.syntax.quote
        return quote + (self.prefix + table).replace(quote, quote * 2).replace("%", "%%") + quote

    def _apply(self, changes: Changes) -> None:
        writes = sorted(changes, key=attrgetter("kind.TABLE", "id"))  # One order for all spares them deadlocks.
        statements = (self._cursor.mogrify(*self._statement(write)) for write in writes)
        alone = len(writes) == 1
        try:
            applied = self._change_rows(() if alone else self.begin, statements)
        except self.driver_errors as error:
            if not self._is_conflict(error):
                raise
            applied = False
        if not alone:
            self._run(["COMMIT" if applied else "ROLLBACK", *self.after_end])
        if not applied:
            raise Conflict

    def _change_rows(self, opening: tuple[str, ...], statements: Iterable[str]) -> bool:
        """Whether each of `statements` changed one row."""
        batch: list[str] = []
        size = 0
        for statement in statements:
            if batch and size + len(statement) > _BATCH_SIZE:
                if set(self._run([*opening, *batch])[len(opening) :]) != {1}:
                    return False
                opening, batch, size = (), [], 0
            batch.append(statement)
            size += len(statement)
        return set(self._run([*opening, *batch])[len(opening) :]) == {1}

    def _run(self, statements: Iterable[str]) -> list[int]:
        """One round trip. Gives the rows that each statement changed."""
        self._cursor.execute(";".join(statements))
        counts = [self._cursor.rowcount]
        while self._cursor.nextset():
            counts.append(self._cursor.rowcount)
        return counts

    def _value(self, sql: str, *values: object) -> Any:
        self._cursor.execute(sql, values)
        return self._cursor.fetchone()[0]
