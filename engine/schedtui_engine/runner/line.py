"""Runs claimed rows one after another, and tells of each. A background task's row is a line by itself."""

import asyncio
import heapq
import math
import time
from collections import deque
from collections.abc import Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from schedtui_engine.alerts.wording import OUTPUT_FILE_HEADLINE
from schedtui_engine.api.events import AnyEvent
from schedtui_engine.model.ledger import DONE, FAILURES, Row, Trigger
from schedtui_engine.model.reason import Cause
from schedtui_engine.planning.waiting import lock_place
from schedtui_engine.processes.pool import LISTENERS, Worker
from schedtui_engine.processes.protocol import Tell
from schedtui_engine.runner import timeouts
from schedtui_engine.runner.attempt import Attempt
from schedtui_engine.runner.dispatcher import Dispatcher
from schedtui_engine.runner.events import PassEvents, events_after
from schedtui_engine.runner.release import ActiveRelease
from schedtui_engine.runner.threads import in_thread
from schedtui_engine.state.recorder import Admit, PutBack, Recorded

_SUCCESS_EVENTS = frozenset({"TaskFinished", "BackgroundTaskFinished", "OccurrenceReplayed", "CatchupCompleted"})
_FOLLOWERS_WAIT = 1.0  # Seconds.


class Lines:
    """Those under way, oldest first."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher = dispatcher
        self.all: dict[Line, None] = {}

    def start(
        self, active: ActiveRelease, rows: Sequence[Row], deferred: Sequence[Row] = (), events: Sequence[AnyEvent] = ()
    ) -> None:
        """`deferred` are rows that the plan itself turned away, and that belong to the same pass."""
        passes: dict[str, PassEvents] = {}
        for is_replay in (True, False) if active.listened_events else ():
            ids = [row.id for row in (*rows, *deferred) if row.is_replay == is_replay]
            passes |= dict.fromkeys(ids, PassEvents(active.deployment, len(ids)))
        Line(self, active, rows, passes, self.dispatcher.services.clock.now(), deferred, events)


class Line:
    """Claimed rows that run in turn. Making a line starts it."""

    def __init__(
        self,
        lines: Lines,
        active: ActiveRelease,
        rows: Iterable[Row],
        passes: dict[str, PassEvents],
        claimed_at: float,
        deferred: Sequence[Row] = (),
        events: Sequence[AnyEvent] = (),
    ) -> None:
        self.active, self.claimed_at = active, claimed_at
        self.rows = deque(rows)  # Those behind `attempt`.
        self.attempt: Attempt | None = None
        self.was_reviewed = False
        self._lines, self._passes, self._dispatcher = lines, passes, lines.dispatcher
        self._has_followers = any(row.follows for row in self.rows)
        self._began = self._turn_began = time.monotonic()
        self._next_starts: dict[str, float] = {}
        self._task = self._dispatcher.begin(self._run(deferred, events), active.code)
        lines.all[self] = None

    def stop_waiting(self) -> None:
        if self.attempt and self.attempt.waits_for:
            self.attempt.waits_for = ""
            self._task.cancel()

    def next_start(self, row: Row) -> float:
        """When the row's task is next due, after this line was claimed."""
        if (start := self._next_starts.get(row.task_id)) is None:
            task = self.active.tasks[row.task_id]
            slot = task.timing.first(max(int(self.claimed_at), row.slot) + 1)
            start = self._next_starts[row.task_id] = math.inf if slot is None else task.start_of(slot)
        return start

    def release_waiting_followers(self) -> None:
        """Gives followers back if they wait too long. They only exist to save short runs a plan each."""
        if self._has_followers:
            keeps_a_place = any(row.follows and row.cause is not Cause.NEEDS for row in self.rows)
            if time.monotonic() - (self._began if keeps_a_place else self._turn_began) >= _FOLLOWERS_WAIT:
                self._release_followers()

    def release_overtaken(self, now: float) -> None:
        """The slots of a task that is due again leave for a line of their own, where they keep their order."""
        if self._has_followers:
            return
        staying: deque[Row] = deque()
        leaving: dict[str, list[Row]] = {}
        for row in self.rows:
            if self.attempt and row.task_id != self.attempt.row.task_id and now >= self.next_start(row):
                leaving.setdefault(row.task_id, []).append(row)
            else:
                staying.append(row)
        self.rows = staying
        for rows in leaving.values():
            self._branch(rows)

    async def _run(self, deferred: Sequence[Row], events: Sequence[AnyEvent]) -> None:
        dispatcher, pool = self._dispatcher, self.active.code.pool
        worker: Worker | None = None
        ending: asyncio.Future[Recorded] | None = None
        put_back: list[Row] = []
        try:
            await self._tell(events, None)
            for row in deferred:
                await self._conclude(self._attempt_at(row), Recorded(row, turned_away=True))
            while self.rows and not dispatcher.stopping:
                row = self.rows.popleft()
                task = self.active.tasks[row.task_id]
                is_current = task.background and row.trigger is Trigger.SCHEDULED and not (worker or row.follows)
                if is_current and not self._has_followers and any(each.task_id != task.id for each in self.rows):
                    self._branch([row])  # This background slot was in the line only to follow its task's replays.
                    continue
                attempt = self.attempt = self._attempt_at(row, worker)
                self._turn_began = time.monotonic()
                ending, worker = await attempt.make(), attempt.worker
                if not (attempt.result and attempt.result.status in DONE and not attempt.result.reason):
                    self._release_followers()
                attempt.is_followed = bool(self.rows and self.rows[0].follows)
                if attempt.cannot_load:  # The task's other slots would only fail to load in the same way.
                    put_back += [each for each in self.rows if each.task_id == task.id]
                    self.rows = deque(each for each in self.rows if each.task_id != task.id)
                if self._has_aftermath(attempt):
                    await self._conclude(attempt, recorded := await ending)
                    if recorded.row.status not in DONE and task.id in self.active.deployment.gating:
                        await self._turn_away_rows_after(row)
                else:  # A plain success shares a commit with the next start, so the line does not wait for it.
                    ending.add_done_callback(partial(self._conclude_apart, attempt))
                if worker and (dispatcher.stopping or not self.rows or self.rows[0].task_id != task.id):
                    pool.release(worker)
                    worker = None
            self.attempt, put_back = None, [*put_back, *self.rows]
            self.rows.clear()
            for row, written in [(row, dispatcher.commits.write(PutBack(row))) for row in put_back]:
                await self._conclude(self._attempt_at(row), await written)
            if ending:
                await ending
        finally:
            del self._lines.all[self]

    def _attempt_at(self, row: Row, worker: Worker | None = None) -> Attempt:
        return Attempt(self._dispatcher, self.active, row, self._go_on_without, worker)

    def _has_aftermath(self, attempt: Attempt) -> bool:
        result, file = attempt.result, attempt.capture.file
        is_success = result and result.status in DONE and not result.reason and not (file and file.error)
        return not is_success or attempt.task.has_after or not _SUCCESS_EVENTS.isdisjoint(self.active.listened_events)

    async def _conclude(self, attempt: Attempt, recorded: Recorded) -> None:
        """For a row that has left the line: reports it, and runs its hooks and listeners."""
        events, file = self._report(attempt, recorded), attempt.capture.file
        if file and file.error:
            headline = OUTPUT_FILE_HEADLINE.format(task=attempt.task.name)
            await in_thread(partial(self._dispatcher.services.warn, attempt.row, file.error, alert=headline))
        if recorded.ran and attempt.task.has_after:
            await attempt.call_hooks(recorded.row)
        await self._tell(events, attempt)

    def _conclude_apart(self, attempt: Attempt, ending: "asyncio.Future[Recorded]") -> None:
        if not ending.cancelled() and not ending.exception() and (events := self._report(attempt, ending.result())):
            self._lines.start(self.active, (), events=events)

    def _report(self, attempt: Attempt, recorded: Recorded) -> list[AnyEvent]:
        """Returns the events that follow."""
        dispatcher, services, deployment = self._dispatcher, self._dispatcher.services, self.active.deployment
        row, task, output = recorded.row, attempt.task, attempt.capture.end
        if not recorded.waits:
            dispatcher.summary.counts[row.status] += 1
            dispatcher.summary.failed |= recorded.ran and row.status in FAILURES
            services.log.ended(row)
        if recorded.alert:
            services.outbox.wake(deployment)
        dispatcher.unblocked |= recorded.waits or (
            (recorded.ran or recorded.turned_away) and self._unblocks(attempt, row)
        )
        if recorded.ran and task.retry and row.owed:
            heapq.heappush(dispatcher.retries, row.retry_at or 0)
        if dispatcher.unblocked or dispatcher.unclaimed or row.owed:
            dispatcher.wakeup.set()
        if recorded.ran and (outlets := self.active.outlets_of(task)):
            services.notifier.run_ended(row, task, outlets, output, services.warn)
        if not self.active.listened_events:
            return []
        return events_after(recorded, task, attempt.run(row, output=output)) + self._passes[row.id].add(recorded)

    def _unblocks(self, attempt: Attempt, ended: Row) -> bool:
        """Whether another row may now start, or this one should be parked."""
        task, queues = attempt.task, self._dispatcher.services.recorder.control.queues
        frees_lock = task.lock_minutes is not None and (lock_place(task).key in queues or bool(attempt.row.request))
        frees = task.id in self.active.deployment.gating or ended.backfill is not None or frees_lock
        return (frees and not attempt.is_followed) or ended.has_news or ended.cause is Cause.NEEDS

    async def _tell(self, events: Iterable[AnyEvent], attempt: Attempt | None) -> None:
        dispatcher, code = self._dispatcher, self.active.code
        for event in events:
            if (name := type(event).__name__) in self.active.listened_events:
                result = await dispatcher.ask(code, LISTENERS, Tell(event), timeouts.LISTENER, self._go_on_without)
                if attempt:
                    await attempt.warn_of(f"a listener of {name}", result)
                elif result.status not in DONE:
                    dispatcher.services.report(
                        f"a listener of {name} failed: {result.error or f'exit {result.exit_code}'}"
                    )

    async def _turn_away_rows_after(self, unfinished: Row) -> None:
        """Those that need it, however indirectly. Each in its own turn would cost a read, a commit and a plan."""
        write, tasks = self._dispatcher.commits.write, self.active.tasks
        blocked, admitted = {unfinished.id}, []
        for row in self.rows:
            if not blocked.isdisjoint(row.after):
                blocked.add(row.id)
                admitted.append(write(Admit(row, tasks[row.task_id])))
        recorded = [await each for each in admitted]
        leaving = {each.row.id: each for each in recorded if not each.proceeds}
        rows, self.rows = self.rows, deque(row for row in self.rows if row.id not in leaving)
        for row in (row for row in rows if row.id in leaving):
            await self._conclude(self._attempt_at(row), leaving[row.id])

    def _release_followers(self) -> None:
        if not self._has_followers:
            return
        followers, self._has_followers = [row for row in self.rows if row.follows], False
        self.rows = deque(row for row in self.rows if not row.follows)
        written = [(row, self._dispatcher.commits.write(PutBack(row))) for row in followers]

        async def conclude() -> None:
            for row, recorded in written:
                await self._conclude(self._attempt_at(row), replace(await recorded, waits=True))

        self._dispatcher.begin(conclude(), self.active.code)

    def _go_on_without(self) -> None:
        self._release_followers()
        if self.rows:
            self._branch(list(self.rows))
            self.rows.clear()

    def _branch(self, rows: list[Row]) -> None:
        Line(self._lines, self.active, rows, self._passes, self.claimed_at)
