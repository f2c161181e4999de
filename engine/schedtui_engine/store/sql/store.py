"""Queries and writes as SQL statements."""

from abc import abstractmethod
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from msgspec import json

from schedtui_engine.model.record import Record, Write
from schedtui_engine.store.connected import Bodies, ConnectedStore, possible_ids
from schedtui_engine.store.contract import Get, Query, Scan
from schedtui_engine.store.sql import statements

Statement = tuple[str, tuple[object, ...]]
Fetched = tuple[Any, ...]

_NO_LIMIT = 2**62


class SqlStore(ConnectedStore):
    syntax: statements.Syntax

    @abstractmethod
    def _select(self, arms: list[str], values: list[object]) -> tuple[float, list[Fetched]]:
        """The clock, and the rows of all `arms` from one statement."""

    @abstractmethod
    def _id_list(self, ids: list[str]) -> object:
        """`ids` as the one parameter of `syntax.among`."""

    def _fetch(self, queries: Sequence[Query[Any]]) -> tuple[float, Sequence[Bodies]]:
        arms: list[str] = []
        values: list[object] = []
        for number, query in enumerate(queries):
            arm, parameters = self._question(query)
            arms.append(arm)
            values += (number, *parameters)
        now, rows = self._select(arms, values)
        answers: list[list[Fetched]] = [[] for _ in queries]
        for row in rows:
            answers[row[0]].append(row)
        for query, answer in zip(queries, answers, strict=True):
            if isinstance(query, Scan):  # A UNION promises no order.
                answer.sort(key=itemgetter(1), reverse=query.reverse)
        return now, [[row[2] for row in answer] for answer in answers]

    def _question(self, query: Query[Any]) -> Statement:
        kind: type[Record] = query.kind
        if isinstance(query, Scan):
            sql = statements.select_range(self.syntax, self.prefix, kind, query.index, query.reverse)
            return sql, (query.start, query.stop, _NO_LIMIT if query.limit is None else query.limit)
        if isinstance(query, Get):
            return statements.select_ids(self.syntax, self.prefix, kind), (self._id_list(possible_ids(query)),)
        return statements.select_all(self.syntax, self.prefix, kind), ()

    def _statement(self, write: Write) -> Statement:
        """Changes exactly one row, unless another process got there first."""
        kind, id, expected, record = write
        sql = statements.writes(self.syntax, self.prefix, kind)
        if record is None:
            return sql.delete, (id, expected)
        values = (record.stamp, json.encode(record).decode(), *[getattr(record, name) for name in kind.INDEXES], id)
        return (sql.update, (*values, expected)) if expected else (sql.insert, values)
