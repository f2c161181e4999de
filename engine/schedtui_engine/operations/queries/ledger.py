"""Reading the ledger, newest slot first. A page costs the same however long the history is."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.model.ledger import ORDINARY, UNDER_WAY, Row, Status, Trigger, task_position
from schedtui_engine.model.record import sortable
from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import upcoming
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.operations.queries.tasks import ledger_ids
from schedtui_engine.state.scans import newest_rows, open_rows
from schedtui_engine.store.contract import AFTER_ALL, Scan

_MOST_SCANS = 50  # With more tasks than this, one scan of everything is cheaper than one of each.
_ROWS_PER_SEARCH = 20_000


class Selection(Struct, frozen=True, kw_only=True):
    task_ids: frozenset[str] | None = None
    statuses: frozenset[Status] | None = None
    owed: bool = False  # Rows that are owed match whatever `statuses` says.
    since: float | None = None
    until: float | None = None
    text: str = ""  # Part of the id, name, reason, error or host.

    def matches(self, row: Row) -> bool:
        if self.task_ids is not None and row.task_id not in self.task_ids:
            return False
        if self.statuses is not None and row.status not in self.statuses and not (self.owed and row.owed):
            return False
        if row.through < (self.since or 0) or (self.until is not None and row.through > self.until):
            return False
        if not self.text:
            return True
        texts = (row.id, row.task, row.reason_text, *(text for a in row.attempts for text in (a.error, a.host)))
        return any(self.text.casefold() in text.casefold() for text in texts)


class Page(Struct, frozen=True):
    rows: list[Row]
    resume: Row | None  # Pass it as `before` for the next page; None at the end.


def rows(operator: Operator, selection: Selection, page_size: int = 500) -> Iterator[Row]:
    return filter(selection.matches, _candidates(operator, selection, None, page_size))


def selected_rows(operator: Operator, view: Overview, selection: Selection, limit: int | None) -> Iterator[Row]:
    """Newest first, with each stretch that has any slot in the range. A `limit` of None or 0 gives every row."""
    found = rows(operator, selection, 500 if selection.statuses else min(limit or 500, 500))
    if selection.until is not None:
        # `rows` goes by a row's last slot, so it leaves out a stretch that begins in the range and ends after it.
        edges = [(id, int(selection.until)) for id in selection.task_ids or view.by_id]
        across = sorted(stretches_at(operator, edges).values(), key=lambda row: row.by_slot, reverse=True)
        found = chain(filter(replace(selection, until=None).matches, across), found)
    if Status.UPCOMING in (selection.statuses or ()):  # They are not history, so they come first, and soonest first.
        found = chain(filter(selection.matches, upcoming.every_row(operator.store, selection.task_ids)), found)
    return islice(found, limit or None)


def pruned_through(view: Overview, selection: Selection, cut_at: int | None = None) -> int | None:
    """The latest slot that may be missing from an answer because of pruning, or None if the answer is whole.

    `cut_at` is the oldest slot in an answer that a limit cut short.
    """
    if selection.owed and not selection.statuses:  # What is owed is never pruned.
        return None
    ids = selection.task_ids
    latest = max(
        (task.pruned_through for task in view.task_list.published.values() if ids is None or task.id in ids), default=0
    )
    return latest if latest and latest >= (cut_at or selection.since or 0) else None


def stretches_at(operator: Operator, edges: Iterable[tuple[str, int]]) -> dict[tuple[str, int], Row]:
    """For each pair of a task's id and a moment, the row that begins by then and ends later, if there is one."""
    scans = {
        (id, moment): Scan(Row, "by_task", task_position(id, moment + 1), f"{id}:{AFTER_ALL}", limit=1)
        for id, moment in edges
    }
    reading, found = operator.store.read(*scans.values()), {}
    for (id, moment), scan in scans.items():
        first = reading.one(scan)
        if first and _may_lie_within_a_stretch(first):
            later = operator.store.each(scan, 50)
            first = next((row for row in later if not _may_lie_within_a_stretch(row)), None)
        if first and first.slot <= moment:
            found[id, moment] = first
    return found


def _may_lie_within_a_stretch(row: Row) -> bool:
    """True of an extra run, and of a slot of a later timing that was backfilled or is a one-off that had passed."""
    is_one_off = row.timing is not None and row.timing.once is not None
    return row.is_extra or is_one_off or row.retried or row.trigger in (Trigger.BACKFILL, Trigger.MANUAL)


