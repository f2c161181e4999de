"""Asking for runs. A request is a set of waiting rows with no owner, which any runner with their task can take."""

import os
import shlex
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.base.errors import Refused
from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import DONE, FAILURES, UNDER_WAY, Row, Status, Trigger, Value, extra_id, slot_id
from schedtui_engine.model.params import as_text, checked
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.operations.actions.audit import audit, nudge
from schedtui_engine.operations.actions.restoring import end_hold_if_last
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import lookup
from schedtui_engine.operations.queries.dry_run import next_plan
from schedtui_engine.operations.queries.lookup import runs_with_ids
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.operations.queries.tasks import ledger_ids, subject_of
from schedtui_engine.planning import stretches
from schedtui_engine.planning.plan import Plan
from schedtui_engine.state.plans import commit
from schedtui_engine.state.scans import unsettled_rows
from schedtui_engine.store.contract import Conflict, Get, under
from schedtui_engine.text.counting import counted
from schedtui_engine.text.masking import MASK, masked_params
from schedtui_engine.timing.moments import iso

MAX_SLOTS = 20_000  # In one request.


class Request(Struct, frozen=True):
    id: str
    rows: list[Row]  # In running order, as they were written.


class PlanChanged(Refused):
    """The plan is no longer the one that the operator saw, so nothing was asked for. `plan` is the new one."""

    def __init__(self, plan: Plan) -> None:
        super().__init__("the plan has changed since it was shown")
        self.plan = plan


def run_now(operator: Operator, view: Overview, task: Task, params: Mapping[str, object] = {}) -> Request:
    """Asks for an extra run, outside the timing. It ignores a pause. `params` are text or Python values."""
    check_runnable(view, task.id, task.name)
    shown, secret = stored_params(task, params)

    def decide(changes: Changes) -> Request:
        row = replace(_next_extra_row(operator, changes, task), params=shown, secret_params=secret)
        audit(operator, changes, "run-now", task.label, detail_of(row))
        return ask(operator, changes, [row])

    return operator.store.update(decide)


def stored_params(task: Task, params: Mapping[str, object]) -> tuple[dict[str, Value], dict[str, Value]]:
    """All of them with the secret ones masked, and the true values of those."""
    values = checked(task, params)
    shown = masked_params(values)
    return shown, {name: value for name, value in values.items() if value != shown[name]}


def retry_target(operator: Operator, target: str, *, force: bool = False) -> Request:
    """`target` is a run's id or a task's name."""
    if lookup.means_a_run(target):
        return retry(
            operator, lookup.overview_of_rows(operator, [lookup.one_run(operator, target)]), target, force=force
        )
    view = lookup.overview_of(operator, target)
    return retry_failures(operator, view, lookup.tasks_to_change(view, target), force=force)


def retry(operator: Operator, view: Overview, *run_ids: str, force: bool = False) -> Request:
    """Asks for one more attempt at each slot, oldest first, even past `max_attempts`. It asks for all or for none.

    With `force`, they do not wait for what their task `needs`.
    """

    def decide(changes: Changes) -> Request:
        return _retry(operator, view, changes, runs_with_ids(operator, run_ids), force)

    return operator.store.update(decide)


def retry_failures(operator: Operator, view: Overview, tasks: list[Task], *, force: bool = False) -> Request:
    """Retries the tasks' failures that are owed or given up, and the failure that `status` shows for each.

    It also runs the slots that are held since their time away, and with `force` those that wait for another task.
    """
    ids = ledger_ids(tasks)

    def decide(changes: Changes) -> Request:
        scans = unsettled_rows(ids)
        latest = Get(Row, [view.incidents[id].run_id for id in ids if id in view.incidents])
        reading = operator.store.read(latest, *scans)
        rows = (row for query in (latest, *scans) for row in reading[query] if row.task_id in ids)
        failed = {
            row.id: row
            for row in rows
            if row.status in FAILURES
            or row.is_held_since_away
            or (force and row.cause is Cause.NEEDS and not row.owner)
        }
        if not failed:
            others = "`schedtui retry RUN_ID` runs one slot again, and `schedtui run-now` starts an extra run."
            raise Refused(f"{subject_of(tasks)} has no failure to retry. {others}")
        return _retry(operator, view, changes, list(failed.values()), force)

    return operator.store.update(decide)


