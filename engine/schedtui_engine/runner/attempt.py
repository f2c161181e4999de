"""One turn of a claimed row: admit, start, run, record."""

import asyncio
import os
import tempfile
import time
import zlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeVar

from msgspec.structs import replace

from schedtui_engine.alerts.wording import no_worker_headline
from schedtui_engine.api.events import TaskStarting
from schedtui_engine.api.run import Run, run_of
from schedtui_engine.model import ledger
from schedtui_engine.model.ledger import DONE, Row, Status
from schedtui_engine.model.reason import Cause
from schedtui_engine.processes.pool import LISTENERS, NoWorker, Worker, WorkerNeed
from schedtui_engine.processes.protocol import Perform, Phase, Result, Tell, shortened
from schedtui_engine.runner import timeouts
from schedtui_engine.runner.dispatcher import Dispatcher
from schedtui_engine.runner.output import Capture, OutputFile, OutputPipe
from schedtui_engine.runner.release import ActiveRelease
from schedtui_engine.runner.threads import in_thread
from schedtui_engine.runner.timeouts import Timeout, Watch
from schedtui_engine.state.pruning import trim_output
from schedtui_engine.state.recorder import Admit, End, PutBack, Recorded, Start, TurnAway
from schedtui_engine.text.masking import Secrets

T = TypeVar("T")

WORKER = "a worker"  # What an attempt waits for while its process loads, or another run has it.

_LONGEST_ERROR = 4000
_LONGEST_SUMMARY = 300
_SIGNAL_SECONDS = 0.5  # On a busy machine, a signal to every process may take this long to reach the supervisor too.
_CUT_OFF = Result(Status.LOST, None, "stopped because its runner was cut off, before another could start it")


