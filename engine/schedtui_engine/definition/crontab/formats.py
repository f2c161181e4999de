"""The kinds of crontab, and how a file's kind is known."""

import re
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from schedtui_engine.definition.builder import Builder
from schedtui_engine.definition.call_site import Misuse, Place
from schedtui_engine.definition.crontab import options, times
from schedtui_engine.definition.crontab.options import Call

_FORMAT_WORD = re.compile(r"format=(.*)", re.IGNORECASE)


class Dialect(StrEnum):
    CRON = "cron"  # A user's crontab, under Debian's cron or cronie.
    SYSTEM = "system"  # The same, with a user column.
    SUPERCRONIC = "supercronic"


class Header(Struct, frozen=True):
    """What holds for a whole file."""

    format: Dialect
    declared_at: Place | None = None  # The comment that says `format=`.
    detected_at: Place | None = None  # Otherwise, the first line that only supercronic accepts.
    calls: Sequence[Call] = ()  # From the comment's other words. They apply to every line.
    overlapping: bool = False  # Supercronic's flag of that name.


def header_of(path: Path, texts: Sequence[tuple[Place, str]], system: bool) -> Header:
    declared = None
    for place, text in texts:
        try:
            words = options.words_of(text) if text[0] == "#" else None
            if words and any(map(_FORMAT_WORD.fullmatch, words)):
                if declared:
                    raise Misuse(f"the format is already given at {declared.declared_at}")
                declared = _declared(place, words, system)
        except Misuse as error:
            raise place.error(error) from None
    if declared:
        return declared
    if not system and (at := next((place for place, text in texts if times.needs_supercronic(text)), None)):
        return Header(Dialect.SUPERCRONIC, detected_at=at)
    return Header(Dialect.SYSTEM if system or _is_where_system_crontabs_are(path) else Dialect.CRON)


def _declared(place: Place, words: list[str], system: bool) -> Header:
    names = [found[1].lower() for word in words if (found := _FORMAT_WORD.fullmatch(word))]
    if len(names) > 1 or names[0] not in tuple(Dialect):
        raise Misuse(f"format= is one of {', '.join(Dialect)}")
    if system and names[0] != Dialect.SYSTEM:
        raise Misuse(f"this file says format={names[0]}, but it is read as a system crontab")
    others = [word for word in words if not _FORMAT_WORD.fullmatch(word)]
    calls = options.with_words([], [word for word in others if word.lower() != "overlapping"])
    trial = Builder(place)
    for call in calls:
        if not hasattr(trial, call.method) or call.method in options.REPLACE_TIMING:
            word = call.method.replace("_", "-")
            raise Misuse(f"the words beside format= apply to every line, so {word} needs a comment of its own")
        call.on(trial)
    return Header(Dialect(names[0]), place, calls=calls, overlapping="overlapping" in map(str.lower, others))


def _is_where_system_crontabs_are(path: Path) -> bool:
    real = path.resolve()
    return "cron.d" in (path.parent.name, real.parent.name) or real == Path("/etc/crontab").resolve()
