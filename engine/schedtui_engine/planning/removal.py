"""Tasks that a deploy leaves out.

During a rolling deploy the next tick may come from a release that still has the task. So a removal is final, and an
alert is sent, only once no release has brought the task back for `outage_after_minutes`.
"""

from msgspec.structs import replace

from schedtui_engine.model import transitions
from schedtui_engine.model.alert import Topic, new_alert
from schedtui_engine.model.cursor import Cursor
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.task import Task
from schedtui_engine.planning import cursors
from schedtui_engine.planning.draft import Draft
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import iso

_NAMES_LISTED = 20


def begin(draft: Draft, task: Task, cursor: Cursor) -> Cursor:
    """Records the task's slots up to now."""
    if cursor.timing is None or cursor.gone_at:
        return cursor
    cursor = cursors.advance(draft, task, cursor, with_jitter=False)
    return replace(cursor, gone_at=_final_at(draft))


def undo(draft: Draft, cursor: Cursor) -> Cursor:
    """The task is back. It goes on where it was, unless it has been away for too long."""
    goes_on = draft.horizon < cursor.gone_at or _was_interrupted(draft, cursor)
    return replace(cursor if goes_on else _ended(cursor), gone_at=0, revived_at=draft.horizon)


def finish_removals(draft: Draft) -> None:
    due = [cursor for cursor in draft.cursors.values() if 0 < cursor.gone_at <= draft.now]
    tasks, gone = draft.stored(Task, [cursor.id for cursor in due]), []
    for cursor in due:
        task = tasks[cursor.id]
        if _was_interrupted(draft, cursor):  # The other release has had no chance to tick.
            cursors.save(draft, task, replace(cursor, gone_at=_final_at(draft), revived_at=0))
            continue
        cursors.save(draft, task, _ended(cursor))
        if draft.deployment.defined.get(task.id, task).merged_into:  # This very tick may have given it a successor.
            continue
        if owed := _close_rows(draft, task):
            detail = "No server defines it now. Put it back to replay them, or give them up with `schedtui cancel`."
            headline = f"{task.name} was retired with {counted(owed, 'slot')} owed"
            draft.alert(new_alert(draft.now, Topic.DEPLOY, headline, detail))
        elif task.retired_at and not (task.dynamic_source or task.own_host):
            gone.append(task)
    if gone:
        subject = f"{gone[0].name} is" if len(gone) == 1 else f"{len(gone):,} tasks are"
        lines = [f"{task.name}: left out by the deploy of {iso(int(task.retired_at or 0))}" for task in gone]
        detail = "\n".join(["If that was meant, there is nothing to do.", *lines[:_NAMES_LISTED]])
        draft.alert(new_alert(draft.now, Topic.DEPLOY, f"{subject} no longer in the schedule", detail))


def _final_at(draft: Draft) -> int:
    return draft.horizon + int(draft.settings.outage_after)


def _was_interrupted(draft: Draft, cursor: Cursor) -> bool:
    """Whether an outage came while releases took turns: one had just brought the task back when another left it out."""
    length, last_tick, outage = draft.settings.outage_after, draft.last_tick or 0, draft.snapshot.last_outage
    removed_at = cursor.gone_at - length
    start = last_tick if draft.now - last_tick >= length else outage.start if outage else 0
    if (lost := draft.control.lost_keys) and start < lost.until:  # The time that a restore took back is no outage.
        return False
    return removed_at - cursor.revived_at < length and removed_at <= start < cursor.gone_at


def _ended(cursor: Cursor) -> Cursor:
    return replace(cursor, timing=None, gone_at=0, revived_at=0, deadline_at=0)


def _close_rows(draft: Draft, task: Task) -> int:
    """Returns how many slots stay owed. Those of a dynamic task go with the data that made it."""
    if incident := draft.incidents.pop(task.id, None):
        draft.changes.delete(incident)
    reason = Reason(Cause.REMOVED, at=int(task.retired_at or draft.now))
    for row in list(draft.open[task.id].values()):
        if row.owner:
            continue
        if task.dynamic_source or not task.replay:
            draft.put(transitions.passed_over(row, reason))
        elif row.status is Status.WAITING and not row.request:
            draft.put(transitions.not_run(row, task, reason))
    return sum(row.count for row in draft.open[task.id].values() if row.owed and not row.owner)
