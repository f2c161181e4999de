"""Tasks that leave the schedule, and their return.

The next tick may come from a release that still has the task, so it retires only after `outage_after_minutes`. If it
returns after that, the slots of its time away get rows with the reason why it left.
"""

from collections import defaultdict

from msgspec.structs import replace

from schedtui_engine.alerts import wording
from schedtui_engine.base.clock import start_of_minute
from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.planning import recording
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.snapshot import Purpose


def leave(draft: Draft, task: Task, timeline: Timeline, cause: Cause, note: str = "") -> Timeline:
    if timeline.away and timeline.away.cause is not Cause.INVALID:
        return timeline
    away = Reason(cause, note=note, host=draft.settings.host, at=draft.horizon)
    wait = 0 if draft.intent.purpose is Purpose.FORGET else int(draft.settings.outage_after)
    timeline = recording.advance(draft, task, timeline, starts=True, early=True)
    while draft.offers:  # Store its late slots as waiting, in case a release that still has the task ticks soon.
        draft.put(draft.offers.popitem()[1])
    return replace(timeline, away=away, retires_at=draft.horizon + wait)


def come_back(draft: Draft, timeline: Timeline) -> Timeline:
    if not (away := timeline.away):
        return timeline
    back = replace(timeline, away=None, retires_at=0)
    if away.cause is Cause.INVALID or draft.horizon < timeline.retires_at:
        return back
    minute = start_of_minute(draft.horizon)
    for piece in back.pieces(timeline.ends, minute):
        back = back.with_period(piece.start, piece.stop, piece.timing, piece.reason or away)
    return replace(back, deadlines_from=back.deadlines_from and minute)


def retire_tasks(draft: Draft) -> None:
    due = [timeline for timeline in draft.timelines.values() if 0 < timeline.retires_at <= draft.now]
    tasks, owing, gone = draft.stored(Task, [timeline.id for timeline in due]), {}, []
    draft.read_parked(tasks)
    dropped = {each.id: each.away for each in due if each.away and _is_dropped_on_purpose(tasks[each.id], each.away)}
    for row in draft.read_given_up(dropped):
        draft.put(transitions.passed_over(row, Reason(Cause.REMOVED, at=dropped[row.task_id].at)))
    for timeline in due:
        task, away = tasks[timeline.id], timeline.away
        assert away
        removed = Reason(Cause.REMOVED, at=away.at)
        # A rewind may have left it slots to record.
        timeline = recording.record_until(draft, task, timeline, timeline.ends, removed)
        recording.save(draft, task, replace(timeline, retires_at=0))
        if draft.deployment.defined.get(task.id, task).merged_into:  # This very tick may have given it a successor.
            continue
        owed = _close_rows(draft, task, away, removed)
        if task.dynamic_source and away.note:  # The alert about the dynamic source has covered this task.
            continue
        if owed:
            owing[task.id] = task.name, owed
        elif task.retired_at and not (task.dynamic_source or (task.own_host and not task.per_host)):
            gone.append((task.name, away.at))
    if owing:
        draft.alert(wording.of_retired_with_slots(list(owing.values()), draft.now))
    if gone:
        draft.alert(wording.of_removed_tasks(gone, draft.now))


def _is_dropped_on_purpose(task: Task, away: Reason) -> bool:
    """If so, none of its slots stays owed or given up."""
    return bool(task.dynamic_source) and away.cause is Cause.LEFT_OUT


def _close_rows(draft: Draft, task: Task, away: Reason, removed: Reason) -> int:
    """Returns how many slots stay owed."""
    if incident := draft.incidents.pop(task.id, None):
        draft.changes.delete(incident)
    for row in [row for row in draft.open[task.id].values() if not row.owner]:
        if row.for_later:
            continue
        if not task.replay or _is_dropped_on_purpose(task, away):
            draft.put(transitions.passed_over(row, removed))
        elif task.dynamic_source and not row.is_held:
            draft.put(transitions.held(row, away))
        elif row.status is Status.WAITING and not row.request:
            draft.put(transitions.not_run(row, task, removed))
    return sum(row.count for row in draft.open[task.id].values() if row.owed and not row.owner)


def alert_on_held_slots(draft: Draft) -> None:
    """Sends one alert for each deploy or source. A restore that is not settled yet has had an alert of its own."""
    groups: dict[tuple[Cause | None, str], list[Row]] = defaultdict(list)
    for task in draft.newly_held.values():
        for row in draft.open[task.id].values():
            if row.is_held and not (row.may_have_run and draft.control.unsettled_restore):
                groups[row.cause, task.dynamic_source].append(row)
    for (_, source), rows in groups.items():
        draft.alert(wording.of_held_slots(rows, source, draft.now))
