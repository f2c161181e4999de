"""A task's timing and name, as both the command line and the console show them."""

from collections.abc import Callable
from functools import lru_cache

from schedtui_engine.model.task import Task
from schedtui_engine.timing import expression
from schedtui_engine.timing.slots import Timing, Window

_DAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_DAY_SETS = {"1-5": "weekdays", "1,2,3,4,5": "weekdays", "0,6": "weekends", "6,0": "weekends", "6,7": "weekends"}
_TIMES_LISTED = 3


def timing_in_words(task: Task) -> str:
    """Such as `every 30 minutes` or `Mondays at 08:00`. Times are in the task's zone."""
    return "at boot" if task.at_boot else _in_words(task.timing)


@lru_cache(maxsize=4096)
def _in_words(timing: Timing) -> str:
    if not timing.fires:
        return "never"
    words = [_common(timing) or _rare(timing), *map(_window, timing.windows)]
    if count := len(timing.except_days):
        words.append(f"except on {count} date{'s' * (count > 1)}")
    return ", ".join(words)


def _common(timing: Timing) -> str | None:
    days = _days(*timing.expression.split()[2:])
    minutes = expression.minutes_of_day(timing.expression)
    if days is None:
        return None
    if len(minutes) <= _TIMES_LISTED and not timing.repeat_seconds:
        return f"{days} at {_listed([_clock(minute * 60) for minute in minutes])}"
    rhythm = _rhythm(minutes, timing.repeat_seconds)
    if rhythm is None or days == "daily":
        return rhythm
    return f"{rhythm} on {days.removeprefix('monthly on ').removeprefix('yearly on ')}"


def _rhythm(minutes: list[int], repeat_seconds: int) -> str | None:
    """None unless the times of day are evenly spaced."""
    if repeat_seconds:
        return _every(repeat_seconds, "second") if len(minutes) == 1440 else None
    first, last, step = minutes[0], minutes[-1], minutes[1] - minutes[0]
    if minutes != list(range(first, last + 1, step)):
        return None
    words = "hourly" if step == 60 else _every(step, "minute") if step % 60 else _every(step // 60, "hour")
    if step * len(minutes) != 1440:
        return f"{words} from {_clock(first * 60)} to {_clock(last * 60)}"
    if not first:
        return words
    return f"{words} at :{first:02}" if step == 60 else f"{words} from {_clock(first * 60)}"


def _days(dates: str, months: str, weekdays: str) -> str | None:
    if dates == months == "*":
        if weekdays == "*":
            return "daily"
        if weekdays in _DAY_SETS:
            return _DAY_SETS[weekdays]
        if len(weekdays) == 3 and weekdays[1] == "-":
            return f"{_DAYS[int(weekdays[0])][:3]} to {_DAYS[int(weekdays[2])][:3]}"
        if not weekdays.replace(",", "").isdigit():
            return None
        names = [_DAYS[int(day)] for day in weekdays.split(",")]
        return f"{names[0]}s" if len(names) == 1 else _listed([name[:3] for name in names])
    if weekdays != "*":
        return None
    if months == "*" and dates == "L":
        return "monthly on the last day"
    if months == "*" and dates.replace(",", "").isdigit():
        return f"monthly on the {_listed([_ordinal(int(date)) for date in dates.split(',')])}"
    return f"yearly on {dates} {_MONTHS[int(months) - 1]}" if dates.isdigit() and months.isdigit() else None


def _rare(timing: Timing) -> str:
    from cron_descriptor import FormatError, Options, get_description  # type: ignore[import-untyped]

    try:
        words = get_description(timing.expression, Options(locale_code="en_US", use_24hour_time_format=True))
        words = words[0].lower() + words[1:]
    except FormatError:
        words = timing.expression
    return f"{_every(timing.repeat_seconds, 'second')}, {words}" if timing.repeat_seconds else words


def _window(window: Window) -> str:
    return f"{'' if window.inside else 'not '}{_clock(window.first)} to {_clock(window.last)}"


def _every(count: int, unit: str) -> str:
    return f"every {unit}" if count == 1 else f"every {count} {unit}s"


def _clock(second: int) -> str:
    return f"{second // 3600:02}:{second // 60 % 60:02}"


def _ordinal(number: int) -> str:
    return f"{number}{'th' if 10 < number < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _listed(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]


def without_middle(name: str, width: int, width_of: Callable[[str], int]) -> str:
    """Long names are command lines, which often differ only at their end."""
    if width_of(name) <= width:
        return name
    start, end = name[:width], name[len(name) - width // 3 :]
    while start and width_of(start + end) >= width:
        start = start[:-1]
    return f"{start}…{end}"
