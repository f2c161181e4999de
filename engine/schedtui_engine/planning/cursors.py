"""Moving cursors up to the present. Every slot that one passes gets a row in the same commit."""

from msgspec.structs import replace

from schedtui_engine.model import transitions
from schedtui_engine.model.cursor import Cursor
from schedtui_engine.model.ledger import Row, slot_id
from schedtui_engine.model.notice import Skipped
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.task import Task
from schedtui_engine.planning import stretches
from schedtui_engine.planning.alerts import after_delay
from schedtui_engine.planning.draft import Draft, Route
from schedtui_engine.timing import zones
from schedtui_engine.timing.slots import Timing

_DOWNTIME = Reason(Cause.DOWNTIME)


def record_due_slots(draft: Draft) -> None:
    """Records the slots that were missed, and offers those that are only late."""
    for task, cursor in due_cursors(draft):
        save(draft, task, advance(draft, task, cursor))


def record_missed_slots(draft: Draft) -> None:
    """Leaves late slots to the next tick, unless the operator has forced those of replayable tasks."""
    for task, cursor in due_cursors(draft):
        cursor, late = _record_missed(draft, task, cursor)
        if late and draft.intent.force and task.replay:
            cursor = record(draft, task, cursor, late[0], late[-1] + 1, _DOWNTIME)
        save(draft, task, cursor)


def due_cursors(draft: Draft) -> list[tuple[Task, Cursor]]:
    due = (cursor for cursor in draft.cursors.values() if cursor.due is not None and cursor.due <= draft.now)
    # Once a task has been away for long, only a tick can say whether it is owed anything for that time.
    due = (cursor for cursor in due if cursor.timing and not 0 < cursor.gone_at <= draft.now)
    return [(task, cursor) for cursor in due if (task := draft.task(cursor.id)) and not task.merged_into]


def advance(draft: Draft, task: Task, cursor: Cursor, *, with_jitter: bool = True) -> Cursor:
    """Without jitter, every slot up to now is recorded, as it must be before its timing goes."""
    assert cursor.timing
    frequent = cursor.timing.most_per_minute > 1
    cursor, late = _record_missed(draft, task, cursor, early=not with_jitter)
    if len(late) > 1 and frequent:
        cursor, late = record(draft, task, cursor, late[0], late[-1], _DOWNTIME), late[-1:]
    if not late:
        return cursor
    if hold := draft.hold_on(task):
        return _record_held(draft, task, cursor, late, hold)
    taken = _taken(draft, cursor, late[0], late[-1])
    for slot in late:
        if slot not in taken and not draft.row(task.id, slot_id(task.id, slot)):
            draft.offer(transitions.waiting(task, slot), Route.CURRENT)
    return _moved(task, cursor, late[0], late[-1])


def record(draft: Draft, task: Task, cursor: Cursor, start: int, stop: int, reason: Reason) -> Cursor:
    """Writes the slots in the range that have no row yet, as not run."""
    assert cursor.timing
    if not (stretch := stretches.not_run(task, cursor.timing, start, stop, reason)):
        return cursor
    latest, taken = cursor.stretch, _taken(draft, cursor, stretch.slot, stretch.through)
    for part in stretches.around(stretch, taken, draft.changes.stamp):
        before = draft.row(task.id, latest) if latest and reason.cause is not Cause.DOWNTIME else None
        if before and _continues(before, part):
            draft.put(before, through=part.through, count=before.count + part.count)
        else:
            latest = draft.put(part).id
        if reason.cause is Cause.DOWNTIME:
            draft.missed[task.name] += part.count
    if taken.get(stretch.through, reason.cause) is Cause.PERIOD_DONE:
        return replace(cursor, start=max(cursor.start, stretch.through + 1), stretch=latest)
    return replace(_moved(task, cursor, stretch.slot, stretch.through), stretch=latest)


