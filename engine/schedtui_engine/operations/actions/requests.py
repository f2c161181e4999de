"""Asking for runs. A request is rows that wait with no owner; any runner that has their task takes them."""

import os

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.base.errors import Refused
from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import DONE, UNDER_WAY, Row, Source, extra_id, slot_id
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.audit import audit, control_of, nudge
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.dry_run import dry_run
from schedtui_engine.operations.queries.lookup import one_run
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.planning.plan import Plan
from schedtui_engine.store.contract import Conflict, Get
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import iso


class Request(Struct, frozen=True):
    id: str
    rows: list[Row]  # In running order, as they were written.


class PlanChanged(Refused):
    """Nothing was asked for. Show `plan`, and ask again."""

    def __init__(self, plan: Plan) -> None:
        super().__init__("the plan has changed since it was shown")
        self.plan = plan


def run_now(operator: Operator, view: Overview, task: Task) -> Request:
    """An extra run, outside the timing. It ignores a pause, and is not retried."""
    check_runnable(view, task.id, task.name)

    def decide(changes: Changes) -> Request:
        now = int(operator.clock.now())
        row = transitions.waiting(task, now, Source.MANUAL, id=extra_id(task.id, now, changes.stamp))
        audit(operator, changes, "run-now", task.name, f"run {row.id}")
        return ask(operator, changes, [row])

    return operator.store.update(decide)


def retry(operator: Operator, view: Overview, run_id: str) -> Request:
    """One more attempt at the same slot, also past `max_attempts`."""

    def decide(changes: Changes) -> Request:
        row = one_run(operator, run_id)
        task = check_runnable(view, row.task_id, row.task)
        if row.status in DONE | UNDER_WAY:
            raise Refused(f"run {run_id} is {row.status}. `schedtui run-now` starts an extra run.")
        if row.count > 1:
            raise Refused(
                f"{run_id} stands for {row.count} slots. To run them: "
                f"schedtui backfill TASK --from {iso(row.slot)} --to {iso(row.through)}"
            )
        if row.timing:
            if operator.store.get(Row, slot_id(task.id, row.slot)):
                raise Refused(f"that slot already has a run: {slot_id(task.id, row.slot)}")
            changes.delete(row)
            row = transitions.waiting(task, row.slot, reason=row.reason)
        audit(operator, changes, "retry", task.name, f"run {row.id}")
        return ask(operator, changes, [replace(row, source=Source.MANUAL)])

    return operator.store.update(decide)


def replay(operator: Operator, shown: Plan | None = None, *, only: str = "", force: bool = False) -> Request:
    """Asks for one catch-up pass. Raises `PlanChanged` if its replays are no longer those of `shown`."""
    while True:
        plan = dry_run(operator, overview(operator), only=only, force=force)
        if shown and _replays(shown) != _replays(plan):
            raise PlanChanged(plan)
        if not plan.catch_up.replays:
            return Request("", [])
        audit(operator, plan.changes, "catch-up", only, counted(len(plan.catch_up.replays), "slot"))
        request = ask(operator, plan.changes, plan.catch_up.replays)
        control = control_of(operator)
        plan.changes.put(control, notices=(*control.notices, *plan.notices))
        try:
            operator.store.commit(plan.changes)
        except Conflict:
            continue
        return request


def progress(operator: Operator, request: Request) -> list[Row]:
    """The request's rows as they are now. It is over when none is waiting or running for it."""
    found = {row.id: row for row in operator.store.find(Get(Row, [row.id for row in request.rows]))}
    return [found[row.id] for row in request.rows if row.id in found]


def is_pending(row: Row, request: Request) -> bool:
    return row.request == request.id and row.status in UNDER_WAY


def ask(operator: Operator, changes: Changes, rows: list[Row]) -> Request:
    id = os.urandom(6).hex()
    nudge(operator, changes)
    return Request(id, [changes.put(transitions.requested(row, id)) for row in rows])


def check_runnable(view: Overview, task_id: str, name: str) -> Task:
    task = view.by_id.get(task_id)
    if task is None or task_id in view.retired:
        raise Refused(f"no server defines {name} any more")
    if task.dormant:
        raise Refused(f"{name} cannot run: {task.dormant}")
    return task


def _replays(plan: Plan) -> list[tuple[str, int]]:
    return [(row.id, len(row.attempts)) for row in plan.catch_up.replays]
