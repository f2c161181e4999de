"""What the three SQL databases share: the text of queries, and the creation of a state."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import Changes, Write
from schedtui_engine.store.connected import ConnectedStore, possible_ids
from schedtui_engine.store.contract import Conflict, Get, Query, Scan
from schedtui_engine.store.format import Format
from schedtui_engine.store.sql.columns import Key, Layout, SqlColumn, layout_of
from schedtui_engine.store.summaries import Totals, totals_from

if TYPE_CHECKING:
    from sqlalchemy import Connection, Table

Statement = tuple[str, tuple[object, ...]]

TOTAL_COLUMNS = (
    SqlColumn("kind", str),
    *(SqlColumn(name, float) for name in ("slots", "timed", "seconds", "longest")),
    SqlColumn("next_start", Key),
)


class Batch(NamedTuple):
    """The writes of one commit to one table."""

    layout: Layout
    deletes: list[Write]
    updates: list[Write]
    inserts: list[Write]


class SqlStore(ConnectedStore):
    parameter: str  # The driver's placeholder.
    table_names: str  # SQL that lists the tables which a name with no schema can mean.
    among: str  # SQL that says that `id` is in the parameter that `_id_list` makes.

    @abstractmethod
    def _id_list(self, ids: list[str]) -> object: ...

    @abstractmethod
    def changing_schema(self) -> AbstractContextManager["Connection"]:
        """A connection of its own that keeps other changes of the schema out, and commits at the end."""

    @abstractmethod
    def quoted(self, name: str) -> str: ...

    @abstractmethod
    def rows(self, sql: str, *values: object) -> Sequence[Any]: ...

    def table(self, name: str) -> str:
        return self.quoted(self.prefix + name)

    def _prefixes(self) -> list[str]:
        tables = {name for (name,) in self.rows(self.table_names)}
        found = (name.removesuffix(Format.TABLE) for name in tables if name.endswith(Format.TABLE))
        return [prefix for prefix in found if prefix + Row.TABLE in tables]

    def _create(self, marker: Changes) -> None:
        from schedtui_engine.store.sql import schema

        with self.changing_schema() as connection:
            if schema.stored_marker(connection, self.prefix):
                raise Conflict
            self._check_before_creating(connection)
            tables = schema.create(connection, self.prefix)
            self.create_view(connection, tables[Row])
            schema.write_marker(connection, tables[Format], marker)

    def _check_before_creating(self, connection: "Connection") -> None:
        """Raises if this is no place for a new state."""

    def create_view(self, connection: "Connection", ledger: "Table") -> None:
        from schedtui_engine.store.sql import schema

        schema.create_view(connection, ledger, self.prefix)

    def _source(self, query: Query[Any]) -> Statement:
        """All of a SELECT that follows its columns. It calls the table `t`."""
        source = f"FROM {self.table(query.kind.TABLE)} t"
        if isinstance(query, Get):
            return f"{source} WHERE {self.among}", (self._id_list(possible_ids(query)),)
        if not isinstance(query, Scan):
            return source, ()
        position, mark = self.quoted(query.index), self.parameter
        source += f" WHERE {position} >= {mark} AND {position} < {mark} ORDER BY {position}"
        source += " DESC" if query.reverse else ""
        if query.limit is None:
            return source, (query.start, query.stop)
        return f"{source} LIMIT {mark}", (query.start, query.stop, query.limit)

    def _totals(self, query: Totals) -> Statement:
        """Selects `TOTAL_COLUMNS`. It groups by one text, which SQLite sorts far faster than five keys."""
        source, values = self._source(query)
        tests = ("owed", f"LENGTH(id) > 21 AND id LIKE {self.parameter}", f"started_at - slot > {self.parameter}")
        kind = self._joined(
            "task_id", "' '", "status", *(f"CASE WHEN {test} THEN ' 1' ELSE ' 0' END" for test in tests)
        )
        rows = f"SELECT {kind} AS kind, t.count AS slots, finished_at - started_at AS seconds {source}"
        beyond, first_values = self._source(replace(query, limit=1))
        return (
            "SELECT kind, SUM(slots) AS slots, COUNT(seconds) AS timed, SUM(seconds) AS seconds, "
            f"MAX(seconds) AS longest, (SELECT {self.quoted(query.index)} {beyond} OFFSET {self.parameter}) "
            f"AS next_start FROM ({rows}) r GROUP BY kind",
            (*first_values, query.limit, "%-x%", query.grace, *values),
        )

    def _joined(self, *texts: str) -> str:
        return " || ".join(texts)

    def _records(self, query: Query[Any], answer: Sequence[Any]) -> list[Any]:
        if isinstance(query, Totals):
            return totals_from(answer)
        return layout_of(query.kind).records(answer)


def batches(changes: Changes, *, ordered: bool = True) -> list[Batch]:
    """A server locks each row, so every process must write tables and ids in the same order to avoid deadlocks."""
    found: dict[str, Batch] = {}
    for write in sorted(changes, key=lambda write: write.id) if ordered else changes:
        if not (batch := found.get(write.kind.TABLE)):
            batch = found[write.kind.TABLE] = Batch(layout_of(write.kind), [], [], [])
        (batch.deletes if write.record is None else batch.updates if write.expected else batch.inserts).append(write)
    return [found[table] for table in sorted(found)]
