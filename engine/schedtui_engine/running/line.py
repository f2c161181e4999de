"""Runs claimed rows one after another, on a thread and a worker of its own."""

import time
import zlib
from collections import deque
from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from schedtui_engine.clock import span
from schedtui_engine.controls.pruning import trim_output
from schedtui_engine.errors import StoreError
from schedtui_engine.events import AnyEvent, TaskStarting
from schedtui_engine.model.changes import Changes
from schedtui_engine.model.entry import DONE, Entry, Source, Status
from schedtui_engine.model.task import Task
from schedtui_engine.model.trouble import Trouble
from schedtui_engine.planning import rows
from schedtui_engine.planning.alarms import Alarm, after_delay
from schedtui_engine.run import Origin, Run
from schedtui_engine.running.capture import Capture
from schedtui_engine.running.crew import Code, Crew
from schedtui_engine.running.recorder import Recorded, Recorder
from schedtui_engine.running.tally import Tally, events_after
from schedtui_engine.running.watch import HOOK_SECONDS, LISTENER_SECONDS, Limits, Watcher
from schedtui_engine.running.worker import NoWorker, Worker
from schedtui_engine.worker.messages import Perform, Phase, Result, Tell

LINE_WAITS_SECONDS = 3600  # For a run with no time-out.
_HOOK_WAITS_SECONDS = 5
_END_EVENTS = frozenset({"TaskFinished", "BackgroundTaskFinished", "OccurrenceReplayed", "CatchupCompleted"})


def start_line(crew: Crew, code: Code, entries: list[Entry], news: Iterable[Recorded] = ()) -> None:
    """`news` are rows that the plan itself settled, and that belong to the same pass."""
    news = list(news)
    tallies: dict[str, Tally] = {}
    for is_replay in (True, False):
        ids = [each.id for each in (*entries, *(recorded.entry for recorded in news)) if each.is_replay == is_replay]
        tallies |= dict.fromkeys(ids, Tally(code.deployment, len(ids)))
    crew.begin(code, partial(Line(crew, code, entries, tallies).run, news=news))


def announce(crew: Crew, code: Code, events: list[AnyEvent]) -> None:
    if any(type(event).__name__ in code.deployment.release.heard for event in events):
        crew.begin(code, partial(Line(crew, code, [], {}).run, events=events))


