"""Ending a slot's story by hand."""

from schedtui_engine.base.errors import Refused
from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import DONE, FAILURES, Incident, Row, Status
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.audit import audit, checked, nudge
from schedtui_engine.operations.actions.unticked import record_unticked_slots
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.lookup import one_run
from schedtui_engine.store.contract import Get, under
from schedtui_engine.text.counting import counted


def cancel(operator: Operator, run_id: str) -> Row:
    """Gives up a slot that is owed. A run is only asked to stop: its row says `running` until it has."""

    def decide(changes: Changes) -> Row:
        row = one_run(operator, run_id)
        if not row.unsettled:
            raise Refused(f"run {run_id} is {row.status} and not owed, so there is nothing to cancel")
        audit(operator, changes, "cancel", row.task, _detail(row))
        if row.status is Status.RUNNING:
            nudge(operator, changes)
            return changes.put(transitions.cancelling(row, operator.name))
        return _settle(changes, row, _incidents(operator, row), Reason(Cause.CANCELLED, operator.name))

    return operator.store.update(decide)


def resolve(operator: Operator, run_id: str, reason: str = "") -> Row:
    """Says that the slot was put right by hand. It then counts as done."""
    reason = checked(reason)

    def decide(changes: Changes) -> Row:
        row = one_run(operator, run_id)
        if row.status is Status.RUNNING:
            raise Refused(f"run {run_id} is running. Wait for it to end, or cancel it.")
        if row.status in DONE:
            raise Refused(f"run {run_id} is already {row.status}")
        audit(operator, changes, "resolve", row.task, _detail(row) + (f": {reason}" if reason else ""))
        return _settle(changes, row, _incidents(operator, row), Reason(Cause.RESOLVED, operator.name, reason))

    return operator.store.update(decide)


def settle_task(operator: Operator, tasks: list[Task], status: Status, reason: str = "") -> list[Row]:
    """Cancels or resolves all that the tasks owe or gave up, and the failure that keeps them in `status`."""
    reason = checked(reason)
    settlement = Reason(Cause(status), operator.name, reason)
    ids = {task.id for task in tasks}
    record_unticked_slots(operator, lambda _, task: task.id in ids)

    def decide(changes: Changes) -> list[Row]:
        scans = [under(Row, "unsettled", f"{kind}:{task.id}") for task in tasks for kind in ("open", "given_up")]
        incidents = Get(Incident, [task.id for task in tasks])
        reading = operator.store.read(incidents, *scans)
        found = {row.id: row for scan in scans for row in reading[scan]}
        if status is Status.RESOLVED:
            failed = operator.store.find(Get(Row, [incident.run_id for incident in reading[incidents]]))
            found |= {row.id: row for row in failed if row.status in FAILURES}
        rows = sorted((row for row in found.values() if row.status is not Status.RUNNING), key=lambda e: e.slot)
        if not rows:
            running = (
                f" Run {next(iter(found))} is under way; `schedtui cancel` with that id stops it." if found else ""
            )
            raise Refused(f"{tasks[0].name} has nothing owed or given up.{running}")
        slots = counted(sum(row.count for row in rows), "slot")
        action = "resolve" if status is Status.RESOLVED else "cancel"
        audit(operator, changes, action, tasks[0].name, slots + (f": {reason}" if reason else ""))
        return [_settle(changes, row, reading[incidents], settlement) for row in rows]

    return operator.store.update(decide)


def _settle(changes: Changes, row: Row, incidents: list[Incident], reason: Reason) -> Row:
    for incident in incidents:
        if incident.run_id == row.id:
            changes.delete(incident)
    return changes.put(transitions.settled(row, reason))


def _incidents(operator: Operator, row: Row) -> list[Incident]:
    return operator.store.find(Get(Incident, (row.task_id,)))


def _detail(row: Row) -> str:
    return f"run {row.id}" + (f", {row.count} slots" if row.count > 1 else "")
