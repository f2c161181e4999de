"""Deleting old history in small commits. What is owed or given up, and each task's last run, always stay."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from schedtui_engine.controls.trail import audit
from schedtui_engine.desk import Desk
from schedtui_engine.model.audit import Audit
from schedtui_engine.model.changes import Changes
from schedtui_engine.model.chunk import Chunk, chunk_prefix
from schedtui_engine.model.entry import Entry, Status
from schedtui_engine.model.outage import Outage
from schedtui_engine.model.record import Record, sortable
from schedtui_engine.model.server import Server
from schedtui_engine.model.task import Task
from schedtui_engine.model.trouble import Trouble
from schedtui_engine.store.contract import All, Conflict, Scan, Store, under

OUTPUT_BUDGET = 32 * 2**20  # Characters of output that are kept for each task.
_BATCH = 200
_UNEVENTFUL = frozenset({Status.SUCCEEDED, Status.QUEUED, Status.SKIPPED})


def prune(store: Store, now: float, days: float, keep_runs: int) -> Iterator[int]:
    """Yields how many ledger rows each step removed, so that the caller can pause or stop. 0 days keeps everything."""
    if not days:
        return
    cutoff = now - days * 86400
    troubled = {trouble.run_id for trouble in store.find(All(Trouble))}
    for task in store.find(All(Task)):
        yield from _prune_task(store, task.id, cutoff, keep_runs, troubled)
    for outages in store.pages(Scan(Outage, "by_start", stop=sortable(cutoff)), _BATCH):
        _delete(store, (outage for outage in outages if outage.end < cutoff))
    for lines in store.pages(Scan(Audit, "by_time", stop=sortable(cutoff)), _BATCH):
        _delete(store, lines)
        yield 0
    all_but_the_last = store.find(Scan(Server, "by_tick", reverse=True))[1:]
    _delete(store, (server for server in all_but_the_last if (server.last_tick or 0) < cutoff))


def prune_now(desk: Desk, days: float, keep_runs: int) -> Iterator[int]:
    """`prune`, at an operator's word."""
    detail = f"older than {days:g} days" if days else "nothing: 0 days keeps everything"
    desk.store.update(lambda changes: audit(desk, changes, "prune", detail=detail))
    return prune(desk.store, desk.clock.now(), days, keep_runs)


def trim_output(store: Store, task_id: str, budget: int = OUTPUT_BUDGET) -> None:
    """Drops the output of the oldest runs that do not fit the budget. Their rows stay."""
    for page in store.pages(under(Entry, "by_task", f"{task_id}:", reverse=True)):
        over = []
        for entry in page:
            size = sum(attempt.output_size for attempt in entry.attempts)
            budget -= size
            if size and budget < 0 and not entry.unsettled:
                over.append(entry)
        changes = Changes()
        for entry in over:
            changes.put(entry, attempts=tuple(replace(attempt, output_size=0) for attempt in entry.attempts))
        _commit(store, changes, _output_of(store, over))


def _prune_task(store: Store, task_id: str, cutoff: float, keep_runs: int, troubled: set[str]) -> Iterator[int]:
    uneventful, has_last_run, marked = 0, False, False
    for page in store.pages(under(Entry, "by_task", f"{task_id}:", reverse=True), _BATCH):
        old = []
        for entry in page:
            uneventful += entry.status in _UNEVENTFUL
            is_last_run = bool(entry.attempts) and not has_last_run
            has_last_run |= is_last_run
            last_active = max(entry.through, (entry.last.finished_at or 0) if entry.last else 0)
            expired = last_active < cutoff or (entry.status in _UNEVENTFUL and uneventful > keep_runs)
            if expired and not (entry.unsettled or is_last_run or entry.id in troubled):
                old.append(entry)
        changes = Changes()
        if old and not marked and (task := store.get(Task, task_id)):
            changes.put(task, pruned_through=max(task.pruned_through, old[0].through))
        done = _commit(store, changes, [*old, *_output_of(store, old)])
        marked |= done and bool(old)
        yield len(old) * done


def _output_of(store: Store, entries: list[Entry]) -> list[Chunk]:
    # A lost run's size is unknown, so every run that did not simply succeed is looked at.
    loud = [e for e in entries if any(each.output_size or each.status is not Status.SUCCEEDED for each in e.attempts)]
    scans = [under(Chunk, "in_order", chunk_prefix(entry.id)) for entry in loud]
    # The text is of no use here, and a page of runs can hold 200 MiB of it.
    return [replace(chunk, text="") for scan in scans for chunk in store.find(scan)]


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
