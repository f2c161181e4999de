"""Reading the ledger, newest slot first. A page costs the same however long the history is."""

import heapq
import math
from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec import Struct

from schedtui_engine.model.ledger import ORDINARY, UNDER_WAY, Entry, Status
from schedtui_engine.model.record import sortable
from schedtui_engine.operations.operator import Desk
from schedtui_engine.state.scans import open_rows
from schedtui_engine.store.contract import AFTER_ALL, Scan, under

_MOST_SCANS = 50  # With more tasks than this, one scan of everything is cheaper than one of each.
_ROWS_PER_SEARCH = 20_000


class Selection(Struct, frozen=True, kw_only=True):
    task_ids: frozenset[str] | None = None
    statuses: frozenset[Status] | None = None
    since: float | None = None
    until: float | None = None
    text: str = ""  # Part of the id, name, reason, error or host.

    def matches(self, entry: Entry) -> bool:
        if self.task_ids is not None and entry.task_id not in self.task_ids:
            return False
        if self.statuses is not None and entry.status not in self.statuses:
            return False
        if entry.through < (self.since or 0) or (self.until is not None and entry.through > self.until):
            return False
        if not self.text:
            return True
        texts = (entry.id, entry.task, entry.reason, *(text for a in entry.attempts for text in (a.error, a.host)))
        return any(self.text.casefold() in text.casefold() for text in texts)


class Page(Struct, frozen=True):
    rows: list[Entry]
    resume: Entry | None  # Pass it as `before` for the next page; None at the end.


def rows(desk: Desk, selection: Selection, page_size: int = 500) -> Iterator[Entry]:
    return filter(selection.matches, _candidates(desk, selection, None, page_size))


def page(
    desk: Desk, selection: Selection, before: Entry | None = None, size: int = 200, patience: int = _ROWS_PER_SEARCH
) -> Page:
    """A search that finds little in `patience` rows returns a short page rather than keep its caller waiting."""
    found = []
    for seen, entry in enumerate(_candidates(desk, selection, before, size), 1):
        if selection.matches(entry):
            found.append(entry)
        if len(found) == size or seen == patience:
            return Page(found, entry)
    return Page(found, None)


def recent(desk: Desk, task_ids: Iterable[str], count: int) -> dict[str, list[Entry]]:
    """The latest rows of each task, newest first, from one read."""
    scans = {id: under(Entry, "by_task", f"{id}:", reverse=True, limit=count) for id in task_ids}
    if not scans:
        return {}
    reading = desk.store.read(*scans.values())
    return {id: reading[scan] for id, scan in scans.items()}


def latest_run(desk: Desk, task_ids: Iterable[str]) -> Entry | None:
    """The run that is under way, else the one that started last among the latest slots."""
    selection = Selection(task_ids=frozenset(task_ids))
    started = [entry for entry in desk.store.find(open_rows()) if entry.attempts and selection.matches(entry)]
    for seen, entry in enumerate(rows(desk, selection, 50), 1):
        started += [entry] if entry.attempts else []
        if started and seen >= 50:
            break
    return max(started, key=lambda e: (e.status is Status.RUNNING, e.attempts[-1].started_at, e.slot), default=None)


def run_beside(desk: Desk, entry: Entry, *, later: bool) -> Entry | None:
    """The task's nearest row before or after `entry` in which something ran."""
    first, last = f"{entry.task_id}:", f"{entry.task_id}:{AFTER_ALL}"
    scan = Scan(
        Entry, "by_task", *((entry.by_task + " ", last) if later else (first, entry.by_task)), reverse=not later
    )
    return next((row for page in desk.store.pages(scan, 50) for row in page if row.attempts), None)


def _candidates(desk: Desk, selection: Selection, before: Entry | None, size: int) -> Iterator[Entry]:
    """Merges the narrowest indexes that hold every match."""
    start = sortable(math.ceil(selection.since or 0))
    end = AFTER_ALL if selection.until is None else sortable(selection.until + 1)

    def scan(index: str, prefix: str, position: str | None) -> Iterator[Entry]:
        whole = Scan(Entry, index, prefix + start, prefix + min(end, position or end), reverse=True)
        return chain.from_iterable(desk.store.pages(whole, size))

    position = before.by_slot if before else None
    statuses, task_ids = selection.statuses, selection.task_ids
    streams: list[Iterable[Entry]]
    if task_ids is not None and len(task_ids) <= _MOST_SCANS:
        streams = [scan("by_task", f"{id}:", _position_in(id, before)) for id in task_ids]
    elif statuses is None or Status.SUCCEEDED in statuses:
        streams = [scan("by_slot", "", position)]
    else:
        streams = [scan("by_status", f"{status}:", position) for status in statuses - ORDINARY]
        if statuses & UNDER_WAY:
            live = [e for e in desk.store.find(open_rows()) if e.status in UNDER_WAY and e.by_slot < (position or end)]
            streams.append(sorted(live, key=lambda entry: entry.by_slot, reverse=True))
    return iter(heapq.merge(*streams, key=lambda entry: entry.by_slot, reverse=True))


def _position_in(task_id: str, before: Entry | None) -> str | None:
    """Where `before` falls among the rows of one task. Rows of one second sort by task."""
    if before is None:
        return None
    if task_id == before.task_id:
        return before.by_task.partition(":")[2]
    return sortable(before.through + (task_id < before.task_id))
