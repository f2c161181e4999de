"""One task: its definition, its durations over time, a calendar of its months, and its runs."""

from textual.app import ComposeResult
from textual.content import Content

from schedtui.console.formatting import charts, tasks
from schedtui.console.formatting.text import centred, fact, fit, joined, line
from schedtui.console.reader import Reader
from schedtui.console.screens.view import View
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.calendar import DayGrid
from schedtui.console.widgets.pane import Drawing, SideBySide, TextPane
from schedtui.console.widgets.rows_table import LedgerTable
from schedtui.presentation.formats import took
from schedtui_engine.model.ledger import FAILURES, Row
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.operations.queries.ledger import recent_rows
from schedtui_engine.operations.queries.tasks import timeline_of
from schedtui_engine.state.durations import usual_durations
from schedtui_engine.state.scans import upcoming_rows
from schedtui_engine.text.counting import counted

_CHARTED = 120
_COUNTED = 1000
_AXIS = 9


class TaskPage(View):
    TITLE = "Task"
    HINTS = "esc enter l w R P B M X / ! m"

    def __init__(self, session: Session, task: Task) -> None:
        super().__init__(session)
        self.facts = TextPane("definition", focusable=True)
        self.chart = Drawing(self._chart, "durations")
        self.calendar = DayGrid(session)
        self.home = self.table = LedgerTable(session, "runs", with_task=False)
        self._shown, self.task_id = task, task.id
        self._history: Reader[list[Row]] = self.reader()
        self._later: Reader[list[Row]] = self.reader()
        self._usual: Reader[dict[str, float]] = self.reader()
        self._timeline: Reader[Timeline | None] = self.reader()

    @property
    def crumb(self) -> str:
        return self._shown.name

    def compose(self) -> ComposeResult:
        yield SideBySide(self.facts, self.chart, id="about")
        yield self.calendar
        yield self.table

    def update(self) -> None:
        session = self.session
        task = self._shown = session.view.by_id.get(self._shown.id, self._shown)
        recent = self._history.read(None, lambda operator: recent_rows(operator, [task], _CHARTED)[task.id]) or []
        self._usual.read(None, lambda operator: usual_durations(operator.store, [task.id]))
        timeline = self._timeline.read(None, lambda operator: timeline_of(operator, task), task.revision)
        self.facts.entitle(
            task.name, tasks.state(session, task, recent).span if self._history.value is not None else ""
        )
        when, *others = tasks.facts(session, task, recent, whole=True, timeline=timeline)
        self.facts.show([when, *self._runs_for_later(task), *others])
        self.chart.entitle("Durations")
        self.chart.redraw()
        self.calendar.display = task.timing.fires or bool(timeline and timeline.first(0))
        self.calendar.show(task)
        self.table.redraw()
        self.moved()

    def moved(self) -> None:
        self.table.empty = self.nothing("It has had no slot yet", "R runs it now.")
        self.table.load(self.filter, self._shown.id)
        self.table.entitle("Runs", *self.table.notes)

    def action_shift(self, columns: int) -> None:
        self.calendar.shift(columns)
        self.calendar.show(self._shown)

    def subject(self) -> Subject:
        if self.table.row and self.pane is self.table:
            return self.session.about(self.table.row)
        return self.session.about_task(self._shown, self._history.value or ())

    def _runs_for_later(self, task: Task) -> list[Content]:
        if not (rows := self._later.read(None, lambda operator: operator.store.find(upcoming_rows(task.id, _COUNTED)))):
            return []
        count = ("at least " if len(rows) == _COUNTED else "") + counted(len(rows), "run")
        return [fact("Later", count, (f", the first at {self.session.times.slot(rows[0].slot, task)}", "soft"))]

    def _chart(self, width: int, height: int) -> list[Content]:
        finished = [row for row in self._history.value or () if row.last and row.last.duration is not None]
        finished = finished[: max(width - _AXIS, 1)]
        if not finished:
            return centred([line(("No run has finished.", "soft"))], width, height)
        values, rows = charts.durations(finished), max(height - 2, 1)
        gap = " " if len(values) * 3 <= width - _AXIS else ""
        labels = {0: took(max(value for value, _ in values)), rows - 1: "0"} if rows > 1 else {}
        lines = [
            line(fit(line((labels.get(y, "") + (" ┤" if y in labels else " │"), "faint")), _AXIS, right=True), each)
            for y, each in enumerate(charts.bars(values, rows, gap))
        ]
        first, last = (self.session.times.when(row.slot, self._shown) for row in (finished[-1], finished[0]))
        spare = len(values) * (3 if gap else 1) - len(first) - len(last) - len(gap)
        between = " " * spare if spare > 3 else "–"
        usual, failed = (self._usual.value or {}).get(self._shown.id), sum(row.status in FAILURES for row in finished)
        summary = [
            (f"usually {took(usual)}" if usual else "", "soft"),
            (f"{failed} of {len(finished)} failed", "bad") if failed else ("none failed", "soft"),
        ]
        axis = first + between + last if len(values) > 1 else first
        return [*lines, line((" " * _AXIS + axis, "faint")), joined(summary)]
