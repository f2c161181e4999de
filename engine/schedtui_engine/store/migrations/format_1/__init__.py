"""Converts a state of format 1, whose reasons were sentences, and which had a cursor for each timing of a task."""

from schedtui_engine.store.migrations.format_1.history import convert_audit, convert_row
from schedtui_engine.store.migrations.format_1.schedule import convert_rest
from schedtui_engine.store.migrations.migration import Migration, PagedTable

MIGRATION = Migration(
    version=1,
    stamp_column="stamp",
    body_column="body",
    key_start="",
    tables={
        "ledger": ("by_slot", "by_task", "by_status", "unsettled"),
        "output": ("in_order",),
        "audit": ("by_time",),
        "periods": ("by_id",),
        "outages": ("by_start",),
        "cursors": ("by_due",),
        "servers": ("by_tick",),
        **dict.fromkeys(("tasks", "catalog", "leases", "locks", "control", "troubles"), ()),
    },
    kept=("output",),
    paged=(PagedTable("ledger", "by_slot", convert_row), PagedTable("audit", "by_time", convert_audit)),
    convert_rest=convert_rest,
)
