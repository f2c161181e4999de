"""What a time with no scheduler would cost, if `catch-up --all` followed it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

from msgspec import Struct

from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.reason import BY_RULE, Cause
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.dry_run import Estimate, as_published, deployment_of
from schedtui_engine.operations.queries.forecast import MOST_DAYS, Forecast, check_ahead
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.planning.draft import NotStarted
from schedtui_engine.planning.snapshot import Intent, Purpose
from schedtui_engine.state.durations import usual_durations
from schedtui_engine.state.scans import open_rows
from schedtui_engine.store.contract import All

_MOST_TICKS = 100  # Played before the stop, to find the runs that it cuts short.


class BrokenDeadline(Struct, frozen=True):
    row: Row
    deadline: int  # Of its first slot.
    ends_at: float | None  # None if it never runs.


class Rehearsal(Struct, frozen=True, kw_only=True):
    down: float
    up: float
    cut_short: list[Row]  # Those that are owed run again.
    replays: list[Row]  # In running order.
    missed: list[Row]  # For good.
    held: list[NotStarted]  # Still owed once the rest has run.
    deadlines: list[BrokenDeadline]
    passes: int
    remaining: int  # Slots of a backlog that is too long to follow to its end. The estimate includes them.
    estimate: Estimate


def rehearse(operator: Operator, view: Overview, down: float, seconds: float, *, only: str = "") -> Rehearsal:
    """Every run is taken to succeed in its usual time, and every filter to let it through."""
    check_ahead("the start of the downtime", down, view.now, view.zone)
    if not 0 < seconds <= MOST_DAYS * 86400:
        raise BadInput(f"the downtime must last more than no time, and at most {MOST_DAYS} days.")
    down = max(down, view.now)
    has_ticked = view.last_tick is not None
    deployment = as_published(view, view.task_list.everything) if has_ticked else deployment_of(operator, view)
    usual = usual_durations(operator.store, deployment.tasks) if has_ticked else {}
    forecast = Forecast(operator, deployment, usual)
    if not has_ticked:
        forecast.play(forecast.plan(Purpose.TICK).lines)
    forecast.run_until(down, view, _ticks_that_reach(down, view.now, deployment.tasks, usual))
    cut_short = forecast.stop()
    missed_before = {row.id for row in forecast.store.written(Row) if _is_lost(row)}

    forecast.clock.set(up := down + seconds)
    replays, held, passes, remaining = _drain(forecast, only, down)
    selected = {id for id, task in deployment.tasks.items() if Intent(Purpose.CATCH_UP, only=only).selects(task)}
    missed = [row for row in forecast.store.written(Row) if _is_lost(row) and row.id not in missed_before]
    cut_short, replays, missed, remaining = (
        [row for row in rows if row.task_id in selected] for rows in (cut_short, replays, missed, remaining)
    )
    missed.sort(key=lambda row: (row.slot, row.task))
    late = _broken_deadlines([*replays, *missed, *(row for row in cut_short if not row.owed)], forecast, down)
    passed_over = {row.id: row for row in missed}
    return Rehearsal(
        down=down,
        up=up,
        cut_short=[passed_over.get(row.id, row) for row in cut_short],
        replays=replays,
        missed=missed,
        held=held,
        deadlines=sorted(late, key=lambda each: each.deadline),
        passes=passes,
        remaining=sum(row.count for row in remaining),
        estimate=Estimate(
            seconds=forecast.clock.now() - up + sum(usual.get(row.task_id, 0) * row.count for row in remaining),
            unknown=sum(row.count for row in (*replays, *remaining) if row.task_id not in usual),
        ),
    )


def _ticks_that_reach(down: float, now: float, tasks: Mapping[str, Task], usual: Mapping[str, float]) -> list[int]:
    """The moments before `down` at which a line may start that is not over by then."""
    work: dict[int, float] = defaultdict(float)
    for id, seconds in usual.items():
        task, stop = tasks[id], int(down) + 1
        overlapping = islice(task.timing.slots(int(max(now, down - seconds)), stop), _MOST_TICKS)
        for slot in {task.timing.last(int(now), int(down - 0.001) + 1), *overlapping}:
            if slot is not None:
                work[task.start_of(slot)] += seconds
    return sorted(moment for moment, seconds in work.items() if moment < down < moment + seconds)[:_MOST_TICKS]


def _drain(forecast: Forecast, only: str, down: float) -> tuple[list[Row], list[NotStarted], int, list[Row]]:
    """The replays, what stays held, the number of passes, and the rows that were not reached."""
    lines = forecast.plan(Purpose.STEP).lines
    forecast.play(lines)
    replays = [row for line in lines for row in line if row.is_replay or row.attempts]
    _stop_new_slots(forecast)
    passes = 0
    while plan := forecast.catch_up(only, unwritten_from=down):
        if plan.lines:
            passes += 1
            replays += plan.catch_up.replays
            forecast.clock.set(forecast.play(plan.lines))
        elif unblocked := forecast.plan(Purpose.UNBLOCK, only).lines:
            forecast.play(unblocked)
        else:
            return replays, [each for each in plan.not_started if each.row.owed], passes, []
    return replays, [], passes, [row for row in forecast.store.find(open_rows()) if row.owed]


def _stop_new_slots(forecast: Forecast) -> None:
    """New slots run on time while the backlog drains, so the rehearsal leaves them out."""
    changes = Changes()
    for timeline in forecast.store.find(All(Timeline)):
        changes.put(timeline, due=None)
    forecast.store.commit(changes)


def _is_lost(row: Row) -> bool:
    passed_over = row.cause in BY_RULE or (row.status is Status.MISSED and row.cause is Cause.DOWNTIME)
    return passed_over and not row.owed and row.status is not Status.SUCCEEDED


def _broken_deadlines(rows: list[Row], forecast: Forecast, down: float) -> Iterator[BrokenDeadline]:
    for row in rows:
        task = forecast.deployment.tasks[row.task_id]
        if task.done_by and not row.is_extra:
            deadline, ends_at = task.done_by.of(row.slot, task.timing.zone), forecast.ends.get(row.id)
            if deadline >= down and (ends_at is None or ends_at > deadline):
                yield BrokenDeadline(row, deadline, ends_at)
