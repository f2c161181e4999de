"""How long runs will take, judged by how long their tasks have taken."""

from collections.abc import Iterable

from msgspec import Struct

from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.operations.operator import Operator
from schedtui_engine.store.contract import under

_SAMPLES = (5, 200)  # How many of a task's latest rows are read. The second is for tasks with no success in the first.


class Estimate(Struct, frozen=True):
    seconds: float = 0
    unknown: int = 0  # Runs of tasks that have no recorded duration. They count as taking no time.


def usual_seconds(operator: Operator, task_ids: Iterable[str]) -> dict[str, float]:
    """The median of each task's latest successes. A task with none is left out."""
    usual: dict[str, float] = {}
    wanted = set(task_ids)
    for limit in _SAMPLES:
        scans = {id: under(Row, "by_task", f"{id}:", reverse=True, limit=limit) for id in wanted}
        if not scans:
            break
        reading = operator.store.read(*scans.values())
        for id, scan in scans.items():
            rows = reading[scan]
            done = (row.last for row in rows if row.status in (Status.SUCCEEDED, Status.QUEUED))
            if lengths := sorted([max(last.duration or 0, 0) for last in done if last][: _SAMPLES[0]]):
                usual[id] = lengths[len(lengths) // 2]
            if lengths or len(rows) < limit:
                wanted.remove(id)
    return usual


def estimate(operator: Operator, lines: list[list[Row]]) -> Estimate:
    """For a plan's lines, which run side by side."""
    usual = usual_seconds(operator, {row.task_id for line in lines for row in line})
    return Estimate(
        seconds=max((sum(usual.get(row.task_id, 0) for row in line) for line in lines), default=0),
        unknown=sum(row.task_id not in usual for line in lines for row in line),
    )
