"""The thread that starts what is ready and follows it to its end. While a job runs, it never waits for the store."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial

from schedtui_engine.api.events import AnyEvent
from schedtui_engine.model.ledger import Row
from schedtui_engine.processes.loader import Code, WorkerProcess
from schedtui_engine.processes.protocol import Answer, ReadSource
from schedtui_engine.runner.activity import ActivityMonitor
from schedtui_engine.runner.context import ActiveRelease, Context
from schedtui_engine.runner.jobs import Jobs
from schedtui_engine.runner.line import Lines
from schedtui_engine.runner.resources import Resources
from schedtui_engine.state.recorder import Recorded

_CHECK_SECONDS = 0.1
_REVIEW_SECONDS = 1.0
_STUCK_AFTER = 30


class Dispatcher:
    """Its public methods are for the runner's main thread, and return at once."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda _, found: context.fail(found.get("exception") or RuntimeError(found)))
        self._sent = self._handled = 0
        self._code: Code | None = None
        self._stalled = ""
        self._checking: asyncio.TimerHandle | None = None
        self._checked_at = self._reviewed_at = time.monotonic()
        self._is_reviewing = False
        self._closed = asyncio.Event()
        ready = threading.Event()
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=(self._serve(ready),), daemon=True)
        self._thread.start()
        ready.wait()

    @property
    def busy(self) -> bool:
        return self._sent != self._handled or self._resources.busy

    @property
    def stalled(self) -> str:
        """Why tasks cannot start, if they cannot."""
        stuck = self.busy and self._checking and time.monotonic() - self._checked_at > _STUCK_AFTER
        return "the dispatcher does not answer" if stuck else self._stalled

    def capacity(self, *, of_functions: bool) -> int:
        return (self._resources.pool.limit if of_functions else self._resources.most_running).count

    def adopt(self, code: Code, worker: WorkerProcess) -> None:
        """New work uses `code`. The workers of the one before end with its last line."""

        def adopt() -> None:
            resources, earlier, self._code = self._resources, self._code, code
            resources.pool.adopt(code, worker)
            resources.keep(code)
            if earlier:
                resources.let_go(earlier)

        self._send(adopt)

    def start(
        self, active: ActiveRelease, lines: Sequence[tuple[Sequence[Row], Sequence[Recorded]]], events: list[AnyEvent]
    ) -> None:
        """Each line comes with the rows of its pass that the plan itself turned away."""

        def start() -> None:
            for rows, settled in lines:
                self._lines.start(active, rows, settled)
            if events:
                self._lines.start(active, (), events=events)

        self._send(start)

    def expect(self, workers: int, commands: bool) -> None:
        """Prepares for the next minute's slots."""

        def expect() -> None:
            assert self._code
            self._resources.pool.expect(self._code, workers)
            if commands:
                self._resources.commands.prepare()
            self._keep_checking()

        self._send(expect)

    def read_source(self, active: ActiveRelease, job: ReadSource) -> "Future[Answer]":
        future: Future[Answer] = Future()

        async def read() -> None:
            future.set_result(await Jobs(self._resources, active).read_source(job))
            self._context.wake()

        self._send(lambda: self._resources.begin(read(), active.code))
        return future

    def in_thread(self, call: Callable[[], object]) -> None:
        """For upkeep that the runner must finish before it exits."""
        self._send(partial(self._resources.begin_in_thread, call))

    def fence(self, deadline: float) -> None:
        """May be called from any thread."""
        if not self._closed.is_set():
            self._loop.call_soon_threadsafe(self._resources.commands.fence, deadline)

    def close(self) -> None:
        """Kills what still runs, and waits for the workers to exit."""
        self._loop.call_soon_threadsafe(self._closed.set)
        self._thread.join()
        self._loop.close()

    def _send(self, call: Callable[[], object]) -> None:
        def handle() -> None:
            try:
                call()
            finally:
                self._handled += 1

        self._sent += 1
        self._loop.call_soon_threadsafe(handle)

    async def _serve(self, ready: threading.Event) -> None:
        try:
            self._resources = Resources(self._context, self._keep_checking)
            self._lines = Lines(self._resources)
            self._monitor = ActivityMonitor(self._lines)
        finally:
            ready.set()
        await self._closed.wait()
        await self._resources.close()
        while self._is_reviewing:
            await asyncio.sleep(0.005)
        await self._monitor.withdraw()
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await asyncio.sleep(0)

    def _keep_checking(self) -> None:
        if not self._checking:
            self._checked_at = time.monotonic()
            self._checking = self._loop.call_later(self._context.clock.real_wait(_CHECK_SECONDS), self._check)

    def _check(self) -> None:
        """Looks at the limits of all that runs. It does not run while the runner is idle."""
        context, resources = self._context, self._resources
        self._checking = None
        if self._closed.is_set():
            return
        self._stalled = resources.commands.trouble or (resources.pool.failure(self._code) if self._code else "")
        if resources.busy or self._stalled or self._monitor.published or self._is_reviewing:
            self._keep_checking()
        now = context.clock.monotonic()
        for watch in list(resources.watches):
            if resources.commands.trouble and watch.running and not watch.group():
                watch.began = now  # Its time-out counts from when the machine has a process for it.
            watch.check(now)
        resources.store_output()
        resources.progress_files.sweep()
        if context.stopping:
            for line in self._lines.all:
                line.stop_waiting()
        if time.monotonic() - self._reviewed_at >= _REVIEW_SECONDS:
            self._reviewed_at = time.monotonic()
            self._review()

    def _review(self) -> None:
        resources, now = self._resources, self._context.clock.now()
        resources.commands.check()
        resources.daemon_readers[:] = [reader for reader in resources.daemon_readers if reader.poll() is None]
        for line in [line for line in self._lines.all if line.rows and now > line.claimed_at]:
            line.release_overtaken(now)
        if not self._is_reviewing and not self._context.store_away:
            self._is_reviewing = True
            resources.in_background(self._publish())

    async def _publish(self) -> None:
        try:
            await self._monitor.review(self._context.secrets.mask(self._stalled))
        finally:
            self._is_reviewing = False
