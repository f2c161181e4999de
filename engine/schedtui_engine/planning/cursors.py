"""Moving cursors up to the present. Every slot that one passes gets a row in the same commit."""

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.model import transitions
from schedtui_engine.model.alert import Topic, new_alert
from schedtui_engine.model.cursor import Cursor
from schedtui_engine.model.ledger import Row, slot_id
from schedtui_engine.model.notice import Skipped
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.task import Task
from schedtui_engine.planning import stretches
from schedtui_engine.planning.alerts import after_delay
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.snapshot import Purpose, SlotRange
from schedtui_engine.timing.moments import iso
from schedtui_engine.timing.slots import END_OF_TIME


class Passed(Struct):
    current: list[Row] = []  # Claimed, to run as scheduled.
    missed: dict[str, int] = {}  # Slots by task name.
    owed: int = 0


def advance_cursors(draft: Draft) -> Passed:
    passed = Passed()
    for cursor in draft.cursors.values():
        task = draft.task(cursor.task_id)
        if task and task.cursor_id == cursor.id and cursor.due is not None and cursor.due <= draft.now:
            _advance(draft, task, cursor, passed)
    return passed


def _advance(draft: Draft, task: Task, cursor: Cursor, passed: Passed) -> None:
    missed_before, young, following = _divide(task, cursor, draft.now, draft.settings.min_gap)
    by_hand = draft.intent.purpose in (Purpose.CATCH_UP, Purpose.ACCOUNT)
    if by_hand:
        if young and draft.intent.force and task.replay:
            missed_before = young[-1] + 1
        elif young:
            following = young[0]
        young = []
    elif young and task.timing.repeat_seconds:
        missed_before, young = young[-1], young[-1:]

    latest, crowded = cursor.stretch, cursor.start < cursor.crowded_until
    if crowded:  # Rewriting the task's other cursors keeps their runners from passing the same slots meanwhile.
        for other in (each for each in draft.cursors.values() if each.task_id == task.id and each is not cursor):
            draft.changes.put(other)
    missed_from = cursor.start
    history_ends = max((end for end in (cursor.since, cursor.pruned_through + 1) if end <= draft.now), default=0)
    if task.replay and missed_from < history_ends:
        missed_from = min(history_ends, missed_before)
        _give_up_history(draft, task, cursor.start, missed_from)
    if missed := stretch_of(task, missed_from, missed_before, Reason(Cause.DOWNTIME)):
        latest = record_stretch(draft, missed, latest)
        passed.missed[task.name] = passed.missed.get(task.name, 0) + missed.count
        passed.owed += missed.count * missed.owed
    hold = draft.hold_on(task)
    if young and hold and (held := stretch_of(task, young[0], young[-1] + 1, hold)):
        latest = record_stretch(draft, held, latest)
        draft.notices.append(Skipped(replace(held, id=latest)))
        if hold.cause is Cause.OVERLOAD:
            oldest = min(draft.open[task.id].values(), key=lambda row: row.slot)
            headline = f"{task.name} is held back: {hold.words()}"
            draft.note(*after_delay(draft.incidents.get(task.id), oldest, draft.now, headline))
    else:
        taken = _taken(draft, SlotRange(task.id, young[0], young[-1])) if young and crowded else ()
        unclaimed = [slot for slot in young if slot not in taken and not draft.row(task.id, slot_id(task.id, slot))]
        passed.current += [draft.put(transitions.waiting(task, slot, owner=draft.intent.owner)) for slot in unclaimed]

    start, due = (END_OF_TIME, None) if following is None else (following, task.start_of(following))
    if (start, due, latest) != (cursor.start, cursor.due, cursor.stretch):
        caught_up = (missed_before if missed else cursor.caught_up) if by_hand else 0
        draft.cursors[cursor.id] = draft.changes.put(
            cursor, start=start, due=due, stretch=latest, caught_up=caught_up, leftover=None
        )


def _give_up_history(draft: Draft, task: Task, start: int, stop: int) -> None:
    """A clock that fell far back has come forward again. To replay what lies between could repeat years of work."""
    reason = Reason(Cause.CLOCK)
    if stretch := stretch_of(task, start, stop, reason):
        record_stretch(draft, replace(stretch, owed=False, given_up=True), "")
        detail = (
            f"From {iso(stretch.slot)} to {iso(stretch.through)}: {reason.words()}. `schedtui backfill` would run them."
        )
        draft.alert(
            new_alert(draft.now, Topic.GIVEN_UP, f"{task.name} gave up slots after a change of the clock", detail)
        )


def _divide(task: Task, cursor: Cursor, now: float, min_gap: float) -> tuple[int, list[int], int | None]:
    """Where the missed slots end, the slots that are only late, and the first one still to come."""
    too_old = now - min_gap
    due = cursor.due or 0
    missed_before = max(cursor.start, int(too_old) - task.jitter_seconds + 1) if due <= too_old else cursor.start
    young: list[int] = []
    for slot in task.timing.slots(missed_before):
        due = max(due, task.start_of(slot))  # Jitter never lets a slot overtake the one before it.
        if due > now:
            return missed_before, young, slot
        if due <= too_old:
            missed_before = slot + 1
        else:
            young.append(slot)
    return missed_before, young, None


def stretch_of(task: Task, start: int, stop: int, reason: Reason) -> Row | None:
    timing = task.timing
    if start >= stop or (first := timing.first(start, stop)) is None:
        return None
    row = transitions.waiting(task, first, timing=timing, count=timing.count(first, stop))
    return transitions.not_run(replace(row, through=timing.last(first, stop)), task, reason)


def record_stretch(draft: Draft, stretch: Row, latest: str) -> str:
    """Writes the slots of `stretch` that have no row yet, and returns the id of the last row written."""
    taken = _taken(draft, SlotRange(stretch.task_id, stretch.slot, stretch.through))
    for part in stretches.around(stretch, taken, draft.changes.stamp):
        before = draft.row(part.task_id, latest) if latest and part.cause is not Cause.DOWNTIME else None
        if before and _continues(before, part):
            draft.put(before, through=part.through, count=before.count + part.count)
        else:
            latest = draft.put(part).id
    return latest


def _taken(draft: Draft, span: SlotRange) -> set[int]:
    """The slots in `span` that have a row, of their own or in a stretch."""
    parts = (stretches.part_of(row, span.first, span.last + 1) for row in draft.rows_in(span) if not row.is_extra)
    return {slot for part in parts if part for slot in part.slots()}


def _continues(before: Row, part: Row) -> bool:
    alike = all(getattr(before, field) == getattr(part, field) for field in ("status", "owed", "reason", "timing"))
    return alike and part.timing is not None and part.timing.first(before.through + 1) == part.slot
