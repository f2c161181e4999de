"""Keeps secrets out of all that is stored, sent or shown: the values that are known, and whatever looks like one."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from typing import TypeVar
from urllib.parse import quote, unquote

from msgspec import DecodeError, Struct, json

from schedtui_engine.text.secret_patterns import (
    Span,
    find_secrets,
    is_one_word,
    is_quantity,
    is_random,
    is_secret,
    may_start_secret,
    password_of_login,
)

MASK = "***"

V = TypeVar("V")

_USER_PASSWORD = re.compile(r"(://[^\s:/@]*:)[^\s'\"]*@")
_QUERY_PASSWORD = re.compile(r"([?&](?:\w*password|passwd|pwd|token|secret|api_?key)=)[^\s&'\"]+", re.IGNORECASE)

_SHORTEST = 4  # A shorter value would be found all over ordinary text.
_WHOLE_WORD_BELOW = 8  # A shorter value is masked only where it is not part of a longer word.
# Common words that images and tutorials use as passwords. Masking them in ordinary text would reveal the password.
_STOCK_VALUES = frozenset({"admin", "guest", "mariadb", "mysql", "password", "postgres", "redis", "root", "test"})
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,64}[@-~]|\(B|(?P<unfinished>(?:\[[0-?]{0,64}|\()?\Z))")  # Such as a colour.
_CONTEXT = 1024  # How much of a line a stream remembers, to recognise a pattern that began in an earlier read.
_MOST_HELD = 16_384


class Secrets(Struct, frozen=True):
    """The known values to mask. They travel between our own processes, and are never stored."""

    values: frozenset[str] = frozenset()

    @classmethod
    def of(cls, variables: Mapping[str, object], urls: Iterable[str] = ()) -> "Secrets":
        """The secrets among `variables`, and `urls` with the tokens and passwords in them."""
        found: set[str] = set()
        for name, value in variables.items():
            found.update(_secrets_in(name, str(value)))
        for url in urls:
            if passwords := _passwords_in(url):
                found.update(passwords)
            else:
                found.add(url)
            found.update(filter(is_random, re.split(r"[/:@?&=,]", url)))
        if not found:
            return cls()
        values = (value for value in found - _STOCK_VALUES if len(value) >= _SHORTEST)
        return cls(frozenset(form for value in values for form in _as_printed(value)))

    def __or__(self, other: "Secrets") -> "Secrets":
        return Secrets(self.values | other.values) if other.values else self

    def __repr__(self) -> str:
        return f"<{len(self.values)} secrets>"

    def for_names(self) -> "Secrets":
        """Leaves out values that a command may hold by chance, or its key would differ on a host that lacks them."""
        return Secrets(frozenset(filter(is_random, self.values)))

    def mask(self, text: str) -> str:
        if is_one_word(text) and not (self.values and any(value in text for value in self.values)):
            return text
        shown = _Shown(text)
        spans = self.spans(shown.text)
        return _covered(text, shown.in_original(spans), 0, len(text)) if spans else text

    def spans(self, text: str) -> list[Span]:
        """Where the secrets are in `text`, in order. Two that touch are one."""
        found = find_secrets(text)
        for value in self.values:
            start = text.find(value)
            while start >= 0:
                end = start + len(value)
                if not _is_there_by_chance(value, text[max(start - 1, 0) : start], text[end : end + 1]):
                    found.append((start, end))
                start = text.find(value, start + 1)
        merged: list[Span] = []
        for start, end in sorted(found):
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged


class _Shown:
    """A text as a terminal shows it. A colour code inside a secret, or after its name, must not hide it from us."""

    def __init__(self, original: str) -> None:
        self._original = original
        self.text = _ESCAPE.sub("", original) if "\x1b" in original else original

    @cached_property
    def _shifts(self) -> tuple[list[int], list[int]]:
        """Where each code stood in `text`, and how many characters were taken out before each such place."""
        places, shifts = [], [0]
        for code in _ESCAPE.finditer(self._original):
            if code["unfinished"] is None:
                places.append(code.start() - shifts[-1])
                shifts.append(shifts[-1] + len(code[0]))
        return places, shifts

    def position(self, index: int) -> int:
        """Where this character of `text` is in the original. The end of `text` maps to before any unfinished code."""
        if self.text is self._original:
            return index
        places, shifts = self._shifts
        return index + shifts[bisect_right(places, index)]

    def in_original(self, spans: list[Span]) -> list[Span]:
        return [(self.position(start), self.position(end - 1) + 1) for start, end in spans]


class MaskedStream:
    """Masks text that arrives in pieces. It holds back only an end that may be the start of a secret."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._context = ""  # The part of the current line that has been passed on.
        self._held = ""

    def feed(self, piece: str, final: bool = False) -> str:
        """The text that is now safe to pass on. With `final`, that is all the rest."""
        if not (piece or self._held):
            return ""
        text, start = self._context + self._held + piece, len(self._context)
        shown = _Shown(text)
        spans = self._secrets.spans(shown.text)
        stop = len(text) if final else max(shown.position(self._safe_end(shown.text, spans)), start)
        self._context, self._held = _last_line(text[max(stop - _CONTEXT, 0) : stop]), text[stop:]
        return _covered(text, shown.in_original(spans), start, stop)

    def _safe_end(self, text: str, spans: list[Span]) -> int:
        stop, line = len(text), _last_line(text[-_MOST_HELD:])
        if line and may_start_secret(line):
            stop -= len(line.rpartition(" ")[2])
        for value in self._secrets.values:
            start = text.find(value[0], max(len(text) - len(value), 0), stop)
            while start >= 0 and not value.startswith(text[start:]):
                start = text.find(value[0], start + 1, stop)
            if start >= 0:
                stop = start
        return next((start for start, end in spans if start < stop <= end and stop - start < _MOST_HELD), stop)


