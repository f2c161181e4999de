"""The last run and the last success of many tasks, in a few reads for all of them."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.model.ledger import RAN, Attempt, Row, Status
from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.tasks import ledger_ids
from schedtui_engine.state.scans import newest_rows
from schedtui_engine.store.contract import Store

_PAGES = (9, 90, 900, 4000)  # How far behind a task's newest row a success is looked for, in one read after another.
_SCANS = 100  # As many as one round trip answers.


class LastRuns(Struct):
    latest: Row | None = None  # The newest slot, whatever became of it.
    run: Row | None = None  # The newest slot in which something ran.
    ended: Attempt | None = None  # The newest attempt whose end was seen.
    success: Row | None = None


class _ByTask(dict[str, LastRuns]):
    """It holds only the tasks that have a row."""

    def __missing__(self, task_id: str) -> LastRuns:
        return LastRuns()


def last_runs(operator: Operator, task_ids: Iterable[str]) -> dict[str, LastRuns]:
    found, ids = _ByTask(), sorted(task_ids)
    scans = {}
    for row in _newest_of_each(operator.store, ids):
        last = found[row.task_id] = LastRuns()
        _take(last, [row])
        if not last.success:
            scans[row.task_id] = replace(newest_rows(row.task_id, _PAGES[0]), stop=row.by_task)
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


def _newest_of_each(store: Store, ids: list[str]) -> Iterator[Row]:
    """`ids` are sorted. Each scan covers a range of them, so that a task with no row costs no query of its own."""
    size = -(-len(ids) // _SCANS) or 1
    ranges = [(first, min(first + size, len(ids))) for first in range(0, len(ids), size)]
    while ranges:
        scans = [replace(newest_rows(ids[stop - 1], 1), start=f"{ids[first]}:") for first, stop in ranges]
        reading, unfinished = store.read(*scans), []
        for (first, stop), scan in zip(ranges, scans, strict=True):
            for row in reading[scan]:
                index = bisect_left(ids, row.task_id, first, stop)
                if ids[index] == row.task_id:
                    yield row
                if first < index:
                    unfinished.append((first, index))
        ranges = unfinished


def last_runs_of(operator: Operator, tasks: Sequence[Task]) -> dict[str, LastRuns]:
    """By task id. A task that has not run since it took over other ledgers has its last runs in those."""
    ids, heirs = [], []
    for task in tasks:
        ids.append(task.id)
        if task.merged:
            heirs.append(task)
    found = last_runs(operator, [*ids, *ledger_ids(heirs)])
    for task in heirs:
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
