"""The results of `dry-run` and `diff`, with the fields of their JSON."""

from datetime import datetime

from msgspec import Struct

from schedtui.presentation.results import at
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.dry_run import dry_run, held_by_slot
from schedtui_engine.operations.queries.estimate import estimate
from schedtui_engine.operations.queries.overview import Overview


class ReplayInfo(Struct, frozen=True, gc=False):
    task: str
    key: str
    slot: datetime
    attempt: int
    reason: str
    conditional: bool


class SlotsInfo(Struct, frozen=True, gc=False):
    """`count` slots of one task, from `slot` to `through`."""

    task: str
    key: str
    slot: datetime
    through: datetime
    count: int
    reason: str


class DryRunInfo(Struct, frozen=True, kw_only=True):
    replays: list[ReplayInfo]
    held: list[SlotsInfo]
    remaining: int
    estimated_seconds: float


def dry_run_info(operator: Operator, view: Overview, *, only: str = "", force: bool = False) -> DryRunInfo:
    plan = dry_run(operator, view, only=only, force=force)
    return DryRunInfo(
        replays=[
            ReplayInfo(
                row.task,
                row.key,
                at(row.slot),
                len(row.attempts) + 1,
                row.reason_text,
                plan.tasks[row.task_id].conditional,
            )
            for row in plan.catch_up.replays
        ],
        held=[
            SlotsInfo(row.task, row.key, at(row.slot), at(row.through), row.count, each.reason.words())
            for each in held_by_slot(plan)
            for row in [each.row]
        ],
        remaining=plan.catch_up.remaining,
        estimated_seconds=round(estimate(operator, plan.lines).seconds, 3),
    )
