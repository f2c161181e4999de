"""Every row, newest slot first."""

from textual.app import ComposeResult

from schedtui.console.drawing import marks, runs
from schedtui.console.drawing.line import joined
from schedtui.console.session import Session, Subject
from schedtui.console.widgets.pane import Prose
from schedtui.console.widgets.runs_table import RunsTable
from schedtui.console.widgets.view import View


class LedgerTab(View):
    TITLE = "Ledger"
    KEYS = ("open", "output", "why", "filter", "problems", "run", "resolve", "cancel", "top", "zone")

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.pane = self.table = RunsTable(session, "ledger")
        self.chosen = Prose("row")

    def compose(self) -> ComposeResult:
        yield self.table
        yield self.chosen

    def enter(self, subject: Subject) -> None:
        self.table.revisit()

    def update(self) -> None:
        table = self.table
        table.load(self.filter)
        table.empty = self.nothing("The ledger is empty", "Rows come with the first slot. R on a task runs it now.")
        if self.session.operator and not table.complete:
            table.empty = [[("Searching…", "soft")]]
        table.entitle(("Ledger", ""), *table.note)
        table.redraw()
        self.set_class(not table.rows, "-bare")
        if row := table.row:
            task = self.session.view.by_id.get(row.task_id)
            self.chosen.entitle((row.task, ""), (f" · {row.id}", "not bold faint"))
            slot = [marks.of_row(row).span, (f"  {self.session.times.full(row.slot, task)}", "")]
            self.chosen.show([joined([slot, runs.outcome(self.session, row)])])

    def subject(self) -> Subject:
        return self.session.about(self.table.row) if self.table.row else Subject()
