"""The way from the event loop to the recorder. Steps that are ready together share a commit."""

import asyncio
from collections import deque
from collections.abc import Sized
from contextlib import suppress
from functools import partial
from typing import Any

from schedtui_engine.runner.services import Services
from schedtui_engine.runner.threads import in_thread
from schedtui_engine.state.recorder import Append, Recorded, Step, Writing

_MOST_STEPS = 500
_MOST_OUTPUT = 2**20  # Characters.
_WINDOW = 0.005  # Seconds.


class Commits:
    """Short runs that start together end together, so a commit waits briefly for those that the last one started."""

    def __init__(self, services: Services, steps_under_way: Sized) -> None:
        self._services, self._steps_under_way, self._loop = services, steps_under_way, asyncio.get_running_loop()
        self._waiting: deque[tuple[Step, int, asyncio.Future[Recorded]]] = deque()
        self._is_sending = False
        # The runs that the last commit started, until their next step or the window's end.
        self._awaited: set[str] = set()
        self._window_ends = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def write(self, step: Step, size: int = 0) -> "asyncio.Future[Recorded]":
        """`size` is that of the step's output."""
        future: asyncio.Future[Recorded] = self._loop.create_future()
        self._waiting.append((step, size, future))
        if not isinstance(step, Append):
            self._awaited.discard(step.row.id)
        self._send_soon()
        return future

    def _send_soon(self) -> None:
        if self._is_sending or not self._waiting:
            return
        if self._awaited and self._loop.time() < self._window_ends:
            self._timer = self._timer or self._loop.call_at(self._window_ends, self._close_window)
            return
        if self._timer:
            self._timer.cancel()
        self._is_sending, self._timer = True, None
        # Wait two turns of the loop, so that a worker which has just come free can add the next run's start to this
        # commit.
        self._loop.call_soon(self._loop.call_soon, self._send)

    def _close_window(self) -> None:
        self._timer = None
        self._awaited.clear()
        self._send_soon()

    def _send(self) -> None:
        steps: list[Step] = []
        futures, output = [], 0
        while self._waiting and len(steps) < _MOST_STEPS and output < _MOST_OUTPUT:
            step, size, future = self._waiting.popleft()
            steps.append(step)
            futures.append(future)
            output += size
        services, results = self._services, None
        writing = Writing(services.recorder, steps)
        if not self._steps_under_way:
            # With nothing to follow meanwhile, the loop saves two changes of thread. It makes one try, so a store that
            # has gone away holds it up for one time-out.
            with suppress(Exception):
                results = writing.finish(services.store)
        if results:
            self._answer(futures, results)
        else:
            written = in_thread(partial(writing.finish, services.retrying_store))
            written.add_done_callback(partial(self._on_written, futures))

    def _on_written(self, futures: "list[asyncio.Future[Recorded]]", written: "asyncio.Future[Any]") -> None:
        if error := written.exception():
            while futures:
                futures.pop().set_exception(error)
        self._answer(futures, [] if error else written.result())

    def _answer(self, futures: "list[asyncio.Future[Recorded]]", results: list[Any]) -> None:
        self._is_sending = False
        self._awaited = {each.row.id for each in results if each and each.proceeds}
        self._window_ends = self._loop.time() + _WINDOW
        for future, recorded in zip(futures, results, strict=True):
            future.set_result(recorded)
        self._send_soon()
