"""A store for tasks, of which hundreds may run at once. Together they must not use up a server's connections."""

import fcntl
import os
import random
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from schedtui_engine.model.record import Changes
from schedtui_engine.store.contract import Query, Reading, Store

T = TypeVar("T")

_PLACES = 24  # How many processes of one user on a machine may be connected at once.
_KEPT_OPEN = 0.05  # Seconds for which a connection waits for the next call.
_LONGEST_TURN = 1  # Seconds after which it is closed anyway, so that a long loop lets the others in.


class BriefStore(Store):
    """Connects once it has one of the machine's places, and gives that up soon after each call."""

    def __init__(self, open_store: Callable[[], Store], patience: float) -> None:
        """After `patience` seconds it connects without a place, since those that have them may be frozen."""
        self._patience = patience
        self._turn_ends: float | None = None
        self._mutex = threading.Lock()
        self._close_at: float | None = None  # Set while a thread waits to close the idle connection.
        self._take_a_place()
        try:
            self._store = open_store()
        except BaseException:
            self._leave_the_place()
            raise
        self.label, self.shared = self._store.label, self._store.shared

    def read(self, *queries: Query[Any]) -> Reading:
        return self._call(self._store.read, *queries)

    def _write(self, changes: Changes) -> None:
        self._call(self._store.commit, changes)

    def close(self) -> None:
        self._store.close()
        self._leave_the_place()

    def _call(self, function: Callable[..., T], *arguments: Any) -> T:
        with self._mutex:
            if self._turn_ends is None:
                self._take_a_place()
            try:
                return function(*arguments)
            finally:
                if (now := time.monotonic()) >= (self._turn_ends or 0):
                    self.close()
                else:
                    is_watched, self._close_at = self._close_at is not None, now + _KEPT_OPEN
                    if not is_watched:
                        threading.Thread(target=self._close_when_idle, daemon=True).start()

    def _close_when_idle(self) -> None:
        while True:
            with self._mutex:
                if (left := (self._close_at or 0) - time.monotonic()) <= 0:
                    self._close_at = None
                    return self.close()
            time.sleep(left)

    def _take_a_place(self) -> None:
        give_up = time.monotonic() + self._patience
        with suppress(OSError):  # Where no file can be written, there is no limit.
            while time.monotonic() < give_up:
                place = random.SystemRandom().randrange(_PLACES)  # A task may have seeded `random`.
                with suppress(BlockingIOError):
                    fcntl.lockf(_places(), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, place)
                    break
                time.sleep(0.02)
        self._turn_ends = time.monotonic() + _LONGEST_TURN

    def _leave_the_place(self) -> None:
        self._turn_ends = None
        with suppress(OSError):
            fcntl.lockf(_places(), fcntl.LOCK_UN)  # Threads may have taken one each.


@cache
def _places() -> int:
    """An empty file. Each place is a lock on one of its bytes, which ends with the process that has it."""
    path = f"{tempfile.gettempdir()}/schedtui-{os.getuid()}.lock"
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
