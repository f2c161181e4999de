"""The words of a `# schedtui:` comment, as calls on a task."""

import re
import shlex
from collections.abc import Callable
from datetime import timedelta
from itertools import chain
from typing import Any

from msgspec import Struct

from schedtui_engine.base.errors import BadInput
from schedtui_engine.definition import validate
from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.timing.moments import parse_length

_COMMENT = re.compile(r"#+\s*schedtui\s*:(.*)", re.IGNORECASE)


class Call(Struct, frozen=True):
    """One chained call. Loading makes it, and `import-crontab` prints it."""

    method: str
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = {}
    is_local: bool = False  # It depends on the user who runs it, so `import-crontab` leaves it out.

    def on(self, target: Any) -> Any:
        return getattr(target, self.method)(*self.args, **self.kwargs)


def _tidy(number: float) -> float:
    return int(number) if number % 1 == 0 else number


def _seconds(text: str, unit: str = "s", *, zero: bool = False) -> float:
    try:
        return _tidy(parse_length(text, unit, zero=zero))
    except BadInput as error:
        raise Misuse(error) from None


def _minutes(text: str) -> float:
    return _tidy(_seconds(text, "m") / 60)


def _number(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,8}(\.[0-9]{1,8})?", text):
        raise Misuse(f"{text!r} is not a number")
    return _tidy(float(text))


def _with_list(method: str) -> Callable[[str], Call]:
    return lambda value: Call(method, tuple(each.strip() for each in value.split(",")))


def _with_text(method: str) -> Callable[[str], Call]:
    return lambda value: Call(method, (value,))


def _replay(**limits: object) -> Call:
    return Call("replay_on_catchup", (), limits)


def _retry(**limits: object) -> Call:
    return Call("retry", (), limits)


def _every(value: str) -> Call:
    seconds = _seconds(value, "")
    unit = next((unit for unit, size in validate.UNIT_SECONDS.items() if seconds % size == 0), "seconds")
    return Call("every", (), {unit: _tidy(seconds / validate.UNIT_SECONDS[unit])})


def _uses(value: str) -> Call:
    if limited := re.fullmatch(r"(.+):([0-9]+)", value):
        return Call("uses", (limited[1],), {"limit": _number(limited[2])})
    return Call("uses", (value,))


def _done_by(value: str) -> Call:
    is_length = re.search(r"\d ?[wdhms]$", value, re.IGNORECASE)
    if value.isdigit():
        raise Misuse(f"done-by={value} could be a time or a length; write it like 07:00 or 2h")
    return Call("done_by", (timedelta(seconds=_seconds(value)) if is_length else value,))


_ALONE = {
    "replay": _replay(),
    "latest-only": _replay(latest_only=True),
    "in-order": _replay(in_order=True),
    "retry": _retry(),
    "no-overlap": Call("without_overlapping"),
    "every-server": Call("on_every_server"),
    "pipefail": Call("pipefail"),
    "no-pipefail": Call("pipefail", (False,)),
    "by-hand": Call("by_hand"),
    "roll-forward": Call("roll_forward"),
    "roll-back": Call("roll_back"),
}
_WITH_VALUE: dict[str, Callable[[str], Call]] = {
    "name": _with_text("name"),
    "description": _with_text("description"),
    "tag": _with_list("tag"),
    "renamed-from": _with_text("renamed_from"),
    "every": _every,
    "also": _with_text("also"),
    "starting": _with_text("starting"),
    "until": _with_text("until"),
    "cwd": _with_text("cwd"),
    "timeout": lambda value: Call("timeout", (), {"seconds": _seconds(value)}),
    "warn-after": lambda value: Call("warn_after", (), {"minutes": _minutes(value)}),
    "done-by": _done_by,
    "jitter": lambda value: Call("jitter", (), {"seconds": _seconds(value, zero=True)}),
    "no-overlap": lambda value: Call("without_overlapping", (), {"minutes": _minutes(value)}),
    "needs": _with_list("needs"),
    "uses": _uses,
    "max-attempts": lambda value: _replay(max_attempts=_number(value)),
    "max-occurrences": lambda value: _replay(max_occurrences=_number(value)),
    "within": lambda value: _replay(within=timedelta(seconds=_seconds(value))),
    "retry": lambda value: _retry(attempts=_number(value)),
    "retry-wait": lambda value: _retry(wait=_seconds(value, zero=True)),
    "retry-factor": lambda value: _retry(factor=_number(value)),
    "retry-max-wait": lambda value: _retry(max_wait=_seconds(value, zero=True)),
    "alert-after": lambda value: Call("alert", (), {"after": _number(value)}),
    "alert-to": lambda value: Call("alert", (), {"to": value}),
    "host": _with_list("on_host"),
    "environment": _with_list("environments"),
    "healthcheck": _with_text("healthcheck"),
}
_REPEATABLE = ("tag", "needs", "uses", "renamed_from", "also")
_BUILT_FROM_SEVERAL = ("replay_on_catchup", "retry", "alert")

_FOR_EACH_TIMING = ("starting", "until", "roll_forward", "roll_back")

REPLACE_TIMING = ("every", "by_hand")


def words_of(line: str) -> list[str] | None:
    """Returns None unless the line is a schedtui comment."""
    if not (comment := _COMMENT.fullmatch(line)):
        return None
    lexer = shlex.shlex(validate.text("the comment", comment[1], 10_000, empty=True), posix=True)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\N{NO-BREAK SPACE}", True, ""
    try:
        words = list(lexer)
    except ValueError:
        raise Misuse("this schedtui comment has a quote that is never closed") from None
    if any(re.search(r"=[“”„‘’«]", word) for word in words):
        raise Misuse("this schedtui comment has a curly quote; write a straight one")
    return words


def with_words(calls: list[Call], words: list[str]) -> list[Call]:
    """The calls so far, and those that these words add."""
    calls = list(calls)
    for word in words:
        call = _call_of(word)
        index = next((index for index, each in enumerate(calls) if each.method == call.method), None)
        if index is None or call.method in _REPEATABLE:
            calls.append(call)
        elif call.method in _BUILT_FROM_SEVERAL and call.kwargs.keys().isdisjoint(calls[index].kwargs):
            calls[index] = Call(call.method, (), calls[index].kwargs | call.kwargs)
        else:
            raise Misuse(f"{word.partition('=')[0]} is given twice")
    return calls


def chained(calls: list[Call]) -> list[Call]:
    """Moves each `also` to the end, and repeats the calls that shape a timing after it, since words have no order."""
    repeated = [call for call in calls if call.method in _FOR_EACH_TIMING]
    further = ([Call("also"), Call("cron", call.args), *repeated] for call in calls if call.method == "also")
    return [*(call for call in calls if call.method != "also"), *chain.from_iterable(further)]


def _call_of(word: str) -> Call:
    written, equals, value = word.partition("=")
    option = written.lower().replace("_", "-")
    if option not in (_WITH_VALUE if equals else _ALONE):
        known = ", ".join([*_ALONE, *(f"{name}=" for name in ("format", *_WITH_VALUE))])
        shown = "a URL" if "://" in written else repr(written + equals)
        raise Misuse(f"{shown} is not a word of a schedtui comment; these are: {known}")
    return _WITH_VALUE[option](value) if equals else _ALONE[option]
