"""Each shape of statement, compiled once. They are standard SQL, so no dialect need be imported to compile them."""

from functools import cache
from typing import Any

from msgspec import Struct
from sqlalchemy import ClauseElement, TableClause, bindparam, column, null, quoted_name, select, table, text
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.sql.compiler import IdentifierPreparer

from schedtui_engine.model.record import Record


class Syntax(Struct, frozen=True, kw_only=True):
    """The little in which the databases differ."""

    paramstyle: Any
    quote: str
    among: str  # That `id` is in the one parameter `:ids`.
    arm: str  # Wraps a SELECT that has its own ORDER BY, for a UNION.


class Writes(Struct, frozen=True):
    insert: str  # Takes stamp, body, each position, id.
    update: str  # Takes the same, and the expected stamp.
    delete: str  # Takes id and the expected stamp.


# Each SELECT gives (number of the query, position, body), and takes that number first.


@cache
def select_all(syntax: Syntax, prefix: str, kind: type[Record]) -> str:
    return _compiled(syntax, select(bindparam("number"), null(), _table(prefix, kind).c.body))


@cache
def select_ids(syntax: Syntax, prefix: str, kind: type[Record]) -> str:
    """Takes the ids."""
    return _compiled(syntax, select(bindparam("number"), null(), _table(prefix, kind).c.body).where(text(syntax.among)))


@cache
def select_range(syntax: Syntax, prefix: str, kind: type[Record], index: str, reverse: bool) -> str:
    """Takes start, stop and limit."""
    columns = _table(prefix, kind).c
    position = columns[index]
    statement: ClauseElement = (
        select(bindparam("number"), position, columns.body)
        .where(position >= bindparam("start"), position < bindparam("stop"))
        .order_by(position.desc() if reverse else position)
        .limit(bindparam("most"))
    )
    return syntax.arm.format(_compiled(syntax, statement))


@cache
def writes(syntax: Syntax, prefix: str, kind: type[Record]) -> Writes:
    target = _table(prefix, kind)
    unchanged = (target.c.id == bindparam("known_id"), target.c.stamp == bindparam("expected"))
    values: dict[str, Any] = {name: bindparam(name) for name in ("stamp", "body", *kind.INDEXES)}
    return Writes(
        _compiled(syntax, target.insert()),
        _compiled(syntax, target.update().where(*unchanged).values(values)),
        _compiled(syntax, target.delete().where(*unchanged)),
    )


def table_name(prefix: str, kind: type[Record]) -> quoted_name:
    return quoted_name(prefix + kind.TABLE, quote=True)


@cache
def _table(prefix: str, kind: type[Record]) -> TableClause:
    return table(table_name(prefix, kind), *map(column, ("stamp", "body", *kind.INDEXES, "id")))


def _compiled(syntax: Syntax, statement: ClauseElement) -> str:
    return str(statement.compile(dialect=_dialect(syntax)))


@cache
def _dialect(syntax: Syntax) -> DefaultDialect:
    dialect = DefaultDialect(paramstyle=syntax.paramstyle)
    dialect.identifier_preparer = IdentifierPreparer(dialect, initial_quote=syntax.quote, escape_quote=syntax.quote)
    return dialect