class Line:
    def __init__(self, crew: Crew, code: Code, entries: Iterable[Entry], tallies: dict[str, Tally]) -> None:
        self._crew, self._code, self._tallies = crew, code, tallies
        self._release, self._tasks = code.deployment.release, code.deployment.tasks
        self._queue = deque(entries)
        self._recorder = Recorder(crew.store, code.deployment, crew.tenure, crew.bulletin, crew.clock, self._conclude)
        self._worker: Worker | None = None
        self._output_ends: dict[str, str] = {}
        settings = crew.settings
        self._origin = Origin(settings.location, settings.prefix, settings.host, settings.lease_seconds, crew.tenure.id)

    def run(self, events: Iterable[AnyEvent] = (), news: Iterable[Recorded] = ()) -> None:
        try:
            self._tell(events)
            for recorded in news:
                self._conclude(recorded)
            while self._queue and not self._crew.stopping:
                self._take(self._queue.popleft())
            self._recorder.put_back(list(self._queue))
        finally:
            self._dismiss_worker()

    def _take(self, entry: Entry) -> None:
        task = self._tasks[entry.task_id]
        if task.background and entry.source is Source.SCHEDULED and any(e.task_id != task.id for e in self._queue):
            self._branch([entry])  # It was only here to wait for its replays.
            return
        if not self._recorder.admit(entry):
            return
        try:
            self._hire_worker()
        except NoWorker as error:
            self._crew.observer.problem(f"{task.name} waits for the next tick: {error}")
            self._crew.summary.failed = True
            self._recorder.put_back([entry])
            return
        capture = Capture(entry.id, len(entry.attempts) + 1, stores=task.stores_output, secrets=self._crew.secrets)
        verdict = Result()
        if task.conditional:
            self._recorder.flush()
            verdict = self._perform(Phase.FILTERS, entry, Limits(HOOK_SECONDS, "a filter"), capture)
        if self._crew.stopping:
            self._recorder.put_back([entry])
        elif verdict.cause:
            self._recorder.turn_away(entry, verdict.cause, verdict.error)
        else:
            self._attempt(task, entry, capture, verdict)

    def _attempt(self, task: Task, entry: Entry, capture: Capture, verdict: Result) -> None:
        crew, began = self._crew, time.monotonic()
        if not (running := self._recorder.start(entry, locking=verdict.status in DONE)):
            return
        crew.observer.started(running)
        capture.echo = partial(crew.observer.output, running)
        if outlets := self._release.outlets.get(task.id):
            crew.notifier.run_started(running, outlets, crew.warn)
            if outlets.output_file:
                capture.copy_to(outlets.output_file, outlets.appends)
        result = self._work(task, running, capture, began) if verdict.status in DONE else verdict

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

    def _work(self, task: Task, running: Entry, capture: Capture, began: float) -> Result:
        tenure = self._crew.tenure
        guarded = self._crew.store.shared and (task.replay is not None or task.lock_minutes is not None)
        if "TaskStarting" in self._release.heard:
            self._tell([TaskStarting(self._run(running))], running, Limits(LISTENER_SECONDS, "a listener"))
        warn_after = task.warn_after_minutes * 60 if task.warn_after_minutes else None
        waits = None if task.timeout_seconds else LINE_WAITS_SECONDS
        steps = [(Phase.BEFORE, Limits(HOOK_SECONDS, "a before hook"))] if task.has_before else []
        steps.append((Phase.WORK, Limits(task.timeout_seconds, "", waits, warn_after or waits)))
        for phase, limits in steps:
            result = self._perform(phase, running, limits, capture, self._fence(running, began) if guarded else None)
            if result.status not in DONE:
                break
        if guarded and result.status is Status.FAILED and result.exit_code == 137 and tenure.lapsed_since(began):
            return Result(Status.LOST, None, "stopped because its runner was cut off, before another could start it")
        return result

    def _fence(self, running: Entry, began: float) -> float:
        """Until when the work may start. It is read before each check, or a freeze could put a newer lease's here."""
        tenure, store = self._crew.tenure, self._crew.store
        deadline = tenure.deadline
        if not tenure.lapsed_since(began):
            return deadline
        tenure.ensure(store)
        deadline = tenure.deadline
        stored = store.get(Entry, running.id)
        return 0 if stored and stored.owner != running.owner else deadline

    def _conclude(self, recorded: Recorded) -> None:
        crew, entry = self._crew, recorded.entry
        task, output = self._tasks[entry.task_id], self._output_ends.pop(entry.id, "")
        crew.count(recorded)
        crew.observer.ended(entry)
        if recorded.alarm:
            crew.notifier.alert(recorded.alarm, task, output)
        if recorded.ran and (outlets := self._release.outlets.get(task.id)):
            crew.notifier.run_ended(entry, task, outlets, output, crew.warn)
        if not (task.has_after or self._release.heard):
            return
        run = replace(self._run(entry), output=output)
        limits = Limits(HOOK_SECONDS, "a hook", _HOOK_WAITS_SECONDS)
        if recorded.ran and task.has_after:
            result = self._ask(Perform(Phase.AFTER, task.id, run), entry, limits)
            if result.status not in DONE:
                crew.warn(entry, f"a hook failed: {result.error or f'exit {result.exit_code}'}")
        self._tell(events_after(recorded, task, run) + self._tallies[entry.id].add(recorded), entry)

    def _tell(self, events: Iterable[AnyEvent], entry: Entry | None = None, limits: Limits | None = None) -> None:
        for event in events:
            if type(event).__name__ not in self._release.heard:
                continue
            result = self._ask(Tell([event]), None, limits or Limits(HOOK_SECONDS, "a listener", _HOOK_WAITS_SECONDS))
            if result.status not in DONE:
                text = f"a listener of {type(event).__name__} failed: {result.error or f'exit {result.exit_code}'}"
                self._crew.warn(entry, text) if entry else self._crew.observer.problem(text)

    def _perform(
        self, phase: Phase, entry: Entry, limits: Limits, capture: Capture, fence: float | None = None
    ) -> Result:
        return self._ask(Perform(phase, entry.task_id, self._run(entry), fence), entry, limits, capture)

    def _ask(
        self, order: Perform | Tell, entry: Entry | None, limits: Limits, capture: Capture | None = None
    ) -> Result:
        running = entry if entry and entry.status is Status.RUNNING else None
        watch = Watcher(self._crew, limits, running, capture, self._go_on_without, self._overdue)
        try:
            return self._hire_worker().ask(order, watch, capture)
        except (NoWorker, OSError) as error:
            return Result(Status.FAILED, None, f"no worker: {error}")

    def _run(self, entry: Entry) -> Run:
        origin = replace(self._origin, interrupts=self._crew.bulletin.control.interrupts)
        return replace(rows.run_of(entry, self._tasks[entry.task_id]), origin=origin)

    def _overdue(self, running: Entry, seconds: float, output: str) -> None:
        headline = f"{running.task} is overdue: still running after {span(seconds)}"
        crew = self._crew

        def fold(changes: Changes) -> Alarm | None:
            known = crew.store.direct.get(Trouble, running.task_id)
            trouble, alarm = after_delay(known, running, crew.clock.now(), headline)
            changes.put(trouble)
            return alarm

        crew.amend(running, overdue=True)
        crew.observer.problem(headline)
        try:
            alarm = crew.store.direct.update(fold)
        except StoreError:
            alarm = Alarm(headline, entry=running)
        if alarm:
            crew.notifier.alert(alarm, self._tasks[running.task_id], output)

    def _go_on_without(self) -> None:
        if self._queue:
            self._branch(list(self._queue))
            self._queue.clear()

    def _branch(self, entries: list[Entry]) -> None:
        self._crew.begin(self._code, Line(self._crew, self._code, entries, self._tallies).run)

    def _hire_worker(self) -> Worker:
        if self._worker and not self._worker.usable:
            self._dismiss_worker()
        if self._worker is None:
            with self._crew.hiring:
                self._worker = Worker(self._code.keeper, self._crew.clock)
        return self._worker

    def _dismiss_worker(self) -> None:
        if worker := self._worker:
            self._worker = None
            patience = Watcher(self._crew, Limits(HOOK_SECONDS, "its exit"))
            self._crew.begin(self._code, partial(worker.close, patience), winding_down=True)
