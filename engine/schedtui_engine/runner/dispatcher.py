"""What the work of one runner shares. It belongs to the event loop, and no other thread touches it."""

import asyncio
import math
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from typing import Any

from msgspec import Struct

from schedtui_engine.api.origin import Origin
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.processes.capacity import capacity
from schedtui_engine.processes.pool import SOURCE, NoWorker, Worker, WorkerNeed
from schedtui_engine.processes.protocol import Job, Result
from schedtui_engine.runner.commits import Commits
from schedtui_engine.runner.output import Capture
from schedtui_engine.runner.places import Places
from schedtui_engine.runner.release import Code
from schedtui_engine.runner.services import Services
from schedtui_engine.runner.threads import in_thread
from schedtui_engine.runner.timeouts import Timeout, Watch
from schedtui_engine.state.recorder import Append
from schedtui_engine.text.sanitising import as_typed

_OUTPUT_AT_ONCE = 256 * 1024  # Characters of live output in one commit, so that a start never waits for much.


class Summary(Struct):
    counts: Counter[Status]  # How each claimed row left the runner's hands.
    remaining: int = 0  # Slots that the last pass left past its cap.
    failed: bool = False
    log_is_stuck: bool = False  # Its reader has stopped reading, so a last write to it would never return.


class Dispatcher:
    def __init__(self, services: Services, on_work: Callable[[], None]) -> None:
        self.services = services
        self.runs, self.functions = map(Places, capacity(services.settings))
        self.summary = Summary(Counter())
        self.work: dict[asyncio.Task[Any], Code | None] = {}  # What the runner must wait for, with the code it uses.
        self.watches: set[Watch] = set()
        self.commits = Commits(services, self.watches)
        self.unstored: dict[Capture, None] = {}  # Those with news, the one that has waited longest first.

        self.stopping = False  # Nothing more starts.
        self.stop_at = math.inf  # On the clock's monotonic time: when a shutdown stops what still runs.
        self.cancelled: frozenset[tuple[str, int]] = frozenset()  # Run ids, each with its attempt.
        self.crash: BaseException | None = None

        self.wakeup = asyncio.Event()  # Set when the runner should look at these.
        self.retries: list[float] = []  # A heap of the times at which slots that have failed are tried again.
        self.unblocked = False  # A run has ended that other slots may wait for.
        self.unclaimed = 0  # Rows that wait for a server that can take them.

        # Hooks and listeners have places of their own, so that they never wait behind a crowd of runs.
        self._hooks = asyncio.Semaphore(max(self.functions.limit.count // 4, 2))
        self._appending: asyncio.Future[Any] | None = None
        self._on_work, self._location = on_work, as_typed(services.settings.location)

    def origin(self) -> Origin:
        """For a run that begins now."""
        services = self.services
        settings, interrupts = services.settings, services.recorder.control.interrupts
        return Origin(
            self._location, settings.prefix, settings.host, settings.lease_seconds, services.lease_holder.id, interrupts
        )

    def begin(self, work: Coroutine[Any, Any, Any], code: Code | None = None) -> "asyncio.Task[Any]":
        task = asyncio.create_task(work)
        self.work[task] = code
        task.add_done_callback(self._on_done)
        self._on_work()
        return task

    def begin_in_thread(self, call: Callable[[], object]) -> None:
        async def work() -> None:
            await in_thread(call)

        self.begin(work())

    def fail(self, error: BaseException) -> None:
        """Ends the runner. Rows may be left under its lease, and only its end would free them."""
        self.crash = self.crash or error
        self.wakeup.set()

    def watch(self, timeout: Timeout, code: Code, running: Row | None, go_on: Callable[[], None] | None) -> Watch:
        """The caller takes it out of `watches` when the step ends."""
        self.watches.add(watch := Watch(timeout, code.children, self.services.clock.monotonic(), running, go_on))
        return watch

    async def ask(
        self, code: Code, need: WorkerNeed, job: Job, timeout: Timeout, go_on: Callable[[], None] | None = None
    ) -> Result:
        """Does a job that is no part of an attempt, in a worker that it takes for the purpose."""
        watch, task = self.watch(timeout, code, None, go_on), asyncio.current_task()
        assert task
        watch.stop_waiting = task.cancel
        worker: Worker | None = None
        try:
            async with nullcontext() if need is SOURCE else self._hooks:
                worker = code.pool.take(need) or await code.pool.acquire(need)
                if need.only:
                    code.pool.refuse_if_lacking(worker, need.only)
                watch.child, watch.began = worker.child, self.services.clock.monotonic()
                return watch.judged(await worker.ask(job))
        except NoWorker as error:
            return Result(Status.FAILED, None, str(error))
        except asyncio.CancelledError:
            if not watch.verdict or worker:
                raise
            task.uncancel()
            return watch.verdict
        finally:
            self.watches.remove(watch)
            if worker:
                code.pool.release(worker)

    def check(self) -> None:
        """Called ten times a second while there is work."""
        now = self.services.clock.monotonic()
        for watch in list(self.watches):
            watch.check(now, self.stop_at, self.cancelled)
        # While the store is slow or away, live output waits in its capture.
        room = _OUTPUT_AT_ONCE if self._appending is None or self._appending.done() else 0
        while self.unstored and room > 0:
            del self.unstored[capture := next(iter(self.unstored))]
            size = capture.unstored
            if news := capture.take_news():
                room -= size
                self._appending = self.commits.write(Append(news), size)

    def note_failure(self, task: "asyncio.Task[Any]") -> None:
        if not task.cancelled() and (error := task.exception()):
            self.fail(error)

    def _on_done(self, task: "asyncio.Task[Any]") -> None:
        del self.work[task]
        self.note_failure(task)
        if not self.work:
            self.wakeup.set()
