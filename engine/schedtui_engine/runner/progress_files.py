"""The files through which runs report their progress. One exists only if its run does."""

import os
import tempfile
from contextlib import suppress

_NAMES_AT_ONCE = 64


class ProgressFiles:
    """Names are made, and files removed, for many runs together."""

    def __init__(self) -> None:
        self._unused: list[str] = []
        self._ended: list[str] = []

    def take(self) -> str:
        """A name that nobody else can guess."""
        if not self._unused:
            try:
                folder = tempfile.gettempdir()
            except FileNotFoundError:  # Nothing is writable, so runs show no progress.
                folder = "/tmp"
            self._unused = [f"{folder}/schedtui-progress-{os.urandom(12).hex()}" for _ in range(_NAMES_AT_ONCE)]
        return self._unused.pop()

    def release(self, path: str) -> None:
        self._ended.append(path)

    def sweep(self) -> None:
        while self._ended:
            if os.access(path := self._ended.pop(), os.F_OK):  # Most are not there, and an exception is slower.
                with suppress(OSError):
                    os.unlink(path)  # noqa: PTH108
