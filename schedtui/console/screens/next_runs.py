"""The timeline, and each task's next slot or else every slot in the filter's window."""

from collections.abc import Hashable

from textual import work
from textual.app import ComposeResult

from schedtui.console.filters import Filter, parse_filter
from schedtui.console.formatting import tasks
from schedtui.console.formatting.charts import legend
from schedtui.console.formatting.rows import outcome
from schedtui.console.formatting.text import Part, joined, line
from schedtui.console.reader import Reader
from schedtui.console.screens.dry_run import RehearsalPage
from schedtui.console.screens.view import View
from schedtui.console.session import FEW_TASKS, Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.lanes import AHEAD, ZOOMS, LoadLanes
from schedtui.console.widgets.pane import Drawing
from schedtui.console.widgets.table import REST, Column, Table
from schedtui.presentation import marks
from schedtui.presentation.forecasts import catch_up_after
from schedtui.presentation.formats import rough
from schedtui_engine.base.errors import Refused, SchedtuiError
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.load import HALF_HOUR, QuietPeriod, Workload, slots_between, workload
from schedtui_engine.operations.queries.upcoming import runs_for_later
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import span
from schedtui_engine.timing.slots import DAY

Coming = tuple[Task, int, Row | None]  # A run for later has a row already.
_Listed = tuple[list[Task], list[Coming], list[str]]  # The lanes, the list, and the notes in its title.

_MOST_SLOTS, _MOST_FOR_LATER = 10_000, 1000
_REWEIGH_EVERY = 300  # Seconds.
_LEGEND = line(
    legend(marks.DONE_DOT, marks.REPLAYED_DOT, marks.STATUSES[Status.FAILED], marks.OWED),
    legend(marks.STATUSES[Status.MISSED], AHEAD),
    ("░░", "rule on shade"),
    (" outage", "soft"),
)


