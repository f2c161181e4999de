"""What every part of the console shares: the store, the latest overview of it, and how times are shown."""

import asyncio
import shlex
import time
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import TypeVar

from textual.content import Content

from schedtui.console.formatting.text import BLANK, Part, line
from schedtui.console.formatting.times import Times
from schedtui.console.subject import Subject
from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import BadInput, NoState, SchedtuiError
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.control import Pause
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.dispatch import Dispatch
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.health import Concern, Problem, problems
from schedtui_engine.operations.queries.overview import Overview, before_any_tick, overview
from schedtui_engine.store.opening import Mode, open_store
from schedtui_engine.timing.slots import Timing

T = TypeVar("T")

FEW_TASKS = 1000  # Up to this many are read for the first paint, and are listed on the UI thread.
_STALE_AFTER = 3  # Seconds that a read may take before the data on show counts as stale.
_REREAD_EVERY = 5  # Seconds. A short run can begin and end between two overviews, and leave no trace in either.


class Session:
    def __init__(
        self, settings: Settings, clock: Clock, *, read_only: bool = False, user: str = "", flags: Sequence[str] = ()
    ) -> None:
        self.settings = settings
        self.clock = clock
        self.read_only = read_only
        self.times = Times()
        self.operator: Operator | None = None  # None until there is a state to open.
        self.view = before_any_tick((), settings, clock.now())
        self.problems: list[Problem] = []
        self.causes: list[Problem] = []  # The same, with failures that share an error folded into one.
        self.loaded = False  # Something is known, if only that there is no state.
        self.fault = ""  # Why the store cannot be read.
        self.absence = ""  # Where there is no state, in the store's words.
        self.load_error = ""  # Why the schedule on this machine does not load. It is read only if there is no state.
        self.version: Hashable = None  # Changes whenever the ledger may have.
        self.tasks_version = 0  # Changes with the tasks, and with the pauses that hold them.
        self.changes = 0  # Those made from this console.
        self.recoveries = 0  # How often the store has come back after a fault.
        self.notice: Content = BLANK  # It stays above the footer until the next key.
        self.to_copy: list[tuple[str, str]] = []  # What the copy key takes next, each as a name and a text.
        self.dispatches: list[Dispatch] = []  # Of requests made here, in case a runner started for one fails.
        self.on_change: Callable[[], object] = lambda: None
        self.on_notice: Callable[[], object] = lambda: None
        self.times.now = self.view.now
        self._user, self._flags = user, flags
        self._reading = asyncio.Lock()
        self._asked_at = 0.0
        self._next_slots: dict[Timing, int | None] = {}
        self._local: tuple[float, tuple[Task, ...], str] | None = None

    @property
    def refreshing(self) -> bool:
        return self._reading.locked()

    @property
    def stale(self) -> bool:
        waiting = self.refreshing and not self.view.sources and time.monotonic() - self._asked_at > _STALE_AFTER
        return self.loaded and (bool(self.fault) or (waiting and self.operator is not None))

    @property
    def why_closed(self) -> str:
        """Why there is no operator."""
        if self.fault or not self.loaded:
            return self.fault or "The state is still being read."
        return "Nothing has ticked yet. Start `schedtui work` first."

    async def refresh(self, *, after_change: bool = False) -> None:
        async with self._reading:
            self._asked_at = time.monotonic()
            before = self.view
            try:
                self.operator, self.view, self.problems = await asyncio.to_thread(self._look)
            except SchedtuiError as error:
                self.fault = str(error)
            else:
                self.changes += after_change
                self._note_overview(before)
        self.on_change()

    async def ask(self, question: Callable[[Operator], T]) -> T:
        """Runs `question` off the UI thread."""
        if not self.operator:
            raise NoState(self.why_closed)
        return await asyncio.to_thread(question, self.operator)

    def fail(self, error: SchedtuiError) -> None:
        """The header says that the store is away, and the old data stays on show."""
        self.fault = str(error)
        self.on_change()

    def close(self) -> None:
        if self.operator:
            self.operator.store.close()

    def say(self, *parts: Part) -> None:
        if not (notice := line(*parts)).is_same(self.notice):
            self.notice = notice
            self.on_notice()

    def same_as(self, words: Sequence[str]) -> str:
        """The command line, with the flags that lead to this console's state."""
        return shlex.join(["schedtui", *words, *self._flags])

    def word_for(self, task: Task) -> str:
        """The word that names this task, and no other, in a command."""
        if task.key == task.name:
            return task.name
        return task.key if sum(each.name == task.name for each in self.view.tasks) > 1 else task.name

    def next_slot(self, task: Task) -> int | None:
        """Tasks often share a timing, so each timing's next slot is kept until it has passed."""
        view, timing = self.view, task.timing
        if task.dormant or task.id in view.retired:
            return None
        if (slot := self._next_slots.get(timing, 0)) is not None and slot <= view.now:
            slot = self._next_slots[timing] = timing.first(int(view.now) + 1)
        return slot

    def about(self, row: Row | None) -> Subject:
        return Subject(task=self.view.by_id.get(row.task_id), row=row, is_run=True) if row else Subject()

    def about_task(self, task: Task, recent: Sequence[Row] = ()) -> Subject:
        rows = sorted(self.view.unsettled(task.id), key=lambda row: row.slot)
        running = (row for row in rows if row.status is Status.RUNNING)
        troubled = (row for row in self.troubled_rows() if row.task_id == task.id)
        return Subject(task=task, row=next(iter((*running, *troubled, *rows, *recent)), None))

    def tasks_of(self, subject: Subject) -> list[Task]:
        """The tasks that are marked, or those of the rows that are."""
        of_rows = map(self.view.by_id.get, dict.fromkeys(row.task_id for row in subject.rows))
        return list(subject.tasks or filter(None, of_rows))

    def rows_of(self, subject: Subject) -> list[Row]:
        """The rows that a change is about. Of several tasks, those are all that are unsettled or are a problem."""
        if not subject.tasks:
            return list(subject.rows or [subject.chosen_row()])
        ids, view = {task.id for task in subject.tasks}, self.view
        rows = {row.id: row for row in (*self.troubled_rows(), *view.open, *view.given_up) if row.task_id in ids}
        return sorted(rows.values(), key=lambda row: row.slot)

    def troubled_rows(self) -> list[Row]:
        return [row for problem in self.problems if problem.concern is not Concern.MISSED for row in problem.rows[::-1]]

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
        # The first look only counts dynamic tasks, so that the first paint does not wait for 100,000 of them.
        view = overview(operator, self.view) if self.operator else overview(operator, dynamic=False)
        if 0 < sum(view.sources.values()) <= FEW_TASKS:
            view = overview(operator)
        return operator, view, problems(operator, view, self.times.when)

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

    def _note_overview(self, before: Overview) -> None:
        view = self.view
        self.causes = self.problems
        self.tasks_version += view.task_list is not before.task_list or pauses_in_force(view) != pauses_in_force(before)
        self.recoveries += bool(self.fault)
        self.loaded, self.fault, self.times.now = True, "", view.now
        self.load_error = self._local[2] if self._local and not self.operator else ""
        stamps = sum(record.stamp for record in (view.control, *view.open, *view.given_up, *view.incidents.values()))
        self.version = stamps, view.last_tick, self.changes, self.recoveries, time.monotonic() // _REREAD_EVERY
        for dispatch in [each for each in self.dispatches if each.failure]:
            self.dispatches.remove(dispatch)
            self.say((f"✗ The runner that was started for it failed: {dispatch.failure}", "bad"))


def pauses_in_force(view: Overview) -> list[Pause]:
    control = view.control
    pauses = control.pause, control.maintenance, *control.task_pauses.values(), *control.tag_pauses.values()
    return [each for each in pauses if each and each.lasts(view.now)]
