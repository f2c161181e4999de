"""Everything that runs or waits, with each waiting row under the run that is in its way."""

from collections.abc import Iterator

from msgspec import Struct

from schedtui_engine.model.fleet import Usage
from schedtui_engine.model.ledger import FAILURES, Row, Status
from schedtui_engine.model.reason import Reason
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.state.durations import usual_durations
from schedtui_engine.state.risks import Lookahead
from schedtui_engine.store.contract import Get

_SLOW_AFTER = 60  # Seconds. No run is slow before this.
_SLOW_FACTOR = 3
_MOST_COMPARED = 100  # Runs. Only those that have lasted longest are compared with their usual time.


class OpenRun(Struct, frozen=True):
    row: Row
    depth: int = 0  # How many rows are between it and the first one in its way.
    holds_up: int = 0  # The rows that wait for it, however indirectly.
    reason: Reason | None = None  # Why it waits.
    usage: Usage | None = None
    usual: float | None = None  # Seconds.
    is_slow: bool = False


def open_runs(operator: Operator, view: Overview) -> list[OpenRun]:
    """What holds up most comes first, then the slow runs, the other runs, and what waits for nothing that runs.

    A row that has ended is listed only if others wait for it.
    """
    rows = {row.id: row for row in view.open}
    if ended := view.waiting_on.keys() - rows.keys():
        rows |= {row.id: row for row in operator.store.find(Get(Row, list(ended)))}
    usual = usual_durations(operator.store, {row.task_id for row in _longest(view.running)})
    placed: set[str] = set()

    def tree(root: Row) -> list[OpenRun]:
        order, pending = [], [(root, 0)]
        while pending:
            row, depth = pending.pop()
            if row.id not in placed:
                placed.add(row.id)
                order.append((row, depth))
                behind = sorted(view.waiting_on.get(row.id, ()), key=lambda each: (each.slot, each.task), reverse=True)
                pending += ((each, depth + 1) for each in behind)
        return [
            OpenRun(
                row,
                depth,
                0 if depth else len(order) - 1,
                None if row.status is Status.RUNNING else view.waits_for(row),
                view.usage_of(row),
                usual.get(row.task_id),
                row.overdue or _is_slow(view, row, usual.get(row.task_id)),
            )
            for row, depth in order
        ]

    behind_another = {row.id for id, waiting in view.waiting_on.items() if id in rows for row in waiting}
    # Rows that wait for each other in a circle have no root, so they come last, as roots themselves.
    roots = sorted(rows.values(), key=lambda row: row.id in behind_another)
    trees = sorted(filter(None, map(tree, roots)), key=lambda runs: _urgency(runs[0]))
    return [run for runs in trees for run in runs]


def lookahead(operator: Operator, view: Overview) -> Lookahead:
    tasks = (task for task in view.tasks if task.id not in view.retired)
    return Lookahead(operator.store, tasks, view.open, view.control, view.now, view.is_ticked)


def slow_runs(operator: Operator, view: Overview) -> Iterator[tuple[Row, float]]:
    """Yields each run that has lasted much longer than its task usually does, with that usual time."""
    old = _longest([row for row in view.running if view.now - row.attempts[-1].started_at > _SLOW_AFTER])
    usual = usual_durations(operator.store, {row.task_id for row in old})
    return ((row, usual[row.task_id]) for row in old if _is_slow(view, row, usual.get(row.task_id)))


def _is_slow(view: Overview, row: Row, usual: float | None) -> bool:
    if usual is None or row.status is not Status.RUNNING:
        return False
    return view.now - row.attempts[-1].started_at > max(usual * _SLOW_FACTOR, _SLOW_AFTER)


def _longest(running: list[Row]) -> list[Row]:
    return sorted(running, key=lambda row: row.attempts[-1].started_at)[:_MOST_COMPARED]


def _urgency(run: OpenRun) -> tuple[float, ...]:
    row = run.row
    running = row.status is Status.RUNNING
    in_trouble = run.is_slow or row.status in FAILURES
    since = row.attempts[-1].started_at if running else row.slot
    holding = (not (in_trouble and run.holds_up), -run.holds_up)
    return *holding, not (running and run.is_slow), not running, row.status is not Status.WAITING, since