class NextRunsTab(View):
    TITLE = "Next runs"
    HINTS = "b / + - ← → enter tab w P R X ! t"
    LABELS = {"b": "rehearse the quietest", "/": "window"}
    FILTER_HINT = "since:02:00 until:04:00 tag:billing text"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        columns: list[Column[Coming]] = [
            Column("In", self._wait, width=7, right=True, order=_start),
            Column("At", lambda row: session.times.slot(row[1], row[0]), order=_start),
            Column("Task", lambda row: tasks.name(row[0]), 22, session.name_width, is_name=True),
            Column("When", lambda row: tasks.timing(session, row[0]), 12, from_width=110),
            Column("Then", self._then, 12, REST, order=_start),
        ]
        self.home = self.lanes = LoadLanes(session, "lanes")
        self.coming = Table("coming", columns, self._key)
        self._window: tuple[float, float] | None = None
        self._listing: Reader[_Listed] = self.reader()
        self._later: Reader[list[Row]] = self.reader()
        self._later_stamps = 0
        self._load: Reader[tuple[Workload, QuietPeriod | None]] = self.reader()

    def compose(self) -> ComposeResult:
        yield self.lanes
        yield Drawing(lambda *_: [_LEGEND], "legend")
        yield self.coming

    def parse(self, typed: str) -> Filter:
        now, zone = self.session.view.now, self.session.times.name()
        return parse_filter(typed, now, zone, problems_only=self.filter.problems_only, ahead=True)

    def refilter(self, new: Filter) -> None:
        start = self.session.view.now if new.since is None else new.since
        window = None if new.since is None and new.until is None else (start, new.until or start + DAY)
        if window != self._window:
            self._window = self.lanes.around = window
            self.lanes.period, self.lanes.panned = max(int((window[1] - start) * 1.05), 600) if window else DAY, 0
            self.set_class(bool(window), "-window")
            self.coming.restart()
        super().refilter(new)

    def update(self) -> None:
        session, view, filter, window = self.session, self.session.view, self.filter, self._window
        with_problems = {problem.task_id for problem in session.problems}
        few = len(view.tasks) <= FEW_TASKS

        later = self._later.read(window, lambda operator: runs_for_later(operator, window, _MOST_FOR_LATER)) or []

        def arrange() -> _Listed:
            found = filter.tasks(view, with_problems)
            ids = {task.id for task in found} if later and filter else view.by_id
            rows: list[Coming] = [(view.by_id[row.task_id], row.slot, row) for row in later if row.task_id in ids]
            notes = [f"the first {len(later):,} runs for later" if len(later) == _MOST_FOR_LATER else ""]
            if window:
                slots, count = slots_between(view, found, *window, _MOST_SLOTS)
                shown = list({task.id: task for task, _ in slots}.values())
                notes += [(f"the first {len(slots):,} of " if count > len(slots) else "") + counted(count, "slot")]
            else:
                shown = [task for task in found if not task.dynamic_source] if not filter and not few else found
                slots = [(task, slot) for task in shown if (slot := session.next_slot(task))]
                notes += [f"/ finds any of {len(found) - len(shown):,} dynamic tasks" if found[len(shown) :] else ""]
            return shown, sorted([*rows, *((task, slot, None) for task, slot in slots)], key=_start), notes

        passed = self.coming.rows and not window and min(row[1] for row in self.coming.in_sight) <= view.now
        pace = session.version if filter and few and not window else view.now // 60, view.now if passed and few else 0
        self._later_stamps = stamps = sum(row.stamp for row in later)
        self._listing.compute(filter, arrange, (session.tasks_version, pace, stamps), quick=few and not window)
        shown, coming, notes = self._listing.value or ([], [], [])
        self.lanes.empty = self.coming.empty = self.nothing("Nothing is due", "No task has a slot to come.")
        self.lanes.for_later = {}
        for row in later:
            self.lanes.for_later.setdefault(row.task_id, []).append(row.slot)
        self.lanes.show(shown)
        self.coming.show(coming)
        self.coming.entitle(f"Due {session.times.period(*window)}" if window else "Coming up", *notes)
        self.moved()

    def moved(self) -> None:
        lanes = self.lanes
        lanes.entitle("Timeline", ZOOMS.get(lanes.period, ""), f"{span(lanes.steps.size)} a column")
        if lanes.filled and not self._listing.busy:  # With many tasks, weighing them would hold up the first paint.
            lanes.workload, lanes.quietest = self._weighed() or (None, None)
        lanes.load()

    def subject(self) -> Subject:
        if self.pane is self.coming and (row := self.coming.row):
            return self.session.about(row[2]) if row[2] else Subject(task=row[0], slot=row[1])
        return self.session.about_task(self.lanes.row) if self.lanes.row else Subject()

    async def ready(self) -> None:
        await self._listing.wait()

    def action_shift(self, columns: int) -> None:
        self.lanes.action_shift(columns)

    def check_zoom(self, by: int) -> None:
        if not self.lanes.zoomed(by):
            raise Refused(f"The timeline goes no {'closer than 1 hour' if by < 0 else 'wider than 1 month'}.")

    def action_zoom(self, by: int) -> None:
        self.lanes.zoom(by)
        self.moved()

    def check_quietest(self) -> None:
        if not self.session.operator:
            raise Refused(self.session.why_closed)
        if self._load.value and not self._load.busy and not self._load.value[1]:
            raise Refused("That period has no half hour to come.")

    @work(exclusive=True, group="rehearsal")
    async def action_quietest(self) -> None:
        self._weighed()
        await self._load.wait()
        session, view = self.session, self.session.view
        if (load := self._weighed()) and (quietest := load[1]):
            session.say(("Rehearsing…", "soft"))
            try:
                found = await session.ask(lambda operator: catch_up_after(operator, view, quietest.start, HALF_HOUR))
            except SchedtuiError as error:
                session.say((f"✗ {error}", "bad"))
                return
            session.say()
            if self.screen.is_active and self.display:
                await self.frame.show_page(RehearsalPage(session, found))

    def _weighed(self) -> tuple[Workload, QuietPeriod | None] | None:
        session, view, filter = self.session, self.session.view, self.filter
        start, end = self._window or (view.now, view.now + DAY)

        def weigh(operator: Operator) -> tuple[Workload, QuietPeriod | None]:
            found = workload(operator, view, filter.tasks(view, {each.task_id for each in session.problems}))
            return found, found.quietest(max(start, view.now), end)

        tasks_version = session.tasks_version if len(view.tasks) <= FEW_TASKS else 0
        later = self._later_stamps if len(self._later.value or ()) < _MOST_FOR_LATER else 0  # Many change all the time.
        return self._load.read(filter, weigh, (tasks_version, later, view.now // _REWEIGH_EVERY))

    def _key(self, row: Coming) -> Hashable:
        return row[2].id if row[2] else (row[0].id, row[1]) if self._window else row[0].id

    def _wait(self, row: Coming) -> Part:
        wait = _start(row) - self.session.view.now
        return ("past", "faint") if wait < 0 and self._window else (rough(max(wait, 0)), "accent")

    def _then(self, row: Coming) -> Part:
        task, slot, later = row
        if later:
            return joined([marks.of_row(later).span, outcome(self.session, later)])
        if hold := self.session.view.control.pause_reason(task, slot):
            return f"{marks.PAUSED.symbol} {hold.words()}", "held"
        return joined(((self.session.times.slot(each, task), "soft") for each in task.timing.upcoming(slot, 3)), ", ")


def _start(row: Coming) -> int:
    return row[1] if row[2] else row[0].start_of(row[1])
