"""The last run and the last success of many tasks, in a few reads for all of them."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.model.ledger import RAN, Attempt, Row, Status
from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.tasks import ledger_ids
from schedtui_engine.state.scans import newest_rows

_PAGES = (1, 9, 90, 900, 4000)  # Most tasks need only the first. Their sum is how far back a success is looked for.


class LastRuns(Struct):
    latest: Row | None = None  # The newest slot, whatever became of it.
    run: Row | None = None  # The newest slot in which something ran.
    ended: Attempt | None = None  # The newest attempt whose end was seen.
    success: Row | None = None


def last_runs(operator: Operator, task_ids: Iterable[str]) -> dict[str, LastRuns]:
    found = {id: LastRuns() for id in task_ids}
    scans = {id: newest_rows(id, _PAGES[0]) for id in found}
    for next_size in (*_PAGES[1:], 0):
        if not scans:
            break
        reading, unfinished = operator.store.read(*scans.values()), {}
        for id, scan in scans.items():
            rows = reading[scan]
            _take(found[id], rows)
            if len(rows) == scan.limit and not found[id].success:
                unfinished[id] = replace(scan, stop=rows[-1].by_task, limit=next_size)
        scans = unfinished
    return found


def last_runs_of(operator: Operator, tasks: Sequence[Task]) -> dict[str, LastRuns]:
    """By task id. A task that has not run since it took over other ledgers has its last runs in those."""
    found = last_runs(operator, ledger_ids(tasks))
    for task in (task for task in tasks if task.merged):
        rows = (row for ledger in task.ledgers for row in _rows_of(found[ledger.id]) if row)
        newest_first = sorted(rows, key=lambda row: row.by_slot, reverse=True)
        found[task.id] = LastRuns()
        _take(found[task.id], newest_first)
    return found


def _rows_of(last: LastRuns) -> tuple[Row | None, ...]:
    return last.latest, last.run, last.success


def _take(last: LastRuns, newest_first: list[Row]) -> None:
    for row in newest_first:
        last.latest = last.latest or row
        if not row.attempts:
            continue
        ended = (each for each in reversed(row.attempts) if each.status not in (Status.RUNNING, Status.LOST))
        last.run = last.run or row
        last.ended = last.ended or next(ended, None)
        if row.status in RAN:
            last.success = row
            return
