"""Deleting old history in small commits. What is owed or given up, and each task's last run, always stay."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain

from msgspec.structs import replace

from schedtui_engine.model.control import Audit
from schedtui_engine.model.cursor import Cursor
from schedtui_engine.model.fleet import Outage, Server
from schedtui_engine.model.ledger import Chunk, Incident, Row, Status, chunk_prefix
from schedtui_engine.model.record import Changes, Record, sortable
from schedtui_engine.model.task import Task
from schedtui_engine.store.contract import All, Conflict, Get, Scan, Store, under
from schedtui_engine.timing.slots import DAY, END_OF_TIME

OUTPUT_BUDGET = 32 * 2**20  # Characters of output that are kept for each task.
_BATCH = 200
_BATCH_OUTPUT = 2**21  # Characters. A commit ends with the run that takes it past this.
_UNEVENTFUL = frozenset({Status.SUCCEEDED, Status.QUEUED, Status.SKIPPED})


def prune(store: Store, now: float, days: float, keep_runs: int) -> Iterator[int]:
    """Yields how many ledger rows each step removed, so that the caller can pause or stop. 0 days keeps everything."""
    if not days:
        return
    cutoff = now - days * 86400
    sweep = _Sweep(store)
    for page in store.pages(Scan(Row, "by_slot", stop=sortable(cutoff)), _BATCH):
        yield from sweep.remove([row for row in page if not row.last or (row.last.finished_at or 0) < cutoff])
    slots_kept = cache(lambda timing: timing.count(max(int(cutoff), 0), int(now)))
    for task in store.find(All(Task)):
        # Most tasks cannot come near the limit, even with some runs by hand, and their history need not be read.
        if slots_kept(task.timing) + _BATCH > keep_runs:
            for page in _past_the_newest(store, task.id, keep_runs):
                yield from sweep.remove(page)
    for outages in store.pages(Scan(Outage, "by_start", stop=sortable(cutoff)), _BATCH):
        _delete(store, (outage for outage in outages if outage.end < cutoff))
    for lines in store.pages(Scan(Audit, "by_time", stop=sortable(cutoff)), _BATCH):
        _delete(store, lines)
        yield 0
    all_but_the_last = store.find(Scan(Server, "by_tick", reverse=True))[1:]
    gone = [server for server in all_but_the_last if (server.last_tick or 0) < cutoff]
    for first in range(0, len(gone), _BATCH):
        _delete(store, gone[first : first + _BATCH])


def trim_output(store: Store, task_id: str, budget: int = OUTPUT_BUDGET) -> None:
    """Drops the output of the oldest runs that do not fit the budget. Their rows stay."""
    for page in store.pages(_history(task_id)):
        over = []
        for row in page:
            size = sum(attempt.output_size for attempt in row.attempts)
            budget -= size
            if size and budget < 0 and not row.unsettled:
                over.append(row)
        for batch in _in_batches(over):
            changes = Changes()
            for row in batch:
                changes.put(row, attempts=tuple(replace(attempt, output_size=0) for attempt in row.attempts))
            _commit(store, changes, _output_of(store, batch))


class _Sweep:
    """Removes rows, but for those that always stay."""

    def __init__(self, store: Store) -> None:
        incidents, cursors, latest = All(Incident), All(Cursor), Scan(Server, "by_tick", reverse=True, limit=1)
        outages = Scan(Outage, "by_start", reverse=True, limit=1)
        reading = store.read(incidents, cursors, latest, outages)
        self._store = store
        self._troubled = {incident.run_id for incident in reading[incidents]}
        self._last_runs: dict[str, str] = {}
        # A cursor that is behind other rows of its task needs them, or it would run their slots again.
        self._needed_from: dict[str, int] = {}
        in_use_from = max((server.last_tick or 0 for server in reading[latest]), default=0) - DAY
        if (outage := reading.one(outages)) and outage.end > in_use_from:
            in_use_from = outage.start - DAY  # Its release may just not be back yet.
        for cursor in sorted(reading[cursors], key=lambda cursor: -cursor.start):
            if in_use_from < cursor.start < cursor.crowded_until:
                self._needed_from[cursor.task_id] = cursor.start

    def remove(self, rows: list[Row]) -> Iterator[int]:
        rows = [row for row in rows if not row.unsettled and row.id not in self._troubled]
        self._find_last_runs({row.task_id for row in rows if row.attempts} - self._last_runs.keys())
        rows = [row for row in rows if row.id != self._last_runs.get(row.task_id)]
        rows = [row for row in rows if row.through < self._needed_from.get(row.task_id, END_OF_TIME)]
        for batch in _in_batches(rows) if rows else [[]]:
            changes = Changes()
            through = {row.task_id: row.through for row in sorted(batch, key=lambda row: row.through)}
            for task in self._store.find(Get(Task, list(through))) if batch else ():
                if task.pruned_through < through[task.id]:
                    changes.put(task, pruned_through=through[task.id])
            yield len(batch) * _commit(self._store, changes, [*batch, *_output_of(self._store, batch)])

    def _find_last_runs(self, task_ids: set[str]) -> None:
        newest = {id: _history(id, limit=1) for id in task_ids}
        if not newest:
            return
        reading = self._store.read(*newest.values())
        for id, scan in newest.items():
            further = chain.from_iterable(self._store.pages(_history(id), _BATCH))
            self._last_runs[id] = next((row.id for row in chain(reading[scan], further) if row.attempts), "")


def _history(task_id: str, limit: int | None = None) -> Scan[Row]:
    return under(Row, "by_task", f"{task_id}:", reverse=True, limit=limit)


def _past_the_newest(store: Store, task_id: str, keep_runs: int) -> Iterator[list[Row]]:
    for page in store.pages(_history(task_id), _BATCH):
        uneventful = [row for row in page if row.status in _UNEVENTFUL]
        yield uneventful[keep_runs:]
        keep_runs = max(keep_runs - len(uneventful), 0)


def _in_batches(rows: list[Row]) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(attempt.output_size for attempt in row.attempts)
        if size >= _BATCH_OUTPUT or len(batch) == _BATCH or row is rows[-1]:
            yield batch
            batch, size = [], 0


def _output_of(store: Store, rows: list[Row]) -> list[Chunk]:
    # A lost run's size is unknown, so every run that did not simply succeed is looked at.
    loud = [e for e in rows if any(each.output_size or each.status is not Status.SUCCEEDED for each in e.attempts)]
    scans = [under(Chunk, "in_order", chunk_prefix(row.id)) for row in loud]
    if not scans:
        return []
    reading = store.read(*scans)
    return [chunk for scan in scans for chunk in reading[scan]]


def _delete(store: Store, records: Iterable[Record]) -> None:
    _commit(store, Changes(), records)


def _commit(store: Store, changes: Changes, deleted: Iterable[Record]) -> bool:
    """What another process touched meanwhile is left for the next time."""
    for record in deleted:
        changes.delete(record)
    with suppress(Conflict):
        store.commit(changes)
        return True
    return False
