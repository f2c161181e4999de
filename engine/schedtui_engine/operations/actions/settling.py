"""Ending a slot's story by hand."""

from schedtui_engine.base.errors import Refused
from schedtui_engine.model.ledger import DONE, FAILURES, Cause, Entry, Status, Trouble
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.audit import audit, checked, nudge
from schedtui_engine.operations.actions.unticked import record_unticked_slots
from schedtui_engine.operations.operator import Desk
from schedtui_engine.operations.queries.lookup import one_run
from schedtui_engine.store.contract import Get, under
from schedtui_engine.text.counting import counted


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
        return _settle(changes, entry, _troubles(desk, entry), Status.CANCELLED, f"cancelled by {desk.operator}")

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
        return _settle(changes, entry, _troubles(desk, entry), Status.RESOLVED, words)

    return desk.store.update(decide)


def settle_task(desk: Desk, tasks: list[Task], status: Status, reason: str = "") -> list[Entry]:
    """Cancels or resolves all that the tasks owe or gave up, and the failure that keeps them in `status`."""
    reason = checked(reason)
    words = f"{status} by {desk.operator}" + (f": {reason}" if reason else "")
    ids = {task.id for task in tasks}
    record_unticked_slots(desk, lambda _, task: task.id in ids)

    def decide(changes: Changes) -> list[Entry]:
        scans = [under(Entry, "unsettled", f"{kind}:{task.id}") for task in tasks for kind in ("open", "given_up")]
        troubles = Get(Trouble, [task.id for task in tasks])
        reading = desk.store.read(troubles, *scans)
        found = {entry.id: entry for scan in scans for entry in reading[scan]}
        if status is Status.RESOLVED:
            failed = desk.store.find(Get(Entry, [trouble.run_id for trouble in reading[troubles]]))
            found |= {entry.id: entry for entry in failed if entry.status in FAILURES}
        rows = sorted((entry for entry in found.values() if entry.status is not Status.RUNNING), key=lambda e: e.slot)
        if not rows:
            running = (
                f" Run {next(iter(found))} is under way; `schedtui cancel` with that id stops it." if found else ""
            )
            raise Refused(f"{tasks[0].name} has nothing owed or given up.{running}")
        slots = counted(sum(entry.count for entry in rows), "slot")
        action = "resolve" if status is Status.RESOLVED else "cancel"
        audit(desk, changes, action, tasks[0].name, slots + (f": {reason}" if reason else ""))
        return [_settle(changes, entry, reading[troubles], status, words) for entry in rows]

    return desk.store.update(decide)


def _settle(changes: Changes, entry: Entry, troubles: list[Trouble], status: Status, reason: str) -> Entry:
    for trouble in troubles:
        if trouble.run_id == entry.id:
            changes.delete(trouble)
    free = {"owed": False, "given_up": False, "owner": "", "request": "", "retry_at": None}
    return changes.put(entry, status=status, cause=Cause.OPERATOR, reason=reason, **free)


def _troubles(desk: Desk, entry: Entry) -> list[Trouble]:
    return desk.store.find(Get(Trouble, (entry.task_id,)))


def _detail(entry: Entry) -> str:
    return f"run {entry.id}" + (f", {entry.count} slots" if entry.count > 1 else "")
