"""Times and lengths of time, to and from text."""

import re
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from schedtui_engine.base.errors import BadInput
from schedtui_engine.timing import zones
from schedtui_engine.timing.slots import END_OF_TIME

_UNITS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d{1,9}(?:\.\d{1,3})?) ?([wdhms]) ?"
_LONGEST = 50 * 366 * 86400


def parse_length(text: str, unit: str = "", *, zero: bool = False) -> float:
    """The seconds in `90s`, `1h30m` or `1d 12h`. A bare number counts in `unit`, if one is given."""
    seconds = _length(text + unit if text.strip().isdigit() else text)
    if seconds is None or not (seconds or zero):
        raise BadInput(f"{text[:60]!r} is not a length of time. Write it as 90s, 30m, 1h30m or 2d, up to 50 years.")
    return seconds


def parse_time(text: str, now: float, zone: str = "UTC", *, end: bool = False) -> float:
    """ISO 8601, in `zone` unless it has an offset; an age such as `2h`; `now`; or `02:30`, the latest such time.

    A date alone is its first second, or its last if it is the `end` of a range.
    """
    text = text.strip()
    if text.lower() == "now":
        return now
    age = _length(text.lower().removesuffix(" ago"))
    instant = now - age if age is not None else _instant(text, now, zones.named(zone), end)
    if instant is None:
        raise BadInput(
            f"{text[:60]!r} is not a time. Write it as 2026-03-08T02:30, with or without an offset, "
            "as 02:30 for the latest such time, or as an age such as 2h."
        )
    if not 0 <= instant < END_OF_TIME:
        raise BadInput(f"{text[:60]!r} is not between 1970 and 2105.")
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
    """For a sentence: `2026-03-08 03:00 EDT`, with seconds only where there are any."""
    moment = datetime.fromtimestamp(int(instant), zones.named(zone))
    return moment.strftime("%Y-%m-%d %H:%M:%S %Z" if moment.second else "%Y-%m-%d %H:%M %Z")


def _length(text: str) -> float | None:
    text = text.strip().lower()
    if not re.fullmatch(f"(?:{_PART}){{1,5}}", text, re.ASCII):
        return None
    seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
    return seconds if seconds <= _LONGEST else None


def _with_zone_name(wall: datetime, name: str, zone: ZoneInfo) -> float | None:
    """A time as `local` writes it. The name also tells the two passes of a repeated hour apart."""
    readings = (wall.replace(tzinfo=each, fold=fold) for each in (zone, UTC) for fold in (0, 1))
    return next((each.timestamp() for each in readings if each.tzname() == name and not wall.tzinfo), None)


def _instant(text: str, now: float, zone: ZoneInfo, end: bool) -> float | None:
    try:
        if clock_time := re.fullmatch(r"(\d\d?):(\d\d)", text, re.ASCII):
            today = datetime.fromtimestamp(int(now), zone)
            moment = today.replace(hour=int(clock_time[1]), minute=int(clock_time[2]), second=0, fold=0)
            if moment.timestamp() > now:
                moment = datetime.combine(datetime.fromordinal(moment.toordinal() - 1), moment.timetz())
        elif named := re.fullmatch(r"(.*:\d\d) ([A-Z]{3,5})", text.upper()):
            return _with_zone_name(datetime.fromisoformat(named[1]), named[2], zone)
        else:
            written = parse_moment(text)
            return instant_of(written, zone.key, end=end) + getattr(written, "microsecond", 0) / 1e6
        return zones.instant_of(moment.replace(tzinfo=None), zone.key)
    except (ValueError, OverflowError):
        return None


@lru_cache(64)  # Each run of a crowd has its slot written several times.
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
