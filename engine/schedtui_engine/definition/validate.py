"""Checks of what users pass to the chained methods. Each returns the value in the form in which it is kept."""

import math
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from itertools import islice
from reprlib import repr as brief
from typing import Any, Literal, TypedDict

from msgspec import json

from schedtui_engine.base.errors import BadInput
from schedtui_engine.config.settings import is_run_variable
from schedtui_engine.definition import limits
from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.model import params
from schedtui_engine.model.task import Deadline, Param
from schedtui_engine.text.masking import without_passwords
from schedtui_engine.text.sanitising import encodable
from schedtui_engine.text.secret_patterns import is_secret
from schedtui_engine.timing import expression, zones
from schedtui_engine.timing.calendars import Interval
from schedtui_engine.timing.expression import WEEKDAY
from schedtui_engine.timing.moments import parse_length, parse_moment

PathLike = str | os.PathLike[str]
TimeOfDay = str | int | time
Length = float | timedelta | str
Moment = str | date

UNIT_SECONDS = {"weeks": 604800, "days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}

_TIME = re.compile(r"(\d{1,2})(?::(\d\d?)(?::(\d\d?))?)?\s*([ap]m)?", re.ASCII | re.IGNORECASE)
_PARAM_TYPES: dict[type, Literal["str", "int", "float", "bool", "date"]] = {
    bool: "bool",  # Before `int`, of which it is a subclass.
    int: "int",
    float: "float",
    str: "str",
    date: "date",
}
_INTERVAL_YEARS = 50
_LISTS = (list, tuple, set, frozenset, range)


class Units(TypedDict, total=False):
    """A length that is given by the names of its units, as in `timeout(hours=1, minutes=30)`."""

    seconds: Length
    minutes: Length
    hours: Length
    days: Length
    weeks: Length


def text(what: str, value: object, limit: int = limits.TEXT_LENGTH, *, empty: bool = False) -> str:
    if type(value) is not str:
        if not isinstance(value, str):
            raise Misuse(f"{what} must be a string, not {type(value).__name__}")
        value = str.__str__(value)  # Plain text, also of an enum.
    if not (empty or value.strip()):
        raise Misuse(f"{what} is empty")
    if len(value) > limit:
        raise Misuse(f"{what} is longer than the limit of {limit:,} characters")
    if "\0" in value:
        raise Misuse(f"{what} contains a NUL character")
    return value


def word(what: str, value: object) -> str:
    """A string, number or path, as a program receives it."""
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        value = str(value)
    return text(what, value, empty=True)


def path(what: str, value: object) -> str:
    return text(what, os.fspath(value) if isinstance(value, os.PathLike) else value)


def flattened(values: Iterable[object]) -> list[object]:
    """Lets a method take `(a, b)` and `([a, b])` alike."""
    found: list[object] = []
    for value in values:
        found += islice(value, limits.VALUES + 1) if isinstance(value, _LISTS) else (value,)
        if len(found) > limits.VALUES:
            raise Misuse(f"a method takes at most {limits.VALUES:,} values")
    return found


def names(what: str, values: Iterable[object]) -> tuple[str, ...]:
    found = {text(what, value, limits.NAME_LENGTH) for value in flattened(values)}
    if not found:
        raise Misuse(f"{what} is missing")
    return tuple(sorted(found))


def whole(what: str, value: object, least: int, most: int) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or not least <= value <= most:
        raise Misuse(f"{what} must be a whole number from {least} to {most:,}, not {brief(value)}")
    return int(value)


def number(what: str, value: object, least: float, most: float) -> float:
    if not isinstance(value, int | float) or isinstance(value, bool) or not least <= value <= most:
        raise Misuse(f"{what} must be a number from {least} to {most:,}, not {brief(value)}")
    return float(value)


def length(
    what: str, value: object, unit_seconds: int = 1, *, zero: bool = False, most_seconds: int = limits.YEAR_SECONDS
) -> float:
    """A timedelta, a text such as `30m`, or a number of units, as a number of units."""
    most = most_seconds // unit_seconds
    if isinstance(value, str):
        with suppress(BadInput):
            value = timedelta(seconds=parse_length(value, zero=zero))
    units = value.total_seconds() / unit_seconds if isinstance(value, timedelta) else value
    if not isinstance(units, int | float) or isinstance(units, bool) or not 0 <= units <= most or not (units or zero):
        least = "from 0 to" if zero else "above 0 and at most"
        raise Misuse(f"{what} must be a number {least} {most:,}, or a timedelta, or like '30m', not {brief(value)}")
    return float(units)


def one_length(method: str, value: object, units: Units, default: object = None) -> object:
    """The length that a method was given, either as its argument or in units by name."""
    if not units:
        return default if value is None else value
    if value is not None:
        raise Misuse(f"{method}() takes a length or units by name, not both")
    seconds = 0.0
    for name, count in units.items():
        if not (size := UNIT_SECONDS.get(name)):
            raise Misuse(f"{method}() takes the units {', '.join(UNIT_SECONDS)}, not {name}")
        seconds += length(f"{method}'s {name}", count, size, zero=True) * size
    return timedelta(0, seconds)


def interval(seconds: object, minutes: object, hours: object, days: object, weeks: object, months: object) -> Interval:
    """The arguments of `every`."""
    longest = _INTERVAL_YEARS * limits.YEAR_SECONDS
    given = {"seconds": (seconds, 1), "minutes": (minutes, 60), "hours": (hours, 3600)}
    elapsed = sum(
        length(f"every's {name}", value, size, zero=True, most_seconds=longest) * size
        for name, (value, size) in given.items()
        if value is not None
    )
    days, weeks, months = (
        0 if value is None else whole(f"every's {name}", value, 0, _INTERVAL_YEARS * per_year)
        for name, value, per_year in (("days", days, 366), ("weeks", weeks, 53), ("months", months, 12))
    )
    if not (elapsed or days or weeks or months):
        raise Misuse("every() needs an interval above zero, such as every(minutes=45)")
    if elapsed and (days or weeks or months):
        raise Misuse(
            "every() cannot mix elapsed time (seconds, minutes, hours) with the calendar's days, weeks or months; "
            "write every(hours=36), or choose the time of day with at()"
        )
    if months and (days or weeks):
        raise Misuse("every() cannot mix months with days or weeks; choose the day with starting() or days_of_month()")
    if months:
        return Interval(months, "month")
    if not elapsed:
        return Interval(days + 7 * weeks, "day") if days else Interval(weeks, "week")
    if not math.isclose(elapsed, round(elapsed)):
        raise Misuse(f"every() takes a whole number of seconds, not {elapsed:g}")
    return Interval(round(elapsed), "second")


def moment(method: str, value: object) -> date:
    """A date, a datetime with no zone, or one in UTC."""
    try:
        found = parse_moment(value) if isinstance(value, str) else value
    except ValueError:
        found = None
    if not isinstance(found, date):
        raise Misuse(f"{method}() takes a date, a datetime or text such as '2030-12-25T09:00', not {brief(value)}")
    if not 1970 <= found.year <= 2105:
        raise Misuse(f"{method}() takes a moment from 1970 to 2105, not {found}")
    if not isinstance(found, datetime):
        return found
    if found.utcoffset() is not None:
        found = found.astimezone(UTC)
    return datetime.combine(found.date(), found.timetz()).replace(microsecond=0, fold=0)


def weekend(days: object) -> tuple[int, ...] | None:
    """Weekdays as `days` takes them, or none at all."""
    if days is None:
        return None
    try:
        written = ",".join(map(str, flattened([days])))
        field = written and expression.parse_field(WEEKDAY, written)
    except ValueError as error:
        raise Misuse(f"weekend= takes weekdays such as ('fri', 'sat'): {error}") from None
    found = expression.values(WEEKDAY, field) if field else ()
    if len(found) == 7 or expression.special_items(WEEKDAY, field):
        raise Misuse("weekend= takes the weekdays that are off in every week, and must leave a business day")
    return found


def deadline(value: object) -> Deadline:
    """The argument of `done_by`: a time of day, or a length."""
    if isinstance(value, time) or (isinstance(value, str) and _TIME.fullmatch(value.strip())):
        return Deadline(second_of_day(value), is_time_of_day=True)
    return Deadline(math.ceil(length("done_by() takes a time such as '06:00', or a length, whose seconds", value)))


def param(name: str, declared: object) -> Param:
    """One argument of `params`: a type, a default value, or a tuple of choices."""
    if not (name.isascii() and name.isidentifier() and len(name) <= 100):
        raise Misuse(f"{brief(name)} is not a param's name; use letters, digits and _")
    if isinstance(declared, type) and declared in _PARAM_TYPES:
        return Param(name, _PARAM_TYPES[declared])
    samples = declared if isinstance(declared, tuple) else (declared,)
    kinds = {next((word for kind, word in _PARAM_TYPES.items() if isinstance(each, kind)), None) for each in samples}
    kind = "float" if kinds == {"int", "float"} else kinds.pop() if len(kinds) == 1 else None
    if kind is None:
        raise Misuse(
            f"the param {name} must be a type (str, int, float, bool or date), a default value of one, "
            f"or a tuple of choices of one, not {brief(declared)}"
        )
    try:
        values = tuple(dict.fromkeys(params.convert(Param(name, kind), each) for each in samples))
    except BadInput as error:
        raise Misuse(f"the param {str(error).rstrip('.')}") from None
    if kind == "str" and not isinstance(declared, tuple) and is_secret(name, str(values[0])):
        raise Misuse(
            f"the default of the param {name} looks like a secret, and would be stored with the task; "
            f"pass it with env(), or write {name}=str to ask for it at each run"
        )
    return Param(name, kind, choices=values) if isinstance(declared, tuple) else Param(name, kind, values[0])


def flag(what: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise Misuse(f"{what} must be True or False, not {brief(value)}")
    return value


def second_of_day(value: object) -> int:
    if isinstance(value, time) and value.tzinfo:
        raise Misuse("give the time without a zone, and the zone to timezone()")
    second = _second_of_day(str(value)) if isinstance(value, str | int | time) else None
    if second is None:
        raise Misuse(f"{brief(value)} is not a time of day; write it like '13:05' or '1pm'")
    return second


@lru_cache(maxsize=4096)
def _second_of_day(written: str) -> int | None:
    if not (parts := _TIME.fullmatch(written.strip())):
        return None
    hour, minute, second = (int(part or 0) for part in parts.group(1, 2, 3))
    if half := parts[4]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if half.lower() == "pm" else 0)
    return hour * 3600 + minute * 60 + second if hour < 24 and minute < 60 and second < 60 else None


def zone(value: str | tzinfo) -> str:
    name = value if type(value) is str else "UTC" if value is UTC else getattr(value, "key", value)
    return _zone(name if type(name) is str else text("the name of a time zone", name, 100))


@lru_cache(maxsize=1024)
def _zone(name: str) -> str:
    text("the name of a time zone", name, 100)
    try:
        zones.named(name)
    except ValueError as error:
        raise Misuse(error) from None
    return name


def url(value: object) -> str:
    address = text("a ping URL", value)
    if not re.fullmatch(r"https?://[^\s/]+\S*", address, re.IGNORECASE):
        raise Misuse("a ping URL must start with http:// or https:// and have no spaces")  # Not quoted: a secret.
    return address


def labels(what: str, values: Iterable[object]) -> tuple[str, ...]:
    """Names that are stored and shown, in the order given."""
    found = [text(what, value, limits.NAME_LENGTH).strip() for value in flattened(values)]
    if not found:
        raise Misuse(f"{what} is missing")
    return tuple(without_passwords(encodable(each)) for each in found)


def alert_urls(values: object) -> list[str]:
    """One string may hold several, as the `alerts` setting does."""
    urls = [url for value in flattened([values]) for url in text("an alert URL", value).split()]
    if not urls or not all(re.match(r"[a-z][\w+.-]*://", url, re.IGNORECASE) for url in urls):
        raise Misuse("alert(to=...) takes Apprise URLs, such as slack://... or mailto://...")  # Not quoted: a secret.
    return urls


def addresses(values: Iterable[object]) -> tuple[str, ...]:
    found = names("a mail address", values)
    for address in found:
        if not re.fullmatch(r"[^\s,<>@-][^\s,<>@]*(@[^\s,<>@]+)?", address):
            raise Misuse(f"{address!r} is not a mail address")
    return found


def variables(values: dict[str, object]) -> dict[str, str]:
    for name in values:
        if "=" in text("a variable's name", name):
            raise Misuse(f"{name!r} is not a variable's name")
        if is_run_variable(name):
            raise Misuse(f"{name} is set by the scheduler for each run")
    return {name: word(f"the variable {name}", value) for name, value in values.items()}


def context(values: dict[str, Any]) -> dict[str, Any]:
    """Refuses a value that JSON would change, since programs get the context as JSON."""
    for name, value in values.items():
        try:
            faithful = json.decode(json.encode(value)) == _with_lists(value)
        except (TypeError, ValueError, RecursionError):
            faithful = False
        if not faithful:
            raise Misuse(f"the context value {name} must be JSON: text, numbers, booleans, None, lists and dicts")
    encoded = json.encode(values)
    if len(encoded) > limits.TEXT_LENGTH // 2:
        raise Misuse(f"the context is larger than the limit of {limits.TEXT_LENGTH // 2:,} bytes")
    return json.decode(encoded, type=dict[str, Any])


def _with_lists(value: object) -> object:
    if isinstance(value, dict):
        return {key: _with_lists(each) for key, each in value.items()}
    return [_with_lists(each) for each in value] if isinstance(value, list | tuple) else value
