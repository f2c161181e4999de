"""Recording each task's slots up to the present. The timeline moves in the commit that writes their rows."""

from collections.abc import Iterator

from msgspec.structs import replace

from schedtui_engine.alerts.incidents import after_delay
from schedtui_engine.alerts.wording import overload_headline
from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import Row, slot_id
from schedtui_engine.model.notice import Skipped
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Piece, Timeline
from schedtui_engine.planning import stretches
from schedtui_engine.planning.draft import Draft

_DOWNTIME = Reason(Cause.DOWNTIME)


def record_due_slots(draft: Draft) -> None:
    """Records the slots that were missed, and offers those that are only late."""
    for task, timeline in due_timelines(draft):
        _advance_own(draft, task, timeline, starts=True)


def record_missed_slots(draft: Draft) -> None:
    """Leaves late slots to the next tick, unless the operator has forced those of replayable tasks."""
    for task, timeline in due_timelines(draft):
        _advance_own(draft, task, timeline, starts=False)


def due_timelines(draft: Draft) -> list[tuple[Task, Timeline]]:
    """Of the tasks that run here. Once a task has been away for long, only a tick can bring it back."""
    due = (each for each in draft.timelines.values() if each.due is not None and each.due <= draft.now)
    due = (each for each in due if not each.away or draft.now < each.retires_at)
    return [(task, each) for each in due if (task := draft.task(each.id)) and not task.merged_into]


def _advance_own(draft: Draft, task: Task, timeline: Timeline, *, starts: bool) -> None:
    """During a rolling deploy, the release that still has a task goes on with it between ticks."""
    away = timeline.away
    timeline = advance(draft, task, replace(timeline, away=None) if away else timeline, starts=starts)
    save(draft, task, replace(timeline, away=away) if away else timeline)


def advance(draft: Draft, task: Task, timeline: Timeline, *, starts: bool = False, early: bool = False) -> Timeline:
    """Records the slots up to now. Those that are only late are offered if it `starts` them, and otherwise left.

    With `early`, those whose jitter has yet to pass are among them.
    """
    for piece in _pieces(draft, timeline, int(draft.now) + 1):
        if piece.reason:
            timeline = _record(draft, task, timeline, piece)
            continue
        missed_until, late, is_whole = _divide(draft, task, piece, early)
        if late and draft.intent.force and task.replay:
            missed_until, late = late[-1] + 1, []
        elif late[1:] and piece.timing.most_per_minute > 1:
            missed_until, late = late[-1], late[-1:]
        if piece.start < missed_until:
            timeline = _record(draft, task, timeline, piece._replace(stop=missed_until, reason=_DOWNTIME))
        if late and starts:
            timeline = _start(draft, task, timeline, piece, late)
        if not is_whole or (late and not starts):
            break
    return timeline


def record_until(draft: Draft, task: Task, timeline: Timeline, stop: int, reason: Reason) -> Timeline:
    """Records every slot before `stop` as not run. `reason` is for those that have no other."""
    for piece in _pieces(draft, timeline, stop):
        timeline = _record(draft, task, timeline, piece._replace(reason=piece.reason or reason))
    return timeline


def save(draft: Draft, task: Task, timeline: Timeline) -> None:
    if timeline.away:
        # Its slots stay due for any release that still has the task. If a dynamic source dropped it, no release has.
        slot = None if task.dynamic_source else replace(timeline, away=None).first(timeline.recorded_until)
        due = min(task.start_of(slot or timeline.retires_at), timeline.retires_at) if timeline.retires_at else None
    else:
        slot, deadline = timeline.first(timeline.recorded_until), next_deadline(task, timeline)
        due = min(filter(None, (slot and task.start_of(slot), deadline)), default=None)
    timeline = replace(timeline, due=due)
    if timeline != draft.timelines.get(timeline.id):
        draft.timelines[timeline.id] = draft.changes.put(timeline)


def next_deadline(task: Task, timeline: Timeline) -> int | None:
    """Of the first recorded slot that has yet to be checked."""
    if not (task.done_by and timeline.timing and timeline.deadlines_from):
        return None
    slot = timeline.first(timeline.deadlines_from)
    return task.done_by.of(slot, timeline.timing.zone) if slot and slot < timeline.recorded_until else None


