"""The runs for later whose time has not come. No question here reads more than a few of each task's."""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from schedtui_engine.model.ledger import UPCOMING, Row
from schedtui_engine.model.record import sortable
from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.state.scans import upcoming_rows
from schedtui_engine.store.contract import AFTER_ALL, Scan, Store, under


def soonest(store: Store, count: int) -> dict[str, list[Row]]:
    """The first `count` of each ledger that has any, by its id. It takes one read for each of those, and one more."""
    found, scan = {}, under(Row, "by_task", UPCOMING, limit=max(count, 1))
    while rows := store.find(scan):
        id = rows[0].task_id
        found[id] = [row for row in rows if row.task_id == id]
        scan = replace(scan, start=UPCOMING + id + AFTER_ALL)
    return found


def of_task(task: Task, by_ledger: dict[str, list[Row]]) -> list[Row]:
    """Soonest first, with those that were asked for under its former names."""
    return sorted((row for ledger in task.ledgers for row in by_ledger.get(ledger.id, ())), key=lambda row: row.slot)


def next_runs(store: Store, view: Overview, count: int) -> Callable[[Task], list[int]]:
    """A function that gives the times of a task's next slots and runs for later."""
    if not view.has_upcoming:
        return lambda task: view.next_runs(task, count)
    later = soonest(store, count)
    return lambda task: sorted([*view.next_runs(task, count), *(row.slot for row in of_task(task, later))])[:count]


def every_row(store: Store, task_ids: Iterable[str] | None) -> Iterator[Row]:
    """Those of these ledgers or of all, soonest first, read as they are needed."""
    ids = [""] if task_ids is None else soonest(store, 1).keys() & task_ids
    return heapq.merge(*(store.each(upcoming_rows(id)) for id in ids), key=lambda row: row.slot)


def runs_for_later(operator: Operator, period: tuple[float, float] | None, most: int) -> list[Row]:
    """Those that `run_at` has asked for, the soonest first."""
    scan = due_between(period[0], period[1] + 1, most) if period else upcoming_rows(limit=most)
    return operator.store.find(scan)


def due_between(start: float, stop: float, most: int) -> Scan[Row]:
    return Scan(Row, "by_slot", UPCOMING + sortable(math.ceil(start)), UPCOMING + sortable(stop), limit=most)
