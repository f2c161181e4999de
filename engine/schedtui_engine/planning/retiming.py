"""Changing the timing that a cursor follows, so that no period loses its run or gets two."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from msgspec.structs import replace

from schedtui_engine.base.clock import start_of_minute
from schedtui_engine.model.alert import Topic, new_alert
from schedtui_engine.model.cursor import Cursor
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.task import Task
from schedtui_engine.planning import cursors
from schedtui_engine.planning.draft import Draft
from schedtui_engine.timing import zones
from schedtui_engine.timing.moments import iso
from schedtui_engine.timing.slots import DAY, Timing

# Times on the wall clock are counted like instants, as seconds since 1970. The zone turns one into the other.
_HOUR, _WEEK = 3600, 7 * DAY
_FIRST_MONDAY = 4 * DAY


def begin(draft: Draft, task: Task, cursor: Cursor) -> Cursor:
    """Puts the task's timing in force, from its latest slot in this minute."""
    timing, minute = task.timing, start_of_minute(draft.horizon)
    since = timing.last(minute, draft.horizon + 1) if timing.is_frequent else None
    cursor = replace(cursor, timing=timing, since=since or minute, skip_until=0, skip_reason=None)
    once = timing.once
    if once is not None and once < cursor.begins and not draft.rows_in(task.id, once, once):
        cursor = cursors.record(draft, task, cursor, once, once + 1, Reason(Cause.ALREADY_PAST))
        detail = f"It was to run once, at {iso(once)}. That had passed when a tick first saw it, so it does not run."
        draft.alert(new_alert(draft.now, Topic.DEPLOY, f"{task.name} missed its only slot", detail))
    return cursor


def change(draft: Draft, task: Task, cursor: Cursor) -> Cursor:
    """Records the old timing's slots up to now, and starts the task's own."""
    old = cursors.advance(draft, task, cursor, with_jitter=False)
    new = begin(draft, task, old)
    assert old.timing
    period = _common_period(old.timing, task.timing, draft.horizon) if task.replay else None
    if period is None:
        return new
    name, first, stop = period
    zone, last = task.timing.zone, old.start - 1
    # The new timing goes on from the period after the last recorded slot. Zones can make that a later one than this.
    covered = _period(name, last + old.offset)[1] if old.start else 0
    if (resume := _instant(zone, covered)) > new.begins:
        new = replace(new, skip_until=resume, skip_reason=Reason(Cause.PERIOD_DONE, note=name, at=last))
    lost = old.timing.first(max(old.begins, old.skip_until), _instant(old.timing.zone, stop))
    passed_from = _instant(zone, max(covered, first) if lost else stop)
    if passed_from < new.begins and (lost or covered >= stop):
        restore = draft.control.restore
        reason = Reason(Cause.PERIOD_MADE_UP, note=name, at=lost or old.timing.first(old.begins) or 0)
        reason = restore.reason if restore and restore.holds(task.id) and passed_from < restore.until else reason
        checking = replace(new, rows_until=max(new.rows_until, new.begins))
        new = cursors.record(draft, task, checking, passed_from, new.begins, reason)
    return new


def keep(task: Task, cursor: Cursor) -> Cursor:
    """The timing is the same. If its zone's rules have changed under the last slot, that day still has only one."""
    timing, last = task.timing, cursor.start - 1
    cursor = replace(cursor, timing=timing)
    if cursor.start <= cursor.since or zones.offset_at(timing.zone, last) == cursor.offset:
        return cursor
    again = _instant(timing.zone, last + cursor.offset)
    if again > last and _slots_in(timing, *_period("day", last + cursor.offset)) == 1:
        return replace(cursor, skip_until=again + 1, skip_reason=Reason(Cause.PERIOD_DONE, note="day", at=last))
    return cursor


def _common_period(old: Timing, new: Timing, now: int) -> tuple[str, int, int] | None:
    """The shortest period around now in which each timing has one slot, with its bounds on the wall clock."""
    if old.once is not None or new.once is not None:
        return None
    periods = _periods(now + zones.offset_at(old.zone, now))
    return next((each for each in periods if _slots_in(old, *each[1:]) == _slots_in(new, *each[1:]) == 1), None)


def _periods(wall: int) -> Iterator[tuple[str, int, int]]:
    return ((name, *_period(name, wall)) for name in ("hour", "day", "week", "month"))


def _period(name: str, wall: int) -> tuple[int, int]:
    if name == "month":
        first = datetime.fromtimestamp(wall // DAY * DAY, UTC).replace(day=1)
        return int(first.timestamp()), int((first + timedelta(days=32)).replace(day=1).timestamp())
    length, origin = {"hour": (_HOUR, 0), "day": (DAY, 0), "week": (_WEEK, _FIRST_MONDAY)}[name]
    start = wall - (wall - origin) % length
    return start, start + length


@lru_cache(maxsize=4096)  # The tasks of one deploy share few timings.
def _slots_in(timing: Timing, first: int, stop: int) -> int:
    return timing.count(_instant(timing.zone, first), _instant(timing.zone, stop))


def _instant(zone: str, wall: int) -> int:
    return int(datetime.fromtimestamp(wall, UTC).replace(tzinfo=zones.named(zone)).timestamp())
