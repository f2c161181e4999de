"""Time zones: their offsets from UTC, and the instants at which those change."""

import os
import zoneinfo
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import compress
from operator import ne
from pathlib import Path
from zoneinfo import ZoneInfo

import tzdata  # type: ignore[import-untyped]

LOCALTIME = Path("/etc/localtime")

_WEEK = 7 * 86400
_BLOCK = 52 * _WEEK
# One instant in each winter and summer from 2005 to 2019, on which all recent editions of the zone database agree.
_SETTLED = range(1_105_000_000, 1_570_000_000, 26 * _WEEK)


@lru_cache(maxsize=1024)  # zoneinfo keeps only eight zones, and reads the others from disk again.
def named(zone: str) -> ZoneInfo:
    """Raises `ValueError` for a name that is no zone."""
    try:
        return _from_tzdata(zone) if _is_overwritten(zone) else ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{zone!r} is not a time zone; use a name such as 'Europe/London'") from None


@lru_cache(maxsize=16)
def agrees_with_localtime(zone: ZoneInfo) -> bool:
    """Whether the machine's own zone file holds this zone."""
    with LOCALTIME.open("rb") as file:
        pair = zone, ZoneInfo.from_file(file)
    return all(len({datetime.fromtimestamp(instant, each).utcoffset() for each in pair}) == 1 for instant in _SETTLED)


def _is_overwritten(zone: str) -> bool:
    """Whether another zone was mounted or copied over /etc/localtime, and so over this zone's file behind that link."""
    for folder in zoneinfo.TZPATH:
        with suppress(OSError):
            if os.path.samefile(f"{folder}/{zone}", LOCALTIME):  # noqa: PTH121  # pathlib is slow for each zone.
                with Path(tzdata.__file__).with_name("zoneinfo").joinpath(zone).open("rb") as file:
                    return not agrees_with_localtime(ZoneInfo.from_file(file))
    return False


def _from_tzdata(zone: str) -> ZoneInfo:
    """Loads it from the `tzdata` package. `ZoneInfo.from_file` would give a zone that cannot be pickled."""
    folders = zoneinfo.TZPATH
    zoneinfo.reset_tzpath(())
    try:
        ZoneInfo.clear_cache(only_keys=[zone])
        return ZoneInfo(zone)
    finally:
        zoneinfo.reset_tzpath(folders)


@lru_cache(maxsize=4096)  # A plan asks about one instant for each of its tasks.
def offset_at(zone: str, instant: int) -> int:
    offset = datetime.fromtimestamp(instant, named(zone)).utcoffset()
    return int(offset.total_seconds()) if offset else 0


@lru_cache(maxsize=4096)
def steady_offset(zone: str, start: int) -> tuple[int, int]:
    """The offset at `start`, and an instant up to which it lasts. That has passed if it changed in the day before."""
    stop = start + 5 * _WEEK
    return offset_at(zone, start), next((change[0] for change in changes(zone, start - 86400, stop)), stop)


def instant_of(moment: datetime, zone: str) -> int:
    """A moment with no offset is in `zone`. A repeated time means its first pass, and a skipped one the gap's end."""
    if moment.tzinfo:
        return int(moment.timestamp())
    late, early = (int(moment.replace(tzinfo=named(zone), fold=fold).timestamp()) for fold in (0, 1))
    if early < late:
        return _first_with(zone, offset_at(zone, late), range(early, late + 1))
    return late


def changes(zone: str, start: int, stop: int) -> Iterator[tuple[int, int, int]]:
    """Each (instant, offset before, offset after) with `start <= instant < stop`."""
    for block in range((start - 1) // _BLOCK, stop // _BLOCK + 1):
        for change in _changes_in(zone, block):
            if start <= change[0] < stop:
                yield change


@lru_cache(maxsize=4096)
def _changes_in(zone: str, block: int) -> tuple[tuple[int, int, int], ...]:
    # zoneinfo does not list transitions. No zone has changed twice within a week since 2000.
    rules, weeks = named(zone), range(block * _BLOCK, (block + 1) * _BLOCK + 1, _WEEK)
    offsets = [datetime.fromtimestamp(week, rules).utcoffset() for week in weeks]
    found = []
    for week in compress(weeks, map(ne, offsets, offsets[1:])):
        before, after = offset_at(zone, week), offset_at(zone, week + _WEEK)
        found.append((_first_with(zone, after, range(week, week + _WEEK + 1)), before, after))
    return tuple(found)


def _first_with(zone: str, offset: int, instants: range) -> int:
    return instants[bisect_left(instants, True, key=lambda instant: offset_at(zone, instant) == offset)]
