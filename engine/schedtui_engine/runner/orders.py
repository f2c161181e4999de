"""What a line asks of its worker, each thing under its own limits."""

from collections.abc import Callable, Iterable
from functools import partial

from msgspec.structs import replace

from schedtui_engine.api.events import AnyEvent, TaskStarting
from schedtui_engine.api.run import Origin, Run, run_of
from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.alert import Alert, Topic, new_alert
from schedtui_engine.model.ledger import DONE, Incident, Row, Status
from schedtui_engine.model.record import Changes
from schedtui_engine.model.task import Task
from schedtui_engine.planning.alerts import after_delay
from schedtui_engine.processes.messages import Perform, Phase, Result, Tell
from schedtui_engine.runner.capture import Capture
from schedtui_engine.runner.crew import Code, Crew
from schedtui_engine.runner.watch import Limits, Watcher
from schedtui_engine.runner.worker import NoWorker, Worker
from schedtui_engine.timing.moments import span

_FILTER = Limits(60, "a filter")
_BEFORE = Limits(60, "a before hook")
_STARTING = Limits(10, "a listener")  # The task itself waits for `TaskStarting`.
_HOOK = Limits(60, "a hook", line_waits=5)
_LISTENER = Limits(60, "a listener", line_waits=5)
_EXIT = Limits(60, "its exit")
_LINE_WAITS = 3600  # Seconds, for a run with no time-out.


class Orders:
    def __init__(self, crew: Crew, code: Code, go_on_without: Callable[[], None]) -> None:
        self._crew, self._code, self._go_on_without = crew, code, go_on_without
        self._tasks, self._heard = code.deployment.tasks, code.deployment.release.heard
        self._worker: Worker | None = None
        settings = crew.settings
        self._origin = Origin(
            settings.location, settings.prefix, settings.host, settings.lease_seconds, crew.lease_holder.id
        )

    def hire_worker(self, *, for_a_start: bool = False) -> Worker:
        if self._worker and not self._worker.usable:
            self.dismiss_worker()
        if self._worker is None:
            with self._crew.hiring:
                if for_a_start and self._crew.stopping:  # Or a shutdown would wait for a fork for each queued line.
                    raise NoWorker("its runner is stopping")
                self._worker = Worker(self._code.keeper, self._crew.clock)
        return self._worker

    def dismiss_worker(self) -> None:
        if worker := self._worker:
            self._worker = None
            self._crew.begin(self._code, partial(worker.close, Watcher(self._crew, _EXIT)), winding_down=True)

    def filters(self, row: Row, capture: Capture) -> Result:
        return self._ask(Perform(Phase.FILTERS, row.task_id, self.run_of(row)), _FILTER, None, capture)

    def work(self, task: Task, running: Row, capture: Capture, began: float) -> Result:
        """`began` is the `time.monotonic()` from before the start was recorded."""
        guarded = self._crew.store.shared and (task.replay is not None or task.lock_minutes is not None)
        if "TaskStarting" in self._heard:
            self.tell([TaskStarting(self.run_of(running))], running, _STARTING)
        waits = None if task.timeout_seconds else _LINE_WAITS
        overdue_after = task.warn_after_minutes * 60 if task.warn_after_minutes else waits
        steps = [(Phase.BEFORE, _BEFORE)] if task.has_before else []
        for phase, limits in (*steps, (Phase.WORK, Limits(task.timeout_seconds, "", waits, overdue_after))):
            fence = self._fence(running, began) if guarded else None
            result = self._ask(Perform(phase, task.id, self.run_of(running), fence), limits, running, capture)
            if result.status not in DONE:
                break
        killed = result.status is Status.FAILED and result.exit_code == 137
        if guarded and killed and self._crew.lease_holder.lapsed_since(began):
            return Result(Status.LOST, None, "stopped because its runner was cut off, before another could start it")
        return result

    def after_hooks(self, row: Row, run: Run) -> None:
        self._note_failure("a hook", self._ask(Perform(Phase.AFTER, row.task_id, run), _HOOK), row)

    def tell(self, events: Iterable[AnyEvent], row: Row | None = None, limits: Limits = _LISTENER) -> None:
        for event in events:
            if (name := type(event).__name__) in self._heard:
                self._note_failure(f"a listener of {name}", self._ask(Tell(event), limits), row)

    def run_of(self, row: Row) -> Run:
        origin = replace(self._origin, interrupts=self._crew.bulletin.control.interrupts)
        return replace(run_of(row, self._tasks[row.task_id]), origin=origin)

    def _ask(
        self, order: Perform | Tell, limits: Limits, running: Row | None = None, capture: Capture | None = None
    ) -> Result:
        watch = Watcher(self._crew, limits, running, capture, self._go_on_without, self._overdue)
        try:
            return self.hire_worker().ask(order, watch, capture)
        except (NoWorker, OSError) as error:
            return Result(Status.FAILED, None, f"no worker: {error}")

    def _fence(self, running: Row, began: float) -> float:
        """Until when the work may start. It is read before each check, or a freeze could put a newer lease's here."""
        lease_holder, store = self._crew.lease_holder, self._crew.store
        deadline = lease_holder.deadline
        if not lease_holder.lapsed_since(began):
            return deadline
        lease_holder.ensure(store)
        deadline = lease_holder.deadline
        stored = store.get(Row, running.id)
        return 0 if stored and stored.owner != running.owner else deadline

    def _note_failure(self, subject: str, result: Result, row: Row | None) -> None:
        if result.status in DONE:
            return
        text = f"{subject} failed: {result.error or f'exit {result.exit_code}'}"
        if row:
            self._crew.warn(row, text)
        else:
            self._crew.observer.problem(text)

    def _overdue(self, running: Row, seconds: float, output: str) -> None:
        crew, headline = self._crew, f"{running.task} is overdue: still running after {span(seconds)}"

        def fold(changes: Changes) -> Alert | None:
            known = crew.store.direct.get(Incident, running.task_id)
            incident, alert = after_delay(known, running, crew.clock.now(), headline)
            changes.put(incident)
            return alert

        crew.amend(running, overdue=True)
        crew.observer.problem(headline)
        try:
            alert = crew.store.direct.update(fold)
        except StoreError:
            alert = new_alert(crew.clock.now(), Topic.DELAY, headline, row=running)
        if alert:
            crew.notifier.alert(alert, self._tasks[running.task_id], output)
