"""Lines of text, coloured on a terminal and plain in a pipe. Every text is cleaned on its way out."""

import io
import os
import sys
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple, TextIO

from schedtui_engine.text.sanitising import one_line

Styled = str | tuple[str, str]  # A text, and perhaps the name of its style.

RESET = "\x1b[0m"  # Ends any colour that a task's output has left on.
GAP = 2  # Between the columns of a table.

# Rich's style for each tone of the presentation layer, and for the command line's own three.
STYLES = {
    "": "",
    "good": "green",
    "calm": "green",
    "bad": "red",
    "warn": "yellow",
    "held": "magenta",
    "busy": "blue",
    "accent": "cyan",
    "soft": "dim",
    "faint": "dim",
    "bold": "bold",
    "dim": "dim",
    "code": "cyan",
}


class TableColumn(NamedTuple):
    title: str
    right: bool = False
    least: int = 0  # The width down to which its text may be cut; 0 never cuts it.
    is_name: bool = False  # A text that is too long loses its middle, and not its end.
    spare: int = 0  # Where there is no room, the column with the highest number is left out first; 0 always stays.
    note: bool = False  # For the last column: a text that does not fit beside its row goes under it.
    style: str = ""  # For its cells that have none of their own.


def prepare_streams() -> None:
    for name in ("stdin", "stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # Closed by whoever started us.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: PTH123, SIM115
        elif name != "stdin" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def flush_streams() -> None:
    """Python flushes the streams again as it exits, and would print an error if their reader has left."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def on_terminal() -> bool:
    return _is_a_terminal(sys.stdout)


def has_colour(stream: TextIO | None = None) -> bool:
    return _is_a_terminal(stream or sys.stdout) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


@lru_cache(2)  # Asking is a system call, and each line of a log would make several.
def _is_a_terminal(stream: TextIO) -> bool:
    return stream.isatty()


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
    if not colour:
        return "".join(map(text_of, parts))
    from rich.style import Style

    styled = ((text_of(part), "" if isinstance(part, str) else STYLES[part[1]]) for part in parts)
    return "".join(Style.parse(style).render(text) for text, style in styled)


def say(*parts: Styled, stream: TextIO | None = None) -> None:
    if stream is sys.stderr:  # Both may go to one file.
        with suppress(OSError):
            sys.stdout.flush()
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


def complain(message: str) -> None:
    first, *rest = message.split("\n")
    say(("schedtui: ", "bad"), first, stream=sys.stderr)
    for line in rest:
        say(line, stream=sys.stderr)


def hint(text: str) -> None:
    """Prints a note for the person on stderr, so that it stays out of the output that scripts read."""
    say_wrapped("", (text, "dim"), sys.stderr)


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
