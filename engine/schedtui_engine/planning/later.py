"""Runs for later, which `run_at` has stored as upcoming rows."""

from schedtui_engine.model import transitions
from schedtui_engine.model.control import Restore
from schedtui_engine.model.ledger import UPCOMING, Row
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import sortable
from schedtui_engine.model.task import Task
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.snapshot import ByRange

_MOST_CAME_DUE = 1000  # Runs for later that runners have in hand. After a long outage, the rest follow as those end.


def admit_upcoming_runs(draft: Draft) -> None:
    """A run for later is owed once its time has come. If a restore may have undone a change to it, it is held."""
    first, stop = draft.snapshot.next_upcoming, UPCOMING + sortable(draft.now + 1)
    draft.next_upcoming = first.slot if first else None
    if not first or first.slot > draft.now:
        return
    in_hand = sum(row.for_later and bool(row.owner or row.cause is Cause.CAPACITY) for row in draft.open_rows())
    room = max(_MOST_CAME_DUE - in_hand, 0)
    due, later = ByRange(Row, "by_slot", UPCOMING, stop, limit=room + 1), ByRange(Row, "by_slot", stop, "0", limit=1)
    found = draft.require([due, later])[room:][:1] or draft.look(later)
    draft.next_upcoming = max(found[0].slot, int(draft.now) + 1) if found else None
    rows, restore = draft.look(due)[:room], draft.control.restore
    # Any runner takes in any run, so the task may belong to a schedule that this one does not have.
    tasks = draft.stored(Task, {row.task_id for row in rows} if restore else ())
    for row in rows:
        task = tasks.get(row.task_id)
        if restore and (doubt := _doubt(row, task, restore)):
            draft.put(transitions.held(row, doubt))
            draft.newly_held |= {task.id: task} if task else {}
        else:
            draft.put(transitions.came_due(row))


def _doubt(row: Row, task: Task | None, restore: Restore) -> Reason | None:
    if row.slot < restore.until:  # It may have run even if it was asked for since, as the request may be a repeat.
        return restore.reason
    is_from_the_backup = row.waiting_since <= restore.noticed_at
    doubt_ends = restore.end_of_doubt(task.lineages if task else (), None)
    return Reason(Cause.RESTORE) if is_from_the_backup and row.slot < doubt_ends else None
