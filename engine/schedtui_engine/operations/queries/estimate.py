"""How long runs will take, judged by how long their tasks have taken."""

from collections.abc import Iterable

from msgspec import Struct

from schedtui_engine.model.ledger import Row
from schedtui_engine.operations.operator import Operator
from schedtui_engine.state.durations import latest_durations


class Estimate(Struct, frozen=True):
    seconds: float = 0
    unknown: int = 0  # Runs of tasks that have no recorded duration. They count as taking no time.


def usual_seconds(operator: Operator, task_ids: Iterable[str]) -> dict[str, float]:
    """The median of each task's latest successes. A task with none is left out."""
    found = latest_durations(operator.store, task_ids, 5)
    return {id: sorted(lengths)[len(lengths) // 2] for id, lengths in found.items()}


def estimate(operator: Operator, lines: list[list[Row]]) -> Estimate:
    """For a plan's lines, which run side by side."""
    usual = usual_seconds(operator, {row.task_id for line in lines for row in line})
    return Estimate(
        seconds=max((sum(usual.get(row.task_id, 0) for row in line) for line in lines), default=0),
        unknown=sum(row.task_id not in usual for line in lines for row in line),
    )
