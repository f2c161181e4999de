"""The chained methods that say how often a task runs."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Self

from schedtui_engine.definition import validate
from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.definition.calls import Calls, remembering
from schedtui_engine.definition.clauses import CELERY, EVERY, FROM_START, ONCE, ROLL, Clause, Pace, clause
from schedtui_engine.definition.validate import Length, Moment, TimeOfDay
from schedtui_engine.timing import expression as expressions
from schedtui_engine.timing.expression import DATE, HOUR, MINUTE, MONTH, SECOND, WEEKDAY

Field = int | str | Iterable[int | str]  # A value, several, or a cron field such as "*/10".

_MIDNIGHT = {MINUTE: "0", HOUR: "0"}
_QUARTERS = "1-12/3"
_WHOLE_DAY = {MINUTE: "*", HOUR: "*", SECOND: "0", ROLL: 0}
_NEVER = dict(enumerate(expressions.fields_of(expressions.NEVER))) | {ROLL: 0}
_WALL_CLOCK_UNITS = {"day": (Pace.DAILY, ()), "week": (Pace.WEEKLY, (WEEKDAY,)), "month": (Pace.MONTHLY, (DATE,))}


@remembering()
class Frequencies(Calls):
    __slots__ = ()

    def cron(self, expression: str) -> Self:
        """Crontab's five fields, seven with seconds and years, or a name such as `@daily`; `L`, `W` and `#` work."""
        return self._add(*_cron(validate.text("a cron expression", expression)))

    def every(
        self,
        seconds: Length | None = None,
        *,
        minutes: float | None = None,
        hours: float | None = None,
        days: int | None = None,
        weeks: int | None = None,
        months: int | None = None,
    ) -> Self:
        """At this interval, counted from `starting`, else from 1970.

        Seconds, minutes and hours follow elapsed time. Days, weeks and months keep the wall clock, and take `at`.
        """
        interval = validate.interval(seconds, minutes, hours, days, weeks, months)
        if interval.unit == "second":
            return self._add(clause("every", Pace.ELAPSED, {EVERY: interval, **_WHOLE_DAY}))
        pace, day_fields = _WALL_CLOCK_UNITS[interval.unit]
        return self._add(
            clause("every", pace, {EVERY: interval}, dict.fromkeys((MINUTE, HOUR, *day_fields), FROM_START))
        )

    def once_at(self, moment: Moment) -> Self:
        """One slot. If it had passed when the task first appeared, it is missed and does not run."""
        days = dict.fromkeys((DATE, MONTH, WEEKDAY), "*")
        return self._add(clause("once_at", Pace.ONCE, {ONCE: validate.moment("once_at", moment), **_WHOLE_DAY, **days}))

    def by_hand(self) -> Self:
        """No slots. It runs when someone asks, with `run-now` or a `Client`."""
        return self._add(clause("by_hand", Pace.BY_HAND, _NEVER))

    def at_boot(self) -> Self:
        """Once each time that a server has started, as cron's `@reboot`."""
        return self._add(clause("at_boot", Pace.BOOT, _NEVER))

    def every_second(self) -> Self:
        """Each second."""
        return self._seconds("every_second", 1)

    def every_two_seconds(self) -> Self:
        """Every 2 seconds, from the start of the minute."""
        return self._seconds("every_two_seconds", 2)

    def every_five_seconds(self) -> Self:
        """Every 5 seconds, from the start of the minute."""
        return self._seconds("every_five_seconds", 5)

    def every_ten_seconds(self) -> Self:
        """Every 10 seconds, from the start of the minute."""
        return self._seconds("every_ten_seconds", 10)

    def every_fifteen_seconds(self) -> Self:
        """Every 15 seconds, from the start of the minute."""
        return self._seconds("every_fifteen_seconds", 15)

    def every_twenty_seconds(self) -> Self:
        """Every 20 seconds, from the start of the minute."""
        return self._seconds("every_twenty_seconds", 20)

    def every_thirty_seconds(self) -> Self:
        """Every 30 seconds, from the start of the minute."""
        return self._seconds("every_thirty_seconds", 30)

    def every_minute(self) -> Self:
        """At the start of each minute."""
        return self._minutes("every_minute", "*")

    def every_two_minutes(self) -> Self:
        """Every 2 minutes, from the start of the hour."""
        return self._minutes("every_two_minutes", "*/2")

    def every_three_minutes(self) -> Self:
        """Every 3 minutes, from the start of the hour."""
        return self._minutes("every_three_minutes", "*/3")

    def every_four_minutes(self) -> Self:
        """Every 4 minutes, from the start of the hour."""
        return self._minutes("every_four_minutes", "*/4")

    def every_five_minutes(self) -> Self:
        """Every 5 minutes, from the start of the hour."""
        return self._minutes("every_five_minutes", "*/5")

    def every_ten_minutes(self) -> Self:
        """Every 10 minutes, from the start of the hour."""
        return self._minutes("every_ten_minutes", "*/10")

    def every_fifteen_minutes(self) -> Self:
        """Every 15 minutes, from the start of the hour."""
        return self._minutes("every_fifteen_minutes", "*/15")

    def every_thirty_minutes(self) -> Self:
        """Every 30 minutes, from the start of the hour."""
        return self._minutes("every_thirty_minutes", "*/30")

    def hourly(self) -> Self:
        """On the hour."""
        return self._hours("hourly", "*", None)

    def hourly_at(self, minutes: Field) -> Self:
        """Each hour at these minutes: `17`, `[15, 45]` or `"*/10"`."""
        return self._hours("hourly_at", "*", _field(MINUTE, minutes))

    def every_odd_hour(self, minutes: Field | None = None) -> Self:
        """At 1:00, 3:00 and so on, or at these minutes past."""
        return self._hours("every_odd_hour", "1-23/2", minutes)

    def every_two_hours(self, minutes: Field | None = None) -> Self:
        """Every 2 hours from midnight, on the hour or at these minutes past."""
        return self._hours("every_two_hours", "*/2", minutes)

    def every_three_hours(self, minutes: Field | None = None) -> Self:
        """Every 3 hours from midnight, on the hour or at these minutes past."""
        return self._hours("every_three_hours", "*/3", minutes)

    def every_four_hours(self, minutes: Field | None = None) -> Self:
        """Every 4 hours from midnight, on the hour or at these minutes past."""
        return self._hours("every_four_hours", "*/4", minutes)

    def every_six_hours(self, minutes: Field | None = None) -> Self:
        """Every 6 hours from midnight, on the hour or at these minutes past."""
        return self._hours("every_six_hours", "*/6", minutes)

    def daily(self) -> Self:
        """Each day, at midnight unless `at` says otherwise."""
        return self._days("daily", Pace.DAILY, None, {})

    def daily_at(self, time: TimeOfDay) -> Self:
        """Each day at this time: `"13:05"`, `"13"` or `"1pm"`."""
        return self._add(_at("daily_at", time))

    def at(self, time: TimeOfDay) -> Self:
        """The time of day, for whichever days the other calls choose."""
        return self._add(_at("at", time))

    def twice_daily(self, first: int = 1, second: int = 13) -> Self:
        """Each day at these two hours."""
        return self._add(clause("twice_daily", None, {HOUR: _field(HOUR, [first, second])}, _MIDNIGHT))

    def twice_daily_at(self, first: int = 1, second: int = 13, minute: int = 0) -> Self:
        """Each day at this minute past these two hours."""
        return self._add(
            clause("twice_daily_at", None, {MINUTE: _field(MINUTE, minute), HOUR: _field(HOUR, [first, second])})
        )

    def days(self, *days: Field) -> Self:
        """Only on these weekdays: 0 or 7 is Sunday, and names such as `"mon"` work."""
        return self._weekdays("days", _field(WEEKDAY, *days))

    def weekdays(self) -> Self:
        """Only from Monday to Friday."""
        return self._weekdays("weekdays", "1-5")

    def weekends(self) -> Self:
        """Only on Saturdays and Sundays."""
        return self._weekdays("weekends", "6,0")

    def sundays(self) -> Self:
        """Only on Sundays."""
        return self._weekdays("sundays", "0")

    def mondays(self) -> Self:
        """Only on Mondays."""
        return self._weekdays("mondays", "1")

    def tuesdays(self) -> Self:
        """Only on Tuesdays."""
        return self._weekdays("tuesdays", "2")

    def wednesdays(self) -> Self:
        """Only on Wednesdays."""
        return self._weekdays("wednesdays", "3")

    def thursdays(self) -> Self:
        """Only on Thursdays."""
        return self._weekdays("thursdays", "4")

    def fridays(self) -> Self:
        """Only on Fridays."""
        return self._weekdays("fridays", "5")

    def saturdays(self) -> Self:
        """Only on Saturdays."""
        return self._weekdays("saturdays", "6")

    def weekly(self) -> Self:
        """Each week, on Sunday at midnight unless other calls say otherwise."""
        return self._days("weekly", Pace.WEEKLY, None, {WEEKDAY: None})

    def weekly_on(self, days: Field, time: TimeOfDay | None = None) -> Self:
        """Each week on these weekdays; 0 is Sunday."""
        return self._days("weekly_on", Pace.WEEKLY, time, {WEEKDAY: _field(WEEKDAY, days)})

    def monthly(self) -> Self:
        """Each month, on the 1st at midnight unless other calls say otherwise."""
        return self._days("monthly", Pace.MONTHLY, None, {DATE: None})

    def monthly_on(self, day: Field | None = None, time: TimeOfDay | None = None) -> Self:
        """Each month that has this day."""
        return self._days("monthly_on", Pace.MONTHLY, time, {DATE: day})

    def twice_monthly(self, first: int = 1, second: int = 16, time: TimeOfDay | None = None) -> Self:
        """Each month on these two days."""
        return self._days("twice_monthly", Pace.MONTHLY, time, {DATE: [first, second]})

    def days_of_month(self, *days: Field) -> Self:
        """On these days of the month, at midnight unless other calls say otherwise."""
        return self._days("days_of_month", None, None, {DATE: _field(DATE, *days)})

    def last_day_of_month(self, time: TimeOfDay | None = None) -> Self:
        """On each month's own last day."""
        return self._days("last_day_of_month", None, time, {DATE: "L"})

    def quarterly(self) -> Self:
        """On the 1st of January, April, July and October."""
        return self._days("quarterly", Pace.QUARTERLY, None, {DATE: None, MONTH: _QUARTERS})

    def quarterly_on(self, day: Field | None = None, time: TimeOfDay | None = None) -> Self:
        """On this day of January, April, July and October."""
        return self._days("quarterly_on", Pace.QUARTERLY, time, {DATE: day, MONTH: _QUARTERS})

    def yearly(self) -> Self:
        """On the 1st of January."""
        return self._days("yearly", Pace.YEARLY, None, {DATE: None, MONTH: None})

    def yearly_on(self, month: Field | None = None, day: Field | None = None, time: TimeOfDay | None = None) -> Self:
        """Each year in this month, on this day."""
        return self._days("yearly_on", Pace.YEARLY, time, {DATE: day, MONTH: month})

    def _celery_crontab(self, expression: str) -> Self:
        """Five fields with Celery's meaning: a date and a weekday must both match, and clock changes differ."""
        return self.cron(expression)._add(clause("cron", Pace.CRON, {CELERY: True}))

    def _seconds(self, method: str, step: int) -> Self:
        return self._add(clause(method, Pace.CRON, {MINUTE: "*", SECOND: f"*/{step}"}, {HOUR: "*"}))

    def _minutes(self, method: str, minutes: str) -> Self:
        return self._add(clause(method, Pace.CRON, {MINUTE: minutes, HOUR: "*"}))

    def _hours(self, method: str, hours: str, minutes: Field | None) -> Self:
        says = {HOUR: hours} if minutes is None else {HOUR: hours, MINUTE: _field(MINUTE, minutes)}
        return self._add(clause(method, Pace.HOURS, says, _MIDNIGHT))

    def _weekdays(self, method: str, days: str) -> Self:
        return self._add(clause(method, None, {WEEKDAY: days}))

    def _days(self, method: str, pace: Pace | None, time: TimeOfDay | None, fields: dict[int, Field | None]) -> Self:
        """A field that is None is the first of its kind, unless another call chooses."""
        says: dict[int, str | None] = {at: _field(at, value) for at, value in fields.items() if value is not None}
        if method in ("daily", "weekly", "monthly"):
            says[EVERY] = None  # `weekly_on` may choose the day for `every(weeks=2)`, but `weekly` contradicts it.
        firsts = {position: "0" if position == WEEKDAY else "1" for position in fields}
        self._add(clause(method, pace, says, _MIDNIGHT | firsts))
        return self if time is None else self._add(_at(method, time))


def _cron(expression: str) -> tuple[Clause, Clause]:
    """The days are a clause of their own, which a call such as `mondays` can replace in a group."""
    try:
        minute, hour, *rest = expressions.fields_of(expression)
    except ValueError as error:
        raise Misuse(error) from None
    return _cron_times(minute, hour), _cron_days(*rest)


@lru_cache(maxsize=4096)
def _cron_times(minute: str, hour: str) -> Clause:
    return clause("cron", Pace.CRON, {MINUTE: minute, HOUR: hour})


@lru_cache(maxsize=4096)
def _cron_days(*fields: str) -> Clause:
    narrowed = {at: field for at, field in enumerate(fields, DATE) if field != ("0" if at == SECOND else "*")}
    return clause("cron", Pace.CRON, narrowed)


def _at(method: str, time: TimeOfDay) -> Clause:
    minute = validate.second_of_day(time) // 60  # As in Laravel, "13:08:10" is 13:08.
    return clause(method, None, {MINUTE: str(minute % 60), HOUR: str(minute // 60)})


def _field(position: int, *values: Field) -> str:
    try:
        return expressions.parse_field(position, ",".join(map(str, validate.flattened(values))))
    except ValueError as error:
        raise Misuse(error) from None
