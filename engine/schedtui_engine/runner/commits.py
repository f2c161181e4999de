"""The dispatcher's way to the recorder. Steps that come while one commit is on its way share the next."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from queue import SimpleQueue
from typing import TypeVar

from msgspec import Struct

from schedtui_engine.runner.context import Context
from schedtui_engine.state.recorder import Recorded, Step

T = TypeVar("T")
Callback = Callable[[Recorded | None], None]
_Outcome = list[Recorded | None] | Exception

_MOST_STEPS = 500
_MOST_OUTPUT = 2**20  # Characters.
_LINGER, _LONGEST_LINGER = 0.002, 0.02  # Seconds that steps wait for company: after the last, and after the first.


class _Entry(Struct, gc=False):
    step: Step
    size: int  # Of its output.
    then: Callback | None
    future: "asyncio.Future[Recorded] | None" = None


class Commits:
    """Callbacks are called in the order of their steps, a turn of the loop after the commit.

    A line that is alone has by then sent its next job, so its reports are made while that job runs.
    """

    def __init__(self, context: Context, on_idle: Callable[[], None], jobs: Collection[object]) -> None:
        self.outstanding = 0
        self._context, self._on_idle, self._jobs = context, on_idle, jobs
        self._loop = asyncio.get_running_loop()
        self._waiting: deque[_Entry] = deque()
        self._is_sending = self._is_scheduled = self._is_lingering = False
        self._first_at = self._linger_until = 0.0
        self._long_jobs = 0  # How many have outlasted a wait for company, and are not waited for again.
        self._outlasting: set[object] = set()  # Those that were counted. Others may have taken their places since.
        self._batches: SimpleQueue[list[_Entry] | None] = SimpleQueue()
        threading.Thread(target=self._write_batches, daemon=True).start()

    def write(
        self, step: Step, size: int = 0, then: Callback | None = None, *, alone: bool = False
    ) -> "asyncio.Future[Recorded]":
        """`alone` says that no other step is about to come, which saves two turns of the loop."""
        future: asyncio.Future[Recorded] = self._loop.create_future()
        self._add(_Entry(step, size, then, future))
        self._send() if alone else self._send_soon()
        return future

    def write_later(self, step: Step, size: int, then: Callback, *, alone: bool = False) -> None:
        """For a step that nobody waits for."""
        self._add(_Entry(step, size, then))
        self._send() if alone else self._linger()

    def note_end(self, job: object, seconds: float) -> None:
        """A short job that was only late is waited for again. Or one delay would split a crowd in two for good."""
        if seconds < _LONGEST_LINGER and job in self._outlasting:
            self._long_jobs -= 1

    def close(self) -> None:
        self._batches.put(None)

    def _add(self, entry: _Entry) -> None:
        now = time.monotonic()
        self._first_at = self._first_at if self._waiting else now
        self._linger_until = min(now + _LINGER, self._first_at + _LONGEST_LINGER)
        self._waiting.append(entry)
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
        if not self._is_scheduled and not self._is_sending:
            self._is_scheduled = True
            self._loop.call_soon(self._send)

    def _send(self) -> None:
        self._is_scheduled = False
        if self._is_sending or not self._waiting:
            return
        # Short jobs that began together end together, and then the starts that follow them can share one commit.
        if len(self._jobs) > self._long_jobs and time.monotonic() < self._linger_until:
            self._linger()
            return
        self._long_jobs, self._outlasting, self._is_sending = len(self._jobs), set(self._jobs), True
        batch: list[_Entry] = []
        output = 0
        while self._waiting and len(batch) < _MOST_STEPS and output < _MOST_OUTPUT:
            batch.append(entry := self._waiting.popleft())
            output += entry.size
        if self._jobs:
            self._batches.put(batch)
        else:  # With no job to follow, the loop has nothing better to do, and saves two changes of thread.
            self._answer(batch, self._record(batch))

    def _record(self, batch: list[_Entry]) -> _Outcome:
        try:
            return self._context.recorder.write([entry.step for entry in batch])
        except Exception as error:
            return error

    def _write_batches(self) -> None:
        while (batch := self._batches.get()) is not None:
            outcome = self._record(batch)
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self._answer, batch, outcome)

    def _answer(self, batch: list[_Entry], outcome: _Outcome) -> None:
        self._is_sending = False
        self._loop.call_soon(self._call_back, batch, outcome)
        if isinstance(outcome, Exception):
            self._context.fail(outcome)
            for entry in batch:
                if entry.future:
                    entry.future.set_exception(outcome)
        else:
            for entry, recorded in zip(batch, outcome, strict=True):
                if entry.future and recorded:
                    entry.future.set_result(recorded)
        if self._waiting:  # Their wait begins anew, since the jobs that start now are the company that they can get.
            self._first_at = time.monotonic()
            self._linger_until = self._first_at + _LINGER
            self._send_soon()

    def _call_back(self, batch: list[_Entry], outcome: _Outcome) -> None:
        try:
            if not isinstance(outcome, Exception):
                for entry, recorded in zip(batch, outcome, strict=True):
                    if entry.then:
                        entry.then(recorded)
        finally:
            self.outstanding -= len(batch)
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
