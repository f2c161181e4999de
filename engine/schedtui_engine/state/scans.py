"""The scans of the ledger and of outages that several folders need."""

from msgspec.structs import replace

from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import sortable
from schedtui_engine.planning.snapshot import SlotRange
from schedtui_engine.store.contract import Scan, Store, under


def open_rows(task_id: str = "") -> Scan[Row]:
    return under(Row, "unsettled", f"open:{task_id}")


def given_up_rows(task_id: str = "", limit: int | None = None) -> Scan[Row]:
    return under(Row, "unsettled", f"given_up:{task_id}", limit=limit)


def unsettled_before(store: Store, row: Row) -> list[Row]:
    """The earlier slots of its task that are owed, running or given up. `in_order` waits for them."""
    scans = replace(open_rows(row.task_id), stop=f"open:{row.id}"), given_up_rows(row.task_id, limit=1)
    reading = store.read(*scans)
    return [other for scan in scans for other in reading[scan] if other.slot < row.slot and not other.is_extra]


def rows_ending_in(span: SlotRange, *, reverse: bool = False, limit: int | None = None) -> Scan[Row]:
    start, stop = (f"{span.task_id}:{sortable(edge)}" for edge in (span.first, span.last + 1))
    return Scan(Row, "by_task", start, stop, reverse, limit)


def outages(store: Store, start: float | None = None, end: float | None = None) -> list[Outage]:
    """Those that overlap the period, oldest first."""
    before = Scan(Outage, "by_start", stop=sortable(start or 0), reverse=True, limit=1)
    within = Scan(Outage, "by_start", sortable(start or 0), sortable(2**32 if end is None else end + 1))
    reading = store.read(before, within)
    found = reading[before] + reading[within]
    return [outage for outage in found if outage.end >= (start or 0) and (end is None or outage.start <= end)]
