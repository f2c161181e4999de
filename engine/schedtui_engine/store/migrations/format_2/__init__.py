"""From format 1 to 2: typed columns for the ledger, reasons as fields, and one cursor for each task."""

from schedtui_engine.store.migrations.format_2.history import convert_audit, convert_row
from schedtui_engine.store.migrations.format_2.schedule import convert_rest
from schedtui_engine.store.migrations.migration import Migration, PagedTable

MIGRATION = Migration(
    version=2,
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
