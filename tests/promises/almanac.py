"""When a task is due, and in which period, found by walking real minutes. It shares no code with `Timing`."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cronsim import CronSim

HOUR, DAY = 3600, 86400
LONGEST = {"month": 32 * DAY, "week": 8 * DAY, "day": 2 * DAY, "hour": HOUR}


class Rhythm(NamedTuple):
    expression: str  # It restricts the date or the weekday, never both, and never the month.
    zone: str
    repeat_seconds: int = 0
    windows: tuple = ()  # Each is (first second of the day, last, inside).
    also: str = ""  # A further expression, to which the seconds and the windows do not apply.

    def slots(self, first, last):
        """Both ends count."""
        if self.also:
            return sorted(
                {*self._replace(also="").slots(first, last), *Rhythm(self.also, self.zone).slots(first, last)}
            )
        days = (_slots_on(self, day) for day in range(int(first) // DAY, int(last) // DAY + 1))
        return [slot for day in days for slot in day[bisect_left(day, first) : bisect_right(day, last)]]

    def offset(self, instant):
        return _offset(self.zone, instant)

    def period(self, unit, instant):
        """An hour is named by its first instant, and a longer period by its first local date."""
        wall = int(instant) + self.offset(instant)
        if unit == "hour":
            return int(instant) - wall % HOUR
        day = _date(wall)
        return day - timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[unit])

    def is_in(self, unit, period, instant):
        """A day is known by its date in any zone. An hour passes at the same time in all."""
        return period <= instant < period + HOUR if unit == "hour" else self.period(unit, instant) == period

    def start_of(self, period):
        if isinstance(period, int):
            return period
        return int(datetime(period.year, period.month, period.day, tzinfo=ZoneInfo(self.zone)).timestamp())

    def only_slot_in(self, unit, period):
        """None unless the period has exactly one."""
        start, found = self.start_of(period), []
        for first in range(start - HOUR, start + LONGEST[unit], 6 * HOUR):
            found += [at for at in self.slots(first, first + 6 * HOUR - 1) if self.is_in(unit, period, at)]
            if len(found) > 1:
                return None
        return found[0] if found else None


def forget_zones():
    _slots_on.cache_clear()
    _minutes_on.cache_clear()


@lru_cache(maxsize=16384)
def _slots_on(rhythm, day):
    cron = _parsed(rhythm.expression)
    fixed = not any(field.startswith("*") for field in rhythm.expression.split()[:2])
    found = {
        instant + second
        for time in (hour * HOUR + minute * 60 for hour in cron.hours for minute in cron.minutes)
        for instant, wall, today in _minutes_at(rhythm.zone, day, time, fixed)
        if today.day in cron.days and today.isoweekday() % 7 in cron.weekdays
        for second in range(0, 60, rhythm.repeat_seconds or 60)
        if all(_within(wall + second, first, last) == inside for first, last, inside in rhythm.windows)
    }
    return sorted(found)


@lru_cache(maxsize=1024)
def _parsed(expression):
    return CronSim(expression, datetime(2026, 1, 1))


def _within(second, first, last):
    return (second - first) % DAY <= (last - first) % DAY


def _offset(zone, instant):
    return int(datetime.fromtimestamp(instant, ZoneInfo(zone)).utcoffset().total_seconds())


def _date(wall):
    return date.fromordinal(719163 + wall // DAY)


def _minutes_at(zone, day, time, fixed):
    """Only a day on which the clocks change needs walking."""
    offset = _offset(zone, day * DAY - 3 * HOUR)
    if offset != _offset(zone, (day + 1) * DAY):
        return _minutes_on(zone, day)[fixed].get(time, ())
    instant = day * DAY + (time - offset) % DAY
    return [(instant, instant + offset, _date(instant + offset))]


@lru_cache(maxsize=512)
def _minutes_on(zone, day):
    """By time of day: the minutes at which the wall clock shows it, and those at which it first gets that far."""
    shown, reached, furthest = defaultdict(list), defaultdict(list), None
    for instant in range(day * DAY - 3 * HOUR, (day + 1) * DAY, 60):
        wall = instant + _offset(zone, instant)
        if instant >= day * DAY:
            shown[wall % DAY].append((instant, wall, _date(wall)))
            for passed in range(furthest + 60, wall + 60, 60):
                reached[passed % DAY].append((instant, wall, _date(passed)))
        furthest = max(furthest or wall, wall)
    return shown, reached
