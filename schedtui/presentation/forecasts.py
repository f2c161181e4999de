"""The results of `dry-run`, with the fields of their JSON."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from schedtui.presentation.results import at
from schedtui_engine.model.ledger import Row
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.dry_run import dry_run, held_by_slot
from schedtui_engine.operations.queries.estimate import Estimate, estimate
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.operations.queries.rehearsal import rehearse
from schedtui_engine.planning.draft import Held
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import span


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


class CutShortInfo(Struct, frozen=True):
    task: str
    slot: datetime
    started_at: datetime
    runs_again: bool


class DeadlineInfo(Struct, frozen=True):
    task: str
    slot: datetime
    count: int
    deadline: datetime  # Of the first slot.
    ends_at: datetime | None  # None if it never runs.


class DryRunInfo(Struct, frozen=True, kw_only=True):
    replays: list[ReplayInfo]
    held: list[SlotsInfo]
    remaining: int
    estimated_seconds: float


class RehearsalInfo(DryRunInfo, frozen=True, kw_only=True):
    missed: list[SlotsInfo]
    cut_short: list[CutShortInfo]
    deadlines: list[DeadlineInfo]
    down: datetime
    up: datetime


def dry_run_info(operator: Operator, view: Overview, *, only: str = "", force: bool = False) -> DryRunInfo:
    plan = dry_run(operator, view, only=only, force=force)
    return DryRunInfo(
        replays=_replays(plan.catch_up.replays, {id for id, task in plan.tasks.items() if task.conditional}),
        held=_held(plan.held),
        remaining=plan.catch_up.remaining,
        estimated_seconds=round(estimate(operator, plan).seconds, 3),
    )


def rehearsal_info(operator: Operator, view: Overview, down: float, seconds: float, *, only: str = "") -> RehearsalInfo:
    found = rehearse(operator, view, down, seconds, only=only)
    return RehearsalInfo(
        replays=_replays(found.replays, {id for id, task in view.by_id.items() if task.conditional}),
        held=_held(found.held),
        remaining=found.remaining,
        estimated_seconds=round(found.estimate.seconds, 3),
        missed=[_slots(row, row.reason_text) for row in found.missed],
        cut_short=[CutShortInfo(e.task, at(e.slot), at(e.attempts[-1].started_at), e.owed) for e in found.cut_short],
        deadlines=[
            DeadlineInfo(each.row.task, at(each.row.slot), each.row.count, at(each.deadline), at(each.ends_at))
            for each in found.deadlines
        ],
        down=at(found.down),
        up=at(found.up),
    )


def estimate_in_words(found: Estimate, runs: int) -> str:
    """Follows "That takes"."""
    if found.unknown >= runs:
        return "an unknown time, since these tasks have not run yet"
    length = f"about {span(found.seconds)}" if found.seconds >= 1 else "under a second"
    return length + f", not counting {counted(found.unknown, 'run')} with no recorded duration" * bool(found.unknown)


def _replays(rows: list[Row], conditional: set[str]) -> list[ReplayInfo]:
    words = {reason: reason.words() if reason else "" for reason in {row.reason for row in rows}}
    moments = {slot: at(slot) for slot in {row.slot for row in rows}}
    return [
        ReplayInfo(
            row.task, row.key, moments[row.slot], len(row.attempts) + 1, words[row.reason], row.task_id in conditional
        )
        for row in rows
    ]


def _held(held: Iterable[Held]) -> list[SlotsInfo]:
    return [_slots(each.row, each.reason.words()) for each in held_by_slot(held)]


def _slots(row: Row, reason: str) -> SlotsInfo:
    return SlotsInfo(row.task, row.key, at(row.slot), at(row.through), row.count, reason)
