"""Changing the timing that a cursor follows, so that no period loses its run or gets two."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache

from msgspec.structs import replace

from schedtui_engine.base.clock import start_of_minute
from schedtui_engine.model.alert import Topic, new_alert
from schedtui_engine.model.cursor import Cursor
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.task import Task
from schedtui_engine.planning import alerts, cursors, stretches
from schedtui_engine.planning.draft import Draft
from schedtui_engine.timing import zones
from schedtui_engine.timing.moments import iso
from schedtui_engine.timing.slots import DAY, Timing

_HOUR = 3600


def begin(draft: Draft, task: Task, cursor: Cursor) -> Cursor:
    """Puts the task's timing in force, from its latest slot in this minute."""
    timing, minute = task.timing, start_of_minute(draft.horizon)
    since = timing.last(minute, draft.horizon + 1) if timing.is_frequent else None
    since = max(since or minute, task.pruned_through + 1)  # A clock that was ahead may have pruned the future.
    cursor = replace(cursor, timing=timing, since=since, skip_until=0, skip_reason=None)
    if (once := timing.once) is None or once >= cursor.begins:
        return cursor
    if not any(row.covers(once) for row in draft.rows_in(task.id, once, once)):
        cursor = cursors.record(draft, task, cursor, once, once + 1, Reason(Cause.ALREADY_PAST))
        detail = f"It was to run once, at {iso(once)}. That had passed when a tick first saw it, so it does not run."
        draft.alert(new_alert(draft.now, Topic.DEPLOY, f"{task.name} missed its only slot", detail))
    return cursor


def change(draft: Draft, task: Task, cursor: Cursor) -> Cursor:
    """Records the old timing's slots up to now, and starts the task's own."""
    old = cursors.advance(draft, task, _by_present_rules(cursor), with_jitter=False)
    new = begin(draft, task, old)
    assert old.timing
    unit = _common_pace(old.timing, task.timing, draft.horizon) if task.replay else None
    if unit is None:
        return new
    # The new timing goes on after the last period that had its slot. Zones can make that a later one than this.
    zone, (had, offset) = task.timing.zone, _latest_slot(draft, old, unit, task.timing.zone)
    if had + offset > old.latest + old.offset:  # The ledger showed it, and the next change must know of it too.
        new = replace(new, latest=had, offset=offset)
    resume = _period(unit, had, offset, zone)[1] if had else 0
    if resume > new.begins:
        new = replace(new, skip_until=resume, skip_reason=Reason(Cause.PERIOD_DONE, note=unit, at=had))
    if (lost := old.timing.first(max(old.begins, old.skip_until))) is None:
        return new
    passed_from = max(resume, _period(unit, lost, zones.offset_at(old.timing.zone, lost), zone)[0])
    return _make_up(draft, task, new, passed_from, Reason(Cause.PERIOD_MADE_UP, note=unit, at=lost))


def _make_up(draft: Draft, task: Task, cursor: Cursor, start: int, reason: Reason) -> Cursor:
    """Records the new timing's slots that have passed in periods which have had no run, as far as the state knows."""
    start, stop, zone = max(start, task.pruned_through + 1), cursor.begins, task.timing.zone
    if start >= stop:
        return cursor
    cursor = replace(cursor, rows_until=max(cursor.rows_until, stop))
    if (lost := draft.control.lost_keys) and start < lost.until:  # A restore may have taken back this very change.
        end = min(stop, _period(reason.note, lost.until, zones.offset_at(zone, lost.until), zone)[1])
        held = cursors.record(draft, task, cursor, start, end, Reason(Cause.RESTORE, at=lost.until))
        if held != cursor and not draft.control.restore:
            draft.alert(alerts.of_held_slot(task, held.latest, draft.now))
        cursor, start = held, end
    return cursors.record(draft, task, cursor, start, stop, reason)


