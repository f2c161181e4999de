"""A run's progress, which goes to its runner through a small file so that reporting it never waits for anything."""

import math
import os
from contextlib import suppress

from msgspec import DecodeError, json

from schedtui_engine.model.fleet import Progress
from schedtui_engine.text.sanitising import encodable

_SIZE = 8192  # Each report is padded to this and written at once, so that it replaces the whole of the last.
_LONGEST_NOTE = 1000


def report_progress(path: str, done: float, total: float | None, note: str) -> None:
    """Raises `ValueError` for a number that is negative or not finite. With no file to write, it does nothing."""
    for name, number in (("done", done), ("total", total or 0)):
        if not (math.isfinite(number) and number >= 0):
            raise ValueError(f"{name} must be a finite number from 0 up, not {number}")
    text = encodable(str(note)[:_LONGEST_NOTE])
    report = json.encode(Progress(float(done), None if total is None else float(total), text))
    with suppress(OSError):
        file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        try:
            os.write(file, report.ljust(_SIZE))
        finally:
            os.close(file)


def read_progress(path: str) -> Progress | None:
    with suppress(OSError, DecodeError, UnicodeError):
        file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            return json.decode(os.read(file, _SIZE), type=Progress)
        finally:
            os.close(file)
    return None
