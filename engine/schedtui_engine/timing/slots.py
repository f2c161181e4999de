"""A task's slots, with Debian's daylight-saving rule. Ranges include `start` and exclude `stop`."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from msgspec import Struct

from schedtui_engine.timing import expression, zones

DAY = 86400
END_OF_TIME = 0xFFFFFFFF  # February 2106: a slot is eight hex digits of a run's id.

# The slots `day * DAY - offset + time`, as (days, offset, times). Counting these keeps years of downtime cheap.
_Block = tuple[Sequence[int], int, Sequence[int]]


class Window(Struct, frozen=True, array_like=True):
    """Seconds of the local day. Both ends count, and it may cross midnight."""

    first: int
    last: int
    inside: bool  # False for `unless_between`

    def allows(self, second: int) -> bool:
        if self.first <= self.last:
            return (self.first <= second <= self.last) == self.inside
        return (second >= self.first or second <= self.last) == self.inside


class Timing(Struct, frozen=True, omit_defaults=True):
    expression: str  # Five fields, as `expression.parse` returns them.
    zone: str = "UTC"
    repeat_seconds: int = 0
    windows: tuple[Window, ...] = ()
    except_days: tuple[int, ...] = ()  # Local dates as days since 1970, sorted.

    @property
    def fires(self) -> bool:
        """False for 30 February, which people write for "by hand only"."""
        return expression.next_day(self.expression, 0) is not None

    def slots(self, start: int, stop: int = END_OF_TIME) -> Iterator[int]:
        for days, offset, times in self._blocks(start, stop):
            for day in days:
                for time in times:
                    yield day * DAY - offset + time

    def first(self, start: int, stop: int = END_OF_TIME) -> int | None:
        return next(self.slots(start, stop), None)

    def upcoming(self, now: float, count: int) -> list[int]:
        return list(islice(self.slots(int(now) + 1), count))

    def last(self, start: int, stop: int) -> int | None:
        reach = DAY
        while True:
            since = max(start, stop - reach)
            ends = [days[-1] * DAY - offset + times[-1] for days, offset, times in self._blocks(since, stop)]
            if ends or since == start:
                return ends[-1] if ends else None
            reach *= 24

    def count(self, start: int, stop: int) -> int:
        return sum(len(days) * len(times) for days, _, times in self._blocks(start, stop))

    def includes(self, instant: int) -> bool:
        return self.first(instant, instant + 1) is not None

    def has_time_of_day(self) -> bool:
        """False if the windows shut out every time that the expression gives."""
        return bool(_times_of_day(self.expression, self.repeat_seconds, self.windows))

    def _blocks(self, start: int, stop: int) -> Iterator[_Block]:
        if not self.has_time_of_day():
            return
        stop, reach = min(stop, END_OF_TIME), 8 * DAY  # Most callers want one slot, and a few want years of them.
        while start < stop:
            # Offsets stay within a day of UTC, so nothing is due earlier than a day before the next matching date.
            day = expression.next_day(self.expression, start // DAY - 2)
            if day is None:
                return
            start = max(start, (day - 1) * DAY)
            until = min(stop, start + reach)
            yield from self._blocks_across_changes(start, until)
            start, reach = until, min(reach * 8, 512 * DAY)

    def _blocks_across_changes(self, start: int, stop: int) -> Iterator[_Block]:
        fixed = expression.is_fixed_time(self.expression)
        for instant, before, after in zones.changes(self.zone, start - DAY, stop):
            yield from self._blocks_at_one_offset(start, instant)
            resume = instant
            if fixed and after < before:
                resume += before - after  # The repeated hour had its run on the first pass.
            elif fixed and instant >= start and self._swallowed(instant, before, after):
                yield (0,), 0, (instant,)
                resume += 1
            start = max(start, resume)
        yield from self._blocks_at_one_offset(start, stop)

    def _swallowed(self, instant: int, before: int, after: int) -> bool:
        """Whether a gap took a slot that may run at its end instead."""
        day, second = divmod(instant + after, DAY)
        if self._excepts(day) or not all(window.allows(second) for window in self.windows):
            return False
        return any(Timing(self.expression)._wall_blocks(instant + before, instant + after, 0))

    def _blocks_at_one_offset(self, start: int, stop: int) -> Iterator[_Block]:
        if start < stop:
            offset = zones.offset_at(self.zone, start)
            yield from self._wall_blocks(start + offset, stop + offset, offset)

    def _wall_blocks(self, start: int, stop: int, offset: int) -> Iterator[_Block]:
        times = _times_of_day(self.expression, self.repeat_seconds, self.windows)
        first, last = start // DAY, (stop - 1) // DAY
        days = expression.days(self.expression, first, last + 1)
        if self.except_days:
            days = [day for day in days if not self._excepts(day)]
        # Only the first and the last day can be cut short.
        whole_from, whole_to = bisect_left(days, first + 1), bisect_left(days, max(last, first + 1))
        for some in (days[:whole_from], days[whole_from:whole_to], days[whole_to:]):
            if some:
                begin, end = bisect_left(times, start - some[0] * DAY), bisect_left(times, stop - some[0] * DAY)
                if begin < end:
                    yield some, offset, times[begin:end]

    def _excepts(self, day: int) -> bool:
        index = bisect_left(self.except_days, day)
        return self.except_days[index : index + 1] == (day,)


@lru_cache(maxsize=1024)
def _times_of_day(cron: str, repeat_seconds: int, windows: tuple[Window, ...]) -> Sequence[int]:
    minutes = expression.minutes_of_day(cron)
    step = repeat_seconds or 60
    if len(minutes) == 1440 and not windows:
        return range(0, DAY, step)
    times = (minute * 60 + second for minute in minutes for second in range(0, 60, step))
    return [time for time in times if all(window.allows(time) for window in windows)] if windows else list(times)
