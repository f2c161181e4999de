"""The tables and the `runs` view. This is imported only to create or upgrade a state."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.types import TypeEngine

from schedtui_engine.model.ledger import DONE, Row
from schedtui_engine.model.record import Changes, Record
from schedtui_engine.store.format import Format
from schedtui_engine.store.kinds import KINDS
from schedtui_engine.store.sql.columns import Key, SqlColumn, layout_of

RUNS = "runs"


def tables(prefix: str, database: str) -> dict[type[Record], sa.Table]:
    metadata, types = sa.MetaData(), _types(database)
    found: dict[type[Record], sa.Table] = {}
    kinds: tuple[type[Record], ...] = (*KINDS, Format)
    for kind in kinds:
        name = prefix + kind.TABLE
        columns = [_column(each, types) for each in layout_of(kind).columns]
        options: dict[str, Any] = {"mysql_engine": "InnoDB", "mysql_charset": "utf8mb4"} if database == "mysql" else {}
        found[kind] = table = sa.Table(name, metadata, *columns, quote=True, **options)
        for index in kind.INDEXES:
            partial: dict[str, Any] = {} if database == "mysql" else {f"{database}_where": table.c[index].is_not(None)}
            sa.Index(f"{name}_{index}", table.c[index], quote=True, **partial)
    if database == "mysql":
        found[Format].append_column(sa.Column("identity", sa.Float, nullable=False, server_default="0"))
    _constrain(found[Row], database)
    return found


def create(connection: sa.Connection, prefix: str) -> dict[type[Record], sa.Table]:
    """Makes whatever is missing. MySQL commits each definition by itself, so a killed process may have made some."""
    found = tables(prefix, connection.dialect.name)
    present = set(sa.inspect(connection).get_table_names())
    for table in found.values():
        if table.name in present:
            for index in table.indexes:
                index.create(connection, checkfirst=True)
        else:
            table.create(connection)
    return found


def create_view(connection: sa.Connection, ledger: sa.Table, prefix: str) -> None:
    database, row = connection.dialect.name, dict(ledger.c.items(), source=ledger.c.trigger.label("source"))
    times = {"slot", "through", "started_at", "finished_at"}
    shown = "id task slot through status source owed given_up attempts host started_at finished_at exit_code"
    query = sa.select(
        *(_TIMESTAMP[database](row[name]).label(name) if name in times else row[name] for name in shown.split()),
        row["count"].label("slot_count"),
        (row["finished_at"] - row["started_at"]).label("seconds"),
        *(sa.func.nullif(row[name], "").label(name) for name in ("error", "summary")),
        *(row[name] for name in ("cpu_seconds", "peak_memory", "cause", "reason", "params", "task_id")),
    ).compile(connection, compile_kwargs={"literal_binds": True})
    # A MySQL view that ran as its definer would break, and dumps with it, once that user was dropped.
    openings = {"mysql": "CREATE OR REPLACE SQL SECURITY INVOKER VIEW", "postgresql": "CREATE OR REPLACE VIEW"}
    opening = openings.get(database, "CREATE VIEW")
    connection.exec_driver_sql(f"{opening} {quoted(connection, prefix + RUNS)} AS {query}")


def write_marker(connection: sa.Connection, table: sa.Table, marker: Changes) -> None:
    ((_, _, expected, record, _),) = marker
    layout = layout_of(Format)
    values = {column.name: value for column, value in zip(layout.columns, layout.values(record), strict=True)}
    plain = sa.table(table.name, *map(sa.column, values))  # MySQL's type for ids would want bytes.
    connection.execute((plain.update() if expected else plain.insert()).values(values))


def stored_marker(connection: sa.Connection, prefix: str) -> Format | None:
    name = sa.quoted_name(prefix + Format.TABLE, quote=True)
    if not sa.inspect(connection).has_table(name):
        return None
    values: Any = connection.execute(sa.select(sa.column("body")).select_from(sa.table(name))).first()
    return layout_of(Format).records([values])[0] if values else None


def quoted(connection: sa.Connection, name: str) -> str:
    return connection.dialect.identifier_preparer.quote_identifier(name)


_TIMESTAMP: dict[str, Callable[[Any], Any]] = {
    "postgresql": sa.func.to_timestamp,
    "sqlite": lambda seconds: (
        sa.func.strftime("%Y-%m-%d %H:%M:%f", seconds, "unixepoch")
        if isinstance(seconds.type, sa.Float)
        else sa.func.datetime(seconds, "unixepoch")
    ),
    # FROM_UNIXTIME would give the reader's own zone.
    "mysql": lambda seconds: sa.func.timestampadd(
        sa.text("MICROSECOND"), sa.func.round(seconds * 1_000_000), sa.text("CAST('1970-01-01' AS DATETIME)")
    ),
}


def _types(database: str) -> dict[type, TypeEngine[Any]]:
    types: dict[type, TypeEngine[Any]] = {int: sa.BigInteger(), float: sa.Double(), bool: sa.Boolean()}
    if database == "mysql":
        from sqlalchemy.dialects.mysql import LONGTEXT

        # Its binary collations would still ignore trailing spaces, and its JSON type would reorder keys.
        return types | {Key: sa.VARBINARY(120), str: LONGTEXT(), dict: LONGTEXT(), StrEnum: sa.String(20)}
    if database == "postgresql":
        return types | {Key: sa.Text(collation="C"), str: sa.Text(), dict: sa.JSON(), StrEnum: sa.Text()}
    return types | dict.fromkeys((Key, str, dict, StrEnum), sa.Text())


def _column(column: SqlColumn, types: dict[type, TypeEngine[Any]]) -> sa.Column[Any]:
    stored = types[StrEnum if issubclass(column.type, StrEnum) else column.type]
    return sa.Column(column.name, stored, primary_key=column.name == "id", nullable=column.nullable)


def _constrain(ledger: sa.Table, database: str) -> None:
    row = ledger.c

    def among(name: str, words: Any) -> Any:
        if database == "postgresql":  # It reads each constraint again for each statement, so a short one is quicker.
            return row[name] == sa.any_(sa.literal_column("'{" + ",".join(sorted(words)) + "}'"))
        # SQLite builds a temporary index for IN each time that it checks a row, which triples the cost of a write.
        return sa.or_(*(row[name] == word.value for word in sorted(words)))

    words = [column for column in layout_of(Row).columns if issubclass(column.type, StrEnum)]
    rules = {column.name: among(column.name, column.type) for column in words} | {
        "slots": sa.and_(row.through >= row.slot, row["count"] > 0),
        "owed": sa.not_(sa.and_(row.owed, among("status", DONE))),
        "attempts": (row.attempts > 0) == row.started_at.is_not(None),
    }
    for name, rule in rules.items():
        ledger.append_constraint(sa.CheckConstraint(rule, name=f"{ledger.name}_{name}_check"))