def masked(text: str) -> str:
    """`text` without the secrets of this process's environment, and without anything that looks like a secret."""
    return Secrets.of(os.environ).mask(text)


def masked_params(params: Mapping[str, V]) -> dict[str, V | str]:
    """A run's parameters as they may be shown."""
    return {
        name: MASK if _holds_a_secret(name, str(value)) else masked(value) if isinstance(value, str) else value
        for name, value in params.items()
    }


def masked_key(key: str, name: str) -> tuple[str, str]:
    """The key and name that a task has now, given those that were stored when only URLs' passwords were masked."""
    mask = _for_names().mask
    return mask(name) + key[len(name) :] if key.startswith(name) else mask(key), mask(name)


def without_secrets(variables: Mapping[str, str], urls: Iterable[str]) -> dict[str, str]:
    """The variables that another user's task may inherit. `urls` are the settings' own, which variables may fill in."""
    secrets = Secrets.of({}, urls := list(urls))
    filled = "\n".join(url for url in urls if not _passwords_in(url))
    return {
        name: value
        for name, value in variables.items()
        if not (name.startswith("SCHEDTUI_") or is_secret(name, value) or secrets.spans(value))
        and not (len(value) > _SHORTEST and value in filled)
    }


def without_passwords(text: str) -> str:
    """Masks the passwords of URLs and nothing else. Stored keys were made with exactly this rule."""
    if "://" not in text:
        return text
    return _QUERY_PASSWORD.sub(rf"\1{MASK}", _USER_PASSWORD.sub(rf"\1{MASK}@", text))


@cache
def _for_names() -> Secrets:
    """Cached, since an upgrade needs it for each row."""
    return Secrets.of(os.environ).for_names()


def _holds_a_secret(name: str, value: str) -> bool:
    """A value such as that of `MAX_TOKEN=2048` does not count, or every 2048 in any output would be masked."""
    return is_secret(name, value) and not is_quantity(name, value)


@lru_cache(4096)  # The whole environment is asked about for each message.
def _secrets_in(name: str, value: str) -> frozenset[str]:
    """The value if it is a secret, and those parts of it that a program may print alone."""
    found = {value[start:end] for start, end in find_secrets(value)} | set(_passwords_in(value))
    is_whole = _holds_a_secret(name, value)
    if is_whole:
        found |= {value.strip(), password_of_login(value), *filter(is_random, value.split())}
    if value.lstrip().startswith(("{", "[")):
        with suppress(DecodeError, RecursionError, UnicodeError):
            for field, text in _fields(json.decode(value)):
                found |= _secrets_in(name if is_whole and (not field or is_random(text)) else field, text)
    return frozenset(found)


def _fields(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text in a JSON value, with the name that it stands under."""
    if isinstance(value, dict):
        for field, each in value.items():
            yield from _fields(each, field)
    elif isinstance(value, list):
        for each in value:
            yield from _fields(each, name)
    elif isinstance(value, str):
        yield name, value


def _is_there_by_chance(value: str, before: str, after: str) -> bool:
    """Whether a known value is only a part of a longer word or number, given the characters beside it."""
    belongs = str.isalnum if value.isdigit() else str.isalpha
    return len(value) < _WHOLE_WORD_BELOW and (belongs(before) or belongs(after))


def _passwords_in(url: str) -> list[str]:
    found = [each[0][len(each[1]) : -1] for each in _USER_PASSWORD.finditer(url)]
    found += [each[0][len(each[1]) :] for each in _QUERY_PASSWORD.finditer(url)]
    return [*found, *map(unquote, found)]


def _as_printed(value: str) -> set[str]:
    """A value as it is, inside a Python or JSON string, and inside a URL."""
    return {value, repr(value)[1:-1], value.replace('"', r"\""), quote(value, safe="", errors="replace")}


def _last_line(text: str) -> str:
    return text[max(text.rfind("\n"), text.rfind("\r")) + 1 :]


def _covered(text: str, spans: list[Span], start: int, stop: int) -> str:
    """`text[start:stop]`, with a mask in place of each span."""
    pieces = []
    for first, end in spans:
        if end > start and first < stop:
            pieces += [text[start:first], MASK]
            start = end
    return "".join([*pieces, text[start:stop]])
