"""Times and lengths of time, to and from text."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from schedtui_engine.base.errors import BadInput
from schedtui_engine.timing import zones
from schedtui_engine.timing.slots import END_OF_TIME

_UNITS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d{1,9}(?:\.\d{1,3})?) ?(w(?:eeks?)?|d(?:ays?)?|h(?:ours?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) ?"
_LONGEST = 50 * 366 * 86400
_NEAR_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SPOKEN = r"(?:(?P<day>[a-z]{3,9})(?: at)?(?: |$))?(?P<clock>\d\d?:\d\d(?::\d\d)?)?"

# Each view shows an instant in its own way, so functions that word a time take one of these.
When = Callable[[int], str]
WhenIn = Callable[[int, str], str]  # It also takes the zone.


def parse_length(text: str, unit: str = "", *, zero: bool = False) -> float:
    """The seconds in `90s`, `1h30m` or `1d 12h`. A bare number counts in `unit`, if one is given."""
    seconds = _length(text + unit if text.strip().isdigit() else text)
    if seconds is None or not (seconds or zero):
        raise BadInput(f"{text[:60]!r} is not a length of time. Write it as 90s, 30m, 1h30m or 2d, up to 50 years.")
    return seconds


def parse_time(text: str, now: float, zone: str, *, end: bool = False, ahead: bool = False) -> float:
    """ISO 8601, in `zone` unless it has an offset; `now`, `2h ago` or `in 2h`; or `yesterday 02:30`, `monday`, `02:30`.

    A weekday or a time of day means the latest such time, and a bare `2h` is an age. With `ahead`, they look forward.
    A day alone is its first second, or its last if it is the `end` of a range.
    """
    words = " ".join(text.lower().split())
    is_later = words.startswith("in ") or (ahead and not words.endswith(" ago"))
    length = 0 if words == "now" else _length(re.sub("^in | ago$", "", words, count=1))
    if length is not None:
        instant = now + length if is_later else now - length
    elif (found := _instant(words, now, zones.named(zone), end, ahead)) is not None:
        instant = found
    else:
        day, relative = ("tomorrow", "`in 2h`") if ahead else ("yesterday", "an age such as 2h")
        raise BadInput(
            f"{text.strip()[:60]!r} is not a time. Write it as 2026-03-08T02:30, with or without an offset, as 02:30, "
            f"`{day} 02:30` or monday, or as {relative}."
        )
    if not 0 <= instant < END_OF_TIME:
        raise BadInput(f"{text.strip()[:60]!r} is not between 1970 and 2105.")
    return instant


def parse_moment(text: str) -> date:
    """ISO 8601 as a `datetime`, or as a `date` if it has no time. Raises `ValueError`."""
    try:
        return date.fromisoformat(text.strip().upper())
    except ValueError:
        return datetime.fromisoformat(text.strip().upper())


def instant_of(moment: date, zone: str, *, end: bool = False) -> int:
    """A `date` is its first second, or its last if it is the `end` of a range."""
    if isinstance(moment, datetime):
        return zones.instant_of(moment, zone)
    return zones.instant_of(datetime.combine(moment + timedelta(days=end), time()), zone) - end


def local(instant: float, zone: str) -> str:
    """The one style in which people see a date: `2026-03-08 03:00 EDT`, with seconds only where there are any."""
    moment = datetime.fromtimestamp(int(instant), zones.named(zone))
    return moment.strftime("%Y-%m-%d %H:%M:%S %Z" if moment.second else "%Y-%m-%d %H:%M %Z")


def _length(text: str) -> float | None:
    text = text.strip().lower()
    if not re.fullmatch(f"(?:{_PART}){{1,5}}", text, re.ASCII):
        return None
    seconds = sum(float(number) * _UNITS[unit[0]] for number, unit in re.findall(_PART, text))
    return seconds if seconds <= _LONGEST else None


def _with_zone_name(wall: datetime, name: str, zone: ZoneInfo) -> float | None:
    """A time as `local` writes it. The name also tells the two passes of a repeated hour apart."""
    readings = (wall.replace(tzinfo=each, fold=fold) for each in (zone, UTC) for fold in (0, 1))
    return next((each.timestamp() for each in readings if each.tzname() == name and not wall.tzinfo), None)


def _instant(words: str, now: float, zone: ZoneInfo, end: bool, ahead: bool) -> float | None:
    try:
        if words and (spoken := re.fullmatch(_SPOKEN, words, re.ASCII)):
            clock = time(*map(int, spoken["clock"].split(":"))) if spoken["clock"] else None  # type: ignore[arg-type]
            days = _days_called(spoken["day"], datetime.fromtimestamp(int(now), zone).date(), ahead)
            moments = [datetime.combine(day, clock) if clock else day for day in days]
            starts = ((instant_of(each, zone.key), each) for each in moments)
            # The present minute counts as still to come, since typing a command takes time.
            meant = next((each for start, each in starts if (start > now - 60 if ahead else start <= now)), moments[0])
            return instant_of(meant, zone.key, end=end)
        if named := re.fullmatch(r"(.*:\d\d) ([A-Z]{3,5})", words.upper()):
            return _with_zone_name(datetime.fromisoformat(named[1]), named[2], zone)
        written = parse_moment(words)
        return instant_of(written, zone.key, end=end) + getattr(written, "microsecond", 0) / 1e6
    except (ValueError, OverflowError):
        return None


def _days_called(name: str | None, today: date, ahead: bool) -> list[date]:
    """The days that `name` may mean, the nearest first. With no name, any day. Raises `ValueError`."""
    if name in _NEAR_DAYS:
        return [today + timedelta(_NEAR_DAYS[name])]
    week = [today + timedelta(days if ahead else -days) for days in range(8)]
    if found := [day for day in week if _WEEKDAYS[day.weekday()].startswith(name or "")]:
        return found
    raise ValueError(name)


@lru_cache(64)  # Runs that are due together write the same slot many times.
def iso(instant: float) -> str:
    """UTC with `Z`. Milliseconds appear only when there are any."""
    moment = datetime.fromtimestamp(instant, UTC)
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds").replace("+00:00", "Z")


def span(seconds: float) -> str:
    """A length of time in its two largest units: `40s`, `3m`, `1h 35m`, `2d 4h`."""
    whole = round(abs(seconds))
    for size, unit, part, part_unit in ((86400, "d", 3600, "h"), (3600, "h", 60, "m"), (60, "m", 1, "s")):
        if whole >= size:
            rest = whole % size // part
            return f"{whole // size}{unit} {rest}{part_unit}" if rest else f"{whole // size}{unit}"
    return f"{whole}s"
