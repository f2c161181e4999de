"""What became of a slot, why, and what happens next."""

from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.base.clock import start_of_minute
from schedtui_engine.model.ledger import DONE, FAILURES, Row
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import upcoming
from schedtui_engine.operations.queries.audit import since_last_success
from schedtui_engine.operations.queries.explanation import explanation_of
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.operations.queries.tasks import timeline_of
from schedtui_engine.state.scans import SlotRange, outages, rows_ending_in, rows_of_slots
from schedtui_engine.timing.moments import local, parse_time, span
from schedtui_engine.timing.slots import END_OF_TIME, Timing


class Answer(Struct, frozen=True):
    """`status` is the row's, or `upcoming`, `due`, `missed`, `not_a_slot`, `before_task`, `retired` or `pruned`."""

    task: Task
    slot: int | None
    status: str
    explanation: str
    row: Row | None = None


def why(operator: Operator, view: Overview, task: Task, moment: float | None = None) -> Answer:
    """Without `moment`, about the task's latest slot. A moment within a slot's minute means that slot."""
    stored = operator.store.get(Task, task.id) or task
    task = replace(task.as_stored(stored, task.schedules), retired_at=stored.retired_at)
    timeline = timeline_of(operator, task)
    slot = _slot_meant(operator, view, task, timeline, moment)
    if slot is None:
        words = f"has no slots here: {task.dormant}" if task.dormant else "has had no slot yet"
        words = "runs only by hand, and has not run yet" if task.timing.by_hand and not task.dormant else words
        words = f"cannot run, because it is invalid: {task.error}" if task.error else words
        return Answer(task, None, "not_a_slot", f"{task.name} {words}.{_next(operator, view, task)}")
    exact = _row_of(operator, task, int(moment)) if moment is not None and int(moment) != slot else None
    if exact and not exact.is_extra:  # A slot that the timeline lacks, such as one that was backfilled.
        slot = int(moment or 0)
    row = _row_of(operator, task, slot) or exact
    if row:
        return about_row(operator, view, task, row, slot if row.covers(slot) else row.slot)
    status, words = _without_row(operator, view, task, timeline, slot)
    return Answer(task, slot, status, words + _next(operator, view, task))


def why_at(operator: Operator, view: Overview, task: Task, text: str | None) -> Answer:
    """For a time as an operator typed it. A whole day means its latest slot, or its first if all are still to come."""
    if text is None:
        return why(operator, view, task)
    first, last = (parse_time(text, view.now, task.timing.zone, end=end) for end in (False, True))
    if first < last:
        start, stop = int(first), int(min(last, view.now)) + 1
        past = timeline_of(operator, task).last(stop, start, skipped=True) if start < stop else None
        first = past or task.timing.first(start, int(last) + 1) or first
    return why(operator, view, task, first)


def about_row(operator: Operator, view: Overview, task: Task, row: Row, slot: int | None = None) -> Answer:
    slot = row.slot if slot is None else slot
    outage = next((each for each in outages(operator.store, slot, slot) if each.start < slot), None)
    ack = view.ack_of(task.id)
    sentences = (
        explanation_of(operator, view, task, row, slot, outage),
        since_last_success(operator, task, row) if row.last and row.last.status in FAILURES else "",
        f"It is {ack.words(partial(local, zone=task.timing.zone))}." if ack and row.status not in DONE else "",
        "The task has since been removed from the schedule." if task.id in view.retired and not row.owed else "",
    )
    return Answer(task, slot, row.status, " ".join(filter(None, sentences)) + _next(operator, view, task), row)


def _slot_meant(operator: Operator, view: Overview, task: Task, timeline: Timeline, moment: float | None) -> int | None:
    if moment is not None:
        minute, stop = start_of_minute(moment), int(moment) + 1
        return timeline.last(stop, minute, skipped=True) or task.timing.last(minute, stop) or int(moment)
    stop, idle = int(view.now) + 1, task.dormant or task.id in view.retired
    if not idle and (slot := timeline.last(stop, skipped=True) if timeline.periods else task.timing.last(0, stop)):
        return slot
    latest = operator.store.find(rows_ending_in(SlotRange(task.id, 0, END_OF_TIME - 1), reverse=True, limit=1))
    return latest[0].through if latest else None


def _row_of(operator: Operator, task: Task, slot: int) -> Row | None:
    slots = [(ledger.id, slot) for ledger in task.ledgers]
    return next(filter(None, map(rows_of_slots(operator.store, slots).get, slots)), None)


