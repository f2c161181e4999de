"""One task: its definition, its durations over time, and its runs."""

from textual.app import ComposeResult
from textual.containers import Horizontal

from schedtui.console.drawing import charts, marks, tasks
from schedtui.console.drawing.charts import took
from schedtui.console.drawing.line import Line, fit, joined
from schedtui.console.filters import Filter
from schedtui.console.session import Session, Subject
from schedtui.console.widgets.pane import Prose, Sketch, centred
from schedtui.console.widgets.runs_table import RunsTable
from schedtui.console.widgets.view import View
from schedtui_engine.model.ledger import FAILURES, Row
from schedtui_engine.model.task import Task
from schedtui_engine.operations.queries import ledger

_CHARTED = 120
_AXIS = 8


class TaskPage(View):
    TITLE = "Task"
    KEYS = ("back", "open", "output", "why", "run", "pause", "backfill", "resolve", "cancel", "filter", "problems")

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.facts = Prose("definition", focusable=True)
        self.chart = Sketch(self._chart, "durations")
        self.pane = self.table = RunsTable(session, "runs", with_task=False)
        self._recent: list[Row] = []
        self._shown: Task

    @property
    def crumb(self) -> str:
        return self._shown.name

    def compose(self) -> ComposeResult:
        with Horizontal(id="about"):
            yield self.facts
            yield self.chart
        yield self.table

    def enter(self, subject: Subject) -> None:
        assert subject.task
        self._shown, self._recent, self.filter, self.pane = subject.task, [], Filter(), self.table
        self._asked.clear()

    def update(self) -> None:
        session, table = self.session, self.table
        task = self._shown = session.view.by_id.get(self._shown.id, self._shown)
        self.need("recent", task.id, lambda operator: ledger.recent(operator, [task.id], _CHARTED), self._arrived)
        state = marks.of_task(session.view, task, next(iter(self._recent), None))
        self.facts.entitle((f"{task.name} ", ""), state.span)
        self.facts.show(tasks.facts(session, task, self._recent, whole=True))
        self.chart.entitle(("Durations", ""))
        self.chart.redraw()
        table.load(self.filter, task.id)
        table.empty = (
            self.nothing("It has had no slot yet", "R runs it now.") if table.complete or not session.operator else []
        )
        table.entitle(("Runs", ""), *table.note)
        table.redraw()

    def subject(self) -> Subject:
        if self.table.row and self.screen.focused is self.table:
            return self.session.about(self.table.row)
        return self.session.about_task(self._shown, self._recent)

    def _arrived(self, found: dict[str, list[Row]]) -> None:
        self._recent = found.get(self._shown.id, self._recent)
        self.update()

    def _chart(self, width: int, height: int) -> list[Line]:
        finished = [row for row in self._recent if row.last and row.last.duration is not None]
        finished = finished[: max(width - _AXIS, 1)]
        if not finished:
            return centred([[("No run has finished.", "soft")]], width, height)
        values, rows = charts.durations(finished), max(height - 2, 1)
        gap = " " if len(values) * 3 <= width - _AXIS else ""
        labels = {0: took(max(value for value, _ in values)), rows - 1: "0"} if rows > 1 else {}
        lines = [
            [*fit([(labels.get(y, "") + (" ┤" if y in labels else " │"), "faint")], _AXIS, right=True), *each]
            for y, each in enumerate(charts.bars(values, rows, gap))
        ]
        first, last = (self.session.times.when(row.slot, self._shown) for row in (finished[-1], finished[0]))
        between = " " * max(len(values) * (3 if gap else 1) - len(first) - len(last) - len(gap), 0) or " – "
        usual, failed = charts.usual(finished), sum(row.status in FAILURES for row in finished)
        summary = [
            [(f"usually {took(usual)}", "soft")] if usual else [],
            [(f"{failed} of {len(finished)} failed", "bad") if failed else ("none failed", "soft")],
        ]
        return [*lines, [(" " * _AXIS + first + (between + last) * (len(values) > 1), "faint")], joined(summary)]
