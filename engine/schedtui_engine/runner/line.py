"""Runs claimed rows one after another. A background task's row is a line by itself."""

import asyncio
import time
import zlib
from collections import deque
from collections.abc import Awaitable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.api.events import AnyEvent
from schedtui_engine.model.ledger import DONE, FAILURES, Attempt, Row, Source
from schedtui_engine.model.task import Task
from schedtui_engine.processes.limits import Limit
from schedtui_engine.processes.pool import NoWorker
from schedtui_engine.processes.protocol import Perform, Result
from schedtui_engine.processes.results import shortened
from schedtui_engine.runner.commits import in_thread
from schedtui_engine.runner.context import ActiveRelease
from schedtui_engine.runner.events import PassEvents, events_after
from schedtui_engine.runner.jobs import LONGEST_ERROR, Jobs, is_function, runs_apart
from schedtui_engine.runner.output import Capture, OutputFile
from schedtui_engine.runner.resources import Resources
from schedtui_engine.state.pruning import trim_output
from schedtui_engine.state.recorder import Admit, End, PutBack, Recorded, Start, TurnAway

T = TypeVar("T")

WORKER = "a worker"  # What a line waits for while the pool has none free.

_SUCCESS_EVENTS = frozenset({"TaskFinished", "BackgroundTaskFinished", "OccurrenceReplayed", "CatchupCompleted"})
_LONGEST_SUMMARY = 300
_PASSED = Result()


class _Prepared(Struct, frozen=True):
    """What can be made for a row before its turn."""

    row: Row
    task: Task
    capture: Capture
    job: Perform
    limit: Limit
    share: asyncio.Semaphore  # Its task's half of `limit`.


class Lines:
    """Those under way, oldest first."""

    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self.all: dict[Line, None] = {}

    def start(
        self,
        active: ActiveRelease,
        rows: Sequence[Row],
        settled: Sequence[Recorded] = (),
        events: Sequence[AnyEvent] = (),
    ) -> None:
        """`settled` are rows that the plan itself turned away, and that belong to the same pass."""
        passes: dict[str, PassEvents] = {}
        for is_replay in (True, False) if active.code.release.listened_events else ():
            ids = [row.id for row in (*rows, *(each.row for each in settled)) if row.is_replay == is_replay]
            passes |= dict.fromkeys(ids, PassEvents(active.deployment, len(ids)))
        Line(self, active, rows, passes, self.resources.context.clock.now()).begin(events, settled)


