"""Cron expressions: their fields, and the values and dates that each field matches.

croniter finds the dates that `L`, `W` and `#` mean. It is never given a zone, because it errs when clocks change.
"""

import re
import threading
from calendar import monthrange
from datetime import datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from croniter import croniter

NEVER = "0 0 30 2 *"
EVERY_MINUTE = "* * * * *"
MAX_LENGTH = 1000

MINUTE, HOUR, DATE, MONTH, WEEKDAY, SECOND, YEAR = range(7)

_NAMES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_FIELDS = (
    "minute (0-59)",
    "hour (0-23)",
    "day of the month (1-31)",
    "month (1-12)",
    "day of the week (0-7)",
    "second (0-59)",
    "year (1970-2099)",
)
_BOUNDS = (range(60), range(24), range(1, 32), range(1, 13), range(8), range(60), range(1970, 2100))
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday"
_NUMBERS = {
    position: {short: number for number, name in enumerate(names.split(), first) for short in (name, name[:3])}
    for position, names, first in ((MONTH, _MONTHS, 1), (WEEKDAY, _WEEKDAYS, 0))
}
_LEADING_ZEROS = re.compile("(?<![0-9])0+(?=[0-9])")
_RANGE = re.compile(r"(\*|(?P<first>\d+)(-(?P<last>\d+))?)(/(?P<step>[1-9]\d*))?", re.ASCII)
_SPECIAL = {DATE: r"L|(L|[1-9]|[12][0-9]|3[01])W", WEEKDAY: r"[0-7]L|L[0-7]|[0-7]#[1-5]"}
_croniter_in_use = threading.Lock()  # A croniter is slow to build and keeps its position, so threads share one.


def parse(text: str) -> str:
    """The expression in one spelling: `05` is `5` and `Mon` is `1`. Raises `ValueError` with the cause."""
    return joined(fields_of(text))


def fields_of(text: str) -> tuple[str, ...]:
    """All seven fields, by position. As in supercronic, a sixth is the year, and seven begin with the second."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a cron expression has at most {MAX_LENGTH} characters")
    fields = _NAMES.get(text.strip().lower(), text).split()
    if len(fields) == 5:
        fields += ["0", "*"]
    elif len(fields) == 6 and re.search("[0-9]{4}", fields[-1]):
        fields.insert(SECOND, "0")
    elif len(fields) == 7:
        fields.insert(SECOND, fields.pop(0))
    else:
        # Six fields begin with the second in Spring and end with the year in supercronic, so a guess could be wrong.
        raise ValueError(
            f"{text!r} is not a cron expression: it needs five fields (minute, hour, day, month, weekday), "
            "seven (a second before those, and a year after), or a name such as @daily"
        )
    return tuple(map(parse_field, range(7), fields))


def joined(fields: tuple[str, ...]) -> str:
    """The shortest expression that has these seven fields."""
    five = " ".join(fields[:SECOND])
    return five if fields[SECOND:] == ("0", "*") else f"{fields[SECOND]} {five} {fields[YEAR]}"


@lru_cache(maxsize=4096)
def parse_field(position: int, field: str) -> str:
    """One field in one spelling. Raises `ValueError` with the cause."""
    if len(field) > MAX_LENGTH:
        raise ValueError(f"a cron field has at most {MAX_LENGTH} characters")
    if field == "?" and position in (DATE, WEEKDAY):
        return "*"
    names = _NUMBERS.get(position, {})
    spelled = re.sub("[a-z]{3,}", lambda name: str(names.get(name[0], name[0])), field.lower()) if names else field
    spelled = _LEADING_ZEROS.sub("", spelled).upper()
    try:
        values(position, spelled)
    except ValueError:
        raise ValueError(f"{field!r} is not a valid {_FIELDS[position]}") from None
    return spelled


@lru_cache(maxsize=4096)
def values(position: int, field: str) -> tuple[int, ...]:
    """The numbers that a field matches, in order, apart from its `special_items`. Sunday is 0."""
    special = special_items(position, field)
    return tuple(
        sorted({value for item in field.split(",") if item not in special for value in _range(position, item)})
    )


@lru_cache(maxsize=4096)
def special_items(position: int, field: str) -> tuple[str, ...]:
    """The items with `L`, `W` or `#`, whose date depends on the month."""
    pattern = _SPECIAL.get(position)
    return tuple(item for item in dict.fromkeys(field.split(",")) if pattern and re.fullmatch(pattern, item))


def _range(position: int, item: str) -> list[int]:
    parts, bounds = _RANGE.fullmatch(item), _BOUNDS[position]
    if not parts or any(int(end) not in bounds for end in parts.group("first", "last") if end):
        raise ValueError(item)
    first = int(parts["first"] or bounds[0])
    last = int(parts["last"] or (first if item == parts["first"] else bounds[-1]))
    if last < first and position == YEAR:
        raise ValueError(item)
    cycle = 7 if position == WEEKDAY else len(bounds)
    steps = range(first, last + 1 + (cycle if last < first else 0), int(parts["step"] or 1))
    return [(value - bounds[0]) % cycle + bounds[0] for value in steps]


def is_fixed_time(expression: str) -> bool:
    """Whether Debian's cron would keep it to the wall clock when clocks change."""
    minute, hour, _ = expression.split(" ", 2)
    return not minute.startswith("*") and not hour.startswith("*")


def minutes_of_day(minute: str, hour: str) -> list[int]:
    minutes = values(MINUTE, minute)
    return [each_hour * 60 + each for each_hour in values(HOUR, hour) for each in minutes]


def needs_both(dates: str, weekdays: str) -> bool:
    """Cron runs on a date that matches either field, unless one of them starts with `*`."""
    return dates.startswith("*") or weekdays.startswith("*")


def dates_in(position: int, field: str, year: int, month: int) -> set[int]:
    """The days of this month that a `DATE` or `WEEKDAY` field matches."""
    first_weekday, length = monthrange(year, month)  # Monday is 0 here.
    numbers = values(position, field)
    if position == DATE:
        dates = {date for date in numbers if date <= length}
    else:
        dates = {date for date in range(1, length + 1) if (first_weekday + date) % 7 in numbers}
    for item in special_items(position, field):
        with _croniter_in_use:
            found = _croniter(position, item).get_next(datetime, datetime(year, month, 1) - timedelta(minutes=1))
        if (found.year, found.month) == (year, month):
            dates.add(found.day)
    return dates


@lru_cache(maxsize=256)
def _croniter(position: int, item: str) -> "croniter[datetime]":
    from croniter import croniter  # Few schedules need it, and it is slow to import.

    fields = ["0", "0", "*", "*", "*"]
    fields[position] = re.sub(r"(\d)l", r"l\1", item.lower().replace("lw", "31w"))
    return croniter(" ".join(fields), datetime(1970, 1, 1), ret_type=datetime)
