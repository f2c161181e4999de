"""`done_by`: slots that have not succeeded in time, whatever kept them."""

import math

from msgspec.structs import replace

from schedtui_engine.alerts import wording
from schedtui_engine.alerts.incidents import FOLD_SECONDS
from schedtui_engine.model.alert import Breach
from schedtui_engine.model.ledger import DONE, Row
from schedtui_engine.model.reason import BY_OPERATOR, UNWANTED, Cause
from schedtui_engine.model.task import Deadline, Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.planning import recording, stretches
from schedtui_engine.planning.draft import Draft


def is_settled(row: Row) -> bool:
    """Whether the slot is done, was settled by an operator, or was never meant to run."""
    return row.status in DONE or row.cause in (*BY_OPERATOR, *UNWANTED)


def check_deadlines(draft: Draft) -> None:
    breaches = {breach.id: breach for breach in draft.snapshot.breaches}
    watched = [(task, draft.timelines[id]) for id, task in draft.watched.items()]
    for task, timeline in (*recording.due_timelines(draft), *watched):
        if task.done_by and (recording.next_deadline(task, timeline) or math.inf) <= draft.now:
            recording.save(draft, task, _check(draft, task, task.done_by, timeline, breaches.pop(task.id, None)))
    for breach in breaches.values():
        if (known := draft.task(breach.id)) is None:
            continue
        rows = draft.rows_in(breach.id, breach.slot, breach.slot)
        if all(map(is_settled, rows)) or not known.done_by:
            _clear(draft, known, breach, next((row for row in rows if row.status in DONE), None))


def _check(draft: Draft, task: Task, deadline: Deadline, timeline: Timeline, breach: Breach | None) -> Timeline:
    assert timeline.timing
    zone = timeline.timing.zone
    last = min(deadline.last_slot_due(draft.now, zone), timeline.recorded_until - 1)
    parts = (stretches.part_of(row, 0, last + 1) for row in draft.rows_in(task.id, timeline.deadlines_from, last))
    rows = sorted((row for row in parts if row and row.cause is not Cause.PERIOD_DONE), key=lambda row: row.through)
    late = [row for row in rows if not is_settled(row)]
    late = late or [row for row in rows if _ended_at(row) > deadline.of(row.through, zone)]
    if late:
        _break(draft, task, late[-1], deadline.of(late[-1].through, zone), breach)
    elif rows and breach:
        _clear(draft, task, breach, rows[-1] if rows[-1].status in DONE else None)
    return replace(timeline, deadlines_from=last + 1)


def _ended_at(row: Row) -> float:
    return row.last.finished_at or 0 if row.last and row.last.status in DONE else 0


def _break(draft: Draft, task: Task, row: Row, deadline: int, earlier: Breach | None) -> None:
    # After a rewind the same deadline is checked again, and must not alert twice.
    if earlier and earlier.slot == row.through:
        return
    alerted_at = earlier.alerted_at if earlier else 0
    incident = draft.incidents.get(task.id)
    is_known = row.is_held or (incident and incident.ack_at(draft.now))  # A held slot has had an alert of its own.
    if abs(draft.now - alerted_at) >= FOLD_SECONDS and not is_known:
        alerted_at = draft.now
        draft.alert(wording.of_breach(task, row, deadline, draft.now))
    if not is_settled(row):
        stamp = earlier.stamp if earlier else 0
        draft.changes.put(Breach(id=task.id, stamp=stamp, slot=row.through, deadline=deadline, alerted_at=alerted_at))


def _clear(draft: Draft, task: Task, breach: Breach, success: Row | None) -> None:
    draft.changes.delete(breach)
    if success and breach.alerted_at:
        draft.alert(wording.of_breach_ended(task, breach, success, draft.now))
