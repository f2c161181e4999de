"""Lines of text, coloured on a terminal and plain in a pipe. Every text is cleaned on its way out."""

import io
import os
import sys
import unicodedata
from typing import TextIO

from schedtui_engine.text.sanitising import one_line

Styled = str | tuple[str, str]  # A text, and perhaps the name of its style.

_STYLES = {"bold": "1", "dim": "2", "bad": "31", "good": "32", "warn": "33", "busy": "34", "code": "36"}


def claim_streams() -> None:
    for name in ("stdin", "stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # Closed by whoever started us.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: PTH123, SIM115
        elif name != "stdin" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def release_streams() -> None:
    """Python flushes them once more as it exits, and would complain of a reader that has left."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def on_terminal() -> bool:
    return sys.stdout.isatty()


def has_colour(stream: TextIO | None = None) -> bool:
    return (stream or sys.stdout).isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def columns() -> int | None:
    """None in a pipe, where nothing is cut or wrapped."""
    if not on_terminal():
        return None
    import shutil

    return shutil.get_terminal_size().columns


def text_of(part: Styled) -> str:
    return one_line(part if isinstance(part, str) else part[0])


def restyled(text: str, like: Styled) -> Styled:
    return text if isinstance(like, str) else (text, like[1])


def painted(*parts: Styled, colour: bool) -> str:
    def paint(part: Styled) -> str:
        text = text_of(part)
        return f"\x1b[{_STYLES[part[1]]}m{text}\x1b[0m" if colour and not isinstance(part, str) and part[1] else text

    return "".join(map(paint, parts))


def say(*parts: Styled, stream: TextIO | None = None) -> None:
    (stream or sys.stdout).write(painted(*parts, colour=has_colour(stream)) + "\n")


def say_wrapped(lead: Styled, text: Styled, stream: TextIO | None = None) -> None:
    """`text` after `lead`, wrapped at the terminal's edge with a hanging indent."""
    import textwrap

    indent, width = len(text_of(lead)), columns()
    lines = [text_of(text)]
    if width:
        lines = textwrap.wrap(lines[0], max(width - indent, 20), break_long_words=False, break_on_hyphens=False)
    for number, line in enumerate(lines):
        say(" " * indent if number else lead, restyled(line, text), stream=stream)


def hint(text: str) -> None:
    """A word for the person at the terminal, which stays out of the output that scripts read."""
    sys.stdout.flush()
    say_wrapped("", (text, "dim"), sys.stderr)


def cut(text: str, width: int) -> str:
    if width_of(text) <= width:
        return text
    text = text[: width - 1]
    while text and width_of(text) >= width:
        text = text[:-1]
    return text + "…"


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    visible = (each for each in text if unicodedata.category(each) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in visible)
