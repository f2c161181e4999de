"""The steps of a run that execute something, each under its own limits: filters, hooks, listeners and the work."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from schedtui_engine.api.events import AnyEvent, TaskStarting
from schedtui_engine.api.run import Run, run_of
from schedtui_engine.base.errors import StoreError
from schedtui_engine.model import transitions
from schedtui_engine.model.ledger import DONE, Incident, Row, Status
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Kind, Task
from schedtui_engine.planning.alerts import after_delay
from schedtui_engine.processes.dynamic import SOURCE_SECONDS
from schedtui_engine.processes.pool import NoWorker, PooledWorker
from schedtui_engine.processes.protocol import Answer, Job, Perform, Phase, Program, ReadSource, Result, Tell
from schedtui_engine.processes.results import shortened
from schedtui_engine.runner.commits import in_thread
from schedtui_engine.runner.context import ActiveRelease
from schedtui_engine.runner.output import Capture
from schedtui_engine.runner.resources import Resources
from schedtui_engine.runner.watch import Limits, Watch
from schedtui_engine.text.masking import Secrets
from schedtui_engine.timing.moments import span

LONGEST_ERROR = 4000

_FILTER = Limits(60, "a filter")
_BEFORE = Limits(60, "a before hook")
_STARTING = Limits(10, "a listener", worker_wait=10)  # The task itself waits for `TaskStarting`.
_HOOK = Limits(60, "a hook", line_waits=5)
_LISTENER = Limits(60, "a listener", line_waits=5)
_SOURCE = Limits(SOURCE_SECONDS, "the source", worker_wait=SOURCE_SECONDS)
_LINE_WAITS = 3600  # Seconds, for a run with no time-out.


def is_function(task: Task) -> bool:
    return task.kind is Kind.CALL or task.kind is Kind.JOB


def runs_apart(task: Task) -> bool:
    """Whether each of its slots is a line by itself."""
    return task.background or task.timing.is_frequent


class Jobs:
    """Those of one line, one at a time. It keeps its worker between them, until `release_worker`."""

    def __init__(
        self, resources: Resources, active: ActiveRelease, go_on_without: Callable[[], None] | None = None
    ) -> None:
        self.worker: PooledWorker | None = None
        self.watch: Watch | None = None
        self._resources, self._context, self._active = resources, resources.context, active
        self._heard = active.code.release.listened_events
        self._go_on_without = go_on_without

    def needs_worker(self, task: Task) -> bool:
        """False for a plain command, which the supervisor spawns with no help."""
        if is_function(task) or task.conditional or task.has_before:
            return True
        return task.definition_id not in self._active.code.programs.by_id

    def release_worker(self) -> None:
        if worker := self.worker:
            self.worker = None
            self._resources.pool.release(worker)

    def secrets_of(self, task: Task, row: Row) -> Secrets:
        secrets = self._context.secrets | self._active.deployment.release.secrets_of(task)
        return secrets | Secrets.of(row.params | row.secret_params) if row.params else secrets

    def run_of(self, row: Row, task: Task, **fields: Any) -> Run:
        return run_of(row, task, origin=self._context.origin(), **fields)

    async def filters(self, row: Row, task: Task, capture: Capture) -> Result:
        job = self._perform(Phase.FILTERS, task, self.run_of(row, task))
        return await self._result_of(job, Watch(self._context, _FILTER, None), capture)

    def draft_work(self, row: Row, task: Task) -> Perform:
        """The job of a row that has yet to start, for `work`."""
        return self._perform(Phase.WORK, task, run_of(row, task))

    async def work(self, running: Row, task: Task, draft: Perform, capture: Capture, began: float) -> Result:
        """`began` is the `time.monotonic()` from before the start was recorded."""
        progress_file = self._resources.progress_files.take()
        run = replace(draft.run, status=running.status, origin=self._context.origin(), progress_file=progress_file)
        if "TaskStarting" in self._heard:
            await self.tell([TaskStarting(run)], running, task, _STARTING)
        guarded = self._context.store.shared and bool(
            task.replay or task.retry or task.uses or task.lock_minutes is not None
        )
        waits = None if task.timeout_seconds else _LINE_WAITS
        overdue_after = task.warn_after_minutes * 60 if task.warn_after_minutes else waits
        steps = [(Phase.BEFORE, _BEFORE)] if task.has_before else []
        for phase, limits in (*steps, (Phase.WORK, Limits(task.timeout_seconds, "", waits, overdue_after))):
            job = replace(draft, phase=phase, run=run, fence=await self._fence(running, began) if guarded else None)
            watch = Watch(self._context, limits, running)
            watch.progress_file, watch.on_overdue = progress_file, self.announce_overdue
            if phase is Phase.WORK and not is_function(task):
                result = await self._command(task, job, watch, capture)
            else:
                result = await self._result_of(job, watch, capture)
            if result.status not in DONE:
                break
        self._resources.progress_files.release(progress_file)
        killed = result.status is Status.FAILED and result.exit_code == 137
        if guarded and killed and self._context.lease_holder.lapsed_since(began):
            return Result(Status.LOST, None, "stopped because its runner was cut off, before another could start it")
        return (
            replace(result, peak_memory=watch.peak_memory) if watch.peak_memory > (result.peak_memory or 0) else result
        )

    async def after_hooks(self, row: Row, task: Task, run: Run) -> None:
        result = await self._result_of(self._perform(Phase.AFTER, task, run), Watch(self._context, _HOOK, None))
        await self._note_failure("a hook", result, row, task)

    async def tell(
        self, events: Iterable[AnyEvent], row: Row | None = None, task: Task | None = None, limits: Limits = _LISTENER
    ) -> None:
        for event in events:
            if (name := type(event).__name__) in self._heard:
                result = await self._result_of(Tell(event), Watch(self._context, limits, None))
                await self._note_failure(f"a listener of {name}", result, row, task)

    async def read_source(self, job: ReadSource) -> Answer:
        try:
            return await self._ask(job, Watch(self._context, _SOURCE, None), None)
        finally:
            self.release_worker()

    def announce_overdue(self, running: Row, seconds: float, detail: str = "") -> None:
        context = self._context
        headline = f"{running.task} is overdue: still running after {span(seconds)}{detail}"

        def decide(changes: Changes) -> None:
            stored = context.retrying_store.get(Row, running.id)
            if stored and stored.attempts == running.attempts and not stored.overdue:
                changes.put(transitions.overdue(stored))
                known = context.retrying_store.get(Incident, running.task_id)
                incident, alert = after_delay(known, running, context.clock.now(), headline)
                changes.put(incident)
                context.recorder.troubled.add(running.task_id)
                if alert:
                    changes.put(alert)

        def announce() -> None:
            with suppress(StoreError):
                context.retrying_store.update(decide)
                context.outbox.wake(self._active.deployment)

        context.log.problem(headline)
        self._resources.begin_in_thread(announce)

    def _perform(self, phase: Phase, task: Task, run: Run) -> Perform:
        id = task.definition_id
        return Perform(phase, id, run, (task.dynamic_source, self._active.recipes[id]) if task.dynamic_source else None)

    async def _command(self, task: Task, job: Perform, watch: Watch, capture: Capture) -> Result:
        resources = self._resources
        program: Program | None = self._active.code.programs.by_id.get(job.definition_id)
        if program is None:
            prepared = await self._result_of(job, watch, capture)
            if (program := prepared.program) is None or watch.verdict:
                return prepared
        if not (task.has_before and task.has_after):  # A pair of hooks may share what the first one noted.
            self.release_worker()
        pipe = resources.pipes.take(capture)
        self._begin_watching(watch)
        try:
            command = resources.commands.start(self._active.code, program, job.run, pipe.writing, job.fence)
        except (LookupError, PermissionError) as error:
            result = Result(Status.FAILED, 1, str(error))
        else:
            watch.stop, watch.group = partial(resources.commands.stop, command), lambda: command.pid
            resources.pipes.prepare()
            result = await command.result
        finally:
            self._end_watching(watch)
        await pipe.finish(resources.daemon_readers)
        return _with_verdict(result, watch)

    async def _result_of(self, job: Job, watch: Watch, capture: Capture | None = None) -> Result:
        result = await self._ask(job, watch, capture)
        assert isinstance(result, Result)
        return result

    async def _ask(self, job: Job, watch: Watch, capture: Capture | None) -> Answer:
        resources, fence = self._resources, job.fence if isinstance(job, Perform) else None
        self._begin_watching(watch)
        try:
            worker = self.worker if self.worker and self.worker.usable else await self._another_worker(watch)
        except (NoWorker, asyncio.CancelledError) as error:
            self._end_watching(watch)
            if isinstance(error, asyncio.CancelledError) and not watch.verdict:
                raise
            return watch.verdict or Result(Status.FAILED, None, f"no worker: {error}")
        group, pipe = worker.process.pid, capture and resources.pipes.take(capture)
        try:
            if fence is not None:
                while not await resources.commands.guard(group, fence) and not watch.verdict:
                    await asyncio.sleep(0.1)
            answer: Answer | None = watch.verdict
            if answer is None:
                asked = worker.ask(job, pipe.writing if pipe else None)
                watch.stop, watch.group = worker.stop, lambda: group
                resources.pipes.prepare()
                answer = await asked
        finally:
            self._end_watching(watch)
            if fence is not None:
                resources.commands.unguard(group)
        if pipe and await pipe.finish(resources.daemon_readers):
            worker.spent = True  # Or a later time-out here would kill the daemon with the worker's group.
        return _with_verdict(answer, watch) if isinstance(answer, Result) else answer

    async def _another_worker(self, watch: Watch) -> PooledWorker:
        pool, code = self._resources.pool, self._active.code
        self.release_worker()
        self.worker = pool.take(code, brief=True)
        if self.worker is None:
            watch.acquiring = acquiring = asyncio.ensure_future(pool.acquire(code, brief=True))
            try:
                self.worker = await acquiring
            finally:
                watch.acquiring, watch.began = None, self._context.clock.monotonic()
        return self.worker

    def _begin_watching(self, watch: Watch) -> None:
        self.watch, watch.go_on_without = watch, self._go_on_without
        self._resources.watches.add(watch)

    def _end_watching(self, watch: Watch) -> None:
        self.watch = None
        self._resources.watches.discard(watch)
        self._resources.commits.note_end(watch, self._context.clock.monotonic() - watch.began)

    async def _fence(self, running: Row, began: float) -> float:
        """Until when the work may start. It is read before each check, or a freeze could put a newer lease's here."""
        lease_holder, store = self._context.lease_holder, self._context.retrying_store

        def after_a_lapse() -> float:
            lease_holder.ensure(store)
            deadline = lease_holder.deadline
            stored = store.get(Row, running.id)
            return 0 if stored and stored.owner != running.owner else deadline

        deadline = lease_holder.deadline
        return await in_thread(after_a_lapse) if lease_holder.lapsed_since(began) else deadline

    async def _note_failure(self, subject: str, result: Result, row: Row | None, task: Task | None) -> None:
        if result.status in DONE:
            return
        secrets = self.secrets_of(task, row) if row and task else self._context.secrets
        text = f"{subject} failed: {shortened(secrets.mask(result.error), LONGEST_ERROR) or f'exit {result.exit_code}'}"
        if row:
            await in_thread(partial(self._context.warn, row, text))
        else:
            self._context.log.problem(text)


def _with_verdict(result: Result, watch: Watch) -> Result:
    if not (verdict := watch.verdict):
        return result
    error = f"{verdict.error}; {result.cut_off} was cut off".lstrip("; ") if result.cut_off else verdict.error
    usage = {"cpu_seconds": result.cpu_seconds, "peak_memory": result.peak_memory}
    return replace(verdict, exit_code=result.exit_code, error=error, **usage)
