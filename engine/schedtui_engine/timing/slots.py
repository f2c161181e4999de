"""A task's slots. Ranges include `start` and exclude `stop`.

When clocks change, a task at a fixed time follows Debian's cron: it runs right after a gap, and on the first pass of a
repeated hour. A task whose minute or hour starts with `*` follows real time.
"""

import heapq
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import lru_cache
from itertools import groupby, islice, pairwise

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.timing import calendars, expression, zones
from schedtui_engine.timing.calendars import WEEKEND, Calendar, Interval

DAY = 86400
END_OF_TIME = 0xFFFFFFFF  # February 2106: a slot is eight hex digits of a run's id.
YEARS_BACK, YEARS_AHEAD = 5, 10  # How far a calendar that cannot be listed, such as `holidays.UK()`, is read.

# The slots `day * DAY - offset + time`, as (days, offset, times). Counting these keeps years of downtime cheap.
_Block = tuple[Sequence[int], int, Sequence[int]]


class Window(Struct, frozen=True, array_like=True, gc=False):
    """Seconds of the local day. Both ends count, and it may cross midnight."""

    first: int
    last: int
    inside: bool  # False for `unless_between`

    def allows(self, second: int) -> bool:
        if self.first <= self.last:
            return (self.first <= second <= self.last) == self.inside
        return (second >= self.first or second <= self.last) == self.inside


