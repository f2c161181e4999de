"""One line of a task's output. A JSON log record is shown as its time, level and message."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import DecodeError, json
from rich.ansi import AnsiDecoder
from textual.content import Content

from schedtui.console.formatting.text import joined, line
from schedtui_engine.text.sanitising import output_line

# The names that structlog, python-json-logger, ECS, zap, logrus and pino use.
_TIME_KEYS = ("time", "timestamp", "ts", "asctime", "@timestamp")
_LEVEL_KEYS = ("level", "levelname", "severity", "log.level")
_MESSAGE_KEYS = ("message", "msg", "event")
_NUMBERED_LEVELS = {10: "trace", 20: "debug", 30: "info", 40: "warn", 50: "error", 60: "fatal"}
_LEVEL_NAMES = {"warning": "warn", "critical": "fatal"}
_LEVEL_TONES = {"info": "good", "warn": "bold warn", "error": "bold bad", "fatal": "bold bad", "panic": "bold bad"}
_MILLISECONDS_FROM = 1e11  # As seconds, that would be the year 5138.


def as_written(raw: str) -> Content:
    """Colours are kept, and every other sequence is dropped."""
    text = output_line(raw)
    return (Content.from_rich_text(AnsiDecoder().decode_line(text)) if "\x1b" in text else Content(text)).expand_tabs()


def as_record(raw: str, moment: Callable[[float], datetime]) -> Content | None:
    """Returns None unless the line is a JSON object with a message."""
    if not raw.startswith("{"):
        return None
    try:
        fields: dict[str, Any] = json.decode(raw)
        if (text := _take(fields, _MESSAGE_KEYS)) is None:
            return None
        time, level = _time(_take(fields, _TIME_KEYS), moment), _level(_take(fields, _LEVEL_KEYS))
        rest = [line((f"{name}=", "faint"), (_plain(value), "soft")) for name, value in fields.items()]
        tone = _LEVEL_TONES.get(level, "faint")
        return joined([(time, "faint"), (level and level.upper().ljust(5), tone), _plain(text), *rest], " ")
    except (DecodeError, RecursionError, UnicodeError):
        return None


def _take(fields: dict[str, Any], names: tuple[str, ...]) -> Any:
    return next((fields.pop(name) for name in names if name in fields), None)


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.encode(value).decode()


def _level(value: object) -> str:
    if isinstance(value, int):
        return _NUMBERED_LEVELS.get(value, str(value))
    name = "" if value is None else _plain(value).lower()
    return _LEVEL_NAMES.get(name, name)


def _time(value: object, moment: Callable[[float], datetime]) -> str:
    """A time with no offset is shown as it was written, since its zone is not known."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, int | float):
            return f"{moment(value / 1000 if value >= _MILLISECONDS_FROM else value):%H:%M:%S}"
        if isinstance(value, str):
            written = datetime.fromisoformat(value)
            return f"{moment(written.timestamp()) if written.tzinfo else written:%H:%M:%S}"
    return "" if value is None else _plain(value)
