"""Checks of what users pass to the chained methods. Each returns the value in the form in which it is kept."""

import os
import re
from collections.abc import Iterable
from datetime import UTC, time, tzinfo
from functools import lru_cache
from itertools import islice
from reprlib import repr as brief
from typing import Any

from msgspec import json

from schedtui_engine.config.settings import RUN_VARIABLES
from schedtui_engine.definition import limits
from schedtui_engine.definition.place import Misuse
from schedtui_engine.timing import zones

PathLike = str | os.PathLike[str]
TimeOfDay = str | int | time

_TIME = re.compile(r"(\d{1,2})(?::(\d\d)(?::(\d\d))?)?\s*([ap]m)?", re.ASCII | re.IGNORECASE)


def text(what: str, value: object, limit: int = limits.TEXT_LENGTH, *, empty: bool = False) -> str:
    if not isinstance(value, str):
        raise Misuse(f"{what} must be a string, not {type(value).__name__}")
    if not (empty or value.strip()):
        raise Misuse(f"{what} is empty")
    if len(value) > limit:
        raise Misuse(f"{what} is longer than the limit of {limit:,} characters")
    if "\0" in value:
        raise Misuse(f"{what} contains a NUL character")
    return str.__str__(value)  # Plain text, also of an enum.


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
    lists = (list, tuple, set, frozenset, range)
    flat = (each for value in values for each in (value if isinstance(value, lists) else [value]))
    if len(found := list(islice(flat, limits.VALUES + 1))) > limits.VALUES:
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


def length(what: str, value: object, unit_seconds: int = 1) -> float:
    most = limits.YEAR_SECONDS // unit_seconds
    if not isinstance(value, int | float) or isinstance(value, bool) or not 0 < value <= most:
        raise Misuse(f"{what} must be a number above 0 and at most {most:,}, not {brief(value)}")
    return float(value)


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
    name = text("the name of a time zone", "UTC" if value is UTC else getattr(value, "key", value), 100)
    try:
        zones.named(name)
    except ValueError as error:
        raise Misuse(error) from None
    return name


def url(value: object) -> str:
    address = text("a ping URL", value)
    if not re.fullmatch(r"https?://[^\s/]+\S*", address, re.IGNORECASE):
        raise Misuse("a ping URL must start with http:// or https:// and have no spaces")  # The URL is a secret.
    return address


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
        if name in RUN_VARIABLES:
            raise Misuse(f"{name} is set by the scheduler for each run")
    return {name: word(f"the variable {name}", value) for name, value in values.items()}


def context(values: dict[str, Any]) -> dict[str, Any]:
    """Only what comes back from JSON as it went in, since other processes read it from there."""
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
