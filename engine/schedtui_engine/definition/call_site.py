"""The file and line of a user's call, for error messages and for `Task.place`."""

import os
import sys
from bisect import bisect_right
from collections.abc import Sequence
from dis import findlinestarts
from types import CodeType

from msgspec import Struct

from schedtui_engine.base.errors import LoadError
from schedtui_engine.text.masking import masked


class Misuse(LoadError):
    """A mistake in a schedule whose line is not known yet. The code that catches it adds the file and line."""


class CallSite(Struct, frozen=True, gc=False):
    file: str
    line: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def short(self) -> str:
        return f"{self.file.rpartition(os.sep)[2]}:{self.line}"

    def error(self, cause: object) -> LoadError:
        return LoadError(masked(f"{self}: {cause}"))


# `f_lineno` scans its code from the top, which is quadratic in a schedule of thousands of lines.
_line_tables: dict[int, tuple[CodeType, Sequence[int], Sequence[int | None]]] = {}
_recent: dict[int, tuple[CodeType, CallSite]] = {}  # By offset in the code, for the calls that a loop repeats.
_OUR_PACKAGES = {__package__, f"{__package__}.crontab", f"{__package__}.queues"}


def caller() -> CallSite:
    """The innermost line that is not in this package."""
    frame = sys._getframe(2)  # The frame that called this function is always one of ours.
    if (known := _recent.get(frame.f_lasti)) and known[0] is frame.f_code:
        return known[1]
    while frame.f_back and frame.f_globals.get("__package__") in _OUR_PACKAGES:
        frame = frame.f_back
    code = frame.f_code
    if frame.f_lasti < 2000:
        place = CallSite(code.co_filename, frame.f_lineno)
        _recent[frame.f_lasti] = code, place
        return place
    if id(code) not in _line_tables:
        starts, lines = zip(*findlinestarts(code), strict=True)
        _line_tables[id(code)] = code, starts, lines
    _, offsets, numbers = _line_tables[id(code)]
    return CallSite(code.co_filename, numbers[bisect_right(offsets, frame.f_lasti) - 1] or 1)
