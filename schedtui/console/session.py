"""What every part of the console shares: the store, the latest overview of it, and how times are shown."""

import shlex
import time
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from schedtui.console.drawing.line import Line
from schedtui.console.drawing.times import Times
from schedtui.console.errands import Errands
from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import BadInput, NoState, Refused, SchedtuiError
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.fleet import Lock, Outage
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.dispatch import Dispatch
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.health import Problem, problems
from schedtui_engine.operations.queries.overview import Overview, before_any_tick, overview
from schedtui_engine.store.opening import Mode, open_store

T = TypeVar("T")

_STALE_AFTER = 3  # Seconds that a read may take before the data on show counts as stale.
_REREAD_EVERY = 5  # Seconds. A short run can begin and end between two overviews, and leave no trace in either.


class Subject(Struct, frozen=True, kw_only=True):
    """What the cursor is on. A dialog keeps the one that it was opened with."""

    task: Task | None = None
    row: Row | None = None  # For a task, the row that most needs an operator.
    is_run: bool = False  # The row itself was chosen, not its task.
    lock: Lock | None = None
    outage: Outage | None = None
    host: str = ""
    slot: int | None = None
    attempt: int | None = None

    def chosen_task(self) -> Task:
        if self.task is None:
            raise Refused("Choose a task or a run first.")
        return self.task

    def chosen_row(self) -> Row:
        if self.row is None:
            raise Refused(f"Choose one of the runs of {self.task.name} first." if self.task else "Choose a run first.")
        return self.row


class Session:
    def __init__(
        self, settings: Settings, clock: Clock, *, read_only: bool = False, user: str = "", flags: Sequence[str] = ()
    ) -> None:
        self.settings = settings
        self._flags = flags
        self.clock = clock
        self.read_only = read_only
        self.errands = Errands()
        self.times = Times()
        self.operator: Operator | None = None  # None until there is a state to open.
        self.view = before_any_tick((), settings, clock.now())
        self.problems: list[Problem] = []
        self.loaded = False  # Something is known, if only that there is no state.
        self.fault = ""  # Why the store cannot be read.
        self.absence = ""  # Where there is no state, in the store's words.
        self.load_error = ""  # Why the schedule on this machine, asked for want of a state, does not load.
        self.pulse: Hashable = None  # Changes whenever the ledger may have.
        self.changed: Callable[[], object] = lambda: None
        self.say: Callable[[Line], object] = lambda _: None
        self.dispatches: list[Dispatch] = []  # Of requests made here, in case a runner started for one fails.
        self.times.now = self.view.now
        self._user = user
        self._asked_at = 0.0
        self.changes = 0  # Made from this console.
        self._local: tuple[float, tuple[Task, ...], str] | None = None

    def same_as(self, words: list[str]) -> str:
        """The command line, with the flags that lead to this console's state."""
        return shlex.join(["schedtui", *words, *self._flags])

    @property
    def stale(self) -> bool:
        waiting = self.errands.busy(self) and time.monotonic() - self._asked_at > _STALE_AFTER
        return self.loaded and (bool(self.fault) or (waiting and self.operator is not None))

    @property
    def why_closed(self) -> str:
        """Why there is no operator."""
        if self.fault or not self.loaded:
            return self.fault or "The state is still being read."
        return "Nothing has ticked yet. Start `schedtui work` first."

    def refresh(self) -> None:
        if not self.errands.busy(self):
            self._asked_at = time.monotonic()
        self.errands.run(self, self._look, self._saw, self._failed)

    def read(self, name: Hashable, query: Callable[[Operator], T], then: Callable[[T], object]) -> None:
        """Calls `then` on the UI thread. If the store fails, the header says so and the old data stays."""
        if operator := self.operator:
            self.errands.run(name, lambda: query(operator), then, self._failed)

    def ask(
        self,
        name: Hashable,
        question: Callable[[Operator], T],
        then: Callable[[T], object],
        failed: Callable[[SchedtuiError], object],
    ) -> None:
        """For a caller that shows the error itself."""
        if operator := self.operator:
            self.errands.run(name, lambda: question(operator), then, failed)
        else:
            failed(NoState(self.why_closed))

    def note_change(self) -> None:
        self.changes += 1
        self.refresh()

    def close(self) -> None:
        if self.operator and self.errands.idle:
            self.operator.store.close()

    def word_for(self, task: Task) -> str:
        """What names it, and no other, in a command."""
        return task.key if sum(each.name == task.name for each in self.view.tasks) > 1 else task.name

    def about(self, row: Row) -> Subject:
        return Subject(task=self.view.by_id.get(row.task_id), row=row, is_run=True)

    def about_task(self, task: Task, recent: list[Row]) -> Subject:
        rows = self.view.unsettled(task.id)
        running = (row for row in self.view.running if row.task_id == task.id)
        troubled = (each.row for each in self.problems if each.task_id == task.id and each.row)
        candidates = (*running, *troubled, *sorted(rows, key=lambda row: row.slot), *recent)
        return Subject(task=task, row=next(iter(candidates), None))

    def _look(self) -> tuple[Operator | None, Overview, list[Problem]]:
        settings, operator = self.settings, self.operator
        if operator is None:
            try:
                mode = Mode.READ if self.read_only else Mode.WRITE
                store = open_store(settings.location, settings.prefix, mode=mode, clock=self._store_clock())
            except NoState as error:
                self.absence = str(error)
                return None, before_any_tick(self._local_tasks(), settings, self.clock.now()), []
            operator = Operator(store, settings, self.clock, via="console", user=self._user)
        view = overview(operator, self.view if self.operator else None)
        return operator, view, problems(operator, view)

    def _store_clock(self) -> Clock | None:
        return None if type(self.clock) is Clock else self.clock

    def _local_tasks(self) -> tuple[Task, ...]:
        from schedtui_engine.runner.launch import load_release

        try:
            saved_at = Path(self.settings.schedule).stat().st_mtime
        except OSError:
            self._local = None
            return ()
        if not self._local or self._local[0] != saved_at:
            try:
                self._local = saved_at, load_release(self.settings, self.clock).tasks, ""
            except BadInput as error:
                self._local = saved_at, (), str(error)
        return self._local[1]

    def _saw(self, seen: tuple[Operator | None, Overview, list[Problem]]) -> None:
        self.operator, view, self.problems = seen
        self.view, self.loaded, self.fault = view, True, ""
        self.load_error = self._local[2] if self._local and not self.operator else ""
        self.times.now = view.now
        self._asked_at = time.monotonic()
        stamps = sum(record.stamp for record in (view.control, *view.open, *view.given_up, *view.incidents.values()))
        self.pulse = (stamps, view.last_tick, self.changes, self._asked_at // _REREAD_EVERY)
        self.changed()

    def _failed(self, error: SchedtuiError) -> None:
        self.fault = str(error)
        self.changed()
