"""Runs claimed rows one after another, on a thread and a worker of its own."""

import time
import zlib
from collections import deque
from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from schedtui_engine.api.events import AnyEvent
from schedtui_engine.model.ledger import DONE, Row, Source
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.processes.messages import Result
from schedtui_engine.runner.capture import Capture
from schedtui_engine.runner.crew import Code, Crew
from schedtui_engine.runner.orders import Orders
from schedtui_engine.runner.tally import Tally, events_after
from schedtui_engine.runner.worker import NoWorker
from schedtui_engine.state.pruning import trim_output
from schedtui_engine.state.recorder import Recorded, Recorder

_END_EVENTS = frozenset({"TaskFinished", "BackgroundTaskFinished", "OccurrenceReplayed", "CatchupCompleted"})


def start_line(crew: Crew, code: Code, rows: list[Row], news: Iterable[Recorded] = ()) -> None:
    """`news` are rows that the plan itself settled, and that belong to the same pass."""
    news = list(news)
    tallies: dict[str, Tally] = {}
    for is_replay in (True, False):
        ids = [each.id for each in (*rows, *(recorded.row for recorded in news)) if each.is_replay == is_replay]
        tallies |= dict.fromkeys(ids, Tally(code.deployment, len(ids)))
    crew.begin(code, partial(Line(crew, code, rows, tallies).run, news=news))


def announce(crew: Crew, code: Code, events: list[AnyEvent]) -> None:
    if any(type(event).__name__ in code.deployment.release.heard for event in events):
        crew.begin(code, partial(Line(crew, code, [], {}).run, events=events))


class Line:
    def __init__(self, crew: Crew, code: Code, rows: Iterable[Row], tallies: dict[str, Tally]) -> None:
        self._crew, self._code, self._tallies = crew, code, tallies
        self._release, self._tasks = code.deployment.release, code.deployment.tasks
        self._queue = deque(rows)
        self._recorder = Recorder(
            crew.store, code.deployment, crew.lease_holder, crew.bulletin, crew.clock, self._conclude
        )
        self._orders = Orders(crew, code, self._go_on_without)
        self._output_ends: dict[str, str] = {}

    def run(self, events: Iterable[AnyEvent] = (), news: Iterable[Recorded] = ()) -> None:
        try:
            self._orders.tell(events)
            for recorded in news:
                self._conclude(recorded)
            while self._queue and not self._crew.stopping:
                self._take(self._queue.popleft())
            self._recorder.put_back(list(self._queue))
        finally:
            self._orders.dismiss_worker()

    def _take(self, row: Row) -> None:
        task = self._tasks[row.task_id]
        if task.background and row.source is Source.SCHEDULED and any(e.task_id != task.id for e in self._queue):
            self._branch([row])  # It was only here to wait for its replays.
            return
        if not self._recorder.admit(row):
            return
        try:
            self._orders.hire_worker(for_a_start=True)
        except NoWorker as error:
            if not self._crew.stopping:
                self._crew.observer.problem(f"{task.name} waits for the next tick: {error}")
                self._crew.summary.failed = True
            self._recorder.put_back([row])
            return
        capture = Capture(row.id, len(row.attempts) + 1, stores=task.stores_output, secrets=self._crew.secrets)
        verdict = Result()
        if task.conditional:
            self._recorder.flush()
            verdict = self._orders.filters(row, capture)
        if self._crew.stopping:
            self._recorder.put_back([row])
        elif verdict.reason:
            self._recorder.turn_away(row, verdict.reason)
        else:
            self._attempt(task, row, capture, verdict)

    def _attempt(self, task: Task, row: Row, capture: Capture, verdict: Result) -> None:
        crew, began = self._crew, time.monotonic()
        if not (running := self._recorder.start(row, locking=verdict.status in DONE)):
            return
        crew.observer.started(running)
        capture.echo = partial(crew.observer.output, running)
        if outlets := self._release.outlets.get(task.id):
            crew.notifier.run_started(running, outlets, crew.warn)
            if outlets.output_file:
                capture.copy_to(outlets.output_file, outlets.appends)
        result = self._orders.work(task, running, capture, began) if verdict.status in DONE else verdict

        capture.close()
        capture.settle(crew.store)
        output = Changes()
        capture.add_to(output)
        attempt = replace(
            running.attempts[-1],
            status=result.status,
            finished_at=crew.clock.now(),
            exit_code=result.exit_code,
            error=result.error if task.stores_output or not result.raised else f"raised {result.raised}",
            output_size=capture.size,
        )
        self._output_ends[running.id] = capture.end
        self._recorder.finish(running, attempt, output)
        if task.has_after or capture.file_error or not _END_EVENTS.isdisjoint(self._release.heard):
            self._recorder.flush()
        if capture.file_error:
            crew.warn(running, capture.file_error)
        # About once for each MiB that a task stores, with no count to keep between processes.
        if zlib.crc32(running.id.encode()) % 2**20 < capture.size:
            crew.begin(self._code, partial(trim_output, crew.store, task.id))

    def _conclude(self, recorded: Recorded) -> None:
        crew, row = self._crew, recorded.row
        task, output = self._tasks[row.task_id], self._output_ends.pop(row.id, "")
        crew.count(recorded)
        crew.observer.ended(row)
        if recorded.alert:
            crew.notifier.alert(recorded.alert, task, output)
        if recorded.ran and (outlets := self._release.outlets.get(task.id)):
            crew.notifier.run_ended(row, task, outlets, output, crew.warn)
        if not (task.has_after or self._release.heard):
            return
        run = replace(self._orders.run_of(row), output=output)
        if recorded.ran and task.has_after:
            self._orders.after_hooks(row, run)
        self._orders.tell(events_after(recorded, task, run) + self._tallies[row.id].add(recorded), row)

    def _go_on_without(self) -> None:
        if self._queue:
            self._branch(list(self._queue))
            self._queue.clear()

    def _branch(self, rows: list[Row]) -> None:
        self._crew.begin(self._code, Line(self._crew, self._code, rows, self._tallies).run)
