"""Every row, newest slot first."""

from textual.app import ComposeResult

from schedtui.console.formatting import rows
from schedtui.console.formatting.text import joined, line
from schedtui.console.screens.view import View
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.pane import TextPane
from schedtui.console.widgets.rows_table import LedgerTable
from schedtui.presentation import marks


class LedgerTab(View):
    TITLE = "Ledger"
    HINTS = "enter / ! m a R l w M X c g t"
    FILTER_HINT = "status:failed since:2h tag:billing text"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.home = self.table = LedgerTable(session, "ledger")
        self.chosen = TextPane("row")

    def compose(self) -> ComposeResult:
        yield self.table
        yield self.chosen

    def enter(self, subject: Subject) -> None:
        self.table.revisit()

    def update(self) -> None:
        self.table.redraw()
        self.moved()

    def moved(self) -> None:
        table, session = self.table, self.session
        table.empty = self.nothing("The ledger is empty", "Rows come with the first slot. R on a task runs it now.")
        table.load(self.filter)
        table.entitle("Ledger", *table.notes)
        self.chosen.display = bool(table.rows)
        if row := table.row:
            slot = line(
                marks.of_row(row).span, f"  {session.times.full(row.slot, session.view.by_id.get(row.task_id))}"
            )
            self.chosen.entitle(row.task, (row.id, "faint"))
            self.chosen.show([joined([slot, rows.outcome(session, row)])])

    def subject(self) -> Subject:
        return self.session.about(self.table.row)
