"""The `cancel` and `resolve` commands."""

from collections.abc import Sequence
from contextlib import suppress

from schedtui_engine.base.errors import Refused
from schedtui_engine.model import transitions
from schedtui_engine.model.alert import Incident
from schedtui_engine.model.ledger import DONE, FAILURES, Row, Status
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.audit import audit, checked, end_incidents, nudge
from schedtui_engine.operations.actions.plans import record_unticked_slots
from schedtui_engine.operations.actions.restoring import end_hold_if_last
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.lookup import (
    looks_like_backfill_id,
    means_a_run,
    overview_of,
    runs_with_ids,
    tasks_to_change,
)
from schedtui_engine.operations.queries.tasks import ledger_ids, subject_of
from schedtui_engine.state.scans import open_rows, unsettled_rows
from schedtui_engine.store.contract import Get
from schedtui_engine.text.counting import counted


class _NoBackfill(Refused):
    """No backfill with that id is under way."""


def cancel_target(operator: Operator, target: str) -> list[Row]:
    """`target` is a run's id, a backfill's id or a task's name."""
    if means_a_run(target):
        return cancel_runs(operator, [target])
    if looks_like_backfill_id(target):
        with suppress(_NoBackfill):  # A task may have such a name too.
            return cancel_backfill(operator, target)
    return settle_task(operator, tasks_to_change(overview_of(operator, target), target), Status.CANCELLED)


def resolve_target(operator: Operator, target: str, reason: str) -> list[Row]:
    """`target` is a run's id or a task's name."""
    if means_a_run(target):
        return resolve_runs(operator, [target], reason)
    return settle_task(operator, tasks_to_change(overview_of(operator, target), target), Status.RESOLVED, reason)


def cancel(operator: Operator, run_id: str) -> Row:
    return cancel_runs(operator, [run_id])[0]


def resolve(operator: Operator, run_id: str, reason: str = "") -> Row:
    return resolve_runs(operator, [run_id], reason)[0]


def cancel_runs(operator: Operator, run_ids: Sequence[str]) -> list[Row]:
    """Gives up slots that are owed. A run is only asked to stop: its row says `running` until it has."""

    def decide(changes: Changes) -> list[Row]:
        rows = runs_with_ids(operator, run_ids)
        for row in rows:
            if not row.unsettled:
                raise Refused(f"run {row.id} is {row.status} and not owed, so there is nothing to cancel")
            audit(operator, changes, "cancel", row.task, _detail(row))
        return _cancel(operator, changes, rows)

    return operator.store.update(decide)


def cancel_backfill(operator: Operator, id: str) -> list[Row]:
    """Stops its runs, and drops its slots that have not started."""

    def decide(changes: Changes) -> list[Row]:
        if not (rows := [row for row in operator.store.find(open_rows()) if row.backfill and row.backfill.id == id]):
            raise _NoBackfill(f"the backfill {id} has ended")
        audit(operator, changes, "cancel", rows[0].task, f"backfill {id}, {counted(len(rows), 'slot')}")
        return _cancel(operator, changes, rows)

    return operator.store.update(decide)


def _cancel(operator: Operator, changes: Changes, rows: list[Row]) -> list[Row]:
    stopping = [changes.put(transitions.cancelling(row, operator.name)) for row in rows if row.status is Status.RUNNING]
    others = [row for row in rows if row.status is not Status.RUNNING]
    return stopping + _settle(operator, changes, others, Reason(Cause.CANCELLED, operator.name))


def resolve_runs(operator: Operator, run_ids: Sequence[str], reason: str = "") -> list[Row]:
    """Says that the slots were put right by hand. They then count as done."""
    reason = checked(reason)

    def decide(changes: Changes) -> list[Row]:
        rows = runs_with_ids(operator, run_ids)
        for row in rows:
            if row.status is Status.RUNNING:
                raise Refused(f"run {row.id} is running. Wait for it to end, or cancel it.")
            if row.status is Status.UPCOMING:
                raise Refused(f"run {row.id} is upcoming, so there is nothing to resolve. It can be cancelled.")
            if row.status in DONE:
                raise Refused(f"run {row.id} is already {row.status}")
            audit(operator, changes, "resolve", row.task, _detail(row) + (f": {reason}" if reason else ""))
        return _settle(operator, changes, rows, Reason(Cause.RESOLVED, operator.name, reason))

    return operator.store.update(decide)


def settle_task(
    operator: Operator, tasks: list[Task], status: Status, reason: str = "", *, only_away: bool = False
) -> list[Row]:
    """Cancels or resolves all that the tasks owe or gave up, and the failure that keeps them in `status`.

    With `only_away`, it takes only the slots that are held since their time away.
    """
    reason = checked(reason)
    settlement = Reason(Cause(status), operator.name, reason)
    ids = ledger_ids(tasks)
    record_unticked_slots(operator, lambda _, task: task.id in ids)

    def decide(changes: Changes) -> list[Row]:
        scans = unsettled_rows(ids)
        incidents = Get(Incident, list(ids))
        reading = operator.store.read(incidents, *scans)
        found = {row.id: row for scan in scans for row in reading[scan] if row.task_id in ids}
        if only_away:
            found = {id: row for id, row in found.items() if row.is_held_since_away}
        elif status is Status.RESOLVED:
            failed = operator.store.find(Get(Row, [incident.run_id for incident in reading[incidents]]))
            found |= {row.id: row for row in failed if row.status in FAILURES}
        rows = sorted((row for row in found.values() if row.status is not Status.RUNNING), key=lambda e: e.slot)
        if not rows:
            running = (
                f" Run {next(iter(found))} is under way; `schedtui cancel` with that id stops it." if found else ""
            )
            if only_away:
                raise Refused(f"no slot of {subject_of(tasks)} is held from a time away.")
            raise Refused(f"{subject_of(tasks)} has nothing owed or given up.{running}")
        slots = counted(sum(row.count for row in rows), "slot")
        action = "resolve" if status is Status.RESOLVED else "cancel"
        audit(operator, changes, action, subject_of(tasks), slots + (f": {reason}" if reason else ""))
        return _settle(operator, changes, rows, settlement)

    return operator.store.update(decide)


def _settle(operator: Operator, changes: Changes, rows: list[Row], reason: Reason) -> list[Row]:
    settled = [changes.put(transitions.settled(row, reason, int(operator.clock.now()))) for row in rows]
    end_incidents(operator, changes, settled)
    nudge(operator, changes)  # Runners look at once: to stop a run, or to start what waited.
    end_hold_if_last(operator, changes, rows)
    return settled


def _detail(row: Row) -> str:
    return f"run {row.id}" + (f", {row.count} slots" if row.count > 1 else "")
