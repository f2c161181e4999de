"""Deleting old history in small commits. What is owed or given up, and each task's last run, always stay."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from schedtui_engine.model.alert import Breach, Incident
from schedtui_engine.model.control import CONTROL, Audit, Control
from schedtui_engine.model.fleet import Outage, Server
from schedtui_engine.model.ledger import (
    RAN,
    Chunk,
    Row,
    Status,
    chunk_prefix,
    is_extra_id,
    slot_id,
    task_id_of,
    task_position,
)
from schedtui_engine.model.record import Changes, Record, sortable
from schedtui_engine.model.schedules import Alias, Catalog, KnownSchedule
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.state.scans import newest_rows, open_rows, read_control, upcoming_rows
from schedtui_engine.store.contract import AFTER_ALL, All, Conflict, Get, Scan, Store
from schedtui_engine.store.summaries import Outline
from schedtui_engine.timing.slots import END_OF_TIME

OUTPUT_BUDGET = 32 * 2**20  # Characters of output that are kept for each task.
SPARED_ROWS = 400  # Of each task, by the daily pruning: a daily task's last year, and more.
_BATCH = 200
_LARGE_BATCH = 5000  # Rows. For an operator, who is waiting. A runner's own pruning must not hold up its starts.
_BATCH_OUTPUT = 2**21  # Characters. A commit ends with the run that takes it past this.
_UNEVENTFUL = RAN | {Status.SKIPPED}


def prune(store: Store, now: float, days: float, keep_runs: int, spare: int = SPARED_ROWS) -> Iterator[int]:
    """Yields how many ledger rows each step removed, so that the caller can pause or stop. 0 days keeps everything.

    Each task's last `spare` rows outlast `days`, without their output.
    """
    if not days:
        return
    cutoff = now - days * 86400
    sweep = _Sweep(store, _BATCH if spare else _LARGE_BATCH)
    yield from _remove_old_rows(sweep, now, cutoff, min(spare, keep_runs))
    slots_kept = cache(lambda timing: timing.count(max(int(cutoff), 0), int(now)) if timing else 0)
    for timeline in sweep.timelines.values():
        # Most tasks cannot come near the limit, even with some runs by hand, and their history need not be read.
        if sum(map(slots_kept, {period.timing for period in timeline.periods})) + _BATCH > keep_runs:
            for page in _past_the_newest(sweep, timeline.id, keep_runs):
                yield from sweep.remove(map(Outline.of, page))
    for outages in store.pages(Scan(Outage, "by_start", stop=sortable(cutoff)), _BATCH):
        _commit(store, Changes(), (outage for outage in outages if outage.end < cutoff))
    for lines in store.pages(Scan(Audit, "by_time", stop=sortable(cutoff)), _BATCH):
        _commit(store, Changes(), lines)
        yield 0
    yield from _forget_what_has_gone(sweep, cutoff)


def trim_output(store: Store, task_id: str, budget: int = OUTPUT_BUDGET) -> None:
    """Drops the output of the oldest runs that do not fit the budget. Their rows stay."""
    for page in store.pages(newest_rows(task_id)):
        over = []
        for row in page:
            budget -= _output_size(row)
            over += [row] if budget < 0 else []
        _drop_output(store, over)


class _Sweep:
    """Removes rows, but for those that always stay."""

    def __init__(self, store: Store, batch: int) -> None:
        incidents, tasks, timelines, control = All(Incident), All(Task), All(Timeline), Get(Control, [CONTROL])
        reading = store.read(incidents, tasks, timelines, control, open := open_rows())
        self.store, self.batch = store, batch
        self.tasks = {task.id: task for task in reading[tasks]}
        self.timelines = {id: Timeline(id=id) for id in self.tasks} | {each.id: each for each in reading[timelines]}
        self.control = reading.one(control) or Control()
        self._wanted = {incident.run_id for incident in reading[incidents]}
        # Rows that others wait for must stay. A pruned row would count as done, and would never wake its waiters.
        for row in reading[open]:
            self._wanted.update(row.backfill.after if row.backfill else ())
            if row.reason and row.reason.run_id:
                self._wanted |= {row.reason.run_id, slot_id(task_id_of(row.reason.run_id), row.reason.at)}
        self._last_runs: dict[str, str] = {}

    def remove(self, rows: Iterable[Outline]) -> Iterator[int]:
        rows = [row for row in rows if not row.unsettled and row.id not in self._wanted]
        self._find_last_runs({row.task_id for row in rows if row.attempts} - self._last_runs.keys())
        rows = [row for row in rows if row.id != self._last_runs.get(row.task_id)]
        for batch in _in_batches(rows, self.batch) if rows else [[]]:
            yield self.delete(batch) if batch else 0

    def delete(self, rows: list[Outline]) -> int:
        ids = list({row.task_id for row in rows})
        tasks, timelines, changes = Get(Task, ids), Get(Timeline, ids), Changes()
        reading = self.store.read(tasks, timelines)
        # A timeline that has yet to pass a row needs it, or it would run that slot again.
        ahead = {each.id: each.recorded_until for each in reading[timelines]}
        rows = [row for row in rows if row.through < ahead.get(row.task_id, END_OF_TIME) or is_extra_id(row.id)]
        through = {row.task_id: row.through for row in sorted(rows, key=attrgetter("through"))}
        for task in (task for task in reading[tasks] if task.id in through):
            changes.put(task, pruned_through=max(task.pruned_through, through[task.id]))  # A rewind writes it too.
        for row in rows:
            changes.delete_stored(Row, row.id, row.stamp)
        return len(rows) if _commit(self.store, changes, _output_of(self.store, rows)) else 0

    def _find_last_runs(self, task_ids: set[str]) -> None:
        newest = {id: newest_rows(id, limit=1) for id in task_ids}
        if not newest:
            return
        reading = self.store.read(*newest.values())
        for id, scan in newest.items():
            further = self.store.each(newest_rows(id), _BATCH)
            self._last_runs[id] = next((row.id for row in chain(reading[scan], further) if row.attempts), "")


def _remove_old_rows(sweep: _Sweep, now: float, cutoff: float, spare: int) -> Iterator[int]:
    """Each spared row is visited once, as it passes the cutoff. Only then can its task have too many old rows."""
    store, start = sweep.store, min(sweep.control.swept_through, cutoff)
    growing: dict[str, bool] = {}  # By task: whether it has runs by hand, which its timing does not count.
    if not spare:
        for outlines in store.pages(Scan(Outline, "by_slot", sortable(0), sortable(cutoff)), sweep.batch):
            yield from sweep.remove([each for each in outlines if (each.finished_at or 0) < cutoff])
        return
    for page in store.pages(Scan(Row, "by_slot", sortable(start), sortable(cutoff)), _BATCH):
        _drop_output(store, [row for row in page if _is_old(row, cutoff)])
        for row in page:
            growing[row.task_id] = growing.get(row.task_id, False) or row.is_extra
        yield 0
    for id, by_hand in growing.items():
        task = sweep.tasks.get(id)
        if task and not by_hand and sweep.timelines[id].count(task.pruned_through + 1, int(now) + 1) <= spare:
            continue
        newest = store.find(newest_rows(id, limit=spare))
        stop = min(newest[-1].by_task, task_position(id, int(cutoff))) if len(newest) == spare else ""
        for page in store.pages(Scan(Row, "by_task", task_position(id, 0), stop), _BATCH) if stop else ():
            yield from sweep.remove(Outline.of(row) for row in page if _is_old(row, cutoff))
    store.update(lambda changes: changes.put(read_control(store), swept_through=cutoff))


def _is_old(row: Row, cutoff: float) -> bool:
    return row.through < cutoff and (not row.last or (row.last.finished_at or 0) < cutoff)


def _forget_what_has_gone(sweep: _Sweep, cutoff: float) -> Iterator[int]:
    """Servers that stopped ticking and tasks that left the schedule before the cutoff, with all that they had."""
    store = sweep.store
    servers = store.find(Scan(Server, "by_tick", reverse=True))
    silent = [server for server in servers[1:] if server.heard_at < cutoff]
    hosts = {"", *(server.host for server in servers)} - {server.host for server in silent}
    gone = [task for task in sweep.tasks.values() if (task.retired_at or cutoff) < cutoff or task.own_host not in hosts]
    for first in range(0, len(gone), _BATCH):
        yield from _forget_tasks(sweep, gone[first : first + _BATCH], cutoff)
    # A schedule that is down stays, as a problem, for as long as it has tasks that no other has taken over.
    schedules = [
        each
        for each in store.find(All(KnownSchedule))
        if each.host not in hosts or (each.stranded == () and each.last_tick < cutoff)
    ]
    names = {each.name for each in schedules}
    catalogs = [each for each in store.find(All(Catalog)) if each.host not in hosts or each.schedule in names]
    records: list[Record] = [*silent, *catalogs, *schedules]
    for first in range(0, len(records), _BATCH):
        _forget(store, records[first : first + _BATCH])


def _forget_tasks(sweep: _Sweep, tasks: list[Task], cutoff: float) -> Iterator[int]:
    store, upcoming = sweep.store, {task.id: upcoming_rows(task.id, 1) for task in tasks if not task.dynamic_source}
    reading = store.read(*upcoming.values())
    tasks = [task for task in tasks if not (task.id in upcoming and reading[upcoming[task.id]])]
    histories = {task.id: newest_rows(task.id, limit=_BATCH) for task in tasks}
    reading, rows, emptied = store.read(*histories.values()), [], []
    for task in tasks:
        history = reading[histories[task.id]]
        if len(history) == _BATCH:
            history = list(store.each(newest_rows(task.id)))
        if not any(row.is_open or row.given_up or not _is_old(row, cutoff) for row in history):
            rows += history
            emptied.append(task)
    for batch in _in_batches(list(map(Outline.of, rows))):
        yield sweep.delete(batch)
    ids, left = [task.id for task in emptied], {task.id: newest_rows(task.id, limit=1) for task in emptied}
    stored, aliases = Get(Task, ids), All(Alias)
    others: list[Get[Any]] = [Get(kind, ids) for kind in (Timeline, Incident, Breach)]
    reading = store.read(stored, aliases, *others, *left.values())
    unchanged = (task for task in reading[stored] if task.retired_at == sweep.tasks[task.id].retired_at)
    undecided = {each.id for each in reading[others[0]] if each.retires_at > cutoff}  # It may yet come back.
    gone = {task.id: task for task in unchanged if not reading[left[task.id]] and task.id not in undecided}
    records: list[Record] = [*gone.values(), *(alias for alias in reading[aliases] if alias.ledgers[0].id in gone)]
    _forget(store, [*records, *(record for query in others for record in reading[query] if record.id in gone)])


def _forget(store: Store, records: list[Record]) -> None:
    """Deletes the records. It raises `deletion_count`, so that a host which misses one does not suspect a restore."""
    if not records:
        return
    changes, control = Changes(), read_control(store)
    gone = {each.id: each.lineage for each in records if isinstance(each, Task)}
    pauses = control.task_pauses
    if ended := pauses.keys() & set(gone.values()):  # A pause goes with the last task of its name.
        ended -= {task.lineage for task in store.find(All(Task)) if task.id not in gone}
        pauses = {name: pause for name, pause in pauses.items() if name not in ended}
    changes.put(control, deletion_count=control.deletion_count + 1, task_pauses=pauses)
    _commit(store, changes, records)


def _past_the_newest(sweep: _Sweep, task_id: str, keep_runs: int) -> Iterator[list[Row]]:
    """Rows that went wrong are counted apart, so that a busy task's successes do not push them out."""
    seen = Counter[str]()
    for page in sweep.store.pages(newest_rows(task_id), sweep.batch):
        over = []
        for row in page:
            seen[kind := "uneventful" if row.status in _UNEVENTFUL else "wrong"] += 1
            if seen[kind] > keep_runs:
                over.append(row)
        yield over


