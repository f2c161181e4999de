"""The old tables of a SQL database during a migration."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.schema import CreateColumn

from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import Changes
from schedtui_engine.store.contract import Conflict
from schedtui_engine.store.format import Format
from schedtui_engine.store.migrations.migration import Migration, PagedTable, Stored
from schedtui_engine.store.sql import schema
from schedtui_engine.store.sql.columns import BODY, STAMP
from schedtui_engine.store.sql.store import SqlStore

_GRANTS = sa.text(
    "SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END FROM pg_class, "
    "aclexplode(relacl) WHERE oid = quote_ident(:name)::regclass AND grantee <> relowner"
)
_OWNER = sa.text("SELECT relowner::regrole::text FROM pg_class WHERE oid = quote_ident(:name)::regclass")
_DEPENDENTS = sa.text(
    "SELECT 1 FROM pg_depend WHERE refobjid = quote_ident(:name)::regclass AND classid = 'pg_rewrite'::regclass"
)


class OldSqlTables:
    def __init__(self, store: SqlStore) -> None:
        self._store = store
        self._column_names: dict[str, list[str]] = {}

    def count(self, migration: Migration) -> int:
        def count() -> int:
            with self._store.changing_schema() as connection:
                present = set(sa.inspect(connection).get_table_names())
                names = present & {self._store.prefix + table.name for table in migration.paged}
                return sum(connection.scalar(sa.select(sa.func.count()).select_from(_table(n))) or 0 for n in names)

        return self._store.call(count)

    def set_aside(self, migration: Migration, old: Format, marker: Changes) -> None:
        self._store.call(self._set_aside, migration, old, marker)

    def _set_aside(self, migration: Migration, old: Format, marker: Changes) -> None:
        """On MySQL this is no transaction, so each step looks at what a killed process has left."""
        prefix = self._store.prefix
        with self._store.changing_schema() as connection:
            if schema.stored_marker(connection, prefix) != old:
                raise Conflict
            change = _SchemaChange(connection, prefix)
            change.rename_old_tables(migration)
            for table in schema.tables(prefix, connection.dialect.name).values():
                if table.name.removeprefix(prefix) in (*migration.kept, Format.TABLE):
                    change.complete(table)
                else:  # It is there after a kill, or if an old dump was restored over an upgraded state.
                    table.drop(connection, checkfirst=True)
            tables = schema.create(connection, prefix)
            self._store.create_view(connection, tables[Row])
            if connection.dialect.name == "postgresql":
                change.copy_privileges(migration, [table.name for table in tables.values()])
            schema.write_marker(connection, tables[Format], marker)

    def read(self, migration: Migration, table: str) -> Sequence[str | bytes]:
        sql = f"SELECT {migration.body_column} FROM {self._store.table(migration.old_name(table))}"
        return [body for (body,) in self._store.call(self._store.rows, sql)]

    def page(self, migration: Migration, table: PagedTable, after: str, size: int) -> tuple[Sequence[Stored], str]:
        store, name, index = self._store, migration.old_name(table.name), table.index
        names = self._columns_of(name) if table.has_columns else [migration.body_column]
        sql = f"SELECT {', '.join(map(store.quoted, names))}, {index} AS reached FROM {store.table(name)}"
        found = store.call(store.rows, f"{sql} WHERE {index} > {store.parameter} ORDER BY {index} LIMIT {size}", after)
        last = found[-1][-1] if found else ""
        records = [dict(zip(names, row, strict=False)) if table.has_columns else row[0] for row in found]
        return records, last if isinstance(last, str) else last.decode()

    def _columns_of(self, table: str) -> list[str]:
        def columns() -> list[str]:
            with self._store.changing_schema() as connection:
                return [column["name"] for column in sa.inspect(connection).get_columns(self._store.prefix + table)]

        if table not in self._column_names:
            self._column_names[table] = self._store.call(columns)
        return self._column_names[table]

    def drop(self, migration: Migration) -> None:
        def drop() -> None:
            with self._store.changing_schema() as connection:
                if connection.dialect.name == "postgresql":  # Without statistics it sorts a whole range for each page.
                    connection.exec_driver_sql(f"ANALYZE {self._store.table(Row.TABLE)}")
                old = {self._store.prefix + migration.old_name(name) for name in migration.moved}
                for name in old & set(sa.inspect(connection).get_table_names()):
                    # If a user's view depends on the old table, the table is only emptied, so that the view survives.
                    viewed = connection.dialect.name == "postgresql" and connection.scalar(_DEPENDENTS, {"name": name})
                    connection.exec_driver_sql(
                        f"{'TRUNCATE' if viewed else 'DROP'} TABLE {schema.quoted(connection, name)}"
                    )

        self._store.call(drop)


class _SchemaChange:
    def __init__(self, connection: sa.Connection, prefix: str) -> None:
        self._connection = connection
        self._prefix = prefix
        self._database = connection.dialect.name

    def _run(self, sql: str, *names: str) -> None:
        self._connection.exec_driver_sql(sql.format(*(schema.quoted(self._connection, name) for name in names)))

    def _columns(self, table: str) -> set[str]:
        inspector = sa.inspect(self._connection)
        return {column["name"] for column in inspector.get_columns(table)} if inspector.has_table(table) else set()

    def rename_old_tables(self, migration: Migration) -> None:
        prefix = self._prefix
        for name in (prefix + name for name in migration.kept):  # First, since SQLite checks every view as it does so.
            if migration.stamp_column in self._columns(name):
                self._rename_columns(migration, name)
        renamed = {prefix + name: prefix + migration.old_name(name) for name in migration.moved}
        renamed = {name: new for name, new in renamed.items() if migration.stamp_column in self._columns(name)}
        for new in renamed.values():  # It is there if an old dump was restored over an unfinished upgrade.
            self._run("DROP TABLE IF EXISTS {}", new)
        if self._database == "mysql":
            if renamed:  # In one statement, so that an older runner never finds only some of its tables.
                pairs = ", ".join(["{} TO {}"] * len(renamed))
                self._run(f"RENAME TABLE {pairs}", *(name for pair in renamed.items() for name in pair))
            ledger = prefix + migration.old_name(Row.TABLE)
            for check in sa.inspect(self._connection).get_check_constraints(ledger):
                # In Oracle's MySQL no two tables may have a check of one name.
                self._run("ALTER TABLE {} DROP CONSTRAINT {}", ledger, str(check["name"]))
        else:
            self._rename_with_indexes(migration, renamed)

    def _rename_with_indexes(self, migration: Migration, renamed: dict[str, str]) -> None:
        """An index keeps its name when its table is renamed, and the new table needs that name."""
        if self._database == "sqlite":  # Otherwise a user's view follows the table, and breaks when that is dropped.
            self._run("PRAGMA legacy_alter_table = ON")
            self._run("DROP VIEW IF EXISTS {}", self._prefix + schema.RUNS)
        for name, new in renamed.items():
            self._run("ALTER TABLE {} RENAME TO {}", name, new)
            for index in migration.tables[name.removeprefix(self._prefix)]:
                self._run("DROP INDEX IF EXISTS {}", f"{name}_{index}")
            if self._database == "postgresql":
                self._run("ALTER INDEX IF EXISTS {} RENAME TO {}", f"{name}_pkey", f"{new}_pkey")
        for table in migration.paged:
            new = self._prefix + migration.old_name(table.name)
            self._run("CREATE INDEX {} ON {} ({})", f"{new}_{table.index}", new, table.index)

    def _rename_columns(self, migration: Migration, table: str) -> None:
        stamp, body = migration.stamp_column, migration.body_column
        if self._database == "mysql":  # MariaDB has RENAME COLUMN only from 10.5.
            changed = "CHANGE {} {} BIGINT NOT NULL, CHANGE {} {} LONGTEXT CHARSET utf8mb4 NOT NULL"
            self._run(f"ALTER TABLE {{}} {changed}", table, stamp, STAMP, body, BODY)
            return
        for old, new in ((stamp, STAMP), (body, BODY)):
            if old != new:
                self._run("ALTER TABLE {} RENAME COLUMN {} TO {}", table, old, new)

    def complete(self, table: sa.Table) -> None:
        """Gives a table that stays in place whatever a fresh one has."""
        if not (present := self._columns(table.name)):
            return
        for column in (column for column in table.columns if column.name not in present):
            self._run(f"ALTER TABLE {{}} ADD {CreateColumn(column).compile(self._connection)}", table.name)
        if self._database == "mysql":
            self._run("ALTER TABLE {} CHARSET utf8mb4", table.name)

    def copy_privileges(self, migration: Migration, tables: list[str]) -> None:
        """PostgreSQL ties an owner and grants to a table, and not to its name. A new table gets the ledger's."""
        kept = {self._prefix + name for name in (*migration.kept, Format.TABLE)}
        for name in {*tables, self._prefix + schema.RUNS} - kept:
            short = name.removeprefix(self._prefix)
            source = {"name": self._prefix + migration.old_name(short if short in migration.moved else Row.TABLE)}
            target = schema.quoted(self._connection, name)
            owner = self._connection.scalar(_OWNER, source)
            self._connection.exec_driver_sql(f"ALTER TABLE {target} OWNER TO {owner.replace('%', '%%')}")
            for privilege, role in self._connection.execute(_GRANTS, source).all():
                self._connection.exec_driver_sql(f"GRANT {privilege} ON {target} TO {role.replace('%', '%%')}")


def _table(name: str) -> sa.TableClause:
    return sa.table(sa.quoted_name(name, quote=True))