class Line:
    def __init__(
        self, lines: Lines, active: ActiveRelease, rows: Iterable[Row], passes: dict[str, PassEvents], claimed_at: float
    ) -> None:
        self.active, self.claimed_at = active, claimed_at
        self.rows = deque(rows)  # Those behind `current`.
        self.current: Row | None = None
        self.waits_for = ""  # The limit that keeps `current` from starting.
        self.was_reviewed = False
        self.jobs = Jobs(lines.resources, active, self._go_on_without)
        self._lines, self._passes = lines, passes
        self._resources, self._context = lines.resources, lines.resources.context
        self._has_place = False
        self._share: asyncio.Semaphore | None = None
        self._task: asyncio.Task[None] | None = None
        self._next_starts: dict[str, float] = {}
        self._next: _Prepared | None = None

    def begin(self, events: Sequence[AnyEvent] = (), settled: Sequence[Recorded] = ()) -> None:
        self._lines.all[self] = None
        self._task = self._resources.begin(self._run(events, settled), self.active.code)

    def task_of(self, row: Row) -> Task:
        return self.active.tasks[row.task_id]

    def stop_waiting(self) -> None:
        if self.waits_for and self._task:
            self.waits_for = ""
            self._task.cancel()

    def next_start(self, row: Row) -> float:
        """When the row's task is next due, after this line was claimed."""
        if (start := self._next_starts.get(row.task_id)) is None:
            task = self.task_of(row)
            slot = task.timing.first(max(int(self.claimed_at), row.slot) + 1)
            start = self._next_starts[row.task_id] = float("inf") if slot is None else task.start_of(slot)
        return start

    def release_overtaken(self, now: float) -> None:
        """The slots of a task that is due again leave for a line of their own, where they keep their order."""
        staying: deque[Row] = deque()
        leaving: dict[str, list[Row]] = {}
        for row in self.rows:
            if self.current and row.task_id != self.current.task_id and now >= self.next_start(row):
                leaving.setdefault(row.task_id, []).append(row)
            else:
                staying.append(row)
        self.rows = staying
        for rows in leaving.values():
            self._branch(rows)

    async def _run(self, events: Sequence[AnyEvent], settled: Sequence[Recorded]) -> None:
        try:
            if events:
                await self.jobs.tell(events)
            for recorded in settled:
                await self._conclude(recorded)
            while self.rows and not self._context.stopping:
                self.current = self.rows.popleft()
                await self._take(self.current)
            self.current = None
            self._release_all()
            if left := list(self.rows):
                self.rows.clear()
                for recorded in await asyncio.gather(*(self._resources.commits.write(PutBack(row)) for row in left)):
                    await self._conclude(recorded)
        finally:
            del self._lines.all[self]
            self._release_all()

    def _prepare(self, row: Row) -> _Prepared:
        task, resources = self.task_of(row), self._resources
        secrets = partial(self.jobs.secrets_of, task, row)
        capture = Capture(row.id, len(row.attempts) + 1, stores=task.stores_output, secrets=secrets)
        limit = resources.pool.limit if is_function(task) else resources.most_running
        return _Prepared(row, task, capture, self.jobs.draft_work(row, task), limit, resources.share_of(task.id, limit))

    async def _take(self, row: Row) -> None:
        prepared = self._next if self._next and self._next.row is row else self._prepare(row)
        task, capture = prepared.task, prepared.capture
        if task.background and row.trigger is Source.SCHEDULED and any(e.task_id != task.id for e in self.rows):
            self._branch([row])  # It was only here to wait for its replays.
            return
        write, verdict = self._resources.commits.write, _PASSED
        has_room = await self._make_room(prepared)
        if has_room and task.conditional:
            if not (admitted := await write(Admit(row, task))).proceeds:
                await self._conclude(admitted)
                return
            verdict = await self.jobs.filters(row := admitted.row, task, capture)
        began = time.monotonic()
        if self._context.stopping or not has_room:
            recorded = await write(PutBack(row))
        elif verdict.reason:
            recorded = await write(TurnAway(row, task, verdict.reason))
        else:
            start = Start(row, task, locking=verdict.status in DONE)
            recorded = await write(start, 0, self._after_start, alone=len(self._lines.all) == 1)
        if recorded.proceeds:
            await self._attempt(recorded, prepared, verdict, began)
        else:
            await asyncio.sleep(0)  # Or a long line of rows that are turned away would keep the loop to itself.
            await self._conclude(recorded)

    async def _make_room(self, prepared: _Prepared) -> bool:
        """Waits until a process is free to begin the task. False if there will be none."""
        resources, jobs, code = self._resources, self.jobs, self.active.code
        task, limit, share = prepared.task, prepared.limit, prepared.share
        needs_worker = jobs.needs_worker(task)
        if jobs.worker and not (needs_worker and jobs.worker.usable and not jobs.worker.stale):
            jobs.release_worker()
        self._release_share()
        try:
            if share.locked():
                self._release_all()
                await self._wait(
                    f"one task may have half of the {limit.count} that {limit.name} allows", share.acquire()
                )
            else:
                await share.acquire()
            self._share = share
            while not is_function(task) and resources.commands.trouble:
                await self._wait(resources.commands.trouble, asyncio.sleep(0.1))
                resources.commands.prepare()
            if needs_worker and not jobs.worker:
                jobs.worker = resources.pool.take(code)
                if not jobs.worker:
                    self._release_place()
                    jobs.worker = await self._wait(WORKER, resources.pool.acquire(code))
            if not self._has_place:
                if resources.places.locked():
                    await self._wait(str(resources.most_running), resources.places.acquire())
                else:
                    await resources.places.acquire()
                self._has_place = True
        except NoWorker as error:
            self._context.log.problem(self._context.secrets.mask(f"{task.name} waits for the next tick: {error}"))
            self._context.summary.failed = True
            return False
        except asyncio.CancelledError:
            if not self._context.stopping:
                raise
            return False
        return True

    async def _wait(self, limit: str, room: Awaitable[T]) -> T:
        self.waits_for = limit
        try:
            return await room
        finally:
            self.waits_for = ""

    async def _attempt(self, started: Recorded, prepared: _Prepared, verdict: Result, began: float) -> None:
        context, resources, running = self._context, self._resources, started.row
        task, capture, self.current = prepared.task, prepared.capture, running

        def on_text(text: str) -> None:
            context.log.output(running, text)
            resources.unstored[capture] = None

        capture.on_text = on_text
        if outlets := self.active.outlets_of(task):
            context.notifier.run_started(running, outlets, context.warn)
            if outlets.output_file:
                capture.file = await in_thread(partial(OutputFile, outlets.output_file, outlets.appends))
        result = (
            await self.jobs.work(running, task, prepared.job, capture, began) if verdict.status in DONE else verdict
        )

        capture.close()
        if capture.file:
            await in_thread(capture.file.close)
        resources.unstored.pop(capture, None)
        size, output = capture.unstored, capture.take_news()
        end = End(running, task, self._ended(running, task, result, capture.size), started.lock, output)
        file_error = capture.file.error if capture.file else ""
        heard = self.active.code.release.listened_events
        # A plain success shares a commit with the next start, so the line does not wait for it.
        if result.status in DONE and not (task.has_after or file_error) and _SUCCESS_EVENTS.isdisjoint(heard):
            resources.keep(self.active.code)
            is_last = not self.rows and len(self._lines.all) == 1
            resources.commits.write_later(end, size, partial(self._conclude_apart, capture.end), alone=is_last)
        else:
            self._release_share()
            self._release_place()
            recorded = await resources.commits.write(end, size)
            if file_error:
                await in_thread(partial(context.warn, running, file_error))
            await self._conclude(recorded, capture.end)
        # About once for each MiB that a task stores, with no count to keep between processes.
        if capture.size and zlib.crc32(running.id.encode()) % 2**20 < capture.size:
            resources.begin_in_thread(partial(trim_output, context.retrying_store, task.id))

    def _after_start(self, recorded: Recorded | None) -> None:
        """In a line that is alone, this comes while the job is under way, and so costs the line no time."""
        if recorded and recorded.proceeds:
            self._context.log.started(recorded.row)
            self._next = self._prepare(self.rows[0]) if self.rows else None

    def _ended(self, running: Row, task: Task, result: Result, output_size: int) -> Attempt:
        error, summary = result.error, result.summary
        if summary and not task.stores_output:
            error, summary = f"raised {summary.partition(':')[0]}", ""
        elif error:
            mask = self.jobs.secrets_of(task, running).mask
            error, summary = shortened(mask(error), LONGEST_ERROR), mask(summary)[:_LONGEST_SUMMARY]
        return replace(
            running.attempts[-1],
            status=result.status,
            finished_at=self._context.clock.now(),
            exit_code=result.exit_code,
            error=error,
            summary=summary,
            output_size=output_size,
            cpu_seconds=None if result.cpu_seconds is None else round(result.cpu_seconds, 3),
            peak_memory=result.peak_memory,
        )

    async def _conclude(self, recorded: Recorded, output: str = "") -> None:
        """For a row that has left the line: reports it, and runs its hooks and listeners."""
        events = self._report(recorded, output)
        row, task = recorded.row, self.task_of(recorded.row)
        if not (events or (recorded.ran and task.has_after)):
            return
        self._release_place()
        if recorded.ran and task.has_after:
            await self.jobs.after_hooks(row, task, self.jobs.run_of(row, task, output=output))
        await self.jobs.tell(events, row, task)

    def _conclude_apart(self, output: str, recorded: Recorded | None) -> None:
        assert recorded
        if events := self._report(recorded, output):
            self._lines.start(self.active, (), events=events)
        self._resources.let_go(self.active.code)

    def _report(self, recorded: Recorded, output: str) -> list[AnyEvent]:
        """Returns the events that have a listener."""
        context, row, deployment = self._context, recorded.row, self.active.deployment
        task, summary = self.task_of(row), context.summary
        summary.counts[row.status] += 1
        summary.attempts += recorded.ran
        summary.failed |= recorded.ran and row.status in FAILURES
        context.log.ended(row)
        if recorded.alert:
            context.outbox.wake(deployment)
        if runs_apart(task):
            context.ended[is_function(task)] += 1
        if task.id in deployment.gating and (recorded.ran or recorded.turned_away):
            context.unblocked = True
        if context.unblocked or context.unclaimed:
            context.wake()
        if recorded.ran and task.retry and row.owed:
            context.retries.put(row.retry_at or 0)
            context.wake()
        if recorded.ran and (outlets := self.active.outlets_of(task)):
            context.notifier.run_ended(row, task, outlets, output, context.warn)
        if not (heard := deployment.release.listened_events):
            return []
        events = events_after(recorded, task, self.jobs.run_of(row, task, output=output))
        return [event for event in events + self._passes[row.id].add(recorded) if type(event).__name__ in heard]

    def _release_share(self) -> None:
        if share := self._share:
            self._share = None
            share.release()

    def _release_place(self) -> None:
        if self._has_place:
            self._has_place = False
            self._resources.places.release()

    def _release_all(self) -> None:
        self._release_share()
        self._release_place()
        self.jobs.release_worker()

    def _go_on_without(self) -> None:
        if self.rows:
            self._branch(list(self.rows))
            self.rows.clear()

    def _branch(self, rows: list[Row]) -> None:
        Line(self._lines, self.active, rows, self._passes, self.claimed_at).begin()
