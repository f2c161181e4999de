"""A task's timing in plain words.

The words come from the values that each field matches, never from its spelling: `*/45` is not "every 45 minutes".
"""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import groupby

from msgspec.structs import replace

from schedtui_engine.model.task import Task
from schedtui_engine.text.counting import counted
from schedtui_engine.timing import expression, zones
from schedtui_engine.timing.calendars import WEEKEND, Interval
from schedtui_engine.timing.expression import DATE, HOUR, MINUTE, MONTH, SECOND, WEEKDAY, YEAR
from schedtui_engine.timing.slots import DAY, Timing, Window

_WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_MONTHS = ("", "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_NTH = ("", "first", "second", "third", "fourth", "fifth")
_ALWAYS_LISTED, _MOST_LISTED = 3, 6  # Times of day. More than the first are listed only if they are not evenly spaced.

# For each field whose steps may be uneven: its name, the cycle after which a step starts again, and `every`'s unit.
_CYCLES = {
    SECOND: ("second", "minute", 60, "seconds"),
    MINUTE: ("minute", "hour", 60, "minutes"),
    HOUR: ("hour", "day", 24, "hours"),
    DATE: ("day", "month", 1, "days"),  # Months differ in length, so only a step of 1 is even.
    MONTH: ("month", "year", 12, "months"),
    WEEKDAY: ("weekday", "week", 7, "days"),
}


def timing_in_words(task: Task) -> str:
    """Such as `every 30 minutes` or `Mondays at 08:00`. Times are in the task's zone."""
    if task.error and task.timing.by_hand:  # An invalid task has no timing of its own.
        return "not known"
    return "at boot" if task.at_boot else _in_any_zone(replace(task.timing, zone="UTC")) or in_words(task.timing)


@lru_cache(maxsize=65536)
def _in_any_zone(timing: Timing) -> str:
    return in_words(timing) if timing.follows_the_wall_clock else ""


@lru_cache(maxsize=4096)
def in_words(timing: Timing) -> str:
    if timing.by_hand:
        return "by hand"
    if not timing.fires:
        return "never"
    if timing.union:
        return "; also ".join(map(in_words, timing.union))
    if timing.once is not None:
        return f"once, on {_moment(timing.once, timing.zone)}"
    words = [_pace(timing)]
    if timing.roll:
        words.append(f"or the business day {'after' if timing.roll > 0 else 'before'}")
    if timing.weekend != WEEKEND:
        days = [_WEEKDAYS[day][:3] for day in sorted(timing.weekend, key=lambda day: day or 7)]
        words.append(f"with {_listed(days)} as the weekend" if days else "with no weekend")
    words += map(_window, timing.windows)
    if timing.except_days:
        words.append(f"except on {counted(len(timing.except_days), 'date')}")
    if timing.starts:
        words.append(f"starting {_moment(timing.starts, timing.zone, unsaid=0)}")
    if timing.ends is not None:
        words.append(f"until {_moment(timing.ends, timing.zone, unsaid=DAY - 1)}")
    return ", ".join(words)


def as_cron(task: Task) -> str | None:
    """The expression that gives the task's slots under cron, apart from `repeat_seconds`. None if there is none."""
    if task.at_boot:
        return "@reboot"
    timing = task.timing
    narrowed = timing.windows or timing.except_days or timing.roll or timing.starts or timing.ends is not None
    days = timing.fields[DATE], timing.fields[WEEKDAY]
    return None if narrowed or (timing.celery and not expression.needs_both(*days)) else timing.cron or None


def uneven_step(timing: Timing) -> str:
    """A warning if a step such as `*/45` does not give even gaps, with the `every` that would. Otherwise nothing."""
    for position, (name, cycle, length, unit) in _CYCLES.items() if timing.cron and not timing.celery else ():
        field = timing.fields[position]
        if (step := re.fullmatch(r"(?:\*|0|0-59|0-23|1-31)/(\d+)", field)) and length % int(step[1]):
            return (
                f"{field} in the {name} field starts again each {cycle}, so this runs {_pace(timing)}. "
                f"For even gaps, write every({unit}={step[1]})."
            )
    return ""


def _pace(timing: Timing) -> str:
    interval, days = timing.interval, _days(timing)
    months = _months(timing)
    if interval and interval.unit == "second":
        return _joined(_every_seconds(interval.count), days and f"on {days}", months)
    times = _times(timing)
    if interval:
        return _joined(_every(interval.count, interval.unit), days and f"on {_for_interval(timing, interval)}", times)
    if not re.match(r"at \d", times):
        return _joined(times, days and f"on {days}", months)
    if not days:
        return _joined("daily", months, times)
    if not days.startswith("the "):
        return _joined(days, months, times)
    date, month = timing.fields[DATE], timing.fields[MONTH]
    if date.isdigit() and month.isdigit() and timing.fields[WEEKDAY] == "*":
        return _joined("yearly on" if timing.years == "*" else "on", date, _MONTHS[int(month)], _years(timing), times)
    return _joined("on" if months else "monthly on", days, months, times)


def _for_interval(timing: Timing, interval: Interval) -> str:
    days = _days(timing)
    if interval.unit == "week":
        return days.removesuffix("s") if days[:-1] in _WEEKDAYS else days
    is_late = interval.unit == "month" and any(date > 28 for date in expression.values(DATE, timing.fields[DATE]))
    return f"{days} (or a shorter month's last day)" if is_late and not timing.business_day else days


def _times(timing: Timing) -> str:
    times = (replace(timing, windows=()) if timing.windows else timing).times_of_day
    step = times[1] - times[0] if len(times) > _ALWAYS_LISTED else 0
    if step and list(times) == list(range(times[0], times[-1] + 1, step)):
        return _evenly(times[0], times[-1], step)
    if len(times) <= _MOST_LISTED:
        return f"at {_listed([_clock(time) for time in times])}"
    seconds, minutes, hours = (expression.values(at, timing.fields[at]) for at in (SECOND, MINUTE, HOUR))
    within_hour = "every minute" if len(minutes) == 60 else f"at {_numbers(minutes, ':{:02}'.format)}"
    of_hours = "each hour" if len(hours) == 24 else f"hour{'s' if len(hours) > 1 else ''} {_numbers(hours)}"
    words = within_hour if len(minutes) + len(hours) == 84 else f"{within_hour} of {of_hours}"
    return words if seconds == (0,) else f"{words}, at second{'s' if len(seconds) > 1 else ''} {_numbers(seconds)}"


def _evenly(first: int, last: int, step: int) -> str:
    words = "hourly" if step == 3600 else _every_seconds(step)
    if last + step != first + DAY:
        return f"{words} from {_clock(first)} to {_clock(last)}"
    if not first:
        return words
    return f"{words} at {_clock(first)[2:]}" if step == 3600 else f"{words} from {_clock(first)}"


def _days(timing: Timing) -> str:
    """Nothing for every day. Days that belong to a month begin with `the`."""
    if nth := timing.business_day:
        place = _ordinal(nth) if nth > 0 else "last" if nth == -1 else f"{_ordinal(-nth)}-last"
        return f"the {place} business day"
    fields = timing.fields
    dates, weekdays = _dates(fields[DATE]), _weekdays(fields[WEEKDAY])
    if timing.celery or expression.needs_both(fields[DATE], fields[WEEKDAY]):
        return f"{dates} (only {weekdays})" if dates and weekdays else dates or weekdays
    return f"{weekdays}, and also {dates}" if dates and weekdays else ""


@lru_cache(maxsize=1024)
def _dates(field: str) -> str:
    numbers = expression.values(DATE, field)
    if len(numbers) == 31:
        return ""
    items = [f"the {_numbers(numbers, _ordinal)}"] if numbers else []
    for item in expression.special_items(DATE, field):
        named = {"L": "last day", "LW": "last weekday", "31W": "last weekday"}.get(item)
        items.append(f"the {named or f'weekday nearest the {_ordinal(int(item[:-1]))}'}")
    return _listed(items)


@lru_cache(maxsize=1024)
def _weekdays(field: str) -> str:
    numbers = expression.values(WEEKDAY, field)
    if len(numbers) == 7:
        return ""
    items = []
    if len(numbers) == 1:
        items.append(f"{_WEEKDAYS[numbers[0]]}s")
    elif numbers:
        from_monday = sorted(number or 7 for number in numbers)
        named = {(1, 2, 3, 4, 5): "weekdays", (0, 6): "weekends"}.get(numbers)
        items.append(named or _numbers(from_monday, lambda number: _WEEKDAYS[number % 7][:3]))
    for item in expression.special_items(WEEKDAY, field):
        weekday, _, nth = item.replace("L", "").partition("#")
        items.append(f"the {_NTH[int(nth)] if nth else 'last'} {_WEEKDAYS[int(weekday) % 7]}")
    return _listed(items)


def _months(timing: Timing) -> str:
    months = expression.values(MONTH, timing.fields[MONTH])
    return _joined(len(months) < 12 and f"in {_numbers(months, _MONTHS.__getitem__)}", _years(timing))


def _years(timing: Timing) -> str:
    return "" if timing.years == "*" else f"in {_numbers(expression.values(YEAR, timing.years))}"


def _window(window: Window) -> str:
    return f"{'' if window.inside else 'not '}{_clock(window.first)} to {_clock(window.last)}"


def _moment(instant: int, zone: str, unsaid: int | None = None) -> str:
    """The date and the time. The time is left out if it is the second of the day that `unsaid` gives."""
    moment = datetime.fromtimestamp(instant, zones.named(zone))
    second = moment.hour * 3600 + moment.minute * 60 + moment.second
    return _joined(f"{moment.day} {_MONTHS[moment.month]} {moment.year}", second != unsaid and f"at {_clock(second)}")


def _every_seconds(seconds: int) -> str:
    size, unit = next(each for each in ((3600, "hour"), (60, "minute"), (1, "second")) if seconds % each[0] == 0)
    return _every(seconds // size, unit)


def _every(count: int, unit: str) -> str:
    return f"every {unit}" if count == 1 else f"every {count} {unit}s"


def _clock(second: int) -> str:
    return f"{second // 3600:02}:{second // 60 % 60:02}" + (f":{second % 60:02}" if second % 60 else "")


def _ordinal(number: int) -> str:
    return f"{number}{'th' if 10 < number < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _numbers(numbers: Sequence[int], name: Callable[[int], str] = str) -> str:
    """Such as `1 to 5 and 9`, or `0, 7, … 56` for many with one step."""
    step = numbers[1] - numbers[0] if len(numbers) > 5 else 1
    if step > 1 and list(numbers) == list(range(numbers[0], numbers[-1] + 1, step)):
        return f"{name(numbers[0])}, {name(numbers[1])}, … {name(numbers[-1])}"
    items: list[str] = []
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [name(number) for _, number in pairs]
        items += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    return _listed(items)


def _listed(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]


def _joined(*parts: str | bool) -> str:
    return " ".join(str(part) for part in parts if part)
