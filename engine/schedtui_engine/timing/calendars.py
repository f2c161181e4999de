"""The local dates on which a timing has slots. A day is a number of days since 1970."""

from bisect import bisect_left
from calendar import monthrange
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from schedtui_engine.timing import expression
from schedtui_engine.timing.expression import DATE, MONTH, WEEKDAY, YEAR

WEEKEND = (0, 6)  # Sunday and Saturday.

_EPOCH = date(1970, 1, 1).toordinal()
_LAST_MONTH = 2106 * 12 + 2


def day_of(when: date) -> int:
    return when.toordinal() - _EPOCH


def date_of(day: int) -> date:
    return date.fromordinal(day + _EPOCH)


def weekday_of(day: int) -> int:
    """0 is Sunday, as in cron. Day 0 was a Thursday."""
    return (day + 4) % 7


class Interval(Struct, frozen=True, array_like=True):
    """The argument of `every`. Seconds follow elapsed time, and the other units follow the wall clock."""

    count: int
    unit: Literal["second", "day", "week", "month"]


class Calendar(Struct, frozen=True, kw_only=True, cache_hash=True, gc=False):
    """The part of a timing that chooses dates. It has no zone or time of day, so many tasks share its answers."""

    dates: str  # Cron's fields.
    months: str
    weekdays: str
    years: str
    needs_both: bool  # Whether a day must match both `dates` and `weekdays`, or only one of them.
    interval: Interval | None
    anchor: int  # The day from which `interval` is counted.
    business_day: int
    roll: int
    holidays: tuple[int, ...]
    weekend: tuple[int, ...]
    workdays: tuple[int, ...]
    excepted: tuple[int, ...]

    def first(self, day: int) -> int | None:
        """The first of its days from `day` on. None if there will never be one."""
        return _first(self, day)

    def days(self, start: int, stop: int) -> Sequence[int]:
        """Its days from `start` to before `stop`."""
        return _days(self, start, stop)


@lru_cache(maxsize=65536)
def _first(calendar: Calendar, day: int) -> int | None:
    for month in range(_month_of(day), _LAST_MONTH):
        days = _days_in(calendar, month)
        if days and days[-1] >= day:
            return days[bisect_left(days, day)]
    return None


@lru_cache(maxsize=4096)  # Tasks in one zone ask for the same ranges.
def _days(calendar: Calendar, start: int, stop: int) -> Sequence[int]:
    return [day for month in _months(start, stop - 1) for day in _days_in(calendar, month) if start <= day < stop]


@lru_cache(maxsize=16384)
def _days_in(calendar: Calendar, month: int) -> Sequence[int]:
    days = _rolled(calendar, month) if calendar.roll else _unrolled(calendar, month)
    return [day for day in days if not contains(calendar.excepted, day)] if calendar.excepted else days


def _rolled(calendar: Calendar, month: int) -> list[int]:
    """The days that end up in this month, some of which may come from the month before or after."""
    whole, step = _whole(month), calendar.roll
    edge = whole[0] if step > 0 else whole[-1]
    reach = _business_day_from(calendar, edge - step, -step)
    months = _months(min(reach, whole[0]), max(reach, whole[-1]))
    moved = {_business_day_from(calendar, day, step) for each in months for day in _unrolled(calendar, each)}
    return [day for day in whole if day in moved]


def _unrolled(calendar: Calendar, month: int) -> list[int]:
    year, number = month // 12, month % 12 + 1
    in_years = calendar.years == "*" or year in expression.values(YEAR, calendar.years)
    if not in_years or number not in expression.values(MONTH, calendar.months):
        return []
    whole = _whole(month)
    if nth := calendar.business_day:
        business = [day for day in whole if _is_business_day(calendar, day)]
        days = (business if nth > 0 else business[::-1])[abs(nth) - 1 : abs(nth)]
    else:
        by_date = expression.dates_in(DATE, calendar.dates, year, number)
        if calendar.interval and calendar.interval.unit == "month":
            by_date |= {len(whole) for each in expression.values(DATE, calendar.dates) if each > len(whole)}
        by_weekday = expression.dates_in(WEEKDAY, calendar.weekdays, year, number)
        days = [
            whole[each - 1] for each in sorted(by_date & by_weekday if calendar.needs_both else by_date | by_weekday)
        ]
    if not (interval := calendar.interval):
        return days
    return [day for day in days if day >= calendar.anchor and _elapsed(calendar, interval, day) % interval.count == 0]


def _elapsed(calendar: Calendar, interval: Interval, day: int) -> int:
    """Whole units since the anchor. A week begins on the anchor's weekday, and a month on its 1st."""
    if interval.unit == "month":
        return _month_of(day) - _month_of(calendar.anchor)
    return (day - calendar.anchor) // (7 if interval.unit == "week" else 1)


def _business_day_from(calendar: Calendar, day: int, step: int) -> int:
    while not _is_business_day(calendar, day):
        day += step
    return day


def _is_business_day(calendar: Calendar, day: int) -> bool:
    if weekday_of(day) in calendar.weekend:
        return contains(calendar.workdays, day)
    return not contains(calendar.holidays, day)


def contains(days: Sequence[int], day: int) -> bool:
    """`days` must be sorted."""
    index = bisect_left(days, day)
    return index < len(days) and days[index] == day


def _month_of(day: int) -> int:
    when = date_of(day)
    return when.year * 12 + when.month - 1


def _months(first_day: int, last_day: int) -> range:
    return range(_month_of(first_day), _month_of(last_day) + 1)


def _whole(month: int) -> range:
    first = date(month // 12, month % 12 + 1, 1)
    return range(day_of(first), day_of(first) + monthrange(first.year, first.month)[1])