def _pieces(draft: Draft, timeline: Timeline, stop: int) -> Iterator[Piece]:
    """The pieces that have yet to be recorded. Those from before the latest restore are held, as they may have run."""
    restore = draft.control.restore
    for piece in timeline.pieces(timeline.recorded_until, stop):
        if restore and piece.start < restore.until and piece.cause in (None, Cause.AWAY, Cause.PERIOD_MADE_UP):
            reason = replace(restore.reason, earlier=piece.reason)
            yield piece._replace(stop=min(piece.stop, restore.until), reason=reason)
            piece = piece._replace(start=restore.until)
        if piece.start < piece.stop:
            yield piece


def _divide(draft: Draft, task: Task, piece: Piece, early: bool) -> tuple[int, list[int], bool]:
    """Where the missed slots end, the slots that are only late, and whether no later one waits for its jitter."""
    too_old, late, due = draft.now - draft.settings.min_gap, list[int](), 0
    missed_until = min(max(piece.start, int(too_old) - task.jitter_seconds + 1), piece.stop)
    for slot in piece.timing.listed(missed_until, piece.stop):
        due = max(due, task.start_of(slot))  # Jitter never lets a slot overtake the one before it.
        if due > draft.now and not early:
            return missed_until, late, False
        if due <= too_old:
            missed_until = slot + 1
        else:
            late.append(slot)
    return missed_until, late, True


def _start(draft: Draft, task: Task, timeline: Timeline, piece: Piece, slots: list[int]) -> Timeline:
    if hold := draft.control.pause_reason(task, draft.now) or draft.overload(task):
        timeline = _record(draft, task, timeline, Piece(slots[0], slots[-1] + 1, piece.timing, hold))
        held = transitions.not_run(transitions.waiting(task, slots[0], id=timeline.stretch), task, hold)
        draft.notices.append(Skipped(held))
        if hold.cause is Cause.OVERLOAD:
            oldest = min([*draft.open[task.id].values(), *draft.queued_rows(task)], key=lambda row: row.slot)
            headline = overload_headline(task, hold)
            draft.note(*after_delay(draft.incidents.get(task.id), oldest, draft.now, headline))
        return timeline
    taken = _taken(draft, timeline, slots[0], slots[-1])
    for slot in slots:
        if slot not in taken and not draft.row(task.id, slot_id(task.id, slot)):
            draft.offer(transitions.waiting(task, slot, previous_slot=timeline.previous_slot(slot)))
    return timeline.recorded_to(slots[-1] + 1)


def _record(draft: Draft, task: Task, timeline: Timeline, piece: Piece) -> Timeline:
    """Writes the slots of the piece that have no row yet, as not run."""
    if not (stretch := stretches.not_run(task, piece)):
        return timeline
    stretch = replace(stretch, previous_slot=timeline.previous_slot(stretch.slot))
    # An outage is recorded all at once when it ends, so there is no earlier stretch to read, unless others watch it.
    latest, may_go_on = timeline.stretch, piece.cause is not Cause.DOWNTIME or task.id in draft.watched
    for part in stretches.around(stretch, _taken(draft, timeline, stretch.slot, stretch.through), draft.changes.stamp):
        before = draft.row(task.id, latest) if latest and may_go_on else None
        if before and _continues(before, part):
            draft.put(before, through=part.through, count=before.count + part.count)
        else:
            latest = draft.put(part).id
        if part.cause is Cause.DOWNTIME:
            draft.missed[task.name] += part.count
        elif part.is_held:
            draft.newly_held[task.id] = task
    return replace(timeline.recorded_to(stretch.through + 1), stretch=latest)


def _taken(draft: Draft, timeline: Timeline, first: int, last: int) -> set[int]:
    """The slots in the range that have a row already. After a restore, a late result may have written one."""
    restore = draft.control.restore
    if first >= max(timeline.rows_until, restore.until if restore else 0):
        return set()
    parts = (stretches.part_of(row, first, last + 1) for row in draft.rows_in(timeline.id, first, last))
    return {slot for part in parts if part for slot in part.slots()}


def _continues(before: Row, part: Row) -> bool:
    alike = all(getattr(before, field) == getattr(part, field) for field in ("status", "owed", "reason", "timing"))
    follows = part.timing is not None and part.timing.first(before.through + 1) == part.slot
    return alike and follows and part.previous_slot == before.through