class Timing(Struct, frozen=True, omit_defaults=True, cache_hash=True, gc=False):
    """When a task is due, as a pure function of the calendar. Each field after `expression` narrows or moves it."""

    expression: str  # Five cron fields. They may be only a part of the timing, so show people `cron` instead.
    zone: str = "UTC"
    repeat_seconds: int = 0  # A step within the minute that divides it.
    windows: tuple[Window, ...] = ()
    except_days: tuple[int, ...] = ()  # Local dates as days since 1970, sorted.
    seconds: str = ""  # Any other cron field of seconds.
    years: str = "*"
    celery: bool = False  # The expression has Celery's meaning.
    interval: Interval | None = None  # Counted from `starts`.
    business_day: int = 0  # Its number in the month; -1 is the last.
    roll: int = 0  # 1 moves a slot forward to a business day, and -1 back.
    holidays: tuple[int, ...] = ()  # For `business_day` and `roll`, in the form of `except_days`.
    weekend: tuple[int, ...] = WEEKEND  # For those too, as sorted weekdays.
    workdays: tuple[int, ...] = ()  # Dates on the weekend that are business days all the same.
    starts: int = 0
    ends: int | None = None  # The last instant that may be a slot.
    once: int | None = None  # The one slot of `once_at`.
    by_hand: bool = False  # Then `expression` is one that never fires.
    union: tuple["Timing", ...] = ()  # For `also`: it has the slots of all these, and no other field but `zone` counts.

    @classmethod
    def of_all(cls, timings: Iterable["Timing"]) -> "Timing":
        """The timing that has every slot of these, which are in one zone."""
        first, *others = dict.fromkeys(timings)
        return cls(expression.NEVER, first.zone, union=(first, *others)) if others else first

    @property
    def parts(self) -> tuple["Timing", ...]:
        return self.union or (self,)

    @property
    def fires(self) -> bool:
        """Whether it ever has a slot. False for `by_hand`, and for 30 February."""
        if wall := _wall_clock_of(replace(self, zone="UTC")):
            return wall.fires
        return not self.by_hand and self.first(0) is not None

    @property
    def follows_the_wall_clock(self) -> bool:
        """Whether its local dates and times are the same in every zone, so that tasks can share what is known of it."""
        return not (self.starts or self.ends is not None or self.union or self.by_hand or self._period)

    @property
    def fields(self) -> tuple[str, ...]:
        """All seven cron fields, by their positions in `expression`."""
        seconds = f"*/{self.repeat_seconds}" if self.repeat_seconds else self.seconds or "0"
        return (*self.expression.split(), seconds, self.years)

    @property
    def cron(self) -> str:
        """The cron expression that says how often it runs, apart from `repeat_seconds`. Empty if none can."""
        if self.interval or self.business_day or self.once is not None or self.by_hand or self.union:
            return ""
        return expression.joined(self.fields) if self.seconds or self.years != "*" else self.expression

    @property
    def is_frequent(self) -> bool:
        """Whether it has slots that are not on a whole minute, for which a tick each minute is not enough."""
        if self.union:
            return any(part.is_frequent for part in self.union)
        if self.once is not None:
            return self.once % 60 > 0
        if period := self._period:
            return period % 60 > 0 or self.starts % 60 > 0
        return bool(self.repeat_seconds or self.seconds)

    @property
    def most_per_minute(self) -> int:
        if self.union:
            return min(60, sum(part.most_per_minute for part in self.union)) if self.is_frequent else 1
        if self.interval and (period := self._period):
            return -(-60 // period)
        return len(expression.values(expression.SECOND, self.fields[expression.SECOND]))

    @property
    def times_of_day(self) -> Sequence[int]:
        """The seconds of the day that the expression gives and the windows allow."""
        minutes, hours, _ = self.expression.split(" ", 2)
        return _times_of_day(minutes, hours, self.repeat_seconds, self.seconds, self.windows)

    def finished(self, now: float) -> bool:
        """Whether it has an end, and no slot after `now`."""
        return self._has_end and self.first(int(now) + 1) is None

    def same_as(self, other: "Timing", now: float) -> bool:
        """Whether they are equal, or differ only in the years for which a holiday calendar was read."""
        return self == other or self._near(now) == other._near(now)

    def slots(self, start: int, stop: int = END_OF_TIME) -> Iterator[int]:
        if self.union:
            return (slot for slot, _ in groupby(heapq.merge(*(part.slots(start, stop) for part in self.union))))
        blocks = self._blocks(start, stop)
        return (day * DAY - offset + time for days, offset, times in blocks for day in days for time in times)

    def listed(self, start: int, stop: int) -> tuple[int, ...]:
        """The slots of a short range. They are cached, since many tasks ask for the same ones."""
        return _listed(self, start, stop)

    def first(self, start: int, stop: int = END_OF_TIME) -> int | None:
        # Clocks seldom change before the next slot, and then no search is needed.
        if 0 <= start < END_OF_TIME and (wall := _wall_clock_of(replace(self, zone="UTC"))):
            offset, until = zones.steady_offset(self.zone, start)
            if (local := wall.first(start + offset)) is not None and (slot := local - offset) < until:
                return slot if slot < stop and slot < END_OF_TIME else None
        return _first(self, start, stop)

    def upcoming(self, now: float, count: int) -> list[int]:
        if count == 1:
            return [] if (slot := self.first(int(now) + 1)) is None else [slot]
        return list(islice(self.slots(int(now) + 1), count))

    def last(self, start: int, stop: int) -> int | None:
        return _last(self, start, stop)

    def count(self, start: int, stop: int) -> int:
        return _count(self, start, stop)

    def includes(self, instant: int) -> bool:
        return self.first(instant, instant + 1) is not None

    @property
    def _has_end(self) -> bool:
        if self.union:
            return any(part._has_end for part in self.union)
        return self.ends is not None or self.once is not None or self.years != "*"

    @property
    def _period(self) -> int:
        """The seconds between slots, if they follow elapsed time and not the expression's times of day."""
        if self.once is not None:
            return 1
        return self.interval.count if self.interval and self.interval.unit == "second" else 0

    def _near(self, now: float) -> "Timing":
        """Drops the far ends of its holiday lists, so that calendars which were read a year or two apart are equal."""
        if self.union:
            return replace(self, union=tuple(part._near(now) for part in self.union))
        year = calendars.date_of(int(now) // DAY).year
        near = range(*(calendars.day_of(date(each, 1, 1)) for each in (year - YEARS_BACK + 1, year + YEARS_AHEAD - 1)))
        lists = ("except_days", "holidays", "workdays")
        return replace(self, **{name: tuple(day for day in getattr(self, name) if day in near) for name in lists})

    def _bounded(self, start: int, stop: int) -> tuple[int, int]:
        if self.once is not None:
            start, stop = max(start, self.once), min(stop, self.once + 1)
        return max(start, self.starts), min(stop, END_OF_TIME if self.ends is None else self.ends + 1)

    def _blocks(self, start: int, stop: int) -> Iterator[_Block]:
        start, stop = self._bounded(start, stop)
        if not self._period:
            if not self.times_of_day:
                return
        elif self.expression == expression.EVERY_MINUTE and not (self.windows or self.except_days):
            yield from self._elapsed_blocks(start, stop)
            return
        # The range that is searched starts small and grows, since most callers want only one slot.
        calendar, reach = _calendar_of(self), 8 * DAY
        while start < stop:
            # Offsets stay within a day of UTC, so nothing is due earlier than a day before the next matching date.
            day = calendar.first(start // DAY - 2)
            if day is None:
                return
            start = max(start, (day - 1) * DAY)
            until = min(stop, start + reach)
            yield from self._blocks_across_changes(start, until)
            start, reach = until, min(reach * 8, 512 * DAY)

    def _blocks_across_changes(self, start: int, stop: int) -> Iterator[_Block]:
        fixed = self.celery or expression.is_fixed_time(self.expression)
        for instant, before, after in zones.changes(self.zone, start - DAY, stop):
            yield from self._blocks_at_one_offset(start, instant)
            resume = instant
            if fixed and after < before:
                resume += before - after  # Skip the second pass of the repeated hour.
            elif fixed and (moved := self._moved_out_of_gap(instant, before, after)) is not None:
                if start <= moved < stop:
                    yield (0,), 0, (moved,)
                resume = moved + 1
            start = max(start, resume)
        yield from self._blocks_at_one_offset(start, stop)

    def _moved_out_of_gap(self, instant: int, before: int, after: int) -> int | None:
        """The one slot that stands for those in a gap. Cron runs it as the gap ends, and Celery one gap late."""
        for days, _, times in replace(self, windows=())._wall_blocks(instant + before, instant + after, 0):
            moved = days[0] * DAY + times[0] - before if self.celery else instant
            day, second = divmod(moved + after, DAY)
            allowed = all(window.allows(second) for window in self.windows)
            return moved if allowed and not calendars.contains(self.except_days, day) else None
        return None

    def _blocks_at_one_offset(self, start: int, stop: int) -> Iterable[_Block]:
        if start >= stop:
            return ()
        offset = zones.offset_at(self.zone, start)
        blocks = self._narrowed_elapsed_blocks if self._period else self._wall_blocks
        return blocks(start + offset, stop + offset, offset)

    def _wall_blocks(self, start: int, stop: int, offset: int) -> Iterator[_Block]:
        times = self.times_of_day
        first, last = start // DAY, (stop - 1) // DAY
        days = _calendar_of(self).days(first, last + 1)
        # Only the first and the last day can be cut short.
        whole_from, whole_to = bisect_left(days, first + 1), bisect_left(days, max(last, first + 1))
        for some in (days[:whole_from], days[whole_from:whole_to], days[whole_to:]):
            if some:
                begin, end = bisect_left(times, start - some[0] * DAY), bisect_left(times, stop - some[0] * DAY)
                if begin < end:
                    yield some, offset, times[begin:end]

    def _narrowed_elapsed_blocks(self, start: int, stop: int, offset: int) -> Iterator[_Block]:
        parts = _allowed_parts_of_day(self.windows)
        for day in _calendar_of(self).days(start // DAY, (stop - 1) // DAY + 1):
            for begin, end in parts:
                yield from self._elapsed_blocks(
                    max(start, day * DAY + begin) - offset, min(stop, day * DAY + end) - offset
                )

    def _elapsed_blocks(self, start: int, stop: int) -> Iterator[_Block]:
        period = self._period
        if slots := range(start + (self.starts - start) % period, stop, period):
            yield (0,), 0, slots


class _WallClock(Struct, frozen=True, gc=False):
    """The local dates and times of a timing. An instant here is a local one: seconds since 1970 on the wall."""

    calendar: Calendar
    times: Sequence[int]
    fires: bool

    def first(self, start: int) -> int | None:
        day, times = start // DAY, self.times
        index = bisect_left(times, start % DAY)
        found = self.calendar.first(day if index < len(times) else day + 1) if self.fires else None
        return None if found is None else found * DAY + times[index if found == day else 0]


@lru_cache(maxsize=65536)
def _wall_clock_of(timing: Timing) -> _WallClock | None:
    if not timing.follows_the_wall_clock:
        return None
    calendar, times = _calendar_of(timing), timing.times_of_day
    return _WallClock(calendar, times, bool(times) and calendar.first(0) is not None)


@lru_cache(maxsize=16384)  # Many tasks have one timing, and a tick asks the same of each.
def _first(timing: Timing, start: int, stop: int) -> int | None:
    if timing.union:
        return min((slot for part in timing.union if (slot := part.first(start, stop)) is not None), default=None)
    for days, offset, times in timing._blocks(start, stop):
        return days[0] * DAY - offset + times[0]
    return None


@lru_cache(maxsize=4096)
def _last(timing: Timing, start: int, stop: int) -> int | None:
    if timing.union:
        return max((slot for part in timing.union if (slot := part.last(start, stop)) is not None), default=None)
    start, stop = timing._bounded(start, stop)
    reach = DAY
    while True:
        since = max(start, stop - reach)
        ends = [days[-1] * DAY - offset + times[-1] for days, offset, times in timing._blocks(since, stop)]
        if ends or since == start:
            return ends[-1] if ends else None
        reach *= 24


@lru_cache(maxsize=4096)
def _count(timing: Timing, start: int, stop: int) -> int:
    if not timing.union:
        return sum(len(days) * len(times) for days, _, times in timing._blocks(start, stop))
    # The parts may share slots, so they are compared day by day.
    total = 0
    while (first := timing.first(start, stop)) is not None:
        start = min(stop, (first // DAY + 1) * DAY)
        blocks = (block for part in timing.union for block in part._blocks(first, start))
        total += _distinct(
            tuple(_from(first, day * DAY - offset, times) for days, offset, times in blocks for day in days)
        )
    return total


def _from(origin: int, base: int, times: Sequence[int]) -> tuple[int, Sequence[int]]:
    """The slots `base + time`, counted from `origin`, in a form that is equal for days that are alike."""
    if isinstance(times, range):
        return base + times[0] - origin, range(0, len(times) * times.step, times.step)
    return base - origin, tuple(times)


@lru_cache(maxsize=128)
def _distinct(day: tuple[tuple[int, Sequence[int]], ...]) -> int:
    return len({base + time for base, times in day for time in times})


@lru_cache(maxsize=256)
def _listed(timing: Timing, start: int, stop: int) -> tuple[int, ...]:
    return tuple(timing.slots(start, stop))


@lru_cache(maxsize=65536)
def _calendar_of(timing: Timing) -> Calendar:
    _, _, dates, months, weekdays = timing.expression.split()
    interval = None if timing._period else timing.interval
    counted = interval and timing.starts
    return Calendar(
        dates=dates,
        months=months,
        weekdays=weekdays,
        years=timing.years,
        needs_both=timing.celery or expression.needs_both(dates, weekdays),
        interval=interval,
        anchor=(timing.starts + zones.offset_at(timing.zone, timing.starts)) // DAY if counted else 0,
        business_day=timing.business_day,
        roll=timing.roll,
        holidays=timing.holidays,
        weekend=timing.weekend,
        workdays=timing.workdays,
        excepted=timing.except_days,
    )


@lru_cache(maxsize=4096)
def _times_of_day(
    minute: str, hour: str, repeat_seconds: int, seconds: str, windows: tuple[Window, ...]
) -> Sequence[int]:
    minutes = expression.minutes_of_day(minute, hour)
    step = repeat_seconds or 60
    if len(minutes) == 1440 and not windows and not seconds:
        return range(0, DAY, step)
    within = expression.values(expression.SECOND, seconds) if seconds else range(0, 60, step)
    times = (minute * 60 + second for minute in minutes for second in within)
    return [time for time in times if all(window.allows(time) for window in windows)] if windows else list(times)


@lru_cache(maxsize=1024)
def _allowed_parts_of_day(windows: tuple[Window, ...]) -> list[tuple[int, int]]:
    edges = sorted({0, DAY, *(edge for window in windows for edge in (window.first, window.last + 1))})
    return [(begin, end) for begin, end in pairwise(edges) if all(window.allows(begin) for window in windows)]
