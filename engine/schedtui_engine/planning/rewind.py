"""Starting again after a clock that ran ahead is put right.

The jump ahead was recorded as an outage, and the corrected clock falls inside it. A clock that falls into time which
has been ticked is taken to be the wrong one, and the schedule waits for it.
"""

from collections import defaultdict

from msgspec.structs import replace

from schedtui_engine.base.clock import start_of_minute
from schedtui_engine.model.fleet import Outage, Server
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.reason import BY_OPERATOR, Cause
from schedtui_engine.model.record import Record, sortable
from schedtui_engine.model.retries import wait_before_retry
from schedtui_engine.model.schedules import KnownSchedule
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.planning import recording, retiming, stretches
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.snapshot import ByRange

_MOST_CHANGES = 2000  # In one plan. The outage stays until the last, so an interrupted rewind is taken up again.


def follow_a_corrected_clock(draft: Draft) -> None:
    outage, tolerance = draft.snapshot.last_outage, draft.settings.min_gap
    # Two servers' clocks may each be `min_gap` from the store's, and a process may have slept since it read its own.
    if outage and outage.end - draft.now > 2 * tolerance and abs(draft.snapshot.store_now - draft.now) <= tolerance:
        rewind(draft)


def rewind_at_an_operators_word(draft: Draft) -> None:
    """For when no outage shows the jump, as after a first tick on a clock that was ahead."""
    if (draft.last_tick or 0) > draft.now:
        rewind(draft)


def rewind(draft: Draft) -> None:
    """Forgets what was recorded as missed in the false future. What may have run, or was settled, is kept."""
    draft.more = True  # The rest of the plan starts from the state as it then is.
    if draft.changes:  # What follows reads the stored records, so a restore that was just noticed is committed first.
        return
    minute = start_of_minute(draft.now)
    kinds: tuple[type[Record], ...] = (Task, Timeline, Server, Outage, KnownSchedule)
    lookups = (ByRange(Row, "by_slot", sortable(minute)), *map(ByRange, kinds))
    draft.require(lookups)
    draft.read_parked()
    rows, tasks, timelines, servers, outages, schedules = map(draft.look, lookups)
    draft.timelines = {timeline.id: timeline for timeline in timelines}
    rows_of = defaultdict(list)
    for row in rows:
        rows_of[row.task_id].append(row)
    for task in tasks:
        if len(draft.changes) > _MOST_CHANGES:
            return
        before = len(draft.changes)
        _rewind_task(draft, task, rows_of[task.id], max(minute, task.pruned_through + 1))
        if len(draft.changes) > before:
            draft.indivisible.add(task.id)
    _rewind_fleet(draft, servers, outages, schedules)


def _rewind_task(draft: Draft, task: Task, rows: list[Row], resume: int) -> None:
    for row in rows:
        may_have_run = row.attempts or row.cause is Cause.RESTORE
        if may_have_run or row.is_extra or row.request or row.cause in BY_OPERATOR or row.through < resume:
            continue
        if past := stretches.part_of(row, 0, resume):
            draft.put(past)
        else:
            draft.delete(row)
    for row in list(draft.open[task.id].values()):
        if row.retry_at and row.last and (row.last.finished_at or 0) > draft.now:
            wait = wait_before_retry(row, draft.settings.retry_after)
            draft.put(row, retry_at=min(row.retry_at, draft.now + wait))
    timeline = draft.timelines.get(task.id)
    if timeline:
        recording.save(draft, task, _cut(draft, task, timeline, resume))
    if timeline != draft.timelines.get(task.id) or max(task.since, task.retired_at or 0) > resume:
        # Writing the task also stops a pruning that has not seen its timeline move.
        draft.changes.put(
            task, since=min(task.since, resume), retired_at=task.retired_at and min(task.retired_at, resume)
        )


def _cut(draft: Draft, task: Task, timeline: Timeline, resume: int) -> Timeline:
    """Cuts off the false future. Changes that were deployed in it take effect now."""
    now, away, timing = max(int(draft.now), resume), timeline.away, timeline.timing
    cut = replace(timeline.reopened_from(resume), away=None)
    if timing and cut.periods[-1].since > now:
        cut = replace(cut, periods=tuple(period for period in cut.periods if period.since <= now))
        cut = retiming.follow(draft, task, cut, timing, now)
    if task.done_by and timing:  # Deadlines are checked again, from the last that has really come.
        due = task.done_by.last_slot_due(draft.now, timing.zone)
        cut = replace(cut, deadlines_from=min(cut.deadlines_from, cut.last(due + 1) or due))
    grace = int(draft.settings.outage_after)
    if away and away.cause is not Cause.INVALID and away.at + grace > draft.now:
        # If its removal has become final, that was in the false future too.
        away = replace(away, at=min(away.at, now))
        cut = replace(cut, retires_at=min(away.at, resume) + grace)
    return replace(cut, away=away)


def _rewind_fleet(draft: Draft, servers: list[Server], outages: list[Outage], schedules: list[KnownSchedule]) -> None:
    now = draft.now
    for outage in (each for each in outages if each.end > now):
        if now - outage.start >= draft.settings.outage_after:
            draft.changes.put(outage, end=now)
        else:
            draft.changes.delete(outage)
    for server in (each for each in servers if (each.last_tick or 0) > now):
        draft.changes.put(server, first_tick=min(server.first_tick or now, now), last_tick=now)
    for schedule in schedules:
        answers = {
            name: replace(each, at=min(each.at, now), previous_at=min(each.previous_at, now))
            for name, each in schedule.answers.items()
        }
        draft.changes.put(schedule, last_tick=min(schedule.last_tick, now), missed_since=0, answers=answers)
    control = draft.control
    restore = control.restore and replace(control.restore, until=min(control.restore.until, int(now)))
    draft.set_control(swept_through=min(control.swept_through, now), restore=restore, parked_under={})