class Attempt:
    def __init__(
        self, dispatcher: Dispatcher, active: ActiveRelease, row: Row, go_on: Callable[[], None], worker: Worker | None
    ) -> None:
        """`go_on` lets the line go on without it. `worker` has just said that the task's slot before is not ready."""
        self.row, self.task, self.worker = row, active.tasks[row.task_id], worker
        self.capture = Capture(row.id, len(row.attempts) + 1, stores=self.task.stores_output, secrets=self.secrets)
        self.result: Result | None = None
        self.watch: Watch | None = None  # Of its latest step.
        self.waits_for = ""  # The limit that keeps it from starting.
        self.cannot_load = False
        self.is_followed = False  # The next row in its line takes over its places.
        self.progress_file = ""
        self.peak_memory = 0  # The most that a sample has seen.
        self._dispatcher, self._services, self._active, self._go_on = dispatcher, dispatcher.services, active, go_on
        self._code, self._need = active.code, active.need_of(self.task)
        self._held: list[Callable[[], None]] = []  # Each gives back one of its places.
        self._pipes: dict[bool, OutputPipe] = {}  # By whether it is a command's standard error.
        self._began = 0.0  # On `time.monotonic()`, from before its start was recorded.

    async def make(self) -> "asyncio.Future[Recorded]":
        """Returns when the work is over, with the commit that says what became of the row."""
        write, task = self._dispatcher.commits.write, self.task
        try:
            # Admit: wait for room and for a process, and ask the filters.
            if not await self._make_room():
                return write(PutBack(self.row))
            verdict = Result()
            if task.conditional:
                if not (await (admitted := write(Admit(self.row, task)))).proceeds:
                    return admitted
                self.row = admitted.result().row
                verdict = await self._perform(Phase.FILTERS, timeouts.FILTER, self.run())
            if self._dispatcher.stopping:
                return write(PutBack(self.row))
            if verdict.reason:
                self.result = verdict
                return write(TurnAway(self.row, task, verdict.reason))

            # Start: the attempt is in the store before any of its work begins.
            self._began = time.monotonic()
            if not (started := await (start := write(Start(self.row, task, locking=verdict.status in DONE)))).proceeds:
                return start
            await self._announce(started.row)

            # Run. A filter that raised has failed the attempt already.
            self.result = await self._run() if verdict.status in DONE else verdict
            await self._close_output()

            # Record.
            size, output = self.capture.unstored, self.capture.take_news()
            return write(End(self.row, task, self._ended(self.result), started.lock, output), size)
        finally:
            await self._release()

    def run(self, row: Row | None = None, **fields: Any) -> Run:
        return run_of(row or self.row, self.task, origin=self._dispatcher.origin(), **fields)

    def secrets(self) -> Secrets:
        secrets, row = self._services.secrets | self._active.deployment.release.secrets_of(self.task), self.row
        return secrets | Secrets.of(row.params | row.secret_params) if row.params else secrets

    async def call_hooks(self, ended: Row) -> None:
        """Those that follow the work, in another process."""
        job = self._job(Phase.AFTER, self.run(ended, output=self.capture.end))
        need = WorkerNeed.of(self.task, self._active.launch_of(self.task))
        await self.warn_of("a hook", await self._dispatcher.ask(self._code, need, job, timeouts.HOOK, self._go_on))

    async def warn_of(self, subject: str, result: Result) -> None:
        """For a hook or listener, whose failure cannot change the result."""
        if result.status not in DONE:
            stored = self._error_to_store(result)[0] or f"exit {result.exit_code}"
            logged = result.error and f"{subject} failed: {self.secrets().mask(result.error)}"
            await in_thread(partial(self._services.warn, self.row, f"{subject} failed: {stored}", logged))

    async def _make_room(self) -> bool:
        """Waits until a process is free to begin the task. False if there will be none."""
        dispatcher, children, task = self._dispatcher, self._code.children, self.task
        shares = (dispatcher.functions if self._need else dispatcher.runs).shares
        try:
            if not shares.take(task.id):
                await self._wait(str(shares), shares.acquire(task.id))
            self._held.append(partial(shares.release, task.id))
            while children.trouble:
                await self._wait(children.trouble, asyncio.sleep(0.1))
            if self._need:
                await self._wait(dispatcher.functions.words, dispatcher.functions.free.acquire())
                self._held.append(dispatcher.functions.free.release)
                await self._get_worker()
            await self._wait(dispatcher.runs.words, dispatcher.runs.free.acquire())
            self._held.append(dispatcher.runs.free.release)
        except NoWorker as error:
            self.cannot_load = True
            if not dispatcher.stopping:  # A signal to every process ends a load too.
                dispatcher.summary.failed = True
                headline = no_worker_headline(task, self.row)
                await in_thread(
                    partial(self._services.announce_delay, self.row, headline, self.secrets().mask(str(error)))
                )
            return False
        except asyncio.CancelledError:
            if not dispatcher.stopping:
                raise
            return False
        return True

    async def _get_worker(self) -> None:
        """Raises `NoWorker`."""
        assert self._need
        pool = self._code.pool
        if self.worker and not self.worker.is_usable:
            self._release_worker()
        self.worker = self.worker or pool.take(self._need) or await self._wait(WORKER, pool.acquire(self._need))
        pool.refuse_if_lacking(self.worker, self.task)

    async def _wait(self, limit: str, room: Awaitable[T]) -> T:
        self.waits_for = "" if self._began else limit  # Once it has started, a shutdown must not put it back.
        try:
            return await room
        finally:
            self.waits_for = ""

    async def _announce(self, running: Row) -> None:
        self.row, services, capture = running, self._services, self.capture

        def on_text(text: str) -> None:
            services.log.output(running, text)
            self._dispatcher.unstored[capture] = None

        services.log.started(running)
        capture.on_text = on_text
        if outlets := self._active.outlets_of(self.task):
            services.notifier.run_started(running, outlets, services.warn)
            if outlets.output_file:
                capture.file = await in_thread(partial(OutputFile, outlets.output_file, outlets.appends))

    async def _run(self) -> Result:
        task, services = self.task, self._services
        self.progress_file = f"{_temporary_folder()}/schedtui-progress-{os.urandom(12).hex()}"
        run, result = self.run(progress_file=self.progress_file), Result()
        if "TaskStarting" in self._active.listened_events:
            result = await self._tell_of_start(run)
        if task.has_before and result.status in DONE:
            result = await self._perform(Phase.BEFORE, timeouts.BEFORE, run)
        if self.worker and result.status in DONE:
            result = await self._perform(Phase.WORK, Timeout.of_work(task), run)
        if result.status in DONE and (result.launch or not self.worker):
            result = await self._command(result, run)

        children, ended_by_itself = self._code.children, result.status in (*DONE, Status.FAILED)
        if ended_by_itself and self._dispatcher.stopping and children.signalled_at < self._began:
            await asyncio.sleep(_SIGNAL_SECONDS)
        if ended_by_itself and children.signalled_at >= self._began:
            return replace(result, status=Status.INTERRUPTED, error=timeouts.SHUT_DOWN.error, summary="")
        was_killed = result.status is Status.FAILED and result.exit_code == 137
        return (
            _CUT_OFF if was_killed and self._is_guarded and services.lease_holder.lapsed_since(self._began) else result
        )

    async def _tell_of_start(self, run: Run) -> Result:
        """A listener's failure is only noted. If it has ended the attempt's process, the attempt gets another."""
        if self.worker:
            told = await self._perform(Phase.STARTING, timeouts.STARTING, run)
        else:
            told = await self._dispatcher.ask(self._code, LISTENERS, Tell(TaskStarting(run)), timeouts.STARTING)
        if told.status in (Status.CANCELLED, Status.INTERRUPTED, Status.LOST):
            return told
        await self.warn_of("a listener of TaskStarting", told)
        try:
            if self.worker:
                await self._get_worker()
        except NoWorker as error:
            return Result(Status.FAILED, None, str(error))
        return Result()

    async def _perform(self, phase: Phase, timeout: Timeout, run: Run) -> Result:
        """One step in the attempt's worker."""
        assert self.worker
        worker, children = self.worker, self._code.children
        fence = await self._fence() if self._began and self._is_guarded else None
        watch = self._watch(timeout)
        watch.child = worker.child
        try:
            if fence is not None:
                await children.guard(worker.child, fence)
            output = None if phase is Phase.STARTING else self._output()
            return watch.judged(await worker.ask(self._job(phase, run, fence), output))
        finally:
            self._dispatcher.watches.remove(watch)
            if fence is not None:
                await children.guard(worker.child, None)

    async def _command(self, prepared: Result, run: Run) -> Result:
        launch = prepared.launch or self._active.launch_of(self.task)
        assert launch
        if self._need:  # The command may run for long, and a function can have its worker's place meanwhile.
            self._release_worker()
            self._held.remove(give_back := self._dispatcher.functions.free.release)
            give_back()
        fence = await self._fence() if self._is_guarded else None
        watch = self._watch(Timeout.of_work(self.task))
        try:
            outputs = [self._output(), self._output(is_error=True)]
            watch.child = self._code.children.start_command(launch, run, outputs, fence)
            return watch.judged(await watch.child.ended)
        except (LookupError, PermissionError) as error:
            return Result(Status.FAILED, 1, str(error))
        finally:
            self._dispatcher.watches.remove(watch)

    def _job(self, phase: Phase, run: Run, fence: float | None = None) -> Perform:
        task = self.task
        recipe = (task.dynamic_source, self._active.dynamic[task.definition_id].recipe) if task.dynamic_source else None
        return Perform(phase, task.key, task.order, run, task.reuse_worker, recipe, fence)

    def _watch(self, timeout: Timeout) -> Watch:
        self.watch = self._dispatcher.watch(timeout, self._code, self.row if self._began else None, self._go_on)
        return self.watch

    def _output(self, *, is_error: bool = False) -> int:
        if is_error not in self._pipes:
            self._pipes[is_error] = OutputPipe(self.capture, is_error=is_error)
        return self._pipes[is_error].writing

    @property
    def _is_guarded(self) -> bool:
        """Whether another server might repeat it, so that it must not outlive this runner's lease."""
        task = self.task
        return self._services.store.shared and bool(
            task.replay or task.retry or task.uses or task.lock_minutes is not None
        )

    async def _fence(self) -> float:
        """The deadline for starting the work.

        It is read before the lease is checked, since after a freeze it could otherwise be that of a newer lease.
        """
        lease_holder, store, row = self._services.lease_holder, self._services.retrying_store, self.row

        def after_a_lapse() -> float:
            lease_holder.ensure(store)
            deadline = lease_holder.deadline
            stored = store.get(Row, row.id)
            return 0 if stored and stored.owner != row.owner else deadline

        deadline = lease_holder.deadline
        return await in_thread(after_a_lapse) if lease_holder.lapsed_since(self._began) else deadline

    async def _close_output(self) -> None:
        (pipes, self._pipes), capture = (self._pipes, {}), self.capture
        for pipe in pipes.values():
            if await pipe.finish() and self.worker:
                # The run left a daemon, which a later time-out in this worker would kill with the worker's group.
                self.worker.is_spent = True
        capture.close()
        if capture.file:
            await in_thread(capture.file.close)
        self._dispatcher.unstored.pop(capture, None)

    def _ended(self, result: Result) -> ledger.Attempt:
        error, summary = self._error_to_store(result)
        if result.status is Status.FAILED and not error and self.task.stores_output:
            summary = self.capture.last_error_line[:_LONGEST_SUMMARY]
        return replace(
            self.row.attempts[-1],
            status=result.status,
            finished_at=self._services.clock.now(),
            exit_code=result.exit_code,
            error=error,
            summary=summary,
            output_size=self.capture.size,
            cpu_seconds=None if result.cpu_seconds is None else round(result.cpu_seconds, 3),
            peak_memory=max(result.peak_memory or 0, self.peak_memory) or None,
        )

    def _error_to_store(self, result: Result) -> tuple[str, str]:
        if result.summary and not self.task.stores_output:
            return f"raised {result.summary.partition(':')[0]}", ""
        if not result.error:
            return "", ""
        mask = self.secrets().mask
        return shortened(mask(result.error), _LONGEST_ERROR), mask(result.summary)[:_LONGEST_SUMMARY]

    def _release_worker(self) -> None:
        if worker := self.worker:
            self.worker = None
            self._code.pool.release(worker)

    async def _release(self) -> None:
        """The worker stays if its `wait_until` said no, since the line may have more slots to ask it about."""
        if self._pipes:
            await self._close_output()
        if self.worker and self.task.conditional and not self.result:
            self.worker.is_spent = True  # Its filters may have run, and nothing has tidied up after them.
        if not (self.result and self.result.reason and self.result.reason.cause is Cause.NOT_READY):
            self._release_worker()
        while self._held:
            self._held.pop()()
        # Few runs make this file, and asking is faster than catching the error.
        if self.progress_file and os.access(self.progress_file, os.F_OK):
            with suppress(OSError):
                os.unlink(self.progress_file)  # noqa: PTH108
        # Trim about once for each MiB that a task stores. Going by a hash of the id needs no count between processes.
        if self.capture.size and zlib.crc32(self.row.id.encode()) % 2**20 < self.capture.size:
            self._dispatcher.begin_in_thread(partial(trim_output, self._services.retrying_store, self.task.id))


@cache
def _temporary_folder() -> str:
    try:
        return tempfile.gettempdir()
    except FileNotFoundError:  # Nothing is writable, so runs show no progress.
        return "/tmp"
