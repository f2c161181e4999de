"""Ending a slot's story by hand."""

from schedtui_engine.controls.trail import audit, checked, nudge
from schedtui_engine.desk import Desk
from schedtui_engine.errors import Refused
from schedtui_engine.model.changes import Changes
from schedtui_engine.model.entry import DONE, Cause, Entry, Status
from schedtui_engine.model.trouble import Trouble
from schedtui_engine.queries.lookup import one_run


def cancel(desk: Desk, run_id: str) -> Entry:
    """Gives up a slot that is owed. A run is only asked to stop: its row says `running` until it has."""

    def decide(changes: Changes) -> Entry:
        entry = one_run(desk, run_id)
        if not entry.unsettled:
            raise Refused(f"run {run_id} is {entry.status} and not owed, so there is nothing to cancel")
        audit(desk, changes, "cancel", entry.task, _detail(entry))
        if entry.status is Status.RUNNING:
            nudge(desk, changes)
            return changes.put(entry, cancelling=desk.operator)
        return _settle(desk, changes, entry, Status.CANCELLED, f"cancelled by {desk.operator}")

    return desk.store.update(decide)


def resolve(desk: Desk, run_id: str, reason: str = "") -> Entry:
    """Says that the slot was put right by hand. It then counts as done."""
    reason = checked(reason)
    words = f"resolved by {desk.operator}" + (f": {reason}" if reason else "")

    def decide(changes: Changes) -> Entry:
        entry = one_run(desk, run_id)
        if entry.status is Status.RUNNING:
            raise Refused(f"run {run_id} is running. Wait for it to end, or cancel it.")
        if entry.status in DONE:
            raise Refused(f"run {run_id} is already {entry.status}")
        audit(desk, changes, "resolve", entry.task, _detail(entry) + (f": {reason}" if reason else ""))
        return _settle(desk, changes, entry, Status.RESOLVED, words)

    return desk.store.update(decide)


def _settle(desk: Desk, changes: Changes, entry: Entry, status: Status, reason: str) -> Entry:
    trouble = desk.store.get(Trouble, entry.task_id)
    if trouble and trouble.run_id == entry.id:
        changes.delete(trouble)
    free = {"owed": False, "given_up": False, "owner": "", "request": "", "retry_at": None}
    return changes.put(entry, status=status, cause=Cause.OPERATOR, reason=reason, **free)


def _detail(entry: Entry) -> str:
    return f"run {entry.id}" + (f", {entry.count} slots" if entry.count > 1 else "")
