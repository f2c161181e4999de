"""What every part of the console shares: the store, the latest overview of it, and how times are shown."""

import asyncio
import shlex
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace
from rich.cells import cell_len
from textual.content import Content

from schedtui.console.formatting.text import BLANK, Part, line
from schedtui.console.formatting.times import Times
from schedtui.console.inbox import Inbox
from schedtui.console.subject import Subject
from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import BadInput, NoState, SchedtuiError
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.control import Pause
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.record import digest
from schedtui_engine.model.release import Release
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.dispatch import Dispatch
from schedtui_engine.operations.actions.plans import publish
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.health import Concern, Problem, problems
from schedtui_engine.operations.queries.overview import Overview, before_any_tick, overview
from schedtui_engine.operations.queries.states import named_states
from schedtui_engine.store.opening import Mode, open_store, sqlite_path
from schedtui_engine.text.masking import without_passwords
from schedtui_engine.timing.moments import When
from schedtui_engine.timing.slots import Timing

T = TypeVar("T")

FEW_TASKS = 1000  # Up to this many are read for the first paint, and are listed on the UI thread.
_STALE_AFTER = 3  # Seconds that a read may take before the data on show counts as stale.
_REREAD_EVERY = 5  # Seconds. A short run can begin and end between two overviews, and leave no trace in either.


