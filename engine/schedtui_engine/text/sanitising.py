"""Users' text, made safe for a terminal. Only colour gets through, and only in output."""

import os
import re

_COLOUR = r"\x1b\[[0-9;]{0,64}m"
_SEQUENCE = (
    r"(?:\x1b\[|\x9b)[0-?]{0,64}[ -/]{0,8}[@-~]"  # Cursor movement, clear screen
    r"|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x90\x98\x9c-\x9f\n]{0,4096}(?:\x07|\x1b\\|\x9c)"  # Titles
    r"|\x1b[ -/]{0,8}[0-~]"
)
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_ESCAPES = re.compile(f"({_COLOUR})|{_SEQUENCE}|{_CONTROL}")
_COLOURS = re.compile(r"\x1b\[[0-9;]{0,64}[mK]")  # `grep --color` follows each colour with K.
_INVISIBLE = re.compile(f"{_CONTROL}|[\t\r\n\u2028\u2029]")


def encodable(text: str) -> str:
    """Replaces what UTF-8 cannot hold, such as the stray bytes of a file's name."""
    return text.encode(errors="replace").decode()


def as_typed(text: str) -> str:
    """An argument or variable. Under an ASCII locale Python leaves its other bytes undecoded, and they mean UTF-8."""
    try:
        return text if text.isascii() else text.encode(errors="surrogateescape").decode()
    except UnicodeError:
        return text


def as_path(text: str) -> str:
    """The reverse of `as_typed`, for a path that the locale cannot spell."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return os.fsdecode(text.encode(errors="replace"))
    return text


def one_line(text: str) -> str:
    """A name, command or reason. Line breaks become spaces, and other control characters are spelt out."""
    if text.isprintable():
        return text
    return _INVISIBLE.sub(lambda found: " " if found[0] in "\t\r\n" else ascii(found[0])[1:-1], text)


def without_colour(text: str) -> str:
    """Much faster than `output_text`, and leaves every other control character in."""
    return _COLOURS.sub("", text)


def output_line(line: str, *, colour: bool = True) -> str:
    """One line of output, without its newline. If it redraws itself, only the last state is kept."""
    line = _ESCAPES.sub(r"\1" if colour else "", line)
    if "\r" not in line:
        return line
    return next((state for state in reversed(line.split("\r")) if _ESCAPES.sub("", state)), "")


def output_text(text: str, *, colour: bool = True) -> str:
    return "\n".join(output_line(line, colour=colour) for line in text.split("\n"))
