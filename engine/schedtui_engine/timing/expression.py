"""Crontab's five fields. croniter expands each field and steps dates; it never sees a zone, where it errs."""

import re
import threading
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from croniter import croniter

NEVER = "0 0 30 2 *"
MAX_LENGTH = 1000

_NAMES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_MINUTE, _HOUR, _DATE, _MONTH, _WEEKDAY = range(5)
_FIELDS = ("minute (0-59)", "hour (0-23)", "day of the month (1-31)", "month (1-12)", "day of the week (0-7)")
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday"
_NUMBERS = {
    position: {short: number for number, name in enumerate(names.split(), first) for short in (name, name[:3])}
    for position, names, first in ((_MONTH, _MONTHS, 1), (_WEEKDAY, _WEEKDAYS, 0))
}
_LEADING_ZEROS = re.compile("(?<![0-9])0+(?=[0-9])")
_BOUNDS = (range(60), range(24), range(1, 32), range(1, 13), range(8))
_RANGE = re.compile(r"(\*|(?P<first>\d+)(-(?P<last>\d+))?)(/(?P<step>0*[1-9]\d*))?", re.ASCII)
_SPECIAL = {_DATE: r"l|(l|0?[1-9]|[12][0-9]|3[01])w", _WEEKDAY: r"[0-7]l|l[0-7]|[0-7]#[1-5]"}
_EPOCH = datetime(1970, 1, 1)
_CALENDAR_REPEATS = 41 * 366  # Days: the longest wait for 29 February to fall on a given weekday.


