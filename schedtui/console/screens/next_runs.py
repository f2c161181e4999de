"""The timeline, and each task's next slot in the order in which they come."""

from textual.app import ComposeResult

from schedtui.console.formatting import tasks
from schedtui.console.formatting.charts import legend
from schedtui.console.formatting.text import Part, joined, line
from schedtui.console.keys import view_bindings
from schedtui.console.reader import Reader
from schedtui.console.screens.view import View
from schedtui.console.session import FEW_TASKS, Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.lanes import AHEAD, ZOOMS, Lanes
from schedtui.console.widgets.pane import Drawing
from schedtui.console.widgets.table import Column, Table
from schedtui.presentation import marks
from schedtui.presentation.formats import rough
from schedtui_engine.base.errors import Refused
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.task import Task
from schedtui_engine.timing.moments import span

Coming = tuple[Task, int]

_LEGEND = line(
    legend(marks.DONE_DOT, marks.REPLAYED_DOT, marks.STATUSES[Status.FAILED], marks.OWED),
    legend(marks.STATUSES[Status.MISSED], AHEAD),
    ("░░", "rule on shade"),
    (" outage", "soft"),
)


class NextRunsTab(View):
    TITLE = "Next runs"
    BINDINGS = view_bindings("+ - ← → enter tab w P R / ! t")
    FILTER_HINT = "status:failing tag:billing text"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        columns: list[Column[Coming]] = [
            Column(
                "In", lambda row: (rough(max(_start(row) - session.view.now, 0)), "accent"), right=True, order=_start
            ),
            Column("At", lambda row: session.times.slot(row[1], row[0]), order=_start),
            Column("Task", lambda row: row[0].name, 22, is_name=True),
            Column("When", lambda row: tasks.timing(session, row[0]), 12, from_width=110),
            Column("Then", self._then, 12, order=_start),
        ]
        self.home = self.lanes = Lanes(session, "lanes")
        self.coming = Table("coming", columns, lambda row: row[0].id)
        self._listing: Reader[tuple[list[Task], list[Coming], int]] = self.reader()

    def compose(self) -> ComposeResult:
        yield self.lanes
        yield Drawing(lambda *_: [_LEGEND], "legend")
        yield self.coming

    def update(self) -> None:
        session, view, filter = self.session, self.session.view, self.filter
        with_problems = {problem.task_id for problem in session.problems}
        few = len(view.tasks) <= FEW_TASKS

        def arrange() -> tuple[list[Task], list[Coming], int]:
            found = filter.tasks(view, with_problems)
            shown = [task for task in found if not task.dynamic_source] if not filter and not few else found
            coming = [(task, slot) for task in shown if (slot := session.next_slot(task))]
            return shown, sorted(coming, key=_start), len(found) - len(shown)

        passed = self.coming.rows and min(row[1] for row in self.coming.in_sight) <= view.now
        pace = session.version if filter and few else view.now // 60, view.now if passed and few else 0
        self._listing.compute(filter, arrange, (session.tasks_version, pace), quick=few)
        shown, coming, left_out = self._listing.value or ([], [], 0)
        self.lanes.empty = self.coming.empty = self.nothing("Nothing is due", "No task has a slot to come.")
        self.lanes.show(shown)
        self.coming.show(coming)
        self.coming.entitle("Coming up", f"/ finds any of {left_out:,} dynamic tasks" if left_out else "")
        self.moved()

    def moved(self) -> None:
        self.lanes.entitle("Timeline", ZOOMS[self.lanes.period], f"{span(self.lanes.steps.size)} a column")
        self.lanes.load()

    def subject(self) -> Subject:
        if self.pane is self.coming and (row := self.coming.row):
            return Subject(task=row[0], slot=row[1])
        return self.session.about_task(self.lanes.row) if self.lanes.row else Subject()

    def shift(self, columns: int) -> None:
        self.lanes.shift(columns)

    async def ready(self) -> None:
        await self._listing.wait()

    def action_zoom(self, by: int) -> None:
        if not self.lanes.zoom(by):
            raise Refused(f"The timeline goes no {'closer' if by < 0 else 'wider'} than {ZOOMS[self.lanes.period]}.")
        self.moved()

    def _then(self, row: Coming) -> Part:
        task, slot = row
        if hold := self.session.view.control.hold_on(task, slot):
            return f"{marks.PAUSED.symbol} {hold.words()}", "held"
        return joined(((self.session.times.slot(each, task), "soft") for each in task.timing.upcoming(slot, 3)), ", ")


def _start(row: Coming) -> int:
    return row[0].start_of(row[1])
