"""`embedded`: a `schedtui work` beside a web server, for those who can deploy only one process."""

import asyncio
import logging
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Self

from schedtui_engine.base.errors import LoadError, SchedtuiError, StoreError
from schedtui_engine.config.loading import load_settings

_log = logging.getLogger("schedtui")

_INSIDE = "_SCHEDTUI_EMBEDDED"  # Set for the child, whose schedule may import the application that embeds it.
# After this long the application starts anyway, while `work` waits for its store. Gunicorn kills a worker at 30.
_START_SECONDS = 20
_STOP_SECONDS = 30  # Beyond the `shutdown_seconds` setting.
_IDLE_STOP_SECONDS = 0.3  # A child that has no run ends within this time.
_STOP_SIGNALS = signal.SIGTERM, signal.SIGINT, signal.SIGQUIT
_RESTART_SECONDS = (1, 60)  # The first wait and the longest.


class embedded:
    """Keeps a `schedtui work` running as a child process for as long as a `with` or `async with` block lasts.

    Entering waits for its first tick, and raises `LoadError` if the schedule does not load. The child is started again
    if it dies. It shuts down with the block if this process was told to stop, and otherwise finishes its runs first.
    Every web worker may have one: each slot still runs once.
    """

    def __init__(
        self, schedule: str | os.PathLike[str] | None = None, *, state: str | os.PathLike[str] | None = None
    ) -> None:
        self._settings = load_settings(
            schedule=None if schedule is None else os.fspath(schedule),
            state=None if state is None else os.fspath(state),
        )
        # The state goes in a variable, because anyone on the machine can read a password in a command line.
        self._variables = {_INSIDE: "1"} | ({} if state is None else {"SCHEDTUI_STATE": self._settings.state})
        self._mutex = threading.Lock()
        self._leaving = threading.Event()
        self._child: subprocess.Popen[bytes] | None = None
        self._owner = 0
        self._was_told_to_stop = False
        self._handlers: dict[int, Callable[[int, FrameType | None], object]] = {}  # The application's own.

    def __enter__(self) -> Self:
        self._listen_for_signals()
        self._begin()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_listening()
        self._end()

    async def __aenter__(self) -> Self:
        self._listen_for_signals()
        try:
            await asyncio.to_thread(self._begin)
        except asyncio.CancelledError:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._stop_listening()
        await asyncio.to_thread(self._end)

    def _listen_for_signals(self) -> None:
        """The application's handlers are still called. Where it has none, the signal ends this process at once."""
        self._leaving, self._was_told_to_stop = threading.Event(), False
        for number in _STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if callable(handler := signal.getsignal(number)):
                self._handlers[number] = handler
                signal.signal(number, self._on_signal)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self._was_told_to_stop = True
        self._handlers[number](number, frame)

    def _stop_listening(self) -> None:
        for number, handler in self._handlers.items() if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) == self._on_signal:
                signal.signal(number, handler)

    def _end(self) -> None:
        self._leaving.set()
        if os.getpid() != self._owner:  # A forked copy must not stop its parent's child.
            return
        with self._mutex:
            child, self._child = self._child, None
        if child and not self._was_told_to_stop:  # As when gunicorn replaces a worker, while the server goes on.
            child.send_signal(signal.SIGUSR1)
            with suppress(subprocess.TimeoutExpired):
                child.wait(_IDLE_STOP_SECONDS)
        elif child:
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(self._settings.shutdown_seconds + _STOP_SECONDS)
            child.kill()
            child.wait()

    def _begin(self) -> None:
        if _INSIDE in os.environ:
            return
        self._owner = os.getpid()
        try:
            child = self._start(self._leaving)
        except BaseException:
            self.__exit__()
            raise
        threading.Thread(target=self._keep_up, args=(child, self._leaving), name="schedtui", daemon=True).start()

    def _start(self, leaving: threading.Event) -> "subprocess.Popen[bytes] | None":
        """The child writes one line to the pipe: an empty one at its first tick, or else why it cannot start."""
        ours, theirs = os.pipe()
        words = ["work", "--schedule", self._settings.schedule, "--parent", str(self._owner), str(theirs)]
        with open(ours, "rb") as news:  # noqa: PTH123
            with open(theirs, "wb"), self._mutex:  # noqa: PTH123
                if leaving.is_set():
                    return None
                child = self._child = subprocess.Popen(
                    [sys.executable, "-P", "-m", "schedtui", *words],
                    stdin=subprocess.DEVNULL,
                    env=os.environ | self._variables,
                    pass_fds=[theirs],
                    start_new_session=True,  # Ctrl-C reaches only the application, which then stops the child.
                )
            waiting = select.poll()
            waiting.register(news, select.POLLIN)
            if not waiting.poll(_START_SECONDS * 1000) or (line := news.readline()) == b"\n" or leaving.is_set():
                return child
            message = (line + news.read()).decode(errors="replace").strip()
        code = child.wait()
        kind = {LoadError.exit_code: LoadError, StoreError.exit_code: StoreError}.get(code, SchedtuiError)
        raise kind(message or f"`schedtui work` ended with exit code {code} before its first tick")

    def _keep_up(self, child: "subprocess.Popen[bytes] | None", leaving: threading.Event) -> None:
        first, longest = _RESTART_SECONDS
        delay, problem = first, ""
        while not leaving.is_set():
            if child:
                started = time.monotonic()
                problem = f"it ended with exit code {child.wait()}"
                delay = first if time.monotonic() - started > longest else delay
            if leaving.is_set():
                return
            _log.error("schedtui work is not running, and starts again in %d s: %s", delay, problem)
            leaving.wait(delay)
            delay = min(delay * 2, longest)
            try:
                child = self._start(leaving)
            except (SchedtuiError, OSError) as error:
                child, problem = None, str(error)
