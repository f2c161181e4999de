"""Asking for runs. A request is rows that wait with no owner; any runner that has their task takes them."""

import os

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.base.errors import Refused
from schedtui_engine.model.control import Findings
from schedtui_engine.model.ledger import DONE, UNDER_WAY, Entry, Source, Status, extra_id, slot_id
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.audit import audit, control_of, nudge
from schedtui_engine.operations.operator import Desk
from schedtui_engine.operations.queries.dry_run import dry_run
from schedtui_engine.operations.queries.lookup import one_run
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.planning import rows
from schedtui_engine.planning.plan import Plan
from schedtui_engine.store.contract import Conflict, Get
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import iso


class Request(Struct, frozen=True):
    id: str
    rows: list[Entry]  # In running order, as they were written.


class PlanChanged(Refused):
    """Nothing was asked for. Show `plan`, and ask again."""

    def __init__(self, plan: Plan) -> None:
        super().__init__("the plan has changed since it was shown")
        self.plan = plan


def run_now(desk: Desk, view: Overview, task: Task) -> Request:
    """An extra run, outside the timing. It ignores a pause, and is not retried."""
    check_runnable(view, task.id, task.name)

    def decide(changes: Changes) -> Request:
        now = int(desk.clock.now())
        entry = rows.waiting(task, now, Source.MANUAL, id=extra_id(task.id, now, changes.stamp))
        audit(desk, changes, "run-now", task.name, f"run {entry.id}")
        return ask(desk, changes, [entry])

    return desk.store.update(decide)


def retry(desk: Desk, view: Overview, run_id: str) -> Request:
    """One more attempt at the same slot, also past `max_attempts`."""

    def decide(changes: Changes) -> Request:
        entry = one_run(desk, run_id)
        task = check_runnable(view, entry.task_id, entry.task)
        if entry.status in DONE | UNDER_WAY:
            raise Refused(f"run {run_id} is {entry.status}. `schedtui run-now` starts an extra run.")
        if entry.count > 1:
            raise Refused(
                f"{run_id} stands for {entry.count} slots. To run them: "
                f"schedtui backfill TASK --from {iso(entry.slot)} --to {iso(entry.through)}"
            )
        if entry.timing:
            if desk.store.get(Entry, slot_id(task.id, entry.slot)):
                raise Refused(f"that slot already has a run: {slot_id(task.id, entry.slot)}")
            changes.delete(entry)
            entry = rows.waiting(task, entry.slot, cause=entry.cause, reason=entry.reason)
        audit(desk, changes, "retry", task.name, f"run {entry.id}")
        return ask(desk, changes, [replace(entry, source=Source.MANUAL)])

    return desk.store.update(decide)


def replay(desk: Desk, shown: Plan | None = None, *, only: str = "", force: bool = False) -> Request:
    """Asks for one catch-up pass. Raises `PlanChanged` if its replays are no longer those of `shown`."""
    while True:
        plan = dry_run(desk, overview(desk), only=only, force=force)
        if shown and _replays(shown) != _replays(plan):
            raise PlanChanged(plan)
        if not plan.catch_up.replays:
            return Request("", [])
        audit(desk, plan.changes, "catch-up", only, counted(len(plan.catch_up.replays), "slot"))
        request = ask(desk, plan.changes, plan.catch_up.replays)
        _pass_on_findings(desk, plan)
        try:
            desk.store.commit(plan.changes)
        except Conflict:
            continue
        return request


def progress(desk: Desk, request: Request) -> list[Entry]:
    """The request's rows as they are now. It is over when none is waiting or running for it."""
    found = {entry.id: entry for entry in desk.store.find(Get(Entry, [entry.id for entry in request.rows]))}
    return [found[entry.id] for entry in request.rows if entry.id in found]


def is_pending(entry: Entry, request: Request) -> bool:
    return entry.request == request.id and entry.status in UNDER_WAY


def ask(desk: Desk, changes: Changes, entries: list[Entry]) -> Request:
    id = os.urandom(6).hex()
    nudge(desk, changes)
    fields = {"status": Status.WAITING, "owed": True, "given_up": False, "retry_at": None, "owner": "", "request": id}
    return Request(id, [changes.put(entry, **fields) for entry in entries])


def check_runnable(view: Overview, task_id: str, name: str) -> Task:
    task = view.by_id.get(task_id)
    if task is None or task_id in view.retired:
        raise Refused(f"no server defines {name} any more")
    if task.dormant:
        raise Refused(f"{name} cannot run: {task.dormant}")
    return task


def _replays(plan: Plan) -> list[tuple[str, int]]:
    return [(entry.id, len(entry.attempts)) for entry in plan.catch_up.replays]


def _pass_on_findings(desk: Desk, plan: Plan) -> None:
    if plan.alarms or plan.lost:
        findings = Findings(
            alarms=tuple((each.headline, each.detail, each.entry.id if each.entry else "") for each in plan.alarms),
            lost=tuple(entry.id for entry in plan.lost),
            outage=(plan.outage.start, plan.outage.end) if plan.outage else None,
        )
        control = control_of(desk)
        plan.changes.put(control, findings=(*control.findings, findings))
