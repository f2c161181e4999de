"""Slots that a timing missed before a deploy took it away. No runner defines them, but they must not vanish."""

from msgspec.structs import replace

from schedtui_engine.model.alert import Topic, new_alert
from schedtui_engine.model.cursor import Cursor, Leftover
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.task import Task
from schedtui_engine.planning.cursors import record_stretch, stretch_of
from schedtui_engine.planning.draft import Draft
from schedtui_engine.timing.moments import iso

_RARE = 1800  # Seconds between slots.


def note_leftover(draft: Draft, cursor: Cursor, task: Task) -> None:
    """Only notes them: the old release may still be ticking elsewhere, and then they are its to replay."""
    stop = int(draft.now - draft.settings.min_gap) - task.jitter_seconds + 1
    due = int(draft.now) - task.jitter_seconds + 1
    # A slot that has only just come may have come after the change. For a frequent task that is so at every deploy.
    if task.timing.count(stop - _RARE, due) == 1:
        stop = due
    start = max(cursor.start, cursor.since, cursor.pruned_through + 1)
    if cursor.leftover is None and task.cursor_id == cursor.id and task.timing.first(start, stop) is not None:
        draft.cursors[cursor.id] = draft.changes.put(cursor, leftover=Leftover(task.timing, start, stop))


def account_for_leftover(draft: Draft, cursor: Cursor, task: Task) -> None:
    """For a cursor that is going. A re-timed task has had its new timing's slots in their place."""
    if not (left := cursor.leftover):
        return
    successors = [each for each in draft.deployment.tasks.values() if each.lock_id == task.lock_id]
    reason = Reason(Cause.RETIMED if successors else Cause.REMOVED)
    start, old = max(left.start, cursor.start), replace(task, timing=left.timing)
    stop = min(left.stop, int(max(draft.now, draft.last_tick or 0)) + 1)  # It may have been noted on a wrong clock.
    if not (stretch := stretch_of(old, start, stop, reason)):
        return
    if successors:
        replaced = any(each.timing.first(start, stop) is not None for each in successors)
        stretch = replace(stretch, owed=False, given_up=stretch.owed and not replaced)
    record_stretch(draft, stretch, "")
    if stretch.given_up:
        detail = f"From {iso(stretch.slot)} to {iso(stretch.through)}: {reason.words()}."
        draft.alert(new_alert(draft.now, Topic.GIVEN_UP, f"{task.name} gave up slots of its old timing", detail))