def _without_row(operator: Operator, view: Overview, task: Task, timeline: Timeline, slot: int) -> tuple[str, str]:
    name, zone = task.name, task.timing.zone
    when, piece = local(slot, zone), next(iter(timeline.pieces(slot, slot + 1)), None)
    is_a_slot = piece is not None and piece.timing.includes(slot)
    if task.dormant:
        return "not_a_slot", f"{name} has no slots here: {task.dormant}."
    if task.error and slot >= timeline.recorded_until and (is_a_slot or not piece):
        return "upcoming" if slot > view.now else "missed", f"{name} cannot run, because it is invalid: {task.error}."
    if not (is_a_slot or task.timing.includes(slot)):
        return "not_a_slot", _no_slot(task, slot) + _slots_around(operator, view, task, slot)
    if not task.since:
        return ("upcoming" if slot > view.now else "before_task"), f"No tick has seen {name} yet, so it owes nothing."
    if slot < task.since and not is_a_slot:
        return "before_task", f"{name} did not exist at {when}: its first tick was at {local(task.since, zone)}."
    if slot <= min(task.pruned_through, view.now):
        return "pruned", f"The record of {name} for {when} has been pruned. It was not owed any more."
    if (away := timeline.away) and slot >= timeline.ends:
        deploy = (
            "the answer of its source"
            if task.dynamic_source and away.note
            else f"the deploy that {away.host} first ticked"
        )
        left = f"{deploy} at {local(away.at, zone)} left it out, and no server defines it any more"
        return "retired", f"{name} was not in the schedule at {when}: {left}."
    if task.id in view.retired and slot >= timeline.recorded_until:
        return "retired", f"{name} was not in the schedule at {when}: no server defines it any more."
    if slot < timeline.recorded_until or (timeline.timing == task.timing and not is_a_slot):
        since = next((each.since for each in timeline.periods if each.since > slot and each.timing == task.timing), 0)
        changed = f" It got it at {local(since, zone)}." if since else ""
        return "before_task", f"{name} did not have this timing at {when}, so that was not a slot.{changed}"
    if piece and piece.reason and piece.cause is Cause.PERIOD_DONE and slot > view.now:
        reason = piece.reason.words(lambda instant: local(instant, zone))
        return "upcoming", f"The slot of {when} will be skipped: {reason}."
    return _not_reached(view, task, slot)


def _no_slot(task: Task, slot: int) -> str:
    return f"{local(slot, task.timing.zone)} is not a slot of {task.name}{_ruled_out_by(task.timing, slot)}."


def _ruled_out_by(timing: Timing, slot: int) -> str:
    if timing.by_hand:
        return ": it runs only by hand"
    if slot < timing.starts:
        return f": it starts at {local(timing.starts, timing.zone)}"
    if timing.ends is not None and slot > timing.ends:
        return f": it runs only until {local(timing.ends, timing.zone)}"
    unnarrowed = replace(timing, windows=(), except_days=())
    if unnarrowed.includes(slot):
        rule = "between or unless_between" if replace(timing, windows=()).includes(slot) else "except_on"
        return f": {rule} rules it out"
    if timing.roll and replace(unnarrowed, roll=0).includes(slot):
        return f": that is no business day, so {'roll_forward' if timing.roll > 0 else 'roll_back'} moves it"
    if timing.business_day and replace(unnarrowed, holidays=()).includes(slot):
        return ": a holiday moves it in that month"
    return f" ({timing.cron}, {timing.zone})" if timing.cron else ""


def _slots_around(operator: Operator, view: Overview, task: Task, moment: int) -> str:
    around = {"before": task.timing.last(0, moment), "after": task.timing.first(moment, int(view.now) + 1)}
    sentences = ""
    for side, slot in around.items():
        if slot:
            row = _row_of(operator, task, slot)
            sentences += f" The slot {side} is {local(slot, task.timing.zone)}{f' ({row.status})' if row else ''}."
    return sentences


def _not_reached(view: Overview, task: Task, slot: int) -> tuple[str, str]:
    when, start = local(slot, task.timing.zone), task.start_of(slot)
    if start > view.now:
        hold = view.control.pause_reason(task, start)
        jitter = f", with a jitter of {span(start - slot)}" if start > slot else ""
        held = f" As things stand it will not start: {hold.words()}." if hold else ""
        return "upcoming", f"The slot of {when} is still to come: it is due in {span(start - view.now)}{jitter}.{held}"
    if view.now - start < view.settings.min_gap:
        claims = "The next tick will." if view.is_ticked(task) else "No server that can run it is ticking."
        return "due", f"The slot of {when} is due, and no tick has claimed it yet. {claims}"
    fate = "replay it" if task.replay and view.settings.auto_catch_up else "record it as missed"
    return "missed", f"{task.name} did not run for {when}: no server that defines it has ticked since. One will {fate}."


def _next(operator: Operator, view: Overview, task: Task) -> str:
    words = " It has no more slots." if task.timing.finished(view.now) else ""
    if following := view.next_runs(task):
        pieces = timeline_of(operator, task).pieces(following[0], following[0] + 1)
        skipped = ", which its change of timing skips" if pieces and pieces[0].cause is Cause.PERIOD_DONE else ""
        words = f" Its next slot is {local(following[0], task.timing.zone)}{skipped}."
    if view.has_upcoming and (later := upcoming.of_task(task, upcoming.soonest(operator.store, 1))):
        words += f" Its next run for later is at {local(later[0].slot, task.timing.zone)}."
    return words
