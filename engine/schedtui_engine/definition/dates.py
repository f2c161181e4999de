"""Turns the containers that are given as `holidays` or to `except_on` into days that can be stored with a task."""

from collections import Counter
from collections.abc import Container, KeysView
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from schedtui_engine.definition import limits
from schedtui_engine.definition.call_site import Misuse, caller
from schedtui_engine.timing.calendars import WEEKEND, date_of, day_of, weekday_of
from schedtui_engine.timing.slots import YEARS_AHEAD, YEARS_BACK


class GivenDates:
    """A user's container, and where it was given. Two are equal if they hold the very same container."""

    __slots__ = ("container", "method", "place")

    def __init__(self, method: str, container: Container[date]) -> None:
        if isinstance(container, str | bytes) or not isinstance(container, Container):
            raise Misuse(f"{method}() takes a container of dates, such as a list, not {type(container).__name__}")
        self.method, self.container, self.place = method, container, caller()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GivenDates) and other.container is self.container

    def __hash__(self) -> int:
        return id(self.container)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()  # A pickled dynamic task needs no calendar, since its timing has the dates already.


class BusinessDays(NamedTuple):
    """Each field has the meaning of the `Timing` field with its name."""

    holidays: tuple[int, ...] = ()
    weekend: tuple[int, ...] = WEEKEND
    workdays: tuple[int, ...] = ()


class DateReader:
    """Reads each container once."""

    def __init__(self, now: float) -> None:
        year = datetime.fromtimestamp(now, UTC).year
        self._asked = range(day_of(date(year - YEARS_BACK, 1, 1)), day_of(date(year + YEARS_AHEAD + 1, 1, 1)))
        self._known: dict[tuple[GivenDates, ...], tuple[int, ...]] = {(): ()}
        self._calendars: dict[GivenDates, BusinessDays] = {}

    def business_days(self, holidays: GivenDates, weekend: tuple[int, ...] | None) -> BusinessDays:
        """Uses the calendar's own working days if it has them, unless `weekend` is given."""
        if weekend is not None or not hasattr(holidays.container, "is_working_day"):
            return BusinessDays(self.days(holidays), WEEKEND if weekend is None else weekend)
        if holidays not in self._calendars:
            self._calendars[holidays] = self._working_days(holidays)
        return self._calendars[holidays]

    def _working_days(self, given: GivenDates) -> BusinessDays:
        """A country may change its weekend, or work on one to make up for a holiday. Such days are kept as dates."""
        calendar: Any = given.container
        listed = set(self.days(given))  # First, since a `holidays` calendar learns of a year's workdays as it is asked.
        off = {day for day in self._asked if not calendar.is_working_day(date_of(day))}
        weeks_off = Counter(weekday_of(day) for day in self._asked[-52 * 7 :] if day in off)
        weekend = tuple(sorted(weekday for weekday, weeks in weeks_off.items() if weeks > 26))
        if len(weekend) == 7:
            raise given.place.error(f"the calendar that {given.method}() was given has no working days")
        return BusinessDays(
            holidays=tuple(sorted(day for day in off if day in listed or weekday_of(day) not in weekend)),
            weekend=weekend,
            workdays=tuple(day for day in self._asked if weekday_of(day) in weekend and day not in off),
        )

    def days(self, *given: GivenDates) -> tuple[int, ...]:
        """The dates in any of the containers, as sorted days since 1970."""
        if given not in self._known:
            found = (day for each in given for day in self.days(each)) if given[1:] else self._read(given[0])
            self._known[given] = tuple(sorted(set(found)))
        return self._known[given]

    def _read(self, given: GivenDates) -> list[int]:
        container: Any = given.container
        # A subclass is asked day by day: a `holidays` calendar is a dict that fills itself as it is asked.
        if type(container) not in (list, tuple, set, frozenset, dict) and not isinstance(container, KeysView):
            return [day for day in self._asked if date_of(day) in container]
        if len(container) > limits.EXCEPTED_DAYS:
            raise given.place.error(f"{given.method}() takes at most {limits.EXCEPTED_DAYS:,} dates")
        return [day_of(_date(given, each)) for each in container]


def _date(given: GivenDates, value: Any) -> date:
    try:
        day = value if isinstance(value, date) else date.fromisoformat(value)
    except (TypeError, ValueError):
        cause = f"{given.method}() takes dates, and {value!r} is none; write date(2030, 12, 25)"
        raise given.place.error(cause) from None
    return day