def page(
    operator: Operator,
    selection: Selection,
    before: Row | None = None,
    size: int = 200,
    patience: int = _ROWS_PER_SEARCH,
) -> Page:
    """A search that finds little in `patience` rows returns a short page rather than keep its caller waiting."""
    found = []
    for seen, row in enumerate(_candidates(operator, selection, before, size), 1):
        if selection.matches(row):
            found.append(row)
        if len(found) == size or seen == patience:
            return Page(found, row)
    return Page(found, None)


def recent(operator: Operator, task_ids: Iterable[str], count: int) -> dict[str, list[Row]]:
    """The latest rows of each task, newest first, from one read."""
    scans = {id: newest_rows(id, count) for id in task_ids}
    if not scans:
        return {}
    reading = operator.store.read(*scans.values())
    return {id: reading[scan] for id, scan in scans.items()}


def recent_rows(operator: Operator, wanted: Sequence[Task], count: int) -> dict[str, list[Row]]:
    """Returns each task's latest rows, newest first, from all the ledgers that it has inherited."""
    found = recent(operator, ledger_ids(wanted), count)
    merged = {task.id: (row for id in ledger_ids([task]) for row in found[id]) for task in wanted}
    return {id: sorted(rows, key=lambda row: row.by_slot, reverse=True)[:count] for id, rows in merged.items()}


def latest_run(operator: Operator, task_ids: Iterable[str]) -> Row | None:
    """The run that is under way, else the one that started last among the latest slots."""
    selection = Selection(task_ids=frozenset(task_ids))
    started = [row for row in operator.store.find(open_rows()) if row.attempts and selection.matches(row)]
    for seen, row in enumerate(rows(operator, selection, 50), 1):
        started += [row] if row.attempts else []
        if started and seen >= 50:
            break
    return max(started, key=lambda e: (e.status is Status.RUNNING, e.attempts[-1].started_at, e.slot), default=None)


def run_beside(operator: Operator, row: Row, *, later: bool) -> Row | None:
    """The task's nearest row before or after `row` in which something ran."""
    first, last = f"{row.task_id}:", f"{row.task_id}:{AFTER_ALL}"
    scan = Scan(Row, "by_task", *((row.by_task + " ", last) if later else (first, row.by_task)), reverse=not later)
    return next((each for each in operator.store.each(scan, 50) if each.attempts), None)


def _candidates(operator: Operator, selection: Selection, before: Row | None, size: int) -> Iterator[Row]:
    """Merges the narrowest indexes that hold every match."""
    start = sortable(math.ceil(selection.since or 0))
    end = AFTER_ALL if selection.until is None else sortable(selection.until + 1)

    def scan(index: str, prefix: str, position: str | None) -> Iterator[Row]:
        whole = Scan(Row, index, prefix + start, prefix + min(end, position or end), reverse=True)
        return operator.store.each(whole, size)

    position = before.by_slot if before else None
    statuses, task_ids = selection.statuses, selection.task_ids
    streams: list[Iterable[Row]]
    if task_ids is not None and len(task_ids) <= _MOST_SCANS:
        streams = [scan("by_task", f"{id}:", _position_in(id, before)) for id in task_ids]
    elif statuses is None or Status.SUCCEEDED in statuses:
        streams = [scan("by_slot", "", position)]
    else:
        streams = [scan("by_status", f"{status}:", position) for status in statuses - ORDINARY]
        if statuses & UNDER_WAY or selection.owed:
            unscanned = (row for row in operator.store.find(open_rows()) if row.status not in statuses - ORDINARY)
            live = [row for row in unscanned if row.by_slot < (position or end)]
            streams.append(sorted(live, key=lambda row: row.by_slot, reverse=True))
    return iter(heapq.merge(*streams, key=lambda row: row.by_slot, reverse=True))


def _position_in(task_id: str, before: Row | None) -> str | None:
    """Where `before` falls among the rows of one task. Rows of one second sort by task."""
    if before is None:
        return None
    if task_id == before.task_id:
        return before.by_task.partition(":")[2]
    return sortable(before.through + (task_id < before.task_id))