def record_ruled_out(draft: Draft, task: Task, cursor: Cursor, stop: int) -> Cursor:
    """The slots whose period has had its run, and then those that may have run before a restore."""
    if cursor.skip_reason and cursor.begins < cursor.skip_until:
        cursor = record(draft, task, cursor, cursor.begins, min(cursor.skip_until, stop), cursor.skip_reason)
    if (restore := draft.control.restore) and restore.holds(task.id) and cursor.begins < restore.until:
        cursor = replace(cursor, rows_until=max(cursor.rows_until, restore.until))  # A late result writes its row.
        cursor = record(draft, task, cursor, cursor.begins, min(restore.until, stop), restore.reason)
    return cursor


def save(draft: Draft, task: Task, cursor: Cursor) -> None:
    slot = cursor.timing.first(cursor.begins) if cursor.timing else None
    moments = (None if slot is None else task.start_of(slot), cursor.deadline_at, cursor.gone_at)
    cursor = replace(cursor, due=min(filter(None, moments), default=None))
    if cursor != draft.cursors.get(cursor.id):
        draft.cursors[cursor.id] = draft.changes.put(cursor)


def _record_missed(draft: Draft, task: Task, cursor: Cursor, early: bool = False) -> tuple[Cursor, list[int]]:
    """Also returns the slots that are only late. With `early`, those whose jitter has yet to pass are among them."""
    stop = (draft.horizon if early else int(draft.now)) + 1
    cursor = record_ruled_out(draft, task, cursor, stop)
    assert cursor.timing
    too_old = draft.now - draft.settings.min_gap
    missed_before, late = _divide(
        task, cursor.timing, max(cursor.begins, int(too_old) - task.jitter_seconds + 1), too_old, stop
    )
    if early:
        late = list(cursor.timing.slots(missed_before, stop))
    return record(draft, task, cursor, cursor.begins, missed_before, _DOWNTIME), late


def _divide(task: Task, timing: Timing, start: int, too_old: float, stop: int) -> tuple[int, list[int]]:
    """Where the missed slots end, and the slots that are only late."""
    missed_before, late, due = start, [], 0
    for slot in timing.listed(start, stop):
        due = max(due, task.start_of(slot))  # Jitter never lets a slot overtake the one before it.
        if due >= stop:
            break
        if due <= too_old:
            missed_before = slot + 1
        else:
            late.append(slot)
    return missed_before, late


def _record_held(draft: Draft, task: Task, cursor: Cursor, late: list[int], hold: Reason) -> Cursor:
    cursor = record(draft, task, cursor, late[0], late[-1] + 1, hold)
    held = transitions.not_run(transitions.waiting(task, late[0], id=cursor.stretch), task, hold)
    draft.notices.append(Skipped(held))
    if hold.cause is Cause.OVERLOAD:
        oldest = min(draft.open[task.id].values(), key=lambda row: row.slot)
        headline = f"{task.name} is held back: {hold.words()}"
        draft.note(*after_delay(draft.incidents.get(task.id), oldest, draft.now, headline))
    return cursor


def _moved(task: Task, cursor: Cursor, first: int, last: int) -> Cursor:
    assert cursor.timing
    zone = cursor.timing.zone
    if task.done_by and not cursor.deadline_at:
        cursor = replace(cursor, deadline_from=first, deadline_at=task.done_by.of(first, zone))
    start, offset = max(cursor.start, last + 1), zones.offset_at(zone, last)
    if last + offset < cursor.latest + cursor.offset:
        return replace(cursor, start=start)
    return replace(cursor, start=start, latest=last, offset=offset)


def _taken(draft: Draft, cursor: Cursor, first: int, last: int) -> dict[int, Cause | None]:
    """The slots in the range that have a row already, of their own or in a stretch, and each row's cause."""
    if first >= cursor.rows_until:
        return {}
    parts = (stretches.part_of(row, first, last + 1) for row in draft.rows_in(cursor.id, first, last))
    return {slot: part.cause for part in parts if part for slot in part.slots()}


def _continues(before: Row, part: Row) -> bool:
    alike = all(getattr(before, field) == getattr(part, field) for field in ("status", "owed", "reason", "timing"))
    return alike and part.timing is not None and part.timing.first(before.through + 1) == part.slot
