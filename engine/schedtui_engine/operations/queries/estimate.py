"""How long runs will take, judged by how long their tasks have taken."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from schedtui_engine.model.reason import Cause
from schedtui_engine.operations.operator import Operator
from schedtui_engine.planning.draft import Held
from schedtui_engine.planning.plan import Plan
from schedtui_engine.state.durations import usual_durations


class Estimate(Struct, frozen=True):
    seconds: float = 0
    unknown: int = 0  # Runs of tasks that have no recorded duration. They count as taking no time.
    followers: list[Held] = []  # The held rows that start as the plan's own runs end. Their time is included.


def usual_seconds(operator: Operator, task_ids: Iterable[str]) -> dict[str, float]:
    return usual_durations(operator.store, task_ids)


def _followers(plan: Plan) -> list[Held]:
    """The held rows that wait only for the plan's own runs, and so start as those end."""
    waiting = defaultdict(list)
    for held in plan.held:
        if held.reason.cause in (Cause.NEEDS, Cause.RESOURCE):
            waiting[held.reason.run_id].append(held)
    found = [held for line in plan.lines for row in line for held in waiting.pop(row.id, ())]
    for held in found:
        found += waiting.pop(held.row.id, ())
    return found


def estimate(operator: Operator, plan: Plan) -> Estimate:
    """Its lines run side by side, and its followers after them."""
    followers = _followers(plan)
    after = [held.row for held in followers]
    rows = [row for line in (*plan.lines, after) for row in line]
    usual = usual_seconds(operator, {row.task_id for row in rows})
    *lines, following = (sum(usual.get(row.task_id, 0) for row in line) for line in (*plan.lines, after))
    return Estimate(max(lines, default=0) + following, sum(row.task_id not in usual for row in rows), followers)