def keep(task: Task, cursor: Cursor) -> Cursor:
    """The timing is the same. If its zone's rules have changed under the last slot, that day still has only one."""
    timing, last = task.timing, cursor.latest
    cursor = _by_present_rules(replace(cursor, timing=timing))
    if last < cursor.since or zones.offset_at(timing.zone, last) == cursor.offset:
        return cursor
    again = _instant(timing.zone, last + cursor.offset)
    if again > last and _count(timing, *_period("day", last, cursor.offset, timing.zone)) == 1:
        return replace(cursor, skip_until=again + 1, skip_reason=Reason(Cause.PERIOD_DONE, note="day", at=last))
    return cursor


def _by_present_rules(cursor: Cursor) -> Cursor:
    """A period that is being skipped ends at a local midnight, which an update of the zone's rules may have moved."""
    skip, last = cursor.skip_reason, cursor.latest
    if cursor.timing and skip and skip.note != "hour" and skip.at == last < cursor.since < cursor.skip_until:
        return replace(cursor, skip_until=_period(skip.note, last, cursor.offset, cursor.timing.zone)[1])
    return cursor


def _latest_slot(draft: Draft, cursor: Cursor, unit: str, new_zone: str) -> tuple[int, int]:
    """The slot of the latest period that has had one, and its offset. It may have run on a clock that was ahead."""
    assert cursor.timing
    zone, now = cursor.timing.zone, draft.horizon
    # The cursor knows neither the rows that a rewind has left, nor an hour whose local time came twice.
    if cursor.rows_until > cursor.start or (unit == "hour" and cursor.start - 1 > cursor.latest):
        if unit == "hour":
            start, stop = _period(unit, now, 0, new_zone)
        else:
            start = _period(unit, now, zones.offset_at(zone, now), zone)[0]
            stop = max(_period(unit, now, zones.offset_at(each, now), zone)[1] for each in (zone, new_zone))
        start = max(start, cursor.latest + 1)
        rows = draft.rows_in(cursor.id, start, stop - 1) if start < stop else []
        parts = (stretches.part_of(row, start, stop) for row in rows if row.cause is not Cause.PERIOD_DONE)
        if last := max((part.through for part in parts if part), default=0):
            return last, zones.offset_at(zone, last)
    return cursor.latest, cursor.offset


def _common_pace(old: Timing, new: Timing, now: int) -> str | None:
    """The longest unit in which each timing has one slot now, since a week can hold the slots of two months."""
    if old.once is not None or new.once is not None:
        return None
    offsets = {zones.offset_at(timing.zone, now) for timing in (old, new)}
    for unit in ("month", "week", "day"):
        # Two zones can be in different periods now, and the timings must agree about both.
        once = {tuple(_count(e, *_period(unit, now, offset, e.zone)) == 1 for e in (old, new)) for offset in offsets}
        if once - {(False, False)} == {(True, True)}:
            return unit
    hour = _period("hour", now, 0, new.zone)
    return "hour" if _count(old, *hour) == _count(new, *hour) == 1 else None


def _period(unit: str, instant: int, offset: int, zone: str) -> tuple[int, int]:
    """The bounds in `zone` of the period in which a clock at `offset` has the instant.

    A day is known by its date, in whatever zone. An hour passes at the same time in all.
    """
    if unit == "hour":
        start = instant - (instant + zones.offset_at(zone, instant)) % _HOUR
        return start, start + _HOUR
    day = datetime.fromtimestamp((instant + offset) // DAY * DAY, UTC)
    if unit == "month":
        first = day.replace(day=1)
        following = (first + timedelta(days=32)).replace(day=1)
    else:
        first = day - timedelta(days=day.weekday() if unit == "week" else 0)
        following = first + timedelta(days=7 if unit == "week" else 1)
    return _instant(zone, int(first.timestamp())), _instant(zone, int(following.timestamp()))


@lru_cache(maxsize=4096)  # The tasks of one deploy share few timings.
def _count(timing: Timing, start: int, stop: int) -> int:
    return timing.count(start, stop)


def _instant(zone: str, wall: int) -> int:
    """`wall` is a time on the wall clock, counted like an instant."""
    return int(datetime.fromtimestamp(wall, UTC).replace(tzinfo=zones.named(zone)).timestamp())
