"""Keeps secrets out of all that is stored, sent or shown: the values that are known, and whatever looks like one."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TypeVar
from urllib.parse import quote, unquote

from msgspec import Struct

from schedtui_engine.text.secret_patterns import Span, find_secrets, is_random, is_secret, may_start_secret

MASK = "***"

V = TypeVar("V")

_USER_PASSWORD = re.compile(r"(://[^\s:/@]*:)[^\s'\"]*@")
_QUERY_PASSWORD = re.compile(r"([?&](?:\w*password|passwd|pwd|token|secret|api_?key)=)[^\s&'\"]+", re.IGNORECASE)

_SHORTEST = 4  # A shorter value would be found all over ordinary text.
_WHOLE_WORD_BELOW = 8  # A shorter value is masked only where it is not part of a longer word.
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
            if is_secret(name, text := str(value)):
                found.update((text.strip(), *(line for line in text.split() if is_random(line))))
            if "://" in text:
                found.update(_passwords_in(text))
        for url in urls:
            if passwords := _passwords_in(url):
                found.update(passwords)
            else:
                found.add(url)
            found.update(filter(is_random, re.split(r"[/:@?&=,]", url)))
        return cls(frozenset(form for value in found if len(value) >= _SHORTEST for form in _as_printed(value)))

    def __or__(self, other: "Secrets") -> "Secrets":
        return Secrets(self.values | other.values) if other.values else self

    def __repr__(self) -> str:
        return f"<{len(self.values)} secrets>"

    def for_names(self) -> "Secrets":
        """The values that no command holds by chance. A task's key must be the same on a host that lacks them."""
        return Secrets(frozenset(filter(is_random, self.values)))

    def mask(self, text: str) -> str:
        spans = self.spans(text)
        return _covered(text, spans, 0, len(text)) if spans else text

    def spans(self, text: str) -> list[Span]:
        """Where the secrets are in `text`, in order. Two that touch are one."""
        found = find_secrets(text)
        for value in self.values:
            start = text.find(value)
            while start >= 0:
                end = start + len(value)
                if len(value) >= _WHOLE_WORD_BELOW or not (
                    text[start - 1 : start].isalpha() or text[end : end + 1].isalpha()
                ):
                    found.append((start, end))
                start = text.find(value, start + 1)
        merged: list[Span] = []
        for start, end in sorted(found):
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged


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
        spans = self._secrets.spans(text)
        stop = len(text) if final else max(self._safe_end(text, spans), start)
        self._context, self._held = _last_line(text[max(stop - _CONTEXT, 0) : stop]), text[stop:]
        return _covered(text, spans, start, stop)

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
        name: MASK if is_secret(name, str(value)) else masked(value) if isinstance(value, str) else value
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
    """An upgrade asks once for each row."""
    return Secrets.of(os.environ).for_names()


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
