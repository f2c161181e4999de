"""What has changed: the audit trail, and what may have broken a task since its last success."""

from collections.abc import Iterator
from itertools import islice

from schedtui_engine.model.control import DEPLOY, Audit
from schedtui_engine.model.ledger import RAN, Row
from schedtui_engine.model.params import as_pairs
from schedtui_engine.model.record import sortable
from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.store.contract import AFTER_ALL, Scan
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import local

_ROWS_SEARCHED = _LINES_SEARCHED = 5000


def audit_trail(
    operator: Operator, limit: int | None = 200, since: float | None = None, until: float | None = None
) -> list[Audit]:
    """Newest first. Both ends count, to the second."""
    stop = AFTER_ALL if until is None else sortable(until + 1)
    return operator.store.find(Scan(Audit, "by_time", sortable(since or 0), stop, reverse=True, limit=limit))


def since_last_success(operator: Operator, task: Task, failure: Row) -> str:
    """One sentence. It is empty if no success is on record before the failure's slot."""
    earlier = Scan(Row, "by_task", f"{failure.task_id}:", failure.by_task, reverse=True)
    rows = islice(operator.store.each(earlier, 200), _ROWS_SEARCHED)
    success = next((row for row in rows if row.attempts and row.status in RAN), None)
    if success is None:
        return ""
    good, bad, zone = success.attempts[-1], failure.attempts[-1], task.timing.zone
    trail = audit_trail(operator, _LINES_SEARCHED, good.started_at, bad.started_at)
    changes = list(_deploys(task, [line for line in trail if good.started_at < line.at <= bad.started_at]))
    if bad.host != good.host:
        changes.append(f"it has moved from {good.host} to {bad.host}")
    if failure.params != success.params:
        changes.append(f"its arguments have gone from {_arguments(success)} to {_arguments(failure)}")
    changed = "; ".join(changes) or "no deploy is on record, and its server and arguments are the same"
    return f"Since its last success, for {local(success.slot, zone)}, {changed}."


def _deploys(task: Task, newest_first: list[Audit]) -> Iterator[str]:
    """A change inside a function or a script shows only as an `interrupt`, if at all."""
    zone = task.timing.zone
    deploys = [line for line in newest_first if line.action == DEPLOY and line.target in task.schedules]
    edits = [(line.at, kind) for line in deploys for kind, names in line.tasks.items() if task.name in names]
    interrupts = [line for line in newest_first if line.action == "interrupt"]
    if edits:
        yield from (f"the deploy of {local(at, zone)} has {kind} it" for at, kind in reversed(edits[:3]))
    elif deploys:
        yield f"its schedule has had {counted(len(deploys), 'deploy')}, the last at {local(deploys[0].at, zone)}"
    elif interrupts:
        yield f"{interrupts[0].user} has announced new code, at {local(interrupts[0].at, zone)}"


def _arguments(row: Row) -> str:
    return as_pairs(row.params) or "none"