def _output_size(row: Row) -> int:
    return sum([attempt.output_size for attempt in row.attempts])


def _in_batches(rows: list[Outline], most: int = _BATCH) -> Iterator[list[Outline]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += (row.output_size or 0) * row.attempts
        if size >= _BATCH_OUTPUT or len(batch) == most or row is rows[-1]:
            yield batch
            batch, size = [], 0


def _drop_output(store: Store, rows: list[Row]) -> None:
    loud = {row.id: row for row in rows if _output_size(row) and not row.unsettled}
    for batch in _in_batches(list(map(Outline.of, loud.values()))):
        changes = Changes()
        for row in (loud[each.id] for each in batch):
            changes.put(row, attempts=tuple(replace(attempt, output_size=0) for attempt in row.attempts))
        _commit(store, changes, _output_of(store, batch))


def _output_of(store: Store, rows: list[Outline]) -> list[Chunk]:
    """One scan for each task, from the first of its runs to the last."""
    runs = defaultdict(set)
    for row in rows:  # A lost run's size is unknown, so every run that did not simply succeed is looked at.
        if row.output_size or row.attempts > 1 or (row.attempts and row.attempt_status is not Status.SUCCEEDED):
            runs[row.task_id].add(chunk_prefix(row.id))
    scans = {Scan(Chunk, "in_order", min(each), max(each) + AFTER_ALL): each for each in runs.values()}
    if not scans:
        return []
    reading = store.read(*scans)
    found = ((chunk, wanted) for scan, wanted in scans.items() for chunk in reading[scan])
    return [chunk for chunk, wanted in found if chunk_prefix(chunk.id.partition(":")[0]) in wanted]


def _commit(store: Store, changes: Changes, deleted: Iterable[Record]) -> bool:
    """What another process touched meanwhile is left for the next time."""
    for record in deleted:
        changes.delete(record)
    with suppress(Conflict):
        store.commit(changes)
        return True
    return False
