"""Converts a state of format 2. A field that was added since gets its default, and every index is built anew."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec import convert, json

from schedtui_engine.model.alert import Alert
from schedtui_engine.model.catalog import Alias, Catalog
from schedtui_engine.model.control import Audit, Control
from schedtui_engine.model.cursor import Cursor
from schedtui_engine.model.fleet import Lease, Lock, Outage, Server
from schedtui_engine.model.ledger import Breach, Incident, Period, Row
from schedtui_engine.model.record import Record
from schedtui_engine.model.task import Task
from schedtui_engine.store.contract import Store
from schedtui_engine.store.migrations.migration import Document, Migration, PagedTable, Stored

_UNCHANGED: tuple[type[Record], ...] = (Cursor, Server, Lease, Lock, Outage, Incident, Alert, Alias, Breach)
_JSON_COLUMNS = ("timing", "reason", "params", "secret_params", "uses", "after", "earlier_attempts")
_ATTEMPT_COLUMNS = (
    "host", "started_at", "finished_at", "exit_code", "error", "summary", "output_size", "cpu_seconds", "peak_memory",
)  # fmt: skip


def convert_row(stored: Stored) -> Row:
    old = _from_columns(stored) if isinstance(stored, dict) else json.decode(stored)
    return convert(_row(old), Row, strict=False)  # SQLite and MySQL give 0 and 1 for booleans.


def _from_columns(row: Document) -> Document:
    for name in _JSON_COLUMNS:
        if not row[name]:
            del row[name]
        elif isinstance(row[name], str):  # PostgreSQL's driver has decoded it already.
            row[name] = json.decode(row[name])
    if isinstance(row["id"], bytes):
        row["id"] = row["id"].decode()
    last = (
        [{name: row[name] for name in _ATTEMPT_COLUMNS} | {"status": row["attempt_status"]}] if row["attempts"] else []
    )
    row["attempts"] = row.get("earlier_attempts", []) + last
    return row


def _row(old: Document) -> Document:
    return _renamed(old, source="trigger")


def convert_rest(tables: Mapping[str, Sequence[Any]], _: Store) -> Iterator[Record]:
    old = {name: list(map(json.decode, bodies)) for name, bodies in tables.items()}
    for kind in _UNCHANGED:
        yield from (convert(each, kind) for each in old[kind.TABLE])
    yield from (convert(_renamed(each, source="dynamic_source"), Task) for each in old["tasks"])
    yield from (convert(_renamed(each, source="dynamic_source"), Catalog) for each in old["catalog"])
    for control in old["control"]:
        for notice in (each for each in control.get("notices", ()) if "row" in each):
            _row(notice["row"])
        yield convert(_renamed(control, forgotten="deletion_count"), Control)


def _renamed(document: Document, **names: str) -> Document:
    for old, new in names.items():
        if old in document:
            document[new] = document.pop(old)
    return document


def _unchanged(kind: type[Record], stored: Any) -> Record:
    return json.decode(stored, type=kind)


MIGRATION = Migration(
    version=2,
    stamp_column="version",
    body_column="data",
    key_start="2:",
    tables={
        "ledger": ("by_slot", "by_task", "by_status", "unsettled"),
        "output": ("in_order",),
        "audit": ("by_time",),
        "alerts": ("by_time",),
        "periods": ("by_id",),
        "outages": ("by_start",),
        "cursors": ("by_due",),
        "servers": ("by_tick",),
        "tasks": ("by_name", "by_source", "by_revision"),
        "catalog": ("by_host",),
        **dict.fromkeys(("leases", "locks", "control", "incidents", "activity", "aliases", "breaches"), ()),
    },
    kept=("output",),
    paged=(
        PagedTable("ledger", "by_slot", convert_row, has_columns=True),
        PagedTable("audit", "by_time", partial(_unchanged, Audit)),
        PagedTable("periods", "by_id", partial(_unchanged, Period)),
    ),
    convert_rest=convert_rest,
)
