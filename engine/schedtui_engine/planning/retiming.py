"""Putting a timing in force, so that a task which moves within its hour, day, week or month has one run in it."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from msgspec.structs import replace

from schedtui_engine.base.clock import start_of_minute
from schedtui_engine.model.reason import UNWANTED, Cause, Reason
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.planning import stretches
from schedtui_engine.planning.draft import Draft
from schedtui_engine.timing import zones
from schedtui_engine.timing.slots import DAY, END_OF_TIME, Timing

_HOUR = 3600
_LONGEST_UNIT = 33 * DAY


def follow(draft: Draft, task: Task, timeline: Timeline, timing: Timing, now: int) -> Timeline:
    """The old timing keeps its slots up to `now`, and `timing` has those after them, from this minute on."""
    minute = start_of_minute(now)
    start = (timing.last(minute, now + 1) if timing.is_frequent else None) or minute
    old_slot = (timeline.last(now + 1, start, skipped=True) or 0) if timeline.periods else 0
    # A clock that was ahead may have recorded or pruned the future.
    start = max(start, timeline.recorded_until, task.pruned_through + 1, old_slot + 1)
    changed = timeline.with_period(_without_turns(draft, timeline, timing, start), END_OF_TIME, timing)
    changed = changed.recorded_to(timeline.recorded_until or start)
    if not (task.replay and timeline.timing):
        return changed
    # The new timing resumes after the last hour, day, week or month that has had its slot. After a change of zone, that
    # can be later than the present one.
    resume, unit, had = max(_units_with_a_slot(draft, timeline, timing, start, now), default=(0, "", 0))
    changed = _skip(changed, timing, start, resume, Reason(Cause.PERIOD_DONE, note=unit, at=had))
    if (
        not (unit := _common_pace(timeline.timing, timing, now))
        or (lost := timeline.first(start, skipped=False)) is None
    ):
        return changed
    lost_unit = _bounds(unit, lost, zones.offset_at(timeline.timing.zone, lost), timing.zone)
    for slot in timing.slots(max(resume, lost_unit[0], task.pruned_through + 1), start):
        if slot >= timeline.recorded_until or timeline.first(slot) != slot:  # A row that it has already stays as it is.
            changed = add_slot(changed, timing, slot, Reason(Cause.PERIOD_MADE_UP, note=unit, at=lost))
    return changed


def add_slot(timeline: Timeline, timing: Timing, slot: int, reason: Reason | None) -> Timeline:
    """For a slot that had passed when its timing came into force."""
    return timeline.with_period(slot, slot + 1, timing, reason).reopened_from(slot)


def keep(timeline: Timeline, timing: Timing) -> Timeline:
    """The timing is the same, though its calendar may have been read for other years, or its zone's rules updated."""
    periods = (replace(each, timing=timing) if each.timing == timeline.timing else each for each in timeline.periods)
    timeline, last, offset = replace(timeline, periods=tuple(periods)), timeline.recorded_until - 1, timeline.offset
    if last < timeline.periods[-1].since or zones.offset_at(timing.zone, last) == offset:
        return timeline
    # The rules have changed under the last slot. A daily task must not have that day's slot again.
    start, stop = _bounds("day", last, offset, timing.zone)
    if timing.count(start, stop) != 1:
        return timeline
    return _skip(timeline, timing, last + 1, stop, Reason(Cause.PERIOD_DONE, note="day", at=last))


def _without_turns(draft: Draft, timeline: Timeline, timing: Timing, start: int) -> int:
    """Releases that take turns would fill the list with brief periods. Those without a slot are replaced."""
    for period in reversed(timeline.periods):
        if period.since >= start:
            continue
        if start - period.since >= draft.settings.outage_after or period is timeline.periods[0]:
            break
        if timeline.count(period.since, start) or timing.count(period.since, start):
            break
        start = period.since
    return start


def _skip(timeline: Timeline, timing: Timing, start: int, stop: int, reason: Reason) -> Timeline:
    if start >= stop or (last := timing.last(start, stop)) is None:
        return timeline
    # It ends halfway to the next slot, so that an update of the zone's rules moves neither slot across the edge.
    return timeline.with_period(start, (last + (timing.first(stop) or stop)) // 2 + 1, timing, reason)


def _units_with_a_slot(
    draft: Draft, timeline: Timeline, timing: Timing, start: int, now: int
) -> Iterator[tuple[int, str, int]]:
    """For each recent slot at the pace of `timing`: where its unit ends in the new zone, that unit, and the slot."""
    pieces = timeline.pieces(now - _LONGEST_UNIT, start)
    counted = (piece for piece in pieces if piece.cause not in UNWANTED)
    slots = [(piece.timing, piece.timing.last(piece.start, piece.stop)) for piece in counted]
    if (old := timeline.timing) and (unit := _common_pace(old, timing, now)):
        bounds = [_bounds(unit, now, zones.offset_at(each.zone, now), old.zone) for each in (old, timing)]
        first, stop = min(bounds)[0], max(bounds)[1]
        # A slot that ran on a clock that was ahead may be in the ledger only.
        for row in draft.rows_in(timeline.id, first, stop - 1) if timeline.rows_until > first else ():
            slot = part.through if row.cause not in UNWANTED and (part := stretches.part_of(row, first, stop)) else 0
            if slot and (slot >= start or timeline.first(slot, skipped=False) != slot):
                # Its date is the one in the zone of the timing that it came from, which may not be the latest.
                timings = (period.timing for period in reversed(timeline.periods) if period.timing)
                slots.append((next((each for each in timings if each.first(slot) == slot), old), slot))
    for earlier, had in slots:
        if had is not None and (unit := _common_pace(earlier, timing, now)):
            yield _bounds(unit, had, zones.offset_at(earlier.zone, had), timing.zone)[1], unit, had


@lru_cache(maxsize=4096)  # The tasks of one deploy share few timings.
def _common_pace(old: Timing, new: Timing, now: int) -> str:
    """The longest unit in which each timing has one slot now, since a week can hold the slots of two months."""
    if old.once is not None or new.once is not None:
        return ""
    offsets = {zones.offset_at(timing.zone, now) for timing in (old, new)}
    for unit in ("month", "week", "day"):
        # Two zones can be in different units now, and the timings must agree about both.
        once = {tuple(e.count(*_bounds(unit, now, offset, e.zone)) == 1 for e in (old, new)) for offset in offsets}
        if once - {(False, False)} == {(True, True)}:
            return unit
    hour = _bounds("hour", now, 0, new.zone)
    return "hour" if old.count(*hour) == new.count(*hour) == 1 else ""


def _bounds(unit: str, instant: int, offset: int, zone: str) -> tuple[int, int]:
    """The start and end in `zone` of the unit in which a clock at `offset` has the instant.

    A day is identified by its date, whatever the zone. An hour is the same span of time in every zone.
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
    start, stop = (int(each.replace(tzinfo=zones.named(zone)).timestamp()) for each in (first, following))
    return start, stop
