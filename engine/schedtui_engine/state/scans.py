"""The scans of the ledger and of outages that several folders need."""

from collections.abc import Collection, Container
from typing import NamedTuple

from msgspec.structs import replace

from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import DONE, Row, Source, slot_id, task_position
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import sortable
from schedtui_engine.model.task import Task
from schedtui_engine.store.contract import Get, Scan, Store, under
from schedtui_engine.timing.slots import END_OF_TIME

_MOST_SCANS = 50


class SlotRange(NamedTuple):
    """The slots of one task from `first` to `last`."""

    task_id: str
    first: int
    last: int


def open_rows(task_id: str = "") -> Scan[Row]:
    return under(Row, "unsettled", f"open:{task_id}")


def given_up_rows(task_id: str = "", limit: int | None = None) -> Scan[Row]:
    return under(Row, "unsettled", f"given_up:{task_id}", limit=limit)


def unsettled_rows(task_ids: Collection[str]) -> list[Scan[Row]]:
    """They find what the tasks owe, run or have given up. For many tasks, they find that of all the others too."""
    ids = task_ids if len(task_ids) <= _MOST_SCANS else [""]
    return [scan for id in ids for scan in (open_rows(id), given_up_rows(id))]


def in_the_way(store: Store, row: Row, task: Task, done: Container[str] = ()) -> Reason | None:
    """What must succeed before a claimed row starts: a run ahead in its line that it needs, or an earlier slot of an
    `in_order` task. `done` holds the ids of runs whose success is not committed yet."""
    needed, earlier = Get(Row, [id for id in row.after if id not in done]), []
    if task.replay and task.replay.in_order and row.trigger not in (Source.BACKFILL, Source.MANUAL):
        earlier = [replace(open_rows(row.task_id), stop=f"open:{row.id}"), given_up_rows(row.task_id, limit=1)]
    if not (needed.ids or earlier):
        return None
    reading = store.read(needed, *earlier)
    for other in reading[needed]:
        if other.status not in DONE:
            return Reason(Cause.NEEDS, task=other.task, run_id=other.id, at=other.slot)
    for other in (other for scan in earlier for other in reading[scan]):
        if other.slot < row.slot and not other.is_extra and other.id not in done:
            return Reason(Cause.ORDER, run_id=other.id, at=other.slot)
    return None


def row_of_slot(store: Store, task_id: str, slot: int) -> Row | None:
    """Its own row, else the stretch that covers it, else a run by hand at that second."""
    if own := store.get(Row, slot_id(task_id, slot)):
        return own
    for page in store.pages(rows_ending_in(SlotRange(task_id, slot, END_OF_TIME - 1))):
        if covering := [row for row in page if row.covers(slot)]:
            return min(covering, key=lambda row: row.is_extra)
    return None


def rows_ending_in(span: SlotRange, *, reverse: bool = False, limit: int | None = None) -> Scan[Row]:
    start, stop = (task_position(span.task_id, edge) for edge in (span.first, span.last + 1))
    return Scan(Row, "by_task", start, stop, reverse, limit)


def outages(store: Store, start: float | None = None, end: float | None = None) -> list[Outage]:
    """Those that overlap the period, oldest first."""
    before = Scan(Outage, "by_start", stop=sortable(start or 0), reverse=True, limit=1)
    within = Scan(Outage, "by_start", sortable(start or 0), sortable(2**32 if end is None else end + 1))
    reading = store.read(before, within)
    found = reading[before] + reading[within]
    return [outage for outage in found if outage.end >= (start or 0) and (end is None or outage.start <= end)]
