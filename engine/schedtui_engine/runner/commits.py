"""The dispatcher's way to the recorder. Steps that come while one commit is on its way share the next."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Sized
from contextlib import suppress
from queue import SimpleQueue
from typing import TypeVar

from schedtui_engine.runner.context import Context
from schedtui_engine.state.recorder import Recorded, Step

T = TypeVar("T")
Callback = Callable[[Recorded | None], None]

_MOST_STEPS = 500
_MOST_OUTPUT = 2**20  # Characters.
_LINGER, _LONGEST_LINGER = 0.002, 0.02  # Seconds that steps wait for company: after the last, and after the first.


class Commits:
    def __init__(self, context: Context, on_idle: Callable[[], None], jobs: Sized) -> None:
        self.outstanding = 0
        self._context, self._on_idle, self._jobs = context, on_idle, jobs
        self._loop = asyncio.get_running_loop()
        self._waiting: deque[tuple[Step, int, Callback | asyncio.Future[Recorded]]] = deque()
        self._sent: list[Callback | asyncio.Future[Recorded]] = []
        self._is_scheduled = self._is_lingering = False
        self._first_at = self._linger_until = 0.0
        self._long_jobs = 0  # How many have outlasted a wait for company, and are not waited for again.
        self._batches: SimpleQueue[list[Step] | None] = SimpleQueue()
        threading.Thread(target=self._write_batches, daemon=True).start()

    def write(self, step: Step, size: int = 0) -> "asyncio.Future[Recorded]":
        """`size` is that of its output."""
        future: asyncio.Future[Recorded] = self._loop.create_future()
        self._add(step, size, future)
        self._send_soon()
        return future

    def send_now(self) -> None:
        """For a caller that knows that no other step is about to come. It saves two turns of the loop."""
        if not self._sent:
            self._send()

    def write_later(self, step: Step, size: int, callback: Callback) -> None:
        """For a step that nobody waits for."""
        self._add(step, size, callback)
        self._linger()

    def close(self) -> None:
        self._batches.put(None)

    def _add(self, step: Step, size: int, receiver: "Callback | asyncio.Future[Recorded]") -> None:
        now = time.monotonic()
        self._first_at = self._first_at if self._waiting else now
        self._linger_until = min(now + _LINGER, self._first_at + _LONGEST_LINGER)
        self._waiting.append((step, size, receiver))
        self.outstanding += 1

    def _linger(self) -> None:
        if not self._is_lingering:
            self._is_lingering = True
            self._loop.call_at(self._linger_until, self._stop_lingering)

    def _stop_lingering(self) -> None:
        self._is_lingering = False
        if self._waiting and time.monotonic() < self._linger_until:  # More have come since the timer was set.
            self._linger()
        elif self._waiting:
            self._send_soon()

    def _send_soon(self) -> None:
        if not self._is_scheduled and not self._sent:
            self._is_scheduled = True
            self._loop.call_soon(self._send)

    def _send(self) -> None:
        self._is_scheduled = False
        # Short jobs that began together end together, and then the starts that follow them can share one commit.
        if len(self._jobs) > self._long_jobs and time.monotonic() < self._linger_until:
            self._linger()
            return
        self._long_jobs = len(self._jobs)
        steps: list[Step] = []
        output = 0
        while self._waiting and len(steps) < _MOST_STEPS and output < _MOST_OUTPUT:
            step, size, receiver = self._waiting.popleft()
            steps.append(step)
            self._sent.append(receiver)
            output += size
        if steps and self._jobs:
            self._batches.put(steps)
        elif steps:  # With no job to follow, the loop has nothing better to do, and saves two changes of thread.
            self._answer(self._record(steps))

    def _record(self, steps: list[Step]) -> list[Recorded | None] | Exception:
        try:
            return self._context.recorder.write(steps)
        except Exception as error:
            return error

    def _write_batches(self) -> None:
        while (steps := self._batches.get()) is not None:
            outcome = self._record(steps)
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self._answer, outcome)

    def _answer(self, outcome: list[Recorded | None] | Exception) -> None:
        receivers, self._sent = self._sent, []
        try:
            for position, receiver in enumerate(receivers):
                if isinstance(outcome, Exception):
                    self._context.fail(outcome)
                    if isinstance(receiver, asyncio.Future):
                        receiver.set_exception(outcome)
                elif not isinstance(receiver, asyncio.Future):
                    receiver(outcome[position])
                elif recorded := outcome[position]:
                    receiver.set_result(recorded)
        finally:
            self.outstanding -= len(receivers)
        if self._waiting:
            self._send_soon()
        else:
            self._on_idle()


def in_thread(call: Callable[[], T]) -> "asyncio.Future[T]":
    """For what may block on a disk or a store. Unlike an executor's, the thread cannot hold up the process's exit."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()

    def work() -> None:
        try:
            settle, value = future.set_result, call()
        except Exception as error:
            settle, value = future.set_exception, error  # type: ignore[assignment]
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(lambda: future.done() or settle(value))

    try:
        threading.Thread(target=work, daemon=True).start()
    except RuntimeError:  # The machine is out of processes.
        work()
    return future
