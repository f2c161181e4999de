"""When a task is due, found by walking real minutes. It shares no code with `Timing`."""

from bisect import bisect_left, bisect_right
from datetime import datetime
from functools import cache, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cronsim import CronSim

DAY = 86400


class Rhythm(NamedTuple):
    expression: str  # Only its minute and hour are restricted.
    zone: str
    repeat_seconds: int = 0
    windows: tuple = ()  # Each is (first second of the day, last, inside).

    def slots(self, first, last):
        """Both ends count."""
        days = (_slots_on(self, day) for day in range(int(first) // DAY, int(last) // DAY + 1))
        return [slot for day in days for slot in day[bisect_left(day, first) : bisect_right(day, last)]]


@lru_cache(maxsize=4096)
def _slots_on(rhythm, day):
    cron = CronSim(rhythm.expression, datetime(2026, 1, 1))
    wanted = {hour * 3600 + minute * 60 for hour in cron.hours for minute in cron.minutes}
    fixed = not any(field.startswith("*") for field in rhythm.expression.split()[:2])
    return [
        instant + second
        for instant, wall, newly_reached in _minutes_on(rhythm.zone, day)
        if (not wanted.isdisjoint(newly_reached) if fixed else wall in wanted)
        for second in range(0, 60, rhythm.repeat_seconds or 60)
        if all(_within(wall + second, first, last) == inside for first, last, inside in rhythm.windows)
    ]


def _within(second, first, last):
    return (second - first) % DAY <= (last - first) % DAY


@cache
def _minutes_on(zone, day):
    """Each minute, what the wall clock shows, and the times of day that it passes for the first time."""
    minutes, furthest = [], None
    for instant in range(day * DAY - 3 * 3600, (day + 1) * DAY, 60):
        wall = instant + int(datetime.fromtimestamp(instant, ZoneInfo(zone)).utcoffset().total_seconds())
        if instant >= day * DAY:
            minutes.append((instant, wall % DAY, [each % DAY for each in range(furthest + 60, wall + 60, 60)]))
        furthest = max(furthest or wall, wall)
    return minutes
