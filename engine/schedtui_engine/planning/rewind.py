"""Starting again after a clock that ran ahead is put right.

The jump ahead was recorded as an outage, and the corrected clock falls inside it. A clock that falls into time which
has been ticked is taken to be the wrong one, and the schedule waits for it.
"""

from collections import defaultdict

from msgspec.structs import replace

from schedtui_engine.base.clock import start_of_minute
from schedtui_engine.model.cursor import Cursor
from schedtui_engine.model.fleet import Outage, Server
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.reason import BY_OPERATOR, Cause
from schedtui_engine.model.record import sortable
from schedtui_engine.model.task import Task
from schedtui_engine.planning import cursors, stretches
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.snapshot import ByRange
from schedtui_engine.timing import zones

_MOST_CHANGES = 2000  # In one plan. The outage stays until the last, so an interrupted rewind is taken up again.


def follow_a_corrected_clock(draft: Draft) -> None:
    outage, tolerance = draft.snapshot.last_outage, draft.settings.min_gap
    # Two servers' clocks may each be `min_gap` from the store's, and a process may have slept since it read its own.
    if outage and outage.end - draft.now > 2 * tolerance and abs(draft.snapshot.store_now - draft.now) <= tolerance:
        rewind(draft)


def rewind_at_an_operators_word(draft: Draft) -> None:
    """The way out when no outage shows the jump, as after a first tick on a clock that was ahead."""
    if (draft.last_tick or 0) > draft.now:
        rewind(draft)


def rewind(draft: Draft) -> None:
    """Forgets what was recorded as missed in the false future. What may have run, or was settled, is kept."""
    if draft.changes:  # What follows reads the stored records, so a restore that was just noticed is committed first.
        draft.more = True
        return
    resume = start_of_minute(draft.now)
    future = ByRange(Row, "by_slot", sortable(resume))
    lookups = (future, ByRange(Task), ByRange(Cursor), ByRange(Server), ByRange(Outage))
    draft.require(lookups)
    rows, tasks, stored, servers, outages = (draft.look(each) for each in lookups)
    draft.cursors = {cursor.id: cursor for cursor in stored}
    rows_of = defaultdict(list)
    for row in rows:
        rows_of[row.task_id].append(row)
    for task in tasks:
        if len(draft.changes) > _MOST_CHANGES:
            draft.more = True
            return
        before = len(draft.changes)
        _rewind_task(draft, task, rows_of[task.id], max(resume, task.pruned_through + 1))
        if len(draft.changes) > before:
            draft.indivisible.add(task.id)
    _rewind_fleet(draft, servers, outages)


def _rewind_task(draft: Draft, task: Task, rows: list[Row], resume: int) -> None:
    cursor = draft.cursors.get(task.id)
    # This minute's slots are taken back only if the timing in force will record them again.
    goes_on = cursor and cursor.timing and not cursor.gone_at and cursor.since < resume
    first = resume if goes_on else max(resume, int(draft.now) + 1)
    for row in rows:
        may_have_run = row.attempts or row.cause is Cause.RESTORE
        if may_have_run or row.is_extra or row.request or row.cause in BY_OPERATOR or row.through < first:
            continue
        if past := stretches.part_of(row, 0, first):
            draft.put(past)
        else:
            draft.delete(row)
    for row in list(draft.open[task.id].values()):
        if row.retry_at and row.last and (row.last.finished_at or 0) > draft.now:
            wait = draft.settings.retry_after_minutes * 60 if row.retry_wait is None else row.retry_wait
            draft.put(row, retry_at=min(row.retry_at, draft.now + wait))
    moved = cursor and _moved_back(draft, task, cursor, resume)
    if cursor and moved:
        kept = [
            part.through + 1 for row in rows if not row.is_extra and (part := stretches.part_of(row, resume, first))
        ]
        moved = replace(moved, start=max(moved.start, min(cursor.start, max(kept, default=0))))
    if moved and moved != cursor:
        cursors.save(draft, task, moved)
    elif task.since <= resume:
        return
    # Writing the task also stops a pruning that has not seen its cursor move.
    timings = (replace(each, since=min(each.since, resume), until=min(each.until, resume)) for each in task.timings)
    draft.changes.put(
        task,
        since=min(task.since, resume),
        timing_since=min(task.timing_since, resume),
        timings=tuple(timings),
        retired_at=task.retired_at and min(task.retired_at, resume),
    )


def _moved_back(draft: Draft, task: Task, cursor: Cursor, resume: int) -> Cursor:
    now = int(draft.now)
    gone_at = min(cursor.gone_at, now + int(draft.settings.outage_after))
    cursor = replace(cursor, gone_at=gone_at, revived_at=min(cursor.revived_at, now))
    if task.done_by and cursor.timing:  # Deadlines are checked again, from the last that has really come.
        due = task.done_by.last_slot_due(now, cursor.timing.zone)
        first = max((row.slot for row in draft.latest_rows(task.id, due)), default=due)
        cursor = replace(cursor, deadline_from=first, deadline_at=now)
    if cursor.begins <= resume:
        return cursor
    moved = replace(
        cursor,
        since=min(cursor.since, resume),
        rows_until=max(cursor.rows_until, cursor.begins),
        skip_until=cursor.skip_until if cursor.since <= resume else 0,
    )
    if cursor.start <= resume:
        return moved
    if cursor.timing and (last := cursor.timing.last(moved.since, resume)) is not None:
        return replace(moved, start=last + 1, latest=last, offset=zones.offset_at(cursor.timing.zone, last))
    # The timing before may have had a slot in the minute in which this one began.
    parts = (stretches.part_of(row, moved.since, resume) for row in draft.rows_in(task.id, moved.since, resume - 1))
    start = max((part.through + 1 for part in parts if part), default=moved.since)
    return replace(moved, start=start, latest=cursor.latest if cursor.latest < resume else 0)


def _rewind_fleet(draft: Draft, servers: list[Server], outages: list[Outage]) -> None:
    now = draft.now
    for outage in (each for each in outages if each.end > now):
        if now - outage.start >= draft.settings.outage_after:
            draft.changes.put(outage, end=now)
        else:
            draft.changes.delete(outage)
    for server in (each for each in servers if (each.last_tick or 0) > now):
        draft.changes.put(server, first_tick=min(server.first_tick or now, now), last_tick=now)
    control = draft.control
    restore = control.restore and replace(control.restore, until=min(control.restore.until, int(now)))
    draft.set_control(swept_through=min(control.swept_through, now), restore=restore)
    draft.more = True  # The rest of the plan starts from the state as it then is.
