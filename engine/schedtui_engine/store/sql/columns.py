"""The columns of each table, worked out from the fields of its records."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import cache
from operator import attrgetter, itemgetter
from types import NoneType, UnionType
from typing import Any, NamedTuple, get_args

from msgspec import convert, json
from msgspec.structs import FieldInfo, astuple, fields

from schedtui_engine.model.ledger import Attempt, Row
from schedtui_engine.model.record import Record
from schedtui_engine.store.connected import decoder
from schedtui_engine.store.format import VERSION, Format
from schedtui_engine.store.summaries import Outline

# Every write names the stamp's column. Each format gives it a new name, so that an older runner's writes fail.
STAMP, BODY = f"stamp_{VERSION}", "data"


class Key(str):
    """The type of a column of ids or positions, which are compared byte by byte."""


class SqlColumn(NamedTuple):
    name: str
    type: type  # One of Key, str, int, float and bool, a StrEnum, or dict for JSON.
    nullable: bool = False


class Layout:
    """A table that keeps each record as one JSON document, beside its id, its version and its positions."""

    def __init__(self, kind: type[Record]) -> None:
        self.kind = kind
        # An older runner must still be able to read the marker, to say why it stops.
        self.version, data = ("stamp", "body") if kind is Format else (STAMP, BODY)
        self.content = self._content(data)
        keys = [SqlColumn(index, Key, nullable=True) for index in kind.INDEXES]
        self.columns = (SqlColumn("id", Key), SqlColumn(self.version, int), *keys, *self.content)
        self._head = attrgetter("id", "stamp", *kind.INDEXES)

    def _content(self, data: str) -> list[SqlColumn]:
        return [SqlColumn(data, str)]

    @property
    def selected(self) -> Sequence[SqlColumn]:
        """What `records` needs."""
        return self.content

    def values(self, record: Any) -> tuple[Any, ...]:
        """One for each of `columns`."""
        return *self._head(record), json.encode(record).decode()

    def records(self, found: Sequence[Sequence[Any]]) -> list[Any]:
        return list(map(decoder(self.kind), map(itemgetter(0), found)))


class LedgerLayout(Layout):
    """A typed column for each plain field of a row and of its last attempt, and JSON for the rest."""

    def _content(self, data: str) -> list[SqlColumn]:
        own = [field for field in fields(Row) if field.name not in ("id", "stamp", "attempts")]
        plain = [field for field in own if _column(field).type is not dict]
        nested = [field for field in own if _column(field).type is dict]
        position = Row.__struct_fields__.index
        self._plain = itemgetter(*(position(field.name) for field in plain))
        self._nested = itemgetter(*(position(field.name) for field in nested))
        self._plain_names = ("id", "stamp", *(field.name for field in plain))
        self._nested_names = tuple(enumerate((field.name for field in nested), len(self._plain_names)))
        self._earlier_at = len(self._plain_names) + len(nested)
        self._no_json = (None,) * (len(nested) + 1)
        self._never_ran = (None,) * len(Attempt.__struct_fields__)
        last = [_column(field)._replace(nullable=True) for field in fields(Attempt)]
        return [
            *map(_column, plain + nested),
            SqlColumn("earlier_attempts", dict, nullable=True),
            *(
                each._replace(name=f"attempt_{each.name}") if each.name in Row.__struct_fields__ else each
                for each in last
            ),
            SqlColumn("attempts", int),
            SqlColumn("cause", str, nullable=True),
        ]

    @property
    def selected(self) -> Sequence[SqlColumn]:
        return [*self.columns[:2], *self.content[:-2]]

    def values(self, record: Row) -> tuple[Any, ...]:
        own, attempts = astuple(record), record.attempts
        nested = (*self._nested(own), attempts[:-1])
        return (
            *self._head(record),
            *self._plain(own),
            *([json.encode(each).decode() if each else None for each in nested] if any(nested) else self._no_json),
            *(astuple(attempts[-1]) if attempts else self._never_ran),
            len(attempts),
            record.cause,
        )

    def records(self, found: Sequence[Sequence[Any]]) -> list[Any]:
        return list(map(self.record, found))

    def record(self, values: Sequence[Any]) -> Row:
        document = dict(zip(self._plain_names, values, strict=False))
        for number, name in self._nested_names:
            if values[number]:
                document[name] = json.decode(values[number])
        earlier, *last = values[self._earlier_at :]
        if last[0] is not None:
            attempt = dict(zip(Attempt.__struct_fields__, last, strict=True))
            document["attempts"] = [*json.decode(earlier), attempt] if earlier else [attempt]
        return convert(document, Row, strict=False)  # SQLite and MySQL give 0 and 1 for booleans.


class OutlineLayout(Layout):
    """It is only ever read."""

    @property
    def selected(self) -> Sequence[SqlColumn]:
        columns = {column.name: column for column in layout_of(Row).columns}
        return [columns[name] for name in ("id", self.version, *Outline.__struct_fields__[2:])]

    def records(self, found: Sequence[Sequence[Any]]) -> list[Any]:
        return convert(found, list[Outline])


_SPECIAL: dict[type[Record], type[Layout]] = {Row: LedgerLayout, Outline: OutlineLayout}
layout_of: Callable[[type[Record]], Layout] = cache(lambda kind: _SPECIAL.get(kind, Layout)(kind))


def _column(field: FieldInfo) -> SqlColumn:
    options = get_args(field.type) if isinstance(field.type, UnionType) else (field.type,)
    if options[0] in (str, int, float, bool) or type(options[0]) is type(StrEnum):
        return SqlColumn(field.name, options[0], NoneType in options)
    return SqlColumn(field.name, dict, nullable=True)  # NULL stands for an empty value, which is always the default.