class Session:
    def __init__(
        self,
        settings: Settings,
        clock: Clock,
        *,
        read_only: bool = False,
        is_demo: bool = False,
        user: str = "",
        flags: Sequence[str] = (),
    ) -> None:
        self.settings = settings
        self.name = _name_of(settings)
        self.first_settings, self._first_flags = settings, flags  # Those that the console was started with.
        self.clock = clock
        self.read_only, self.is_demo = read_only, is_demo
        self.times = Times()
        self.operator: Operator | None = None  # None until there is a state to open.
        self.view = before_any_tick((), settings, clock.now())
        self.problems: list[Problem] = []
        self.loaded = False  # The first read has ended, even if it found no state.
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
        self.state_id = digest(f"{settings.location} {settings.prefix}", 16)
        self.inbox = Inbox(self)
        self.times.now = self.view.now
        self._user, self._flags = user, flags
        self._reading = asyncio.Lock()
        self._asked_at = 0.0
        self._name_width: tuple[object, int] = None, 0
        self._next_slots: dict[Timing, int | None] = {}
        self._local: tuple[float, Release | None, str] | None = None

    @property
    def refreshing(self) -> bool:
        return self._reading.locked()

    @property
    def stale(self) -> bool:
        waiting = self.refreshing and not self.view.source_sizes and time.monotonic() - self._asked_at > _STALE_AFTER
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

    def on(self, name: str, settings: Settings) -> "Session":
        """A session like this one, on one of the known states."""
        pairs = dict(zip(self._first_flags[::2], self._first_flags[1::2], strict=True))
        pairs = pairs | {"--prefix": name} if name == settings.prefix else {"--state": name}
        if (settings.location, settings.prefix) != (self.first_settings.location, self.first_settings.prefix):
            # The schedule in this folder must not be started on another team's state.
            settings = replace(settings, schedule=str(Path(settings.schedule).with_name("(no schedule)")))
        flags = [word for pair in pairs.items() for word in pair]
        other = Session(
            settings, self.clock, read_only=self.read_only, is_demo=self.is_demo, user=self._user, flags=flags
        )
        other.first_settings, other._first_flags = self.first_settings, self._first_flags
        return other

    async def create_state(self) -> None:
        """Before the first tick, the first request makes the state and publishes the schedule on this machine."""
        if not self.operator and self._local and (release := self._local[1]):
            await asyncio.to_thread(self._publish, release)
            await self.refresh()

    def _publish(self, release: Release) -> None:
        from schedtui_engine.runner.startup import open_for_runner

        with open_for_runner(self.settings, self.clock) as store:
            publish(Operator(store, self.settings, self.clock, release=release))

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

    async def close_when_idle(self) -> None:
        async with self._reading:
            await asyncio.to_thread(self.close)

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

    def name_width(self) -> int:
        """Of a column of tasks' names. With many tasks, some from all over the list stand for the rest."""
        if self._name_width[0] is not (listed := self.view.task_list):
            sample = listed.shown[:FEW_TASKS] + listed.shown[FEW_TASKS :: len(listed.shown) // FEW_TASKS + 1]
            widths = (cell_len(task.name) + (len(task.own_host) + 2 if task.own_host else 0) for task in sample)
            self._name_width = listed, max(widths, default=4)
        return self._name_width[1]

    def host_width(self) -> int:
        return max((len(server.host) for server in self.view.servers), default=0)

    def next_slot(self, task: Task) -> int | None:
        """Tasks often share a timing, so each timing's next slot is kept until it has passed."""
        view, timing = self.view, task.timing
        if task.dormant or task.id in view.retired:
            return None
        if (slot := self._next_slots.get(timing, 0)) is not None and slot <= view.now:
            slot = self._next_slots[timing] = timing.first(int(view.now) + 1)
        return slot

    def when_of(self, row: Row) -> When:
        """How the engine's reasons should show the times of the row's task."""
        return partial(self.times.when, task=self.view.by_id.get(row.task_id))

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

    def rest_of_backfill(self, row: Row) -> list[Row]:
        id = row.backfill and row.backfill.id
        return [each for each in self.view.open if each.backfill and each.backfill.id == id] or [row]

    def troubled_rows(self) -> list[Row]:
        return [row for problem in self.problems if problem.concern is not Concern.MISSED for row in problem.rows[::-1]]

    def _look(self) -> tuple[Operator | None, Overview, list[Problem]]:
        settings, operator = self.settings, self.operator
        if operator is None:
            try:
                mode = Mode.READ if self.read_only else Mode.WRITE
                store = open_store(settings.location, settings.prefix, mode=mode, clock=self.clock.of_the_store)
            except NoState as error:
                self.absence = str(error)
                return None, before_any_tick(self._local_tasks(), settings, self.clock.now()), []
            operator = Operator(store, settings, self.clock, via="console", user=self._user)
        # The first look only counts dynamic tasks, so that the first paint does not wait for 100,000 of them.
        view = overview(operator, self.view) if self.operator else overview(operator, dynamic=False)
        if 0 < sum(view.source_sizes.values()) <= FEW_TASKS:
            view = overview(operator)
        times = Times(self.times.zone)  # `self.times` is updated only later, on the UI thread.
        times.of_schedule, times.now = view.zone, view.now
        return operator, view, problems(operator, view, times.when)

    def _local_tasks(self) -> tuple[Task, ...]:
        from schedtui_engine.runner.launch import load_release

        try:
            saved_at = Path(self.settings.schedule).stat().st_mtime
        except OSError:
            self._local = None
            return ()
        if not self._local or self._local[0] != saved_at:
            try:
                self._local = saved_at, load_release(self.settings, self.clock), ""
            except BadInput as error:
                self._local = saved_at, None, str(error)
        return self._local[1].tasks if self._local[1] else ()

    def _note_overview(self, before: Overview) -> None:
        view = self.view
        self.tasks_version += view.task_list is not before.task_list or pauses_in_force(view) != pauses_in_force(before)
        self.recoveries += bool(self.fault)
        self.loaded, self.fault, self.times.now, self.times.of_schedule = True, "", view.now, view.zone
        self.load_error = self._local[2] if self._local and not self.operator else ""
        stamps = sum(record.stamp for record in (view.control, *view.open, *view.given_up, *view.incidents.values()))
        self.version = stamps, view.last_tick, self.changes, self.recoveries, time.monotonic() // _REREAD_EVERY
        for dispatch in [each for each in self.dispatches if each.failure]:
            self.dispatches.remove(dispatch)
            self.say((f"✗ The runner that was started for it failed: {dispatch.failure}", "bad"))


def _name_of(settings: Settings) -> str:
    with suppress(BadInput):  # The list of states shows what is wrong with that file.
        for state in named_states(settings):
            if state.is_at(settings):
                return state.name
    return location_name(settings)


def location_name(settings: Settings) -> str:
    """The part of a state's location that tells it from others."""
    if path := sqlite_path(settings.location):
        where = path.name if settings.state else path.absolute().parent.parent.name
    else:
        where = without_passwords(settings.location).rpartition("@")[2].split("://")[-1].partition("?")[0]
    return where if settings.prefix == Settings().prefix else f"{where} {settings.prefix}"


def pauses_in_force(view: Overview) -> list[Pause]:
    control = view.control
    pauses = control.pause, control.maintenance, *control.task_pauses.values(), *control.tag_pauses.values()
    return [each for each in pauses if each and each.lasts(view.now)]
