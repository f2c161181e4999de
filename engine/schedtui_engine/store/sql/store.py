"""What the three SQL databases share: the engine, the text of queries, and the creation of a state."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import convert
from sqlalchemy import URL, Connection, Engine, NullPool, create_engine

from schedtui_engine.base.clock import Clock
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import Changes, Write
from schedtui_engine.store.connected import ConnectedStore, possible_ids
from schedtui_engine.store.contract import Conflict, Get, Query, Scan
from schedtui_engine.store.format import Format, Mode
from schedtui_engine.store.sql.layout import Layout, layout_of
from schedtui_engine.store.totals import Total, Totals

if TYPE_CHECKING:
    from sqlalchemy import Table

    from schedtui_engine.store.migrations.migration import OldTables

Statement = tuple[str, tuple[object, ...]]


class Batch(NamedTuple):
    """The writes of one commit to one table."""

    layout: Layout
    deletes: list[Write]
    updates: list[Write]
    inserts: list[Write]


class SqlStore(ConnectedStore):
    parameter: str  # The driver's placeholder.
    among: str  # SQL that says that `id` is in the parameter that `_id_list` makes.

    def __init__(self, label: str, prefix: str, mode: Mode, clock: Clock | None) -> None:
        super().__init__(label, prefix, mode, clock)
        self._engine: Engine | None = None
        self._connection: Any = None

    @abstractmethod
    def _make_engine(self, *, patient: bool) -> Engine:
        """A `patient` engine waits as long as a change of schema takes."""

    @abstractmethod
    def _id_list(self, ids: list[str]) -> object: ...

    @abstractmethod
    def changing_schema(self) -> AbstractContextManager[Connection]:
        """A connection of its own that keeps other changes of the schema out, and commits at the end."""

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

    def table(self, name: str) -> str:
        return self.quoted(self.prefix + name)

    def rows(self, sql: str, *values: object) -> Sequence[Any]:
        found: Sequence[Any] = self._connection.exec_driver_sql(sql, values).fetchall()
        return found

    def _create(self, marker: Changes) -> None:
        from schedtui_engine.store.sql import schema

        with self.changing_schema() as connection:
            if schema.stored_marker(connection, self.prefix):
                raise Conflict
            self._check_before_creating(connection)
            tables = schema.create(connection, self.prefix)
            self.create_view(connection, tables[Row])
            schema.write_marker(connection, tables[Format], marker)

    def _check_before_creating(self, connection: Connection) -> None:
        """Raises if this is no place for a new state."""

    def create_view(self, connection: Connection, ledger: "Table") -> None:
        from schedtui_engine.store.sql import schema

        schema.create_view(connection, ledger, self.prefix)

    def _old_tables(self) -> "OldTables":
        from schedtui_engine.store.migrations.sql import OldSqlTables

        return OldSqlTables(self)

    def _source(self, query: Query[Any]) -> Statement:
        """All of a SELECT that follows its columns. It calls the table `t`."""
        source = f"FROM {self.table(query.kind.TABLE)} t"
        if isinstance(query, Get):
            return f"{source} WHERE {self.among}", (self._id_list(possible_ids(query)),)
        if not isinstance(query, Scan):
            return source, ()
        position, mark = self.quoted(query.index), self.parameter
        source += f" WHERE {position} >= {mark} AND {position} < {mark} ORDER BY {position}{' DESC' * query.reverse}"
        if query.limit is None:
            return source, (query.start, query.stop)
        return f"{source} LIMIT {mark}", (query.start, query.stop, query.limit)

    def _totals(self, query: Totals) -> Statement:
        """Selects the fields of `Total`."""
        source, values = self._source(query)
        rows = (
            f"SELECT task_id, status, owed, id LIKE {self.parameter} AS extra, "
            f"COALESCE(started_at - slot > {self.parameter}, FALSE) AS late, t.count AS slots, slot, "
            f"{self.quoted(query.index)} AS place, finished_at - started_at AS seconds {source}"
        )
        sums = (
            "COUNT(*) AS number, SUM(slots) AS slots, MIN(slot) AS first_slot, MAX(place) AS place, "
            "COUNT(seconds) AS timed, SUM(seconds) AS seconds, MAX(seconds) AS longest"
        )
        keys = "task_id, status, owed, extra, late"
        return f"SELECT {keys}, {sums} FROM ({rows}) r GROUP BY {keys}", ("%-x%", query.grace, *values)

    def _records(self, query: Query[Any], answer: Sequence[Any]) -> list[Any]:
        if isinstance(query, Totals):
            return convert([(id, 0, *rest) for id, *rest in answer], list[Total], strict=False)
        return list(map(layout_of(query.kind).record, answer))


def engine_for(url: URL, **arguments: object) -> Engine:
    """Each store keeps its one connection, so there is no pool."""
    return create_engine(url, poolclass=NullPool, pool_reset_on_return=None, connect_args=arguments)


def batches(changes: Changes, *, ordered: bool = True) -> list[Batch]:
    """A server locks each row, so every process must write tables and ids in the same order to avoid deadlocks."""
    found: dict[str, Batch] = {}
    for write in sorted(changes, key=lambda write: write.id) if ordered else changes:
        if not (batch := found.get(write.kind.TABLE)):
            batch = found[write.kind.TABLE] = Batch(layout_of(write.kind), [], [], [])
        (batch.deletes if write.record is None else batch.updates if write.expected else batch.inserts).append(write)
    return [found[table] for table in sorted(found)]
