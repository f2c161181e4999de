"""The scans of the ledger and of outages that several folders need."""

from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import sortable
from schedtui_engine.planning.snapshot import SlotRange
from schedtui_engine.store.contract import Scan, Store, under


def open_rows(task_id: str = "") -> Scan[Row]:
    return under(Row, "unsettled", f"open:{task_id}")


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
