"""The words of a `# schedtui:` comment, as calls on the task of the line below."""

import re
import shlex
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from msgspec import Struct

from schedtui_engine.definition.place import Misuse


class Call(Struct, frozen=True):
    """One chained call. Loading makes it, and `import-crontab` prints it."""

    method: str
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = {}

    def on(self, target: Any) -> Any:
        return getattr(target, self.method)(*self.args, **self.kwargs)


_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _seconds(text: str, unit: str = "s") -> int:
    if not (parts := re.fullmatch(r"([0-9]{1,8})([smhd]?)", text.lower())):
        raise Misuse(f"{text!r} is not a length of time; write it like 90s, 10m or 2h")
    return int(parts[1]) * _UNITS[parts[2] or unit]


def _minutes(text: str) -> float:
    seconds = _seconds(text, "m")
    return seconds / 60 if seconds % 60 else seconds // 60


def _count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,8}", text):
        raise Misuse(f"{text!r} is not a whole number")
    return int(text)


def _replay(**limits: object) -> Call:
    return Call("replay_on_catchup", (), limits)


_ALONE = {
    "replay": _replay(),
    "latest-only": _replay(latest_only=True),
    "in-order": _replay(in_order=True),
    "no-overlap": Call("without_overlapping"),
    "every-server": Call("on_every_server"),
}
_WITH_VALUE: dict[str, Callable[[str], Call]] = {
    "name": lambda value: Call("name", (value,)),
    "description": lambda value: Call("description", (value,)),
    "timeout": lambda value: Call("timeout", (), {"seconds": _seconds(value)}),
    "warn-after": lambda value: Call("warn_after", (), {"minutes": _minutes(value)}),
    "jitter": lambda value: Call("jitter", (), {"seconds": _seconds(value)}),
    "no-overlap": lambda value: Call("without_overlapping", (), {"minutes": _minutes(value)}),
    "max-attempts": lambda value: _replay(max_attempts=_count(value)),
    "max-occurrences": lambda value: _replay(max_occurrences=_count(value)),
    "within": lambda value: _replay(within=timedelta(seconds=_seconds(value))),
    "host": lambda value: Call("on_host", tuple(value.split(","))),
    "environment": lambda value: Call("environments", tuple(value.split(","))),
    "healthcheck": lambda value: Call("healthcheck", (value,)),
}


def add_words(calls: dict[str, Call], comment: str) -> None:
    """`calls` is by method, because several words feed `replay_on_catchup`."""
    try:
        words = shlex.split(comment)
    except ValueError:
        raise Misuse("this schedtui comment has a quote that is never closed") from None
    for word in words:
        written, equals, value = word.partition("=")
        option = written.lower().replace("_", "-")
        if option not in (_WITH_VALUE if equals else _ALONE):
            known = ", ".join([*_ALONE, *(f"{name}=" for name in _WITH_VALUE)])
            shown = "a URL" if "://" in written else repr(written + equals)
            raise Misuse(f"{shown} is not a word of a schedtui comment; these are: {known}")
        call = _WITH_VALUE[option](value) if equals else _ALONE[option]
        if earlier := calls.get(call.method):
            if call.method != "replay_on_catchup" or call.kwargs.keys() & earlier.kwargs.keys():
                raise Misuse(f"{written} is given twice")
            call = _replay(**earlier.kwargs, **call.kwargs)
        calls[call.method] = call