def parse(text: str) -> str:
    """The five fields in one spelling: `05` is `5` and `Mon` is `1`. Raises `ValueError` with the cause."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a cron expression has at most {MAX_LENGTH} characters")
    fields = _NAMES.get(text.strip().lower(), text).split()
    if len(fields) != 5:
        raise ValueError(
            f"{text!r} is not a cron expression: it needs five fields (minute, hour, day, month, weekday) "
            "or a name such as @daily"
        )
    return " ".join(map(parse_field, range(5), fields))


@lru_cache(maxsize=4096)
def parse_field(position: int, field: str) -> str:
    """One of the five fields. Raises `ValueError` with the cause."""
    if len(field) > MAX_LENGTH:
        raise ValueError(f"a cron field has at most {MAX_LENGTH} characters")
    names = _NUMBERS.get(position, {})
    spelled = re.sub("[a-z]{3,}", lambda name: str(names.get(name[0], name[0])), field.lower()) if names else field
    spelled = _LEADING_ZEROS.sub("", spelled).upper()
    try:
        for item in spelled.lower().split(","):
            _item(position, item)
    except ValueError:
        raise ValueError(f"{field!r} is not a valid {_FIELDS[position]}") from None
    return spelled


def is_fixed_time(expression: str) -> bool:
    minute, hour, _ = expression.split(" ", 2)
    return not minute.startswith("*") and not hour.startswith("*")


def minutes_of_day(expression: str) -> list[int]:
    minute, hour, _ = expression.split(" ", 2)
    minutes = _values(_MINUTE, minute, 60)
    return [each_hour * 60 + each for each_hour in _values(_HOUR, hour, 24) for each in minutes]


def next_day(expression: str, day: int) -> int | None:
    """The first matching date from `day` on, both in days since 1970. None if there will never be one."""
    return _next_day(expression.split(" ", 2)[2], day)


def days(expression: str, start: int, stop: int) -> Sequence[int]:
    """The matching dates from `start` to before `stop`."""
    return _days(expression.split(" ", 2)[2], start, stop)


@lru_cache(maxsize=4096)  # Tasks in one zone ask for the same ranges.
def _days(date_fields: str, start: int, stop: int) -> Sequence[int]:
    found = []
    while start < stop and (day := _next_day(date_fields, start)) is not None and day < stop:
        found.append(day)
        start = day + 1
    return found


@lru_cache(maxsize=65536)
def _next_day(date_fields: str, day: int) -> int | None:
    dates, months, weekdays = date_fields.split()
    if dates.startswith("*") or weekdays.startswith("*"):
        return _next_with_both(dates, months, weekdays, day)
    either = (_next_in(_DATE, dates, months, day), _next_in(_WEEKDAY, weekdays, months, day))
    return min((found for found in either if found is not None), default=None)


def _next_with_both(dates: str, months: str, weekdays: str, day: int) -> int | None:
    limit = day + _CALENDAR_REPEATS
    candidate: int | None = day
    while candidate is not None and candidate < limit:
        by_date = _next_in(_DATE, dates, months, candidate)
        if by_date is None or weekdays == "*":
            return by_date
        candidate = _next_in(_WEEKDAY, weekdays, months, by_date)
        if candidate == by_date:
            return candidate
    return None


@lru_cache(maxsize=65536)
def _next_in(position: int, field: str, months: str, day: int) -> int | None:
    from croniter import CroniterBadDateError

    days = []
    for item in _items(position, field):
        stepper = _stepper(_alone(position, item, ",".join(_items(_MONTH, months))))
        try:
            found = stepper(_EPOCH + timedelta(days=day, minutes=-1))
        except CroniterBadDateError:
            continue
        days.append((found - _EPOCH.date()).days)
    return min(days, default=None)


@lru_cache(maxsize=4096)
def _stepper(expression: str) -> "_Stepper":
    return _Stepper(expression)


class _Stepper:
    """A croniter is slow to build and keeps its place, so threads take turns with one."""

    def __init__(self, expression: str) -> None:
        self._cron = _croniter(expression)
        self._turn = threading.Lock()

    def __call__(self, after: datetime) -> date:
        with self._turn:
            found: datetime = self._cron.get_next(datetime, start_time=after)
        return found.date()


@lru_cache(maxsize=4096)
def _values(position: int, field: str, size: int) -> list[int]:
    values = _croniter(_alone(position, ",".join(_items(position, field)))).expanded[position]
    return list(range(size)) if "*" in values else sorted(int(value) for value in values)


@lru_cache(maxsize=4096)
def _items(position: int, field: str) -> tuple[str, ...]:
    """A field's items as croniter wants them. It cannot mix plain items with `#`, `L` or `W`, so those stand apart."""
    items = [_item(position, item) for item in field.lower().split(",")]
    plain = ",".join(item for item, is_plain in items if is_plain)
    special = tuple(item for item, is_plain in items if not is_plain)
    return (plain, *special) if plain else special


@lru_cache(maxsize=4096)
def _item(position: int, item: str) -> tuple[str, bool]:
    """One checked item, and whether it is plain. Loading checks every expression, and must not pay for croniter."""
    if position in _SPECIAL and re.fullmatch(_SPECIAL[position], item):
        return re.sub(r"(\d)l", r"l\1", item.replace("lw", "31w")), False
    parts = _RANGE.fullmatch(item)
    if not parts or any(int(end) not in _BOUNDS[position] for end in parts.group("first", "last") if end):
        raise ValueError(item)
    if parts["first"] is None or ("-" not in item and "/" not in item):
        return item, True
    first, bounds = int(parts["first"]), _BOUNDS[position]
    last = int(parts["last"] or bounds[-1])
    # Ranges are written out: croniter reads `9-9` as every value, and miscounts the steps of one that wraps.
    turn = 7 if position == _WEEKDAY else len(bounds)
    values = range(first, last + 1 + (turn if last < first else 0), int(parts["step"] or 1))
    return ",".join(str((value - bounds[0]) % turn + bounds[0]) for value in values), True


def _alone(position: int, item: str, months: str = "*") -> str:
    fields = ["0", "0", "*", months, "*"]
    fields[position] = item
    return " ".join(fields)


def _croniter(expression: str) -> "croniter[datetime]":
    from croniter import croniter  # An idle tick steps nothing, and need not pay for this import.

    return croniter(expression, _EPOCH, ret_type=datetime)
