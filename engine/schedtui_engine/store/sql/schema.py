"""The tables. Imported only to create them."""

from collections.abc import Iterator

from sqlalchemy import VARBINARY, BigInteger, Column, Float, Index, MetaData, Table, Text, make_url, quoted_name
from sqlalchemy.dialects.mysql import LONGTEXT
from sqlalchemy.schema import CreateIndex, CreateTable

from schedtui_engine.model.record import Record
from schedtui_engine.store.format import Format
from schedtui_engine.store.kinds import KINDS
from schedtui_engine.store.sql.statements import table_name

# Compared byte by byte. MySQL's binary collations would still ignore trailing spaces.
_KEY = Text().with_variant(Text(collation="C"), "postgresql").with_variant(VARBINARY(120), "mysql")
_BODY = Text().with_variant(LONGTEXT(charset="utf8mb4"), "mysql")


def definitions(database: str, prefix: str) -> Iterator[str]:
    dialect = make_url(f"{database}://").get_dialect()(paramstyle="named")  # type: ignore[call-arg]
    kinds: tuple[type[Record], ...] = (*KINDS, Format)
    for kind in kinds:
        table = Table(
            table_name(prefix, kind),
            MetaData(),
            Column("id", _KEY, primary_key=True),
            Column("stamp", BigInteger, nullable=False),
            *(Column(index, _KEY) for index in kind.INDEXES),
            Column("body", _BODY, nullable=False),
            mysql_engine="InnoDB",
        )
        if kind is Format and database == "mysql":
            table.append_column(Column("identity", Float, nullable=False, server_default="0"))
        yield str(CreateTable(table, if_not_exists=True).compile(dialect=dialect))
        for name in kind.INDEXES:
            index = Index(quoted_name(f"{table.name}_{name}", quote=True), table.c[name])
            if database != "mysql":  # It has neither partial indexes nor IF NOT EXISTS for one.
                index.dialect_options[database]["where"] = table.c[name].is_not(None)
            yield str(CreateIndex(index, if_not_exists=database != "mysql").compile(dialect=dialect))
