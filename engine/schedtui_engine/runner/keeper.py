"""The runner's end of a keeper."""

import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import LoadError
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.release import Release
from schedtui_engine.processes.channel import Channel
from schedtui_engine.processes.exits import result_of, signal_group
from schedtui_engine.processes.messages import FROM_KEEPER, Broken, Fence, Fork

LOAD_SECONDS = 120

_Mark = tuple[int, int, int] | None


class Keeper:
    """Starts loading the schedule at once, in another process."""

    def __init__(self, settings: Settings, clock: Clock, *, quiet: bool = False) -> None:
        self._path = settings.schedule
        self._marks = _marks([self._path])  # Taken first, so that a change during the load is not missed.
        self._release: Release | None = None
        self._give_up = time.monotonic() + LOAD_SECONDS
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours, FROM_KEEPER)
        arguments = (str(theirs.fileno()), self._path, settings.environment, settings.host, repr(clock.now()))
        output = subprocess.DEVNULL if quiet else 2  # What a schedule prints must not spoil `--json`.
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "schedtui_engine.processes", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def has_answered(self, wait: float = 0) -> bool:
        poll = select.poll()
        poll.register(self._channel.socket, select.POLLIN)
        return self._release is not None or bool(poll.poll(wait * 1000)) or time.monotonic() >= self._give_up

    def release(self) -> Release:
        """Waits for the load, and raises `LoadError` if it failed."""
        if self._release is None:
            self._release = self._await_release()
            self._marks = _marks(self._release.sources) | self._marks
        return self._release

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def sources_changed(self) -> bool:
        return _marks(self._marks) != self._marks

    def watch_also(self, earlier: "Keeper") -> None:
        """A load that fails names no sources, and the fault may be in one of them."""
        self._marks = _marks(earlier._marks) | self._marks

    def fork(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs, suppress(OSError):  # A keeper that has died shows as a worker that never says hello.
            self._channel.send(Fork(), theirs.fileno())
        return ours

    def fence(self, deadline: float) -> None:
        with suppress(OSError):
            self._channel.send(Fence(deadline))

    def close(self) -> None:
        """Kills whatever it still has running."""
        self._channel.socket.close()
        if self._release is None and self.alive:
            signal_group(self._process.pid, signal.SIGKILL)
        threading.Thread(target=self._process.wait, daemon=True).start()

    def _await_release(self) -> Release:
        self.has_answered(max(self._give_up - time.monotonic(), 0))
        self._give_up = float("inf")
        if not self.has_answered():
            raise LoadError(f"{self._path}: it has not finished loading after {LOAD_SECONDS} seconds")
        message, _ = self._channel.receive()
        if message is None:
            ending = result_of(self._process.wait())
            raise LoadError(
                f"{self._path}: loading it ended the process ({ending.error or f'exit {ending.exit_code}'})"
            )
        if isinstance(message, Broken):
            raise LoadError(message.error)
        return message.release


def _marks(paths: Iterable[str]) -> dict[str, _Mark]:
    marks: dict[str, _Mark] = dict.fromkeys(paths)
    for path in marks:
        with suppress(OSError):
            found = os.stat(path)  # noqa: PTH116  # Asked every second.
            marks[path] = found.st_ino, found.st_mtime_ns, found.st_size
    return marks