def _retry(operator: Operator, view: Overview, changes: Changes, rows: list[Row], force: bool) -> Request:
    if (count := sum(row.count for row in rows if row.is_held_since_away)) > MAX_SLOTS:
        raise Refused(
            f"{count:,} slots are held, and one request takes at most {MAX_SLOTS:,}. Use `schedtui backfill`."
        )
    asked = []
    for row in sorted(rows, key=lambda row: row.slot):
        task = check_runnable(view, row.task_id, row.task)
        if row.status is Status.UPCOMING:
            raise Refused(f"run {row.id} is upcoming. `schedtui run-now` with its key and `--at now` moves it.")
        if row.status in DONE | UNDER_WAY:
            raise Refused(
                f"run {row.id} cannot be retried: it is {row.status}. `schedtui run-now` starts an extra run."
            )
        if row.status is Status.CANCELLED and any(MASK in str(value) for value in row.params.values()):
            raise Refused(f"run {row.id} lost its secret param when it was cancelled. Use `schedtui run-now`.")
        if row.count > 1 and not row.is_held_since_away:
            raise Refused(
                f"{row.id} stands for {row.count} slots. To run them: "
                f"schedtui backfill {shlex.quote(task.name)} --from {iso(row.slot)} --to {iso(row.through)}"
            )
        if row.timing:
            if operator.store.get(Row, slot_id(task.id, row.slot)):
                raise Refused(f"that slot already has a run: {slot_id(task.id, row.slot)}")
            changes.delete(row)
        runs = list(stretches.one_by_one(row, task)) if row.timing else [row]
        detail = counted(len(runs), "slot") if runs[1:] else detail_of(runs[0])
        audit(operator, changes, "retry", task.label, f"{detail}, forced" if force else detail)
        asked += [replace(each, retried=True, forced=force) for each in runs]
    request = ask(operator, changes, sorted(asked, key=lambda row: row.slot))
    end_hold_if_last(operator, changes, rows)
    return request


def _next_extra_row(operator: Operator, changes: Changes, task: Task) -> Row:
    """Numbers the extra runs of one second in order, so that the newest of them is the task's last run."""
    now = int(operator.clock.now())
    position = transitions.waiting(task, now, id=extra_id(task.id, now, 0)).by_task.removesuffix("0000")
    newest, timelines = under(Row, "by_task", position, reverse=True, limit=1), Get(Timeline, [task.id])
    reading = operator.store.read(newest, timelines)
    latest, timeline = reading.one(newest), reading.one(timelines)
    number = int(latest.id[-4:], 16) + 1 if latest else 0
    id = extra_id(task.id, now, number if number <= 0xFFFF else changes.stamp)
    return transitions.waiting(task, now, Trigger.MANUAL, id=id, previous_slot=timeline and timeline.last(now))


def detail_of(row: Row) -> str:
    return ", ".join([f"run {row.id}", *(f"{name}={as_text(v)}" for name, v in row.params.items())])


def replay(operator: Operator, shown: Plan | None = None, *, only: str = "", force: bool = False) -> Request:
    """Asks for one catch-up pass. Raises `PlanChanged` if its replays are no longer those of `shown`."""
    while True:
        plan = next_plan(operator, overview(operator), only=only, force=force)
        if plan.more:  # The state must first be brought up to date, as after a restore.
            with suppress(Conflict):
                commit(operator.store, plan)
            continue
        if shown and _replays(shown) != _replays(plan):
            raise PlanChanged(plan)
        if not plan.catch_up.replays:
            return Request("", [])
        audit(operator, plan.changes, "catch-up", only, counted(len(plan.catch_up.replays), "slot"))
        plan.changes.put(plan.control)  # It must still be as the plan read it.
        replays = [replace(row, retried=False) for row in plan.catch_up.replays]
        request = ask(operator, plan.changes, replays)
        plan.changes.put(plan.control, notices=(*plan.control.notices, *plan.notices))
        try:
            commit(operator.store, plan)
        except Conflict:
            continue
        return request


def progress(operator: Operator, request: Request) -> list[Row]:
    """The request's rows as they are now. The request is over when none of them is pending."""
    found = {row.id: row for row in operator.store.find(Get(Row, [row.id for row in request.rows]))}
    return [found[row.id] for row in request.rows if row.id in found]


def pending(rows: Iterable[Row], request: Request) -> list[Row]:
    """Of the request's rows in their order, those that run, or that will start with nothing more to be done."""
    succeeding, found = set[str](), []
    for row in rows:
        if is_pending(row, request, succeeding):
            found.append(row)
        if row.status in DONE or found[-1:] == [row]:
            succeeding.add(row.id)
    return found


def is_pending(row: Row, request: Request, succeeding: Container[str]) -> bool:
    """`succeeding` holds the ids of the rows before it that are done or pending."""
    follows = row.reason is not None and row.cause is Cause.NEEDS and row.reason.run_id in succeeding
    return row.request == request.id and (row.status in UNDER_WAY or follows)


def ask(operator: Operator, changes: Changes, rows: list[Row], id: str = "") -> Request:
    id, now = id or os.urandom(6).hex(), operator.clock.now()
    nudge(operator, changes)
    return Request(id, [changes.put(transitions.requested(row, id, now)) for row in rows])


def check_runnable(view: Overview, task_id: str, name: str) -> Task:
    task = view.by_id.get(task_id)
    if task is None or task_id in view.retired:
        raise Refused(f"no server defines {name} any more")
    if task.dormant or task.error:
        raise Refused(f"{name} cannot run: {task.dormant or task.error}")
    return task


def _replays(plan: Plan) -> list[tuple[str, int]]:
    return [(row.id, len(row.attempts)) for row in plan.catch_up.replays]
